"""The graphical lasso (Friedman, Hastie and Tibshirani 2008), on correlations, with the diagonal unpenalised.

It maximises log det(Theta) - tr(R Theta) - penalty * sum_{j != k} |theta_jk|, by a lasso for one column of
W = Theta^-1 after another.
"""

from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import scipy.linalg

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner, spans
from ..core.jit import kernel
from ..core.linalg import add_scaled, dot
from ..core.progress import tracked
from ..errors import InputError
from ..problem import Design
from .links import both_ways, check_feature_count, checked_penalty
from .neighbourhoods import Neighbourhoods

MOST_FEATURES = 10_000  # it holds 28 p^2 bytes
_RATIO = 0.1 ** (1 / 9)  # ten penalties span a factor of ten
_MOST_SWEEPS = 500
_MOST_PASSES = 1000


class Precision(NamedTuple):
    """Theta: its diagonal, and its other nonzero entries, each from its row's own lasso."""

    diagonal: Floats
    rows: Ints
    others: Ints
    values: Floats


class GraphicalLasso:
    """Solves for falling penalties, each from the solution before."""

    def __init__(self, columns: Floats, tolerance: float = 1e-4) -> None:
        p, self.n = columns.shape
        self.correlation = columns @ columns.T
        self.correlation /= self.n
        np.fill_diagonal(self.correlation, 0)
        self.penalty = float(max(self.correlation.max(), -self.correlation.min()))  # leaves no edge
        np.fill_diagonal(self.correlation, 1)
        self.covariance = np.eye(p)
        self.slopes = np.zeros((p, p), np.float32)
        self.tolerance = tolerance

    def solve(self, penalty: float) -> Precision:
        if penalty < self.penalty:
            # This blend is positive definite and within the new penalty of R, as the sweeps need.
            for span in spans(len(self.slopes), 64):
                self.covariance[span] += (1 - penalty / self.penalty) * (
                    self.correlation[span] - self.covariance[span]
                )
            self.penalty = penalty
            self._converge()
        rows, others = np.divmod(np.flatnonzero(self.slopes), len(self.slopes))
        slopes = self.slopes[rows, others]
        diagonal = 1 / (1 - np.bincount(rows, slopes * self.covariance[rows, others], len(self.slopes)))
        return Precision(diagonal, rows, others, -slopes * diagonal[rows])

    def _converge(self) -> None:
        state, change = (self.correlation, self.covariance, self.slopes), self.penalty
        for _ in range(_MOST_SWEEPS):
            # Early sweeps move W so far that exact lassos would be wasted.
            accuracy = max(min(change, self.penalty) / 30, self.tolerance / 4)
            blocks = spans(len(self.slopes), 64)
            change = max(_sweep(span.start, span.stop, *state, self.penalty, accuracy) for span in blocks)
            if change < self.tolerance and accuracy <= self.tolerance:
                return
            if not change < 4:
                break
        raise InputError(
            f"The graphical lasso does not converge at the penalty {self.penalty:.3g}. Raise it."
        )

    def extended_bic(self, precision: Precision) -> float:
        """Foygel and Drton's, with gamma = 1/2."""
        diagonal, rows, others, values = precision
        linked = np.unique(rows)  # the others add nothing to the determinant
        block = self.covariance[np.ix_(linked, linked)].T
        factor = scipy.linalg.cholesky(block, overwrite_a=True, check_finite=False) if len(linked) else block
        misfit = (
            diagonal.sum() + values @ self.correlation[rows, others] + 2 * np.log(factor.diagonal()).sum()
        )
        return float(self.n * misfit + len(rows) / 2 * (np.log(self.n) + 2 * np.log(len(diagonal))))


