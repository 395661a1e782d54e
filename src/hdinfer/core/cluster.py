"""Run blocks of work on a Dask cluster. Large arrays go to each worker once."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from ..errors import InputError
from .blas import single_threaded_blas

_RETRIES = 3
_SMALL_BYTES = 2**16
_LEAST_AHEAD = 32  # blocks, for the workers that join late, and for an adaptive cluster to see


def drawn_ahead[Value](jobs: Iterable[Value], pending: deque[Value], count: int) -> Iterator[Value]:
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
        self._checked: set[str] = set()  # the workers that are known to have this version

    def map[Value](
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
                    self._ready_threads()
                    future = submit(block)[1]
                except Exception:
                    self._ready_threads()  # a worker that joined late may lack hdinfer
                    raise
            return future.result()

        window = max(3 * self._ready_threads(), _LEAST_AHEAD)
        pending: deque[tuple[Any, Any]] = deque()
        try:
            for block, future in drawn_ahead(map(submit, blocks), pending, window):
                yield collect(block, future)
        finally:
            if pending:
                self.client.cancel([future for _, future in pending])
            self._sent = {key: sent for key, sent in self._sent.items() if isinstance(sent[0], np.ndarray)}

    def _ready_threads(self) -> int:
        """Wait for a worker, check the installations that are new, and count the threads."""
        version = _version_probe()
        if not self._checked:
            _check_version("scheduler", self.client.run_on_scheduler(version), version())
        while not (threads := self.client.nthreads()):
            print("hdinfer: waiting for the cluster's first worker.", file=sys.stderr)
            # A task, as an adaptive cluster starts no worker without one.
            self.client.submit(int, pure=False).result()
        if new := sorted(threads.keys() - self._checked):
            for worker, found in self.client.run(version, workers=new, on_error="ignore").items():
                _check_version(f"worker {worker}", found, version())
            self._checked.update(new)
        return int(sum(threads.values()))

    def _remote(self, value: Any) -> Any:
        if isinstance(value, int | float | str | None) or getattr(value, "nbytes", np.inf) < _SMALL_BYTES:
            return value
        if id(value) not in self._sent:
            parcel = value if isinstance(value, np.ndarray) else _Opaque(value)
            self._sent[id(value)] = value, self.client.scatter([parcel], broadcast=True, hash=False)[0]
        return self._sent[id(value)][1]


def _version_probe() -> Callable[[], str | None]:
    """A nested function travels as code, and so runs where hdinfer is absent."""

    def version() -> str | None:
        from importlib import import_module

        try:
            package = import_module("hdinfer")
        except ImportError:
            return None
        try:
            return str(package.__version__)
        except ImportError:  # a source folder that was never installed
            return "unknown"

    return version


def _check_version(owner: str, theirs: str | None, ours: str | None) -> None:
    if theirs is None or (theirs != ours and "unknown" not in (theirs, ours)):
        has = "lacks hdinfer" if theirs is None else f"has hdinfer {theirs}"
        raise InputError(
            f"The Dask {owner} {has}. Install version {ours} on the scheduler and on every worker."
        )


class _Opaque:
    """Keeps Dask from reading tuples and dataclasses as task graphs."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run[Value](function: Callable[..., Value], *arguments: Any) -> Value:
    with single_threaded_blas():
        return function(*(each.value if isinstance(each, _Opaque) else each for each in arguments))
