"""Noise with covariance sigma^2 (I + tau K), for a K with known eigenvectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .arrays import Floats, Ints
from .blocks import Runner, spans

# The variance ratios on offer. The likelihood is flat between neighbours, and a fixed grid lets
# every outcome share the work on X and keeps rounding from moving the estimate.
TAUS = np.r_[0.0, np.geomspace(0.02, 200, 31)]
Whitener = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """K's eigenvectors, its modes, are the rows of `mixing @ basis`, or of `basis` if there is no mixing."""

    basis: Any
    eigenvalues: Floats
    mixing: Floats | None = None

    @classmethod
    def of_features(cls, columns: Floats, runner: Runner) -> Self:
        """K = XX'/p: a small effect of every feature. Only the smaller of XX' and X'X is formed."""
        p, n = columns.shape
        tall = p < n
        parts = spans(max(n, p), max(2**30 // min(n, p) ** 2, 1024))
        gram = sum(runner.map(_gram, parts, columns, tall, label="Decomposing X"))
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-9 * values[-1]
        values, vectors = values[kept], np.ascontiguousarray(vectors[:, kept].T)
        return (
            cls(columns, values / p, vectors / np.sqrt(values)[:, None]) if tall else cls(vectors, values / p)
        )

    @classmethod
    def of_clusters(cls, clusters: Ints) -> Self:
        """K is 1 within a cluster and 0 elsewhere: a random intercept."""
        from scipy.sparse import csr_array

        sizes = np.bincount(clusters).astype(float)
        return cls(csr_array((sizes[clusters] ** -0.5, (clusters, np.arange(len(clusters))))), sizes)

    @cached_property
    def shrinkage(self) -> Floats:
        """(taus, modes): the inverse covariance is the identity less these shares of the modes."""
        variances = np.outer(TAUS, self.eigenvalues)
        return variances / (1 + variances)

    @cached_property
    def log_determinant(self) -> Floats:
        return np.asarray(np.log1p(np.outer(TAUS, self.eigenvalues)).sum(axis=1))

    def to_modes(self, rows: Floats) -> Floats:
        modes = rows @ self.basis.T
        return np.asarray(modes if self.mixing is None else modes @ self.mixing.T)

    def damp(self, rows: Floats, shares: Floats) -> Floats:
        """The rows less the given share of each mode."""
        modes = self.to_modes(rows) * shares
        removed = np.ascontiguousarray((modes if self.mixing is None else modes @ self.mixing) @ self.basis)
        return np.subtract(rows, removed, out=removed)

    def whitener(self, step: int) -> Whitener:
        """The symmetric inverse root of the covariance at TAUS[step], under which an outlier stays local."""
        shares = 1 - np.sqrt(1 - self.shrinkage[step])
        if self.mixing is None and isinstance(self.basis, np.ndarray):  # n x n is small: one product, not two
            half = self.basis * np.sqrt(shares)[:, None]
            return partial(_times, np.eye(half.shape[1]) - half.T @ half)
        return partial(self.damp, shares=shares)

    def deviances(self, terms: Floats, y: Floats) -> Floats:
        """At every tau, minus twice the restricted log-likelihood of y given the terms, less that at 0."""
        rows = np.vstack([terms, y])
        modes = self.to_modes(rows)
        grams = rows @ rows.T - (modes * self.shrinkage[:, None]) @ modes.T
        grams += 1e-11 * len(y) * np.eye(len(rows))  # an exact fit stays finite
        logs = 2 * np.log(np.diagonal(np.linalg.cholesky(grams), axis1=1, axis2=2))
        deviance = (len(y) - len(terms)) * logs[:, -1] + logs[:, :-1].sum(axis=1) + self.log_determinant
        return np.asarray(deviance - deviance[0])

    def best_step(self, terms: Floats, y: Floats) -> int:
        deviances = self.deviances(terms, y)
        return int(np.argmax(deviances <= deviances.min() + 1e-4))  # a flat likelihood gives the smallest

    def share(self, step: int, skipped: int = 0) -> float:
        """The effect's share of the noise variance at TAUS[step], without its `skipped` largest modes."""
        variance = (
            TAUS[step] * self.eigenvalues[: len(self.eigenvalues) - skipped].sum() / self.basis.shape[1]
        )
        return float(variance / (1 + variance))

    def leading(self, count: int) -> tuple[Floats, float]:
        """K as modes' modes + floor * identity, exact but for the eigenvalues past the largest `count`."""
        rest = self.eigenvalues[:-count]
        floor = float(rest.mean()) if len(rest) else 0.0
        modes = self.basis[-count:] if self.mixing is None else self.mixing[-count:] @ self.basis
        return modes * np.sqrt(np.maximum(self.eigenvalues[-count:, None] - floor, 0)), floor


def _times(matrix: Floats, rows: Floats) -> Floats:
    return rows @ matrix


def _gram(part: slice, columns: Floats, tall: bool) -> Floats:
    block = columns[:, part] if tall else columns[part].T
    return block @ block.T
