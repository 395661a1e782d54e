"""The residual bootstrap of the lasso, with a partial ridge or plain (Chatterjee and Lahiri 2011)."""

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
from ...results.estimates import Estimates
from ...results.facts import Done
from .bootstrap_draws import blocks_of, by_pivots, check_bootstrap, draw_noise, fewest_draws, refit_lasso
from .initial_fit import InitialFit, fit_initial
from .partial_ridge import PartialRidge


@public
def bootstrap_lasso(
    problem: Problem,
    runner: Runner,
    *,
    estimator: Literal["partial-ridge", "lasso", "ridge"] = "partial-ridge",
    penalty: str | float | None = None,
    threshold: float | None = None,
    bootstrap: Literal["residual", "wild"] = "residual",
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Bootstrap a lasso whose fit is completed by a partial ridge, or a penalised fit as it stands.

    Parameters
    ----------
    X, y, family, covariates, features, level, seed, threads, client, progress
        As for `mnr`. The outcome must be continuous, and the samples independent.
    estimator : {"partial-ridge", "lasso", "ridge"}
        "partial-ridge" refits the lasso's features without a penalty, and the others with a ridge. The other
        two are the published baselines: their estimates are biased towards zero, and their intervals often
        miss. Ridge regression needs fewer features than samples.
    penalty : {"cv", "cv-1se", "scaled"} or float, optional
        The rule that tunes it, or its value for standardised data. Ridge takes "cv", which is then
        generalised cross-validation, or the lambda of (X'X + n lambda I)^-1 X'y. The default is
        "cv-1se" for the partial ridge, and otherwise "cv".
    threshold : float, default 0.5
        The draws are made around the lasso's fit. Its standardised coefficients are small below this many
        times sigma / n^(1/4). "lasso" sets those to zero, and "partial-ridge" unshrinks the others.
    bootstrap : {"residual", "wild"}
        The wild bootstrap allows unequal noise variances.
    draws : int, optional
        By default 200 for the partial ridge, whose draws give standard errors. The baselines take 1,000,
        and have no p-value below 1 / (draws + 1).

    Returns
    -------
    Result
    """
    check_choice("estimator", estimator, ("partial-ridge", "lasso", "ridge"))
    baseline = estimator != "partial-ridge"
    if penalty is None:  # every feature that the partial ridge leaves unpenalised costs it a sample
        penalty = "cv" if baseline else "cv-1se"
    if not isinstance(penalty, str):
        check_number("penalty", penalty)
    if estimator == "ridge" and threshold is not None:
        raise InputError("threshold applies to the lasso. Leave it out for ridge regression.")
    threshold = 0.5 if threshold is None else threshold
    check_number("threshold", threshold)
    draws = (1000 if baseline else max(200, fewest_draws(level))) if draws is None else draws
    check_bootstrap(problem, bootstrap, draws, level)
    targets = problem.targets
    if estimator == "ridge":
        fit, solver = _fit_ridge(problem, penalty, runner)
        estimates = _baseline(fit, fit, solver, targets, bootstrap, draws, level, seed, runner)
    else:
        if isinstance(penalty, str):
            check_choice("penalty", penalty, ("cv", "cv-1se", "scaled"))
        fit = fit_initial(problem, penalty, seed, runner)
        large = np.abs(fit.beta) > threshold * fit.sigma * problem.design.n**-0.25
        drawing = bootstrap, draws, level, seed, runner
        if baseline:
            centre = fit.refitted(fit.beta * large, fit.beta @ fit.columns + fit.residual)
            estimates = _baseline(fit, centre, Lassos.of(fit.columns, draws), targets, *drawing)
        else:
            estimates = PartialRidge.of(fit, targets, runner).estimates(np.flatnonzero(large), *drawing)

    options = {
        "estimator": estimator,
        "penalty": penalty,
        "bootstrap": bootstrap,
        "draws": draws,
        "seed": seed,
    }
    options |= {"threshold": threshold} if estimator != "ridge" else {}
    notes = [f"The penalty is {fit.penalty:.3g}, for standardised data."]
    if baseline:
        notes.append(f"No p-value can be below {1 / (draws + 1):.2g}, which limits the adjusted ones.")
        notes.append("This estimator is a baseline: the intervals of small effects often miss.")
    name = f"Bootstrapped {estimator if baseline else 'lasso with a partial ridge'}"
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


def _baseline(
    fit: InitialFit,
    centre: InitialFit,
    solver: Lassos | Floats,
    targets: Ints,
    kind: str,
    draws: int,
    level: float,
    seed: int,
    runner: Runner,
) -> Estimates:
    shared = centre, solver, targets, kind, seed
    errors = np.concatenate(list(runner.map(_errors, blocks_of(draws), *shared, label="Bootstrapping")))
    plain = fit.estimates(targets, fit.beta[targets], errors.std(axis=0, ddof=1), level, np.inf)
    plain = replace(plain, statistic=np.where(plain.estimate == 0, 0, plain.statistic))
    return by_pivots(plain, errors, 1.0, level)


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
