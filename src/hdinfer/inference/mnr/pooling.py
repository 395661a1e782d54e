"""Pool each local fit over the posterior's models.

The fit beside the likeliest model is exact and robust. Every other model moves its estimate and its variance
as it would move those of least squares on the working response, which needs only products of columns. The
fits are then joined by Rubin's rules.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Lists
from ...core.random_effect import RandomEffect
from ...core.subset.mixed import Models, fit_under_each, probes_of
from ...results.rubin import Spread, rubins_moments
from ...tuning import Tuning
from .posterior.model import Adjustment, SparseModel
from .posterior.space import State

# A model's terms are random effects, so one that is also the target needs no model of its own. Their variance
# is at most this many times that of a plain estimate. For a wider prior, they centre on their fitted slopes.
_WIDEST = 1e4


@dataclass(frozen=True, eq=False)
class Pool:
    models: Models
    which: Ints  # among the models: the likeliest, and then each of the sample
    probes: Floats
    adjust: Adjustment
    kinship: RandomEffect
    terms: Ints  # of any model, sorted
    centres: Floats  # (terms + 1, models): of their random effects
    variances: Floats  # of those; 0 where a model lacks the term
    small_variances: Floats  # (backgrounds, columns): of each one's small effect
    precision: float  # of the prior on each slope
    unit: float  # of the working response
    scales: Floats
    tuning: Tuning

    @classmethod
    def of(cls, model: SparseModel, likeliest: State, sample: list[State], precision: float = 0.0) -> Self:
        """The likeliest model's slopes are free, as in its exact fits. The others' have their prior."""
        keys = [_key(model, likeliest, free=True), *(_key(model, state, free=False) for state in sample)]
        distinct = sorted(set(keys))
        backgrounds = np.array([key.background for key in distinct])
        terms = np.array(sorted({term for key in distinct for term in key.members}), np.int64)
        response, unit, weight = model.response(model.rows(likeliest.members))
        rows = np.vstack([model.rows(terms), response])
        weighed = {each: model.weigh(rows, each) for each in set(backgrounds)}
        held = np.isin(terms, model.held)

        centres, variances = np.zeros((2, len(terms) + 1, len(distinct)))
        probes, squares, free = [], np.empty(len(distinct)), np.empty(len(distinct))
        for at, key in enumerate(distinct):
            places = np.searchsorted(terms, key.members)
            prior = np.where(held[places], np.inf, key.variance)
            variances[places, at] = prior.clip(max=_WIDEST / len(response))
            freedom = 1 - variances[places, at] / prior
            both = np.r_[places, -1]
            own, centres[places, at], squares[at] = probes_of(
                rows[both], weighed[key.background][both], variances[places, at], freedom
            )
            free[at] = model.free - freedom.sum()
            probes.append(own)

        models = Models(model.shrinkage, backgrounds, np.cumsum([0, *map(len, probes)]), squares, free)
        which = np.array([distinct.index(key) for key in keys])
        small: Floats = np.vstack([model.own_variances(each) for each in range(backgrounds.max() + 1)])
        scales = _latent_scales(models, which, weight * model.problem.family.latent_variance, model.tuning)
        parts = models, which, np.vstack(probes), model.adjust, model.kinship, terms, centres, variances
        return cls(*parts, small, precision, unit, scales, model.tuning)

    def spread(self, columns: Floats, targets: Ints, neighbours: Lists, of_features: bool = True) -> Spread:
        """For each row of `targets`, beside its neighbours. The columns are not whitened."""
        models, (count, t) = self.models, targets.shape
        used, own_targets, own_neighbours = neighbours.renumbered(targets)
        rows, shape = self.adjust(columns[used]), (count, len(models.squares))
        rotated = self.kinship.to_modes(rows) if models.backgrounds.any() else np.empty((len(rows), 0))
        estimates, inverses, variances = np.empty((*shape, t)), np.empty((*shape, t, t)), np.empty(shape)
        data = rows, np.ascontiguousarray(rotated), rows @ self.probes.T
        fit_under_each(models, *data, own_targets, own_neighbours, estimates, inverses, variances)

        is_term = of_features & np.isin(targets, self.terms)
        places = np.where(is_term, np.searchsorted(self.terms, targets), -1)
        own = self.variances[places].mT
        if of_features:  # a feature's own random effects are part of its coefficient, and not of its error
            small = self.small_variances[models.backgrounds[:, None], targets[:, None]]
            inverses[..., range(t), range(t)] -= own + small
        covariances = inverses * (variances * self.unit**2)[..., None, None]
        return self._joined((estimates + self.centres[places].mT) * self.unit, covariances, own == 0)

    def _joined(self, estimates: Floats, covariances: Floats, lacking: Bools) -> Spread:
        likeliest, covariance = estimates[:, self.which[0]], covariances[:, self.which[0]]
        counts = np.bincount(self.which[1:], minlength=estimates.shape[1])
        mean, within, between = rubins_moments(estimates, covariances, lacking, counts, self.tuning.most_lost)
        if self.precision:  # where the prior holds an estimate back, it holds back each model's change too
            kept = np.linalg.inv(np.eye(mean.shape[1]) + self.precision * np.nan_to_num(covariance))
            mean, between = likeliest + np.matvec(kept, mean - likeliest), kept @ between @ kept
        return Spread(likeliest, covariance, mean, within, between, self.scales)


class _Key(NamedTuple):
    """What tells two models apart here."""

    background: int
    variance: float  # of the slopes' prior
    members: tuple[int, ...]


def _key(model: SparseModel, state: State, free: bool) -> _Key:
    members = tuple(sorted(state.members[state.members < model.pooled_terms].tolist()))
    variance = np.inf if free or not members else float(model.sds[0, state.setting[1]] ** 2)
    return _Key(int(state.setting[0]), variance, members)


def _latent_scales(models: Models, which: Ints, noise: float, tuning: Tuning) -> Floats:
    """Logistic and Cox coefficients are relative to a latent noise, of which further effects take a share."""
    variances = models.squares / models.free.clip(min=1) + 1e-300
    shares = (1 - variances[which[1:]] / variances[which[0]]) / noise
    return np.asarray((1 - shares.clip(-tuning.most_latent_share, tuning.most_latent_share)) ** -0.5)
