"""A given covariance of the samples' background, lined up with the rows of X."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import InputError
from .matrix import has_labels
from .samples import Samples
from .storage import MOST_OF_BOTH


@dataclass(frozen=True, eq=False)
class Kinship:
    matrix: Floats
    places: Ints  # of each row of X in it
    shared: dict[bytes, Any] = field(default_factory=dict)  # work on it that other outcomes can use

    def among(self, rows: Ints) -> Floats:
        return self.matrix[np.ix_(self.places[rows], self.places[rows])]


def read_kinship(kinship: Any, samples: Samples) -> Kinship:
    """A sample that it lacks is left out."""
    if isinstance(kinship, Kinship):
        samples.complete &= kinship.places >= 0
        return kinship
    if np.ndim(kinship) != 2 or (count := len(kinship)) != np.shape(kinship)[1]:
        raise InputError(
            "kinship must be a square matrix, with a row and a column for each sample. For a file, use "
            "hd.read_kinship."
        )
    if count > MOST_OF_BOTH:
        raise InputError(f"kinship has {count:,} samples, and the limit is {MOST_OF_BOTH:,}. Give a subset.")
    places: Any = np.arange(count)
    if has_labels(kinship):
        ids, columns = kinship.index, kinship.columns.map(str)
        if columns.is_unique and ids.map(str).isin(columns).all():
            kinship = kinship.iloc[:, columns.get_indexer(ids.map(str))]
        places = pd.Series(places, ids)
    matrix = np.asarray(
        pd.DataFrame(kinship).apply(pd.to_numeric, errors="coerce")
        if np.asarray(kinship).dtype == object
        else kinship,
        float,
    )
    if not np.isfinite(matrix).all() or not np.allclose(matrix, matrix.T, atol=1e-4 * np.abs(matrix).max()):
        raise InputError(
            "kinship must be symmetric, with no missing values. Give the whole matrix, in one order."
        )
    if matrix.diagonal().mean() <= matrix.mean():
        raise InputError(
            "kinship is no larger on its diagonal than elsewhere. Give a covariance, not a distance."
        )
    return Kinship(
        matrix, np.nan_to_num(samples.vector(places, "kinship").astype(float), nan=-1).astype(np.int64)
    )
