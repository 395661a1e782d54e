"""The ways in which a column of ids in one file can match one in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from ..errors import listing
from .ids import Ids
from .names import names_ids, names_keys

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
        ours, theirs = self.ours, self.theirs
        worded = not all(map(str.isdecimal, theirs.values))
        labels = not theirs.row_numbers and (worded or names_ids(theirs.name))
        named = not ours.row_numbers
        return self.shared, named and labels, not self.manner, named and ours.name == theirs.name

    @property
    def pairing(self) -> list[int | None]:
        row_of = {key: row for row, key in enumerate(self.their_keys) if key}
        return [row_of.get(key) for key in self.our_keys]


def find_matches(ours: list[Ids], theirs: list[Ids], pattern: str | None) -> list[Match]:
    """Of whole ids, or else, if those pair few samples, of ids that stand inside the other file's."""
    named = all(any(ids.column >= 0 and not ids.row_numbers for ids in side) for side in (ours, theirs))
    pairs = [(a, b) for a, b in product(ours, theirs) if not (named and a.row_numbers and b.row_numbers)]
    found = [] if pattern else [match for pair in pairs for match in _whole(*pair)]
    if pairs and 2 * most_shared(found) < min(len(ids.values) for ids in ours + theirs):
        inner = [match for pair in pairs for match in _inner(*pair, pattern)]
        found = inner if most_shared(inner) > 2 * most_shared(found) else found
    return [match for match in found if match.shared]


def most_shared(matches: list[Match]) -> int:
    return max((match.shared for match in matches), default=0)


def _whole(a: Ids, b: Ids) -> Iterator[Match]:
    """Ids that are equal, or equal but for what programs do to them."""
    if a.pairs and b.pairs and ((a.has_families and b.has_families) or {*a.pairs} & {*b.pairs}):
        yield Match(a, b, a.pairs, b.pairs)
        return
    yield (exact := Match(a, b, a.values, b.values))
    if exact.shared < min(len(a.values), len(b.values)) and a.loose and b.loose:
        yield Match(a, b, a.loose, b.loose, ", ignoring case, punctuation, a leading X and leading zeros")


def _inner(a: Ids, b: Ids, pattern: str | None) -> Iterator[Match]:
    """Ids that stand in longer ones, as a patient's barcode does in a sample's."""
    for long, short in ((a, b), (b, a)):
        numeric = not pattern and all(map(str.isdecimal, short.values))  # digits turn up anywhere
        if not pattern and (short.row_numbers or long.pairs or (numeric and not names_keys(short.name))):
            continue
        held, holders = defaultdict[str, dict[str, str]](dict), defaultdict[str, dict[str, str]](dict)
        for value, key, form in _places(long.values, short.values, pattern):
            held[value][key] = holders[key][value] = form
        if numeric and 2 * len(holders) < len(short.values):
            continue
        keys = [min(held[value], default="") for value in long.values]
        forms = Counter(form for each in held.values() for form in each.values())
        manner = f", whose ids stand in the others as {listing(dict(forms.most_common()), 3)}"
        doubt = _doubt(holders, "the id {} stands in several") or _doubt(held, "{} holds several ids")
        yield Match(a, b, keys if long is a else a.values, b.values if long is a else keys, manner, doubt)


def _places(long: list[str], short: list[str], pattern: str | None) -> Iterator[tuple[str, str, str]]:
    """Each long id, a short one that it holds as whole words, and the pattern that says where."""
    words, known = _LETTERS_OR_DIGITS if pattern else _WORDS, defaultdict(set)
    for key in short:
        known[tuple(word.casefold() for word in words.findall(key))].add(key)
    lengths = {*map(len, known)} - {0}
    for value in long:
        parts = [*words.finditer(value)]
        for run in (parts[i : i + size] for size in lengths for i in range(len(parts) - size + 1)):
            for key in known.get(tuple(part[0].casefold() for part in run), ()):
                form = f"{value[: run[0].start()]}{{}}{value[run[-1].end() :]}"
                if pattern is None or fits(form, pattern):
                    yield value, key, form


def _doubt(partners: dict[str, dict[str, str]], fault: str) -> str:
    for name, forms in partners.items():
        if len(forms) > 1:
            patterns = listing([f'"{form}"' for form in forms.values()], 12)
            remedy = f"Choose with --id-pattern, where {{}} is the id and * any text: one of {patterns}."
            return f"{fault.format(name)}: {listing(forms, 3)}. {remedy}"
    return ""


def fits(text: str, pattern: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text, re.IGNORECASE))
