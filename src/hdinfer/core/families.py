"""Outcome families, each a log-likelihood with its gradient and Hessian in the linear predictor."""

from typing import NamedTuple, Self

import numpy as np

from ..families import FAMILIES, Family
from .arrays import Floats, Ints
from .jit import inlined, inner, kernel

_BY_CODE = list(FAMILIES.values())
GAUSSIAN, BINOMIAL, POISSON, COX = range(4)


class Outcome(NamedTuple):
    """An outcome as kernels read it. Build it with `Outcome.of`.

    For Cox, `y` is the event flag. Along `order` the samples run by stratum and then from the
    latest time to the earliest, so a running sum is a sum over a risk set. Efron's rule for the
    e-th event mixes two running sums: all at risk (`upto[e]`), and those without the tied events
    (`before[e]`, or n if there are none), the latter with weight `share[e]`.
    """

    code: int
    y: Floats
    offset: Floats
    overdispersion: float  # counts have variance mu + overdispersion * mu^2
    time: Floats
    stratum: Ints
    order: Ints
    upto: Ints
    before: Ints
    share: Floats

    @classmethod
    def of(
        cls,
        family: Family,
        y: Floats,
        *,
        time: Floats | None = None,
        stratum: Ints | None = None,
        offset: Floats | None = None,
    ) -> Self:
        n = len(y)
        y = np.array(y, np.float64)
        offset = np.zeros(n) if offset is None else np.array(offset, np.float64)
        time = np.zeros(n) if time is None else np.array(time, np.float64)
        stratum = np.zeros(n, np.int64) if stratum is None else np.array(stratum, np.int64)
        none = np.zeros(0, np.int64)
        risk_sets = _risk_sets(y, time, stratum) if family.survival else (none, none, none, np.zeros(0))
        return cls(_BY_CODE.index(family), y, offset, 0.0, time, stratum, *risk_sets)

    @property
    def family(self) -> Family:
        return _BY_CODE[self.code]

    @property
    def effective_size(self) -> int:
        """The count that limits a model's size: events, twice the rarer class or the nonzero counts, or n."""
        n, positive = len(self.y), int(np.count_nonzero(self.y))
        if self.family.binary:
            return 2 * min(positive, n - positive)
        return positive if self.family.survival else min(n, 2 * positive) if self.family.counts else n

    def take(self, samples: Ints) -> Self:
        """The outcome of some of the samples."""
        part = self.of(
            self.family,
            self.y[samples],
            time=self.time[samples],
            stratum=self.stratum[samples],
            offset=self.offset[samples],
        )
        return part._replace(overdispersion=self.overdispersion)


