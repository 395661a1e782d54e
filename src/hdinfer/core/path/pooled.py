"""Many lassos on one wide X. One matrix product scans X for all of them, which is the most of their work."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import kernel
from ..linalg import add_scaled, dot, set_scaled, squares
from .descent import (
    LASSO,
    MAX_ACTIVE,
    MAX_ROUNDS,
    WorkingSet,
    admit,
    descend,
    enrol,
    new_working_set,
    violation,
)

_MOST_SCANS = 200
_LEAST_NOISE = 0.05  # an exact fit would drive a scaled penalty to 0
_SETTLED = 0.97
_FEW = 16  # a fit with fewer members may grow fourfold in one scan, and others twofold
_LIKELY = 0.95  # of the penalty: a column this strong is likely to enter
_NEAR = 0.2  # of the penalty: a fit with a larger breach will change again, and need not be exact


class Pools(NamedTuple):
    """One row for each lasso."""

    responses: Floats
    exclude: Ints  # a column to keep out, or -1
    residuals: Floats
    sizes: Ints
    members: Ints  # the first `sizes` are the nonzero columns
    beta: Floats
    failed: Bools

    @classmethod
    def of(cls, responses: Floats, exclude: Ints, p: int) -> Pools:
        shape = len(responses), min(p, 2 * responses.shape[1] + 100, MAX_ACTIVE)
        fits = np.zeros(len(responses), np.int64), np.zeros(shape, np.int64), np.zeros(shape)
        return cls(responses, exclude, responses.copy(), *fits, np.zeros(len(responses), bool))

    def start_from(self, start: Floats, columns: Floats) -> None:
        for row, beta in enumerate(np.broadcast_to(start, (len(self.sizes), len(columns)))):
            members = np.flatnonzero(beta)
            members = members[members != self.exclude[row]][: self.members.shape[1]]
            size = self.sizes[row] = len(members)
            self.members[row, :size], self.beta[row, :size] = members, beta[members]
            self.residuals[row] -= beta[members] @ columns[members]

    def solve(
        self, columns: Floats, single: np.ndarray, penalties: Floats, tolerances: Floats, scaled: float = 0.0
    ) -> None:
        """Move each lasso to its penalty. `single` is the columns in single precision.

        With `scaled`, each penalty falls in place to that multiple of its residuals' size.
        """
        ws, rows = new_working_set(len(columns), self.members.shape[1]), np.flatnonzero(~self.failed)
        for _ in range(_MOST_SCANS):
            if len(rows) == 0:
                return
            scores = self.residuals[rows].astype(np.float32) @ single.T
            moved = _improve(self, rows, scores, columns, penalties, tolerances, ws)
            if scaled:
                lower = scaled * np.maximum(self.residuals[rows].std(axis=1), _LEAST_NOISE)
                falling = (lower < _SETTLED * penalties[rows]) & ~self.failed[rows]
                penalties[rows[falling]], moved = lower[falling], moved | falling
            rows = rows[moved]
        self.failed[rows] = True

    @property
    def loss(self) -> Floats:
        """RSS / 2n, or NaN where a lasso failed."""
        return np.where(self.failed, np.nan, squares(self.residuals) / (2 * self.residuals.shape[1]))

    def fits(self) -> list[tuple[Floats, Ints]]:
        """Copies of each lasso's nonzero coefficients and their columns. A failed one has none."""
        sizes = np.where(self.failed, 0, self.sizes)
        return [(self.beta[k, :size].copy(), self.members[k, :size].copy()) for k, size in enumerate(sizes)]


@kernel
def _improve(
    pools: Pools,
    rows: Ints,
    scores: np.ndarray,
    columns: Floats,
    penalties: Floats,
    tolerances: Floats,
    ws: WorkingSet,
) -> Bools:
    """Solve each lasso among its members and its strongest outsiders. Returns which ones had to move."""
    (p, n), moved = columns.shape, np.zeros(len(rows), np.bool_)
    terms, ones = np.empty((len(ws.column), n)), np.ones(p)
    listed, strength = np.empty(p, np.int64), np.empty(p)  # the working set counts places in this list
    for place, row in enumerate(rows):
        held, penalty, residual, score = pools.sizes[row], penalties[row], pools.residuals[row], scores[place]
        for a in range(held):
            listed[a], strength[a], score[pools.members[row, a]] = pools.members[row, a], 0.0, 0.0
            enrol(ws, a, a, 1.0, pools.beta[row, a])
        count, cutoff = held, _LIKELY * penalty * n
        for j in range(p):
            if abs(score[j]) > cutoff and j != pools.exclude[row]:
                listed[count], strength[count], ws.member[count] = j, abs(score[j]), False
                count += 1
        size = admit(ws, held, strength[:count], ones, cutoff)
        size = admit(ws, size, strength[:count], ones, cutoff) if held < _FEW else size
        for a in range(size):
            set_scaled(terms[a], 1.0, columns[listed[ws.column[a]]])
            ws.score[a] = dot(terms[a], residual) / n
        worst = violation(ws, size, LASSO, penalty)
        if worst <= tolerances[row]:
            pools.failed[row] = held == len(ws.column) < p
            continue
        gram = np.dot(terms[:size], terms[:size].T)
        for a in range(size):
            set_scaled(ws.gram[a][:size], 1 / n, gram[a])
        goal = max(0.9 * tolerances[row], 0.03 * worst if worst > _NEAR * penalty else 0.0)
        moved[place] = descend(ws, size, LASSO, penalty, goal, MAX_ROUNDS)
        pools.failed[row], held = not moved[place], 0
        set_scaled(residual, 1.0, pools.responses[row])
        for a in range(size):
            if ws.beta[a] != 0:
                pools.members[row, held], pools.beta[row, held] = listed[ws.column[a]], ws.beta[a]
                add_scaled(residual, -ws.beta[a], terms[a])
                held += 1
        pools.sizes[row] = held
    return moved
