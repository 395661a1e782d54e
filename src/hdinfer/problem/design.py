"""The standardised features: everything that depends on X alone."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import cached_spans
from ..core.jit import kernel
from ..core.linalg import dot, set_scaled
from ..core.strata import centred
from ..errors import InputError, listing
from .features import FeatureMap
from .matched import cohort_names
from .matrix import Matrix
from .repeats import find_repeats
from .sample_order import equal_runs, order_equals, order_samples
from .storage import allocate, check_size

_VARIES, _CONSTANT, _ONE_SAMPLE, _NOT_FINITE = range(4)
_REASONS = {_CONSTANT: "constant", _ONE_SAMPLE: "varies in one sample only"}
FEW_CELLS = 8  # at most this many cells can each hold so large a share of a feature's variance
_COPY_DISTANCE = 1e-12  # mean squared difference between standardised columns


@dataclass(frozen=True, eq=False)
class Design(FeatureMap):
    """The usable features, centred, with mean square 1.

    Columns and samples stand in an order that depends on their values alone, so no method can depend on the
    order of the input.
    """

    columns: Floats  # (p, n): one row for each column
    rows: Ints  # each sample's row in the input
    lopsided: Ints  # the columns in which a few cells hold most of the variance

    @property
    def n(self) -> int:
        return int(self.columns.shape[1])

    @property
    def p(self) -> int:
        return len(self.columns)

    @cached_property
    def holds_genotypes(self) -> bool:
        """By the annotation, or else by a glance: most features are 0, 1 or 2, and some are 2."""
        if "allele" in self.annotation:
            return True
        features = self.feature_of[: self.p : -(-self.p // 32)]
        units, means = (self.sign * self.feature_scale)[features, None], self.feature_mean[features, None]
        values = (self.columns[:: -(-self.p // 32), :200] * units + means).round(6)
        return bool(np.isin(values, (0, 1, 2)).mean() > 0.8 and (values == 2).any(axis=1).mean() > 0.5)

    @cached_property
    def runs(self) -> Ints:
        """A rising code per sample, which equal rows of X share."""
        return equal_runs(self.columns)

    @cached_property
    def repeats(self) -> Ints | None:
        """A code per sample that the entries of one sample share, if any was entered more than once."""
        return find_repeats(self.columns)


@dataclass(frozen=True, eq=False)
class WithinStrata(Design):
    """Centred within each stratum.

    No likelihood within strata sees the difference, and the graph should not.
    """

    uncentred_repeats: Ints | None
    cohort_means: dict[Hashable, Floats] = field(
        default_factory=dict
    )  # of each feature, by the cohort's name

    @property
    def repeats(self) -> Ints | None:
        return self.uncentred_repeats


def within_strata(matrix: Matrix, rows: Ints, strata: np.ndarray, memory: int | str | None) -> Design:
    """`strata` has a label for each row of the matrix. The samples keep the order of their own values."""
    plain = standardise(matrix, rows, memory)
    rows, repeats = plain.rows[order_equals(plain.runs, [strata[plain.rows]])], plain.repeats
    unusable = {j: why for j, why in plain.set_aside.items() if plain.column_of[j] < 0}
    own_scale, stratum, usable = plain.feature_scale, pd.factorize(strata[rows])[0], plain.column_of >= 0
    means, cohorts = plain.feature_mean, _cohort_means(plain, strata[plain.rows])
    del plain  # to hold one copy of X
    design = _built(
        matrix,
        rows,
        lambda span: centred(matrix.block(span)[rows].T * usable[span, None], stratum),
        memory,
        True,
    )
    set_aside = {j: why + " within each stratum" * (why == "constant") for j, why in design.set_aside.items()}
    design = replace(design, set_aside=set_aside | unusable, own_scale=own_scale, feature_mean=means)
    return WithinStrata(**vars(design), uncentred_repeats=repeats, cohort_means=cohorts)


def _cohort_means(design: Design, strata: np.ndarray) -> dict[Hashable, Floats]:
    """Less the mean of all."""
    codes, units = pd.factorize(strata)[0], design.sign * design.feature_scale
    return {
        name: design.to_features(design.columns @ (codes == code) / np.sum(codes == code), 0.0) * units
        for code, name in enumerate(cohort_names(strata))
    }


def standardise(matrix: Matrix, rows: Ints, memory: int | str | None = None) -> Design:
    """Build the design from these rows of the matrix."""
    every_row = slice(None) if len(rows) == len(matrix.samples) else rows
    return _built(matrix, rows, lambda span: matrix.block(span)[every_row].T, memory, False)


def _built(
    matrix: Matrix, rows: Ints, read: Callable[[slice], np.ndarray], memory: int | str | None, in_strata: bool
) -> Design:
    n, count = len(rows), len(matrix.features)
    check_size(n, count)
    columns = allocate(count, n, memory)
    scale, state, extremity = np.zeros(count), np.empty(count, np.int64), np.zeros(n)
    lopsided, means = np.zeros(count, bool), np.empty(count)
    for span in cached_spans(count, n):
        columns[span] = read(span)
        _standardise(columns[span], means[span], scale[span], state[span], lopsided[span], extremity)
    if (state == _NOT_FINITE).any():
        raise _not_finite(columns, np.flatnonzero(state == _NOT_FINITE), matrix, rows)
    varying = np.flatnonzero(state == _VARIES)
    if len(varying) == 0 and in_strata:
        raise InputError(
            "No feature of X varies within a stratum. For replicates of a subject, use clusters."
        )
    if len(varying) == 0:
        raise InputError("No feature of X varies across the samples. Check that X holds the measurements.")

    sample_order = np.arange(n) if in_strata else order_samples(columns, extremity)
    probe = np.empty(n)
    probe[sample_order] = np.random.default_rng(0).standard_normal(n)
    keys = np.abs(columns @ probe)
    ordered = varying[np.argsort(keys[varying], kind="stable")]
    original, sign = _originals(columns, ordered, keys)
    feature_of = ordered[original[ordered] == ordered]
    column_of = np.full(count, -1, np.int64)
    column_of[feature_of] = np.arange(len(feature_of))
    column_of[varying] = column_of[original[varying]]

    left_over = np.flatnonzero((original != np.arange(count)) | (state != _VARIES))
    _rearrange(columns, np.concatenate([feature_of, left_over]), sample_order)
    set_aside = {int(j): _REASONS[state[j]] for j in np.flatnonzero(state != _VARIES)}
    set_aside |= _name_copies(original, matrix.features)
    mapping = matrix.features, feature_of, column_of, scale, sign, set_aside
    values = columns[: len(feature_of)], rows[sample_order], np.flatnonzero(lopsided[feature_of])
    return Design(*mapping, *values, annotation=matrix.known(), feature_mean=means)


def _name_copies(original: Ints, names: pd.Index) -> dict[int, str]:
    groups: dict[int, list[int]] = {}
    for copy in np.flatnonzero(original != np.arange(len(original))).tolist():
        groups.setdefault(int(original[copy]), [int(original[copy])]).append(copy)
    reasons = {}
    for group in groups.values():
        first = [(j, str(names[j])) for j in sorted(group)[:4]]
        more = f" and {len(group) - 4:,} more" if len(group) > 4 else ""
        for j in group:
            reasons[j] = f"copy of {', '.join([name for k, name in first if k != j][:3])}{more}"
    return reasons


def _not_finite(columns: Floats, features: Ints, matrix: Matrix, rows: Ints) -> InputError:
    count = sum(int(np.count_nonzero(~np.isfinite(columns[j]))) for j in features)
    cells = [
        f"feature {matrix.features[j]} in sample {matrix.samples[rows[i]]}"
        for j in features[:3]
        for i in np.flatnonzero(~np.isfinite(columns[j]))[:3]
    ]
    values = "values" if count > 1 else "value"
    return InputError(
        f"X has {count:,} missing or infinite {values}, starting with {listing(cells[:3])}. "
        'Fill them in with hd.prepare(X, missing="impute") or --missing impute, '
        'or leave those features out with missing="drop".'
    )


@kernel
def _standardise(
    columns: Floats, means: Floats, scale: Floats, state: Ints, lopsided: Bools, extremity: Floats
) -> None:
    """Standardise each row in place, and add its squares to each sample's extremity."""
    n = columns.shape[1]
    for j in range(len(columns)):
        column = columns[j]
        mean = 0.0
        for i in range(n):
            mean += column[i] / n
        means[j] = mean
        if not np.isfinite(mean):
            state[j] = _NOT_FINITE
            continue
        # Working in units of the mean deviation keeps the squares from overflowing.
        first, unit, unlike_first, unlike_last = column[0], 0.0, 0, 0
        for i in range(n):
            unit += abs(column[i] - mean) / n
            unlike_first += column[i] != first
            unlike_last += column[i] != column[n - 1]
        if unlike_first == 0 or unit <= 1e-14 * abs(mean) or unit < 1e-300:
            state[j] = _CONSTANT
        else:
            state[j] = _ONE_SAMPLE if min(unlike_first, unlike_last) == 1 else _VARIES
        if state[j] != _VARIES:
            set_scaled(column, 0.0, column)
            continue
        drift, inverse = 0.0, 1 / unit
        for i in range(n):
            column[i] = (column[i] - mean) * inverse
            drift += column[i]
        drift /= n
        spread = np.sqrt(dot(column, column) / n - drift**2)
        scale[j], inverse = unit * spread, 1 / spread
        in_few_cells = 0.0
        for i in range(n):
            column[i] = (column[i] - drift) * inverse
            square = column[i] ** 2
            extremity[i] += square
            in_few_cells += square if square * FEW_CELLS > n else 0.0
        lopsided[j] = 2 * in_few_cells > n


