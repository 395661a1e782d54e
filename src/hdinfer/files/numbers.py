"""Read the numbers in rows of text with `numpy.loadtxt`, which rounds exactly as `float` does."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Bools, Floats
from .cells import PLAIN, SWAP_MARKS, Decimal, to_number
from .rows import Row

_WORD = -math.nan  # NumPy's converters must return floats, so the sign tells a word from a missing value


def read_numbers(rows: list[Row], width: int, decimal: Decimal | None) -> tuple[Floats, Bools]:
    """Every cell as a number, and which cells are words.

    NumPy takes only plain numerals. A row that it refuses is read cell by cell, and shows which columns hold
    other things and how gaps are spelt, so that NumPy can take the later rows of that kind.
    """
    swap = SWAP_MARKS if decimal == "," else {}  # NumPy knows only decimal points

    @lru_cache(2**14)
    def convert(swapped: str) -> float:
        number = to_number(swapped.translate(swap), decimal)
        return _WORD if number is None else number

    converters: dict[Any, Any] = {}
    gaps: set[str] = set()
    numbers = np.full((len(rows), width), np.nan)
    for row, out in zip(rows, numbers, strict=True):
        if swap:
            row = row._replace(text=row.text.translate(swap), separator=row.separator.translate(swap))
        try:
            _load(row, gaps, converters, out)
        except ValueError:
            missing = set()
            for j, cell in enumerate(row.fitted(width)):
                if PLAIN.fullmatch(cell):
                    out[j] = float(cell)
                elif (number := convert(cell)) is _WORD or not math.isnan(number):
                    out[j], converters[j] = number, convert
                else:
                    missing |= {cell, f" {cell}", f'"{cell}"'}
            gaps |= missing.intersection(row.text.split(row.separator))
    words = np.isnan(numbers) & np.signbit(numbers)
    numbers[words] = np.nan
    return numbers, words


def _load(row: Row, gaps: set[str], converters: dict[Any, Any], out: Floats) -> None:
    separator, filled = row.separator, row.text.rstrip(row.separator)
    text = separator + filled + separator
    for gap in gaps:
        old, new = separator + gap + separator, f"{separator}nan{separator}"
        text = text.replace(old, new).replace(old, new)  # twice, as neighbouring gaps share a separator
    values = np.loadtxt(
        [text[1:-1]], delimiter=separator, quotechar='"', comments=None, converters=converters, ndmin=1
    )
    if not len(values) <= len(out) <= len(values) + len(row.text) - len(filled):
        raise ValueError("The row is not as wide as the header.")
    out[: len(values)] = values
