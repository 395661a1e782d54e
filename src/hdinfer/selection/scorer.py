"""Fit a candidate model, and predict from its curvature what adding or swapping any feature would gain."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from math import isfinite, lgamma, log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import Derivatives
from ..core.jit import kernel
from ..core.linalg import dot, invert, orthonormalise, solve_lower, without
from ..core.newton import FitBuffers
from ..core.permutation import compress, normal_deviance, permutation_deviance, restore_outliers
from ..core.strata import contrasts

_MAX_SIZE = 200
_COLLINEAR = 1e-8  # a column with less than this share of its information left cannot join a model
ALL = slice(None)


def multiplicity(size: int, p: int) -> float:
    """Twice the log of the number of models of this size: the extended BIC's term, with gamma = 1."""
    size = min(size, p // 2)  # it stays at its peak, or holding most of a few features would become cheap
    return 2 * (lgamma(p + 1) - lgamma(size + 1) - lgamma(p - size + 1))


def best_first(gains: Floats) -> Ints:
    """Single precision gives a tie to the lower index, whatever the rounding."""
    return np.argsort(-gains.astype(np.float32), kind="stable")


class Outsiders(NamedTuple):
    """How each column stands to a fit."""

    score: Floats
    information: Floats
    slopes: Floats  # on the fit's terms, (terms, columns)
    variance: Floats  # of the score: the information that the terms leave. Minus infinity bars a column

    @property
    def gains(self) -> Floats:
        """The score statistics, up to the noise's variance. A barred column gets -1."""
        usable = np.where(self.variance > _COLLINEAR * self.information, self.variance, np.inf)
        return np.where(self.variance == -np.inf, -1.0, np.nan_to_num(self.score**2 / usable))


class Moves(NamedTuple):
    entrant: int  # the best column to add, or -1
    swap: tuple[int, int]  # the best place in the support to refill, and the column for it, or -1


@dataclass(eq=False)
class Fit:
    """Coefficients are those of the nuisance terms and then of the support."""

    support: tuple[int, ...]
    deviance: float  # infinite if the fit failed
    criterion: float  # the deviance plus the price of the support; lower is better
    beta: Floats
    factor: Floats  # the Cholesky factor of the information
    variance: float = 1.0  # of the noise: the unit in which a change of loss is a chi-squared
    work: FitBuffers | None = None
    moves: Moves | None = None
    resting_on_few: dict[int, bool] = field(default_factory=dict)  # of the columns proposed to it

    def beats(self, other: Fit) -> bool:
        return self.criterion < other.criterion - 1e-6

    @property
    def failed(self) -> bool:
        return not isfinite(self.deviance)

    @cached_property
    def inverse(self) -> Floats:
        """Of the information."""
        return invert(self.factor, len(self.beta))

    @property
    def curve(self) -> Derivatives:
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
        return self.beta[-count:] ** 2 / (_variances(self.factor, count) + 1e-300) / self.variance

    @property
    def weakest(self) -> int:
        """The place of the least significant member, or of a collinear one."""
        pivots = self.factor.diagonal()[-len(self.support) :]
        return int(np.argmin(np.nan_to_num(pivots) if self.failed or not pivots.all() else self.chi_squared))

    def without(self, place: int) -> tuple[int, ...]:
        return self.support[:place] + self.support[place + 1 :]


class Scorer(ABC):
    """Scores sets of columns, with equal prior odds for every size. Remembers every fit."""

    swap_slack = 0.0  # how unpromising a predicted swap may be and still be tried
    dispersion = 1.0  # divides every deviance

    def __init__(
        self, columns: Floats, nuisance: Floats, effective_size: int, permute: bool, stratum: Ints
    ) -> None:
        self.columns, self.nuisance, self.effective_size = columns, nuisance, effective_size
        self.permute, self.stratum = permute, stratum
        self.max_size = min((effective_size - len(nuisance)) // 4, len(columns), _MAX_SIZE)
        self._fits: dict[frozenset[int], Fit] = {}

    def terms(self, support: Iterable[int]) -> Floats:
        return np.concatenate([self.nuisance, self.columns[list(support)]])

    def fit(self, support: Iterable[int], near: Fit | None = None) -> Fit:
        """The members keep the order in which the set was first given. `near` is a fit to start from."""
        members = tuple(support.tolist() if isinstance(support, np.ndarray) else support)
        if (key := frozenset(members)) not in self._fits:
            self._fits[key] = self._fit(members, near)
        return self._fits[key]

    def criterion(self, support: Ints) -> float:
        """Infinite for a set too large to judge."""
        return self.fit(support).criterion if len(support) <= self.max_size else np.inf

    def slopes(self, support: Ints) -> Floats:
        """Every column's coefficient in the fit of this set."""
        beta, fit = np.zeros(len(self.columns)), self.fit(support)
        beta[list(fit.support)] = np.nan if fit.failed else fit.beta[len(self.nuisance) :]
        return beta

    def price(self, size: int, candidates: int | None = None) -> float:
        """About how much deviance the last of this many features must gain, by default among all."""
        return log(self.effective_size) + 2 * log((candidates or len(self.columns)) / size)

    def outsiders(self, fit: Fit, pool: Ints | None = None) -> Outsiders:
        """Of the sorted `pool`, or of all columns. Members are barred."""
        among = ALL if pool is None or len(pool) == len(self.columns) else pool  # a slice copies nothing
        score, information, cross = self.curvature(fit, among)
        slopes = fit.inverse @ cross
        variance = information - np.einsum("ak,ak->k", slopes, cross)
        variance[fit.columns if pool is None else np.isin(pool, fit.columns)] = -np.inf
        return Outsiders(score, information, slopes, variance)

    def best_additions(self, support: Iterable[int], count: int) -> Ints:
        fit = self.fit(support)
        return best_first(self.outsiders(fit).gains)[: min(count, len(self.columns) - len(fit.support))]

    def entrant(self, fit: Fit, pool: Ints | None = None) -> int:
        """The best column to add, or -1."""
        if pool is None:
            return self.moves(fit).entrant
        gains = self.outsiders(fit, pool).gains
        return int(pool[gains.argmax()]) if gains.max() > 0 else -1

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
        direction, residual = without(rows[-2:], basis)
        direction = contrasts(direction, self.stratum)
        needed = self.price(len(fit.support) + 1) * self.dispersion / len(direction)
        if normal_deviance(direction, contrasts(residual, self.stratum)) <= needed:
            return False
        compress(residual := contrasts(restore_outliers(basis, residual), self.stratum))
        return permutation_deviance(direction, residual) < needed

    def improves(self, fit: Fit, best: Fit) -> bool:
        """Whether a fit is better, and owes that to no new member which rests on a few samples."""
        new = (place for place, column in enumerate(fit.support) if column not in best.support)
        return fit.beats(best) and not any(
            self.rests_on_few(self.fit(fit.without(place), fit), fit.support[place]) for place in new
        )

    def moves(self, fit: Fit) -> Moves:
        if fit.moves is None:
            size, outsiders = len(fit.support), self.outsiders(fit)
            stand_ins, changes = _rank_moves(outsiders, fit.beta, fit.inverse, size)
            promising = -changes[-1] > self.price(size + 1) * fit.variance / 2
            if promising and self.rests_on_few(fit, stand_ins[-1]):
                gains = outsiders.gains
                ranked = best_first(gains)[: np.count_nonzero(gains > 0)]
                outsiders.variance[list(takewhile(partial(self.rests_on_few, fit), ranked))] = -np.inf
                stand_ins, changes = _rank_moves(outsiders, fit.beta, fit.inverse, size)
            place = int(np.argmin(changes[:-1])) if size else 0
            swap = (place, int(stand_ins[place]) if size and changes[place] < self.swap_slack else -1)
            fit.moves = Moves(int(stand_ins[-1]), swap)
        return fit.moves

    @abstractmethod
    def as_linear(self, fit: Fit, column: int) -> Floats:
        """Rows with independent errors: the fit's terms, then this column, then the score residuals."""

    @abstractmethod
    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit: ...

    @abstractmethod
    def curvature(self, fit: Fit, among: Ints | slice = ALL) -> tuple[Floats, Floats, Floats]:
        """The columns' scores, own information, and cross information with the terms (terms, columns)."""


@kernel
def _variances(factor: Floats, count: int) -> Floats:
    """The end of the inverse's diagonal. Thinning a large set would spend most of its time on the rest."""
    variances = np.empty(count)
    for place in range(count):
        unit = np.zeros(len(factor))
        unit[len(factor) - count + place] = 1.0
        solve_lower(factor, len(factor), unit)
        variances[place] = dot(unit, unit)
    return variances


@kernel
def _rank_moves(outsiders: Outsiders, beta: Floats, inverse: Floats, size: int) -> tuple[Ints, Floats]:
    """For each place in the support, and last for a new place, the best column and its change in loss."""
    score, information, slopes, variance = outsiders
    best, changes = np.empty(size + 1, np.int64), np.empty(size + 1)
    for place in range(size + 1):
        a = len(beta) - size + place
        precision = 1 / inverse[a, a] if place < size and inverse[a, a] > 0 else 0.0
        pull = beta[a] * precision if place < size else 0.0
        slope = slopes[a] if place < size else np.zeros(len(score))
        best[place], gain = -1, 0.0
        for k in range(len(score)):
            squared, freed = (score[k] + slope[k] * pull) ** 2, variance[k] + slope[k] ** 2 * precision
            # The margin gives an exact tie to the lower index, whatever the rounding.
            if squared > gain * freed * (1 + 1e-9) and freed > _COLLINEAR * information[k]:
                best[place], gain = k, squared / freed
        changes[place] = (beta[a] * pull if place < size else 0.0) - gain
    return best, changes
