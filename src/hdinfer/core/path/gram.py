"""Lasso paths in Gram form: minimise b'Gb / 2 - c'b + lambda |b|_1."""

import numpy as np

from ..arrays import Floats
from ..jit import inner, kernel, plain_int
from .descent import (
    LASSO,
    MAX_ROUNDS,
    Record,
    Request,
    WorkingSet,
    admit,
    descend,
    enrol,
    extrapolate,
    next_step,
    prune,
    write,
)


@inner
def _copy_gram(ws: WorkingSet, first: int, size: int, gram: Floats) -> None:
    index, small = ws.column, ws.gram
    for a in range(first, size):
        for b in range(a + 1):
            small[a, b] = small[b, a] = gram[index[a], index[b]]


@inner
def _begin(ws: WorkingSet, gram: Floats, start: Floats, exclude: int) -> int:
    size = 0
    for j in range(len(gram)):
        ws.member[j] = j == exclude
    for j in range(len(start)):
        if start[j] != 0 and j != exclude and size < len(ws.column):
            enrol(ws, size, j, 1.0, start[j])
            size += 1
    _copy_gram(ws, plain_int(0), size, gram)
    return size


@inner
def _scan(ws: WorkingSet, size: int, gram: Floats, target: Floats, score: Floats, strength: Floats) -> None:
    for j in range(len(score)):
        score[j] = target[j]
    for a in range(size):
        b, k = ws.beta[a], ws.column[a]
        if b != 0:
            for j in range(len(score)):
                score[j] -= b * gram[k, j]
    for j in range(len(score)):
        strength[j] = abs(score[j])


@inner
def _solve(
    ws: WorkingSet,
    size: int,
    gram: Floats,
    target: Floats,
    lambda_: float,
    cutoff: float,
    tolerance: float,
    buffers: Floats,
) -> tuple[int, bool]:
    """Solve at one lambda, first admitting the outsiders whose last known strength passes `cutoff`."""
    score, strength, factors = buffers[0], buffers[1], buffers[2]
    no_terms = buffers[:0].reshape((0, 0))
    for attempt in range(1000):
        if size == len(ws.column):
            size = prune(ws, size, np.inf, strength, no_terms)
        grown = admit(ws, size, strength, factors, cutoff)
        if grown == size and attempt > 0:
            had_room = size < len(ws.column) or size == len(gram)
            return prune(ws, size, 0.8 * lambda_, strength, no_terms), had_room
        _copy_gram(ws, size, grown, gram)
        size, cutoff = grown, lambda_ + tolerance
        for a in range(size):
            rest = target[ws.column[a]]
            for b in range(size):
                rest -= ws.gram[a, b] * ws.beta[b]
            ws.score[a] = rest
        if not descend(ws, size, LASSO, lambda_, tolerance, MAX_ROUNDS):
            break
        _scan(ws, size, gram, target, score, strength)
    return size, False


@kernel
def gram_lasso(
    gram: Floats,
    target: Floats,
    lambda_: float,
    exclude: int,
    tolerance: float,
    beta: Floats,
    ws: WorkingSet,
    buffers: Floats,
) -> bool:
    """One lasso, in place from `beta`, for use inside kernels. Returns False on failure.

    `tolerance` bounds the violation. `buffers` is `np.ones((3, p))`, and its first row receives
    target - gram @ beta.
    """
    size = _begin(ws, gram, beta, exclude)
    size, solved = _solve(ws, size, gram, target, lambda_, np.inf, tolerance, buffers)
    for j in range(len(beta)):
        beta[j] = 0.0
    for a in range(size):
        beta[ws.column[a]] = ws.beta[a]
    return solved


@kernel
def fill_gram_paths(
    first: int, record: Record, ws: WorkingSet, request: Request, gram: Floats, buffers: Floats
) -> int:
    """Solve the paths from `first` on while the record has room. Returns the first one left."""
    targets, lambdas, exclude, starts, max_size, tolerance, _ = request
    filled = 0
    for path in range(first, len(targets)):
        if filled + lambdas.shape[1] * len(ws.column) > len(record.column):
            return path
        target, grid = targets[path], lambdas[path]
        size = _begin(ws, gram, starts[path % len(starts)], exclude[path])
        _scan(ws, size, gram, target, buffers[0], buffers[1])
        floor = 0.0
        for j in range(len(target)):
            floor = max(floor, 1e-4 * abs(target[j]))
        for step in range(len(grid)):
            ratio, cutoff = next_step(grid, step)
            extrapolate(ws, size, ratio)
            slack = tolerance * max(grid[step], floor)
            size, solved = _solve(ws, size, gram, target, grid[step], cutoff, slack, buffers)
            if not solved:
                break
            loss = 0.0
            for a in range(size):
                loss -= ws.beta[a] * (target[ws.column[a]] + ws.score[a]) / 2
            count = write(ws, size, record, filled)
            record.loss[path, step], record.counts[path, step] = loss, count
            filled += count
            if count > max_size:
                break
    return len(targets)
