"""The one decorator for Numba kernels."""

import atexit
import re
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic

from .kernel_cache import KernelCache

_IMPORT = re.compile(r"\n(?:lazy )?(?:from (\S+) )?import (\([^)]*\)|.*)")

# Numba compiles a callee anew for a literal argument. `plain_int(0)` is an ordinary integer to it.
plain_int = cast(Callable[[int], int], np.int64)

# Reordering lets sums use SIMD. Full fastmath would make NaN checks unreliable.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


class FirstCompilation(event.Listener):
    """Explains the wait, once. Numba sends this event only when the cache has no entry."""

    told = False
    assistant: ClassVar[list[str]] = []  # see `assisted_by`

    def on_start(self, compilation: Any) -> None:
        # Every library's events come here.
        function = getattr(compilation.data["dispatcher"], "py_func", None)
        if not str(getattr(function, "__module__", "")).startswith("hdinfer"):
            return
        if self.assistant:
            _start(tuple(self.assistant))
            self.assistant.clear()
        if not self.told:
            self.told = True
            print("hdinfer: compiling for this machine. This happens once.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", FirstCompilation())


@contextmanager
def assisted_by(*command: str) -> Iterator[None]:
    """If anything must be compiled meanwhile, run this module and its arguments in a second process.

    Numba compiles one function at a time in a process. The other one can put later kernels in the cache.
    """
    FirstCompilation.assistant[:] = command
    try:
        yield
    finally:
        FirstCompilation.assistant.clear()


@cache
def _start(command: tuple[str, ...]) -> None:
    """Once. If it fails, this process compiles those kernels itself."""
    with suppress(OSError):
        silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen([sys.executable, "-P", "-m", *command], **silent)
        atexit.register(process.wait)
        atexit.register(process.terminate)


@cache
def _source(module: str) -> tuple[bytes, set[str]]:
    """A loaded module's text, and the modules of its own package that it imports at the top level."""
    loaded, names = sys.modules[module], set()
    text = Path(str(loaded.__file__)).read_bytes()
    for origin, imported in _IMPORT.findall("\n" + text.decode()):
        origin = resolve_name(origin, loaded.__package__)
        names |= {origin, *(f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", imported))}
    package = module.partition(".")[0]
    return text, {name for name in names if name in sys.modules and name.partition(".")[0] == package}


@cache
def _checksum(module: str) -> int:
    """Of all the source that a module's kernels can reach.

    Numba compiles in the kernels and constants of other files.
    """
    reached = [module]
    for name in reached:
        reached += sorted(_source(name)[1].difference(reached))
    return zlib.crc32(b"".join(_source(name)[0] for name in reached))


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL, and cache the machine code on disk."""
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    compiled = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = KernelCache(f"{function.__module__}.{function.__qualname__}")
    return cast(Function, compiled)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel for other kernels alone. It compiles sooner, and calling it from Python crashes."""
    return kernel(function, no_cpython_wrapper=True)


def borrowing[Function: Callable[..., Any]](function: Function) -> Function:
    """An inner kernel that neither makes nor returns an array, and so need not count references to any.

    Each call would count every array in its named tuples, by atomic steps for which threads compete.
    """
    return kernel(function, no_cpython_wrapper=True, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step compiled within its caller. Each level of calls optimises all below it again."""
    return kernel(function, inline="always")


def module_by_class(modules: dict[type, ModuleType]) -> Callable[[Any], Any]:
    """For kernels: the module that belongs to a named tuple's class. No other module's code is compiled."""

    def module_of(context: Any, value: Any) -> Any:
        signature = numba.types.Module(modules[value.instance_class])(value)
        return signature, lambda target, *_: target.get_dummy_value()

    return cast(Callable[[Any], Any], intrinsic(module_of))
