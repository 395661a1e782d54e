"""Code the outcome of the samples in use, with what belongs to its likelihood."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.families import Outcome
from ..core.strata import centred
from ..errors import InputError
from ..families import Family
from .cautions import far_values
from .classes import code_classes, code_events, code_ranks, competing_causes
from .covariates import root_mean_square
from .matched import check_set_weights
from .outcome import as_numbers, check_counts, check_entry, check_is_quantity, check_times
from .weights import relative_weights


class Response(NamedTuple):
    outcome: Outcome
    mean: float = 0.0  # the centre and the scale that a quantity has lost
    scale: float = 1.0
    classes: tuple[str, str] | None = None
    levels: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    stratum_means: tuple[float, ...] = ()


def code_response(
    family: Family,
    y: Any,
    response: Any,
    time: np.ndarray | None,
    event_level: Any,
    given: dict[str, np.ndarray],
    ids: pd.Index,
    notes: list[str],
) -> Response:
    """`y` is the user's own object, and `given` holds the other per-sample options by name."""
    stratum = pd.factorize(given["strata"])[0] if "strata" in given else np.zeros(len(ids), np.int64)
    parts: dict[str, Any] = {"stratum": stratum}
    facts: dict[str, Any] = {}
    if time is not None:
        values, note = code_events(response, getattr(y[1], "name", None), event_level)
        facts["competing"], parts["time"] = (
            competing_causes(response, event_level),
            as_numbers(time, "time", ids),
        )
        check_times(parts["time"], ids)
        notes += [note, *far_values("The time", parts["time"], ids)]
    elif (response == response[0]).all():
        raise InputError(f"y is constant: every sample has {response[0]}. Choose an outcome that varies.")
    elif family.binary:
        values, classes = code_classes(response, event_level)
        facts["classes"] = classes
        notes.append(f"The event is y = {classes[1]}, against {classes[0]}.")
    elif family.ordered:
        values, levels = code_ranks(response)
        facts["levels"], shown = levels, levels if len(levels) <= 10 else (*levels[:2], "...", levels[-1])
        notes.append(f"The levels are {' < '.join(shown)}. A positive effect raises the level.")
    else:
        values, facts["mean"], facts["scale"] = _code_quantity(response, family, stratum, ids, notes)
        facts["stratum_means"] = tuple(
            np.bincount(stratum, np.asarray(response, float)) / np.bincount(stratum)
        )
    if "entry" in given:
        parts["entry"] = as_numbers(given["entry"], "entry", ids)
        parts["time"], parts["entry"] = np.split(_tied(np.r_[parts["time"], parts["entry"]]), 2)
        check_entry(parts["entry"], parts["time"], ids)
    elif time is not None:
        parts["time"] = _tied(parts["time"])
    if "offset" in given:
        parts["offset"] = _as_offset(given["offset"], ids)
    if "weights" in given:
        parts["weights"] = relative_weights(given["weights"], ids, notes)
        if parts["weights"] is not None and (family.binary or family.ordered) and stratum.any():
            check_set_weights(parts["weights"], stratum)
    return Response(Outcome.of(family, values, **parts), **facts)


def _code_quantity(
    response: Any, family: Family, stratum: Ints, ids: pd.Index, notes: list[str]
) -> tuple[Floats, float, float]:
    """The values, and the centre and the scale that they have lost."""
    check_is_quantity(response)
    numbers = as_numbers(np.asarray(response), "y", ids)
    notes += far_values("y", numbers, ids)
    if family.counts:
        check_counts(numbers, ids)
        return numbers, 0.0, 1.0
    rest = (
        centred((numbers - numbers.mean())[None], stratum)[0] if stratum.any() else numbers - numbers.mean()
    )
    if (scale := float(root_mean_square(rest))) == 0:
        raise InputError(
            "y is the same for all the samples of a stratum, so the strata determine it. Leave them out."
        )
    return rest / scale, float(numbers.mean()), scale


def _tied(times: Floats) -> Floats:
    """Times that differ by rounding error become equal, as in R's coxph. Each is judged on its own scale."""
    distinct, places = np.unique(times, return_inverse=True)
    apart = np.r_[True, np.diff(distinct) > np.sqrt(np.finfo(float).eps) * np.abs(distinct[1:])]
    return np.asarray(distinct[apart][np.cumsum(apart)[places] - 1])


def _as_offset(values: np.ndarray, ids: pd.Index) -> Floats:
    offset = as_numbers(values, "offset", ids)
    if np.ptp(offset) > 50:
        raise InputError(f"offset spans {np.ptp(offset):g} on the log scale. Pass the log of the exposure.")
    return offset - offset.mean()  # the intercept takes up the mean
