"""The subset fit: a small regression on a few targets, their adjusters, and a shared base."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Floats, Ints, Lists
from ..families import Outcome, evaluate, new_derivatives
from ..linalg import orthonormalise, without
from ..newton import fit_small
from ..permutation import restore_outliers
from .basis import NOT_CONVERGED, OK, Batch, BatchFits
from .errors import Errors
from .least_squares import PERMUTED_FROM, fit_least_squares
from .likelihoods import fit_likelihoods

STATUSES = np.array(
    [
        "ok",
        "collinear with the features that it is adjusted for",
        "the fit did not converge",
        "no finite estimate: it separates the outcome",
    ],
    object,
)
_ROUNDING = 1e-12


class SingleFits(NamedTuple):
    estimate: Floats
    std_error: Floats
    df: Floats
    status: np.ndarray
    profile: tuple[Floats, Floats, Floats] | None  # signed root of the likelihood ratio, and the interval
    permutation_p: Floats  # 0 where it was not needed


class SetTest(NamedTuple):
    statistic: float  # on the F scale: chi-squared over its degrees of freedom
    rank: int
    df: float  # of the denominator; infinite for a chi-squared test
    p_value: float
    status: str = "ok"
    name: str = "F"  # or that of another statistic


class SubsetModel:
    """Regressions of one outcome on a base and a few of `columns`.

    Every model holds the `nuisance` rows, with any intercept, and the `shared` features.
    `Errors` says what `robust` means in each family. Robust p-values also pass a permutation test of `noise`,
    by default each model's own residuals, and `slope_sd` is the width of their prior. `start` is a linear
    predictor near the fits; by default it is the base's own.
    """

    def __init__(
        self,
        outcome: Outcome,
        columns: Floats,
        nuisance: Floats,
        shared: Floats | None = None,
        *,
        robust: bool = True,
        clusters: Ints | None = None,
        start: Floats | None = None,
        slope_sd: float = 10.0,
        permute: bool = True,
        noise: Floats | None = None,
    ) -> None:
        self.outcome, self.columns = outcome, columns
        self.errors = Errors.of(outcome, robust, clusters is not None)
        self.free = len(outcome.y) - outcome.absorbed
        self.own_variances: Floats | None = None
        self.precision = slope_sd**-2 if self.errors.prior else 0.0
        self.permuted_from = PERMUTED_FROM if robust and permute else np.inf
        terms = nuisance if shared is None else np.vstack([nuisance, shared])
        self.base, used = orthonormalise(terms)
        self.base_precision = np.zeros((len(used), len(used)))
        if self.precision and shared is not None:
            slopes = np.linalg.inv(terms[used] @ self.base.T)[:, np.array(used) >= len(nuisance)]
            self.base_precision += self.precision * slopes @ slopes.T
        self.noise = np.zeros(0) if noise is None else noise
        self.clusters = np.zeros(0, np.int64) if clusters is None else np.array(clusters, np.int64)
        self.cluster_sizes = np.bincount(self.clusters)
        self.start = np.zeros(len(outcome.y)) if start is None else start
        if start is None and not outcome.least_squares:
            # Firth's fit is finite, so it is a safe start for the plain one too.
            fit = fit_small(outcome, self.base, firth=True, tolerance=1e-6)
            self.start = fit.beta @ self.base if np.isfinite(fit.loglik) else self.start

    @property
    def residual(self) -> Floats:
        """The score residuals: of the base's fit for the linear model, else at the starting predictor."""
        if self.outcome.least_squares:
            return without(self.outcome.y, self.base)
        curve = new_derivatives(self.outcome)
        evaluate(self.outcome, self.start, curve)
        return curve.residual

    def sample_of_noise(self) -> Floats:
        """The residuals, as another model's `noise`."""
        basis = self.base
        residual = without(self.residual, basis)
        return np.asarray(restore_outliers(basis, residual) / np.sqrt(max(self.free - len(basis), 1)))

    def on(self, columns: Floats, own_variances: Floats | None = None) -> SubsetModel:
        """The same model, with targets and adjusters taken from other columns.

        If they were whitened for a random effect of each, `own_variances` are those effects' over sigma^2. A
        target's own random effect is part of its coefficient, not of its error.
        """
        model = copy(self)
        model.columns, model.own_variances = columns, own_variances
        return model

    def _own(self, targets: Ints) -> Floats:
        return np.zeros(targets.shape) if self.own_variances is None else self.own_variances[targets]

    def fit_each(self, targets: Ints, adjusters: Lists, *, level: float = 0.95) -> SingleFits:
        """One model per target, with that row of `adjusters`."""
        critical = float(-special.ndtri((1 - level) / 2)) if self.errors.ratio else 0.0
        raw = self._fit(targets[:, None], adjusters, critical)
        length = np.where(raw.status == OK, raw.triangle[:, 0, 0], np.nan)
        estimate = raw.effect[:, 0] * self._shrinkage(raw) / length
        unshared = np.maximum(1 - self._own(targets) * length**2, _ROUNDING)
        variance = np.maximum(self.errors.classical_variance(raw), raw.robust[:, 0, 0]) * unshared
        std_error, profile = np.sqrt(variance) / length, None
        statistic = estimate / std_error
        if self.errors.ratio:
            statistic = np.sign(estimate) * np.sqrt(raw.ratio)
            low, high = raw.limits.T / length
            profile = statistic, low, high

        permutation_p = np.zeros(len(targets))
        if len(rows := np.flatnonzero(statistic**2 > self.permuted_from)):
            if self.outcome.least_squares:
                free = self.free - raw.size[rows]
                permutation_p[rows] = special.fdtrc(1, free, raw.permuted[rows] / unshared[rows])
            else:
                permutation_p[rows] = self._score_tail(targets, adjusters, raw, rows)
        return SingleFits(estimate, std_error, self._df(raw), self._status(raw), profile, permutation_p)

    def _score_tail(self, targets: Ints, adjusters: Lists, raw: BatchFits, rows: Ints) -> Floats:
        scores = self._fit_scores(targets[rows, None], adjusters.take(rows), 0.0)
        tail = special.fdtrc(1, self.free - scores.size, scores.permuted)
        if not self.outcome.family.survival:
            return np.asarray(tail)
        # A martingale residual hardly tells the first death from the tenth. The partial likelihood does, and
        # is itself the chance of a ranking. This is its ratio's tail at its heaviest, on a single lifetime.
        gain = (raw.loglik[rows] - scores.loglik) * self._shrinkage(raw)[rows] ** 2
        return np.asarray(np.fmin(tail, np.exp(-gain) / np.sqrt(2 * np.pi)))

    def fit_combination(self, members: Ints, weights: Floats, adjusters: Ints, level: float) -> SingleFits:
        """A weighted sum of the members' coefficients, as one coefficient of the members rotated.

        A rotation changes neither the model nor its prior.
        """
        rotation, size = np.linalg.qr(weights[:, None], mode="complete")
        columns = np.vstack([rotation.T @ self.columns[members], self.columns[adjusters]])
        model = self.on(columns, np.full(len(columns), rotation[:, 0] ** 2 @ self._own(members)))
        model.columns[0] *= np.sign(size[0, 0])
        fit = model.fit_each(np.zeros(1, np.int64), Lists.of([np.arange(len(model.columns))]), level=level)
        scale = abs(size[0, 0])
        profile = fit.profile and (fit.profile[0], fit.profile[1] * scale, fit.profile[2] * scale)
        return fit._replace(estimate=fit.estimate * scale, std_error=fit.std_error * scale, profile=profile)

    def test_sets(self, targets: Ints, adjusters: Lists) -> list[SetTest]:
        """One model per row of `targets`, with a test that all its coefficients are zero.

        Robust tests regress the score residuals of the fit without the set on its members. They need no
        fit of the whole set, and take the variance and the tail along the one direction that fits best.
        """
        if self.errors.robust and not self.outcome.least_squares:
            raw = self._fit_scores(targets, adjusters, min(self.permuted_from, 1.0))
            classical, df = raw.dispersion, self._df(raw, of_scores=True)
        else:
            raw = self._fit(targets, adjusters)
            classical, df = self.errors.classical_variance(raw), self._df(raw)
        return [self._test(raw, *model) for model in zip(range(len(df)), targets, classical, df, strict=True)]

    def _test(self, raw: BatchFits, model: int, targets: Ints, classical: float, df: float) -> SetTest:
        rank = int(raw.rank[model])
        if raw.status[model] != OK:
            return SetTest(np.nan, rank, df, np.nan, self._status(raw)[model])
        effect = raw.effect[model, :rank]
        if (squares := effect @ effect) == 0:
            return SetTest(0.0, rank, df, 1.0)
        sandwich = effect @ raw.robust[model, :rank, :rank] @ effect / squares
        variance = max(classical, min(sandwich, raw.ceiling[model]))
        gain = (
            effect
            @ np.linalg.solve(self._unshared(raw.triangle[model, :rank], targets), effect)
            / squares
            / rank
        )
        statistic, permuted = gain * squares / variance, gain * raw.permuted[model]
        p_value = (
            special.fdtrc(rank, df, statistic) if df < np.inf else special.chdtrc(rank, statistic * rank)
        )
        if self.errors.robust:
            p_value = np.fmax(p_value, special.fdtrc(rank, self.free - raw.size[model], permuted))
        return SetTest(float(statistic), rank, float(df), float(p_value))

    def correlation(self, targets: Ints, adjusters: Ints) -> Floats:
        """Of the estimates of one set of targets. NaN if the data cannot tell them apart."""
        raw = self._fit(targets[None], Lists.of([adjusters]))
        if raw.status[0] != OK or raw.rank[0] < len(targets):
            return np.full((len(targets), len(targets)), np.nan)
        # The larger of the two variances, direction by direction.
        variances, directions = np.linalg.eigh(raw.robust[0])
        spread = directions * np.sqrt(np.maximum(variances, self.errors.classical_variance(raw)))
        left, axes = np.linalg.eigh(self._unshared(raw.triangle[0], targets))
        spread = np.linalg.solve(raw.triangle[0], axes * np.sqrt(left) @ axes.T @ spread)
        spread /= np.linalg.norm(spread, axis=1, keepdims=True)
        return np.asarray(spread @ spread.T)

    def _unshared(self, triangle: Floats, targets: Ints) -> Floats:
        """The share of the targets' classical covariance that is not their own random effects."""
        if not self._own(targets).any():
            return np.eye(len(triangle))
        left, axes = np.linalg.eigh(np.eye(len(triangle)) - triangle * self._own(targets) @ triangle.T)
        return np.asarray(axes * np.maximum(left, _ROUNDING) @ axes.T)

    def _batch(self, targets: Ints, adjusters: Lists, sandwich: bool) -> tuple[Batch, BatchFits]:
        wanted = len(self.base) + int(adjusters.sizes.max(initial=0)) + targets.shape[1]
        most = max(min(wanted, self.free - 1), len(self.base))
        models = self.columns, self.base, np.ascontiguousarray(targets, np.int64), adjusters, most
        strata = self.outcome.stratum, len(self.outcome.y) - self.free
        groups, errors = (self.clusters, self.cluster_sizes), (sandwich, self.errors.robust)
        priors = self._own(targets[:, 0]), self.precision, self.base_precision
        return Batch._make([*models, *groups, *strata, *errors, *priors]), BatchFits.empty(*targets.shape)

    def _fit(self, targets: Ints, adjusters: Lists, critical: float = 0.0) -> BatchFits:
        batch, raw = self._batch(targets, adjusters, self.errors.sandwich)
        if self.outcome.least_squares:
            permuted_from = self.permuted_from if targets.shape[1] == 1 else min(self.permuted_from, 1.0)
            self._regress(batch, self.outcome.y[None], permuted_from, raw)
        else:
            self._maximise(batch, critical, np.zeros((0, 0)), raw)
        return raw

    def _fit_scores(self, targets: Ints, adjusters: Lists, permuted_from: float) -> BatchFits:
        """Least squares for the score residuals of each model without its targets."""
        batch, raw = self._batch(targets, adjusters, True)
        residuals = np.zeros((len(targets), len(self.outcome.y)))
        self._maximise(batch, 0.0, residuals, raw)
        failed, expected = np.isnan(residuals[:, 0]), raw.dispersion.copy()
        self._regress(batch, np.nan_to_num(residuals), permuted_from, raw)
        # The residuals of a perfect fit are the penalty's doing, and too small to stand for the noise.
        np.fmax(raw.dispersion, expected, out=raw.dispersion)
        raw.status[failed] = NOT_CONVERGED
        return raw

    def _regress(self, batch: Batch, outcomes: Floats, permuted_from: float, raw: BatchFits) -> None:
        outcomes = without(outcomes, self.base)
        fit_least_squares(batch, outcomes, self.noise, permuted_from, raw)

    def _maximise(self, batch: Batch, critical: float, residuals: Floats, raw: BatchFits) -> None:
        fit_likelihoods(batch, self.outcome, self.start, self.errors.ratio, critical, residuals, raw)

    def _shrinkage(self, raw: BatchFits) -> Floats:
        events = self.outcome.effective_size
        return (
            np.sqrt(np.maximum(events - raw.size, 1) / events)
            if self.errors.shrunk
            else np.ones(len(raw.size))
        )

    def _df(self, raw: BatchFits, of_scores: bool = False) -> Floats:
        if not (self.errors.student or of_scores):
            return np.full(len(raw.size), np.inf)
        by_events = self.outcome.family.survival and not of_scores
        df = np.maximum((self.outcome.effective_size if by_events else self.free) - raw.size, 1.0)
        if self.errors.clustered:
            df = np.clip(raw.robust_df, 1, np.minimum(df, len(self.cluster_sizes) - 1))
        return df

    def _status(self, raw: BatchFits) -> np.ndarray:
        return np.asarray(STATUSES[raw.status])
