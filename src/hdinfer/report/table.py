"""The long tables, as data for the page's script. Cells are rounded here, and the script only shows them."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..plots.rows import member_rows
from ..results.analysis import Analysis
from ..results.effects import Effects, effect_name, effects_of
from ..results.overall import ALPHA
from ..results.rounding import level_text, p_texts
from ..results.words import words_for
from .markup import Html, joined, paragraphs, tag

MOST_ROWS = 100_000  # about 9 MB
LOCUS = "Chr:position"
_ALONE, _GIVEN = "Alone", "Given all others"
_STEPS = {
    "unit": "unit",
    "SD": "standard deviation (SD)",
    "copy": "copy of the counted allele",
    "carrier": "carrier (1 against 0)",
}


class Numbers(NamedTuple):
    """As in the files. Several classes share one count."""

    signals: list[int]
    candidates: list[int]


def column(title: str, cells: list[str], kind: str = "number", group: str = "") -> dict[str, Any]:
    """`kind` is "number", "interval" (three numbers), "text", or one that the search looks at.

    Those are "name", "locus", and "members", which is not shown and has tabs between its names.
    """
    packed = "|".join(cells)  # a quarter smaller than a list
    fits = packed.count("|") == len(cells) - 1
    return {"title": title, "kind": kind, "group": group, "cells": packed if fits else cells}


def long_table(
    name: str, hint: str, columns: list[dict[str, Any]], notes: dict[int, tuple[str, str]]
) -> Html:
    """`notes` gives some rows a class and a remark."""
    distinct = {note: place for place, note in enumerate(dict.fromkeys(notes.values()))}
    data = {"columns": columns, "notes": [*distinct], "noted": {row: distinct[n] for row, n in notes.items()}}
    # Without a "<", no name can end the script element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return tag(
        "div",
        tag("noscript", tag("p", "This table needs JavaScript.")),
        tag("script", Html(text), type="application/json"),
        class_="long",
        data_name=name,
        data_hint=hint,
    )


def loci(known: pd.DataFrame) -> dict[str, list[str]]:
    """The annotation as columns of text."""
    texts = {
        field: ["" if gap else str(value) for value, gap in zip(values.tolist(), values.isna(), strict=True)]
        for field, values in known.items()
    }
    parts = [field for field in ("chromosome", "position") if field in texts]
    columns = {"Symbol": texts.get("symbol")}
    places = [":".join(each).strip(":") for each in zip(*(texts[field] for field in parts), strict=True)]
    columns[LOCUS if len(parts) == 2 else "".join(parts).capitalize()] = places
    columns["Counted allele"] = texts.get("allele")
    return {title: cells for title, cells in columns.items() if cells and any(cells)}


def features_table(result: Analysis) -> Html:
    numbers = Numbers(*([*range(1, len(sets) + 1)] for sets in (result.signals(), result.candidates())))
    columns, notes, steps = _features(result, numbers, MOST_ROWS)
    return joined(
        [
            paragraphs(_key(result, words_for(result.study).effect, steps, MOST_ROWS)),
            long_table("features", _hint(columns), columns, notes),
        ]
    )


def classes_table(parts: Mapping[str, Analysis], numbers: Mapping[str, Numbers]) -> Html:
    """A row for each class and feature. The classes take turns, so that each one's leaders come first."""
    most = MOST_ROWS // len(parts)
    each, remarks, steps = zip(
        *(_features(part, numbers[name], most) for name, part in parts.items()), strict=True
    )
    cells = [{(own["title"], own["kind"], own["group"]): _cells(own) for own in columns} for columns in each]
    table = pd.concat(map(pd.DataFrame, cells)).fillna("").sort_index(kind="stable")
    columns = [column(title, table[title, kind, group].tolist(), kind, group) for title, kind, group in table]  # type: ignore[misc,has-type]
    columns.insert(1, column("Class", [*parts] * (len(table) // len(parts)), "text"))
    notes = {row * len(parts) + k: note for k, own in enumerate(remarks) for row, note in own.items()}
    key = _key(next(iter(parts.values())), "odds ratio for the row's class against the rest", steps[0], most)
    return joined([paragraphs(key), long_table("features", _hint(columns), columns, notes)])


def _cells(column: dict[str, Any]) -> list[str]:
    return list(cells.split("|") if isinstance(cells := column["cells"], str) else cells)


def _hint(columns: list[dict[str, Any]]) -> str:
    placed = any(each["kind"] == "locus" for each in columns)
    return f"Search, as in: {'TP53, or chr7:5000000-6000000' if placed else 'TP53, EGFR, MYC'}"


def _features(
    result: Analysis, numbers: Numbers, most: int
) -> tuple[list[dict[str, Any]], dict[int, tuple[str, str]], list[str]]:
    """The columns, the remarks, and the steps that effects are given for."""
    family, features, marginal = result.study.family, result.study.features, result.alone()
    signals, candidates = (member_rows(result, sets) for sets in (result.signals(), result.candidates()))
    hits = result.ranked().loc[lambda rows: rows[["q_value", "p_holm"]].min(axis=1) <= ALPHA]
    alone_first = np.argsort(marginal["p_value"].to_numpy(), kind="stable")
    order = pd.unique(
        np.concatenate([*signals, *candidates, result.table.index.get_indexer(hits.index), alone_first])
    )
    order = order[:most]
    table, marginal, positions = result.table.iloc[order], marginal.iloc[order], result.requested[order]
    sd: Floats = features.feature_sd[positions]
    given, alone = (
        effects_of(rows.assign(binary=features.binary[positions]), sd, family) for rows in (table, marginal)
    )
    per = [step if estimate else "" for step, estimate in zip(alone.per, alone.estimate, strict=True)]
    steps = [step for step in _STEPS if step in per] or ["unit"]

    columns = [column("Feature", [str(name) for name in table.index], "name")]
    for title, cells in loci(features.annotation.iloc[positions]).items():
        columns.append(
            column(title, cells, {"Symbol": "name", LOCUS: "locus", "Chromosome": "locus"}.get(title, "text"))
        )
    columns += [column("Per", per, "text")] * (len(steps) > 1)
    heading = effect_name(family).capitalize() + (f" per {steps[0]}" if len(steps) == 1 else "")
    heading += f" [{level_text(result.level)} interval]"
    for group, rows, effects, tests in (
        (_GIVEN, table, given, {"p": "p_value", _family_wise(result): "p_holm", "q": "q_value"}),
        (_ALONE, marginal, alone, {"p": "p_value", "q": "q_value"}),
    ):
        columns.append(column(heading, _intervals(effects), "interval", group))
        columns += [
            column(title, p_texts(rows[name]), group=group)
            for title, name in tests.items()
            if rows[name].count()
        ]
    listed = ([pd.Index(order).get_indexer(rows) for rows in sets] for sets in (signals, candidates))
    return columns, _notes(table, numbers, *listed), steps


def _family_wise(result: Analysis) -> str:
    return "Holm p" if result.done.adjustment == "holm" else "Adjusted p"


def _intervals(effects: Effects) -> list[str]:
    return [" ".join(cell) if cell[0] else "" for cell in zip(*effects[:3], strict=True)]


def _key(result: Analysis, effect: str, steps: list[str], most: int) -> list[str]:
    ratio = result.study.family.ratio
    held = ["the covariates"] * bool(result.study.covariates) + [
        "the samples' relatedness"
    ] * result.shows_mixed
    alone = f"allows only for {' and '.join(held)}" if held else "ignores them"
    per = " or per ".join(_STEPS[step] for step in steps)
    why = " SD serves where one raw unit would say little." * ("SD" in steps)
    lines = [
        f"Each number with an interval is the {effect} per {per}; {1 if ratio else 0} means no effect.{why} "
        f"“{_GIVEN}” holds every other feature fixed, and “{_ALONE}” {alone}. Any signals, "
        "candidates and hits given all others come first, and then the smallest p-values alone.",
        f"{_family_wise(result)} ≤ 0.05 limits the chance of any false hit, and q ≤ 0.05 their share. A "
        "plain p below 0.05 is no finding: one feature in 20 gets one by chance.",
    ]
    if len(result.table) > most:
        lines.append(
            f"This page holds the leading {most:,} of {len(result.table):,} features. On the command "
            "line, --out results.csv --full writes them all."
        )
    return lines


def _notes(
    table: pd.DataFrame, numbers: Numbers, signals: list[Ints], candidates: list[Ints]
) -> dict[int, tuple[str, str]]:
    """A row that could seem to contradict the signals says why it does not."""
    status, declared = table["status"].to_numpy(), (table["p_holm"] <= ALPHA).to_numpy()
    notes = {
        row: ("", f"No test given all others: {status[row]}.")
        for row in np.flatnonzero(status != "ok").tolist()
    }
    for number, rows in zip(numbers.candidates, candidates, strict=True):
        notes |= dict.fromkeys(rows[rows >= 0].tolist(), ("", f"In candidate {number}."))
    hidden = f" “{_GIVEN}” holds its close correlates fixed, which can hide the effect or turn its sign."
    for number, rows in zip(numbers.signals, signals, strict=True):
        for row in rows[rows >= 0].tolist():
            why = "" if declared[row] else hidden if status[row] == "ok" else f" {notes[row][1]}"
            notes[row] = ("member", f"In signal {number}.{why}")
    return notes
