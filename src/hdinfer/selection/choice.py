"""What every selector returns, in the design's columns and standardised units."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.path import PenalisedPath
from ..errors import InputError
from ..problem import Problem

MAX_LAMBDAS = 1000


class Choice(NamedTuple):
    columns: Ints  # sorted
    beta: Floats  # of every column
    rule: str  # how the set was chosen, as a sentence
    path: PenalisedPath | None = None
    criterion: Floats | None = None  # per step of the path; lower is better
    step: int = 0
    probability: Floats | None = None  # of every column
    lambda_power: int = 1  # the power of y's unit that lambda carries
    thinned: bool = False  # whether the set is the scorer's best within the path, rather than one step's


def checked_lambdas(lambdas: Any, zero: bool = True) -> Floats:
    """The user's lambdas, falling."""
    given = np.asarray(lambdas, object).ravel()
    grid = np.unique([float(x) if isinstance(x, Real) else np.nan for x in given])[::-1]
    if not 0 < len(grid) <= MAX_LAMBDAS or not np.all(np.isfinite(grid) & (grid >= 0 if zero else grid > 0)):
        raise InputError(f"lambdas must be 1 to {MAX_LAMBDAS:,} finite, positive numbers. Or leave it out.")
    return grid


def last_minimum(criterion: Floats) -> int:
    """Of the steps that share the best set, the last shrinks it least."""
    best = criterion.min()
    return int(np.flatnonzero(criterion <= best + 1e-7)[-1]) if best < np.inf else 0


def require_gaussian(problem: Problem, method: str) -> None:
    if not problem.family.linear:
        raise InputError(f'{method} is for a Gaussian outcome, and this one is {problem.family}. Use "scad".')
