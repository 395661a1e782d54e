"""What the text of a cell means: a number, a missing value, or a word."""

import math
import re
from typing import Literal

type Decimal = Literal[".", ","]

_TCGA = ("not available", "not applicable", "not evaluated", "not reported", "unknown", "discrepancy")
TCGA_MISSING = frozenset({"'--", *(f"[{mark}]" for mark in _TCGA)})
MISSING = TCGA_MISSING | {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}
# Among words these can be levels ("-" against "+"), so they are missing only among numbers.
MISSING_NUMBER = MISSING | {"-", "--", "\u2013", "\u2014", ".", "?", "n.a.", "missing"}
TRUTHS = {"true": 1.0, "false": 0.0}
PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '\u2019\xa0\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?", re.ASCII)
_SWAP_MARKS = str.maketrans(".,", ",.")


def to_number(cell: str, decimal: Decimal | None) -> float | None:
    """NaN for a missing value and None for a word. While `decimal` is unknown, no number holds a comma."""
    cell = cell.strip().lower().replace("\u2212", "-")
    if cell in MISSING_NUMBER:
        return math.nan
    if decimal == ",":
        cell = cell.translate(_SWAP_MARKS)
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
