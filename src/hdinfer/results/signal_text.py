"""The signals and the candidates as a summary shows them."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import pandas as pd

from ..errors import listing
from ..families import Family
from .display import Block
from .effects import LIMITS, effect_name, effect_texts, effects_of, with_key
from .overall import ALPHA
from .rounding import p_equals, p_texts, probability_text, share_text
from .signals import COLUMNS, ErrorRate, by_share, checks_in

CANDIDATES_KEY = "further leads, which another explanation may fit too. The list has no error rate"
_MOST_SIGNALS, _MOST_CANDIDATES = 50, 10


def formatted_signals(table: pd.DataFrame, family: Family, level: float) -> pd.DataFrame:
    sizes = {"features": [f"{len(each):,}" for each in table["features"]]}
    known = {
        field: ["" if pd.isna(value) else str(value) for value in table[field]]
        for field in table
        if field not in (*COLUMNS, "rival", *checks_in(table))
    }
    leads = {"lead": [str(name) for name in table["lead"]]}
    shown = leads | known | sizes | effect_texts(table, table["lead_sd"], family, level)
    shown["p_adjusted"] = p_texts(table["p_adjusted"])
    if table["probability"].notna().all():
        shown["probability"] = [probability_text(each) for each in table["probability"]]
    return pd.DataFrame(shown)


def marked_members(signal: Any) -> list[tuple[str, float]]:
    """With their shares, the likeliest first. One that goes against the lead says so."""
    names = tuple(
        str(name) if own == signal.direction else f"{name} (the other way)"
        for name, own in zip(signal.features, signal.directions, strict=True)
    )
    return by_share(names, signal.shares)


def check_sentences(signal: Mapping[Any, Any], family: Family) -> list[str]:
    """Its effect in each cohort, and whether one number describes it."""
    sentences = []
    if names := [name.removeprefix("estimate[")[:-1] for name in signal if name.startswith("estimate[")]:
        rows = pd.DataFrame(
            [[signal[f"{part}[{name}]"] for part in LIMITS] for name in names], columns=LIMITS
        )
        effects = effects_of(
            rows.assign(allele=signal.get("allele"), binary=signal["binary"]),
            [signal["lead_sd"]] * len(names),
            family,
        )
        each = [
            f"{name} {estimate} [{low}, {high}]" if low else f"{name} unknown"
            for name, estimate, low, high, _ in zip(names, *effects, strict=True)
        ]
        sentences.append(f"Its {effect_name(family)} in each cohort: {'; '.join(each)}.")
        if signal["p_heterogeneity"] <= ALPHA:
            sentences.append(f"These differ ({p_equals(signal['p_heterogeneity'])}).")
    if signal.get("p_proportional", 1) <= ALPHA:
        sentences.append(
            f"Its hazards are not proportional ({p_equals(signal['p_proportional'])}): the effect changes "
            "with time, and the hazard ratio is an average."
        )
    return sentences


def _sentences(family: Family, signal: Any) -> str:
    members = [f"{name} {share_text(share)}" for name, share in marked_members(signal)]
    shares = f" Its set, with each member's share: {listing(members, 6)}." * (len(members) > 1)
    rival = f" What else could explain it: {signal.rival}." if hasattr(signal, "rival") else ""
    return " ".join([f"{signal.meaning}.{shares}{rival}", *check_sentences(vars(signal), family)])


def _blocks(title: str, table: pd.DataFrame, family: Family, level: float, most: int) -> list[Block]:
    rows, cut = table.head(most), [f"{len(table) - most:,} weaker ones are not shown."] * (len(table) > most)
    shown = with_key(formatted_signals(rows, family, level))
    return [
        title,
        *shown,
        *(
            _sentences(family, SimpleNamespace(**dict(zip(rows, row, strict=True))))
            for row in rows.to_numpy()
        ),
        *cut,
        "",
    ]


def signal_blocks(
    table: pd.DataFrame, family: Family, level: float, rate: ErrorRate, most: int = 0
) -> list[Block]:
    if table.empty:
        return [f"Signals: none at {rate}.", ""]
    title = f"Signals ({len(table)}): each holds at least one real effect, at {rate}"
    return _blocks(
        title + ", given the others" * (len(table) > 1), table, family, level, max(most, _MOST_SIGNALS)
    )


def candidate_blocks(table: pd.DataFrame, family: Family, level: float, most: int = 0) -> list[Block]:
    if table.empty:
        return []
    return _blocks(
        f"Candidates ({len(table)}): {CANDIDATES_KEY}", table, family, level, max(most, _MOST_CANDIDATES)
    )
