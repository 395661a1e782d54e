"""The one result type of every method that yields intervals."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import InputError, check_probability
from ..problem import Problem
from .estimates import Estimates
from .explanation import Explanation, explain
from .joint import Joint
from .model import Model
from .multiplicity import adjust, discoveries, holm, z_scores
from .summary import Summary, summarise
from .table import covariate_table, feature_table


class Result:
    """An estimate, an interval and a p-value for every feature.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per feature, in input order: `estimate`, `std_error`, `statistic`, `p_value`, `ci_low`,
        `ci_high`, `p_holm`, `q_value` (Benjamini-Hochberg) and `status` ("ok", or the reason for a NaN).
    method : str
    family : str
    level : float
        Of the intervals.
    options : dict
        The method's settings.
    notes : list of str
        What was assumed or left out.
    provenance : dict
        Entries for the report's last section. The command line adds its command and file hashes.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Ints,
        estimates: Estimates,
        *,
        method: str,
        level: float,
        options: dict[str, Any],
        notes: Sequence[str] = (),
        model: Model | None = None,
        tests: int | None = None,
        p_holm: Floats | None = None,
        q_value: Floats | None = None,
    ) -> None:
        # `estimates` has one row per entry of `columns`. `tests` is the number of hypotheses, where it
        # exceeds the number of p-values. `p_holm` and `q_value` are for a method that does its own adjusting.
        self.problem = problem
        self.model = model or Model()
        self.method = method
        self.family = problem.family
        self.level = level
        self.options = options
        self.notes = [*problem.notes, *notes]
        self.table = feature_table(problem, columns, estimates, tests, p_holm, q_value)
        self.tests = tests
        self.provenance: dict[str, str] = {}
        self._columns, self._estimates, self._p_holm = columns, estimates, p_holm
        self._signals: dict[float, list[tuple[Ints, float]]] = {}

    @property
    def covariates(self) -> pd.DataFrame:
        """The covariates' own estimates, given the selected features."""
        return covariate_table(self.problem, self.model.covariate_estimates())

    def ranked(self) -> pd.DataFrame:
        """The table, most significant first. Statistics break ties, so underflow keeps the order."""
        table = self.table
        return table.iloc[np.lexsort((-table["statistic"].abs(), table["p_value"], table["p_holm"]))]

    def adjust(self, method: str = "holm") -> pd.Series:
        """Adjusted p-values or q-values: "holm", "bonferroni", "bh", "by", "storey" or "mixture"."""
        return adjust(self, method)

    def discoveries(self, method: str = "holm", alpha: float = 0.05) -> pd.DataFrame:
        """The rows of the table that pass `adjust(method)` at `alpha`, most significant first."""
        return discoveries(self, method, alpha)

    def z_scores(self) -> pd.Series:
        """Normal scores of the p-values: standard normal without an effect, and large with one."""
        return z_scores(self)

    def signals(self, alpha: float = 0.05) -> pd.DataFrame:
        """The smallest sets of features that are significant, single features included.

        Of two near-identical features neither is significant given the other, yet the pair can be.
        The chance that any reported set holds no true effect is at most `alpha`.

        Returns
        -------
        pandas.DataFrame
            `features` (a tuple of names) and `p_adjusted`, most significant first.
        """
        check_probability("alpha", alpha)
        if alpha not in self._signals:
            found = self.model.signals(alpha)
            self._signals[alpha] = self._single_signals(alpha) if found is None else found
        design, strength = self.problem.design, np.zeros(self.problem.design.p)
        strength[self._columns] = np.nan_to_num(np.abs(self._estimates.statistic))
        found = sorted(self._signals[alpha], key=lambda signal: (signal[1], -strength[signal[0]].max()))
        features = [tuple(design.names[design.features_in(columns)].tolist()) for columns, _ in found]
        p_adjusted = np.array([p_value for _, p_value in found], float)
        return pd.DataFrame({"features": pd.Series(features, dtype=object), "p_adjusted": p_adjusted})

    def _single_signals(self, alpha: float) -> list[tuple[Ints, float]]:
        sound = self._estimates.status == "ok"
        p_values = np.where(sound, self._estimates.p_value, np.nan)
        adjusted = holm(p_values, self.tests) if self._p_holm is None else self._p_holm
        return [(self._columns[[row]], adjusted[row]) for row in np.flatnonzero(sound & (adjusted <= alpha))]

    def joint(self, features: Any) -> Joint:
        """Fit a set of features together, to test them as one or to compare them."""
        design = self.problem.design
        positions = pd.unique(design.locate(features))
        if len(positions) == 0:
            raise InputError("joint needs at least one feature. Pass a list of names.")
        for position in positions[design.column_of[positions] < 0]:
            raise InputError(
                f"{design.names[position]} cannot be tested ({design.set_aside[position]}). Leave it out."
            )
        return Joint(self.problem, self.model, positions, self.level)

    def explain(self, feature: Any) -> Explanation:
        """What a feature was adjusted for, its correlates, and its marginal and conditional effect."""
        return explain(self, feature)

    def summary(self, top: int = 10) -> Summary:
        """The signals, the `top` rows of the table, and what was assumed. Prints as text or HTML."""
        return summarise(self, top)

    def report(self, path: str | PathLike[str]) -> None:
        """Write the whole analysis as one HTML file that works offline. Needs the `plot` extra."""
        from ..report import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
