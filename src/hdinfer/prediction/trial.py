"""Predictions beside the outcomes that they were made for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints, Lists
from ..core.hazards import kaplan_meier
from ..core.strata import centred
from ..core.subset import SubsetModel
from ..problem import Abilities, Problem, build_problem
from ..problem.matrix import Matrix
from ..results.estimates import Estimates
from .predictor import Predicted
from .scores import Score, score_of

_GROUPS, _FEWEST = 5, 10


def outcome_problem(matrix: Matrix, y: Any, values: Floats | None = None, **data: Any) -> Problem:
    """The outcome of these samples, coded. The features are the rows of `values`, or else a mere number."""
    values = np.random.default_rng(0).random((1, len(matrix.samples))) if values is None else values
    known = (
        matrix.known().iloc[:0].reindex(range(len(values)))
    )  # so that genotypes' case codes are asked about
    own = Matrix(
        values.T,
        pd.RangeIndex(len(values)),
        matrix.samples,
        matrix.framed,
        (),
        True,
        known,
        depth=matrix.depth,
    )
    return build_problem(own, y, None, Abilities(), **data)


@dataclass(frozen=True, eq=False)
class Trial:
    """The predictions stand in the problem's order."""

    problem: Problem
    full: Predicted
    null: Predicted  # from the covariates alone
    folds: Ints
    horizon: float  # the time of `surviving`

    @cached_property
    def scores(self) -> list[Score]:
        """Of the two predictions."""
        problem, outcome = self.problem, self.problem.outcome
        clusters = problem.clusters
        if clusters is None:
            matched = outcome.stratum.any() and not problem.origin.cohorts
            clusters = outcome.stratum if matched else np.arange(len(outcome.y))
        ranked = not (problem.family.linear or problem.family.counts)
        means = (
            each.eta if ranked else (each.mean - problem.origin.outcome_mean) / problem.outcome_scale
            for each in (self.full, self.null)
        )
        return [score_of(outcome, mean, clusters, self.folds) for mean in means]

    def slope(self, level: float) -> tuple[float, float, float]:
        """Of the outcome on the predictor, with its limits. Below 1, the predictions are too extreme."""
        problem = self.problem
        eta = centred(self.full.eta[None], problem.outcome.stratum) / problem.outcome_scale
        if not (spread := eta.std()) > 0:
            return np.nan, np.nan, np.nan
        constant = problem.nuisance[: problem.outcome.intercept]
        model = SubsetModel(problem.outcome, eta / spread, constant, clusters=problem.clusters, permute=False)
        fit = Estimates.of(model.fit_each(np.zeros(1, np.int64), Lists.of([[]]), level=level), level)
        return fit.estimate[0] / spread, fit.ci_low[0] / spread, fit.ci_high[0] / spread

    def groups(self, most: int) -> list[Ints]:
        """Of equal size, from the lowest prediction to the highest."""
        order = np.argsort(self.full.mean, kind="stable")
        return np.array_split(order, int(np.clip(len(order) // _FEWEST, 1, most)))

    def calibration(self) -> pd.DataFrame:
        """Survival is judged by the share with an event by the horizon."""
        problem, origin, outcome = self.problem, self.problem.origin, self.problem.outcome
        level = (
            np.array(origin.cohort_means)[outcome.stratum]
            if origin.cohort_means and problem.family.linear
            else origin.outcome_mean
        )
        observed, rows = outcome.y * problem.outcome_scale + level, []
        predicted = 1 - self.full.surviving[:, 0] if problem.family.survival else self.full.mean
        for each in self.groups(_GROUPS):
            means = np.average(
                [predicted[each], observed[each]],
                axis=1,
                weights=outcome.weights[each] if outcome.weighted else None,
            )
            if problem.family.survival:
                means[1] = 1 - kaplan_meier(outcome.take(each), np.array([self.horizon]))[0]
            rows.append([len(each), *means])
        return pd.DataFrame(
            rows, pd.RangeIndex(1, len(rows) + 1, name="group"), ["samples", "predicted", "observed"]
        )


def taken(predicted: Predicted, rows: Ints) -> Predicted:
    return Predicted._make(each[rows] for each in predicted)
