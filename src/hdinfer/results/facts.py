"""What an analysis really did, as plain data for the summary and the report."""

from dataclasses import dataclass
from typing import Literal, Self

from ..core.subset.errors import Errors
from ..families import Family
from ..problem import Problem
from ..problem.features import FeatureMap
from ..problem.interaction import Interactions, Modifier
from ..problem.problem import Origin

type Step = Literal["unequal noise", "random intercept", "pooled", "background", "attenuated", "sets"]


@dataclass(frozen=True)
class Done:
    """A method's own part of the facts."""

    method: str  # its name in the registry
    adjustment: str = "holm"  # the rule behind `p_holm`: also "westfall-young" or "splitting"
    errors: Errors | None = None  # of a method that rests on subset fits
    steps: tuple[Step, ...] = ()  # those that changed this analysis


@dataclass(frozen=True, eq=False)
class Study:
    """The data's part, without the data."""

    family: Family
    features: FeatureMap
    outcome_scale: float
    samples: int
    events: int | None
    covariates: list[str]  # by the user's own names
    curved: list[str]  # those that have a spline
    clusters: int  # 0 without any
    strata: int
    offset: bool
    notes: list[str]
    classes: tuple[str, str] | None  # a binary outcome's reference and event
    origin: Origin
    weighted: bool
    entry: bool  # whether samples may come under observation late
    modifier: Modifier | None  # the variable whose interactions with the features are tested
    genetic: bool = False  # whether the features are genotypes, or the samples have a given kinship

    @classmethod
    def of(cls, problem: Problem) -> Self:
        outcome, design = problem.outcome, problem.design
        return cls(
            problem.family,
            design.feature_map(),
            problem.outcome_scale,
            design.n,
            events=int(outcome.y.sum()) if problem.family.has_events else None,
            covariates=problem.covariates.variables,
            curved=problem.covariates.curved,
            clusters=0 if problem.clusters is None else int(problem.clusters.max()) + 1,
            strata=int(outcome.stratum.max()) + 1,
            offset=bool(outcome.offset.any()),
            notes=problem.notes,
            classes=problem.classes,
            origin=problem.origin,
            weighted=outcome.weighted,
            entry=len(outcome.entry) > 0,
            modifier=design.modifier if isinstance(design, Interactions) else None,
            genetic=bool(problem.kinship) or design.holds_genotypes,
        )

    @property
    def size(self) -> str:
        return f"{self.samples:,} samples" + ("" if self.events is None else f" ({self.events:,} events)")
