"""Check and align the inputs once, standardise them, and remember their names and units."""

from .design import Design
from .problem import Problem, build_design, build_problem

__all__ = ["Design", "Problem", "build_design", "build_problem"]
