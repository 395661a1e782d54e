"""Pool each local fit over the posterior's models.

The fit beside the likeliest model is exact and robust. Every other model moves its estimate and its variance
as it would move those of least squares on the working response, which needs only products of columns. The
fits are then joined by Rubin's rules.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints, Lists
from ...core.jit import kernel
from ...core.linalg import cholesky, dot, invert, solve_lower, solve_upper
from ...core.random_effect import RandomEffect
from ...core.subset import SetTest, SingleFits
from ...core.subset.least_squares import PERMUTED_FROM
from ...results.estimates import Estimates, critical_value, two_sided
from ...tuning import Tuning
from .posterior.model import Adjustment, SparseModel
from .posterior.space import State

# A model's terms are random effects about their fitted slopes, with this many times the variance of a plain
# estimate. That is as good as free, and a term that is also the target needs no model of its own.
_SLACK = 1e4


class Models(NamedTuple):
    """With V a model's covariance and T its terms. Each model stands once."""

    shrinkage: Floats  # V^-1 is the identity less these shares of the kinship's eigenvectors
    backgrounds: Ints
    starts: Ints  # of each one's probes: V^-1 T made orthonormal under V, and last V^-1 residual
    squares: Floats  # of the residuals, under V
    free: Floats  # their degrees of freedom


class Spread(NamedTuple):
    """Of some targets' coefficients by least squares. The arrays are (fits, t) or (fits, t, t)."""

    likeliest: Floats
    covariance: Floats  # of that estimate
    mean: Floats  # over the models
    within: Floats  # their mean covariance
    between: Floats
    absent: Floats  # the share of them that lack each target

    def along(self, weights: Floats) -> Spread:
        """Of one weighted sum of the targets."""
        sums = (each @ weights if each.ndim == 2 else each @ weights @ weights for each in self[:-1])
        return Spread(*sums, self.absent[:, weights != 0].min(axis=1))  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class Pool:
    models: Models
    which: Ints  # among the models: the likeliest, and then each of the sample
    probes: Floats
    adjust: Adjustment
    kinship: RandomEffect
    terms: Ints  # of any model, sorted
    slopes: Floats  # (terms + 1, models), and NaN where a model lacks the term
    own_variances: Floats  # (backgrounds, columns)
    linear: bool
    unit: float  # of the working response
    scales: Floats  # by how much each model's further effects would enlarge every coefficient
    tuning: Tuning

    @classmethod
    def of(cls, model: SparseModel, likeliest: State, sample: list[State]) -> Self:
        keys = [
            (int(state.setting[0]), *np.sort(state.members[state.members < model.pooled_terms]).tolist())
            for state in (likeliest, *sample)
        ]
        distinct = sorted(set(keys))
        backgrounds, members = (
            np.array([key[0] for key in distinct]),
            [np.array(key[1:], np.int64) for key in distinct],
        )
        terms, which = np.unique(np.concatenate(members)), np.array([distinct.index(key) for key in keys])
        response, unit, weight = model.response(model.rows(likeliest.members))
        rows, slopes = (
            np.vstack([model.rows(terms), response]),
            np.full((len(terms) + 1, len(distinct)), np.nan),
        )
        weighed = {each: model.weigh(rows, each) for each in set(backgrounds)}
        probes, squares = [], np.empty(len(distinct))
        for at, (own, background) in enumerate(zip(members, backgrounds, strict=True)):
            places = np.searchsorted(terms, own)
            plain, damped, slack = rows[places], weighed[background][places], len(response) / _SLACK
            root = np.linalg.inv(np.linalg.cholesky(damped @ plain.T + slack * np.eye(len(own))))
            fitted, step, noise = np.zeros(len(own)), np.zeros(len(own)), weighed[background][-1]
            for _ in range(3):  # each step leaves about 1 / _SLACK of the terms' effects
                fitted, step = fitted + step, root.T @ (root @ (plain @ noise))
                noise = noise - step @ damped
            probes += [root @ damped, noise[None]]
            slopes[places, at], squares[at] = fitted, noise @ (response - fitted @ plain)
        sizes = np.array([len(own) for own in members])
        models = Models(
            model.shrinkage, backgrounds, np.r_[0, np.cumsum(sizes + 1)], squares, 1.0 * model.free - sizes
        )
        own = np.array([model.own_variances(background) for background in range(backgrounds.max() + 1)])
        scales = _latent_scales(models, which, weight * model.problem.family.latent_variance, model.tuning)
        shared = model.adjust, model.kinship, terms, slopes, own
        return cls(models, which, np.vstack(probes), *shared, model.linear, unit, scales, model.tuning)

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

        slopes = np.full(estimates.shape, np.nan)
        if of_features:  # a feature's own random effects are part of its coefficient, and not of its error
            places = np.where(np.isin(targets, self.terms), np.searchsorted(self.terms, targets), -1)
            slopes = self.slopes[places].mT
            small = self.own_variances[models.backgrounds[:, None], targets[:, None]]
            inverses[..., range(t), range(t)] -= small + np.isfinite(slopes) * _SLACK / rows.shape[1]
        estimates = (estimates + np.nan_to_num(slopes)) * self.unit
        covariances = inverses * (variances * self.unit**2)[..., None, None]
        likeliest, sampled = self.which[0], len(self.which) - 1
        weights = np.bincount(self.which[1:], minlength=shape[1]) / sampled
        mean, within, absent = (
            np.tensordot(weights, each, (0, 1)) for each in (estimates, covariances, np.isnan(slopes))
        )
        deviations = estimates - mean[:, None]
        between = np.einsum("m,fma,fmb->fab", weights * (sampled + 1) / (sampled - 1), deviations, deviations)
        return Spread(estimates[:, likeliest], covariances[:, likeliest], mean, within, between, absent)

    def estimates(self, fits: SingleFits, spread: Spread, level: float) -> Estimates:
        """The fits are those beside the likeliest model.

        Models that lack a feature have fitted a part of its effect by others, which shrinks the mean estimate.
        By Louis's formula for missing information, that part is the variance between them over that within.
        """
        likeliest, variance, mean, within, between, absent = (each.reshape(len(fits.df)) for each in spread)
        sound = (variance > 0) & (within > 0) & np.isfinite(between)
        with np.errstate(divide="ignore", invalid="ignore"):
            lost = absent**2 * np.minimum(between / within, self.tuning.most_lost)
            # Where a prior holds an estimate back, it holds back each model's change to it too.
            reach = 1 if self.linear else np.minimum(fits.std_error**2 / variance, 1)
            estimate = np.where(
                sound, (fits.estimate + reach * (mean - likeliest)) * (1 + lost), fits.estimate
            )
            total = fits.std_error**2 * within / variance + reach**2 * between
            moved = _moved(fits, estimate, np.where(sound, np.sqrt(total), fits.std_error), level)
        return _rescaled(Estimates.of(moved, level), self.scales, level)

    def test(self, test: SetTest, spread: Spread) -> SetTest:
        """No surer than it is beside the likeliest model."""
        likeliest, covariance, mean, within, between, _ = (each[0] for each in spread)
        if test.status != "ok" or not np.isfinite(between + covariance).all():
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


