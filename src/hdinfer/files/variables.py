"""Take outcomes and covariates out of a table."""

import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..errors import InputError, listing, nearest
from .cells import MISSING, TRUTHS
from .names import names_ids
from .source import Request
from .table import Table


def with_wanted_case(table: Table, wanted: list[str], notes: list[str]) -> Table:
    """The table with "AGE" renamed "age" if that is wanted, and no other column comes as close."""
    header = list(table.header)
    for name in wanted:
        if name not in header:
            alike = [j for j, other in enumerate(header) if other.casefold() == name.casefold()]
            if len(alike) == 1 and header[alike[0]] not in wanted:
                notes.append(f"{table.source}: {name!r} was taken to mean the column {header[alike[0]]!r}.")
                header[alike[0]] = name
    return replace(table, header=header)


def check_variables(request: Request, *given: Table | None) -> None:
    """Each variable is taken from the last table that has it."""
    tables = [table for table in given if table is not None]
    for name in request.variables:
        holders = [table for table in tables if name in table.header]
        if not tables:
            raise InputError(f"The file has no variables, so {name!r} needs a sample sheet. Pass --pheno.")
        if not holders:
            known = [column for table in reversed(tables) for column in table.header if column]
            sources = " or ".join(table.source for table in tables)
            raise InputError(f"There is no column {name!r} in {sources}. {nearest(name, known)}")
        if holders[-1].header.count(name) > 1:
            raise InputError(f"{holders[-1].source} has several columns named {name!r}. Rename all but one.")


def variables_of(table: Table, rows: Ints, names: set[str], request: Request) -> dict[str, Any]:
    """These columns, as numbers or as levels. In one that was asked for, a word among numbers is an error."""
    found: dict[str, Any] = {}
    for j, name in enumerate(table.header):
        if name and name in names and name not in found:
            asked = name in request.variables
            if j in table.categories:
                found[name] = table.categories[j][rows]
            elif name in request.categorical or (names_ids(name) and not asked):
                found[name] = _levels(table, j, rows)
            elif table.words[rows, j].any():
                if asked:
                    _check_is_text(table, j, rows)
                found[name] = _levels(table, j, rows)
                if asked or not request.variables:
                    found[name] = _with_one_spelling(found[name], name, request.notes)
            else:
                found[name] = _numbers(table, j, rows)
    return found


def _numbers(table: Table, j: int, rows: Ints) -> np.ndarray:
    """TRUE and FALSE stay words, so that the summary and --event-level can name them."""
    numbers = table.numbers[rows, j]
    known = ~np.isnan(numbers)
    flags = known.any() and np.isin(numbers[known], (0, 1)).all()
    if flags and table.column(j)[rows[known][0]].lower() in TRUTHS:
        return np.where(known, np.where(numbers == 1, "TRUE", "FALSE"), np.array(None))
    return numbers


def _check_is_text(table: Table, j: int, rows: Ints) -> None:
    numbers, words = table.numbers[rows, j], table.words[rows, j]
    if (~np.isnan(numbers)).sum() > words.sum() or (numbers > np.floor(numbers)).any():
        raise table.not_a_number(int(rows[words.argmax()]), j, ". Levels need --categorical")


def _levels(table: Table, j: int, rows: Ints) -> np.ndarray:
    cells = table.column(j)
    levels = [None if cells[i].lower() in MISSING else unicodedata.normalize("NFC", cells[i]) for i in rows]
    return np.array(levels, object)


def _with_one_spelling(levels: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """Male and male are one level, under its commonest spelling. Genotypes such as Aa and AA are not."""
    spellings: dict[str, list[str]] = {}
    counts = Counter(level for level in levels if level is not None)
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        spellings.setdefault(unicodedata.normalize("NFKC", level).removesuffix(".").casefold(), []).append(
            level
        )
    usual = {
        level: group[0]
        for word, group in spellings.items()
        if word and (len(word) != 2 or word == "no")
        if all(w in (w.lower(), w.upper(), w.capitalize(), w.title()) for w in group)
        for level in group[1:]
    }
    if usual:
        notes.append(f"In {name}, {listing([f'{a} was read as {b}' for a, b in usual.items()])}.")
    return np.array([usual.get(level, level) for level in levels], object)
