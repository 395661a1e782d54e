"""MNR's own selector, which selects together with a model of what the selected features leave."""

from ..core.arrays import Ints
from ..core.blocks import Runner
from ..problem import Problem
from .working import WorkingModel
from .working_generalised import generalised_model
from .working_linear import Remainder, linear_model


def working_model(
    problem: Problem, selected: Ints | None = None, remainder: Remainder | None = None, robust: bool = True
) -> WorkingModel:
    """Select features, unless they are given, and estimate the rest."""
    if problem.family == "gaussian":
        return linear_model(problem, selected, remainder)
    return generalised_model(problem, selected, remainder.effect if remainder else None, robust)


def stepwise(problem: Problem, runner: Runner) -> Ints:
    """The selection with no dense remainder."""
    return working_model(problem).selected
