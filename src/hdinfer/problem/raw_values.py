"""Numbers that are no measurements as they stand: codes for a missing value, raw counts, proportions."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.blocks import spans
from ..errors import InputError, listing
from .cautions import FAR
from .matrix import Matrix

_CODES = (9, 99, 999, 9999, 99999, 888, 777, -9, -99, -999, -9999, -888, -777)
_GLANCE = 256  # samples, and features at a time
_FEWEST_PARTS = 10  # fewer whole numbers are more likely ages and scores than counts of reads
_HIGHEST_SCORE = 20  # lower whole numbers are more likely genotypes and grades
_EVEN_DEPTH = 0.2  # the standard deviation of its logarithm
_INSIST = "give --as-given, or hd.prepare(X, as_given=True)"
_CPM = 'Use --transform cpm, or hd.prepare(X, transform="cpm"). For a microbiome, use clr.'
_COUNTS = (
    f"X looks like raw counts, in which a sample's depth and a few large values can hide effects. {_CPM}"
)
_PROPORTIONS = (
    "X looks like proportions, which must fall when another rises. "
    'Use --transform clr, or hd.prepare(X, transform="clr").'
)


def check_codes(variables: dict[str, Any], matrix: Matrix, rows: Ints) -> None:
    """Refuse a usual code that lies far outside a variable's other values."""
    for name, values in variables.items() if not matrix.as_given else ():
        if values is None or (values := pd.Series(values[rows]).infer_objects()).dtype.kind not in "fiu":
            continue
        numbers = values.to_numpy(float)
        for code in np.intersect1d(numbers, _CODES):
            rest = numbers[np.isfinite(numbers) & ~(np.isin(numbers, _CODES) & (abs(numbers) >= abs(code)))]
            if 2 * len(rest) <= len(numbers) or not np.ptp(rest) or (code == 9 and len({*rest}) > 3):
                continue  # a count may well reach 9
            if abs(code - rest.mean()) > FAR * rest.std() and np.abs(rest - code).min() > np.ptp(rest):
                raise InputError(
                    f"{name} is {code:g} in sample {listing(matrix.samples[rows][numbers == code])}, far "
                    "outside its other values. If that means missing, leave it empty or give "
                    f"--missing-code={code:g}. If it is a value, {_INSIST}."
                )


def untransformed(matrix: Matrix, rows: Ints) -> list[str]:
    """Counts and genotypes are told from the first features, and proportions from the samples' totals."""
    if len(matrix.features) < _FEWEST_PARTS or matrix.as_given:
        return []
    rows = rows[:_GLANCE]
    totals = np.zeros(len(rows))
    for span in spans(len(matrix.features), _GLANCE):
        block = matrix.block(span)[rows]
        if block.any() and not totals.any() and not (block % 1).any():
            _check_genotypes(block, matrix, rows, span.start)
            if counts := block.min() >= 0 and block.max() > _HIGHEST_SCORE:
                _check_depth(block)
            return [_COUNTS] * bool(counts)
        totals += block.sum(axis=1, dtype=float)
        if block.min() < 0 or totals.max() > 102:
            return []
    # Published shares are rounded.
    return [_PROPORTIONS] if any(np.allclose(totals, whole, rtol=0.02) for whole in (1, 100)) else []


def _check_genotypes(block: Floats, matrix: Matrix, rows: Ints, start: int) -> None:
    odd = (block < 0) | (block > 2)
    if len(codes := np.unique(block[odd])) != 1 or codes[0] not in (-1, *_CODES):
        return
    if (block == 2).sum() > odd.sum() / 2 and 5 * odd.sum() < (block == 0).sum():  # unlike copy-number calls
        cells = [
            f"{matrix.features[start + j]} in sample {matrix.samples[rows[i]]}" for i, j in np.argwhere(odd)
        ]
        raise InputError(
            f"X holds genotypes 0, 1 and 2, but {codes[0]:g} for {listing(cells, 3)}. If that means missing, "
            f"make it NaN or give --missing-code features={codes[0]:g}. If it is a value, {_INSIST}."
        )


def _check_depth(counts: Floats) -> None:
    """Depth is what two halves of the features agree on."""
    logs = np.log1p(counts[:, np.argsort(counts.mean(axis=0))[counts.shape[1] // 2 :]], dtype=float)
    first, second = logs[:, ::2].mean(axis=1), logs[:, 1::2].mean(axis=1)
    shared = np.cov(first, second)[0, 1]
    if shared > _EVEN_DEPTH**2 and shared > 0.7 * first.std() * second.std():
        raise InputError(
            "X looks like raw counts whose samples differ in depth, which hides effects and makes false "
            f"ones. {_CPM} To analyse them as they are, {_INSIST}."
        )
