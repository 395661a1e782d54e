"""The result of one fit for a set of features."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, nearest
from ..problem import Problem
from .display import Displayed, Summary
from .estimates import NUMBERS
from .model import Model
from .table import in_units


class Joint(Displayed):
    """One fit for a set of features.

    Attributes
    ----------
    p_value : float
        Of the hypothesis that every coefficient in the set is zero.
    statistic : float
        F, with `df` degrees of freedom. Where the second is infinite, it is chi-squared over the first.
    status : str
        "ok", or the reason for a NaN p-value.
    """

    def __init__(self, problem: Problem, model: Model, positions: Ints, level: float) -> None:
        design = problem.design
        self._columns, self._member = np.unique(design.column_of[positions], return_inverse=True)
        test = model.test_set(self._columns)
        self.p_value, self.statistic, self.df = test.p_value, test.statistic, (test.rank, test.df)
        self.level, self.status, self.test = level, test.status, test.name
        self._model, self._names = model, design.names[positions].set_names("feature")
        self._units = np.where(design.is_copy[positions], np.nan, problem.units[self._columns][self._member])

    @cached_property
    def table(self) -> pd.DataFrame:
        """The Bonferroni box: intervals that hold for all the members together."""
        level = 1 - (1 - self.level) / len(self._names)
        each = self._model.combinations(self._columns, np.eye(len(self._columns)), level).take(self._member)
        return pd.DataFrame(in_units(each, self._units), self._names).where(
            pd.Series(np.isfinite(self._units), self._names), axis=0
        )

    @property
    def estimate(self) -> pd.Series:
        """NaN for a member that the data cannot tell from the others."""
        return self.table["estimate"]

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """Of the estimates."""
        correlation = self._model.correlation(self._columns)[np.ix_(self._member, self._member)]
        std_error = self.table["std_error"]
        return pd.DataFrame(correlation * np.outer(std_error, std_error), self._names, self._names)

    def contrast(self, weights: Mapping[Any, float] | Sequence[float] | pd.Series) -> pd.Series:
        """Estimate and test a weighted sum of the coefficients, such as ``{"g1": 1, "g2": -1}``."""
        names = self._names
        if isinstance(weights, Mapping | pd.Series):
            if unknown := [name for name in dict(weights) if name not in names]:
                raise InputError(f"{unknown[0]!r} is not in this set. {nearest(unknown[0], names)}")
            weights = [dict(weights).get(name, 0.0) for name in names]
        vector = np.asarray(weights, float)
        if vector.shape != (len(names),) or not np.isfinite(vector).all() or not vector.any():
            raise InputError(f"A contrast needs {len(names)} finite weights, one per feature, not all zero.")
        standardised = np.bincount(self._member, np.where(vector == 0, 0, vector * self._units))
        if not np.isfinite(standardised).all():  # a copy has no coefficient of its own
            return pd.Series(np.nan, NUMBERS, name="contrast")
        size = np.abs(standardised).max()
        fit = self._model.combinations(self._columns, standardised[None] / size, self.level)
        return pd.DataFrame(in_units(fit, size)).iloc[0].rename("contrast")

    def summary(self) -> Summary:
        if self.status != "ok":
            return Summary.of([f"No joint test: {self.status}."])
        name = f"F({self.df[0]}, {self.df[1]:.4g})" if self.test == "F" else self.test
        test = f"Joint test: {name} = {self.statistic:.4g}, p = {self.p_value:.3g}"
        return Summary.of(
            [test, f"Intervals that hold together at {100 * self.level:g}%:", self.table.reset_index()]
        )
