"""An order of the samples that depends on their values alone, and not on the features' order or units."""

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.linalg import squares

_ROUNDS = 5
_ROUNDING = 1e-10  # in keys that are at most about 1


def order_samples(columns: Floats, extremity: Floats) -> Ints:
    """By `extremity`, each sample's sum of squares, and then by its likeness to the samples of each rank.

    Only samples that X cannot tell apart, such as equal rows, keep the input's order.
    """
    p, n = columns.shape
    rank = np.unique(extremity.astype(np.float32), return_inverse=True)[1]
    if rank.max() == 0:  # as with balanced 0/1 features, whose squares are all 1
        rank = _split(rank, _squared_likeness(columns) / (n * p**2))
    for _ in range(_ROUNDS):
        if (count := rank.max() + 1) == n:
            break
        weights = np.random.default_rng(0).standard_normal(count)[rank]
        rank = _split(rank, columns @ weights @ columns / (n * p))
        if rank.max() < count:
            break
    return np.argsort(rank, kind="stable")


def _squared_likeness(columns: Floats) -> Floats:
    """For each sample, the sum of its squared products with all samples, by the smaller Gram matrix."""
    if len(columns) >= columns.shape[1]:
        return squares(columns.T @ columns)
    return np.asarray(np.einsum("ji,ji->i", columns @ columns.T @ columns, columns))


def _split(rank: Ints, key: Floats) -> Ints:
    """New ranks, in which the key breaks ties."""
    order, finer = np.lexsort((key, rank)), np.zeros_like(rank)
    finer[order[1:]] = np.cumsum((np.diff(rank[order]) > 0) | (np.diff(key[order]) > _ROUNDING))
    return finer
