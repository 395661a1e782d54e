"""Why a feature got the result that it did."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Lists
from ..core.subset import SubsetModel
from ..errors import InputError
from ..problem import Problem
from .display import Block, Displayed, Summary, formatted
from .estimates import NUMBERS, Estimates
from .model import Model

_CORRELATES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """One feature's result, taken apart.

    Attributes
    ----------
    effects : pandas.DataFrame
        Two rows: "marginal" (given the covariates alone) and "conditional" (the table's row).
    adjusted_for : pandas.DataFrame
        The features in its model, each with its `role` and its `correlation` with this one.
    correlates : pandas.Series
        Its strongest correlations, whether or not they were adjusted for.
    """

    feature: Hashable
    effects: pd.DataFrame
    adjusted_for: pd.DataFrame
    correlates: pd.Series
    _summary: Summary

    def summary(self) -> Summary:
        return self._summary


def explain(problem: Problem, model: Model, table: pd.DataFrame, level: float, feature: Any) -> Explanation:
    design = problem.design
    position = int(design.locate([feature])[0])
    column = int(design.column_of[position])
    if column < 0:
        raise InputError(
            f"{feature} was not tested ({design.set_aside[position]}), so it has no fit to explain."
        )
    if position not in problem.requested:
        raise InputError(f"{feature} was not tested. Add it to features, or leave that option out.")

    by_column = design.columns @ design.columns[column] / design.n
    correlation = design.to_features(by_column, 0.0) * design.sign * design.sign[position]
    others = np.flatnonzero((design.column_of >= 0) & (np.arange(len(correlation)) != position))
    closest = others[np.argsort(-np.abs(correlation[others]), kind="stable")[:_CORRELATES]]
    correlates = pd.Series(
        correlation[closest], design.names[closest].set_names("feature"), name="correlation"
    )

    roles = model.adjusters(column)
    adjusters = design.feature_of[np.array(list(roles), np.int64)]
    adjusted_for = pd.DataFrame(
        {"role": list(roles.values()), "correlation": correlation[adjusters]},
        design.names[adjusters].set_names("feature"),
    )

    alone = SubsetModel(problem.outcome, design.columns, problem.nuisance, clusters=problem.clusters)
    marginal = Estimates.of(alone.fit_each(np.array([column]), Lists.of([[]]), level=level), level)
    units = problem.outcome_scale / design.feature_scale[position] * design.sign[position]
    low, high = sorted([marginal.ci_low[0] * units, marginal.ci_high[0] * units])
    statistic = marginal.statistic[0] * np.sign(units)
    first = [marginal.estimate[0] * units, marginal.std_error[0] * abs(units), statistic, marginal.p_value[0]]
    row = table.iloc[np.searchsorted(problem.requested, position)]
    effects = pd.DataFrame(
        [[*first, low, high], row[NUMBERS].tolist()],
        pd.Index(["marginal", "conditional"], name="effect"),
        NUMBERS,
    )

    parts: list[Block] = [f"Feature {feature}: {row['status']}", formatted(effects, problem.family, level)]
    if covariates := problem.covariates.names:
        parts.append(f"Both effects are adjusted for {', '.join(covariates)}.")
    if roles:
        parts += ["The conditional effect is adjusted for", adjusted_for.round(3).reset_index()]
    if len(correlates):
        parts += ["Closest correlates", correlates.round(3).reset_index()]
    return Explanation(feature, effects, adjusted_for, correlates, Summary.of(parts))
