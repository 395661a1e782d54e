"""Plots of results. Each draws on the matplotlib axes `ax`, or on a new figure, and returns the axes."""

from .binned import outcome
from .calibration import qq, z_histogram
from .evidence import manhattan, probabilities, volcano
from .intervals import comparison, forest
from .network import neighbourhood
from .path import penalty_path
from .pathways import groups

__all__ = [
    "comparison",
    "forest",
    "groups",
    "manhattan",
    "neighbourhood",
    "outcome",
    "penalty_path",
    "probabilities",
    "qq",
    "volcano",
    "z_histogram",
]
