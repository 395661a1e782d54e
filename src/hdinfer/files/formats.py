"""The file formats by their extension: each one's reader, and the options that apply to it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from . import arrays, cls, expression, genotypes, plink, tabular
from .opening import read_lines, reading, unpacked
from .source import Request, Source
from .table import Table, fractional


class Format(NamedTuple):
    read: Callable[[Path, Request], Table | Source]
    options: tuple[str, ...] = ()


def _lines(path: Path, request: Request) -> list[str]:
    return read_lines(path, request.encoding, "--pheno-encoding" if request.sample_sheet else "--encoding")


def _read_text(path: Path, request: Request) -> Table | Source:
    lines = _lines(path, request)
    for signature, reader in _BY_FIRST_LINE.items():
        if lines and re.match(signature, lines[0]):
            if given := [option for option in (*_LAYOUT, "separator") if getattr(request, option)]:
                raise InputError(f"The format of {path.name} fixes its layout. Leave out {given[0]}.")
            return reader(path, lines, request)
    return tabular.read_delimited(path, lines, request)


_BY_FIRST_LINE = {r"\s*#1\.[23]\s*$": expression.read_gct, '"*!(Series|Sample)_': expression.read_geo}
_LAYOUT, _VARIANTS = ("samples_in", "no_ids", "long"), ("region", "variants")
_TEXT = Format(_read_text, (*_LAYOUT, "separator", "decimal", "encoding"))
_EXCEL = Format(tabular.read_excel, (*_LAYOUT, "sheet", "decimal"))
_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _EXCEL),
    **dict.fromkeys((".parquet", ".pq"), Format(tabular.read_parquet, _LAYOUT)),
    **dict.fromkeys((".vcf", ".bcf"), Format(genotypes.read_vcf, _VARIANTS)),
    ".bed": Format(genotypes.read_bed, _VARIANTS),
    ".pgen": Format(genotypes.read_pgen, _VARIANTS),
    ".fam": Format(lambda path, _: plink.read_people(path)),
    ".npy": Format(arrays.read_npy, ("samples_in",)),
    ".h5ad": Format(arrays.read_anndata, ("layer",)),
    ".cls": Format(
        lambda path, request: cls.read_cls(path, _lines(path, request), request),
        ("cls_order", "encoding", "decimal"),
    ),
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


def format_of(path: Path) -> Format:
    """Any other extension is text."""
    extension = unpacked(path).suffix.lower()
    if extension in _FOREIGN:
        kind, remedy = _FOREIGN[extension]
        raise InputError(f"{path.name} is in the {kind} format, which is not read here. {remedy}.")
    if path.is_dir():
        if extension not in (".parquet", ".pq") and not any(path.glob("*.parquet")):
            raise InputError(f"{path} is a folder. Name the file in it, or end a Parquet folder in .parquet.")
        return _FORMATS[".parquet"]
    if extension == ".bed" and path.is_file():  # tensorQTL's tables have PLINK's extension
        with reading(path), path.open("rb") as file:
            return _TEXT if path != unpacked(path) or file.read(1) in b"#cC\xef" else _FORMATS[".bed"]
    return _FORMATS.get(extension, _TEXT)


def holds_genotypes(path: Path) -> bool:
    return "variants" in format_of(path).options


def parts_of(path: Path) -> list[Path]:
    """The files that reading this one opens."""
    if path.suffix.lower() in (".bed", ".pgen") and holds_genotypes(path):
        return [path, *plink.companions(path)]
    return sorted(path.rglob("*")) if path.is_dir() else [path]


def load(path: Path, request: Request) -> Table | Source:
    with reading(path):
        return format_of(path).read(path, request)


def load_annotation(path: Path, request: Request, numbers: bool = False) -> pd.DataFrame:
    """As text, or with the columns that hold no word as `numbers`."""
    if path.suffix.lower() == ".bim":
        with reading(path):
            return plink.read_bim(path)
    if isinstance(table := load(path, request), Source):
        raise InputError(f"{path.name} is a matrix. Give the annotation as a table, or as a .bim file.")
    frame = table.frame(range(len(table.header)))
    if numbers:
        table.check_numbers(measured := ~table.annotations() & fractional(table.numbers).any(axis=0))
        for j in np.flatnonzero(measured | ~table.words.any(axis=0)):
            frame.isetitem(j, table.numbers[:, j])
    return frame
