"""Decide which axis of a table holds the samples: by ids and names, never by the shape."""

import re
from dataclasses import replace

from ..errors import InputError, listing
from ..problem.annotation import fields_among
from .ids import Ids, candidates, label_columns
from .names import names_features, names_samples
from .pairing import inner_matches, most_shared, whole_matches
from .source import Request
from .table import Table

_LENGTH = re.compile(r"((gene|effective|transcript|exon)[ _.]?)?length", re.IGNORECASE)
_COORDINATES = re.compile(r"start|end|stop|strand|\(?c\)?m", re.IGNORECASE)


def samples_in_rows(table: Table, request: Request, sheet_ids: list[Ids], wanted: list[str]) -> Table:
    """The table, transposed if need be. `wanted` are the variables that it must supply itself."""
    if table.known.genotypes:
        return table
    labels = label_columns(table, request, sheet_ids)
    row_labels = candidates(table, labels, request)
    axis, reason = request.samples_in, ""
    if axis is None:
        in_columns, reason = _evidence(table, row_labels, sheet_ids, wanted, request)
        axis = "columns" if in_columns else "rows"
    if reason:
        request.notes.append(f"{table.source}: the samples were taken to be in {axis}, {reason}.")
    if axis == "rows":
        return table
    return _transposed(table, labels, row_labels, sheet_ids, wanted, request.notes)


def _transposed(
    table: Table,
    labels: list[int],
    row_labels: list[Ids],
    sheet_ids: list[Ids],
    wanted: list[str],
    notes: list[str],
) -> Table:
    if not labels:
        raise InputError(f"{table.source} has no feature names. Add them as its first column.")
    # Feature names may well repeat, so the first column of them is preferred to a unique description.
    order = sorted(
        row_labels, key=lambda ids: (not set(wanted) & set(ids.values), ids.row_numbers, ids.column)
    )
    first, *others = order or [Ids("", table.column(labels[0]), labels[0])]
    names = first.values
    if others and names_features(others[0].name):  # cBioPortal has genes with only an Entrez id
        names = [name or substitute for name, substitute in zip(names, others[0].values, strict=True)]
    samples = {value for ids in sheet_ids for value in ids.values}
    labels = sorted({*labels, *(j for j in _places(table.header) if table.header[j] not in samples)})
    table.note_annotations([j for j in labels if j != first.column], notes)
    kept = sorted(set(range(len(table.header))) - set(labels))
    if not kept:
        raise InputError(f"{table.source} has no column of numbers. Check --separator and --decimal.")
    fields = [labels[k] for k in fields_among(table.header[j] for j in labels).values()]
    flags = [j for j, name in enumerate(table.header) if name in table.known.flags]
    about = table.frame([*(j for j in fields if j != first.column), *flags])
    # The transposed table's first column, the sample ids, is no feature and has no annotation.
    return replace(table.transposed(names, kept), about=about.reindex(range(-1, len(table))))


def _places(header: list[str]) -> list[int]:
    """The columns that say where each feature lies. Without a chromosome, "Start" and "POS" are samples."""
    found, fields = [j for j, name in enumerate(header) if _LENGTH.fullmatch(name)], fields_among(header)
    if "chromosome" in fields:
        found += [fields[field] for field in ("chromosome", "position") if field in fields]
        found += [j for j, name in enumerate(header) if _COORDINATES.fullmatch(name)]
    return found


def _evidence(
    table: Table, row_labels: list[Ids], sheet_ids: list[Ids], wanted: list[str], request: Request
) -> tuple[bool, str]:
    """Whether the samples are in columns, and why, unless that goes without saying."""
    corner, axes = row_labels[0].name if row_labels else "", (row_labels, [Ids("header", table.header)])
    down, across = (most_shared(whole_matches(axis, sheet_ids, request)) for axis in axes)
    if sheet_ids and 2 * max(down, across) < min(len(sheet_ids[0].values), *table.numbers.shape):
        inner = [most_shared(inner_matches(axis, sheet_ids, request)) for axis in axes]
        down, across = inner if max(inner) > 2 * max(down, across) else (down, across)
    if 10 * min(down, across) > max(down, across):
        if not (names_samples(corner) or names_features(corner)):
            raise InputError(
                f"{table.source} has the sample sheet's ids both in its header and in its first column. "
                "Say which are the samples: --samples-in rows or --samples-in columns."
            )
        return names_features(corner), f"as its first column is called {corner!r}"
    if across > down:
        return True, "which hold the sample sheet's ids"
    if down or set(wanted) & set(table.header):
        return False, ""
    if any(set(wanted) & set(ids.values) for ids in row_labels):
        return True, f"as {listing(wanted)} is among its rows"
    if names_features(corner) and not names_samples(corner):
        return True, f"as its first column is called {corner!r}"
    return False, "" if wanted or names_samples(corner) else "as nothing says otherwise"


def sheet_in_rows(sheet: Table, request: Request) -> Table:
    """A sample sheet, transposed if the variables are the names of its rows."""
    wanted = set(request.variables)
    if wanted & set(sheet.header) or not wanted & set(sheet.column(0)) or len(sheet.header) < 2:
        return sheet
    request.notes.append(
        f"{sheet.source}: the samples were taken to be in columns, as variables name its rows."
    )
    return sheet.transposed(sheet.column(0), list(range(1, len(sheet.header))))
