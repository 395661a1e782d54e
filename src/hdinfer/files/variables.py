"""Take outcomes and covariates out of a table."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..errors import InputError, listing, nearest
from ..problem.spelling import spelt, with_one_spelling
from .cells import MISSING, TCGA_MISSING, TRUTHS, is_number, to_number
from .codes import coded, numeric
from .names import names_keys
from .source import Request
from .table import Table, fractional

_NULL_GENOTYPE = ("null", "Null")  # databases write NULL


def with_wanted_case(table: Table, wanted: list[str], notes: list[str]) -> Table:
    """The table with "AGE" renamed "age" if that is wanted, and no other column comes as close."""
    header = list(table.header)
    for name in wanted:
        if name not in header:
            alike = [j for j, other in enumerate(header) if other.casefold() == name.casefold()]
            if len(alike) == 1 and header[alike[0]] not in wanted:
                notes.append(f"{table.source}: {name!r} was taken to mean the column {header[alike[0]]!r}.")
                header[alike[0]] = name
    return replace(table, header=header)


def check_variables(names: Iterable[str], *given: Table | None) -> None:
    """Each variable is taken from the last table that has it."""
    tables = [table for table in given if table is not None]
    for name in names:
        if not tables:
            raise InputError(f"The file has no variables, so {name!r} needs a sample sheet. Pass --pheno.")
        if not (holders := [table for table in tables if name in table.header]):
            remedy = nearest(name, [each for table in tables[::-1] for each in table.header if each])
            remedy += " If the first line is no header, add one." * any(map(is_number, tables[-1].header[:3]))
            sources = " or ".join(table.source for table in tables)
            raise InputError(f"There is no column {name!r} in {sources}. {remedy}")
        if holders[-1].header.count(name) > 1:
            raise InputError(f"{holders[-1].source} has several columns named {name!r}. Rename all but one.")


def variables_of(table: Table, rows: Ints, names: set[str], request: Request) -> dict[str, Any]:
    """These columns, as numbers or as levels. In one that was asked for, a word among numbers is an error."""
    found: dict[str, Any] = {}
    for j, name in enumerate(table.header):
        if name and name in names and name not in found:
            found[name] = _variable(table, j, rows, request)
    return found


def _variable(table: Table, j: int, rows: Ints, request: Request) -> Any:
    name, numbers = table.header[j], table.numbers[rows, j]
    asked, codes = name in request.variables, [*table.known.variable_codes, *request.missing_codes.of(name)]
    notes = request.notes if asked or not request.variables else []
    if j in table.categories:
        values = table.categories[j][rows]
        cells = [*map(spelt, values.categories)]
        numbers = np.array([to_number(cell, ".") for cell in cells], float)
        gone = coded([*codes, *TCGA_MISSING], cells, numbers)
        _note_codes(name, cells, gone, notes)
        return values.remove_categories(values.categories[gone]) if gone.any() else values
    labels = name in request.categorical or (names_keys(name) and not asked)
    if not labels and np.isfinite(numbers).all() and not np.isin(numbers, numeric(codes)).any():
        return _numbers(numbers, table, j, rows)  # without a look at the text, which is slow
    column = table.column(j)
    cells = [column[i] for i in rows]
    _note_codes(name, cells, gaps := coded(codes, cells, numbers), notes)
    cells, numbers[gaps] = ["" if gap else cell for cell, gap in zip(cells, gaps, strict=True)], np.nan
    if labels:
        return levels(cells)
    words = table.words[rows, j] & ~gaps
    if set(numbers[~np.isnan(numbers)]) in ({1}, {1, 2}, {1, 2, 3}):  # "-" may be the lowest of these grades
        words |= [cell == "-" for cell in cells]
    if not words.any():
        return _numbers(numbers, table, j, rows)
    if asked:
        _check_is_text(table, j, rows, numbers, words, cells)
    return with_one_spelling(levels(cells), name, notes) if asked or not request.variables else levels(cells)


def _note_codes(name: str, cells: list[str], gaps: Bools, notes: list[str]) -> None:
    if gaps.any():
        notes.append(f"In {name}, {listing(dict.fromkeys(compress(cells, gaps)))} was read as missing.")


def _numbers(numbers: Floats, table: Table, j: int, rows: Ints) -> np.ndarray:
    """TRUE and FALSE stay words, so that the summary and --event-level can name them."""
    known = ~np.isnan(numbers)
    flags = known.any() and np.isin(numbers[known], (0, 1)).all()
    if flags and table.column(j)[rows[known][0]].lower() in TRUTHS:
        return np.where(known, np.where(numbers == 1, "TRUE", "FALSE"), np.array(None))
    return numbers


def _check_is_text(table: Table, j: int, rows: Ints, numbers: Floats, words: Bools, cells: list[str]) -> None:
    remedy = "If it is a level, name the column with --categorical."
    if (~np.isnan(numbers)).sum() > words.sum() or fractional(numbers).any():
        raise table.not_a_number(int(rows[words.argmax()]), j, remedy)
    if nulls := [i for i, cell in zip(rows.tolist(), cells, strict=True) if cell in _NULL_GENOTYPE]:
        raise InputError(
            f"{table.place(nulls[0], j)}: null can be a level, as of a deleted gene, or a missing value. "
            f"If it is missing, pass --missing-code null. {remedy}"
        )


def levels(cells: list[str]) -> np.ndarray:
    missing = {cell for cell in cells if cell.lower() in MISSING and cell not in _NULL_GENOTYPE}
    return np.array([None if cell in missing else normalize("NFC", cell) for cell in cells], object)
