"""Stepwise selection, which for counts and clusters also estimates how much the noise varies."""

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import cached_spans
from ..core.families import Outcome
from ..core.linalg import squares
from ..problem import Problem
from .generalised import Generalised, Profiled
from .least_squares import LeastSquares
from .scorer import Fit
from .search import search

_ROUNDS, _ENOUGH_COLUMNS = 5, 1000
_OVERDISPERSIONS = np.geomspace(1e-5, 50, 70)


def stepwise(problem: Problem) -> Ints:
    if problem.outcome.least_squares:
        return search(LeastSquares(problem.design.columns, problem.nuisance, problem.outcome.y)).columns
    return generalised_search(problem, problem.nuisance)[1].columns


def ebic_scorer(problem: Problem) -> Profiled:
    """The scorer that tunes and thins selections. Overdispersed counts are negative binomial."""
    outcome = problem.outcome
    if problem.family.counts:
        outcome = generalised_search(problem, problem.nuisance)[0].outcome
    return Profiled(problem.design.columns, problem.nuisance, outcome)


def generalised_search(
    problem: Problem, nuisance: Floats, given: tuple[int, ...] | None = None
) -> tuple[Generalised, Fit]:
    """Alternate between the dispersions and the features, unless those are given."""
    support = given or ()
    columns, outcome, dispersion, settled = problem.design.columns, problem.outcome, 1.0, None
    for _ in range(_ROUNDS):
        if outcome.family.counts:
            fit = Generalised(columns, nuisance, outcome).fit(support)
            predictor = fit.eta if outcome.intercept else fit.curve.risk
            outcome = with_overdispersion(outcome, np.exp(predictor + outcome.offset), len(fit.beta))
        if problem.clusters is not None or outcome.weighted:
            dispersion = _design_effect(Generalised(columns, nuisance, outcome), support, problem.clusters)
        if (outcome.overdispersion, dispersion) == settled:
            break
        model = Generalised(columns, nuisance, outcome, dispersion)
        fit = search(model, support) if given is None else model.fit(support)
        support, settled = fit.support, (outcome.overdispersion, dispersion)
    return model, model.fit(support)


def with_overdispersion(outcome: Outcome, mean: Floats, terms: int) -> Outcome:
    """The negative binomial's estimate, with Cox and Reid's allowance for the fitted coefficients."""
    y, size = outcome.y, 1 / _OVERDISPERSIONS[:, None]
    loglik = special.gammaln(y + size) - special.gammaln(size) - y * np.log(size)
    loglik -= (y + size) * np.log1p(mean / size)
    information = np.sum(mean / (1 + mean / size), axis=1) / mean.sum()
    adjusted = loglik.sum(axis=1) - terms / 2 * np.log(information)
    if outcome.absorbed:  # each stratum's intercept has an information of its own
        strata = Lists.sized(np.bincount(outcome.stratum), np.argsort(outcome.stratum, kind="stable"))
        each = np.add.reduceat(
            np.vstack([mean, mean / (1 + mean / size)])[:, strata.items], strata.starts[:-1], axis=1
        )
        adjusted -= np.log(each[1:] / each[0]).sum(axis=1) / 2
    best = float(_OVERDISPERSIONS[adjusted.argmax()]) if adjusted.max() > -mean.sum() else 0.0
    return outcome._replace(overdispersion=best)


def _design_effect(model: Generalised, support: tuple[int, ...], clusters: Ints | None) -> float:
    """How many times clusters and weights multiply the variance of a score, for the more affected features.

    For a linear outcome, that includes the noise's own variance.
    """
    fit, terms, outcome = model.fit(support), model.terms(support), model.outcome
    columns = model.columns[:: max(len(model.columns) // _ENOUGH_COLUMNS, 1) if clusters is None else 1]
    # The scores of one stratum's samples repeat each other.
    within = len(outcome.y) / (len(outcome.y) - outcome.absorbed) if clusters is None else 1
    clusters = np.arange(terms.shape[1]) if clusters is None else clusters
    order, ratios = np.argsort(clusters, kind="stable"), []
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    projection = model.weighed(fit, terms).T @ fit.inverse
    for span in cached_spans(len(columns), len(clusters)):
        block = columns[span] - columns[span] @ projection @ terms
        scores = (block * fit.curve.residual)[:, order]
        summed = np.add.reduceat(scores, starts, axis=1)
        assumed = block**2 @ fit.curve.weight if outcome.weighted else squares(scores)
        ratios.append(squares(summed) / (assumed + 1e-300))
    ratio = within * float(np.quantile(np.concatenate(ratios), 0.75))
    if outcome.family.linear:
        return float(f"{max(ratio * len(clusters) / max(len(clusters) - len(terms), 1), 1e-12):.2g}")
    return max(1.0, round(ratio, 1))