def _latent_scales(models: Models, which: Ints, noise: float, tuning: Tuning) -> Floats:
    """Logistic and Cox coefficients are relative to a latent noise, of which further effects take a share."""
    variances = models.squares / models.free.clip(min=1) + 1e-300
    shares = (1 - variances[which[1:]] / variances[which[0]]) / noise
    return np.asarray((1 - shares.clip(-tuning.most_latent_share, tuning.most_latent_share)) ** -0.5)


def _moved(fits: SingleFits, estimate: Floats, std_error: Floats, level: float) -> SingleFits:
    """With the shape of any profile likelihood kept. A significant fit must still pass its permutation test."""
    ratio, profile = std_error / fits.std_error, None
    before, after = fits.estimate / fits.std_error, estimate / std_error
    if fits.profile:
        before, after = fits.profile[0], after * np.where(abs(before) > 0.1, fits.profile[0] / before, 1)
        low, high = (estimate + ratio * (limit - fits.estimate) for limit in fits.profile[1:])
        inner = estimate * (1 - critical_value(level) / abs(after))  # where a limit would contradict the test
        low = np.where((estimate > 0) & (low * inner <= 0), inner, low)
        profile = after, low, np.where((estimate < 0) & (high * inner <= 0), inner, high)
    tested = np.where(before**2 > PERMUTED_FROM, fits.permutation_p, two_sided(before, fits.df))
    permutation_p = np.where(after**2 > PERMUTED_FROM, tested, 0)
    return fits._replace(estimate=estimate, std_error=std_error, profile=profile, permutation_p=permutation_p)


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
