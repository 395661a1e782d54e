"""Check and align the inputs once, standardise them, and remember their names and units."""

from .build import Abilities, build_design, build_problem
from .design import Design
from .problem import Problem

__all__ = ["Abilities", "Design", "Problem", "build_design", "build_problem"]
