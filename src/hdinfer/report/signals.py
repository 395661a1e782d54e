"""Each signal in full: its effect, a picture of the evidence, and all its members."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import listing
from ..plots.binned import outcome_chart
from ..results.analysis import Analysis
from ..results.effects import effects_of
from ..results.overall import ALPHA
from ..results.rounding import (
    counted,
    level_text,
    p_equals,
    p_texts,
    probability_text,
    share_text,
    significant,
)
from ..results.signal_text import CANDIDATES_KEY, check_sentences, formatted_signals, marked_members
from ..results.signals import by_share
from ..results.words import words_for
from .figures import figure
from .markup import Html, definitions, folded, joined, paragraphs, table, tag
from .table import LOCUS, loci

_OPEN_SIGNALS, _MOST_CARDS, _OPEN_MEMBERS = 10, 50, 10


def signals_section(result: Analysis, numbers: list[int] | None = None) -> Html:
    """`numbers` are the signals' own in a list that several classes share."""
    signals, marginal = result.signals(), result.alone()
    signals = signals if numbers is None else signals.set_axis(np.array(numbers, int) - 1)
    cards = [_card(result, signals, marginal, number) for number in range(min(len(signals), _MOST_CARDS))]
    cards += [_brief(result, signals[_MOST_CARDS:])] if len(signals) > _MOST_CARDS else []
    if len(cards) > _OPEN_SIGNALS:
        rest = counted(len(signals) - _OPEN_SIGNALS, "weaker signal")
        cards[_OPEN_SIGNALS:] = [folded(rest, *cards[_OPEN_SIGNALS:])]
    key = (
        "A signal is a feature, or a set of look-alikes, that holds a real effect. Its lead is the likeliest "
        "member. Its effect allows for the other features, so it can differ from the lead's effect alone."
    )
    return joined([paragraphs([key]), *cards]) if cards else Html()


def candidates_section(result: Analysis, numbers: list[int] | None = None) -> Html:
    if (candidates := result.candidates()).empty:
        return Html()
    key = (
        f"Candidates are {CANDIDATES_KEY}. Some are hits in the table. The others' numbers hold only "
        "without a background, such as a batch, ancestry or many small effects. "
        "Where you can rule its rival out, a candidate is worth following up."
    )
    candidates = candidates if numbers is None else candidates.set_axis(np.array(numbers, int) - 1)
    shown = _lines(result, candidates, "candidate")
    shown["what else could explain it"] = [*candidates["rival"]]
    return joined([paragraphs([key]), tag("article", table([*shown], shown.to_numpy().tolist()))])


def _brief(result: Analysis, signals: pd.DataFrame) -> Html:
    """For the signals that get no card."""
    shown = _lines(result, signals, "signal")
    return tag("article", tag("h3", "The other signals"), table([*shown], shown.to_numpy().tolist()))


def _lines(result: Analysis, sets: pd.DataFrame, kind: str) -> pd.DataFrame:
    shown = formatted_signals(sets, result.study.family, result.level)
    shown["features"] = [
        ", ".join(
            f"{name} ({share_text(share)})" if share < 1 else name for name, share in marked_members(each)
        )
        for each in sets.itertuples()
    ]
    shown.insert(0, kind, [str(number + 1) for number in sets.index])
    return shown


def headline(result: Analysis, signals: pd.DataFrame, number: int) -> tuple[str, str]:
    """In which direction; and then how large, how sure, and who else it could be."""
    signal, name = signals.iloc[number], words_for(result.study).effect
    estimate, interval, per = _effect(result, signals, number)
    sure = f"adjusted {p_equals(signal['p_adjusted'])}"
    text = f"The {name} is {estimate} {per} ({interval}; {sure})."
    if place := loci(signals.iloc[[number]].filter(["chromosome", "position"])).get(LOCUS):
        text += f" It lies at {place[0]}."
    if others := [name for name, _ in marked_members(signal) if name != str(signal["lead"])]:
        text += f" The data cannot rule out that the effect belongs to {'one of ' * (len(others) > 1)}"
        text += f"{listing(others, 3)} instead."
    return f"{signal['meaning']}.", text


def _effect(
    result: Analysis, signals: pd.DataFrame, number: int, per_sd: bool | None = None
) -> tuple[str, str, str]:
    row = signals.iloc[[number]]
    (estimate,), (low,), (high,), (per,) = effects_of(row, row["lead_sd"], result.study.family, per_sd)
    step = {"SD": "standard deviation", "copy": "copy of the allele"}.get(per, per)
    step = "for carriers against non-carriers" if per == "carrier" else f"per {step}"
    return estimate, f"{level_text(result.level)} interval {low} to {high}", step


def _by_share(signal: pd.Series[Any]) -> list[tuple[object, float]]:
    return sorted(by_share(signal["features"], signal["shares"]), key=lambda each: each[0] != signal["lead"])


def _card(result: Analysis, signals: pd.DataFrame, marginal: pd.DataFrame, number: int) -> Html:
    signal, features = signals.iloc[number], result.study.features
    names, shares = zip(*_by_share(signal), strict=True)
    positions = features.names.get_indexer(pd.Index(names, tupleize_cols=False))
    title = (
        " or ".join(map(str, names))
        if len(names) <= 2
        else f"{names[0]}, or one of {len(names) - 1:,} others"
    )
    words = [
        tag("p", f"{signal['meaning']}.", class_="direction"),
        definitions(_facts(result, signals, number)),
        paragraphs(_remarks(result, signal, marginal)),
    ]
    return tag(
        "article",
        tag("h3", tag("span", f"Signal {signals.index[number] + 1}", class_="tag"), f" {title}"),
        tag("div", tag("div", *words), _picture(result, signals, number), class_="pair"),
        _members(result, signal, positions, shares, marginal),
        _adjusters(result, positions[0]),
        id=f"signal-{signals.index[number] + 1}",
    )


