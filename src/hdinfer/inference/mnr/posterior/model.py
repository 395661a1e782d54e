"""One outcome's model over all the terms: what it adjusts for, and the fit of any one sparse model."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, cached_spans
from ....core.linalg import orthonormalise, squares, without
from ....core.random_effect import RandomEffect, Whitener
from ....core.strata import centred
from ....problem import Problem
from ....tuning import Tuning
from ..working import WorkingModel
from . import prior
from .generalised import KNOWN_VARIANCE, Likelihood
from .kinship import Structure, given_structure, structure_of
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
    stratum: Ints | None
    basis: Floats

    def __call__(self, rows: Floats) -> Floats:
        rows = self.whiten(rows)
        rows = rows if self.stratum is None else centred(rows, self.stratum)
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
        tuning: Tuning,
    ) -> None:
        self.problem, self.start, self.tuning = problem, start, tuning
        self.columns, (p, n) = problem.design.columns, problem.design.columns.shape
        stratum, covariates = problem.outcome.stratum, problem.covariates.columns
        self.nuisance = np.vstack([np.ones(n), covariates])
        within = Adjustment(start.whiten, stratum if stratum.any() else None, covariates[:0])
        self.adjust = replace(
            within, basis=orthonormalise(within(covariates if stratum.any() else self.nuisance))[0]
        )
        self.adjust_columns = (
            self.adjust if len(covariates) or start.whiteners else np.asarray
        )  # they are centred
        self.free = int(max(n - len(covariates) - stratum.max() - 1, 1))

        self.structure = Structure(RandomEffect(covariates[:0], np.zeros(0)), np.zeros(p), covariates[:0])
        if structures is not None and problem.kinship:
            self.structure = given_structure(problem, self.adjust, tuning)
        elif structures is not None:
            key = np.r_[covariates.ravel(), stratum, start.whiten(self.columns[0])].tobytes()
            if key not in structures:
                structures[key] = structure_of(self.columns, self.adjust_columns, runner, tuning)
            self.structure = structures[key]
        kinship, self.weights, self.patterns = self.structure
        self.kinship = kinship if self.linear else kinship.leading(tuning.rank)
        sources = np.inf if problem.kinship and structures is not None else p
        self.ratios, self.background_prior = prior.small_effects(
            n, sources * (structures is not None), self.linear, tuning
        )
        self.variances = np.outer(self.ratios, self.kinship.eigenvalues)
        self.shrinkage = self.variances / (1 + self.variances)

        self.firsts = np.array([0, p, p + len(self.patterns)])
        shares = kinship.to_modes(self.patterns) ** 2 @ kinship.eigenvalues / (n * self.free)
        self.odds = prior.inclusion_odds(problem, shares, tuning)
        self.sds, self.scale_prior = prior.slope_scales(n, tuning)
        room = max((problem.outcome.effective_size - len(problem.nuisance)) // 4, 1)
        self.most_outliers = min(tuning.most_terms, room // 2) * (robust and self.linear)
        self.most = int(min(room, len(start.selected) + tuning.most_terms) + self.most_outliers)
        self.has_background, self.is_free = structures is not None, True
        self.held, self.pooled_terms = start.selected[:0], self.firsts[OUTLIER]

    def holding(self, rows: Floats) -> Self:
        """With only the background in doubt. Every model holds the start's features and these rows."""
        model, first = copy(self), self.firsts[OUTLIER]
        model.patterns = np.vstack([self.patterns, self.adjust(rows)])
        model.firsts = np.array([*self.firsts[:OUTLIER], first + len(rows)])
        model.held, model.is_free = np.r_[self.start.selected, first + np.arange(len(rows))], False
        model.odds = np.r_[
            np.zeros(len(self.columns)), self.odds[len(self.columns) : first], np.ones(len(rows))
        ]
        model.odds[model.held] = 1
        model.most = len(model.held) + min(self.most, self.tuning.most_terms)
        return model

    @property
    def linear(self) -> bool:
        return self.problem.outcome.least_squares

    def weigh(self, rows: Floats, background: int) -> Floats:
        """The rows times V^-1."""
        return self.kinship.damp(rows, self.shrinkage[background]) if background else rows

    def own_variances(self, background: int, columns: Ints | slice = slice(None)) -> Floats:
        """Of each column's own small effect, which is part of its slope and no noise.

        A kinship of the leading eigenvectors alone holds little of it.
        """
        return np.asarray(self.weights[columns] * (self.ratios[background] * (self.kinship.floor is None)))

    def kinds(self, terms: Ints) -> Ints:
        return self.firsts.searchsorted(terms, side="right") - 1

    def rows(self, terms: Ints) -> Floats:
        """Adjusted."""
        kinds, rows = self.kinds(terms), np.zeros((len(terms), self.columns.shape[1]))
        places = terms - self.firsts[kinds]
        rows[kinds == FEATURE] = self.adjust_columns(self.columns[places[kinds == FEATURE]])
        rows[kinds == PATTERN] = self.patterns[places[kinds == PATTERN]]
        if len(outliers := np.flatnonzero(kinds == OUTLIER)):
            rows[outliers, places[outliers]] = 1
            rows[outliers] = self.adjust(rows[outliers])
        return rows

    def sizes(self) -> Floats:
        """Each adjusted column's sum of squares."""
        parts = cached_spans(*self.columns.shape)
        return np.concatenate([squares(self.adjust_columns(self.columns[part])) for part in parts])

    def products(self, rows: Floats) -> Floats:
        """Of adjusted rows with each adjusted column."""
        parts = cached_spans(*self.columns.shape)
        return np.hstack([rows @ self.adjust_columns(self.columns[part]).T for part in parts])

    def ridges(self, state: State) -> Floats:
        """The members' prior precisions."""
        slopes, outliers = self.sds[0, state.setting[1]], self.sds[1, state.setting[2]]
        return np.where(state.members < self.firsts[OUTLIER], slopes**-2, outliers**-2)

    @cached_property
    def _linear_response(self) -> Floats:
        return np.asarray(self.adjust(self.problem.outcome.y[None])[0])

    def response(self, rows: Floats) -> tuple[Floats, float, float]:
        """For the fit on these rows: the working response, its unit on the predictor, and the mean weight."""
        if self.linear:
            return self._linear_response, 1.0, 1.0
        scorer = self.start.generalised(rows, self.nuisance)
        fit = scorer.fit(range(len(rows)))
        fit = scorer.fit(()) if fit.failed else fit
        weight, slopes = fit.curve.weight.mean(), fit.beta[len(self.nuisance) :]
        unit = float(np.sqrt(scorer.dispersion / weight))
        return (slopes @ rows[: len(slopes)] + fit.curve.residual / weight) / unit, unit, float(weight)

    def fit(self, state: State) -> Fitted:
        response, unit, _ = self.response(rows := self.rows(state.members))
        both = np.vstack([rows, response])
        weighed = self.weigh(both, state.setting[0])
        inverse = np.linalg.inv(weighed[:-1] @ rows.T + np.diag(self.ridges(state)))
        slopes = inverse @ weighed[:-1] @ response
        residual, noise = (each[-1] - slopes @ each[:-1] for each in (both, weighed))
        own = self.own_variances(state.setting[0], state.members.clip(max=len(self.columns) - 1))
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
            scorer = self.start.generalised(rows, self.nuisance)
            own = scorer, self.kinship.modes(rotated.shape[1]), self.most, self.tuning.tries
            responses = np.empty((chains, len(self.shrinkage), len(pool) + 1))
            return space, [(Work.of(space, each, KNOWN_VARIANCE), Likelihood.of(*own)) for each in responses]
        along = self.kinship.to_modes(y := self.response(rows)[0])
        response = np.r_[rows @ y, y @ y] - self.shrinkage * along @ np.vstack([rotated, along]).T
        return space, [(Work.of(space, response, self.free), None) for _ in range(chains)]
