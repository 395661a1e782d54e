"""The formats that hold one general table: delimited text, Excel and Parquet."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, import_extra, listing, nearest
from ..problem.spelling import spelt
from .cells import is_number
from .codes import FEATURES
from .known import known_format
from .layout import enough, find_table
from .numbers import find_decimal
from .rows import SEPARATORS, Row, find_separator, joined, rows_of
from .source import Request
from .table import Table, frame_table
from .text_table import text_table
from .variables import check_variables, levels, with_wanted_case

_CORNER = 60  # the rows and columns by which a worksheet is judged
_SIGNATURE_ROWS = 12


def read_delimited(path: Path, lines: list[str], request: Request) -> Table:
    if lines and re.fullmatch('"?sep=."?', lines[0]):  # Excel's hint
        lines[0] = ""
    separator = SEPARATORS.get(request.separator or "", request.separator) or find_separator(lines)
    if separator == " " and request.separator is None:
        request.notes.append(f"{path.name}: spaces were read as separators.")
    return _table(path, rows_of(lines, separator, path.name), request, separator)


def _table(path: Path, rows: list[Row], request: Request, separator: str = "") -> Table:
    top = [row.cells for row in enough(rows[:_SIGNATURE_ROWS])]
    known = known_format(top)
    header, body = find_table(path.name, rows, known, request.notes)
    table = text_table(header, body, request.notes, request.decimal, separator)
    types = next((cells[: len(header)] for cells in top if re.fullmatch(known.types, cells[0])), [])
    declared = [j for j, kind in enumerate(types) if kind.lower() == "categorical"]
    categories = {j: pd.Categorical(levels(table.column(j))) for j in declared}
    return replace(table, known=known, categories=categories)


def widened(table: Table, request: Request) -> Table:
    """A long table, with a row for each sample and feature, as a matrix."""
    if not (names := request.long or table.known.long):
        return table
    table = with_wanted_case(table, [*names], request.notes)
    check_variables(names, table)
    *keys, value = map(table.header.index, names)
    table.check_numbers(value, request.missing_codes.of(FEATURES))
    cells = pd.Series(table.numbers[:, value], [table.column(j) for j in keys])
    if not cells.index.is_unique:
        raise InputError(
            f"{table.source} has several values of {' and '.join(cells.index[cells.index.duplicated()][0])}. "
            "Keep one, or name columns that tell them apart with --long."
        )
    wide = cells.unstack().reindex(index=cells.index.unique(0), columns=cells.index.unique(1))
    request.notes.append(f"{table.source}: read as a long table of {listing(names)}.")
    return frame_table(wide.rename_axis("sample").reset_index(allow_duplicates=True), table.source)


def read_excel(path: Path, request: Request) -> Table:
    calamine = import_extra("python_calamine", "excel")
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    if request.sheet is not None and request.sheet not in names:
        raise InputError(f"{path.name} has no sheet {request.sheet!r}. {nearest(request.sheet, names)}")
    visible = [sheet.name for sheet in worksheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    wanted = [request.sheet] if request.sheet else visible
    if not (sheets := {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}):
        raise InputError(f"{path.name} has no visible sheet. Name one with --sheet.")
    name = _chosen_sheet(path, sheets, request)
    if len(sheets) > 1:
        request.notes.append(f"{path.name}: read the sheet {name}, out of {listing(sheets)}.")
    cells = sheets[name].to_python(skip_empty_area=False)

    def rows(spell: Callable[[Any], str]) -> list[Row]:
        texts = (joined(spell(value).strip() for value in values) for values in cells)
        return [Row(path.name, line, text) for line, text in enumerate(texts, 1) if text.strip()]

    # Numbers that were typed in as text have a decimal mark. The others are spelt to agree with them.
    typed_in = rows(lambda value: value if isinstance(value, str) else "")
    mark = request.decimal or find_decimal(typed_in, sheets[name].width, "") or "."
    marked = rows(lambda value: spelt(value).replace(".", mark) if isinstance(value, float) else spelt(value))
    return _table(path, marked, replace(request, decimal=mark))


def _chosen_sheet(path: Path, sheets: dict[str, Any], request: Request) -> str:
    """The first that is no cover. Where there is a sample sheet, that is the one that names the variables."""
    tops = {
        name: [{spelt(cell).strip() for cell in row[:_CORNER]} for row in sheet.to_python(nrows=_CORNER)]
        for name, sheet in sheets.items()
    }
    naming = [name for name, top in tops.items() if any(row & {*request.variables} for row in top)]
    if request.sample_sheet and naming:
        return naming[0]
    tables = [name for name, top in tops.items() if sum(any(map(is_number, row)) for row in top) > 2]
    if request.pheno and not request.sample_sheet:
        tables = [name for name in tables if name not in naming] or tables
    sizes = {name: sheets[name].height * sheets[name].width for name in tables or sheets}
    first, largest = next(iter(sizes)), max(sizes, key=sizes.__getitem__)
    if not tables:
        return largest
    if 4 * sizes[first] < sizes[largest]:
        option = "--pheno-sheet" if request.sample_sheet else "--sheet"
        raise InputError(
            f"{path.name}: the first sheet with numbers is {first}, but {largest} is far larger. "
            f"Name the one to read with {option}."
        )
    return first


def read_parquet(path: Path, request: Request) -> Table:
    stored = import_extra("pyarrow.parquet", "parquet").read_table(path)
    frame = stored.to_pandas()
    for column in (stored.schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")  # Arrow restores only words
    if frame.empty:
        raise InputError(f"{path.name} holds no table. It needs columns, and rows of values.")
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    table = frame_table(frame, path.name)
    return replace(table, known=known_format([table.header]))
