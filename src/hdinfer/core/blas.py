"""Keep BLAS from starting threads of its own inside ours."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded before the controller looks for it)
from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


_limit_lock = threading.Lock()
_limit_holders: list[Any] = []
if hasattr(os, "register_at_fork"):  # a child must not inherit the lock while another thread holds it
    os.register_at_fork(
        before=_limit_lock.acquire, after_in_parent=_limit_lock.release, after_in_child=_limit_lock.release
    )


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last caller to leave lifts it."""
    with _limit_lock:
        _limit_holders.append(None if _limit_holders else _controller().limit(limits=1, user_api="blas"))
        OpenBLASController.clear_controlling_thread()  # or no other thread could set or lift the limit
    try:
        yield
    finally:
        with _limit_lock:
            if limit := _limit_holders.pop():
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()
