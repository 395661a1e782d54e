"""What the drawn outcomes look like: the user's own outcome, or without one an easy and a hard kind."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.families import Outcome, evaluate, new_derivatives
from ...core.newton import fit_small
from ...errors import InputError, listing
from ...problem import Problem
from .outcomes import Binary, Continuous, Counts, Rng, Sampler, Survival

LIKE_Y = "like y"
_USUAL_CORRELATION = 0.5
_CORRELATIONS = np.linspace(0, 0.95, 20)
_NO_NOISE = 1e-6  # in standard deviations of y
_RIDGE = 0.25  # keeps the effect of a covariate that separates the samples finite
_MOST_REAL_EFFECTS, _REAL_EFFECT_LEVEL, _BROAD_SUPPORT = 10, 0.01, 3.0


@dataclass(frozen=True, eq=False)
class Noise:
    """All of an outcome but the planted effects."""

    name: str
    alone: Sampler  # for draws without an effect
    beside_effects: Sampler
    baseline: Floats  # the covariates' effects and the offset
    clusters: Ints | None
    correlation: float = _USUAL_CORRELATION  # of the normal scores within a cluster
    removed: tuple[str, ...] = ()  # the real effects that are not in `beside_effects`

    @property
    def unit(self) -> float:
        """What effects are measured in: the noise's SD, or 1 on a log scale."""
        return self.beside_effects.spread if isinstance(self.beside_effects, Continuous) else 1.0

    def draw(self, planted: Floats, rng: Rng) -> Floats:
        scores = rng.standard_normal(len(planted))
        if self.clusters is not None:
            shared = rng.standard_normal(self.clusters.max() + 1)[self.clusters]
            scores = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * scores
        sampler = self.beside_effects if planted.any() else self.alone
        return sampler.draw(self.baseline + planted, special.ndtr(scores), rng)

    def __str__(self) -> str:
        text = str(self.alone)
        if self.removed:
            text += (
                f"; beside planted effects, without those of {listing(self.removed)}: {self.beside_effects}"
            )
        return (
            text if self.clusters is None else f"{text}; correlation {self.correlation:.2g} within clusters"
        )


def stand_ins(problem: Problem, rng: Rng) -> list[Noise]:
    """An easy and a hard noise of the problem's family."""
    n, outcome = problem.design.n, problem.outcome
    normal = special.ndtri((np.arange(2000) + 0.5) / 2000)
    skewed, equal = np.exp(normal), np.full(len(normal), 1 / len(normal))
    few = (len(problem.nuisance) + 7) / n  # the least share of events that leaves a model to fit

    def censored(share: float) -> Survival:
        event = (rng.permutation(n) >= share * n).astype(float)
        return Survival(
            Outcome.of(problem.family, event, time=rng.exponential(size=n), stratum=outcome.stratum)
        )

    samplers: dict[str, Sampler]
    if problem.family.linear:
        samplers = {"normal": Continuous(normal / normal.std()), "skewed": Continuous(skewed / skewed.std())}
    elif problem.family.binary:
        samplers = {"balanced": Binary(0.5), "few cases": Binary(np.clip(few, 0.1, 0.5))}
    elif problem.family.counts:
        samplers = {"plain": Counts(3, np.ones(1), np.ones(1)), "overdispersed": Counts(1, skewed, equal)}
    else:
        samplers = {"few censored": censored(0.1), "most censored": censored(1 - np.clip(few, 0.25, 0.9))}
    return [Noise(name, each, each, outcome.offset, problem.clusters) for name, each in samplers.items()]


def imitate(problem: Problem, values: Floats, rng: Rng) -> Noise:
    """The noise of the problem's own outcome. `values` are the outcome in its own units.

    If nothing in X has an effect, all that the covariates leave of y is noise. Where effects are
    planted they replace y's own strong ones, which would otherwise blur the noise's shape and size.
    """
    outcome, nuisance = problem.outcome, problem.nuisance
    unit = problem.outcome_scale

    def sampler(eta: Floats) -> Sampler:
        if problem.family.linear:
            return Continuous(np.sort(values - unit * eta))
        if problem.family.counts:
            return _counts(values, eta + outcome.offset)
        return Binary(float(values.mean())) if problem.family.binary else Survival(outcome)

    real = _strong_effects(problem) if not problem.family.has_events else []
    covariate_part, residual = _fit(outcome, nuisance)
    if problem.family.linear and residual.std() < _NO_NOISE:
        raise InputError(
            "The covariates determine y, so it has no noise to imitate. Leave out those that do."
        )
    alone = sampler(covariate_part)
    beside = sampler(_fit(outcome, np.vstack([nuisance, problem.design.columns[real]]))[0]) if real else alone
    names = tuple(str(problem.design.name(column)) for column in real)
    noise = Noise(
        LIKE_Y, alone, beside, unit * covariate_part + outcome.offset, problem.clusters, removed=names
    )
    return noise if problem.clusters is None else _with_correlation(noise, problem, problem.clusters, rng)


