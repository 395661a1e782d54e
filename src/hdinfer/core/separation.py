"""The step that both PC methods repeat: seek a set that makes a partial correlation vanish."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from ..errors import InputError, check_count, check_probability
from .arrays import Floats, Ints
from .blocks import spans
from .jit import kernel
from .linalg import COLLINEAR

MOST_TESTS = 2 * 10**9  # at one order; a few seconds
_BLOCK_TESTS = 3 * 10**7
_LARGEST = 0.9999999  # keeps Fisher's transform finite


class FisherTest(NamedTuple):
    """The test of a partial correlation. `df` is the samples less the intercept and the covariates."""

    df: int
    alpha: float

    def orders(self, max_order: int | None) -> range:
        """The sizes of conditioning set, from 1, that the samples and the user allow."""
        check_probability("alpha", self.alpha)
        if max_order is not None:
            check_count("max_order", max_order, 0)
        return range(1, self.df - 2 if max_order is None else min(self.df - 2, max_order + 1))

    def bar(self, order: int) -> float:
        """The largest absolute correlation that is not rejected."""
        return float(np.tanh(-special.ndtri(self.alpha / 2) / np.sqrt(self.df - order - 2)))

    def statistic(self, strength: Floats, order: int) -> Floats:
        return np.asarray(np.sqrt(self.df - order - 2) * np.arctanh(np.minimum(strength, _LARGEST)))


def check_cost(sizes: list[int], order: int) -> None:
    """Refuse an order that is out of reach. `sizes` holds each target's number of candidates."""
    if order > 1 and sum(size * comb(size - 1, order) for size in sizes if size) > MOST_TESTS:
        raise InputError(
            f"Conditioning on {order} of up to {max(sizes):,} features at a time could take over "
            f"{MOST_TESTS:,} tests, the limit. Lower alpha, or stop early with max_order={order - 1}."
        )


def weakest(
    correlation: Floats, target: int, given: Ints, tested: Ints, order: int, bar: float
) -> tuple[Floats, Ints]:
    """Each tested variable's smallest absolute partial correlation with the target, and the set behind it.

    The sets are those of `order` members of `given`, apart from the variable itself. A variable's search
    ends once it is at or below `bar`, so the likeliest separators should come first. Only the columns of
    `correlation` that belong to `target` and `given` are read.
    """
    strength, sets = np.full(len(tested), np.inf), np.full((len(tested), order), -1, np.int64)
    tests_per_leader = len(tested) * comb(len(given), order - 1)
    for leaders in spans(len(given), _BLOCK_TESTS // max(tests_per_leader, 1)):
        rest = given[leaders.start :]
        _search(correlation, target, rest, leaders.stop - leaders.start, tested, bar, strength, sets)
    return strength, sets


@kernel
def _search(
    correlation: Floats,
    target: int,
    given: Ints,
    leaders: int,
    tested: Ints,
    bar: float,
    strength: Floats,
    sets: Ints,
) -> None:
    """Walk depth first through the sets that start with one of the first `leaders` of `given`.

    Each depth adds one row to a Cholesky factor, so sets that share a beginning share its cost.
    """
    m, order = len(given), sets.shape[1]
    ids, slot, end = np.empty(m + len(tested), np.int64), np.empty(m + len(tested), np.int64), m
    for a in range(m):
        ids[a] = given[a]
    for j in range(len(tested)):
        if strength[j] > bar:
            ids[end], slot[end] = tested[j], j
            end += 1
    # Given the members before each depth: loadings on the last, variances, covariances with the target.
    factor, variance, shared = np.zeros((order, end)), np.ones((order + 1, end)), np.zeros((order + 1, end))
    for a in range(end):
        shared[0, a] = correlation[ids[a], target]
    target_variance, member, depth = np.ones(order + 1), np.full(order, -1), 0
    while depth >= 0 and end > m:
        member[depth] += 1
        pivot = member[depth]
        if pivot > m - order + depth or member[0] >= leaders:
            depth -= 1
            continue
        is_last = depth == order - 1
        inverse = 1 / np.sqrt(variance[depth, pivot]) if variance[depth, pivot] > COLLINEAR else 0.0
        loading = shared[depth, pivot] * inverse
        target_variance[depth + 1] = target_variance[depth] - loading**2
        for a in range(m if is_last else pivot + 1, end):
            value = correlation[ids[a], ids[pivot]]  # the few rows that are left stay in cache
            for earlier in range(depth):
                value -= factor[earlier, pivot] * factor[earlier, a]
            value *= inverse
            factor[depth, a] = value
            variance[depth + 1, a] = variance[depth, a] - value**2
            shared[depth + 1, a] = shared[depth, a] - value * loading
        if not is_last:
            depth += 1
            member[depth] = pivot
            continue
        for a in range(end - 1, m - 1, -1):
            # A variable that the set determines exactly is independent of everything, given that set.
            determined = min(variance[order, a], target_variance[order]) <= COLLINEAR
            spread, j = variance[order, a] * target_variance[order], slot[a]
            if not determined and shared[order, a] ** 2 >= strength[j] ** 2 * spread:
                continue
            is_member = False
            for place in range(order):
                is_member |= ids[member[place]] == ids[a]
            if is_member:
                continue
            strength[j] = 0.0 if determined else abs(shared[order, a]) / np.sqrt(spread)
            for place in range(order):
                sets[j, place] = ids[member[place]]
            if strength[j] <= bar:
                end -= 1
                ids[a], slot[a] = ids[end], slot[end]
                for place in range(order):
                    factor[place, a] = factor[place, end]
                    variance[place, a], shared[place, a] = variance[place, end], shared[place, end]
