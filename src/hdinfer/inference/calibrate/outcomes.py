"""One sampler of outcomes a family. In each, the coefficients in `eta` are the true conditional ones.

`chance` is each sample's uniform random number, which the samples of a cluster partly share.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ...core.arrays import Floats
from ...core.families import Outcome
from ...problem.covariates import root_mean_square

Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Continuous:
    """The linear predictor plus one of the values in `noise`."""

    noise: Floats  # sorted
    information = 1.0  # of one sample about an effect per SD, in units of the noise

    @property
    def spread(self) -> float:
        return float(root_mean_square(self.noise - self.noise.mean()))

    def draw(self, eta: Floats, chance: Floats, rng: Rng) -> Floats:
        return eta + self.noise[(chance * len(self.noise)).astype(int)]

    def __str__(self) -> str:
        spread, values = self.spread, len(np.unique(self.noise))
        scores = (self.noise - self.noise.mean()) / spread
        ties = f", {values:,} distinct values" if values < len(scores) else ""
        skewness, extreme = np.mean(scores**3), abs(scores).max()
        return f"SD {spread:.3g}, skewness {skewness:z.1f}, extremes at {extreme:.1f} SD{ties}"


@dataclass(frozen=True, eq=False)
class Binary:
    """A logistic outcome, whose intercept keeps the share of cases whatever the effects."""

    share: float

    @property
    def information(self) -> float:
        return self.share * (1 - self.share)

    def draw(self, eta: Floats, chance: Floats, rng: Rng) -> Floats:
        reach = abs(eta).max() + 40
        intercept = optimize.brentq(lambda a: special.expit(a + eta).mean() - self.share, -reach, reach)
        return (chance < special.expit(intercept + eta)).astype(float)

    def __str__(self) -> str:
        return f"{100 * self.share:.3g}% cases"


@dataclass(frozen=True, eq=False)
class Counts:
    """Poisson counts whose rates are multiplied by one of the `factors`, and keep their overall mean."""

    mean: float
    factors: Floats  # sorted
    weights: Floats  # the factors' probabilities

    @property
    def overdispersion(self) -> float:
        return float(self.weights @ (self.factors / (self.weights @ self.factors) - 1) ** 2)

    @property
    def information(self) -> float:
        return self.mean / (1 + self.mean * self.overdispersion)

    def draw(self, eta: Floats, chance: Floats, rng: Rng) -> Floats:
        factor = self.factors[np.searchsorted(np.cumsum(self.weights)[:-1], chance)]
        rate = self.mean * len(eta) * special.softmax(eta) / (self.weights @ self.factors)
        return rng.poisson(rate * factor).astype(float)

    def __str__(self) -> str:
        return f"mean count {self.mean:.3g}, overdispersion {self.overdispersion:.2f}"


@dataclass(frozen=True, eq=False)
class Survival:
    """The same times and event flags in every draw, dealt out anew within each stratum.

    Each event goes to a sample still at risk with a chance in proportion to exp(eta), which is Cox's
    partial likelihood itself. Each censoring goes to any of them with equal chance.
    """

    observed: Outcome

    @property
    def information(self) -> float:
        return float(self.observed.y.mean())

    def draw(self, eta: Floats, chance: Floats, rng: Rng) -> Floats:
        time, event, stratum = self.observed.time, self.observed.y, self.observed.stratum
        # Exponential waits have no memory, so the shortest that remains always has Cox's chances.
        log_wait = np.log(-np.log(chance)) - eta
        dealt = np.full(len(eta), -1)
        for members in (np.flatnonzero(stratum == label) for label in np.unique(stratum)):
            queues = iter(rng.permutation(members)), iter(members[np.argsort(log_wait[members])])
            for record in members[np.lexsort((-event[members], time[members]))]:
                dealt[next(i for i in queues[int(event[record])] if dealt[i] < 0)] = record
        return np.array([time[dealt], event[dealt]])

    def __str__(self) -> str:
        times = self.observed.time[self.observed.y == 1]
        return (
            f"{len(times):,} events at {len(np.unique(times)):,} times, {1 - self.information:.0%} censored"
        )


type Sampler = Continuous | Binary | Counts | Survival
