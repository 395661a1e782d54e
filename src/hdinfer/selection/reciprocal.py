"""The reciprocal lasso (Song and Liang 2015): minimise RSS / n + lambda sum 1 / |b_j| over nonzero b_j.

Given the signs the problem is smooth and convex. The signs are searched by annealing and then greedily,
among candidates from the MCP path and from screening. No search guarantees the global minimum.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner
from ..core.jit import kernel
from ..core.linalg import cholesky, orthonormalise, set_scaled, solve_lower, solve_upper, without
from ..core.path import PenalisedPath, Penalty, solve_path
from ..problem import Problem
from .choice import Choice, checked_lambdas, last_minimum, require_gaussian
from .generalised import Profiled
from .search import best_of
from .stepwise import ebic_scorer

MAX_SIZE = 40
_CANDIDATES = 80
_ANNEALING_STEPS = 1500
_PAST_BEST = 5  # the automatic path ends this many features past its best set


class _Search(NamedTuple):
    """The candidates' Gram form, and buffers. A state is a row of coefficients, of which only signs count."""

    gram: Floats
    target: Floats
    total: float  # y'y / n
    max_size: int
    members: Ints
    hessian: Floats
    step: Floats


def reciprocal_lasso(problem: Problem, runner: Runner, seed: int, *, lambdas: Any = None) -> Choice:
    require_gaussian(problem, "The reciprocal lasso")
    scorer, n, unit = ebic_scorer(problem), problem.design.n, problem.outcome_scale**3
    max_size = min(scorer.max_size, MAX_SIZE)
    pool, starts = _candidates(scorer, max_size)
    rows = without(np.vstack([scorer.columns[pool], problem.outcome.y]), orthonormalise(problem.nuisance)[0])
    products = rows @ rows.T / n
    buffers = np.empty(len(pool), np.int64), np.empty((max_size, max_size)), np.empty(max_size)
    search = _Search(
        products[:-1, :-1].copy(), products[-1, :-1].copy(), products[-1, -1], max_size, *buffers
    )
    # A lone column enters below 32 / 27 of its squared correlation times its slope.
    top = 2 * np.max(np.abs(search.target) ** 3 / np.maximum(search.gram.diagonal(), 1e-10) ** 2) + 1e-12
    grid = top * 0.5 ** np.arange(60.0) if lambdas is None else checked_lambdas(lambdas, zero=False) / unit

    rng, fits, criterion = np.random.default_rng(seed), [np.zeros(len(pool))], []
    for lambda_ in grid:
        uniforms = rng.random((_ANNEALING_STEPS, 4))
        fits.append(_minimise(search, lambda_, np.vstack([fits[-1], starts]), uniforms))
        criterion.append(scorer.criterion(pool[fits[-1] != 0]))
        best = int(np.count_nonzero(fits[1 + int(np.argmin(criterion))]))
        if lambdas is None and np.count_nonzero(fits[-1]) >= min(best + _PAST_BEST, max_size):
            break
    beta = np.array(fits[1:])
    steps, places = np.nonzero(beta)
    coefficients = csr_array((beta[steps, places], (steps, pool[places])), (len(beta), problem.design.p))
    residuals = problem.outcome.y - beta @ scorer.columns[pool]
    nuisance: Floats = residuals @ np.linalg.pinv(problem.nuisance)
    loss = np.mean((residuals - nuisance @ problem.nuisance) ** 2, axis=1) / 2
    path, step = (
        PenalisedPath(grid[: len(beta)], coefficients, nuisance, loss),
        last_minimum(np.array(criterion)),
    )
    rule = "Lambda was chosen by the extended BIC of each refitted set." if len(grid) > 1 else ""
    return Choice(path.support(step), path.at(step), rule, path, np.array(criterion), step, lambda_power=3)


