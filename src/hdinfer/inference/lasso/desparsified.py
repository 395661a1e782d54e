"""The desparsified lasso (Zhang and Zhang 2014; van de Geer, Buhlmann, Ritov and Dezeure 2014)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ...calls import public
from ...core.blocks import Runner
from ...errors import InputError, check_choice, check_number, check_switches
from ...problem import Problem
from ...result import Result
from ...results.facts import Done
from .bootstrap_draws import by_pivots, check_bootstrap
from .correction import ERRORS, Correction, blind_to
from .desparsified_bootstrap import Bootstrap
from .desparsified_scores import RULES, Scores, find_scores
from .initial_fit import describe, fit_initial, published_initial
from .max_statistic import ADJUSTMENTS, MaxStatistic


@public
def desparsified_lasso(
    problem: Problem,
    runner: Runner,
    *,
    initial: Any = None,
    sigma: float | None = None,
    nodewise: str | float | Result | None = None,
    mu: float | None = None,
    df_adjustment: bool | None = None,
    errors: Literal["robust", "classical", "sandwich"] | None = None,
    bootstrap: Literal["residual", "wild"] | None = None,
    draws: int | None = None,
    retune: bool = False,
    adjustment: Literal["holm", "westfall-young"] | None = None,
    simultaneous: bool = False,
    published: bool = False,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Correct the lasso's bias by one step, and test each feature.

    With the lasso's fit beta and residual r, and z_j the residual of a lasso of x_j on the other
    features, the estimate is beta_j + z_j'r / z_j'x_j.

    Parameters
    ----------
    X, y, family, event_level, covariates, offset, features, level, seed, threads, client, progress
        As for `mnr`. Survival times are refused.
    initial : {"relaxed", "cv", "cv-1se", "scaled"}, float, array or Series, optional
        The first fit. "cv" is the lasso with the least cross-validated error, and "cv-1se" the sparsest
        within one standard error of it. "relaxed" is "cv" with 3% of the penalty on the features that MNR
        selects, to which each z_j is then made orthogonal. Or the scaled lasso, the lasso at a penalty for
        standardised data, or coefficients. The default is "relaxed", and with a bootstrap "cv".
    sigma : float, optional
        The noise's standard deviation, if it is known.
    nodewise : {"relaxed", "zhang-zhang", "cv", "javanmard-montanari"}, float or Result, optional
        How the z_j are found. "cv" cross-validates one penalty for all features, and "zhang-zhang" then
        lowers it until the variance has grown by a quarter. "relaxed" also frees each z_j of its clear
        neighbours. A number is the penalty. An earlier result for the same X and covariates lends its z_j.
        The default is "relaxed", or 0 (least squares) with at least twice as many samples as features.
    mu : float, optional
        Javanmard and Montanari's bound, by default sqrt(log p / n). It is raised where it cannot be met.
    df_adjustment : bool, optional
        Enlarge the step by n / (n - s), for a lasso with s features (Bellec and Zhang 2022). On by
        default, unless `initial` gives coefficients or the nodewise penalty is 0.
    errors : {"robust", "classical", "sandwich"}, default "robust"
        "robust" takes the larger of the other two standard errors, and the larger of the p-values from the
        t distribution and by permutation.
    bootstrap : {"residual", "wild"}, optional
        Take tests and intervals from a bootstrap. The wild one allows unequal noise variances.
    draws : int, default 1000
    retune : bool
        Tune the lasso anew on every draw, in place of keeping its penalty.
    adjustment : {"holm", "westfall-young"}, optional
        What `p_holm` holds. The default is Westfall and Young's with a bootstrap, and otherwise Holm's.
    simultaneous : bool
        Widen the intervals so that they hold for all the tested features together.
    published : bool
        Take the defaults of the article's authors: ``initial="cv-1se"`` (in a GLM "cv"), ``nodewise="cv"``,
        ``df_adjustment=False`` and ``errors="classical"``. The intervals of large effects then often miss.

    Returns
    -------
    Result
        Its `joint` tests a group by the largest absolute statistic.
    """
    check_switches(df_adjustment=df_adjustment, retune=retune, simultaneous=simultaneous, published=published)
    errors = errors or ("classical" if published else "robust")
    check_choice("errors", errors, ERRORS)
    adjustment = adjustment or ("westfall-young" if bootstrap else "holm")
    check_choice("adjustment", adjustment, ADJUSTMENTS)
    _check_options(initial, sigma, nodewise, mu, bootstrap, draws, retune)
    draws = 1000 if draws is None else draws
    if bootstrap is not None:
        check_bootstrap(problem, bootstrap, draws, level)
    targets = problem.targets
    if initial is None:
        initial = published_initial(problem) if published else "cv" if bootstrap else "relaxed"
    nodewise = "cv" if published and nodewise is None else nodewise
    fit = fit_initial(problem, initial, seed, runner, sigma=sigma, robust=errors != "classical")
    if isinstance(nodewise, Result):
        scores = _borrowed(nodewise, problem)
    else:
        scores = find_scores(fit.columns, targets, nodewise, mu, seed, runner)
    if df_adjustment is None:
        df_adjustment = fit.penalty is not None and scores.tuning != 0 and not published
    vectors = blind_to(fit.selected, fit.columns[fit.selected], scores.vectors, targets, fit.columns)
    correction = Correction(targets, vectors, errors, df_adjustment)
    (estimate,), (std_error,) = correction.apply([fit])
    df = correction.df(fit)
    estimates, pivots, null_draws = fit.estimates(targets, estimate, std_error, level, df), None, None
    if bootstrap is None:
        estimates = correction.guarded(fit, estimates, level)
    else:
        resampled = Bootstrap(problem, fit, correction, bootstrap, initial if retune else None, seed)
        pivots, null_draws = resampled.statistics(draws, runner)
        estimates = by_pivots(estimates, pivots, std_error, level)
    known = {"null_draws": null_draws, "nodewise": scores.vectors}
    model = MaxStatistic(problem, targets, estimates, vectors, df, level, seed, **known)
    if simultaneous:
        reach = model.simultaneous_reach(pivots) * std_error
        estimates = replace(estimates, ci_low=estimate - reach, ci_high=estimate + reach)
    p_holm = model.family_wise(adjustment)

    options = {"initial": describe(initial), "sigma": sigma, "nodewise": scores.tuning, "mu": mu}
    options |= {"df_adjustment": df_adjustment, "errors": errors, "adjustment": adjustment, "seed": seed}
    options |= {"bootstrap": bootstrap, "draws": draws, "retune": retune} if bootstrap else {}
    options |= {"simultaneous": simultaneous or None}
    notes = [*fit.notes, scores.note, *model.notes(adjustment)]
    notes += ["The intervals hold for all the tested features together."] if simultaneous else []
    return Result(
        problem,
        targets,
        estimates,
        Done("desparsified_lasso", adjustment),
        method="Desparsified lasso",
        level=level,
        options={name: value for name, value in options.items() if value is not None},
        notes=notes,
        model=model,
        p_holm=p_holm,
    )


