"""Measure a method's error rates and power on the user's own X, by planting known effects."""

from collections.abc import Callable
from inspect import signature
from itertools import cycle, islice, product
from typing import Any

import numpy as np

from ...calls import DATA, RUNNING, Call
from ...core.blocks import Runner
from ...core.progress import tracked
from ...errors import InputError, check_choice, check_count, check_number, check_probability
from ...methods import names
from .planting import Planter
from .result import Calibration, collect
from .scoring import score
from .study import Study


def calibrate(
    X: Any,
    y: Any = None,
    *,
    method: str | Callable[..., Any] = "mnr",
    signals: int = 3,
    effect: float | None = None,
    draws: int = 200,
    level: float = 0.95,
    seed: int = 0,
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
    seed : int
    level, **options
        Passed to the method.

    Returns
    -------
    Calibration
    """
    check_probability("level", level)
    for option, value, least in (("signals", signals, 0), ("draws", draws, 2), ("seed", seed, 0)):
        check_count(option, value, least)
    if effect is not None:
        check_number("effect", effect, zero=False)
    options = {option: value for option, value in options.items() if value is not None}
    family, event_level = options.pop("family", None), options.pop("event_level", None)
    if level != 0.95:
        options["level"] = level
    if callable(method):
        runner = Runner(**{option: options.pop(option) for option in RUNNING if option in options})
        name, call = getattr(method, "__name__", "the method"), None
        if not _takes(method, options):
            wanted = ", ".join(["X", "y", *(f"{option}=..." for option in ("family", *options))])
            raise InputError(f"The method cannot be called as method({wanted}). Give it those arguments.")
        if runner.threads and _takes(method, {"threads": runner.threads}):
            options["threads"] = runner.threads
    else:
        check_choice("method", method, names("intervals"))
        name, call = method, Call(method, options)
        runner = call.runner

    with runner.session() as runner:
        data = {option: options[option] for option in DATA if option in options}
        study = Study(
            X, y, family, event_level, data, not call or call.able.curves, np.random.default_rng(seed)
        )
        planter, design, family = (
            Planter(study.problem, signals, effect),
            study.problem.design,
            study.problem.family,
        )
        turns = islice(cycle(product(study.noises, planter.kinds)), draws)
        planted, outcomes, problems = zip(
            *(study.draw(planter, kind, noise) for noise, kind in turns), strict=True
        )
        if callable(method):
            drawn = (method(X, y, family=family.name, **options) for y in outcomes)
            fits = tracked(drawn, "Draws", draws, runner.progress)
        elif call:
            fits = call.on_each(list(problems), runner)
        scores = [score(fit, design, truth) for fit, truth in zip(fits, planted, strict=True)]

    title = f"{name}, {family} family: {draws} draws on a {design.n:,} x {len(design.names):,} matrix"
    return collect(list(planted), scores, level, title, [str(planter), *study.notes])


def _takes(function: Callable[..., Any], options: dict[str, Any]) -> bool:
    try:
        signature(function).bind_partial(None, None, family=None, **options)
    except TypeError:
        return False
    return True
