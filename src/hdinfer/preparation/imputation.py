"""Impute each gap by a regression of its feature on the neighbours that the same sample does have.

What is imputed wrongly becomes noise in the outcome. That is harmless if no other feature predicts the
error. A feature's mean fails there: its correlates hold what the gap hid, and take over its effect.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import Runner, cached_spans
from ..core.scan import strongest_correlates
from ..problem.design import Design, standardise
from ..problem.matrix import Matrix
from ..problem.storage import allocate
from .gap_kernels import merge_copies, predict_gaps

_CORRELATES = 20
# A good predictor can have a weak marginal correlation, so the closest correlates offer theirs too.
_RELAYS, _RELAYED = 4, 5
_NOISE_Z = 2.5
_ENTRY = 2.0  # a predictor must raise twice the log-likelihood by this times log p
_DRAFT_CORRELATES = 6
_MOST_PREDICTORS = 12
_STRANDED = 0.25  # a gap is stranded if its sample has less than this share of the feature's correlates
_MOST_RESCUES, _RESCUES_PER_FEATURE = 32, 2
_RESCUERS = 10


@dataclass(frozen=True, eq=False)
class Fills:
    """The imputed values in the features' own units: feature by feature, and within one by sample."""

    starts: Ints
    values: Floats

    def complete(self, block: Floats, features: slice) -> Floats:
        """Write into the NaN cells of a (samples, features) block."""
        start, stop, _ = features.indices(len(self.starts) - 1)
        block.T[np.isnan(block.T)] = self.values[self.starts[start] : self.starts[stop]]
        return block


def impute(matrix: Matrix, gap_counts: Ints, runner: Runner, memory: int | str | None) -> Fills:
    """Values for the NaN cells of a matrix in which every feature has at least one number."""
    n, starts = len(matrix.samples), np.r_[0, np.cumsum(gap_counts)]
    blocks = cached_spans(len(gap_counts), n)
    values = allocate(1, int(starts[-1]), memory)[0]
    design = None
    if any(_varies(matrix.block(span).T).any() for span in blocks):
        centred = Matrix(_CentreFilled(matrix), matrix.features, matrix.samples, matrix.framed)
        design = standardise(centred, np.arange(n), memory)
        known = allocate(design.p, n, memory, np.bool_)
        known[:] = False
        for span in blocks:
            present = ~np.isnan(matrix.block(span)[design.rows].T)
            for column, row in zip(design.column_of[span], present, strict=True):
                if column >= 0:
                    known[column] |= row
        host = _complete(design.columns, known, runner, memory)
    for span in blocks:
        rows = matrix.block(span).T
        filled = np.repeat(_centres(rows)[:, None], n, axis=1)
        if design is not None:
            _in_own_units(filled, rows, design, design.column_of[span], host)
        values[starts[span.start] : starts[span.stop]] = filled[np.isnan(rows)]
    return Fills(starts, values)


@dataclass(frozen=True, eq=False)
class _CentreFilled:
    matrix: Matrix

    def __getitem__(self, index: tuple[slice, slice]) -> Floats:
        block = self.matrix.block(index[1])
        return np.where(np.isnan(block), _centres(block.T), block)[index[0]]


def _centres(rows: Floats) -> Floats:
    """The mean, or the common value of a feature that varies in at most one sample and must stay so."""
    low, high = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    count = (~np.isnan(rows)).sum(axis=1)
    mean = low + np.nansum((rows - low[:, None]) / count[:, None], axis=1)
    above, below = (rows > low[:, None]).sum(axis=1), (rows < high[:, None]).sum(axis=1)
    return np.where(above <= 1, low, np.where(below <= 1, high, mean))


def _varies(rows: Floats) -> Bools:
    """Whether a row will get a column in the design."""
    low, high = np.fmin.reduce(rows, axis=1)[:, None], np.fmax.reduce(rows, axis=1)[:, None]
    wide = (high - low)[:, 0] > 1e-14 * rows.shape[1] * np.abs(high[:, 0]) + 1e-290
    return np.asarray(wide & ((rows > low).sum(axis=1) > 1) & ((rows < high).sum(axis=1) > 1))


def _in_own_units(filled: Floats, rows: Floats, design: Design, column_of: Ints, host: Ints) -> None:
    """A feature is linear in its completed column, so its two extremes give the line."""
    used = np.flatnonzero(column_of >= 0)
    rows, each = rows[used], np.arange(len(used))
    columns = design.columns[host[column_of[used]]][:, np.argsort(design.rows)]
    least, most = np.nanargmin(rows, axis=1), np.nanargmax(rows, axis=1)
    low, high = rows[each, least, None], rows[each, most, None]
    start, end = columns[each, least, None], columns[each, most, None]
    filled[used] = low + (high - low) * ((columns - start) / (end - start))


