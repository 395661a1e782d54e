"""Put a data file and a sample sheet together as features and variables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError, listing, nearest
from ..problem.matching import check_unique
from ..problem.matrix import Matrix
from ..problem.views import Submatrix
from .ids import NAME_THE_IDS, Ids, Match, aligned, best_match, candidates, label_columns, sheet_candidates
from .names import distinct, names_ids
from .orientation import samples_in_rows, sheet_in_rows
from .source import Request, Source
from .table import Table, columns_of
from .variables import check_variables, variables_of, with_wanted_case


class SampleRows(NamedTuple):
    ids: pd.Index
    rows: Ints  # in the data
    sheet_rows: Ints
    id_column: int  # in the data, or -1


def assemble(
    data: Table | Source, sheet: Table | None, request: Request
) -> tuple[pd.DataFrame | Matrix, pd.DataFrame]:
    own = data if isinstance(data, Table) else data.samples
    _check_id_column(request, own, sheet)
    wanted, sheet_ids = list(request.variables), []
    if sheet is not None:
        sheet = with_wanted_case(sheet_in_rows(sheet, request), wanted, request.notes)
        sheet_ids = sheet_candidates(sheet, request)
        wanted = [name for name in wanted if name not in sheet.header]
    if isinstance(data, Table):
        own = data = with_wanted_case(
            samples_in_rows(data, request, sheet_ids, wanted), wanted, request.notes
        )
    elif own is not None:
        own = with_wanted_case(own, wanted, request.notes)
    check_variables(request, own, sheet)
    labels = [] if own is None else label_columns(own, request, sheet_ids)
    own_ids = [] if own is None else candidates(own, labels, request)
    if isinstance(data, Source) and own is not None and request.id_column not in own.header:
        own_ids = [Ids(own.header[0], own.column(0), 0), *(ids for ids in own_ids if ids.column)]

    name, count = (data.source, len(data)) if isinstance(data, Table) else (data.name, data.values.shape[0])
    samples = _sample_rows(name, count, own_ids, sheet, sheet_ids, request.notes)
    variables: dict[str, Any] = {}
    if sheet is not None:
        variables = variables_of(sheet, samples.sheet_rows, set(sheet.header), request)
    if isinstance(data, Table):
        taken = {*wanted, *_repeated_from_sheet(data, variables, samples.rows, request)}
        variables |= variables_of(data, samples.rows, set(wanted), request)
        return _table_features(data, labels, taken, samples, request), pd.DataFrame(variables, samples.ids)
    if data.missing_code is not None:
        _blank(variables, data.missing_code, request.notes)
    if own is not None:
        variables |= variables_of(own, samples.rows, set(own.header) - set(variables), request)
    return _source_features(data, samples, request.notes), pd.DataFrame(variables, samples.ids)


def _repeated_from_sheet(table: Table, variables: dict[str, Any], rows: Ints, request: Request) -> list[str]:
    """By their values too: a sheet's KRAS may be a mutation, and the matrix's KRAS a gene like any other."""
    repeated = [
        name
        for j, name in enumerate(table.header)
        if name in variables and variables[name].dtype.kind == "f"
        if np.allclose(table.numbers[rows, j], variables[name], rtol=1e-6, atol=0, equal_nan=True)
    ]
    if repeated:
        request.notes.append(
            f"{table.source}: not features, as the sample sheet has them: {listing(repeated)}."
        )
    return repeated


def _blank(variables: dict[str, Any], code: float, notes: list[str]) -> None:
    for name, values in variables.items():
        if values.dtype.kind == "f" and (values == code).any():
            variables[name] = np.where(values == code, np.nan, values)
            notes.append(f"In {name}, {code:g} was read as missing, as the matrix's format has it.")


def _check_id_column(request: Request, *tables: Table | None) -> None:
    known = [name for table in tables if table is not None for name in table.header]
    if request.id_column is not None and request.id_column not in known:
        raise InputError(f"There is no column {request.id_column!r}. {nearest(request.id_column, known)}")


def _sample_rows(
    name: str, count: int, ours: list[Ids], sheet: Table | None, theirs: list[Ids], notes: list[str]
) -> SampleRows:
    if sheet is not None and ours and theirs:
        match = best_match(ours, theirs) or Match(ours[0], theirs[0], shared=0, loosely=False)
        sheet_rows = aligned(match, name, sheet.source, notes)
        rows = np.flatnonzero(sheet_rows >= 0)
        index = pd.Index(match.ours.values, dtype=object, name="sample")
        return SampleRows(index[rows], rows, sheet_rows[rows], match.ours.column)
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
    values = [value or f"row {row + 1}" for row, value in enumerate(values)]
    index = pd.Index(values, dtype=object, name="sample")
    check_unique(index, owner, NAME_THE_IDS)
    if ours and not names_ids(ours[0].name):
        notes.append(f"{name}: the column {ours[0].name!r} was taken as the sample ids.")
    return SampleRows(index, np.arange(count), np.arange(count), ours[0].column if ours else -1)


def _table_features(
    table: Table, labels: list[int], taken: set[str], samples: SampleRows, request: Request
) -> pd.DataFrame:
    header, notes = table.header, request.notes
    usable = np.array([name not in taken for name in header])
    table.note_annotations([j for j in labels if usable[j] and j != samples.id_column], notes)
    usable[labels] = False
    for j in (j for j, name in enumerate(header) if not name):
        usable[j] &= not np.isnan(table.numbers[:, j]).all()
    columns = np.flatnonzero(usable).tolist()
    if len(columns) == 0:
        raise InputError(f"{table.source} has no numeric features. Check --separator and --decimal.")
    table.check_numbers(samples.rows, usable)
    rows = slice(None) if len(samples.rows) == len(table) else samples.rows  # a slice makes no copy
    values = columns_of(table.numbers, columns)[rows]
    return _frame(values, samples.ids, distinct([header[j] for j in columns], table.source, notes), notes)


def _source_features(source: Source, samples: SampleRows, notes: list[str]) -> pd.DataFrame | Matrix:
    values, whole = source.values, len(samples.rows) == source.values.shape[0]
    if not source.lazy:
        return _frame(values if whole else values[samples.rows], samples.ids, source.features, notes)
    values = values if whole else Submatrix(values, samples.rows)
    return Matrix(values, source.features, samples.ids, True, tuple(notes))


def _frame(values: np.ndarray, samples: pd.Index, features: pd.Index, notes: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(values, samples, features, copy=False)
    frame.attrs["notes"] = list(notes)
    return frame
