"""Decide which axis of a table holds the samples: by ids and names, never by the shape."""

from ..errors import InputError, listing
from .ids import Ids, best_match, candidates, label_columns
from .names import names_features, names_samples
from .source import Request
from .table import Table


def samples_in_rows(table: Table, request: Request, sheet_ids: list[Ids], wanted: list[str]) -> Table:
    """The table, transposed if need be. `wanted` are the variables that it must supply itself."""
    labels = label_columns(table, request, sheet_ids)
    row_labels = candidates(table, labels, request)
    axis, reason = request.samples_in, ""
    if axis is None:
        in_columns, reason = _evidence(table, row_labels, sheet_ids, wanted)
        axis = "columns" if in_columns else "rows"
    if reason:
        request.notes.append(f"{table.source}: the samples were taken to be in {axis}, {reason}.")
    if axis == "rows":
        return table
    holding = [ids for ids in row_labels if set(wanted) & set(ids.values)]
    # Feature names may well repeat, so the first column of them is preferred to a unique description.
    first = sorted(row_labels, key=lambda ids: (ids.row_numbers, ids.column))
    if not first and not labels:
        raise InputError(f"{table.source} has no feature names. Add them as its first column.")
    names = (holding or first)[0].column if first else labels[0]
    table.note_annotations([j for j in labels if j != names], request.notes)
    kept = sorted(set(range(len(table.header))) - set(labels))
    if not kept:
        raise InputError(f"{table.source} has no column of numbers. Check --separator and --decimal.")
    return table.transposed(names, kept)


def _evidence(
    table: Table, row_labels: list[Ids], sheet_ids: list[Ids], wanted: list[str]
) -> tuple[bool, str]:
    """Whether the samples are in columns, and why, unless that goes without saying."""
    corner = row_labels[0].name if row_labels else ""
    matches = best_match(row_labels, sheet_ids), best_match([Ids("header", table.header)], sheet_ids)
    down, across = (match.shared if match else 0 for match in matches)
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
    return sheet.transposed(0, list(range(1, len(sheet.header))))
