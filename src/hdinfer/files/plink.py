"""PLINK's lists of people and variants, and its conventions for phenotypes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..problem.outcome import plink_missing
from ..problem.spelling import spelt
from .known import Known
from .table import Table, frame_table

MISSING = -9
_FAM = ["FID", "IID", "PAT", "MAT", "SEX", "phenotype"]
_SEXES = dict.fromkeys("1Mm", "male") | dict.fromkeys("2Ff", "female")
# PLINK separates columns by any white space, and bed-reader by one fixed character.
_SPACED: dict[str, Any] = {"sep": r"\s+", "na_filter": False}


def companions(path: Path) -> list[Path]:
    """Of a .bed or .pgen file: its variants and its samples."""
    endings = (".bim", ".fam") if path.suffix.lower() == ".bed" else (".pvar", ".psam")
    found = [path.with_suffix(ending) for ending in endings]
    if (packed := path.with_suffix(".pvar.zst")).is_file() and not found[0].is_file():
        found[0] = packed
    for companion in found:
        if not companion.is_file():
            raise InputError(f"{companion.name} is missing. Put it beside {path.name}, as PLINK wrote it.")
    return found


def read_bim(path: Path) -> pd.DataFrame:
    """A 0 stands for a chromosome, position or allele that is not known."""
    types = {0: object, 1: object, 3: float, 4: object}
    bim = pd.read_csv(path, header=None, usecols=[*types], dtype=types, **_SPACED)
    if (unnamed := bim[1] == ".").any():
        bim.loc[unnamed, 1] = bim[0][unnamed] + ":" + bim[3][unnamed].map(spelt)
    bim.columns = ["chromosome", "variant", "position", "allele"]
    return bim.mask(bim.isin({"chromosome": ["0"], "position": [0], "allele": ["0"]}))


def read_people(path: Path) -> Table:
    """A .psam file, or a .fam file, which is one without its header."""
    fam = {} if path.suffix.lower() == ".psam" else {"names": _FAM, "usecols": range(len(_FAM))}
    frame = pd.read_csv(path, dtype=object, **fam, **_SPACED).rename(columns=lambda name: name.lstrip("#"))
    frame["sex"] = frame["SEX"].map(_SEXES) if "SEX" in frame else None
    if fam:
        frame["phenotype"] = pd.to_numeric(frame.pop("phenotype"), errors="coerce")
    others = frame.drop(columns=["IID", "SID", "PAT", "MAT", "SEX"], errors="ignore")
    others = others.replace(str(MISSING), "").astype({"FID": "category"} if "FID" in others else {})
    return people(frame[["IID"]].join(others), path.name)


def people(frame: pd.DataFrame, source: str) -> Table:
    return replace(frame_table(frame, source), known=Known(genotypes=True))


def blank_pedigree(table: Table) -> None:
    """Set to NaN what stands for an unknown sex or phenotype in a .fam or .raw file."""
    for name, values in zip(table.header[: len(_FAM) + 1], table.numbers.T, strict=False):
        if name.upper() == "PHENOTYPE":
            values[values == MISSING] = np.nan
            values[plink_missing(values)] = np.nan
        elif name.upper() == "SEX":
            values[~np.isin(values, (1, 2))] = np.nan


def _is_phenotype_file(sheet: Table, beside_genotypes: bool) -> bool:
    leading = {name.upper() for name in sheet.header[: len(_FAM) + 2]}
    return "IID" in leading and (beside_genotypes or "FID" in leading)


def with_missing_code(sheet: Table, beside_genotypes: bool) -> Table:
    if not (beside_genotypes or _is_phenotype_file(sheet, False)):
        return sheet
    codes = (*sheet.known.variable_codes, str(MISSING))
    return replace(sheet, known=sheet.known._replace(variable_codes=codes))


def case_coded(sheet: Table, variables: dict[str, Any], beside_genotypes: bool) -> dict[str, bool]:
    """The variables that hold 0, 1 and 2, each with whether the sheet is in PLINK's own format."""
    certain = _is_phenotype_file(sheet, beside_genotypes)
    return {
        name: certain
        for name, values in variables.items()
        if (certain or beside_genotypes) and values.dtype.kind == "f" and plink_missing(values).any()
    }
