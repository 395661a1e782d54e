"""What is known about the features beside their values: where they lie, and what they are called."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .matching import among
from .spelling import spelt

# Each field's headings, without case and punctuation. Earlier ones win.
_HEADINGS = {
    "chromosome": ("chromosome", "chrom", "chr", "chromosomename", "seqnames"),
    "position": ("position", "pos", "bp", "basepairlocation", "mapinfo", "start", "startposition"),
    "allele": ("allele", "countedallele", "counted", "effectallele", "a1"),
    "symbol": (
        *("symbol", "genesymbol", "genesymbols", "hugosymbol", "hgncsymbol", "prgenesymbol", "genename"),
        *("genenames", "externalgenename", "featurename", "gene", "genes", "pggenes"),
    ),
}
_REGION = re.compile(r"([\w.]+):(\d+)-(\d+)")
_UNKNOWN = ("", "na", "nan", "n/a", "null", ".", "-", "---", "-666")


def fields_among(headings: Iterable[object]) -> dict[str, int]:
    """The position of each field that these headings hold."""
    plain = [re.sub(r"[\W_]", "", str(heading).casefold()) for heading in headings]
    found = {
        field: [plain.index(name) for name in names if name in plain] for field, names in _HEADINGS.items()
    }
    return {field: places[0] for field, places in found.items() if places}


def chromosome_key(name: object) -> str:
    """The same for chr1 and 1, and for PLINK's 23 and X."""
    key = spelt(name).upper().removeprefix("CHR")
    return {"23": "X", "24": "Y", "26": "MT", "M": "MT"}.get(key, key)


def region_of(text: str) -> tuple[str, int, int] | None:
    """The parts of a region such as chr1:100-200. None if the text is no region."""
    parts = _REGION.fullmatch(text.replace(",", "").strip())
    return parts and (parts[1], int(parts[2]), int(parts[3]))


class Places:
    """Finds the features between two positions, ends included."""

    def __init__(self, known: pd.DataFrame, asker: str) -> None:
        if not {"chromosome", "position"} <= {*known}:
            raise InputError(
                f"{asker} needs the features' places. Give them with hd.prepare(X, annotation=...) or "
                "--annotation."
            )
        positions = known["position"].to_numpy(float, na_value=np.nan)
        codes, names = pd.factorize(known["chromosome"])
        order, keys = np.argsort(positions), np.array([*map(chromosome_key, names), ""], object)
        groups = pd.Series(order).groupby(keys[codes[order]])
        self._sorted = {key: (each.to_numpy(), positions[each]) for key, each in groups}

    def between(self, chromosome: object, first: float, last: float) -> np.ndarray:
        order, positions = self._sorted.get(chromosome_key(chromosome), np.zeros((2, 0), np.int64))
        return np.sort(order[np.searchsorted(positions, first) : np.searchsorted(positions, last, "right")])


def annotation_in(table: pd.DataFrame, features: pd.Index) -> pd.DataFrame:
    """The fields of a table that has one row for each feature."""
    fields = {}
    for field, j in fields_among(table.columns).items():
        column = table.iloc[:, j]
        values = _positions(column) if field == "position" else _texts(column, listed=field == "chromosome")
        # Symbols that are the features' own names add nothing.
        if not pd.isna(values).all() and not (field == "symbol" and (values == features).all()):
            fields[field] = pd.Series(values, features, dtype=values.dtype)
    return pd.DataFrame(fields, features)


def _texts(column: pd.Series, listed: bool) -> np.ndarray:
    """featureCounts lists a chromosome for each exon. Of `listed` values, the first serves."""
    codes, distinct = pd.factorize(column)
    texts = (
        spelt(value).split(";")[0].strip() if listed else spelt(value).strip() for value in distinct.tolist()
    )
    return np.array([*(None if text.lower() in _UNKNOWN else text for text in texts), None], object)[codes]


def _positions(column: pd.Series) -> Any:
    """Whole numbers, unless they are in another unit than bases."""
    if column.dtype.kind not in "fiu":
        column = column.astype(object).map(
            lambda cell: cell.partition(";")[0] if isinstance(cell, str) else cell
        )
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    known = (numbers >= 0) & (numbers < 2**53)
    numbers = np.where(known, numbers, 0)
    return (
        np.where(known, numbers, np.nan)
        if (numbers % 1).any()
        else pd.arrays.IntegerArray(numbers.astype(int), ~known)
    )


def with_table(known: pd.DataFrame, table: Any, source: str, notes: list[str]) -> pd.DataFrame:
    """Add a table of the user's, whose index or one of whose columns names the features, in any order."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("annotation must be a data frame. For a file, use hd.read(..., annotation=path).")
    ours, theirs = _shared_names(known, table, source)
    given = annotation_in(table, theirs)
    if given.columns.empty:
        raise InputError(f"{source} has no column to add. Head them {listing(_HEADINGS)}.")
    _check_positions(table, source)
    given = given[~given.reset_index().duplicated().to_numpy()]
    given = given[~given.index.duplicated(keep=False)]
    if len(lacking := known.index[~among(ours, given.index)]):
        notes.append(f"{source} has no row, or rows that disagree, for {listing(lacking)}.")
    both = given.reindex(ours, columns=list(_HEADINGS)).set_axis(known.index).astype(object)
    for field, values in known.astype(object).items():
        # Which allele was counted is a fact about the matrix, which knows it best.
        stands = values.notna() if field == "allele" else both[field].isna()
        both[field] = np.where(stands, values, both[field])
    return annotation_in(both, known.index)


def _shared_names(known: pd.DataFrame, table: pd.DataFrame, source: str) -> tuple[pd.Index, pd.Index]:
    """The spelling of our features, and the table's column, that agree most."""
    names = known.index.map(spelt)
    spellings = [names]
    if "allele" in known:  # a .raw file adds the counted allele to each variant's name
        pairs = zip(names, known["allele"], strict=True)
        spellings.append(pd.Index([name.rpartition(f"_{allele}")[0] or name for name, allele in pairs]))
    columns = [table.iloc[:, j] for j in range(table.shape[1])]
    if not isinstance(table.index, pd.RangeIndex):
        columns.insert(0, table.index)
    keys = (pd.Index([*map(spelt, column.tolist())], dtype=object) for column in columns)
    joins = ((ours, key) for key in keys for ours in spellings)
    ours, key = max(joins, key=lambda join: among(*join).sum(), default=(names, names[:0]))
    if not among(ours, key).any():
        raise InputError(
            f"{source} names none of the features, such as {listing(names, 3)}. Add them as a column."
        )
    return ours, key


def _check_positions(table: pd.DataFrame, source: str) -> None:
    if (j := fields_among(table.columns).get("position")) is not None:
        unread = _texts(table.iloc[:, j][pd.isna(_positions(table.iloc[:, j]))], listed=False)
        if words := [text for text in unread if text is not None]:
            raise InputError(f"{source}: the position {words[0]!r} is no number of 0 or more. Correct it.")


def packed(annotation: pd.DataFrame) -> str:
    """As text, since pandas copies, compares and saves whatever a data frame's attrs hold."""
    fields = {field: values.to_numpy(object, na_value=None).tolist() for field, values in annotation.items()}
    return json.dumps({"feature": annotation.index.map(str).tolist(), **fields}, default=int)


def unpacked(text: str, features: pd.Index) -> pd.DataFrame:
    """By name, as the frame's columns may have been chosen or reordered since."""
    table = pd.DataFrame(json.loads(text), dtype=object).drop_duplicates("feature").set_index("feature")
    return annotation_in(table.reindex(features.map(str)), features)
