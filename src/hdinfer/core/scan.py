"""Find each column's strongest correlates by blocked matrix products, with no p x p matrix.

The scan is in float32 and keeps a few spare candidates. The final order is decided in float64.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, import_extra
from .arrays import Floats, Ints
from .blocks import Runner, cached_spans, spans
from .jit import kernel
from .linalg import dot
from .shortlists import Shortlists, offer_entries, offer_tile

_TILE = 768  # a tile of products stays in cache while it is read
_BLOCK_FLOPS = 1.6e10  # about a fifth of a second
_BLOCK_CELLS = 2**22  # of each side's single-precision copy
_GPU_SIDE = 16384
_SPARE = 4
_ROUNDING = 1e-5  # bounds the error of a float32 correlation


class Correlates(NamedTuple):
    """Per row, strongest first. An empty place has index -1."""

    index: Ints  # type: ignore[assignment]
    correlation: Floats


class _Block(NamedTuple):
    rows: slice  # into the targets
    others: slice  # into the columns
    row_cutoff: np.ndarray
    other_cutoff: np.ndarray | None  # None if the products do not also serve the other side


def strongest_correlates(
    columns: Floats, targets: Ints, count: int, runner: Runner, floor: float = 0.0, among: int | None = None
) -> Correlates:
    """For each of the sorted `targets`, its `count` strongest correlates among those above `floor`.

    With `among`, only so many leading columns are candidates.
    """
    p, n = columns.shape if among is None else (among, columns.shape[1])
    if len(targets) == 0:
        return Correlates(np.zeros((0, min(count, p)), np.int64), np.zeros((0, min(count, p))))
    if among is None and p / 2 < len(targets) < p:
        everyone = strongest_correlates(columns, np.arange(p), count, runner, floor)
        return Correlates(everyone.index[targets], everyone.correlation[targets])
    kept = min(count + _SPARE, p)
    lists = Shortlists.empty(np.full(len(targets), n * (floor - _ROUNDING), np.float32), kept)
    side = max(min(int(np.sqrt(_BLOCK_FLOPS / (2 * n))), _BLOCK_CELLS // n), 16)
    scan, scanned, scanner = _scan, columns, runner
    if runner.device == "cuda":  # a second thread files one block's results while the GPU does the next
        scan, scanned, side = _scan_on_gpu, _upload(columns), _GPU_SIDE
        scanner = replace(runner, threads=min(runner.workers, 2))
    symmetric = among is None and len(targets) == p
    pairs = [
        (rows, others)
        for rows in spans(len(targets), side)
        for others in spans(p, side)
        if not symmetric or others.start >= rows.start
    ]

    def blocks() -> Iterator[_Block]:
        # Later blocks start from the cutoffs that earlier ones raised, and so insert little.
        for rows, others in pairs:
            other_cutoff = lists.cutoff[others].copy() if symmetric else None
            yield _Block(rows, others, lists.cutoff[rows].copy(), other_cutoff)

    found = scanner.map(scan, blocks(), scanned, targets, kept, label="Finding neighbours", total=len(pairs))
    for parts in found:
        for span, part in parts:
            filled = np.nonzero(part.index >= 0)
            owners, partners = span.start + filled[0], part.index[filled].astype(np.int64)
            offer_entries(lists, owners, partners, part.strength[filled])

    jobs = [(targets[span], lists.index[span]) for span in cached_spans(len(targets), n)]
    ranked = list(runner.map(_rank, jobs, columns, count, floor, label="Ranking neighbours"))
    return Correlates(*(np.concatenate(parts) for parts in zip(*ranked, strict=True)))


def _scan(block: _Block, columns: Floats, targets: Ints, kept: int) -> list[tuple[slice, Shortlists]]:
    ids, mirrored = targets[block.rows], block.other_cutoff is not None
    diagonal = mirrored and block.rows == block.others
    left = (columns[block.rows] if mirrored else columns[ids]).astype(np.float32)
    right = left if diagonal else columns[block.others].astype(np.float32)
    rows = Shortlists.empty(block.row_cutoff, kept)
    cutoff = np.full(len(right), np.inf, np.float32) if block.other_cutoff is None else block.other_cutoff
    others = rows if diagonal else Shortlists.empty(cutoff, kept)
    buffer, flags = np.empty(_TILE * _TILE, np.float32), np.zeros(_TILE + 8, np.uint8)
    for a in spans(len(left), _TILE):
        for b in spans(len(right), _TILE):
            if diagonal and b.start < a.start:
                continue
            shape = (a.stop - a.start, b.stop - b.start)
            tile = np.matmul(left[a], right[b].T, out=buffer[: shape[0] * shape[1]].reshape(shape))
            first, upper = block.others.start + b.start, diagonal and a == b
            offer_tile(tile, ids[a], first, upper, rows.part(a), others.part(b), flags)
    return [(block.rows, rows), *([(block.others, others)] if mirrored and not diagonal else [])]


def _upload(columns: Floats) -> Any:
    cupy = import_extra("cupy", "cuda")
    try:
        copy = cupy.empty(columns.shape, np.float32)
    except (RuntimeError, MemoryError) as error:
        raise InputError(f'The GPU cannot take X ({error}). Use device="cpu".') from error
    for part in spans(len(columns), _BLOCK_CELLS // columns.shape[1]):
        copy[part] = cupy.asarray(columns[part])
    return copy


def _scan_on_gpu(block: _Block, columns: Any, targets: Ints, kept: int) -> list[tuple[slice, Shortlists]]:
    """As `_scan`, but only the products that pass a cutoff leave the GPU."""
    cupy = import_extra("cupy", "cuda")
    ids, other_ids = targets[block.rows], np.arange(block.others.start, block.others.stop)
    tile = columns[cupy.asarray(ids)] @ columns[block.others].T
    cupy.abs(tile, out=tile)
    selves = np.flatnonzero((ids >= block.others.start) & (ids < block.others.stop))
    tile[cupy.asarray(selves), cupy.asarray(ids[selves] - block.others.start)] = -np.inf
    sides = [(block.rows, block.row_cutoff, other_ids)]
    if block.other_cutoff is not None and block.rows != block.others:
        sides.append((block.others, block.other_cutoff, ids))
    parts = []
    for axis, (span, cutoff, partners) in enumerate(sides):
        passing = tile > cupy.expand_dims(cupy.asarray(cutoff), 1 - axis)
        if int(cupy.count_nonzero(passing)) > 8 * kept * len(cutoff):
            # The least of `kept` groups' maxima is at most the kept-th largest.
            facing = tile.T if axis else tile
            maxima = [facing[:, part].max(axis=1) for part in spans(len(partners), len(partners) // kept)]
            passing &= tile >= cupy.expand_dims(cupy.stack(maxima).min(axis=0), 1 - axis)
        where = cupy.nonzero(passing)
        lists = Shortlists.empty(cutoff, kept)
        offer_entries(lists, where[axis].get(), partners[where[1 - axis].get()], tile[where].get())
        parts.append((span, lists))
    return parts


def _rank(job: tuple[Ints, np.ndarray], columns: Floats, count: int, floor: float) -> Correlates:
    targets, candidates = job
    index = np.sort(candidates, axis=1).astype(np.int64)
    correlation = correlations(columns, targets, index)
    strength = np.where(index < 0, -1, np.abs(correlation).round(10))  # so that ties go to the lower index
    order = np.argsort(-strength, axis=1, kind="stable")[:, :count]
    index[strength < floor], correlation[strength < floor] = -1, 0.0
    return Correlates(np.take_along_axis(index, order, 1), np.take_along_axis(correlation, order, 1))


@kernel
def correlations(columns: Floats, targets: Ints, index: Ints) -> Floats:
    """Of each target with the columns in its row of `index`. An empty place gets 0."""
    correlation = np.zeros(index.shape)
    for row in range(len(targets)):
        for place in range(index.shape[1]):
            k = index[row, place]
            if k >= 0:
                correlation[row, place] = dot(columns[targets[row]], columns[k]) / columns.shape[1]
    return correlation
