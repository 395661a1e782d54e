"""Kernels that fit many small regressions, each on a shared base, its own adjusters, and its targets.

Each model's columns are made orthonormal with the targets last. That drops collinear columns, and
leaves the targets' part of the fit in coordinates whose classical covariance is the identity.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Lists
from .families import COX, Curve, Outcome, apply_hessian, risk_means, spread_over_risk_sets
from .jit import inlined, inner, kernel
from .linalg import add_scaled, append_orthonormal, combine, dot, set_scaled, solve_upper
from .newton import maximise, new_work, profile_limit, whiten_design
from .permutation import compress, mean_size, normal_deviance, permutation_deviance

OK, NOT_IDENTIFIED, NOT_CONVERGED, NO_MAXIMUM = range(4)
_WORTH_A_SECOND_START = 2.5
_SAME_NOISE = 1.25  # two fits' mean absolute residuals differ by less than this through chance
_CLIPPED = 3.0  # in standard deviations


class Batch(NamedTuple):
    columns: Floats
    base: Floats  # orthonormal
    targets: Ints  # (models, t)
    adjusters: Lists  # per model; those that do not fit in `most` are dropped from the end
    most: int  # terms in any model
    members: Lists  # each cluster's samples; no rows without clusters
    sandwich: bool
    own_variance: float
    precision: float  # of the normal prior on the coefficient of every adjuster and target; may be 0
    base_precision: Floats  # of the prior on the base's coordinates


class Omitted(NamedTuple):
    """Effects that a GLM or Cox model leaves out, taken as random with covariance K = XX'/p.

    K is modes' modes + floor * identity. They make up `share` of the score residuals' variance.
    """

    share: float
    modes: Floats
    floor: float
    per_column: float  # 1 / p, a column's own weight in K


class Raw(NamedTuple):
    """Per model. With r the rank of its targets, effect[:r] = triangle[:r] @ their coefficients."""

    effect: Floats  # (models, t), with classical covariance dispersion * identity
    triangle: Floats  # (models, t, t)
    robust: Floats  # (models, t, t): the sandwich covariance of `effect`
    robust_df: Floats  # Satterthwaite's
    dispersion: Floats
    inflation: Floats  # of the classical covariance, by omitted effects
    loglik: Floats  # penalised, at its maximum
    ratio: Floats  # the likelihood ratio, scaled to be chi-squared
    limits: Floats  # (models, 2): the profile interval, in the last orthonormal coordinate
    permuted: Floats  # the classical chi-squared whose tail is that found by permutation; may be infinite
    ceiling: Floats  # on a set's sandwich variance; may be infinite
    size: Ints
    rank: Ints
    status: Ints

    @classmethod
    def empty(cls, models: int, t: int) -> "Raw":
        triangle, robust = np.zeros((2, models, t, t))
        df, dispersion, loglik, ratio = np.zeros((4, models))
        size, rank, status = np.zeros((3, models), np.int64)
        effect, inflation, limits = np.zeros((models, t)), np.ones(models), np.zeros((models, 2))
        numbers = df, dispersion, inflation, loglik, ratio, limits, *np.full((2, models), np.inf)
        return cls(effect, triangle, robust, *numbers, size, rank, status)


@inner
def _new_basis(batch: Batch) -> Floats:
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
def _extend_basis(
    batch: Batch, model: int, basis: Floats, loadings: Floats, ridge: Floats, raw: Raw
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


@inner
def _sandwich(
    basis: Floats, first: int, size: int, scores: Floats, members: Lists, model: int, raw: Raw
) -> None:
    """Sum the outer products of the clusters' scores, each corrected for its leverage.

    A cluster's leverage is the share of its scores' variance that fitting removed, were the classical
    model true. The correction is HC2's for the adjusters and HC3's for the target, so a sample that
    decides an estimate alone makes it uncertain. Overwrites `scores`.
    """
    n, rank, groups = basis.shape[1], size - first, len(members.starts) - 1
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
        for t in range(rank):
            target, summed = basis[first + t], np.zeros(groups)
            for g in range(groups):
                for a in range(size):
                    overlap = 0.0
                    for place in range(members.starts[g], members.starts[g + 1]):
                        overlap += basis[a, members.items[place]] * target[members.items[place]]
                    absorbed[g] += overlap**2
                    mass[g] += overlap if a == first + t else 0.0
                for place in range(members.starts[g], members.starts[g + 1]):
                    summed[g] += scores[t, members.items[place]]
            set_scaled(scores[t][:groups], 1.0, summed)
        for g in range(groups):
            absorbed[g] /= mass[g] + 1e-300
    # A lone sample's variance has a floor and a permutation test. Only what samples share is uncertain.
    shared = 1e-300
    for g in range(len(members.starts) - 1):
        shared += mass[g] ** 2 if members.starts[g + 1] - members.starts[g] > 1 else 0.0
    raw.robust_df[model] = rank**2 / shared
    for g in range(groups):
        left = max(1 - absorbed[g], 1e-8)
        absorbed[g] = np.sqrt(left + mass[g] / rank) / left
    for t in range(rank):
        row = scores[t][:groups]
        for g in range(groups):
            row[g] *= absorbed[g]
        for u in range(t + 1):
            raw.robust[model, t, u] = raw.robust[model, u, t] = dot(row, scores[u])


@inner
def _inflation(omitted: Omitted, direction: Floats, columns: Floats, targets: Ints) -> float:
    """How many times the omitted effects multiply the variance along a direction. At least 1."""
    total = 0.0
    for m in range(len(omitted.modes)):
        total += dot(omitted.modes[m], direction) ** 2
    for j in targets:
        total -= omitted.per_column * dot(columns[j], direction) ** 2
    exposure = omitted.floor + total / (dot(direction, direction) + 1e-300)  # 1 for an average direction
    return 1 + omitted.share * max(exposure - 1, 0.0)


@inlined
def _centre(values: Floats, stratum: Ints) -> None:
    sums = np.zeros((2, len(values)))
    for i in range(len(values)):
        sums[0, stratum[i]] += values[i]
        sums[1, stratum[i]] += 1
    for i in range(len(values)):
        values[i] -= sums[0, stratum[i]] / sums[1, stratum[i]]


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
    compress(residual)
    set_scaled(fitted, 0.0, fitted)
    for a in range(len(targets)):
        add_scaled(fitted, dot(targets[a], residual), targets[a])
    normal = normal_deviance(fitted, residual)
    add_scaled(fitted, -(len(targets) - 1) / (free + len(targets) - 1), residual)  # as in _variance_by_others
    kept = 1 / normal_deviance(fitted, residual)
    _centre(fitted, stratum)
    return free * np.expm1(normal * kept * permutation_deviance(fitted, residual))


@kernel
def fit_least_squares(
    batch: Batch,
    outcomes: Floats,
    noise: Floats,
    stratum: Ints,
    omitted: Omitted,
    permuted_from: float,
    raw: Raw,
) -> None:
    """`outcomes` has one row for each model, or one for all, orthogonal to the base.

    A model whose classical F exceeds `permuted_from` also gets its tail by permutation, along the
    direction in which its targets fit the outcome. `noise` holds the values to permute, over the root of
    their degrees of freedom. If it is empty, they are the model's own residuals without its targets.
    """
    n = outcomes.shape[1]
    basis, loadings, ridge = _new_basis(batch), np.empty(batch.most), np.zeros((batch.most, batch.most))
    residual, fitted, scores = np.empty(n), np.empty(n), np.empty((batch.targets.shape[1], n))
    for model in range(len(batch.targets)):
        first, size = _extend_basis(batch, model, basis, loadings, ridge, raw)
        if size == first:
            continue
        set_scaled(residual, 1.0, outcomes[model % len(outcomes)])
        for a in range(len(batch.base), size):
            coordinate = dot(basis[a], residual)
            add_scaled(residual, -coordinate, basis[a])
            if a >= first:
                raw.effect[model, a - first] = coordinate
        raw.dispersion[model] = dot(residual, residual) / (n - size)
        if batch.sandwich:  # which counts an outlier where it matters, so the classical floor need not
            bulk, most = 0.0, _CLIPPED**2 * raw.dispersion[model]
            for i in range(n):
                bulk += min(residual[i] ** 2, most)
            raw.dispersion[model] = bulk / (n - size)
            for a in range(first, size):
                row, score = basis[a], scores[a - first]
                for i in range(n):
                    score[i] = row[i] * residual[i]
            _sandwich(basis, first, size, scores, batch.members, model, raw)

        effect, unshared = raw.effect[model], 1 - batch.own_variance * raw.triangle[model, 0, 0] ** 2
        permuted = dot(effect, effect) > permuted_from * (size - first) * raw.dispersion[model] * unshared
        if permuted or omitted.share > 0 or size - first > 1:
            combine(basis[first:], size - first, effect, fitted)
            raw.inflation[model] = _inflation(omitted, fitted, batch.columns, batch.targets[model])
        if size - first > 1 and len(batch.members.items) == 0:
            raw.ceiling[model] = _variance_by_others(fitted, residual, size - first, n - size)
        if permuted:
            raw.permuted[model] = _permuted(basis[first:size], fitted, residual, noise, stratum, n - size)


@inner
def _cox_scores(outcome: Outcome, curve: Curve, direction: Floats, means: Floats, scores: Floats) -> None:
    """Each sample's share of the score along `direction` (Lin and Wei's residuals, with Efron's ties)."""
    risk_means(outcome, curve, direction, means)
    spread_over_risk_sets(outcome, curve, means, scores)
    for i in range(len(scores)):
        scores[i] += direction[i] * curve.residual[i]
    e = 0
    while e < len(outcome.share):
        tied, total = 0, 0.0
        while e + tied < len(outcome.share) and outcome.upto[e + tied] == outcome.upto[e]:
            total += means[e + tied]
            tied += 1
        for back in range(tied):
            scores[outcome.order[outcome.upto[e] - back]] -= total / tied
        e += tied


