"""A validation's plots. They show groups of samples, and no single one."""

from typing import Any

import numpy as np
import pandas as pd

from ..prediction.replication import SECOND
from ..prediction.trial import Trial
from ..results.effects import LIMITS
from ..results.words import Words
from .binned import FEWEST, RANKS, Bins, survival_curves
from .chart import Axis, Chart, Line, Points, Text, segments
from .style import BLUE, GREY, PALETTE, RED, short

_MOST_STEPS = 50


def roc_chart(trials: dict[Any, Trial]) -> Chart:
    marks: list[Any] = [Line([0, 1], [0, 1], GREY, 0.8, dashed=True)]
    for place, (name, trial) in enumerate(trials.items()):
        outcome, order = trial.problem.outcome, np.argsort(-trial.full.mean, kind="stable")
        classes = np.array([1 - outcome.y, outcome.y]) * (outcome.weights if outcome.weighted else 1)
        steps = np.array_split(order, int(np.clip(len(order) // FEWEST, 1, _MOST_STEPS)))
        x, y = np.cumsum(
            [[0, 0], *(classes[:, each].sum(axis=1) / classes.sum(axis=1) for each in steps)], axis=0
        ).T
        marks.append(Line(x, y, PALETTE[place % len(PALETTE)], 2, short(name)))
    return Chart(Axis("False positive rate", -0.02, 1.02), Axis("True positive rate", -0.02, 1.02), marks)


def risk_chart(trial: Trial, words: Words) -> Chart | None:
    if len(groups := trial.groups(3)) < 2:
        return None
    return survival_curves(trial.problem, Bins(groups, RANKS[len(groups)], "By predicted risk"), words)


def calibration_chart(trials: dict[Any, Trial]) -> Chart:
    tables = {name: trial.calibration() for name, trial in trials.items()}
    values = pd.concat(tables)[["predicted", "observed"]].to_numpy()
    margin = 0.08 * np.ptp(values) or 1
    ends = values.min() - margin, values.max() + margin
    marks: list[Any] = [Line(ends, ends, GREY, 0.8, dashed=True)]
    for place, (name, table) in enumerate(tables.items()):
        x, y, colour = (
            table["predicted"].to_numpy(),
            table["observed"].to_numpy(),
            PALETTE[place % len(PALETTE)],
        )
        marks += [Line(x, y, colour, 1.2, short(name)), Points(x, y, colour, 7)]
    return Chart(Axis("Predicted", *ends), Axis("Observed", *ends), marks)


def replication_chart(sets: pd.DataFrame, effect: str) -> Chart:
    """Each set's effect in both cohorts, per standard deviation."""
    rows, marks = -np.arange(len(sets)), list[Any]()
    both = [sets[columns].to_numpy(float).T * sets["lead_sd"].to_numpy(float) for columns in (LIMITS, SECOND)]
    known = np.r_[np.ravel(both), 0]
    left, right = (each(known[np.isfinite(known)]) for each in (np.min, np.max))
    for (estimate, low, high), shift, colour, label in zip(
        both, (0.1, -0.15), (BLUE, RED), ("The fit", "This cohort"), strict=True
    ):
        y = rows + shift
        marks += [
            Line(segments(low.clip(left), high.clip(max=right)), segments(y, y), colour, 1.5),
            Points(estimate, y, colour, 6, label),
        ]
    names = sets["lead"].map(str) + (" (" + sets["class"].map(str) + ")" if "class" in sets else "")
    texts = [Text(left, row + 0.45, short(name, 38)) for row, name in zip(rows, names, strict=True)]
    margin, zero = 0.04 * (right - left) or 1, Line([0, 0], [rows[-1] - 0.5, 0.3], GREY, 0.8, dashed=True)
    x = Axis(f"{effect.capitalize()} per SD", left - margin, right + margin)
    return Chart(x, Axis("", rows[-1] - 0.5, 0.85, {}), [zero, *marks], texts=texts)
