"""An order of the samples that depends on their values alone, and not on the features' order or units."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import cached_spans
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


def equal_runs(columns: Floats) -> Ints:
    """For ordered samples, a rising code that neighbours with equal features share."""
    equal = np.arange(columns.shape[1] - 1)  # to the next sample, so far
    for span in cached_spans(*columns.shape):
        if len(equal) == 0:
            break
        block = columns[span]
        equal = equal[block[0, equal] == block[0, equal + 1]]
        equal = equal[(block[:, equal] == block[:, equal + 1]).all(axis=0)]
    return np.r_[0, np.cumsum(~np.isin(np.arange(columns.shape[1] - 1), equal))]


def order_equals(runs: Ints, variables: list[Any]) -> Ints:
    """Within each run, by the other variables, so that random folds cannot depend on the input's order."""
    keys = [pd.factorize(np.asarray(values), sort=True)[0] for values in variables]
    return np.lexsort((*reversed(keys), runs))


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
