"""Fit a candidate model, and predict from its curvature what adding or swapping any feature would gain."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import Curve, Outcome, apply_hessian
from ..core.jit import kernel
from ..core.linalg import add_scaled, cholesky, dot, orthonormalise, set_scaled, solve_lower, solve_upper
from ..core.newton import Work, fit_small
from ..problem import Problem

_PRIOR_SHARE = 0.7  # a linear slope's prior variance, over the variance of y given the covariates
_PRIOR_SD = 2.5  # of a standardised slope; keeps a likelihood from running on to a perfect fit


class Moves(NamedTuple):
    entrant: int  # the best column to add, or -1
    swap: tuple[int, int]  # the best place in the support to refill, and the column for it, or -1


@dataclass(eq=False)
class Fit:
    """Coefficients are those of the nuisance terms and then of the support."""

    support: tuple[int, ...]
    criterion: float
    beta: Floats
    inverse: Floats  # of the information
    variance: float = 1.0  # of the noise: the unit in which a change of loss is a chi-squared
    work: Work | None = None
    moves: Moves | None = None

    def beats(self, other: "Fit") -> bool:
        return self.criterion < other.criterion - 1e-6

    @property
    def curve(self) -> Curve:
        assert self.work is not None
        return self.work.curve

    @property
    def eta(self) -> Floats:
        assert self.work is not None
        return self.work.eta

    @property
    def columns(self) -> Ints:
        return np.array(sorted(self.support), np.int64)

    @property
    def weakest(self) -> int:
        count = len(self.support)
        return int(np.argmin(self.beta[-count:] ** 2 / (self.inverse.diagonal()[-count:] + 1e-300)))

    def without(self, place: int) -> tuple[int, ...]:
        return self.support[:place] + self.support[place + 1 :]


class Likelihood(ABC):
    """Scores sets of columns, with equal prior odds for every size. Remembers every fit."""

    def __init__(self, columns: Floats, nuisance: Floats, effective_size: int) -> None:
        self.columns, self.nuisance, self.effective_size = columns, nuisance, effective_size
        self.most = min((effective_size - len(nuisance)) // 4, len(columns), 200)
        self._fits: dict[frozenset[int], Fit] = {}

    def multiplicity(self, size: int) -> float:
        """Twice the log of the number of models of this size. It stays at its peak, or holding most
        of a few features would become cheap."""
        p = len(self.columns)
        size = min(size, p // 2)
        return 2 * (lgamma(p + 1) - lgamma(size + 1) - lgamma(p - size + 1))

    def terms(self, support: tuple[int, ...]) -> Floats:
        return np.concatenate([self.nuisance, self.columns[list(support)]])

    def fit(self, support: tuple[int, ...], near: Fit | None = None) -> Fit:
        key = frozenset(support)
        if key not in self._fits:
            self._fits[key] = self._fit(support, near)
        return self._fits[key]

    def moves(self, fit: Fit) -> Moves:
        if fit.moves is None:
            support = np.array(fit.support, np.int64)
            stand_ins, changes = np.full(len(support) + 1, -1), np.zeros(len(support) + 1)
            _rank_moves(*self.curvature(fit), fit.beta, fit.inverse, support, stand_ins, changes)
            place = int(np.argmin(changes[:-1])) if len(support) else 0
            swap = (place, int(stand_ins[place]) if len(support) and changes[place] < self.swap_slack else -1)
            fit.moves = Moves(int(stand_ins[-1]), swap)
        return fit.moves

    swap_slack = 0.0  # how unpromising a predicted swap may be and still be tried

    @abstractmethod
    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit: ...

    @abstractmethod
    def curvature(self, fit: Fit) -> tuple[Floats, Floats, Floats]:
        """Every column's score, own information, and cross information with the terms (terms, p)."""


class Noise(NamedTuple):
    """A noise covariance V, up to sigma^2."""

    weigh: Callable[[Floats], Floats]  # rows times the inverse of V
    information: Floats  # each column's sum of squares, so weighed
    log_determinant: float


class LeastSquares(Likelihood):
    """The linear model, scored by its marginal likelihood.

    The BIC's fixed price per feature would be too low beside a large random effect, since the
    maximum likelihood ignores how much of that effect each feature absorbs.
    """

    def __init__(self, columns: Floats, nuisance: Floats, y: Floats, noise: Noise | None = None) -> None:
        super().__init__(columns, nuisance, len(y))
        self.noise = noise or Noise(np.asarray, np.einsum("ij,ij->i", columns, columns), 0.0)
        basis = orthonormalise(nuisance)[0]
        self._prior = _PRIOR_SHARE * max(float(np.mean((y - basis @ y @ basis) ** 2)), 1e-11)
        fixed = np.vstack([nuisance, y])
        weighed = self.noise.weigh(fixed)
        self._fixed_gram, self._fixed_cross = weighed @ fixed.T, weighed @ columns.T
        self._cross: dict[int, Floats] = {}

    def _cross_rows(self, support: tuple[int, ...]) -> Floats:
        if unseen := [k for k in support if k not in self._cross]:
            self._cross.update(
                zip(unseen, self.noise.weigh(self.columns[unseen]) @ self.columns.T, strict=True)
            )
        return np.array([*self._fixed_cross[:-1], *(self._cross[k] for k in support)])

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        cross, members = self._cross_rows(support), np.array(support, np.int64)
        beta, inverse, variance, deviance = _solve_normal(
            self._fixed_gram, self._fixed_cross[-1], cross, members, self.effective_size, self._prior
        )
        criterion = deviance + self.noise.log_determinant + self.multiplicity(len(support))
        return Fit(support, criterion, beta, inverse, variance)

    def curvature(self, fit: Fit) -> tuple[Floats, Floats, Floats]:
        cross = self._cross_rows(fit.support)
        return self._fixed_cross[-1] - fit.beta @ cross, self.noise.information, cross


