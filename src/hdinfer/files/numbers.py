"""Read the numbers in rows of text with `numpy.loadtxt`, which rounds exactly as `float` does."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from ..core.arrays import Bools, Floats
from .cells import MISSING_NUMBER, PLAIN, SWAP_MARKS, Decimal, to_number
from .rows import Row

_WORD = -math.nan  # NumPy's converters must return floats, so the sign tells a word from a missing value


def read_numbers(rows: list[Row], width: int, decimal: Decimal | None) -> tuple[Floats, Bools]:
    """Every cell as a number, and which cells are words.

    NumPy takes only plain numerals. A row that it refuses is read cell by cell, and shows which columns hold
    other things and how gaps are spelt, so that NumPy can take the later rows of that kind.
    """
    convert = lru_cache(2**14)(partial(_number_or_word, decimal="." if decimal else None))
    converters: dict[int, Callable[[str], float]] = {}
    gaps: set[str] = set()
    numbers = np.full((len(rows), width), np.nan)
    for row, out in zip(rows, numbers, strict=True):
        if decimal == ",":
            row = Row(
                row.source, row.line, row.text.translate(SWAP_MARKS), row.separator.translate(SWAP_MARKS)
            )
        try:
            _load(row, gaps, converters, out)
        except ValueError:
            cells = row.fitted(width)
            for j, cell in enumerate(cells):
                if PLAIN.fullmatch(cell):
                    out[j] = float(cell)
                elif cell.lower() not in MISSING_NUMBER:
                    out[j], converters[j] = convert(cell), convert
            gaps |= _gaps_in(row, cells)
    words = np.isnan(numbers) & np.signbit(numbers)
    numbers[words] = np.nan
    return numbers, words


def _number_or_word(cell: str, decimal: Decimal | None) -> float:
    number = to_number(cell, decimal)
    return _WORD if number is None else number


def _load(row: Row, gaps: set[str], converters: dict[int, Callable[[str], float]], out: Floats) -> None:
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


def _gaps_in(row: Row, cells: list[str]) -> set[str]:
    """The row's missing values as its text spells them."""
    missing = {cell for cell in cells if cell.lower() in MISSING_NUMBER}
    spellings = {spelling for cell in missing for spelling in (cell, f" {cell}", f'"{cell}"')}
    return spellings.intersection(row.text.split(row.separator))
