"""Small dense linear algebra for use inside kernels, where LAPACK's overhead and exceptions cost too much."""

import numpy as np

from .arrays import Floats
from .jit import kernel

# A variable that keeps less than this share of its sum of squares lies in the span of the others.
COLLINEAR = 1e-11


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def set_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = factor * source[i]


@kernel
def combine(rows: Floats, size: int, weights: Floats, total: Floats) -> None:
    set_scaled(total, weights[0], rows[0])
    for a in range(1, size):
        add_scaled(total, weights[a], rows[a])


@kernel
def cholesky(matrix: Floats, size: int) -> None:
    """Factor the leading block's lower triangle in place. A collinear variable gets a zero column."""
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= matrix[a, c] * matrix[b, c]
            if b < a:
                matrix[a, b] = rest / matrix[b, b] if matrix[b, b] > 0 else 0.0
            else:
                matrix[a, a] = np.sqrt(rest) if rest > COLLINEAR * abs(matrix[a, a]) else 0.0


@kernel
def solve_lower(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by L^-1 vector, with zeros for collinear variables."""
    for a in range(size):
        rest = vector[a]
        for b in range(a):
            rest -= factor[a, b] * vector[b]
        vector[a] = rest / factor[a, a] if factor[a, a] > 0 else 0.0


@kernel
def solve_upper(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by L'^-1 vector, with zeros for collinear variables."""
    for a in range(size - 1, -1, -1):
        rest = vector[a]
        for b in range(a + 1, size):
            rest -= factor[b, a] * vector[b]
        vector[a] = rest / factor[a, a] if factor[a, a] > 0 else 0.0


@kernel
def invert(factor: Floats, size: int) -> Floats:
    """The inverse of L L'."""
    inverse = np.zeros((size, size))
    for a in range(size):
        inverse[a, a] = 1.0
        solve_lower(factor, size, inverse[a])
        solve_upper(factor, size, inverse[a])
    return inverse


@kernel
def append_orthonormal(basis: Floats, size: int, column: Floats, loadings: Floats) -> bool:
    """Write the part of `column` that is new to the first `size` rows, at unit length, as the next row.

    `loadings[: size + 1]` receives the column's coordinates. Returns False if nothing is new.
    """
    row = basis[size]
    set_scaled(row, 1.0, column)
    before = dot(row, row)
    for a in range(size):
        loadings[a] = dot(basis[a], row)
        add_scaled(row, -loadings[a], basis[a])
    after = dot(row, row)
    if not after > COLLINEAR * before:
        loadings[size] = 0.0
        return False
    loadings[size] = np.sqrt(after)
    set_scaled(row, 1.0 / loadings[size], row)
    return True


def squares(rows: Floats) -> Floats:
    """Each row's sum of squares, with no temporary array."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def without(rows: Floats, basis: Floats) -> Floats:
    """The rows less their projection on an orthonormal basis."""
    rest = rows @ basis.T @ basis
    return np.subtract(rows, rest, out=rest)


def orthonormalise(rows: Floats) -> tuple[Floats, list[int]]:
    """An orthonormal basis of the rows, built in order, and the rows that added to it."""
    basis, loadings = np.empty(rows.shape), np.empty(len(rows))
    used: list[int] = []
    for position, row in enumerate(np.ascontiguousarray(rows)):
        if append_orthonormal(basis, len(used), row, loadings):
            used.append(position)
    return basis[: len(used)], used
