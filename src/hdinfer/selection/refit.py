"""Refit a set of columns without the penalty that chose it, and score it."""

from collections.abc import Iterable, Iterator
from math import log

import numpy as np
from scipy.linalg import lapack

from ..core.arrays import Floats, Ints
from ..core.families import GAUSSIAN, POISSON, Outcome, evaluate, new_curve
from ..core.jit import kernel
from ..core.linalg import invert
from ..core.newton import SmallFit, fit_small
from ..problem import Problem
from .generalised import curvature, prior_precisions
from .moves import most_selected, multiplicity
from .stepwise import generalised_search

_LOOKAHEAD = 4


@kernel
def profiled_deviance(code: int, n: int, deviance: float) -> float:
    """Minus twice the log-likelihood at the best dispersion, which for counts is at least 1."""
    if code == GAUSSIAN or (code == POISSON and deviance > n):
        return n * (1 + np.log(max(deviance / n, 1e-14)))
    return deviance


class Refits:
    """Unpenalised fits of one problem, each with its nuisance terms first. Remembers every fit.

    Counts are negative binomial if they vary more than Poisson ones, unless `outcome` is given.
    """

    def __init__(self, problem: Problem, outcome: Outcome | None = None) -> None:
        if outcome is None:
            outcome = (
                generalised_search(problem, problem.nuisance)[0].outcome
                if problem.family == "poisson"
                else problem.outcome
            )
        self.outcome = outcome
        self.problem, self.columns, self.fixed = problem, problem.design.columns, len(problem.nuisance)
        self.most = max(most_selected(self.outcome.effective_size - self.fixed, len(self.columns)), 1)
        self.top_loglik = 0.0
        if problem.family == "poisson":
            saturated = np.log(self.outcome.y + 1e-300) - self.outcome.offset
            self.top_loglik = evaluate(self.outcome, saturated, new_curve(self.outcome))
        self._fits: dict[tuple[int, ...], SmallFit] = {}
        self._latest: dict[int, float] = {}

    def terms(self, support: Iterable[int]) -> Floats:
        return np.concatenate([self.problem.nuisance, self.columns[list(support)]])

    def ridge(self, size: int) -> Floats:
        return prior_precisions(self.fixed, size) * (self.problem.family != "gaussian")

    def fit(self, support: Ints) -> SmallFit:
        key = tuple(support.tolist())
        if key not in self._fits:
            labels = [*range(-self.fixed, 0), *key]
            start = np.array([self._latest.get(label, 0.0) for label in labels])
            terms, ridge = self.terms(key), self.ridge(len(key))
            fit = fit_small(self.outcome, terms, start, ridge, tolerance=1e-8)
            if not np.isfinite(fit.loglik):
                fit = fit_small(self.outcome, terms, None, ridge, tolerance=1e-8)
            self._latest = dict(zip(labels, fit.beta, strict=True)) if np.isfinite(fit.loglik) else {}
            self._fits[key] = fit
        return self._fits[key]

    def slopes(self, support: Ints) -> Floats:
        """Every column's coefficient."""
        beta, fit = np.zeros(len(self.columns)), self.fit(support)
        beta[support] = fit.beta[self.fixed :] if np.isfinite(fit.loglik) else np.nan
        return beta

    def deviance(self, loglik: float) -> float:
        if not np.isfinite(loglik):
            return np.inf
        return profiled_deviance(self.outcome.code, len(self.outcome.y), 2 * (self.top_loglik - loglik))

    def ebic(self, support: Ints) -> float:
        """The extended BIC with gamma = 1 (Chen and Chen 2008). Infinite for a set too large to judge."""
        if len(support) > self.most:
            return np.inf
        price = len(support) * log(self.outcome.effective_size) + multiplicity(
            len(support), len(self.columns)
        )
        return self.deviance(self.fit(support).loglik) + price

    def eliminations(self, support: Ints) -> Iterator[Ints]:
        """The set, and each that is left as the member with the least Wald statistic goes, down to none."""
        support = np.sort(support)
        yield support
        while len(support):
            fit = self.fit(support)
            factor = np.tril(fit.work.factor)[self.fixed :, self.fixed :]
            weakest = int(np.argmin(np.nan_to_num(factor.diagonal())))
            if np.isfinite(fit.loglik) and factor[weakest, weakest] > 0:  # or else it is collinear
                variance = np.sum(lapack.dtrtri(factor, lower=1)[0] ** 2, axis=0)
                weakest = int(np.argmin(fit.beta[self.fixed :] ** 2 / variance))
            support = np.delete(support, weakest)
            yield support

    def thinned(self, support: Ints) -> Ints:
        return min(self.eliminations(support), key=lambda subset: (self.ebic(subset), len(subset)))

    def forward(self, pool: Ints, support: Ints) -> Ints:
        """Add the best columns of `pool` until several in a row have not helped, then thin."""
        best = support = support[: self.most]
        while len(support) < min(len(best) + _LOOKAHEAD, self.most, len(pool)):
            support = np.union1d(support, pool[np.argmax(self.gains(support, pool))])
            best = min(best, support, key=self.ebic)
        return self.thinned(support)

    def thinned_leaders(self, beta: Floats) -> Ints:
        """Thin the columns with the largest nonzero coefficients."""
        return self.thinned(
            np.argsort(-np.abs(beta), kind="stable")[: min(self.most, np.count_nonzero(beta))]
        )

    def best_of(self, supports: list[Ints]) -> tuple[Ints, Floats]:
        """The best set within a path's sets, and the EBIC of each of those.

        A path admits stand-ins before a masked feature, so a larger set than its best is thinned too.
        """
        criterion = np.array([self.ebic(support) for support in supports])
        best = supports[int(np.argmin(criterion))]
        reach = min(2 * len(best) + 15, self.most)
        larger = next((support for support in reversed(supports) if len(support) <= reach), best[:0])
        starts = (best, larger) if len(best) <= self.most else (larger,)
        return min(map(self.thinned, starts), key=self.ebic), criterion

    def gains(self, support: Ints, pool: Ints | None = None) -> Floats:
        """The score statistic, up to the dispersion, of each column of `pool` or of all. Members get -1."""
        work, terms = self.fit(support).work, self.terms(support)
        columns = self.columns if pool is None or len(pool) == len(self.columns) else self.columns[pool]
        score, whole, cross = curvature(self.outcome, work.curve, terms, columns)
        information = whole - np.einsum("aj,aj->j", invert(work.factor, len(terms)) @ cross, cross)
        gains = score**2 / np.where(information > 1e-8 * whole, information, np.inf)
        gains[support if pool is None else np.isin(pool, support)] = -1
        return np.asarray(np.nan_to_num(gains))

    def best_additions(self, support: Ints, count: int) -> Ints:
        count = min(count, len(self.columns) - len(support))
        return np.argsort(-self.gains(support).astype(np.float32), kind="stable")[:count]