class Generalised(Likelihood):
    """A GLM or Cox model, scored by the extended BIC. Its deviance is divided by `dispersion`."""

    swap_slack = 2.0

    def __init__(self, columns: Floats, nuisance: Floats, outcome: Outcome, dispersion: float = 1.0) -> None:
        super().__init__(columns, nuisance, outcome.effective_size)
        self.outcome, self.dispersion = outcome, dispersion

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        fixed = len(self.nuisance)
        ridge = np.r_[np.full(fixed, 1e-2), np.full(len(support), _PRIOR_SD**-2)]
        start = np.zeros(len(ridge))
        if near is not None:
            known = dict(zip(near.support, near.beta[fixed:], strict=True))
            start[:] = *near.beta[:fixed], *(known.get(k, 0.0) for k in support)
        loglik, beta, work = fit_small(self.outcome, self.terms(support), start, ridge, tolerance=1e-8)
        price = len(support) * log(self.effective_size) + self.multiplicity(len(support))
        criterion = np.inf if np.isnan(loglik) else price - 2 * loglik / self.dispersion
        return Fit(support, criterion, beta, _invert(work.factor, len(beta)), self.dispersion, work)

    def curvature(self, fit: Fit) -> tuple[Floats, Floats, Floats]:
        curve, terms = fit.curve, self.terms(fit.support)
        probes = np.empty((len(terms) + 2, terms.shape[1]))
        for term, probe in zip(terms, probes, strict=False):
            apply_hessian(self.outcome, curve, term, probe)
        probes[-2], probes[-1] = curve.weight, curve.residual
        products = probes @ self.columns.T
        information = _weighted_squares(self.columns, curve.weight)
        if self.outcome.family == "cox":
            # One overall mean stands in for the risk sets' own. The exact fit has the last word.
            information -= products[-2] ** 2 / curve.weight.sum()
        return products[-1], information + _PRIOR_SD**-2, products[:-2]


def likelihood_of(problem: Problem) -> Likelihood:
    if problem.family == "gaussian":
        return LeastSquares(problem.design.columns, problem.nuisance, problem.outcome.y)
    return Generalised(problem.design.columns, problem.nuisance, problem.outcome)


@kernel
def _weighted_squares(columns: Floats, weight: Floats) -> Floats:
    sums = np.empty(len(columns))
    for k in range(len(columns)):
        column, total = columns[k], 0.0
        for i in range(len(weight)):
            total += weight[i] * column[i] ** 2
        sums[k] = total
    return sums


@kernel
def _invert(factor: Floats, size: int) -> Floats:
    inverse = np.zeros((size, size))
    for a in range(size):
        inverse[a, a] = 1.0
        solve_lower(factor, size, inverse[a])
        solve_upper(factor, size, inverse[a])
    return inverse


@kernel
def _solve_normal(
    fixed_gram: Floats, y_cross: Floats, cross: Floats, support: Ints, n: int, prior: float
) -> tuple[Floats, Floats, float, float]:
    """Coefficients, inverse Gram matrix, noise variance and marginal deviance. `fixed_gram` ends with y.

    The slopes' prior is flat, at the height of a normal one with variance `prior`.
    """
    size, fixed = len(cross), len(fixed_gram) - 1
    gram, widened, beta = np.empty((size, size)), np.empty((size, size)), np.empty(size)
    for a in range(size):
        beta[a] = fixed_gram[fixed, a] if a < fixed else y_cross[support[a - fixed]]
        for b in range(a + 1):
            gram[a, b] = widened[a, b] = fixed_gram[a, b] if a < fixed else cross[b, support[a - fixed]]
    cholesky(gram, size)
    solve_lower(gram, size, beta)
    total = fixed_gram[fixed, fixed]
    variance = max(total - dot(beta, beta), 1e-11 * total) / (n - size)
    solve_upper(gram, size, beta)
    for a in range(fixed, size):
        widened[a, a] += variance / prior
    cholesky(widened, size)
    deviance = (n - fixed) * np.log(variance) + len(support) * (np.log(prior / variance) - 1)
    for a in range(size):
        deviance += 2 * np.log(widened[a, a])
    return beta, _invert(gram, size), variance, deviance


@kernel
def _rank_moves(
    score: Floats,
    information: Floats,
    cross: Floats,
    beta: Floats,
    inverse: Floats,
    support: Ints,
    best: Ints,
    changes: Floats,
) -> None:
    """For each place in the support, and last for a new place, the best column and its change in loss."""
    size, p = cross.shape
    slopes, variance = np.zeros((size + 1, p)), np.empty(p)
    set_scaled(variance, 1.0, information)
    for a in range(size):
        for b in range(size):
            add_scaled(slopes[a], inverse[a, b], cross[b])
        for k in range(p):
            variance[k] -= slopes[a, k] * cross[a, k]
    for k in support:
        variance[k] = -np.inf
    for place in range(len(best)):
        a = size - len(support) + place
        precision = 1 / inverse[a, a] if a < size and inverse[a, a] > 0 else 0.0
        pull = beta[a] * precision if a < size else 0.0
        slope, gain = slopes[a], 0.0
        for k in range(p):
            freed = variance[k] + slope[k] ** 2 * precision
            # The margin gives an exact tie to the lower index, whatever the rounding.
            if (score[k] + slope[k] * pull) ** 2 > gain * freed * (1 + 1e-9) and freed > 1e-8 * information[
                k
            ]:
                best[place], gain = k, (score[k] + slope[k] * pull) ** 2 / freed
        changes[place] = (beta[a] * pull if a < size else 0.0) - gain
