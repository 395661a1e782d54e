"""Make a table of text rows."""

from functools import cache, lru_cache, partial

import numpy as np

from ..core.arrays import Bools, Floats
from .cells import Decimal, decimal_mark, to_number
from .numerals import parse_numerals
from .table import Table
from .text import Row

_BLOCK_CELLS = 2**16
_CELLS_TO_JUDGE = 5000
_FEW_COLUMNS = 24


def text_table(
    source: str,
    header: list[str],
    rows: list[Row],
    notes: list[str],
    decimal: Decimal | None = None,
    separator: str | None = None,
) -> Table:
    """The table of rows that are all as wide as the header."""
    width = len(header)
    if decimal is None:
        decimal = find_decimal(source, rows, width, separator)
        if decimal == ",":
            notes.append(f"{source}: commas were read as decimal marks.")
    texts = [row.text for row in rows]
    numbers, words = _parse(texts, width, decimal)

    @cache
    def all_cells() -> list[list[str]]:
        return [text.split("\t") for text in texts]

    def column(j: int) -> list[str]:
        near_edge = min(j, width - j) <= _FEW_COLUMNS
        cells = (_cell(text, j, width) for text in texts) if near_edge else (row[j] for row in all_cells())
        return [_unwrapped(cell.strip()) for cell in cells]

    def place(i: int, j: int) -> str:
        return f"{source}, line {rows[i].line}, column {j + 1}" + f" ({header[j]})" * bool(header[j])

    names = [_unwrapped(name) for name in header]
    return Table(source, names, numbers, words, column, lambda i: rows[i].cells, place)


def _unwrapped(cell: str) -> str:
    """Exporters write ="001" so that a spreadsheet keeps the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _cell(text: str, j: int, width: int) -> str:
    """Splitting from the nearer end."""
    return text.split("\t", j + 1)[j] if 2 * j < width else text.rsplit("\t", width - j)[j - width]


def find_decimal(source: str, rows: list[Row], width: int, separator: str | None) -> Decimal | None:
    """Judged from a sample. A later cell that disagrees is then no number, so it cannot be misread."""
    marked = [row for row in rows if "," in row.text]
    if not marked and separator in (";", "\t"):
        marked = [row for row in rows if "." in row.text]
    if not marked:
        return None
    count = max(_CELLS_TO_JUDGE // width, 5)
    sample = sorted({*marked[:: -(-len(marked) // count)], *rows[:: -(-len(rows) // count)]})
    cells = (
        (place, column, cell)
        for row in sample
        for place in [f"{source}, line {row.line}"]
        for column, cell in enumerate(row.text.split("\t", _CELLS_TO_JUDGE)[:_CELLS_TO_JUDGE])
    )
    return decimal_mark(cells, separator)


def _parse(texts: list[str], width: int, decimal: Decimal | None) -> tuple[Floats, Bools]:
    numbers, words = np.empty((len(texts), width)), np.zeros((len(texts), width), bool)
    convert = lru_cache(2**14)(partial(to_number, decimal=decimal))
    step = max(_BLOCK_CELLS // width, 1)
    for rows in (slice(start, start + step) for start in range(0, len(texts), step)):
        block = numbers[rows].ravel()
        positions, cells = parse_numerals("\t".join(texts[rows]), decimal or ".", block)
        values = list(map(convert, cells))
        block[positions] = np.array(values, float)
        words[rows].ravel()[positions] = [value is None for value in values]
    return numbers, words
