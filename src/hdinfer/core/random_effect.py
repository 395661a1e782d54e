"""Noise with covariance sigma^2 (I + tau K), and an extra variance along the leading eigenvectors of K."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Floats, Ints
from .blocks import Runner, cached_spans, interruptible
from .linalg import squares
from .spectrum import decompose, leading_modes, smaller_gram, too_large_for_all

# The variance ratios on offer. The likelihood is flat between neighbours, and a fixed grid lets
# every outcome share the work on X and keeps rounding from moving the estimate.
TAUS = np.r_[0.0, np.geomspace(0.02, 200, 31)]
_EXTRAS = np.geomspace(2, 2048, 6)
_COARSE = 4  # the extra variance is chosen at every fourth tau
type Whitener = Callable[[Floats], Floats]


class Spread(NamedTuple):
    """A random effect's variances, over sigma^2. By default there is none."""

    step: int = 0  # into TAUS
    leading: int = 0  # how many modes have the extra variance
    extra: float = 0.0

    @property
    def tau(self) -> float:
        return float(TAUS[self.step])


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """K's eigenvectors, its modes, are the rows of `mixing @ basis`, or of `basis`; the largest first."""

    basis: Any
    eigenvalues: Floats
    mixing: Floats | None = None
    column_modes: Floats | None = None  # X along the modes, where the decomposition of X'X gave it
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
        roots = np.sqrt(values)[:, None]
        return (
            cls(columns, values / p, vectors / roots, vectors * roots) if tall else cls(vectors, values / p)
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

    def without(self, rows: Floats) -> Self:
        """K less the outer products of some rows that it holds."""
        modes = self.to_modes(rows)
        rest = np.diag(self.eigenvalues) - modes.T @ modes
        values, vectors = interruptible(partial(np.linalg.eigh, rest), len(rest))
        values, turn = values[::-1].clip(1e-9 * self.eigenvalues[0]), vectors[:, ::-1].T
        if self.mixing is None:
            return type(self)(turn @ self.basis, values, floor=self.floor)
        return type(self)(self.basis, values, turn @ self.mixing, turn @ self.column_modes)

    @cached_property
    def shrinkage(self) -> Floats:
        """(taus, modes): the inverse covariance is the identity less these shares of the modes."""
        variances = np.outer(TAUS, self.eigenvalues)
        return variances / (1 + variances)

    @cached_property
    def log_determinant(self) -> Floats:
        return np.asarray(np.log1p(np.outer(TAUS, self.eigenvalues)).sum(axis=1))

    def variances(self, spread: Spread) -> Floats:
        """Along each mode."""
        return spread.tau * self.eigenvalues + spread.extra * (
            np.arange(len(self.eigenvalues)) < spread.leading
        )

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

    def whitener(self, spread: Spread) -> Whitener:
        """The symmetric inverse root of the covariance, under which an outlier stays local."""
        shares = 1 - (1 + self.variances(spread)) ** -0.5
        if self.mixing is None and self.floor is None and isinstance(self.basis, np.ndarray):
            # n x n is small: one product, not two.
            half = self.basis * np.sqrt(shares)[:, None]
            return partial(_times, np.eye(half.shape[1]) - interruptible(lambda: half.T @ half, len(half)))
        return partial(self.damp, shares=shares)

    def hidden(self, taus: Floats | float) -> Floats:
        """The share of the independent noise that is really the effect along the modes that are left out."""
        return np.asarray(np.minimum(taus * (self.floor or 0.0), 1))

    def share(self, spread: Spread, skipped: int = 0) -> float:
        """The effect's share of the noise variance, without its `skipped` largest modes."""
        variance = self.variances(spread)[skipped:].sum() / self.basis.shape[1]
        return float(variance / (1 + variance))


class Restricted:
    """The restricted likelihood of a random effect, for y given some terms."""

    def __init__(self, effect: RandomEffect, terms: Floats, y: Floats) -> None:
        rows = np.vstack([terms, y])
        self._effect, self._modes, self._free = effect, effect.to_modes(rows), len(y) - len(terms)
        shrunk = (self._modes * effect.shrinkage[:, None]).reshape(-1, self._modes.shape[1])
        grams = rows @ rows.T - (shrunk @ self._modes.T).reshape(len(TAUS), len(rows), len(rows))
        grams += 1e-11 * len(y) * np.eye(len(rows))  # an exact fit stays finite
        self._factors = np.linalg.cholesky(grams)
        logs = 2 * np.log(np.diagonal(self._factors, axis1=1, axis2=2))
        deviances = self._free * logs[:, -1] + logs[:, :-1].sum(axis=1) + effect.log_determinant
        self.deviances: Floats = deviances - deviances[0]  # at every tau, with no extra variance
        self.noise_variances: Floats = np.exp(logs[:, -1]) / self._free
        self.step = _least(self.deviances)

    def best(self, counts: Sequence[int] = (), price: float = 0.0) -> Spread:
        """An extra variance, shared by one of these `counts` of leading modes, must gain `price`."""
        least = self.deviances[self.step]
        if counts:
            coarse = np.arange(0, self.step + _COARSE, _COARSE).clip(max=self.step)
            grid = self._with_extra(coarse, _EXTRAS, counts)
            if grid.min() < least:
                place, extra, count = map(int, np.unravel_index(_least(grid), grid.shape))
                near = np.flatnonzero(abs(np.arange(len(TAUS)) - coarse[place]) < _COARSE)
                fine = self._with_extra(near, _EXTRAS[[extra]], counts)[:, 0, count]
                if fine.min() + price < least:
                    return Spread(int(near[_least(fine)]), counts[count], float(_EXTRAS[extra]))
        return Spread(self.step)

    def _with_extra(self, steps: Ints, extras: Floats, counts: Sequence[int]) -> Floats:
        """Deviances (steps, extras, counts). The leading modes are terms with a normal prior."""
        leading, ends = max(counts), np.array(counts) - 1
        kept = 1 - self._effect.shrinkage[steps, None, :leading]
        cross = np.linalg.solve(self._factors[steps], self._modes[:, :leading] * kept)
        unexplained = kept * np.eye(leading) - cross[:, :-1].mT @ cross[:, :-1]
        joined = np.empty((len(steps), len(extras), leading + 1, leading + 1))
        joined[..., :-1, :-1] = unexplained[:, None] * extras[:, None, None] + np.eye(leading)
        joined[..., -1, :-1] = joined[..., :-1, -1] = cross[:, None, -1] * np.sqrt(extras)[:, None]
        joined[..., -1, -1] = 2.0  # y's own sum of squares is 1, and the spare 1 keeps the factor real
        factor = np.linalg.cholesky(joined)  # its leading blocks serve the smaller counts
        left = np.maximum(1 - np.cumsum(factor[..., -1, :-1] ** 2, axis=-1)[..., ends], 1e-11)
        volume = 2 * np.cumsum(np.log(np.diagonal(factor, axis1=2, axis2=3)), axis=-1)[..., ends]
        return np.asarray(self.deviances[steps, None, None] + self._free * np.log(left) + volume)


def _least(deviances: Floats) -> int:
    return int(np.argmax(deviances <= deviances.min() + 1e-4))  # a flat likelihood gives the smallest


def _times(matrix: Floats, rows: Floats) -> Floats:
    return rows @ matrix
