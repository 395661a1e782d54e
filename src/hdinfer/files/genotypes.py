"""VCF, BCF and PGEN files, and what genotype formats share: haploid calls, and a choice of variants."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools
from ..errors import InputError, import_extra, listing
from ..problem.annotation import Places, chromosome_key, region_of
from ..problem.views import Submatrix
from .source import Request, Source
from .table import Table, frame_table

MOST_CALLS = 2**32
_FIELDS = ["chromosome", "variant", "position", "allele"]
_PGEN_MISSING, _LAST_POSITION = -9, 2**31 - 1


@dataclass(frozen=True, eq=False)
class PerCopy:
    """PLINK stores a haploid call as two copies."""

    values: Any
    chromosomes: np.ndarray
    male: Bools

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.male), len(self.chromosomes)

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        own = self.chromosomes[index[1]]
        haploid = (own == "Y") | (own == "MT") | (own == "X") & self.male[:, None]
        return np.asarray(self.values[:, index[1]] / (np.float32(1) + haploid))[index[0]]


def plink_source(name: str, values: Any, samples: Table, about: pd.DataFrame, request: Request) -> Source:
    """The numbers 23 to 26 are human chromosomes only if there are none higher."""
    codes, names = pd.factorize(about["chromosome"])
    human = not any(str(each).isdecimal() and int(each) > 26 for each in names)
    keys = np.array(
        [*(chromosome_key(each) if human or not str(each).isdecimal() else "" for each in names), ""]
    )
    if np.isin(keys, ("X", "Y", "MT")).any():
        male = np.array(samples.column(samples.header.index("sex"))) == "male"
        values = PerCopy(values, keys[codes], male)
        request.notes.append(f"{name}: Y, MT and the X of males count one copy.")
    if not (chosen := _chosen(about, request)).all():
        values, about = Submatrix(values, None, np.flatnonzero(chosen)), about[chosen]
    _check_choice(name, about, request)
    return Source(name, values, about["variant"].tolist(), samples, about, lazy=True)


def _chosen(about: pd.DataFrame, request: Request) -> Bools:
    chosen = (
        np.ones(len(about), bool)
        if request.variants is None
        else about["variant"].isin(request.variants).to_numpy()
    )
    if request.region is not None:
        chosen = chosen & np.isin(
            np.arange(len(about)), Places(about, "region").between(*_region(request.region))
        )
    return chosen


def _region(text: str) -> tuple[str, int, int]:
    if (parts := region_of(text if ":" in text else f"{text}:0-{_LAST_POSITION}")) is None:
        raise InputError(f"region is {text!r}. Write it as chr1:1000000-2000000, or as chr1.")
    return parts


def _check_choice(name: str, about: pd.DataFrame, request: Request) -> None:
    if about.empty:
        raise InputError(f"{name} has no variant to read. Check the file, and any --region or --variants.")
    if request.variants is not None and (lacking := sorted(request.variants - {*about["variant"]})):
        request.notes.append(
            f"{name} lacks {len(lacking):,} of the variants that were asked for: {listing(lacking)}."
        )


def _alleles(
    chromosome: str, name: str | None, position: int, alternates: list[str]
) -> list[tuple[Any, ...]]:
    """A feature for each alternate allele."""
    name = name if name not in (None, ".") else f"{chromosome}:{position}"
    return [
        (chromosome, f"{name}_{each}" if len(alternates) > 1 else name, position, each) for each in alternates
    ]


@dataclass(frozen=True, eq=False)
class Dosages:
    """Of alternate alleles, read from a PGEN file a range at a time."""

    reader: Any
    places: np.ndarray  # of each feature: its variant, its allele, and whether that variant has several
    shape: tuple[int, int]
    lock: Any = field(default_factory=threading.Lock)

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        places = self.places[index[1]].tolist()
        rows, calls = np.empty((len(places), self.shape[0]), np.float32), np.empty(self.shape[0], np.int32)
        try:
            with self.lock:
                for row, (variant, allele, several) in zip(rows, places, strict=True):
                    if several:  # the library has only hard calls for these
                        self.reader.read(variant, calls, allele)
                        row[:] = calls
                    else:
                        self.reader.read_dosages(variant, row)
        except RuntimeError as error:
            raise InputError(f"The PGEN file is damaged: {error}. Write it again.") from error
        rows[rows == _PGEN_MISSING] = np.nan
        return rows.T[index[0]]


def read_pgen(path: Path, request: Request) -> Source:
    pgenlib = import_extra("pgenlib", "pgen")
    variants, people = companions(path)
    pvar, features, places = pgenlib.PvarReader(bytes(variants)), [], []
    for j in range(pvar.get_variant_ct()):
        alleles = [pvar.get_allele_code(j, k).decode() for k in range(1, pvar.get_allele_ct(j))]
        site = pvar.get_variant_chrom(j).decode(), pvar.get_variant_id(j).decode(), pvar.get_variant_pos(j)
        features += _alleles(*site, alleles)
        places += [(j, k, len(alleles) > 1) for k in range(1, len(alleles) + 1)]
    samples = _read_psam(people)
    reader = pgenlib.PgenReader(bytes(path), len(samples), pvar=pvar)
    values = Dosages(reader, np.array(places), (len(samples), len(places)))
    values[:, -1:]  # a file that is cut short fails here
    request.notes.append(f"{path.name}: genotypes count the alternate allele.")
    return plink_source(path.name, values, samples, pd.DataFrame(features, columns=_FIELDS), request)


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


def _read_psam(path: Path) -> Table:
    frame = pd.read_csv(path, sep=r"\s+", dtype=object, na_filter=False).rename(
        columns=lambda name: name.lstrip("#")
    )
    sexes = {"1": "male", "M": "male", "m": "male", "2": "female", "F": "female", "f": "female"}
    frame = frame.assign(sex=frame.get("SEX", frame["IID"].str[:0]).map(sexes)).drop(
        columns=["SEX", "PAT", "MAT", "SID"], errors="ignore"
    )
    return replace(
        frame_table(frame[["IID", *frame.columns.drop("IID")]].replace("-9", ""), path.name), plink=True
    )


def read_vcf(path: Path, request: Request) -> Source:
    """A dosage, DS, is taken where a call has one."""
    pysam = import_extra("pysam", "vcf")
    pysam.set_verbosity(0)
    features, rows = [], []
    with pysam.VariantFile(path) as file:
        ids = [*file.header.samples]
        if not ids:
            raise InputError(f"{path.name} has no samples. Give a file with genotypes.")
        for record in _records(file, request):
            alleles = _alleles(record.chrom, record.id, record.pos, [*(record.alts or ())])
            if request.variants is not None and not any(each[1] in request.variants for each in alleles):
                continue
            features += alleles
            rows += _counts(record, len(alleles))
            if len(rows) * len(ids) > MOST_CALLS:
                raise InputError(
                    f"{path.name} has over {MOST_CALLS:,} calls. Read a --region, or convert it to PGEN."
                )
    about = pd.DataFrame(features, columns=_FIELDS)
    chosen = _chosen(about, request)
    _check_choice(path.name, about := about[chosen], request)
    request.notes.append(f"{path.name}: genotypes count the alternate allele.")
    samples = replace(frame_table(pd.DataFrame({"IID": ids}), path.name), plink=True)
    return Source(path.name, np.array(rows)[chosen].T, about["variant"].tolist(), samples, about, lazy=True)


def _records(file: Any, request: Request) -> Iterator[Any]:
    """Those that may lie in the region: by the index, if there is one."""
    if request.region is None:
        return iter(file)
    (name, first, last), key = _region(request.region), cache(chromosome_key)
    if file.index is None:
        return (record for record in file if key(record.chrom) == key(name) and first <= record.pos <= last)
    contigs = [contig for contig in file.index if key(contig) == key(name)]
    return (
        record
        for contig in contigs
        for record in file.fetch(contig, max(first - 1, 0), min(last, _LAST_POSITION))
    )


def _counts(record: Any, alleles: int) -> list[np.ndarray]:
    """Of each alternate allele.

    The library's text of a record is far quicker to take apart than its objects.
    """
    keys, *cells = str(record).rstrip("\n").split("\t")[8:]
    fields, haploid = keys.split(":"), chromosome_key(record.chrom) in ("Y", "MT")
    if fields != ["GT"]:
        places = [fields.index(key) if key in fields else len(fields) for key in ("GT", "DS")]
        cells = [
            f"{(parts := [*cell.split(':'), *'.' * len(fields)])[places[0]]}:{parts[places[1]]}"
            for cell in cells
        ]
    codes, distinct = pd.factorize(np.array(cells, object))
    return [
        np.array([_copies(call, k, haploid) for call in distinct], np.float32)[codes]
        for k in range(1, alleles + 1)
    ]


@lru_cache(2**16)
def _copies(call: str, allele: int, haploid: bool) -> float:
    genotype, _, dosages = call.partition(":")
    parts = genotype.replace("|", "/").strip("/").split("/")
    ploidy = len(parts) if haploid else 1  # callers write two copies for these too
    if (dosage := [*dosages.split(","), *"." * allele][allele - 1]) not in (".", ""):
        return float(dosage) / ploidy
    return np.nan if "." in parts else parts.count(str(allele)) / ploidy
