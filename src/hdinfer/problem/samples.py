"""Line up the per-sample inputs (outcome, covariates, clusters, strata, offset) with the rows of X."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Ints
from ..errors import InputError, listing
from .from_r import with_r_gaps
from .matching import among, check_unique, match_ids, row_numbers_error, shifted_by_one
from .matrix import Matrix, as_pandas, has_labels
from .spelling import with_one_spelling

_BY_POSITION = "pass plain arrays to match by position"
_LEVELS = ("y", "event", "covariates", "interact")  # whose words are no ids


class Samples:
    """Collects the inputs one by one, and tracks which samples have them all."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.complete: Bools = np.ones(len(matrix.samples), bool)
        self.notes = list(matrix.notes)
        self._borrowed: tuple[str, pd.Index] | None = None  # an input, and the ids that it lends to X
        self._numbered: dict[bool, str] = {}  # inputs with row numbers, by whether those are shuffled

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.complete)

    def vector(self, data: Any, what: str) -> np.ndarray:
        """One value per row of X."""
        return np.asarray(self.column(data, what))

    def column(self, data: Any, what: str) -> Any:
        """Like `vector`, but declared categories stay so."""
        columns = self.table(data, what)
        if len(columns) != 1:
            raise InputError(f"{what} has {len(columns)} columns. Give one value per sample.")
        return plain(next(iter(columns.values())))

    def table(self, data: Any, what: str) -> dict[str, Any]:
        """Named arrays with one value per row of X, matched by id if both sides have ids."""
        data = with_r_gaps(as_pandas(data))
        if isinstance(data, dict):
            return {str(name): self.vector(values, f"{what} {name}") for name, values in data.items()}
        if not isinstance(data, pd.Series | pd.DataFrame):
            return self._checked(_split(data, what), what, np.ones_like(self.complete))
        listed = np.ones_like(self.complete)
        # Row numbers in another order (a sorted or shuffled series) are labels too.
        numbered = has_labels(data) and self.matrix.framed and among(data.index, self.matrix.samples).all()
        if numbered or (self.matrix.labelled and (has_labels(data) or self._numbers_match(data))):
            data, listed = self._match(data, what)
        elif self.matrix.framed and _shifted_and_shuffled(self.matrix.samples, data.index):
            raise row_numbers_error(self.matrix.samples, data.index, ("X", what), _BY_POSITION)
        elif not self.matrix.labelled and len(data) == len(listed):
            self._check_row_numbers(data, what)
            data = self._in_borrowed_order(data, what) if has_labels(data) else data
        if isinstance(data, pd.Series):
            return self._checked({what if data.name is None else str(data.name): data.array}, what, listed)
        if not data.columns.is_unique:
            raise InputError(f"{what} repeats a column name. Give each column its own name.")
        return self._checked({str(name): data[name].array for name in data}, what, listed)

    def _check_row_numbers(self, data: Any, what: str) -> None:
        """Beside shuffled row numbers, 0, 1, 2, ... may be labels or no labels at all."""
        if not has_labels(data) or (data.index.dtype.kind in "iu" and set(data.index) == {*range(len(data))}):
            self._numbered[has_labels(data)] = what
        if len(self._numbered) == 2:
            raise InputError(
                f"X has no sample ids, and {self._numbered[True]} and {self._numbered[False]} have their row "
                f"numbers in different orders. Give X its ids, or {_BY_POSITION}."
            )

    def _in_borrowed_order(self, data: Any, what: str) -> Any:
        """X has no ids, so the first labelled input stands in its row order, and later ones follow that."""
        lender, ids = self._borrowed = self._borrowed or (what, data.index)
        if data.index.equals(ids):
            return data
        check_unique(data.index, what, _BY_POSITION)
        if len(absent := ids[~among(ids, data.index)]):
            raise InputError(
                f"X has no sample ids, and those of {lender} and {what} disagree: {what} lacks "
                f"{listing(absent)}. Give X its ids, or {_BY_POSITION}."
            )
        return data.reindex(ids)

    def _numbers_match(self, data: pd.Series | pd.DataFrame) -> bool:
        """Whether X is labelled by the row numbers of `data`, as after shuffling or filtering X alone."""
        samples = self.matrix.samples
        return samples.dtype.kind in "iu" and samples.is_unique and bool(samples.isin(data.index).all())

    def _match(self, data: Any, what: str) -> tuple[Any, Bools]:
        samples = self.matrix.samples
        check_unique(samples, "X", _BY_POSITION)
        check_unique(data.index, what, _BY_POSITION)
        listed = among(samples, data.index)
        if not listed.any() and self.matrix.features.isin(data.index).any():
            raise _transposed(f"The sample ids of {what} are the column names of X")
        if shifted_by_one(samples, data.index):
            raise row_numbers_error(samples, data.index, ("X", what), _BY_POSITION)
        # A sample that is left out already is not reported again.
        match_ids(samples[self.complete | listed], data.index, ("X", what), _BY_POSITION, self.notes)
        self.complete &= listed
        return data.reindex(samples), listed

    def _checked(self, columns: dict[str, Any], what: str, listed: Bools) -> dict[str, Any]:
        n, p = len(self.matrix.samples), len(self.matrix.features)
        for name, values in columns.items():
            if len(values) == p != n:
                raise _transposed(f"{what} has {p:,} values and X has {n:,} rows and {p:,} columns")
            if len(values) != n:
                raise InputError(f"{what} has {len(values):,} values but X has {n:,} rows. Give one per row.")
            values = columns[name] = _as_levels(values, name, self.notes) if what in _LEVELS else values
            missing = np.asarray(pd.isna(values)) & listed & self.complete
            if missing.any():
                ids = self.matrix.samples[missing]
                self.notes.append(f"Left out {_count(ids)} with {name} missing: {listing(ids)}.")
                self.complete &= ~missing
        return columns


