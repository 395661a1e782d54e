"""Basis pursuit for many right-hand sides at once, where the matrix has only a few rows."""

import numpy as np
import scipy.linalg

from .arrays import Floats, Ints

_OPTIMAL = 1e-9
_PIVOTS_PER_ROW = 50


def basis_pursuit(columns: Floats, targets: Floats) -> tuple[Ints, Floats]:
    """For each target t, minimise ||b||_1 subject to b @ columns = t, by the simplex method.

    `columns` is (p, q) with rank q. Any q independent columns, suitably signed, are a feasible start,
    and every later iterate is feasible too. Returns each solution's q columns and their coefficients.
    """
    count, q = targets.shape
    start = scipy.linalg.qr(columns.T, mode="r", pivoting=True)[1][:q].astype(np.int64)
    basis = np.tile(start, (count, 1))
    signs = np.where(np.linalg.solve(columns[start].T, targets.T).T < 0, -1.0, 1.0)
    inverse = np.linalg.inv(columns[start].T) * signs[:, :, None]  # of each signed basis
    unsolved = np.arange(count)
    for _ in range(_PIVOTS_PER_ROW * q):
        prices = inverse[unsolved].sum(axis=1) @ columns.T
        entrant = np.argmax(np.abs(prices), axis=1)
        price = prices[np.arange(len(unsolved)), entrant]
        improves = np.abs(price) > 1 + _OPTIMAL
        unsolved, entrant, sign = unsolved[improves], entrant[improves], np.sign(price[improves])
        if len(unsolved) == 0:
            break
        each, current = np.arange(len(unsolved)), inverse[unsolved]
        direction = np.einsum("kab,kb->ka", current, columns[entrant] * sign[:, None])
        amounts = np.maximum(np.einsum("kab,kb->ka", current, targets[unsolved]), 0)
        room = np.divide(amounts, direction, out=np.full(amounts.shape, np.inf), where=direction > _OPTIMAL)
        leaver = np.argmin(room, axis=1)
        row = current[each, leaver] / direction[each, leaver, None]
        current -= direction[:, :, None] * row[:, None, :]
        current[each, leaver] = row
        inverse[unsolved], basis[unsolved, leaver] = current, entrant
    return basis, np.linalg.solve(columns[basis].transpose(0, 2, 1), targets[:, :, None])[:, :, 0]
