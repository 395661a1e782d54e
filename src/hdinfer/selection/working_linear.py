"""The linear working model: a few selected features, a dense remainder, and a random intercept.

Many small effects that no selector finds bias every subset fit. Taken as random, they give the
noise the covariance sigma^2 (I + tau XX'/p), and whitening removes the bias.
"""

from functools import cached_property, partial

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner, spans
from ..core.random_effect import TAUS, RandomEffect
from ..problem import Problem
from .doubts import Doubts, doubts_about
from .least_squares import LeastSquares, Noise
from .moves import Fit
from .search import search
from .working import WorkingModel

_ROUNDS = 5
_DECISIVE = 150.0  # a sparse model this much better than the remainder alone needs no second start


class Remainder:
    """All that the dense remainder needs of X alone, computed on first use."""

    def __init__(self, columns: Floats, runner: Runner) -> None:
        self.columns, self.runner = columns, runner

    @cached_property
    def effect(self) -> RandomEffect:
        return RandomEffect.of_features(self.columns, self.runner)

    @cached_property
    def _information(self) -> Floats:
        p, n = self.columns.shape
        if self.effect.mixing is not None:  # the decomposition of X'X already holds the columns' modes
            modes = self.effect.mixing * (p * self.effect.eigenvalues[:, None])
            return _squares(self.columns) - self.effect.shrinkage @ modes**2
        parts = spans(p, max(2**29 // n**2, 64))
        return np.hstack(
            list(self.runner.map(_weigh, parts, self.columns, self.effect, label="Decomposing X"))
        )

    def prepare(self, linear: bool) -> None:
        """Do the work now, before several threads ask for it."""
        _ = self._information if linear else self.effect

    def noise(self, step: int) -> Noise:
        effect = self.effect
        weigh = partial(effect.damp, shares=effect.shrinkage[step]) if step else np.asarray
        return Noise(weigh, self._information[step], effect.log_determinant[step])


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _weigh(part: slice, columns: Floats, effect: RandomEffect) -> Floats:
    return _squares(columns[part]) - effect.shrinkage @ (effect.to_modes(columns[part]) ** 2).T


def linear_model(problem: Problem, selected: Ints | None, remainder: Remainder | None) -> WorkingModel:
    """Select features, unless they are given, and estimate the random effects that remain."""
    columns, nuisance, y = problem.design.columns, problem.nuisance, problem.outcome.y
    whiteners, notes, own_variance = [], [], 0.0
    if problem.clusters is not None:
        subjects = RandomEffect.of_clusters(problem.clusters)
        first = selected
        if first is None:
            whiten = subjects.whitener(subjects.best_step(nuisance, y))
            first = _select(whiten(columns), whiten(nuisance), whiten(y), None)[1].columns
        step = subjects.best_step(np.vstack([nuisance, columns[first]]), y)
        whiteners.append(subjects.whitener(step))
        columns, nuisance, y = map(whiteners[0], (columns, nuisance, y))
        remainder = remainder and Remainder(columns, remainder.runner.local())
        notes.append(f"The noise has a correlation of {TAUS[step] / (1 + TAUS[step]):.2f} within clusters.")
    doubts = Doubts({}, {})
    if selected is None:
        model, fit = _select(columns, nuisance, y, remainder)
        selected, doubts = fit.columns, doubts_about(fit, model)
    if remainder is not None:
        step = remainder.effect.best_step(np.vstack([nuisance, columns[selected]]), y)
        whiteners += [remainder.effect.whitener(step)] if step else []
        own_variance, share = TAUS[step] / len(columns), remainder.effect.share(step)
        notes.append(f"Many small effects make up an estimated {share:.0%} of the remaining variance.")
    return WorkingModel(problem.outcome, selected, doubts, tuple(whiteners), own_variance, notes=tuple(notes))


def _select(
    columns: Floats, nuisance: Floats, y: Floats, remainder: Remainder | None
) -> tuple[LeastSquares, Fit]:
    """Alternate between the features and tau, from no remainder and from a remainder alone."""
    if remainder is None:
        model = LeastSquares(columns, nuisance, y)
        return model, search(model)
    found: dict[int, tuple[LeastSquares, Fit]] = {}
    deviances = remainder.effect.deviances(nuisance, y)
    for step in (0, int(deviances.round(4).argmin())):
        if found and _best(found)[1].criterion < found[0][0].fit(()).criterion + deviances[step] - _DECISIVE:
            break
        support: tuple[int, ...] = ()
        for attempt in range(_ROUNDS):
            if step in found and (attempt > 0 or step == 0):
                break
            model = (
                found[step][0] if step in found else LeastSquares(columns, nuisance, y, remainder.noise(step))
            )
            fit = search(model, support)
            if step not in found or fit.beats(found[step][1]):
                found[step] = model, fit
            support, step = fit.support, remainder.effect.best_step(model.terms(fit.support), y)
    return _best(found)


def _best(found: dict[int, tuple[LeastSquares, Fit]]) -> tuple[LeastSquares, Fit]:
    return min(found.values(), key=lambda pair: round(pair[1].criterion, 6))