def _as_levels(values: Any, name: str, notes: list[str]) -> Any:
    if hasattr(getattr(values.dtype, "pyarrow_dtype", None), "ordered"):  # Arrow's categorical
        return values.__arrow_array__().to_pandas().array
    if values.dtype.kind not in "OU" or isinstance(values, pd.Categorical):
        return values
    words = {each for each in values if isinstance(each, str)}
    alike = len({*map(str.casefold, words)}) < len(words)
    return with_one_spelling(np.asarray(values, object), name, notes) if alike else values


def _shifted_and_shuffled(ours: pd.Index, theirs: pd.Index) -> bool:
    """Row numbers from 0 and from 1 agree with the positions only while both are in order."""
    return shifted_by_one(ours, theirs) and any(
        (np.diff([int(str(label)) for label in ids]) != 1).any() for ids in (ours, theirs)
    )


def plain(values: Any) -> Any:
    return values if isinstance(values, pd.Categorical) else np.asarray(values)


def _split(data: Any, what: str) -> dict[str, Any]:
    if isinstance(data, pd.Categorical):
        return {what: data}
    try:
        values = np.asarray(data)
        if values.dtype.kind in "US" and not isinstance(data, np.ndarray):
            values = np.asarray(data, object)  # or a NaN among words would become the word "nan"
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length. Give one row per sample.") from error
    if np.ma.isMaskedArray(data):
        values = np.where(np.ma.getmaskarray(data), np.nan, values)
    if values.dtype.names:
        return {name: values[name] for name in values.dtype.names}
    if values.ndim == 1:
        return {what: values}
    if values.ndim == 2:
        return {f"{what}_{position}": column for position, column in enumerate(values.T)}
    raise InputError(f"{what} must hold one value per sample, not {data!r:.60}. Pass the values themselves.")


def _count(ids: pd.Index) -> str:
    return "1 sample" if len(ids) == 1 else f"{len(ids):,} samples"


def _transposed(evidence: str) -> InputError:
    return InputError(f"{evidence}, so X looks transposed. Samples go in rows: pass X.T.")
