"""Variable selection.

A selector is `function(problem, runner, seed, *, its options) -> Choice`, with a line in `METHODS`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..calls import keywords, public
from ..core.arrays import Ints
from ..core.blocks import Runner
from ..errors import check_choice, check_options
from ..problem import Problem
from .bayesian import bayesian_subset
from .choice import Choice
from .penalised import lasso, mcp, ridge, scad
from .reciprocal import reciprocal_lasso
from .result import Selection
from .scaled import scaled
from .split_merge import split_and_merge
from .stability import stability
from .stepwise import ebic_scorer, stepwise

__all__ = ["METHODS", "Selection", "resolve_selector", "select"]


def _stepwise(problem: Problem, runner: Runner, seed: int) -> Choice:
    columns = stepwise(problem)
    rule = "Features were added, dropped and swapped while the model improved."
    return Choice(columns, ebic_scorer(problem).slopes(columns), rule)


METHODS: dict[str, Callable[..., Choice]] = {
    "stepwise": _stepwise,
    "lasso": lasso,
    "elastic_net": partial(lasso, mixing=0.5),
    "ridge": ridge,
    "scad": scad,
    "mcp": mcp,
    "scaled_lasso": scaled,
    "sis": partial(scad, screen="sis"),
    "isis": partial(scad, screen="isis"),
    "reciprocal_lasso": reciprocal_lasso,
    "bayesian_subset": bayesian_subset,
    "split_and_merge": split_and_merge,
    "stability": stability,
}


@public
def select(
    problem: Problem,
    runner: Runner,
    *,
    method: str = "scad",
    tuning: str | None = None,
    lambdas: Any = None,
    folds: int | None = None,
    mixing: float | None = None,
    gamma: float | None = None,
    screen: str | None = None,
    size: int | None = None,
    cutoff: float | None = None,
    draws: int | None = None,
    seed: int = 0,
) -> Selection:
    """Select a small set of features that explains the outcome.

    Parameters
    ----------
    X, y, family, event_level, covariates, strata, offset
        As in `hdinfer.mnr`. Covariates are in every model, and never penalised.
    method : str
        "scad", "mcp", "lasso", "elastic_net", "ridge", "scaled_lasso", "sis", "isis", "stepwise",
        "reciprocal_lasso", "bayesian_subset", "split_and_merge" or "stability".
    tuning : str, optional
        How lambda is chosen: "ebic" (the default, but for ridge), "bic", "cv" or "cv-1se". The scaled
        lasso takes "ebic", "universal" or "quantile". With "sis", "none" keeps all that it screens in.
    lambdas : float or sequence of float, optional
        The penalties to choose among, for standardised features and y in its own units.
    folds : int, optional
        Of the cross-validation; 10 by default.
    mixing : float, optional
        The share of lambda that is not a ridge term: 0.5 for the elastic net, and otherwise 1.
    gamma : float, optional
        Where SCAD (3.7) or MCP (3) stops shrinking, in units of lambda.
    screen : {"sis", "isis"}, optional
        Run the penalised fit within sure independence screening, plain or iterative.
    size : int, optional
        How many features screening keeps, stability selection takes from each subsample, or a
        Bayesian model may hold.
    cutoff : float, optional
        The probability that a feature must pass, for the methods that give one.
    draws : int, optional
        The number of subsamples, or of a sampler's steps.
    seed, threads, client, progress
        As in `hdinfer.mnr`.

    Returns
    -------
    Selection

    Raises
    ------
    InputError
        For bad input, and for an option that the method does not take.
    """
    check_choice("method", method, METHODS)
    options = {"tuning": tuning, "lambdas": lambdas, "folds": folds, "mixing": mixing, "gamma": gamma}
    options |= {"screen": screen, "size": size, "cutoff": cutoff, "draws": draws}
    given = {name: value for name, value in options.items() if value is not None}
    check_options(f"The method {method!r}", given, keywords(METHODS[method]))
    return Selection(problem, METHODS[method](problem, runner, seed, **given), method, seed)


def resolve_selector(selector: Any, problem: Problem, runner: Runner, seed: int) -> tuple[Ints, str]:
    """The selected columns, and the name of the method behind them: "given" for a list of features."""
    if isinstance(selector, str):
        check_choice("selector", selector, METHODS)
        return METHODS[selector](problem, runner, seed).columns, selector
    names, method = (
        (selector.features, selector.method) if isinstance(selector, Selection) else (selector, "given")
    )
    return problem.design.columns_for(problem.design.locate(names)), method
