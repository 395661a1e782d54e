"""The leading groups of features, with both of their tests."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_count
from ..results.groups import ranked_groups
from .canvas import draw
from .chart import Axis, Chart, Line, Points, Text, segments
from .rows import ALPHA
from .style import BLUE, GREY, MINUS_LOG, PALE, RED, Axes, minus_log, short


def groups(table: pd.DataFrame, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """The `top` rows of `fit.groups()`: whether each is related to the outcome, and whether it adds anything.

    A point to the right of the dashed mark is significant at 5%.
    """
    check_count("top", top)
    if not isinstance(table, pd.DataFrame) or "q_marginal" not in table or not table["q_marginal"].count():
        raise InputError("This plot needs tested groups. Give it the result of fit.groups().")
    chart = groups_chart(table, top)
    return draw(chart, ax, (6.0, 1.1 + 0.36 * len(chart.texts)))


def groups_chart(table: pd.DataFrame, top: int) -> Chart:
    """Each name stands above its own row, where even a narrow plot has room for it."""
    shown = ranked_groups(table.dropna(subset="p_marginal")).head(top)
    related, adding, y = minus_log(shown["q_marginal"]), minus_log(shown["p_holm"]), -np.arange(len(shown))
    threshold = np.full(len(y), -np.log10(ALPHA))
    reach = 1.06 * np.nanmax([*related, *adding, 2.0])
    marks: list[Any] = [
        Line(segments(0, np.fmax(related, adding)), segments(y, y), PALE, 2),
        Line(segments(threshold, threshold), segments(y - 0.25, y + 0.2), GREY, 1.2, dashed=True),
        Points(related, y, BLUE, 8, "Related (q)"),
        Points(adding, y, RED, 6, "Adds something (Holm p)", "D"),
    ]
    texts = [Text(0, row + 0.45, short(name, 38)) for row, name in zip(y, shown.index, strict=True)]
    x = Axis(f"{MINUS_LOG} of the adjusted p-value", -0.025 * reach, reach)
    return Chart(x, Axis("", y[-1] - 0.5, 0.85, {}), marks, texts=texts)
