"""Measure a method's error rates and power on the user's own X, by planting known effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .. import simulate
from ..core.arrays import Floats, Ints
from ..core.blocks import Runner
from ..core.families import FAMILIES, Family, Outcome
from ..core.newton import fit_small
from ..core.progress import tracked
from ..errors import InputError, check_choice, check_count, check_probability
from ..problem import Design, Problem, build_problem
from ..problem.matrix import Matrix, as_matrix
from ..results.result import Result
from ..results.summary import Summary
from . import INTERVAL_METHODS, load_method
from .mnr.api import mnr
from .mnr.recipe import Recipe

_WEAKEST, _STRONGEST = 1.5, 20.0  # planted effects, in standard errors of a lone independent feature
_INFORMATION = {"gaussian": 1.0, "binomial": 0.2, "poisson": 2.7, "cox": 0.9}  # per simulated sample
_POWER = 0.8
_RECIPE_OPTIONS = ("graph", "selector", "remainder", "errors")


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a method did on planted effects.

    Attributes
    ----------
    table : pandas.DataFrame
        Each measure's `value`, its Monte Carlo `std_error`, and the `target` that a valid method meets.
    detectable_effect : float
        The effect per standard deviation of a feature that Holm's test finds four times in five: in
        standard deviations of the noise, or as a log odds, rate or hazard ratio. NaN if even the
        strongest planted effects are found less often.
    effects : pandas.DataFrame
        One row per planted effect: its `draw`, `feature` and `effect`, and whether it was `covered`
        and `found`.
    """

    table: pd.DataFrame
    detectable_effect: float
    effects: pd.DataFrame
    title: str

    def summary(self) -> Summary:
        table = self.table.drop("detectable_effect")
        miss = (table["value"] - table["target"]) * np.where(table.index.str.startswith("coverage"), -1, 1)
        off = table.index[miss > 2.5 * table["std_error"]]
        detectable = (
            f"Effects of {self.detectable_effect:.2g} per SD are found {_POWER:.0%} of the time."
            if np.isfinite(self.detectable_effect)
            else f"Even the strongest planted effects are found less than {_POWER:.0%} of the time."
        )
        return Summary.of(
            [
                self.title,
                table.map(lambda value: "" if np.isnan(value) else f"{value:.3f}").reset_index(),
                detectable,
                f"Off target: {', '.join(off)}."
                if len(off)
                else "Every rate is on target, within Monte Carlo error.",
            ]
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def calibrate(
    X: Any,
    *,
    method: str | Callable[..., Result] = "mnr",
    family: Family = "gaussian",
    signals: int = 3,
    effect: float | None = None,
    draws: int = 100,
    covariates: Any = None,
    clusters: Any = None,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Calibration:
    """Simulate outcomes with known effects on your own X, and score a method on them.

    Parameters
    ----------
    X : array, sparse matrix or data frame
    method : str or function
        The name of a method with intervals, or any function ``method(X, y, family=...)`` whose result
        has the usual table.
    family : {"gaussian", "binomial", "poisson", "cox"}
        Of the simulated outcomes; see `simulate.outcome`.
    signals : int
        Features with an effect in each draw, at random places and with random signs. May be 0.
    effect : float, optional
        Their size per standard deviation. By default sizes range from hardly visible to strong.
    draws : int
    covariates, clusters, level, threads, **options
        Passed to the method. The noise has a correlation of 0.5 within clusters.
    seed : int
    progress : bool, optional

    Returns
    -------
    Calibration
    """
    check_choice("family", family, FAMILIES)
    check_probability("level", level)
    for option, value, least in (("signals", signals, 0), ("draws", draws, 2), ("seed", seed, 0)):
        check_count(option, value, least)
    if effect is not None and not (isinstance(effect, int | float) and 0 < effect < np.inf):
        raise InputError(f"effect is {effect!r}. Give a size above 0, such as 0.5.")
    name = method if isinstance(method, str) else getattr(method, "__name__", "the method")
    shared = {
        key: value for key, value in (("covariates", covariates), ("clusters", clusters)) if value is not None
    }
    if isinstance(method, str):
        check_choice("method", method, INTERVAL_METHODS)
        method = load_method(method, [*options, *shared])

    matrix, rng, designs = as_matrix(X), np.random.default_rng(seed), dict[bytes, Design]()
    template = build_problem(matrix, rng.standard_normal(len(matrix.samples)), **shared, designs=designs)
    design = template.design
    eligible = np.flatnonzero(~np.isin(design.feature_of, list(design.set_aside)))
    if signals > len(eligible):
        raise InputError(f"signals is {signals}, and X has {len(eligible)} testable features. Plant fewer.")
    unit = (design.n * _INFORMATION[family]) ** -0.5
    truths, outcomes = [], []
    for _ in range(draws):
        columns = rng.choice(eligible, signals, replace=False)
        sizes = unit * _WEAKEST * (_STRONGEST / _WEAKEST) ** rng.random(signals)
        effects = rng.choice([-1.0, 1.0], signals) * (effect or sizes)
        truths.append((columns, effects))
        outcomes.append(_draw_outcome(template, matrix, family, effects @ design.columns[columns], rng))

    with Runner(threads, progress=progress).session() as runner:
        if method is mnr and options.keys() <= set(_RECIPE_OPTIONS):
            chosen = [(mnr.__kwdefaults__ | options)[key] for key in _RECIPE_OPTIONS]  # type: ignore[operator]
            recipe = Recipe.checked(*chosen, level, seed, clusters is not None)  # type: ignore[call-arg]
            problems = [build_problem(matrix, y, family=family, **shared, designs=designs) for y in outcomes]
            fits: Iterator[Result] = recipe.fit_many(problems, runner)
        else:
            options |= (
                shared
                | ({} if level == 0.95 else {"level": level})
                | ({"threads": threads} if threads else {})
            )
            fits = tracked(
                (method(X, y, family=family, **options) for y in outcomes), "Draws", draws, progress
            )
        scored = [_score(fit.table, design, *truth) for fit, truth in zip(fits, truths, strict=True)]

    shape = f"{design.n:,} x {len(design.names):,}"
    title = f"{name}, {family} family: {draws} draws of {signals} planted effects in a {shape} matrix"
    return _collect(scored, level, title)


def _draw_outcome(
    template: Problem, matrix: Matrix, family: Family, eta: Floats, rng: np.random.Generator
) -> Any:
    """One value per row of X, missing where a sample is left out."""
    drawn = np.atleast_2d(simulate.outcome(family, eta, rng, clusters=template.clusters))
    values = np.full((len(drawn), len(matrix.samples)), np.nan)
    values[:, template.design.rows] = drawn
    return tuple(values) if family == "cox" else values[0]


def _score(
    table: pd.DataFrame, design: Design, columns: Ints, effects: Floats
) -> tuple[dict[str, float], pd.DataFrame]:
    positions = design.feature_of[columns]
    planted = pd.Series(effects / design.scale[columns], design.names[positions])
    beta = planted.reindex(table.index, fill_value=0.0).to_numpy()
    covered = (table["ci_low"].to_numpy() <= beta) & (beta <= table["ci_high"].to_numpy())
    found, discovered = table["p_holm"].to_numpy() <= 0.05, table["q_value"].to_numpy() <= 0.05
    null, rows = beta == 0, table.index.get_indexer(planted.index)
    tested = null & (table["status"] == "ok").to_numpy()
    rates = {
        "coverage_signal": covered[~null].mean() if (~null).any() else np.nan,
        "coverage_null": covered[tested].mean() if tested.any() else np.nan,
        "fwer": float((found & null).any()),
        "fdr": (discovered & null).sum() / max(discovered.sum(), 1),
        "power": found[~null].mean() if (~null).any() else np.nan,
    }
    each = {"feature": planted.index, "effect": effects, "covered": covered[rows], "found": found[rows]}
    return rates, pd.DataFrame(each)[rows >= 0]


def _collect(scored: list[tuple[dict[str, float], pd.DataFrame]], level: float, title: str) -> Calibration:
    rates = pd.DataFrame([rates for rates, _ in scored])
    effects = pd.concat([each for _, each in scored], keys=range(len(scored)), names=["draw"]).reset_index(
        "draw"
    )
    table = pd.DataFrame(
        {"value": rates.mean(), "std_error": rates.sem(), "target": [level, level, 0.05, 0.05, np.nan]}
    )
    detectable = _detectable(effects["effect"].abs().to_numpy(), effects["found"].to_numpy(float))
    table.loc["detectable_effect"] = detectable, np.nan, np.nan
    return Calibration(table.rename_axis("measure"), detectable, effects.reset_index(drop=True), title)


def _detectable(sizes: Floats, found: Floats) -> float:
    """Where a logistic curve of detection against log size reaches the wanted power."""
    if len(np.unique(sizes)) < 2:
        return float(sizes[0]) if len(sizes) and found.mean() >= _POWER else np.nan
    terms = np.array([np.ones(len(sizes)), np.log(sizes)])
    intercept, slope = fit_small(Outcome.of("binomial", found), terms, firth=True).beta
    size = np.exp(min((special.logit(_POWER) - intercept) / slope, 700)) if slope > 0 else np.inf
    return float(max(size, sizes.min())) if size <= sizes.max() else np.nan
