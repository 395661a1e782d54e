"""Read a study from its files."""

import codecs
import string
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ..errors import InputError, check_choice, check_switches
from ..problem.annotation import with_table
from .assembly import assemble
from .atomic import FilePath
from .cells import Decimal
from .codes import Codes
from .dataset import Dataset
from .formats import format_of, load, load_annotation, parts_of
from .opening import read_lines
from .rows import SEPARATORS
from .source import Request, Source
from .table import Table
from .tabular import widened

_CHOICES = {"samples_in": ("rows", "columns"), "decimal": (".", ","), "cls_order": ("number", "appearance")}
_OF_THE_MATRIX = ("sheet", "separator", "layer", "region", "variants", "samples_in", "no_ids", "long")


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
    request = _request(locals())
    paths = [Path(given).expanduser() for given in (path, pheno) if given is not None]
    annotation_file = [Path(annotation).expanduser()] if isinstance(annotation, str | PathLike) else []
    _check_options_apply(request, paths, annotation_file)
    data = load(paths[0], request)
    data = widened(data, request) if isinstance(data, Table) else data
    matrix, samples = assemble(data, None if pheno is None else _sample_sheet(paths[1], request), request)
    if annotation is not None:
        source = annotation_file[0].name if annotation_file else "annotation"
        if annotation_file:
            beside = replace(request.beside(), sheet=None, variables=())
            annotation = load_annotation(annotation_file[0], beside)
        matrix = replace(matrix, annotation=with_table(matrix.known(), annotation, source, request.notes))
    matrix = replace(matrix, notes=tuple(request.notes))
    X = matrix if isinstance(data, Source) and data.lazy else matrix.frame()
    files = [part for each in paths + annotation_file for part in parts_of(each)]
    return Dataset(X, samples, request.notes, files)


def _request(given: dict[str, Any]) -> Request:
    """The arguments of `read`, checked, and each in one form."""
    variants, long, separator = given["variants"], given["long"], given["separator"]
    if isinstance(variants, str | PathLike):
        variants = " ".join(read_lines(variants)).split()
    options: dict[str, Any] = given | {
        "variables": tuple(dict.fromkeys(_names(given["variables"]) + _names(given["categorical"]))),
        "categorical": _names(given["categorical"]),
        "missing_codes": Codes(given["missing_codes"]),
        "long": _names(long.split(",") if isinstance(long, str) else long),
        "region": None if given["region"] is None else str(given["region"]),
        "variants": None if variants is None else frozenset(map(str, variants)),
        "separator": "\t" if separator == r"\t" else separator,
        "pheno": given["pheno"] is not None,
    }
    request = Request(**{name: options[name] for name in options.keys() - {"path", "annotation"}})
    _check_values(request)
    return request


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _sample_sheet(path: Path, request: Request) -> Table:
    content = load(path, request.beside())
    if (sheet := content.samples if isinstance(content, Source) else content) is None:
        raise InputError(f"{path.name} has no column names. Give the sample sheet as a table, such as CSV.")
    return sheet


def _check_values(request: Request) -> None:
    for option, choices in _CHOICES.items():
        if (value := getattr(request, option)) is not None:
            check_choice(option, value, choices)
    check_switches(no_ids=request.no_ids, records=request.records)
    if len({*request.long}) != len(request.long) or len(request.long) not in (0, 3):
        raise InputError("long names three columns. Give those of the sample, the feature and the value.")
    if request.separator not in (None, "\t", " ", *string.punctuation.replace('"', "")):
        check_choice("separator", request.separator, SEPARATORS)
    if (pattern := request.id_pattern) is not None and str(pattern).count("{}") != 1:
        raise InputError(f'id_pattern is {pattern!r}. Write {{}} where the id stands, as in "{{}}-01".')
    for encoding in filter(None, (request.encoding, request.pheno_encoding)):
        try:
            codecs.lookup(encoding)
        except LookupError as error:
            raise InputError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error


def _check_options_apply(request: Request, paths: list[Path], annotation: list[Path]) -> None:
    annotation = [path for path in annotation if path.suffix.lower() != ".bim"]
    for options, files in (
        (_OF_THE_MATRIX, paths[:1]),
        (("pheno_sheet", "cls_order"), paths[1:]),
        (("pheno_encoding",), paths[1:] + annotation),
        (("encoding", "decimal"), paths + annotation),
    ):
        for option in filter(vars(request).get, options):
            if not any(option.removeprefix("pheno_") in format_of(path).options for path in files):
                target = " or ".join(path.name for path in files) or "a study without a sample sheet"
                raise InputError(f"{option} does not apply to {target}. Leave it out.")
