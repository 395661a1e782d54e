"""Explicit, recorded preparation of the features. It never sees the outcome, so it cannot bias a test."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import Runner, cached_spans
from ..errors import InputError, check_choice, check_count, check_number, check_switches, listing, whole
from ..problem.annotation import with_table
from ..problem.depth import MEAN, TOTAL
from ..problem.matrix import Matrix, Preparation, as_matrix, as_pandas
from ..problem.views import Submatrix
from .cohorts import centred_within, code_cohorts, standardised_within
from .imputation import Fills, impute
from .transforms import DESCRIPTIONS, Transform, TransformName, check_domain, with_gaps

FEWEST_TO_SCALE = 10  # samples
_SAME_DEPTH = 0.05  # on the log scale. Published shares add up to about the same


def prepare(
    X: Any,
    *,
    transform: TransformName | None = None,
    prevalence: float | None = None,
    top: int | None = None,
    missing: Literal["impute", "drop"] | None = None,
    strata: Any = None,
    independent: bool = False,
    as_given: bool = False,
    annotation: pd.DataFrame | None = None,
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
    transform : {"log", "log1p", "cpm", "clr", "rank"}, optional
        log2(x), log2(x + 1), log2(counts per million + 1), centred log ratios, or the normal scores of each
        feature's ranks (Blom's, ties averaged).
    prevalence : float, optional
        Keep the features that are neither zero nor missing in at least this share of the samples.
    top : int, optional
        Keep this many features, those with the largest variance: after the transform, but before ranks,
        which all have the same variance. They stay in their order.
    missing : {"impute", "drop"}, optional
        Predict each missing or infinite value from its feature's neighbours among the kept features,
        after the transform, or drop the features that have any.
    strata : array or series, optional
        Each sample's cohort. After the transform, each feature is standardised within each, for cohorts
        that were measured on different scales. `top` then counts the variance within them.
    independent : bool
        Declare that samples with the same or nearly the same features are different subjects. Otherwise
        the methods take them for repeated entries of one sample.
    as_given : bool
        Declare that raw counts, and far values that look like codes for missing, are meant as they are.
    annotation : pandas.DataFrame, optional
        The features' names, as the index or a column, with any of chromosome, position, allele and symbol.
        Results then show these.
    threads, client, memory, device, progress
        For the imputation, as in `mnr`.

    Returns
    -------
    pandas.DataFrame or Matrix
        A `Matrix`, computed block by block when a method reads it, if X is sparse or is read from disk.
    """
    if transform is not None:
        check_choice("transform", transform, DESCRIPTIONS)
    if prevalence is not None:
        check_number("prevalence", prevalence, zero=False)
        if prevalence > 1:
            raise InputError(f"prevalence is {prevalence!r}. Give a share of the samples, such as 0.1.")
    if missing is not None:
        check_choice("missing", missing, ("impute", "drop"))
    if top is not None:
        check_count("top", top := whole(top))
    check_switches(independent=independent, as_given=as_given)
    runner = Runner(threads, client, progress, device)
    matrix = as_matrix(X)
    n, names, notes = len(matrix.samples), matrix.features, list(matrix.notes)
    if n == 0:
        raise InputError("X has no samples. Give a matrix with samples in rows and features in columns.")
    known = matrix.known()
    if annotation is not None:
        known = with_table(known, as_pandas(annotation), "annotation", notes)
    stratum = None if strata is None else code_cohorts(strata, matrix)
    gaps, present = _survey(matrix, transform)
    if transform:
        notes.append(f"Features were transformed to {DESCRIPTIONS[transform]}.")
    usable = _common(present / n, prevalence, notes)
    rare = int(np.count_nonzero(~usable))
    dropped = usable & (gaps >= {"drop": 1, "impute": n, None: n + 1}[missing])
    if not (usable := usable & ~dropped).any():
        raise InputError(
            'Every feature has missing values, so none is left. Check X, or use missing="impute".'
        )
    if dropped.any():
        why = "missing values" if missing == "drop" else "no values"
        notes.append(
            f"Dropped {dropped.sum():,} of the features for having {why}: {listing(names[dropped])}."
        )
    kept, transformed = np.flatnonzero(usable), Transform.of(transform, matrix, usable)
    if top is not None and top < len(kept):
        notes.append(f"Kept the {top:,} most variable of {len(kept):,} features.")
        spread = _spread(matrix, Transform(None) if transform == "rank" else transformed, stratum)
        # Rounding, then names for the ties, keep the choice independent of the order of rows and columns.
        mantissa, exponent = np.frexp(spread[kept])
        order = np.lexsort((names[kept].to_numpy(str), -np.ldexp(mantissa.round(10), exponent)))
        kept = np.sort(kept[order[:top]])
    values = _Prepared(Submatrix(matrix.values, None, kept), transformed, stratum)
    cohorts = 0 if stratum is None else int(stratum.max()) + 1
    notes += [f"Each feature was standardised within each of {cohorts:,} strata."] * bool(cohorts)
    depth = _depth(matrix, transformed) if (present + gaps)[kept].min() < n else matrix.depth
    if count := int(gaps[kept].sum()) if missing == "impute" else 0:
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

    step = Preparation(
        len(names),
        transform,
        None if prevalence is None else float(prevalence),
        rare,
        incomplete=int(dropped.sum()),
        top=len(kept) if len(kept) < usable.sum() else None,
        imputed_values=count,
        imputed_share=count / (n * len(kept)),
        strata=cohorts,
        least_share=transformed.least_share,
        parts=json.dumps([names.map(str).tolist(), usable.tolist()]) if np.ndim(transformed.totals) else "",
        as_given=bool(as_given),
    )
    about = tuple(notes), independent, known.iloc[kept], (*matrix.preparation, step), matrix.unmatched
    prepared = Matrix(values, names[kept], matrix.samples, matrix.framed, *about, depth)
    if isinstance(X, Matrix | np.memmap) or not isinstance(matrix.values, np.ndarray):
        return prepared
    every = np.empty(values.shape, order="F")
    for span in cached_spans(len(kept), n):
        every[:, span] = values[:, span]
    return replace(prepared, values=every).frame()


