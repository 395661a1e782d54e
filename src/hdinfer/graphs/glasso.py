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
from ..core.path.descent import WorkingSet, new_working_set
from ..core.path.gram import gram_lasso
from ..core.progress import tracked
from ..errors import InputError
from ..problem import Design
from .links import both_ways, check_feature_count, checked_penalty
from .neighbourhoods import Neighbourhoods

MOST_FEATURES = 10_000  # it holds 28 p^2 bytes
_RATIO = 0.1 ** (1 / 9)  # ten penalties span a factor of ten
_MOST_SWEEPS = 500
_OVERSHOOT = 0.7
_BLOCK_ROWS = 64
TOLERANCE = 1e-4


class Precision(NamedTuple):
    """Theta: its diagonal, and its other nonzero entries, each from its row's own lasso."""

    diagonal: Floats
    rows: Ints
    others: Ints
    values: Floats


class GraphicalLasso:
    """Solves for falling penalties, each from the solution before."""

    def __init__(self, columns: Floats) -> None:
        p, self.n = columns.shape
        self.correlation = columns @ columns.T
        self.correlation /= self.n
        np.fill_diagonal(self.correlation, 0)
        self.penalty = float(max(self.correlation.max(), -self.correlation.min()))  # leaves no edge
        np.fill_diagonal(self.correlation, 1)
        self.covariance = np.eye(p)
        self.slopes = np.zeros((p, p), np.float32)

    def solve(self, penalty: float, tolerance: float = TOLERANCE) -> Precision:
        """Sweeps go on until no entry of W moves by `tolerance`."""
        if penalty < self.penalty:
            # This blend is positive definite and within the new penalty of R, as the sweeps need.
            share = 1 - penalty / self.penalty
            for span in spans(len(self.slopes), _BLOCK_ROWS):
                self.covariance[span] += share * (self.correlation[span] - self.covariance[span])
            self.penalty = penalty
            self._converge(tolerance)
        rows, others = np.divmod(np.flatnonzero(self.slopes), len(self.slopes))
        slopes = self.slopes[rows, others]
        diagonal = 1 / (1 - np.bincount(rows, slopes * self.covariance[rows, others], len(self.slopes)))
        return Precision(diagonal, rows, others, -slopes * diagonal[rows])

    def _converge(self, tolerance: float) -> None:
        p, change, overshoot = len(self.slopes), self.penalty, 0.0
        state = (self.correlation, self.covariance, self.slopes, new_working_set(p, p), np.ones((3, p)))
        for _ in range(_MOST_SWEEPS):
            # Early sweeps move W so far that exact lassos would be wasted.
            accuracy = max(min(change, self.penalty) / 30, tolerance / 4)
            before, settings = change, (self.penalty, accuracy, overshoot)
            change = max(_sweep(span.start, span.stop, *state, *settings) for span in spans(p, _BLOCK_ROWS))
            # Shared factors slow plain sweeps to a crawl, which over-relaxation cures.
            if before / 2 < change < self.penalty / 10:
                overshoot = _OVERSHOOT
            if change < tolerance and accuracy <= tolerance:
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
        trace = diagonal.sum() + values @ self.correlation[rows, others]
        misfit = trace + 2 * np.log(factor.diagonal()).sum()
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
    # Fits that serve only as warm starts can be rough.
    tolerances = [
        *(TOLERANCE if tuned else each / 10 for each in penalties[:-1]),
        min(TOLERANCE, least / 1000),
    ]
    path = tracked(
        map(solver.solve, penalties, tolerances, strict=True), "Graphical lasso", steps + 2, runner.progress
    )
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
    work: WorkingSet,
    buffers: Floats,
    penalty: float,
    accuracy: float,
    overshoot: float,
) -> float:
    """Update these columns of W in turn. Returns the largest change, which is infinite on failure."""
    p, change = len(correlation), 0.0
    beta, gap = np.empty(p), buffers[0]
    for j in range(first, stop):
        target, column, stored = correlation[j], covariance[j], slopes[j]
        for k in range(p):
            beta[k] = stored[k]
        if not gram_lasso(covariance, target, penalty, j, accuracy, beta, work, buffers):
            return np.inf
        for k in range(p):
            stored[k] = beta[k]
            step = target[k] - gap[k] - column[k]
            if step != 0 and k != j:
                change = max(change, abs(step))
                beyond = min(max(gap[k] - overshoot * step, -penalty), penalty)
                column[k] = covariance[k, j] = target[k] - (beyond if beta[k] == 0 else gap[k])
    return change
