"""Neighbour lists from links, and the checks that graph methods share."""

from numbers import Real

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.scan import correlations
from ..errors import InputError, check_count

_MOST_LINKS = 10**8
_LEAST_PENALTY = 0.001


def places(lists: Lists) -> Ints:
    """The place of each item in its row, from 0."""
    return np.arange(len(lists.items)) - np.repeat(lists.starts[:-1], lists.sizes)


def closeness(columns: Floats, first: Ints, second: Ints) -> Floats:
    """The absolute correlation along each link."""
    return np.abs(correlations(columns, first, second.reshape(-1, 1))[:, 0])


def strongest_first(count: int, rows: Ints, others: Ints, strength: Floats | Ints) -> Lists:
    """`count` lists from links that run from `rows` to `others`. A repeated link counts at its strongest."""
    span = int(others.max(initial=0)) + 1
    keys = rows.astype(np.int64) * span + others
    # Rounding gives a tie to the lower column, whatever the units of the input.
    order = np.lexsort((keys, -np.round(strength, 9), rows))
    order = order[np.sort(np.unique(keys[order], return_index=True)[1])]
    return Lists.sized(np.bincount(rows[order], minlength=count), others[order])


def both_ways(count: int, first: Ints, second: Ints, strength: Floats) -> Lists:
    """The lists of an undirected graph."""
    return strongest_first(count, np.r_[first, second], np.r_[second, first], np.r_[strength, strength])


def check_neighbour_count(size: int, p: int) -> None:
    check_count("size", size)
    if p * min(size, p) > _MOST_LINKS:
        raise InputError(
            f"size is {size:,}, which gives {p:,} features over {_MOST_LINKS:,} neighbours in all. "
            "Give a smaller size."
        )


def checked_penalty(penalty: object) -> float:
    if not isinstance(penalty, Real) or not _LEAST_PENALTY <= float(penalty) < np.inf:
        raise InputError(
            f"penalty is {penalty!r}. Give a correlation of at least {_LEAST_PENALTY}, such as 0.3."
        )
    return float(penalty)


def check_feature_count(method: str, p: int, limit: int) -> None:
    if p > limit:
        raise InputError(
            f"{method} takes at most {limit:,} features, and X has {p:,}. Use the greedy graph, "
            "or keep the most variable features with hd.prepare."
        )
