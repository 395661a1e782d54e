"""z-scores: z = Phi^-1(1 - p), so that nulls are N(0, 1) and signals lie in the right tail."""

import numpy as np
from scipy import special

from ..core.arrays import Floats

_NORMAL_DF = 1e10


def scores_of(log_p: Floats) -> Floats:
    """A p-value of 1 counts as the largest number below it, and gets z = -8.2."""
    return np.asarray(-special.ndtri_exp(np.minimum(log_p, -np.finfo(float).epsneg)))


def log_of(p_values: Floats) -> Floats:
    """A p-value of 0 counts as the smallest number above it, and gets z = 38.5."""
    return np.asarray(np.log(np.maximum(p_values, np.finfo(float).smallest_subnormal)))


def far_tail(t: Floats, df: Floats) -> Floats:
    """The log of a two-sided t tail. The leading term of the incomplete beta function is within 1 / t^2."""
    half = np.minimum(df, _NORMAL_DF) / 2
    student = (
        np.log1p(2 * half / t**2) / 2
        - half * np.log1p(t**2 / half / 2)
        - np.log(half)
        - special.betaln(half, 0.5)
    )
    return np.where(df < np.inf, student, np.log(2) + special.log_ndtr(-t))
