"""How well predictions do, with intervals from each sample's influence."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints
from ..core.families import Outcome
from ..core.jit import inlined, kernel
from ..core.strata import centred
from ..families import Family
from ..results.estimates import critical_value

_LEAVES, _EVENT, _CENSORED, _ENTERS = range(4)  # what happens at one time, in this order


class Score(NamedTuple):
    value: float
    influence: Floats  # of each cluster: their squares add up to the variance
    most_pairs: float = 0.0  # for a concordance: as how many independent pairs a perfect one counts

    @classmethod
    def mean(cls, scores: list[Self]) -> Self:
        value, influence, pairs = (np.mean(each, axis=0) for each in zip(*scores, strict=True))
        return cls(float(value), influence, float(pairs))

    def limits(self, level: float) -> tuple[float, float]:
        """Wilson's for a concordance. A share that is left unexplained has its interval on the log scale."""
        value, variance = self.value, float(self.influence @ self.influence)
        z = float(critical_value(level, len(self.influence) - 1))
        if not self.most_pairs:
            reach = np.exp(z * np.sqrt(variance) / max(1 - value, 1e-300))
            return 1 - (1 - value) * reach, 1 - (1 - value) / reach
        size = value * (1 - value) / variance if variance > 1e-12 else self.most_pairs
        centre, reach = (
            value + z**2 / size / 2,
            z * np.sqrt(max(value * (1 - value), 0) / size + (z / size) ** 2 / 4),
        )
        return float((centre - reach) / (1 + z**2 / size)), float((centre + reach) / (1 + z**2 / size))


def metric_of(family: Family) -> str:
    if family.linear or family.counts:
        return "R²" if family.linear else "deviance explained"
    return "AUC" if family.binary else "concordance"


def score_of(outcome: Outcome, mean: Floats, clusters: Ints, folds: Ints) -> Score:
    """`mean` is on the scale of `outcome.y`. Samples are compared within strata, and ranked within folds."""
    weights, y, stratum = (
        outcome.weights if outcome.weighted else np.ones(len(mean)),
        outcome.y,
        outcome.stratum,
    )
    if outcome.family.linear:
        errors = centred((y - mean)[None], stratum)[0] if stratum.any() else y - mean
        left, whole = weights * errors**2, weights * (y - np.average(y, weights=weights)) ** 2
    elif outcome.family.counts:
        exposure, totals = np.exp(outcome.offset), np.bincount(stratum, weights * y)
        mean, null = (
            each * (totals / np.bincount(stratum, weights * each))[stratum] if level else each
            for each, level in ((mean, stratum.any()), (exposure, True))
        )
        left, whole = (weights * special.kl_div(y, each) for each in (mean, null))
    else:
        left, whole = _discordance(outcome, mean, weights, stratum * (folds.max() + 1) + folds)
    ratio, paired = left.sum() / (whole.sum() + 1e-300), not (outcome.family.linear or outcome.family.counts)
    influence = np.bincount(clusters, ratio * whole - left) / (whole.sum() + 1e-300) * (1 + paired)
    return Score(float(1 - ratio) if whole.any() else np.nan, influence, paired * outcome.effective_size / 2)


def _discordance(outcome: Outcome, risk: Floats, weights: Floats, groups: Ints) -> Floats:
    """For each sample, its pairs that are in the wrong order, and all its pairs whose order is known.

    A higher class counts as an earlier event. Tied predictions count half.
    """
    n, survival = len(risk), outcome.family.survival
    time, event = (outcome.time, outcome.y > 0) if survival else (-outcome.y, np.ones(n, bool))
    entry, each = outcome.entry if len(outcome.entry) else np.full(n, -np.inf), np.arange(n)
    samples = np.r_[each, each, each[event]]
    kinds = np.r_[np.full(n, _ENTERS), np.where(event, _LEAVES, _CENSORED), np.full(event.sum(), _EVENT)]
    order = np.lexsort((kinds, np.r_[entry, time, time[event]], groups[samples]))
    return _sweep(samples[order], kinds[order], np.unique(risk, return_inverse=True)[1] + 1, weights)


@inlined
def _add(tree: Floats, rank: int, weight: float) -> None:
    while rank < len(tree):
        tree[rank] += weight
        rank += rank & -rank


@inlined
def _up_to(tree: Floats, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total


@kernel
def _sweep(samples: Ints, kinds: Ints, ranks: Ints, weights: Floats) -> Floats:
    """Through time, with Fenwick trees by rank: of those at risk, and of the events so far."""
    n = len(ranks)
    at_risk, events, pairs = np.zeros(n + 1), np.zeros(n + 1), np.zeros((2, n))
    for step in range(len(samples)):
        i, kind = samples[step], kinds[step]
        tree = at_risk if kind == _EVENT else events
        lower, total = (_up_to(tree, ranks[i]) + _up_to(tree, ranks[i] - 1)) / 2, _up_to(tree, n)
        weight = -weights[i] if kind == _ENTERS else weights[i]
        pairs[0, i] += weight * (total - lower if kind == _EVENT else lower)
        pairs[1, i] += weight * total
        _add(events if kind == _EVENT else at_risk, ranks[i], weight if kind == _EVENT else -weight)
    return pairs
