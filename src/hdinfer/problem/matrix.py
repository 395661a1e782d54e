"""The user's feature matrix, whatever its type, read a block of features at a time."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .annotation import annotation_in, packed, unpacked
from .depth import DEPTH, depth_of, packed_depth
from .from_r import with_r_gaps
from .views import dense


class Preparation(NamedTuple):
    """What one call of `prepare` did, in this order. The counts are of features, unless they say."""

    given: int
    transform: str | None
    prevalence: float | None
    rare: int  # below the prevalence
    incomplete: int  # dropped for their missing values
    top: int | None  # None if there were no more than that
    imputed_values: int
    imputed_share: float  # of all kept values
    strata: int = 0  # within which the features were standardised
    least_share: float = 0.0  # that stands for a zero in log ratios
    # For cpm and clr, as JSON: the features in each total, and whether each is in the centre of the log
    # ratios
    parts: str = ""
    as_given: bool = False  # the user's word that what looks like codes or raw counts is to be analysed so


@dataclass(frozen=True)
class Matrix:
    values: Any  # (samples, features); supports values[:, start:stop]
    features: pd.Index
    samples: pd.Index
    framed: bool  # whether `samples` came with the data, so that other inputs can be matched to it
    notes: tuple[str, ...] = ()  # what reading and preparation assumed or left out
    independent: bool = False  # the user's word that look-alike samples are different subjects
    annotation: pd.DataFrame | None = None  # a row for each feature
    preparation: tuple[Preparation, ...] = ()
    unmatched: int = 0  # samples that reading left out, for having no row in the sample sheet
    depth: pd.DataFrame | None = None  # of each sample, before a transform divided by it

    @property
    def labelled(self) -> bool:
        return self.framed and not self.samples.equals(pd.RangeIndex(len(self.samples)))

    @property
    def as_given(self) -> bool:
        return any(step.as_given for step in self.preparation)

    def block(self, features: slice) -> np.ndarray:
        return dense(self.values[:, features])

    def known(self) -> pd.DataFrame:
        """The annotation, without columns if there is none."""
        return pd.DataFrame(index=self.features) if self.annotation is None else self.annotation

    def frame(self) -> pd.DataFrame:
        """For values in memory. The frame's attrs carry the rest back to `as_matrix`."""
        frame = pd.DataFrame(self.values, self.samples, self.features, copy=False)
        frame.attrs["notes"] = list(self.notes)
        if self.independent:
            frame.attrs["independent"] = True
        if self.preparation:
            frame.attrs["preparation"] = [list(step) for step in self.preparation]
        if self.unmatched:
            frame.attrs["unmatched"] = self.unmatched
        if len(self.known().columns):
            frame.attrs["annotation"] = packed(self.known())
        if self.depth is not None:
            frame.attrs[DEPTH] = packed_depth(self.depth)
        return frame


def as_pandas(data: Any) -> Any:
    """Polars frames and series as their pandas equivalents; anything else unchanged."""
    if type(data).__module__.partition(".")[0] != "polars":
        return data
    if hasattr(data, "collect"):  # a LazyFrame
        data = data.collect()
    if hasattr(data, "columns"):
        return pd.DataFrame({name: as_pandas(data[name]) for name in data.columns})
    if type(data.dtype).__name__ == "Enum":
        return pd.Categorical(data.to_numpy(), list(data.dtype.categories), ordered=True)
    return data.to_numpy()


def has_labels(data: Any) -> bool:
    """Whether a pandas object is indexed by something other than 0, 1, 2, ..."""
    return isinstance(data, pd.Series | pd.DataFrame) and not data.index.equals(pd.RangeIndex(len(data)))


def as_matrix(X: Any) -> Matrix:
    """Accept an array, a sparse matrix, a pandas or polars frame, or an AnnData object."""
    X = as_pandas(X)
    X = X if isinstance(X, list) else with_r_gaps(X)
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, Matrix):
        matrix = X
    elif isinstance(X, pd.DataFrame):
        notes, independent = tuple(X.attrs.get("notes", ())), X.attrs.get("independent") is True
        features = X.columns.to_flat_index()
        annotation = unpacked(X.attrs["annotation"], features) if "annotation" in X.attrs else None
        history = tuple(Preparation(*step) for step in X.attrs.get("preparation", ()))
        about = notes, independent, annotation, history, X.attrs.get("unmatched", 0)
        matrix = Matrix(_frame_values(X), features, X.index, True, *about, depth_of(X))
    elif hasattr(X, "obs_names"):
        if (values := X.X) is None:
            raise InputError("The AnnData object has no X. Pass a layer, as in adata.to_df(layer).")
        values = _array_values(values.to_memory() if hasattr(values, "to_memory") else values)  # if backed
        matrix = Matrix(values, X.var_names, X.obs_names, True, annotation=annotation_in(X.var, X.var_names))
    else:
        values = _array_values(X)
        matrix = Matrix(values, pd.RangeIndex(values.shape[1]), pd.RangeIndex(values.shape[0]), False)
    if len(matrix.features) == 0:
        raise InputError("X has no features. Give a matrix with samples in rows and features in columns.")
    if not matrix.features.is_unique:
        repeated = matrix.features[matrix.features.duplicated()].unique()
        raise InputError(f"X repeats the feature names {listing(repeated)}. Give each column its own name.")
    return matrix


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    kinds = set(frame.dtypes)
    if all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds):
        return frame.to_numpy()
    suspects = [position for position, kind in enumerate(frame.dtypes) if kind.kind not in "fiub"]
    text = [frame.columns[position] for position in suspects if not _holds_numbers(frame.iloc[:, position])]
    if text:
        raise InputError(
            f"These features are not numeric: {listing(text)}. "
            "Pass text columns as covariates, which are dummy coded, or drop them."
        )
    return frame.to_numpy(np.float64, na_value=np.nan)


def _holds_numbers(column: pd.Series) -> bool:
    numeric = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")
    return pd.api.types.infer_dtype(column) in numeric


def _array_values(X: Any) -> Any:
    if hasattr(X, "tocsc"):
        return X.tocsc()
    try:
        values = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Give every sample every feature.") from error
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2:
        raise InputError(
            f"X has {values.ndim} dimensions. Give a matrix with samples in rows and features in columns."
        )
    return values if values.dtype.kind in "fiub" else _frame_values(pd.DataFrame(values))
