"""Find the columns whose score may pass a cutoff, without reading most of them.

Reading X is what a path on wide data spends its time on. Two bounds, both by Cauchy-Schwarz, avoid
it: a score moves no more than the residual does, and an 8-bit copy of a column gives its score to
within the copy's error. Only a column that neither bound rules out is read in full.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import inlined, inner, kernel
from ..linalg import dot, set_scaled

_LEAST_CELLS = 2**18  # a smaller X stays in the processor's cache, and is read as it is


class Fold(NamedTuple):
    """Some of the samples, on which each column is standardised anew as it is read."""

    samples: Ints
    mean: Floats
    inverse_scale: Floats

    def read(self, columns: Floats) -> Floats:
        part = np.empty((len(columns), len(self.samples)))
        _read_all(self, columns, part)
        return part


_ALL_SAMPLES = Fold(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


class Scanner(NamedTuple):
    columns: Floats
    coarse: np.ndarray  # columns over `unit`, rounded; it has no rows if X is small
    unit: Floats
    error: Floats  # the length of a column less its copy
    length: Floats
    strength: Floats  # at least |score| / factor, and equal to it above the last scan's cutoff
    residual: Floats  # at the last scan
    coarse_residual: np.ndarray
    fold: Fold = _ALL_SAMPLES

    @classmethod
    def of(cls, columns: Floats, scans: int) -> Self:
        p, n = columns.shape
        coarse = np.empty((p if p * n > _LEAST_CELLS and scans > 5 and n <= 2**16 else 0, n), np.int8)
        unit, error, length, strength = np.zeros((4, p))
        _measure(columns, coarse, unit, error, length)
        return cls(columns, coarse, unit, error, length, strength, np.zeros(n), np.zeros(n, np.int16))

    def on(self, fold: Fold) -> Self:
        """The same copy of X, with buffers of its own."""
        p, n = self.columns.shape
        buffers: dict[str, Any] = {
            "strength": np.zeros(p),
            "residual": np.zeros(n),
            "coarse_residual": np.zeros(n, np.int16),
        }
        return self._replace(fold=fold, **buffers)


@inner
def _round(values: Floats, unit: float, limit: float, rounded: np.ndarray) -> float:
    """Write values / unit as whole numbers up to `limit` in size. Returns the length of what is lost."""
    lost, inverse = 0.0, 1 / unit if unit > 0 else 0.0
    for i in range(len(values)):
        whole = np.rint(min(max(values[i] * inverse, -limit), limit))
        rounded[i] = np.int32(whole)
        lost += (values[i] - whole * unit) ** 2
    return np.sqrt(lost)


@kernel
def _measure(columns: Floats, coarse: np.ndarray, unit: Floats, error: Floats, length: Floats) -> None:
    for j in range(len(columns)):
        column = columns[j]
        length[j] = np.sqrt(dot(column, column))
        if len(coarse):
            # The eighth-power norm is just above the largest entry, and unlike a maximum it vectorises.
            power = 0.0
            for i in range(len(column)):
                power += column[i] ** 8
            unit[j] = power**0.125 / 127
            error[j] = _round(column, unit[j], 127.0, coarse[j])


@kernel
def _read_all(fold: Fold, columns: Floats, part: Floats) -> None:
    for j in range(len(columns)):
        read_column(fold, columns, j, part[j])


@inlined
def read_column(fold: Fold, columns: Floats, j: int, values: Floats) -> None:
    column, (samples, mean, inverse_scale) = columns[j], fold
    if len(samples) == 0:
        set_scaled(values, 1.0, column)
    for i in range(len(samples)):
        values[i] = (column[samples[i]] - mean[j]) * inverse_scale[j]


@inner
def scan(scanner: Scanner, residual: Floats, factors: Floats, member: Bools, cutoff: float) -> None:
    """Bring every outsider's strength up to date with this residual."""
    columns, coarse = scanner.columns, scanner.coarse
    strength, rounded = scanner.strength, scanner.coarse_residual
    samples, _, inverse_scale = scanner.fold
    used, n, centre, moved = len(residual), columns.shape[1], 0.0, 0.0
    for i in range(len(samples)):  # centring the residual does what centring every column would
        centre += residual[i] / used
    for i in range(used):
        place = samples[i] if len(samples) else i
        moved += (residual[i] - centre - scanner.residual[place]) ** 2
        scanner.residual[place] = residual[i] - centre
    residual = scanner.residual
    moved, length = np.sqrt(moved), np.sqrt(dot(residual, residual))
    unit = length / 2**14  # with at most 2^16 samples, no sum below overflows 32 bits
    error = _round(residual, unit, 2.0**14, rounded)
    for j in range(len(columns)):
        scale = (inverse_scale[j] if len(samples) else 1.0) / (used * factors[j])
        strength[j] = np.inf if member[j] else strength[j] + scanner.length[j] * moved * scale
        if member[j] or strength[j] <= cutoff:
            continue
        if len(coarse) and cutoff > 0:
            total = np.int32(0)
            for i in range(n):
                total = np.int32(total + np.int32(coarse[j, i]) * np.int32(rounded[i]))
            doubt = scanner.error[j] * (length + error) + scanner.length[j] * error
            strength[j] = (abs(total) * scanner.unit[j] * unit + doubt) * scale
            if strength[j] <= cutoff:
                continue
        exact = 0.0
        for i in range(n):
            exact += columns[j, i] * residual[i]
        strength[j] = abs(exact) * scale
