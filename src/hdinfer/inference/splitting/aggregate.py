"""Combine the fits of many sample splits (Meinshausen, Meier and Buhlmann 2009)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints

SMALLEST_QUANTILE = 0.05


@dataclass(frozen=True, eq=False)
class Aggregation:
    """The rule P = min over `ranks` k of (the k-th smallest p-value) / shares[k].

    It is applied to each side of zero apart, so splits that disagree in sign never reinforce each
    other, and an interval excludes zero just when the p-value is small.
    """

    ranks: Ints  # from 1
    shares: Floats

    @classmethod
    def of(cls, splits: int, quantile: float | None) -> Self:
        """At one fixed quantile, or at the best of those above 5%, which costs a factor of 3.996."""
        if quantile is None and splits > 1:
            ranks = np.arange(int(SMALLEST_QUANTILE * splits + 1e-9) + 1, splits)
            return cls(ranks, ranks / splits / (1 - np.log(SMALLEST_QUANTILE)))
        quantile = quantile or 1.0
        return cls(np.array([max(int(np.ceil(quantile * splits - 1e-9)), 1)]), np.array([quantile]))

    def p_value(self, p_values: Floats, estimates: Floats) -> Floats:
        """Both are (features, splits), with NaN where a feature has no fit."""
        sides = [np.sort(np.where(side, p_values, 1.0), axis=1) for side in (estimates > 0, estimates <= 0)]
        ordered = np.minimum(*sides)[:, self.ranks - 1]
        return np.asarray((ordered / self.shares).min(axis=1, initial=1.0))

    def upper_limit(self, estimates: Floats, std_errors: Floats, df: Floats, level: float) -> Floats:
        """The least value that k splits exclude at level alpha * shares[k], for some k."""
        distinct, which = np.unique(np.nan_to_num(df, nan=np.inf, posinf=np.inf), return_inverse=True)
        limit = np.full(len(estimates), np.inf)
        for rank, share in zip(self.ranks, self.shares, strict=True):
            reach = -special.stdtrit(distinct, (1 - level) * share / 2)[which.reshape(df.shape)]
            # NaN sorts last, and fmin passes over it.
            limit = np.fmin(limit, np.sort(estimates + reach * std_errors, axis=1)[:, rank - 1])
        return limit