def _complete(columns: Floats, known: Bools, runner: Runner, memory: int | str | None) -> Ints:
    """Fill the columns' gaps in place. Returns the column that now stands for each: itself or a copy."""
    p, n = columns.shape
    gappy = np.flatnonzero(~known.all(axis=1))
    correlates = np.full((p + 1, _CORRELATES), -1)  # the spare row serves empty places
    correlates[gappy] = _correlates(columns, gappy, _CORRELATES, runner)
    unseen = np.setdiff1d(correlates[:, :_RELAYS], np.r_[-1, gappy])
    correlates[unseen] = _correlates(columns, unseen, _CORRELATES, runner)

    host = np.r_[np.arange(p), -1]
    for span in cached_spans(p, n):
        merge_copies(columns, known, correlates, span.start, span.stop, host)
    while (host != host[host]).any():
        host = host[host]
    targets = np.flatnonzero((host[:p] == np.arange(p)) & ~known.all(axis=1))
    own = host[correlates[targets]]
    relayed = host[correlates[:, :_RELAYED][own[:, :_RELAYS]]].reshape(len(targets), _RELAYS * _RELAYED)
    rescuers = host[_rescuers(columns, known, targets, own, runner, memory)]

    # A cluster would keep the columns as they were first sent.
    local = replace(runner.local(), progress=runner.progress)
    # Predictors whose own gaps hold their mean look weaker than they are, so a draft fills those first.
    for candidates in (own[:, :_DRAFT_CORRELATES], np.hstack([own, relayed])):
        pools = np.sort(np.hstack([candidates, rescuers]), axis=1)
        _fill(columns, known, targets, pools, local, memory)
    return host[:p]


def _fill(
    columns: Floats, known: Bools, targets: Ints, pools: Ints, runner: Runner, memory: int | str | None
) -> None:
    """Predict every gap before writing any, so that neither order nor threads matter."""
    p, n = columns.shape
    starts = np.r_[0, np.cumsum(n - known.sum(axis=1)[targets])]
    predicted = allocate(1, int(starts[-1]), memory)[0]
    blocks, bar = cached_spans(len(targets), n), _ENTRY * np.log(max(p, 2))
    jobs = [(targets[span], pools[span]) for span in blocks]
    for values, span in zip(
        runner.map(_predict, jobs, columns, known, bar, label="Imputing"), blocks, strict=True
    ):
        predicted[starts[span.start] : starts[span.stop]] = values
    for span in blocks:
        rows, samples = np.nonzero(~known[targets[span]])
        columns[targets[span][rows], samples] = predicted[starts[span.start] : starts[span.stop]]


def _predict(job: tuple[Ints, Ints], columns: Floats, known: Bools, bar: float) -> Floats:
    targets, pools = job
    values = np.empty(np.count_nonzero(~known[targets]))
    predict_gaps(columns, known, targets, pools, bar, _MOST_PREDICTORS, values)
    return values


def _correlates(columns: Floats, targets: Ints, count: int, runner: Runner, among: int | None = None) -> Ints:
    floor = min(_NOISE_Z / np.sqrt(columns.shape[1]), 0.5)
    index = strongest_correlates(columns, targets, count, runner, floor, among).index
    return np.pad(index, ((0, 0), (0, count - index.shape[1])), constant_values=-1)


def _rescuers(
    columns: Floats, known: Bools, targets: Ints, correlates: Ints, runner: Runner, memory: int | str | None
) -> Ints:
    """Further candidates for features whose correlates share their gaps, as when a whole assay is missing.

    Each round takes the sample that strands the most features, and searches among what that sample has.
    """
    n, rescues = columns.shape[1], np.zeros(len(targets), np.int64)
    rescuers = np.full((len(targets), _RESCUES_PER_FEATURE, _RESCUERS), -1)
    stranded = allocate(len(targets), n, memory, np.bool_)
    for span in cached_spans(len(targets), n):
        crowded = correlates[span, -1:] >= 0  # a list with room to spare has left no one out
        stranded[span] = ~known[targets[span]] & _lacks(known, correlates[span]) & crowded
    stranded &= known.any(axis=0)
    for _ in range(_MOST_RESCUES):
        counts = stranded.sum(axis=0)
        if not counts.any():
            break
        sample = counts.argmax()
        needy, present = np.flatnonzero(stranded[:, sample]), np.flatnonzero(known[:, sample])
        stack = np.r_[present, targets[needy]]
        stacked = allocate(len(stack), n, memory)
        for span in cached_spans(len(stack), n):
            stacked[span] = columns[stack[span]]
        found = _correlates(stacked, np.arange(len(present), len(stack)), _RESCUERS, runner, len(present))
        rescuers[needy, rescues[needy]] = found = np.r_[present, -1][found]
        rescues[needy] += 1
        for span in cached_spans(len(needy), n):
            stranded[needy[span]] &= _lacks(known, found[span])
        stranded[needy[rescues[needy] == _RESCUES_PER_FEATURE]] = False
    return rescuers.reshape(len(targets), _RESCUES_PER_FEATURE * _RESCUERS)


def _lacks(known: Bools, lists: Ints) -> Bools:
    """For each list of columns and each sample, whether the sample has too few of them."""
    listed = lists >= 0
    have = (known[lists] & listed[:, :, None]).sum(axis=1, dtype=np.uint8)
    return np.asarray(have < _STRANDED * listed.sum(axis=1, keepdims=True))
