"""Values that mean missing because the user or the file's format says so."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ..core.arrays import Bools, Floats
from ..errors import InputError, nearest
from ..problem.spelling import spelt
from .cells import to_number

FEATURES = "features"  # in place of a variable's name


class Codes:
    """The user's codes. Each is a value, or NAME=VALUE for one variable alone."""

    def __init__(self, given: Any = ()) -> None:
        self._scoped = []
        several = isinstance(given, Iterable) and not isinstance(given, str)
        for text in map(spelt, given if several else [given]):
            scope, _, value = map(str.strip, text.rpartition("="))
            named = value and any(map(str.isalnum, scope))
            self._scoped.append((scope, value) if named else ("", text.strip()))

    def of(self, name: str) -> list[str]:
        return [code for scope, code in self._scoped if scope in ("", name)]

    def check_names(self, variables: Collection[str]) -> None:
        if unknown := sorted({scope for scope, _ in self._scoped} - {"", FEATURES, *variables}):
            offer = nearest(unknown[0], [*variables, FEATURES])
            raise InputError(f"A missing code names {unknown[0]!r}, which is no variable. {offer}")


def coded(codes: Collection[str], cells: list[str], numbers: Floats) -> Bools:
    """Which cells hold one of the codes, in any letter case, or as a number in any spelling."""
    texts = {code.casefold() for code in codes}
    return np.isin(numbers, numeric(codes)) | np.array([cell.casefold() in texts for cell in cells], bool)


def numeric(codes: Iterable[str]) -> list[float]:
    numbers = (to_number(code, "," if "," in code else ".") for code in codes)
    return [number for number in numbers if number is not None]
