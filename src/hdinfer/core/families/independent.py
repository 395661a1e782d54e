"""The Gaussian, binomial and Poisson likelihoods: sums over the samples, with nothing maximised out."""

import numpy as np

from ..arrays import Floats
from ..jit import borrowing, inner
from .outcome import BINOMIAL, GAUSSIAN, POISSON, Derivatives, Outcome

HAS_FIRTH = HAS_RATIO = True  # constants, so that no other family compiles that penalty, or ratio tests


@inner
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    y, offset, residual, weight = outcome.y, outcome.offset, curve.residual, curve.weight
    loglik, weighted = 0.0, len(outcome.weights) > 0
    if outcome.code == GAUSSIAN:
        for i in range(len(y)):
            residual[i], weight[i] = y[i] - eta[i] - offset[i], 1.0
            loglik -= residual[i] ** 2 / 2 * (outcome.weights[i] if weighted else 1.0)
    elif outcome.code == BINOMIAL:
        product = 1.0  # one logarithm serves hundreds of unweighted samples
        for i in range(len(y)):
            logit, times = eta[i] + offset[i], outcome.weights[i] if weighted else 1.0
            odds = np.exp(-abs(logit))
            rarer = odds / (1 + odds)
            residual[i] = y[i] - 1 + rarer if logit > 0 else y[i] - rarer
            weight[i] = rarer * (1 - rarer)
            loglik += times * (y[i] * logit - max(logit, 0.0))
            product *= 1 + odds
            if weighted or product > 1e300:
                loglik -= times * np.log(product)
                product = 1.0
        loglik -= np.log(product)
    elif outcome.code == POISSON:
        extra = outcome.overdispersion
        for i in range(len(y)):
            mean = np.exp(eta[i] + offset[i])
            damping = 1 / (1 + extra * mean)
            residual[i] = (y[i] - mean) * damping
            weight[i] = mean * (1 + extra * y[i]) * damping**2
            cumulant = (y[i] + 1 / extra) * np.log1p(extra * mean) if extra > 0 else mean
            loglik += (y[i] * (eta[i] + offset[i]) - cumulant) * (outcome.weights[i] if weighted else 1.0)
    else:
        loglik = np.nan  # a family without a likelihood fails every fit
    for i in range(len(outcome.weights)):
        residual[i] *= outcome.weights[i]
        weight[i] *= outcome.weights[i]
    return loglik


@borrowing
def weigh(outcome: Outcome, curve: Derivatives, values: Floats, product: Floats) -> None:
    for i in range(len(values)):
        product[i] = curve.weight[i] * values[i]


@inner
def profiled_parts(outcome: Outcome, curve: Derivatives, values: Floats, parts: Floats) -> None:
    """There are none."""


spread_parts = profiled_parts


@inner
def sample_scores(
    outcome: Outcome, curve: Derivatives, direction: Floats, scratch: Floats, scores: Floats
) -> None:
    for i in range(len(scores)):
        scores[i] = direction[i] * curve.residual[i]
