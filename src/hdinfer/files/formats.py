"""Choose a file's reader, and word its failures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from . import arrays, cls, expression, genotypes, plink, tabular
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
    ".bed": plink.read_bed,
    ".fam": plink.read_fam,
    ".pgen": genotypes.read_pgen,
    **dict.fromkeys((".vcf", ".bcf"), genotypes.read_vcf),
}
_MAKE_BED = "Convert it to PLINK 1 with: plink2 {} --make-bed --out NAME"
_FROM_R = "In R, load it and save the matrix with write.csv, or arrow::write_parquet"
_TO_H5AD = "Open it with anndata.io.{}, put the samples in rows, and save it with write_h5ad"
# Formats that are not read, each with what it is and how to convert it.
_FOREIGN = {
    ".pvar": ("PLINK 2 variant", "Give the .pgen file beside it"),
    ".ped": ("PLINK text", _MAKE_BED.format("--pedmap PREFIX")),
    ".bgen": ("BGEN", _MAKE_BED.format("--bgen FILE ref-first")),
    ".bim": ("PLINK variant", "Give the .bed file beside it"),
    ".mtx": ("Matrix Market", _TO_H5AD.format("read_mtx")),
    ".loom": ("Loom", _TO_H5AD.format("read_loom")),
    ".npz": ("NumPy archive", "Save its matrix with numpy.save, or pass scipy.sparse.load_npz's result as X"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), ("R data", _FROM_R)),
    ".h5": ("HDF5", "Save the matrix as .h5ad, Parquet or .npy"),
    ".feather": ("Feather", "Save it as Parquet, with pandas.read_feather(FILE).to_parquet"),
    ".biom": ("BIOM", "Convert it with: biom convert -i FILE -o NAME.tsv --to-tsv"),
    ".gctx": ("GCTx", "Convert it to GCT with cmapPy's gctx2gct"),
    **dict.fromkeys((".sav", ".dta", ".sas7bdat"), ("SPSS, Stata or SAS", "Export it as CSV")),
}


def extension_of(path: Path) -> str:
    """That of the content, if the file is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def is_text(path: Path) -> bool:
    if path.suffix.lower() == ".bed" and path.is_file():  # tensorQTL's tables have PLINK's extension
        with path.open("rb") as file:
            return file.read(1) in (b"#", b"c", b"C", b"\xef")
    return path.suffix.lower() not in _BINARY and extension_of(path) != ".vcf"


def holds_genotypes(path: Path) -> bool:
    return extension_of(path) in (".bed", ".pgen", ".vcf", ".bcf") and not is_text(path)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _EXCEL


def parts_of(path: Path) -> list[Path]:
    """The files that reading this one opens."""
    if path.is_dir():
        return sorted(path.rglob("*"))
    plink = path.suffix.lower() in (".bed", ".pgen") and not is_text(path)
    return [path, *(genotypes.companions(path) if plink else ())]


def load(path: Path, request: Request) -> Table | Source:
    extension = extension_of(path)
    with reading(path):
        if path.is_dir() and (extension in (".parquet", ".pq") or any(path.glob("*.parquet"))):
            return tabular.read_parquet(path, request)
        if path.is_dir():
            raise InputError(
                f"{path} is a folder. Name the file in it, or end a Parquet folder's name in .parquet."
            )
        if extension in _FOREIGN:
            kind, remedy = _FOREIGN[extension]
            raise InputError(
                f"{path.name} is in the {kind} format ({extension}), which is not read here. {remedy}."
            )
        if not is_text(path):
            return _BINARY[extension](path, request)
        lines = read_lines(
            path, request.encoding, "--pheno-encoding" if request.sample_sheet else "--encoding"
        )
    if extension == ".cls":
        reader: Callable[[Path, list[str], Request], Table | Source] = cls.read_cls
    elif expression.is_gct(lines):
        reader = expression.read_gct
    elif expression.is_geo(lines):
        reader = expression.read_geo_samples if request.sample_sheet else expression.read_geo
    else:
        return tabular.read_delimited(path, lines, request)
    if request.separator is not None:
        raise InputError(f"The format of {path.name} fixes its separator. Leave out --separator.")
    return reader(path, lines, request)


def load_annotation(path: Path, request: Request, numbers: bool = False) -> pd.DataFrame:
    """As text, or with the columns that hold no word as `numbers`."""
    if path.suffix.lower() == ".bim":
        with reading(path):
            return plink.read_bim(path)
    if isinstance(table := load(path, request), Source):
        raise InputError(f"{path.name} is a matrix. Give the annotation as a table, or as a .bim file.")
    frame = table.frame(range(len(table.header)))
    if numbers:
        table.check_numbers(
            np.arange(len(table)),
            (measured := ~table.annotations() & (table.numbers % 1 > 0).any(axis=0)),
            [],
        )
        for j in np.flatnonzero(measured | ~table.words.any(axis=0)):
            frame.isetitem(j, table.numbers[:, j])
    return frame


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        if not path.exists():
            raise InputError(f"There is no file {path}. Check the name and the folder.")
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # the formats' own readers share no type of exception for a damaged file
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. "
            "Check that it is complete and readable, and that its extension names its format."
        ) from error
