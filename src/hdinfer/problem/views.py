"""Matrices that are computed from another one, a range of columns at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Ints

_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Submatrix:
    """Some rows and some columns, in rising order, of values that offer only `values[:, start:stop]`."""

    values: Any
    rows: Ints | None = None
    columns: Ints | None = None

    @property
    def shape(self) -> tuple[int, int]:
        n, p = self.values.shape
        return n if self.rows is None else len(self.rows), p if self.columns is None else len(self.columns)

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        wanted = np.arange(*index[1].indices(self.shape[1]))
        if self.columns is not None:
            wanted = self.columns[wanted]
        # Far-apart columns are read apart, so that the range between them is never held.
        stretch = wanted // max(_BLOCK_CELLS // self.values.shape[0], 1)
        parts = [
            self._read(run) for run in np.split(wanted, np.flatnonzero(np.diff(stretch)) + 1) if len(run)
        ]
        return np.hstack(parts or [np.empty((self.shape[0], 0))])[index[0]]

    def _read(self, columns: Ints) -> np.ndarray:
        block = self.values[:, int(columns[0]) : int(columns[-1]) + 1][:, columns - columns[0]]
        block = np.asarray(block.toarray() if hasattr(block, "toarray") else block)
        return block if self.rows is None else block[self.rows]
