"""What the text of a cell means: a number, a missing value, or a word."""

import math
import re
from collections.abc import Iterable
from typing import Literal

from ..errors import InputError

type Decimal = Literal[".", ","]

_TCGA = ("not available", "not applicable", "not evaluated", "not reported", "unknown", "discrepancy")
TCGA_MISSING = frozenset({"'--", *(f"[{mark}]" for mark in _TCGA)})
MISSING = TCGA_MISSING | {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}
# Among words these can be levels ("-" against "+"), so they are missing only among numbers.
_MISSING_NUMBER = MISSING | {"-", "--", "\u2013", "\u2014", ".", "?", "n.a.", "missing"}
TRUTHS = {"true": 1.0, "false": 0.0}
PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '\u2019\xa0\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?", re.ASCII)
SWAP_MARKS = str.maketrans(".,", ",.")


def to_number(cell: str, decimal: Decimal | None) -> float | None:
    """NaN for a missing value and None for a word. While `decimal` is unknown, no number holds a comma."""
    cell = cell.strip().lower().replace("\u2212", "-")
    if cell in _MISSING_NUMBER:
        return math.nan
    if decimal == ",":
        cell = cell.translate(SWAP_MARKS)
    elif decimal is None and "," in cell:
        return None
    divisor = 100 if cell.endswith("%") else 1
    cell = cell.removesuffix("%").rstrip()
    if PLAIN.fullmatch(cell):
        return float(cell) / divisor
    if grouped := _GROUPED.fullmatch(cell):
        return float(cell.replace(grouped[1], "")) / divisor
    return TRUTHS.get(cell)


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    values = to_number(cell, "."), to_number(cell, ",")
    return any(value is not None and not math.isnan(value) for value in values)


def is_word(cell: str) -> bool:
    return to_number(cell, ".") is None and to_number(cell, ",") is None


def decimal_mark(cells: Iterable[tuple[str, int, str]], separator: str | None) -> Decimal | None:
    """The mark that these cells, each after its place and column, can be read with. None if none tells."""
    points = commas = 0
    doubtful: dict[tuple[str, int], tuple[str, str]] = {}  # such as 1.234 or 1,234, by mark and column
    whole = set()
    for place, column, cell in cells:
        if "," in cell or "." in cell:
            with_point, with_comma = to_number(cell, "."), to_number(cell, ",")
            points += with_comma is None and with_point is not None
            commas += with_point is None and with_comma is not None
            if with_point is not None and with_comma is not None and not math.isnan(with_point):
                doubtful.setdefault(("," if "," in cell else ".", column), (place, cell))
        elif cell.strip().isdecimal():
            whole.add(column)
    if points or commas:
        return "," if commas > points else "."
    for (mark, column), (place, cell) in doubtful.items():
        if mark == "," and separator == ";":  # which spreadsheets use only where commas mark decimals
            return ","
        if mark == "," or (column in whole and separator in (";", "\t")):
            raise InputError(
                f"{place}: the {mark!r} in {cell!r} could mark decimals or thousands. "
                'Name the decimal mark: --decimal "," or --decimal "."'
            )
    return None
