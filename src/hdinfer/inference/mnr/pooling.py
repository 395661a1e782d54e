"""Pool each local fit over the posterior's models.

The fit beside the likeliest model is exact and robust. Every other model moves its estimate and its variance
as it would move those of least squares on the working response, which needs only products of columns. The
fits are then joined by Rubin's rules.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ...core.arrays import Bools, Floats, Ints, Lists
from ...core.jit import kernel
from ...core.linalg import cholesky, dot, invert, solve_lower, solve_upper
from ...core.random_effect import RandomEffect
from ...core.subset import SetTest, SingleFits
from ...core.subset.least_squares import PERMUTED_FROM
from ...results.estimates import Estimates, critical_value, two_sided
from ...results.overall import ALPHA
from ...tuning import Tuning
from .posterior.model import Adjustment, SparseModel
from .posterior.space import State

# A model's terms are random effects, so one that is also the target needs no model of its own. Their variance
# is at most this many times that of a plain estimate. For a wider prior, they centre on their fitted slopes.
_WIDEST = 1e4


class Models(NamedTuple):
    """With V a model's covariance and T its terms. Each model stands once."""

    shrinkage: Floats  # V^-1 is the identity less these shares of the kinship's eigenvectors
    backgrounds: Ints
    starts: Ints  # of each one's probes: V^-1 T made orthonormal under V, and last V^-1 residual
    squares: Floats  # of the residuals, under V
    free: Floats  # their degrees of freedom


