"""Array types shared by the numerical code.

A set of variables is always a C-contiguous float64 array with one variable per row, shape
(variables, samples), so that each variable is contiguous. The code calls such rows "columns" of X.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]


class Lists(NamedTuple):
    """Many lists of indices, laid out as the rows of a CSR matrix."""

    starts: Ints
    items: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int] | Ints]) -> Self:
        items = np.concatenate([np.asarray(each, np.int64) for each in [*lists, []]])
        return cls.sized(np.array([len(each) for each in lists], np.int64), items)

    @classmethod
    def sized(cls, sizes: Ints, items: Ints) -> Self:
        starts = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, np.ascontiguousarray(items, np.int64))

    @classmethod
    def unpadded(cls, table: Ints) -> Self:
        """The rows of a table in which -1 marks an empty place."""
        filled = table >= 0
        return cls.sized(filled.sum(axis=1), table[filled])

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        """The row of each item."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def row(self, position: int) -> Ints:
        return self.items[self.starts[position] : self.starts[position + 1]]

    def renumbered(self, others: Ints) -> tuple[Ints, Ints, Self]:
        """The distinct indices here and in `others`, and both as places among those."""
        used = np.union1d(others, self.items)
        return used, np.searchsorted(used, others), self._replace(items=np.searchsorted(used, self.items))

    def take(self, positions: Ints) -> Self:
        sizes = self.starts[positions + 1] - self.starts[positions]
        shifts = np.repeat(self.starts[positions] - (np.cumsum(sizes) - sizes), sizes)
        return self.sized(sizes, self.items[np.arange(len(shifts)) + shifts])
