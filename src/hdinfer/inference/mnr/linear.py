"""The linear working model: a few selected features, a dense remainder, and a random intercept.

Many small effects that no selector finds bias every subset fit. Taken as random, they give the
noise the covariance sigma^2 (I + tau XX'/p), and whitening removes the bias.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.random_effect import RandomEffect, Restricted, Whitener
from ...core.subset import SubsetModel
from ...errors import InputError
from ...problem import Problem
from ...results.facts import Step
from ...selection.least_squares import LeastSquares
from ...selection.scorer import Fit
from ...selection.search import search
from .components import Found, search_with_components
from .remainder import Remainder
from .safeguards import SelectionDoubts, doubts_about
from .tuning import Tuning
from .working import WorkingModel


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(WorkingModel):
    whiteners: tuple[Whitener, ...]  # each removes one random effect, in turn
    dense: bool  # whether the remainder is one of them
    own_variance: float  # of each column's share in the whitened remainder, over sigma^2

    def _steps(self) -> dict[Step, bool]:
        return super()._steps() | {
            "whitened": self.dense,
            "random intercept": len(self.whiteners) > self.dense,
        }

    @property
    def whitens(self) -> bool:
        return bool(self.whiteners)

    def whiten(self, rows: Floats) -> Floats:
        for whitener in self.whiteners:
            rows = whitener(rows)
        return rows

    def scorer(self, columns: Floats, nuisance: Floats) -> LeastSquares:
        return LeastSquares(self.whiten(columns), self.whiten(nuisance), self.whiten(self.outcome.y))

    def subset_model(self, nuisance: Floats, shared: Floats, of_features: bool, **errors: Any) -> SubsetModel:
        outcome = self.outcome._replace(y=self.whiten(self.outcome.y))
        base = np.vstack([self.whiten(nuisance), self.components]), self.whiten(shared)
        return SubsetModel(outcome, shared[:0], *base, own_variance=self.own_variance * of_features, **errors)


def linear_model(
    problem: Problem, selected: Ints | None, remainder: Remainder | None, tuning: Tuning
) -> LinearModel:
    """Select features, unless they are given, and estimate the random effects that remain."""
    columns, nuisance, y = problem.design.columns, problem.nuisance, problem.outcome.y
    whiteners, notes, dense, own_variance = [], [], False, 0.0
    if problem.clusters is not None:
        if np.array_equal(y, y[np.unique(problem.clusters, return_index=True)[1]][problem.clusters]) and (
            problem.clusters.max() + 1 < len(y)
        ):
            raise InputError(
                "y is the same for all the samples of a cluster, so their differences would count against "
                "every effect. Average each cluster's rows, as with X.groupby(clusters).mean()."
            )
        subjects = RandomEffect.of_clusters(problem.clusters)
        first = selected
        if first is None:
            whiten = subjects.whitener(Restricted(subjects, nuisance, y).best())
            first = _select(whiten(columns), whiten(nuisance), whiten(y), None, tuning)[1].columns
        spread = Restricted(subjects, np.vstack([nuisance, columns[first]]), y).best()
        whiteners.append(subjects.whitener(spread))
        columns, nuisance, y = map(whiteners[0], (columns, nuisance, y))
        remainder = remainder and Remainder(columns, remainder.runner.local(), tuning)
        notes.append(f"The noise has a correlation of {spread.tau / (1 + spread.tau):.2f} within clusters.")

    def search_beside(components: Floats) -> Found:
        terms = np.vstack([nuisance, components])
        if selected is None:
            return Found(*_select(columns, terms, y, remainder, tuning), components)
        model = LeastSquares(columns, terms, y)
        return Found(model, model.fit(tuple(selected.tolist())), components)

    if remainder is None:
        model, fit, components = search_beside(nuisance[:0])
    else:
        model, fit, components = search_with_components(
            search_beside, lambda spread: spread.leading, remainder, tuning
        )
        spread = remainder.restricted(model, fit.support).best()
        whiteners += [remainder.effect.whitener(spread)] if spread.step else []
        # Beside only the leading modes, most of a column's own effect counts as noise.
        dense, own_variance = spread.step > 0, spread.tau / len(columns) * (remainder.effect.floor is None)
    return LinearModel(
        outcome=problem.outcome,
        selected=fit.columns,
        components=components,
        doubts=doubts_about(fit, model, tuning) if selected is None else SelectionDoubts(),
        notes=tuple(notes),
        whiteners=tuple(whiteners),
        dense=dense,
        own_variance=own_variance,
    )


def _select(
    columns: Floats, nuisance: Floats, y: Floats, remainder: Remainder | None, tuning: Tuning
) -> tuple[LeastSquares, Fit]:
    """Alternate between the features and tau, from no remainder and from a remainder alone."""
    if remainder is None:
        model = LeastSquares(columns, nuisance, y, permute=tuning.permute_selection)
        return model, search(model)
    found: dict[int, tuple[LeastSquares, Fit]] = {}

    def alternate(step: int) -> None:
        support: tuple[int, ...] = ()
        for attempt in range(tuning.rounds):
            if step not in found:
                model = LeastSquares(columns, nuisance, y, remainder.noise(step), tuning.permute_selection)
            elif attempt == 0 and step > 0:
                model = found[step][0]
            else:
                return
            fit = search(model, support)
            if step not in found or fit.beats(found[step][1]):
                found[step] = model, fit
            support, step = fit.support, remainder.restricted(model, fit.support).step

    def best() -> tuple[LeastSquares, Fit]:
        return found[min(found, key=lambda at: round(found[at][1].criterion + remainder.price * (at > 0), 6))]

    alternate(0)
    alone = remainder.restricted(found[0][0], ())
    if best()[1].criterion >= found[0][0].fit(()).criterion + alone.deviances[alone.step] - tuning.decisive:
        alternate(alone.step)
    return best()
