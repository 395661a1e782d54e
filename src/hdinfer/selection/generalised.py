"""Score logistic, count and Cox models."""

from math import log

import numpy as np

from ..core.arrays import Floats
from ..core.families import Curve, Outcome, apply_hessian, risk_means
from ..core.jit import kernel
from ..core.linalg import dot, invert, orthonormalise
from ..core.newton import fit_small
from .moves import Fit, Likelihood, multiplicity

_SLOPE_SD, _NUISANCE_SD = 2.5, 10.0  # on the standardised scale


class Generalised(Likelihood):
    """A GLM or Cox model, scored by the extended BIC. Its deviance is divided by `dispersion`."""

    swap_slack = 2.0

    def __init__(
        self,
        columns: Floats,
        nuisance: Floats,
        outcome: Outcome,
        dispersion: float = 1.0,
        permute: bool = True,
    ) -> None:
        super().__init__(columns, nuisance, outcome.effective_size, permute)
        self.outcome, self.dispersion = outcome, dispersion

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        fixed = len(self.nuisance)
        ridge = prior_precisions(fixed, len(support))
        start = np.zeros(len(ridge))
        if near is not None:
            known = dict(zip(near.support, near.beta[fixed:], strict=True))
            start[:] = *near.beta[:fixed], *(known.get(k, 0.0) for k in support)
        loglik, beta, work = fit_small(self.outcome, self.terms(support), start, ridge, tolerance=1e-8)
        price = len(support) * log(self.effective_size) + multiplicity(len(support), len(self.columns))
        criterion = np.inf if np.isnan(loglik) else price - 2 * loglik / self.dispersion
        return Fit(support, criterion, beta, invert(work.factor, len(beta)), self.dispersion, work)

    def bare(self, columns: Floats, nuisance: Floats) -> "Generalised":
        return Generalised(columns, nuisance, self.outcome, self.dispersion)

    def left_by(self, support: tuple[int, ...]) -> tuple[Floats, Floats]:
        residual = self.fit(support).curve.residual
        return orthonormalise(np.vstack([np.ones(len(residual)), self.terms(support)]))[0], residual

    def as_linear(self, fit: Fit, column: int) -> Floats:
        return np.vstack([self.terms((*fit.support, column)), fit.curve.residual])

    def curvature(self, fit: Fit) -> tuple[Floats, Floats, Floats]:
        score, information, cross = curvature(self.outcome, fit.curve, self.terms(fit.support), self.columns)
        return score, information + _SLOPE_SD**-2, cross


def prior_precisions(fixed: int, selected: int) -> Floats:
    """Of the nuisance terms and then the slopes. The prior keeps a fit from running on to a perfect one."""
    return np.repeat([_NUISANCE_SD**-2, _SLOPE_SD**-2], [fixed, selected])


def curvature(
    outcome: Outcome, curve: Curve, terms: Floats, columns: Floats
) -> tuple[Floats, Floats, Floats]:
    """At a fit of the terms: each column's score, own information, and cross information (terms, p)."""
    probes = np.empty((len(terms) + 1, columns.shape[1]))
    for term, probe in zip(terms, probes, strict=False):
        apply_hessian(outcome, curve, term, probe)
    probes[-1] = curve.residual
    products = probes @ columns.T
    return products[-1], _information(outcome, curve, columns), products[:-1]


@kernel
def _information(outcome: Outcome, curve: Curve, columns: Floats) -> Floats:
    sums, means, events = np.empty(len(columns)), np.empty(len(outcome.y)), len(outcome.share)
    for k in range(len(columns)):
        column, total = columns[k], 0.0
        for i in range(len(column)):
            total += curve.weight[i] * column[i] ** 2
        if events:
            risk_means(outcome, curve, column, means)
        sums[k] = total - dot(means[:events], means)
    return sums
