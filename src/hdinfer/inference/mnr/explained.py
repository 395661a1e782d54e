"""The share of the outcome's variance that the features explain: the sure ones, and the background."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.families import Outcome
from ...core.linalg import orthonormalise, without
from ...core.random_effect import TAUS, RandomEffect, Restricted
from ...core.strata import centred
from ...problem import Problem
from .search import Options, Search

_MOST = 0.999
_STEPS = 8  # between two values of tau
_LATENT_SHARES = np.r_[0, np.linspace(0.02, 0.98, 13), 1]
_QUANTILES, _MOST_TURNS = 48, 8


def explained_share(search: Search, effect: RandomEffect, residual: Floats, weight: float) -> Floats:
    """The lower limit, the estimate and the upper limit.

    Another family's outcome is taken as linear first: as the `residual` that the covariates leave, whose
    mean variance is `weight`, or as log counts.
    """
    problem, options = search.problem, search.options
    outcome, columns = problem.outcome, problem.design.columns
    weights = outcome.weights if outcome.weighted else np.ones(len(residual))
    y = np.log(outcome.y + 0.5) - outcome.offset if outcome.family.counts else residual / weights
    fixed, rows = np.vstack([np.ones(len(y)), problem.covariates.columns]), columns[search.average.certain]
    if problem.clusters is not None and len(outcome.entry):  # a subject's start-stop rows add up
        y = np.bincount(problem.clusters, y)[problem.clusters].astype(float)
        weight = min(weight * len(y) / (problem.clusters.max() + 1), 1)

    subsets: list[Ints | slice] = [slice(None)]
    if problem.clusters is not None or outcome.weighted:
        subsets = [*_plain_samples(problem)]
    else:  # as the kinship is
        y, fixed, rows = map(search.start.whiten, (y, fixed, rows))
    profiles = []
    for samples in subsets:
        stratum = np.unique(outcome.stratum[samples], return_inverse=True)[1]
        own, absorbed = y[samples], int(stratum.max())
        if len(own) - absorbed < len(fixed) + len(rows) + 3 or np.ptp(own) == 0:
            return np.array([0.0, np.nan, 1.0])
        if not isinstance(samples, slice):
            effect = RandomEffect.of_features(centred(columns[:, samples], stratum), search.runner)
        terms, features = fixed[:, samples], rows[:, samples]
        if absorbed:
            own, terms, features = (
                centred(own[None], stratum)[0],
                centred(terms, stratum),
                centred(features, stratum),
            )
        profiles.append(
            _profile(effect, orthonormalise(terms)[0], features, own, absorbed + bool(absorbed), options)
        )
    shares = _limits(np.mean(profiles, axis=0), options.level)
    if outcome.family.has_events or outcome.family.ordered:
        steep, flat = (np.interp(shares, seen, _LATENT_SHARES) for seen in seen_shares(outcome, weight))
        shares = np.array([steep[0], (steep[1] + flat[1]) / 2, flat[2]])
        shares[0] = min(shares[0], options.tuning.surest_latent_share)
    return shares


def _plain_samples(problem: Problem) -> Iterator[Ints]:
    """One sample of each cluster, each kept as often as it weighs; again, until about all have had a turn.

    The background would take the clusters' own effects for the features', and unequal variances too.
    """
    n, stream, weights = problem.design.n, np.random.default_rng(0), problem.outcome.weights
    clusters = np.arange(n) if problem.clusters is None else problem.clusters
    order, sizes, used = np.lexsort((stream.random(n), clusters)), np.bincount(clusters), 0
    for turn in range(_MOST_TURNS):
        samples = order[np.cumsum(sizes) - sizes + turn % sizes]
        if len(weights):
            samples = samples[stream.random(len(samples)) * np.quantile(weights, 0.8) < weights[samples]]
        yield samples
        if (used := used + len(samples)) + len(samples) / 2 > n:
            return


def _profile(
    effect: RandomEffect, fixed: Floats, rows: Floats, y: Floats, absorbed: int, options: Options
) -> Floats:
    """For each tau: its deviance, the share that it implies, and that share's error on Fisher's scale."""
    terms = orthonormalise(np.vstack([fixed, rows]))[0]
    left, whole, residual = Restricted(effect, terms, y, absorbed), without(y, fixed), without(y, terms)
    noise = left.noise_variances * (1 - effect.hidden(TAUS))
    shares = 1 - noise / (whole @ whole / (len(y) - absorbed - len(fixed)) + 1e-300)
    kurtosis = np.mean(residual**4) / (np.mean(residual**2) ** 2 + 1e-300)
    deviances = left.deviances / max((kurtosis - 1) / 2, 1)  # or an outlier would pass for small effects
    kurtosis += options.tuning.unseen_tail * max(kurtosis - 3, 0)
    error = np.sqrt(
        max(1 + shares.clip(0)[left.step] * (kurtosis - 5) / 4, 1) / (len(y) - absorbed - len(terms))
    )
    return np.array([deviances, shares, np.full(len(TAUS), error)])


def _limits(profile: Floats, level: float) -> Floats:
    """The interval holds every share whose deviance, together with its tau's, is plausible."""
    steps = np.linspace(0, len(TAUS) - 1, _STEPS * (len(TAUS) - 1) + 1)
    excess, shares, errors = (np.interp(steps, np.arange(len(TAUS)), each) for each in profile)
    excess, shares = (excess - excess.min()).round(6), shares.clip(0, _MOST)
    room = special.chdtri(1, 1 - level) - excess
    centres, reach = np.arctanh(np.sqrt(shares[room > 0])), errors[room > 0] * np.sqrt(room[room > 0])
    low, high = np.tanh([max(np.min(centres - reach), 0), np.max(centres + reach)]) ** 2
    return np.array([low, shares[excess.argmin()], high])


def seen_shares(outcome: Outcome, weight: float) -> Floats:
    """The share of the residuals' variance that normal effects explain, for each of their latent shares.

    There are two rows, the most and the least: for censoring all at one time, and at a steady rate.
    """
    family, middles = outcome.family, (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    noise = np.log(-np.log1p(-middles)) if family.survival else special.logit(middles)
    effects = special.ndtri(middles)
    effects, noise = np.repeat(effects / effects.std(), _QUANTILES), np.tile(noise / noise.std(), _QUANTILES)
    rank = (np.arange(len(noise)) + 0.5) / len(noise)
    if family.binary:
        rarer = max((1 - np.sqrt(max(1 - 4 * weight, 0))) / 2, 0.01)
        residuals, weight = np.tile(rank < rarer, (2, 1)) - rarer, rarer * (1 - rarer)
    elif family.ordered:
        ends = np.cumsum(np.bincount(outcome.y.astype(np.int64))) / len(outcome.y)
        midranks = (ends + np.r_[0, ends[:-1]] - 1)[np.searchsorted(ends, rank).clip(max=len(ends) - 1)]
        residuals, weight = np.tile(midranks, (2, 1)), float(midranks.var())
    else:
        hazard, rate = -np.log1p(-rank), max(1 / weight - 1, 1e-6)
        at_once = (rank < weight) + np.log1p(-np.minimum(rank, weight))
        residuals = np.array([at_once, np.exp(-rate * hazard) + np.expm1(-rate * hazard) / rate])
    latent = np.outer(np.sqrt(_LATENT_SHARES), effects) + np.outer(np.sqrt(1 - _LATENT_SHARES), noise)
    seen = (residuals @ effects[latent.argsort(axis=1, kind="stable")].T / len(rank)) ** 2 / weight
    seen[:, 0] = 0
    return np.asarray(np.maximum.accumulate(seen, axis=1))
