"""Split-and-merge (Song and Liang 2015): Bayesian selection in blocks of features, then on the survivors.

A feature that shows only beside one in another block is lost by a single pass, so the blocks are
searched again with the selected features in each, until nothing new is selected.
"""

import numpy as np

from ..core.arrays import Ints
from ..core.blocks import Runner, spans
from ..core.families import Outcome
from ..problem import Problem
from .bayesian import check_sampler, merged, prepare
from .choice import Choice
from .refit import Refits
from .sampler import sample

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
    refits, carried = Refits(problem), order[:0]
    if len(blocks) == 1:
        return merged(
            problem, runner, seed, np.arange(p), refits.forward(np.arange(p), carried), size, cutoff, draws
        )
    for _ in range(_PASSES):
        shared = problem, refits.outcome, carried, seed, size, draws // _BLOCK_SHARE
        pool = np.unique(
            np.concatenate([carried, *runner.map(_survivors, blocks, *shared, label="Searching blocks")])
        )
        choice = merged(problem, runner, seed, pool, refits.forward(pool, carried), size, cutoff, draws)
        if np.isin(choice.columns, carried).all():
            break
        carried = choice.columns
    return choice._replace(rule=f"{len(pool):,} features survived their blocks. {choice.rule}")


def _survivors(
    block: tuple[int, Ints],
    problem: Problem,
    outcome: Outcome,
    carried: Ints,
    seed: int,
    size: int | None,
    draws: int,
) -> Ints:
    refits, pool = Refits(problem, outcome), np.union1d(block[1], carried)
    target, start = prepare(refits, pool, refits.forward(pool, carried), len(pool), size)
    posterior = sample(refits, target, start, draws, np.random.default_rng((seed, 1, block[0])))
    return np.union1d(
        pool[posterior.probability >= min(_LENIENT, posterior.probability.max())], posterior.best
    )
