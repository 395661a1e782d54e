"""PLINK's files, and its conventions for ids and phenotypes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, import_extra
from ..problem.outcome import plink_missing
from ..problem.spelling import spelt
from .codes import Code
from .genotypes import companions, plink_source
from .source import Request, Source
from .table import Table, frame_table

_MISSING = -9
_PEDIGREE = ("FID", "IID", "SID", "PAT", "MAT", "SEX", "PHENOTYPE")


@dataclass(frozen=True)
class Genotypes:
    """Counts of allele 1, read from the file a range of variants at a time."""

    bed: Any
    shape: tuple[int, int]

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        return np.asarray(self.bed.read(index, dtype="float32", num_threads=1))


def read_bed(path: Path, request: Request) -> Source:
    open_bed = import_extra("bed_reader", "plink").open_bed
    variants, family = companions(path)
    samples, about = read_fam(family, request), read_bim(variants)
    n, p = len(samples), len(about)
    if path.stat().st_size != 3 + p * -(-n // 4):
        raise InputError(
            f"{path.name} has the wrong size for {n:,} samples and {p:,} variants. "
            "Use the .fam and .bim files that were written with it."
        )
    bed = open_bed(path.resolve(), iid_count=n, sid_count=p)
    request.notes.append(f"{path.name}: genotypes count allele 1, the fifth column of {variants.name}.")
    return plink_source(path.name, Genotypes(bed, (n, p)), samples, about, request)


def _columns(path: Path, types: dict[int, Any]) -> pd.DataFrame:
    # PLINK separates them by any white space, and bed-reader by one fixed character.
    return pd.read_csv(path, sep=r"\s+", header=None, usecols=list(types), dtype=types, na_filter=False)


def read_bim(path: Path) -> pd.DataFrame:
    """A 0 stands for a chromosome, position or allele that is not known."""
    bim = _columns(path, {0: "category", 1: object, 3: float, 4: "category"})
    if (unnamed := bim[1] == ".").any():
        bim.loc[unnamed, 1] = bim[0][unnamed].astype(str) + ":" + bim[3][unnamed].map(spelt)
    bim.columns = ["chromosome", "variant", "position", "allele"]
    return bim.mask(bim.isin({"chromosome": ["0"], "position": [0], "allele": ["0"]}))


def read_fam(path: Path, request: Request) -> Table:
    fam = _columns(path, dict.fromkeys((0, 1, 4, 5), object))
    columns = {
        "IID": fam[1],
        "FID": pd.Categorical(fam[0]),
        "sex": fam[4].map({"1": "male", "2": "female"}),
        "phenotype": pd.to_numeric(fam[5], errors="coerce"),
    }
    table = frame_table(pd.DataFrame(columns), path.name)
    _blank_case_codes(table.numbers[:, 3])
    return replace(table, plink=True)


def _blank_case_codes(phenotype: np.ndarray) -> None:
    phenotype[phenotype == _MISSING] = np.nan
    phenotype[plink_missing(phenotype)] = np.nan


def _leading(table: Table) -> dict[str, int]:
    """The positions of PLINK's own columns."""
    return {
        name.upper(): j
        for j, name in enumerate(table.header[: len(_PEDIGREE) + 1])
        if name.upper() in _PEDIGREE
    }


def with_pedigree(table: Table) -> Table:
    """A table from `--recode A` starts with a .fam file's columns, which are variables and no variants."""
    lead = _leading(table)
    if not {"IID", "PAT", "MAT"} <= set(lead):
        return table
    for name, j in lead.items():
        if name == "PHENOTYPE":
            _blank_case_codes(table.numbers[:, j])
        elif name == "SEX":
            table.numbers[~np.isin(table.numbers[:, j], (1, 2)), j] = np.nan
    # Each variant is named ID_ALLELE, by PLINK 2 perhaps with the other allele after it, as in rs1_A(/G).
    alleles = pd.Series(table.header).str.extract(r"_([ACGTDI12]+|<\w+>)(?:\(/.*\))?$")[0]
    variables = tuple(table.header[j] for j in lead.values())
    return replace(table, variables=variables, about=pd.DataFrame({"allele": alleles}), plink=True)


def _is_phenotype_file(sheet: Table, beside_genotypes: bool) -> bool:
    return "IID" in _leading(sheet) and (beside_genotypes or "FID" in _leading(sheet))


def with_missing_code(sheet: Table, beside_genotypes: bool) -> Table:
    applies = beside_genotypes or _is_phenotype_file(sheet, False)
    return replace(sheet, codes=(*sheet.codes, Code(str(_MISSING)))) if applies else sheet


def case_coded(sheet: Table, variables: dict[str, Any], beside_genotypes: bool) -> dict[str, bool]:
    """The variables that hold 0, 1 and 2, each with whether the sheet is in PLINK's own format."""
    certain = _is_phenotype_file(sheet, beside_genotypes)
    return {
        name: certain
        for name, values in variables.items()
        if (certain or beside_genotypes) and values.dtype.kind == "f" and plink_missing(values).any()
    }
