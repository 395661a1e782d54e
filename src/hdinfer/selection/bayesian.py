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
from .refit import Refits
from .sampler import Posterior, Target, sample
from .stepwise import stepwise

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
    pool = np.arange(problem.design.p)
    return merged(problem, runner, seed, pool, stepwise(problem), size, cutoff, draws)


def check_sampler(problem: Problem, size: int | None, cutoff: float, draws: int, runs: float) -> None:
    check_probability("cutoff", cutoff)
    check_count("draws", draws, 1000)
    if size is not None:
        check_count("size", size)
        if size > (most := min(MAX_SIZE, (problem.outcome.effective_size - len(problem.nuisance)) // 2)):
            raise InputError(f"size is {size}, and these samples can judge models of up to {most}. Lower it.")
    if (work := runs * draws * problem.design.n) > MAX_WORK:
        raise InputError(
            f"The sampler is limited to {MAX_WORK:.0e} steps times samples, and this needs {work:.1e}. "
            'Lower draws, or use method="scad".'
        )


def merged(
    problem: Problem,
    runner: Runner,
    seed: int,
    pool: Ints,
    start: Ints,
    size: int | None,
    cutoff: float,
    draws: int,
) -> Choice:
    """Average several chains over the columns in `pool`, under the prior for all p."""
    refits = Refits(problem)
    target, first = prepare(refits, pool, start, problem.design.p, size)
    seeds = [(seed, chain) for chain in range(_CHAINS)]
    chains = list(
        runner.map(_chain, seeds, problem, target, first, draws // _CHAINS, label="Sampling models")
    )
    probability = np.zeros(problem.design.p)
    probability[pool] = np.mean([chain.probability for chain in chains], axis=0)
    best = max(
        (chain.best for chain in chains), key=lambda model: _log_posterior(refits, model, target.price)
    )
    columns = np.flatnonzero(probability > cutoff)
    names = listing([problem.design.name(column) for column in best], 10) or "no feature"
    rule = f"Their posterior probability is over {cutoff:g}. The most probable model holds {names}."
    return Choice(columns, refits.slopes(columns), rule, probability=probability)


def _chain(seed: tuple[int, int], problem: Problem, target: Target, start: Ints, draws: int) -> Posterior:
    return sample(Refits(problem, target.outcome), target, start, draws, np.random.default_rng(seed))


def _log_posterior(refits: Refits, model: Ints, price: float) -> float:
    return -refits.deviance(refits.fit(model).loglik) / 2 - len(model) * price


def prepare(refits: Refits, pool: Ints, start: Ints, p: int, size: int | None) -> tuple[Target, Ints]:
    """The sampler's target and first state, from a good model within the sorted `pool`.

    Sizes far from that model's hold no posterior mass, and are left out.
    """
    n = refits.outcome.effective_size
    price = np.log(n) / 2 + np.log(p)
    most = min(size or min(len(start) + _FURTHER, refits.most), len(pool))
    nested = [model for model in refits.eliminations(start) if len(model) <= most]
    values = np.array([_log_posterior(refits, model, price) for model in nested])
    least = min(
        len(model) for model, value in zip(nested, values, strict=True) if value >= values.max() - _NEGLIGIBLE
    )
    first = nested[int(np.argmax(values))]
    proposal = _proposal(refits, pool, first)
    model = refits.outcome, refits.columns, pool, refits.fixed, refits.top_loglik, float(price), False
    return Target(*model, max(least - 1, 0), most, proposal, np.cumsum(proposal)), np.searchsorted(
        pool, first
    )


def _proposal(refits: Refits, pool: Ints, model: Ints) -> Floats:
    """Favour the columns that would best join the model or replace a member. Any choice is valid."""
    ranks = np.full(len(pool), len(pool))
    for support in [model, *(np.delete(model, place) for place in range(len(model)))]:
        order = np.argsort(-refits.gains(support, pool).astype(np.float32), kind="stable")
        ranks[order] = np.minimum(ranks[order], np.arange(len(pool)))
    weights = 1 / (ranks + 3.0)
    return np.asarray(0.8 * weights / weights.sum() + 0.2 / len(pool))
