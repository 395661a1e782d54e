"""The lasso, elastic net, ridge, SCAD and MCP: one path, and a rule that picks a step along it."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner
from ..core.path import MAX_ACTIVE, PenalisedPath, Penalty, solve_path
from ..core.path.tuning import cross_validate, draw_folds
from ..errors import InputError, check_choice, check_count
from ..problem import Problem
from .choice import Choice, checked_lambdas, last_minimum
from .generalised import Generalised, saturated_loglik
from .scorer import Scorer
from .screening import iterate_screening, screened, screening_size
from .search import best_of, thin_largest
from .stepwise import ebic_scorer

RULES = {
    "ebic": "the extended BIC of each refitted set",
    "bic": "the BIC of the penalised fit",
    "cv": "cross-validation, at its minimum",
    "cv-1se": "cross-validation, within one standard error of its minimum",
}
_THINNED = "The sets along the path were refitted and thinned by the extended BIC. Estimates are refitted."


def _penalised(
    penalty: Penalty,
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    tuning: str = "ebic",
    lambdas: Any = None,
    folds: int | None = None,
    screen: str | None = None,
    size: int | None = None,
    mixing: float | None = None,
) -> Choice:
    if mixing is not None:
        if not isinstance(mixing, Real) or not 0 < mixing <= 1:
            remedy = 'Give a number above 0 and at most 1, or use method="ridge".'
            raise InputError(f"mixing is {mixing!r}. {remedy}")
        penalty = penalty._replace(mixing=float(mixing))
    check_choice("tuning", tuning, [*RULES, "none"] if screen else RULES)
    grid = None if lambdas is None else checked_lambdas(lambdas) / problem.outcome_scale
    scorer, fold_of = ebic_scorer(problem), _folds(problem, tuning, folds, seed)

    def tune(pool: Ints | None) -> Choice:
        return _tuned(problem, scorer, pool, runner, penalty, tuning, grid, fold_of)

    if screen is None:
        if size is not None:
            raise InputError('size is the number of features to screen in. Set screen="sis" or "isis" too.')
        return tune(None)
    check_choice("screen", screen, ("sis", "isis"))
    size = screening_size(problem, size)
    if tuning == "none":
        if screen == "isis" or grid is not None or penalty != Penalty.scad():
            raise InputError(
                'tuning="none" fits no penalised model. Use it with method="sis" and size alone.'
            )
        return screened(scorer, size)
    return iterate_screening(scorer, size, tune, iterative=screen == "isis")


def _concave(
    penalty: Penalty,
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    tuning: str = "ebic",
    lambdas: Any = None,
    folds: int | None = None,
    screen: str | None = None,
    size: int | None = None,
    mixing: float | None = None,
    gamma: float | None = None,
) -> Choice:
    if gamma is not None:
        least = penalty.onset + 1
        if not isinstance(gamma, Real) or not least < gamma < np.inf:
            raise InputError(f"gamma is {gamma!r}. Give a number above {least:g}, such as {penalty.gamma:g}.")
        penalty = penalty._replace(gamma=float(gamma))
    options = {"tuning": tuning, "lambdas": lambdas, "folds": folds, "screen": screen, "size": size}
    return _penalised(penalty, problem, runner, seed, mixing=mixing, **options)


lasso = partial(_penalised, Penalty.lasso())
scad, mcp = partial(_concave, Penalty.scad()), partial(_concave, Penalty.mcp())


def ridge(
    problem: Problem,
    runner: Runner,
    seed: int,
    *,
    tuning: str = "cv",
    lambdas: Any = None,
    folds: int | None = None,
) -> Choice:
    """Ridge sets no coefficient to zero, so its set is thinned from the largest ones."""
    check_choice("For ridge, tuning", tuning, ("cv", "cv-1se"))
    if min(problem.design.columns.shape) > MAX_ACTIVE:
        raise InputError(f"Ridge needs at most {MAX_ACTIVE:,} samples or features. Use the elastic net.")
    choice = _penalised(Penalty.lasso(0), problem, runner, seed, tuning=tuning, lambdas=lambdas, folds=folds)
    columns = thin_largest(ebic_scorer(problem), choice.beta).columns
    rule = f"{choice.rule} The largest coefficients were thinned by the extended BIC."
    return choice._replace(columns=columns, rule=rule)


def _tuned(
    problem: Problem,
    scorer: Scorer,
    pool: Ints | None,
    runner: Runner,
    penalty: Penalty,
    tuning: str,
    grid: Floats | None,
    folds: Ints | None,
) -> Choice:
    """The path on the columns in `pool`, or on all, and its best step."""
    outcome = problem.outcome
    data = scorer.columns if pool is None else scorer.columns[pool], outcome, problem.nuisance
    if folds is not None:
        stop = outcome.effective_size // 2 if penalty.gamma < np.inf and grid is None else None
        validated = cross_validate(*data, folds, runner, penalty=penalty, lambdas=grid, max_size=stop)
        path, criterion = _widened(validated.path, pool, problem), validated.deviance
        criterion = criterion * problem.outcome_scale**2
        step = validated.step("1se" if tuning == "cv-1se" else "min")
    else:
        # Near saturation every deviance runs to zero, so the criteria are trusted only for small sets.
        n, fixed = outcome.effective_size, len(problem.nuisance)
        max_size = scorer.max_size if tuning == "ebic" else max(int((n - fixed) / np.log(n)), 1)
        stop = max_size if grid is None else None
        path = solve_path(*data, penalty=penalty, lambdas=grid, count=150, ratio=1e-4, max_size=stop)
        path = _widened(path, pool, problem)
        if tuning == "ebic":
            best, criterion = best_of(scorer, path.supports())
        else:
            deviance = _scaled_deviance(problem, scorer, path)
            criterion = np.where(path.sizes <= max_size, deviance + path.sizes * np.log(n), np.inf)
        step = last_minimum(criterion)
        if tuning == "ebic" and (grid is None or len(grid) > 1):
            beta = scorer.slopes(best.columns)
            return Choice(best.columns, beta, _THINNED, path, criterion, step, thinned=True)
    rule = f"Lambda was chosen by {RULES[tuning]}." if len(path.lambdas) > 1 or grid is None else ""
    if grid is not None and len(path.lambdas) < len(grid):
        rule += " The path ends early, since the fit saturates."
    return Choice(path.support(step), path.at(step), rule.strip(), path, criterion, step)


def _scaled_deviance(problem: Problem, scorer: Scorer, path: PenalisedPath) -> Floats:
    """Each penalised fit's deviance over one dispersion, that of the path's best refitted set.

    A dispersion of each fit's own would fall with every noise feature, and so invite the next.
    """
    n, family, saturated = problem.design.n, problem.family, saturated_loglik(problem.outcome)
    deviance = 2 * (saturated + n * path.loss)
    if family.has_events:
        return deviance
    best = best_of(scorer, path.supports())[0].columns
    plain = Generalised(scorer.columns, problem.nuisance, problem.outcome).fit(best)
    dispersion = 0.0 if plain.failed else (2 * saturated + plain.deviance) / (n - len(plain.beta))
    return deviance / max(1e-14 if family.linear else 1.0, dispersion)


def _widened(path: PenalisedPath, pool: Ints | None, problem: Problem) -> PenalisedPath:
    if not len(path.lambdas):
        raise InputError("The penalised fit did not converge. Use larger lambdas, or fewer covariates.")
    if pool is None:
        return path
    rows, shape = path.coefficients, (len(path.lambdas), problem.design.p)
    return path._replace(rows=csr_array((rows.data, pool[rows.indices], rows.indptr), shape))


def _folds(problem: Problem, tuning: str, count: int | None, seed: int) -> Ints | None:
    if not tuning.startswith("cv"):
        if count is not None:
            raise InputError('folds applies to cross-validation. Set tuning="cv", or leave folds out.')
        return None
    n = problem.design.n
    count = min(10, n) if count is None else count
    check_count("folds", count, 2)
    if count > n:
        raise InputError(f"There are {n} samples for {count} folds. Use at most as many folds as samples.")
    return draw_folds(problem.outcome, count, np.random.default_rng(seed))
