"""Penalised paths on columns, for every family: proximal Newton steps on a working set.

The Hessian is kept for as long as it gives quick progress. The gradient is always exact.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..families import BINOMIAL, COX, GAUSSIAN, Derivatives, Outcome, apply_hessian, evaluate
from ..jit import inlined, inner, kernel, plain_int
from ..linalg import add_scaled, dot, set_scaled
from .descent import (
    MAX_ROUNDS,
    Penalty,
    Record,
    Request,
    WorkingSet,
    admit,
    descend,
    enrol,
    extrapolate,
    next_step,
    penalty_value,
    prune,
    violation,
    write,
)
from .scan import Scanner, read_column, scan

_MAX_STEPS = 200
_NEWTON_ROUNDS = 10  # a Newton step need not be exact
_RUNAWAY = 100.0  # log hazards this far apart mean that SCAD or MCP has let a Cox fit separate
_SATURATED = 0.01  # the share of the null deviance below which a binary or Cox fit has separated


class PathModel(NamedTuple):
    """The problem and the buffers of one path at a time. Nuisance terms are numbered after the columns."""

    outcome: Outcome
    nuisance: Floats
    factors: Floats
    penalty: Penalty
    terms: Floats  # the members' rows
    weighted: Floats  # scratch of the same shape
    eta: Floats
    held: Floats  # beta before a Newton step
    curve: Derivatives
    frozen: Derivatives  # where the working set's Gram matrix was taken


@inner
def _evaluate(model: PathModel, ws: WorkingSet, size: int) -> float:
    """The loss at the current coefficients. Sets the members' scores."""
    eta, terms, n = model.eta, model.terms, len(model.eta)
    for i in range(n):
        eta[i] = 0.0
    for a in range(size):
        if ws.beta[a] != 0:
            add_scaled(eta, ws.beta[a], terms[a])
    loglik = evaluate(model.outcome, eta, model.curve)
    for a in range(size):
        ws.score[a] = dot(terms[a], model.curve.residual) / n
    return -loglik / n


@inner
def _span(values: Floats) -> float:
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value), max(high, value)
    return high - low


@inner
def _fill_gram(model: PathModel, ws: WorkingSet, first: int, size: int, scale: float) -> None:
    if first == size:
        return
    terms, weighted = model.terms, model.weighted
    for a in range(first, size):
        apply_hessian(model.outcome, model.frozen, terms[a], weighted[a - first])
    products = np.dot(weighted[: size - first], terms[:size].T)
    for a in range(first, size):
        for b in range(a + 1):
            ws.gram[a, b] = ws.gram[b, a] = products[a - first, b] * (scale / len(model.eta))


@inner
def _take_in(model: PathModel, ws: WorkingSet, first: int, size: int, scanner: Scanner) -> None:
    for a in range(first, size):
        j, p = ws.column[a], len(scanner.columns)
        if j < p:
            read_column(scanner.fold, scanner.columns, j, model.terms[a])
        else:
            set_scaled(model.terms[a], 1.0, model.nuisance[j - p])
    _fill_gram(model, ws, first, size, 1.0)


@inner
def _minimise(model: PathModel, ws: WorkingSet, size: int, lambda_: float, tolerance: float) -> float:
    """Solve over the members. Returns the loss, or NaN."""
    penalty, quadratic = model.penalty, model.outcome.code == GAUSSIAN
    loss = _evaluate(model, ws, size)
    damping, last = 1.0, np.inf
    for _ in range(_MAX_STEPS):
        worst = violation(ws, size, penalty, lambda_)
        if worst <= tolerance or not np.isfinite(loss):
            return loss if np.isfinite(loss) else np.nan
        fresh = not quadratic and worst > 0.4 * last
        if fresh:
            evaluate(model.outcome, model.eta, model.frozen)
            _fill_gram(model, ws, plain_int(0), size, damping)
        before = loss + penalty_value(ws, size, penalty, lambda_)
        set_scaled(model.held, 1.0, ws.beta)
        goal = max(0.9 * tolerance, 0.0 if quadratic else 0.1 * worst)
        rounds = MAX_ROUNDS if quadratic else _NEWTON_ROUNDS
        if not descend(ws, size, penalty, lambda_, goal, rounds) and quadratic:
            break
        loss, last = _evaluate(model, ws, size), worst
        if loss + penalty_value(ws, size, penalty, lambda_) <= before + 1e-13 * (abs(before) + 1):
            damping = max(damping / 2, 1.0)
            if penalty.gamma < np.inf and model.outcome.code == COX and _span(model.eta) > _RUNAWAY:
                break
        else:
            set_scaled(ws.beta, 1.0, model.held)
            loss = _evaluate(model, ws, size)
            damping *= 4 if fresh else 1
    return np.nan


