"""Find the sample ids in a table, and match them to those of a sample sheet."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..problem.matching import match_ids
from .names import names_ids, names_rows, names_samples
from .source import Request
from .table import Table

NAME_THE_IDS = "name the column of ids with --id-column"
_MOST_CANDIDATES = 24
_PADDING, _PUNCTUATION = re.compile(r"^x?0*(?=\d)"), re.compile(r"[\W_]")


class Ids(NamedTuple):
    """A column, or a header, that may hold the sample ids."""

    name: str
    values: list[str]
    column: int = -1

    @property
    def row_numbers(self) -> bool:
        """Programs number the rows of any table, so two such columns can agree by accident."""
        return names_rows(self.name) and all(value.isdecimal() for value in self.values)


class Match(NamedTuple):
    ours: Ids
    theirs: Ids
    shared: int
    loosely: bool


def label_columns(table: Table, request: Request, known: Iterable[Ids] = ()) -> list[int]:
    """The columns that label the rows, whether by words or by whole numbers. They are never features."""
    named = [j for j, name in enumerate(table.header) if name == request.id_column or names_ids(name)]
    labels = {j for j in named if table.header[j] == request.id_column or (j == 0 and not table.header[0])}
    labels |= {j for j in named if (table.header[j] or j == 0) and _whole_or_words(table, j)}
    if named and names_samples(table.header[named[0]]):
        labels.add(named[0])
    unsettled = all(table.header[j] in request.variables for j in labels)
    if table.header[0] not in request.variables and _looks_like_ids(table, known, unsettled):
        labels.add(0)
    return sorted(labels | set(np.flatnonzero(table.annotations()).tolist()))


def _whole_or_words(table: Table, j: int) -> bool:
    values = table.numbers[:, j]
    return bool(table.words[:, j].any() or not (values > np.floor(values)).any())


def _distinct_whole_numbers(table: Table, j: int) -> bool:
    values = table.numbers[:, j]
    whole = not (values > np.floor(values)).any() and not (values < 0).any()
    return whole and len(set(table.column(j))) == len(table)


def _looks_like_ids(table: Table, known: Iterable[Ids], unsettled: bool) -> bool:
    """A first column of distinct whole numbers. Among counts, they must be known, in order or padded."""
    if not _distinct_whole_numbers(table, 0):
        return False
    cells, values = table.column(0), table.numbers[:, 0]
    if any(len(set(cells) & set(ids.values)) > 0.8 * min(len(cells), len(ids.values)) for ids in known):
        return True
    if not unsettled:
        return False
    others = table.numbers[:, 1:200]
    among_measurements = 2 * (others > np.floor(others)).any(axis=0).sum() > others.shape[1]
    padded = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    return bool(among_measurements or padded or (values[1:] > values[:-1]).all())


def candidates(table: Table, labels: list[int], request: Request) -> list[Ids]:
    """The label columns that could be the ids, the likeliest first."""
    header = table.header
    if request.id_column in header:
        j = header.index(request.id_column)
        return [Ids(header[j], table.column(j), j)]
    likeliest = sorted(labels, key=lambda j: (not names_ids(header[j]), j))[:_MOST_CANDIDATES]
    found = [Ids(header[j], table.column(j), j) for j in likeliest]
    repeats = {ids.column: len(ids.values) - len(set(ids.values)) for ids in found}

    def could_be(ids: Ids) -> bool:
        if ids.name in request.variables:
            return names_ids(ids.name) and not repeats[ids.column]
        return any(ids.values) and (names_ids(ids.name) or 2 * repeats[ids.column] < len(table))

    return sorted(filter(could_be, found), key=lambda ids: (repeats[ids.column] > 0, ids.row_numbers))


def sheet_candidates(sheet: Table, request: Request) -> list[Ids]:
    """A sheet with any column that could be ids is never matched by position."""
    if len(sheet.header) == 1:
        return []
    found = candidates(sheet, label_columns(sheet, request), request)
    if request.id_column in sheet.header:
        return found
    return found + [
        Ids(name, sheet.column(j), j)
        for j, name in enumerate(sheet.header[: 1 if found else _MOST_CANDIDATES])
        if name not in request.variables and all(ids.column != j for ids in found)
        if _distinct_whole_numbers(sheet, j)
    ]


def best_match(ours: list[Ids], theirs: list[Ids]) -> Match | None:
    """The pair that shares the most ids."""
    if not (ours and theirs):
        return None
    pairs = [(a, b) for a in ours for b in theirs]
    if any(not ids.row_numbers for ids in ours) and any(not ids.row_numbers for ids in theirs):
        pairs = [(a, b) for a, b in pairs if not (a.row_numbers and b.row_numbers)]
    exact = {id(ids): set(ids.values) - {""} for ids in (*ours, *theirs)}
    loose = {key: set(_loosened(values)) for key, values in exact.items()}
    matches = []
    for a, b in pairs:
        matches.append(Match(a, b, len(exact[id(a)] & exact[id(b)]), False))
        if all(len(loose[id(ids)]) == len(exact[id(ids)]) for ids in (a, b)):
            matches.append(Match(a, b, len(loose[id(a)] & loose[id(b)]), True))

    def merit(match: Match) -> tuple[int, bool, bool, bool]:
        numbered = match.ours.row_numbers or match.theirs.row_numbers
        return match.shared, not numbered, not match.loosely, match.ours.name == match.theirs.name

    return max((match for match in matches if match.shared), key=merit, default=None)


def _loosened(values: Iterable[str]) -> list[str]:
    """Without what R and spreadsheets do to ids: "1-a" becomes "X1.a", and "001" becomes "1"."""
    return [_PADDING.sub("", _PUNCTUATION.sub(".", normalize("NFKC", value).casefold())) for value in values]


def aligned(match: Match, data: str, sheet: str, notes: list[str]) -> Ints:
    """The sheet's row for each row of the data, or -1."""
    ours, theirs, manner = match.ours.values, match.theirs.values, ""
    if match.loosely:
        our_spelling = dict(zip(_loosened(ours), ours, strict=True))
        theirs = [our_spelling.get(key, value) for key, value in zip(_loosened(theirs), theirs, strict=True)]
        manner = ", ignoring case, punctuation, a leading X and leading zeros"
    column = repr(match.theirs.name) if match.theirs.name else "of row names"
    notes.append(f"Matched {match.shared:,} samples by the column {column} of {sheet}{manner}.")
    # Empty ids are named differently on the two sides, so that they never match.
    data_ids = pd.Index([value or "(no id)" for value in ours])
    sheet_ids = pd.Index([value or "(empty id)" for value in theirs])
    return match_ids(data_ids, sheet_ids, (data, sheet), NAME_THE_IDS, notes)
