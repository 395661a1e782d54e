"""Likelihoods within strata, whose time is linear in their number.

Quantities and counts have each stratum's intercept maximised out. Classes are conditioned on each set's
number of cases: exactly for a few, and otherwise by a saddlepoint.

In `curve.spare`, with k the cases of an exact set, each member has k places in the first row, for its chance
of being a case when so many are left to choose. The third row has each member's variance.
"""

import numpy as np

from ..arrays import Floats
from ..jit import borrowing, inlined
from . import independent
from .outcome import GAUSSIAN, POISSON, Derivatives, Outcome
from .sets import Sets

HAS_FIRTH, HAS_RATIO = False, True
_FURTHEST = 300.0  # from its set's mean, a predictor is past any fit

profiled_parts, spread_parts = independent.profiled_parts, independent.spread_parts
sample_scores = independent.sample_scores  # of a direction that is centred within strata


@inlined
def _intercept(sets: Sets, first: int, last: int, odds: Floats, extra: float, classes: bool) -> float:
    """The factor on the `odds` at which the set's scores add up to 0. They are convex in it, and fall."""
    total, expected = 0.0, 1e-300
    for e in range(first, last):
        total += sets.weights[e] * sets.y[e]
        expected += sets.weights[e] * odds[e] * (1 - classes * sets.y[e])
    factor = total / expected
    for _ in range(500 if extra > 0 else 0):
        score, slope = 0.0, 1e-300
        for e in range(first, last):
            mean, part = factor * odds[e], 1 - classes * sets.y[e]
            damping = 1 / (1 + extra * mean)
            score += sets.weights[e] * (sets.y[e] - part * mean) * damping
            slope += sets.weights[e] * mean * (part + extra * sets.y[e]) * damping**2
        factor *= max(1 + score / slope, 0.1)
        if abs(score) < 1e-7 * slope + 1e-14:
            break
    return factor


@inlined
def _exact(sets: Sets, own: int, first: int, last: int, stride: int, spare: Floats, fitted: Floats) -> float:
    """Turn the members' odds, whose product over the cases is 1, into their chances.

    Returns the likelihood.
    """
    cases, sums = sets.exact[own], spare[3]
    for j in range(cases + 1):  # the sums over all choices of j later members
        sums[j] = j == 0
    for e in range(last - 1, first - 1, -1):
        for j in range(cases, 0, -1):
            chosen = fitted[e] * sums[j - 1]
            sums[j] += chosen
            spare[0, e * stride + j - 1] = chosen / sums[j] if chosen > 0 else 0.0
    likelihood = 1 / sums[cases]
    for j in range(cases + 1):  # now the chances that j are left to choose
        sums[j] = j == cases
    for e in range(first, last):
        fitted[e] = 0.0
        for j in range(1, cases + 1):
            moved = sums[j] * spare[0, e * stride + j - 1]
            sums[j], sums[j - 1], fitted[e] = sums[j] - moved, sums[j - 1] + moved, fitted[e] + moved
    return float(likelihood)


@inlined
def _saddlepoint(sets: Sets, first: int, last: int, fitted: Floats) -> float:
    """As `_exact`, for the log.

    At the best intercept, that many cases have the chance (1 + 2 pi var)^(-1/2).
    """
    factor = _intercept(sets, first, last, fitted, 1.0, True)
    loglik, product, variance, skew = 0.0, 1.0, 1e-300, 0.0
    for e in range(first, last):
        odds = factor * fitted[e]
        chance = fitted[e] = odds / (1 + odds)
        variance += sets.weights[e] * chance * (1 - chance)
        skew += sets.weights[e] * chance * (1 - chance) * (1 - 2 * chance)
        observed = chance if sets.y[e] else 1 / (1 + odds)
        if sets.weights[e] == 1 and min(product, observed) > 1e-100:  # one logarithm serves many
            product *= observed
        else:
            loglik, product = loglik + np.log(product) + sets.weights[e] * np.log(observed), 1.0
    for e in range(first, last):
        chance = fitted[e]
        fitted[e] -= chance * (1 - chance) * (1 - 2 * chance - skew / variance) / (1 / np.pi + 2 * variance)
    return float(loglik + np.log(product) + np.log1p(2 * np.pi * variance) / 2)


