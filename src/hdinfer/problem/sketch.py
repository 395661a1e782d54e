"""Find each sample's closest others approximately, in time linear in the size of X."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..core.arrays import Floats, Ints

_WIDTH = 32  # a squared distance is then estimated to within about a quarter
_LEAF = 512  # every pair of so many samples is compared
_TREES = 8  # one tree parts a close pair in about half of cases, at 50,000 samples


def sketch(columns: Floats) -> np.ndarray:
    """A few random sums of features per sample, whose squared distances estimate the mean squared ones."""
    p, n = columns.shape
    width = min(_WIDTH, p)
    depth, over = divmod(p, width)
    # A feature and its negative must give the same sketch.
    weights = _weights(p) * np.copysign(1, columns[:, :8] @ _weights(min(n, 8)))
    sums = (weights[over:].reshape(width, 1, depth) @ columns[over:].reshape(width, depth, n))[:, 0]
    sums[:over] += weights[:over, None] * columns[:over]
    return np.ascontiguousarray(sums.T, np.float32)


@lru_cache(maxsize=4)
def _weights(count: int) -> Floats:
    """Random signs, of slightly unequal size so that different discrete rows never share a sketch."""
    rng = np.random.default_rng(0)
    return np.asarray(rng.choice([-1, 1], count) * rng.uniform(0.9, 1.1, count) / np.sqrt(count))


def closest(points: np.ndarray, asked: Ints, count: int) -> tuple[Ints, Floats]:
    """The `count` closest other points of each asked one, and their squared distances, in rising order.

    A place that cannot be filled has an infinite distance.
    """
    if len(points) <= _LEAF:
        return _closest_of_all(points, asked, count)
    row_of = np.full(len(points), -1)
    row_of[asked] = np.arange(len(asked))
    index, distance = np.empty((len(asked), _TREES, count), np.int64), np.empty((len(asked), _TREES, count))
    rng = np.random.default_rng(0)
    for tree in range(_TREES):
        for leaf in _leaves(points, rng):
            inside = np.flatnonzero(row_of[leaf] >= 0)
            rows = row_of[leaf[inside]]
            found, distance[rows, tree] = _closest_of_all(points[leaf], inside, count)
            index[rows, tree] = leaf[found]
    return _best_distinct(index.reshape(-1, _TREES * count), distance.reshape(-1, _TREES * count), count)


def _leaves(points: np.ndarray, rng: np.random.Generator) -> list[Ints]:
    """Halve the points along random directions, which seldom parts two that are close."""
    leaves = [np.arange(len(points))]
    while len(leaves[-1]) > _LEAF:
        leaves = list(_halves(leaves, points @ rng.standard_normal(points.shape[1], np.float32)))
    return leaves


def _halves(groups: list[Ints], height: np.ndarray) -> Iterator[Ints]:
    for group in groups:
        half = len(group) // 2
        yield from np.split(group[np.argpartition(height[group], half)], [half])


def _closest_of_all(points: np.ndarray, asked: Ints, count: int) -> tuple[Ints, Floats]:
    squares, rows = np.einsum("ij,ij->i", points, points), np.arange(len(asked))
    partial = (-2 * points[asked]) @ points.T
    partial += squares
    partial[rows, asked] = np.inf
    index, distance = np.empty((len(asked), count), np.int64), np.empty((len(asked), count))
    for place in range(count):
        index[:, place] = best = partial.argmin(axis=1)
        distance[:, place] = partial[rows, best] + squares[asked]
        partial[rows, best] = np.inf
    return index, np.maximum(distance, 0)


def _best_distinct(index: Ints, distance: Floats, count: int) -> tuple[Ints, Floats]:
    rows = np.arange(len(index))[:, None]
    order = np.argsort(index, axis=1)
    index, distance = index[rows, order], distance[rows, order]
    distance[:, 1:][index[:, 1:] == index[:, :-1]] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")[:, :count]
    return index[rows, order], distance[rows, order]
