"""Kaplan and Meier's curve, and the test of proportional hazards."""

import numpy as np
from scipy import special

from .arrays import Floats
from .families import Outcome, apply_hessian, evaluate, new_derivatives
from .newton import fit_small


def kaplan_meier(outcome: Outcome, at: Floats) -> Floats:
    """The share without an event up to and at these times, with any weights and delayed entry."""
    weights = outcome.weights if outcome.weighted else np.ones(len(outcome.y))

    def from_then_on(values: Floats) -> Floats:
        order = np.argsort(values)
        return np.asarray(
            np.r_[np.cumsum(weights[order][::-1])[::-1], 0][np.searchsorted(values[order], times)]
        )

    times, tie = np.unique(outcome.time[outcome.y > 0], return_inverse=True)
    at_risk = from_then_on(outcome.time) - (from_then_on(outcome.entry) if len(outcome.entry) else 0)
    surviving = np.cumprod(1 - np.bincount(tie, weights[outcome.y > 0], len(times)) / at_risk)
    return np.asarray(np.r_[1, surviving][np.searchsorted(times, at, "right")])


def proportional_hazards(outcome: Outcome, terms: Floats) -> Floats:
    """Each term's p-value for a slope that drifts with Kaplan-Meier time (Grambsch and Therneau 1994).

    It is the score test of R's cox.zph. NaN where the model has no finite fit.
    """
    fit, sets = fit_small(outcome, terms, tolerance=1e-13), outcome.risk_sets
    if not np.isfinite(fit.loglik):
        return np.full(len(terms), np.nan)
    clock = 1 - kaplan_meier(outcome._replace(weights=outcome.y[:0]), np.nextafter(outcome.time, -np.inf))
    events = outcome.y * (outcome.weights if outcome.weighted else 1)

    def moments(power: int) -> tuple[Floats, Floats]:
        """The score and the information, with each event counted by this power of its time."""
        roots = sets.roots * clock[sets.order[sets.upto]] ** (power / 2)
        timed, products = outcome._replace(risk_sets=sets._replace(roots=roots)), np.empty_like(terms)
        evaluate(timed, fit.beta @ terms, curve := new_derivatives(timed))
        for row, product in zip(terms, products, strict=True):
            apply_hessian(timed, curve, row, product)
        return terms @ (events * clock**power - curve.weight), products @ terms.T

    (_, information), (score, cross), (_, own) = map(moments, range(3))
    variance = np.diag(own - cross @ np.linalg.pinv(information) @ cross)
    return np.asarray(special.chdtrc(1, score**2 / np.where(variance > 1e-9, variance, np.nan)))
