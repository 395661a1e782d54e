"""Choose a file's reader, and word its failures."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from . import arrays, expression, tabular
from .source import Request, Source
from .table import Table
from .text import OPENERS, read_lines

_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Any other extension is text.
_BINARY: dict[str, Callable[[Path, Request], Table | Source]] = {
    **dict.fromkeys(_EXCEL, tabular.read_excel),
    **dict.fromkeys((".parquet", ".pq"), tabular.read_parquet),
    ".npy": arrays.read_npy,
    ".h5ad": arrays.read_anndata,
    ".bed": arrays.read_plink,
}


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in _BINARY


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _EXCEL


def parts_of(path: Path) -> list[Path]:
    """The files that reading this one opens."""
    companions = (".bim", ".fam") if path.suffix.lower() == ".bed" else ()
    return [path, *map(path.with_suffix, companions)]


def load(path: Path, request: Request) -> Table | Source:
    try:
        if not path.exists() or path.is_dir():
            raise InputError(f"There is no file {path}. Check the name and the folder.")
        if not is_text(path):
            return _BINARY[path.suffix.lower()](path, request)
        lines = read_lines(path, request.encoding or "utf-8-sig")
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the formats' own readers share no type of exception for a damaged file
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. "
            "Check that it is complete and readable, and that its extension names its format."
        ) from error
    extension = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    if extension == ".cls":
        reader: Callable[[Path, list[str], Request], Table | Source] = expression.read_cls
    elif expression.is_gct(lines):
        reader = expression.read_gct
    elif expression.is_geo(lines):
        reader = expression.read_geo_samples if request.sample_sheet else expression.read_geo
    else:
        return tabular.read_delimited(path, lines, request)
    if request.separator is not None:
        raise InputError(f"The format of {path.name} fixes its separator. Leave out --separator.")
    return reader(path, lines, request)
