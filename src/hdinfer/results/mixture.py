"""The empirical-Bayes mixture test (Liang and Zhang 2008), fitted by maximum likelihood.

z-scores are a mixture of two generalised Gaussians with density b / (2 a Gamma(1/b)) exp(-|(z - mu)/a|^b).
The left one is the null. The likelihood is taken on a grid, so a fit costs the same for any number of scores.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints

_FEWEST_SCORES = 100
_LOWEST, _HIGHEST, _STEP = -5.0, 20.0, 0.1  # scores are winsorised to this grid
# Rows: the null, then the signals. Columns: mu, log a, log b. The bounds keep the null near the centre
# and the signals to its right, and let neither collapse on a few scores.
_LEAST = np.array([[-2.0, np.log(0.5), 0.0], [2.0, 0.0, 0.0]])
_MOST = np.array([[2.0, np.log(5), np.log(4)], [_HIGHEST, np.log(10), np.log(4)]])
_MOST_LOGIT = 20.0


class Mixture(NamedTuple):
    """Each field holds the null's value, then the signals'."""

    share: Floats
    centre: Floats
    scale: Floats
    shape: Floats

    @classmethod
    def of(cls, parameters: Floats) -> Mixture:
        share = special.expit(np.array([-1, 1]) * parameters[6])
        return cls(share, parameters[0:6:3], np.exp(parameters[1:6:3]), np.exp(parameters[2:6:3]))

    def null_tail(self, scores: Floats) -> Floats:
        """The chance that a score is null and at least this large."""
        u = (scores - self.centre[0]) / self.scale[0]
        beyond = special.gammaincc(1 / self.shape[0], np.abs(u) ** self.shape[0]) / 2
        return np.asarray(self.share[0] * np.where(u > 0, beyond, 1 - beyond))


def mixture_q_values(scores: Floats, counts: Ints) -> Floats:
    """The q-values of ascending scores, each of which occurs `counts` times.

    The fitted null can only be stricter than N(0, 1) with Storey's share of nulls. Otherwise, where
    nothing is real, the second component would take over the null's tail and report it. Scores too
    few to fit, or piled up at p = 1, get Benjamini and Hochberg's values.
    """
    total, tail = int(counts.sum()), special.ndtr(-scores)
    if total >= _FEWEST_SCORES and counts[scores <= _LOWEST].sum() <= 0.01 * total:
        theoretical = null_share(int(counts[scores < 0].sum()), total) * tail
        tail = np.maximum(fit_mixture(scores, counts).null_tail(scores), theoretical)
    rates = total * tail / np.cumsum(counts[::-1])[::-1]
    return np.minimum(np.minimum.accumulate(rates), 1)


def null_share(above_half: int, tests: int) -> float:
    """Storey's estimate, from the number of p-values above one half."""
    return min(1.0, 2 * (1 + above_half) / max(tests, 1))


def fit_mixture(scores: Floats, counts: Ints) -> Mixture:
    from scipy.optimize import minimize

    grid, weights = _on_grid(scores, counts / counts.sum())
    high = grid > 3
    share = max(weights[high].sum(), 1 / counts.sum())
    centre = max(float(weights[high] @ grid[high] / share), 4)
    spread = np.sqrt(2 + 2 * weights[high] @ (grid[high] - centre) ** 2 / share)
    start = np.array([0, np.log(2) / 2, np.log(2), centre, np.log(spread), np.log(2), special.logit(share)])
    least, most = np.append(_LEAST, -_MOST_LOGIT), np.append(_MOST, _MOST_LOGIT)
    # Rare signals weigh little in the likelihood, so their parameters are put on a scale to match.
    unit = np.sqrt([1, 1, 1, spread**2 / share, 1 / share, 1 / share, 1 / share])

    def objective(scaled: Floats) -> tuple[float, Floats]:
        loss, gradient = _loss(scaled * unit, grid, weights)
        return loss, gradient * unit

    bounds = list(zip(least / unit, most / unit, strict=True))
    start = np.clip(start, least, most) / unit
    fit = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return Mixture.of(fit.x * unit)


def _on_grid(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each score shares its weight between the grid points beside it, so the fit is continuous in it."""
    place = (np.clip(scores, _LOWEST, _HIGHEST) - _LOWEST) / _STEP
    below = place.astype(np.int64)
    upper = weights * (place - below)
    gathered = np.bincount(np.r_[below, below + 1], np.r_[weights - upper, upper])
    used = np.flatnonzero(gathered)
    return _LOWEST + _STEP * used, np.asarray(gathered[used], float)


def _loss(parameters: Floats, grid: Floats, weights: Floats) -> tuple[float, Floats]:
    """Minus the mean log-likelihood, and its gradient."""
    share, centre, a, b = (field[:, None] for field in Mixture.of(parameters))
    offset = grid - centre
    u = np.abs(offset) / a + 1e-12
    log_u = np.log(u)
    power = np.exp(b * log_u)
    log_parts = np.log(share * b / (2 * a)) - special.gammaln(1 / b) - power
    log_density = np.logaddexp(*log_parts)
    owned = weights * np.exp(log_parts - log_density)
    slopes = np.array(
        [
            np.copysign(b / a * power / u, offset),
            b * power - 1,
            1 + special.psi(1 / b) / b - b * power * log_u,
        ]
    )
    gradient = np.append(np.einsum("pkz,kz->kp", slopes, owned), owned[1].sum() - share[1])
    return -float(weights @ log_density), -gradient
