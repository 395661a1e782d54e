"""The one mapping between the user's features and the columns that methods work on."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..core.arrays import Bools, Floats, Ints
from ..errors import InputError, nearest


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A *feature* is a column of the input. A constant one has no *column*, and copies share one."""

    names: pd.Index  # of every feature, in input order
    feature_of: Ints  # each column's first feature
    column_of: Ints  # each feature's column, or -1
    feature_scale: Floats  # the standard deviation, in the input's units, of what a feature's column holds
    sign: Floats  # -1 for a feature that is minus its column, else 1
    set_aside: dict[int, str]  # why a feature has no column of its own
    # A row for each feature, with whichever of chromosome, position, allele and symbol are known.
    annotation: pd.DataFrame = field(kw_only=True)

    # The features' own standard deviations, where the columns hold products or are centred within strata.
    own_scale: Floats | None = field(default=None, kw_only=True)

    feature_mean: Floats = field(
        default_factory=lambda: np.full(1, np.nan), kw_only=True
    )  # in the input's units

    @cached_property
    def binary(self) -> Bools:
        """The 0/1 features, which alone have the largest variance that their mean allows."""
        mean = self.feature_mean.clip(0, 1)
        return np.asarray(
            np.isclose(self.feature_sd, np.sqrt(mean * (1 - mean)), 1e-6, 0) & (self.feature_sd > 0)
        )

    @property
    def feature_sd(self) -> Floats:
        return self.feature_scale if self.own_scale is None else self.own_scale

    def feature_map(self) -> FeatureMap:
        """This part alone, of a subclass that holds the data too."""
        return FeatureMap(**{part.name: getattr(self, part.name) for part in fields(FeatureMap)})

    @property
    def scale(self) -> Floats:
        return self.feature_scale[self.feature_of]

    @cached_property
    def is_copy(self) -> Bools:
        return self.to_features(np.bincount(self.column_of + 1)[1:] > 1, False)

    def to_features(self, values: np.ndarray, fill: Any = np.nan) -> np.ndarray:
        """From a value for each column to one for each feature. Copies get the same."""
        return np.asarray(np.append(values, fill)[self.column_of])

    def status(self, of_columns: np.ndarray | None = None) -> np.ndarray:
        """Each feature's reason for being set aside, or else its column's status."""
        status = (
            np.full(len(self.names), "ok", object) if of_columns is None else self.to_features(of_columns)
        )
        status[list(self.set_aside)] = list(self.set_aside.values())
        return status

    def name(self, column: int) -> Hashable:
        name: Hashable = self.names[self.feature_of[column]]
        return name.item() if isinstance(name, np.generic) else name

    def features_in(self, columns: Ints) -> Ints:
        """The input positions of the features that these columns stand for, copies included."""
        return np.flatnonzero(np.isin(self.column_of, columns))

    def locate(self, features: Any) -> Ints:
        """The input positions of features given by name, or by a boolean mask, which may carry names."""
        if isinstance(features, pd.DataFrame) and features.shape[1] == 1:
            features = features.iloc[:, 0]
        if isinstance(features, Mapping) and infer_dtype(list(features.values())) == "boolean":
            features = pd.Series(features)
        if isinstance(features, pd.Series) and infer_dtype(features) == "boolean":
            features = features.astype("boolean").fillna(False).astype(bool)
            unlabelled = features.index.equals(pd.RangeIndex(len(self.names)))
            if not unlabelled or features.index.isin(self.names.to_flat_index()).all():
                return np.sort(self.locate(features[features].index))
        single = isinstance(features, str) or not isinstance(features, Iterable)
        wanted = pd.Index([features] if single else list(features), tupleize_cols=False)
        if wanted.dtype == bool and len(wanted) == len(self.names):
            return np.flatnonzero(wanted)
        positions = self.names.get_indexer(wanted).astype(np.int64)
        if (positions < 0).any():
            unknown = wanted[positions < 0].tolist()[0]
            raise InputError(f"X has no feature named {unknown!r}. {nearest(unknown, self.names)}")
        return positions

    def columns_for(self, positions: Ints) -> Ints:
        """The distinct columns of the features at these input positions, sorted."""
        columns = np.unique(self.column_of[positions])
        return columns[columns >= 0]
