"""The group bound's confidence region from one half of the samples, and the linear program over it."""

from functools import cache
from itertools import combinations, product

import numpy as np
from scipy import optimize, special

from ...core.arrays import Bools, Floats, Ints
from ...core.pursuit import basis_pursuit

_TOLERANCE = 1e-7  # the solver's own; the problem is scaled so that its numbers are near 1
_ENTRANTS = 30
_DRAWS = 20_000


def vertices(q: int) -> Floats:
    """The points with two entries of 1 or -1. Their hull is {max |u_i| <= 1, sum |u_i| <= 2}."""
    axes = np.eye(q)
    if q == 1:
        return np.array([[1.0], [-1.0]])
    return np.array([a * u + b * v for u, v in combinations(axes, 2) for a, b in product((1, -1), repeat=2)])


@cache
def radius(q: int, df: int, miss: float) -> float:
    """The factor c for which c s times the hull misses q-dimensional Gaussian noise with this chance.

    s^2 estimates the noise's variance with df degrees of freedom. The noise's squared length over q s^2
    is F(q, df) whatever its direction, so only the directions need simulating.
    """
    u = np.abs(np.random.default_rng(0).standard_normal((_DRAWS, q)))
    reach = np.linalg.norm(u, axis=1) / np.maximum(u.max(axis=1), u.sum(axis=1) / 2)
    reach = np.quantile(reach, (np.arange(200) + 0.5) / 200)
    return float(optimize.brentq(lambda c: special.fdtrc(q, df, (c * reach) ** 2 / q).mean() - miss, 0, 1e12))


class Region:
    """The coefficients b that reach a point of a hull with no more l1 norm than its vertices need.

    If the hull holds the mean of the projected outcome, the region holds the solution of least norm.
    That is least for the projected columns, though, and can be less than the true effects' norm. So
    every vertex may also spend the norm that projection takes from `estimate`, a fit on other samples.
    """

    def __init__(self, columns: Floats, corners: Floats, estimate: Floats) -> None:
        self.unit = np.abs(corners).max() / np.abs(columns).max()
        self.columns, self.corners = columns / np.abs(columns).max(), corners / np.abs(corners).max()
        estimate = estimate / self.unit
        supports, beta = basis_pursuit(self.columns, np.vstack([self.corners, estimate @ self.columns]))
        norms = np.abs(beta).sum(axis=1)
        self.norms = norms[:-1] + max(np.abs(estimate).sum() - norms[-1], 0)
        self.supports, self.used = supports[:-1], np.unique(supports)

    def may_need(self, group: Bools) -> bool:
        """False if a known point of the region does without the group, so that its bound is 0."""
        return bool(group[self.supports].any(axis=1).all())

    def least_norm(self, group: Bools) -> float:
        """The least ||b_G||_1 in the region. Columns join the program only when their prices call for it."""
        if not self.may_need(group):
            return 0.0
        q, weights = self.columns.shape[1], len(self.corners)
        cost, working = group.astype(float), self.used
        while True:
            signed = np.hstack([self.columns[working].T, -self.columns[working].T])
            width = signed.shape[1]
            solution = optimize.linprog(
                np.r_[cost[working], cost[working], np.zeros(weights)],
                A_ub=np.r_[np.ones(width), -self.norms][None],
                b_ub=[0.0],
                A_eq=np.block([[signed, -self.corners.T], [np.zeros(width), np.ones(weights)]]),
                b_eq=np.r_[np.zeros(q), 1.0],
                method="highs-ds",
                options={"presolve": False},
            )
            if not solution.success or solution.fun < 10 * _TOLERANCE:
                return 0.0  # always a valid bound
            gain = np.abs(self.columns @ solution.eqlin.marginals[:q]) + solution.ineqlin.marginals[0] - cost
            gain[working] = 0
            entrants: Ints = np.argsort(-gain)[: min(np.count_nonzero(gain > _TOLERANCE), _ENTRANTS)]
            if len(entrants) == 0:
                return float(solution.fun * self.unit)
            working = np.r_[working, entrants]
