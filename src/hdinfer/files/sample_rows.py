"""Decide which rows of the data are samples, and which row of the sample sheet each has."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, listing
from ..problem.matching import check_unique
from .ids import NAME_THE_IDS, Ids
from .names import names_ids, names_totals
from .pairing import fits, pair_samples
from .source import Request
from .table import Table


class SampleRows(NamedTuple):
    ids: pd.Index
    rows: Ints  # in the data
    sheet_rows: Ints
    id_column: int  # in the data, or -1


def check_has_header(sheet: Table | None, theirs: list[Ids], ours: list[Ids]) -> None:
    for a, b in ((a, b) for a in ours for b in theirs):
        if sheet is not None and b.name and b.name in a.values and not set(a.values).isdisjoint(b.values):
            raise InputError(
                f"{sheet.source} has no header: its first line holds the sample {b.name}. Add a line that "
                "names the columns, such as FID IID phenotype for PLINK."
            )


def sample_rows(
    name: str, count: int, ours: list[Ids], sheet: Table | None, theirs: list[Ids], request: Request
) -> SampleRows:
    if sheet is not None and ours and theirs:
        matched, rows, sheet_rows = pair_samples(ours, theirs, name, sheet, request)
        index = pd.Index(matched.values, dtype=object, name="sample")
        return SampleRows(index[rows], rows, sheet_rows, matched.column)
    rows = _chosen_rows(name, count, ours, request)
    values, owner = [ours[0].values[row] for row in rows] if ours else [], name
    if sheet is not None:
        lacking = sheet.source if ours else name
        if len(sheet) != len(rows):
            raise InputError(
                f"{lacking} has no sample ids, so samples are matched by position, but {name} has "
                f"{len(rows):,} and {sheet.source} has {len(sheet):,}. Add ids, or check --samples-in."
            )
        _check_same_order(name, values, sheet)
        request.notes.append(f"{lacking} has no sample ids, so samples were matched by position.")
        if theirs:
            values, owner = theirs[0].values, sheet.source
    # Counting from 1, as the user does. An empty id stands for its row.
    values = [value or f"row {row + 1}" for row, value in enumerate(values or map(str, rows + 1))]
    index = pd.Index(values, dtype=object, name="sample")
    check_unique(index, owner, NAME_THE_IDS)
    if ours and not names_ids(ours[0].name):
        request.notes.append(f"{name}: the column {ours[0].name!r} was taken as the sample ids.")
    return SampleRows(index, rows, np.arange(len(rows)), ours[0].column if ours else -1)


def _check_same_order(name: str, ids: list[str], sheet: Table) -> None:
    """A sheet without a column of ids may still hold their parts, such as a family and its member."""
    words = [re.findall(r"[^\W_]+", value) for value in ids]
    # A lone word that is a whole id would have made its column the ids, unless it is a rank or a score.
    for part in zip(*words, strict=False) if all(len(each) > 1 for each in words) else ():
        for j, heading in enumerate(sheet.header):
            if (cells := sheet.column(j)) != list(part) and sorted(cells) == sorted(part):
                raise InputError(
                    f"The column {heading!r} of {sheet.source} holds a part of the ids of {name}, in another "
                    "order. Add a column with the whole ids, or head PLINK's two columns FID and IID."
                )


def _chosen_rows(name: str, count: int, ours: list[Ids], request: Request) -> Ints:
    """Where no sheet's ids say which rows are samples."""
    values, rows = ours[0].values if ours else [], np.arange(count)
    if request.id_pattern is not None:
        rows = np.flatnonzero([fits(value, request.id_pattern.replace("{}", "*")) for value in values])
        if len(rows) == 0:
            raise InputError(
                f"No sample of {name} fits --id-pattern. Its ids are {listing(values) or 'lacking'}."
            )
        request.notes.append(
            f"{name}: kept the {len(rows):,} of {count:,} samples that fit {request.id_pattern}."
        )
    elif "Intensity" in values and any(value.startswith("Intensity ") for value in values):
        raise InputError(
            f"{name} holds MaxQuant's totals and several blocks of measurements beside each other. "
            'Choose one, as in --id-pattern "LFQ intensity {}".'
        )
    elif request.id_column is None and (totals := [*filter(names_totals, values)]):
        raise InputError(
            f"{name} has a sample called {listing(totals)}. If that is a summary, delete it. If it is a "
            f"sample, {NAME_THE_IDS}."
        )
    return rows
