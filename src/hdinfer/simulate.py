"""Seeded data sets with known coefficients: the designs of Liang, Xue and Jia (arXiv 2010.08864)."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.linalg
from scipy import special

from .core.arrays import Floats
from .errors import InputError, check_choice, check_count
from .families import FAMILIES, FamilyName

type Seed = int | np.random.Generator | Sequence[int]
type Covariance = Literal["toeplitz", "ar2", "independent"]


class Simulated(NamedTuple):
    X: Floats
    y: Any  # an array, or the pair (time, event)
    beta: Floats
    family: FamilyName


STUDIES: dict[str, tuple[Covariance, FamilyName, int, int, tuple[float, ...]]] = {
    "low-dimensional": ("toeplitz", "gaussian", 2000, 50, (0.2, 0.4, -0.3, -0.5, 1)),
    "toeplitz": ("toeplitz", "gaussian", 200, 500, (2, 4, -3, -5, 10)),
    "ar2": ("ar2", "gaussian", 200, 500, (2, 2.5, 3, 3.5, 4)),
    "ar2-logistic": ("ar2", "binomial", 300, 500, (2, 2.5, 3, 3.5, 4)),
    "ar2-cox": ("ar2", "cox", 300, 500, (1, 1, 1, 1, 1)),
}


def features(covariance: Covariance, n: int, p: int, seed: Seed = 0) -> Floats:
    """Gaussian rows, in time and memory linear in p.

    "toeplitz" has covariance 0.9^|j - k|. "ar2" has a precision matrix with 1, 0.5 and 0.25 at lags
    0, 1 and 2.
    """
    check_choice("covariance", covariance, ("toeplitz", "ar2", "independent"))
    check_count("n", n)
    check_count("p", p)
    noise = np.random.default_rng(seed).standard_normal((n, p))
    if covariance == "independent" or p == 1:
        return noise
    if covariance == "toeplitz":
        bands = np.array([np.full(p, -0.9), np.r_[1, np.full(p - 2, 1.81), 1]]) / 0.19
    else:
        bands = np.array([np.full(p, 0.25), np.full(p, 0.5), np.ones(p)])
    factor = scipy.linalg.cholesky_banded(bands)
    return np.asarray(scipy.linalg.solve_banded((0, len(bands) - 1), factor, noise.T, overwrite_b=True).T)


def outcome(
    family: FamilyName, eta: Floats, seed: Seed = 0, *, clusters: Any = None, correlation: float = 0.5
) -> Any:
    """An outcome with linear predictor 1 + eta, and noise of variance 1 if it is Gaussian.

    Survival times are exponential with mean 0.1 exp(-eta), censored by exponential times of mean 1.
    An ordinal outcome has the levels 0 to 3, cut at -1, 0.5 and 2.
    With `clusters`, the noise's normal scores have this `correlation` within a cluster, and counts
    share a random factor. Either way the coefficients of eta stay true for the population.
    """
    check_choice("family", family, FAMILIES)
    rng, n = np.random.default_rng(seed), len(eta)
    shared, scores = np.zeros(n), None
    if clusters is not None:
        subjects, members = np.unique(clusters, return_inverse=True)
        shared = np.sqrt(correlation) * rng.standard_normal(len(subjects))[members]
        scores = shared + np.sqrt(1 - correlation) * rng.standard_normal(n)
    if family == "gaussian":
        return 1 + eta + (rng.standard_normal(n) if scores is None else scores)
    if family in ("binomial", "ordinal"):
        noise = rng.logistic(size=n) if scores is None else special.logit(special.ndtr(scores))
        return (
            (noise < 1 + eta).astype(float)
            if family == "binomial"
            else np.digitize(eta - noise, [-1, 0.5, 2])
        )
    if family == "poisson":
        return rng.poisson(np.exp(np.minimum(1 + eta + shared, 30))).astype(float)
    event = 0.1 * np.exp(-eta) * (rng.exponential(size=n) if scores is None else -special.log_ndtr(scores))
    censoring = rng.exponential(1, n)
    return np.minimum(event, censoring), (event <= censoring).astype(int)


def study(name: str, seed: Seed = 0, *, n: int | None = None, p: int | None = None) -> Simulated:
    """One data set of a published study, at its own size unless n or p is given.

    The studies are "low-dimensional", "toeplitz", "ar2", "ar2-logistic" (whose two classes are equal
    in size) and "ar2-cox". The first five features have effects.
    """
    check_choice("name", name, STUDIES)
    covariance, family, samples, count, effects = STUDIES[name]
    n, p = samples if n is None else n, count if p is None else p
    if p < len(effects):
        raise InputError(f"The study has {len(effects)} effects. Give a p of at least that.")
    rng, beta = np.random.default_rng(seed), np.r_[effects, np.zeros(p - len(effects))]
    X = features(covariance, n, p, rng)
    y = outcome(family, X @ beta, rng)
    if family == "binomial":
        while min(y.sum(), (1 - y).sum()) < n - n // 2:
            more = features(covariance, n // 4 + 1, p, rng)
            X, y = np.vstack([X, more]), np.r_[y, outcome(family, more @ beta, rng)]
        kept = np.sort(np.r_[np.flatnonzero(y == 0)[: n // 2], np.flatnonzero(y == 1)[: n - n // 2]])
        X, y = X[kept], y[kept]
    return Simulated(X, y, beta, family)
