"""The score vectors z_j of the desparsified lasso. In the linear model they depend on X alone."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.linalg import COLLINEAR, orthonormalise, squares, without
from ...core.nodewise import MOST_FOR_GRAM, Lassos, Nodewise, last_fits
from ...core.path import Paths
from ...core.path.tuning import universal_lambda
from ...errors import InputError

RULES = ("relaxed", "zhang-zhang", "javanmard-montanari", "cv")
_GRID = 0.85 ** np.arange(1, 44)  # down to 0.001; no correlation exceeds 1
_STRIDE = 4  # steps of the grid between looks at the result
_FOLDS = 10
_NODES_PER_FOLD = 50
_VARIANCE_NODES = 200
_TOLERANCE = 1e-8
_EXTRA_VARIANCE = 1.25
_RELAXED_VARIANCE = 1.5
_MOST_SHARE = 0.6  # of n, for the mean number of columns in a nodewise fit; beyond it they near interpolation
_MOST_IF_WIDE = 64  # of those columns, without a Gram matrix. More would fit only noise, and take long


class Scores(NamedTuple):
    """A residual r moves estimate j by vectors[j] @ r. The row of a failed fit is NaN."""

    vectors: Floats
    tuning: str | float
    note: str


def find_scores(
    columns: Floats, targets: Ints, tuning: str | float | None, mu: float | None, seed: int, runner: Runner
) -> Scores:
    """z_j / z_j'x_j for each target. `tuning` is one of RULES, or the nodewise penalty for all j."""
    p, n = columns.shape
    scale = np.sqrt(squares(columns) / n)
    if not np.allclose(scale, 1, rtol=0, atol=1e-12):
        columns = columns / np.where(scale > 0, scale, 1)[:, None]
    plentiful = n >= 2 * p and (tuning is None or (tuning == RULES[2] and mu is None))
    if (plentiful or tuning == 0 or mu == 0) and (exact := _least_squares(columns)) is not None:
        scores = Scores(exact[targets], 0.0, "The nodewise fits are unpenalised, as in least squares.")
    elif tuning == 0 or mu == 0:
        raise InputError(
            "Unpenalised nodewise fits need fewer features than samples, and none that follows from the "
            "others. Give a positive number, or leave the option out."
        )
    elif tuning == RULES[2]:
        scores = _least_variance(columns, targets, mu, runner)
    else:
        scores = _nodewise(columns, targets, tuning or RULES[0], seed, runner)
    np.divide(scores.vectors, np.where(scale > 0, scale, np.nan)[targets, None], out=scores.vectors)
    return scores


def _nodewise(columns: Floats, targets: Ints, tuning: str | float, seed: int, runner: Runner) -> Scores:
    penalty = _cross_validated(columns, seed, runner) if isinstance(tuning, str) else float(tuning)
    lowered = tuning in ("relaxed", "zhang-zhang")
    lassos = Lassos.of(columns, len(targets) + 5 * _VARIANCE_NODES * lowered)
    if lowered:
        penalty = _less_biased(lassos, penalty, seed, runner)
    fits = lassos.nodewise(targets, penalty, runner, _TOLERANCE)
    z, own = fits.residuals(columns, targets), columns[targets]
    scores = _unshrunk(z, fits.coefficients, own, columns) if tuning == "relaxed" else _normalised(z, own)
    return Scores(scores, tuning, f"The nodewise penalty is {penalty:.3g}.")


def _unshrunk(z: Floats, slopes: csr_array, own: Floats, columns: Floats) -> Floats:
    """Scores that are orthogonal to their clear neighbours, whose effects would otherwise leak into them.

    Among few samples that can take most of a score. So it is done only where it adds little variance.
    """
    p, n = columns.shape
    bars, moved = np.sqrt(np.abs(np.einsum("ij,ij->i", z, own)) / n) * universal_lambda(n, p), z.copy()
    for row, (start, stop) in enumerate(pairwise(slopes.indptr)):
        clear = slopes.indices[start:stop][np.abs(slopes.data[start:stop]) > bars[row]]
        if len(clear):
            moved[row] = without(z[row], orthonormalise(columns[np.sort(clear)])[0])
    z, moved = _normalised(z, own), _normalised(moved, own)
    return np.where((squares(moved) < _RELAXED_VARIANCE * squares(z))[:, None], moved, z)