@inlined
def _solve(
    model: PathModel, scanner: Scanner, ws: WorkingSet, size: int, grid: Floats, step: int, tolerance: float
) -> tuple[int, float]:
    """Solve at one lambda, first admitting the outsiders that their last known strength makes likely."""
    lambda_, mixing, loss = grid[step], model.penalty.mixing, np.nan
    ratio, cutoff = next_step(grid, step)
    next_cutoff = next_step(grid, min(step + 1, len(grid) - 1))[1]
    extrapolate(ws, size, ratio if model.penalty.gamma == np.inf else 0.0)
    for attempt in range(1000):
        if size == len(ws.column) < len(ws.member):
            size = prune(ws, size, np.inf, scanner.strength, model.terms)
            if size == len(ws.column):
                break
        grown = admit(ws, size, scanner.strength, model.factors, cutoff * mixing)
        if grown == size and attempt > 0:
            return prune(ws, size, 0.8 * lambda_ * mixing, scanner.strength, model.terms), loss
        _take_in(model, ws, size, grown, scanner)
        size, cutoff = grown, lambda_ + tolerance
        loss = _minimise(model, ws, size, lambda_, tolerance)
        if np.isnan(loss):
            break
        scan(scanner, model.curve.residual, model.factors, ws.member, next_cutoff * mixing)
    return size, np.nan


@inlined
def _enrol_unpenalised(ws: WorkingSet, factors: Floats, strength: Floats) -> int:
    """Begin a path: only the unpenalised terms are members, and no column's strength is known."""
    for j in range(len(strength)):
        strength[j] = np.inf
    size = plain_int(0)
    for j in range(len(factors)):
        if factors[j] == 0:
            enrol(ws, size, j, 0.0, 0.0)
            size += 1
    return size


@kernel
def fill_path(record: Record, ws: WorkingSet, request: Request, model: PathModel, scanner: Scanner) -> None:
    """Solve the request's one path. Relative lambdas are made absolute in place."""
    grid, start, tolerance = request.lambdas[0], request.starts[0], request.tolerance
    filled = none = plain_int(0)
    code, residual = model.outcome.code, model.curve.residual
    size = free = _enrol_unpenalised(ws, model.factors, scanner.strength)
    _evaluate(model, ws, none)
    evaluate(model.outcome, model.eta, model.frozen)
    _take_in(model, ws, none, size, scanner)
    null_loss = _minimise(model, ws, size, 0.0, 1e-10 * np.sqrt(dot(residual, residual) / len(residual)))
    if np.isnan(null_loss):
        return
    scan(scanner, residual, model.factors, ws.member, -1.0)
    top = 1e-10
    for j in range(len(scanner.strength)):
        if not ws.member[j]:
            top = max(top, scanner.strength[j])
    if request.relative:
        set_scaled(grid, top * (1 + 1e-9) / model.penalty.mixing, grid)
    for j in range(len(start)):
        if start[j] != 0 and not ws.member[j] and size < len(ws.column):
            enrol(ws, size, j, model.factors[j], start[j])
            size += 1
    _take_in(model, ws, free, size, scanner)
    for step in range(len(grid)):
        slack = tolerance * max(min(grid[step] * max(model.penalty.mixing, 0.01), top), 1e-4 * top)
        size, loss = _solve(model, scanner, ws, size, grid, step, slack)
        if np.isnan(loss):
            break
        count = write(ws, size, record, filled)
        record.loss[0, step], record.counts[0, step] = loss, count
        filled += count
        if count - free > request.max_size or (code in (BINOMIAL, COX) and loss < _SATURATED * null_loss):
            break
