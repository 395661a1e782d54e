"""Read a study from its files."""

import codecs
import string
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ..errors import InputError, check_choice
from .assembly import assemble
from .atomic import FilePath
from .cells import Decimal
from .dataset import Dataset
from .formats import is_text, is_workbook, load, parts_of
from .source import Request, Source
from .table import Table
from .text import SEPARATORS


def read(
    path: FilePath,
    pheno: FilePath | None = None,
    *,
    variables: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    samples_in: Literal["rows", "columns"] | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    pheno_sheet: str | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a feature matrix, with its outcomes and covariates.

    Parameters
    ----------
    path : str or path
        Delimited text (also .gz, .bz2, .xz, .zip), Excel, Parquet, .npy, AnnData .h5ad, PLINK .bed, GCT, or a
        GEO series matrix.
    pheno : str or path, optional
        A sample sheet (text, Excel, Parquet, CLS or GEO), matched to the matrix by sample id.
    variables : str or list of str
        The outcomes and covariates. Those that stand in the matrix's own table are taken out of the features.
    categorical : str or list of str
        Further variables, to be kept as text even if they look like numbers, such as batches 1, 2 and 3.
    samples_in : {"rows", "columns"}, optional
        By default, the axis that holds the sample sheet's ids, or across which the variables run.
    id_column : str, optional
        The column of sample ids, in either file; of feature names, if samples are in columns.
    sheet, pheno_sheet : str, optional
        The sheet of a workbook. By default the first, passing over small ones such as a cover.
    separator : str, optional
        Of the matrix: one character, or "tab" or "space". By default it is taken from the header.
    decimal : {".", ","}, optional
        Needed only where every comma could also mark thousands.
    encoding : str, optional
        Of text files. The default is UTF-8.

    Returns
    -------
    Dataset
        `X`, the variables as `samples` or by ``data[name]``, and `notes` on what was assumed.

    Examples
    --------
    >>> data = hd.read("genes.tsv", "samples.xlsx")  # doctest: +SKIP
    >>> hd.mnr(data.X, data["response"], covariates=data[["age", "sex"]])  # doctest: +SKIP
    """
    paths = [Path(given).expanduser() for given in (path, pheno) if given is not None]
    levels = _names(categorical)
    request = Request(
        tuple(dict.fromkeys(_names(variables) + levels)),
        levels,
        samples_in,
        id_column,
        sheet,
        "\t" if separator == r"\t" else separator,
        decimal,
        encoding,
    )
    _check_options(request, paths, pheno_sheet)
    data = load(paths[0], request)
    if isinstance(data, Source) and data.samples is not None and samples_in is not None:
        raise InputError(f"The format of {data.name} says where its samples are. Leave out --samples-in.")
    sheet_request = replace(request, sheet=pheno_sheet, separator=None, sample_sheet=True)
    table = None if pheno is None else _sample_sheet(paths[1], sheet_request)
    X, samples = assemble(data, table, request)
    return Dataset(X, samples, request.notes, [part for given in paths for part in parts_of(given)])


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _sample_sheet(path: Path, request: Request) -> Table:
    content = load(path, request)
    sheet = content.samples if isinstance(content, Source) else content
    if sheet is None:
        raise InputError(f"{path.name} has no column names. Give the sample sheet as a table, such as CSV.")
    return sheet


def _check_options(request: Request, paths: list[Path], pheno_sheet: str | None) -> None:
    if request.samples_in is not None:
        check_choice("samples_in", request.samples_in, ("rows", "columns"))
    if request.decimal is not None:
        check_choice("decimal", request.decimal, (".", ","))
    if request.separator not in (None, "\t", " ", *string.punctuation.replace('"', "")):
        check_choice("separator", request.separator, SEPARATORS)
    try:
        codecs.lookup(request.encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"There is no encoding {request.encoding!r}. Try cp1252 or utf-16.") from error
    for option, value, applies, kind in (
        ("sheet", request.sheet, is_workbook(paths[0]), "a workbook"),
        ("pheno_sheet", pheno_sheet, any(map(is_workbook, paths[1:])), "a sample sheet in a workbook"),
        ("separator", request.separator, is_text(paths[0]), "a text file"),
        ("encoding", request.encoding, any(map(is_text, paths)), "a text file"),
        ("decimal", request.decimal, any(is_text(path) or is_workbook(path) for path in paths), "text"),
    ):
        if value is not None and not applies:
            raise InputError(f"{option} applies only to {kind}. Leave it out.")
