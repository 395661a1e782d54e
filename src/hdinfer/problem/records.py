"""Several records of the outcome for one row of X, as for the plots of one variety in a field trial."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .matching import among
from .matrix import Matrix, has_labels
from .views import Submatrix


def by_record(matrix: Matrix, y: Any, variables: dict[str, Any]) -> tuple[Matrix, Any, dict[str, Any]]:
    """If y repeats ids of X, X gets a row for each record. Variables are given by record or by id."""
    ids = getattr(y[0] if isinstance(y, tuple) else y, "index", None)
    if not isinstance(ids, pd.Index) or ids.is_unique or not matrix.labelled:
        return matrix, y, variables
    rows = np.arange(len(ids))
    if not matrix.samples.equals(ids):
        if not matrix.samples.is_unique or not among(ids, matrix.samples).all():
            raise InputError(
                f"X needs one row for each id of y, such as {listing(ids.unique(), 3)}. Remove the records "
                "that it lacks."
            )
        rows = matrix.samples.get_indexer(ids)

    def lined_up(name: str, values: Any) -> Any:
        if not has_labels(values):
            return values
        values = values if values.index.equals(ids) or not values.index.is_unique else values.reindex(ids)
        if not values.index.equals(ids):
            raise InputError(
                f"{name} and y repeat their ids in different orders. Give the records in one order."
            )
        return values.reindex(columns=ids).to_numpy() if name == "kinship" else values.reset_index(drop=True)

    depth = None if matrix.depth is None else matrix.depth.iloc[rows]
    records = replace(matrix, values=Submatrix(matrix.values, rows), samples=ids, framed=False, depth=depth)
    y = tuple(lined_up("y", each) for each in y) if isinstance(y, tuple) else lined_up("y", y)
    return records, y, {name: lined_up(name, values) for name, values in variables.items()}