def _fit(outcome: Outcome, terms: Floats) -> tuple[Floats, Floats]:
    """The linear predictor without its intercept, and the residuals."""
    intercepts = int(not outcome.family.survival)
    start, ridge = np.zeros(len(terms)), np.full(len(terms), _RIDGE * (not outcome.family.linear))
    ridge[:intercepts] = 0
    if outcome.family.counts:
        start[0] = np.log(outcome.y.sum() / np.exp(outcome.offset).sum())
    beta, curve = fit_small(outcome, terms, start, ridge).beta, new_derivatives(outcome)
    evaluate(outcome, beta @ terms, curve)
    return beta[intercepts:] @ terms[intercepts:], curve.residual


def _strong_effects(problem: Problem) -> list[int]:
    """Forward selection that takes only effects borne by many samples, so that outliers stay in the noise."""
    columns, n = problem.design.columns, problem.design.n
    bar, chosen = -special.ndtri(_REAL_EFFECT_LEVEL / 2 / len(columns)), list[int]()
    while len(chosen) < min(_MOST_REAL_EFFECTS, (n - len(problem.nuisance)) // 10):
        terms = np.vstack([problem.nuisance, columns[chosen]])
        eta, residual = _fit(problem.outcome, terms)
        if problem.family.counts:
            residual = residual / np.exp((eta + problem.outcome.offset) / 2)
            residual -= residual.mean()
        if residual.std() < _NO_NOISE:  # an exact fit would leave no noise to draw
            return chosen[:-1]
        score = abs(columns @ residual)
        # A score over its own terms' root sum of squares is at most the root of their number.
        broad = score > _BROAD_SUPPORT * np.sqrt(np.einsum("ji,ji,i->j", columns, columns, residual**2))
        best = int(np.argmax(score * broad))
        if not broad[best] or score[best] < bar * np.linalg.norm(residual) or best in chosen:
            break
        chosen.append(best)
    return chosen


def _counts(y: Floats, eta: Floats) -> Counts:
    """The distribution of the rates' factors that makes y likeliest, by EM. It assumes no shape."""
    mean = y.sum() * special.softmax(eta)
    factors = np.unique(np.r_[0, 1, np.quantile(y / mean, np.linspace(0, 1, min(len(y), 200)))])
    rates = np.outer(mean, factors)
    likelihood = special.softmax(special.xlogy(y[:, None], rates) - rates, axis=1)
    weights = np.full(len(factors), 1 / len(factors))
    for _ in range(300):
        weights *= (1 / (likelihood @ weights)) @ likelihood / len(y)
    return Counts(float(y.mean()), factors, weights)


def _with_correlation(noise: Noise, problem: Problem, clusters: Ints, rng: Rng) -> Noise:
    """The noise whose draws are as alike within clusters as the outcome is."""
    observed, nothing = problem.outcome, np.zeros(problem.design.n)

    def likeness(outcome: Outcome) -> float:
        ranks = pd.Series(_fit(outcome, problem.nuisance)[1]).rank().to_numpy()
        ranks = ranks - ranks.mean()
        return float(np.sum(np.bincount(clusters, ranks) ** 2) / max(ranks @ ranks, 1))

    def drawn_likeness(candidate: Noise) -> float:
        *time, y = np.atleast_2d(candidate.draw(nothing, rng))
        if np.ptp(y) == 0 and not time:
            return 1.0
        more = {"time": time[0]} if time else {}
        return likeness(
            Outcome.of(problem.family, y, stratum=observed.stratum, offset=observed.offset, **more)
        )

    candidates, wanted = [replace(noise, correlation=value) for value in _CORRELATIONS], likeness(observed)
    return min(candidates, key=lambda each: abs(np.mean([drawn_likeness(each) for _ in range(10)]) - wanted))
