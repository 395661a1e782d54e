"""Draw a `Chart` as SVG for the page. Its text stays text, and it needs no plotting library."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..plots.chart import Area, Axis, Chart, Line, Points, round_ticks
from ..plots.names import place_names, text_width
from ..plots.style import INK
from .markup import Html, tag

_SIZE = 12  # of all text
_LINE = 15
_RIGHT = 10
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_CROWD = 500  # more points than this are moved to a grid, and drawn once for each cell


def svg(chart: Chart, width: int, height: int, description: str, kind: str = "") -> Html:
    """`height` is that of the frame. The legend and the axes add to it."""
    y_ticks = _ticks(chart.y, height // 38)
    left = 8 + _LINE * bool(chart.y.label) + max((text_width(t, _SIZE) for t in y_ticks.values()), default=0)
    legend, legend_height = _legend(chart, width)
    frame = _Frame(chart, round(left) + 4, legend_height + 8, width - round(left) - 4 - _RIGHT, height)
    x_ticks = _ticks(chart.x, frame.width // 60)
    lines = 1 + max((text.count("\n") for text in x_ticks.values()), default=0)
    total = frame.bottom + (lines + 1) * _LINE + 12
    turned = f"translate({_SIZE} {frame.top + height / 2:g}) rotate(-90)"
    return tag(
        "svg",
        *legend,
        *frame.axes(x_ticks, y_ticks),
        *map(frame.mark, chart.marks),
        *frame.words(),
        _text((left + width) / 2, total - 10, chart.x.label, "middle"),
        tag("text", chart.y.label, transform=turned, text_anchor="middle"),
        width=width,
        height=total,
        viewBox=f"0 0 {width} {total}",
        class_=kind,
        role="img",
        aria_label=description,
        font_size=_SIZE,
        font_family="Arial, Helvetica, sans-serif",
        fill=INK,
    )


class _Frame:
    def __init__(self, chart: Chart, left: int, top: int, width: int, height: int) -> None:
        self.chart, self.left, self.top, self.width, self.height = chart, left, top, width, height
        self.bottom = top + height

    def x(self, values: Any) -> Floats:
        return self.left + self.chart.x.fraction(values) * self.width

    def y(self, values: Any) -> Floats:
        return self.bottom - self.chart.y.fraction(values) * self.height

    def axes(self, x_ticks: dict[float, str], y_ticks: dict[float, str]) -> Iterator[Html]:
        start = f"M{self.left} {self.top}V" if y_ticks else f"M{self.left} "
        path, free = f"{start}{self.bottom}h{self.width}", 0.0
        for y, text in zip(self.y([*y_ticks]), y_ticks.values(), strict=True):
            path += f"M{self.left} {y:.1f}h-4"
            yield _text(self.left - 6, y, text, "end")
        for x, text in zip(self.x([*x_ticks]), x_ticks.values(), strict=True):
            path += f"M{x:.1f} {self.bottom}v4"
            half = 0.43 * max(text_width(line, _SIZE) for line in text.split("\n"))
            # Of crowded ticks, such as the last chromosomes, some stay unnamed.
            if free <= x - half and x + 1.1 * half <= self.left + self.width + _RIGHT:
                free = x + half + 4
                for place, line in enumerate(text.split("\n"), 1):
                    yield _text(x, self.bottom + place * _LINE - 2, line, "middle")
        yield tag("path", d=path, fill="none", stroke=INK, stroke_width=0.8)

    def mark(self, mark: Points | Line | Area) -> Html:
        return _mark(mark, self.x(mark.x), self.y(mark.y), "points" if isinstance(mark, Points) else "")

    def words(self) -> Iterator[Html]:
        for text in self.chart.texts:
            yield _text(self.x(text.x), self.y(text.y), text.text, "middle" if text.centred else "")
        corner, flip = np.array([self.left, self.bottom]), np.array([1, -1])
        for name in place_names(self.chart, self.width, self.height, _SIZE):
            if name.leader is not None:
                x, y = (corner + flip * name.leader).T
                yield _mark(Line(x, y, INK, 0.6), x, y)
            x, y = corner + flip * name.anchor
            yield _text(x, y, name.text, _ANCHORS[name.align], "name")


def _mark(mark: Points | Line | Area, x: Floats, y: Floats, kind: str = "") -> Html:
    known = np.isfinite(x + y)
    if isinstance(mark, Points) and mark.marker == "D":
        half = round(0.7 * mark.size, 1)
        outline = f"m0 -{half}l{half} {half} -{half} {half} -{half} -{half}z"
        path = "".join(f"M{a:.1f} {b:.1f}{outline}" for a, b in zip(x[known], y[known], strict=True))
        return tag("path", d=path, fill=mark.colour, class_=kind)
    if isinstance(mark, Points):
        look = {"stroke": mark.colour, "stroke_width": 1.15 * mark.size, "stroke_linecap": "round"}
        return tag("path", d=_dots(x[known], y[known]), class_=kind, **look)
    moves = np.where(np.r_[False, known[:-1]], "L", "M")
    path = "".join(f"{m}{a:.1f} {b:.1f}" for m, a, b in zip(moves[known], x[known], y[known], strict=True))
    if isinstance(mark, Area):
        return tag("path", d=path, fill=mark.colour)
    dashes = "4 3" if mark.dashed else ""
    return tag(
        "path", d=path, fill="none", stroke=mark.colour, stroke_width=mark.width, stroke_dasharray=dashes
    )


def _dots(x: Floats, y: Floats) -> str:
    """Lines of no length, which their round caps make into dots."""
    if len(x) <= _CROWD:
        return "".join(f"M{a:.1f} {b:.1f}h0" for a, b in zip(x.tolist(), y.tolist(), strict=True))
    span = 2**12
    cells = np.unique(2 * np.rint(x / 2).astype(np.int64) * span + np.rint(y).astype(np.int64))
    steps = np.diff(np.divmod(cells, span), prepend=0)
    return "".join(f"m{a} {b}h0" for a, b in zip(*steps.tolist(), strict=True))


def _legend(chart: Chart, width: int) -> tuple[list[Html], int]:
    parts, x, rows = [], 8.0, 0
    for mark in reversed(chart.marks):
        if not mark.label:
            continue
        needed = 28 + 0.85 * text_width(mark.label, _SIZE)
        if not rows or x + needed - 8 > width:
            x, rows = 8.0, rows + 1
        y = rows * _LINE - 7.0
        across = np.array([x + 7] if isinstance(mark, Points) else [x, x + 14])
        parts += [_mark(mark, across, np.full(len(across), y)), _text(x + 18, y, mark.label)]
        x += needed
    return parts, rows * _LINE


def _ticks(axis: Axis, most: int) -> dict[float, str]:
    if axis.ticks is not None:
        return axis.ticks
    ticks = round_ticks(axis.low, axis.high, most + 1).tolist()
    return {tick: f"{tick:,.9g}".replace("-", "\N{MINUS SIGN}") for tick in ticks}


def _text(x: Any, y: Any, text: str, anchor: str = "", kind: str = "") -> Html:
    """`y` is the middle of the line."""
    return tag("text", text, x=f"{x:.1f}", y=f"{y + 0.35 * _SIZE:.1f}", text_anchor=anchor, class_=kind)
