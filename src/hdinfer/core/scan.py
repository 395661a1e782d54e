"""Find each column's strongest correlates by blocked matrix products, with no p x p matrix.

The scan is in float32 and keeps a few spare candidates. The final order is decided in float64.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .blocks import Runner, spans
from .jit import kernel
from .linalg import dot

_TILE = 768  # a tile of products stays in cache while it is read
_BLOCK_FLOPS = 1.6e10  # about a fifth of a second
_SPARE = 4
_ROUNDING = 1e-5  # bounds the error of a float32 correlation


class Correlates(NamedTuple):
    """Per row, strongest first. An empty place has index -1."""

    index: Ints  # type: ignore[assignment]
    correlation: Floats


class _Leaders(NamedTuple):
    """Per row, the largest absolute products so far, descending, and the bar that a new one must clear."""

    index: np.ndarray  # type: ignore[assignment]
    strength: np.ndarray
    bar: np.ndarray

    @classmethod
    def empty(cls, bar: np.ndarray, count: int) -> "_Leaders":
        return cls(
            np.full((len(bar), count), -1, np.int32), np.zeros((len(bar), count), np.float32), bar.copy()
        )

    def part(self, rows: slice) -> "_Leaders":
        return _Leaders(self.index[rows], self.strength[rows], self.bar[rows])


class _Block(NamedTuple):
    rows: slice  # into the targets
    others: slice  # into the columns
    row_bar: np.ndarray
    other_bar: np.ndarray | None  # None if the products do not also serve the other side


def strongest_correlates(
    columns: Floats, targets: Ints, count: int, runner: Runner, floor: float = 0.0
) -> Correlates:
    """For each of the sorted `targets`, its `count` strongest correlates among those above `floor`."""
    p, n = columns.shape
    if p / 2 < len(targets) < p:
        everyone = strongest_correlates(columns, np.arange(p), count, runner, floor)
        return Correlates(everyone.index[targets], everyone.correlation[targets])
    kept = min(count + _SPARE, p)
    leaders = _Leaders.empty(np.full(len(targets), n * (floor - _ROUNDING), np.float32), kept)
    side = max(int(np.sqrt(_BLOCK_FLOPS / (2 * n))), 256)
    symmetric = len(targets) == p
    pairs = [
        (rows, others)
        for rows in spans(len(targets), side)
        for others in spans(p, side)
        if not symmetric or others.start >= rows.start
    ]

    def blocks() -> Iterator[_Block]:
        # Later blocks start from the bars that earlier ones raised, and so insert little.
        for rows, others in pairs:
            yield _Block(
                rows, others, leaders.bar[rows].copy(), leaders.bar[others].copy() if symmetric else None
            )

    found = runner.map(_scan, blocks(), columns, targets, kept, label="Finding neighbours", total=len(pairs))
    for parts in found:
        for span, part in parts:
            _merge(leaders.part(span), part)

    jobs = [(targets[span], leaders.index[span]) for span in spans(len(targets), max(2**20 // n, 64))]
    ranked = list(runner.map(_rank, jobs, columns, count, floor, label="Ranking neighbours"))
    return Correlates(*(np.concatenate(parts) for parts in zip(*ranked, strict=True)))


def _scan(block: _Block, columns: Floats, targets: Ints, kept: int) -> list[tuple[slice, _Leaders]]:
    ids, mirrored = targets[block.rows], block.other_bar is not None
    diagonal = mirrored and block.rows == block.others
    left = (columns[block.rows] if mirrored else columns[ids]).astype(np.float32)
    right = left if diagonal else columns[block.others].astype(np.float32)
    rows = _Leaders.empty(block.row_bar, kept)
    closed = np.full(len(right), np.inf, np.float32)
    others = (
        rows if diagonal else _Leaders.empty(closed if block.other_bar is None else block.other_bar, kept)
    )
    buffer, flags = np.empty(_TILE * _TILE, np.float32), np.zeros(_TILE + 8, np.uint8)
    for a in spans(len(left), _TILE):
        for b in spans(len(right), _TILE):
            if diagonal and b.start < a.start:
                continue
            shape = (a.stop - a.start, b.stop - b.start)
            tile = np.matmul(left[a], right[b].T, out=buffer[: shape[0] * shape[1]].reshape(shape))
            first, upper = block.others.start + b.start, diagonal and a == b
            _offer_tile(
                tile, ids[a], first, upper, rows.part(a), others.part(b), flags, flags.view(np.uint64)
            )
    return [(block.rows, rows), *([(block.others, others)] if mirrored and not diagonal else [])]


@kernel
def _offer(index: np.ndarray, strength: np.ndarray, bar: np.ndarray, row: int, k: int, value: float) -> None:
    last = index.shape[1] - 1
    place = last
    while place > 0 and (strength[row, place - 1] < value or index[row, place - 1] < 0):
        index[row, place], strength[row, place] = index[row, place - 1], strength[row, place - 1]
        place -= 1
    index[row, place], strength[row, place] = k, value
    if index[row, last] >= 0:
        bar[row] = strength[row, last]


@kernel
def _offer_tile(
    tile: np.ndarray,
    ids: Ints,
    first: int,
    upper: bool,
    rows: _Leaders,
    others: _Leaders,
    flags: np.ndarray,
    words: np.ndarray,
) -> None:
    """Flag a row's few large products in one vectorised pass, then visit the flags eight at a time."""
    width = tile.shape[1]
    row_index, row_strength, row_bar = rows
    other_index, other_strength, other_bar = others
    for a in range(len(tile)):
        products, bar = tile[a], row_bar[a]
        for b in range(width):
            flags[b] = (abs(products[b]) > bar) | (abs(products[b]) > other_bar[b])
        for word in range(a // 8 if upper else 0, (width + 7) // 8):
            if words[word] == 0:
                continue
            for b in range(8 * word, min(8 * word + 8, width)):
                if flags[b] and first + b != ids[a] and not (upper and b < a):
                    value = abs(products[b])
                    if value > row_bar[a]:
                        _offer(row_index, row_strength, row_bar, a, first + b, value)
                    if value > other_bar[b]:
                        _offer(other_index, other_strength, other_bar, b, ids[a], value)


@kernel
def _merge(leaders: _Leaders, part: _Leaders) -> None:
    index, strength, bar = leaders
    for row in range(len(bar)):
        for place in range(index.shape[1]):
            if part.index[row, place] < 0 or part.strength[row, place] <= bar[row]:
                break
            _offer(index, strength, bar, row, part.index[row, place] + 0, part.strength[row, place])


def _rank(job: tuple[Ints, np.ndarray], columns: Floats, count: int, floor: float) -> Correlates:
    targets, candidates = job
    index = np.sort(candidates, axis=1).astype(np.int64)
    correlation = _correlations(columns, targets, index)
    strength = np.where(
        index < 0, -1, np.round(np.abs(correlation), 10)
    )  # so that ties go to the lower index
    order = np.argsort(-strength, axis=1, kind="stable")[:, :count]
    rows = np.arange(len(index))[:, None]
    strong = strength[rows, order] >= floor
    return Correlates(
        np.where(strong, index[rows, order], -1), np.where(strong, correlation[rows, order], 0.0)
    )


@kernel
def _correlations(columns: Floats, targets: Ints, index: Ints) -> Floats:
    correlation = np.zeros(index.shape)
    for row in range(len(targets)):
        for place in range(index.shape[1]):
            if index[row, place] >= 0:
                correlation[row, place] = (
                    dot(columns[targets[row]], columns[index[row, place]]) / columns.shape[1]
                )
    return correlation
