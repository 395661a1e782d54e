"""The bulk of the tests against what chance alone would give."""

from typing import Any

import numpy as np
from scipy import special

from ..core.arrays import Floats
from ..errors import InputError
from ..results.analysis import Analysis
from ..results.multiplicity import z_scores
from . import style
from .canvas import draw
from .chart import Area, Axis, Chart, Line, Points, Text
from .rows import check_result, has_raw_p_values, test_count
from .style import BLUE, INK, MINUS_LOG, PALE, Axes, minus_log

_Z_REACH = 6


def qq(result: Analysis, *, ax: Axes | None = None) -> Axes:
    """The sorted p-values against uniform ones, with the pointwise 95% band of independent tests.

    The inflation λ is the median chi-squared statistic over its null value; it should be near 1.
    """
    return draw(qq_chart(result), ax)


def qq_chart(result: Analysis, marginal: bool = False) -> Chart:
    p_values = np.sort(result.alone()["p_value"].dropna() if marginal else _raw_p_values(result))
    tests = len(p_values) if marginal else test_count(result)
    ranks = np.unique(np.geomspace(1, tests, 60).round())
    high, low = (minus_log(special.betaincinv(ranks, tests + 1 - ranks, tail)) for tail in (0.025, 0.975))
    diagonal, observed = minus_log((ranks - 0.5) / tests), minus_log(p_values)
    right, top = 1.05 * diagonal[0], 1.08 * max(high[0], observed[0])
    marks: list[Any] = [
        Area(np.r_[diagonal, diagonal[::-1]], np.r_[low, high[::-1]], PALE),
        Line(diagonal, diagonal, style.GREY, 0.8, dashed=True),
        Points(minus_log((np.arange(len(p_values)) + 0.5) / tests), observed, BLUE, 4),
    ]
    inflation = (special.ndtri(np.median(p_values) / 2) / special.ndtri(0.25)) ** 2
    texts = [Text(0.04 * right, 0.94 * top, f"λ = {inflation:.2f}")] * (len(p_values) == tests)
    axes = Axis(f"Expected {MINUS_LOG} p", 0, right), Axis(f"Observed {MINUS_LOG} p", 0, top)
    return Chart(*axes, marks, texts=texts)


def z_histogram(result: Analysis, *, ax: Axes | None = None) -> Axes:
    """The z-scores, Φ⁻¹(1 - p), against the standard normal curve. Real effects lie far to the right."""
    z = np.asarray(z_scores(_raw_p_values(result)))
    ax = style.prepared(ax)
    width = 0.5 if len(z) < 400 else 0.25
    low, high = -4.5, np.clip(np.ceil(z.max() + width), 4.5, _Z_REACH + width)
    edges = np.arange(low, high + width / 2, width)
    counts = np.histogram(np.clip(z, low, edges[-1] - width / 2), edges)[0]
    ax.stairs(counts, edges, fill=True, color="#a9c9e0", linewidth=0)
    grid = np.linspace(low, high, 200)
    null = len(z) * width * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    ax.plot(grid, null, color=INK, linewidth=1.1, label="No effect")
    # One feature in thousands makes no visible bar, so those that chance cannot explain get a mark.
    far = z[z > -special.ndtri(0.05 / test_count(result))]
    if len(far):
        marks = np.minimum(far, edges[-1] - width / 2), np.full(len(far), 0.03 * null.max())
        style.cloud(ax, *marks, style.RED, 6, marker="v", label="Past Bonferroni's 5%")
    ticks = np.arange(-4, min(high, _Z_REACH) + 0.1, 2)
    names = [f"{'≥ ' * (int(tick) == _Z_REACH)}{tick:g}".replace("-", "\N{MINUS SIGN}") for tick in ticks]
    ax.set_xticks(ticks, names)
    ax.set(xlabel="z-score", ylabel="Features", ylim=(0, None))
    style.legend_above(ax)
    return ax


def _raw_p_values(result: Analysis) -> Floats:
    check_result(result)
    if not has_raw_p_values(result):
        raise InputError("This result has no unadjusted p-values to hold against chance. Use forest.")
    return np.asarray(result.table["p_value"].dropna())
