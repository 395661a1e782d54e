"""The penalised path solver: minimise -loglik / n + sum_j P(lambda f_j, |beta_j|) along falling lambdas.

Columns are taken as they are, so standardise them first. `tolerance` bounds each breach of the
optimality conditions, as a share of lambda. SCAD and MCP fits are stationary points of that same
objective in every family, reached from the fit at the lambda before.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .. import families
from .arrays import Floats, Ints
from .families import Outcome, new_derivatives
from .path_columns import PathModel, fill_paths
from .path_descent import LASSO, Penalty, Record, Request, new_working_set
from .path_gram import fill_gram_paths
from .path_scan import Scanner

__all__ = ["LASSO", "Paths", "PenalisedPath", "Penalty", "gram_paths", "lasso_paths", "solve_path"]

MAX_ACTIVE = 4000  # a path ends where more columns than this would have to move together
TOLERANCE = 1e-4
_RECORD_CELLS = 2**18  # coefficients that a kernel may write, beyond one path's, before they are copied out


class Rows(NamedTuple):
    """A CSR matrix's parts. Cross-validation makes thousands, too many for SciPy's checks."""

    data: Floats
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]


def _matrix(rows: Rows | csr_array) -> csr_array:
    return csr_array((rows.data, rows.indices, rows.indptr), rows.shape)


class PenalisedPath(NamedTuple):
    """One row per lambda that was reached."""

    lambdas: Floats
    rows: Rows | csr_array  # the coefficients, (lambdas, p)
    nuisance: Floats  # (lambdas, nuisance terms)
    loss: Floats  # -loglik / n as `evaluate` gives it: RSS / 2n for a Gaussian outcome

    @property
    def coefficients(self) -> csr_array:
        return _matrix(self.rows)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.rows.indptr).astype(np.int64)

    def support(self, step: int) -> Ints:
        return np.flatnonzero(self.at(step))

    def supports(self) -> list[Ints]:
        rows = self.coefficients.sorted_indices()
        return np.split(rows.indices.astype(np.int64), rows.indptr[1:-1])

    def at(self, step: int) -> Floats:
        rows, step = self.rows, range(len(self.lambdas))[step]
        beta, span = np.zeros(rows.shape[1]), slice(rows.indptr[step], rows.indptr[step + 1])
        beta[rows.indices[span]] = rows.data[span]
        return beta


class Paths(NamedTuple):
    """Many paths of L lambdas. Where one has ended, its loss is NaN and its rows are empty."""

    rows: Rows  # row k * L + l is path k at lambda l
    loss: Floats  # (paths, L)

    @property
    def coefficients(self) -> csr_array:
        return _matrix(self.rows)


def solve_path(
    columns: Floats,
    outcome: Outcome,
    nuisance: Floats | None = None,
    *,
    penalty: Penalty = LASSO,
    lambdas: Any = None,
    count: int = 100,
    ratio: float | None = None,
    factors: Floats | None = None,
    start: Floats | None = None,
    max_size: int | None = None,
    tolerance: float = TOLERANCE,
) -> PenalisedPath:
    """One path. There is no intercept unless `nuisance`, the unpenalised rows, holds one.

    Without `lambdas`, `count` of them fall geometrically from the least that keeps every column out
    to `ratio` times that. The path ends early after the first fit with over `max_size` columns, after a
    binary or Cox fit that has separated, or before a fit that fails.
    """
    p, n = columns.shape
    nuisance = np.zeros((0, n)) if nuisance is None else nuisance
    factors = np.ones(p) if factors is None else np.asarray(factors, np.float64)
    if penalty.mixing == 0:
        return _ridge_path(columns, outcome, nuisance, lambdas, count, factors, tolerance)
    relative = lambdas is None
    if relative:
        lambdas = (ratio or (0.01 if p >= n else 1e-4)) ** np.linspace(0, 1, count)
    request = _request(outcome.y, lambdas, start=start, max_size=max_size, tolerance=tolerance)
    paths = _on_columns(columns, outcome, nuisance, penalty, factors, request._replace(relative=relative))
    return _single(paths, request.lambdas[0], p)


def lasso_paths(columns: Floats, responses: Floats, lambdas: Any, **options: Any) -> Paths:
    """A Gaussian lasso path without intercept for each row of `responses`. The loss is RSS / 2n.

    The options are `start`, `max_size` and `tolerance`, as in `solve_path`, and a column to `exclude`.
    `lambdas`, `start` and `exclude` are shared, or have one row or entry per path.
    """
    p, n = columns.shape
    outcome, request = Outcome.of(families.GAUSSIAN, np.zeros(n)), _request(responses, lambdas, **options)
    return _on_columns(columns, outcome, np.zeros((0, n)), LASSO, np.ones(p), request)


def gram_paths(gram: Floats, targets: Floats, lambdas: Any, **options: Any) -> Paths:
    """As `lasso_paths`, from G = X'X / n and rows c = X'y / n. The loss is b'Gb / 2 - c'b."""
    p, request = len(gram), _request(targets, lambdas, **options)
    capacity = min(p, MAX_ACTIVE, 3 * request.max_size + 100)
    return _run(fill_gram_paths, (_plain(gram), np.ones((3, p))), request, p, capacity)


def _plain(values: Any) -> Floats:
    """The one layout that the kernels are compiled for."""
    return np.require(np.atleast_2d(values), np.float64, ["C", "W"])


def _request(
    responses: Floats,
    lambdas: Any,
    *,
    exclude: Any = -1,
    start: Floats | None = None,
    max_size: int | None = None,
    tolerance: float = TOLERANCE,
) -> Request:
    responses, grid = _plain(responses), np.atleast_2d(lambdas)
    grid = np.array(np.broadcast_to(grid, (len(responses), grid.shape[1])), np.float64, order="C")
    excluded, starts = np.full(len(grid), exclude, np.int64), _plain([] if start is None else start)
    max_size = MAX_ACTIVE if max_size is None else int(max_size)
    return Request(responses, grid, excluded, starts, max_size, float(tolerance))


def _on_columns(
    columns: Floats, outcome: Outcome, nuisance: Floats, penalty: Penalty, factors: Floats, request: Request
) -> Paths:
    n, factors = columns.shape[1], np.concatenate([factors, np.zeros(len(nuisance))])
    wanted = 2 * n + 100 if penalty.mixing == 1 else MAX_ACTIVE
    capacity = min(len(factors), min(wanted, MAX_ACTIVE) + int(np.count_nonzero(factors == 0)))
    own = outcome._replace(y=np.empty(n))
    buffers = np.empty((capacity, n)), np.empty((capacity, n)), np.empty(n), np.empty(capacity)
    model = PathModel(
        own, _plain(nuisance), factors, penalty, *buffers, new_derivatives(own), new_derivatives(own)
    )
    data = model, Scanner.of(_plain(columns), request.lambdas.size)
    return _run(fill_paths, data, request, len(factors), capacity)


def _run(fill: Callable[..., int], data: tuple, request: Request, width: int, capacity: int) -> Paths:
    paths, steps = shape = request.lambdas.shape
    space = steps * capacity + min((paths - 1) * steps * capacity, _RECORD_CELLS)
    loss, counts = np.full(shape, np.nan), np.zeros(shape, np.int64)
    record = Record(loss, counts, np.empty(space, np.int32), np.empty(space))
    ws, done, index, value = new_working_set(width, capacity), 0, [record.column[:0]], [record.value[:0]]
    while done < paths:
        first, done = done, fill(done, record, ws, request, *data)
        filled = counts[first:done].sum()
        index.append(record.column[:filled].copy())
        value.append(record.value[:filled].copy())
    pointers = np.zeros(loss.size + 1, np.int32)
    np.cumsum(counts, out=pointers[1:])
    return Paths(Rows(np.concatenate(value), np.concatenate(index), pointers, (loss.size, width)), loss)


def _single(paths: Paths, lambdas: Floats, p: int) -> PenalisedPath:
    """Cut a lone path where it ended, and part the nuisance terms from the columns."""
    rows, reached = paths.rows, int(np.isfinite(paths.loss).sum())
    steps = np.repeat(np.arange(reached), np.diff(rows.indptr[: reached + 1]))
    own = rows.indices < p
    nuisance = np.zeros((reached, rows.shape[1] - p))
    nuisance[steps[~own], rows.indices[~own] - p] = rows.data[~own]
    pointers = np.searchsorted(steps[own], np.arange(reached + 1)).astype(np.int32)
    coefficients = Rows(rows.data[own], rows.indices[own], pointers, (reached, p))
    return PenalisedPath(lambdas[:reached], coefficients, nuisance, paths.loss[0, :reached])


def _ridge_path(
    columns: Floats,
    outcome: Outcome,
    nuisance: Floats,
    lambdas: Any,
    count: int,
    factors: Floats,
    tolerance: float,
) -> PenalisedPath:
    """Ridge is unchanged by a rotation of the columns, so it is solved on their principal components."""
    p, n = columns.shape
    free, scale = np.flatnonzero(factors == 0), np.where(factors > 0, factors, np.inf) ** -0.5
    scaled = columns if (scale == 1).all() else columns * scale[:, None]
    squares, axes = np.linalg.eigh(scaled.T @ scaled if p > n else scaled @ scaled.T)
    kept = squares > 1e-10 * squares[-1]
    squares, axes = squares[kept], axes[:, kept].T
    components = axes * np.sqrt(squares)[:, None] if p > n else axes @ scaled
    if lambdas is None:
        lambdas = np.geomspace(100 * squares[-1], 1e-3 * squares.mean(), count) / n
    request, rank = _request(outcome.y, lambdas, tolerance=tolerance), len(squares)
    fixed = np.vstack([nuisance, columns[free]])
    paths = _on_columns(components, outcome, fixed, Penalty.lasso(0), np.ones(rank), request)
    path = _single(paths, request.lambdas[0], rank)
    rotated = path.coefficients.toarray()
    beta = ((rotated / np.sqrt(squares)) @ axes @ scaled.T if p > n else rotated @ axes) * scale
    beta[:, free] = path.nuisance[:, len(nuisance) :]
    return PenalisedPath(path.lambdas, csr_array(beta), path.nuisance[:, : len(nuisance)], path.loss)
