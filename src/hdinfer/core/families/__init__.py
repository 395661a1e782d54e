"""Outcome families, each a log-likelihood with its gradient and Hessian in the linear predictor.

A likelihood's module has four kernels. `evaluate` fills the derivatives. `profiled_parts` gives, as roots,
the information that some values lose to each profiled parameter, and `spread_parts` takes such parts back to
the samples. `sample_scores` gives each sample's share of the score along a direction.
"""

from ..arrays import Floats
from ..jit import kernel, module_by_class
from . import cox, independent, ordinal
from .outcome import (
    BINOMIAL,
    COX,
    GAUSSIAN,
    POISSON,
    Derivatives,
    Outcome,
    Ranks,
    Survival,
    new_derivatives,
)

__all__ = ["BINOMIAL", "COX", "GAUSSIAN", "POISSON", "Derivatives", "Outcome", "new_derivatives"]

likelihood_of = module_by_class({Outcome: independent, Survival: cox, Ranks: ordinal})


@kernel
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    """The log-likelihood, up to a constant, at eta plus the offset. Gaussian noise has variance 1."""
    return float(likelihood_of(outcome).evaluate(outcome, eta, curve))


@kernel
def apply_hessian(outcome: Outcome, curve: Derivatives, values: Floats, product: Floats) -> None:
    """Minus the Hessian in the linear predictor, times `values`."""
    if outcome.profiled:
        likelihood_of(outcome).profiled_parts(outcome, curve, values, product)
        likelihood_of(outcome).spread_parts(outcome, curve, product, product)
    for i in range(len(values)):
        product[i] = curve.weight[i] * values[i] - (product[i] if outcome.profiled else 0.0)
