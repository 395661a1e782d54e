"""What R's reticulate makes of missing values and Surv objects, and the text that it can take back."""

import sys
from typing import Any

import numpy as np
import pandas as pd

_MISSING_INTEGER = -(2**31)


def with_r_gaps(values: Any) -> Any:
    """Whole numbers arrive with the lowest 32-bit one for NA, and a vector of text with the word itself."""
    if isinstance(values, list):
        codes = (_MISSING_INTEGER, "NA") if "rpytools" in sys.modules else ()
        return [np.nan if each in codes else each for each in values] if codes else values
    kinds = [*values.dtypes] if isinstance(values, pd.DataFrame) else [getattr(values, "dtype", None)]
    if np.dtype(np.int32) not in kinds or not isinstance(values, pd.DataFrame | np.ndarray):
        return values
    if not np.any(gaps := np.asarray(values == _MISSING_INTEGER)):
        return values
    return values.mask(gaps) if isinstance(values, pd.DataFrame) else np.where(gaps, np.nan, values)


def with_plain_text[Table: (pd.DataFrame, pd.Series)](table: Table) -> Table:
    """Text as Python's objects, since pandas' own type reaches R as neither names nor a column."""
    if isinstance(table.index.dtype, pd.StringDtype):
        table = table.set_axis(table.index.astype(object))
    if isinstance(table, pd.DataFrame):
        texts = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.StringDtype)]
        return table.astype(dict.fromkeys(texts, object)) if texts else table
    return table


def from_surv(y: Any, entry: Any, notes: list[str]) -> tuple[Any, Any]:
    """R's Surv arrives as a bare matrix: any start, the time, and a status of 0 or 1."""
    if not isinstance(y, np.ndarray) or y.ndim != 2 or y.shape[1] not in (2, 3) or y.dtype.kind != "f":
        return y, entry
    *start, time, status = y.T
    if (
        not np.isin(status[~np.isnan(status)], (0, 1)).all()
        or len(np.unique(time)) < 4
        or (start and entry is not None)
    ):
        return y, entry
    notes.append(f"The columns of y were taken as {'start, ' * len(start)}time and status, as in R's Surv.")
    return (time, status), start[0] if start else entry
