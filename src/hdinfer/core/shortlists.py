"""Keep each row's few largest products as they stream by."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints
from .jit import inner, kernel


class Shortlists(NamedTuple):
    """Per row, the largest absolute products so far, descending, and the cutoff that a new one must pass."""

    index: NDArray  # type: ignore[assignment]
    strength: NDArray
    cutoff: NDArray

    @classmethod
    def empty(cls, cutoff: NDArray, count: int) -> Shortlists:
        shape = len(cutoff), count
        return cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32), cutoff.copy())

    def part(self, rows: slice) -> Shortlists:
        return Shortlists(self.index[rows], self.strength[rows], self.cutoff[rows])


@inner
def _offer(index: NDArray, strength: NDArray, cutoff: NDArray, row: int, k: int, value: float) -> None:
    last = index.shape[1] - 1
    place = last
    while place > 0 and (strength[row, place - 1] < value or index[row, place - 1] < 0):
        index[row, place], strength[row, place] = index[row, place - 1], strength[row, place - 1]
        place -= 1
    index[row, place], strength[row, place] = k, value
    if index[row, last] >= 0:
        cutoff[row] = strength[row, last]


@kernel
def offer_tile(
    tile: NDArray, ids: Ints, first: int, upper: bool, rows: Shortlists, others: Shortlists, flags: NDArray
) -> None:
    """Flag a row's few large products in one vectorised pass, then visit the flags eight at a time."""
    width, words = tile.shape[1], flags.view(np.uint64)
    row_index, row_strength, row_cutoff = rows
    other_index, other_strength, other_cutoff = others
    for a in range(len(tile)):
        products, cutoff = tile[a], row_cutoff[a]
        for b in range(width):
            flags[b] = (abs(products[b]) > cutoff) | (abs(products[b]) > other_cutoff[b])
        for word in range(a // 8 if upper else 0, (width + 7) // 8):
            if words[word] == 0:
                continue
            for b in range(8 * word, min(8 * word + 8, width)):
                if flags[b] and first + b != ids[a] and not (upper and b < a):
                    value = abs(products[b])
                    if value > row_cutoff[a]:
                        _offer(row_index, row_strength, row_cutoff, a, first + b, value)
                    if value > other_cutoff[b]:
                        _offer(other_index, other_strength, other_cutoff, b, ids[a], value)


@kernel
def offer_entries(lists: Shortlists, rows: Ints, others: Ints, values: NDArray) -> None:
    index, strength, cutoff = lists
    for entry in range(len(rows)):
        if values[entry] > cutoff[rows[entry]]:
            _offer(index, strength, cutoff, rows[entry], others[entry], values[entry])
