"""Why a feature got the result that it did."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.blocks import Runner
from ..errors import InputError
from ..problem import Problem
from .display import Block, Displayed, Summary
from .effects import formatted, with_key
from .estimates import NUMBERS
from .marginal import marginal_estimates, marginal_table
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


def explain(
    problem: Problem, model: Model, table: pd.DataFrame, level: float, robust: bool, feature: Any
) -> Explanation:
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

    alone = replace(problem, requested=np.array([position]))
    estimates = marginal_estimates(alone, alone.targets, robust, level, Runner(1))
    first = marginal_table(alone, alone.targets, estimates)[NUMBERS].iloc[0].tolist()
    row = table.iloc[np.searchsorted(problem.requested, position)]
    effects = pd.DataFrame(
        [first, row[NUMBERS].tolist()],
        pd.Index(["marginal", "conditional"], name="effect"),
        NUMBERS,
    )

    rows = effects.rename_axis("model").assign(allele=row.get("allele"))
    shown = formatted(
        rows.assign(binary=design.binary[position]), design.feature_sd[[position] * 2], problem.family, level
    )
    parts: list[Block] = [f"Feature {feature}: {row['status']}", *with_key(shown)]
    if covariates := problem.covariates.variables:
        parts.append(f"Both effects are adjusted for {', '.join(covariates)}.")
    if roles:
        parts += ["The conditional effect is adjusted for", adjusted_for.round(3).reset_index()]
    if len(correlates):
        parts += ["Closest correlates", correlates.round(3).reset_index()]
    return Explanation(feature, effects, adjusted_for, correlates, Summary.of(parts))
