"""Run blocks of work on a Dask cluster. Large arrays go to each worker once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

import numpy as np

from .blas import single_threaded_blas

Value = TypeVar("Value")
_RETRIES = 3
_SMALL_BYTES = 2**16


def drawn_ahead(jobs: Iterable[Value], pending: deque[Value], count: int) -> Iterator[Value]:
    """The jobs in order, with `count` more already drawn. Those wait in `pending`, to be cancelled."""
    for job in jobs:
        pending.append(job)
        if len(pending) > count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[int, tuple[Any, Any]] = {}  # by id; holding the value keeps its id unique

    def map(
        self, function: Callable[..., Value], blocks: Iterable[Any], shared: tuple[Any, ...]
    ) -> Iterator[Value]:
        """Results in order. If a worker dies with the last copy of some data, that data is sent again."""

        def submit(block: Any) -> tuple[Any, Any]:
            arguments = _Opaque(block), *map(self._remote, shared)
            return block, self.client.submit(_run, function, *arguments, pure=False)

        def collect(block: Any, future: Any) -> Any:
            for _ in range(_RETRIES):
                try:
                    return future.result()
                except CancelledError:
                    self._sent = {k: sent for k, sent in self._sent.items() if sent[1].status == "finished"}
                    future = submit(block)[1]
            return future.result()

        window = 3 * max(sum(self.client.nthreads().values()), 1)
        pending: deque[tuple[Any, Any]] = deque()
        try:
            for block, future in drawn_ahead(map(submit, blocks), pending, window):
                yield collect(block, future)
        finally:
            if pending:
                self.client.cancel([future for _, future in pending])
            self._sent = {key: sent for key, sent in self._sent.items() if isinstance(sent[0], np.ndarray)}

    def _remote(self, value: Any) -> Any:
        if isinstance(value, int | float | str | None) or getattr(value, "nbytes", np.inf) < _SMALL_BYTES:
            return value
        if id(value) not in self._sent:
            parcel = value if isinstance(value, np.ndarray) else _Opaque(value)
            self._sent[id(value)] = value, self.client.scatter([parcel], broadcast=True, hash=False)[0]
        return self._sent[id(value)][1]


class _Opaque:
    """Keeps Dask from reading tuples and dataclasses as task graphs."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run(function: Callable[..., Value], *arguments: Any) -> Value:
    with single_threaded_blas():
        return function(*(each.value if isinstance(each, _Opaque) else each for each in arguments))
