"""The formats that hold one general table: delimited text, Excel and Parquet."""

from pathlib import Path

import pandas as pd

from ..errors import InputError, import_extra, listing, nearest
from .layout import find_table
from .parsing import text_table
from .source import Request
from .table import Table, frame_table, spelt
from .text import SEPARATORS, Row, find_separator, joined, read_lines, split_rows


def read_delimited(path: Path, lines: list[str], request: Request) -> Table:
    if lines and len(lines[0].strip('"')) == 5 and lines[0].strip('"').startswith("sep="):  # Excel's hint
        lines[0] = ""
    separator = SEPARATORS.get(request.separator or "", request.separator) or find_separator(lines)
    rows = list(split_rows(lines, separator, path.name))
    lines.clear()  # the rows are a second copy
    header, rows = find_table(path.name, rows, request.notes)
    if separator == " " and request.separator is None:
        request.notes.append(f"{path.name}: spaces were read as separators.")
    return text_table(path.name, header, rows, request.notes, request.decimal, separator == ";")


def lines_of(path: Path, request: Request) -> list[str]:
    return read_lines(path, request.encoding or "utf-8-sig")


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
    rows: list[Row] = []
    for name in visible if request.sheet is None else [request.sheet]:
        cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        texts = (joined([spelt(value) for value in row]) for row in cells)
        if rows := [Row(line, text) for line, text in enumerate(texts, 1) if text.strip()]:
            if request.sheet is None and len(visible) > 1:
                request.notes.append(f"{path.name}: read the sheet {name}, out of {listing(visible)}.")
            break
    header, rows = find_table(path.name, rows, request.notes)
    return text_table(path.name, header, rows, request.notes, request.decimal)


def read_parquet(path: Path, request: Request) -> Table:
    import_extra("pyarrow", "parquet")
    frame = pd.read_parquet(path)
    if frame.empty:
        raise InputError(f"{path.name} holds no table. It needs columns, and rows of values.")
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        labels = frame.index.to_frame(index=False)
        labels.columns = [name or "" for name in frame.index.names]
        frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
    return frame_table(frame, path.name)
