"""Validate one fit, or each class's, on a second cohort."""

from collections.abc import Hashable, Mapping
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd

from .errors import InputError, check_options
from .prediction.predictor import Predictor
from .prediction.replication import adjusted, replicate
from .prediction.scoring import ONLY as ONLY
from .prediction.scoring import Scoring
from .prediction.trial import Trial, outcome_problem, taken
from .problem.spelling import spelt
from .results.facts import Study

_VARIABLES = "covariates", "strata", "offset", "interact"


class Fit(Protocol):
    study: Study
    level: float

    @property
    def predictor(self) -> Predictor: ...
    def signals(self) -> pd.DataFrame: ...
    def candidates(self) -> pd.DataFrame: ...


class Validation(Scoring):
    __doc__ = Scoring.__doc__

    def report(self, path: str | PathLike[str]) -> None:
        """Write the scores, their plots and the replication as one HTML file that works offline."""
        from .report.validation import write_validation_report

        write_validation_report(self, path)


def validate(fits: Mapping[Hashable, Fit], X: Any, y: Any, options: dict[str, Any]) -> Validation:
    data = {name: value for name, value in options.items() if value is not None}
    check_options(
        "validate",
        data,
        [*_VARIABLES, "clusters", "entry", "weights", "rescale", *["event_level"] * (ONLY in fits)],
    )
    rescale, first = data.pop("rescale", None), next(iter(fits.values()))
    if first.predictor.offset and "offset" not in data:
        raise InputError("The fit has an offset, so the counts cannot be judged without one. Give offset.")
    present = {*map(spelt, pd.unique(np.ravel(y)))} if ONLY not in fits else set()
    trials, found, notes = {}, {}, []
    for name, fit in fits.items():
        if name != ONLY and spelt(name) not in present:
            notes.append(f"No sample is of the class {name}.")
            continue
        predictor, own = fit.predictor, _outcome_options(fit.study) | data
        inputs = predictor.inputs(X, rescale=rescale, **{key: data.get(key) for key in _VARIABLES})
        problem = outcome_problem(inputs.cohort.matrix, y, **own)
        if problem.origin.levels != fit.study.origin.levels:
            raise InputError(
                f"y must have the fit's levels, {' < '.join(fit.study.origin.levels)}. Merge or rename its "
                "own."
            )
        rows, times = problem.design.rows, np.array([predictor.horizon])
        full, null = (taken(predictor.predicted(inputs, times, each), rows) for each in (True, False))
        trials[name] = Trial(problem, full, null, 0 * rows, predictor.horizon)
        signals, candidates = fit.signals(), fit.candidates()
        found[name] = [
            replicate(*sets, inputs.cohort, y, own, fit.level)
            for sets in ((signals, signals[:0]), (candidates, signals))
        ]
        notes += [
            *inputs.notes,
            *(note for note in problem.notes if name == ONLY or not note.startswith("The event is")),
        ]
    if not trials:
        raise InputError(f"y has none of the fit's classes, {', '.join(map(str, fits))}. Spell them alike.")
    lists = found.get(ONLY) or [
        adjusted(
            pd.concat({name: each[kind] for name, each in found.items()}, names=["class"])
            .reset_index("class")
            .reset_index(drop=True)
        )
        for kind in range(2)
    ]
    return Validation("Validation in a second cohort", trials, (lists[0], lists[1]), notes, first.level)


def _outcome_options(study: Study) -> dict[str, Any]:
    """So that the event is the fit's own."""
    event = study.classes[1] if study.classes else study.origin.event_level
    return {"family": study.family.name} | ({} if event is None else {"event_level": event})
