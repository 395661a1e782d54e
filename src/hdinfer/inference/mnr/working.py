"""The working model: one set of selected features, and the noise that they leave."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.families import Outcome
from ...core.linalg import orthonormalise, without
from ...core.random_effect import TAUS, RandomEffect, Restricted, Whitener
from ...core.subset import SubsetModel
from ...errors import InputError
from ...problem import Problem
from ...results.facts import Step
from ...selection.generalised import Generalised
from ...selection.least_squares import LeastSquares
from ...selection.search import search
from ...selection.stepwise import generalised_search
from ...tuning import Tuning


@dataclass(frozen=True, eq=False, kw_only=True)
class WorkingModel:
    """By default the selected features leave independent noise."""

    outcome: Outcome
    selected: Ints
    patterns: Floats  # of X, which every fit holds; whitened
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()
    # For least squares
    whiteners: tuple[Whitener, ...] = ()  # each removes one random effect, in turn
    own_variances: Floats = field(default_factory=lambda: np.zeros(0))  # of the columns' small effects
    # For any other likelihood
    predictor: Floats | None = None  # the fitted one
    slope_sd: float = 10.0
    dispersion: float = 1.0  # the design effect of clusters and weights, times any noise variance

    def whiten(self, rows: Floats) -> Floats:
        for whitener in self.whiteners:
            rows = whitener(rows)
        return rows

    def generalised(self, columns: Floats, nuisance: Floats) -> Generalised:
        return Generalised(columns, nuisance, self.outcome, self.dispersion)

    def scorer(self, columns: Floats, nuisance: Floats) -> LeastSquares | Generalised:
        """Of other columns, with this model's noise."""
        if not self.outcome.least_squares:
            return self.generalised(columns, nuisance)
        columns, nuisance, y = map(self.whiten, (columns, nuisance, self.outcome.y))
        return LeastSquares(columns, nuisance, y, stratum=self.outcome.stratum)

    def subset_model(self, nuisance: Floats, shared: Floats, **errors: Any) -> SubsetModel:
        """A model with no columns yet."""
        outcome = self.outcome._replace(y=self.whiten(self.outcome.y))
        base = np.vstack([self.whiten(nuisance), self.patterns]), self.whiten(shared)
        return SubsetModel(outcome, shared[:0], *base, start=self.predictor, slope_sd=self.slope_sd, **errors)

    def fitted(self, nuisance: Floats, features: Floats, tuning: Tuning) -> WorkingModel:
        """With the predictor of these terms, and a prior that leaves room for their largest slope."""
        if self.outcome.least_squares:
            return self
        scorer = self.generalised(features, np.vstack([nuisance, self.patterns]))
        fit = scorer.fit(range(len(features)))
        largest = min(np.abs(fit.beta[len(scorer.nuisance) :]).max(initial=0), tuning.largest_effect)
        slope_sd = tuning.slope_sd + tuning.slope_sd_per_effect * largest
        return replace(self, predictor=fit.beta @ scorer.terms(fit.support), slope_sd=slope_sd)


def stepwise_model(problem: Problem, given: Ints | None, robust: bool, tuning: Tuning) -> WorkingModel:
    """With no background. Features are selected unless they are given."""
    if problem.outcome.least_squares:
        return _linear_model(problem, given, robust)
    support = None if given is None else tuple(given.tolist())
    scorer, fit = generalised_search(problem, problem.nuisance, support)
    outcome = scorer.outcome if robust else problem.outcome
    note = f"The counts are overdispersed, with variance mu + {outcome.overdispersion:.2g} mu^2."
    model = WorkingModel(
        outcome=outcome,
        selected=fit.columns,
        patterns=problem.nuisance[:0],
        notes=(note,) if outcome.overdispersion else (),
        dispersion=scorer.dispersion,
    )
    return model.fitted(problem.nuisance, problem.design.columns[fit.columns], tuning)


def _linear_model(problem: Problem, given: Ints | None, robust: bool) -> WorkingModel:
    """The noise's sizes and any random intercept are estimated before and after a first selection."""
    columns, nuisance, y, clusters = (
        problem.design.columns,
        problem.nuisance,
        problem.outcome.y,
        problem.clusters,
    )
    if (
        clusters is not None
        and clusters.max() + 1 < len(y)
        and np.array_equal(y, y[np.unique(clusters, return_index=True)[1]][clusters])
    ):
        raise InputError(
            "y is the same for all the samples of a cluster, so their differences would count against "
            "every effect. Average each cluster's rows, as with X.groupby(clusters).mean()."
        )
    selected, model = problem.targets[:0], None
    for _ in range(2):
        earlier, model = model, _noise_model(problem, selected, robust)
        if earlier is None or earlier.whiteners or model.whiteners:
            selected = search(model.scorer(columns, nuisance)).columns if given is None else given
    assert model
    return replace(model, selected=selected)


def _noise_model(problem: Problem, selected: Ints, robust: bool) -> WorkingModel:
    """Of what these features leave."""
    outcome, terms = problem.outcome, np.vstack([problem.nuisance, problem.design.columns[selected]])
    model = WorkingModel(outcome=outcome, selected=selected, patterns=terms[:0])
    if (
        robust
        and problem.covariates.groupings
        and (weights := problem.noise_weights(without(outcome.y, orthonormalise(terms)[0]))) is not None
    ):
        ratio = weights.max() / weights.min()
        note = f"The fits allow for the noise's size, which differs up to {ratio:.1f}-fold between groups."
        model = replace(
            model, steps=("unequal noise",), notes=(note,), whiteners=(partial(np.multiply, weights),)
        )
    if problem.clusters is None:
        return model
    subjects = RandomEffect.of_clusters(problem.clusters)
    tau = TAUS[Restricted(subjects, model.whiten(terms), model.whiten(outcome.y), outcome.absorbed).step]
    return replace(
        model,
        steps=(*model.steps, "random intercept"),
        notes=(*model.notes, f"The noise has a correlation of {tau / (1 + tau):.2f} within clusters."),
        whiteners=(*model.whiteners, subjects.whitener(tau * subjects.eigenvalues)),
    )
