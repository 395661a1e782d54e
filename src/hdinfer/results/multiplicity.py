"""Adjust p-values for multiple testing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..errors import InputError, check_choice, check_probability
from .mixture import mixture_q_values, null_share
from .scores import log_of, scores_of


def by_significance(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[np.lexsort((-table["statistic"].abs(), table["p_value"], table["p_holm"]))]


def holm(p_values: Floats, tests: int | None = None) -> Floats:
    """NaN stays NaN and is no test. `tests` may count further hypotheses, whose p-values are taken as 1."""
    order, ordered, tests = _sorted(p_values, tests)
    return _restored(np.maximum.accumulate(ordered * (tests - np.arange(len(order)))), order, p_values)


def benjamini_hochberg(p_values: Floats, tests: int | None = None) -> Floats:
    order, ordered, tests = _sorted(p_values, tests)
    ratios = ordered * tests / np.arange(1, len(order) + 1)
    return _restored(np.minimum.accumulate(ratios[::-1])[::-1], order, p_values)


def bonferroni(p_values: Floats, tests: int | None = None) -> Floats:
    return np.minimum(p_values * _sorted(p_values, tests)[2], 1)


def benjamini_yekutieli(p_values: Floats, tests: int | None = None) -> Floats:
    harmonic = np.sum(1 / np.arange(1, _sorted(p_values, tests)[2] + 1))
    return np.minimum(harmonic * benjamini_hochberg(p_values, tests), 1)


def storey(p_values: Floats, tests: int | None = None) -> Floats:
    tests = _sorted(p_values, tests)[2]
    share = null_share(tests - int(np.count_nonzero(p_values <= 0.5)), tests)
    return share * benjamini_hochberg(p_values, tests)


def mixture(p_values: Floats, tests: int | None = None) -> Floats:
    order, ordered, tests = _sorted(p_values, tests)
    if tests > len(order):  # the bulk of the null was never seen, so it cannot be fitted
        return benjamini_hochberg(p_values, tests)
    q_values = mixture_q_values(scores_of(log_of(ordered[::-1])), np.ones(len(order), np.int64))
    return _restored(q_values[::-1], order, p_values)


METHODS: dict[str, Callable[[Floats, int | None], Floats]] = {
    "holm": holm,
    "bonferroni": bonferroni,
    "bh": benjamini_hochberg,
    "by": benjamini_yekutieli,
    "storey": storey,
    "mixture": mixture,
}


def adjust(source: Any, method: str = "holm") -> Any:
    """Adjust p-values for multiple testing.

    Parameters
    ----------
    source : Result, or a sequence of p-values
        NaN stays NaN and counts as no test. Of a result, "holm" and "bh" return `p_holm` and `q_value`.
    method : {"holm", "bonferroni", "bh", "by", "storey", "mixture"}
        Holm and Bonferroni control the family-wise error rate. Benjamini-Hochberg, Benjamini-Yekutieli,
        Storey's q-values and the empirical-Bayes mixture test control the false discovery rate.

    Returns
    -------
    pandas.Series or numpy.ndarray
        In the order of the source. A result or a series gives a series with the same index.
    """
    check_choice("method", method, METHODS)
    if not _is_result(source):
        return _shaped_like(source, METHODS[method](_as_p_values(source), None), method)
    table = source.table
    # A method may put its own adjusted values in the table, and may have no others.
    if method in ("holm", "bh") or table["p_value"].isna().all():
        return table["q_value" if method == "bh" else "p_holm"].rename(method)
    return _shaped_like(table["p_value"], METHODS[method](table["p_value"].to_numpy(), source.tests), method)


def z_scores(source: Any) -> Any:
    """The z-scores of a result or of p-values: N(0, 1) under the null, and large for a signal.

    A result's scores stay finite and in order where its p-values underflow to 0.
    """
    if _is_result(source):
        return source.z_scores()
    return _shaped_like(source, scores_of(log_of(_as_p_values(source))), "z_score")


def discoveries(result: Any, method: str = "holm", alpha: float = 0.05) -> pd.DataFrame:
    """The rows of a result's table whose `p_adjusted` is at most `alpha`, most significant first."""
    check_probability("alpha", alpha)
    table = result.ranked().assign(p_adjusted=adjust(result, method))
    return table[table["p_adjusted"] <= alpha]


def _is_result(source: Any) -> bool:
    return hasattr(source, "table") and hasattr(source, "tests")


def _as_p_values(source: Any) -> Floats:
    remedy = "Give a result, or one sequence of numbers from 0 to 1, with NaN for no test."
    try:
        numbers = source.to_numpy(float, na_value=np.nan) if isinstance(source, pd.Series) else source
        p_values = np.asarray(numbers, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The p-values are not numbers. {remedy}") from error
    if p_values.ndim != 1:
        raise InputError(f"The p-values have {p_values.ndim} dimensions. {remedy}")
    if len(outside := p_values[(p_values < 0) | (p_values > 1)]):
        raise InputError(f"{outside[0]:g} is not a p-value. {remedy}")
    return p_values


def _shaped_like(source: Any, values: Floats, name: str) -> Any:
    return pd.Series(values, source.index, name=name) if isinstance(source, pd.Series) else values


def _sorted(p_values: Floats, tests: int | None) -> tuple[np.ndarray, Floats, int]:
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    return order, p_values[order], tests or len(order)


def _restored(adjusted: Floats, order: np.ndarray, p_values: Floats) -> Floats:
    values = np.full(len(p_values), np.nan)
    values[order] = np.minimum(adjusted, 1)
    return values
