"""Explicit, recorded preparation of the features. It never sees the outcome, so it cannot bias a test."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.blocks import Runner, cached_spans
from ..errors import InputError, check_choice, check_count, listing
from .imputation import Fills, impute
from .matrix import Matrix, as_matrix
from .views import Submatrix

Transform = Literal["log", "log1p", "rank"]
_TRANSFORMS = {
    "log": "Features were transformed to log2(x).",
    "log1p": "Features were transformed to log2(x + 1).",
    "rank": "Features were transformed to normal scores of their ranks.",
}


def prepare(
    X: Any,
    *,
    transform: Transform | None = None,
    top: int | None = None,
    missing: Literal["impute", "drop"] | None = None,
    independent: bool = False,
    threads: int | None = None,
    client: Any = None,
    memory: int | str | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    progress: bool | None = None,
) -> pd.DataFrame | Matrix:
    """Transform, filter and complete the features, and record it for the result's notes.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Matrix
        Samples in rows. It is left unchanged.
    transform : {"log", "log1p", "rank"}, optional
        log2(x), log2(x + 1), or the normal scores of each feature's ranks (Blom's, ties averaged).
    top : int, optional
        Keep this many features, those with the largest variance: after a log, but before ranks, which
        all have the same variance. They stay in their order.
    missing : {"impute", "drop"}, optional
        Predict each missing or infinite value from its feature's neighbours among the kept features,
        after the transform, or drop the features that have any.
    independent : bool
        Declare that samples with the same or nearly the same features are different subjects. Otherwise
        the methods take them for repeated entries of one sample.
    threads, client, memory, device, progress
        For the imputation, as in `mnr`.

    Returns
    -------
    pandas.DataFrame or Matrix
        A `Matrix`, computed block by block when a method reads it, if X is sparse or is read from disk.
    """
    if transform is not None:
        check_choice("transform", transform, _TRANSFORMS)
    if missing is not None:
        check_choice("missing", missing, ("impute", "drop"))
    if top is not None:
        check_count("top", top)
    if not isinstance(independent, bool | np.bool_):
        raise InputError(f"independent is {independent!r}. Give True or False.")
    runner = Runner(threads, client, progress, device)
    matrix = as_matrix(X)
    n, names, notes = len(matrix.samples), matrix.features, list(matrix.notes)
    if n == 0:
        raise InputError("X has no samples. Give a matrix with samples in rows and features in columns.")
    gaps, spread = _survey(matrix, transform)
    if transform:
        notes.append(_TRANSFORMS[transform])
    dropped = gaps >= {"drop": 1, "impute": n, None: n + 1}[missing]
    if dropped.all():
        raise InputError(
            'Every feature has missing values, so none is left. Check X, or use missing="impute".'
        )
    if dropped.any():
        why = "missing values" if missing == "drop" else "no values"
        notes.append(
            f"Dropped {dropped.sum():,} of the features for having {why}: {listing(names[dropped])}."
        )
    kept = np.flatnonzero(~dropped)
    if top is not None and top < len(kept):
        notes.append(f"Kept the {top:,} most variable of {len(kept):,} features.")
        # Rounding, then names for the ties, keep the choice independent of the order of rows and columns.
        mantissa, exponent = np.frexp(spread[kept])
        order = np.lexsort((names[kept].to_numpy(str), -np.ldexp(mantissa.round(10), exponent)))
        kept = np.sort(kept[order[:top]])
    values = _Prepared(Submatrix(matrix.values, None, kept), transform)
    if missing == "impute" and gaps[kept].any():
        count = gaps[kept].sum()
        notes.append(
            f"Imputed {count:,} of the values ({100 * count / (n * len(kept)):.2g}%), in "
            f"{np.count_nonzero(gaps[kept]):,} of the features, by regression on each feature's neighbours, "
            "without the outcome."
        )
        with runner.session() as running:
            fills = impute(Matrix(values, names[kept], matrix.samples, False), gaps[kept], running, memory)
        values = replace(values, fills=fills)
    if independent and not matrix.independent:
        notes.append("Any samples with look-alike features were declared to be different subjects.")
    independent = bool(independent) or matrix.independent

    if isinstance(X, Matrix | np.memmap) or not isinstance(matrix.values, np.ndarray):
        return Matrix(values, names[kept], matrix.samples, matrix.framed, tuple(notes), independent)
    whole = np.empty(values.shape, order="F")
    for span in cached_spans(len(kept), n):
        whole[:, span] = values[:, span]
    frame = pd.DataFrame(whole, matrix.samples, names[kept], copy=False)
    frame.attrs["notes"] = notes
    if independent:
        frame.attrs["independent"] = True
    return frame


@dataclass(frozen=True, eq=False)
class _Prepared:
    values: Submatrix
    transform: Transform | None
    fills: Fills | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __getitem__(self, index: tuple[slice, slice]) -> Floats:
        block = _transformed(_with_gaps(self.values[:, index[1]]), self.transform)
        if self.fills is not None:
            block = self.fills.complete(block, index[1])
        return block[index[0]]


def _survey(matrix: Matrix, transform: Transform | None) -> tuple[np.ndarray, Floats]:
    """Each feature's count of missing values, and the standard deviation of the others."""
    n, p = len(matrix.samples), len(matrix.features)
    gaps, spread = np.empty(p, np.int64), np.empty(p)
    for span in cached_spans(p, n):
        block = _with_gaps(matrix.block(span))
        if transform in ("log", "log1p"):
            _check_domain(block, transform, matrix, span.start)
            block = _transformed(block, transform)
        gaps[span] = np.isnan(block).sum(axis=0)
        deviations = np.nan_to_num(block - _means(block), copy=False)
        unit = np.maximum(np.abs(deviations).max(axis=0), np.finfo(float).tiny)  # squares must not overflow
        spread[span] = unit * np.sqrt(
            ((deviations / unit) ** 2).sum(axis=0) / np.maximum(n - gaps[span] - 1, 1)
        )
    return gaps, spread


def _check_domain(block: Floats, transform: Transform, matrix: Matrix, start: int) -> None:
    outside = block <= 0 if transform == "log" else block < 0
    if outside.any():
        i, j = np.argwhere(outside)[0]
        remedy = (
            "rank, or none if the values are logs already" if (block < 0).any() else "log1p, which adds 1"
        )
        raise InputError(
            f"The {transform} transform cannot take {block[i, j]:g}, the value of feature "
            f"{matrix.features[start + j]} in sample {matrix.samples[i]}. Use the transform {remedy}."
        )


def _with_gaps(block: np.ndarray) -> Floats:
    """A float64 copy, with NaN for infinities too."""
    block = np.array(block, np.float64)
    block[np.isinf(block)] = np.nan
    return block


def _means(block: Floats) -> Floats:
    """Of the values that are there. Exact for a constant, whose spread is then 0."""
    least, known = np.fmin.reduce(block, axis=0), np.maximum((~np.isnan(block)).sum(axis=0), 1)
    return np.asarray(least + np.nansum((block - least) / known, axis=0))


def _transformed(block: Floats, transform: Transform | None) -> Floats:
    if transform == "log":
        return np.log2(block)
    if transform == "log1p":
        return np.asarray(np.log1p(block) / np.log(2))
    if transform == "rank":
        from scipy.special import ndtri

        ranks = pd.DataFrame(block).rank().to_numpy()
        return np.asarray(ndtri((ranks - 3 / 8) / ((~np.isnan(block)).sum(axis=0) + 1 / 4)))
    return block
