"""Decide which axis of a table holds the samples: by ids and names, never by the shape."""

import re
from dataclasses import replace

from ..errors import InputError, listing
from ..problem.annotation import fields_among
from .ids import Ids, candidates, label_columns
from .matches import find_matches, most_shared
from .names import names_features, names_samples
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
    in_columns, reason = request.samples_in == "columns", ""
    if request.samples_in is None:
        in_columns, reason = _evidence(table, row_labels, sheet_ids, wanted, request)
    if reason:
        axis = "columns" if in_columns else "rows"
        request.notes.append(f"{table.source}: the samples were taken to be in {axis}, {reason}.")
    if not in_columns:
        return table
    if not labels:
        raise InputError(f"{table.source} has no feature names. Add them as its first column.")
    # Feature names may well repeat, so the first column of them is preferred to a unique description.
    row_labels.sort(key=lambda ids: ({*wanted}.isdisjoint(ids.values), ids.row_numbers, ids.column))
    first, *others = row_labels or [Ids("", table.column(labels[0]), labels[0])]
    names = first.values
    if others and names_features(others[0].name):  # cBioPortal has genes with only an Entrez id
        names = [name or substitute for name, substitute in zip(names, others[0].values, strict=True)]
    samples = {value for ids in sheet_ids for value in ids.values}
    labels = sorted({*labels, *(j for j in _places(table.header) if table.header[j] not in samples)})
    table.note_annotations([j for j in labels if j != first.column], request.notes)
    if not (kept := sorted({*range(len(table.header))} - {*labels})):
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
    corner = row_labels[0].name if row_labels else ""
    matches = find_matches([*row_labels, Ids("header", table.header)], sheet_ids, request.id_pattern)
    down = most_shared([match for match in matches if match.ours.column >= 0])
    across = most_shared([match for match in matches if match.ours.column < 0])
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
    request.notes.append(f"{sheet.source}: the samples are in columns, as variables name its rows.")
    return sheet.transposed(sheet.column(0), list(range(1, len(sheet.header))))
