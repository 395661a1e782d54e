"""Hold one fit against the effects that were planted."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...problem import Design
from ...results.multiplicity import benjamini_hochberg, holm
from .planting import Planted

ALPHA = 0.05
_NEEDED = ["p_value", "ci_low", "ci_high"]


class Score(NamedTuple):
    rates: dict[str, tuple[float, int]]  # each measure's value, and the number of trials behind it
    effects: pd.DataFrame


def score(fit: Any, design: Design, planted: Planted) -> Score:
    """An effect without an interval is not covered, and a feature without a p-value is not found."""
    table = _named_table(fit, design.names)
    names = design.names[design.feature_of[planted.columns]]
    truth = pd.Series(planted.effects * planted.noise.unit / design.scale[planted.columns], names)
    beta = truth.reindex(table.index, fill_value=0.0).to_numpy()
    p_value, low, high = table[_NEEDED].to_numpy(float).T
    found, discovered = (
        np.asarray(table[column] if column in table else adjust(p_value)) <= ALPHA
        for column, adjust in (("p_holm", holm), ("q_value", benjamini_hochberg))
    )
    covered, null, rows = (low <= beta) & (beta <= high), beta == 0, table.index.get_indexer(names)
    each = {"feature": names, "effect": planted.effects, "covered": covered[rows], "found": found[rows]}
    effects = pd.DataFrame(each)[rows >= 0]
    trials = {
        "coverage_signal": covered[~null],
        "coverage_null": covered[null & ~np.isnan(low)],
        "fwer": [(found & null).any()],
        "fdr": [(discovered & null).sum() / max(discovered.sum(), 1)],
        "power": found[~null],
    }
    if callable(getattr(fit, "signals", None)):
        sets = [set(features) for features in fit.signals()["features"]]
        sizes = [min((len(s) for s in sets if name in s), default=np.nan) for name in effects["feature"]]
        effects = effects.assign(set_size=np.array(sizes, float))
        trials["signals_fwer"] = [any(members.isdisjoint(names) for members in sets)]
        trials["signals_power"] = ~np.isnan(sizes)
    rates = {
        name: (float(np.mean(each)) if len(each) else np.nan, len(each)) for name, each in trials.items()
    }
    return Score(rates, effects)


def _named_table(fit: Any, names: pd.Index) -> pd.DataFrame:
    table = getattr(fit, "table", None)
    if not isinstance(table, pd.DataFrame) or not set(_NEEDED) <= set(table):
        raise InputError(
            "The method's result has no table to score. Return an object whose .table is a data frame "
            f"with the columns {', '.join(_NEEDED)}."
        )
    if table.index.equals(names) or (table.index.is_unique and table.index.isin(names).all()):
        return table
    if len(table) != len(names):
        raise InputError(
            f"The method's table has {len(table):,} rows that do not name the {len(names):,} features. "
            "Index it by the features' names, or give one row per column of X."
        )
    return table.set_axis(names)
