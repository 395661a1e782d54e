"""Score linear models."""

from itertools import islice

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.jit import kernel
from ..core.linalg import cholesky, dot, orthonormalise, solve_lower, solve_upper, squares, without
from .scorer import ALL, Fit, Outsiders, Scorer, best_first, multiplicity

_PRIOR_SHARE = 0.7  # a linear slope's prior variance, over the variance of y given the covariates
_AHEAD = 8


class LeastSquares(Scorer):
    """The linear model, scored by its marginal likelihood."""

    def __init__(
        self, columns: Floats, nuisance: Floats, y: Floats, permute: bool = True, stratum: Ints | None = None
    ) -> None:
        """With a `stratum`, the data are centred within it."""
        stratum = np.zeros(len(y), np.int64) if stratum is None else stratum
        super().__init__(columns, nuisance, len(y) - int(stratum.max()), permute, stratum)
        self.y, self._information = y, squares(columns)
        self._prior = _PRIOR_SHARE * max(float(np.mean(without(y, orthonormalise(nuisance)[0]) ** 2)), 1e-11)
        fixed = np.vstack([nuisance, y])
        self._fixed_gram, self._fixed_cross = fixed @ fixed.T, fixed @ columns.T
        self._cross: dict[int, Floats] = {}
        self._promise: Floats | None = None  # of each column, at the latest look at them all

    def _cross_rows(self, support: tuple[int, ...]) -> Floats:
        if unseen := [k for k in support if k not in self._cross]:
            if self._promise is not None and len(support) > _AHEAD:
                # A long search goes on with the next best columns, and one pass over X serves several.
                likely = (k for k in best_first(self._promise)[: 4 * _AHEAD].tolist() if k not in self._cross)
                unseen = [*dict.fromkeys([*unseen, *islice(likely, _AHEAD)])]
            products = self.columns[unseen] @ self.columns.T
            self._cross.update(zip(unseen, products, strict=True))
        return np.array([*self._fixed_cross[:-1], *(self._cross[k] for k in support)])

    def _fit(self, support: tuple[int, ...], near: Fit | None) -> Fit:
        cross, members = self._cross_rows(support), np.array(support, np.int64)
        beta, factor, variance, deviance = _solve_normal(
            self._fixed_gram, self._fixed_cross[-1], cross, members, self.effective_size, self._prior
        )
        criterion = deviance + multiplicity(len(support), len(self.columns))
        return Fit(support, deviance, criterion, beta, factor, variance)

    def as_linear(self, fit: Fit, column: int) -> Floats:
        return np.vstack([self.terms((*fit.support, column)), self.y])

    def curvature(self, fit: Fit, among: Ints | slice = ALL) -> tuple[Floats, Floats, Floats]:
        cross = self._cross_rows(fit.support)[:, among]
        return self._fixed_cross[-1, among] - fit.beta @ cross, self._information[among], cross

    def outsiders(self, fit: Fit, pool: Ints | None = None) -> Outsiders:
        outsiders = super().outsiders(fit, pool)
        self._promise = outsiders.gains if pool is None and len(fit.support) >= _AHEAD else None
        return outsiders


@kernel
def _solve_normal(
    fixed_gram: Floats, y_cross: Floats, cross: Floats, support: Ints, n: int, prior: float
) -> tuple[Floats, Floats, float, float]:
    """Coefficients, Cholesky factor, noise variance and marginal deviance. `fixed_gram` ends with y.

    The slopes' prior is flat, at the height of a normal one with variance `prior`.
    """
    size, fixed = len(cross), len(fixed_gram) - 1
    gram, widened, beta = np.empty((size, size)), np.empty((size, size)), np.empty(size)
    for a in range(size):
        beta[a] = fixed_gram[fixed, a] if a < fixed else y_cross[support[a - fixed]]
        for b in range(a + 1):
            gram[a, b] = widened[a, b] = fixed_gram[a, b] if a < fixed else cross[b, support[a - fixed]]
    cholesky(gram, size)
    solve_lower(gram, size, beta)
    total = fixed_gram[fixed, fixed]
    variance = max(total - dot(beta, beta), 1e-11 * total) / (n - size)
    solve_upper(gram, size, beta)
    for a in range(fixed, size):
        widened[a, a] += variance / prior
    cholesky(widened, size)
    deviance = (n - fixed) * np.log(variance) + len(support) * (np.log(prior / variance) - 1)
    for a in range(size):
        deviance += 2 * np.log(widened[a, a])
    return beta, gram, variance, deviance