def prepared_alike(matrix: Matrix, steps: tuple[Preparation, ...], features: pd.Index, strata: Any) -> Matrix:
    """New samples, transformed as by these steps unless that has been done.

    Nothing is filtered or imputed.
    """
    wanted, done = (
        [step for step in each if step.transform or step.strata] for each in (steps, matrix.preparation)
    )
    if [step.transform for step in done] != [step.transform for step in wanted[: len(done)]]:
        raise InputError(
            "X was prepared otherwise than the training data. Give it as those were before hd.prepare."
        )
    needed = {*features.map(str)}.union(*(json.loads(step.parts)[0] for step in wanted if step.parts))
    for step in wanted[len(done) :]:
        if (step.strata or step.transform == "rank") and len(matrix.samples) < FEWEST_TO_SCALE:
            raise InputError(
                "The features were ranked or standardised within their cohort, which takes "
                f"{FEWEST_TO_SCALE} samples. Give the new cohort's together."
            )
        names, centred_on = json.loads(step.parts) if step.parts else ([*needed], True)
        usable = pd.Series(centred_on, names).reindex(matrix.features.map(str))
        if len(kept := np.flatnonzero(usable.notna())) == 0:
            return matrix
        matrix = replace(
            matrix,
            values=Submatrix(matrix.values, None, kept),
            features=matrix.features[kept],
            annotation=matrix.known().iloc[kept],
        )
        name: Any = step.transform
        _survey(matrix, name)
        transform = Transform.of(name, matrix, usable.dropna().to_numpy(bool), step.least_share)
        stratum = (
            np.zeros(len(matrix.samples), np.int64)
            if strata is None or not step.strata
            else code_cohorts(strata, matrix)
        )
        matrix = replace(
            matrix,
            values=_Prepared(matrix.values, transform, stratum if step.strata else None),
            depth=_depth(matrix, transform),
        )
    return matrix


def _depth(matrix: Matrix, transform: Transform) -> pd.DataFrame | None:
    if np.ptp(totals := np.log(transform.totals)) <= _SAME_DEPTH:
        return matrix.depth
    return pd.DataFrame({TOTAL: totals[:, 0], MEAN: _mean_logs(matrix)}, matrix.samples)


@dataclass(frozen=True, eq=False)
class _Prepared:
    values: Submatrix
    transform: Transform
    stratum: Ints | None
    fills: Fills | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __getitem__(self, index: tuple[slice, slice]) -> Floats:
        block = self.transform(with_gaps(self.values[:, index[1]]))
        if self.stratum is not None:
            block = standardised_within(block, self.stratum)
        if self.fills is not None:
            block = self.fills.complete(block, index[1])
        return block[index[0]]


def _survey(matrix: Matrix, transform: TransformName | None) -> tuple[Ints, Ints]:
    """Each feature's count of missing values, and of values other than zero."""
    gaps, present = np.empty((2, len(matrix.features)), np.int64)
    for span in cached_spans(len(gaps), len(matrix.samples)):
        block = with_gaps(matrix.block(span))
        check_domain(block, transform, matrix, span.start)
        gaps[span] = np.isnan(block).sum(axis=0)
        present[span] = (block != 0).sum(axis=0) - gaps[span]
    return gaps, present


def _mean_logs(matrix: Matrix) -> Floats:
    spans = cached_spans(len(matrix.features), len(matrix.samples))
    sums = [np.nansum(np.log1p(with_gaps(matrix.block(span))), axis=1) for span in spans]
    return np.asarray(np.sum(sums, axis=0) / len(matrix.features))


def _common(shares: Floats, prevalence: float | None, notes: list[str]) -> Bools:
    common = shares >= (prevalence or 0)
    if not common.any():
        raise InputError(f"No feature has a prevalence above {shares.max():.3g}. Ask for a lower one.")
    if prevalence is not None:
        notes.append(
            f"Kept the {common.sum():,} of {len(common):,} features that are present in at least "
            f"{100 * prevalence:g}% of the samples."
        )
    return common


def _spread(matrix: Matrix, transform: Transform, stratum: Ints | None) -> Floats:
    """Each feature's standard deviation, over the values that are there."""
    spread = np.empty(len(matrix.features))
    for span in cached_spans(len(spread), len(matrix.samples)):
        block = transform(with_gaps(matrix.block(span)))
        block = block if stratum is None else centred_within(block, stratum)
        least, known = np.fmin.reduce(block, axis=0), np.maximum((~np.isnan(block)).sum(axis=0), 1)
        means = least + np.nansum((block - least) / known, axis=0)  # exact for a constant
        deviations = np.nan_to_num(block - means, copy=False)
        unit = np.maximum(np.abs(deviations).max(axis=0), np.finfo(float).tiny)  # squares must not overflow
        spread[span] = unit * np.sqrt(((deviations / unit) ** 2).sum(axis=0) / np.maximum(known - 1, 1))
    return spread
