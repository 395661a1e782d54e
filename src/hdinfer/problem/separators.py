"""Find the columns that separate the outcome on their own, so that a plain fit has no finite estimate."""

from itertools import pairwise

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.blocks import cached_spans
from ..core.families import Outcome

_TIED = 1e-9  # between standardised values


def separates(columns: Floats, outcome: Outcome) -> tuple[Bools, Bools]:
    """Which do so with ties allowed, and which without: only those spoil every model that holds them."""
    margin = np.empty(len(columns))
    for span in cached_spans(len(columns), len(outcome.y)):
        margin[span] = np.maximum(_margin(columns[span], outcome), _margin(-columns[span], outcome))
    return margin > -_TIED, margin > _TIED


def _margin(columns: Floats, outcome: Outcome) -> Floats:
    """The least by which an event's value exceeds those of the samples that it is compared with."""
    if outcome.family.ordered:
        levels = [columns[:, outcome.y == level] for level in np.unique(outcome.y)]
        return np.asarray(np.min([b.min(axis=1) - a.max(axis=1) for a, b in pairwise(levels)], axis=0))
    events = outcome.y > 0
    if outcome.family.binary and outcome.sets is not None:
        sets = outcome.sets
        values, firsts = columns[:, sets.members.items], sets.members.starts[:-1]
        cases = events[sets.members.items]
        lowest = np.minimum.reduceat(np.where(cases, values, np.inf), firsts, axis=1)
        return np.asarray(
            np.min(lowest - np.maximum.reduceat(np.where(cases, -np.inf, values), firsts, axis=1), axis=1)
        )
    if not outcome.family.survival:
        rivals = columns[:, ~events] if outcome.family.binary else columns
        return np.asarray(columns[:, events].min(axis=1) - rivals.max(axis=1))
    # In `order` each event's risk set comes before it, so a running maximum gives its highest rival.
    margin, order = np.full(len(columns), np.inf), outcome.risk_sets.order
    for members in np.split(order, np.flatnonzero(np.diff(outcome.stratum[order])) + 1):
        lead = columns[:, members[1:]] - np.maximum.accumulate(columns[:, members], axis=1)[:, :-1]
        tied = (np.diff(outcome.time[members]) == 0) & events[members[:-1]]
        lead[:, tied] = -np.abs(lead[:, tied])  # events at one time are each other's rivals
        margin = np.minimum(margin, lead[:, events[members[1:]]].min(axis=1, initial=np.inf))
    return margin
