"""Find the columns that label a table's rows, and those of them that may be the sample ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from .names import heads_labels, names_features, names_ids, names_keys, names_rows, names_samples
from .source import Request
from .table import Table, fractional

NAME_THE_IDS = "name the column of ids with --id-column, or a long table's three with --long"
_MOST_CANDIDATES = 24
_PADDING, _PUNCTUATION = re.compile(r"^x?0*(?=\d)"), re.compile(r"[\W_]")


@dataclass(frozen=True, eq=False)
class Ids:
    """A column, or a header, that may hold the sample ids."""

    name: str
    values: list[str]
    column: int = -1
    pairs: list[str] | None = None  # PLINK's FID and IID together, where the FID tells anything

    @cached_property
    def row_numbers(self) -> bool:
        """Programs number the rows of any table, so two such columns can agree by accident."""
        return names_rows(self.name) and all(value.isdecimal() for value in self.values)

    @cached_property
    def counts_rows(self) -> bool:
        counts = ([*map(str, range(first, first + len(self.values)))] for first in (0, 1))
        return self.row_numbers and self.values in counts

    @cached_property
    def repeats(self) -> int:
        return len(self.values) - len(set(self.values))

    @cached_property
    def has_families(self) -> bool:
        """Without families, programs fill the FID with one value or with the IID."""
        parts = [pair.partition(" ")[::2] for pair in self.pairs or ()]
        return len({family for family, _ in parts}) > 1 and any(family != member for family, member in parts)

    @cached_property
    def loose(self) -> list[str] | None:
        """So that "1-a" is R's "X1.a", and "001" a spreadsheet's "1". None if two ids become alike."""
        plain = (_PUNCTUATION.sub(".", normalize("NFKC", value).casefold()) for value in self.values)
        keys = [_PADDING.sub("", value) for value in plain]
        return keys if len(set(keys)) == len(set(self.values)) else None


def label_columns(table: Table, request: Request, known: Sequence[Ids] = ()) -> list[int]:
    """The columns that label the rows, which are never features. `known` are the sample sheet's ids.

    A column of numbers is among them only for a reason that no measurement would give.
    """
    header, shared = table.header, {ids.name for ids in known} - {""}
    named = [j for j, name in enumerate(header) if name in (request.id_column, *shared) or names_ids(name)]
    labels = set(np.flatnonzero(table.annotations()).tolist())
    for j in named:
        chosen = header[j] == request.id_column or (header[j] in shared and _are_known(table, j, known))
        if chosen or _is_key(table, j, leading=j == named[0]):
            labels.add(j)
    if request.no_ids:
        return sorted(labels if table.words[:, 0].any() else labels - {0})
    if 0 not in labels and header[0] not in request.variables:
        settled = any(names_ids(header[j]) and header[j] not in request.variables for j in labels)
        if _first_is_label(table, request, known):
            labels.add(0)
        elif not (settled or request.sample_sheet or request.id_column in header):
            _check_first_is_feature(table, ids_expected=bool(known) and not labels)
    return sorted(labels)


def _is_key(table: Table, j: int, leading: bool) -> bool:
    name = table.header[j]
    # A name that stood in a list of features is a feature's, short of one like "patient_id".
    if j > 0 and not (name.lower().endswith("_id") if table.flipped else name):
        return False
    decimals_allowed = leading and (names_samples(name) or not name)  # samples can be 1.1, 1.2, ...
    measured = fractional(table.numbers[:, j]).any() and not table.words[:, j].any()
    return names_keys(name) and (decimals_allowed or not measured)


def _distinct_whole_numbers(table: Table, j: int) -> bool:
    values = table.numbers[:, j]
    return not (fractional(values) | (values < 0)).any() and len(set(table.column(j))) == len(table)


def _are_known(table: Table, j: int, known: Sequence[Ids]) -> bool:
    cells = set(table.column(j))
    return any(len(cells & set(ids.values)) > 0.8 * min(len(table), len(ids.values)) for ids in known)


def _first_is_label(table: Table, request: Request, known: Sequence[Ids]) -> bool:
    name = table.header[0]
    samples_in_rows = request.samples_in == "rows" or not {*request.variables}.isdisjoint(table.header)
    if names_features(name) and not samples_in_rows and not fractional(table.numbers[:, 0]).any():
        return True
    if not _distinct_whole_numbers(table, 0):
        return False
    if names_ids(name) and any(len(set(table.header).intersection(ids.values)) > 2 for ids in known):
        return True  # the samples are in the header
    padded = any(cell.isdecimal() and len(cell) > 1 and cell[0] == "0" for cell in table.column(0))
    # R calls the row names of a table that it has read again "X".
    counting = (names_rows(name) or name == "X") and table.column(0) == [*map(str, range(1, len(table) + 1))]
    return heads_labels(name) or padded or counting or _are_known(table, 0, known)


def _check_first_is_feature(table: Table, ids_expected: bool) -> None:
    """Distinct whole numbers could be ids, unless they are just one more column of counts."""
    if not _distinct_whole_numbers(table, 0):
        return
    name, values, others = table.header[0], table.numbers[:, 0], table.numbers[:, 1:200]
    among_measurements = 2 * fractional(others).any(axis=0).sum() > others.shape[1]
    rising = len(table) > 4 and (values[1:] > values[:-1]).all()
    if ids_expected or among_measurements or rising or names_ids(name):
        raise InputError(
            f"{table.source}: the first column, {name}, holds distinct whole numbers, which could be ids or "
            f'measurements. Say which: --id-column "{name}", or --no-ids to keep it as data.'
        )


def candidates(table: Table, labels: list[int], request: Request) -> list[Ids]:
    """The label columns that could be the ids, the likeliest first."""
    header = table.header
    if request.id_column in header:
        return [_ids_in(table, header.index(request.id_column))]
    if any(header[j].upper() == "IID" for j in labels):
        labels = [j for j in labels if header[j].upper() not in ("FID", "PAT", "MAT")]
    likeliest = sorted(labels, key=lambda j: (not names_ids(header[j]), j))[:_MOST_CANDIDATES]

    def could_be(ids: Ids) -> bool:
        if request.records and request.sample_sheet:
            return any(ids.values)
        if ids.name in request.variables:
            return names_keys(ids.name) and not ids.repeats
        return any(ids.values) and (names_ids(ids.name) or 2 * ids.repeats < len(table))

    found = [ids for j in likeliest if could_be(ids := _ids_in(table, j))]
    if any(names_ids(ids.name) and not (names_rows(ids.name) or ids.repeats) for ids in found):
        found = [ids for ids in found if not ids.counts_rows]
    return sorted(found, key=lambda ids: (ids.repeats > 0, ids.row_numbers))


def _ids_in(table: Table, j: int) -> Ids:
    name, values = table.header[j], table.column(j)
    headings = [heading.upper() for heading in table.header] if name.upper() == "IID" else []
    if "FID" not in headings:
        return Ids(name, values, j)
    families = table.column(headings.index("FID"))
    pairs = [f"{family} {member}" for family, member in zip(families, values, strict=True)]
    unique = len({*values}) == len(values)
    return Ids(name, values if unique else [pair.replace(" ", "_") for pair in pairs], j, pairs)


def sheet_candidates(sheet: Table, request: Request) -> list[Ids]:
    """A sheet with any column that could be ids is never matched by position."""
    if len(sheet.header) == 1 or not sheet.known.has_ids:
        return []
    found = candidates(sheet, label_columns(sheet, request), request)
    if request.id_column in sheet.header or any(ids.name.upper() == "IID" for ids in found):
        return found
    numbered = [
        Ids(name, sheet.column(j), j)
        for j, name in enumerate(sheet.header[:_MOST_CANDIDATES])
        if name not in request.variables and all(ids.column != j for ids in found)
        if _distinct_whole_numbers(sheet, j)
    ]
    if any(not ids.row_numbers for ids in found):
        likely = (ids for ids in numbered if ids.column == 0 or names_ids(ids.name))
        numbered = [ids for ids in likely if not ids.counts_rows]
    return found + numbered
