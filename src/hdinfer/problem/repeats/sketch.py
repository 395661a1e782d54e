"""Find each sample's closest others approximately, in time linear in the size of X."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats, Ints

_WIDTH = 32  # a squared distance is then estimated to within about a quarter
_LEAF = 320  # samples
_TREES = 8  # one tree parts a close pair in about half of cases, at 50,000 samples
type Forest = list[list[Ints]]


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


def plant(points: np.ndarray) -> Forest:
    """Several ways to part the points into leaves, within which all pairs are compared."""
    if len(points) <= 2 * _LEAF:
        return [[np.arange(len(points))]]
    rng = np.random.default_rng(0)
    return [_leaves(points, rng) for _ in range(_TREES)]


def closest(points: np.ndarray, forest: Forest, asked: Ints, count: int) -> tuple[Ints, Floats]:
    """The `count` closest other points of each asked one, and their squared distances, in rising order.

    A place that cannot be filled has an infinite distance.
    """
    # One product of these rows gives the squared distances, less the asked point's own square.
    padded = np.c_[points, np.einsum("ij,ij->i", points, points)]
    if len(forest[0]) == 1:
        return _closest_of_all(padded, asked, count)
    row_of, shape = np.full(len(points), -1), (len(forest), len(asked), count)
    row_of[asked] = np.arange(len(asked))
    index, distance = np.empty(shape, np.int32), np.empty(shape, np.float32)
    for tree, leaves in enumerate(forest):
        for leaf in leaves:
            if len(inside := np.flatnonzero((rows := row_of[leaf]) >= 0)):
                found, distance[tree, rows[inside]] = _closest_of_all(
                    padded.take(leaf, axis=0), inside, count
                )
                index[tree, rows[inside]] = leaf[found]
    return _best_distinct(np.hstack([*index]), np.hstack([*distance]), count)


def _leaves(points: np.ndarray, rng: np.random.Generator) -> list[Ints]:
    """Halve the points along random directions, which seldom parts two that are close.

    All leaves but one are of the same size, so that every sample costs the same.
    """
    heights = rng.standard_normal((len(points).bit_length(), points.shape[1]), np.float32) @ points.T
    return list(_split(np.arange(len(points)), heights))


def _split(group: Ints, heights: np.ndarray) -> Iterator[Ints]:
    if (half := len(group) // (2 * _LEAF) * _LEAF) == 0:
        yield group
        return
    group = group[np.argpartition(heights[0, group], half)]
    yield from _split(group[:half], heights[1:])
    yield from _split(group[half:], heights[1:])


def _closest_of_all(padded: np.ndarray, asked: Ints, count: int) -> tuple[Ints, Floats]:
    left, rows = -2 * padded[asked], np.arange(len(asked))
    left[:, -1] = 1
    partial = left @ padded.T
    partial[rows, asked] = np.inf
    index, distance = np.empty((len(asked), count), np.int64), np.empty((len(asked), count))
    for place in range(count):
        index[:, place] = best = partial.argmin(axis=1)
        distance[:, place] = partial[rows, best]
        partial[rows, best] = np.inf
    return index, np.maximum(distance + padded[asked, -1:], 0)


def _best_distinct(index: Ints, distance: Floats, count: int) -> tuple[Ints, Floats]:
    rows = np.arange(len(index))[:, None]
    order = np.argsort(index, axis=1)
    index, distance = index[rows, order], distance[rows, order]
    distance[:, 1:][index[:, 1:] == index[:, :-1]] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")[:, :count]
    return index[rows, order], distance[rows, order]
