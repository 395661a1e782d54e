"""Studies with known coefficients whose design needs an option, such as strata, weights or interact.

A design turns a matrix and its linear predictor into an outcome and the options for it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scenarios import CLEAR, OUTCOMES, THREE, Scenario, effects


def late_entry(X, eta, arm, rng):
    """Entry depends on two features, and a second cause competes."""
    entry = np.exp(0.6 * (X[:, 0] + X[:, 1]) - 1.5) * rng.random(len(X))
    waits = rng.exponential([np.exp(-eta), 4 * np.exp(-0.5 * X[:, 2]), np.full(len(X), 4)])
    return (entry + waits.min(axis=0), waits.argmin(axis=0)), {"entry": entry, "event_level": 0}


def start_stop(X, eta, arm, rng):
    """A subject has a row for each unit of time that it lives into, with the features of that time."""
    wait, visit = rng.exponential(2 * np.exp(-eta)), np.arange(len(X)) % 2
    event = wait < 1
    time = np.where((visit == 1) & np.roll(event, 1), np.nan, visit + np.minimum(wait, 1))
    return (time, event), {"entry": visit, "clusters": np.arange(len(X)) // 2}


def sampled(kind):
    """A sample is ten times as likely to be in the study if its outcome agrees with the first feature."""

    def draw(X, eta, arm, rng):
        tries = np.array(OUTCOMES[kind][1](np.tile(eta, 60), np.tile(X[:, 0], 60), rng), float)
        tries = tries.reshape(-1, 60, len(X))
        chance = np.where((tries[0] > tries[0].mean()) == (X[:, 0] > 0), 1, 0.1)
        kept = np.argmax(rng.random(chance.shape) < chance, axis=0), np.arange(len(X))
        y = [part[kept] for part in tries]
        return y[0] if len(y) == 1 else tuple(y), {"weights": 1 / chance[kept]}

    return draw


def weighted(kind):
    def draw(X, eta, arm, rng):
        return OUTCOMES[kind][1](eta, X[:, 0], rng), {"weights": 10 ** rng.random(len(X))}

    return draw


def graded(X, eta, arm, rng):
    return OUTCOMES["grades"][1](eta, X[:, 0], rng), {}


def interacting(kind, size):
    """The coefficients are the interactions. Five other features have strong main effects."""

    def draw(X, eta, arm, rng):
        mains = X @ effects(5, size / 2, size)(rng, X.shape[1])
        return OUTCOMES[kind][1](mains + arm * (0.5 + eta), X[:, 0], rng), {"interact": arm}

    return draw


def matched(X, eta, arm, rng):
    """One case in each pair."""
    first = rng.logistic(size=len(X) // 2) < eta[: len(X) // 2 * 2 : 2] - eta[1::2]
    return np.r_[np.c_[first, ~first].ravel(), [np.nan] * (len(X) % 2)], {"strata": np.arange(len(X)) // 2}


def cohorts(kind):
    """Three, whose baselines follow the first feature."""

    def draw(X, eta, arm, rng):
        cohort = np.argsort(np.argsort(X[:, 0])) * 3 // len(X)
        return OUTCOMES[kind][1](eta + cohort - 1, X[:, 1], rng), {"strata": cohort}

    return draw


def classes(X, eta, arm, rng):
    """The coefficients are those of the first class against the rest."""
    return np.where(rng.logistic(size=len(X)) < eta - 0.7, "A", rng.choice(["B", "C"], len(X))), {}


@dataclass(frozen=True)
class Designed(Scenario):
    design: Callable = graded

    def studies(self, rng, draws):
        X = self.study(rng, 0)[0]
        arm, betas = rng.random(len(X)) < 0.4, [self.effects(rng, X.shape[1]) for _ in range(draws)]
        return X, [(*self.design(X, X @ beta, arm, rng), beta) for beta in betas]


DESIGNS = [
    Designed("design-entry", "dlbcl", THREE, "survival", design=late_entry),
    Designed("design-start-stop", "ccle_17aag", THREE, "survival", design=start_stop),
    Designed("design-weights", "dlbcl", THREE, "normal", design=weighted("normal")),
    Designed("design-weights-survival", "dlbcl", THREE, "survival", design=weighted("survival")),
    Designed("design-sampled", "ccle_17aag", THREE, "normal", design=sampled("normal")),
    Designed("design-sampled-binary", "ccle_17aag", CLEAR, "binary", design=sampled("binary")),
    Designed("design-matched", "ccle_17aag", CLEAR, "binary", design=matched),
    Designed("design-cohorts", "dlbcl", THREE, "normal", design=cohorts("normal")),
    Designed("design-cohorts-binary", "ccle_17aag", CLEAR, "binary", design=cohorts("binary")),
    Designed("design-ordinal", "dlbcl", CLEAR, "grades"),
    Designed("design-classes", "ccle_17aag", CLEAR, "binary", design=classes),
    Designed("design-interaction", "dlbcl", CLEAR, "normal", design=interacting("normal", 2)),
    Designed(
        "design-interaction-survival", "ccle_17aag", CLEAR, "survival", design=interacting("survival", 1)
    ),
]
