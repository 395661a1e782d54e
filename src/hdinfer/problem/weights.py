"""Sampling weights: check them, and give them the scale on which they act like so many samples."""

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.families import Outcome
from ..core.newton import fit_small
from ..errors import InputError, listing
from .outcome import as_numbers
from .samples import Samples

_MOST_RATIO = 1e8


def read_weights(weights: object, samples: Samples) -> np.ndarray:
    """One for each row of X. A sample of weight 0 is left out."""
    values = samples.vector(weights, "weights")
    ids = samples.matrix.samples[samples.rows]
    numbers = as_numbers(values[samples.rows], "weights", ids)
    if len(negative := ids[numbers < 0]):
        raise InputError(f"The weight is negative in sample {listing(negative)}. Give weights of 0 or more.")
    if len(zero := ids[numbers == 0]):
        samples.notes.append(f"Left out {len(zero):,} of the samples, with weight 0: {listing(zero)}.")
        samples.complete[samples.rows[numbers == 0]] = False
    return values


def relative_weights(values: np.ndarray, ids: pd.Index, notes: list[str]) -> Floats | None:
    """Scaled to add up to Kish's effective sample size. Equal weights are none."""
    weights = as_numbers(values, "weights", ids)
    weights = weights / weights.max()
    if weights.min() < 1 / _MOST_RATIO:
        raise InputError(
            f"The weight of sample {ids[weights.argmax()]} is over {_MOST_RATIO:g} times that of sample "
            f"{ids[weights.argmin()]}. Check them, or trim the extreme ones."
        )
    weights *= weights.sum() / (weights @ weights)
    notes.append(f"The weights leave an effective sample size of {weights.sum():,.0f}.")
    return None if np.ptp(weights) < 1e-12 else weights


def calibrated(outcome: Outcome, nuisance: Floats) -> Outcome:
    """Rescale so that the information equals the score's variance in the model of the covariates.

    Kish's size is far too small where the weights follow the outcome, as in a case-cohort study. Linear
    and count models estimate their dispersion anyway.
    """
    if not outcome.weighted or outcome.family.linear or outcome.family.counts:
        return outcome
    fit = fit_small(outcome, nuisance, ridge=np.full(len(nuisance), 0.01))
    curve = fit.work.curve
    information = curve.weight.sum() * (1 - outcome.absorbed / len(outcome.y))
    factor = information / (curve.residual @ curve.residual + 1e-300)
    if not np.isfinite(fit.loglik + factor):
        return outcome
    return outcome.reweighted(outcome.weights * np.minimum(factor, 1 / outcome.weights.min()))
