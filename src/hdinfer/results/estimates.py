"""What a method computes for each tested column, before names and units are put back."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints
from ..core.subset import SingleFits
from .scores import far_tail, log_of

_UNDERFLOW = 1e-300
# In the order of every table
NUMBERS = ["estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"]


@dataclass(frozen=True, eq=False)
class Estimates:
    """Parallel arrays on the standardised scale. A row whose status is not "ok" is reported as NaN."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    ci_low: Floats
    ci_high: Floats
    status: np.ndarray  # of str objects
    df: Floats  # of the statistic's t law; infinite for a normal one

    @classmethod
    def wald(
        cls,
        estimate: Floats,
        std_error: Floats,
        level: float,
        df: Floats | float = np.inf,
        status: np.ndarray | None = None,
    ) -> Self:
        """t tests and intervals; normal ones where df is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = estimate / std_error
        reach = critical_value(level, df) * std_error
        status = np.full(len(estimate), "ok", object) if status is None else status
        p_value = two_sided(statistic, df)
        return cls(
            estimate,
            std_error,
            statistic,
            p_value,
            estimate - reach,
            estimate + reach,
            status,
            df + np.zeros(len(estimate)),
        )

    @classmethod
    def of(cls, fits: SingleFits, level: float) -> Self:
        """Likelihood-ratio tests and intervals where the fits carry them, else Wald's."""
        if fits.profile is None:
            plain = cls.wald(fits.estimate, fits.std_error, level, fits.df, fits.status)
        else:
            root, low, high = fits.profile
            plain = cls(
                fits.estimate,
                fits.std_error,
                root,
                two_sided(root),
                low,
                high,
                fits.status,
                np.full(len(root), np.inf),
            )
        return plain.no_surer_than(fits.permutation_p, level)

    def no_surer_than(self, p_value: Floats, level: float) -> Self:
        """Take the larger p-value. Where that is no longer significant, the interval reaches past zero."""
        short = 1 - special.ndtri(np.maximum(p_value, 1e-300) / 2) / special.ndtri((1 - level) / 2)
        reach = np.where(short > 0, short, np.nan)
        low = np.where(self.estimate > 0, reach * (self.ci_low - self.estimate), np.nan)
        high = np.where(self.estimate < 0, reach * (self.ci_high - self.estimate), np.nan)
        p_value = np.where(p_value > self.p_value, p_value, self.p_value)
        return replace(
            self, p_value=p_value, ci_low=np.fmin(self.ci_low, low), ci_high=np.fmax(self.ci_high, high)
        )

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def widened(self, low: Floats, high: Floats) -> Self:
        """Extend the intervals to these limits, but at most halfway to a zero that they exclude.

        They then still agree with the tests.
        """
        low = np.where(self.ci_low < 0, low, np.fmax(low, self.ci_low / 2))
        high = np.where(self.ci_high > 0, high, np.fmin(high, self.ci_high / 2))
        return replace(self, ci_low=np.fmin(self.ci_low, low), ci_high=np.fmax(self.ci_high, high))

    def log_p(self) -> Floats:
        """Taken from the statistics where the p-values underflow."""
        log_p, lost = log_of(self.p_value), (self.p_value < _UNDERFLOW) & np.isfinite(self.statistic)
        log_p[lost] = np.fmin(far_tail(abs(self.statistic[lost]), self.df[lost]), np.log(_UNDERFLOW))
        return log_p

    def take(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def two_sided(statistic: Floats, df: Floats | float = np.inf) -> Floats:
    """Taken from the tail itself, so it stays exact far below 1e-16."""
    return np.asarray(2 * special.stdtr(df, -np.abs(statistic)))


def critical_value(level: float, df: Floats | float = np.inf) -> Floats:
    distinct, inverse = np.unique(df, return_inverse=True)
    return np.asarray(-special.stdtrit(distinct, (1 - level) / 2)[inverse])
