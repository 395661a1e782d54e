"""The result of one fit for a set of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..errors import InputError, nearest
from .estimates import NUMBERS, Estimates


@dataclass(frozen=True, eq=False)
class Joint:
    """One fit for a set of features.

    Attributes
    ----------
    p_value : float
        Of the hypothesis that every coefficient in the set is zero.
    statistic : float
        F, with `df` degrees of freedom. Where the second is infinite, it is chi-squared over the first.
    estimate : pandas.Series
    covariance : pandas.DataFrame
        Of the estimates. Both are NaN if the data cannot tell the members apart.
    status : str
        "ok", or the reason for a NaN p-value.
    """

    p_value: float
    statistic: float
    df: tuple[int, float]
    estimate: pd.Series
    covariance: pd.DataFrame
    level: float
    status: str
    test: str = "F"

    @property
    def table(self) -> pd.DataFrame:
        """The Bonferroni box: intervals that hold for all the members together."""
        level = 1 - (1 - self.level) / len(self.estimate)
        std_error = np.sqrt(np.diag(self.covariance))
        return self._tabulate(self.estimate.to_numpy(), std_error, level).set_axis(self.estimate.index)

    def contrast(self, weights: Mapping[Any, float] | Sequence[float] | pd.Series) -> pd.Series:
        """Estimate and test a weighted sum of the coefficients, such as ``{"g1": 1, "g2": -1}``."""
        names = self.estimate.index
        if isinstance(weights, Mapping | pd.Series):
            for name in dict(weights).keys() - set(names):
                raise InputError(f"{name!r} is not in this set. {nearest(name, names)}")
            weights = [dict(weights).get(name, 0.0) for name in names]
        vector = np.asarray(weights, float)
        if vector.shape != (len(names),) or not np.isfinite(vector).all() or not vector.any():
            raise InputError(f"A contrast needs {len(names)} finite weights, one per feature, not all zero.")
        estimate = np.array([vector @ self.estimate.to_numpy()])
        std_error = np.sqrt([vector @ self.covariance.to_numpy() @ vector])
        return self._tabulate(estimate, std_error, self.level).iloc[0].rename("contrast")

    def _tabulate(self, estimate: Floats, std_error: Floats, level: float) -> pd.DataFrame:
        tests = Estimates.wald(estimate, std_error, level, self.df[1])
        return pd.DataFrame({column: getattr(tests, column) for column in NUMBERS})

    def __repr__(self) -> str:
        if self.status != "ok":
            return f"No joint test: {self.status}."
        name = f"F({self.df[0]}, {self.df[1]:.4g})" if self.test == "F" else self.test
        return (
            f"Joint test: {name} = {self.statistic:.4g}, p = {self.p_value:.3g}\n"
            f"Intervals that hold together at {100 * self.level:g}%:\n{self.table.to_string()}"
        )
