"""Fit a candidate model, and predict from its curvature what adding or swapping any feature would gain."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import Curve
from ..core.jit import kernel
from ..core.linalg import add_scaled, orthonormalise, set_scaled
from ..core.newton import Work
from ..core.permutation import compress, normal_deviance, permutation_deviance, restore_outliers


def most_selected(free_samples: int, p: int) -> int:
    return min(free_samples // 4, p, 200)


def multiplicity(size: int, p: int) -> float:
    """Twice the log of the number of models of this size: the extended BIC's term, with gamma = 1."""
    size = min(size, p // 2)  # it stays at its peak, or holding most of a few features would become cheap
    return 2 * (lgamma(p + 1) - lgamma(size + 1) - lgamma(p - size + 1))


class Moves(NamedTuple):
    entrant: int  # the best column to add, or -1
    swap: tuple[int, int]  # the best place in the support to refill, and the column for it, or -1


@dataclass(eq=False)
class Fit:
    """Coefficients are those of the nuisance terms and then of the support."""

    support: tuple[int, ...]
    criterion: float
    beta: Floats
    inverse: Floats  # of the information
    variance: float = 1.0  # of the noise: the unit in which a change of loss is a chi-squared
    work: Work | None = None
    moves: Moves | None = None
    resting_on_few: dict[int, bool] = field(default_factory=dict)  # of the columns proposed to it

    def beats(self, other: "Fit") -> bool:
        return self.criterion < other.criterion - 1e-6

    @property
    def curve(self) -> Curve:
        assert self.work is not None
        return self.work.curve

    @property
    def eta(self) -> Floats:
        assert self.work is not None
        return self.work.eta

    @property
    def columns(self) -> Ints:
        return np.array(sorted(self.support), np.int64)

    @property
    def chi_squared(self) -> Floats:
        """Wald's, for each member of a support that is not empty."""
        count = len(self.support)
        return self.beta[-count:] ** 2 / (self.inverse.diagonal()[-count:] + 1e-300) / self.variance

    @property
    def weakest(self) -> int:
        return int(np.argmin(self.chi_squared))

    def without(self, place: int) -> tuple[int, ...]:
        return self.support[:place] + self.support[place + 1 :]


class Likelihood(ABC):
    """Scores sets of columns, with equal prior odds for every size. Remembers every fit."""

    def __init__(self, columns: Floats, nuisance: Floats, effective_size: int, permute: bool) -> None:
        self.columns, self.nuisance, self.effective_size = columns, nuisance, effective_size
        self.permute = permute
        self.most = most_selected(effective_size - len(nuisance), len(columns))
        self._fits: dict[frozenset[int], Fit] = {}

    def terms(self, support: tuple[int, ...]) -> Floats:
        return np.concatenate([self.nuisance, self.columns[list(support)]])

    def fit(self, support: tuple[int, ...], near: Fit | None = None) -> Fit:
        key = frozenset(support)
        if key not in self._fits:
            self._fits[key] = self._fit(support, near)
        return self._fits[key]

    def price(self, size: int) -> float:
        """About how much deviance the last of this many features must gain."""
        return log(self.effective_size) + 2 * log(len(self.columns) / size)

    def rests_on_few(self, fit: Fit, column: int) -> bool:
        """Whether the column would be worth its price if the noise were normal, but is not by permutation.

        Such a column only fits some outliers, and would hide them from every test.
        """
        if self.permute and column not in fit.resting_on_few:
            fit.resting_on_few[column] = self._fails_permutation(fit, column)
        return fit.resting_on_few.get(column, False)

    def _fails_permutation(self, fit: Fit, column: int) -> bool:
        rows = self.as_linear(fit, column)
        basis = orthonormalise(rows[:-2])[0]
        direction, residual = rows[-2:] - rows[-2:] @ basis.T @ basis
        bar = self.price(len(fit.support) + 1) * self.dispersion / len(residual)
        if normal_deviance(direction, residual) <= bar:
            return False
        compress(residual := restore_outliers(basis, residual))
        return permutation_deviance(direction, residual) < bar

    def improves(self, fit: Fit, best: Fit) -> bool:
        """Whether a fit is better, and owes that to no new member which rests on a few samples."""
        new = (place for place, column in enumerate(fit.support) if column not in best.support)
        return fit.beats(best) and not any(
            self.rests_on_few(self.fit(fit.without(place), fit), fit.support[place]) for place in new
        )

    def moves(self, fit: Fit) -> Moves:
        if fit.moves is None:
            size, barred, gains = len(fit.support), list(fit.support), np.empty(len(self.columns))
            stand_ins, changes, curvature = np.full(size + 1, -1), np.zeros(size + 1), self.curvature(fit)
            _rank_moves(
                *curvature, fit.beta, fit.inverse, np.array(barred, np.int64), stand_ins, changes, gains
            )
            promising = gains.max() > self.price(size + 1) * fit.variance / 2
            if promising and self.rests_on_few(fit, stand_ins[-1]):
                ranked = np.argsort(-gains.astype(np.float32), kind="stable")[: np.count_nonzero(gains)]
                barred += takewhile(partial(self.rests_on_few, fit), ranked)
                stand_ins[:] = -1
                _rank_moves(
                    *curvature, fit.beta, fit.inverse, np.array(barred, np.int64), stand_ins, changes, gains
                )
            place = int(np.argmin(changes[:-1])) if size else 0
            swap = (place, int(stand_ins[place]) if size and changes[place] < self.swap_slack else -1)
            fit.moves = Moves(int(stand_ins[-1]), swap)
        return fit.moves

    swap_slack = 0.0  # how unpromising a predicted swap may be and still be tried
    dispersion = 1.0  # divides every deviance

    @abstractmethod
    def bare(self, columns: Floats, nuisance: Floats) -> "Likelihood":
        """The same outcome on other terms, with no random effect."""

    @abstractmethod
    def left_by(self, support: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Independent terms, and the linear outcome in which to look for what this support leaves."""

    @abstractmethod
    def as_linear(self, fit: Fit, column: int) -> Floats:
        """Rows with independent errors: the fit's terms, then this column, then the score residuals."""

    @abstractmethod
    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit: ...

    @abstractmethod
    def curvature(self, fit: Fit) -> tuple[Floats, Floats, Floats]:
        """Every column's score, own information, and cross information with the terms (terms, p)."""


@kernel
def _rank_moves(
    score: Floats,
    information: Floats,
    cross: Floats,
    beta: Floats,
    inverse: Floats,
    barred: Ints,
    best: Ints,
    changes: Floats,
    gains: Floats,
) -> None:
    """For each place in the support, and last for a new place, the best column and its change in loss.

    `gains` receives what every column would gain in a new place.
    """
    size, p = cross.shape
    slopes, variance = np.zeros((size + 1, p)), np.empty(p)
    set_scaled(variance, 1.0, information)
    for a in range(size):
        for b in range(size):
            add_scaled(slopes[a], inverse[a, b], cross[b])
        for k in range(p):
            variance[k] -= slopes[a, k] * cross[a, k]
    for k in barred:
        variance[k] = -np.inf
    for k in range(p):
        gains[k] = score[k] ** 2 / variance[k] if variance[k] > 1e-8 * information[k] else 0.0
    for place in range(len(best)):
        a = size - len(best) + 1 + place
        precision = 1 / inverse[a, a] if a < size and inverse[a, a] > 0 else 0.0
        pull = beta[a] * precision if a < size else 0.0
        slope, gain = slopes[a], 0.0
        for k in range(p):
            freed = variance[k] + slope[k] ** 2 * precision
            # The margin gives an exact tie to the lower index, whatever the rounding.
            if (score[k] + slope[k] * pull) ** 2 > gain * freed * (1 + 1e-9) and freed > 1e-8 * information[
                k
            ]:
                best[place], gain = k, (score[k] + slope[k] * pull) ** 2 / freed
        changes[place] = (beta[a] * pull if a < size else 0.0) - gain
