"""A window along the order of the input's columns, for genotypes and spectra."""

import numpy as np

from ..core.arrays import Ints, Lists
from ..core.blocks import Runner
from ..problem import Design
from .graph import first_features
from .links import check_neighbour_count
from .neighbourhoods import Neighbourhoods


def window(design: Design, targets: Ints, runner: Runner, *, size: int = 10) -> Neighbourhoods:
    """The `size` features on each side, nearest first. Constant features and later copies take no place."""
    check_neighbour_count(size, design.p)
    width = min(size, design.p - 1)
    along = np.argsort(first_features(design))
    padded = np.pad(along, width, constant_values=-1)
    centres, steps = np.argsort(along)[targets, None] + width, np.arange(1, width + 1)
    sides = np.stack([padded[centres - steps], padded[centres + steps]], axis=2)
    sides.sort(axis=2)  # so that reversing the input changes nothing
    return Neighbourhoods(targets, Lists.unpadded(sides.reshape(len(targets), 2 * width)))
