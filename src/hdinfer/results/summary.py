"""The short account of a result, as text or HTML."""

from __future__ import annotations

from collections import Counter
from html import escape
from math import ceil, log10
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from ..errors import check_count, listing

if TYPE_CHECKING:
    from .result import Result

RATIO_NAMES = {"binomial": "odds ratio", "poisson": "rate ratio", "cox": "hazard ratio"}
Part: TypeAlias = str | pd.DataFrame


class Summary(str):
    """Text that shows itself as it is at a prompt, and as HTML in a notebook."""

    parts: list[Part]

    @classmethod
    def of(cls, parts: list[Part]) -> Summary:
        lines = (part if isinstance(part, str) else part.to_string(index=False) + "\n" for part in parts)
        summary = cls("\n".join(lines).rstrip())
        summary.parts = parts
        return summary

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(index=False, border=0)
            for part in self.parts
            if len(part)
        )


def summarise(result: Result, top: int) -> Summary:
    check_count("top", top, 0)
    design, table, outcome = result.problem.design, result.table, result.problem.outcome
    events = f" ({int(outcome.y.sum()):,} events)" if result.family in ("binomial", "cox") else ""
    parts: list[Part] = [
        f"{result.method}, {result.family} family: {design.n:,} samples{events}, {len(table):,} features",
        "",
    ]
    signals = result.signals()
    if len(signals):
        shown = signals.head(max(top, 50))
        sets = [listing(features, 6) for features in shown["features"]]
        parts += [
            f"Signals ({len(signals)}): each set holds at least one real effect, at 5% family-wise error",
            pd.DataFrame({"features": sets, "p_adjusted": [f"{p:.2g}" for p in shown["p_adjusted"]]}),
        ]
    else:
        parts += ["Signals: none at 5% family-wise error.", ""]
    leaders = result.ranked().loc[lambda rows: rows["status"] == "ok"].head(top)
    if len(leaders):
        parts += ["Top features, each given all the others", formatted(leaders, result)]

    notes = list(result.notes)
    if names := result.problem.covariates.names:
        notes.append(f"Adjusted for {listing(names, 10)}.")
    reasons = Counter(
        "copy of another" if status.startswith("copy of") else status
        for status in table["status"][table["status"] != "ok"]
    )
    notes += [f"No p-value for {count:,} of the features: {reason}." for reason, count in reasons.items()]
    return Summary.of(parts + notes)


def formatted(rows: pd.DataFrame, result: Result) -> pd.DataFrame:
    """Rows of a table as text, with ratios where the family has them."""

    def cells(numbers: np.ndarray) -> tuple[list[str], list[str]]:
        middles, intervals = [], []
        for middle, low, high in numbers:
            # Enough digits to tell the limits apart, as for a ratio of 1.0004 per raw unit.
            narrow = 0 < high - low < abs(middle)
            digits = min(max(3, 2 + ceil(log10(abs(middle) / (high - low)))), 12) if narrow else 3
            middles.append(f"{middle:.{digits}g}")
            intervals.append(f"[{low:.{digits}g}, {high:.{digits}g}]")
        return middles, intervals

    shown = {str(rows.index.name): [str(name) for name in rows.index]}
    numbers = rows[["estimate", "ci_low", "ci_high"]].to_numpy()
    shown["estimate"], shown[f"{100 * result.level:g}% interval"] = cells(numbers)
    if ratio := RATIO_NAMES.get(result.family):
        with np.errstate(over="ignore", invalid="ignore"):
            shown[ratio] = [" ".join(pair) for pair in zip(*cells(np.exp(numbers)), strict=True)]
    for column in rows.columns.intersection(["p_value", "p_holm", "q_value"]):
        shown[column] = [f"{value:.2g}" for value in rows[column]]
    return pd.DataFrame(shown)
