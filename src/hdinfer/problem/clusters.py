"""Which samples are not independent: those of a subject that the user names, and repeated entries."""

import numpy as np
import pandas as pd

from ..core.arrays import Ints
from ..core.families import Outcome
from ..core.strata import MATCHED
from ..errors import InputError, listing
from .design import Design
from .matrix import Matrix
from .repeats import joined

_MIN_CLUSTERS = 5
_SAME_OUTCOME = 0.005  # the share of variance within clusters below which their random effect cannot follow
_FEW_REPEATS = 5  # fewer can have close outcomes by chance, so only equal ones count
_IF_DISTINCT = "If they are different subjects, say so with hd.prepare(X, independent=True) or --independent."


def code_clusters(
    given: np.ndarray | None, design: Design, matrix: Matrix, outcome: Outcome, notes: list[str]
) -> tuple[Ints | None, str | None]:
    """Each sample's cluster and, if repeats are the only reason for clusters, a sentence that names them."""
    codes = np.arange(design.n) if given is None else _subject_codes(given[design.rows])
    # A cluster for each sample declares them all independent.
    declared = matrix.independent or (given is not None and codes.max() + 1 == design.n)
    named = None
    if not declared and (repeats := design.repeats) is not None and not _expected(repeats, outcome):
        named, first = (
            _name_repeats(repeats, design, matrix),
            np.unique(repeats, return_index=True)[1][repeats],
        )
        if (codes != codes[first]).any():
            codes = joined(int(codes.max()) + 1, codes, codes[first])[codes]
            action = "Each set is treated as one cluster." if given is None else "Their clusters were merged."
            notes.append(f"{named} {action} {_IF_DISTINCT}")
        _check_clusters_can_mend(named, codes, outcome)
    elif given is None:
        return None, None
    notes.append(f"The samples come from {codes.max() + 1:,} clusters.")
    return codes, named if given is None else None


def _expected(repeats: Ints, outcome: Outcome) -> bool:
    """Whether the repeated rows lie in one matched set, or are one subject's start-stop rows.

    Several events of one subject are not independent, so those rows need a cluster like any other repeats.
    """
    stratum, first = outcome.stratum, np.unique(repeats, return_index=True)[1][repeats]
    if (
        np.all(
            (stratum == stratum[first])
            & ((np.bincount(stratum)[stratum] <= MATCHED) | (np.bincount(repeats)[repeats] == 1))
        )
        and stratum.any()
    ):
        return True
    if len(outcome.entry) == 0 or np.bincount(repeats, outcome.y).max() > 1:
        return False
    order = np.lexsort((outcome.entry, repeats))
    same = np.diff(repeats[order]) == 0
    return bool(np.all(outcome.entry[order][1:][same] >= outcome.time[order][:-1][same]))


def refuse_repeats_in(design: Design, matrix: Matrix, reason: str) -> None:
    """For an analysis that has no outcome, and so no `Problem`."""
    if not matrix.independent and (repeats := design.repeats) is not None:
        raise repeats_error(_name_repeats(repeats, design, matrix), reason)


def repeats_error(named: str, reason: str) -> InputError:
    return InputError(f"{named} {reason} Keep one entry of each sample. {_IF_DISTINCT}")


def _subject_codes(values: np.ndarray) -> Ints:
    codes, subjects = pd.factorize(values)
    if len(subjects) < _MIN_CLUSTERS:
        raise InputError(
            f"clusters has only {len(subjects)} subjects, too few to estimate their variation. "
            "Pass a grouping with so few levels as a covariate."
        )
    return np.asarray(codes, np.int64)


def _check_clusters_can_mend(named: str, codes: Ints, outcome: Outcome) -> None:
    sizes = np.bincount(codes)
    if len(sizes) < _MIN_CLUSTERS:
        raise repeats_error(named, f"That leaves only {len(sizes)} independent samples.")
    if not outcome.least_squares:
        return
    # The linear model learns the noise from differences within clusters too, and copies have none.
    surplus = len(codes) - len(sizes)
    within = np.sum((outcome.y - (np.bincount(codes, outcome.y) / sizes)[codes]) ** 2) / surplus
    if within < (_SAME_OUTCOME if surplus >= _FEW_REPEATS else 1e-20):
        raise repeats_error(named, "Their outcomes agree too, which would make the noise look too small.")


def _name_repeats(repeats: Ints, design: Design, matrix: Matrix) -> str:
    places = np.flatnonzero(np.bincount(repeats)[repeats] > 1)
    places = places[np.argsort(design.rows[places])]
    sets: dict[int, list[object]] = {}
    for code, name in zip(repeats[places], matrix.samples[design.rows[places]], strict=True):
        sets.setdefault(code, []).append(name)
    shown = listing([f"({listing(names)})" for names in sets.values()], 10)
    return f"These samples have the same or nearly the same features, as if entered more than once: {shown}."
