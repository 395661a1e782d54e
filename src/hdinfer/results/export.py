"""Everything that an analysis answers, as tables for a file."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from .signals import member_table

EXTRAS = ("overall", "signals", "candidates", "groups")
_MARGINAL = ["estimate", "std_error", "p_value", "ci_low", "ci_high", "p_holm", "q_value"]


def every_table(result: Any) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The table with all that is known of each feature, and the other tables by their names.

    `result` is one analysis, or that of several classes.
    """
    annotation, lists = (
        result.study.features.annotation,
        {"signal": result.signals(), "candidate": result.candidates()},
    )
    members = {kind: member_table(sets, annotation, kind) for kind, sets in lists.items()}
    table = pd.concat([result.table, result.marginal()[_MARGINAL].add_prefix("marginal_")], axis=1)
    table["probability"] = result.probabilities()
    for kind, rows in members.items():
        table[kind] = rows.set_index(list(table.index.names))[kind].astype("Int64")
    groups = result.groups() if result.given_groups is None else result.given_groups
    if result.given_groups is None:
        modules = groups["features"].explode()
        module_of = dict(zip(modules, modules.index.get_level_values("group"), strict=True))
        table["module"] = [module_of.get(name) for name in table.index.get_level_values("feature")]
    others = pd.DataFrame([asdict(result.overall())]), *members.values(), groups.drop(columns="features")
    return table, dict(zip(EXTRAS, others, strict=True))
