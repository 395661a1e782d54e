"""Adjust p-values for multiple testing."""

import numpy as np

from ..core.arrays import Floats


def holm(p_values: Floats, tests: int | None = None) -> Floats:
    """NaN stays NaN and is no test. `tests` may count further hypotheses, whose p-values are taken as 1."""
    order, ordered, tests = _sorted(p_values, tests)
    return _restored(np.maximum.accumulate(ordered * (tests - np.arange(len(order)))), order, p_values)


def benjamini_hochberg(p_values: Floats, tests: int | None = None) -> Floats:
    order, ordered, tests = _sorted(p_values, tests)
    ratios = ordered * tests / np.arange(1, len(order) + 1)
    return _restored(np.minimum.accumulate(ratios[::-1])[::-1], order, p_values)


def _sorted(p_values: Floats, tests: int | None) -> tuple[np.ndarray, Floats, int]:
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    return order, p_values[order], tests or len(order)


def _restored(adjusted: Floats, order: np.ndarray, p_values: Floats) -> Floats:
    values = np.full(len(p_values), np.nan)
    values[order] = np.minimum(adjusted, 1)
    return values
