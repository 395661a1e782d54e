"""Sure independence screening (Fan and Lv 2008), plain and iterative (Fan, Samworth and Wu 2009).

Features are ranked by their score statistic given the covariates and the set so far. Unlike a
correlation with the outcome, that respects censoring, strata and offsets.
"""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Ints
from ..errors import check_count
from ..problem import Problem
from .choice import Choice
from .scorer import Scorer

_ROUNDS = 10


def screening_size(problem: Problem, size: int | None) -> int:
    """By default n / log n, halved for counts and quartered for binary and survival outcomes."""
    n, p = problem.design.n, problem.design.p
    if size is None:
        divisor = 4 if problem.family.has_events else 2 if problem.family.counts else 1
        return p if p < n else max(int(n / (divisor * np.log(n))), 2)
    check_count("size", size)
    return min(size, p)


def screened(scorer: Scorer, size: int) -> Choice:
    columns = np.sort(scorer.best_additions((), size))
    beta = np.zeros(len(scorer.columns))
    beta[columns] = np.nan
    if size < scorer.effective_size - len(scorer.nuisance) and size <= 200:
        beta = scorer.slopes(columns)
    return Choice(columns, beta, f"These are the {size:,} features with the strongest marginal association.")


def iterate_screening(scorer: Scorer, size: int, tune: Callable[[Ints], Choice], iterative: bool) -> Choice:
    """Fit on the screened features. The iterative form then refills the places that the fit left empty."""
    first = max(2 * size // 3, 1) if iterative and size < len(scorer.columns) else size
    choice, seen = tune(np.sort(scorer.best_additions((), first))), set()
    for _ in range(_ROUNDS - 1 if iterative else 0):
        members = choice.columns
        if len(members) >= size or tuple(members) in seen:
            break
        seen.add(tuple(members))
        latest = tune(np.union1d(members, scorer.best_additions(members, size - len(members))))
        if latest.thinned and scorer.criterion(latest.columns) > scorer.criterion(members):
            break  # a path on more candidates can lose the better set
        choice = latest
    how = "Iterative screening" if iterative else "Screening"
    return choice._replace(rule=f"{how} kept {size:,} candidates. {choice.rule}")
