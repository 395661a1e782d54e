"""The proportional-odds likelihood, P(y <= k) = expit(threshold k - eta), with the thresholds maximised out.

A sample between the thresholds b < a has the probability expit(a - eta) expit(eta - b) (1 - exp(b - a)): two
logistic terms, and one for the gap. The thresholds' information is tridiagonal. Its Cholesky factor stays in
the curve, with the diagonal in `inverse_total` and the band below in `running`.
"""

import numpy as np

from ..arrays import Floats
from ..jit import inlined, inner
from . import independent
from .outcome import Derivatives, Outcome

_MOST_STEPS, _TOLERANCE = 200, 1e-13
_FURTHEST = 250.0  # a predictor this far from the mean is past any fit

HAS_FIRTH = HAS_RATIO = False
weigh = independent.weigh


@inner
def _solve_lower(curve: Derivatives, values: Floats) -> None:
    for k in range(len(curve.inverse_total)):
        values[k] = (values[k] - (curve.running[k] * values[k - 1] if k else 0.0)) / curve.inverse_total[k]


@inner
def _solve_upper(curve: Derivatives, values: Floats) -> None:
    last = len(curve.inverse_total) - 1
    for k in range(last, -1, -1):
        rest = values[k] - (curve.running[k + 1] * values[k + 1] if k < last else 0.0)
        values[k] = rest / curve.inverse_total[k]


@inlined
def _at_thresholds(
    outcome: Outcome, curve: Derivatives, thresholds: Floats, sizes: Floats, step: Floats
) -> float:
    """Fill in the curve and the thresholds' gradient. `spare[1]` gets each sample's upper score."""
    count, odds, upper_score = outcome.profiled, curve.spare[0], curve.spare[1]
    diagonal, band, bounds = curve.inverse_total, curve.running, curve.spare[2]
    for k in range(count):
        bounds[k], step[k], diagonal[k], band[k] = np.exp(-thresholds[k]), 0.0, 1e-12, 0.0
    loglik, product = 0.0, 1.0
    for i in range(len(outcome.y)):
        k, weight = int(outcome.y[i]), outcome.weights[i] if len(outcome.weights) else 1.0
        over = odds[i] * bounds[k] if k < count else 0.0
        under = 1 / (odds[i] * bounds[k - 1]) if k else 0.0
        not_over, not_under = 1 / (1 + over), 1 / (1 + under)
        upper_score[i], below = weight * over * not_over, weight * under * not_under
        curve.residual[i], curve.risk[i] = below - upper_score[i], upper_score[i] * not_over
        curve.weight[i] = curve.risk[i] + below * not_under
        if k < count:
            step[k] += upper_score[i]
            diagonal[k] += curve.risk[i]
        if k:
            step[k - 1] -= below
            diagonal[k - 1] += below * not_under
        product *= not_over * not_under
        if len(outcome.weights) or product < 1e-100:  # one logarithm serves many unweighted samples
            loglik, product = loglik + weight * np.log(product), 1.0
    for k in range(1, count):
        if not thresholds[k] > thresholds[k - 1]:
            return -np.inf
        bounds[k] = pull = 1 / np.expm1(thresholds[k] - thresholds[k - 1])
        loglik -= sizes[k] * np.log1p(pull)
        step[k] += sizes[k] * pull
        step[k - 1] -= sizes[k] * pull
        band[k] = -sizes[k] * pull * (1 + pull)
        diagonal[k] -= band[k]
        diagonal[k - 1] -= band[k]
    bounds[0] = bounds[count] = 0.0
    for k in range(count):
        band[k] /= diagonal[k - 1] if k else 1.0
        diagonal[k] = np.sqrt(max(diagonal[k] - band[k] ** 2, 1e-12))
    return float(loglik + np.log(product))


@inner
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    """Newton's method for the thresholds starts afresh, so that no result depends on an earlier fit."""
    n, count = len(eta), outcome.profiled
    rows = np.zeros((4, count + 1))
    sizes, thresholds, step, last_step = rows[0], rows[1], rows[2], rows[3]
    total, mean, variance, below = 0.0, 0.0, 0.0, 0.0
    for i in range(n):
        mean += eta[i] / n
    for i in range(n):
        if not abs(eta[i] - mean) < _FURTHEST:
            return -np.inf
        weight = outcome.weights[i] if len(outcome.weights) else 1.0
        curve.spare[0, i], variance = np.exp(eta[i] - mean), variance + (eta[i] - mean) ** 2 / n
        sizes[int(outcome.y[i])] += weight
        total += weight
    stretch = np.sqrt(1 + 0.35 * variance)
    for k in range(count):
        below += sizes[k]
        thresholds[k] = stretch * np.log(below / (total - below))
    best = -np.inf
    for _ in range(_MOST_STEPS):
        loglik = _at_thresholds(outcome, curve, thresholds, sizes, step)
        if not loglik >= best - 1e-12 * abs(best):
            for k in range(count):
                last_step[k] /= 2
                thresholds[k] -= last_step[k]
            continue
        _solve_lower(curve, step)
        best, distance, longest = loglik, 0.0, 0.0
        for k in range(count):
            distance += step[k] ** 2
        if distance < _TOLERANCE:
            return loglik
        _solve_upper(curve, step)
        for k in range(count):
            longest = max(longest, abs(step[k]))
        for k in range(count):
            last_step[k] = step[k] * min(1.0, 3 * stretch / longest)
            thresholds[k] += last_step[k]
    return -np.inf


@inner
def profiled_parts(outcome: Outcome, curve: Derivatives, values: Floats, parts: Floats) -> None:
    """The information that `values` share with the thresholds, in coordinates in which theirs is 1."""
    sums = curve.spare[3]
    for k in range(outcome.profiled + 2):
        sums[k] = 0.0
    for i in range(len(values)):
        sums[int(outcome.y[i]) + 1] += curve.risk[i] * values[i]
        sums[int(outcome.y[i])] += (curve.weight[i] - curve.risk[i]) * values[i]
    for k in range(outcome.profiled):
        parts[k] = sums[k + 1]
    _solve_lower(curve, parts)


@inner
def _shifts(outcome: Outcome, curve: Derivatives, parts: Floats) -> Floats:
    """How far the thresholds move with these parts. A level k lies between the places k and k + 1."""
    shifts = curve.spare[3]
    shifts[0] = shifts[outcome.profiled + 1] = 0.0
    for k in range(outcome.profiled):
        shifts[k + 1] = parts[k]
    _solve_upper(curve, shifts[1:])
    return np.asarray(shifts)


@inner
def spread_parts(outcome: Outcome, curve: Derivatives, parts: Floats, sums: Floats) -> None:
    shifts = _shifts(outcome, curve, parts)
    for i in range(len(outcome.y)):
        k = int(outcome.y[i])
        sums[i] = curve.risk[i] * shifts[k + 1] + (curve.weight[i] - curve.risk[i]) * shifts[k]


@inner
def sample_scores(
    outcome: Outcome, curve: Derivatives, direction: Floats, parts: Floats, scores: Floats
) -> None:
    profiled_parts(outcome, curve, direction, parts)
    shifts = _shifts(outcome, curve, parts)
    for i in range(len(scores)):
        k, weight = int(outcome.y[i]), outcome.weights[i] if len(outcome.weights) else 1.0
        upper = curve.spare[1, i] + weight * curve.spare[2, k]
        scores[i] = curve.residual[i] * (direction[i] - shifts[k]) + upper * (shifts[k + 1] - shifts[k])
