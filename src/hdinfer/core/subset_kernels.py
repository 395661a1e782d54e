"""Kernels that fit many small regressions, each on a shared base, its own adjusters, and its targets.

Each model's columns are made orthonormal with the targets last. That drops collinear columns, and
leaves the targets' part of the fit in coordinates whose classical covariance is the identity.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Lists
from .families import COX, Curve, Outcome, apply_hessian, risk_means, spread_over_risk_sets
from .jit import inner, kernel
from .linalg import add_scaled, append_orthonormal, dot, set_scaled, solve_upper
from .newton import maximise, new_work, profile_limit, whiten_design

OK, NOT_IDENTIFIED, NOT_CONVERGED, NO_MAXIMUM = range(4)
_WORTH_A_SECOND_START = 2.5


class Batch(NamedTuple):
    columns: Floats
    base: Floats  # orthonormal
    targets: Ints  # (models, t)
    adjusters: Lists  # per model; those that do not fit in `most` are dropped from the end
    most: int  # terms in any model
    members: Lists  # each cluster's samples; no rows without clusters
    sandwich: bool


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
    ratio: Floats  # the likelihood-ratio statistic
    limits: Floats  # (models, 2): the profile interval, in the last orthonormal coordinate
    size: Ints
    rank: Ints
    status: Ints

    @classmethod
    def empty(cls, models: int, t: int) -> "Raw":
        triangle, robust = np.zeros((2, models, t, t))
        df, dispersion, ratio = np.zeros((3, models))
        size, rank, status = np.zeros((3, models), np.int64)
        effect, inflation, limits = np.zeros((models, t)), np.ones(models), np.zeros((models, 2))
        return cls(effect, triangle, robust, df, dispersion, inflation, ratio, limits, size, rank, status)


@inner
def _new_basis(batch: Batch) -> Floats:
    basis = np.empty((batch.most, batch.base.shape[1]))
    for a in range(len(batch.base)):
        set_scaled(basis[a], 1.0, batch.base[a])
    return basis


@inner
def _extend_basis(batch: Batch, model: int, basis: Floats, loadings: Floats, raw: Raw) -> tuple[int, int]:
    """Append the model's adjusters and targets to the base. Returns where the targets start and end."""
    targets = batch.targets[model]
    size = len(batch.base)
    for place in range(batch.adjusters.starts[model], batch.adjusters.starts[model + 1]):
        k = batch.adjusters.items[place]
        wanted = size + len(targets) < batch.most
        for j in targets:
            wanted &= j != k
        if wanted:
            size += append_orthonormal(basis, size, batch.columns[k], loadings)
    first = size
    if first + len(targets) <= batch.most:
        for t in range(len(targets)):
            size += append_orthonormal(basis, size, batch.columns[targets[t]], loadings)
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
    raw.robust_df[model] = rank**2 / dot(mass, mass)
    for g in range(groups):
        left = max(1 - absorbed[g], 1e-8)
        absorbed[g] = np.sqrt(left + (mass[g] if groups == n else mass[g] / rank)) / left
    for t in range(rank):
        row = scores[t][:groups]
        for g in range(groups):
            row[g] *= absorbed[g]
        for u in range(t + 1):
            raw.robust[model, t, u] = raw.robust[model, u, t] = dot(row, scores[u])


@kernel
def fit_least_squares(batch: Batch, y: Floats, raw: Raw) -> None:
    """`y` is orthogonal to the base."""
    n = len(y)
    basis, loadings, residual = _new_basis(batch), np.empty(batch.most), np.empty(n)
    scores = np.empty((batch.targets.shape[1], n))
    for model in range(len(batch.targets)):
        first, size = _extend_basis(batch, model, basis, loadings, raw)
        if size == first:
            continue
        set_scaled(residual, 1.0, y)
        for a in range(len(batch.base), size):
            coordinate = dot(basis[a], residual)
            add_scaled(residual, -coordinate, basis[a])
            if a >= first:
                raw.effect[model, a - first] = coordinate
        raw.dispersion[model] = dot(residual, residual) / (n - size)
        if batch.sandwich:
            for a in range(first, size):
                row, score = basis[a], scores[a - first]
                for i in range(n):
                    score[i] = row[i] * residual[i]
            _sandwich(basis, first, size, scores, batch.members, model, raw)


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


@inner
def _exposure(omitted: Omitted, direction: Floats, columns: Floats, targets: Ints) -> float:
    """The omitted effects' variance along a direction, where 1 is their average over all directions."""
    total = 0.0
    for m in range(len(omitted.modes)):
        total += dot(omitted.modes[m], direction) ** 2
    for j in targets:
        total -= omitted.per_column * dot(columns[j], direction) ** 2
    return omitted.floor + total / dot(direction, direction)


@kernel
def fit_likelihoods(
    batch: Batch, outcome: Outcome, omitted: Omitted, start: Floats, firth: bool, critical: float, raw: Raw
) -> None:
    """`start` is a linear predictor to start from. With `critical` above 0, adds profile limits."""
    n, most = len(start), batch.most
    basis, work = _new_basis(batch), new_work(outcome, most)
    beta, trial, direction = np.empty(most), np.empty(most), np.empty(most)
    scores = np.empty((batch.targets.shape[1], n))
    curve, factor = work.curve, work.factor
    for model in range(len(batch.targets)):
        first, size = _extend_basis(batch, model, basis, trial, raw)
        if size == first:
            continue
        for a in range(size):
            beta[a] = dot(basis[a], start) if a < first or not firth else 0.0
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
        raw.ratio[model] = 2 * max(top - null, 0.0)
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
            exposure = 0.0
            for a in range(first, size):
                apply_hessian(outcome, curve, work.rows[a], work.scratch)
                exposure += _exposure(omitted, work.scratch, batch.columns, batch.targets[model])
            raw.inflation[model] += omitted.share * max(exposure / (size - first) - 1, 0.0)
        if batch.sandwich:
            for a in range(first, size):
                row, score = work.rows[a], scores[a - first]
                if outcome.code == COX:
                    _cox_scores(outcome, curve, row, work.scratch, score)
                else:
                    for i in range(n):
                        score[i] = row[i] * curve.residual[i]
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

        if critical > 0:
            goal = critical * np.sqrt(raw.inflation[model])
            pivot, root = factor[size - 1, size - 1], np.sqrt(raw.ratio[model])
            for a in range(size):
                direction[a] = 1.0 if a == size - 1 else 0.0
            solve_upper(factor, size, direction)
            for side in range(2):
                set_scaled(direction[:size], -1.0, direction)
                limit = profile_limit(
                    outcome, basis, size, beta, firth, top, direction, goal, root, trial, work
                )
                raw.limits[model, side] = limit * pivot
