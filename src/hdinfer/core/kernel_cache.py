"""Keep compiled kernels on disk: one self-checking file for each kernel, signature and processor.

Numba's own cache numbers its files through an index, which two first runs can cross. It also trusts
what it reads, and ignores a folder that it cannot write to, such as a shared installation's.
"""

import gzip
import hashlib
import pickle
import sysconfig
import uuid
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache, _cache_log
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir


def folders() -> list[Path]:
    """All are read, and the first that can be is written."""
    if chosen := vars(numba.config)["CACHE_DIR"]:
        return [Path(chosen, "hdinfer")]
    return [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("hdinfer", appauthor=False))]


class KernelCache(NullCache):
    """`name` changes with any source that the kernel can reach."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        build = signature, codegen.magic_tuple(), numba.__version__, sysconfig.get_config_var("SOABI")
        digest = hashlib.sha256(repr(build).encode()).hexdigest()[:20]
        return [folder / f"{self._name}-{digest}.nbc" for folder in folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(Exception):  # whatever is wrong with a file, compiling replaces it
                compiled = CompileResult._rebuild(context, *pickle.loads(gzip.decompress(path.read_bytes())))
                _cache_log("[cache] data loaded from %r", str(path))
                return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        content = gzip.compress(dumps(compiled._reduce()), compresslevel=0)  # for its checksum
        if not any(_stored(content, path) for path in self._paths(signature, compiled.codegen)):
            _tell_uncached()


def _stored(content: bytes, path: Path) -> bool:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    _cache_log("[cache] data saved to %r", str(path))
    return True


class UncachedWarning(UserWarning):
    """No folder takes the compiled code."""


@cache
def _tell_uncached() -> None:
    message = (
        "The compiled code cannot be stored, so every process compiles anew. "
        "Set NUMBA_CACHE_DIR to a folder that you can write to, on a disk with room."
    )
    warnings.warn_explicit(message, UncachedWarning, "hdinfer", 0)  # one line, without a line of source
