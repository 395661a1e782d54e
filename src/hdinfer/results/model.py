"""The live part of a result: what a method can still answer after its fit."""

from typing import Protocol

from ..core.arrays import Floats, Ints, Lists
from ..core.subset import SetTest
from ..errors import InputError
from .estimates import Estimates
from .groups import GroupTests
from .overall import Overall
from .signals import Background, ErrorRate, Found, Signal

_NO_GROUPS = "This method has no test of groups. Use hd.mnr."


class SetFinder(Protocol):
    """The answers of a posterior."""

    def signals(self, rate: ErrorRate) -> Found: ...
    def candidates(self, signals: list[Signal], hits: list[Signal]) -> list[Signal]: ...
    def background(self, candidates: list[Signal]) -> Background | None: ...
    def probabilities(self) -> Floats: ...


class Model:
    """A method overrides what it supports. Columns are sorted."""

    finder: SetFinder | None = None  # None from a method that tests single features only

    def test_set(self, columns: Ints) -> SetTest:
        """A method that has this also has `combinations` and `correlation`."""
        raise InputError("This method has no joint test. Use hd.mnr.")

    def combinations(self, columns: Ints, weights: Floats, level: float) -> Estimates:
        """For each row of `weights`, that sum of the coefficients of these columns, fitted together."""
        raise NotImplementedError

    def correlation(self, columns: Ints) -> Floats:
        """Of the estimates of these columns, fitted together."""
        raise NotImplementedError

    def overall(self) -> Overall | None:
        return None

    def modules(self) -> Lists:
        """Groups of correlated columns, each with its most typical one first."""
        raise InputError(_NO_GROUPS)

    def test_groups(self, groups: Lists, own: Lists, marginal: Floats, conditional: Floats) -> GroupTests:
        """The arguments are each group's columns, those that are its alone, and each column's p-values."""
        raise InputError(_NO_GROUPS)

    def adjusters(self, column: int) -> dict[int, str]:
        """The columns that this one's test was adjusted for, each with its role."""
        return {}

    def mixed_estimates(self) -> Estimates:
        """Of each target alone, beside the background."""
        raise InputError("This method has no background, and so no mixed scan. Use hd.mnr.")

    def coefficients(self) -> Floats:
        """Of every column, for predictions."""
        raise InputError("This method gives no predictions. Use hd.mnr.")

    def covariate_estimates(self) -> Estimates:
        raise InputError("This method adjusts for covariates without estimating them. Use hd.mnr.")
