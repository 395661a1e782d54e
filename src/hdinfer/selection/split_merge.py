"""Split-and-merge (Song and Liang 2015): Bayesian selection in blocks of features, then on the survivors.

A feature that shows only beside one in another block is lost by a single pass, so the blocks are
searched again with the selected features in each, until nothing new is selected.
"""

import numpy as np

from ..core.arrays import Ints
from ..core.blocks import Runner, spans
from ..core.families import Outcome
from ..problem import Problem
from .bayesian import average_chains, check_sampler, posterior_near
from .choice import Choice
from .generalised import Profiled
from .sampler import sample
from .scorer import Fit, Scorer
from .search import forward, thin
from .stepwise import ebic_scorer

BLOCK = 500
_LENIENT = 0.05
_BLOCK_SHARE = 20  # a block's chain is this many times shorter than the merge's
_PASSES = 3


def split_and_merge(
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    size: int | None = None,
    cutoff: float = 0.5,
    draws: int = 100_000,
) -> Choice:
    p = problem.design.p
    order = np.random.default_rng(seed).permutation(p)
    blocks = list(enumerate(order[span] for span in spans(p, BLOCK)))
    check_sampler(problem, size, cutoff, draws, 1 + len(blocks) / _BLOCK_SHARE)
    scorer, carried, pool = ebic_scorer(problem), order[:0], np.arange(p)
    if len(blocks) == 1:
        start = _good_model(scorer, pool, carried).columns
        return average_chains(problem, runner, seed, pool, start, size, cutoff, draws)
    for _ in range(_PASSES):
        shared = problem, scorer.outcome, carried, seed, size, draws // _BLOCK_SHARE
        survivors = runner.map(_survivors, blocks, *shared, label="Searching blocks")
        pool = np.unique(np.concatenate([carried, *survivors]))
        start = _good_model(scorer, pool, carried).columns
        choice = average_chains(problem, runner, seed, pool, start, size, cutoff, draws)
        if np.isin(choice.columns, carried).all():
            break
        carried = choice.columns
    return choice._replace(rule=f"{len(pool):,} features survived their blocks. {choice.rule}")


def _good_model(scorer: Scorer, pool: Ints, carried: Ints) -> Fit:
    return thin(scorer, forward(scorer, scorer.fit(carried[: scorer.max_size]), pool)[1].support)


def _survivors(
    block: tuple[int, Ints],
    problem: Problem,
    outcome: Outcome,
    carried: Ints,
    seed: int,
    size: int | None,
    draws: int,
) -> Ints:
    scorer, pool = Profiled(problem.design.columns, problem.nuisance, outcome), np.union1d(block[1], carried)
    target, start = posterior_near(scorer, _good_model(scorer, pool, carried), pool, len(pool), size)
    probability, best, _ = sample(target, start, draws, np.random.default_rng((seed, 1, block[0])))
    return np.union1d(pool[probability >= min(_LENIENT, probability.max())], best)
