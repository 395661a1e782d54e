"""Many small least-squares fits, with their sandwich variances and their tails by permutation."""

import numpy as np

from ...tuning import Tuning
from ..arrays import Floats, Ints
from ..jit import inlined, kernel
from ..linalg import add_scaled, combine, dot, set_scaled
from ..permutation import compress, mean_size, normal_deviance, permutation_deviance
from ..strata import contrasts, shares_within
from .basis import (
    Batch,
    BatchFits,
    extend_basis,
    new_basis,
    sum_sandwich,
)

PERMUTED_FROM = 3.6  # a chi-squared just short of 5%
_SAME_NOISE, _CLIPPED = Tuning.same_noise, Tuning.clipped_at


@inlined
def _variance_by_others(fitted: Floats, residual: Floats, rank: int, free: int) -> float:
    """A sandwich variance along a set's fit, without the share of each fitted value that is the sample's own.

    A large set fits part of every outlier, and the usual sandwich would weigh the outlier by itself.
    """
    own, weighed, weights = (rank - 1) / (free + rank - 1), 0.0, 1e-300
    for i in range(len(fitted)):
        whole = fitted[i] + residual[i]
        weighed += ((fitted[i] - own * whole) * whole) ** 2
        weights += (fitted[i] - own * whole) ** 2
    mean_square = (dot(fitted, fitted) + dot(residual, residual)) / len(fitted) + 1e-300
    return max(weighed / weights / mean_square, 1.0) * dot(residual, residual) / free


@inlined
def _permuted(
    targets: Floats, fitted: Floats, residual: Floats, noise: Floats, stratum: Ints, free: int
) -> float:
    """The classical chi-squared that is as rare as this fit is by permutation. Overwrites both vectors."""
    # An adjuster that differs from another in two samples splits one outlier between them, and two
    # outliers look far less like chance. So the noise comes from a fit without the neighbours, scaled
    # down if they have real effects, and is given the same score.
    if len(noise):
        set_scaled(residual, min(np.sqrt(free), _SAME_NOISE * mean_size(residual) / mean_size(noise)), noise)
    add_scaled(residual, 1 - dot(fitted, residual) / dot(fitted, fitted), fitted)
    residual = contrasts(residual, stratum)
    compress(residual)
    fitted = fitted[: len(residual)]
    set_scaled(fitted, 0.0, fitted)
    for a in range(len(targets)):
        target = contrasts(targets[a], stratum)
        add_scaled(fitted, dot(target, residual), target)
    normal = normal_deviance(fitted, residual)
    add_scaled(fitted, -(len(targets) - 1) / (free + len(targets) - 1), residual)  # as in _variance_by_others
    kept = 1 / normal_deviance(fitted, residual)
    return free * np.expm1(normal * kept * permutation_deviance(fitted, residual))


@kernel
def permuted_statistics(directions: Floats, sizes: Floats, noise: Floats, free: int) -> Floats:
    """For t statistics, each with its direction and noise: the chi-squared as rare by permutation."""
    n, statistics = noise.shape[1], np.empty(len(sizes))
    unit, fitted, residual, stratum = np.empty((1, n)), np.empty(n), np.empty(n), np.zeros(n, np.int64)
    for row in range(len(sizes)):
        set_scaled(unit[0], 1 / np.sqrt(dot(directions[row], directions[row])), directions[row])
        set_scaled(fitted, sizes[row], unit[0])
        set_scaled(residual, np.sqrt(free / (dot(noise[row], noise[row]) + 1e-200)), noise[row])
        statistics[row] = _permuted(unit, fitted, residual, sizes[:0], stratum, free)
    return statistics


@kernel
def fit_least_squares(
    batch: Batch,
    outcomes: Floats,
    noise: Floats,
    permuted_from: float,
    raw: BatchFits,
) -> None:
    """`outcomes` has one row for each model, or one for all, orthogonal to the base.

    A model whose classical F exceeds `permuted_from` also gets its tail by permutation, along the
    direction in which its targets fit the outcome. `noise` holds the values to permute, over the root of
    their degrees of freedom. If it is empty, they are the model's own residuals without its targets.
    """
    n = outcomes.shape[1]
    basis, loadings, ridge = new_basis(batch), np.empty(batch.most), np.zeros((batch.most, batch.most))
    residual, fitted, scores = np.empty(n), np.empty(n), np.empty((batch.targets.shape[1], n))
    shares = shares_within(np.ones(n), batch.stratum)
    for model in range(len(batch.targets)):
        first, size = extend_basis(batch, model, basis, loadings, ridge, raw)
        if size == first:
            continue
        free = n - batch.absorbed - size
        set_scaled(residual, 1.0, outcomes[model % len(outcomes)])
        for a in range(len(batch.base), size):
            coordinate = dot(basis[a], residual)
            add_scaled(residual, -coordinate, basis[a])
            if a >= first:
                raw.effect[model, a - first] = coordinate
        raw.dispersion[model] = dot(residual, residual) / free
        if batch.sandwich:  # which counts an outlier where it matters, so the classical floor need not
            bulk, most = 0.0, _CLIPPED**2 * raw.dispersion[model]
            for i in range(n):
                bulk += min(residual[i] ** 2, most)
            raw.dispersion[model] = bulk / free
            for a in range(first, size):
                row, score = basis[a], scores[a - first]
                for i in range(n):
                    score[i] = row[i] * residual[i]
            sum_sandwich(basis, first, size, scores, shares, batch, model, raw)

        effect, unshared = raw.effect[model], 1 - batch.own_variances[model] * raw.triangle[model, 0, 0] ** 2
        permuted = dot(effect, effect) > permuted_from * (size - first) * raw.dispersion[model] * unshared
        if permuted or size - first > 1:
            combine(basis[first:], size - first, effect, fitted)
        if size - first > 1 and len(batch.clusters) == 0:
            raw.ceiling[model] = _variance_by_others(fitted, residual, size - first, free)
        if permuted:
            raw.permuted[model] = _permuted(basis[first:size], fitted, residual, noise, batch.stratum, free)
