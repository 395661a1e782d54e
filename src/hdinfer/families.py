"""One record for each family of outcomes. `core.families` has their likelihoods."""

from dataclasses import dataclass
from math import inf, pi
from typing import Literal

type FamilyName = Literal["gaussian", "binomial", "poisson", "cox", "ordinal"]


@dataclass(frozen=True)
class Family:
    """Code elsewhere asks for these properties, and never for a name."""

    name: FamilyName
    values: Literal["numbers", "classes", "counts", "events", "ranks"]  # events come with times
    regression: str  # as in "a linear regression"
    model: str  # for a methods section
    ratio: str | None  # what the exponential of a coefficient is
    sized_by: str  # what limits the size of a model
    options: tuple[str, ...]  # the data options that only some families take
    latent_variance: float  # of the noise against which omitted effects shrink the coefficients
    strong: tuple[float, float]  # the range of a strong effect, per standard deviation
    furthest: float  # how far one effect can plausibly move a sample's linear predictor

    def __str__(self) -> str:
        return self.name

    @property
    def linear(self) -> bool:
        return self.values == "numbers"

    @property
    def binary(self) -> bool:
        return self.values == "classes"

    @property
    def counts(self) -> bool:
        return self.values == "counts"

    @property
    def survival(self) -> bool:
        return self.values == "events"

    @property
    def ordered(self) -> bool:
        return self.values == "ranks"

    @property
    def intercept(self) -> bool:
        """A baseline hazard or thresholds take its place."""
        return not (self.survival or self.ordered)

    @property
    def has_events(self) -> bool:
        return self.binary or self.survival


GAUSSIAN = Family("gaussian", "numbers", "linear", "a linear model", None, "samples", (), inf, (3, 5), inf)
BINOMIAL = Family(
    "binomial",
    "classes",
    regression="logistic",
    model="a logistic model",
    ratio="odds ratio",
    sized_by="samples in the rarer class",
    options=("event_level",),
    latent_variance=pi**2 / 3,
    strong=(3, 5),
    furthest=20,
)
POISSON = Family(
    "poisson",
    "counts",
    regression="Poisson",
    model="a log-linear model for counts",
    ratio="rate ratio",
    sized_by="nonzero counts",
    options=("offset",),
    latent_variance=inf,
    strong=(0.8, 1.5),
    furthest=5,
)
COX = Family(
    "cox",
    "events",
    regression="Cox",
    model="a Cox proportional hazards model, with Efron's rule for ties",
    ratio="hazard ratio",
    sized_by="events",
    options=("event_level", "entry"),
    latent_variance=pi**2 / 6,
    strong=(1, 2),
    furthest=6,
)
ORDINAL = Family(
    "ordinal",
    "ranks",
    regression="proportional-odds",
    model="a proportional-odds model",
    ratio="odds ratio",
    sized_by="samples outside the commonest level",
    options=(),
    latent_variance=pi**2 / 3,
    strong=(2, 4),
    furthest=12,
)
# Kernels know a family by its place here.
FAMILIES: dict[str, Family] = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON, COX, ORDINAL)}
