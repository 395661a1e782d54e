"""A selected set of features, with names and units put back."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import check_count
from ..problem import Problem
from ..results.display import Block, Displayed, Summary, adjusted_for
from ..results.facts import Study
from .choice import Choice


class Selection(Displayed):
    """What `hdinfer.select` returns. Pass it to `hdinfer.mnr` as the selector.

    Attributes
    ----------
    features : list
        The names of the selected features, in input order.
    table : pandas.DataFrame
        One row per feature: `selected`, `estimate` in the input's units, `probability` if the method
        gives one, and `status`. Copies of one feature are selected together and share its effect.
    penalty : float or None
        The chosen lambda, for standardised features and the outcome in its own units.
    method, family : str
    notes : list of str
        What was assumed or left out.
    """

    def __init__(self, problem: Problem, choice: Choice, method: str, seed: int) -> None:
        self.study, self._choice, design = Study.of(problem), choice, problem.design
        self.method, self.family, self.seed = method, problem.family.name, seed
        self.notes = [
            *filter(None, [choice.rule]),
            *problem.notes,
            *adjusted_for(problem.covariates.variables),
        ]
        self._column_of, copies = design.column_of, np.bincount(design.column_of + 1)[1:]
        self._units = (
            design.sign * problem.outcome_scale / (design.to_features(copies) * design.feature_scale)
        )
        self._lambda_unit = problem.outcome_scale**choice.lambda_power
        self.penalty = (
            None if choice.path is None else float(choice.path.lambdas[choice.step] * self._lambda_unit)
        )

        selected = np.isin(design.column_of, choice.columns)
        table = {"selected": selected, "estimate": design.to_features(choice.beta) * self._units + 0.0}
        if choice.probability is not None:
            table["probability"] = design.to_features(choice.probability)
        self.table = pd.DataFrame(table | {"status": design.status()}, design.names.set_names("feature"))
        self.features: list[Hashable] = design.names[selected].tolist()

    @property
    def coefficients(self) -> pd.Series:
        """The selected features' estimates, in the input's units. Selection biases them."""
        return self.table["estimate"][self.table["selected"]]

    @cached_property
    def steps(self) -> pd.DataFrame | None:
        """Per lambda, the number of nonzero coefficients and the criterion. None if there is no path."""
        if (path := self._choice.path) is None:
            return None
        index = pd.Index(path.lambdas * self._lambda_unit, name="lambda")
        return pd.DataFrame({"size": path.sizes, "criterion": self._choice.criterion}, index)

    @cached_property
    def path(self) -> pd.DataFrame | None:
        """Per lambda, the coefficients of the features that are ever nonzero. None if there is no path."""
        if self._choice.path is None or self.steps is None:
            return None
        rows = self._choice.path.coefficients
        features = np.flatnonzero(np.isin(self._column_of, rows.indices))
        values = rows[:, self._column_of[features]].toarray() * self._units[features]
        return pd.DataFrame(values + 0.0, self.steps.index, self.table.index[features])

    def summary(self, top: int = 20) -> Summary:
        """The `top` selected features by standardised effect, and how they were chosen."""
        check_count("top", top, 0)
        chosen = np.flatnonzero(self.table["selected"])
        strength = np.abs(self._choice.beta[self._column_of[chosen]])
        rows = self.table.iloc[chosen[np.argsort(-strength, kind="stable")[:top]]]
        parts: list[Block] = [
            f"Selection by {self.method}, {self.family} family: {len(chosen):,} of {len(self.table):,} "
            f"features, from {self.study.samples:,} samples",
            "",
        ]
        if len(rows):
            numbers = rows.columns.intersection(["estimate", "probability"])
            shown = {name: [f"{value:.3g}" for value in rows[name]] for name in numbers}
            parts.append(pd.DataFrame({"feature": [str(name) for name in rows.index], **shown}))
        if len(chosen) > len(rows):
            parts.append(f"{len(chosen) - len(rows):,} more are in the table.")
        if self.penalty is not None:
            parts.append(f"Lambda is {self.penalty:.3g}.")
        return Summary.of([*parts, *self.notes, "Selection is not a test: for p-values, use MNR."])
