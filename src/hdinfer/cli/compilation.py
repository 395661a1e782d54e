"""Build every kernel ahead of time."""

import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Annotated

from ..errors import InputError
from .options import about


def compile_kernels(*, threads: Annotated[int | None, about("Default: every core.")] = None) -> None:
    """Build all the machine code now, so that no later run waits. For containers and shared installs."""
    from rich.console import Console
    from rich.progress import track

    from ..core.blocks import Runner
    from .exercises import exercises

    names = list(exercises())
    # Numba compiles one function at a time in a process.
    pool = ProcessPoolExecutor(min(Runner(threads).workers, len(names)))
    try:
        done = as_completed([pool.submit(_exercise, name) for name in names])
        for future in track(done, "Compiling", len(names), console=Console(stderr=True)):
            future.result()
    finally:
        pool.terminate_workers()
    print("Every kernel is compiled for this Python and this kind of processor.")


def _exercise(name: str) -> None:
    import signal

    from ..core.jit import FirstCompilation
    from ..core.kernel_cache import UncachedWarning
    from .exercises import exercises

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    FirstCompilation.told = True
    with warnings.catch_warnings(action="error", category=UncachedWarning):
        try:
            exercises()[name]()
        except UncachedWarning as warning:
            raise InputError(str(warning)) from None
