"""The live part of a result: what a method can still answer after its fit."""

from ..core.arrays import Floats, Ints
from ..core.subset import SetTest
from ..errors import InputError
from .estimates import Estimates


class Model:
    """A method overrides what it supports. Columns are sorted."""

    def test_set(self, columns: Ints) -> SetTest:
        """A method that has this also has `combinations` and `correlation`."""
        raise InputError("This method has no joint test. Use hd.mnr.")

    def combinations(self, columns: Ints, weights: Floats, level: float) -> Estimates:
        """For each row of `weights`, that sum of the coefficients of these columns, fitted together."""
        raise NotImplementedError

    def correlation(self, columns: Ints) -> Floats:
        """Of the estimates of these columns, fitted together."""
        raise NotImplementedError

    def signals(self, alpha: float) -> list[tuple[Ints, float]] | None:
        """The smallest significant sets of columns with adjusted p-values; None if it tests no sets."""
        return None

    def adjusters(self, column: int) -> dict[int, str]:
        """The columns that this one's test was adjusted for, each with its role."""
        return {}

    def covariate_estimates(self) -> Estimates:
        raise InputError("This method adjusts for covariates without estimating them. Use hd.mnr.")
