"""z-scores: z = Phi^-1(1 - p), so that nulls are N(0, 1) and signals lie in the right tail."""

import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Floats

_UNDERFLOW = 1e-300
_NORMAL_DF = 1e10


def scores_of(log_p: Floats) -> Floats:
    """A p-value of 1 counts as the largest number below it, and gets z = -8.2."""
    return np.asarray(-special.ndtri_exp(np.minimum(log_p, -np.finfo(float).epsneg)))


def log_of(p_values: Floats) -> Floats:
    """A p-value of 0 counts as the smallest number above it, and gets z = 38.5."""
    return np.asarray(np.log(np.maximum(p_values, np.finfo(float).smallest_subnormal)))


def log_p_values(table: pd.DataFrame, level: float) -> Floats:
    """The logs of a result's p-values, taken from the statistics where the p-values underflow."""
    p_values = table["p_value"].to_numpy()
    log_p, lost = log_of(p_values), (p_values < _UNDERFLOW) & np.isfinite(table["statistic"].to_numpy())
    statistic = np.abs(table["statistic"].to_numpy()[lost])
    student = _far_tail(statistic, _degrees_of_freedom(table[lost], level))
    normal = np.log(2) + special.log_ndtr(-statistic)
    # A t law that does not give the underflow back is not the one behind this p-value.
    log_p[lost] = np.where(student < np.log(_UNDERFLOW), student, np.minimum(normal, log_p[lost]))
    return log_p


def _degrees_of_freedom(rows: pd.DataFrame, level: float) -> Floats:
    """A symmetric interval reaches a t quantile of standard errors, which tells its degrees of freedom."""
    above, below = rows["ci_high"] - rows["estimate"], rows["estimate"] - rows["ci_low"]
    quantile = (above / rows["std_error"]).to_numpy()
    student = np.isclose(above, below, atol=0) & (quantile > -special.ndtri((1 - level) / 2) + 1e-7)
    return np.where(student, np.minimum(special.stdtridf((1 + level) / 2, quantile), _NORMAL_DF), np.nan)


def _far_tail(t: Floats, df: Floats) -> Floats:
    """The log of a two-sided t tail. The leading term of the incomplete beta function is within 1 / t^2."""
    half = df / 2
    return np.asarray(
        np.log1p(df / t**2) / 2 - half * np.log1p(t**2 / df) - np.log(half) - special.betaln(half, 0.5)
    )