def glasso(
    design: Design, targets: Ints, runner: Runner, *, penalty: float | Literal["ebic"] | None = None
) -> Neighbourhoods:
    """The default `penalty` is the largest correlation that chance gives a feature.

    "ebic" chooses by the extended BIC, which for p > n often prefers no edge at all.
    """
    tuned = isinstance(penalty, str) and penalty == "ebic"
    if tuned:
        least = 1 / np.sqrt(design.n)  # a correlation's own noise
    elif penalty is None:
        least = np.tanh(np.sqrt(2 * np.log(max(design.p, 2)) / (design.n - 3)))
    else:
        least = checked_penalty(penalty)
    check_feature_count("The graphical lasso", design.p, MOST_FEATURES)
    solver = GraphicalLasso(design.columns)
    steps = int(np.log(max(solver.penalty / least, 1)) / -np.log(_RATIO))
    penalties = [*(solver.penalty * _RATIO ** np.arange(steps + 1)), least]
    path = tracked(map(solver.solve, penalties), "Graphical lasso", len(penalties), runner.progress)
    best = _tuned(solver, path) if tuned else deque(path, maxlen=1)[0]
    diagonal, rows, others, values = best
    strength = np.abs(values) / np.sqrt(diagonal[rows] * diagonal[others])
    return Neighbourhoods(targets, both_ways(design.p, rows, others, strength).take(targets))


def _tuned(solver: GraphicalLasso, path: Iterator[Precision]) -> Precision:
    """The path ends once its best graph is clearly past, or features average n / log n neighbours."""
    best = next(path)
    lowest, rises = solver.extended_bic(best), 0
    for precision in path:
        if len(precision.rows) > len(precision.diagonal) * solver.n / np.log(solver.n):
            break
        criterion = solver.extended_bic(precision)
        if criterion < lowest:
            best, lowest, rises = precision, criterion, 0
        elif len(best.rows) and (rises := rises + 1) == 2:
            break
    return best


@kernel
def _sweep(
    first: int,
    stop: int,
    correlation: Floats,
    covariance: Floats,
    slopes: np.ndarray,
    penalty: float,
    accuracy: float,
) -> float:
    """Update these columns of W in turn. Returns the largest change."""
    p, change = len(correlation), 0.0
    active, values, fitted = np.empty(p, np.int64), np.empty(p), np.empty(p)
    for j in range(first, stop):
        target, stored, size = correlation[j], slopes[j], 0
        for k in range(p):
            if stored[k] != 0:
                active[size], values[size] = k, stored[k]
                size += 1
        for _ in range(_MOST_PASSES):
            _descend(covariance, target, active[:size], values[:size], penalty, accuracy)
            for k in range(p):
                fitted[k] = 0.0
            kept = 0
            for a in range(size):
                stored[active[a]] = values[a]
                if stored[active[a]] != 0:
                    add_scaled(fitted, values[a], covariance[active[a]])
                    active[kept], values[kept] = active[a], values[a]
                    kept += 1
            size = kept
            for k in range(p):
                slope = target[k] - fitted[k]
                if abs(slope) > penalty + accuracy / 10 and stored[k] == 0 and k != j:
                    active[size], values[size] = k, slope - np.copysign(penalty, slope)
                    add_scaled(fitted, values[size], covariance[k])
                    size += 1
            if size == kept:
                break
        fitted[j] = 1.0
        for k in range(p):
            step = abs(fitted[k] - covariance[j, k])
            if step != 0:
                change = max(change, step if step < 4 else 4.0)
                covariance[j, k] = covariance[k, j] = fitted[k]
    return change


@kernel
def _descend(
    covariance: Floats, target: Floats, active: Ints, values: Floats, penalty: float, accuracy: float
) -> None:
    """Coordinate descent on the active slopes alone."""
    size = len(active)
    gram, slope = np.empty((size, size)), np.empty(size)
    for a in range(size):
        row = covariance[active[a]]
        for b in range(size):
            gram[a, b] = row[active[b]]
        slope[a] = target[active[a]] - dot(gram[a], values)
    for _ in range(_MOST_PASSES):
        largest = 0.0
        for a in range(size):
            free = values[a] + slope[a]
            step = np.copysign(max(abs(free) - penalty, 0.0), free) - values[a]
            if step != 0:
                values[a] += step
                largest = max(largest, abs(step))
                for b in range(size):
                    slope[b] -= step * gram[a, b]
        if largest < accuracy:
            break
