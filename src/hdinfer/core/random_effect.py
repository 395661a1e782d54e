"""Noise with covariance sigma^2 (I + tau K)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .arrays import Floats, Ints
from .blocks import Runner, cached_spans, interruptible
from .linalg import squares
from .spectrum import decompose, leading_modes, smaller_gram, too_large_for_all

# The variance ratios on offer. The likelihood is flat between neighbours, and a fixed grid lets
# every outcome share the work on X and keeps rounding from moving the estimate.
TAUS = np.r_[0.0, np.geomspace(0.02, 200, 31)]
type Whitener = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """K's eigenvectors, its modes, are the rows of `mixing @ basis`, or of `basis`; the largest first."""

    basis: Any
    eigenvalues: Floats
    mixing: Floats | None = None
    # With only the leading modes: K's mean along the others, which counts as noise and is taken off these.
    floor: float | None = None

    @classmethod
    def of_features(cls, columns: Floats, runner: Runner) -> Self:
        """K = XX'/p: a small effect of every feature."""
        p, n = columns.shape
        if too_large_for_all(p, n):
            values, vectors = leading_modes(columns, runner)
            total = sum(squares(columns[part]).sum(dtype=float) for part in cached_spans(p, n))
            floor = max(total - values.sum(), 0) / (n - len(values))
            above = values > floor
            return cls(vectors[above], (values[above] - floor) / p, floor=floor / p)
        (values, vectors), tall = decompose(smaller_gram(columns, runner)), p < n
        return (
            cls(columns, values / p, vectors / np.sqrt(values)[:, None]) if tall else cls(vectors, values / p)
        )

    @classmethod
    def of_clusters(cls, clusters: Ints) -> Self:
        """K is 1 within a cluster and 0 elsewhere: a random intercept."""
        from scipy.sparse import csr_array

        sizes = np.bincount(clusters).astype(float)
        return cls(csr_array((sizes[clusters] ** -0.5, (clusters, np.arange(len(clusters))))), sizes)

    def leading(self, count: int) -> Self:
        """With at most so many modes. K's mean along the others counts as noise."""
        if count >= len(self.eigenvalues):
            return self
        floor = float(self.eigenvalues[count:].sum() / (self.basis.shape[1] - count))
        return type(self)(
            self.modes(count), self.eigenvalues[:count] - floor, floor=floor + (self.floor or 0)
        )

    @cached_property
    def shrinkage(self) -> Floats:
        """(taus, modes): the inverse covariance is the identity less these shares of the modes."""
        variances = np.outer(TAUS, self.eigenvalues)
        return variances / (1 + variances)

    @cached_property
    def log_determinant(self) -> Floats:
        return np.asarray(np.log1p(np.outer(TAUS, self.eigenvalues)).sum(axis=1))

    def modes(self, count: int) -> Floats:
        return np.asarray(self.basis[:count] if self.mixing is None else self.mixing[:count] @ self.basis)

    def to_modes(self, rows: Floats) -> Floats:
        modes = rows @ self.basis.T
        return np.asarray(modes if self.mixing is None else modes @ self.mixing.T)

    def damp(self, rows: Floats, shares: Floats) -> Floats:
        """The rows less the given share of each mode."""
        modes = self.to_modes(rows) * shares
        removed = np.ascontiguousarray((modes if self.mixing is None else modes @ self.mixing) @ self.basis)
        return np.subtract(rows, removed, out=removed)

    def whitener(self, variances: Floats) -> Whitener:
        """For these variances along the modes: the symmetric root, under which an outlier stays local."""
        shares = 1 - (1 + variances) ** -0.5
        if self.mixing is None and self.floor is None and isinstance(self.basis, np.ndarray):
            # n x n is small: one product, not two.
            half = self.basis * np.sqrt(shares)[:, None]
            return partial(_times, np.eye(half.shape[1]) - interruptible(lambda: half.T @ half, len(half)))
        return partial(self.damp, shares=shares)

    def hidden(self, taus: Floats | float) -> Floats:
        """The share of the independent noise that is really the effect along the modes that are left out."""
        return np.asarray(np.minimum(taus * (self.floor or 0.0), 1))


class Restricted:
    """The restricted likelihood of a random effect, for y given some terms."""

    def __init__(self, effect: RandomEffect, terms: Floats, y: Floats, absorbed: int = 0) -> None:
        rows = np.vstack([terms, y])
        modes, free = effect.to_modes(rows), len(y) - absorbed - len(terms)
        shrunk = (modes * effect.shrinkage[:, None]).reshape(-1, modes.shape[1])
        grams = rows @ rows.T - (shrunk @ modes.T).reshape(len(TAUS), len(rows), len(rows))
        grams += 1e-11 * len(y) * np.eye(len(rows))  # an exact fit stays finite
        factors = np.linalg.cholesky(grams)
        logs = 2 * np.log(np.diagonal(factors, axis1=1, axis2=2))
        deviances = free * logs[:, -1] + logs[:, :-1].sum(axis=1) + effect.log_determinant
        self.deviances: Floats = deviances - deviances[0]  # at every tau
        self.noise_variances: Floats = np.exp(logs[:, -1]) / free
        self.step = _least(self.deviances)


def _least(deviances: Floats) -> int:
    return int(np.argmax(deviances <= deviances.min() + 1e-4))  # a flat likelihood gives the smallest


def _times(matrix: Floats, rows: Floats) -> Floats:
    return rows @ matrix
