"""Correlation screening (Luo, Song and Witten 2014): a feature's neighbours are its closest correlates."""

from numbers import Real

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, spans
from ..core.scan import strongest_correlates
from ..errors import InputError, check_probability
from ..problem import Design
from .links import check_neighbour_count
from .neighbourhoods import Neighbourhoods
from .pair_tests import cutoff, fisher, histogram


def correlation(
    design: Design,
    targets: Ints,
    runner: Runner,
    *,
    size: int | None = None,
    threshold: float = 0.0,
    alpha: float | None = None,
) -> Neighbourhoods:
    """The `size` strongest correlates, by default the root of n.

    Only correlations of at least `threshold` count and, given `alpha`, only those that the mixture test
    over all pairs rejects at that false discovery rate.
    """
    size = round(design.n**0.5) if size is None else size
    check_neighbour_count(size, design.p)
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold!r}. Give an absolute correlation from 0 to 1.")
    if alpha is not None:
        check_probability("alpha", alpha)
        threshold = max(threshold, _least_significant(design, alpha, runner))
    found = strongest_correlates(design.columns, targets, size, runner, threshold)
    return Neighbourhoods(targets, Lists.unpadded(found.index))


def _least_significant(design: Design, alpha: float, runner: Runner) -> float:
    parts = spans(design.p, int(np.clip(np.sqrt(2e9 / design.n), 64, 1024)))
    tiles = [(rows, others) for rows in parts for others in parts if others.start >= rows.start]
    counts = sum(runner.map(_count, tiles, design.columns, label="Testing correlations"))
    return float(np.tanh(cutoff(np.asarray(counts), alpha) / np.sqrt(design.n - 3)))


def _count(tile: tuple[slice, slice], columns: Floats) -> Ints:
    (rows, others), n = tile, columns.shape[1]
    products = columns[rows] @ columns[others].T
    pairs = products[np.tri(len(products), k=-1, dtype=bool)] if rows == others else products.ravel()
    return histogram(fisher(pairs / n, n - 3))
