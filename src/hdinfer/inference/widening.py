"""Widen MNR's intervals for what the working model may have got wrong.

These faults move the estimate of a real effect, and leave a test of zero valid. So no p-value changes.
"""

import numpy as np

from ..core.arrays import Ints
from ..results.estimates import Estimates, critical_value
from ..selection.working import WorkingModel

_CLEAR = 2.5  # in standard errors: an estimate this large gets the whole allowance for the search


def widen(
    estimates: Estimates, refits: list[tuple[Ints, Estimates]], working: WorkingModel, level: float
) -> Estimates:
    """`refits` holds some rows, fitted again without a selected feature that may be their proxy."""
    low, high, largest = estimates.ci_low.copy(), estimates.ci_high.copy(), estimates.estimate.copy()
    # A proxy took its place by absorbing the true feature's effect, and some noise too.
    for rows, alone in refits:
        low[rows] = np.where(low[rows] < 0, np.fmin(low[rows], alone.ci_low), low[rows])
        high[rows] = np.where(high[rows] > 0, np.fmax(high[rows], alone.ci_high), high[rows])
        largest[rows] = np.where(abs(alone.estimate) > abs(largest[rows]), alone.estimate, largest[rows])

    # Omitted effects shrink the whole scale. Only clear effects allow for a merely possible shrinkage.
    likely, utmost = working.attenuation
    clear = np.maximum(abs(largest) - estimates.std_error / 2, 0)
    shift = (utmost - likely) * np.copysign(clear, largest)
    low, high = (
        np.fmin(low, likely * low + np.minimum(shift, 0)),
        np.fmax(high, likely * high + np.maximum(shift, 0)),
    )

    # The search fits noise. Without an effect, that shrinks an estimate as much as its standard error.
    size = np.minimum(estimates.std_error, abs(estimates.estimate) / _CLEAR)
    margin = working.doubts.optimism * critical_value(level) * size
    return estimates.widened(low - margin, high + margin)
