"""Run a function over independent blocks of work, on threads or on a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError, check_choice, check_count
from .blas import single_threaded_blas
from .cluster import Cluster, drawn_ahead
from .progress import tracked

_CACHED_CELLS = 2**18  # 2 MB of floats, which stay in the processor's cache
_PROMPT_SIZE = 1000


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of near-equal length, at most `size`, that cover range(count)."""
    parts = -(-count // max(size, 1))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def cached_spans(count: int, n: int) -> list[slice]:
    """Spans of `count` rows of length n, for work that reads a block more than once."""
    return spans(count, max(_CACHED_CELLS // n, 16))


def interruptible[Value](task: Callable[[], Value], size: int) -> Value:
    """Run one library call whose cost is the cube of `size`. Ctrl-C abandons a long one to its thread."""
    if size < _PROMPT_SIZE:
        return task()
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # a pool's thread would hold up the exit
    return future.result()


@dataclass(frozen=True)
class Runner:
    """Where blocks run. Public functions do all their work inside `with Runner(...).session() as runner`."""

    threads: int | None = None
    client: Any = None
    progress: bool | None = None
    device: str = "cpu"
    _cluster: Cluster | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            check_count("threads", self.threads)
        check_choice("device", self.device, ("cpu", "cuda"))
        if self.client is not None and not hasattr(self.client, "scatter"):
            raise InputError(f"client is {self.client!r}. Give a dask.distributed.Client.")
        if self.client is not None and self.device != "cpu":
            raise InputError("A GPU and a cluster cannot be combined. Leave out device or client.")

    @property
    def shares_memory(self) -> bool:
        """Whether blocks may write their results into a shared array."""
        return self.client is None

    def quiet(self) -> Runner:
        return replace(self, progress=False)

    def local(self) -> Runner:
        """The same threads, with no cluster and no progress bar."""
        return Runner(self.threads, progress=False, device=self.device)

    @property
    def workers(self) -> int:
        return self.threads or os.process_cpu_count() or 1

    @contextmanager
    def session(self) -> Iterator[Runner]:
        """All parallel work goes through `map`, so that `threads` is the only thread count that matters."""
        with single_threaded_blas():
            yield self if self.client is None else replace(self, _cluster=Cluster(self.client))

    @contextmanager
    def background[Value](
        self, task: Callable[[Runner], Value], quick: bool
    ) -> Iterator[Callable[[], Value]]:
        """Run a quick task on one more thread during the `with` block. Yields a getter for its value.

        A task that is not quick runs when its value is asked for, where Ctrl-C can stop it.
        """
        if not quick or self.workers == 1:
            yield lambda: task(self)
            return
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(task, self.local()).result

    def map[Block, Value](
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
        if self._cluster is not None:
            values: Iterator[Value] = self._cluster.map(function, blocks, shared)
        elif total <= 1 or self.workers == 1:
            values = (function(block, *shared) for block in blocks)
        else:
            values = self._on_threads(function, blocks, shared)
        return tracked(values, label, total, self.progress)

    def _on_threads[Block, Value](
        self, function: Callable[..., Value], blocks: Iterable[Block], shared: tuple[Any, ...]
    ) -> Iterator[Value]:
        pool = ThreadPoolExecutor(self.workers)
        try:
            futures = (pool.submit(function, block, *shared) for block in blocks)
            yield from (future.result() for future in drawn_ahead(futures, deque(), 2 * self.workers))
        finally:
            pool.shutdown(cancel_futures=True)
