"""Square matrices as PLINK, GCTA and GEMMA write them: kinship, and the correlations of variants."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from .atomic import FilePath
from .cells import is_number
from .formats import load
from .opening import read_lines, reading, unpacked
from .source import Request
from .table import Table


def read_kinship(path: FilePath) -> pd.DataFrame:
    """Read a matrix for the option `kinship`.

    It may be GCTA's .grm.bin or .grm.gz, or PLINK's .rel, .rel.bin or .king, each beside its .id file. It may
    also be a table with the ids in its header and its first column, or bare numbers in the order of X, as
    from GEMMA.
    """
    with reading(path) as path:
        stem = path.with_suffix("") if path.suffix.lower() == ".bin" else unpacked(path)
        listed = next(filter(Path.is_file, (Path(f"{stem}{end}") for end in (".id", ".vars"))), None)
        if listed is None and stem.suffix in (".grm", ".rel", ".king"):
            raise InputError(f"{stem.name}.id is missing. Put it in the folder of {path.name}.")
        ids = None if listed is None else _ids(listed)
        if path.suffix.lower() == ".bin" and ids is not None:
            single = path.stat().st_size in (4 * len(ids) ** 2, 2 * len(ids) * (len(ids) + 1))
            values = np.fromfile(path, "<f4" if single else "<f8").astype(float)
        else:
            lines = [line for line in read_lines(path) if line.strip()]
            first = "".join(lines[:1]).split()
            if ids is None and not (0 < len(lines) == len(first) and all(map(is_number, first))):
                return _named(load(path, Request()), path)
            cells = (line.split()[3:] if stem.suffix == ".grm" else line.split() for line in lines)
            values = np.concatenate([np.array(row, float) for row in cells])
        count = int(np.sqrt(len(values))) if ids is None else len(ids)
        matrix = _square(values, count, path, king=stem.suffix == ".king")
    return pd.DataFrame(matrix, ids, ids)


def _ids(path: Path) -> pd.Index:
    rows = [line.split() for line in read_lines(path) if line.strip()]
    header = rows.pop(0) if rows[0][0].startswith("#") else ["FID", "IID"][-len(rows[0]) :]
    ids = [row[header[0].endswith("FID")] for row in rows]
    return pd.Index(ids if len({*ids}) == len(ids) else ["_".join(row[:2]) for row in rows], dtype=object)


def _square(values: np.ndarray, count: int, path: Path, king: bool) -> np.ndarray:
    """From all the cells, or from the lower triangle. KING's has no diagonal, which is a half."""
    matrix = np.eye(count) / 2
    if len(values) == count**2:
        matrix = values.reshape(count, count)
        if np.triu(matrix, 1).any():
            return matrix
    elif len(values) == count * (count + 1 - 2 * king) // 2:
        matrix[np.tril_indices(count, -king)] = values
    else:
        raise InputError(f"{path.name} has the wrong size for {count:,} samples. Use its own .id file.")
    return np.asarray(matrix + np.tril(matrix, -1).T)


def _named(table: object, path: Path) -> pd.DataFrame:
    if not isinstance(table, Table) or len(own := np.flatnonzero(~table.annotations())) < len(table):
        raise InputError(f"{path.name} is no square matrix. Give one, with ids in its header and a column.")
    own = own[-len(table) :]  # ids may be numbers
    table.check_numbers(own)
    names, labels = [table.header[j] for j in own], sorted({*range(len(table.header))} - {*own})
    return pd.DataFrame(table.numbers[:, own], table.column(labels[0]) if labels else names, names)
