"""Where the data hardly tell a selected feature from one that was passed over."""

from math import log
from typing import NamedTuple

import numpy as np

from ..core.arrays import Ints
from .moves import Fit, Likelihood

_KEPT = 0.85  # a feature that keeps more of its chi-squared beside another has little to do with it
_CLOSE = 12.0  # in deviance: a swap that costs less could be the truth
_SAFE = 4.0  # in prices of entry: a chi-squared this large owes nothing to the search
_COST_PER_MARGINAL = 4.0  # in samples; set by simulation


class Doubts(NamedTuple):
    """The first two map a selected column to columns that, once added, would make it needless."""

    displacers: dict[int, Ints]  # each is listed once, under the selected column that it weakens most
    rivals: dict[int, list[int]]  # those that would also fit nearly as well in its place, best first
    optimism: float = 0.0  # the share by which the search has made standard errors look too small


def doubts_about(fit: Fit, likelihood: Likelihood) -> Doubts:
    count, support = len(fit.support), np.array(fit.support, np.int64)
    if count in (0, len(likelihood.columns)):
        return Doubts({}, {})
    score, information, cross = likelihood.curvature(fit)
    slopes = fit.inverse @ cross
    variance = information - np.einsum("ak,ak->k", slopes, cross)
    variance = np.maximum(variance, 1e-8 * information + 1e-300)  # a column in their span is a perfect rival
    variance[support] = np.inf
    slopes, beta = slopes[-count:], fit.beta[-count:, None]
    spread = fit.inverse.diagonal()[-count:, None] + 1e-300

    # Each selected column's chi-squared now, and once each other column has joined.
    now = beta**2 / spread / fit.variance
    then = (beta - slopes * (score / variance)) ** 2 / (spread + slopes**2 / variance) / fit.variance
    price = log(likelihood.effective_size) + 2 * log(len(likelihood.columns) / count)
    then[then >= np.minimum(price, _KEPT * now)] = np.inf
    others = np.flatnonzero(np.isfinite(then).any(axis=0))
    then = then[:, others]
    swap_costs = np.round(then - score[others] ** 2 / variance[others] / fit.variance, 8)
    # A feature that only just got in was chosen partly for fitting the noise.
    marginal = float(np.clip(_SAFE - now / price, 0, 1).sum())
    optimism = min(_COST_PER_MARGINAL * marginal / likelihood.effective_size, 0.5)
    weakest, doubts = then.argmin(axis=0), Doubts({}, {}, optimism)
    for place, (column, costs) in enumerate(zip(fit.support, swap_costs, strict=True)):
        if np.isfinite(costs).any():
            doubts.displacers[column] = others[weakest == place]
            doubts.rivals[column] = others[
                np.argsort(costs, kind="stable")[: np.sum(costs < _CLOSE)]
            ].tolist()
    return doubts
