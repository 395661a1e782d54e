"""Code the covariates of new samples as those of the training data were."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..errors import InputError, listing
from ..problem.covariates import Term
from ..problem.curves import spline
from ..problem.depth import DEPTH
from ..problem.outcome import as_numbers
from ..problem.spelling import spelt


class Coding(NamedTuple):
    terms: list[Term]
    levels: dict[str, list[str]]
    interact: bool  # whether the first term is a treatment, by which the others are multiplied

    @property
    def variables(self) -> list[str]:
        """Those that the user must give. A depth is a fact about the sequencing, and predicts nothing."""
        return [name for name in dict.fromkeys(term.variable for term in self.terms) if name != DEPTH]

    def own_terms(self, table: dict[str, Any], samples: pd.Index) -> Floats:
        """NaN for a sample that lacks a value."""
        if lacking := [name for name in self.variables if name not in table]:
            raise InputError(
                f"The fit is adjusted for {listing(lacking)}. Give covariates with those columns."
            )
        rows = np.zeros((len(self.terms), len(samples)))
        for row, term in zip(rows, self.terms, strict=True):
            if term.variable in self.variables:
                values = np.asarray(table[term.variable])
                known = ~pd.isna(values)
                row[~known] = np.nan
                row[known] = (self._numbers(term, values[known], samples[known]) - term.mean) / term.scale
        return rows

    def _numbers(self, term: Term, values: np.ndarray, samples: pd.Index) -> Floats:
        if term.level is None:
            return as_numbers(values, f"The covariate {term.variable}", samples)
        words, levels = np.array([*map(spelt, values)], object), self.levels[term.variable]
        if unknown := sorted({*words} - {*levels}):
            raise InputError(
                f"The covariate {term.variable} is {listing(unknown)}, and the fit knows only "
                f"{listing(levels)}. Use those levels. To fit batches or cohorts that will not recur, give "
                "them as strata."
            )
        return np.asarray(words == term.level, float)

    def expanded(self, rows: Floats) -> Floats:
        """The own terms with their curves and products."""
        curves = [spline(row, term.knots) for row, term in zip(rows, self.terms, strict=True) if term.knots]
        every = np.vstack([rows, *curves])
        return np.vstack([every, every * rows[0]]) if self.interact else every
