"""The mixture test on the Fisher statistics of all pairs, from a histogram of them.

A pair's grade is its bin. Bins are even in the root of |F|, which keeps them narrow on the scale of
z-scores, both near F = 0, where z falls steeply, and where cutoffs lie.
"""

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints
from ..results.mixture import mixture_q_values

GRADES = 4096
_PER_ROOT = GRADES / np.sqrt(40)  # the last grade holds every |F| from 40


def fisher(correlation: Floats, df: Floats | float) -> Floats:
    """|F|, with `df` = n - 3 less the number of variables held fixed."""
    return np.asarray(np.sqrt(df) * np.arctanh(np.minimum(np.abs(correlation), 1 - 1e-15)))


def histogram(statistic: Floats) -> Ints:
    grades = np.minimum(np.sqrt(statistic) * _PER_ROOT, GRADES - 1).astype(np.int64)
    return np.bincount(grades, minlength=GRADES)


def least_statistic(grade: int) -> float:
    return float((grade / _PER_ROOT) ** 2)


def cutoff(counts: Ints, alpha: float) -> float:
    """The smallest |F| with a q-value below `alpha`; infinite if no pair has one."""
    grades = np.flatnonzero(counts)
    if len(grades) == 0:
        return np.inf
    log_p = np.log(2) + special.log_ndtr(-(((grades + 0.5) / _PER_ROOT) ** 2))
    passed = grades[mixture_q_values(-special.ndtri_exp(log_p), counts[grades]) < alpha]
    return least_statistic(passed[0]) if len(passed) else np.inf
