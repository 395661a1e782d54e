"""Decide the family and code the outcome as numbers."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..errors import InputError, check_choice, listing, nearest
from ..families import BINOMIAL, COX, FAMILIES, GAUSSIAN, Family
from .spelling import spelt

# Where two levels are words, these tell which is the event. Otherwise it is the later in sort order.
_EVENT_WORDS = {
    *("affected", "cancer", "case", "cases", "dead", "death", "deceased", "died", "disease", "diseased"),
    *("event", "patient", "pos", "positive", "relapse", "responder", "true", "tumor", "tumour", "y", "yes"),
}
_REFERENCE_WORDS = {
    *("alive", "benign", "censored", "control", "controls", "ctrl", "false", "healthy", "living", "n"),
    *("neg", "negative", "no", "none", "non-responder", "nonresponder", "normal", "unaffected"),
}


def choose_family(family: str | None, y: np.ndarray, paired: bool) -> Family:
    if family is None:
        return COX if paired else BINOMIAL if len(pd.unique(y)) == 2 else GAUSSIAN
    check_choice("family", family, FAMILIES)
    if paired and not FAMILIES[family].survival:
        raise InputError(f"A (time, event) outcome needs the cox family, not {family}. Leave family out.")
    if FAMILIES[family].survival and not paired:
        raise InputError(f"The {family} family needs times and event flags. Pass y=(time, event).")
    return FAMILIES[family]


def as_numbers(values: np.ndarray, what: str, samples: pd.Index) -> Floats:
    if values.dtype.kind in "Mmc":
        raise InputError(f"{what} holds {values.dtype} values. Convert it to plain numbers, such as days.")
    numbers = np.asarray(values if values.dtype.kind in "fiub" else pd.to_numeric(values, "coerce"), float)
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"{what} must be a finite number, but sample {samples[bad[0]]} has '{values[bad[0]]}'. "
            "Correct the value, or leave it empty to drop the sample. A text outcome needs two classes."
        )
    return numbers


def code_classes(values: np.ndarray, what: str, event_level: Any) -> tuple[Floats, str]:
    """A two-valued variable as 0 and 1, and a note that names the event level."""
    found = pd.unique(values)  # floats keep their type, as a float32 0.1 has another spelling once widened
    levels = sorted(found if found.dtype.kind == "f" else found.tolist(), key=_event_rank)
    if len(levels) != 2:
        raise InputError(f"{what} must have two classes, but has {listing(levels)}. Recode it to two.")
    if event_level is not None:
        chosen = [level for level in levels if level == event_level or spelt(level) == spelt(event_level)]
        if not chosen:
            raise InputError(f"{what} has no level {event_level!r}. {nearest(event_level, levels)}")
        levels.sort(key=lambda level: level in chosen)
    note = f"The event is {what} = {spelt(levels[1])}, against {spelt(levels[0])}."
    return np.asarray(values == levels[1], float), note


def code_events(values: np.ndarray, event_level: Any) -> tuple[Floats, str]:
    """The event flags of a survival outcome. Unlike classes, they may all be events."""
    levels = pd.unique(values).tolist()
    if len(levels) > 1:
        return code_classes(values, "event", event_level)
    only = spelt(levels[0]).casefold()
    if only in ({"1", *_EVENT_WORDS} if event_level is None else {spelt(event_level).casefold()}):
        return np.ones(len(values)), "No sample is censored."
    raise InputError(f"No sample has an event: every flag is {levels[0]}. Code events as 1, censoring as 0.")


def check_times(time: Floats, samples: pd.Index) -> None:
    if len(negative := samples[time < 0]):
        raise InputError(f"The time is negative in sample {listing(negative)}. Times must be 0 or more.")


def check_counts(y: Floats, samples: pd.Index) -> None:
    if len(bad := np.flatnonzero((y < 0) | (y != np.round(y)))):
        raise InputError(
            f"The poisson family needs counts, but sample {samples[bad[0]]} has the negative or fractional "
            f"value {y[bad[0]]:g}. Give whole counts, with an offset for rates, or use the gaussian family."
        )


def _event_rank(level: Any) -> tuple[float, str]:
    if not isinstance(level, str):
        return (float(level), "") if hasattr(level, "__float__") else (0, str(level))
    word = level.strip().casefold()
    return (word in _EVENT_WORDS) - (word in _REFERENCE_WORDS), word
