"""Cut lines of text into rows of cells. The csv module resolves the quotation marks."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from ..errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_LINES_TO_JUDGE = 60
_QUOTED = re.compile(r'"(?<![^\n\t;,|= ]")(?:[^"]|"")*+"')  # from a quote that opens a cell to its end
_NOT_SPACED = re.compile(r"[\t;]|,(?!\d)|(?<!\d),")
_TO_PLAIN = str.maketrans("\0\t\r\n", "\t   ")
_MOST_QUOTES = 99  # odd, so that a line with more seems to have an open one


class Row(NamedTuple):
    source: str  # the file's name
    line: int
    text: str  # the cells, unquoted, with tabs between them. A list would take eight times the memory

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    @property
    def cells(self) -> list[str]:
        return [*map(str.strip, self.text.split("\t"))]

    @property
    def trimmed(self) -> list[str]:
        """The cells up to the last that holds anything."""
        return self._replace(text=self.text.rstrip()).cells

    @property
    def margin(self) -> int:
        """How many empty cells come first."""
        return self.text.count("\t", 0, len(self.text) - len(self.text.lstrip()))

    def cell(self, j: int) -> str:
        """Without cutting up the thousands of other cells. A negative `j` counts from the end."""
        return (self.text.split("\t", j + 1) if j >= 0 else self.text.rsplit("\t", -j))[j].strip()

    def fitted(self, width: int) -> Row:
        """Without trailing separators. It is an error if the row then differs from the header."""
        if (count := self.text.count("\t") + 1) < width:
            raise InputError(
                f"{self.place}, column {count + 1}: the row ends after {count:,} of {width:,} columns. "
                "Complete it, with empty cells or NA where values are missing."
            )
        text, *beyond = self.text.rsplit("\t", count - width)
        if "".join(beyond).strip():
            raise InputError(
                f"{self.place}, column {width + 1}: the row runs past the {width:,} columns that "
                "the header names. Name every column, and quote any cell that holds the separator."
            )
        return self._replace(text=text) if beyond else self


def joined(cells: Iterable[str]) -> str:
    return "\0".join(cells).translate(_TO_PLAIN)


def rows_of(lines: list[str], separator: str, source: str) -> list[Row]:
    """The rows that hold anything. It empties `lines` as it goes, so that a large file is held once."""
    lines.reverse()
    numbered = ((number, lines.pop()) for number in range(1, len(lines) + 1))
    rows = []
    for number, line in numbered:
        line = line if separator == "\t" else line.replace("\t", " ")
        line = line.strip() if separator == " " else line
        if (text := _plain(line, separator)) is None:
            spans_lines = line.count('"') % 2 == 1 and not line.startswith("#")
            parts = chain([line], (f"\n{later}" for _, later in numbered) if spans_lines else ())
            reader = csv.reader(parts, delimiter=separator, skipinitialspace=True, strict=spans_lines)
            try:
                text = joined(next(reader))
            except csv.Error as error:
                raise InputError(
                    f"{source}, line {number}: a quotation mark opens a cell that does not end properly "
                    f"({error}). Close the quotation, remove the mark, or check --separator."
                ) from error
        if text and not text.isspace():
            rows.append(Row(source, number, text))
    return rows


def _plain(line: str, separator: str) -> str | None:
    """A row's text, if at most a few whole cells are quoted: then its thousands of numbers need no parser."""
    pieces = line.split('"', _MOST_QUOTES)
    opening = [pieces[0] or separator, *pieces[2::2]][:-1]
    if len(pieces) % 2 == 0 or "\t" in "".join(pieces[1::2]) or (separator == " " and "  " in line):
        return None
    pieces[::2] = [piece.replace(separator, "\t") for piece in pieces[::2]]
    return "".join(pieces) if all(piece.endswith(separator) for piece in opening) else None


def find_separator(lines: list[str]) -> str:
    """The separator under which the earliest line is as wide as the rows below it, as a header is.

    The rows alone would not tell, since decimal commas divide them as evenly as a separator does.
    """
    filled = (line for line in lines if line.strip() and not line.startswith(("# ", "##")))
    top = list(islice(filled, _LINES_TO_JUDGE))
    if any('"' in line for line in top):
        top = _QUOTED.sub("x", "\n".join(top)).split("\n")
    middle, starts = len(top) // 2, {}
    for separator in SEPARATORS.values():
        if separator == " " and any(map(_NOT_SPACED.search, top[middle:][:9])):
            continue
        widths = [len(line.split()) if separator == " " else line.count(separator) + 1 for line in top]
        for usual, _ in Counter(widths[middle:]).most_common(1):
            if usual > 1:
                starts[separator] = [width > 1 and abs(width - usual) <= 1 for width in widths].index(True)
    return min(starts, key=starts.__getitem__, default=max("\t;,", key="".join(top[:1]).count))
