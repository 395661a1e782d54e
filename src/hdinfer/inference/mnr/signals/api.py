"""The findings alone, without the table."""

from typing import Any, Literal

import pandas as pd

from ....calls import public
from ....core.blocks import Runner
from ....problem import Problem
from ....results.classes import joined_candidates, joined_signals
from ....results.display import adjusted_for
from ....results.facts import Study
from ....results.signals import ErrorRate, background_sentences, candidate_table, signal_table
from ..overall import overall
from ..pipeline import Pipeline
from ..search import Search
from .finder import Finder


def _answers(search: Search, rate: ErrorRate) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The signals, the candidates, and notes on them."""
    finder, study = Finder(search), Study.of(search.problem)
    found = finder.signals(rate)
    candidates = finder.candidates(found.signals, [])
    notes = [*background_sentences(finder.background(candidates), study), *found.notes]
    return signal_table(found.signals, study), candidate_table(candidates, study), notes


def _of_classes(
    problems: dict[Any, Problem], runner: Runner, alpha: float | None, fdr: float | None, **options: Any
) -> pd.DataFrame:
    pipeline, first = Pipeline.checked("greedy", "stepwise", **options), next(iter(problems.values()))
    rate = ErrorRate.of(alpha, fdr)
    searches = dict(zip(problems, pipeline.searches([*problems.values()], runner), strict=True))
    answers = {name: _answers(search, rate.among(len(problems))) for name, search in searches.items()}
    notes = [f"{name}: {note}" for name, each in answers.items() for note in each[2]]
    notes += [note for note in first.notes if all(note in each.notes for each in problems.values())]
    return _described(
        joined_signals({name: each[0] for name, each in answers.items()}, rate, "class"),
        joined_candidates({name: each[1] for name, each in answers.items()}, "class"),
        f"each of {len(problems)} classes against the rest: {first.design.n:,} samples",
        first,
        notes,
    )


@public(of_classes=_of_classes)
def signals(
    problem: Problem,
    runner: Runner,
    *,
    alpha: float | None = None,
    fdr: float | None = None,
    remainder: bool | None = None,
    errors: Literal["robust", "classical"] = "robust",
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Find small sets of features that each hold a real effect. The time is linear in the features.

    This is ``hd.mnr(X, y).signals(alpha, fdr=fdr)`` without the table and its graph. The other options are
    those of `mnr`.

    Returns
    -------
    pandas.DataFrame
        As from `Result.signals`. Its ``attrs["notes"]`` say what was assumed or left out, and
        ``pandas.DataFrame(attrs["candidates"])`` is the frame of `Result.candidates`, but for any that
        only the table gives.
    """
    pipeline = Pipeline.checked("greedy", "stepwise", remainder, errors, level, seed)
    [search] = pipeline.searches([problem], runner)
    found, candidates, notes = _answers(search, ErrorRate.of(alpha, fdr))
    if found.empty:
        notes.insert(0, str(overall(search)))
    about = f"{problem.family} family: {Study.of(problem).size}"
    return _described(found, candidates, about, problem, [*notes, *problem.notes])


def _described(
    found: pd.DataFrame, candidates: pd.DataFrame, about: str, problem: Problem, notes: list[str]
) -> pd.DataFrame:
    found.attrs = {
        "family": problem.family.name,
        "title": f"Signals, {about}, {len(problem.requested):,} features",
        "notes": [*notes, *adjusted_for(problem.covariates.variables)],
        "candidates": candidates.to_dict("list"),
    }
    return found
