"""A linear problem with the intercept and the covariates projected out, for the tests of structure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.linalg import COLLINEAR, orthonormalise, squares, without
from ...errors import InputError, listing
from ...problem.design import Design
from ...problem.problem import Problem
from ...results.display import adjusted_for


def unit_residuals(rows: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Each standardised row's part outside an orthonormal basis, at unit length, and the length it had.

    A row that lies in the basis's span becomes zero.
    """
    rest = without(rows, basis)
    length = np.sqrt(squares(rest))
    length[length**2 < COLLINEAR * rows.shape[1]] = 0
    rest /= np.where(length > 0, length, np.inf)[:, None]
    return rest, length


@dataclass(frozen=True, eq=False)
class UnitResiduals:
    """Columns and outcome at unit length, so that their products are correlations given the covariates."""

    columns: Floats
    y: Floats
    y_length: float  # before it was scaled, in the outcome's own units
    df: int  # the dimensions that are left

    @classmethod
    def of(cls, problem: Problem) -> UnitResiduals:
        basis = orthonormalise(problem.nuisance)[0]
        y, length = unit_residuals(problem.outcome.y[None], basis)
        if length[0] == 0:
            raise InputError("The covariates explain y exactly. Remove those that were derived from it.")
        columns = unit_residuals(problem.design.columns, basis)[0]
        return cls(columns, y[0], float(length[0] * problem.outcome_scale), problem.design.n - len(basis))


def column_names(design: Design, columns: Ints) -> pd.Index:
    """One name per column. Copies share a column, which takes the first of their names in sorted order."""
    feature_of = design.feature_of.copy()
    for position in sorted(np.flatnonzero(design.is_copy), key=lambda j: str(design.names[j]), reverse=True):
        feature_of[design.column_of[position]] = position
    return design.names[feature_of[columns]].set_names("feature")


def set_aside_notes(design: Design) -> list[str]:
    """Sentences on the features that have no column of their own."""
    kinds = {
        "Left out, as they vary in at most one sample": design.names[design.column_of < 0],
        "Copies of one another count as one feature": design.names[design.is_copy],
    }
    return [f"{words}: {listing(names)}." for words, names in kinds.items() if len(names)]


def shared_notes(problem: Problem) -> list[str]:
    return [*problem.notes, *adjusted_for(problem.covariates.variables), *set_aside_notes(problem.design)]
