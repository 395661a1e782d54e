"""Kernels that sum groups of columns into scores."""

import numpy as np

from ....core.arrays import Floats, Lists
from ....core.blocks import cached_spans
from ....core.jit import inner, kernel
from ....core.linalg import add_scaled, dot, set_scaled

_ROUNDS = 4
_RARE = 0.15  # the most carriers, as a share of the samples


def burden_weights(columns: Floats) -> Floats:
    """That turn each rare feature's column into about its count of the rarer allele. 0 for any other."""
    weights = np.zeros(len(columns))
    for span in cached_spans(*columns.shape):
        block = columns[span]
        skew = np.einsum("ji,ji,ji->j", block, block, block) / block.shape[1]
        skewed = np.flatnonzero(np.abs(skew) > 1.9)
        # Imputed calls lie near the common value, and not on it.
        gaps = np.abs(block[skewed] - np.median(block[skewed], axis=1, keepdims=True))
        carriers = np.mean(gaps > 0.02, axis=1)
        weights[span][skewed] = np.sign(skew[skewed]) * (carriers <= _RARE) / np.hypot(skew[skewed], 2)
    return weights


@inner
def _standardise(row: Floats, basis: Floats, whole: float) -> None:
    """Take out an orthonormal basis and scale to mean square 1, or to 0 if it is a mere trace of `whole`."""
    for a in range(len(basis)):
        add_scaled(row, -dot(basis[a], row), basis[a])
    left = dot(row, row)
    set_scaled(row, np.sqrt(len(row) / left) if left > 1e-12 * whole else 0.0, row)


@kernel
def leading_components(
    columns: Floats, groups: Lists, covariates: Floats, start: Floats, scores: Floats, weights: Floats
) -> None:
    """Fill in each group's first two components (groups, 2, n), by a few steps of the power method.

    `weights` receives each member's weight in the first. They need not have converged, for any sum of the
    members that owes nothing to the outcome gives a valid test.
    """
    n = columns.shape[1]
    sums, unit = np.empty((2, n)), np.empty((1, n))
    for g in range(len(scores)):
        first, second = scores[g, 0], scores[g, 1]
        set_scaled(first, 1.0, start[0])
        set_scaled(second, 1.0, start[1])
        for _ in range(_ROUNDS):
            set_scaled(sums[0], 0.0, first)
            set_scaled(sums[1], 0.0, first)
            for place in range(groups.starts[g], groups.starts[g + 1]):
                column = columns[groups.items[place]]
                weights[place] = dot(column, first) / n
                add_scaled(sums[0], weights[place], column)
                add_scaled(sums[1], dot(column, second) / n, column)
            set_scaled(first, 1.0, sums[0])
            set_scaled(second, 1.0, sums[1])
            whole = dot(first, first) + dot(second, second) + 1e-300
            _standardise(first, covariates, whole)
            set_scaled(unit[0], n**-0.5, first)
            _standardise(second, unit, whole)
            _standardise(second, covariates, n)


@kernel
def outside_parts(
    columns: Floats,
    groups: Lists,
    sums: Floats,
    sums_of: Lists,
    weights: Floats,
    covariates: Floats,
    parts: Floats,
) -> None:
    """Fill in `parts` (groups, sums, n): each sum of columns without each group's members, standardised.

    `sums_of` lists the sums that hold each column, and `weights` its weight in them.
    """
    for g in range(len(parts)):
        for a in range(len(sums)):
            set_scaled(parts[g, a], 1.0, sums[a])
        for j in groups.items[groups.starts[g] : groups.starts[g + 1]]:
            for place in range(sums_of.starts[j], sums_of.starts[j + 1]):
                add_scaled(parts[g, sums_of.items[place]], -weights[place], columns[j])
        for a in range(len(sums)):
            _standardise(parts[g, a], covariates, dot(sums[a], sums[a]) + 1e-300)
