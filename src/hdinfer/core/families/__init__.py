"""Outcome families, each a log-likelihood with its gradient and Hessian in the linear predictor.

A likelihood's module has five kernels. `evaluate` fills the derivatives, and `weigh` multiplies some values
by the information. `profiled_parts` gives, as roots, what they lose of that to each profiled parameter, and
`spread_parts` takes such parts back to the samples. `sample_scores` gives each sample's share of the score
along a direction.
"""

import numpy as np

from ..arrays import Floats
from ..jit import kernel, module_by_class
from ..linalg import add_scaled
from . import cox, independent, ordinal, stratified
from .outcome import (
    BINOMIAL,
    COX,
    GAUSSIAN,
    POISSON,
    Derivatives,
    Outcome,
    Ranks,
    Stratified,
    Survival,
    new_derivatives,
)

__all__ = ["BINOMIAL", "COX", "GAUSSIAN", "POISSON", "Derivatives", "Outcome", "new_derivatives"]

likelihood_of = module_by_class({Outcome: independent, Survival: cox, Ranks: ordinal, Stratified: stratified})


@kernel
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    """The log-likelihood, up to a constant, at eta plus the offset. Gaussian noise has variance 1."""
    return float(likelihood_of(outcome).evaluate(outcome, eta, curve))


@kernel
def apply_hessian(outcome: Outcome, curve: Derivatives, values: Floats, product: Floats) -> None:
    """Minus the Hessian in the linear predictor, times `values`."""
    likelihood_of(outcome).weigh(outcome, curve, values, product)
    if outcome.profiled:
        lost = np.empty(len(values))
        likelihood_of(outcome).profiled_parts(outcome, curve, values, lost)
        likelihood_of(outcome).spread_parts(outcome, curve, lost, lost)
        add_scaled(product, -1.0, lost)
