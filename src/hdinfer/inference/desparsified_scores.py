"""The score vectors z_j of the desparsified lasso. In the linear model they depend on X alone."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner, spans
from ..core.linalg import COLLINEAR
from ..core.nodewise import Lassos
from ..core.path import Paths, gram_paths
from ..errors import InputError

RULES = ("cv", "zhang-zhang", "javanmard-montanari")
MOST_FOR_JAVANMARD = 5000
_GRID = 0.85 ** np.arange(1, 44)  # down to 0.001; no correlation exceeds 1
_STRIDE = 4  # steps of the grid between looks at the result
_FOLDS = 10
_NODES_PER_FOLD = 50
_VARIANCE_NODES = 200
_TOLERANCE = 1e-9
_EXTRA_VARIANCE = 1.25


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
    scale = np.sqrt(np.einsum("ij,ij->i", columns, columns) / n)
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
    elif tuning == RULES[2] and len(targets):
        scores = _least_variance(columns, targets, mu, runner)
    else:
        scores = _nodewise(columns, targets, tuning or RULES[1], seed, runner)
    np.divide(scores.vectors, np.where(scale > 0, scale, np.nan)[targets, None], out=scores.vectors)
    return scores


def _nodewise(columns: Floats, targets: Ints, tuning: str | float, seed: int, runner: Runner) -> Scores:
    penalty = _cross_validated(columns, seed, runner) if isinstance(tuning, str) else float(tuning)
    lassos = Lassos.of(columns, len(targets) + (5 * _VARIANCE_NODES if tuning == "zhang-zhang" else 0))
    if tuning == "zhang-zhang":
        penalty = _less_biased(lassos, penalty, seed, runner)
    z = lassos.nodewise(targets, penalty, runner, _TOLERANCE).residuals(columns, targets)
    return Scores(_normalised(z, columns[targets]), tuning, f"The nodewise penalty is {penalty:.3g}.")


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

    That is the lasso m'Sm / 2 - m_j + mu |m|_1, which is solved along falling values of mu. The path ends
    before the first value that has no solution or, with no mu given, that needs over n / 2 columns.
    """
    p, n = columns.shape
    if p > MOST_FOR_JAVANMARD:
        raise InputError(
            f"Javanmard and Montanari's variant holds a p x p matrix, and takes at most "
            f'{MOST_FOR_JAVANMARD:,} features; X has {p:,}. Use nodewise="zhang-zhang".'
        )
    grid = 0.6 / 1.3 ** np.arange(11)  # a solution exists above 1/2
    grid = grid if mu is None else np.r_[grid[grid > mu], mu]
    lassos = Lassos(columns, columns @ columns.T / n)
    blocks = [targets[span] for span in spans(len(targets), lassos.block_size)]
    most = n // 2 if mu is None else n - 1
    parts = list(runner.map(_constrained, blocks, lassos, grid, most, label="Solving for the scores"))
    vectors, reached = (np.concatenate(values) for values in zip(*parts, strict=True))
    note = f"The bound mu runs from {reached.min():.3g} to {reached.max():.3g} over the features."
    if mu is not None:
        note = f"The bound mu = {mu:g} cannot be met, and was raised, for {np.sum(reached > mu):,} features."
    return Scores(vectors, RULES[2], note)


def _constrained(nodes: Ints, lassos: Lassos, grid: Floats, most: int) -> tuple[Floats, Floats]:
    assert lassos.gram is not None
    p, n = lassos.columns.shape
    units = (nodes[:, None] == np.arange(p)) * np.diag(lassos.gram).round()
    paths = gram_paths(lassos.gram, units, grid, most=most, tolerance=_TOLERANCE)
    sizes = np.diff(paths.coefficients.indptr).reshape(paths.loss.shape)
    last = np.sum(np.isfinite(paths.loss) & (sizes <= most), axis=1) - 1
    vectors = paths.coefficients[np.arange(len(nodes)) * len(grid) + np.maximum(last, 0)] @ lassos.columns / n
    vectors[last < 0] = np.nan
    return vectors, grid[last]


def _cross_validated(columns: Floats, seed: int, runner: Runner) -> float:
    """The penalty with the least held-out error, averaged over the nodes.

    Each fold predicts its own random draw of nodes: 500 fits settle one shared number as well as 10 p do.
    """
    p, n = columns.shape
    rng = np.random.default_rng(seed)
    folds = np.array_split(rng.permutation(n), min(_FOLDS, n))
    nodes = np.resize(rng.permutation(p), (len(folds), min(p, _NODES_PER_FOLD)))
    starts: list[Paths | None] = [None] * len(folds)
    error = np.zeros(0)
    for span in spans(len(_GRID), _STRIDE):
        jobs = list(zip(folds, nodes, starts, strict=True))
        parts = list(runner.map(_held_out_error, jobs, columns, _GRID[span], label="Tuning nodewise fits"))
        starts = [paths for _, paths in parts]
        error = np.r_[error, sum(part for part, _ in parts)]
        if np.argmin(error) < len(error) - 2:
            break
    return float(_GRID[np.argmin(error)])


def _held_out_error(
    job: tuple[Ints, Ints, Paths | None], columns: Floats, grid: Floats
) -> tuple[Floats, Paths]:
    held_out, nodes, earlier = job
    start = None if earlier is None else _last(earlier)
    lassos = Lassos.of(np.delete(columns, held_out, axis=1), len(nodes))
    paths = lassos.of_nodes(nodes, grid, start=start, tolerance=1e-3)
    unseen = columns[:, held_out]
    predicted = (paths.coefficients @ unseen).reshape(len(nodes), len(grid), -1)
    error = np.sum((unseen[nodes, None] - predicted) ** 2, axis=2)
    return np.where(np.isfinite(paths.loss), error, np.inf).sum(axis=0), paths


def _last(paths: Paths) -> Floats:
    steps = paths.loss.shape[1]
    return np.asarray(paths.coefficients[steps - 1 :: steps].toarray())


def _less_biased(lassos: Lassos, penalty: float, seed: int, runner: Runner) -> float:
    """The smallest penalty that adds at most a quarter to the estimates' mean variance."""
    columns = lassos.columns
    nodes = np.sort(np.random.default_rng(seed).permutation(len(columns))[:_VARIANCE_NODES])

    def variance(level: float) -> float:
        fit = lassos.nodewise(nodes, level, runner)
        scores = _normalised(fit.residuals(columns, nodes), columns[nodes])
        return float(np.nansum(scores**2)) if fit.solved.all() else np.inf

    limit = _EXTRA_VARIANCE * variance(penalty)
    while penalty / 2 >= _GRID[-1] and variance(penalty / 2) < limit:
        penalty /= 2
    for halvings in range(1, 5):  # bisect on the log scale, to within 5%
        trial = penalty * 0.5 ** (0.5**halvings)
        penalty = trial if variance(trial) < limit else penalty
    return penalty
