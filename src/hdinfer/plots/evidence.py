"""Every feature's evidence at once: against its effect, or along the genome."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..errors import InputError, check_count, listing
from ..results.analysis import Analysis
from . import style
from .rows import ALPHA, check_result, effect_label, effects, has_raw_p_values, signal_sets, test_count
from .style import BLUE, GREEN, GREY, RED, cloud, minus_log, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def volcano(result: Analysis, *, labels: int = 10, per_sd: bool = True, ax: Axes | None = None) -> Axes:
    """Each feature's p-value against its effect. The dashed line is Bonferroni's 5% threshold.

    Parameters
    ----------
    result : Analysis
    labels : int
        The most findings to name.
    per_sd : bool
        Show effects per standard deviation of each feature. If False, show them in the table's units.
    """
    x = effects(result, per_sd)["estimate"].to_numpy()
    ax = style.prepared(ax)
    ratio = result.study.family.ratio
    ax.set_xlabel(effect_label(result, per_sd, ratio and f"log {ratio}"))
    reach = 1.15 * np.nanmax(np.abs(x), initial=0) or 1
    ax.set_xlim(-reach, reach)
    _draw(ax, result, x, np.zeros(len(x), bool), labels, with_sets=False)
    return ax


def manhattan(
    result: Analysis,
    *,
    chromosome: Any = None,
    position: Any = None,
    labels: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Each feature's p-value in input order, or along the genome.

    The dashed line is Bonferroni's 5% threshold. A signal of several features is a diamond above its
    best member, as high as a single feature with the same adjusted p-value would be.

    Parameters
    ----------
    result : Analysis
    chromosome, position : Series or array, optional
        One value per feature: a Series indexed by feature, or an array in the table's order.
    labels : int
        The most findings to name.
    """
    check_result(result)
    index = result.table.index
    x = np.arange(1.0, len(index) + 1)
    if position is not None:
        x = pd.to_numeric(_per_feature(position, index, "position"), "coerce").to_numpy(float, copy=True)
        if not np.isfinite(x).all():
            raise InputError(f"position is no number for {listing(index[~np.isfinite(x)])}. Correct it.")
    groups = None if chromosome is None else _per_feature(chromosome, index, "chromosome").astype(str)
    ax = style.prepared(ax, style.WIDE)
    ax.set_xlabel("Feature, in input order" if position is None else "Position")
    shaded = np.zeros(len(x), bool)
    if groups is not None:
        names, centres, start = sorted(set(groups), key=_natural), [], 0.0
        members = [np.flatnonzero(groups == name) for name in names]
        offsets = [np.arange(len(rows)) if position is None else x[rows] - x[rows].min() for rows in members]
        gap = 0.006 * sum(offset.max() for offset in offsets) or 1
        for place, (rows, offset) in enumerate(zip(members, offsets, strict=True)):
            x[rows], shaded[rows] = start + offset, place % 2
            centres.append(start + offset.max() / 2)
            start += offset.max() + gap
        ax.set_xticks(centres, [short(name) for name in names], fontsize=style.NAME_POINTS, **style.AS_TEXT)
        ax.set_xlabel("Chromosome")
    margin = 0.01 * np.ptp(x) or 1
    ax.set_xlim(x.min() - margin, x.max() + margin)
    _draw(ax, result, x, shaded, labels, with_sets=True)
    return ax


def _draw(ax: Axes, result: Analysis, x: Floats, shaded: np.ndarray, labels: int, with_sets: bool) -> None:
    check_count("labels", labels, 0)
    table, raw = result.table, has_raw_p_values(result)
    y, shift = minus_log(table["p_value" if raw else "p_holm"]), np.log10(test_count(result)) if raw else 0
    holm = (table["p_holm"] <= ALPHA).to_numpy()
    only_fdr = (table["q_value"] <= ALPHA).to_numpy() & ~holm
    for rows, colour in ((~shaded, GREY), (shaded, "#c2c8cf")):
        cloud(ax, x[rows & ~holm & ~only_fdr], y[rows & ~holm & ~only_fdr], colour)
    for rows, colour, label in ((holm, RED, "FWER ≤ 5%"), (only_fdr, BLUE, "FDR ≤ 5%")):
        if rows.any():
            cloud(ax, x[rows], y[rows], colour, 5.5, label=label, zorder=3)

    found = np.flatnonzero(holm | only_fdr)
    named = [(y[row], x[row], short(table.index[row])) for row in found[np.argsort(-y[found])][:labels]]
    sets = [
        (minus_log(p_adjusted) + shift, x[best], f"{short(table.index[best])} + {len(rows) - 1:,} more")
        for best, rows, p_adjusted in (signal_sets(result) if with_sets else [])
    ]
    if sets:
        heights, places, _ = zip(*sets, strict=True)
        cloud(ax, places, heights, GREEN, 6.5, marker="D", label="Set of correlated features", zorder=3)

    threshold = shift - np.log10(ALPHA)
    top = np.nanmax([*y[found], threshold, *(height for height, *_ in sets), np.nanmax(y, initial=0)])
    ax.axhline(threshold, **style.GUIDE)
    ax.set_ylim(-0.015 * top, 1.08 * top)
    ax.set_ylabel(f"{style.MINUS_LOG} {'p' if raw else 'adjusted p'}")
    style.legend_above(ax)
    if named := sorted(named + sets, reverse=True)[:labels]:
        heights, places, names = zip(*named, strict=True)
        style.label_points(ax, places, heights, names, threshold)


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