def _risk_sets(event: Floats, time: Floats, stratum: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    order = np.lexsort((event, -time, stratum))
    time, stratum = time[order], stratum[order]
    places = np.flatnonzero(event[order])
    opens_tie = np.ones(len(places), bool)
    opens_tie[1:] = (np.diff(time[places]) != 0) | (np.diff(stratum[places]) != 0)
    tie = np.cumsum(opens_tie) - 1
    first, tied = places[opens_tie][tie], np.bincount(tie)[tie]
    opens_stratum = (first == 0) | (stratum[first - 1] != stratum[first])
    return order, first + tied - 1, np.where(opens_stratum, len(order), first - 1), (places - first) / tied


class Derivatives(NamedTuple):
    """The log-likelihood's derivatives at one linear predictor. `evaluate` fills it.

    Minus the Hessian is diag(weight), less, for Cox, the outer products of the risk-set means.
    """

    residual: Floats  # the gradient: y - mu, or the martingale residual
    weight: Floats
    risk: Floats  # Cox: exp(eta), up to a factor
    inverse_total: Floats  # Cox: one over each event's risk-set sum
    running: Floats  # Cox: scratch


@kernel
def new_derivatives(outcome: Outcome) -> Derivatives:
    n = len(outcome.y)
    return Derivatives(np.empty(n), np.empty(n), np.empty(n), np.empty(len(outcome.share)), np.empty(n + 1))


@inner
def _risk_sums(outcome: Outcome, curve: Derivatives, values: Floats, sums: Floats) -> None:
    """For each event, the sum of `values` over its risk set."""
    order, stratum, running = outcome.order, outcome.stratum, curve.running
    total, current = 0.0, stratum[order[0]]
    for place in range(len(order)):
        i = order[place]
        if stratum[i] != current:
            total, current = 0.0, stratum[i]
        total += values[i]
        running[place] = total
    running[len(order)] = 0.0
    for e in range(len(outcome.share)):
        share = outcome.share[e]
        sums[e] = (1 - share) * running[outcome.upto[e]] + share * running[outcome.before[e]]


@inner
def risk_means(outcome: Outcome, curve: Derivatives, values: Floats, means: Floats) -> None:
    """For each event, the risk-weighted mean of `values` over its risk set. `means` has room for n."""
    for i in range(len(values)):
        means[i] = curve.risk[i] * values[i]
    _risk_sums(outcome, curve, means, means)
    for e in range(len(outcome.share)):
        means[e] *= curve.inverse_total[e]


@inner
def spread_over_risk_sets(outcome: Outcome, curve: Derivatives, values: Floats, sums: Floats) -> None:
    """For each sample, the sum of each event's value times the sample's share of that event's risk."""
    order, stratum, running = outcome.order, outcome.stratum, curve.running
    for place in range(len(running)):
        running[place] = 0.0
    for e in range(len(outcome.share)):
        jump = values[e] * curve.inverse_total[e]
        running[outcome.upto[e]] += (1 - outcome.share[e]) * jump
        running[outcome.before[e]] += outcome.share[e] * jump
    total, current = 0.0, stratum[order[-1]]
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        if stratum[i] != current:
            total, current = 0.0, stratum[i]
        total += running[place]
        sums[i] = curve.risk[i] * total


@inlined
def _evaluate_cox(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    y, offset, risk = outcome.y, outcome.offset, curve.risk
    top = -np.inf
    for i in range(len(y)):
        top = max(top, eta[i] + offset[i])
    loglik = 0.0
    for i in range(len(y)):
        risk[i] = np.exp(eta[i] + offset[i] - top)
        loglik += y[i] * (eta[i] + offset[i] - top)
        curve.residual[i] = 1.0
    _risk_sums(outcome, curve, risk, curve.inverse_total)
    for e in range(len(outcome.share)):
        total = curve.inverse_total[e]
        loglik -= np.log(total) if total > 1e-300 else np.inf
        curve.inverse_total[e] = 1 / total
    spread_over_risk_sets(outcome, curve, curve.residual, curve.weight)
    for i in range(len(y)):
        curve.residual[i] = y[i] - curve.weight[i]
    return loglik


@kernel
def evaluate(outcome: Outcome, eta: Floats, curve: Derivatives) -> float:
    """The log-likelihood, up to a constant, at eta plus the offset. Gaussian noise has variance 1."""
    if outcome.code == COX:
        return _evaluate_cox(outcome, eta, curve)
    y, offset, residual, weight = outcome.y, outcome.offset, curve.residual, curve.weight
    loglik = 0.0
    if outcome.code == GAUSSIAN:
        for i in range(len(y)):
            residual[i], weight[i] = y[i] - eta[i] - offset[i], 1.0
            loglik -= residual[i] ** 2 / 2
    elif outcome.code == BINOMIAL:
        product = 1.0  # one logarithm serves hundreds of samples
        for i in range(len(y)):
            logit = eta[i] + offset[i]
            odds = np.exp(-abs(logit))
            rarer = odds / (1 + odds)
            residual[i] = y[i] - 1 + rarer if logit > 0 else y[i] - rarer
            weight[i] = rarer * (1 - rarer)
            loglik += y[i] * logit - max(logit, 0.0)
            product *= 1 + odds
            if product > 1e300:
                loglik -= np.log(product)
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
            loglik += y[i] * (eta[i] + offset[i]) - cumulant
    else:
        loglik = np.nan  # a family without a likelihood fails every fit
    return loglik


@kernel
def apply_hessian(outcome: Outcome, curve: Derivatives, values: Floats, product: Floats) -> None:
    """Minus the Hessian in the linear predictor, times `values`."""
    if outcome.code == COX:
        risk_means(outcome, curve, values, product)
        spread_over_risk_sets(outcome, curve, product, product)
    for i in range(len(values)):
        product[i] = curve.weight[i] * values[i] - (product[i] if outcome.code == COX else 0.0)
