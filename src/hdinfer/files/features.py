"""From a file's measurements to the features: those that are real, their names and their annotation."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Ints
from ..errors import InputError, listing
from ..problem.annotation import annotation_in
from ..problem.matrix import Matrix
from ..problem.views import Blanked, Submatrix
from .codes import FEATURES, numeric
from .known import TECHNICAL, Known
from .names import distinct
from .source import Request, Source
from .table import Table, columns_of


def table_source(table: Table, labels: list[int], taken: set[str], rows: Ints, request: Request) -> Source:
    """The columns that are neither labels nor `taken` as variables. Only the `rows` must hold numbers."""
    header = table.header
    usable = np.array([name not in taken for name in header])
    usable[labels] = False
    for j in (j for j, name in enumerate(header) if not name):
        usable[j] &= not np.isnan(table.numbers[:, j]).all()
    if not (columns := np.flatnonzero(usable).tolist()):
        raise InputError(f"{table.source} has no numeric features. Check --separator and --decimal.")
    table.check_numbers(usable, request.missing_codes.of(FEATURES), rows)
    names, about = [header[j] for j in columns], None if table.about is None else table.about.iloc[columns]
    if table.known.allele:
        about = pd.Series(names).str.extract(table.known.allele).set_axis(["allele"], axis=1)
    return Source(table.source, columns_of(table.numbers, columns), names, about=about, known=table.known)


def matrix_of(source: Source, rows: Ints, samples: pd.Index, request: Request) -> Matrix:
    values, names, notes = source.values, source.features, request.notes
    if source.known.totals_column in samples:
        raise InputError(
            f"{source.name} holds totals and several blocks of measurements beside each other. "
            'Choose one, as in --id-pattern "LFQ intensity {}".'
        )
    about = pd.DataFrame(index=range(len(names))) if source.about is None else source.about
    technical, kept = _technical(names, about, source.known), None
    if technical.all():
        raise InputError(f"{source.name} holds only {listing(names)}, which are no features. Check the file.")
    if aside := [*compress(names, technical)]:
        kinds = "bookkeeping, unassigned reads, decoys or contaminants"
        notes.append(f"{source.name}: set aside as {kinds}: {listing(aside)}.")
    if source.known.lineages:
        technical |= _other_ranks(names, source.name, notes)
    if technical.any():
        kept = np.flatnonzero(~technical)
        names, about = [names[j] for j in kept], about.iloc[kept]
    some = None if np.array_equal(rows, np.arange(values.shape[0])) else rows
    if source.lazy and (some is not None or kept is not None):
        values = Submatrix(values, some, kept)
    elif not source.lazy:
        values = values if kept is None else columns_of(values, kept.tolist())
        values = values if some is None else values[some]
    if codes := [*request.missing_codes.of(FEATURES), *source.known.feature_codes]:
        values = Blanked(values, numeric(codes))
        notes.append(f"In the features, any {listing(codes)} was read as missing.")
    features = distinct(names, source.name, notes)
    known, unmatched = annotation_in(about, features), source.values.shape[0] - len({*rows})
    matrix = Matrix(values, features, samples, True, annotation=known, unmatched=unmatched)
    return matrix if source.lazy else replace(matrix, values=matrix.block(slice(None)))


def _technical(names: list[str], about: pd.DataFrame, known: Known) -> Bools:
    aside = re.compile(f"{known.aside}|{TECHNICAL}" + "|ambiguous" * ("no_feature" in names))
    flags = (cells for name, cells in about.items() if name in known.flags)
    return np.any([[bool(aside.fullmatch(str(cell))) for cell in cells] for cells in (names, *flags)], axis=0)


def _other_ranks(names: list[str], source: str, notes: list[str]) -> Bools:
    """Each rank counts the same reads again. Species are kept, or else the lowest rank."""
    ranks = np.array([name.rpartition("|")[2][:3] for name in names])
    rank = "s__" if "s__" in ranks else ranks[np.argmax([name.count("|") for name in names])]
    notes.append(f"{source}: of its nested taxonomic ranks, only {rank} was kept.")
    return np.asarray(ranks != rank)
