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
from .sampler import Target, sample
from .search import forward, thin
from .stepwise import ebic_scorer

BLOCK = 500
_LENIENT = 0.05
_BLOCK_SHARE = 20  # a block's chain is this many times shorter than the merge's
_PASSES = 3
_Block = tuple[tuple[int, ...], Ints]  # its chain's seed, and its columns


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
    blocks = [((seed, 1, number), order[span]) for number, span in enumerate(spans(p, BLOCK))]
    check_sampler(problem, size, cutoff, draws, 1 + len(blocks) / _BLOCK_SHARE)
    scorer, carried, pool = ebic_scorer(problem), order[:0], np.arange(p)
    for _ in range(_PASSES):
        if len(blocks) > 1:
            shared = problem, scorer.outcome, carried, size, draws // _BLOCK_SHARE
            survivors = runner.map(_survivors, blocks, *shared, label="Searching blocks")
            pool = np.unique(np.concatenate([carried, *survivors]))
        target = _target(scorer, pool, carried, p, size)
        choice = average_chains(problem, scorer, target, runner, seed, cutoff, draws)
        if len(blocks) == 1:
            return choice
        if np.isin(choice.columns, carried).all():
            break
        carried = choice.columns
    return choice._replace(rule=f"{len(pool):,} features survived their blocks. {choice.rule}")


def _target(scorer: Profiled, pool: Ints, carried: Ints, p: int, size: int | None) -> Target:
    _, last = forward(scorer, scorer.fit(carried[: scorer.max_size]), pool)
    return posterior_near(scorer, thin(scorer, last.support), pool, p, size)


def _survivors(
    block: _Block, problem: Problem, outcome: Outcome, carried: Ints, size: int | None, draws: int
) -> Ints:
    seed, members = block
    scorer, pool = Profiled(problem.design.columns, problem.nuisance, outcome), np.union1d(members, carried)
    probability, best, _ = sample(seed, _target(scorer, pool, carried, len(pool), size), draws)
    return np.union1d(pool[probability >= min(_LENIENT, probability.max())], best)
