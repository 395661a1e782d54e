"""A rectangle of cells under a header, whichever format it came from."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..errors import InputError, listing
from ..problem.annotation import fields_among
from ..problem.spelling import spelt
from .cells import is_number, to_number
from .codes import coded
from .known import Known


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell is held as a number. Its text is fetched only for names, ids and messages."""

    source: str  # the file's name
    header: list[str]
    numbers: Floats  # (rows, columns), NaN where a cell is missing or a word
    words: Bools  # the cells that hold something other than a number
    column: Callable[[int], list[str]]
    row: Callable[[int], list[str]]
    place: Callable[[int, int], str]  # where the user finds a cell
    categories: dict[int, Any] = field(default_factory=dict)  # columns that the format marks as categorical
    about: pd.DataFrame | None = None  # a row for each column: what else the file says about that feature
    flipped: bool = False  # whether the file has these columns as its rows
    known: Known = Known()  # noqa: RUF009 - it is immutable

    def __len__(self) -> int:
        return len(self.numbers)

    def annotations(self) -> Bools:
        """The columns of words. One that also holds measurements is a numeric column with faults."""
        words = self.words.sum(axis=0)
        mixed = np.flatnonzero((words > 0) & (words < len(self)))
        values, found = self.numbers[:, mixed], words == len(self)
        numbers, fractions = (~np.isnan(values)).sum(axis=0), fractional(values).sum(axis=0)
        found[mixed] = (words[mixed] > numbers) & (fractions <= len(self) // 50)
        # A few marks such as "ND", however often they stand, do not outweigh the counts beside them.
        for j, count in zip(mixed[found[mixed]].tolist(), numbers[found[mixed]], strict=True):
            found[j] = len({*compress(self.column(j), self.words[:, j])}) > count
        return np.asarray(found)

    def frame(self, columns: Iterable[int]) -> pd.DataFrame:
        """These columns as text, but a position as a number, since it may have thousands marks."""
        columns = list(columns)
        header = [self.header[j] for j in columns]
        cells: dict[int, Any] = {k: self.column(j) for k, j in enumerate(columns)}
        if (k := fields_among(header).get("position")) is not None:
            j = columns[k]
            cells[k] = np.where(self.words[:, j], np.array(cells[k], object), self.numbers[:, j])
        return pd.DataFrame(cells, range(len(self)), dtype=object).set_axis(header, axis=1)

    def transposed(self, names: list[str], kept: list[int]) -> Table:
        """The `kept` columns as rows, under these names. The header becomes the ids."""
        numbers = np.vstack([np.full(len(kept), np.nan), columns_of(self.numbers, kept)])
        words = np.vstack([np.ones(len(kept), bool), columns_of(self.words, kept)])

        def column(j: int) -> list[str]:
            cells = self.row(j - 1) if j else self.header
            return [cells[k] for k in kept]

        def row(i: int) -> list[str]:
            return [self.header[kept[i]], *self.column(kept[i])]

        def place(i: int, j: int) -> str:
            return self.place(j - 1, kept[i]) if j else f"{self.source}, header of column {kept[i] + 1}"

        table = Table(self.source, ["sample", *names], numbers.T, words.T, column, row, place, flipped=True)
        return replace(table, known=self.known)

    def check_numbers(self, columns: Any, codes: Collection[str] = (), rows: Ints | None = None) -> None:
        """Refuse the first word in these columns and rows that is none of the codes."""
        chosen = np.zeros(len(self.header), bool)
        chosen[columns] = True
        worded = np.flatnonzero((self.words & chosen).any(axis=1))
        # Python writes None for a gap. Among whole numbers it may be a level, as in none, 1, 2.
        measured = fractional(self.numbers).any(axis=0) if len(worded) else chosen
        for i in worded.tolist() if rows is None else np.intersect1d(worded, rows).tolist():
            places, row = np.flatnonzero(self.words[i] & chosen), self.row(i)
            cells = [row[j] for j in places]
            gaps = measured[places] & [cell.lower() == "none" for cell in cells]
            if faults := places[~(gaps | coded(codes, cells, self.numbers[i, places]))].tolist():
                raise self.not_a_number(i, faults[0], "If this is no feature, leave it out with --ignore.")

    def note_annotations(self, columns: Iterable[int], notes: list[str]) -> None:
        if names := [self.header[j] or f"column {j + 1}" for j in columns]:
            notes.append(f"{self.source}: set aside as annotation: {listing(names)}.")

    def not_a_number(self, i: int, j: int, remedy: str) -> InputError:
        cell = self.row(i)[j]
        if is_number(cell):
            return InputError(
                f"{self.place(i, j)}: {cell!r} has another decimal mark than the file's other numbers. "
                "Use one mark throughout, or name it with --decimal."
            )
        return InputError(
            f"{self.place(i, j)}: {cell[:40]!r} is not a number. "
            f"Correct it, or name it with --missing-code if the value is missing. {remedy}"
        )


def fractional(values: Floats) -> Any:
    return values > np.floor(values)


def columns_of(values: np.ndarray, columns: list[int]) -> np.ndarray:
    """Without a copy if the columns, which rise, stand side by side."""
    in_one_run = columns[-1] - columns[0] + 1 == len(columns)
    return values[:, columns[0] : columns[-1] + 1] if in_one_run else values.take(columns, axis=1)


def frame_table(frame: pd.DataFrame, source: str) -> Table:
    """The table of a format whose columns have types."""
    header = [spelt(name).strip() for name in frame.columns]
    kinds = frame.dtypes.tolist()
    numeric = np.array([kind.kind in "fiub" for kind in kinds], bool)
    numbers, words = np.full(frame.shape, np.nan), np.zeros(frame.shape, bool)
    numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)

    def column(j: int) -> list[str]:
        return [spelt(value).strip() for value in frame.iloc[:, j].tolist()]

    def row(i: int) -> list[str]:
        return [spelt(value).strip() for value in frame.iloc[i].tolist()]

    def place(i: int, j: int) -> str:
        return f"{source}, row {i + 1}, column {j + 1} ({header[j]})"

    categories = {}
    for j in np.flatnonzero(~numeric).tolist():
        if isinstance(kinds[j], pd.CategoricalDtype):
            categories[j], words[:, j] = frame.iloc[:, j].array, True
        else:
            values = [to_number(cell, None) for cell in column(j)]
            numbers[:, j], words[:, j] = np.array(values, float), [value is None for value in values]
    return Table(source, header, numbers, words, column, row, place, categories)
