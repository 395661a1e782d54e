"""The outcome against one feature, from summaries of groups of samples: no sample's value is shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import evaluate, new_derivatives
from ..core.hazards import kaplan_meier
from ..errors import InputError
from ..problem import Problem
from ..problem.interaction import Interactions
from ..results.analysis import Analysis
from ..results.words import Picture, Words, words_for
from .canvas import draw
from .chart import Area, Axis, Chart, Line, Points, Text, round_ticks, segments
from .rows import check_result
from .style import BLUE, GREY, RED, Axes, short

FEWEST = 5  # samples behind anything that is drawn
RANKS = {
    2: ["low", "high"],
    3: ["low", "middle", "high"],
    4: ["lowest", "low", "high", "highest"],
    5: ["lowest", "low", "middle", "high", "highest"],
}
_SOFT_RED = "#eeb48a"


class Bins(NamedTuple):
    samples: list[Ints]  # from the feature's lowest values to its highest
    names: list[str]
    feature: str

    def axis(self) -> Axis:
        ticks = {float(k): f"{name}\nn = {len(self.samples[k]):,}" for k, name in enumerate(self.names)}
        return Axis(self.feature, -0.6, len(ticks) - 0.4, ticks)


def outcome(result: Analysis, feature: Any, *, ax: Axes | None = None) -> Axes:
    """The outcome in groups of samples with like values of a feature: means, class shares or survival curves.

    Each group has at least five samples. Only a linear model's outcome is adjusted for the covariates.
    """
    check_result(result)
    drawn = outcome_chart(result, int(result.study.features.locate([feature])[0]))
    if drawn is None:
        raise InputError(f"{feature} does not divide the samples into groups of {FEWEST}. Plot it yourself.")
    return draw(drawn[0], ax)


def outcome_chart(result: Analysis, position: int, beside: Sequence[int] = ()) -> tuple[Chart, str] | None:
    """The chart and its caption, or None if too few samples differ in the feature.

    A linear model's outcome is freed of the covariates and of the features at the positions `beside`.
    """
    problem, words = result.problem, words_for(result.study)
    if isinstance(design := problem.design, Interactions):
        return _by_arm(problem, design, position, words)
    picture, most, shows = _PICTURES[words.picture]
    if (bins := _bins(problem, position, most)) is None:
        return None
    held = ["the covariates"] * bool(result.study.covariates) + ["the other signals"] * bool(beside)
    adjusted = "The samples are weighted." if problem.outcome.weighted else "The picture adjusts for nothing."
    within = " Features are taken from their stratum's mean." * (result.study.strata > 1)
    if problem.outcome.least_squares and held:
        problem, adjusted = _freed(problem, position, beside), f"It is adjusted for {' and '.join(held)}."
    return picture(
        problem, bins, words
    ), f"{shows}, in groups of samples by the feature's value. {adjusted}{within}"


def _freed(problem: Problem, position: int, beside: Sequence[int]) -> Problem:
    """With partial residuals as the outcome, so that an effect that others mask can be seen."""
    design, y = problem.design, problem.outcome.y
    terms = np.vstack([design.columns[design.column_of[[position, *beside]]], problem.covariates.columns])
    slopes = np.linalg.lstsq(terms.T, y, rcond=None)[0]
    return replace(problem, outcome=problem.outcome._replace(y=y - slopes[1:] @ terms[1:]))


def _bins(problem: Problem, position: int, most: int) -> Bins | None:
    design = problem.design
    if design.column_of[position] < 0:
        return None
    values = design.columns[design.column_of[position]] * design.sign[position]
    genotype = "allele" in design.annotation and isinstance(design.annotation["allele"].iloc[position], str)
    genotype &= not problem.outcome.stratum.any()
    if genotype:  # imputed calls and dosages go to the nearest genotype
        values = np.rint((values - np.quantile(values, 0.5, method="lower")) * design.feature_scale[position])
    levels, level_of, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    codes = level_of
    if len(levels) > most:  # equal groups, but ties stay together
        parts = min(most, max(design.n // FEWEST, 1))
        codes = ((counts.cumsum() - counts / 2) * parts / design.n).astype(np.int64)[level_of]
    samples = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    while len(samples) > 1 and min(sizes := [len(each) for each in samples]) < FEWEST:
        small = int(np.argmin(sizes))
        first = min(max(small - 1, 0), len(samples) - 2)
        samples[first : first + 2] = [np.concatenate(samples[first : first + 2])]
    if len(samples) < 2:
        return None
    name = short(design.names[position])
    if not genotype:
        return Bins(samples, RANKS[len(samples)], f"Samples by {name}")
    exact = len(samples) == len(levels) == 3 and np.ptp(levels) == 2
    allele = short(design.annotation["allele"].iloc[position], 8)
    return Bins(samples, ["0", "1", "2"] if exact else RANKS[len(samples)], f"Copies of {allele} at {name}")


def _moments(problem: Problem, values: Floats, samples: Ints) -> tuple[float, float]:
    """The mean and the standard deviation, with any sampling weights."""
    weights = problem.outcome.weights[samples] if problem.outcome.weighted else None
    mean = np.average(values[samples], weights=weights)
    return float(mean), float(np.sqrt(np.cov(values[samples], aweights=weights)))


def _by_arm(problem: Problem, design: Interactions, position: int, words: Words) -> tuple[Chart, str] | None:
    """A line for each arm, or for each half of a numeric variable. An interaction sets their slopes apart."""
    outcome, modifier = problem.outcome, design.modifier
    if (bins := _bins(replace(problem, design=design.base), position, 3)) is None:
        return None
    y, axis = (
        (outcome.y * problem.outcome_scale + problem.origin.outcome_mean) / np.exp(outcome.offset),
        words.axis,
    )
    if problem.family.survival:
        evaluate(outcome, np.zeros(design.n), curve := new_derivatives(outcome))
        y, axis = curve.residual / (outcome.weights if outcome.weighted else 1), "Events less those expected"
    upper = design.variable > (0 if modifier.arms else np.median(design.variable))
    marks: list[Any] = []
    for arm, name, colour in zip((~upper, upper), modifier.arms or ("low", "high"), (BLUE, RED), strict=True):
        cells = [each[arm[each]] for each in bins.samples]
        if min(map(len, cells)) < FEWEST:
            return None
        x, means = (
            np.arange(len(cells)),
            [100**problem.family.binary * _moments(problem, y, each)[0] for each in cells],
        )
        marks += [Line(x, means, colour, 2, short(f"{modifier.name}: {name}")), Points(x, means, colour, 7)]
    low, high = min(min(mark.y) for mark in marks), max(max(mark.y) for mark in marks)
    margin = 0.15 * (high - low) or 1
    caption = f"The outcome's mean by the feature's value and by {modifier.name}, with no adjustment."
    return Chart(bins.axis(), Axis(short(axis), low - margin, high + margin), marks), caption


def _means(problem: Problem, bins: Bins, words: Words) -> Chart:
    y = (problem.outcome.y * problem.outcome_scale + problem.origin.outcome_mean) / np.exp(
        problem.outcome.offset
    )
    mean, spread = np.transpose([_moments(problem, y, each) for each in bins.samples])
    x, low, high = np.arange(len(mean)), mean - spread, mean + spread
    low = np.maximum(low, 0) if problem.family.counts else low
    margin = 0.08 * (high.max() - low.min()) or 1
    marks: list[Any] = [
        Line(segments(x, x), segments(low, high), _SOFT_RED, 5),
        Line(x, mean, RED, 1.2),
        Points(x, mean, RED, 8),
    ]
    return Chart(bins.axis(), Axis(short(words.axis), low.min() - margin, high.max() + margin), marks)


def _shares(problem: Problem, bins: Bins, words: Words) -> Chart:
    shares = [100 * _moments(problem, problem.outcome.y, each)[0] for each in bins.samples]
    corners = np.array([-0.3, -0.3, 0.3, 0.3])
    marks: list[Any] = [Area(k + corners, [0, share, share, 0], RED) for k, share in enumerate(shares)]
    texts = [Text(k, share + 6, f"{share:.0f}%", centred=True) for k, share in enumerate(shares)]
    return Chart(bins.axis(), _percent(words, 113), marks, texts=texts)


def survival_curves(problem: Problem, bins: Bins, words: Words) -> Chart:
    """Kaplan-Meier estimates at round times, since the steps would give away each event's time."""
    time = problem.outcome.time
    colours = [BLUE, GREY, RED] if len(bins.samples) == 3 else [BLUE, RED]
    marks: list[Any] = []
    for each, name, colour in zip(bins.samples, bins.names, colours, strict=True):
        end = np.sort(time[each])[-FEWEST]
        grid = round_ticks(0, end, 25) if end > 0 else np.zeros(1)
        alive = 100 * kaplan_meier(problem.outcome.take(each), grid)
        marks.append(Line(np.r_[0, grid], np.r_[100, alive], colour, 2, f"{name} ({len(each):,})"))
    axis = Axis(short(problem.origin.outcome or "Time"), 0, max(mark.x[-1] for mark in marks) or 1)
    return Chart(
        axis, _percent(words, 114), marks, texts=[Text(axis.high / 2, 108, bins.feature, centred=True)]
    )


def _percent(words: Words, high: float) -> Axis:
    return Axis(short(words.axis), 0, high, {float(tick): str(tick) for tick in range(0, 101, 25)})


# How each is drawn, from at most how many groups, and what it shows.
_PICTURES: dict[Picture, tuple[Callable[[Problem, Bins, Words], Chart], int, str]] = {
    "means": (_means, 5, "The outcome's mean, with one standard deviation on each side"),
    "shares": (_shares, 5, "The class's share"),
    "curves": (
        survival_curves,
        3,
        f"Kaplan-Meier estimates at round times, while {FEWEST} or more are at risk",
    ),
}
