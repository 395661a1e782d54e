"""Estimates with their intervals, one feature a row."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_count
from ..results.analysis import Analysis
from .rows import ALPHA, effect_label, effects
from .style import (
    AS_TEXT,
    BLUE,
    GUIDE,
    NAME_POINTS,
    PALETTE,
    SIZE,
    Axes,
    legend_above,
    log_x_axis,
    prepared,
    short,
)

_WIDE_LOG_RATIO = np.log(1e4)
_WIDEST_LOG_RATIO = np.log(1e50)


def forest(
    result: Analysis, features: Any = None, *, top: int = 15, per_sd: bool = True, ax: Axes | None = None
) -> Axes:
    """Estimates and intervals, as odds, rate or hazard ratios where the family has them.

    A filled point has a `p_holm` of at most 0.05. An arrow marks an interval that leaves the axis.

    Parameters
    ----------
    result : Analysis
    features : list, optional
        The features to show, in this order. By default the `top` most significant.
    per_sd : bool
        Show effects per standard deviation of each feature, so that they can share an axis.
        If False, show them in the table's units.
    """
    table = effects(result, per_sd)
    rows = _chosen(result, result.ranked().query("status == 'ok'").index, features, top)
    ax = prepared(ax, (SIZE[0], 1.1 + 0.22 * len(rows)))
    _draw(ax, result, {"": table.iloc[rows]}, per_sd)
    return ax


def comparison(
    compared: Any, features: Any = None, *, top: int = 8, per_sd: bool = True, ax: Axes | None = None
) -> Axes:
    """The forest plot of `hd.compare`: each method's interval for the same features. See `forest`."""
    if not hasattr(compared, "results"):
        raise InputError(f"This plot needs the result of hd.compare, not a {type(compared).__name__}.")
    first = next(iter(compared.results.values()))
    rows = _chosen(first, compared.ranked().index, features, top)
    tables = {name: effects(result, per_sd).iloc[rows] for name, result in compared.results.items()}
    ax = prepared(ax, (SIZE[0] + 0.8, 1.3 + len(rows) * (0.14 + 0.1 * len(tables))))
    _draw(ax, first, tables, per_sd)
    for row in range(0, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    legend_above(ax)
    return ax


def _chosen(result: Analysis, ranking: pd.Index, features: Any, top: int) -> np.ndarray:
    check_count("top", top)
    design = result.study.features
    names = ranking[:top] if features is None else design.names[design.locate(features)]
    rows = result.table.index.get_indexer(names)
    if len(untested := names[rows < 0]):
        raise InputError(
            f"{untested[0]} was not tested. Add it to the fit's features, or leave it out of the plot."
        )
    return np.asarray(rows)


def _draw(ax: Axes, result: Analysis, tables: dict[str, pd.DataFrame], per_sd: bool) -> None:
    ratio = result.study.family.ratio
    shown = np.exp if ratio else np.asarray
    values = np.concatenate([table[["estimate", "ci_low", "ci_high"]] for table in tables.values()])
    # Near separation an interval can span dozens of decades, which would squeeze all the others.
    widest = np.clip(2 * np.nanmax(np.abs(values[:, 0]), initial=0), _WIDE_LOG_RATIO, _WIDEST_LOG_RATIO)
    reach = np.append(values[np.isfinite(values)], 0)
    reach = np.clip(reach, -widest, widest) if ratio else reach
    margin = 0.05 * np.ptp(reach) or 1
    left, right = reach.min() - margin, reach.max() + margin
    for place, (name, table) in enumerate(tables.items()):
        colour = PALETTE[place % len(PALETTE)] if name else BLUE
        y = np.arange(len(table)) + 0.8 * ((place + 0.5) / len(tables) - 0.5)
        estimate, low, high = shown(table[["estimate", "ci_low", "ci_high"]].clip(left, right).to_numpy().T)
        estimate = np.where(np.isinf(table[["ci_low", "ci_high"]].to_numpy()).all(axis=1), np.nan, estimate)
        ax.hlines(y, low, high, color=colour, linewidth=1.3)
        point: dict[str, Any] = {"color": colour, "linestyle": "none", "markersize": 5, "clip_on": False}
        found = (table["p_holm"] <= ALPHA).to_numpy()
        ax.plot(estimate[found], y[found], marker="o", label=name, in_layout=False, **point)
        ax.plot(estimate[~found], y[~found], marker="o", markerfacecolor="white", in_layout=False, **point)
        for end, beyond, arrow in ((low, table["ci_low"] < left, "<"), (high, table["ci_high"] > right, ">")):
            ax.plot(end[beyond], y[beyond], marker=arrow, in_layout=False, **point)

    if ratio:
        log_x_axis(ax, np.exp(left), np.exp(right))
    else:
        ax.set_xlim(left, right)
    ax.axvline(float(shown(0.0)), **GUIDE)
    ax.set_xlabel(f"{effect_label(result, per_sd, ratio)} ({100 * result.level:g}% CI)")
    names = [short(name) for name in table.index]
    ax.set_yticks(range(len(names)), names, fontsize=NAME_POINTS, **AS_TEXT)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)
