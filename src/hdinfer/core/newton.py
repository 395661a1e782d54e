"""Newton fits of one small GLM or Cox model, with an optional ridge or Firth's penalty."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .families import BINOMIAL, Derivatives, Outcome, evaluate, likelihood_of, new_derivatives
from .jit import inlined, inner, kernel
from .linalg import add_scaled, cholesky, combine, dot, set_scaled, solve_lower, solve_upper

_MAX_EVALUATIONS = 200
_MAX_STEP = 12.0  # the most that one step may move any sample's linear predictor


class FitBuffers(NamedTuple):
    """Buffers for one fit at a time. After `maximise` they describe the last point evaluated."""

    curve: Derivatives
    eta: Floats
    scratch: Floats
    rows: Floats  # scratch; with Firth's penalty, L^-1 times the design
    factor: Floats  # L, the Cholesky factor of the information
    score: Floats  # L^-1 times the gradient
    gradient: Floats
    last_gradient: Floats
    direction: Floats
    step: Floats
    ridge: Floats  # the coefficients' prior precision matrix


@kernel
def new_buffers(outcome: Outcome, most: int) -> FitBuffers:
    n = len(outcome.y)
    matrices = np.empty((most, n)), np.empty((most, most))
    v, ridge = np.zeros((5, most)), np.zeros((most, most))
    return FitBuffers(
        new_derivatives(outcome), np.empty(n), np.empty(n), *matrices, v[0], v[1], v[2], v[3], v[4], ridge
    )


@inner
def whiten_design(design: Floats, size: int, work: FitBuffers) -> None:
    """Set `work.rows` to L^-1 times the design: directions with unit information."""
    for a in range(size):
        pivot = work.factor[a, a]
        inverse = 1 / pivot if pivot > 0 else 0.0
        set_scaled(work.rows[a], inverse, design[a])
        for b in range(a):
            add_scaled(work.rows[a], -inverse * work.factor[a, b], work.rows[b])


@inlined
def _differentiate(
    outcome: Outcome, design: Floats, size: int, beta: Floats, firth: bool, work: FitBuffers
) -> float:
    """The penalised log-likelihood at beta. Fills the factor and the score."""
    curve, scratch, factor = work.curve, work.scratch, work.factor
    n = len(scratch)
    combine(design, size, beta, work.eta)
    value = evaluate(outcome, work.eta, curve)
    for a in range(size):
        row = design[a]
        likelihood_of(outcome).weigh(outcome, curve, row, scratch)
        for b in range(a + 1):
            factor[a, b] = dot(scratch, design[b])
        if outcome.profiled:
            gross = factor[a, a]
            likelihood_of(outcome).profiled_parts(outcome, curve, row, work.rows[a])
            for b in range(a + 1):
                factor[a, b] -= dot(work.rows[a][: outcome.profiled], work.rows[b])
            if factor[a, a] < 1e-12 * gross:  # constant within every risk set, or for all
                factor[a, a] = 0.0
        add_scaled(factor[a][: a + 1], 1.0, work.ridge[a])
        work.gradient[a] = -dot(work.ridge[a][:size], beta)
        value += work.gradient[a] * beta[a] / 2
    cholesky(factor, size)

    set_scaled(scratch, 1.0, curve.residual)
    if likelihood_of(outcome).HAS_FIRTH and firth and outcome.code == BINOMIAL:
        whiten_design(design, size, work)
        pull = curve.spare[0]
        for i in range(n):
            residual = curve.residual[i] / outcome.weights[i] if len(outcome.weights) else curve.residual[i]
            pull[i] = curve.weight[i] * (0.5 - outcome.y[i] + residual)
        for a in range(size):
            value += np.log(factor[a, a])
            row = work.rows[a]
            for i in range(n):
                scratch[i] += pull[i] * row[i] ** 2
    for a in range(size):
        work.score[a] = work.gradient[a] = dot(design[a], scratch) + work.gradient[a]
    solve_lower(factor, size, work.score)
    return value


@inlined
def _choose_step(work: FitBuffers, free: int, last_length: float) -> None:
    """Newton's step, with a BFGS correction from the last one if that had a length.

    The information leaves out the curvature of Firth's penalty, and near separation that matters.
    """
    step, gradient, change, direction = work.step, work.gradient, work.last_gradient, work.direction
    bend, along = 0.0, 0.0
    if last_length > 0:
        add_scaled(change[:free], -1.0, gradient)
        bend = dot(step[:free], change)
        along = dot(step[:free], gradient)
    ratio = along / bend if bend > 0 else 0.0
    for a in range(free):
        direction[a] = gradient[a] - ratio * change[a] if bend > 0 else gradient[a]
    solve_lower(work.factor, free, direction)
    solve_upper(work.factor, free, direction)
    carried = ratio * last_length - dot(change[:free], direction) / bend if bend > 0 else 0.0
    if last_length > 0 and not bend > 0 and along > 0:  # still climbing, and ever more steeply
        carried = 2 * last_length
    for a in range(free):
        step[a] = direction[a] + (carried * step[a] if carried != 0 else 0.0)
        change[a] = gradient[a]


@kernel
def maximise(
    outcome: Outcome,
    design: Floats,
    size: int,
    free: int,
    beta: Floats,
    firth: bool,
    tolerance: float,
    work: FitBuffers,
) -> float:
    """Maximise over the first `free` of `size` coefficients, in place. Returns the maximum, or NaN.

    Stops once the squared distance to the maximum, in standard errors, is below `tolerance`, and
    takes that last step on trust.
    """
    step = work.step
    best, length, slope = -np.inf, 0.0, 0.0
    for _ in range(_MAX_EVALUATIONS):
        value = _differentiate(outcome, design, size, beta, firth, work)
        gain = value - best
        if length > 0 and not gain >= 0.1 * length * slope - 1e-13 * abs(best):
            # Back off to the top of the parabola through the last good point and this one.
            shorter = 0.25 * length
            if np.isfinite(gain):
                shorter = max(0.1 * length, slope * length**2 / (2 * (slope * length - gain)))
            add_scaled(beta[:free], shorter - length, step)
            length = shorter
            continue
        if not np.isfinite(value):
            return np.nan
        distance = dot(work.score[:free], work.score)
        _choose_step(work, free, length if likelihood_of(outcome).HAS_FIRTH and firth else 0.0)
        best, slope = value, dot(step[:free], work.gradient)
        length = 1.0
        if slope > max(tolerance, 1e-3):
            combine(design, free, step, work.scratch)
            for i in range(len(work.scratch)):
                length = min(length, _MAX_STEP / abs(work.scratch[i]))
        add_scaled(beta[:free], length, step)
        if max(slope, distance) < tolerance:
            return value + slope / 2
    return np.nan


@inlined
def profile_limit(
    outcome: Outcome,
    design: Floats,
    size: int,
    beta: Floats,
    firth: bool,
    top: float,
    direction: Floats,
    goal: float,
    null_root: float,
    pivot: float,
    trial: Floats,
    work: FitBuffers,
) -> float:
    """The last coefficient's value at which the root of the likelihood ratio reaches `goal`.

    `direction` is how all the coefficients move over one standard error, towards the wanted side.
    `null_root`, the root at zero, brackets the search, so the interval always agrees with the test.
    The coefficient's own share of Firth's penalty, the log root of its information, is at least log `pivot`.
    """
    last = size - 1
    inside, outside = 0.0, np.inf  # in standard errors from the estimate
    to_zero = -beta[last] / direction[last]
    if to_zero > 0:
        inside, outside = (to_zero, np.inf) if null_root < goal else (0.0, to_zero)
    reached, distance = 0.0, goal
    set_scaled(trial[:size], 1.0, beta)
    for _ in range(40):
        if not inside < distance < outside:
            distance = (inside + outside) / 2 if outside < np.inf else 1.2 * inside
        add_scaled(trial[:size], distance - reached, direction)
        reached = distance
        value = maximise(outcome, design, size, last, trial, firth, 0.01, work)
        waived = np.log(max(pivot / work.factor[last, last], 1.0))
        root = np.sqrt(2 * max(top - value - waived, 1e-12))
        if np.isnan(value):
            set_scaled(trial[:size], 1.0, beta)
            reached, outside = 0.0, distance
            continue
        slope = (-work.score[last] * work.factor[last, last] * direction[last] - waived / distance) / root
        change = min((goal - root) / slope, distance) if slope > 0 and root > goal / 4 else distance
        if abs(root - goal) < 0.02 and inside <= distance + change <= outside:
            return beta[last] + (distance + change) * direction[last]
        inside, outside = (distance, outside) if root < goal else (inside, distance)
        if outside - inside < 1e-3:
            break
        distance += change
    return (
        beta[last] + (min(outside, inside + 1e-3) + inside) / 2 * direction[last]
        if outside < np.inf
        else outside * direction[last]
    )


class SmallFit(NamedTuple):
    loglik: float  # penalised; NaN if the fit failed
    beta: Floats
    work: FitBuffers


def fit_small(
    outcome: Outcome,
    design: Floats,
    start: Floats | None = None,
    ridge: Floats | None = None,
    firth: bool = False,
    tolerance: float = 1e-10,
    fixed: int = 0,
) -> SmallFit:
    """Fit one model whose terms are the rows of `design`.

    There may be none. The last `fixed` keep their start.
    """
    size = len(design)
    work = new_buffers(outcome, max(size, 1))
    beta = np.zeros(size) if start is None else np.array(start)
    if size == 0:
        work.eta[:] = 0
        return SmallFit(evaluate(outcome, work.eta, work.curve), beta, work)
    if ridge is not None:
        np.fill_diagonal(work.ridge, ridge)
    design = np.ascontiguousarray(design)
    return SmallFit(maximise(outcome, design, size, size - fixed, beta, firth, tolerance, work), beta, work)
