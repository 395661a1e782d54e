"""Cox's partial likelihood, with Efron's rule for ties, strata, delayed entry and sampling weights."""

import numpy as np

from ..arrays import Floats, Ints
from ..jit import inner
from . import independent
from .outcome import Derivatives, Outcome

HAS_FIRTH = HAS_RATIO = False
weigh = independent.weigh


@inner
def _running_sums(order: Ints, stratum: Ints, values: Floats, running: Floats) -> None:
    total, current = 0.0, stratum[order[0]]
    for place in range(len(order)):
        i = order[place]
        if stratum[i] != current:
            total, current = 0.0, stratum[i]
        total += values[i]
        running[place] = total
    running[len(order)] = 0.0


@inner
def _risk_sums(outcome: Outcome, curve: Derivatives, values: Floats, sums: Floats) -> None:
    """For each event, the sum of `values` over its risk set."""
    sets, running, waiting = outcome.risk_sets, curve.running, curve.spare[0]
    _running_sums(sets.order, outcome.stratum, values, running)
    if len(sets.entry_order):
        _running_sums(sets.entry_order, outcome.stratum, values, waiting)
    for e in range(len(sets.share)):
        share = sets.share[e]
        sums[e] = (1 - share) * running[sets.upto[e]] + share * running[sets.before[e]]
    for e in range(len(sets.share) if len(sets.entry_order) else 0):
        sums[e] -= waiting[sets.waiting[e]]


@inner
def profiled_parts(outcome: Outcome, curve: Derivatives, values: Floats, means: Floats) -> None:
    """For each event, the risk-weighted mean of `values` over its risk set, times its root."""
    for i in range(len(values)):
        means[i] = curve.risk[i] * values[i]
    _risk_sums(outcome, curve, means, means)
    for e in range(outcome.profiled):
        means[e] *= curve.inverse_total[e]


@inner
def _add_later_sums(order: Ints, stratum: Ints, jumps: Floats, risk: Floats, sums: Floats) -> None:
    total, current = 0.0, stratum[order[-1]]
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        if stratum[i] != current:
            total, current = 0.0, stratum[i]
        total += jumps[place]
        sums[i] += risk[i] * total


@inner
def spread_parts(outcome: Outcome, curve: Derivatives, values: Floats, sums: Floats) -> None:
    """For each sample, the sum of each event's value and root times the sample's share of its risk."""
    sets, running, waiting = outcome.risk_sets, curve.running, curve.spare[0]
    for place in range(len(running)):
        running[place] = waiting[place] = 0.0
    for e in range(len(sets.share)):
        jump = values[e] * curve.inverse_total[e]
        running[sets.upto[e]] += (1 - sets.share[e]) * jump
        running[sets.before[e]] += sets.share[e] * jump
        if len(sets.entry_order):
            waiting[sets.waiting[e]] -= jump
    for i in range(len(sets.order)):
        sums[i] = 0.0
    _add_later_sums(sets.order, outcome.stratum, running, curve.risk, sums)
    if len(sets.entry_order):
        _add_later_sums(sets.entry_order, outcome.stratum, waiting, curve.risk, sums)


@inner
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    y, offset, risk, roots = outcome.y, outcome.offset, curve.risk, outcome.risk_sets.roots
    top = -np.inf
    for i in range(len(y)):
        top = max(top, eta[i] + offset[i])
    loglik = 0.0
    for i in range(len(y)):
        weight = outcome.weights[i] if len(outcome.weights) else 1.0
        risk[i], curve.residual[i] = weight * np.exp(eta[i] + offset[i] - top), weight * y[i]
        loglik += curve.residual[i] * (eta[i] + offset[i] - top)
    _risk_sums(outcome, curve, risk, curve.inverse_total)
    # A sum from which the late entrants were taken has lost the digits below this.
    least = 1e-11 * curve.running[len(y) - 1] * (len(outcome.entry) > 0) + 1e-300
    product = 1.0  # one logarithm serves many unweighted events
    for e in range(len(roots)):
        total = curve.inverse_total[e]
        if len(outcome.weights) or not total > max(least, 1e-100):
            loglik -= roots[e] ** 2 * np.log(total) if total > least else np.inf
        else:
            product *= total
        if not 1e-200 < product < 1e200:
            loglik, product = loglik - np.log(product), 1.0
        curve.inverse_total[e] = roots[e] / total
    loglik -= np.log(product)
    spread_parts(outcome, curve, roots, curve.weight)
    for i in range(len(y)):
        curve.weight[i] = max(curve.weight[i], 0.0)
        curve.residual[i] -= curve.weight[i]
    return loglik


@inner
def sample_scores(
    outcome: Outcome, curve: Derivatives, direction: Floats, means: Floats, scores: Floats
) -> None:
    """Lin and Wei's residuals, with Efron's ties."""
    sets = outcome.risk_sets
    profiled_parts(outcome, curve, direction, means)
    spread_parts(outcome, curve, means, scores)
    for i in range(len(scores)):
        scores[i] += direction[i] * curve.residual[i]
    e = 0
    while e < len(sets.share):
        tied, total = 0, 0.0
        while e + tied < len(sets.share) and sets.upto[e + tied] == sets.upto[e]:
            total += means[e + tied] / sets.roots[e]
            tied += 1
        for back in range(tied):
            i = sets.order[sets.upto[e] - back]
            scores[i] -= total / tied * (outcome.weights[i] if len(outcome.weights) else 1.0)
        e += tied