def _normalised(z: Floats, own: Floats) -> Floats:
    """Each row over its product with its own column."""
    products = np.einsum("ij,ij->i", z, own)
    return np.asarray(z / np.where(products == 0, np.nan, products)[:, None])


def _least_squares(columns: Floats) -> Floats | None:
    """(X'X)^-1 X', if the nonzero columns are linearly independent."""
    if np.count_nonzero(columns.any(axis=1)) >= columns.shape[1]:
        return None
    gram = columns @ columns.T
    gram[np.diag_indices(len(gram))] = columns.shape[1]  # a zero column then stands apart
    values, vectors = np.linalg.eigh(gram)
    return np.asarray(vectors / values @ vectors.T @ columns) if values[0] > COLLINEAR * values[-1] else None


def _least_variance(columns: Floats, targets: Ints, mu: float | None, runner: Runner) -> Scores:
    """Javanmard and Montanari (2014): minimise m'Sm subject to |Sm - e_j| <= mu, with S = X'X / n.

    Xm / n is (1 - mu) z / z'x_j, for the nodewise residual z whose penalty is mu / (1 - mu) times z'x_j / n.
    Solved in that form, a bound that cannot be met never makes the iteration diverge.
    """
    p, n = columns.shape
    mu = min(float(np.sqrt(np.log(p + 1) / n)), 0.5) if mu is None else mu
    if len(targets) == 0:
        return Scores(columns[:0].copy(), RULES[2], f"The bound mu is {mu:.3g}.")
    lassos = Lassos.of(columns, len(targets))
    blocks = [targets[span] for span in spans(len(targets), lassos.block_size // 2)]
    parts = list(runner.map(_meet_bound, blocks, lassos, mu / (1 - mu), label="Solving for the scores"))
    z, penalty = (np.concatenate(values) for values in zip(*parts, strict=True))
    own = np.einsum("ij,ij->i", z, columns[targets]) / n
    reached = penalty / (penalty + own)
    note = f"The bound mu is {mu:.3g}. It was raised for {np.sum(reached[own > 0] > mu + 1e-6):,} features."
    return Scores(z / (n * (penalty + own))[:, None], RULES[2], note)


def _meet_bound(nodes: Ints, lassos: Lassos, ratio: float) -> tuple[Floats, Floats]:
    """Each node's residual and penalty, where gap = penalty - ratio z'x / n is zero.

    The gap is piecewise linear, so secant steps land on its root. A node stops short of the root before
    it takes over n / 2 columns, which happens when there is none.
    """
    columns, count = lassos.columns, len(nodes)
    z, gamma = columns[nodes], np.zeros((count, len(columns)))
    penalty = np.full(count, max(ratio, 1.0))
    gap, slope, low, high = penalty - ratio, np.ones(count), np.zeros(count), penalty.copy()
    going = z.any(axis=1)
    for _ in range(60):
        going &= np.abs(gap) > _TOLERANCE * penalty
        if not len(rows := np.flatnonzero(going)):
            break
        trial = np.maximum(penalty - gap / np.maximum(slope, 1e-9), 0.7 * penalty)
        trial = np.where((low < trial) & (trial < high), trial, (low + high) / 2)[rows]
        paths = lassos.of_nodes(nodes[rows], trial[:, None], start=gamma[rows], tolerance=_TOLERANCE)
        small = np.diff(paths.coefficients.indptr) <= columns.shape[1] // 2
        going[rows] = sound = np.isfinite(paths.loss[:, 0]) & small & (trial >= _GRID[-1])
        rows, trial, fits = rows[sound], trial[sound], paths.coefficients[np.flatnonzero(sound)]
        gamma[rows], z[rows] = fits.toarray(), columns[nodes[rows]] - fits @ columns
        change = trial - ratio * np.mean(z[rows] * columns[nodes[rows]], axis=1) - gap[rows]
        slope[rows] = change / np.where(trial == penalty[rows], 1, trial - penalty[rows])
        penalty[rows], gap[rows] = trial, gap[rows] + change
        low, high = np.where(gap < 0, penalty, low), np.where(gap > 0, penalty, high)
    return z, penalty


def _most_columns(columns: Floats) -> float:
    p, n = columns.shape
    return min(_MOST_SHARE * n, _MOST_IF_WIDE if p > MOST_FOR_GRAM else p)


def _cross_validated(columns: Floats, seed: int, runner: Runner) -> float:
    """The penalty with the least held-out error, averaged over the nodes.

    Each fold predicts its own random draw of nodes: 500 fits settle one shared number as well as 10 p do.
    """
    p, n = columns.shape
    rng = np.random.default_rng(seed)
    folds = np.array_split(rng.permutation(n), min(_FOLDS, n))
    nodes = np.resize(rng.permutation(p), (len(folds), min(p, _NODES_PER_FOLD)))
    starts: list[Paths | None] = [None] * len(folds)
    lassos, error = Lassos.of(columns, nodes.shape[1]), np.zeros(0)
    for span in spans(len(_GRID), _STRIDE):
        jobs = list(zip(folds, nodes, starts, strict=True))
        parts = list(runner.map(_held_out_error, jobs, lassos, _GRID[span], label="Tuning nodewise fits"))
        starts = [paths for _, paths in parts]
        error = np.r_[error, sum(part for part, _ in parts)]
        if error[-1] > 1.01 * error.min():  # the curve starts flat, so only a clear rise ends it
            break
    return float(_GRID[np.argmin(error)])


def _held_out_error(
    job: tuple[Ints, Ints, Paths | None], lassos: Lassos, grid: Floats
) -> tuple[Floats, Paths]:
    held_out, nodes, earlier = job
    start = None if earlier is None else last_fits(earlier)[0].toarray()
    paths = lassos.without(held_out).of_nodes(nodes, grid, start=start, tolerance=1e-3)
    unseen = lassos.columns[:, held_out]
    predicted = (paths.coefficients @ unseen).reshape(len(nodes), len(grid), -1)
    error = np.sum((unseen[nodes, None] - predicted) ** 2, axis=2)
    sizes = np.diff(paths.coefficients.indptr).reshape(error.shape).mean(axis=0)
    roomy = sizes <= _most_columns(lassos.columns)
    return np.where(np.isfinite(paths.loss) & roomy, error, np.inf).sum(axis=0), paths


def _less_biased(lassos: Lassos, penalty: float, seed: int, runner: Runner) -> float:
    """The smallest penalty that adds at most a quarter to the estimates' mean variance."""
    columns = lassos.columns
    nodes = np.sort(np.random.default_rng(seed).permutation(len(columns))[:_VARIANCE_NODES])

    def fit(level: float, near: Nodewise | None) -> tuple[float, Nodewise]:
        fits = lassos.nodewise(nodes, level, runner, near=near)
        scores = _normalised(fits.residuals(columns, nodes), columns[nodes])
        roomy = fits.coefficients.nnz <= len(nodes) * _most_columns(columns)
        return float(np.nansum(scores**2)) if fits.solved.all() and roomy else np.inf, fits

    variance, near = fit(penalty, None)
    if np.isinf(limit := _EXTRA_VARIANCE * variance):
        return penalty
    factor = 0.5
    while factor < 0.97:  # halve while that is allowed, and then bisect on the log scale, to within 5%
        variance, fits = fit(penalty * factor, near) if penalty * factor >= _GRID[-1] else (np.inf, near)
        if variance < limit:
            penalty, near = penalty * factor, fits
        if variance >= limit or factor > 0.5:
            factor **= 0.5
    return penalty
