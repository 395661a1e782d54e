"""MNR's working model: the selected features, and the noise that they leave."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner, spans
from ..core.families import Outcome
from ..core.random_effect import TAUS, RandomEffect
from ..problem import Problem
from ..selection.moves import LeastSquares, likelihood_of
from ..selection.stepwise import search


@dataclass(frozen=True, eq=False)
class WorkingModel:
    outcome: Outcome
    selected: Ints
    effects: tuple[tuple[RandomEffect, int], ...] = ()  # whitened away in turn, each at its step of TAUS
    start: Floats | None = None  # the fitted linear predictor of a GLM or Cox model
    rivals: dict[int, list[int]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def whiten(self, rows: Floats) -> Floats:
        for effect, step in self.effects:
            rows = effect.whiten(rows, step)
        return rows


def _information(part: slice, columns: Floats, effect: RandomEffect) -> Floats:
    block = columns[part]
    return np.einsum("ij,ij->i", block, block) - effect.shrinkage @ (effect.to_modes(block) ** 2).T


def fit_working_model(
    problem: Problem, selected: Ints | None, remainder: bool, runner: Runner
) -> WorkingModel:
    columns, nuisance, y = problem.design.columns, problem.nuisance, problem.outcome.y
    if problem.family != "gaussian" or not remainder:
        likelihood = likelihood_of(problem)
        fit = search(likelihood) if selected is None else likelihood.fit(tuple(selected))
        return WorkingModel(
            problem.outcome, np.array(fit.support, np.int64), start=fit.beta @ likelihood.terms(fit.support)
        )
    effect = RandomEffect.of_features(columns, runner)
    if selected is None:
        parts = spans(len(columns), 2048)
        information = np.hstack(list(runner.map(_information, parts, columns, effect, label="Weighing")))
        fits = []
        for step in {0, int(np.argmin(effect.deviances(nuisance, y)[0]))}:
            support: tuple[int, ...] = ()
            for _ in range(5):
                weigh = partial(effect.damp, shares=effect.shrinkage[step])
                model = LeastSquares(
                    columns, nuisance, y, weigh, information[step], effect.log_determinant[step]
                )
                fit = search(model, support)
                support, last = fit.support, step
                step = int(np.argmin(effect.deviances(model.terms(support), y)[0]))
                if step == last:
                    break
            fits.append(fit)
        selected = np.array(min(fits, key=lambda fit: fit.criterion).support, np.int64)
    step = int(np.argmin(effect.deviances(np.vstack([nuisance, columns[selected]]), y)[1]))
    return WorkingModel(
        problem.outcome, selected, ((effect, step),) if step else (), notes=(f"tau {TAUS[step]:.2g}",)
    )
