"""Plots of results. Each draws on the matplotlib axes `ax`, or on a new figure, and returns the axes."""

from .calibration import qq, z_histogram
from .evidence import manhattan, volcano
from .intervals import comparison, forest
from .network import neighbourhood
from .path import penalty_path

__all__ = [
    "comparison",
    "forest",
    "manhattan",
    "neighbourhood",
    "penalty_path",
    "qq",
    "volcano",
    "z_histogram",
]
