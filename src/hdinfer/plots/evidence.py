"""Every feature's evidence at once: against its effect, or along the genome."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats
from ..errors import InputError, check_count, listing
from ..results.analysis import Analysis
from .canvas import draw
from .chart import Axis, Chart, Line, Points, Text
from .rows import (
    ALPHA,
    check_result,
    effect_label,
    effects,
    feature_label,
    member_rows,
    signal_rows,
    test_count,
)
from .style import BLUE, GREY, INK, MINUS_LOG, RED, WIDE, Axes, minus_log, short

_UNPLACED = "?"


def volcano(
    result: Analysis, *, marginal: bool = False, labels: int = 10, per_sd: bool = True, ax: Axes | None = None
) -> Axes:
    """Each feature's p-value against its effect. The dashed line is Bonferroni's 5% threshold.

    Parameters
    ----------
    result : Analysis
    marginal : bool
        Show each feature alone, and not given all the others. Genotypes get the mixed scan.
    labels : int
        The most findings to name. The signals come first.
    per_sd : bool
        Show effects per standard deviation of each feature. If False, show them in the table's units.
    """
    return draw(volcano_chart(result, marginal, labels, per_sd), ax)


def manhattan(
    result: Analysis,
    *,
    marginal: bool = False,
    chromosome: Any = None,
    position: Any = None,
    labels: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Each feature's p-value along the genome, or else in input order.

    The dashed line is Bonferroni's 5% threshold. Where a signal's members hide each other, a diamond above
    the lead stands as high as a single feature with the signal's adjusted p-value would.

    Parameters
    ----------
    result : Analysis
    marginal : bool
        Show each feature alone, and not given all the others. Genotypes get the mixed scan.
    chromosome, position : Series or array, optional
        One value per feature: a Series indexed by feature, or an array in the table's order. By default,
        those of the annotation.
    labels : int
        The most findings to name. The signals come first.
    """
    return draw(manhattan_chart(result, marginal, chromosome, position, labels), ax, WIDE)


def volcano_chart(result: Analysis, marginal: bool, labels: int = 10, per_sd: bool = True) -> Chart:
    table, ratio = effects(result, per_sd, marginal), result.study.family.ratio
    x = table["estimate"].to_numpy()
    reach = 1.15 * np.nanmax(np.abs(x), initial=0) or 1
    axis = Axis(effect_label(result, per_sd, ratio and f"log {ratio}"), -reach, reach)
    return _chart(result, table, axis, x, np.zeros(len(x), bool), labels, with_sets=False)


