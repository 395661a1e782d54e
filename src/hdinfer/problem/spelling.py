"""One spelling for a typed value, so that the number 7.0 matches the text "7", and for a level."""

import unicodedata
from collections import Counter
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd

from ..errors import listing


def spelt(value: Any) -> str:
    """The value as a text file would hold it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date) else str(value)


def with_one_spelling(levels: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """Male and male are one level, under its commonest spelling. Genotypes such as Aa and AA are not."""
    spellings: dict[str, list[str]] = {}
    counts = Counter(level for level in levels if isinstance(level, str))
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
