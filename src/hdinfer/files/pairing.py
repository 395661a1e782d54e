"""Decide which rows of the data are samples, and which row of the sample sheet each has."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, listing
from ..problem.matching import check_unique, match_ids, row_numbers_error, shifted_by_one
from .ids import NAME_THE_IDS, Ids
from .matches import Match, find_matches, fits
from .names import names_ids, names_totals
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


def by_ids(name: str, ours: list[Ids], sheet: Table, theirs: list[Ids], request: Request) -> SampleRows:
    owners = name, sheet.source
    match = _best_match(ours, theirs, owners, request)
    _check_row_numbers(match, owners, request.id_column)
    leaders = _leaders(match.their_keys, sheet, request)
    kept = sorted({*leaders})
    places = _aligned(match, kept, owners, request.notes).tolist()
    partner = {kept[place]: row for row, place in enumerate(places) if place >= 0}
    used = [i for i, leader in enumerate(leaders) if leader in partner and (request.records or i == leader)]
    rows, sheet_rows = np.array(sorted((partner[leaders[i]], i) for i in used)).T
    ids = pd.Index(match.ours.values, dtype=object, name="sample")
    return SampleRows(ids[rows], rows, sheet_rows, match.ours.column)


def _best_match(ours: list[Ids], theirs: list[Ids], owners: tuple[str, str], request: Request) -> Match:
    matches, a, b = find_matches(ours, theirs, request.id_pattern), ours[0], theirs[0]
    if not matches and request.id_pattern:
        raise InputError(
            f"--id-pattern {request.id_pattern!r} turns none of {listing(b.values, 3)} into one of "
            f"{listing(a.values, 3)}. Write {{}} where the id stands, and * for any text."
        )
    nothing = Match(a, b, [""] * len(a.values), b.pairs or b.values)
    if (match := max(matches, key=lambda match: match.merit, default=nothing)).doubt:
        raise InputError(f"{owners[0]} and {owners[1]} cannot be joined: {match.doubt}")
    for rival in matches:
        if rival.merit == match.merit and rival.pairing != match.pairing:
            columns = {repr(ids.name): 0 for ids in (match.ours, match.theirs, rival.ours, rival.theirs)}
            raise InputError(
                f"The columns {listing(columns)} pair the samples of {owners[0]} and {owners[1]} in "
                f"different ways. To choose, {NAME_THE_IDS}."
            )
    return match


def _check_row_numbers(match: Match, owners: tuple[str, str], id_column: str | None) -> None:
    """Numbers that a program gave the rows can stand for ids only if both files have the same."""
    a, b, ours, theirs = match.ours, match.theirs, pd.Index(match.our_keys), pd.Index(match.their_keys)
    from_zero = a.row_numbers and b.row_numbers and ("0" in a.values) != ("0" in b.values)
    counting = id_column not in (a.name, b.name) and (a.counts_rows or b.counts_rows or from_zero)
    if counting and match.shared and {*match.our_keys} != {*match.their_keys}:
        raise row_numbers_error(ours, theirs, owners, 'if they are ids, head them "sample"')
    if shifted_by_one(ours, theirs):
        raise row_numbers_error(ours, theirs, owners, "if they are ids, put a letter before each")


def _leaders(keys: list[str], sheet: Table, request: Request) -> list[int]:
    """For each row, the first that stands for the same sample. Rows that disagree stay apart, as an error."""
    compared = (request.variables or sheet.header) if len({*keys}) < len(keys) and not request.records else ()
    columns = [sheet.column(j) for j, name in enumerate(sheet.header) if name in compared]
    first: dict[object, int] = {}
    rows = enumerate(zip(keys, *columns, strict=True))
    leaders = [first.setdefault(row if row[0] else i, i) for i, row in rows]
    if len(first) < len(keys) and not request.records:
        request.notes.append(f"{sheet.source}: rows that agree on the id and the variables are one sample.")
    return leaders


def _aligned(match: Match, kept: list[int], owners: tuple[str, str], notes: list[str]) -> Ints:
    """Each of our rows' position among the `kept` rows of the sheet, or -1."""
    ours, taken = match.ours.values, set(match.ours.values)
    our_spelling = {key: value for key, value in zip(match.our_keys, ours, strict=True) if key}
    # An id without a partner is spelt unlike any of ours, so that it finds none.
    theirs = pd.Index(
        our_spelling.get(key)
        or (value if value and value not in taken else f"({key or value or 'empty id'})")
        for key, value in ((match.their_keys[i], match.theirs.values[i]) for i in kept)
    )
    column = repr(match.theirs.name) if match.theirs.name else "of row names"
    notes.append(f"Matched {match.shared:,} samples by the column {column} of {owners[1]}{match.manner}.")
    remedy = NAME_THE_IDS if match.shared else f"{NAME_THE_IDS}, or their form with --id-pattern"
    return match_ids(pd.Index([value or "(no id)" for value in ours]), theirs, owners, remedy, notes)


def by_position(
    name: str, count: int, ours: list[Ids], sheet: Table | None, theirs: list[Ids], request: Request
) -> SampleRows:
    """Where there is no sheet, or one of the files has no ids."""
    rows = _chosen_rows(name, count, ours[0].values if ours else [], request)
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


def _chosen_rows(name: str, count: int, values: list[str], request: Request) -> Ints:
    if pattern := request.id_pattern:
        rows = np.flatnonzero([fits(value, pattern.replace("{}", "*")) for value in values])
        if len(rows) == 0:
            raise InputError(f"No sample of {name} fits --id-pattern. It has {listing(values) or 'no ids'}.")
        request.notes.append(f"{name}: kept the {len(rows):,} of {count:,} samples that fit {pattern}.")
        return rows
    if request.id_column is None and (totals := [*filter(names_totals, values)]):
        raise InputError(
            f"{name} has a sample called {listing(totals)}. If that is a summary, delete it. If it is a "
            f"sample, {NAME_THE_IDS}."
        )
    return np.arange(count)
