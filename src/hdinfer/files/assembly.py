"""Put a data file and a sample sheet together as features and variables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, listing, nearest
from ..problem.matrix import Matrix
from ..problem.views import Part
from .ids import Ids, aligned, best_match, candidates, check_unique, label_columns, no_shared_id
from .names import distinct, names_ids
from .orientation import samples_in_rows, sheet_in_rows
from .source import Request, Source
from .table import Table


class Samples(NamedTuple):
    ids: pd.Index
    rows: Ints  # in the data
    sheet_rows: Ints
    id_column: int  # in the data, or -1


def assemble(
    data: Table | Source, sheet: Table | None, request: Request
) -> tuple[pd.DataFrame | Matrix, pd.DataFrame]:
    sheet_ids: list[Ids] = []
    if sheet is not None:
        sheet = sheet_in_rows(sheet, request)
        sheet_ids = candidates(sheet, label_columns(sheet, request), request)
    wanted = [name for name in request.variables if sheet is None or name not in sheet.header]
    own: Table | None
    if isinstance(data, Table):
        _check_id_column(request, data, sheet)
        own = data = samples_in_rows(data, request, sheet_ids, wanted)
    else:
        own = data.samples
        _check_id_column(request, own, sheet)
    _check_variables(request, own, sheet)
    labels = [] if own is None else label_columns(own, request)
    own_ids = [] if own is None else candidates(own, labels, request)
    if isinstance(data, Source) and own is not None and request.id_column not in own.header:
        own_ids = [Ids(own.header[0], own.column(0), 0), *(ids for ids in own_ids if ids.column)]

    name, count = (data.source, len(data)) if isinstance(data, Table) else (data.name, data.values.shape[0])
    samples = _samples(name, count, own_ids, sheet, sheet_ids, request.notes)
    variables: dict[str, Any] = {}
    if own is not None:
        variables |= _variables(own, samples.rows, request, everything=isinstance(data, Source))
    if sheet is not None:
        variables |= _variables(sheet, samples.sheet_rows, request, everything=True)
    X: pd.DataFrame | Matrix
    if isinstance(data, Table):
        X = _table_features(data, labels, set(variables), samples, request)
    else:
        X = _source_features(data, samples, request.notes)
    return X, pd.DataFrame(variables, samples.ids)


def _check_id_column(request: Request, *tables: Table | None) -> None:
    known = [name for table in tables if table is not None for name in table.header]
    if request.id_column is not None and request.id_column not in known:
        raise InputError(f"There is no column {request.id_column!r}. {nearest(request.id_column, known)}")


def _check_variables(request: Request, *given: Table | None) -> None:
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


def _samples(
    name: str, count: int, ours: list[Ids], sheet: Table | None, theirs: list[Ids], notes: list[str]
) -> Samples:
    if sheet is not None and ours and theirs:
        match = best_match(ours, theirs)
        if match is None:
            raise no_shared_id(ours[0], theirs[0], name, sheet.source)
        rows, sheet_rows = aligned(match, name, sheet.source, notes)
        return Samples(
            pd.Index(match.ours.values, dtype=object, name="sample")[rows],
            rows,
            sheet_rows,
            match.ours.column,
        )
    ids, owner = ours[:1], name
    if sheet is not None:
        lacking = sheet.source if ours else name
        if len(sheet) != count:
            raise InputError(
                f"{lacking} has no sample ids, so samples are matched by position, but {name} has {count:,} "
                f"and {sheet.source} has {len(sheet):,}. Add ids, or check --samples-in."
            )
        notes.append(f"{lacking} has no sample ids, so samples were matched by position.")
        ids, owner = (ids, name) if ours else (theirs[:1], sheet.source)
    # Counting from 1, as the user does. An empty id stands for its row.
    values = ids[0].values if ids else [str(row + 1) for row in range(count)]
    index = pd.Index(
        [value or f"row {row + 1}" for row, value in enumerate(values)], dtype=object, name="sample"
    )
    check_unique(index, owner)
    if ours and not names_ids(ours[0].name):
        notes.append(f"{name}: the column {ours[0].name!r} was taken as the sample ids.")
    return Samples(index, np.arange(count), np.arange(count), ours[0].column if ours else -1)


def _variables(table: Table, rows: Ints, request: Request, *, everything: bool) -> dict[str, Any]:
    """The variables asked for and, from a table that holds no features, the other columns too."""
    found = {}
    for j, name in enumerate(table.header):
        if name in request.variables:
            found[name] = table.variable(j, rows, categorical=name in request.categorical, strict=True)
        elif everything and name and name not in found:
            found[name] = table.variable(j, rows, categorical=names_ids(name))
    return found


def _table_features(
    table: Table, labels: list[int], variables: set[str], samples: Samples, request: Request
) -> pd.DataFrame:
    header, notes = table.header, request.notes
    usable = np.array([name not in variables for name in header])
    if repeated := [
        name for name in header if name in variables - set(request.variables) and not names_ids(name)
    ]:
        notes.append(f"{table.source}: not features, as the sample sheet has them too: {listing(repeated)}.")
    if aside := [header[j] or f"column {j + 1}" for j in labels if usable[j] and j != samples.id_column]:
        notes.append(f"{table.source}: set aside as annotation: {listing(aside)}.")
    usable[labels] = False
    for j in (j for j, name in enumerate(header) if not name):
        usable[j] &= not np.isnan(table.numbers[:, j]).all()
    columns = np.flatnonzero(usable)
    if len(columns) == 0:
        raise InputError(f"{table.source} has no numeric features. Check --separator and --decimal.")
    rows = slice(None) if len(samples.rows) == len(table) else samples.rows
    if (words := table.words[rows] & usable).any():
        i, j = np.unravel_index(words.argmax(), words.shape)
        raise table.not_a_number(int(samples.rows[i]), int(j))
    in_one_run = columns[-1] - columns[0] + 1 == len(columns)
    values = table.numbers[:, slice(columns[0], columns[-1] + 1) if in_one_run else columns][rows]
    return _frame(values, samples.ids, distinct([header[j] for j in columns], table.source, notes), notes)


def _source_features(source: Source, samples: Samples, notes: list[str]) -> pd.DataFrame | Matrix:
    values, whole = source.values, len(samples.rows) == source.values.shape[0]
    if not source.lazy:
        return _frame(values if whole else values[samples.rows], samples.ids, source.features, notes)
    values = values if whole else Part(values, samples.rows)
    return Matrix(values, source.features, samples.ids, True, tuple(notes))


def _frame(values: np.ndarray, samples: pd.Index, features: pd.Index, notes: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(values, samples, features, copy=False)
    frame.attrs["notes"] = list(notes)
    return frame
