"""Which of two levels is the event, in a binary outcome or in a survival flag."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats
from ..errors import InputError, listing, nearest
from .samples import plain
from .spelling import spelt

# Words that say whether a survival time ended in the event.
_HAPPENED = {"dead", "death", "deceased", "died", "event", "relapse", "true", "y", "yes"}
_NOT_YET = {"alive", "censored", "false", "living", "n", "no", "no event", "none"}
# Between two classes these choose a customary direction. Either is right, as the result names it.
_CASES = _HAPPENED | {
    *("affected", "cancer", "case", "cases", "disease", "diseased", "patient", "pos", "positive"),
    *("responder", "tumor", "tumour"),
}
_CONTROLS = _NOT_YET | {
    *("benign", "control", "controls", "ctrl", "healthy", "neg", "negative", "non-responder"),
    *("nonresponder", "normal", "unaffected"),
    *(
        "baseline",
        "before",
        "dmso",
        "mock",
        "placebo",
        "pre",
        "reference",
        "sham",
        "soc",
        "standard",
        "standard care",
    ),
    *("standard of care", "unexposed", "untreated", "usual care", "vehicle", "wild type", "wildtype", "wt"),
}
_YES_OR_NO = {"0", "1", "2", "false", "n", "no", "true", "y", "yes"}
# Under these names a 1 may be the good outcome. "survival_status" is not among them.
_NAMES_CENSORING = re.compile(
    r"censor|(?<![a-z])(is)?(cens|cnsr|alive|living|survive[ds]?|survivors?)(?![a-z])"
    r"|(free|survival|remission)[^a-z]*$"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBERED = re.compile(r"([01]) ?: ?(.+)")  # cBioPortal's "1:DECEASED"
_MOST_CLASSES, _FEWEST_IN_CLASS = 50, 3
_NAME_THE_EVENT = "Name the level that marks the event, with event_level= or --event-level."
_LEAVE_OUT = "If they are truly unknown, remove those samples."


class SeveralClasses(InputError):
    """An outcome of three or more classes. A method that can take each against the rest catches this."""

    levels: tuple[Any, ...] = ()


def code_classes(values: Any, event_level: Any) -> tuple[Floats, tuple[str, str]]:
    """A two-valued outcome as 0 and 1, and the names of the reference and the event."""
    if len(levels := _levels(values)) > 2:
        if event_level is None:
            raise _several_classes(values, levels)
        event = _with_last(levels, event_level, "y")[-1]
        return np.asarray(values == event, float), ("the rest", spelt(event))
    if event_level is not None:
        levels = _with_last(levels, event_level, "y")
    elif not _is_ordered(values):
        levels.sort(key=_customary_rank)
    return np.asarray(values == levels[1], float), (spelt(levels[0]), spelt(levels[1]))


def _several_classes(values: Any, levels: list[Any]) -> InputError:
    if not isinstance(values, pd.Categorical):
        levels = sorted(levels, key=spelt)
    what = f"y has {len(levels):,} classes ({listing([*map(spelt, levels)])})"
    if values.dtype.kind in "fiub":
        return InputError(f"{what}, and the binomial family takes two. For classes, make it categorical.")
    rare = [spelt(level) for level in levels if np.count_nonzero(values == level) < _FEWEST_IN_CLASS]
    if rare or len(levels) > _MOST_CLASSES:
        return InputError(
            f"{what}. Give at most {_MOST_CLASSES} classes of at least {_FEWEST_IN_CLASS} samples"
            + (f", which {listing(rare)} lacks" if rare else "")
            + ". Merge rare classes, name one that means missing with --missing-code, or give a quantity "
            "as numbers."
        )
    error = SeveralClasses(
        f"{what}, and this needs two classes. Compare one with the rest by event_level= or --event-level, or "
        "all of them by hd.mnr."
    )
    error.levels = tuple(levels)
    return error


def code_ranks(values: Any) -> tuple[Floats, tuple[str, ...]]:
    """An ordered outcome as 0, 1, 2, ..., and the names of its levels."""
    levels = _levels(values)
    if not _is_ordered(values):
        numbers = np.asarray(pd.to_numeric(np.array(levels, object), "coerce"), float)
        if not np.isfinite(numbers).all():
            raise InputError(
                f"The levels of y ({listing([*map(spelt, levels)])}) have no certain order. Give it with "
                "pd.Categorical(y, [lowest, ..., highest], ordered=True) or --order."
            )
        levels = [levels[place] for place in np.argsort(numbers)]
    return np.asarray(pd.Index(levels).get_indexer(np.asarray(values)), float), tuple(map(spelt, levels))


def in_order(values: pd.Series, order: list[str]) -> pd.Series:
    """As an ordered categorical, with the levels as a command line spells them."""
    words = values.astype(object).map(spelt, na_action="ignore")
    if unknown := sorted(set(words.dropna()).difference(order)):
        raise InputError(f"--order lacks {listing(unknown)}, which {values.name} holds. List every level.")
    return words.astype(pd.CategoricalDtype(order, ordered=True))


def competing_causes(values: Any, event_level: Any) -> tuple[str, ...]:
    """The flags that count as censored, if there are several."""
    levels = _levels(values)
    return tuple(sorted(map(spelt, _with_last(levels, event_level, "event")[:-1]))) if len(levels) > 2 else ()


def code_events(values: Any, name: object, event_level: Any) -> tuple[Floats, str]:
    """The flags of a survival outcome, and a note. Unlike classes, they may all be events."""
    if len(found := _levels(values)) == 1:
        only = _word(found[0])
        if not (_happened(only) if event_level is None else only == _word(event_level)):
            raise InputError(
                f"No sample has an event: every flag is {found[0]}. Code events as 1 and censoring as 0. "
                "Or, if that is the event, say so with event_level= or --event-level."
            )
        if event_level is None:
            _check_name(name, [only])
        return np.ones(len(values)), "No sample is censored."
    if len(found) > 2 and event_level is None:
        raise InputError(
            f"event must have two classes, but has {listing([*map(spelt, found)])}. For competing risks, "
            "name the cause with event_level= or --event-level. Name a level that means missing with "
            "--missing-code."
        )
    if event_level is None:
        event_level = _certain_event(found, name, _is_ordered(values))
    *others, event = _with_last(found, event_level, "event")
    note = f"The event is event = {spelt(event)}, against {listing(sorted(map(spelt, others)), 10)}."
    if len(others) > 1:
        note += " Those count as censored, so the hazards are specific to this cause."
    return np.asarray(values == event, float), note


def check_follow_up(time: np.ndarray, flags: np.ndarray) -> None:
    """Leaving out the incomplete samples must not leave out the censored ones, or the events."""
    timed, flagged = ~pd.isna(time), ~pd.isna(flags)
    kept = _levels(flags[timed & flagged])
    if len(kept) == 1 and (blank := np.count_nonzero(timed & ~flagged)):
        raise InputError(
            f"The event flag is {spelt(kept[0])} or missing, so the {blank:,} samples without one would be "
            f"left out. If an empty flag means censored, code events as 1 and censoring as 0. {_LEAVE_OUT}"
        )
    if not kept or timed[flagged].all():
        return
    for level in _levels(flags[flagged & ~timed]):
        own: Bools = np.zeros(len(flags), bool)
        own[flagged] = flags[flagged] == level
        others, lost = flagged & ~own, np.count_nonzero(own & ~timed)
        if level in kept:
            share = lost / own.sum()
            uneven = others.any() and lost >= 5 and share > max(0.5, 4 * np.mean(~timed[others]))
        else:  # beside two levels that have times, a third that has none stands for "not reported"
            uneven = len(kept) == 1
        if uneven:
            raise InputError(
                f"The time is missing in {lost:,} of the {own.sum():,} samples whose event flag is "
                f"{spelt(level)}, as days_to_death is for censored patients, and leaving them out would bias "
                "the model. Name the censored samples' times with --censor-time, or fill them in, as in "
                f"days_to_death.fillna(days_to_last_follow_up). {_LEAVE_OUT}"
            )


def with_censoring_times(
    time: pd.Series, follow_up: pd.Series, flags: pd.Series, event_level: Any
) -> pd.Series:
    """Fill the censored samples' gaps. An event's stays, since the last visit is not when it happened."""
    usable = flags.notna() & (time.notna() | follow_up.notna())
    censored = usable.copy()
    if usable.any():
        censored[usable] = code_events(plain(flags[usable].array), flags.name, event_level)[0] == 0
    return time.mask(censored & time.isna(), follow_up)


def _certain_event(levels: list[Any], name: object, ordered: bool) -> Any:
    """A wrong choice is no change of sign but another model, so the alphabet has no say."""
    words = [_word(level) for level in levels]
    _check_name(name, words)
    meanings = [word == "2" for word in words] if set(words) == {"1", "2"} else [*map(_happened, words)]
    if "censored" in words and None in meanings:
        meanings = [word != "censored" for word in words]
    if ordered and meanings != [True, False]:
        return levels[1]
    if not ordered and set(meanings) == {True, False}:
        return levels[meanings.index(True)]
    raise InputError(
        f"The event flag is {spelt(levels[0])} or {spelt(levels[1])}, and it is not certain which of them "
        f"means censored. {_NAME_THE_EVENT}"
    )


def _check_name(name: object, words: list[str]) -> None:
    if set(words) <= _YES_OR_NO and _NAMES_CENSORING.search(_WORD_START.sub(" ", str(name)).casefold()):
        raise InputError(
            f"The event flag is called {name}, so {max(words)} could mean censored. {_NAME_THE_EVENT}"
        )


def _happened(word: str) -> bool | None:
    parts = set(numbered.groups()) if (numbered := _NUMBERED.fullmatch(word)) else {word}
    yes, no = bool(parts & {"1", *_HAPPENED}), bool(parts & {"0", *_NOT_YET})
    return None if yes == no else yes


def _word(level: Any) -> str:
    return spelt(level).strip().casefold()


def _is_ordered(values: Any) -> bool:
    return isinstance(values, pd.Categorical) and bool(values.ordered)


def _levels(values: Any) -> list[Any]:
    """Those that occur, in their declared order if they have one."""
    if isinstance(values, pd.Categorical):
        return list(values.remove_unused_categories().categories)
    found = pd.unique(values)  # floats keep their type, as a float32 0.1 has another spelling once widened
    return list(found) if found.dtype.kind == "f" else found.tolist()


def _with_last(levels: list[Any], event_level: Any, what: str) -> list[Any]:
    chosen = [level for level in levels if level == event_level or spelt(level) == spelt(event_level)]
    if not chosen:
        raise InputError(f"{what} has no level {event_level!r}. {nearest(event_level, map(spelt, levels))}")
    return sorted(levels, key=lambda level: level in chosen)


def _customary_rank(level: Any) -> tuple[float, str]:
    if not isinstance(level, str):
        return (float(level), "") if hasattr(level, "__float__") else (0, str(level))
    word = _word(level)
    return (word in _CASES) - (word in _CONTROLS), word
