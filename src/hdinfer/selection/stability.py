"""Stability selection (Meinshausen and Buhlmann 2010) on complementary halves (Shah and Samworth 2013).

If the lasso takes q of p features from each half, and noise features are exchangeable, those taken in
a share `cutoff` of the halves include on average at most q^2 / ((2 cutoff - 1) p) that are noise.
"""

import numpy as np

from ..core.arrays import Ints
from ..core.blocks import Runner
from ..core.path import solve_path
from ..core.path.tuning import draw_folds, restandardised
from ..errors import InputError, check_count, check_probability
from ..problem import Problem
from .choice import Choice
from .stepwise import ebic_scorer

MAX_DRAWS = 100_000


def stability(
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    size: int | None = None,
    cutoff: float = 0.75,
    draws: int = 100,
) -> Choice:
    check_probability("cutoff", cutoff)
    check_count("draws", draws, 2)
    if cutoff <= 0.5:
        raise InputError(f"cutoff is {cutoff}. Stability selection needs one above 0.5, such as 0.75.")
    if draws % 2 or draws > MAX_DRAWS:
        raise InputError(f"draws is {draws}. Halves come in pairs: give an even number up to {MAX_DRAWS:,}.")
    p, divisor = problem.design.p, (2 * cutoff - 1) * problem.design.p
    if size is None:
        size = max(min(int(np.sqrt(divisor)), problem.outcome.effective_size // 4), 1)
    check_count("size", size)
    if size >= p:
        raise InputError(
            f"Taking {size} of {p} features from each half selects them all. Use a smaller size, or scad."
        )
    halves = [(seed, pair, side) for pair in range(draws // 2) for side in (0, 1)]
    taken = np.concatenate(list(runner.map(_lasso_on_half, halves, problem, size, label="Subsampling")))
    probability = np.bincount(taken, minlength=p) / draws
    columns = np.flatnonzero(probability >= cutoff)
    rule = (
        f"They are among the lasso's first {size} in at least {cutoff:.0%} of {draws} half samples. "
        f"The bound on the expected number of false ones is {size**2 / divisor:.2g}."
    )
    return Choice(columns, ebic_scorer(problem).slopes(columns), rule, probability=probability)


def _lasso_on_half(half: tuple[int, int, int], problem: Problem, size: int) -> Ints:
    seed, pair, side = half
    rows = np.flatnonzero(draw_folds(problem.outcome, 2, np.random.default_rng((seed, pair))) == side)
    columns = restandardised(problem.design.columns, rows)[0]
    path = solve_path(
        columns, problem.outcome.take(rows), problem.nuisance[:, rows], ratio=1e-3, count=150, max_size=size
    )
    within = np.flatnonzero(path.sizes <= size)
    return path.support(within[-1]) if len(within) else rows[:0]