def _check_options(
    initial: Any, sigma: Any, nodewise: Any, mu: Any, bootstrap: Any, draws: Any, retune: bool
) -> None:
    if isinstance(nodewise, str):
        check_choice("nodewise", nodewise, RULES)
    elif nodewise is not None and not isinstance(nodewise, Result):
        check_number("nodewise", nodewise)
    if mu is not None:
        check_number("mu", mu)
        if nodewise != "javanmard-montanari" or mu >= 1:
            raise InputError('mu is a number below 1, and applies only with nodewise="javanmard-montanari".')
    if bootstrap is None and (draws is not None or retune):
        raise InputError('draws and retune apply to the bootstrap. Add bootstrap="residual" or "wild".')
    if bootstrap is not None and (
        sigma is not None or (initial is not None and describe(initial) in ("given", "relaxed"))
    ):
        raise InputError(
            "The bootstrap refits a plain lasso and the noise level. Leave initial and sigma out."
        )
    if retune and not isinstance(initial, str | None):
        raise InputError('retune needs a rule to tune by. Give initial="cv", "cv-1se" or "scaled".')


def _borrowed(earlier: Result, problem: Problem) -> Scores:
    model, before = earlier.model, earlier.problem
    if earlier.done.method != "desparsified_lasso" or not isinstance(model, MaxStatistic):
        raise InputError(f"nodewise is a result of {earlier.method}. Give one of hd.desparsified_lasso.")
    if not (problem.family.linear and before.family.linear):
        raise InputError(
            "In a GLM the nodewise fits depend on y, so they cannot be reused. Leave nodewise out."
        )
    pairs = (problem.design.columns, before.design.columns), (problem.nuisance, before.nuisance)
    if not all(a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-9) for a, b in pairs):
        raise InputError("nodewise is a result for other features, samples or covariates. Leave it out.")
    if len(untested := np.setdiff1d(problem.targets, model.columns)):
        raise InputError(
            f"The earlier result did not test {problem.design.name(untested[0])}. Leave nodewise out."
        )
    vectors = model.nodewise[np.searchsorted(model.columns, problem.targets)]
    return Scores(vectors, earlier.options["nodewise"], "The nodewise fits are those of an earlier result.")
