"""The text of an analysis: the overall answer, the signals, the groups and what was assumed."""

from typing import Protocol

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..errors import listing
from .display import Block, Summary, adjusted_for
from .effects import formatted, with_key
from .facts import Done, Study
from .groups import group_blocks
from .overall import ALPHA, Overall
from .signal_text import candidate_blocks, signal_blocks
from .signals import ErrorRate, Signal
from .words import words_for


class Answers(Protocol):
    """The part of an `Analysis` that is put into words."""

    study: Study
    done: Done
    method: str
    level: float
    table: pd.DataFrame
    notes: list[str]
    requested: Ints
    tests: int | None
    rate: ErrorRate

    @property
    def _overall(self) -> Overall | None: ...
    @property
    def signal_notes(self) -> list[str]: ...
    @property
    def _candidates(self) -> list[Signal]: ...
    def signals(self) -> pd.DataFrame: ...
    def candidates(self) -> pd.DataFrame: ...
    def alone(self) -> pd.DataFrame: ...
    def ranked(self) -> pd.DataFrame: ...
    def shown_groups(self) -> tuple[pd.DataFrame, str] | None: ...
    def untested(self) -> dict[str, pd.Index]: ...


def summarise(result: Answers, top: int) -> Summary:
    study, overall, signals = result.study, result._overall, result.signals()
    rate = result.rate
    words = words_for(study)
    parts: list[Block] = [
        f"{result.method}, {study.family} family: {words.samples}, {len(result.table):,} features",
        "",
    ]
    parts += [f"Overall: {' '.join(overall.sentences(words.outcome, words.whose))}", ""] if overall else []
    if signals.empty:
        parts += [f"Signals: none at {rate}.", *without_signals(result), ""]
    else:
        parts += signal_blocks(signals, study.family, result.level, rate, top)
    if result._candidates:
        parts += candidate_blocks(result.candidates(), study.family, result.level, top)
    parts += [*notes, ""] if (notes := beside_signals(result)) else []
    if groups := result.shown_groups():
        parts += group_blocks(*groups, top, leading=bool(overall and overall.significant))
    ranked = result.ranked()
    hits = ranked[np.fmin(ranked["q_value"].to_numpy(), ranked["p_holm"].to_numpy()) <= ALPHA]
    if top and len(hits):
        parts += _hit_blocks(result, hits, top)
    untested = [
        f"No p-value for {len(names):,} of the features: {why}." for why, names in result.untested().items()
    ]
    return Summary.of([*parts, *result.notes, *adjusted_for(study.covariates), *untested])


def _hit_blocks(result: Answers, hits: pd.DataFrame, top: int) -> list[Block]:
    features, rows = result.study.features, hits.head(top)
    positions = features.names.get_indexer(rows.index)
    rows, sd = rows.assign(binary=features.binary[positions]), features.feature_sd[positions]
    count = f"{len(hits):,}" if len(hits) <= top else f"the first {top:,} of {len(hits):,}"
    title = f"Features at 5% false discovery rate, each given all the others ({count})"
    return [title, *with_key(formatted(rows, sd, result.study.family, result.level))]


def beside_signals(result: Answers) -> list[str]:
    """What keeps the signals from seeming to contradict the table or the overall test."""
    if not result._overall or result._overall.significant or result.signals().empty:
        return result.signal_notes
    return [
        "The overall test also looks for many small effects, so it can miss what the search for signals "
        "finds. Such a finding is near the limit of what the study can show.",
        *result.signal_notes,
    ]


def without_signals(result: Answers) -> list[str]:
    """What it means that there is no signal."""
    overall, sentences = result._overall, []
    if result._candidates:
        return [
            "The features that stand out could be explained in another way. They are listed as candidates."
        ]
    if overall and overall.significant:
        marginal = result.alone().sort_values("p_value", kind="stable")
        related = marginal.index[marginal["q_value"] <= ALPHA]
        sentences = [
            "The data cannot pin the relation on any feature or small set. It may be spread over many, or "
            "follow a pattern that many share.",
            f"Related one at a time, at 5% false discovery rate: {len(related):,} of the features"
            + (f", led by {listing(related[:5])}." if len(related) else "."),
        ]
    if (result.table["p_holm"] <= ALPHA).any():  # then it is not for lack of samples
        return sentences
    return [
        *sentences,
        "An empty list does not show that there is no effect, even a large one. Each row's interval says "
        "how large that feature's could be, and hd.calibrate measures what a study like this one would "
        "find.",
    ]
