"""Studies with known coefficients: a matrix, some effects on it, and a kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import special
from timing import DATA

import hdinfer as hd


def normal(covariance, n, p=500):
    return lambda rng: hd.simulate.features(covariance, n, p, rng)


def factors(n, p=500, rest="toeplitz", count=6):
    """Expression-like: a few shared patterns of falling strength, by default on a chain of correlates."""

    def draw(rng):
        loadings = rng.standard_normal((count, p)) / np.arange(1, count + 1)[:, None] ** 0.5
        return rng.standard_normal((n, count)) @ loadings + hd.simulate.features(rest, n, p, rng)

    return draw


def genotypes(n, p=800):
    """Each chromosome is a mosaic of eight founders, so near markers differ in only a few individuals."""

    def draw(rng):
        founders = rng.random((8, p // 4)).repeat(4, axis=1) < 0.35
        stretch = np.cumsum(rng.random((2 * n, p)) < 0.008, axis=1)
        origin = np.take_along_axis(rng.integers(8, size=(2 * n, p + 1)), stretch, axis=1)
        return founders[origin, np.arange(p)].reshape(2, n, p).sum(axis=0)

    return draw


def mutations(rng):
    return rng.random((250, 600)) < np.minimum(0.006 / rng.random(600), 0.3)


def unlogged(rng):
    return np.exp(0.8 * factors(90)(rng))


def microbiome(rng):
    """Proportions of reads, most of them zero."""
    abundance = np.exp(rng.normal(0, 2, 400) + factors(150, 400)(rng)) * (rng.random((150, 400)) < 0.6)
    reads = rng.poisson(3000 * abundance / abundance.sum(axis=1, keepdims=True))
    return reads / reads.sum(axis=1, keepdims=True)


def methylation(rng):
    """Shares near 0 or 1, and one sample in fifty with the opposite state."""
    state = rng.choice([-3.0, 0.0, 3.0], 800) * np.where(rng.random((120, 800)) < 0.02, -1, 1)
    return special.expit(state + 0.4 * factors(120, 800)(rng))


@cache
def _measured(name, width):
    frame = pd.read_csv(DATA / f"{name}.csv.gz", index_col=0).drop(
        columns=["y", "time", "event"], errors="ignore"
    )
    if name == "mice_hdl":
        return frame.to_numpy(float)[:400, 3000 : 3000 + (width or 1000)]
    if name == "susie_n3":
        return frame.to_numpy(float)[:, :300]
    return frame[frame.var().nlargest(width or 600).index].to_numpy(float)


def effects(count, low=0.0, high=0.0):
    """Per standard deviation, at random places and with random signs."""

    def draw(rng, p):
        beta = np.zeros(p)
        beta[rng.choice(p, count, replace=False)] = rng.uniform(low, high, count) * rng.choice([-1, 1], count)
        return beta

    return draw


def _censored(time, share, rng):
    limit = np.quantile(time, 1 - share) * 2 * rng.random(len(time)) ** 0.5
    return np.minimum(time, limit), time <= limit


def _cases(eta, share, rng):
    latent = eta + rng.logistic(size=len(eta))
    return latent > np.quantile(latent, 1 - share)


# Each kind's family, and how it is drawn from the linear predictor and the first feature.
OUTCOMES = {
    "normal": ("gaussian", lambda eta, x, rng: eta + rng.standard_normal(len(x))),
    "skewed": ("gaussian", lambda eta, x, rng: eta + rng.lognormal(size=len(x)) / 2.2),
    "0/1/2 score": ("gaussian", lambda eta, x, rng: eta + 2 * rng.binomial(2, 0.1, len(x))),
    "unequal variances": (
        "gaussian",
        lambda eta, x, rng: eta + rng.standard_normal(len(x)) * (0.3 + abs(x)) / 1.2,
    ),
    "binary": ("binomial", lambda eta, x, rng: _cases(eta, 0.4, rng)),
    "few cases": ("binomial", lambda eta, x, rng: _cases(eta, 0.12, rng)),
    "2% mislabelled": ("binomial", lambda eta, x, rng: _cases(eta, 0.3, rng) ^ (rng.random(len(x)) < 0.02)),
    "grades": ("ordinal", lambda eta, x, rng: np.digitize(eta + rng.logistic(size=len(x)), [-1.5, 0.5, 2.5])),
    "counts": ("poisson", lambda eta, x, rng: rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, len(x)))),
    "rare counts": ("poisson", lambda eta, x, rng: rng.poisson(np.exp(eta - 1) * rng.lognormal(size=len(x)))),
    "survival": ("cox", lambda eta, x, rng: _censored(rng.exponential(np.exp(-eta)), 0.2, rng)),
    "few events": ("cox", lambda eta, x, rng: _censored(rng.exponential(np.exp(-eta)), 0.75, rng)),
    "log-normal survival": ("cox", lambda eta, x, rng: _censored(rng.lognormal(-eta), 0.2, rng)),
}
MISSPECIFIED = ("2% mislabelled", "log-normal survival")  # their effects have no true size


@dataclass(frozen=True)
class Scenario:
    name: str
    matrix: Callable | str  # a generator, or the name of a public data set
    effects: Callable
    outcome: str
    batches: int = 0  # unrecorded groups of samples, which shift the outcome and a third of the features
    repeats: int = 0  # samples of each subject, declared as clusters
    width: int = 0  # how many features of a public data set, if not the usual number
    polygenic: bool = False  # whether tiny effects of all the features add as much variance as the noise has

    @property
    def available(self):
        return not isinstance(self.matrix, str) or DATA.is_dir()

    def study(self, rng, draws):
        """One standardised matrix without copies, its clusters, and several (outcome, coefficients)."""
        X = np.asarray(
            _measured(self.matrix, self.width) if isinstance(self.matrix, str) else self.matrix(rng), float
        )
        n, clusters = len(X), None
        if self.repeats:
            clusters = np.arange(n) // self.repeats
            X = np.where(rng.random(X.shape) < 0.8, X[clusters * self.repeats], X)
        X = _standardised(X[:, np.count_nonzero(np.median(X, axis=0) != X, axis=0) > 1])
        X = X[:, ~np.triu(np.abs(X.T @ X) > n * (1 - 1e-9), 1).any(axis=0)]
        batch = rng.integers(max(self.batches, 1), size=n)
        if self.batches:
            moved = rng.random(X.shape[1]) < 1 / 3
            X = _standardised(X + rng.normal(0, 0.8, (self.batches, X.shape[1]))[batch] * moved)
        outcomes = []
        for _ in range(draws):
            beta = self.effects(rng, X.shape[1])
            eta = X @ beta
            if self.batches:
                eta += _standardised(rng.standard_normal(self.batches)[batch])
            if self.polygenic:
                eta += _standardised(X @ rng.standard_normal(len(beta)))
            if self.repeats:
                eta += (rng.exponential(size=n) - 1)[clusters]
            outcomes.append((OUTCOMES[self.outcome][1](eta, X[:, 0], rng), beta))
        return X, clusters, outcomes

    def studies(self, rng, draws):
        """One matrix, and several (outcome, options, coefficients)."""
        X, clusters, outcomes = self.study(rng, draws)
        return X, [(y, {"clusters": clusters}, beta) for y, beta in outcomes]


def _standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


NONE, THREE, CLEAR, STRONG = effects(0), effects(3, 0.3, 1.0), effects(3, 0.8, 1.8), effects(1, 3.0, 6.0)
WEAK, MANY, TINY = effects(10, 0.1, 0.6), effects(15, 0.1, 2.0), effects(100, 0.0, 0.25)

SCENARIOS = [
    Scenario("toeplitz", normal("toeplitz", 200), THREE, "normal"),
    Scenario("ar2-weak", normal("ar2", 200), effects(20, 0.1, 0.5), "normal"),
    Scenario("factors-many", factors(80), MANY, "normal"),
    Scenario("factors-tiny", factors(200), TINY, "normal"),
    Scenario("factors-unequal", factors(80), CLEAR, "unequal variances"),
    Scenario("factors-binary", factors(150), CLEAR, "binary"),
    Scenario("factors-separated", factors(80), STRONG, "binary"),
    Scenario("factors-tiny-binary", factors(200), TINY, "binary"),
    Scenario("factors-counts", factors(150), effects(3, 0.2, 0.6), "counts"),
    Scenario("factors-survival", factors(100), CLEAR, "survival"),
    Scenario("factors-tiny-survival", factors(200), TINY, "survival"),
    Scenario("two-batches", factors(200), THREE, "normal", batches=2),
    Scenario("six-batches", factors(200), THREE, "normal", batches=6),
    Scenario("batches-binary", factors(250), CLEAR, "binary", batches=2),
    Scenario("batches-survival", factors(200), THREE, "survival", batches=2),
    Scenario("genotypes-skewed", genotypes(300), THREE, "skewed"),
    Scenario("genotypes-strong", genotypes(800, 400), STRONG, "few cases"),
    Scenario("genotypes-mislabelled", genotypes(800, 400), STRONG, "2% mislabelled"),
    Scenario("genotypes-survival", genotypes(300), NONE, "survival"),
    Scenario("genotypes-log-normal", genotypes(300), effects(1, 1.5, 3), "log-normal survival"),
    Scenario("genotypes-counts", genotypes(300), NONE, "rare counts"),
    Scenario("mutations-score", mutations, THREE, "0/1/2 score"),
    Scenario("mutations-binary", mutations, NONE, "few cases"),
    Scenario("mutations-survival", mutations, THREE, "survival"),
    Scenario("mutations-few-events", mutations, NONE, "few events"),
    Scenario("unlogged-skewed", unlogged, THREE, "skewed"),
    Scenario("unlogged-score", unlogged, NONE, "0/1/2 score"),
    Scenario("microbiome-skewed", microbiome, THREE, "skewed"),
    Scenario("microbiome-binary", microbiome, CLEAR, "binary"),
    Scenario("microbiome-counts", microbiome, NONE, "counts"),
    Scenario("methylation-skewed", methylation, THREE, "skewed"),
    Scenario("methylation-survival", methylation, THREE, "survival"),
    Scenario("clustered-skewed", mutations, THREE, "skewed", repeats=4),
    Scenario("clustered-binary", genotypes(320, 400), NONE, "binary", repeats=4),
    Scenario("clustered-counts", microbiome, NONE, "counts", repeats=3),
    Scenario("clustered-survival", mutations, NONE, "survival", repeats=4),
    Scenario("riboflavin", "riboflavin", CLEAR, "normal"),
    Scenario("riboflavin-many", "riboflavin", MANY, "normal"),
    Scenario("riboflavin-survival", "riboflavin", effects(2, 1, 2), "survival"),
    Scenario("golub-skewed", "golub", CLEAR, "skewed"),
    Scenario("golub-binary", "golub", effects(2, 2, 3), "binary"),
    Scenario("dlbcl-weak", "dlbcl", WEAK, "normal"),
    Scenario("dlbcl-batches", "dlbcl", THREE, "normal", batches=3),
    Scenario("dlbcl-tiny-survival", "dlbcl", TINY, "survival"),
    Scenario("mice-skewed", "mice_hdl", THREE, "skewed"),
    Scenario("mice-survival", "mice_hdl", THREE, "survival"),
    Scenario("human-rare-disease", "susie_n3", effects(1, 3.0, 5.0), "few cases"),
]

# For the signals: wider real matrices, where sets matter.
MODERATE = effects(3, 0.3, 0.8)
PLANTED = [
    Scenario("riboflavin-3", "riboflavin", effects(3, 0, 2), "normal", width=2000),
    Scenario("riboflavin-15", "riboflavin", effects(15, 0, 2), "normal", width=500),
    Scenario("golub-skewed", "golub", effects(3, 0, 2), "skewed", width=2000),
    Scenario("dlbcl-weak", "dlbcl", WEAK, "normal", width=2000),
    Scenario("dlbcl-batch", "dlbcl", MODERATE, "normal", batches=2, width=2000),
    Scenario("mice-5", "mice_hdl", effects(5, 0.2, 0.6), "normal", width=1500),
    Scenario("mice-polygenic", "mice_hdl", MODERATE, "normal", width=1500, polygenic=True),
    Scenario("mice-null", "mice_hdl", NONE, "skewed", width=1500),
    Scenario("mice-logistic", "mice_hdl", effects(3, 0.7, 1.5), "binary", width=1500),
    Scenario("dlbcl-logistic", "dlbcl", effects(3, 1, 2), "binary", width=2000),
    Scenario("golub-separated", "golub", effects(1, 8, 12), "binary", width=2000),
    Scenario("dlbcl-cox", "dlbcl", effects(5, 0.3, 1), "survival", width=2000),
    Scenario("dlbcl-counts", "dlbcl", effects(3, 0.2, 0.5), "counts", width=2000),
    Scenario("mutations-null", mutations, NONE, "survival"),
]
