"""What the kernels share that fit many small regressions, each on a base, its adjusters and its targets.

Each model's columns are made orthonormal with the targets last. That drops collinear columns, and
leaves the targets' part of the fit in coordinates whose classical covariance is the identity.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Lists
from ..jit import inlined, inner
from ..linalg import append_orthonormal, dot, set_scaled
from ..strata import MATCHED

OK, NOT_IDENTIFIED, NOT_CONVERGED, NO_MAXIMUM = range(4)


class Batch(NamedTuple):
    columns: Floats
    base: Floats  # orthonormal
    targets: Ints  # (models, t)
    adjusters: Lists  # per model; those that do not fit in `most` are dropped from the end
    most: int  # terms in any model
    clusters: Ints  # each sample's; empty without clusters
    cluster_sizes: Ints
    stratum: Ints
    absorbed: int  # the degrees of freedom that the strata take
    sandwich: bool
    leverage: bool  # whether the sandwich is corrected for it
    own_variances: Floats  # of each model's first target
    precision: float  # of the normal prior on the coefficient of every adjuster and target; may be 0
    base_precision: Floats  # of the prior on the base's coordinates


class BatchFits(NamedTuple):
    """Per model. With r the rank of its targets, effect[:r] = triangle[:r] @ their coefficients."""

    effect: Floats  # (models, t), with classical covariance dispersion * identity
    triangle: Floats  # (models, t, t)
    robust: Floats  # (models, t, t): the sandwich covariance of `effect`
    robust_df: Floats  # Satterthwaite's
    dispersion: Floats
    loglik: Floats  # penalised, at its maximum
    ratio: Floats  # the likelihood ratio, scaled to be chi-squared
    limits: Floats  # (models, 2): the profile interval, in the last orthonormal coordinate
    permuted: Floats  # the classical chi-squared whose tail is that found by permutation; may be infinite
    ceiling: Floats  # on a set's sandwich variance; may be infinite
    size: Ints
    rank: Ints
    status: Ints

    @classmethod
    def empty(cls, models: int, t: int) -> BatchFits:
        triangle, robust = np.zeros((2, models, t, t))
        robust_df, dispersion, loglik, ratio = np.zeros((4, models))
        permuted, ceiling = np.full((2, models), np.inf)
        size, rank, status = np.zeros((3, models), np.int64)
        effect, limits = np.zeros((models, t)), np.zeros((models, 2))
        variances = robust, robust_df, dispersion
        return cls(effect, triangle, *variances, loglik, ratio, limits, permuted, ceiling, size, rank, status)


@inner
def new_basis(batch: Batch) -> Floats:
    basis = np.empty((batch.most, batch.base.shape[1]))
    for a in range(len(batch.base)):
        set_scaled(basis[a], 1.0, batch.base[a])
    return basis


@inner
def _append(batch: Batch, column: int, basis: Floats, size: int, loadings: Floats, ridge: Floats) -> int:
    """Add a column to the basis, and its prior to `ridge` in the basis's coordinates. Returns the size."""
    if not append_orthonormal(basis, size, batch.columns[column], loadings):
        return size
    if batch.precision > 0:
        for a in range(size):
            ridge[size, a] = ridge[a, size] = -dot(loadings[:size], ridge[a]) / loadings[size]
        ridge[size, size] = (batch.precision / loadings[size] - dot(loadings[:size], ridge[size])) / loadings[
            size
        ]
    return size + 1


@inner
def extend_basis(
    batch: Batch, model: int, basis: Floats, loadings: Floats, ridge: Floats, raw: BatchFits
) -> tuple[int, int]:
    """Append the model's adjusters and targets to the base. Returns where the targets start and end."""
    targets = batch.targets[model]
    size = len(batch.base)
    for place in range(batch.adjusters.starts[model], batch.adjusters.starts[model + 1]):
        k = batch.adjusters.items[place]
        wanted = size + len(targets) < batch.most
        for j in targets:
            wanted &= j != k
        if wanted:
            size = _append(batch, k, basis, size, loadings, ridge)
    first = size
    if first + len(targets) <= batch.most:
        for t in range(len(targets)):
            size = _append(batch, targets[t], basis, size, loadings, ridge)
            for a in range(first, size):
                raw.triangle[model, a - first, t] = loadings[a]
    raw.size[model], raw.rank[model] = size, size - first
    raw.status[model] = OK if size > first else NOT_IDENTIFIED
    return first, size


@inlined
def _sum_products(left: Floats, right: Floats, cluster: Ints, sums: Floats) -> None:
    """In the samples' order, since those of a cluster lie far apart in memory."""
    for g in range(len(sums)):
        sums[g] = 0.0
    for i in range(len(left)):
        sums[cluster[i]] += left[i] * right[i]


@inner
def sum_sandwich(
    basis: Floats,
    first: int,
    size: int,
    scores: Floats,
    shares: Floats,
    batch: Batch,
    model: int,
    raw: BatchFits,
) -> None:
    """Sum the outer products of the clusters' scores, each corrected for its leverage.

    A cluster's leverage is the share of its scores' variance that fitting removed, were the classical
    model true. The correction is HC2's for the adjusters and HC3's for the target, so a sample that
    decides an estimate alone makes it uncertain. `shares` are the leverages on the strata's means, if there
    are any. Overwrites `scores`.
    """
    sizes = batch.cluster_sizes
    n, rank, groups = basis.shape[1], size - first, len(sizes)
    mass, absorbed = np.zeros(n), np.zeros(n)
    if groups == 0:
        groups = n
        for a in range(size):
            row = basis[a]
            for i in range(n):
                absorbed[i] += row[i] ** 2
            if a >= first:
                for i in range(n):
                    mass[i] += row[i] ** 2
    else:
        cluster, sums = batch.clusters, np.empty(groups)
        for t in range(rank):
            for a in range(size):
                _sum_products(basis[a], basis[first + t], cluster, sums)
                for g in range(groups):
                    absorbed[g] += sums[g] ** 2
                    mass[g] += sums[g] if a == first + t else 0.0
            summed = np.zeros(groups)
            for i in range(n):
                summed[cluster[i]] += scores[t, i]
            set_scaled(scores[t][:groups], 1.0, summed)
        for g in range(groups):
            absorbed[g] /= mass[g] + 1e-300
    # A lone sample's variance has a floor and a permutation test. Only what samples share is uncertain.
    shared = 1e-300
    for g in range(len(sizes)):
        shared += mass[g] ** 2 if sizes[g] > 1 else 0.0
    raw.robust_df[model] = rank**2 / shared
    # A matched set's scores repeat each other, so even the plain sandwich must allow for its mean.
    by_strata = batch.absorbed > 0 and len(sizes) == 0 and (batch.leverage or n <= MATCHED * batch.absorbed)
    for g in range(groups):
        within = max(1 - shares[g], 1e-8) if by_strata else 1.0
        left = max(within - absorbed[g], 1e-8)
        absorbed[g] = np.sqrt(left + mass[g] / rank) / left if batch.leverage else 1 / np.sqrt(within)
    for t in range(rank):
        row = scores[t][:groups]
        for g in range(groups):
            row[g] *= absorbed[g]
        for u in range(t + 1):
            raw.robust[model, t, u] = raw.robust[model, u, t] = dot(row, scores[u])
