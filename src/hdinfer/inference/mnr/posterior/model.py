"""One outcome's model over all the terms: what it adjusts for, and the fit of any one sparse model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, cached_spans
from ....core.linalg import orthonormalise, squares, without
from ....core.random_effect import RandomEffect, Whitener
from ....problem import Problem
from ....selection.generalised import Generalised
from ..generalised import GeneralisedModel
from ..tuning import SignalTuning
from ..working import WorkingModel
from . import prior
from .generalised import KNOWN_VARIANCE, Likelihood
from .kinship import Structure, structure_of
from .space import FEATURE, OUTLIER, PATTERN, Space, State, Work


class Fitted(NamedTuple):
    """On the scale of the working response."""

    response: Floats
    parts: Floats  # what each member adds to the fit
    residual: Floats  # which holds the background and the noise
    noise: Floats  # V^-1 residual
    slopes: Floats  # the members' posterior means, on the linear predictor's own scale
    covariance: Floats


@dataclass(frozen=True)
class Adjustment:
    """Whitens rows for any random intercept, and takes out the strata's means and the covariates."""

    whiten: Whitener
    strata: RandomEffect | None
    basis: Floats

    def __call__(self, rows: Floats) -> Floats:
        rows = self.whiten(rows)
        if self.strata:
            rows = self.strata.damp(rows, np.ones(len(self.strata.eigenvalues)))
        return without(rows, self.basis) if len(self.basis) else rows


