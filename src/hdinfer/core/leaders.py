"""Keep each row's few largest products as they stream by."""

from typing import NamedTuple

import numpy as np

from .arrays import Ints
from .jit import inner, kernel


class Leaders(NamedTuple):
    """Per row, the largest absolute products so far, descending, and the bar that a new one must clear."""

    index: np.ndarray  # type: ignore[assignment]
    strength: np.ndarray
    bar: np.ndarray

    @classmethod
    def empty(cls, bar: np.ndarray, count: int) -> "Leaders":
        return cls(
            np.full((len(bar), count), -1, np.int32), np.zeros((len(bar), count), np.float32), bar.copy()
        )

    def part(self, rows: slice) -> "Leaders":
        return Leaders(self.index[rows], self.strength[rows], self.bar[rows])


@inner
def _offer(index: np.ndarray, strength: np.ndarray, bar: np.ndarray, row: int, k: int, value: float) -> None:
    last = index.shape[1] - 1
    place = last
    while place > 0 and (strength[row, place - 1] < value or index[row, place - 1] < 0):
        index[row, place], strength[row, place] = index[row, place - 1], strength[row, place - 1]
        place -= 1
    index[row, place], strength[row, place] = k, value
    if index[row, last] >= 0:
        bar[row] = strength[row, last]


@kernel
def offer_tile(
    tile: np.ndarray,
    ids: Ints,
    first: int,
    upper: bool,
    rows: Leaders,
    others: Leaders,
    flags: np.ndarray,
    words: np.ndarray,
) -> None:
    """Flag a row's few large products in one vectorised pass, then visit the flags eight at a time."""
    width = tile.shape[1]
    row_index, row_strength, row_bar = rows
    other_index, other_strength, other_bar = others
    for a in range(len(tile)):
        products, bar = tile[a], row_bar[a]
        for b in range(width):
            flags[b] = (abs(products[b]) > bar) | (abs(products[b]) > other_bar[b])
        for word in range(a // 8 if upper else 0, (width + 7) // 8):
            if words[word] == 0:
                continue
            for b in range(8 * word, min(8 * word + 8, width)):
                if flags[b] and first + b != ids[a] and not (upper and b < a):
                    value = abs(products[b])
                    if value > row_bar[a]:
                        _offer(row_index, row_strength, row_bar, a, first + b, value)
                    if value > other_bar[b]:
                        _offer(other_index, other_strength, other_bar, b, ids[a], value)


@kernel
def merge(leaders: Leaders, part: Leaders) -> None:
    index, strength, bar = leaders
    for row in range(len(bar)):
        for place in range(index.shape[1]):
            if part.index[row, place] < 0 or part.strength[row, place] <= bar[row]:
                break
            _offer(index, strength, bar, row, part.index[row, place] + 0, part.strength[row, place])


@kernel
def offer_entries(leaders: Leaders, rows: Ints, others: Ints, values: np.ndarray) -> None:
    index, strength, bar = leaders
    for entry in range(len(rows)):
        if values[entry] > bar[rows[entry]]:
            _offer(index, strength, bar, rows[entry], others[entry], values[entry])
