"""The eigenvectors of a Gram matrix of X: all of them, or where that takes too long, the leading ones."""

from functools import partial

import numpy as np

from .arrays import Floats
from .blocks import Runner, interruptible, spans

MOST_FOR_ALL = 3000  # the smaller of n and p, whose cube is the cost of all the eigenvectors
LEADING = 512
_POWERS = 2


def decompose(gram: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues beyond rounding, the largest first, and their eigenvectors as rows."""
    values, vectors = interruptible(partial(np.linalg.eigh, gram), len(gram))
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    return values[kept], np.ascontiguousarray(vectors[:, kept].T)


def smaller_gram(columns: Floats, runner: Runner) -> Floats:
    """Of the samples, or of the columns if those are fewer."""
    p, n = columns.shape
    parts = spans(max(n, p), max(2**30 // min(n, p) ** 2, 1024))
    return np.asarray(sum(runner.map(_gram, parts, columns, p < n, label="Decomposing X")), np.float64)


def too_large_for_all(p: int, n: int) -> bool:
    """Whether all the eigenvectors would take many times as long as the columns' correlations."""
    return min(p, n) > MOST_FOR_ALL and n * p**2 < 8 * min(p, n) ** 3


def leading_modes(columns: Floats, runner: Runner, start: Floats | None = None) -> tuple[Floats, Floats]:
    """Directions among the samples near the leading eigenvectors, and the exact sum of squares along each.

    This is subspace iteration (Halko, Martinsson and Tropp 2011), by default from a fixed random start.
    """
    parts = spans(len(columns), max(2**22 // columns.shape[1], 256))
    shape = LEADING, columns.shape[1]
    basis: np.ndarray = (
        np.random.default_rng(0).standard_normal(shape, np.float32) if start is None else start
    )
    for _ in range(_POWERS):
        images = runner.map(_times_gram, parts, columns, basis.astype(np.float32), label="Decomposing X")
        image = np.asarray(sum(images), np.float64)
        image /= np.linalg.norm(image, axis=1, keepdims=True)
        values, turn = decompose(image @ image.T)
        basis = turn / np.sqrt(values)[:, None] @ image
    values, turn = decompose(
        np.asarray(sum(runner.map(_gram_within, parts, columns, basis, label="Decomposing X")))
    )
    return values, turn @ basis


def _gram(part: slice, columns: Floats, tall: bool) -> Floats:
    block = columns[:, part] if tall else columns[part].T
    return block @ block.T


def _times_gram(part: slice, columns: Floats, basis: np.ndarray) -> np.ndarray:
    block = np.asarray(columns[part], np.float32)
    return np.asarray(basis @ block.T @ block)


def _gram_within(part: slice, columns: Floats, basis: Floats) -> Floats:
    coordinates = columns[part] @ basis.T
    return coordinates.T @ coordinates
