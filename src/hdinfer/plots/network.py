"""One feature among those that it was adjusted for."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import check_count
from ..results.analysis import Analysis
from . import style
from .rows import check_result
from .style import AS_TEXT, BLUE, INK, NAME_POINTS, RED, Axes, short

_UNADJUSTED = "not adjusted for"
_MARKERS = "osD^v"


def neighbourhood(result: Analysis, feature: Any, *, top: int = 16, ax: Axes | None = None) -> Axes:
    """A feature, those that its test was adjusted for, and its closest other correlates.

    The `top` most correlated are shown, with their correlations. A line is thicker for a stronger
    correlation, orange if it is positive and blue if it is negative.
    """
    check_result(result)
    check_count("top", top)
    explanation = result.explain(feature)
    others = explanation.correlates.drop(explanation.adjusted_for.index, errors="ignore")
    parts = explanation.adjusted_for, others.to_frame().assign(role=_UNADJUSTED)
    nodes = pd.concat([part for part in parts if len(part)] or parts[:1])
    hidden = max(len(nodes) - top, 0)
    nodes = nodes.sort_values("correlation", key=np.abs, ascending=False, kind="stable").head(top)

    # Two arcs, with the nodes at even heights, so that their names never collide.
    right = -(-len(nodes) // 2)
    y = np.concatenate([np.linspace(1, -1, 2 * count + 1)[1::2] for count in (right, len(nodes) - right)])
    x = np.sqrt(1 - (0.85 * y) ** 2) * np.where(np.arange(len(nodes)) < right, 1, -1)
    ax = style.prepared(ax, (6.4, 3.8))
    for name, r, at in zip(nodes.index, nodes["correlation"], zip(x, y, strict=True), strict=True):
        colour, side = RED if r > 0 else BLUE, 1 if at[0] > 0 else -1
        ax.plot([0, at[0]], [0, at[1]], color=colour, linewidth=0.4 + 3.5 * r**2, alpha=0.75, zorder=1)
        ax.annotate(
            f"{short(name)} ({r:.2f})".replace("(-", "(\N{MINUS SIGN}"),
            at,
            (9 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=NAME_POINTS,
            **AS_TEXT,
        )
    for place, role in enumerate(sorted(set(nodes["role"]), key=lambda role: (role == _UNADJUSTED, role))):
        rows = (nodes["role"] == role).to_numpy()
        marker, face = ("o", "white") if role == _UNADJUSTED else (_MARKERS[place % len(_MARKERS)], INK)
        label = role.capitalize()
        ax.plot(x[rows], y[rows], marker, color=INK, markerfacecolor=face, markersize=7, label=label)
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": INK}
    ax.text(
        0,
        0,
        short(feature),
        ha="center",
        va="center",
        fontsize=NAME_POINTS,
        weight="bold",
        bbox=box,
        **AS_TEXT,
    )
    if hidden:
        ax.text(0, -1.1, f"{hidden:,} weaker ones not shown", ha="center", va="top", fontsize=NAME_POINTS)
    ax.set(xlim=(-2, 2), ylim=(-1.15, 1.05))
    ax.set_axis_off()
    if len(nodes):
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, **style.LEGEND)
    return ax
