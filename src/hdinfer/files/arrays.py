"""The binary matrix formats: NumPy, AnnData and PLINK. The first and last are read only as needed."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, import_extra
from .names import distinct
from .source import Request, Source
from .table import frame_table


def read_npy(path: Path, request: Request) -> Source:
    values: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    if values.ndim not in (1, 2) or values.dtype.kind not in "fiub" or values.size == 0:
        raise InputError(
            f"{path.name} holds {values.dtype} values of shape {values.shape}. Save a matrix of numbers."
        )
    values = values.reshape(len(values), -1)
    if request.samples_in == "columns":
        values = values.T
    elif request.samples_in is None:
        request.notes.append(f"{path.name} has no names: its rows were taken as the samples.")
    features = pd.Index([str(j) for j in range(values.shape[1])], dtype=object)
    return Source(path.name, values, features, lazy=True)


def read_anndata(path: Path, request: Request) -> Source:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*names are not unique")  # repeats are handled and noted here
        data = import_extra("anndata", "anndata").read_h5ad(path)
    if data.X is None:
        raise InputError(f"{path.name} has no X. Put the layer to analyse in X, and save it again.")
    samples = data.obs.reset_index(drop=True)
    samples.insert(0, "sample", data.obs_names, allow_duplicates=True)
    if "sample" in data.obs:
        samples.columns = ["barcode", *data.obs.columns]
    features, sparse = distinct(data.var_names, path.name, request.notes), hasattr(data.X, "tocsc")
    values = data.X.tocsc() if sparse else data.X
    return Source(path.name, values, features, frame_table(samples, path.name), lazy=sparse)


@dataclass(frozen=True)
class Genotypes:
    """Counts of allele 1, read from the file a range of variants at a time."""

    bed: Any
    shape: tuple[int, int]

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        return np.asarray(self.bed.read(index, dtype="float32", num_threads=1))


def read_plink(path: Path, request: Request) -> Source:
    open_bed = import_extra("bed_reader", "plink").open_bed
    family, variants = path.with_suffix(".fam"), path.with_suffix(".bim")
    for companion in (family, variants):
        if not companion.is_file():
            raise InputError(f"{companion.name} is missing. Put it in the folder of {path.name}.")
    # PLINK separates these two by any white space, and bed-reader by one fixed character.
    fam, bim = (
        pd.read_csv(file, sep=r"\s+", header=None, usecols=range(6), dtype=str, keep_default_na=False)
        for file in (family, variants)
    )
    n, p = len(fam), len(bim)
    if path.stat().st_size != 3 + p * -(-n // 4):
        raise InputError(
            f"{path.name} has the wrong size for {n:,} samples and {p:,} variants. "
            "Use the .fam and .bim files that were written with it."
        )
    bed = open_bed(path.resolve(), iid_count=n, sid_count=p)
    names = bim[1].where(bim[1] != ".", bim[0] + ":" + bim[3])
    phenotype = pd.to_numeric(fam[5], errors="coerce").replace(-9, np.nan)
    if phenotype.dropna().isin([0, 1, 2]).all() and (phenotype == 2).any():
        phenotype = phenotype.replace(0, np.nan)  # 1 is a control, 2 a case, and 0 missing
    samples = pd.DataFrame(
        {
            "IID": fam[1] if fam[1].is_unique else fam[0] + "_" + fam[1],
            "FID": fam[0],
            "sex": fam[4].map({"1": "male", "2": "female"}),
            "phenotype": phenotype,
        }
    )
    table = replace(frame_table(samples, family.name), categories={1: pd.Categorical(fam[0])})
    request.notes.append(f"{path.name}: genotypes count allele 1, the fifth column of {variants.name}.")
    features = distinct(names.tolist(), variants.name, request.notes)
    return Source(path.name, Genotypes(bed, (n, p)), features, table, lazy=True, missing_code=-9)
