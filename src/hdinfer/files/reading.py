"""Read a study from its files."""

import codecs
import string
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from ..errors import InputError, check_choice, check_switches
from ..problem.annotation import with_table
from .assembly import assemble
from .atomic import FilePath
from .cells import Decimal
from .codes import parse_codes
from .dataset import Dataset
from .formats import (
    extension_of,
    holds_genotypes,
    is_text,
    is_workbook,
    load,
    load_annotation,
    parts_of,
    reading,
)
from .plink import with_pedigree
from .source import Request, Source
from .table import Table
from .tabular import widened
from .text import SEPARATORS, read_lines


def read(
    path: FilePath,
    pheno: FilePath | None = None,
    *,
    variables: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    missing_codes: str | float | Iterable[str | float] = (),
    annotation: FilePath | pd.DataFrame | None = None,
    samples_in: Literal["rows", "columns"] | None = None,
    id_column: str | None = None,
    id_pattern: str | None = None,
    no_ids: bool = False,
    long: str | Iterable[str] = (),
    records: bool = False,
    layer: str | None = None,
    region: str | None = None,
    variants: FilePath | Iterable[str] | None = None,
    cls_order: Literal["number", "appearance"] | None = None,
    sheet: str | None = None,
    pheno_sheet: str | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
    pheno_encoding: str | None = None,
) -> Dataset:
    """Read a feature matrix, with its outcomes and covariates.

    Parameters
    ----------
    path : str or path
        Delimited text (also .gz, .bz2, .xz, .zst, .zip), Excel, Parquet, .npy, AnnData .h5ad,
        PLINK .bed, .pgen or .raw, VCF, BCF, GCT, or a GEO series matrix.
    pheno : str or path, optional
        A sample sheet (text, Excel, Parquet, CLS, GEO or .fam), matched to the matrix by sample id.
    variables : str or list of str
        The outcomes and covariates. Those that stand in the matrix's own table are taken out of the features.
    categorical : str or list of str
        Further variables, to be kept as text even if they look like numbers, such as batches 1, 2 and 3.
    missing_codes : str, number or list of them
        Values that mean missing, such as -999 or "ND". "smoking=9" is for one variable alone, and
        "features=0" for the matrix alone.
    annotation : str, path or pandas.DataFrame, optional
        A .bim file, or a table of the features with any of chromosome, position, allele and symbol.
    samples_in : {"rows", "columns"}, optional
        By default, the axis that holds the sample sheet's ids, or across which the variables run.
    id_column : str, optional
        The column of sample ids, in either file; of feature names, if samples are in columns.
    id_pattern : str, optional
        Which of the matrix's ids to use, with {} for the sample sheet's id and * for any text:
        "LFQ intensity {}", or "{}-01*".
    no_ids : bool
        Says that a first column of distinct whole numbers is data.
    long : three names, optional
        A long table's columns of sample, feature and value.
    records : bool
        Says that the sample sheet may have several rows for one sample, which `clusters` will join.
    layer : str, optional
        The layer of an .h5ad file, or "raw". By default, its X.
    region : str, optional
        Of genotypes: read only these, as in "chr1:1000000-2000000" or "chr1".
    variants : list of str, or the path of one, optional
        Of genotypes: read only these.
    cls_order : {"number", "appearance"}, optional
        Whether a CLS file's first class has the label 0, as in GenePattern, or the first label, as in GSEA.
        Needed only where the two differ.
    sheet, pheno_sheet : str, optional
        The sheet of a workbook. By default the first that is no cover.
    separator : str, optional
        Of the matrix: one character, or "tab" or "space". By default it is taken from the header.
    decimal : {".", ","}, optional
        Needed only where every comma could also mark thousands.
    encoding, pheno_encoding : str, optional
        Of text files; UTF-8 by default. The second is for the sample sheet and the annotation alone.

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
        id_pattern,
        no_ids,
        layer,
        cls_order,
        parse_codes(missing_codes),
        region if region is None else str(region),
        _variants(variants),
        tuple(long.split(",") if isinstance(long, str) else long),
        records,
        with_sheet=pheno is not None,
    )
    beside = replace(request, sheet=pheno_sheet, separator=None, layer=None, sample_sheet=True)
    beside = replace(beside, encoding=pheno_encoding or encoding)
    annotation_file = [Path(annotation).expanduser()] if isinstance(annotation, str | PathLike) else []
    _check_values(request, pheno_encoding)
    _check_options_apply(request, paths, annotation_file, pheno_sheet, pheno_encoding)
    data = load(paths[0], request)
    data = with_pedigree(widened(data, request)) if isinstance(data, Table) else data
    if samples_in is not None and isinstance(data, Source) and data.samples is not None:
        raise InputError(f"The format of {data.name} says where its samples are. Leave out --samples-in.")
    if (no_ids or long) and isinstance(data, Source):
        raise InputError(f"{'no_ids' if no_ids else 'long'} applies only to a table. Leave it out.")
    matrix, samples = assemble(data, None if pheno is None else _sample_sheet(paths[1], beside), request)
    if annotation is not None:
        source = annotation_file[0].name if annotation_file else "annotation"
        if annotation_file:
            annotation = load_annotation(annotation_file[0], replace(beside, sheet=None, variables=()))
        matrix = replace(matrix, annotation=with_table(matrix.known(), annotation, source, request.notes))
    matrix = replace(matrix, notes=tuple(request.notes))
    X = matrix if isinstance(data, Source) and data.lazy else matrix.frame()
    return Dataset(
        X, samples, request.notes, [part for given in paths + annotation_file for part in parts_of(given)]
    )


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _variants(given: FilePath | Iterable[str] | None) -> frozenset[str] | None:
    if isinstance(given, str | PathLike):
        with reading(path := Path(given).expanduser()):
            return frozenset(" ".join(read_lines(path, None, "--encoding")).split())
    return None if given is None else frozenset(map(str, given))


def _sample_sheet(path: Path, request: Request) -> Table:
    content = load(path, request)
    sheet = content.samples if isinstance(content, Source) else content
    if sheet is None:
        raise InputError(f"{path.name} has no column names. Give the sample sheet as a table, such as CSV.")
    return with_pedigree(sheet)


def _check_values(request: Request, pheno_encoding: str | None) -> None:
    for option, value, choices in (
        ("samples_in", request.samples_in, ("rows", "columns")),
        ("decimal", request.decimal, (".", ",")),
        ("cls_order", request.cls_order, ("number", "appearance")),
    ):
        if value is not None:
            check_choice(option, value, choices)
    check_switches(no_ids=request.no_ids, records=request.records)
    if len({*request.long}) != len(request.long) or len(request.long) not in (0, 3):
        raise InputError("long names three columns. Give those of the sample, the feature and the value.")
    if request.separator not in (None, "\t", " ", *string.punctuation.replace('"', "")):
        check_choice("separator", request.separator, SEPARATORS)
    if request.id_pattern is not None and str(request.id_pattern).count("{}") != 1:
        raise InputError(
            f'id_pattern is {request.id_pattern!r}. Write {{}} where the id stands, as in "{{}}-01".'
        )
    for encoding in filter(None, (request.encoding, pheno_encoding)):
        try:
            codecs.lookup(encoding)
        except LookupError as error:
            raise InputError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error


def _check_options_apply(
    request: Request,
    paths: list[Path],
    annotation: list[Path],
    pheno_sheet: str | None,
    pheno_encoding: str | None,
) -> None:
    every = paths + annotation
    for option, value, applies, kind in (
        ("sheet", request.sheet, is_workbook(paths[0]), "a workbook"),
        ("pheno_sheet", pheno_sheet, any(map(is_workbook, paths[1:])), "a sample sheet in a workbook"),
        ("separator", request.separator, is_text(paths[0]), "a text file"),
        ("encoding", request.encoding, any(map(is_text, every)), "a text file"),
        ("pheno_encoding", pheno_encoding, any(map(is_text, every[1:])), "a text file beside the matrix"),
        ("decimal", request.decimal, any(is_text(path) or is_workbook(path) for path in every), "text"),
        ("layer", request.layer, extension_of(paths[0]) == ".h5ad", "an .h5ad file"),
        ("region", request.region, holds_genotypes(paths[0]), "a file of genotypes"),
        ("variants", request.variants, holds_genotypes(paths[0]), "a file of genotypes"),
        ("cls_order", request.cls_order, ".cls" in map(extension_of, paths[1:]), "a CLS file"),
    ):
        if value is not None and not applies:
            raise InputError(f"{option} applies only to {kind}. Leave it out.")
