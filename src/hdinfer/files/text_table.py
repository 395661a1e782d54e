"""Make a table of the rows below a header, without any rows of totals."""

import warnings
from functools import cache, partial

import numpy as np

from ..core.arrays import Bools, Floats
from ..errors import listing
from .cells import Decimal
from .names import names_samples, names_totals
from .numbers import find_decimal, read_numbers
from .rows import Row
from .table import Table

_EDGE = 24  # ids and variables stand this near a matrix's edges, which are read without holding all its cells


def text_table(
    header: list[str], rows: list[Row], notes: list[str], decimal: Decimal | None, separator: str = ""
) -> Table:
    source, width = rows[0].source, len(header)
    rows = [row.fitted(width) for row in rows]
    if decimal is None and (decimal := find_decimal(rows, width, separator)) == ",":
        notes.append(f"{source}: commas were read as decimal marks.")
    numbers, words = read_numbers(rows, width, decimal)
    if totals := _totals(rows, numbers, words, names_samples(header[0])):
        notes.append(f"{source}: skipped as totals: line {listing([rows[i].line for i in totals])}.")
        rows = [row for i, row in enumerate(rows) if i not in totals]
        numbers, words = np.delete(numbers, totals, axis=0), np.delete(words, totals, axis=0)
    all_cells = cache(lambda: [row.cells for row in rows])

    @cache
    def column(j: int) -> list[str]:
        if _EDGE <= j < width - _EDGE:
            return [_label(cells[j]) for cells in all_cells()]
        return [_label(row.cell(j if j < _EDGE else j - width)) for row in rows]

    def place(i: int, j: int) -> str:
        return f"{rows[i].place}, column {j + 1}" + (f" ({header[j]})" if header[j] else "")

    return Table(source, [*map(_label, header)], numbers, words, column, lambda i: rows[i].cells, place)


def _label(cell: str) -> str:
    """Exporters write ="001" so that a spreadsheet keeps the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _totals(rows: list[Row], numbers: Floats, words: Bools, samples_in_rows: bool) -> list[int]:
    """The last rows that are named as totals, if they sum up the others or lack the text of every sample.

    A name alone does not make one: a feature may be called "mean", and may well lack its description.
    """
    end = len(rows)
    while end > 1 and names_totals(rows[end - 1].cell(rows[end - 1].margin)):
        end -= 1
    described = samples_in_rows and end < len(rows) and words[:end].all(axis=0).sum() > 1
    last = range(end, len(rows))
    return [i for i in last if (described and words[i].sum() == 1) or _sums_up(numbers[i], numbers[:end])]


def _sums_up(row: Floats, others: Floats) -> bool:
    given = ~np.isnan(row) & ~np.isnan(others).all(axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a lone or infinite value
        for summary in (np.nansum, np.nanmean, np.nanmedian, partial(np.nanstd, ddof=1)):
            statistic = summary(others[:, given], axis=0)
            # A spreadsheet saves a summary as it shows it, rounded.
            rounded = np.any([statistic.round(digits) == row[given] for digits in range(7)], axis=0)
            if (rounded | np.isclose(row[given], statistic, rtol=1e-3)).all():
                return True
    return False