@kernel
def fit_likelihoods(
    batch: Batch,
    outcome: Outcome,
    omitted: Omitted,
    start: Floats,
    firth: bool,
    critical: float,
    null_residuals: Floats,
    raw: Raw,
) -> None:
    """`start` is a linear predictor to start from. With `critical` above 0, adds profile limits.

    If `null_residuals` has rows, it only fills them: with each model's score residuals without its targets.
    """
    n, most = len(start), batch.most
    basis, work = _new_basis(batch), new_work(outcome, most)
    beta, trial, direction = np.empty(most), np.empty(most), np.empty(most)
    scores = np.empty((batch.targets.shape[1], n))
    curve, factor = work.curve, work.factor
    for a in range(len(batch.base)):
        set_scaled(work.ridge[a][: len(batch.base)], 1.0, batch.base_precision[a])
    for model in range(len(batch.targets)):
        first, size = _extend_basis(batch, model, basis, trial, work.ridge, raw)
        if size == first:
            continue
        for a in range(size):
            beta[a] = dot(basis[a], start) if a < first or not firth else 0.0
        if len(null_residuals):
            # A fit needs one term, which for Cox may have to be a target held at zero.
            beta[first] = 0.0
            null = maximise(outcome, basis, max(first, 1), first, beta, firth, 1e-8, work)
            raw.loglik[model], raw.dispersion[model] = null, mean_size(curve.weight)
            set_scaled(null_residuals[model], 1.0 if np.isfinite(null) else np.nan, curve.residual)
            continue
        null = maximise(outcome, basis, size, first, beta, firth, 1e-6, work) if firth else 0.0
        top = maximise(outcome, basis, size, size, beta, firth, 1e-8 if firth else 1e-13, work)
        if firth and not 2 * (top - null) < _WORTH_A_SECOND_START:
            # Near separation Firth's likelihood can have several peaks. A low one overstates the evidence.
            for a in range(size):
                trial[a] = beta[a] if a < first else 0.0
            null = np.fmax(null, maximise(outcome, basis, size, first, trial, firth, 1e-6, work))
            top = maximise(outcome, basis, size, size, beta, firth, 1e-8, work)
        if np.isnan(top + null):
            raw.status[model] = NOT_CONVERGED
            continue
        raw.loglik[model] = top
        raw.dispersion[model] = 1.0
        triangle = raw.triangle[model]
        for a in range(first, size):
            if not factor[a, a] > 1e-4:
                raw.status[model] = NO_MAXIMUM
            for t in range(triangle.shape[1]):
                triangle[a - first, t] *= factor[a, a]
            raw.effect[model, a - first] = factor[a, a] * beta[a]
            for b in range(a + 1, size):
                add_scaled(triangle[a - first], factor[b, a], triangle[b - first])
                raw.effect[model, a - first] += factor[b, a] * beta[b]
        if raw.status[model] != OK:
            continue

        if not firth and (batch.sandwich or omitted.share > 0):
            whiten_design(basis, size, work)
        if omitted.share > 0:
            apply_hessian(outcome, curve, work.rows[size - 1], work.scratch)
            raw.inflation[model] = _inflation(omitted, work.scratch, batch.columns, batch.targets[model])
        if batch.sandwich:
            lone = 0.0
            for a in range(first, size):
                row, score = work.rows[a], scores[a - first]
                if outcome.code == COX:
                    _cox_scores(outcome, curve, row, work.scratch, score)
                else:
                    for i in range(n):
                        score[i] = row[i] * curve.residual[i]
                for g in range(len(batch.members.starts) - 1 if firth else 0):
                    i = batch.members.items[batch.members.starts[g]]
                    if batch.members.starts[g + 1] - batch.members.starts[g] == 1:
                        # A lone binary outcome's variance follows from its mean, as without clusters.
                        score[i], lone = 0.0, lone + curve.weight[i] * row[i] ** 2 / (size - first)
            if outcome.code != COX:
                for i in range(n):
                    work.scratch[i] = np.sqrt(curve.weight[i])
                spread = dot(curve.residual, curve.residual) / dot(work.scratch, work.scratch)
                raw.dispersion[model] = spread * n / (n - size)
                for a in range(size):
                    row = work.rows[a]
                    for i in range(n):
                        row[i] *= work.scratch[i]
            _sandwich(
                basis if outcome.code == COX else work.rows, first, size, scores, batch.members, model, raw
            )
            for t in range(size - first):
                raw.robust[model, t, t] += lone

        if critical > 0:
            goal, ratio = critical * np.sqrt(raw.inflation[model]), 2 * max(top - null, 0.0)
            raw.ratio[model] = ratio / raw.inflation[model]
            if batch.sandwich:  # Wallace's form of the t quantile
                df = max(min(raw.robust_df[model], len(batch.members.starts) - 2), 1.0)
                variance = max(raw.inflation[model], raw.robust[model, 0, 0])
                goal = np.sqrt(variance * df * np.expm1(critical**2 / (df - 0.5)))
                raw.ratio[model] = (df - 0.5) * np.log1p(ratio / variance / df)
            pivot, root = factor[size - 1, size - 1], np.sqrt(ratio)
            for a in range(size):
                direction[a] = 1.0 if a == size - 1 else 0.0
            solve_upper(factor, size, direction)
            for side in range(2):
                set_scaled(direction[:size], -1.0, direction)
                limit = profile_limit(
                    outcome, basis, size, beta, firth, top, direction, goal, root, trial, work
                )
                raw.limits[model, side] = limit * pivot
