"""A selector's coefficients along its penalty path."""

import numpy as np

from ..errors import InputError, check_count
from ..selection import Selection
from . import style
from .style import NAME_POINTS, PALE, PALETTE, Axes, short

_LABEL_GAP = 0.055  # of the axes' height


def penalty_path(
    selection: Selection, *, labels: int = 10, per_sd: bool = True, ax: Axes | None = None
) -> Axes:
    """The coefficients of `hd.select` as the penalty falls. The dashed line is the chosen penalty.

    Parameters
    ----------
    selection : Selection
    labels : int
        The most features to colour and name: the selected ones, largest first.
    per_sd : bool
        Show coefficients per standard deviation of each feature. If False, in the input's units.
    """
    check_count("labels", labels, 0)
    path = getattr(selection, "path", None)
    if path is None or selection.penalty is None:
        raise InputError('This plot needs a penalty path, such as that of hd.select(method="lasso").')
    if per_sd:
        features = selection.study.features
        path = path * features.feature_scale[features.locate(path.columns)]
    penalties, values = path.index.to_numpy(), path.to_numpy()
    chosen = np.abs(values[np.argmin(np.abs(penalties - selection.penalty))])
    named = np.argsort(-chosen, kind="stable")[: min(labels, np.count_nonzero(chosen))]
    named = named[np.argsort(values[-1, named])]

    ax = style.prepared(ax, (6.0, 3.8))
    style.log_x_axis(ax, 1.05 * penalties.max(), penalties.min())
    others = np.delete(values, named, axis=1)
    # One broken line for them all, as ridge regression has one for every feature.
    y = np.vstack([others, np.full(others.shape[1], np.nan)]).T.ravel()
    x = np.tile(np.r_[penalties, np.nan], others.shape[1])
    ax.plot(x, y, color="#b9c0c8", linewidth=0.7, rasterized=others.shape[1] > 500)
    ax.axvline(selection.penalty, **style.GUIDE)
    colours = [PALETTE[place % len(PALETTE)] for place in range(len(named))]
    for column, colour in zip(named, colours, strict=True):
        ax.plot(penalties, values[:, column], color=colour, linewidth=1.5)
    low, high = ax.get_ylim()
    heights = _spread((values[-1, named] - low) / (high - low))
    for column, colour, height in zip(named, colours, heights, strict=True):
        ax.annotate(
            short(path.columns[column]),
            (penalties[-1], values[-1, column]),
            (1.05, height),
            textcoords="axes fraction",
            va="center",
            color=colour,
            fontsize=NAME_POINTS,
            arrowprops={"arrowstyle": "-", "color": PALE, "relpos": (0, 0.5), "patchA": None},
            annotation_clip=False,
            **style.AS_TEXT,
        )
    ax.set(xlabel="Penalty λ", ylabel=f"Coefficient per {'SD' if per_sd else 'unit'} of the feature")
    return ax


def _spread(heights: np.ndarray) -> np.ndarray:
    """Rising heights, moved apart until their labels clear each other."""
    steps = _LABEL_GAP * np.arange(len(heights))
    upward = np.maximum.accumulate(heights - steps)
    downward = np.minimum.accumulate((heights - steps)[::-1])[::-1]
    return np.asarray(np.clip((upward + downward) / 2, 0, 1 - steps.max(initial=0)) + steps)