@inlined
def _of_classes(sets: Sets, eta: Floats, curve: Derivatives) -> float:
    starts, items, fitted = sets.members.starts, sets.members.items, curve.spare[2]
    loglik, stride = 0.0, (len(fitted) - 2) // max(len(items), 1)
    for i in range(len(eta)):
        curve.residual[i] = curve.weight[i] = 0.0
    for own in range(len(sets.times)):
        first, last, sign, total, cases = starts[own], starts[own + 1], sets.signs[own], 0.0, 0.0
        if last - first == 2:  # the commonest set is a logistic model of its difference
            case, control = items[first + int(sets.y[first + 1])], items[first + int(sets.y[first])]
            odds = np.exp(min(eta[control] - eta[case], _FURTHEST))
            score = sets.times[own] * odds / (1 + odds)
            curve.residual[case] += score
            curve.residual[control] -= score
            fitted[first] = fitted[first + 1] = score / (1 + odds)
            curve.weight[case] += 2 * fitted[first]
            curve.weight[control] += 2 * fitted[first]
            loglik -= sets.times[own] * np.log(1 + odds)
            continue
        for e in range(first, last):
            total, cases = total + sets.y[e] * eta[items[e]], cases + sets.y[e]
        for e in range(first, last):
            fitted[e] = np.exp(max(min(sign * (eta[items[e]] - total / cases), _FURTHEST), -_FURTHEST))
        if sets.exact[own]:
            loglik += sets.times[own] * np.log(_exact(sets, own, first, last, stride, curve.spare, fitted))
        else:
            loglik += sets.times[own] * _saddlepoint(sets, first, last, fitted)
        for e in range(first, last):
            times = sets.times[own] * sets.weights[e]
            curve.residual[items[e]] += times * sign * (sets.y[e] - fitted[e])
            fitted[e] = times * max(fitted[e] * (1 - fitted[e]), 0.0)
            curve.weight[items[e]] += fitted[e] * (last - first) / (last - first - 1)  # as for a centred row
    return loglik


@borrowing
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    """For quantities and counts, `curve.risk` gets the predictor with the intercepts."""
    sets, odds = outcome.sets, curve.spare[2]
    if outcome.code != GAUSSIAN and outcome.code != POISSON:
        return _of_classes(sets, eta, curve)
    starts, items = sets.members.starts, sets.members.items
    for i in range(len(eta)):
        curve.risk[i] = -_FURTHEST  # in a stratum of zeros
    for own in range(len(sets.times)):
        first, last, shift = starts[own], starts[own + 1], 0.0
        for e in range(first, last):
            fitted = eta[items[e]] + outcome.offset[items[e]]
            shift += sets.weights[e] * (sets.y[e] * (outcome.code == GAUSSIAN) - fitted) / (last - first)
        if outcome.code == POISSON:
            for e in range(first, last):
                odds[e] = np.exp(min(eta[items[e]] + outcome.offset[items[e]] + shift, _FURTHEST))
            shift += np.log(_intercept(sets, first, last, odds, outcome.overdispersion, False))
        for e in range(first, last):
            curve.risk[items[e]] = eta[items[e]] + shift
    loglik = independent.evaluate(outcome, curve.risk, curve)
    for e in range(len(items)):
        odds[e] = curve.weight[items[e]]
    return loglik


@inlined
def _weigh_exactly(sets: Sets, own: int, stride: int, spare: Floats, values: Floats, product: Floats) -> None:
    """The derivative of `_exact`'s chances along the values."""
    first, last, items = sets.members.starts[own], sets.members.starts[own + 1], sets.members.items
    cases = sets.exact[own]
    for j in range(cases + 1):  # the expected sum over j later members
        spare[3, j] = 0.0
    for e in range(last - 1, first - 1, -1):
        for j in range(cases, 0, -1):
            gain = spare[1, e * stride + j - 1] = values[items[e]] + spare[3, j - 1] - spare[3, j]
            spare[3, j] += spare[0, e * stride + j - 1] * gain
    for j in range(cases + 1):  # now the chances that j are left to choose, each beside its derivative
        spare[3, 2 * j], spare[3, 2 * j + 1] = j == cases, 0.0
    for e in range(first, last):
        for j in range(1, cases + 1):
            chance, gain = spare[0, e * stride + j - 1], spare[1, e * stride + j - 1]
            moved = chance * spare[3, 2 * j]
            change = chance * spare[3, 2 * j + 1] + moved * (1 - chance) * gain
            spare[3, 2 * j], spare[3, 2 * j + 1] = spare[3, 2 * j] - moved, spare[3, 2 * j + 1] - change
            spare[3, 2 * j - 2] += moved
            spare[3, 2 * j - 1] += change
            product[items[e]] += sets.times[own] * change


@borrowing
def weigh(outcome: Outcome, curve: Derivatives, values: Floats, product: Floats) -> None:
    """The whole Hessian. A saddlepoint's is Hajek's covariance for sampling without replacement."""
    sets, variances = outcome.sets, curve.spare[2]
    starts, items = sets.members.starts, sets.members.items
    stride, classes = (len(variances) - 2) // max(len(items), 1), outcome.code not in (GAUSSIAN, POISSON)
    for i in range(len(values)):
        product[i] = 0.0
    for own in range(len(sets.times)):
        if classes and starts[own + 1] - starts[own] == 2:
            one, other = items[starts[own]], items[starts[own] + 1]
            pull = variances[starts[own]] * (values[one] - values[other])
            product[one], product[other] = product[one] + pull, product[other] - pull
            continue
        if sets.exact[own]:
            _weigh_exactly(sets, own, stride, curve.spare, values, product)
            continue
        total, squares, mean = 1e-100, 0.0, 0.0
        for e in range(starts[own], starts[own + 1]):
            total, squares = total + variances[e], squares + variances[e] ** 2
            mean += variances[e] * values[items[e]]
        factor, mean = 1 / max(1 - classes * squares / total**2, 0.5), mean / total
        for e in range(starts[own], starts[own + 1]):
            product[items[e]] += factor * variances[e] * (values[items[e]] - mean)
