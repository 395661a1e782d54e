"""Make a table of text rows."""

from functools import cache

from .cells import Decimal, decimal_mark
from .numbers import read_numbers
from .rows import Row
from .table import Table

_CELLS_TO_JUDGE = 5000
_FEW_COLUMNS = 24


def text_table(
    header: list[str],
    rows: list[Row],
    notes: list[str],
    decimal: Decimal | None,
    separator: str | None = None,
) -> Table:
    source, width = rows[0].source, len(header)
    if decimal is None:
        decimal = find_decimal(rows, width, separator)
        if decimal == ",":
            notes.append(f"{source}: commas were read as decimal marks.")
    numbers, words = read_numbers(rows, width, decimal)

    @cache
    def all_cells() -> list[list[str]]:
        return [row.cells for row in rows]

    @cache
    def column(j: int) -> list[str]:
        """Ids and variables stand at a matrix's edges, which are read without holding all its cells."""
        if j < _FEW_COLUMNS:
            return [_as_label(row.cell(j)) for row in rows]
        if j >= width - _FEW_COLUMNS:
            return [_as_label(row.cell_near_end(j, width)) for row in rows]
        return [_as_label(cells[j]) for cells in all_cells()]

    def place(i: int, j: int) -> str:
        where = f"{rows[i].place}, column {j + 1}"
        return f"{where} ({header[j]})" if header[j] else where

    names = [_as_label(name) for name in header]
    return Table(source, names, numbers, words, column, lambda i: rows[i].cells, place)


def _as_label(cell: str) -> str:
    """Exporters write ="001" so that a spreadsheet keeps the zeros."""
    cell = cell.replace("\t", " ")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def find_decimal(rows: list[Row], width: int, separator: str | None) -> Decimal | None:
    """Judged from a sample. A later cell that disagrees is then no number, so it cannot be misread."""
    marked = [row for row in rows if row.holds(",")]
    if not marked and separator in (";", "\t"):
        marked = [row for row in rows if row.holds(".")]
    if not marked:
        return None
    count = max(_CELLS_TO_JUDGE // width, 5)
    sample = sorted({*marked[:: -(-len(marked) // count)], *rows[:: -(-len(rows) // count)]})
    cells = ((row.place, j, cell) for row in sample for j, cell in enumerate(row.cells[:_CELLS_TO_JUDGE]))
    return decimal_mark(cells, separator)
