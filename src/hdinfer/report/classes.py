"""The report of an outcome with several classes: one answer, and each class's signals."""

from collections.abc import Mapping
from copy import copy

import numpy as np
import pandas as pd

from ..results.analysis import Analysis
from ..results.classes import joined_candidates
from ..results.overall import Overall
from ..results.rounding import counted
from .answer import candidates_answer, questions, verdict
from .groups import groups_part
from .markup import Html, bullets, joined, paragraphs, tag
from .methods import classes_paragraph, methods_section
from .page import Section, page_of
from .record import provenance, without_measurements
from .signals import candidates_section, headline, signals_section
from .table import Numbers, classes_table

_MOST_SIGNALS, _PAIRS = 3, "pairs of a class and a set"


def classes_page(
    parts: Mapping[str, Analysis],
    overall: Overall,
    notes: list[str],
    groups: pd.DataFrame | None,
) -> str:
    """The `parts` are adjusted across the classes already."""
    first, numbers = copy(next(iter(parts.values()))), _numbers(parts)
    first.tests = sum(int(part.table["p_holm"].count()) for part in parts.values())
    study, name = first.study, first.study.origin.outcome or "the class"
    sizes = ", ".join(f"{part.study.events:,} {level}" for level, part in parts.items())
    about = f"{study.samples:,} samples ({sizes}) and {counted(len(first.table), 'feature')}."
    found = {
        f"Which features mark {level}?": joined([_markers(part), candidates_answer(part, f"class-{k}")])
        for k, (level, part) in enumerate(parts.items(), 1)
    }
    sections: list[Section] = [
        (f"class-{k}", level, f"{level} against the rest", _cards(part, numbers[level]))
        for k, (level, part) in enumerate(parts.items(), 1)
    ]
    methods = methods_section(classes_paragraph(first, [*parts], groups is not None))
    sections += [
        ("groups", "Groups", "Groups", Html() if groups is None else groups_part(groups, _PAIRS, False)),
        ("features", "All features", "All features", classes_table(parts, numbers)),
        ("left-out", "Notes", "What was assumed or left out", bullets(without_measurements(notes))),
        ("methods", "Methods", "Methods, for a paper", methods),
        ("repeat", "Repeat", "To repeat the run", provenance(first)),
    ]
    head = f"{study.origin.outcome or 'Classes'}: each against the rest", "MNR, logistic regressions", about
    return page_of(head, questions({"Is there anything?": verdict(overall, name), **found}), sections)


def _markers(part: Analysis) -> Html:
    if (signals := part.signals()).empty:
        return paragraphs([f"None can be named, at {part.rate} over all the classes."])
    lines = [headline(part, signals, number) for number in range(min(len(signals), _MOST_SIGNALS))]
    more = [f"{counted(len(signals) - _MOST_SIGNALS, 'weaker signal')}, below"] * (
        len(signals) > _MOST_SIGNALS
    )
    return bullets([*(joined([tag("strong", direction), f" {rest}"]) for direction, rest in lines), *more])


def _cards(part: Analysis, numbers: Numbers) -> Html:
    cards = signals_section(part, numbers.signals), candidates_section(part, numbers.candidates)
    return joined([*cards, paragraphs(part.signal_notes, "remark")])


def _numbers(parts: Mapping[str, Analysis]) -> dict[str, Numbers]:
    lists = (
        joined_candidates({name: ask(part) for name, part in parts.items()}, "class")["class"]
        for ask in (Analysis.signals, Analysis.candidates)
    )
    owners = [each.to_numpy(object) for each in lists]
    return {
        name: Numbers(*((np.flatnonzero(each == name) + 1).tolist() for each in owners)) for name in parts
    }
