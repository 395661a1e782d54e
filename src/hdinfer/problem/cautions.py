"""Notes on values that are valid numbers, but probably not what the user means to analyse."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..core.arrays import Bools, Floats, Ints
from ..core.blocks import cached_spans
from ..core.families import Outcome, evaluate, new_derivatives
from ..core.linalg import orthonormalise, without
from ..errors import listing
from .design import FEW_CELLS, Design
from .matrix import Matrix

FAR = 8  # standard deviations of the other values
_SHOWN = 5


def far_values(name: str, values: Floats, samples: pd.Index) -> list[str]:
    """Of the outcome or a covariate."""
    centred = values - values.mean()
    if np.ptp(centred) == 0:
        return []
    centred /= np.abs(centred).max()  # squares must not overflow
    far = np.flatnonzero(_far_cells(centred[None] / centred.std())[0][0])
    cells = listing([f"{samples[i]} ({values[i]:g})" for i in far])
    note = f"{name} lies far outside its other values in sample {cells}. Check for an error or a code."
    return [note] if cells else []


def hidden_features(design: Design, matrix: Matrix, outcome: Outcome, covariates: Floats) -> list[str]:
    """A far cell takes most of a feature's variance, and so hides its effect.

    Skewed data have many such features. Those count that follow the outcome clearly, and far more closely,
    without their far cells. Where there are few, so does any with just one such cell.
    """
    if len(design.lopsided) == 0:
        return []
    basis = orthonormalise(np.vstack([np.ones(design.n), covariates]))[0]
    residual = _unit(without(null_residual(outcome), basis))
    parts = []
    for span in cached_spans(len(design.lopsided), design.n):
        columns = design.columns[design.lopsided[span]]
        far, mended = _far_cells(columns)
        parts.append(
            [far.sum(axis=1), *(np.abs(_unit(without(x, basis)) @ residual) for x in (columns, mended))]
        )
    far_count, as_given, strength = np.hstack(parts)
    suspects = max(int(np.count_nonzero(far_count)), 1)
    hidden = (strength > -ndtri(0.025 / suspects) / np.sqrt(design.n)) & (strength > 1.5 * as_given)
    named = np.flatnonzero((far_count > 0) & hidden | (far_count == 1) & (suspects <= _SHOWN))
    leading = design.lopsided[named[np.argsort(-strength[named])]].tolist()
    if not leading:
        return []
    cells = [_far_cell_of(column, design, matrix) for column in leading[:_SHOWN]]
    more = f"; and {len(leading) - _SHOWN:,} more" if len(leading) > _SHOWN else ""
    transform = "rank" if any(step.transform for step in matrix.preparation) else "log or rank"
    return [
        f"A value far outside its feature's others can hide an effect: {'; '.join(cells)}{more}. "
        f"Check for an error or a code, or use a {transform} transform."
    ]


def _far_cell_of(column: int, design: Design, matrix: Matrix) -> str:
    feature = int(design.feature_of[column])
    rows: Ints = np.sort(design.rows[_far_cells(design.columns[[column]])[0][0]])
    values = matrix.block(slice(feature, feature + 1))[:, 0]
    return (
        f"{design.name(column)} in sample {listing([f'{matrix.samples[i]} ({values[i]:g})' for i in rows])}"
    )


def _far_cells(rows: Floats) -> tuple[Bools, Floats]:
    """In standardised rows: the far cells, and the rows centred on the others, with those cells at 0."""
    suspect = rows**2 > min(rows.shape[1] / FEW_CELLS, FAR**2 / 2)
    count = np.maximum((~suspect).sum(axis=1, keepdims=True), 1)
    centred = rows - np.where(suspect, 0, rows).sum(axis=1, keepdims=True) / count
    spread = np.sqrt((np.where(suspect, 0, centred) ** 2).sum(axis=1, keepdims=True) / count)
    # The carriers of a rare variant stand apart from others that are all alike, and are no errors.
    far = suspect & (np.abs(centred) > FAR * spread) & (spread > 1e-12)
    return far, np.where(far, 0, centred)


def null_residual(outcome: Outcome) -> Floats:
    """Up to a constant."""
    if outcome.intercept:
        return outcome.y
    curve = new_derivatives(outcome)
    evaluate(outcome, np.zeros(len(outcome.y)), curve)
    return curve.residual


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300))
