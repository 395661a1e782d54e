"""The checked, aligned and standardised inputs of one analysis."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import Outcome
from ..core.noise import noise_weights
from ..families import Family
from .clusters import repeats_error
from .covariates import Covariates
from .design import Design
from .kinship import Kinship
from .matrix import Preparation

MIN_SAMPLES = 5


@dataclass(frozen=True)
class Origin:
    """What the inputs were before they were coded, for a reader."""

    outcome: str | None = None  # its own name; for survival, that of the times
    event_flag: str | None = None  # the name of a survival outcome's flags
    outcome_mean: float = 0.0  # what centring took from a Gaussian outcome
    offset_mean: float = 0.0
    cohort_means: tuple[float, ...] = ()  # of a Gaussian outcome
    left_out: int = 0  # samples of X that lack the outcome or another variable
    preparation: tuple[Preparation, ...] = ()
    levels: tuple[str, ...] = ()  # of an ordinal outcome, from the lowest
    competing: tuple[str, ...] = ()  # the flags that count as censored, if there are several
    event_level: str | None = None  # a survival outcome's, if the user named it
    cause: str = ""  # the flag of the event beside those
    cohorts: tuple[str, ...] = ()  # the strata's names, by their codes, if they are few and no matched sets


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples stand in the design's order. A Gaussian outcome is centred, with mean square 1."""

    design: Design
    outcome: Outcome
    outcome_scale: float
    outcome_name: Hashable
    covariates: Covariates
    clusters: Ints | None  # 0, 1, 2, ... per sample
    requested: Ints  # the input positions of the features to report
    notes: list[str]  # what was assumed or left out, in sentences
    repeats: str | None = None  # names the repeated samples, if they are the only reason for `clusters`
    classes: tuple[str, str] | None = None  # a binary outcome's reference and event, as the user spells them
    origin: Origin = Origin()
    kinship: Kinship | None = None  # the background's covariance, if that is not from X

    def refuse_repeats(self, method: str) -> None:
        """For a method or option that cannot take clusters, which the user has then not asked for."""
        if self.repeats is not None:
            reason = f"{method} assumes independent samples; hd.mnr's default takes repeats as clusters."
            raise repeats_error(self.repeats, reason)

    @property
    def family(self) -> Family:
        return self.outcome.family

    @cached_property
    def targets(self) -> Ints:
        """The columns to test, sorted."""
        return self.design.columns_for(self.requested)

    @cached_property
    def nuisance(self) -> Floats:
        """What every model holds unpenalised: any intercept, then the covariates."""
        return np.vstack([np.ones((int(self.outcome.intercept), self.design.n)), self.covariates.columns])

    def noise_weights(self, residual: Floats) -> Floats | None:
        """That even out its size between the recorded groups, if it differs."""
        return noise_weights(residual, self.covariates.groupings, self.design.n - self.outcome.absorbed)

    @property
    def independent_size(self) -> int:
        """The count that limits a model's size. Only the linear model can use variation within clusters."""
        if self.clusters is None or self.outcome.least_squares:
            return self.outcome.effective_size
        return min(self.outcome.effective_size, int(self.clusters.max()) + 1)

    @property
    def units(self) -> Floats:
        """For each column, the factor that takes its coefficient to the input's units."""
        return self.outcome_scale / self.design.scale
