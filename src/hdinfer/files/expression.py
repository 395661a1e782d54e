"""The text formats of expression studies: GCT and GEO series matrices."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..problem.annotation import fields_among
from .codes import FEATURES
from .known import Known
from .rows import Row, rows_of
from .source import Request, Source
from .table import Table, frame_table
from .text_table import text_table

type Fields = list[tuple[str, list[str]]]  # each a name, and its value for every sample

_MOST_CHARACTERISTICS = 2**23  # samples times keys
_GCT_MISSING = -666  # in version 1.3 only: older arrays have real values as low
_GEO_TAG = re.compile(r'"?!(Series|Sample|Platform|series_matrix)_')
_ACCESSION = "!Sample_geo_accession"
_ABOUT_SAMPLES = ("!Sample_title", "!Sample_source_name", "!Sample_characteristics")
_KEPT = (*_ABOUT_SAMPLES, _ACCESSION)
_TABLE_BEGIN, _TABLE_END = "!series_matrix_table_begin", "!series_matrix_table_end"


def read_gct(path: Path, lines: list[str], request: Request) -> Source:
    """Versions 1.2 and 1.3. The latter has any number of annotations, for features and for samples."""
    name, rows = path.name, rows_of(lines, "\t", path.name)
    sizes = " ".join(rows[1].cells).split() if len(rows) > 3 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() and len(size) < 12 for size in sizes):
        raise InputError(f"{name}, line 2: a GCT file gives its counts of rows and columns here. Add them.")
    p, n, feature_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    header, first = rows[2].trimmed, 1 + feature_fields
    found = len(rows) - 3 - sample_fields, len(header) - first
    if found != (p, n):
        raise InputError(
            f"{name} promises {p:,} features and {n:,} samples on line 2, but holds {found[0]:,} and "
            f"{found[1]:,}. If the file is complete, correct that line."
        )
    about = [row.fitted(len(header)).cells for row in rows[3 : 3 + sample_fields]]
    fields = [(cells[0], cells[first:]) for cells in about]
    source = _source(name, header, first, rows[3 + sample_fields :], fields, request)
    if source.samples is None or rows[0].cell(0) != "#1.3":
        return source
    if (gaps := source.values == _GCT_MISSING).any():
        source.values[gaps] = np.nan
        request.notes.append(f"{name}: {gaps.sum():,} values of {_GCT_MISSING} were read as missing.")
    return replace(source, samples=replace(source.samples, known=Known(variable_codes=(str(_GCT_MISSING),))))


def read_geo(path: Path, lines: list[str], request: Request) -> Source | Table:
    """As a sample sheet, it gives the characteristics alone: the matrix was published in another file."""
    name, rows = path.name, rows_of(_without_prose(lines, not request.sample_sheet), "\t", path.name)
    marks = [row.cell(0) for row in rows]
    for mark in [_ACCESSION] if request.sample_sheet else [_TABLE_END, _TABLE_BEGIN]:
        if mark not in marks:
            raise InputError(f"{name} ends before the line {mark}. Download the series matrix again.")
    about = [row for row in rows if row.text.startswith(_ABOUT_SAMPLES)]
    if request.sample_sheet:
        ids = rows[marks.index(_ACCESSION)].trimmed[1:]
        return _sample_table(name, ids, _characteristics(about, len(ids)))
    if len(table := rows[marks.index(_TABLE_BEGIN) + 1 : marks.index(_TABLE_END)]) < 2:
        raise InputError(
            f"{name} holds no measurements, as is usual for sequencing studies. "
            "Give the series' supplementary matrix as the data, and this file as --pheno."
        )
    header = table[0].trimmed
    return _source(name, header, 1, table[1:], _characteristics(about, len(header) - 1), request)


def _without_prose(lines: list[str], with_table: bool) -> list[str]:
    """GEO's free text can hold line breaks, and quotation marks that are never closed."""
    top, last = next((i for i, line in enumerate(lines) if _TABLE_BEGIN in line[:30]), len(lines)), 0
    for position, line in enumerate(lines[:top]):
        if _GEO_TAG.match(line):
            last = position
        elif line:
            lines[last], lines[position] = f"{lines[last]} {line}", ""
    unquoted = (line.replace('"', "") for line in lines[:top])
    lines[:top] = [line if line.startswith(_KEPT) else "" for line in unquoted]
    return lines if with_table else lines[:top]


def _characteristics(rows: list[Row], n: int) -> Fields:
    """Cells read "key: value". A sample that lacks a key has its later ones a line higher, so keys decide."""
    fields: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        label, *cells = row.fitted(n + 1).cells
        label = label.removeprefix("!Sample_")
        for i, cell in enumerate(cells):
            key, colon, value = cell.partition(":")
            if not (colon and label.startswith("characteristics")):
                key, value = label.removesuffix("_ch1"), cell
            elif not label.endswith("ch1"):
                key = f"{key.strip()} ({label.rpartition('_')[2]})"
            if value.strip():
                fields[key.strip()][i].append(value.strip())
        if len(fields) * n > _MOST_CHARACTERISTICS:
            raise InputError(f"Line {row.line} has too many distinct sample characteristics. Remove it.")
    return [(key, ["; ".join(found.get(i, ())) for i in range(n)]) for key, found in fields.items()]


def _source(
    name: str, header: list[str], first: int, rows: list[Row], fields: Fields, request: Request
) -> Source:
    """Features in rows, with the samples from column `first` on."""
    if not rows or len(header) <= first:
        raise InputError(f"{name} holds no measurements. It needs samples in columns, and features in rows.")
    table = text_table(header, rows, request.notes, request.decimal)
    table.note_annotations(range(1, first), request.notes)
    table.check_numbers(slice(first, None), request.missing_codes.of(FEATURES))
    about = table.frame(range(1, first))
    if "symbol" not in fields_among(about.columns):
        about = about.rename(columns=lambda name: "symbol" if name.lower() == "description" else name)
    samples = _sample_table(name, header[first:], fields)
    return Source(name, table.numbers[:, first:].T, table.column(0), samples, about)


def _sample_table(name: str, ids: list[str], fields: Fields) -> Table:
    header = ["sample" if "sample" not in dict(fields) else "id", *(key for key, _ in fields)]
    cells = zip(ids, *(values for _, values in fields), strict=True)
    return frame_table(pd.DataFrame(list(cells), columns=header), name)
