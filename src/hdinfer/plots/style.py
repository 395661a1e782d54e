"""The look that the plots share. Nothing here touches matplotlib's global settings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats
from ..errors import import_extra

if TYPE_CHECKING:
    import matplotlib.axes

# An alias is evaluated late, so a signature can be read without matplotlib.
type Axes = matplotlib.axes.Axes

# Okabe and Ito's colours, which stay distinct with colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED, GREEN = PALETTE[:3]
INK, GREY, PALE = "#222222", "#8c959f", "#d5dae0"
SIZE = (5.2, 3.8)
WIDE = (9.0, 3.2)
NAME_POINTS = 8.5
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # so that a name with $ is no formula
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
LEGEND: dict[str, Any] = {"edgecolor": PALE, "fancybox": False, "fontsize": NAME_POINTS, "handletextpad": 0.4}
MINUS_LOG = "\N{MINUS SIGN}log₁₀"
_MOST_VECTOR_POINTS = 1000


def prepared(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(name: object, longest: int = 28) -> str:
    """A name on one line and of bounded length. Long ids often differ only at their end, so that stays."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    end = 2 * longest // 7
    return text if len(text) <= longest else f"{text[: longest - end - 1]}…{text[-end:]}"


def minus_log(p_values: Any) -> Floats:
    """A p-value that underflowed to zero is drawn at the smallest that a float holds."""
    return np.asarray(-np.log10(np.maximum(np.asarray(p_values, float), np.finfo(float).tiny)))


def cloud(ax: Axes, x: Any, y: Any, colour: str = GREY, size: float = 3.0, **style: Any) -> None:
    """Many points. They become one image in a vector file, which keeps it small."""
    style = {"marker": "o", "rasterized": len(x) > _MOST_VECTOR_POINTS, **style}
    ax.plot(x, y, linestyle="none", color=colour, markersize=size, markeredgewidth=0, **style)


def log_x_axis(ax: Axes, left: float, right: float) -> None:
    """A logarithmic axis with plain numbers, as many as its span has room for, and 1 among them."""
    from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

    ax.set_xscale("log")
    ax.set_xlim(left, right)
    low, high = np.sort(np.log10([left, right]))
    decades, stride = high - low, (high - low) // 5 + 1
    powers = 10 ** (stride * np.arange(low // stride, high // stride + 1))
    ticks = np.outer(powers, (1, 2, 5) if decades < 2.5 else 1).ravel().tolist()
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]) if decades < 0.9 else FixedLocator(ticks))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_locator(NullLocator())


def legend_above(ax: Axes, columns: int = 3) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.3, **LEGEND)
