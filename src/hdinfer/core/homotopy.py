"""The lasso's exact path, knot by knot, for ||y - X b||^2 / 2 + penalty ||b||_1 on unit-length columns."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from .arrays import Floats, Ints

_FLAT = 1e-10  # a rate of approach, or a penalty relative to the first, that is only rounding
_MOST_TIES = 1000  # knots at one penalty, beyond which exact ties are taken to cycle


class Knot(NamedTuple):
    """The solution at a penalty where `entrant` joins or one leaves (-1). `active` is the set before that."""

    penalty: float
    entrant: int
    active: Ints
    signs: Floats
    beta: Floats


class Homotopy:
    """Follows the path down from a known solution, or from its start."""

    def __init__(self, columns: Floats, y: Floats, start: Knot | None = None) -> None:
        self.columns, self.marginal = columns, columns @ y
        if start is None:
            start = Knot(np.abs(self.marginal).max(initial=0), -1, np.zeros(0, np.int64), *np.zeros((2, 0)))
        self.penalty, _, self.active, self.signs, self.beta = start
        self.end = _FLAT * self.penalty
        rows = columns[self.active]
        self.gram, self.correlation = rows @ rows.T, columns @ (y - self.beta @ rows)
        self._ties = 0

    def advance(self, floor: float = 0.0) -> Knot:
        """Move to the next knot, or to `floor` if that comes first."""
        rows = self.columns[self.active]
        direction = np.zeros(0)
        if len(rows):
            direction = scipy.linalg.cho_solve(scipy.linalg.cho_factor(self.gram), self.signs)
        rate = self.columns @ (direction @ rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            sides = np.array([[1.0], [-1.0]])
            closing = 1 - sides * rate
            joins = np.where(closing > _FLAT, (self.penalty - sides * self.correlation) / closing, np.inf)
            leaves = np.where(direction * self.signs < 0, -self.beta / direction, np.inf)
        joins[:, self.active] = np.inf
        join, leave = joins.min(initial=np.inf), leaves.min(initial=np.inf)
        step = max(min(join, leave), 0.0)
        self._ties = self._ties + 1 if step <= self.end else 0
        at_floor = self.penalty - step <= floor + self.end or self._ties > _MOST_TIES
        step = self.penalty - floor if at_floor else step

        self.beta = self.beta + step * direction
        self.correlation -= step * rate
        self.penalty = floor if at_floor else self.penalty - step
        knot = Knot(self.penalty, -1, self.active, self.signs, self.beta)
        if at_floor:
            return knot
        if leave <= join:
            kept = np.arange(len(rows)) != np.argmin(leaves)
            self.active, self.signs, self.beta = self.active[kept], self.signs[kept], self.beta[kept]
            self.gram = self.gram[np.ix_(kept, kept)]
            return knot
        side, entrant = divmod(int(np.argmin(joins)), len(self.columns))
        products = rows @ self.columns[entrant]
        self.gram = np.block([[self.gram, products[:, None]], [products, 1.0]])
        self.active, self.signs = np.r_[self.active, entrant], np.r_[self.signs, sides[side]]
        self.beta = np.r_[self.beta, 0.0]
        return knot._replace(entrant=entrant)

    @property
    def covariance(self) -> float:
        """Of y with the fit: y'X b."""
        return float(self.marginal[self.active] @ self.beta)