def _candidates(scorer: Profiled, max_size: int) -> tuple[Ints, Floats]:
    """The columns to search among, and the MCP path's distinct sign patterns on them."""
    data = scorer.columns, scorer.outcome, scorer.nuisance
    path = solve_path(*data, penalty=Penalty.mcp(), ratio=1e-4, max_size=max_size)
    supports = [support for support in path.supports() if len(support) <= max_size]
    best = best_of(scorer, supports)[0].columns
    ranked = [*supports, scorer.best_additions((), _CANDIDATES)]
    ranked = [best, scorer.best_additions(best, _CANDIDATES // 4), *ranked]
    pool = np.sort(list(dict.fromkeys(np.concatenate(ranked).tolist()))[:_CANDIDATES])
    starts = np.vstack([path.coefficients[:, pool].toarray(), scorer.slopes(best)[pool]])
    return pool, starts[np.unique(np.sign(starts), axis=0, return_index=True)[1]]


@kernel
def _fit(search: _Search, lambda_: float, beta: Floats) -> float:
    """Minimise in place over the nonzero coefficients, keeping their signs. Returns the objective."""
    gram, members, hessian, step = search.gram, search.members, search.hessian, search.step
    size = 0
    for j in range(len(beta)):
        if beta[j] != 0:
            members[size] = j
            size += 1
    if size > search.max_size:
        return np.inf
    value = search.total
    for _ in range(100):
        value, decrement = search.total, 0.0
        for a in range(size):
            j, fitted = members[a], 0.0
            for b in range(size):
                hessian[a, b] = 2 * gram[j, members[b]]
                fitted += gram[j, members[b]] * beta[members[b]]
            cost = lambda_ / abs(beta[j])
            value += beta[j] * (fitted - 2 * search.target[j]) + cost
            step[a] = 2 * (search.target[j] - fitted) + cost / beta[j]
            hessian[a, a] += 2 * cost / beta[j] ** 2
        cholesky(hessian, size)
        solve_lower(hessian, size, step)
        for a in range(size):
            decrement += step[a] ** 2
        solve_upper(hessian, size, step)
        length = 1.0
        for a in range(size):  # no coefficient loses more than half its size
            if step[a] * beta[members[a]] < 0:
                length = min(length, 0.5 * abs(beta[members[a]] / step[a]))
        for a in range(size):
            beta[members[a]] += length * step[a]
        if decrement < 1e-9 * value:
            return value - decrement / 2
    return value


@kernel
def _try(
    search: _Search, lambda_: float, state: Floats, trial: Floats, leaver: int, j: int, sign: int
) -> float:
    """Drop `leaver`, give column j this sign (0 drops it too), and refit."""
    set_scaled(trial, 1.0, state)
    trial[leaver] = 0.0
    trial[j] = sign * max(lambda_ ** (1 / 3), abs(state[leaver]))
    return _fit(search, lambda_, trial)


@kernel
def _minimise(search: _Search, lambda_: float, starts: Floats, uniforms: Floats) -> Floats:
    count = starts.shape[1]
    best, state, trial, least = np.zeros(count), np.empty(count), np.empty(count), search.total
    for row in range(len(starts)):
        start = starts[row]
        value = _fit(search, lambda_, start)
        if value < least:
            least = value
            set_scaled(best, 1.0, start)

    current = least
    set_scaled(state, 1.0, best)
    for t in range(len(uniforms)):
        # About one marginal feature's worth at first, falling a hundredfold.
        temperature = lambda_ ** (2 / 3) * 2 * 0.01 ** (t / len(uniforms))
        j = int(uniforms[t, 0] * count)
        leaver = int(uniforms[t, 1] * count) if t % 2 else j
        for _ in range(count if t % 2 else 0):
            leaver = leaver if state[leaver] != 0 else (leaver + 1) % count
        value = _try(search, lambda_, state, trial, leaver, j, int(3 * uniforms[t, 2]) - 1)
        if value < current - temperature * np.log(uniforms[t, 3]):
            current = value
            set_scaled(state, 1.0, trial)
            if value < least:
                least = value
                set_scaled(best, 1.0, trial)

    settled = np.inf
    while least < settled:
        settled = least
        for leaver in range(count):
            for j in range(count):
                for sign in range(-1, 2):
                    if j == leaver or (best[leaver] != 0 and best[j] == 0 and sign != 0):
                        value = _try(search, lambda_, best, trial, leaver, j, sign)
                        if value < least - 1e-8 * abs(least):
                            least = value
                            set_scaled(best, 1.0, trial)
    _fit(search, lambda_, best)
    return best
