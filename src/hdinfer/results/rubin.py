"""Rubin's rules: from a fit beside one model, and least squares beside many, to one estimate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.arrays import Bools, Floats, Ints
from ..core.subset import SetTest, SingleFits
from ..core.subset.least_squares import PERMUTED_FROM
from .estimates import Estimates, critical_value, two_sided
from .overall import ALPHA


class Spread(NamedTuple):
    """Of some targets' coefficients by least squares. The arrays are (fits, t) or (fits, t, t)."""

    likeliest: Floats  # the estimate beside the likeliest model
    covariance: Floats  # of that
    pooled: Floats
    within: Floats  # the models' mean covariance
    between: Floats
    scales: Floats  # by how much each sampled model's further effects would enlarge every coefficient

    def along(self, weights: Floats) -> Spread:
        """Of one weighted sum of the targets."""
        sums = (each @ weights if each.ndim == 2 else each @ weights @ weights for each in self[:-1])
        return Spread._make([*sums, self.scales])

    def estimates(self, fits: SingleFits, level: float) -> Estimates:
        """The fits are those beside the likeliest model. They stand where least squares has no answer."""
        likeliest, variance, pooled, within, between = (each.reshape(len(fits.df)) for each in self[:-1])
        sound = (variance > 0) & (within > 0) & np.isfinite(between)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate = np.where(sound, fits.estimate + pooled - likeliest, fits.estimate)
            total = np.where(sound, fits.std_error**2 * within / variance + between, fits.std_error**2)
            inverse_df = np.where(sound, between / total, 0) ** 2 / (len(self.scales) - 1)
            moved = _moved(fits, estimate, np.sqrt(total), inverse_df, level)
        return _rescaled(Estimates.of(moved, level), self.scales, level)

    def test(self, test: SetTest) -> SetTest:
        """A set that is significant beside the likeliest model must be so in the pool too."""
        likeliest, covariance, mean, within, between = (each[0] for each in self[:-1])
        if not test.p_value <= ALPHA or not np.isfinite(between + covariance).all():
            return test
        total = within + between
        pooled = mean @ np.linalg.lstsq(total, mean)[0]
        alone = likeliest @ np.linalg.lstsq(covariance, likeliest)[0]
        statistic = test.statistic * min(max(pooled, 0) / alone, 1) if alone > 0 else test.statistic
        p_value = special.fdtrc(test.rank, min(test.df, 1e9), statistic)
        return test._replace(statistic=float(statistic), p_value=float(max(p_value, test.p_value)))

    def correlation(self, likeliest: Floats) -> Floats:
        """Of the pooled estimates, from that beside the likeliest model."""
        errors = np.sqrt(np.abs(self.within[0].diagonal()))
        total = likeliest * np.outer(errors, errors) + self.between[0]
        return np.asarray(total / np.sqrt(np.outer(total.diagonal(), total.diagonal())))


def rubins_moments(
    estimates: Floats, covariances: Floats, lacking: Bools, counts: Ints, most_lost: float
) -> tuple[Floats, Floats, Floats]:
    """The pooled estimate, and the covariances within and between models. Their axis is the second.

    Models `lacking` a feature have fitted a part of its effect by others, which shrinks the mean. By Louis's
    formula for missing information, that part is the variance between them over that within.
    """
    total = counts.sum()
    weights = counts / total
    mean, within, absent = (np.tensordot(weights, each, (0, 1)) for each in (estimates, covariances, lacking))
    deviations = estimates - mean[:, None]
    between = np.einsum("m,fma,fmb->fab", weights * (total + 1) / (total - 1), deviations, deviations)
    lost = between.diagonal(0, 1, 2) / within.diagonal(0, 1, 2).clip(min=1e-300)
    return mean * (1 + absent**2 * np.minimum(lost, most_lost)), within, between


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
    """The scale changes no test. Its doubt widens the outer limit, and the inner one does not grow."""
    estimate, doubt = estimates.estimate, critical_value(level) * scales.std() * estimates.estimate
    scale = scales.mean()
    low = np.where(estimate < 0, estimate - np.hypot(estimate - estimates.ci_low, doubt), estimates.ci_low)
    high = np.where(estimate > 0, estimate + np.hypot(estimates.ci_high - estimate, doubt), estimates.ci_high)
    return replace(
        estimates,
        estimate=scale * estimate,
        std_error=scale * estimates.std_error,
        ci_low=np.where(low > 0, min(scale, 1), scale) * low,
        ci_high=np.where(high < 0, min(scale, 1), scale) * high,
    )
