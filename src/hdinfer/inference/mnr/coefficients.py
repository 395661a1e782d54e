"""Every column's coefficient for predictions: the posterior mean, hedged by a ridge regression.

Real outcomes often have effects of every size, which a few large ones and a background describe too boldly.
The two are weighed by how they predict each sample when it is left out (stacking, Yao et al. 2018).
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from ...core.arrays import Floats, Ints
from ...core.families import evaluate, new_derivatives
from ...core.linalg import squares
from ...core.random_effect import TAUS, RandomEffect
from .posterior.kinship import AdjustedRows
from .posterior.model import SparseModel
from .posterior.space import OUTLIER
from .search import Search

_SHARES = np.linspace(0, 1, 21)
_OPTIMISM = 0.35  # of a term's log prior odds: by how much its selection flatters the left-out fit


class Mode(NamedTuple):
    slopes: Floats  # of the terms
    noise: Floats  # V^-1 times the working residual
    left_out: Floats  # each sample's predictor, had it been left out


class Fits:
    """Of a few terms and a random effect, under normal priors, at the mode of the likelihood itself."""

    def __init__(self, model: SparseModel, effect: RandomEffect, working: Ints) -> None:
        """The `working` terms set the scale of the working response."""
        self.model, self.eigenvalues = model, effect.eigenvalues
        self.modes, self.curve = effect.modes(len(effect.eigenvalues)), new_derivatives(model.start.outcome)
        self._squares, self._last = self.modes**2, np.zeros(len(model.nuisance) + len(self.modes))
        self.response, _, self.weight = model.response(model.rows(working))

    def loglik(self, eta: Floats) -> float:
        if self.model.linear:
            return float(-self.model.free / 2 * np.log(np.sum((self.response - eta) ** 2) + 1e-300))
        return evaluate(self.model.start.outcome, eta, self.curve) / self.model.start.dispersion

    def at(self, rows: Floats, ridges: Floats, tau: float) -> Mode:
        """The priors are relative to the noise of the working response."""
        variances, ratio = tau * self.eigenvalues, 1.0
        if not self.model.linear:
            slopes, noise, eta = self._maximised(rows, ridges, variances[: len(variances) * bool(tau)])
            ratio = self.curve.weight.mean() / self.weight + 1e-100
        shrinkage = variances * ratio / (1 + variances * ratio)
        weighed = rows - rows @ self.modes.T * shrinkage @ self.modes if tau else rows
        gains = np.linalg.solve(weighed @ rows.T + np.diag(ridges / ratio), weighed)
        if self.model.linear:
            noise = self.response - (slopes := gains @ self.response) @ rows
            noise -= self.modes @ noise * shrinkage @ self.modes
            eta = self.response - noise
        leverages = shrinkage @ self._squares + np.sum(gains * weighed, axis=0)
        leverages = np.minimum(leverages * len(eta) / self.model.free, 1 - 1e-6)
        return Mode(slopes, noise, eta - noise / ratio * leverages / (1 - leverages))

    def _maximised(self, rows: Floats, ridges: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
        """Along the eigenvectors the information is nearly diagonal, so no Hessian is needed."""
        model, dispersion, count = self.model, self.model.start.dispersion, len(rows)
        rows, modes = np.vstack([rows, model.nuisance]), self.modes[: len(variances)]
        ridges = np.r_[ridges, np.full(len(model.nuisance), 0.01), 1 / variances]
        scales = (self.weight / dispersion * (np.r_[squares(rows), np.ones(len(modes))] + ridges)) ** -0.5

        def predictor(beta: Floats) -> Floats:
            return np.asarray(beta[: len(rows)] @ rows + beta[len(rows) :] @ modes)

        def loss(scaled: Floats) -> tuple[float, Floats]:
            pull = (beta := scaled * scales) * ridges * self.weight / dispersion
            value, residual = beta @ pull / 2 - self.loglik(predictor(beta)), self.curve.residual / dispersion
            return value, (pull - np.r_[rows @ residual, modes @ residual]) * scales

        start = np.r_[np.zeros(count), self._last[: len(scales) - count]] / scales
        beta = minimize(loss, start, jac=True, method="L-BFGS-B", options={"gtol": 0.01}).x * scales
        self._last[: len(beta) - count] = beta[count:]
        self.loglik(eta := predictor(beta))
        return beta[:count], self.curve.residual / self.weight, eta


def predictive_coefficients(search: Search) -> Floats:
    model = search.posterior.model
    mean, sparse, price = _posterior_mean(search)
    p, n = model.columns.shape
    rows: Any = AdjustedRows(model.columns, model.adjust_columns, np.ones((p, 1)))
    fits = Fits(
        model,
        RandomEffect.of_features(model.adjust_columns(model.columns) if p < n else rows, search.runner),
        model.held,
    )
    ridges = {tau: fits.at(model.columns[:0], np.zeros(0), tau) for tau in TAUS[::3]}
    tau = max(ridges, key=lambda tau: fits.loglik(ridges[tau].left_out))
    dense = ridges[tau]
    share = max(
        _SHARES,
        key=lambda share: fits.loglik(sparse + share * (dense.left_out - sparse)) + share * _OPTIMISM * price,
    )
    return np.asarray((1 - share) * mean + share * tau / p * model.products(dense.noise[None])[0])


def _posterior_mean(search: Search) -> tuple[Floats, Floats, float]:
    """The coefficients, the left-out predictors, and minus the log prior odds of the terms.

    Outliers are part of what is to be predicted, so they get no shifts. Patterns and small effects are found
    among the samples, and then shared out to the columns.
    """
    model, states = search.posterior.model, search.posterior.draws
    fits, slopes, price = (
        Fits(model, model.kinship, search.posterior.leads),
        np.zeros(model.firsts[OUTLIER]),
        0.0,
    )
    small, left_out = np.zeros((2, model.columns.shape[1]))
    keys = Counter((*state.setting[:2], *state.members[state.members < len(slopes)]) for state in states)
    for (background, scale, *terms), count in sorted(keys.items()):
        members, share, tau = np.array(terms, np.int64), count / len(states), model.ratios[background]
        mode = fits.at(model.rows(members), np.full(len(members), model.sds[0, scale] ** -2), tau)
        slopes[members] += share * mode.slopes
        small, left_out = small + share * tau * mode.noise, left_out + share * mode.left_out
        price -= share * np.log(model.odds[members]).sum()
    features, patterns = np.split(slopes, [len(model.columns)])
    if model.problem.kinship:  # its background lies outside X
        return features, left_out, price
    principal = model.patterns[: len(patterns) // 2]
    products = model.products(np.vstack([small, principal]))
    along = principal @ (patterns @ model.patterns) / squares(products[1:])
    return features + model.weights * products[0] + along @ products[1:], left_out, price
