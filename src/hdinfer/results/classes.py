"""Join the frames of several outcomes or classes, with the error rates held over all of them."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..problem.from_r import with_plain_text
from .multiplicity import benjamini_hochberg, holm
from .signals import ErrorRate


def joined_tables(tables: Mapping[Hashable, pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, names=["class"])
    p_values = table["p_value"].to_numpy()
    return table.assign(p_holm=holm(p_values), q_value=benjamini_hochberg(p_values))


def joined_signals(
    tables: Mapping[Hashable, pd.DataFrame], rate: ErrorRate, kind: str, count: int = 0
) -> pd.DataFrame:
    """Each table has one outcome's signals at its share of the rate. `kind` heads the column of names.

    At a false discovery rate they must also pass Benjamini and Hochberg's test over all the outcomes, most
    of which may have nothing to find. `count` is their number, if some have no table.
    """
    table = joined_candidates(tables, kind)
    table["p_adjusted"] *= count or len(tables)
    passing = np.flatnonzero(table["p_adjusted"] <= rate.level * np.arange(1, len(table) + 1))
    table["p_adjusted"] = table["p_adjusted"].clip(upper=1)
    return table.head(np.max(passing + 1, initial=0))


def joined_candidates(tables: Mapping[Hashable, pd.DataFrame], kind: str) -> pd.DataFrame:
    table = pd.concat(tables, names=[kind]).reset_index(kind)
    return with_plain_text(table.sort_values("p_adjusted", kind="stable", ignore_index=True))
