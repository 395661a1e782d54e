"""Measure a method's error rates and power on the user's own X, by planting known effects."""

from collections.abc import Callable, Iterator
from inspect import signature
from itertools import cycle, islice, product
from typing import Any

import numpy as np

from ...core.blocks import Runner
from ...core.families import Family
from ...core.progress import tracked
from ...errors import InputError, check_choice, check_count, check_probability
from ...problem import Problem
from ...results.result import Result
from .. import INTERVAL_METHODS, load_method
from ..mnr.api import mnr
from ..mnr.recipe import Recipe
from .planting import Planter
from .result import Calibration, collect
from .scoring import score
from .study import Study

_RECIPE_OPTIONS = ("graph", "selector", "remainder", "errors")


def calibrate(
    X: Any,
    y: Any = None,
    *,
    method: str | Callable[..., Any] = "mnr",
    family: Family | None = None,
    event_level: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    signals: int = 3,
    effect: float | None = None,
    draws: int = 200,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Calibration:
    """Simulate outcomes like yours with known effects on your own X, and score a method on them.

    The draws take turns: moderate effects, one strong effect, and no effect.

    Parameters
    ----------
    X : array, sparse matrix or data frame
    y : array or series, or a (time, event) pair of them, optional
        The outcome to imitate: its noise, share of cases, dispersion or censoring, and its covariates'
        effects. Without it, half of the draws have easy noise and half have hard noise.
    method : str or function
        The name of a method with intervals, or any function ``method(X, y, family=...)`` whose result
        has a `table` with `p_value`, `ci_low` and `ci_high`. Its `signals()` are scored if it has them.
    family : {"gaussian", "binomial", "poisson", "cox"}, optional
        By default told from y, as by `mnr`, and gaussian without y.
    event_level : optional
        Which of y's two values, or of the event flag's, is the event.
    covariates, clusters, strata, offset : optional
        As for `mnr`. They shape the draws, and are passed to the method.
    signals : int
        How many moderate effects a draw has, at random places and with random signs. With 0, no draw
        has any effect.
    effect : float, optional
        One size per standard deviation, in place of both the moderate and the strong effects.
    draws : int
    level, threads, **options
        Passed to the method.
    seed : int
    progress : bool, optional

    Returns
    -------
    Calibration
    """
    check_probability("level", level)
    for option, value, least in (("signals", signals, 0), ("draws", draws, 2), ("seed", seed, 0)):
        check_count(option, value, least)
    if effect is not None and not (isinstance(effect, int | float) and 0 < effect < np.inf):
        raise InputError(f"effect is {effect!r}. Give a size above 0, such as 0.5.")
    variables = _given(covariates=covariates, clusters=clusters, strata=strata, offset=offset)
    passed = options | variables | _given(level=None if level == 0.95 else level)
    function = _checked_method(method, passed)

    rng = np.random.default_rng(seed)
    with Runner(threads, progress=progress).session() as runner:
        study = Study(X, y, family, event_level, variables, rng)
        planter, design = Planter(study.problem, signals, effect), study.problem.design
        turns = islice(cycle(product(study.noises, planter.kinds)), draws)
        planted, outcomes, problems = zip(
            *(study.draw(planter, kind, noise) for noise, kind in turns), strict=True
        )
        family = study.problem.family
        if function is mnr and options.keys() <= set(_RECIPE_OPTIONS):
            fits = _mnr_fits(list(problems), options, level, seed, runner)
        else:
            passed |= _given(threads=threads) if _takes(function, {"threads": threads}) else {}
            fits = tracked(
                (function(X, y, family=family, **passed) for y in outcomes), "Draws", draws, progress
            )
        scores = [score(fit, design, truth) for fit, truth in zip(fits, planted, strict=True)]

    name = method if isinstance(method, str) else getattr(method, "__name__", "the method")
    title = f"{name}, {family} family: {draws} draws on a {design.n:,} x {len(design.names):,} matrix"
    return collect(list(planted), scores, level, title, [str(planter), *study.notes])


def _mnr_fits(
    problems: list[Problem], options: dict[str, Any], level: float, seed: int, runner: Runner
) -> Iterator[Result]:
    """The default method, with the work on X done once."""
    chosen = [(mnr.__kwdefaults__ | options)[key] for key in _RECIPE_OPTIONS]  # type: ignore[operator]
    recipe = Recipe.checked(*chosen, level, seed, problems[0].clusters is not None)  # type: ignore[call-arg]
    return recipe.fit_many(problems, runner)


def _checked_method(method: Any, options: dict[str, Any]) -> Callable[..., Any]:
    if not callable(method):
        check_choice("method", method, INTERVAL_METHODS)
        return load_method(method, options)
    if not _takes(method, options):
        call = ", ".join(["X", "y", *(f"{option}=..." for option in ("family", *options))])
        raise InputError(f"The method cannot be called as method({call}). Give it those arguments.")
    return method


def _takes(function: Callable[..., Any], options: dict[str, Any]) -> bool:
    try:
        signature(function).bind_partial(None, None, family=None, **options)
    except TypeError:
        return False
    return True


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
