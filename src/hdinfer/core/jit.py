"""The one decorator for Numba kernels."""

import sys
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache watches only a kernel's own file. Kernels may also call those in the files below,
# whose checksum goes into every cache name so that an edit there leaves no stale caller.
_LIBRARIES = (
    "linalg",
    "families",
    "newton",
    "permutation",
    "subset/basis",
    "path_descent",
    "path_gram",
    "path_scan",
)
_CHECKSUM = zlib.crc32(b"".join((Path(__file__).parent / f"{name}.py").read_bytes() for name in _LIBRARIES))

# Reordering lets sums use SIMD. Full fastmath would make NaN checks unreliable.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


class _FirstCompilation(event.Listener):
    """Explains the wait, once. Numba sends this event only when the cache has no entry."""

    told = False

    def on_start(self, compilation: Any) -> None:
        function = getattr(
            compilation.data["dispatcher"], "py_func", None
        )  # every library's events come here
        if not self.told and str(getattr(function, "__module__", "")).startswith("hdinfer"):
            self.told = True
            print("hdinfer: compiling for this machine. This happens once.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL, and cache the machine code on disk."""
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:
        warnings.warn(
            "hdinfer has no writable cache folder, so every process compiles anew. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to.",
            stacklevel=1,
        )
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def inner(function: Function) -> Function:
    """A kernel for other kernels alone. It compiles sooner, and calling it from Python crashes."""
    return kernel(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A step compiled within its caller. Each level of calls optimises all below it again."""
    return kernel(function, inline="always")
