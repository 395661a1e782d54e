"""The residual bootstrap of the lasso (Chatterjee and Lahiri 2011), and of ridge regression."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...core.nodewise import Lassos
from ...errors import InputError, check_choice, check_number
from ...problem import Problem
from ...result import Result
from ...results.facts import Done
from .bootstrap_draws import blocks_of, by_pivots, check_bootstrap, draw_noise, refit_lasso
from .initial_fit import InitialFit, fit_initial


@public
def bootstrap_lasso(
    problem: Problem,
    runner: Runner,
    *,
    estimator: Literal["lasso", "ridge"] = "lasso",
    penalty: str | float = "cv",
    threshold: float | None = None,
    bootstrap: Literal["residual", "wild"] = "residual",
    draws: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Bootstrap the lasso's own coefficients. A baseline: its theory is for few features.

    The intervals of zero effects collapse to a point, and those of small effects often miss.

    Parameters
    ----------
    X, y, family, covariates, features, level, seed, threads, client, progress
        As for `mnr`. The outcome must be continuous, and the samples independent.
    estimator : {"lasso", "ridge"}
        Ridge regression needs fewer features than samples.
    penalty : {"cv", "cv-1se", "scaled"} or float
        The rule that tunes it, or its value for standardised data. Ridge takes "cv", which is then
        generalised cross-validation, or the lambda of (X'X + n lambda I)^-1 X'y.
    threshold : float, default 0.5
        The draws are made around the lasso's fit, less its standardised coefficients that are below this
        many times sigma / n^(1/4).
    bootstrap : {"residual", "wild"}
        The wild bootstrap allows unequal noise variances.
    draws : int
        No p-value is below 1 / (draws + 1).

    Returns
    -------
    Result
        `estimate` is the penalised one, which is biased towards zero and may lie outside its interval.
    """
    check_choice("estimator", estimator, ("lasso", "ridge"))
    if not isinstance(penalty, str):
        check_number("penalty", penalty)
    if estimator == "ridge" and threshold is not None:
        raise InputError("threshold applies to the lasso. Leave it out for ridge regression.")
    threshold = 0.5 if threshold is None else threshold
    check_number("threshold", threshold)
    check_bootstrap(problem, bootstrap, draws, level)
    solver: Lassos | Floats
    if estimator == "lasso":
        if isinstance(penalty, str):
            check_choice("penalty", penalty, ("cv", "cv-1se", "scaled"))
        fit = fit_initial(problem, penalty, seed, runner)
        solver = Lassos.of(fit.columns, draws)
        large = np.abs(fit.beta) > threshold * fit.sigma * problem.design.n**-0.25
        centre = fit.refitted(fit.beta * large, fit.beta @ fit.columns + fit.residual)
    else:
        fit, solver = _fit_ridge(problem, penalty, runner)
        centre = fit
    targets = problem.targets
    shared = centre, solver, targets, bootstrap, seed
    errors = np.concatenate(list(runner.map(_errors, blocks_of(draws), *shared, label="Bootstrapping")))
    plain = fit.estimates(targets, fit.beta[targets], errors.std(axis=0, ddof=1), level, np.inf)
    plain = replace(plain, statistic=np.where(plain.estimate == 0, 0, plain.statistic))
    estimates = by_pivots(plain, errors, 1.0, level)

    options = {
        "estimator": estimator,
        "penalty": penalty,
        "bootstrap": bootstrap,
        "draws": draws,
        "seed": seed,
    }
    options |= {"threshold": threshold} if estimator == "lasso" else {}
    notes = [
        f"The penalty is {fit.penalty:.3g}, for standardised data.",
        f"No p-value can be below {1 / (draws + 1):.2g}, which limits the adjusted ones.",
        "This method is a baseline: the intervals of small effects often miss.",
    ]
    name = f"Bootstrapped {estimator}"
    return Result(
        problem,
        targets,
        estimates,
        Done("bootstrap_lasso"),
        method=name,
        level=level,
        options=options,
        notes=notes,
    )


def _errors(
    block: slice, centre: InitialFit, solver: Lassos | Floats, targets: Ints, kind: str, seed: int
) -> Floats:
    """Draws of the estimates less the coefficients that made the data."""
    responses = centre.beta @ centre.columns + draw_noise(block, centre.residual, centre.base, kind, seed)
    assert centre.penalty is not None
    refits = (
        refit_lasso(solver, responses, centre.penalty) if isinstance(solver, Lassos) else responses @ solver.T
    )
    return (refits - centre.beta)[:, targets]


def _fit_ridge(problem: Problem, penalty: str | float, runner: Runner) -> tuple[InitialFit, Floats]:
    """The fit, and the matrix that takes a response to its coefficients."""
    if isinstance(penalty, str):
        check_choice("penalty", penalty, ("cv",))
    null = fit_initial(problem, np.zeros(len(problem.design.names)), 0, runner)
    (p, n), y = null.columns.shape, null.residual
    if p >= null.room:
        raise InputError("The ridge bootstrap needs fewer features than samples. Use hd.ridge_projection.")
    V, d, Ut = np.linalg.svd(null.columns, full_matrices=False)
    d[d <= 1e-8 * d[0]] = 0
    lambdas = np.geomspace(1e-5, 100, 71) if isinstance(penalty, str) else np.array([penalty], float)
    gains = d / np.maximum(d**2 + n * lambdas[:, None], 1e-300)
    rss = y @ y - (1 - (1 - gains * d) ** 2) @ (Ut @ y) ** 2
    best = int(np.argmin(rss / (null.room - gains @ d) ** 2))
    solver = V * gains[best] @ Ut
    return replace(null.refitted(solver @ y, y), penalty=float(lambdas[best])), solver
