"""What the plots read from a result."""

from typing import Any

import pandas as pd

from ..core.arrays import Ints
from ..errors import InputError
from ..results.analysis import Analysis
from ..results.overall import ALPHA as ALPHA
from ..results.signals import by_share
from .style import short

_LONGEST_SYMBOL = 15


def check_result(result: Any) -> None:
    if not isinstance(result, Analysis):
        raise InputError(f"This plot needs the result of hd.mnr or the like, not a {type(result).__name__}.")


def effects(result: Analysis, per_sd: bool, marginal: bool = False) -> pd.DataFrame:
    """The table, with estimates and intervals per standard deviation of each feature if asked."""
    check_result(result)
    table = result.alone() if marginal else result.table.copy()
    if per_sd:
        scale = result.study.features.feature_sd[result.requested]
        for column in ("estimate", "ci_low", "ci_high"):
            table[column] *= scale
    return table


def effect_label(result: Analysis, per_sd: bool, ratio: str | None = None) -> str:
    return f"{(ratio or 'effect').capitalize()} per {'SD' if per_sd else 'unit'} of the feature"


def test_count(result: Analysis, table: pd.DataFrame | None = None) -> int:
    """Of the result's own table, or of its marginal one."""
    return result.tests or max(int((result.table if table is None else table)["p_holm"].count()), 1)


def has_raw_p_values(result: Analysis) -> bool:
    """False for a method whose p-values come already adjusted."""
    return bool(result.table["p_value"].count())


def member_rows(result: Analysis, sets: pd.DataFrame) -> list[Ints]:
    """Each set's rows in the table, the lead and then the likeliest first."""
    named = (
        [each.lead, *(name for name, _ in by_share(each.features, each.shares))] for each in sets.itertuples()
    )
    rows = (result.table.index.get_indexer(pd.Index(names, tupleize_cols=False).unique()) for names in named)
    return [each[each >= 0] for each in rows]


def signal_rows(result: Analysis) -> list[tuple[Ints, float]]:
    """Each signal's rows, and its p-value."""
    signals = result.signals()
    return [
        each for each in zip(member_rows(result, signals), signals["p_adjusted"], strict=True) if len(each[0])
    ]


def feature_label(table: pd.DataFrame, row: int) -> str:
    """Its symbol, unless that is a whole description."""
    symbol = table["symbol"].iloc[row] if "symbol" in table else None
    return short(
        symbol if isinstance(symbol, str) and len(symbol) <= _LONGEST_SYMBOL else table.index[row], 22
    )
