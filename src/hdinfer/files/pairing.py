"""Pair the samples of a matrix with the rows of a sample sheet, by their ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, listing
from ..problem.matching import match_ids, row_numbers_error, shifted_by_one
from .ids import NAME_THE_IDS, Ids
from .names import names_ids, names_keys
from .source import Request
from .table import Table

_WORDS = re.compile(r"[^\W_]+")
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+")  # a pattern may cut "Sample01"


@dataclass(frozen=True, eq=False)
class Match:
    """Two rows belong together if they have the same key. An empty key matches nothing."""

    ours: Ids
    theirs: Ids
    our_keys: list[str]
    their_keys: list[str]
    manner: str = ""
    doubt: str = ""  # why the keys cannot be used as they are

    @cached_property
    def shared(self) -> int:
        return len(set(self.our_keys).intersection(self.their_keys) - {""})

    @property
    def merit(self) -> tuple[int, bool, bool, bool]:
        """Numbers under just any name are no better than row numbers: they may be ranks, or ages."""
        a, b = self.ours, self.theirs
        labels = not b.row_numbers and (names_ids(b.name) or not all(map(str.isdecimal, b.values)))
        return (
            self.shared,
            labels and not a.row_numbers,
            not self.manner,
            a.name == b.name and not a.row_numbers,
        )

    @property
    def pairing(self) -> list[int | None]:
        row_of = {key: row for row, key in enumerate(self.their_keys) if key}
        return [row_of.get(key) for key in self.our_keys]


def whole_matches(ours: list[Ids], theirs: list[Ids], request: Request) -> list[Match]:
    """Of ids that are equal, or equal but for what programs do to them."""
    found = []
    for a, b in _pairs(ours, theirs) if request.id_pattern is None else ():
        if a.pairs and b.pairs and (all(map(_has_families, (a, b))) or set(a.pairs) & set(b.pairs)):
            found.append(Match(a, b, a.pairs, b.pairs))
            continue
        found.append(exact := Match(a, b, a.values, b.values))
        if exact.shared < min(len(a.values), len(b.values)) and a.loose and b.loose:
            manner = ", ignoring case, punctuation, a leading X and leading zeros"
            found.append(Match(a, b, a.loose, b.loose, manner))
    return [match for match in found if match.shared]


def _has_families(ids: Ids) -> bool:
    """Without families, programs fill the FID with one value or with the IID."""
    parts = [pair.partition(" ")[::2] for pair in ids.pairs or ()]
    return len({family for family, _ in parts}) > 1 and any(family != member for family, member in parts)


def _pairs(ours: list[Ids], theirs: list[Ids]) -> list[tuple[Ids, Ids]]:
    named = all(any(not ids.row_numbers for ids in side) for side in (ours, theirs))
    return [(a, b) for a in ours for b in theirs if not (named and a.row_numbers and b.row_numbers)]


def inner_matches(ours: list[Ids], theirs: list[Ids], request: Request) -> list[Match]:
    """Of ids that stand inside the other file's, as a patient's barcode does in a sample's."""
    found = []
    for a, b in _pairs(ours, theirs):
        keys, manner, doubt = _inside(a, b, request.id_pattern)
        found.append(Match(a, b, keys, b.values, manner, doubt))
        keys, manner, doubt = _inside(b, a, request.id_pattern)
        found.append(Match(a, b, a.values, keys, manner, doubt))
    return [match for match in found if match.shared]


def _inside(long: Ids, short: Ids, pattern: str | None) -> tuple[list[str], str, str]:
    """The short id that each long one holds as whole words, how, and any reason for doubt."""
    words, numeric = _LETTERS_OR_DIGITS if pattern else _WORDS, all(map(str.isdecimal, short.values))
    if not pattern and (short.row_numbers or long.pairs or (numeric and not names_keys(short.name))):
        return [], "", ""
    known = defaultdict(set)
    for value in short.values:
        known[tuple(word.casefold() for word in words.findall(value))].add(value)
    lengths = {len(key) for key in known} - {0}

    def held(value: str) -> Iterator[tuple[str, str]]:
        parts = list(words.finditer(value))
        plain = tuple(part[0].casefold() for part in parts)
        for start, end in ((i, i + size) for size in lengths for i in range(len(parts) - size + 1)):
            for key in known.get(plain[start:end], ()):
                form = f"{value[: parts[start].start()]}{{}}{value[parts[end - 1].end() :]}"
                if pattern is None or fits(form, pattern):
                    yield key, form

    hits = [dict(held(value)) for value in long.values]
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for value, hit in zip(long.values, hits, strict=True):
        for key, form in hit.items():
            holders[key][value] = form
    if numeric and not pattern and 2 * len(holders) < len(short.values):  # digits turn up anywhere
        return [], "", ""
    forms = Counter(form for hit in hits for form in hit.values())
    manner = f", whose ids stand in the others as {listing([form for form, _ in forms.most_common()], 3)}"
    return [min(hit, default="") for hit in hits], manner, _doubt(long.values, hits, holders)


