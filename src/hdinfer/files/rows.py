"""The rows of a delimited file. The csv module makes their cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ..errors import InputError

_USUAL_CELL_LENGTH = 64  # an upper guess; a longer cell only costs time
_BREAKS = re.compile(r"[\r\n]+")


class Row(NamedTuple):
    """Kept as text, since a list of its cells would take about eight times the memory."""

    source: str  # the file's name
    line: int
    text: str
    separator: str

    @classmethod
    def of(cls, source: str, line: int, cells: Iterable[str]) -> Row:
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\r\n").writerow(cells)
        return cls(source, line, _BREAKS.sub(" ", text.getvalue()[:-2]), "\t")

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    @property
    def cells(self) -> list[str]:
        return self._parsed(self.text)

    @property
    def trimmed(self) -> list[str]:
        """The cells up to the last that holds anything."""
        cells = self.cells
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def cell(self, j: int) -> str:
        """From the row's start alone if possible: thousands of numbers may follow."""
        text = self.text[: _USUAL_CELL_LENGTH * (j + 1)]
        start = self._parsed(text) if '"' in text else text.split(self.separator, j + 1)
        return start[j].strip() if len(start) > j + 1 else self.cells[j]

    def cell_near_end(self, j: int, width: int) -> str:
        """From the row's end alone, unless that begins within quotes or may run past `width` cells."""
        end = self.text[_USUAL_CELL_LENGTH * (j - width) :].partition(self.separator)[2]
        cells = self._parsed(end)
        sure = len(cells) >= width - j and cells[-1] and end.count('"') % 2 == 0
        return cells[j - width] if sure else self.cells[j]

    def starts_with(self, *prefixes: str) -> bool:
        return self.text.removeprefix('"').startswith(prefixes)

    def holds(self, mark: str) -> bool:
        """Whether a cell holds this character, which the separator can be only between quotes."""
        parts = self.text.split('"')[1::2] if mark == self.separator else [self.text]
        return any(mark in part for part in parts)

    def fitted(self, width: int) -> list[str]:
        """The cells without trailing separators. It is an error if they then differ from the header."""
        cells = self.cells
        if len(cells) < width:
            raise InputError(
                f"{self.place}, column {len(cells) + 1}: the row ends after {len(cells):,} of {width:,} "
                "columns. Complete it, with empty cells or NA where values are missing."
            )
        if any(cells[width:]):
            raise InputError(
                f"{self.place}, column {width + 1}: the row runs past the {width:,} columns that "
                "the header names. Name every column, and quote any cell that holds the separator."
            )
        return cells[:width]

    def _parsed(self, text: str) -> list[str]:
        try:
            cells = next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{self.place}: {error}. Check --separator and the quotation marks.") from error
        return list(map(str.strip, cells))


def rows_of(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    """The rows that hold anything."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if separator != "\t":
            line = line.replace("\t", " ")
        row = Row(source, number, line.strip() if separator == " " else line, separator)
        if '"' in line and line.count('"') % 2 and not line.startswith("#"):
            row = _continued(row, (later for _, later in numbered))
        elif ("  " if separator == " " else ' "') in row.text:
            row = Row.of(source, number, row.cells)  # NumPy, which reads the numbers, skips no padding
        if not _is_blank(row):
            yield row


def _is_blank(row: Row) -> bool:
    return not any(map(str.isalnum, row.text)) and not any(row.cells)  # the first test spares the parsing


def _continued(row: Row, later: Iterable[str]) -> Row:
    """A row with an open quotation, and the lines that it spans."""
    lines = (f"{line}\n" for line in chain([row.text], later))
    try:
        cells = next(csv.reader(lines, delimiter=row.separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(
            f"{row.place}: a quotation mark opens a cell that does not end properly "
            f"({error}). Close the quotation or remove the mark."
        ) from error
    return Row.of(row.source, row.line, cells)
