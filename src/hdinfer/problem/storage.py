"""Room for the working copy of X, within the stated limits and the user's memory budget."""

import os
import re
import shutil
import tempfile

import numpy as np

from ..errors import InputError

MOST_SAMPLES = 2_000_000
MOST_FEATURES = 5_000_000
MOST_OF_BOTH = 20_000  # the smaller of n and p, whose square is decomposed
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
    if size <= _budget(memory):
        return np.empty((p, n), dtype)
    if size > (free := shutil.disk_usage(tempfile.gettempdir()).free):
        raise InputError(
            f"The working copy of X takes {size / 1e9:,.1f} GB, more than the memory budget and than the "
            f"{free / 1e9:,.1f} GB free for temporary files. Raise memory, or set TMPDIR to a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=(p, n)))


def _budget(memory: int | str | None) -> float:
    if memory is None:  # half of the machine's, where the system tells
        return (
            os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2 if hasattr(os, "sysconf") else np.inf
        )
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) *([kmgt]?)i?b?", str(memory).strip().lower())
    if not match or float(match[1]) == 0:
        raise InputError(f'memory is {memory!r}. Give a number of bytes, or a size such as "8GB".')
    return float(match[1]) * _UNITS[match[2]]
