"""Variable selection."""

from typing import Any

from ..core.arrays import Ints
from ..core.blocks import Runner
from ..errors import check_choice
from ..problem import Problem
from .stepwise import stepwise

METHODS = {"stepwise": stepwise}


def resolve_selector(selector: Any, problem: Problem, runner: Runner, seed: int) -> tuple[Ints, str]:
    """The selected columns, and the name of the method behind them: "given" for a list of features."""
    if isinstance(selector, str):
        check_choice("selector", selector, METHODS)
        return METHODS[selector](problem, runner), selector
    return problem.design.columns_for(problem.design.locate(selector)), "given"
