"""From a linear predictor to the outcome: an intercept, thresholds, or a baseline hazard."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from ..core.arrays import Floats
from ..core.families import Outcome, evaluate, new_derivatives
from ..families import Family


class Baseline(NamedTuple):
    values: Floats  # the intercept; one for each level but the lowest; or the log cumulative hazard
    times: Floats  # of the events

    @classmethod
    def of(cls, outcome: Outcome, eta: Floats) -> Self:
        """Of samples that are taken as one stratum, so that the predictions have the outcome's mean."""
        family, y, weights = outcome.family, outcome.y, outcome.weights if outcome.weighted else None
        if family.survival:
            return cls(*_hazard(outcome._replace(stratum=0 * outcome.stratum).take(np.arange(len(y))), eta))
        if family.linear:
            return cls(np.array([np.average(y - eta, weights=weights)]), y[:0])
        if family.counts:
            observed, expected = np.average([y, np.exp(eta + outcome.offset)], axis=1, weights=weights)
            return cls(np.log([observed / expected]), y[:0])
        shares = np.average(y > np.arange(max(y.max(), 1))[:, None], axis=1, weights=weights)
        low, high = np.full(len(shares), -40 - eta.max()), np.full(len(shares), 40 - eta.min())
        for _ in range(50):
            above = (
                np.average(expit((middle := (low + high) / 2)[:, None] + eta), axis=1, weights=weights)
                > shares
            )
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return cls(low, y[:0])

    def mean(self, family: Family, eta: Floats) -> Floats:
        """For classes, the expected level. For survival, the predictor itself."""
        if family.binary or family.ordered:
            return np.asarray(expit(self.values[:, None] + eta).sum(axis=0))
        return eta if family.survival else np.exp(eta + self.values) if family.counts else eta + self.values

    def surviving(self, eta: Floats, times: Floats) -> Floats:
        """(samples, times)."""
        logs = np.r_[-np.inf, self.values][np.searchsorted(self.times, times, side="right")]
        return np.asarray(np.exp(-np.exp(np.minimum(eta[:, None] + logs, 700))))


def _hazard(outcome: Outcome, eta: Floats) -> tuple[Floats, Floats]:
    """With Efron's rule for ties, as R's survfit has it."""
    sets, curve = outcome.risk_sets, new_derivatives(outcome)
    evaluate(outcome, eta, curve)
    times, tie = np.unique(outcome.time[sets.order[sets.upto]], return_inverse=True)
    return np.log(
        np.cumsum(np.bincount(tie, sets.roots * curve.inverse_total, len(times)))
    ) - eta.max(), times
