"""The report's plots, as SVG images inside the page."""

import threading
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from html import escape
from io import BytesIO
from typing import Any

from .. import plots
from ..plots.rows import has_raw_p_values
from ..plots.style import SIZE
from ..results.analysis import Analysis

_WIDE = (2 * SIZE[0], 3.1)
# Text stays text, so that it can be edited; a fixed salt makes the same result give the same file.
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hdinfer",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
}
_settings_lock = threading.Lock()  # matplotlib's settings are global


def figures(result: Analysis) -> str:
    chosen: list[tuple[Callable[..., Any], tuple[float, float], str]] = [
        (
            plots.manhattan,
            _WIDE,
            "Each feature's evidence, given all the others. The dashed line is Bonferroni's 5% threshold. "
            "A set, if any, stands as high as one feature with the same adjusted p-value.",
        ),
        (
            plots.forest,
            SIZE,
            "The leading features. Filled points are significant at 5% family-wise error. "
            "Each interval holds on its own; picking the leaders inflates their estimates.",
        ),
        (plots.volcano, SIZE, "Each feature's evidence against its effect."),
    ]
    # Chance is no yardstick for features that were screened first, or for p-values that pile up at 1.
    p_values = result.table["p_value"].dropna()
    if has_raw_p_values(result) and result.tests in (None, len(p_values)) and p_values.median() < 0.99:
        chosen += [
            (
                plots.qq,
                SIZE,
                "The p-values against chance. Most should follow the diagonal; λ below 1 means cautious "
                "tests, and well above 1 many small effects or confounding. "
                "The band is that of independent tests, so correlated features can stray from it.",
            ),
            (
                plots.z_histogram,
                SIZE,
                "The z-scores, Φ⁻¹(1 \N{MINUS SIGN} p), against their law when there is no effect.",
            ),
        ]
    return "\n".join(
        _figure(plot.__name__, _svg(partial(plot, result), size), size, caption)
        for plot, size, caption in chosen
    )


def _svg(draw: Callable[..., Any], size: tuple[float, float]) -> bytes:
    from matplotlib import rc_context, rcParams, rcParamsDefault
    from matplotlib.figure import Figure

    image = BytesIO()
    with _settings_lock, rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has fonts for every script
        rcParams.update({key: value for key, value in rcParamsDefault.items() if key != "backend"})
        rcParams.update(_SETTINGS)
        figure = Figure(size, layout="constrained")
        draw(ax=figure.subplots())
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return image.getvalue()


def _figure(name: str, svg: bytes, size: tuple[float, float], caption: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return (
        f'<figure class="{"wide" if size == _WIDE else "half"}">'
        f'<img src="{source}" alt="{name.replace("_", " ")} plot">'
        f'<figcaption>{escape(caption)} <a download="{name}.svg">Save as SVG</a></figcaption></figure>'
    )
