"""Room for the working copy of X, within the stated limits and the user's memory budget."""

import errno
import mmap
import os
import re
import shutil
import tempfile
from typing import Any

import numpy as np

from ..errors import InputError

MOST_SAMPLES = 2_000_000
MOST_FEATURES = 5_000_000
MOST_OF_BOTH = 20_000  # the smaller of n and p, whose square is decomposed
_WINDOWS_BUDGET = 4e9  # half of a small machine's memory, as Python cannot ask there
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


def check_size(n: int, p: int) -> None:
    fewer_features = "Keep the most variable features with hd.prepare(X, top=...) or --top"
    if n > MOST_SAMPLES:
        raise InputError(f"X has {n:,} samples, and the limit is {MOST_SAMPLES:,}. Analyse a random subset.")
    if p > MOST_FEATURES:
        raise InputError(f"X has {p:,} features, and the limit is {MOST_FEATURES:,}. {fewer_features}.")
    if min(n, p) > MOST_OF_BOTH:
        raise InputError(
            f"X has {n:,} samples and {p:,} features, and one of the two must be at most {MOST_OF_BOTH:,}. "
            f"{fewer_features}, or analyse a random subset of the samples."
        )


def allocate(p: int, n: int, memory: int | str | None, dtype: type = np.float64) -> np.ndarray:
    """An empty (p, n) array: in memory if it fits the budget, else mapped to a nameless temporary file."""
    size = np.dtype(dtype).itemsize * p * n
    if size <= budget(memory):
        return np.empty((p, n), dtype)
    try:
        if size > shutil.disk_usage(tempfile.gettempdir()).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with tempfile.TemporaryFile() as file:
            if hasattr(os, "posix_fallocate"):  # a mapped page that finds the disk full kills the process
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "w+", shape=(p, n)))
    except OSError as error:
        raise InputError(
            f"The working copy of X takes {size / 1e9:,.1f} GB, more than the memory budget, and cannot go "
            f"to a temporary file: {error.strerror}. Raise memory, or set TMPDIR to a larger disk."
        ) from error


def mapping_of(array: Any) -> mmap.mmap | None:
    """The temporary file's, if that is where the array lives."""
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, mmap.mmap) else None


def release(array: np.ndarray) -> None:
    """Hand back the pages of an array in a temporary file. They return as they are read."""
    if (mapping := mapping_of(array)) is not None and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def budget(memory: int | str | None) -> float:
    if memory is None and hasattr(os, "sysconf"):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2
    if memory is None:
        return _WINDOWS_BUDGET
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) *([kmgt]?)i?b?", str(memory).strip().lower())
    if not match or float(match[1]) == 0:
        raise InputError(f'memory is {memory!r}. Give a number of bytes, or a size such as "8GB".')
    return float(match[1]) * _UNITS[match[2]]