class SparseModel:
    """Terms are numbered through: the p columns, the patterns, and the n samples as outliers.

    `start` is a plain stepwise fit, which also gives the dispersion and the random intercept.
    `structures` keeps the work on X for other outcomes. Without it there is no background.
    """

    def __init__(
        self,
        problem: Problem,
        start: WorkingModel,
        structures: dict[bytes, Structure] | None,
        robust: bool,
        runner: Runner,
        tuning: SignalTuning,
    ) -> None:
        self.problem, self.start, self.tuning = problem, start, tuning
        self.columns, (p, n) = problem.design.columns, problem.design.columns.shape
        stratum, covariates = problem.outcome.stratum, problem.covariates.columns
        self.nuisance = np.vstack([np.ones(n), covariates])
        within = Adjustment(
            start.whiten, RandomEffect.of_clusters(stratum) if stratum.any() else None, covariates[:0]
        )
        self.adjust = replace(
            within, basis=orthonormalise(within(covariates if stratum.any() else self.nuisance))[0]
        )
        self._adjust_columns = self.adjust if len(covariates) or start.whitens else within  # they are centred
        self.free = int(max(n - len(covariates) - stratum.max() - 1, 1))

        kinship, self.weights, self.patterns = (
            RandomEffect(covariates[:0], np.zeros(0)),
            np.zeros(p),
            covariates[:0],
        )
        if structures is not None:
            key = np.r_[covariates.ravel(), stratum, start.whiten(self.columns[0])].tobytes()
            if key not in structures:
                structures[key] = structure_of(self.columns, self._adjust_columns, runner, tuning)
            kinship, self.weights, self.patterns = structures[key]
        self.kinship = kinship if self.linear else kinship.leading(tuning.rank)
        self.ratios, self.background_prior = prior.small_effects(n, p * bool(structures), self.linear, tuning)
        self.variances = np.outer(self.ratios, self.kinship.eigenvalues)
        self.shrinkage = self.variances / (1 + self.variances)

        self.firsts = np.array([0, p, p + len(self.patterns)])
        shares = kinship.to_modes(self.patterns) ** 2 @ kinship.eigenvalues / (n * self.free)
        self.odds = prior.inclusion_odds(problem, shares, tuning)
        self.sds, self.scale_prior = prior.slope_scales(n, tuning)
        room = max((problem.outcome.effective_size - len(problem.nuisance)) // 4, 1)
        self.most_outliers = min(tuning.most_terms, room // 2) * (robust and self.linear)
        self.most = int(min(room, len(start.selected) + tuning.most_terms) + self.most_outliers)

    @property
    def linear(self) -> bool:
        return not isinstance(self.start, GeneralisedModel)

    def kinds(self, terms: Ints) -> Ints:
        return np.asarray(np.searchsorted(self.firsts, terms, side="right") - 1, np.int64)

    def rows(self, terms: Ints) -> Floats:
        """Adjusted."""
        kinds, rows = self.kinds(terms), np.zeros((len(terms), self.columns.shape[1]))
        places = terms - self.firsts[kinds]
        rows[kinds == FEATURE] = self._adjust_columns(self.columns[places[kinds == FEATURE]])
        rows[kinds == PATTERN] = self.patterns[places[kinds == PATTERN]]
        rows[kinds == OUTLIER] = self.adjust(1.0 * (places[kinds == OUTLIER, None] == range(rows.shape[1])))
        return rows

    def sizes(self) -> Floats:
        """Each adjusted column's sum of squares."""
        parts = cached_spans(*self.columns.shape)
        return np.concatenate([squares(self._adjust_columns(self.columns[part])) for part in parts])

    def ridges(self, state: State) -> Floats:
        """The members' prior precisions."""
        slopes, outliers = self.sds[[0, 1], state.setting[1:]] ** -2
        return np.where(self.kinds(state.members) == OUTLIER, outliers, slopes)

    def _scorer(self, rows: Floats) -> Generalised:
        assert isinstance(self.start, GeneralisedModel)
        return self.start.scorer(rows, self.nuisance)

    def _response(self, rows: Floats) -> tuple[Floats, float]:
        """The working response of the fit on these rows, and its unit on the linear predictor's scale."""
        if self.linear:
            return self.adjust(self.problem.outcome.y[None])[0], 1.0
        scorer = self._scorer(rows)
        fit = scorer.fit(range(len(rows)))
        fit = scorer.fit(()) if fit.failed else fit
        weight, slopes = fit.curve.weight.mean(), fit.beta[len(self.nuisance) :]
        unit = float(np.sqrt(scorer.dispersion / weight))
        return (slopes @ rows[: len(slopes)] + fit.curve.residual / weight) / unit, unit

    def fit(self, state: State) -> Fitted:
        response, unit = self._response(rows := self.rows(state.members))
        both = np.vstack([rows, response])
        weighed = self.kinship.damp(both, self.shrinkage[state.setting[0]])
        inverse = np.linalg.inv(weighed[:-1] @ rows.T + np.diag(self.ridges(state)))
        slopes = inverse @ weighed[:-1] @ response
        residual, noise = (each[-1] - slopes @ each[:-1] for each in (both, weighed))
        # A feature's own small effect is part of its slope, and no noise.
        own = self.ratios[state.setting[0]] * self.weights.take(state.members, mode="clip")
        covariance = (inverse - np.diag(own)) * unit**2 * (noise @ response / self.free if self.linear else 1)
        return Fitted(response, slopes[:, None] * rows, residual, noise, slopes * unit, covariance)

    def space(self, pool: Ints, chains: int) -> tuple[Space, list[tuple[Work, Likelihood | None]]]:
        """The models of these terms, and each chain's buffers."""
        rows = self.rows(pool)
        gram, rotated = rows @ rows.T, self.kinship.to_modes(rows)
        space = Space(
            gram,
            np.ascontiguousarray(rotated),
            gram.diagonal() - self.shrinkage @ (rotated**2).T,
            self.shrinkage,
            log_determinants=np.log1p(self.variances).sum(axis=1),
            spreads=1 + self.variances.sum(axis=1) / self.free,
            free=self.free,
            kinds=self.kinds(pool),
            odds=self.odds[pool],
            most=self.most,
            ridges=self.sds**-2,
            scale_prior=self.scale_prior,
            background_prior=self.background_prior,
        )
        if not self.linear:
            own = self._scorer(rows), self.kinship.modes(rotated.shape[1]), self.most, self.tuning.tries
            responses = np.empty((chains, len(self.shrinkage), len(pool) + 1))
            return space, [(Work.of(space, each, KNOWN_VARIANCE), Likelihood.of(*own)) for each in responses]
        along = self.kinship.to_modes(y := self._response(rows)[0])
        response = np.r_[rows @ y, y @ y] - self.shrinkage * along @ np.vstack([rotated, along]).T
        return space, [(Work.of(space, response, self.free), None) for _ in range(chains)]
