"""Score models of any family by the extended BIC with gamma = 1 (Chen and Chen 2008)."""

from math import isfinite, log

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import (
    GAUSSIAN,
    POISSON,
    Derivatives,
    Outcome,
    apply_hessian,
    evaluate,
    likelihood_of,
    new_derivatives,
)
from ..core.jit import kernel
from ..core.linalg import dot
from ..core.newton import fit_small
from .scorer import ALL, Fit, Scorer, multiplicity

_SLOPE_SD, _NUISANCE_SD = 2.5, 10.0  # on the standardised scale


class Generalised(Scorer):
    """A GLM or Cox model whose `dispersion` is known."""

    swap_slack = 2.0
    entrant_precision = _SLOPE_SD**-2  # of the prior on a slope that is yet to join

    def __init__(
        self,
        columns: Floats,
        nuisance: Floats,
        outcome: Outcome,
        dispersion: float = 1.0,
        permute: bool = True,
    ) -> None:
        super().__init__(columns, nuisance, outcome.effective_size, permute, outcome.stratum)
        self.outcome, self.dispersion = outcome, dispersion

    def precisions(self, size: int) -> Floats:
        """Of the prior on the nuisance terms and then the slopes, which keeps a separating fit finite."""
        if self.outcome.code == GAUSSIAN:
            return np.zeros(len(self.nuisance) + size)
        return np.repeat([_NUISANCE_SD**-2, _SLOPE_SD**-2], [len(self.nuisance), size])

    def _deviance(self, loglik: float) -> float:
        return -2 * loglik / self.dispersion

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        fixed, ridge = len(self.nuisance), self.precisions(len(support))
        start = np.zeros(len(ridge))
        if near is not None:
            known = dict(zip(near.support, near.beta[fixed:], strict=True))
            start[:] = *near.beta[:fixed], *(known.get(k, 0.0) for k in support)
        loglik, beta, work = fit_small(self.outcome, self.terms(support), start, ridge, tolerance=1e-8)
        price = len(support) * log(self.effective_size) + multiplicity(len(support), len(self.columns))
        deviance = self._deviance(loglik) if isfinite(loglik) else np.inf
        return Fit(support, deviance, deviance + price, beta, work.factor, self.dispersion, work)

    def as_linear(self, fit: Fit, column: int) -> Floats:
        return np.vstack([self.terms((*fit.support, column)), fit.curve.residual])

    def curvature(self, fit: Fit, among: Ints | slice = ALL) -> tuple[Floats, Floats, Floats]:
        terms, columns = self.terms(fit.support), self.columns[among]
        probes = np.vstack([self.weighed(fit, terms), fit.curve.residual])
        products = probes @ columns.T
        information = _information(self.outcome, fit.curve, columns) + self.entrant_precision
        return products[-1], information, products[:-1]

    def weighed(self, fit: Fit, rows: Floats) -> Floats:
        """The rows times the information in the fit's linear predictor."""
        products = np.empty_like(rows)
        for row, product in zip(rows, products, strict=True):
            apply_hessian(self.outcome, fit.curve, row, product)
        return products


class Profiled(Generalised):
    """Each set has its own best dispersion, as in the published selectors. Gains are plain score tests."""

    entrant_precision = 0.0

    def __init__(self, columns: Floats, nuisance: Floats, outcome: Outcome) -> None:
        super().__init__(columns, nuisance, outcome, permute=False)
        self.max_size, self.saturated = max(self.max_size, 1), saturated_loglik(outcome)
        self._latest: Fit | None = None

    def _deviance(self, loglik: float) -> float:
        return profiled_deviance(self.outcome.code, len(self.outcome.y), 2 * (self.saturated - loglik))

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        """Sets come one after another along a path, so each fit starts from the latest."""
        fit = super()._fit(support, self._latest)
        if fit.failed:
            fit = super()._fit(support, None)
        self._latest = None if fit.failed else fit
        return fit


def saturated_loglik(outcome: Outcome) -> float:
    if outcome.family.counts:
        return evaluate(outcome, np.log(outcome.y + 1e-300) - outcome.offset, new_derivatives(outcome))
    return 0.0


@kernel
def profiled_deviance(code: int, n: int, deviance: float) -> float:
    """Minus twice the log-likelihood at the best dispersion, which for counts is at least 1."""
    if code == GAUSSIAN or (code == POISSON and deviance > n):
        return n * (1 + np.log(max(deviance / n, 1e-14)))
    return deviance


@kernel
def _information(outcome: Outcome, curve: Derivatives, columns: Floats) -> Floats:
    sums, means, events = np.empty(len(columns)), np.empty(len(outcome.y)), outcome.profiled
    for k in range(len(columns)):
        column = columns[k]
        likelihood_of(outcome).weigh(outcome, curve, column, means)
        total = dot(means, column)
        if events:
            likelihood_of(outcome).profiled_parts(outcome, curve, column, means)
        sums[k] = total - dot(means[:events], means)
    return sums
