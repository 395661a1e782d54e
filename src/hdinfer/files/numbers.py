"""Read the numbers in rows of text with `pandas.read_csv`, which rounds exactly as `float` does."""

import csv
import io
import math
from functools import lru_cache

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats
from ..errors import InputError
from .cells import MISSING_NUMBER, PLAIN, Decimal, to_number
from .rows import Row

_WORD = -math.nan  # the sign tells a word from a missing value
_GAPS = {"NaN", *(spell(gap) for gap in MISSING_NUMBER for spell in (str.lower, str.upper, str.title))}
# The cells are read as one long column, since pandas spends more on each column than on its cells.
_ONE_COLUMN = {"names": [0], "dtype": float, "lineterminator": "\t", "sep": "\0", "quoting": csv.QUOTE_NONE}
_ONE_COLUMN |= {"skip_blank_lines": False, "skipinitialspace": True}
_CELLS_TO_JUDGE, _BATCH_CELLS = 5000, 2**17


def read_numbers(rows: list[Row], width: int, decimal: Decimal | None) -> tuple[Floats, Bools]:
    """Every cell as a number, and which cells are words.

    pandas takes only plain numerals and gaps, so the columns in which a middle row has others are read apart.
    """
    sample = rows[len(rows) // 2].cells
    odd = [j for j, cell in enumerate(sample) if not PLAIN.fullmatch(cell.replace(decimal or ".", "."))]
    gaps = {sample[j] for j in odd} & _GAPS
    odd = [j for j in odd if sample[j] not in gaps]
    apart = [j if 2 * j < width else j - width for j in odd]
    leading, trailing = max([-1, *apart]) + 1, -min([0, *apart])
    numbers, step = np.empty((len(rows), width)), max(_BATCH_CELLS // width, 1)
    for start in range(0, len(rows), step):
        texts, others = [], []
        for row in rows[start : start + step]:
            *cells, rest = row.text.split("\t", leading)
            cells += rest.rsplit("\t", trailing)
            for j in apart:
                others.append(_number(cells[j], decimal))
                cells[j] = "0"
            texts.append("\t".join(cells))
        batch = numbers[start : start + step]
        batch[:] = _numerals("\t".join([*texts, ""]), decimal, gaps).reshape(batch.shape)
        batch[:, apart] = np.reshape(others, (len(batch), len(apart)))
    words = np.isnan(numbers) & np.signbit(numbers)
    numbers[words] = np.nan
    return numbers, words


def _numerals(text: str, decimal: Decimal | None, gaps: set[str]) -> Floats:
    """Looking for gaps takes time, so only those that were met are named. This adds to them."""
    missing = {"na_values": gaps, "na_filter": bool(gaps), "keep_default_na": False}
    try:
        frame = pd.read_csv(io.BytesIO(text.encode()), decimal=decimal or ".", **_ONE_COLUMN, **missing)
    except ValueError:
        gaps |= _GAPS.intersection(map(str.strip, cells := text.split("\t")[:-1]))
        return np.array([_number(cell, decimal) for cell in cells])
    return frame.to_numpy().ravel()


@lru_cache(2**14)
def _number(cell: str, decimal: Decimal | None) -> float:
    return _WORD if (number := to_number(cell, decimal)) is None else number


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