def probabilities(
    result: Analysis,
    *,
    chromosome: Any = None,
    position: Any = None,
    labels: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Each feature's probability of having an effect, along the genome, or else in input order.

    The options are those of `manhattan`.
    """
    return draw(probability_chart(result, chromosome, position, labels), ax, WIDE)


def probability_chart(
    result: Analysis, chromosome: Any = None, position: Any = None, labels: int = 10
) -> Chart:
    check_result(result)
    check_count("labels", labels, 0)
    y, (axis, x, shaded) = result.probabilities().to_numpy(), _genome_axis(result.table, chromosome, position)
    signals, candidates = (member_rows(result, sets) for sets in (result.signals(), result.candidates()))
    member, candidate = (
        np.isin(np.arange(len(x)), np.concatenate([[], *rows])) for rows in (signals, candidates)
    )
    marks = _layers(x, y, shaded, (candidate, "In a candidate"), member)
    leads = [rows[0] for rows in [*signals, *candidates][:labels]]
    names = [Text(x[row], y[row], feature_label(result.table, row)) for row in leads]
    return Chart(
        axis, Axis("Probability of an effect", -0.02, 1.15, {0: "0", 0.5: "0.5", 1: "1"}), marks, names
    )


def manhattan_chart(
    result: Analysis, marginal: bool, chromosome: Any = None, position: Any = None, labels: int = 10
) -> Chart:
    check_result(result)
    table = result.alone() if marginal else result.table
    return _chart(result, table, *_genome_axis(table, chromosome, position), labels, with_sets=not marginal)


def _genome_axis(table: pd.DataFrame, chromosome: Any, position: Any) -> tuple[Axis, Floats, Bools]:
    """With each feature's place on it, and whether its chromosome is one of the shaded ones."""
    groups, places = _places(table, chromosome, position)
    x = np.arange(1.0, len(table) + 1) if places is None else places.copy()
    label, ticks = "Feature, in input order" if places is None else "Position", None
    shaded = np.zeros(len(x), bool)
    if groups is not None:
        codes, names = pd.factorize(groups)
        order = sorted(range(len(names)), key=lambda code: _natural(names[code]))
        members = [np.flatnonzero(codes == code) for code in order]
        offsets = [np.arange(len(rows)) if places is None else x[rows] - x[rows].min() for rows in members]
        label, ticks, start = "Chromosome", {}, 0.0
        gap = 0.006 * sum(offset.max() for offset in offsets) or 1
        for place, (code, rows, offset) in enumerate(zip(order, members, offsets, strict=True)):
            x[rows], shaded[rows] = start + offset, place % 2
            ticks[start + offset.max() / 2] = short(names[code])
            start += offset.max() + gap
    margin = 0.01 * np.ptp(x) or 1
    return Axis(label, x.min() - margin, x.max() + margin, ticks), x, shaded


def _places(table: pd.DataFrame, chromosome: Any, position: Any) -> tuple[Any, Floats | None]:
    """What the user gives must be complete. Gaps in the annotation go to a chromosome of their own."""
    if chromosome is None and position is None:
        known = table[table.columns.intersection(["chromosome", "position"])]
        lost = known.isna().any(axis=1).to_numpy()
        if "chromosome" not in known or lost.all():
            complete = "position" in known and not lost.any()
            return None, known["position"].to_numpy(float) if complete else None
        groups = np.where(lost, _UNPLACED, known["chromosome"].to_numpy(object))
        if "position" not in known:
            return groups, None
        places = known["position"].to_numpy(float, na_value=np.nan, copy=True)
        places[lost] = np.linspace(0, np.ptp(places[~lost]) / 2, lost.sum())
        return groups, places
    index, given = table.index, None
    if position is not None:
        given = pd.to_numeric(_per_feature(position, index, "position"), "coerce").to_numpy(float)
        if not np.isfinite(given).all():
            raise InputError(f"position is no number for {listing(index[~np.isfinite(given)])}. Correct it.")
    return None if chromosome is None else _per_feature(chromosome, index, "chromosome").astype(str), given


def _layers(x: Floats, y: Floats, shaded: Bools, second: tuple[Bools, str], member: Bools) -> list[Any]:
    """The signals' members lie on top, and then a second, labelled kind of feature."""
    plain = ~member & ~second[0]
    layers = [
        (plain & ~shaded, GREY, 3.0, ""),
        (plain & shaded, "#c2c8cf", 3.0, ""),
        (second[0], BLUE, 3.8, second[1]),
        (member, RED, 6.0, "In a signal"),
    ]
    return [
        Points(x[rows], y[rows], colour, size, label)
        for rows, colour, size, label in layers
        if np.isfinite(y[rows]).any()
    ]


def _chart(
    result: Analysis, table: pd.DataFrame, axis: Axis, x: Floats, shaded: Bools, labels: int, with_sets: bool
) -> Chart:
    check_count("labels", labels, 0)
    raw = bool(table["p_value"].count())
    y = minus_log(table["p_value" if raw else "p_holm"])
    shift = np.log10(test_count(result, table)) if raw else 0
    signals, member = signal_rows(result), np.zeros(len(x), bool)
    for rows, _ in signals:
        member[rows] = True
    declared = (table["p_holm"] <= ALPHA).to_numpy()
    other = (declared | (table["q_value"] <= ALPHA).to_numpy()) & ~member
    threshold = shift - np.log10(ALPHA)
    marks = _layers(x, y, shaded, (other, "Other, at 5% FDR" if signals else "At 5% FDR"), member)
    marks.append(Line([axis.low, axis.high], [threshold] * 2, INK, 0.7, dashed=True))

    sets: list[Text] = []
    leads: list[Text] = []
    members: list[Text] = []
    for rows, p_adjusted in signals:
        names = [feature_label(table, row) for row in rows[:labels]]
        if with_sets and names and (len(rows) > 1 or not declared[rows[0]]):
            text = " or ".join(names) if len(rows) <= 2 else f"{names[0]} + {len(rows) - 1:,} more"
            sets.append(Text(x[rows[0]], minus_log(p_adjusted).item() + shift, text))
            leads.append(sets[-1])
        else:
            own = [Text(x[row], y[row], name) for row, name in zip(rows, names, strict=False)]
            leads, members = leads + own[:1], members + own[1:]
    if sets:
        marks.append(Points([at.x for at in sets], [at.y for at in sets], RED, 7.5, "Signal as a whole", "D"))
    # Beside signals, the names of mere correlates would draw the eye from them.
    rest = np.flatnonzero(other & (declared & with_sets if signals else True))
    others = [Text(x[row], y[row], feature_label(table, row)) for row in rest[np.argsort(-y[rest])][:labels]]
    named = [name for name in leads + members + others if np.isfinite(name.x + name.y)][:labels]
    top = max(threshold, np.nanmax(y, initial=0), *(at.y for at in sets))
    return Chart(
        axis, Axis(f"{MINUS_LOG} {'p' if raw else 'adjusted p'}", -0.02 * top, 1.15 * top), marks, named
    )


def _per_feature(values: Any, features: pd.Index, option: str) -> pd.Series:
    if isinstance(values, pd.Series) and values.index.is_unique and features.isin(values.index).any():
        values = values.reindex(features)
    if np.shape(values) != (len(features),):
        raise InputError(f"{option} needs one value for each of the table's {len(features):,} features.")
    series = pd.Series(np.asarray(values))
    if len(missing := features[series.isna().to_numpy()]):
        raise InputError(f"{option} has no value for {listing(missing)}. Give one for every feature.")
    return series


def _natural(name: str) -> list[Any]:
    """Sorts chr2 before chr10, and both before chrX."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]
