"""The working model: one set of selected features, and the noise that they leave."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.families import Outcome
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
        return LeastSquares(self.whiten(columns), self.whiten(nuisance), self.whiten(self.outcome.y))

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
        return _linear_model(problem, given)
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


def _linear_model(problem: Problem, given: Ints | None) -> WorkingModel:
    """Clusters get a random intercept, which is estimated before and after a first selection."""
    columns, nuisance, y = problem.design.columns, problem.nuisance, problem.outcome.y

    def selected_under(whiten: Whitener) -> Ints:
        if given is not None:
            return given
        scorer = LeastSquares(whiten(columns), whiten(nuisance), whiten(y))
        return search(scorer).columns

    if (clusters := problem.clusters) is None:
        return WorkingModel(
            outcome=problem.outcome, selected=selected_under(np.asarray), patterns=nuisance[:0]
        )
    if clusters.max() + 1 < len(y) and np.array_equal(
        y, y[np.unique(clusters, return_index=True)[1]][clusters]
    ):
        raise InputError(
            "y is the same for all the samples of a cluster, so their differences would count against "
            "every effect. Average each cluster's rows, as with X.groupby(clusters).mean()."
        )
    subjects, selected = RandomEffect.of_clusters(clusters), problem.targets[:0]
    for _ in range(2):
        tau = TAUS[Restricted(subjects, np.vstack([nuisance, columns[selected]]), y).step]
        selected = selected_under(whiten := subjects.whitener(tau * subjects.eigenvalues))
    return WorkingModel(
        outcome=problem.outcome,
        selected=selected,
        patterns=nuisance[:0],
        steps=("random intercept",),
        notes=(f"The noise has a correlation of {tau / (1 + tau):.2f} within clusters.",),
        whiteners=(whiten,),
    )
