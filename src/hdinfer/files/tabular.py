"""The formats that hold one general table: delimited text, Excel and Parquet."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, import_extra, listing, nearest
from ..problem.spelling import spelt
from .layout import find_table
from .parsing import find_decimal, text_table
from .rows import Row, rows_of
from .source import Request
from .table import Table, frame_table
from .text import SEPARATORS, find_separator


def read_delimited(path: Path, lines: list[str], request: Request) -> Table:
    if lines and len(lines[0].strip('"')) == 5 and lines[0].strip('"').startswith("sep="):  # Excel's hint
        lines[0] = ""
    separator = SEPARATORS.get(request.separator or "", request.separator) or find_separator(lines)
    header, rows = find_table(path.name, list(rows_of(lines, separator, path.name)), request.notes)
    if separator == " " and request.separator is None:
        request.notes.append(f"{path.name}: spaces were read as separators.")
    return text_table(header, rows, request.notes, request.decimal, separator)


def read_excel(path: Path, request: Request) -> Table:
    calamine = import_extra("python_calamine", "excel")
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    names = book.sheet_names
    if request.sheet is not None and request.sheet not in names:
        raise InputError(f"{path.name} has no sheet {request.sheet!r}. {nearest(request.sheet, names)}")
    visible = [
        sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    sheets = {name: book.get_sheet_by_name(name) for name in ([request.sheet] if request.sheet else visible)}
    if not sheets:
        raise InputError(f"{path.name} has no visible sheet. Name one with --sheet.")
    name = _likeliest(sheets, request)
    if len(sheets) > 1:
        request.notes.append(f"{path.name}: read the sheet {name}, out of {listing(sheets)}.")
    cells = sheets[name].to_python(skip_empty_area=False)
    # Numbers that were typed in as text have a decimal mark. The others are spelt to agree with them.
    typed_in = _rows(path, cells, lambda value: value if isinstance(value, str) else "")
    decimal = request.decimal or find_decimal(typed_in, len(cells[0]) if cells else 1, None)
    spell = _spelt_with_comma if decimal == "," else spelt
    header, rows = find_table(path.name, _rows(path, cells, spell), request.notes)
    return text_table(header, rows, request.notes, decimal or ".")


def _likeliest(sheets: dict[str, Any], request: Request) -> str:
    """The first sheet of any size, passing over covers and legends. A sample sheet names the variables."""
    if request.sample_sheet and request.variables:
        for name, sheet in sheets.items():
            if any(
                spelt(cell).strip() in request.variables for row in sheet.to_python(nrows=20) for cell in row
            ):
                return name
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items()}
    return next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))


def _rows(path: Path, values: list[list[Any]], spell: Callable[[Any], str]) -> list[Row]:
    rows = ([spell(value).strip() for value in row] for row in values)
    return [Row.of(path.name, line, cells) for line, cells in enumerate(rows, 1) if any(cells)]


def _spelt_with_comma(value: Any) -> str:
    return spelt(value).replace(".", ",") if isinstance(value, float) else spelt(value)


def read_parquet(path: Path, request: Request) -> Table:
    stored = import_extra("pyarrow.parquet", "parquet").read_table(path)
    frame = stored.to_pandas()
    for column in (stored.schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")  # Arrow restores only words
    if frame.empty:
        raise InputError(f"{path.name} holds no table. It needs columns, and rows of values.")
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        labels = frame.index.to_frame(index=False)
        labels.columns = [name or "" for name in frame.index.names]
        frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
    return frame_table(frame, path.name)
