"""Read the numbers of text rows: NumPy's exact parser wherever it can, cell by cell elsewhere."""

from functools import cache, lru_cache, partial

import numpy as np

from ..core.arrays import Bools, Floats
from .cells import Decimal, decimal_mark, to_number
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
    numbers, words = np.full((len(texts), width), np.nan), np.zeros((len(texts), width), bool)
    convert = lru_cache(2**14)(partial(to_number, decimal=decimal))
    wordy = np.zeros(width, bool)  # the columns that have held a word so far
    step = max(_BLOCK_CELLS // width, 1)
    starts = [0, *range(1, len(texts), step)]  # the first row alone shows most such columns
    for start, stop in zip(starts, [*starts[1:], len(texts)], strict=True):
        block, slow = texts[start:stop], np.flatnonzero(wordy).tolist()
        plain = _parse_plain(block, np.flatnonzero(~wordy), decimal) if len(slow) <= _FEW_COLUMNS else None
        columns: slice | list[int]
        if plain is None:
            columns, cells = slice(None), [text.split("\t") for text in block]
        else:
            numbers[start:stop, ~wordy] = plain
            columns, cells = slow, [[_cell(text, j, width) for j in slow] for text in block]
        values = np.array([list(map(convert, row)) for row in cells], object)
        numbers[start:stop, columns], words[start:stop, columns] = values, np.equal(values, np.array(None))
        wordy |= words[start:stop].any(axis=0)
    return numbers, words


def _parse_plain(block: list[str], columns: np.ndarray, decimal: Decimal | None) -> Floats | None:
    """None unless these columns hold only plain numbers, NA and empty cells."""
    if decimal == ",":
        block = [text.replace(".", "!").replace(",", ".") for text in block]
    for attempt in (block, map(_with_nan, block)):
        try:
            return np.loadtxt(attempt, delimiter="\t", comments=None, usecols=columns.tolist(), ndmin=2)
        except ValueError:
            continue
    return None


def _with_nan(text: str) -> str:
    text = f"\t{text}\t"
    for gap in (
        "\t\t",
        "\t\t",
        "\tNA\t",
        "\tNA\t",
        "\tnull\t",
        "\tnull\t",
    ):  # twice, as neighbours share a tab
        text = text.replace(gap, "\tnan\t")
    return text[1:-1]
