"""Write a result table in the format that its extension names."""

import io
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, import_extra
from .atomic import FilePath, atomic_write, check_writable

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_EXTRAS = {".parquet": ("pyarrow", "parquet"), ".xlsx": ("xlsxwriter", "excel")}
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_table_path(path: FilePath) -> str:
    """Refuse a path that `write_table` could not serve. Returns the format's extension."""
    name = Path(path).name.lower()
    extension = Path(name.removesuffix(".gz")).suffix
    if extension in _EXTRAS and not name.endswith(".gz"):
        import_extra(*_EXTRAS[extension])
    elif extension not in _SEPARATORS:
        raise InputError(
            f"Cannot tell which format {path} should have. "
            "End its name in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx."
        )
    check_writable(path)
    return extension


def check_table_length(path: FilePath, rows: int) -> None:
    if Path(path).suffix.lower() == ".xlsx":
        _check_excel_holds(rows, _EXCEL_ROWS, "rows")


def _check_excel_holds(count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(
            f"Excel holds {most:,} {things}, and this table has {count:,}. Write .csv or .parquet."
        )


def write_table(table: pd.DataFrame, path: FilePath) -> None:
    """Write a table as CSV, TSV, Parquet or Excel, whole or not at all.

    Parameters
    ----------
    table : pandas.DataFrame
        A named index becomes the first columns.
    path : str or path
        Ends in .csv, .tsv (either with .gz or without), .parquet or .xlsx.

    Notes
    -----
    Text never becomes a formula. In CSV and TSV, a name such as ``=1+1`` gets an apostrophe before it.
    """
    write_tables(table, {}, path)


def side_paths(path: FilePath, names: Iterable[str]) -> list[Path]:
    """Where further tables go, as results.signals.csv beside results.csv. A workbook holds them itself."""
    path = Path(path)
    if path.suffix.lower() == ".xlsx":
        return []
    ending = "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :])
    return [path.with_name(f"{path.name.removesuffix(ending)}.{name}{ending}") for name in names]


def write_tables(table: pd.DataFrame, others: dict[str, pd.DataFrame], path: FilePath) -> None:
    """The others become further sheets, or files beside the first. None is replaced until all are whole."""
    extension = check_table_path(path)
    tables = {name: _flat(each) for name, each in {"results": table, **others}.items()}
    with ExitStack() as stack:
        drafts = [stack.enter_context(atomic_write(each)) for each in (path, *side_paths(path, others))]
        if extension == ".xlsx":
            return _write_excel(tables, drafts[0])
        for each, draft in zip(tables.values(), drafts, strict=True):
            if extension == ".parquet":
                each.to_parquet(draft, index=False)
            else:
                packing = "gzip" if Path(path).suffix.lower() == ".gz" else None
                safe = _with_text(each, _defused).rename(columns=_defused)
                safe.to_csv(draft, sep=_SEPARATORS[extension], index=False, compression=packing)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=not any(table.index.names))
    return _with_text(table, _flattened)


def _with_text(table: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    text = [name for name, kind in table.dtypes.items() if kind.kind == "O"]
    table[text] = table[text].astype(object).map(change)
    return table


def _flattened(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, tuple | list) else value


def _defused(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_excel(tables: dict[str, pd.DataFrame], path: Path) -> None:
    # Built in memory, since XlsxWriter hides a full disk behind its own error and leaves its drafts behind.
    content = io.BytesIO()
    with import_extra("xlsxwriter", "excel").Workbook(content, {"in_memory": True}) as book:
        for name, table in tables.items():
            _fill_sheet(book.add_worksheet(name), table)
    path.write_bytes(content.getbuffer())


def _fill_sheet(sheet: Any, table: pd.DataFrame) -> None:
    """Each cell is written by its type, since XlsxWriter's `write` takes "{=1+1}" for a formula."""
    _check_excel_holds(len(table), _EXCEL_ROWS, "rows")
    _check_excel_holds(table.shape[1], _EXCEL_COLUMNS, "columns")
    sheet.freeze_panes(1, 1)
    sheet.set_column(0, table.shape[1] - 1, 14)
    for j, (name, column) in enumerate(table.items()):
        for i, value in enumerate([str(name), *column.tolist()]):
            if isinstance(value, str) or (not pd.isna(value) and abs(value) == float("inf")):
                _check_excel_holds(len(str(value)), _EXCEL_CHARACTERS, "characters in a cell")
                sheet.write_string(i, j, str(value))
            elif not pd.isna(value):
                sheet.write(i, j, value)
