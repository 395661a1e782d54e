"""Run a function over independent blocks of work, on threads or on a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from ..errors import check_count
from .progress import tracked

Block = TypeVar("Block")
Value = TypeVar("Value")


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of near-equal length, at most `size`, that cover range(count)."""
    parts = -(-count // max(size, 1))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


_limit_lock = threading.Lock()
_limit_holders: list[Any] = []


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last caller to leave lifts it."""
    with _limit_lock:
        _limit_holders.append(None if _limit_holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limit_lock:
            if limit := _limit_holders.pop():
                limit.restore_original_limits()


@dataclass(frozen=True)
class Runner:
    """Where blocks run. Public functions do all their work inside `with Runner(...).session() as runner`."""

    threads: int | None = None
    client: Any = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            check_count("threads", self.threads)

    @property
    def workers(self) -> int:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.threads or available or 1

    @contextmanager
    def session(self) -> Iterator["Runner"]:
        """All parallel work goes through `map`, so that `threads` is the only thread count that matters."""
        with single_threaded_blas():
            yield self

    def map(
        self,
        function: Callable[..., Value],
        blocks: Iterable[Block],
        *shared: Any,
        label: str,
        total: int | None = None,
    ) -> Iterator[Value]:
        """Yield `function(block, *shared)` for each block, in order.

        `function` is a module-level function that leaves `shared` unchanged, and a block takes well
        under a second, so that Ctrl-C is prompt. A generator of blocks is drawn from only as workers
        come free, and needs `total`.
        """
        if total is None:
            blocks = list(blocks)
            total = len(blocks)
        if total <= 1 or self.workers == 1:
            values: Iterator[Value] = (function(block, *shared) for block in blocks)
        else:
            values = self._on_threads(function, blocks, shared)
        return tracked(values, label, total, self.progress)

    def _on_threads(
        self, function: Callable[..., Value], blocks: Iterable[Block], shared: tuple[Any, ...]
    ) -> Iterator[Value]:
        pool = ThreadPoolExecutor(self.workers)
        pending: deque[Any] = deque()
        try:
            for block in blocks:
                pending.append(pool.submit(function, block, *shared))
                if len(pending) > 2 * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
