"""BED, PGEN, VCF and BCF files, and a choice of their variants."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Ints
from ..errors import InputError, import_extra, listing
from ..problem.annotation import Places, chromosome_key, region_of
from ..problem.views import Submatrix
from . import plink
from .source import Request, Source
from .table import Table

MOST_CALLS = 2**32
_FIELDS = ["chromosome", "variant", "position", "allele"]
_LAST_POSITION = 2**31 - 1
_HAPLOID = ("Y", "MT")
_PGEN_LOCK = threading.Lock()  # its reader keeps a position in the file


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Read from PLINK's file a range of variants at a time. It stores a haploid call as two copies."""

    read: Callable[[tuple[slice, slice]], np.ndarray]
    chromosomes: np.ndarray
    male: Bools

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.male), len(self.chromosomes)

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        counts, chromosomes = self.read(np.s_[:, index[1]]), self.chromosomes[index[1]]
        counts[:, np.isin(chromosomes, _HAPLOID)] /= 2
        counts[np.ix_(self.male, chromosomes == "X")] /= 2
        return counts[index[0]]


def read_bed(path: Path, request: Request) -> Source:
    open_bed = import_extra("bed_reader", "plink").open_bed
    variants, people = plink.companions(path)
    samples, about = plink.read_people(people), plink.read_bim(variants)
    n, p = len(samples), len(about)
    if path.stat().st_size != 3 + p * -(-n // 4):
        raise InputError(
            f"{path.name} has the wrong size for {n:,} samples and {p:,} variants. "
            "Use the .fam and .bim files that were written with it."
        )
    read = partial(open_bed(path.resolve(), iid_count=n, sid_count=p).read, dtype="float32", num_threads=1)
    request.notes.append(f"{path.name}: genotypes count allele 1, the fifth column of {variants.name}.")
    return _plink_source(path.name, read, samples, about, request)


def read_pgen(path: Path, request: Request) -> Source:
    pgenlib = import_extra("pgenlib", "pgen")
    variants, people = plink.companions(path)
    pvar, features, places = pgenlib.PvarReader(bytes(variants)), [], []
    for j in range(pvar.get_variant_ct()):
        alleles = [pvar.get_allele_code(j, k).decode() for k in range(1, pvar.get_allele_ct(j))]
        site = pvar.get_variant_chrom(j).decode(), pvar.get_variant_id(j).decode(), pvar.get_variant_pos(j)
        features += _alleles(*site, alleles)
        places += [(j, k, len(alleles) > 1) for k in range(1, len(alleles) + 1)]
    samples = plink.read_people(people)
    read = partial(_dosages, pgenlib.PgenReader(bytes(path), len(samples), pvar=pvar), np.array(places))
    read(np.s_[:, -1:])  # a file that is cut short fails here
    request.notes.append(f"{path.name}: genotypes count the alternate allele.")
    return _plink_source(path.name, read, samples, pd.DataFrame(features, columns=_FIELDS), request)


def _dosages(reader: Any, places: np.ndarray, index: tuple[slice, slice]) -> np.ndarray:
    """A feature's place is its variant, its alternate allele, and whether that variant has several."""
    rows = np.empty((len(places[index[1]]), reader.get_raw_sample_ct()), np.float32)
    calls = np.empty(rows.shape[1], np.int32)
    try:
        with _PGEN_LOCK:
            for row, (variant, allele, several) in zip(rows, places[index[1]].tolist(), strict=True):
                if several:  # the library has only hard calls for these
                    reader.read(variant, calls, allele)
                    row[:] = calls
                else:
                    reader.read_dosages(variant, row)
    except RuntimeError as error:
        raise InputError(f"The PGEN file is damaged: {error}. Write it again.") from error
    rows[rows == plink.MISSING] = np.nan
    return rows.T


def _plink_source(name: str, read: Any, samples: Table, about: pd.DataFrame, request: Request) -> Source:
    """The numbers 23 to 26 are human chromosomes only if there are none higher."""
    codes, names = pd.factorize(about["chromosome"])
    human = not any(each.isdecimal() and int(each) > 26 for each in names)
    keys = np.array([*(chromosome_key(each) if human or not each.isdecimal() else "" for each in names), ""])
    if np.isin(keys, ("X", *_HAPLOID)).any():
        request.notes.append(f"{name}: Y, MT and the X of males count one copy.")
    male = np.array(samples.column(samples.header.index("sex"))) == "male"
    values: Any = Genotypes(read, keys[codes], male)
    if len(chosen := _chosen(name, about, request)) < len(about):
        values, about = Submatrix(values, None, chosen), about.iloc[chosen]
    return Source(name, values, about["variant"].tolist(), samples, about, lazy=True)


def _chosen(name: str, about: pd.DataFrame, request: Request) -> Ints:
    chosen = np.arange(len(about))
    if request.region is not None:
        chosen = Places(about, "region").between(*_region(request.region))
    if request.variants is not None:
        chosen = chosen[about["variant"].iloc[chosen].isin(request.variants)]
        if lacking := sorted(request.variants - {*about["variant"].iloc[chosen]}):
            request.notes.append(f"{name} lacks {len(lacking):,} of the chosen variants: {listing(lacking)}.")
    if len(chosen) == 0:
        raise InputError(f"{name} has no variant to read. Check the file, and any --region or --variants.")
    return chosen


def _region(text: str) -> tuple[str, int, int]:
    if (parts := region_of(text if ":" in text else f"{text}:0-{_LAST_POSITION}")) is None:
        raise InputError(f"region is {text!r}. Write it as chr1:1000000-2000000, or as chr1.")
    return parts


def _alleles(chromosome: str, name: str | None, position: int, alternates: Any) -> list[tuple[Any, ...]]:
    """A feature for each alternate allele."""
    name = name if name not in (None, ".") else f"{chromosome}:{position}"
    return [(chromosome, name + f"_{each}" * (len(alternates) > 1), position, each) for each in alternates]


def read_vcf(path: Path, request: Request) -> Source:
    """A dosage, DS, is taken where a call has one."""
    pysam = import_extra("pysam", "vcf")
    pysam.set_verbosity(0)
    features, rows = [], []
    with pysam.VariantFile(path) as file:
        if not (ids := [*file.header.samples]):
            raise InputError(f"{path.name} has no samples. Give a file with genotypes.")
        for record in _records(file, request):
            alleles = _alleles(record.chrom, record.id, record.pos, record.alts or ())
            if request.variants is not None and not any(each[1] in request.variants for each in alleles):
                continue
            features += alleles
            rows += _counts(record, len(alleles))
            if len(rows) * len(ids) > MOST_CALLS:
                raise InputError(f"{path.name} has over {MOST_CALLS:,} calls. Read a --region, or use PGEN.")
    about = pd.DataFrame(features, columns=_FIELDS)
    about = about.iloc[chosen := _chosen(path.name, about, request)]
    request.notes.append(f"{path.name}: genotypes count the alternate allele.")
    samples = plink.people(pd.DataFrame({"IID": ids}), path.name)
    return Source(path.name, np.array(rows)[chosen].T, about["variant"].tolist(), samples, about, lazy=True)


def _records(file: Any, request: Request) -> Iterator[Any]:
    """Those that may lie in the region: by the index, if there is one."""
    if request.region is None:
        return iter(file)
    (name, first, last), key = _region(request.region), cache(chromosome_key)
    if file.index is None:
        return (record for record in file if key(record.chrom) == key(name) and first <= record.pos <= last)
    span = max(first - 1, 0), min(last, _LAST_POSITION)
    return (record for each in file.index if key(each) == key(name) for record in file.fetch(each, *span))


def _counts(record: Any, alleles: int) -> list[np.ndarray]:
    """Of each alternate allele. The library's text of a record is far quicker to cut up than its objects."""
    keys, *cells = str(record).rstrip("\n").split("\t")[8:]
    fields, haploid = keys.split(":"), chromosome_key(record.chrom) in _HAPLOID
    if fields != ["GT"]:
        call, dosage = (fields.index(key) if key in fields else -1 for key in ("GT", "DS"))
        padded = ((cell + ":." * len(fields)).split(":") for cell in cells)  # a cell may omit its last fields
        cells = [f"{parts[call]}:{parts[dosage]}" for parts in padded]
    codes, distinct = pd.factorize(np.array(cells, object))
    copies = ([_copies(each, allele, haploid) for each in distinct] for allele in range(1, alleles + 1))
    return [np.array(each, np.float32)[codes] for each in copies]


@lru_cache(2**16)
def _copies(call: str, allele: int, haploid: bool) -> float:
    genotype, _, dosages = call.partition(":")
    parts = genotype.replace("|", "/").strip("/").split("/")
    ploidy = len(parts) if haploid else 1  # callers write two copies for these too
    if (dosage := [*dosages.split(","), *"." * allele][allele - 1]) not in (".", ""):
        return float(dosage) / ploidy
    return np.nan if "." in parts else parts.count(str(allele)) / ploidy