class Spread(NamedTuple):
    """Of some targets' coefficients by least squares. The arrays are (fits, t) or (fits, t, t)."""

    likeliest: Floats  # the estimate beside the likeliest model
    covariance: Floats  # of that
    pooled: Floats
    within: Floats  # the models' mean covariance
    between: Floats

    def along(self, weights: Floats) -> Spread:
        """Of one weighted sum of the targets."""
        return Spread._make(each @ weights if each.ndim == 2 else each @ weights @ weights for each in self)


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
    scales: Floats  # by how much each model's further effects would enlarge every coefficient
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
        weighed, held = (
            {each: model.weigh(rows, each) for each in set(backgrounds)},
            np.isin(terms, model.held),
        )

        centres, variances = np.zeros((2, len(terms) + 1, len(distinct)))
        probes, squares, free = [], np.empty(len(distinct)), np.empty(len(distinct))
        for at, key in enumerate(distinct):
            places = np.searchsorted(terms, key.members)
            prior = np.where(held[places], np.inf, key.variance)
            variances[places, at] = prior.clip(max=_WIDEST / len(response))
            freedom = 1 - variances[places, at] / prior
            both = np.r_[places, -1]
            own, centres[places, at], squares[at] = _probes(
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
        used = np.union1d(targets, neighbours.items)
        rows = self.adjust(columns[used])
        rotated = np.ascontiguousarray(
            self.kinship.to_modes(rows) if models.backgrounds.any() else rows[:, :0]
        )
        shape = count, len(models.squares)
        estimates, inverses, variances = np.empty((*shape, t)), np.empty((*shape, t, t)), np.empty(shape)
        fits = (
            np.searchsorted(used, targets),
            Lists(neighbours.starts, np.searchsorted(used, neighbours.items)),
        )
        _fit_under_each(models, rows, rotated, rows @ self.probes.T, *fits, estimates, inverses, variances)

        places = np.where(
            of_features & np.isin(targets, self.terms), np.searchsorted(self.terms, targets), -1
        )
        own = self.variances[places].mT
        if of_features:  # a feature's own random effects are part of its coefficient, and not of its error
            inverses[..., range(t), range(t)] -= (
                own + self.small_variances[models.backgrounds[:, None], targets[:, None]]
            )
        covariances = inverses * (variances * self.unit**2)[..., None, None]
        return self._joined((estimates + self.centres[places].mT) * self.unit, covariances, own == 0)

    def _joined(self, estimates: Floats, covariances: Floats, lacking: Bools) -> Spread:
        """Models that lack a feature have fitted a part of its effect by others, which shrinks the mean.

        By Louis's formula for missing information, that part is the variance between them over that within.
        """
        likeliest, covariance = estimates[:, self.which[0]], covariances[:, self.which[0]]
        count = len(self.which) - 1
        weights = np.bincount(self.which[1:], minlength=estimates.shape[1]) / count
        mean, within, absent = (
            np.tensordot(weights, each, (0, 1)) for each in (estimates, covariances, lacking)
        )
        deviations = estimates - mean[:, None]
        between = np.einsum("m,fma,fmb->fab", weights * (count + 1) / (count - 1), deviations, deviations)
        lost = between.diagonal(0, 1, 2) / within.diagonal(0, 1, 2).clip(min=1e-300)
        change = mean * (1 + absent**2 * np.minimum(lost, self.tuning.most_lost)) - likeliest
        if self.precision:  # where the prior holds an estimate back, it holds back each model's change too
            kept = np.linalg.inv(np.eye(mean.shape[1]) + self.precision * np.nan_to_num(covariance))
            change, between = np.matvec(kept, change), kept @ between @ kept
        return Spread(likeliest, covariance, likeliest + change, within, between)

    def estimates(self, fits: SingleFits, spread: Spread, level: float) -> Estimates:
        """The fits are those beside the likeliest model. They stand where least squares has no answer."""
        likeliest, variance, pooled, within, between = (each.reshape(len(fits.df)) for each in spread)
        sound = (variance > 0) & (within > 0) & np.isfinite(between)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate = np.where(sound, fits.estimate + pooled - likeliest, fits.estimate)
            std_error = np.where(
                sound, np.sqrt(fits.std_error**2 * within / variance + between), fits.std_error
            )
            inverse_df = np.where(sound, between / std_error**2, 0) ** 2 / (len(self.which) - 2)  # Rubin's
            moved = _moved(fits, estimate, std_error, inverse_df, level)
        return _rescaled(Estimates.of(moved, level), self.scales, level)

    def test(self, test: SetTest, spread: Spread) -> SetTest:
        """A set that is significant beside the likeliest model must be so in the pool too."""
        likeliest, covariance, mean, within, between = (each[0] for each in spread)
        if not test.p_value <= ALPHA or not np.isfinite(between + covariance).all():
            return test
        total = within + between
        pooled = mean @ np.linalg.lstsq(total, mean)[0]
        alone = likeliest @ np.linalg.lstsq(covariance, likeliest)[0]
        statistic = test.statistic * min(max(pooled, 0) / alone, 1) if alone > 0 else test.statistic
        p_value = special.fdtrc(test.rank, min(test.df, 1e9), statistic)
        return test._replace(statistic=float(statistic), p_value=float(max(p_value, test.p_value)))

    def correlation(self, likeliest: Floats, spread: Spread) -> Floats:
        """Of the pooled estimates, from that beside the likeliest model."""
        errors = np.sqrt(np.abs(spread.within[0].diagonal()))
        total = likeliest * np.outer(errors, errors) + spread.between[0]
        return np.asarray(total / np.sqrt(np.outer(total.diagonal(), total.diagonal())))


class _Key(NamedTuple):
    """What tells two models apart here."""

    background: int
    variance: float  # of the slopes' prior
    members: tuple[int, ...]


def _key(model: SparseModel, state: State, free: bool) -> _Key:
    members = tuple(sorted(state.members[state.members < model.pooled_terms].tolist()))
    variance = np.inf if free or not members else float(model.sds[0, state.setting[1]] ** 2)
    return _Key(int(state.setting[0]), variance, members)


def _probes(
    rows: Floats, weighed: Floats, variances: Floats, freedom: Floats
) -> tuple[Floats, Floats, float]:
    """From one model's terms and the response, plain and times V^-1: its probes, centres and sum of squares.

    Each term's centre is the share `freedom` of its fitted slope.
    """
    terms, response = rows[:-1], rows[-1]
    root = np.linalg.inv(np.linalg.cholesky(weighed[:-1] @ terms.T + np.diag(1 / variances)))
    basis, centres = root @ weighed[:-1], np.zeros(len(terms))
    for _ in range(2 * bool(freedom.any())):  # each step leaves about 1 / _WIDEST of a free term's effect
        centres = freedom * (centres + basis @ (response - centres @ terms) @ root)
    residual = response - centres @ terms
    noise = weighed[-1] - centres @ weighed[:-1] - basis @ residual @ basis
    return np.vstack([basis, noise]), centres, float(noise @ residual)


def _latent_scales(models: Models, which: Ints, noise: float, tuning: Tuning) -> Floats:
    """Logistic and Cox coefficients are relative to a latent noise, of which further effects take a share."""
    variances = models.squares / models.free.clip(min=1) + 1e-300
    shares = (1 - variances[which[1:]] / variances[which[0]]) / noise
    return np.asarray((1 - shares.clip(-tuning.most_latent_share, tuning.most_latent_share)) ** -0.5)


def _moved(
    fits: SingleFits, estimate: Floats, std_error: Floats, inverse_df: Floats, level: float
) -> SingleFits:
    """Any profile likelihood keeps its shape. A significant fit must still pass its permutation test."""
    ratio, profile = std_error / fits.std_error, None
    before, after = fits.estimate / fits.std_error, estimate / std_error
    if fits.profile:
        before, after = fits.profile[0], after * np.where(abs(before) > 0.1, fits.profile[0] / before, 1)
        df, critical = 1 / inverse_df.clip(min=1e-9), critical_value(level)  # Wallace's form of the t tail
        after = np.sign(after) * np.sqrt((df - 0.5) * np.log1p(after**2 / df))
        ratio *= np.sqrt(df * np.expm1(critical**2 / (df - 0.5))) / critical
        low, high = (estimate + ratio * (limit - fits.estimate) for limit in fits.profile[1:])
        inner = estimate * (1 - critical / abs(after))  # where a limit would contradict the test
        low = np.where((estimate > 0) & (low * inner <= 0), inner, low)
        profile = after, low, np.where((estimate < 0) & (high * inner <= 0), inner, high)
    tested = np.where(before**2 > PERMUTED_FROM, fits.permutation_p, two_sided(before, fits.df))
    permutation_p = np.where(after**2 > PERMUTED_FROM, tested, 0)
    return SingleFits(
        estimate, std_error, 1 / (1 / fits.df + inverse_df), fits.status, profile, permutation_p
    )


def _rescaled(estimates: Estimates, scales: Floats, level: float) -> Estimates:
    """Doubt about the scale changes no test of zero, so it moves only the limit away from zero."""
    estimate, doubt = estimates.estimate, critical_value(level) * scales.std() * estimates.estimate
    scale = scales.mean()
    low = np.where(estimate < 0, estimate - np.hypot(estimate - estimates.ci_low, doubt), estimates.ci_low)
    high = np.where(estimate > 0, estimate + np.hypot(estimates.ci_high - estimate, doubt), estimates.ci_high)
    return replace(
        estimates,
        estimate=scale * estimate,
        std_error=scale * estimates.std_error,
        ci_low=scale * low,
        ci_high=scale * high,
    )


@kernel
def _fit_under_each(
    models: Models,
    rows: Floats,
    rotated: Floats,
    products: Floats,
    targets: Ints,
    neighbours: Lists,
    estimates: Floats,
    inverses: Floats,
    variances: Floats,
) -> None:
    """Regress each model's residual on each row of `targets` and its neighbours, beside the model's terms.

    `products` are those of the rows with the probes. Fills in the targets' slopes, their block of the inverse
    Gram matrix, and the noise's variance.
    """
    t, most = targets.shape[1], 0
    for fit in range(len(targets)):
        most = max(most, neighbours.starts[fit + 1] - neighbours.starts[fit] + t)
    local, shrunk, slopes = np.empty(most, np.int64), np.empty((1, rotated.shape[1])), np.empty((1, most))
    plain, gram, factor = np.empty((most, most)), np.empty((most, most)), np.empty((most, most))
    for fit in range(len(targets)):
        first, background = neighbours.starts[fit + 1] - neighbours.starts[fit], -1
        size, vector = first + t, slopes[0]
        for a in range(size):
            local[a] = neighbours.items[neighbours.starts[fit] + a] if a < first else targets[fit, a - first]
            for b in range(a + 1):
                plain[a, b] = dot(rows[local[a]], rows[local[b]])
        for model in range(len(models.squares)):
            if background != models.backgrounds[model]:
                background = models.backgrounds[model]
                for a in range(size):
                    for m in range(rotated.shape[1]):
                        shrunk[0, m] = models.shrinkage[background, m] * rotated[local[a], m]
                    for b in range(a + 1):
                        gram[a, b] = plain[a, b] - dot(shrunk[0], rotated[local[b]])
            last = models.starts[model + 1] - 1
            for a in range(size):
                vector[a] = products[local[a], last]
                for b in range(a + 1):
                    rest = gram[a, b]
                    for probe in range(models.starts[model], last):
                        rest -= products[local[a], probe] * products[local[b], probe]
                    factor[a, b] = rest
            cholesky(factor, size)
            solve_lower(factor, size, vector)
            left = models.squares[model]
            for a in range(size):
                left -= vector[a] ** 2
            variances[fit, model] = left / max(models.free[model] - size, 1.0)
            if t == 1:  # the table's case, which needs only the last pivot
                root = 1 / factor[first, first] if factor[first, first] > 0 else np.nan
                estimates[fit, model, 0], inverses[fit, model, 0, 0] = vector[first] * root, root**2
                continue
            solve_upper(factor, size, vector)
            inverse = invert(factor, size)
            for a in range(t):
                estimates[fit, model, a] = vector[first + a]
                for b in range(t):
                    inverses[fit, model, a, b] = inverse[first + a, first + b]
