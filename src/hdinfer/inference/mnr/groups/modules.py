"""Modules of correlated features, learned from X alone: k-means on lines, so that signs do not matter."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ....core.arrays import Floats, Ints, Lists
from ....core.blocks import Runner, spans
from ....core.linalg import squares, without
from ....tuning import Tuning

_MOST_MODULES, _ROUNDS, _TRIED_PER_CENTRE = 100, 5, 6


class Modules(NamedTuple):
    """Every column lies in one module. A module's score is the sum of its columns times their weights."""

    module: Ints
    weight: Floats  # about the correlation with the score

    def weights(self) -> csr_array:
        """(modules, columns)."""
        return csr_array((self.weight, (self.module, np.arange(len(self.module)))))

    def cores(self, samples: int, first: int) -> Lists:
        """Each module's close members among the `first` columns, the closest first, if it has several.

        Among few samples, a module's mean correlates with unrelated members too, so those do not count.
        """
        sizes = np.bincount(self.module)[self.module]
        by_chance = 4 / np.sqrt(samples) + 1 / np.sqrt(sizes)
        close = np.flatnonzero(np.abs(self.weight) > np.clip(by_chance, Tuning.module_correlation, 0.75))
        close = close[close < first]
        close = close[np.bincount(self.module[close])[self.module[close]] >= Tuning.least_group]
        close = close[np.lexsort((-np.abs(self.weight[close]).round(9), self.module[close]))]
        return Lists.sized(np.unique(self.module[close], return_counts=True)[1], close)


def learn_modules(columns: Floats, covariates: Floats, runner: Runner) -> Modules:
    """`covariates` is an orthonormal basis, whose patterns make no module."""
    p, n = columns.shape
    count = int(np.clip(np.sqrt(p / 2), 1, _MOST_MODULES))
    centres, parts = _first_centres(columns, covariates, count), spans(p, max(2**20 // n, 256))
    for _ in range(_ROUNDS):
        centres = without(centres, covariates)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) * np.sqrt(n) + 1e-9
        nearest = runner.map(_nearest, parts, columns, centres, label="")
        modules = Modules(*map(np.concatenate, zip(*nearest, strict=True)))
        centres = modules.weights() @ columns
    left = np.maximum(1 - squares(columns @ covariates.T) / n, 1e-6)
    return modules._replace(weight=modules.weight / np.sqrt(left))


def _first_centres(columns: Floats, covariates: Floats, count: int) -> Floats:
    """Of some columns, which stand in a random order, those that best represent the others in turn."""
    some = without(columns[:: max(len(columns) // (_TRIED_PER_CENTRE * count), 1)], covariates)
    likeness, chosen = ((some @ some.T) ** 2).astype(np.float32), []
    for _ in range(count):
        chosen.append(int(likeness.sum(axis=1).argmax()))
        likeness = np.maximum(likeness - likeness[chosen[-1]], 0)
    return some[chosen]


def _nearest(part: slice, columns: Floats, centres: Floats) -> tuple[Ints, Floats]:
    correlations = columns[part] @ centres.T
    nearest = np.abs(correlations).astype(np.float32).argmax(axis=1)  # rounding must not break a tie
    return nearest, correlations[np.arange(len(nearest)), nearest]