def _doubt(values: list[str], hits: list[dict[str, str]], holders: dict[str, dict[str, str]]) -> str:
    def choose(forms: dict[str, str]) -> str:
        patterns = listing([f'"{form}"' for form in forms.values()], 12)
        return f"Choose with --id-pattern, where {{}} is the id and * any text: one of {patterns}."

    for key, forms in holders.items():
        if len(forms) > 1:
            return f"the id {key} stands in several: {listing(forms, 3)}. {choose(forms)}"
    for value, hit in zip(values, hits, strict=True):
        if len(hit) > 1:
            return f"{value} holds several ids: {listing(hit, 3)}. {choose(hit)}"
    return ""


def fits(text: str, pattern: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text, re.IGNORECASE))


def most_shared(matches: list[Match]) -> int:
    return max((match.shared for match in matches), default=0)


def pair_samples(
    ours: list[Ids], theirs: list[Ids], name: str, sheet: Table, request: Request
) -> tuple[Ids, Ints, Ints]:
    """Our ids, and the pairs of our row and the sheet's."""
    owners = name, sheet.source
    matches = whole_matches(ours, theirs, request)
    if 2 * most_shared(matches) < min(len(ours[0].values), len(theirs[0].values)):
        inner = inner_matches(ours, theirs, request)
        matches = inner if most_shared(inner) > 2 * most_shared(matches) else matches
    if not matches and request.id_pattern:
        raise InputError(
            f"--id-pattern {request.id_pattern!r} turns none of {listing(theirs[0].values, 3)} into one of "
            f"{listing(ours[0].values, 3)}. Write {{}} where the id stands, and * for any text."
        )
    a, b = ours[0], theirs[0]
    match = max(
        matches, key=lambda match: match.merit, default=Match(a, b, [""] * len(a.values), b.pairs or b.values)
    )
    if match.doubt:
        raise InputError(f"{owners[0]} and {owners[1]} cannot be joined: {match.doubt}")
    for rival in matches:
        if rival.merit == match.merit and rival.pairing != match.pairing:
            columns = dict.fromkeys(
                repr(ids.name) for each in (match, rival) for ids in (each.ours, each.theirs)
            )
            raise InputError(
                f"The columns {listing(columns)} pair the samples of {owners[0]} and {owners[1]} in "
                f"different ways. To choose, {NAME_THE_IDS}."
            )
    if match.shared and request.id_column not in (match.ours.name, match.theirs.name):
        _check_row_numbers(match, owners)
    if shifted_by_one(keys := pd.Index(match.our_keys), others := pd.Index(match.their_keys)):
        raise row_numbers_error(keys, others, owners, "if they are ids, put a letter before each")
    leaders = _leaders(match.their_keys, sheet, request)
    kept = np.unique(leaders)
    ids = replace(match.theirs, values=[match.theirs.values[i] for i in kept])
    places = _aligned(
        replace(match, theirs=ids, their_keys=[match.their_keys[i] for i in kept]), owners, request.notes
    )
    rows = np.flatnonzero(places >= 0)
    if not request.records:
        return match.ours, rows, kept[places[rows]]
    pairs = (
        pd.Series(rows, kept[places[rows]])
        .reindex(leaders)
        .reset_index(drop=True)
        .dropna()
        .sort_values(kind="stable")
    )
    return match.ours, pairs.to_numpy(np.int64), pairs.index.to_numpy()


def _leaders(keys: list[str], sheet: Table, request: Request) -> Ints:
    """For each row, the first that stands for the same sample. Rows that disagree stay apart, as an error."""
    used = [j for j, name in enumerate(sheet.header) if name in (request.variables or sheet.header)]
    repeats = len({*keys}) < len(keys)
    cells, first = map(sheet.column, used * (repeats and not request.records)), dict[object, int]()
    leaders = np.array(
        [first.setdefault(row if row[0] else i, i) for i, row in enumerate(zip(keys, *cells, strict=True))]
    )
    if len(first) < len(keys) and not request.records:
        request.notes.append(
            f"{sheet.source}: rows that agree on the id and the columns in use are one sample."
        )
    return leaders


def _check_row_numbers(match: Match, owners: tuple[str, str]) -> None:
    """Numbers that a program gave the rows can stand for ids only if both files have the same."""
    a, b = match.ours, match.theirs
    from_zero = a.row_numbers and b.row_numbers and ("0" in a.values) != ("0" in b.values)
    if (a.counts_rows or b.counts_rows or from_zero) and set(match.our_keys) != set(match.their_keys):
        raise row_numbers_error(
            pd.Index(a.values), pd.Index(b.values), owners, 'if they are ids, head them "sample"'
        )


def _aligned(match: Match, owners: tuple[str, str], notes: list[str]) -> Ints:
    ours, taken = match.ours.values, set(match.ours.values)
    our_spelling = {key: value for key, value in zip(match.our_keys, ours, strict=True) if key}
    # An id without a partner is spelt unlike any of ours, so that it finds none.
    theirs = [
        our_spelling.get(key)
        or (value if value and value not in taken else f"({key or value or 'empty id'})")
        for key, value in zip(match.their_keys, match.theirs.values, strict=True)
    ]
    column = repr(match.theirs.name) if match.theirs.name else "of row names"
    notes.append(f"Matched {match.shared:,} samples by the column {column} of {owners[1]}{match.manner}.")
    remedy = NAME_THE_IDS if match.shared else f"{NAME_THE_IDS}, or their form with --id-pattern"
    return match_ids(
        pd.Index([value or "(no id)" for value in ours]), pd.Index(theirs), owners, remedy, notes
    )