def _facts(result: Analysis, signals: pd.DataFrame, number: int) -> dict[str, str]:
    signal, name = signals.iloc[number], words_for(result.study).effect
    facts: dict[str, str] = {}
    # The telling scale comes first. Per standard deviation, signals can be compared.
    for per_sd in (None,) if signal["binary"] else (None, True):
        estimate, interval, per = _effect(result, signals, number, per_sd)
        facts[f"{name[0].upper()}{name[1:]}, {per}"] = joined([f"{estimate} ", tag("small", interval)])
    if not signal["binary"]:
        facts["Standard deviation of the lead"] = significant([signal["lead_sd"]])[0]
    facts["p-value, adjusted for the whole search"] = p_texts([signal["p_adjusted"]])[0]
    if np.isfinite(signal["probability"]):
        facts["Probability that it holds a real effect"] = probability_text(signal["probability"])
    return facts


def _remarks(result: Analysis, signal: pd.Series[Any], marginal: pd.DataFrame) -> Iterator[str]:
    yield from check_sentences(signal.to_dict(), result.study.family)
    if len(signal["features"]) > 1:
        yield (
            "The members are too alike for the data to say which one matters, so the lead's effect "
            "stands for the set."
        )
    if max(signal["shares"]) > dict(zip(signal["features"], signal["shares"], strict=True))[signal["lead"]]:
        yield "The lead has exact copies, which split its share. Together they are the likeliest member."
    members, lead = (pd.Index(each, tupleize_cols=False) for each in (signal["features"], [signal["lead"]]))
    if not (result.table["p_holm"].reindex(members) <= ALPHA).all():
        yield (
            "That a member is not significant given all others does not count against the signal: that "
            "test holds its close correlates fixed, which leaves little of it to test."
        )
    alone = marginal.reindex(lead).iloc[0]
    if alone["estimate"] * signal["estimate"] < 0:
        yield "Alone, the lead trends the other way. This direction holds given the other features."
    elif alone["q_value"] > ALPHA:
        yield "Alone, the lead misses the 5% false discovery rate. It shows once the others are allowed for."


def _picture(result: Analysis, signals: pd.DataFrame, number: int) -> Html:
    leads = result.study.features.names.get_indexer(pd.Index(signals["lead"][:_MOST_CARDS])).tolist()
    if (drawn := outcome_chart(result, leads.pop(number), leads)) is None:
        return tag("p", "Too few samples differ in the lead for a picture that shows no single sample.")
    return figure(drawn[0], f"outcome-{signals.index[number] + 1}", "The evidence.", drawn[1], 180)


def _correlations(result: Analysis, lead: int, positions: Ints) -> Floats:
    design = result.problem.design
    columns = design.columns[design.column_of[np.r_[lead, positions]]]
    return np.asarray(columns[1:] @ columns[0] / design.n * design.sign[positions] * design.sign[lead])


def _members(
    result: Analysis,
    signal: pd.Series[Any],
    positions: Ints,
    shares: tuple[float, ...],
    marginal: pd.DataFrame,
) -> Html:
    features, words = result.study.features, words_for(result.study)
    names, known = features.names[positions], features.annotation.iloc[positions]
    correlations = _correlations(result, positions[0], positions)
    directions = dict(zip(signal["features"], signal["directions"], strict=True))
    columns = {"Member": [str(name) for name in names], **loci(known)}
    if len(names) > 1:
        columns["Share of the probability"] = [share_text(share) for share in shares]
        columns["Correlation with the lead"] = [f"{r:.2f}" for r in correlations]
    if len({*directions.values()}) > 1:
        columns["Trend"] = [words.rises if directions[name] == "positive" else words.falls for name in names]
    for heading, source in (("p-value alone", marginal), ("p-value given all others", result.table)):
        if source["p_value"].count():
            columns[heading] = [text or "not tested" for text in p_texts(source["p_value"].reindex(names))]
    rows = list(zip(*columns.values(), strict=True))
    shown = table([*columns], rows[:_OPEN_MEMBERS])
    if rest := rows[_OPEN_MEMBERS:]:
        return joined([shown, folded(counted(len(rest), "more member"), table([*columns], rest))])
    return shown


def _adjusters(result: Analysis, lead: int) -> Html:
    features = result.study.features
    tested = lead in result.requested and result.table["p_value"].notna()[features.names[lead]]
    if not tested or not (roles := result.model.adjusters(int(features.column_of[lead]))):
        return Html()
    positions, by_role = features.feature_of[[*roles]], dict[str, list[str]]()
    for role, name, r in zip(
        roles.values(), features.names[positions], _correlations(result, lead, positions), strict=True
    ):
        by_role.setdefault(role.capitalize(), []).append(f"{name} (r = {r:.2f})")
    entries = {role: ", ".join(names) for role, names in by_role.items()}
    return folded("What the lead's row in the table is adjusted for", definitions(entries))
