"""Each feature alone beside a background: the linear mixed model of association studies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...calls import public
from ...core.arrays import Floats, Ints, Lists
from ...core.blocks import Runner, cached_spans
from ...core.families import Outcome
from ...core.linalg import orthonormalise
from ...core.random_effect import TAUS, RandomEffect, Restricted, Whitener
from ...core.subset import PERMUTED_FROM, SubsetModel
from ...errors import InputError
from ...families import GAUSSIAN
from ...problem import Problem
from ...problem.interaction import Interactions
from ...results.estimates import Estimates
from ...results.marginal import marginal_table
from .posterior.kinship import AdjustedRows
from .posterior.model import SparseModel
from .search import Options, Search


class Mixed:
    """Another family is taken as linear, by its working response in the model of the covariates.

    The background's variance is estimated once, by restricted maximum likelihood, as in EMMAX.
    """

    def __init__(self, search: Search) -> None:
        self.search, problem = search, search.problem
        start = search.start_from(problem.targets[:0])
        parts = search.options.robust, search.runner, search.options.tuning
        self.model = model = SparseModel(problem, start, {} if problem.kinship else None, *parts)
        response, unit, _ = model.response(model.columns[:0])
        self.response, (p, n) = (
            model.adjust(unit * response[None])[0] if not model.linear else response,
            model.columns.shape,
        )
        rows: Any = AdjustedRows(model.columns, model.adjust_columns, np.ones((p, 1)))
        self.effect = model.structure.kinship
        if not problem.kinship:
            self.effect = RandomEffect.of_features(
                model.adjust_columns(model.columns) if p < n else rows, search.runner
            )
        self.tau = _least_between(Restricted(self.effect, rows[:0], self.response, n - model.free).deviances)

    def estimates(self, runner: Runner) -> Estimates:
        """Of the problem's targets."""
        problem, options, parts, order = self.search.problem, self.search.options, list[Estimates](), []
        outcome = Outcome.of(GAUSSIAN, self.response, stratum=problem.outcome.stratum)
        fixed = self.model.adjust.basis
        # The standard mixed model, unless a family, clusters or weights say that the noise is uneven.
        sandwich = options.robust and not (problem.outcome.least_squares and problem.clusters is None)
        for columns, whiten in self._whiteners():
            if len(columns := np.intersect1d(columns, problem.targets)):
                own = outcome._replace(y=whiten(self.response[None])[0])
                model = SubsetModel(own, fixed[:0], fixed, robust=sandwich, clusters=problem.clusters)
                model.permuted_from = PERMUTED_FROM if options.robust else np.inf
                blocks = [columns[span] for span in cached_spans(len(columns), max(problem.design.n // 4, 1))]
                parts += runner.local().map(self._fit, blocks, whiten, model, label="")
                order.append(columns)
        return Estimates.concatenate(parts).take(np.argsort(np.concatenate(order)))

    def _fit(self, columns: Ints, whiten: Whitener, model: SubsetModel) -> Estimates:
        rows, level = (
            whiten(self.model.adjust_columns(self.model.columns[columns])),
            self.search.options.level,
        )
        none = Lists.sized(0 * columns, columns[:0])
        return Estimates.of(
            model.on(np.ascontiguousarray(rows)).fit_each(np.arange(len(rows)), none, level=level), level
        )

    def whitener(self) -> Whitener:
        return self.effect.whitener(self.tau * self.effect.eigenvalues)

    def _whiteners(self) -> Iterator[tuple[Ints, Whitener]]:
        """Each chromosome's columns, with the others as the background.

        Or all, if there is no such choice.
        """
        problem, effect = self.search.problem, self.effect
        design, names = problem.design, problem.design.annotation.get("chromosome")
        codes = (
            np.zeros(design.p, np.int64)
            if names is None
            else pd.factorize(names.to_numpy()[design.feature_of], use_na_sentinel=False)[0]
        )
        if problem.kinship or not codes.any() or self.tau == 0:
            yield np.arange(design.p), self.whitener()
            return
        from scipy.linalg import cholesky

        modes, floor = effect.modes(len(effect.eigenvalues)), effect.floor or 0.0
        for code in range(codes.max() + 1):
            columns, covariance = np.flatnonzero(codes == code), np.diag(effect.eigenvalues + floor)
            for span in cached_spans(len(columns), max(design.n // 8, 1)):
                along = self.model.adjust_columns(design.columns[columns[span]]) @ modes.T
                covariance -= along.T @ along / design.p
            tau = self.tau / max(1 - self.tau * floor, 0.01)  # the floor was counted as noise
            root = cholesky((np.eye(len(modes)) + tau * covariance) / (1 + tau * floor), lower=True)
            yield columns, partial(_whitened, modes, root)

    def decorrelated(self) -> Search:
        """The same questions of a linear outcome, whose samples the background no longer relates."""
        problem, whiten = self.search.problem, self.whitener()
        columns = whiten(self.model.adjust_columns(problem.design.columns))
        columns -= columns.mean(axis=1, keepdims=True)
        columns /= columns.std(axis=1, keepdims=True) + 1e-100
        y = whiten(self.response[None])[0]
        outcome = Outcome.of(GAUSSIAN, (y - y.mean()) / y.std(), stratum=problem.outcome.stratum)
        terms = orthonormalise(np.vstack([np.ones(len(y)), self.model.adjust.basis]))[0][1:] * len(y) ** 0.5
        covariates = replace(problem.covariates, columns=terms, groupings=[])
        design = replace(problem.design, columns=columns)
        linear = replace(problem, design=design, outcome=outcome, covariates=covariates, kinship=None)
        return Search(linear, self.search.options, self.search.runner)


def _whitened(modes: Floats, root: Floats, rows: Floats) -> Floats:
    from scipy.linalg import solve_triangular

    along = rows @ modes.T
    return np.asarray(
        rows + (solve_triangular(root, along.T, lower=True, check_finite=False).T - along) @ modes
    )


def _least_between(deviances: Floats) -> float:
    """The tau at the bottom of a parabola through the best three."""
    best = int(np.argmin(deviances))
    if not 1 < best < len(TAUS) - 1:
        return float(TAUS[best])
    before, at, after = deviances[best - 1 : best + 2]
    return float(
        TAUS[best] * (TAUS[2] / TAUS[1]) ** ((before - after) / (before - 2 * at + after + 1e-12) / 2)
    )


def unrelated(search: Search) -> Search:
    """For the questions whose own random effect is that of X."""
    if not search.problem.kinship:
        return search
    with search.runner.session():
        return Mixed(search).decorrelated()


def mixed_estimates(search: Search) -> Estimates:
    if isinstance(search.problem.design, Interactions):
        raise InputError("The mixed scan has no form for interact. Leave out mixed.")
    with search.runner.session() as runner:
        return Mixed(search).estimates(runner)


@public
def scan(
    problem: Problem,
    runner: Runner,
    *,
    errors: Literal["robust", "classical"] = "robust",
    level: float = 0.95,
) -> pd.DataFrame:
    """Test each feature alone, beside a background of all the features or of a given `kinship`.

    This is ``hd.mnr(X, y).marginal(mixed=True)`` without the fit. The options are those of `mnr`.

    Returns
    -------
    pandas.DataFrame
        With the columns of `Result.table`. Its ``attrs["notes"]`` say what was assumed or left out.
    """
    estimates = mixed_estimates(Search(problem, Options(True, errors == "robust", level), runner))
    table = marginal_table(problem, problem.targets, estimates)
    table.attrs = {"notes": problem.notes}
    return table
