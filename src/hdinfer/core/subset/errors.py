"""The choice of standard errors and tests for a subset fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...families import Family
from ..arrays import Floats
from ..families import Outcome
from .basis import BatchFits

_EXACT_FIT = 1e-24  # a residual variance that is only rounding, for an outcome with variance 1


@dataclass(frozen=True)
class Errors:
    """Classical errors are plain t or Wald from the maximum likelihood fit. Clusters need robust ones.

    The model's own variance is wrong for sampling weights, so with those they are the plain sandwich.
    """

    family: Family
    robust: bool = True
    clustered: bool = False
    weighted: bool = False  # or with another likelihood that is no chance of the data
    conditional: bool = False  # on each stratum's cases

    @classmethod
    def of(cls, outcome: Outcome, robust: bool, clustered: bool) -> Self:
        return cls(outcome.family, robust, clustered, outcome.composite, outcome.sets is not None)

    @property
    def ratio(self) -> bool:
        """Likelihood-ratio tests and intervals."""
        return self.robust and self.family.binary

    @property
    def firth(self) -> bool:
        return self.ratio and not self.conditional

    @property
    def prior(self) -> bool:
        """A normal prior on each feature's coefficient."""
        return self.robust and not self.family.linear

    @property
    def sandwich(self) -> bool:
        """The larger of the classical and the sandwich variance."""
        return self.weighted or (self.robust and (self.clustered or not self.ratio))

    @property
    def shrunk(self) -> bool:
        """Rank models estimate effects over a noise scale that, like a plain sigma, is fitted too small."""
        return self.robust and not self.family.intercept

    @property
    def student(self) -> bool:
        """t tests in place of normal ones."""
        return self.family.linear or (self.robust and self.sandwich)

    def classical_variance(self, raw: BatchFits) -> Floats:
        if self.weighted and not self.robust:
            return np.full(len(raw.size), _EXACT_FIT)
        if self.family.linear:
            return np.maximum(raw.dispersion, _EXACT_FIT)
        return np.maximum(raw.dispersion, 1.0) if self.family.counts else np.ones(len(raw.size))
