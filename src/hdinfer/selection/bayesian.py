"""Bayesian subset modeling (Liang, Song and Yu 2013).

A model M has log posterior loglik(M) - |M| (log(n) / 2 + log p), so the best one nearly minimises the
extended BIC. A feature's probability is the posterior mass of the models that hold it.
"""

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner
from ..errors import InputError, check_count, check_probability, listing
from ..problem import Problem
from .choice import Choice
from .generalised import Profiled
from .sampler import Target, log_posterior, sample
from .scorer import Fit, best_first
from .search import eliminations
from .stepwise import ebic_scorer, stepwise

MAX_WORK = 2 * 10**9  # draws times samples, over all chains
MAX_SIZE = 200
_CHAINS = 4
_FURTHER = 6  # each feature beyond the best model costs the posterior a large factor
_NEGLIGIBLE = 20.0  # in log posterior


def bayesian_subset(
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    size: int | None = None,
    cutoff: float = 0.5,
    draws: int = 100_000,
) -> Choice:
    check_sampler(problem, size, cutoff, draws, 1)
    scorer, pool = ebic_scorer(problem), np.arange(problem.design.p)
    target = posterior_near(scorer, scorer.fit(stepwise(problem)), pool, len(pool), size)
    return average_chains(problem, scorer, target, runner, seed, cutoff, draws)


def check_sampler(problem: Problem, size: int | None, cutoff: float, draws: int, runs: float) -> None:
    check_probability("cutoff", cutoff)
    check_count("draws", draws, 1000)
    if size is not None:
        check_count("size", size)
        if size > (cap := min(MAX_SIZE, (problem.outcome.effective_size - len(problem.nuisance)) // 2)):
            raise InputError(f"size is {size}, and these samples can judge models of up to {cap}. Lower it.")
    if (work := runs * draws * problem.design.n) > MAX_WORK:
        raise InputError(
            f"The sampler is limited to {MAX_WORK:.0e} steps times samples, and this needs {work:.1e}. "
            'Lower draws, or use method="scad".'
        )


def average_chains(
    problem: Problem, scorer: Profiled, target: Target, runner: Runner, seed: int, cutoff: float, draws: int
) -> Choice:
    seeds = [(seed, chain) for chain in range(_CHAINS)]
    chains = list(runner.map(sample, seeds, target, draws // _CHAINS, label="Sampling models"))
    probability = np.zeros(problem.design.p)
    probability[target.pool] = np.mean([chain.probability for chain in chains], axis=0)
    best = max((scorer.fit(chain.best) for chain in chains), key=lambda fit: log_posterior(fit, target.price))
    columns = np.flatnonzero(probability > cutoff)
    names = listing([problem.design.name(column) for column in best.columns], 10) or "no feature"
    rule = f"Their posterior probability is over {cutoff:g}. The most probable model holds {names}."
    return Choice(columns, scorer.slopes(columns), rule, probability=probability)


def posterior_near(scorer: Profiled, start: Fit, pool: Ints, p: int, size: int | None) -> Target:
    """The sampler's target, under the prior for p features, from a good model within the sorted `pool`.

    Sizes far from that model's hold no posterior mass, and are left out.
    """
    price = scorer.price(1, p) / 2
    max_size = min(size or min(len(start.support) + _FURTHER, scorer.max_size), len(pool))
    nested = [fit for fit in (start, *eliminations(scorer, start)) if len(fit.support) <= max_size]
    values = np.array([log_posterior(fit, price) for fit in nested])
    first = nested[values.argmax()]
    smallest = nested[np.flatnonzero(values >= values.max() - _NEGLIGIBLE)[-1]]
    min_size, proposal = max(len(smallest.support) - 1, 0), _proposal(scorer, pool, first.columns)
    model = scorer.outcome, scorer.columns, scorer.nuisance, pool, scorer.saturated, price
    return Target(*model, min_size, max_size, proposal, np.searchsorted(pool, first.columns))


def _proposal(scorer: Profiled, pool: Ints, model: Ints) -> Floats:
    """Favour the columns that would best join the model or replace a member. Any choice is valid."""
    ranks = np.full(len(pool), len(pool))
    for support in [model, *(np.delete(model, place) for place in range(len(model)))]:
        order = best_first(scorer.outsiders(scorer.fit(support), pool).gains)
        ranks[order] = np.minimum(ranks[order], np.arange(len(pool)))
    weights = 1 / (ranks + 3.0)
    return np.asarray(0.8 * weights / weights.sum() + 0.2 / len(pool))