@kernel
def _originals(columns: Floats, ordered: Ints, keys: Floats) -> tuple[Ints, Floats]:
    """For each feature, the one that stands for it: itself, unless it is a copy up to sign and units.

    Copies have the same key up to rounding, so only near keys along `ordered` are compared.
    """
    n = columns.shape[1]
    original, sign = np.arange(len(columns)), np.ones(len(columns))
    key_gap = 6 * np.sqrt(n * _COPY_DISTANCE)
    for place in range(len(ordered)):
        j = ordered[place]
        if original[j] != j:
            continue
        for later in range(place + 1, len(ordered)):
            k = ordered[later]
            if keys[k] - keys[j] > key_gap:
                break
            correlation = dot(columns[j], columns[k]) / n
            if original[k] == k and 2 * (1 - abs(correlation)) < _COPY_DISTANCE:
                original[k], sign[k] = j, 1.0 if correlation > 0 else -1.0
    return original, sign


@kernel
def _rearrange(columns: Floats, source: Ints, sample_order: Ints) -> None:
    """Set `columns` to `columns[source][:, sample_order]` in place, cycle by cycle. Uses up `source`."""
    held = np.empty(columns.shape[1])
    for start in range(len(columns)):
        if source[start] < 0:
            continue
        set_scaled(held, 1.0, columns[start])
        j = start
        while source[j] >= 0:
            k, source[j] = source[j], -1
            giver, taker = held if k == start else columns[k], columns[j]
            for i in range(len(held)):
                taker[i] = giver[sample_order[i]]
            j = k
