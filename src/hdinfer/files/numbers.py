"""Read the numbers in rows of text with `numpy.loadtxt`, which rounds exactly as `float` does."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Bools, Floats
from ..errors import InputError
from .cells import PLAIN, SWAP_MARKS, Decimal, to_number
from .rows import Row

_WORD = -math.nan  # NumPy's converters must return floats, so the sign tells a word from a missing value
_CELLS_TO_JUDGE = 5000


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

    numbers, converters, gaps = np.empty((len(rows), width)), dict[Any, Any](), set[str]()
    for row, out in zip(rows, numbers, strict=True):
        text = plain = row.text.translate(swap) if swap else row.text
        for gap in gaps:  # twice, as neighbouring gaps share a tab
            plain = f"\t{plain}\t".replace(gap, "\tnan\t").replace(gap, "\tnan\t")[1:-1]
        try:
            out[:] = np.loadtxt([plain], delimiter="\t", comments=None, converters=converters)
        except ValueError:
            for j, cell in enumerate(text.split("\t")):
                if PLAIN.fullmatch(cell):
                    out[j] = float(cell)
                elif (number := convert(cell)) is _WORD or not math.isnan(number):
                    out[j], converters[j] = number, convert
                else:
                    out[j] = number
                    gaps.add(f"\t{cell}\t")
    words = np.isnan(numbers) & np.signbit(numbers)
    numbers[words] = np.nan
    return numbers, words


def find_decimal(rows: list[Row], width: int, separator: str) -> Decimal | None:
    """Judged from a sample; None if no cell tells. A later cell that disagrees is then no number."""
    regional = separator in (";", "\t")  # as spreadsheets write where commas mark decimals
    marked = [row for row in rows if "," in row.text] or [row for row in rows if regional and "." in row.text]
    if not marked:
        return None
    count = max(_CELLS_TO_JUDGE // width, 5)
    points, commas, whole = 0, 0, set()
    doubtful: dict[tuple[str, int], tuple[Row, str]] = {}  # such as 1.234 or 1,234, by mark and column
    for row in sorted({*marked[:: math.ceil(len(marked) / count)], *rows[:: math.ceil(len(rows) / count)]}):
        for column, cell in enumerate(row.cells[:_CELLS_TO_JUDGE]):
            if "," in cell or "." in cell:
                with_point, with_comma = to_number(cell, "."), to_number(cell, ",")
                points += with_comma is None and with_point is not None
                commas += with_point is None and with_comma is not None
                if with_point is not None and with_comma is not None and not math.isnan(with_point):
                    doubtful.setdefault(("," if "," in cell else ".", column), (row, cell))
            elif cell.isdecimal():
                whole.add(column)
    if points or commas:
        return "," if commas > points else "."
    for (mark, column), (row, cell) in doubtful.items():
        if mark == "," and separator == ";":
            return ","
        if mark == "," or (column in whole and regional):
            raise InputError(
                f"{row.place}: the {mark!r} in {cell!r} could mark decimals or thousands. "
                'Name the decimal mark: --decimal "," or --decimal "."'
            )
    return None
