"""Put a data file and a sample sheet together as features and variables."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import listing
from ..problem.matrix import Matrix
from ..problem.outcome import CASE_CODED
from . import plink
from .features import matrix_of, table_source
from .ids import candidates, label_columns, sheet_candidates
from .orientation import samples_in_rows, sheet_in_rows
from .pairing import by_ids, by_position, check_has_header
from .source import Request, Source
from .table import Table
from .variables import check_variables, variables_of, with_wanted_case


def assemble(data: Table | Source, sheet: Table | None, request: Request) -> tuple[Matrix, pd.DataFrame]:
    own = data if isinstance(data, Table) else data.samples
    check_variables([request.id_column] if request.id_column else [], own, sheet)
    wanted, sheet_ids, genotypes = list(request.variables), [], own is not None and own.known.genotypes
    for table in filter(None, (own, sheet)):
        if table.known.genotypes:
            plink.blank_pedigree(table)
    if sheet is not None:
        sheet = with_wanted_case(sheet_in_rows(sheet, request), wanted, request.notes)
        sheet = plink.with_missing_code(sheet, genotypes)
        sheet_ids = sheet_candidates(sheet, request.beside())
        wanted = [name for name in wanted if name not in sheet.header]
    labels, own_ids = [], []
    if isinstance(data, Table):
        data = samples_in_rows(data, request, sheet_ids, wanted)
        own = data = with_wanted_case(data, wanted, request.notes)
        labels = label_columns(data, request, sheet_ids)
        own_ids = candidates(data, labels, request)
    elif own is not None:
        own = with_wanted_case(own, wanted, request.notes)
        own_ids = candidates(own, sorted({0, *label_columns(own, replace(request, no_ids=True))}), request)
        own_ids.sort(key=lambda ids: ids.column > 0)  # the format says that the first column holds the ids
    check_has_header(sheet, sheet_ids, own_ids)
    check_variables(request.variables, own, sheet)

    name, count = (data.source, len(data)) if isinstance(data, Table) else (data.name, data.values.shape[0])
    if sheet is not None and own_ids and sheet_ids:
        samples = by_ids(name, own_ids, sheet, sheet_ids, request)
    else:
        samples = by_position(name, count, own_ids, sheet, sheet_ids, request)
    variables = {} if sheet is None else variables_of(sheet, samples.sheet_rows, set(sheet.header), request)
    case_coded = {} if sheet is None else plink.case_coded(sheet, variables, genotypes)
    if isinstance(data, Table):
        named = {*wanted, *filter(re.compile(data.known.variables).fullmatch, data.header)}
        others = {name: values for name, values in variables.items() if name not in named}
        taken = {*named, *_repeated_from_sheet(data, others, samples.rows, request)}
        variables |= variables_of(data, samples.rows, named - set(variables), request)
        aside = [j for j in labels if data.header[j] not in taken and j != samples.id_column]
        data.note_annotations(aside, request.notes)
        data = table_source(data, labels, taken, samples.rows, request)
    elif own is not None:
        variables |= variables_of(own, samples.rows, set(own.header) - set(variables), request)
    request.missing_codes.check_names(variables)
    frame = pd.DataFrame(variables, samples.ids)
    if case_coded:
        frame.attrs[CASE_CODED] = case_coded
    return matrix_of(data, samples.rows, samples.ids, request), frame


def _repeated_from_sheet(table: Table, variables: dict[str, Any], rows: Ints, request: Request) -> list[str]:
    """By their values too: a sheet's KRAS may be a mutation, and the matrix's KRAS a gene like any other."""
    repeated = [
        name
        for j, name in enumerate(table.header)
        if name in variables and variables[name].dtype.kind == "f"
        if np.allclose(table.numbers[rows, j], variables[name], rtol=1e-6, atol=0, equal_nan=True)
    ]
    if repeated:
        request.notes.append(f"{table.source}: no features, as the sheet has them: {listing(repeated)}.")
    return repeated
