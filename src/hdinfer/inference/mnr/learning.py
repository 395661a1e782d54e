"""Predictors without the table, and their cross-validation."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...calls import DATA, RUNNING
from ...core.arrays import Ints
from ...core.blocks import Runner
from ...core.progress import tracked
from ...errors import InputError, about, check_count, check_options, check_probability, whole
from ...prediction.predictor import Predicted, Predictor
from ...prediction.scoring import ONLY
from ...prediction.trial import Trial
from ...preparation.prepare import prepare
from ...problem import Design, Problem, build_problem
from ...problem.classes import SeveralClasses
from ...problem.matrix import Matrix, as_matrix
from ...problem.repeats import joined
from ...problem.samples import Samples
from ...problem.views import Submatrix
from ...validation import Validation
from .coefficients import predictive_coefficients
from .pipeline import Pipeline
from .search import Options

_PREPARING = "transform", "prevalence", "top", "missing", "independent"


def learn(problems: list[Problem], runner: Runner, seed: int) -> list[Predictor]:
    """Of problems that share one design."""
    searches = Pipeline(options=Options(seed=seed)).searches(problems, runner)
    return [Predictor.of(search.problem, predictive_coefficients(search)) for search in searches]


def cross_validate(
    X: Any, y: Any, *, folds: int = 5, level: float = 0.95, seed: int = 0, **options: Any
) -> Validation:
    """Score `mnr`'s predictions on one cohort, with each fold predicted from the others.

    Clusters, repeats and strata stay whole, and classes and events are spread evenly.

    Parameters
    ----------
    X, y
        As in `mnr`. Give X unprepared.
    folds : int
    level : float
    seed : int
        For the folds and the posteriors.
    **options
        The data options of `mnr`, `threads` and `progress`. Also `prepare`'s `transform`, `prevalence`,
        `top`, `missing` and `independent`, which are applied within each fold.

    Returns
    -------
    Validation
    """
    options = {
        name: whole(value) if name == "threads" else value
        for name, value in options.items()
        if value is not None
    }
    check_options(
        "cross_validate",
        options,
        [*(DATA.keys() - {"features", "kinship"}), *_PREPARING, "threads", "progress"],
    )
    check_count("folds", folds := whole(folds), 2)
    check_count("seed", seed := whole(seed), 0)
    check_probability("level", level)
    data, steps, running = (
        {name: options[name] for name in group if name in options} for group in (DATA, _PREPARING, RUNNING)
    )
    matrix = as_matrix(X)
    with Runner(**running).session() as runner:
        # This preparation of all the samples serves only to check them, and to find any repeats.
        problems = _problems(prepare(matrix, **steps) if steps else matrix, y, data)
        first = next(iter(problems.values()))
        fold_of, samples = _folds([*problems.values()], folds, seed), Samples(matrix)
        samples.table(
            y[0] if isinstance(y, tuple | list) and np.ndim(y[0]) else y, "y"
        )  # it may lend X its ids
        variables: dict[str, Any] = {
            name: _aligned(samples, data, name)
            for name in ("covariates", "strata", "offset", "interact")
            if name in data
        }
        horizon = float(np.median(first.outcome.time[first.outcome.y != 0]))
        parts: list[list[Any]] = []
        for fold in tracked(iter(range(fold_of.max() + 1)), "Folds", int(fold_of.max()) + 1, runner.progress):
            with about(f"Fold {fold + 1}"):
                parts.append(
                    _held_out(
                        matrix,
                        [*problems.values()],
                        fold_of == fold,
                        variables,
                        steps,
                        horizon,
                        runner.quiet(),
                        seed,
                    )
                )
    order, trials = np.argsort(np.argsort(fold_of, kind="stable")), {}
    for (name, problem), each in zip(problems.items(), zip(*parts, strict=True), strict=True):
        full, null = (
            Predicted._make(np.concatenate(field)[order] for field in zip(*model, strict=True))
            for model in zip(*each, strict=True)
        )
        trials[name] = Trial(problem, full, null, fold_of, horizon)
    none = pd.DataFrame({"replicated": np.zeros(0, bool)})
    notes = [note for note in first.notes if all(note in each.notes for each in problems.values())]
    return Validation(f"Cross-validation in {fold_of.max() + 1} folds", trials, (none, none), notes, level)


def _problems(X: Any, y: Any, data: dict[str, Any]) -> dict[Hashable, Problem]:
    designs: dict[bytes, Design] = {}
    try:
        return {ONLY: build_problem(X, y, designs, **data)}
    except SeveralClasses as several:
        return {level: build_problem(X, y, designs, **data, event_level=level) for level in several.levels}


def _aligned(samples: Samples, data: dict[str, Any], name: str) -> Any:
    return (
        pd.DataFrame(samples.table(data[name], name))
        if name == "covariates"
        else pd.Series(samples.column(data[name], name))
    )


def _folds(problems: list[Problem], count: int, seed: int) -> Ints:
    """Whole units are dealt out in the order of their outcomes."""
    first, each = problems[0], np.arange(problems[0].design.n)
    groups = [codes for codes in (first.clusters, first.outcome.stratum) if codes is not None and codes.any()]
    firsts = [np.unique(codes, return_index=True)[1][codes] for codes in groups]
    units = joined(len(each), np.tile(each, len(groups)), np.concatenate([each[:0], *firsts]))
    if (count := min(count, int(units.max()) + 1)) < 2:
        raise InputError(
            "The clusters and strata join all the samples, so no fold can be held out. Leave one of them out."
        )
    kinds = [
        np.bincount(units, problem.outcome.y) / np.bincount(units)
        for problem in problems
        if not first.family.linear
    ]
    order = np.lexsort((np.random.default_rng(seed).random(units.max() + 1), *kinds))
    return np.asarray(np.argsort(order) % count)[units]


def _held_out(
    matrix: Matrix,
    problems: list[Problem],
    test: np.ndarray,
    variables: dict[str, Any],
    steps: dict[str, Any],
    horizon: float,
    runner: Runner,
    seed: int,
) -> list[list[Predicted]]:
    """For each problem, the predictions with the features and without."""
    first, designs = problems[0], dict[bytes, Design]()

    def part(chosen: np.ndarray) -> tuple[Matrix, dict[str, Any]]:
        rows = first.design.rows[chosen]
        depth = None if matrix.depth is None else matrix.depth.iloc[rows]
        own = replace(
            matrix,
            values=Submatrix(matrix.values, rows),
            samples=matrix.samples[rows],
            framed=False,
            notes=(),
            depth=depth,
        )
        return own, {name: values.iloc[rows].reset_index(drop=True) for name, values in variables.items()}

    training, data = part(~test)
    training = replace(as_matrix(prepare(training, **steps) if steps else training), independent=True)
    outcome = first.outcome
    design = {"clusters": first.clusters, "entry": outcome.entry, "weights": outcome.weights}
    if "strata" not in data and outcome.stratum.any():  # matched sets that came in another way
        design["strata"] = outcome.stratum
        if "covariates" in data:
            data["covariates"] = data["covariates"][first.covariates.variables]
    data |= {name: values[~test] for name, values in design.items() if values is not None and len(values)}
    fitted = []
    for problem in problems:
        y = problem.outcome.y * problem.outcome_scale + problem.origin.outcome_mean
        own = (outcome.time[~test], y[~test]) if first.family.survival else y[~test]
        fitted.append(build_problem(training, own, designs, family=first.family.name, **data))
    unseen, data = part(test)
    answers = []
    for predictor in learn(fitted, runner, seed):
        if len(predictor.coding.variables) == predictor.coding.interact:
            data.pop("covariates", None)
        # Only a cohort that is held out whole can be on a scale of its own.
        inputs = predictor.inputs(unseen, rescale=None if first.origin.cohorts else False, **data)
        answers.append([predictor.predicted(inputs, np.array([horizon]), each) for each in (True, False)])
    return answers
