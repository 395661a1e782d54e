"""The model of the covariates alone, and errors that are as likely under it as those observed."""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.linalg import orthonormalise, without
from ...core.permutation import compress
from ...problem import Problem
from .search import Search

MOST_ROTATIONS = 32


class NullModel:
    """As a linear model. `errors` are the residuals over their `roots`, and so have equal variances."""

    errors: Floats

    def __init__(self, search: Search) -> None:
        problem, n = search.problem, search.problem.design.n
        self.clusters, self.stratum = problem.clusters, problem.outcome.stratum
        self.roots, self.residual, self.weight = np.ones(n), problem.outcome.y, 1.0
        self.chances: Floats | None = None
        if not problem.outcome.least_squares:
            nuisance = np.vstack([np.ones(n), problem.covariates.columns])
            curve = search.start.generalised(problem.design.columns[:0], nuisance).fit(()).curve
            sampling = problem.outcome.weights if problem.outcome.weighted else np.ones(n)
            self.residual, self.weight = curve.residual, float(curve.weight.mean() / sampling.mean())
            # A Cox weight is the sample's own time at risk, so it tells of the outcome and not its variance.
            variances = np.ones(n) if problem.family.survival else curve.weight / sampling
            self.roots = np.sqrt(variances / variances.mean() + 0.05) * sampling / np.mean(sampling**2) ** 0.5
            alone = not problem.outcome.weighted and not self.stratum.any()
            if problem.family.binary and len(problem.covariates.columns) and alone:
                self.chances = problem.outcome.y - curve.residual
        self._strata = _by_size(self.stratum)
        self._standardise(problem.covariates.columns, self.residual)
        noise = None if problem.family.has_events else problem.noise_weights(self.errors)
        if noise is not None or self.clusters is not None:
            weights = (1.0 if noise is None else noise) * _per_cluster(problem)
            self.roots = self.roots * weights
            self._standardise(problem.covariates.columns, self.residual * weights**2)
        if self.chances is None:
            compress(self.errors)
            self.errors = self.adjusted(self.errors[None])[0]

    def _standardise(self, covariates: Floats, scores: Floats) -> None:
        self.basis = orthonormalise(self._within_strata(covariates * self.roots))[0]
        self.errors = self.adjusted((scores / self.roots)[None])[0]

    def adjusted(self, rows: Floats) -> Floats:
        """Less their fit on the strata's intercepts and the covariates."""
        rows = self._within_strata(rows)
        return without(rows, self.basis) if len(self.basis) else rows

    def _within_strata(self, rows: Floats) -> Floats:
        if not self.stratum.any():
            return without(rows, self.roots[None] / np.linalg.norm(self.roots))
        rest = np.empty_like(rows)
        for members in self._strata:
            units = self.roots[members] / np.linalg.norm(self.roots[members], axis=1, keepdims=True)
            rest[:, members] = rows[:, members] - np.vecdot(rows[:, members], units)[..., None] * units
        return rest

    def shuffled(self, count: int, stream: np.random.Generator) -> Floats:
        """Equally likely errors: permuted within strata, or with a sign drawn for each cluster."""
        if self.clusters is not None:
            signs = stream.choice([-1.0, 1.0], (count, self.clusters.max() + 1))
            return self.errors * signs[:, self.clusters]
        if self.chances is not None:  # a class's error has a shape of its own at each level of the covariates
            cases = stream.random((count, len(self.errors))) < self.chances
            return np.asarray((cases - self.chances) / self.roots)
        if not self.stratum.any():
            return _permutations(self.errors, count, stream)
        drawn = np.empty((count, len(self.errors)))
        for members in self._strata:
            drawn[:, members] = stream.permuted(np.tile(self.errors[members], (count, 1, 1)), axis=2)
        return drawn


def _per_cluster(problem: Problem) -> Floats:
    """Root weights under which clusters count alike. A subject's start-stop rows add up as they are.

    Otherwise the largest clusters would set the means of X and of the outcome, and the rest would seem alike.
    """
    if problem.clusters is None or len(problem.outcome.entry):
        return np.ones(problem.design.n)
    shares = 1 / np.bincount(problem.clusters)[problem.clusters]
    return np.sqrt(shares / shares.mean())


def _by_size(stratum: Ints) -> list[Ints]:
    """For each size, the samples of the strata that have it, one stratum in a row."""
    order, sizes = np.argsort(stratum, kind="stable"), np.bincount(stratum)
    return [order[sizes[stratum[order]] == size].reshape(-1, size) for size in np.unique(sizes[sizes > 0])]


def _permutations(values: Floats, count: int, stream: np.random.Generator) -> Floats:
    """Each random order also serves rotated by some random steps, which is far quicker than a new one."""
    n, rotations = len(values), min(len(values) // 8 + 1, MOST_ROTATIONS)
    orders = stream.permuted(np.tile(values, (-(-count // rotations), 1)), axis=1)
    rotated = np.lib.stride_tricks.sliding_window_view(np.hstack([orders, orders]), n, axis=1)
    return np.asarray(rotated[np.arange(count) // rotations, stream.integers(n, size=count)])
