"""Draw a `Chart` with matplotlib."""

from typing import Any

import numpy as np

from . import style
from .chart import Chart, Line, Points
from .names import place_names
from .style import AS_TEXT, INK, NAME_POINTS, Axes

_TEXT: dict[str, Any] = {"fontsize": NAME_POINTS, "color": INK, "va": "center", "in_layout": False, **AS_TEXT}


def draw(chart: Chart, ax: Axes | None, size: tuple[float, float] = style.SIZE) -> Axes:
    ax = style.prepared(ax, size)
    for order, mark in enumerate(chart.marks):
        shared: dict[str, Any] = {"label": mark.label or None, "zorder": 1 + order / 100}
        if isinstance(mark, Points):
            style.cloud(ax, mark.x, mark.y, mark.colour, mark.size, marker=mark.marker, **shared)
        elif isinstance(mark, Line):
            dashes = style.GUIDE["linestyle"] if mark.dashed else "-"
            ax.plot(mark.x, mark.y, color=mark.colour, linewidth=mark.width, linestyle=dashes, **shared)
        else:
            ax.fill(mark.x, mark.y, color=mark.colour, linewidth=0, **shared)
    for own, axis in ((ax.xaxis, chart.x), (ax.yaxis, chart.y)):
        own.set_label_text(axis.label, **AS_TEXT)
        if axis.ticks is not None:
            own.set_ticks([*axis.ticks], [*axis.ticks.values()], fontsize=NAME_POINTS, **AS_TEXT)
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    style.legend_above(ax)
    for text in chart.texts:
        ax.text(text.x, text.y, text.text, ha="center" if text.centred else "left", **_TEXT)
    # The layout may still shrink the axes, so the names are placed as if it had.
    frame = 0.92 * np.array(ax.bbox.size) * 72 / ax.figure.dpi
    for name in place_names(chart, frame[0], frame[1], NAME_POINTS):
        x, y = name.anchor / frame
        ax.text(x, y, name.text, ha=name.align, transform=ax.transAxes, **_TEXT)
        if name.leader is not None:
            ends = (name.leader / frame).T
            ax.plot(*ends, color=INK, linewidth=0.5, transform=ax.transAxes)
    return ax
