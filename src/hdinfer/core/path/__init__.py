"""The penalised path solver: minimise -loglik / n + sum_j P(lambda f_j, |beta_j|) along falling lambdas.

Columns are taken as they are, so standardise them first. `tolerance` bounds each breach of the
optimality conditions, as a share of lambda. SCAD and MCP fits are stationary points of that same
objective in every family, reached from the fit at the lambda before.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints, Lists
from ..families import Outcome, new_derivatives
from ..linalg import squares
from .columns import PathModel, fill_path
from .descent import LASSO, MAX_ACTIVE, Penalty, Record, Request, new_working_set
from .gram import fill_gram_paths
from .pooled import Pools
from .scan import Scanner

__all__ = ["LASSO", "Paths", "PenalisedPath", "Penalty", "gram_paths", "lasso_paths", "solve_path"]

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
    scanner: Scanner | None = None,
) -> PenalisedPath:
    """One path. There is no intercept unless `nuisance`, the unpenalised rows, holds one.

    Without `lambdas`, `count` of them fall geometrically from the least that keeps every column out
    to `ratio` times that. The path ends early after the first fit with over `max_size` columns, after a
    binary or Cox fit that has separated, or before a fit that fails.

    Paths on one X may share a `scanner` of it. If that has a fold, the outcome and `nuisance` are the fold's.
    """
    p, n = len(columns), len(outcome.y)
    nuisance = np.zeros((0, n)) if nuisance is None else nuisance
    factors = np.ones(p) if factors is None else np.asarray(factors, np.float64)
    if penalty.mixing == 0:
        columns = scanner.fold.read(columns) if scanner and len(scanner.fold.samples) else columns
        return _ridge_path(columns, outcome, nuisance, lambdas, count, factors, tolerance)
    relative = lambdas is None
    if relative:
        lambdas = (ratio or (0.01 if p >= n else 1e-4)) ** np.linspace(0, 1, count)
    request = _request(outcome.y, lambdas, start=start, max_size=max_size, tolerance=tolerance)
    scanner = scanner or Scanner.of(_plain(columns), len(lambdas))
    return _on_columns(scanner, outcome, nuisance, penalty, factors, request._replace(relative=relative))


def lasso_paths(columns: Floats, single: Any, responses: Floats, lambdas: Any, **options: Any) -> Paths:
    """A Gaussian lasso path without intercept for each row of `responses`. The loss is RSS / 2n.

    `single` is the columns in single precision. The options are `start` and `tolerance`, as in `solve_path`,
    and a column to `exclude`. `lambdas`, `start` and `exclude` are shared, or have one row or entry per path.
    """
    (p, n), request = columns.shape, _request(responses, lambdas, **options)
    pools = Pools.of(request.responses, request.exclude, p)
    if request.starts.size:
        pools.start_from(request.starts, columns)
    floor, losses, fits = 1e-4 * np.sqrt(squares(pools.responses) / n), [], []
    for penalties in request.lambdas.T.copy():
        pools.solve(columns, single, penalties, request.tolerance * np.maximum(penalties, floor))
        losses.append(pools.loss)
        fits.append(pools.fits())
    return Paths(_rows([fit for path in zip(*fits, strict=True) for fit in path], p), np.transpose(losses))


def scaled_lassos(columns: Floats, single: Any, nodes: Ints, lambda0: float) -> Paths:
    """Each node on the other columns, at a penalty of `lambda0` times the size of its own residuals."""
    pools, penalties = Pools.of(columns[nodes], nodes, len(columns)), np.full(len(nodes), lambda0)
    pools.solve(columns, single, penalties, TOLERANCE * penalties / 10, lambda0)
    return Paths(_rows(pools.fits(), len(columns)), pools.loss[:, None])


def _rows(fits: list[tuple[Floats, Ints]], p: int) -> Rows:
    pointers, index = Lists.of([members for _, members in fits])
    return Rows(np.concatenate([values for values, _ in fits]), index, pointers, (len(fits), p))


def gram_paths(gram: Floats, targets: Floats, lambdas: Any, **options: Any) -> Paths:
    """As `lasso_paths`, from G = X'X / n and rows c = X'y / n. The loss is b'Gb / 2 - c'b."""
    p, request = len(gram), _request(targets, lambdas, **options)
    (paths, steps), capacity = request.lambdas.shape, min(p, MAX_ACTIVE, 3 * request.max_size + 100)
    record = _record(request, steps * capacity + min((paths - 1) * steps * capacity, _RECORD_CELLS))
    ws, done, index, value = new_working_set(p, capacity), 0, [record.column[:0]], [record.value[:0]]
    while done < paths:
        first, done = done, fill_gram_paths(done, record, ws, request, _plain(gram), np.ones((3, p)))
        filled = record.counts[first:done].sum()
        index.append(record.column[:filled].copy())
        value.append(record.value[:filled].copy())
    pointers = np.zeros(paths * steps + 1, np.int32)
    np.cumsum(record.counts, out=pointers[1:])
    return Paths(
        Rows(np.concatenate(value), np.concatenate(index), pointers, (paths * steps, p)), record.loss
    )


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
    responses = _plain(responses)
    grid = np.empty((len(responses), np.shape(lambdas)[-1]))
    grid[:] = lambdas
    excluded, starts = (
        np.full(len(grid), exclude, np.int64),
        np.zeros((1, 0)) if start is None else _plain(start),
    )
    max_size = MAX_ACTIVE if max_size is None else int(max_size)
    return Request(responses, grid, excluded, starts, max_size, float(tolerance))


def _on_columns(
    scanner: Scanner, outcome: Outcome, nuisance: Floats, penalty: Penalty, factors: Floats, request: Request
) -> PenalisedPath:
    n, p, factors = len(outcome.y), len(factors), np.concatenate([factors, np.zeros(len(nuisance))])
    wanted = 2 * n + 100 if penalty.mixing == 1 else MAX_ACTIVE
    capacity = min(len(factors), min(wanted, MAX_ACTIVE) + int(np.count_nonzero(factors == 0)))
    buffers = np.empty((capacity, n)), np.empty((capacity, n)), np.empty(n), np.empty(capacity)
    curves = new_derivatives(outcome), new_derivatives(outcome)
    model = PathModel(outcome, _plain(nuisance), factors, penalty, *buffers, *curves)
    record = _record(request, request.lambdas.size * capacity)
    fill_path(record, new_working_set(len(factors), capacity), request, model, scanner)

    # Cut the path where it ended, and part the nuisance terms from the columns.
    reached = int(np.isfinite(record.loss).sum())
    steps = np.arange(reached).repeat(record.counts[0, :reached])
    index, values = record.column[: len(steps)], record.value[: len(steps)]
    own, terms = index < p, np.zeros((reached, len(nuisance)))
    terms[steps[~own], index[~own] - p] = values[~own]
    pointers = steps[own].searchsorted(np.arange(reached + 1)).astype(np.int32)
    coefficients = Rows(values[own], index[own], pointers, (reached, p))
    return PenalisedPath(request.lambdas[0, :reached], coefficients, terms, record.loss[0, :reached])


def _record(request: Request, space: int) -> Record:
    loss, counts = np.full(request.lambdas.shape, np.nan), np.zeros(request.lambdas.shape, np.int64)
    return Record(loss, counts, np.empty(space, np.int32), np.empty(space))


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
    variances, axes = np.linalg.eigh(scaled.T @ scaled if p > n else scaled @ scaled.T)
    kept = variances > 1e-10 * variances[-1]
    variances, axes = variances[kept], axes[:, kept].T
    components = axes * np.sqrt(variances)[:, None] if p > n else axes @ scaled
    if lambdas is None:
        lambdas = np.geomspace(100 * variances[-1], 1e-3 * variances.mean(), count) / n
    request, rank = _request(outcome.y, lambdas, tolerance=tolerance), len(variances)
    fixed = np.vstack([nuisance, columns[free]])
    scanner = Scanner.of(_plain(components), len(lambdas))
    path = _on_columns(scanner, outcome, fixed, Penalty.lasso(0), np.ones(rank), request)
    rotated = path.coefficients.toarray()
    beta = ((rotated / np.sqrt(variances)) @ axes @ scaled.T if p > n else rotated @ axes) * scale
    beta[:, free] = path.nuisance[:, len(nuisance) :]
    return PenalisedPath(path.lambdas, csr_array(beta), path.nuisance[:, : len(nuisance)], path.loss)
