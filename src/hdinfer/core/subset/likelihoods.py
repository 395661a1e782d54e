"""Many small GLM or Cox fits, with their sandwich variances and likelihood-ratio intervals."""

import numpy as np

from ...tuning import Tuning
from ..arrays import Floats
from ..families import BINOMIAL, Outcome, likelihood_of
from ..jit import kernel
from ..linalg import add_scaled, dot, set_scaled, solve_upper
from ..newton import maximise, new_buffers, profile_limit, whiten_design
from ..permutation import mean_size
from ..strata import centre_within, shares_within
from .basis import (
    NO_MAXIMUM,
    NOT_CONVERGED,
    OK,
    Batch,
    BatchFits,
    extend_basis,
    new_basis,
    sum_sandwich,
)

_WORTH_A_SECOND_START, _LARGEST_EFFECT = 2.5, Tuning.largest_effect


@kernel
def fit_likelihoods(
    batch: Batch,
    outcome: Outcome,
    start: Floats,
    firth: bool,
    critical: float,
    null_residuals: Floats,
    raw: BatchFits,
) -> None:
    """`start` is a linear predictor to start from. With `critical` above 0, adds profile limits.

    If `null_residuals` has rows, it only fills them: with each model's score residuals without its targets.
    """
    n, most, firth = len(start), batch.most, firth and likelihood_of(outcome).HAS_RATIO
    penalised = firth and likelihood_of(outcome).HAS_FIRTH
    basis, work = new_basis(batch), new_buffers(outcome, most)
    beta, trial, direction = np.empty(most), np.empty(most), np.empty(most)
    scores = np.empty((batch.targets.shape[1], n))
    curve, factor, shares = work.curve, work.factor, np.zeros(n)
    for a in range(len(batch.base)):
        set_scaled(work.ridge[a][: len(batch.base)], 1.0, batch.base_precision[a])
    for model in range(len(batch.targets)):
        first, size = extend_basis(batch, model, basis, trial, work.ridge, raw)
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
        if penalised and not 2 * (top - null) < _WORTH_A_SECOND_START:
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

        whitened = penalised and outcome.code == BINOMIAL  # for the penalty's sake
        if not whitened and batch.sandwich:
            whiten_design(basis, size, work)
        if batch.sandwich:
            lone = 0.0
            if batch.absorbed and not outcome.profiled:
                shares = shares_within(curve.weight, batch.stratum)
                centre_within(work.rows[:size], shares, batch.stratum)
            for a in range(first, size):
                row, score = work.rows[a], scores[a - first]
                likelihood_of(outcome).sample_scores(outcome, curve, row, work.scratch, score)
                for i in range(len(batch.clusters) if firth and not len(outcome.weights) else 0):
                    if batch.cluster_sizes[batch.clusters[i]] == 1:
                        # A lone binary outcome's variance follows from its mean, as without clusters.
                        score[i], lone = 0.0, lone + curve.weight[i] * row[i] ** 2 / (size - first)
            if not outcome.profiled:
                for i in range(n):
                    work.scratch[i] = np.sqrt(curve.weight[i])
                spread = dot(curve.residual, curve.residual) / dot(work.scratch, work.scratch)
                raw.dispersion[model] = spread * n / (n - batch.absorbed - size)
                for a in range(size):
                    row = work.rows[a]
                    for i in range(n):
                        row[i] *= work.scratch[i]
            sum_sandwich(
                basis if outcome.profiled else work.rows, first, size, scores, shares, batch, model, raw
            )
            for t in range(size - first):
                raw.robust[model, t, t] += lone

        if firth and critical > 0:
            goal, ratio = critical, 2 * max(top - null, 0.0)
            raw.ratio[model] = ratio
            if batch.sandwich:  # Wallace's form of the t quantile
                df = max(min(raw.robust_df[model], (len(batch.cluster_sizes) or n) - 1), 1.0)
                variance = max(1.0, raw.robust[model, 0, 0])
                goal = np.sqrt(variance * df * np.expm1(critical**2 / (df - 0.5)))
                raw.ratio[model] = (df - 0.5) * np.log1p(ratio / variance / df)
            pivot, root = factor[size - 1, size - 1], np.sqrt(ratio)
            for a in range(size):
                direction[a] = 1.0 if a == size - 1 else 0.0
            solve_upper(factor, size, direction)
            # Firth's penalty falls with the information. It would set an outer limit where the data set none,
            # as when every carrier of a variant is a case. So up to the largest effect it may not fall.
            outer, largest = int(beta[size - 1] > 0), _LARGEST_EFFECT * raw.triangle[model, 0, 0]
            for search in range(2 + penalised):
                side = search if search < 2 else outer
                if search == 2 and abs(raw.limits[model, outer]) <= largest:
                    break
                set_scaled(direction[:size], np.sign(direction[size - 1]) * (2 * side - 1), direction)
                held = pivot * (search == outer and penalised)
                limit = pivot * profile_limit(
                    outcome, basis, size, beta, firth, top, direction, goal, root, held, trial, work
                )
                raw.limits[model, side] = limit if search < 2 else np.sign(limit) * max(abs(limit), largest)
