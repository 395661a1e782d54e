"""An order of the samples that depends on their values alone, and not on the features' order or units."""

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.linalg import squares

_ROUNDS = 5
_ROUNDING = 1e-10  # in keys that are at most about 1


def order_samples(columns: Floats, extremity: Floats) -> Ints:
    """By `extremity`, each sample's sum of squares, and then by its likeness to the samples of each rank.

    Only samples that X cannot tell apart, such as equal rows, keep the input's order.
    """
    p, n = columns.shape
    coarse = extremity.astype(np.float32)
    order = np.argsort(coarse, kind="stable")
    ties = np.diff(coarse[order]) == 0  # of each place with the next
    if ties.all():  # as with balanced 0/1 features, whose squares are all 1
        _break_ties(order, ties, _squared_likeness(columns) / (n * p**2))
    for _ in range(_ROUNDS if ties.any() else 0):
        rank, weights, before = np.r_[0, np.cumsum(~ties)], np.empty(n), ties.sum()
        weights[order] = np.random.default_rng(0).random(size=len(rank))[rank]
        _break_ties(order, ties, columns @ weights @ columns / (n * p))
        if ties.sum() in (0, before):
            break
    return order


def _squared_likeness(columns: Floats) -> Floats:
    """For each sample, the sum of its squared products with all samples, by the smaller Gram matrix."""
    if len(columns) >= columns.shape[1]:
        return squares(columns.T @ columns)
    return np.asarray(np.einsum("ji,ji->i", columns @ columns.T @ columns, columns))


def _break_ties(order: Ints, ties: Bools, key: Floats) -> None:
    """Sort each run of tied samples by the key, and part those whose keys differ, in place."""
    follows = np.r_[False, ties]
    places = np.flatnonzero(follows | np.r_[ties, False])
    samples = order[places]
    order[places] = samples[np.lexsort((key[samples], np.cumsum(~follows[places])))]
    ties[places[:-1]] &= np.diff(key[order[places]]) <= _ROUNDING
