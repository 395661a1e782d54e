"""The subset fit: a small regression on a few targets, their adjusters, and a shared base."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy import special

from . import subset_kernels as kernels
from .arrays import Floats, Ints, Lists
from .families import Outcome, evaluate, new_curve
from .linalg import orthonormalise
from .newton import fit_small

_STATUS = np.array(
    [
        "ok",
        "collinear with the features that it is adjusted for",
        "the fit did not converge",
        "no finite estimate: it separates the outcome",
    ],
    object,
)
_ROUNDING = 1e-12
_EXACT_FIT = 1e-24  # a residual variance that is only rounding, for an outcome with variance 1


class SingleFits(NamedTuple):
    estimate: Floats
    std_error: Floats
    df: Floats
    status: np.ndarray
    profile: tuple[Floats, Floats, Floats] | None  # signed root of the likelihood ratio, and the interval


class SetFit(NamedTuple):
    estimate: Floats  # NaN where the data cannot tell the members apart
    covariance: Floats
    statistic: float  # on the F scale: chi-squared over its degrees of freedom
    rank: int
    df: float  # of the denominator; infinite for a chi-squared test
    p_value: float
    status: str = "ok"
    test: str = "F"  # or the name of another statistic


class SubsetModel:
    """Regressions of one outcome on `base` and a few of `columns`.

    `base` holds the rows that every model shares, with the intercept (except for Cox). Classical
    errors are plain t or Wald from the maximum likelihood fit. Robust ones use the larger of the
    classical and the sandwich variance, and Firth's penalty for a binary outcome. `start` is a linear
    predictor near the fits; by default it is the base's own.

    If the data were whitened for a random effect of every column, `own_variance` is that effect's
    variance over sigma^2. A target's own random effect is part of its coefficient, not of its error.
    """

    def __init__(
        self,
        outcome: Outcome,
        columns: Floats,
        base: Floats,
        *,
        robust: bool = True,
        clusters: Ints | None = None,
        start: Floats | None = None,
        omitted: kernels.Omitted | None = None,
        own_variance: float = 0.0,
    ) -> None:
        self.outcome, self.columns, self.robust = outcome, columns, robust
        self.omitted = omitted or kernels.Omitted(0.0, np.zeros((0, len(outcome.y))), 0.0, 0.0)
        self.own_variance = own_variance
        self.base = orthonormalise(base)[0]
        self.firth = robust and outcome.family == "binomial"
        self.clustered = clusters is not None
        clusters = np.zeros(0, np.int64) if clusters is None else clusters
        self.members = Lists.sized(np.bincount(clusters), np.argsort(clusters, kind="stable"))
        self.start = np.zeros(len(outcome.y)) if start is None else start
        if start is None and outcome.family != "gaussian":
            # Firth's fit is finite, so it is a safe start for the plain one too.
            fit = fit_small(outcome, self.base, firth=True, tolerance=1e-6)
            self.start = fit.beta @ self.base if np.isfinite(fit.loglik) else self.start

    @property
    def residual(self) -> Floats:
        """The score residuals: of the base's fit for the linear model, else at the starting predictor."""
        if self.outcome.family == "gaussian":
            return np.asarray(self.outcome.y - self.base @ self.outcome.y @ self.base)
        curve = new_curve(self.outcome)
        evaluate(self.outcome, self.start, curve)
        return curve.residual

    def on(self, columns: Floats) -> "SubsetModel":
        """The same model, with targets and adjusters taken from other columns."""
        model = copy(self)
        model.columns = columns
        return model

    def fit_each(self, targets: Ints, adjusters: Lists | None = None, *, level: float = 0.95) -> SingleFits:
        """One model per target, with that row of `adjusters`."""
        by_likelihood = self.firth and not self.clustered
        critical = float(-special.ndtri((1 - level) / 2)) if by_likelihood else 0.0
        raw = self._run(targets[:, None], adjusters, critical)
        length = np.where(raw.status == kernels.OK, raw.triangle[:, 0, 0], np.nan)
        variance = np.maximum(self._classical_variance(raw), raw.robust[:, 0, 0])
        estimate = raw.effect[:, 0] * self._shrinkage(raw) / length
        profile = None
        if by_likelihood:
            low, high = raw.limits.T / length
            profile = np.sign(estimate) * np.sqrt(raw.ratio / raw.inflation), low, high
        variance *= np.maximum(1 - self.own_variance * length**2, _ROUNDING)
        return SingleFits(estimate, np.sqrt(variance) / length, self._df(raw), self._status(raw), profile)

    def fit_sets(self, targets: Ints, adjusters: Lists | None = None) -> list[SetFit]:
        """One model per row of `targets`, with a test that all its coefficients are zero."""
        raw = self._run(targets, adjusters, 0.0)
        per_model = self._classical_variance(raw), self._shrinkage(raw), self._df(raw), self._status(raw)
        return [
            self._set_fit(raw, model, *values) for model, values in enumerate(zip(*per_model, strict=True))
        ]

    def _set_fit(
        self, raw: kernels.Raw, model: int, classical: float, shrinkage: float, df: float, status: str
    ) -> SetFit:
        count, rank = raw.effect.shape[1], int(raw.rank[model])
        estimate, covariance = np.full(count, np.nan), np.full((count, count), np.nan)
        if status != "ok":
            return SetFit(estimate, covariance, np.nan, rank, df, np.nan, status)
        # The larger of the two variances, direction by direction.
        variances, directions = np.linalg.eigh(raw.robust[model, :rank, :rank])
        variances = np.maximum(variances, classical)
        effect, triangle = raw.effect[model, :rank] * shrinkage, raw.triangle[model, :rank]
        if self.own_variance:
            left, axes = np.linalg.eigh(np.eye(rank) - self.own_variance * triangle @ triangle.T)
            sharpen = axes / np.sqrt(np.maximum(left, _ROUNDING)) @ axes.T
            effect, triangle = sharpen @ effect, sharpen @ triangle
        by_likelihood = self.firth and not self.clustered
        statistic = (
            raw.ratio[model] / classical if by_likelihood else np.sum((effect @ directions) ** 2 / variances)
        ) / rank
        p_value = (
            special.fdtrc(rank, df, statistic) if df < np.inf else special.chdtrc(rank, statistic * rank)
        )
        if rank == count:
            inverse = np.linalg.inv(triangle)
            estimate, spread = inverse @ effect, inverse @ directions * np.sqrt(variances)
            covariance = spread @ spread.T
        return SetFit(estimate, covariance, float(statistic), rank, float(df), float(p_value))

    def _run(self, targets: Ints, adjusters: Lists | None, critical: float) -> kernels.Raw:
        models, count = targets.shape
        if adjusters is None:
            adjusters = Lists.sized(np.zeros(models, np.int64), np.zeros(0, np.int64))
        wanted = len(self.base) + int(adjusters.sizes.max(initial=0)) + count
        most = max(min(wanted, len(self.outcome.y) - 1), len(self.base))
        sandwich = self.robust and (self.clustered or not self.firth)
        targets = np.ascontiguousarray(targets, np.int64)
        batch = kernels.Batch(self.columns, self.base, targets, adjusters, most, self.members, sandwich)
        raw = kernels.Raw.empty(models, count)
        if self.outcome.family == "gaussian":
            kernels.fit_least_squares(batch, self.residual, raw)
        else:
            kernels.fit_likelihoods(batch, self.outcome, self.omitted, self.start, self.firth, critical, raw)
        return raw

    def _classical_variance(self, raw: kernels.Raw) -> Floats:
        if self.outcome.family == "gaussian":
            return np.maximum(raw.dispersion, _EXACT_FIT)
        counts = self.outcome.family == "poisson"
        return raw.inflation * (np.maximum(raw.dispersion, 1.0) if counts else 1.0)

    def _shrinkage(self, raw: kernels.Raw) -> Floats:
        """Cox's estimates are effects over a noise scale that, like a plain sigma, is fitted too small."""
        if not (self.robust and self.outcome.family == "cox"):
            return np.ones(len(raw.size))
        events = self.outcome.effective_size
        return np.sqrt(np.maximum(events - raw.size, 1) / events)

    def _df(self, raw: kernels.Raw) -> Floats:
        family = self.outcome.family
        if not self.clustered and (family == "binomial" or (family != "gaussian" and not self.robust)):
            return np.full(len(raw.size), np.inf)
        count = self.outcome.effective_size if family == "cox" else len(self.outcome.y)
        df = np.maximum(count - raw.size, 1.0)
        if self.clustered:
            df = np.clip(raw.robust_df, 1, np.minimum(df, len(self.members.sizes) - 1))
        return df

    def _status(self, raw: kernels.Raw) -> np.ndarray:
        return np.asarray(_STATUS[raw.status])
