"""Fit a candidate model, and predict from its curvature what adding or swapping any feature would gain."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import lgamma
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import Curve
from ..core.jit import kernel
from ..core.linalg import add_scaled, set_scaled
from ..core.newton import Work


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
    def weakest(self) -> int:
        count = len(self.support)
        return int(np.argmin(self.beta[-count:] ** 2 / (self.inverse.diagonal()[-count:] + 1e-300)))

    def without(self, place: int) -> tuple[int, ...]:
        return self.support[:place] + self.support[place + 1 :]


class Likelihood(ABC):
    """Scores sets of columns, with equal prior odds for every size. Remembers every fit."""

    def __init__(self, columns: Floats, nuisance: Floats, effective_size: int) -> None:
        self.columns, self.nuisance, self.effective_size = columns, nuisance, effective_size
        self.most = most_selected(effective_size - len(nuisance), len(columns))
        self._fits: dict[frozenset[int], Fit] = {}

    def terms(self, support: tuple[int, ...]) -> Floats:
        return np.concatenate([self.nuisance, self.columns[list(support)]])

    def fit(self, support: tuple[int, ...], near: Fit | None = None) -> Fit:
        key = frozenset(support)
        if key not in self._fits:
            self._fits[key] = self._fit(support, near)
        return self._fits[key]

    def moves(self, fit: Fit) -> Moves:
        if fit.moves is None:
            support = np.array(fit.support, np.int64)
            stand_ins, changes = np.full(len(support) + 1, -1), np.zeros(len(support) + 1)
            _rank_moves(*self.curvature(fit), fit.beta, fit.inverse, support, stand_ins, changes)
            place = int(np.argmin(changes[:-1])) if len(support) else 0
            swap = (place, int(stand_ins[place]) if len(support) and changes[place] < self.swap_slack else -1)
            fit.moves = Moves(int(stand_ins[-1]), swap)
        return fit.moves

    swap_slack = 0.0  # how unpromising a predicted swap may be and still be tried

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
    support: Ints,
    best: Ints,
    changes: Floats,
) -> None:
    """For each place in the support, and last for a new place, the best column and its change in loss."""
    size, p = cross.shape
    slopes, variance = np.zeros((size + 1, p)), np.empty(p)
    set_scaled(variance, 1.0, information)
    for a in range(size):
        for b in range(size):
            add_scaled(slopes[a], inverse[a, b], cross[b])
        for k in range(p):
            variance[k] -= slopes[a, k] * cross[a, k]
    for k in support:
        variance[k] = -np.inf
    for place in range(len(best)):
        a = size - len(support) + place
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
