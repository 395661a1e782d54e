"""Make a `Problem` of the user's inputs."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import InputError
from ..families import Family, FamilyName
from .cautions import hidden_features
from .checks import check_covariates_leave_something, check_outcome_is_absent, check_room, check_sample_count
from .classes import check_follow_up
from .clusters import code_clusters
from .covariates import code_covariates
from .curves import follows, with_further_terms
from .depth import DEPTH, MEAN, TOTAL
from .design import Design, standardise, within_strata
from .from_r import from_surv
from .interaction import Interactions, Modifier, code_modifier, with_interactions
from .kinship import read_kinship
from .matched import WITHIN_SETS, cohort_names, leave_out_idle, matching_clusters, matching_covariate
from .matrix import as_matrix
from .outcome import (
    check_family_options,
    choose_family,
    without_plink_zeros,
)
from .problem import Origin, Problem
from .raw_values import check_codes, untransformed
from .records import by_record
from .response import code_response
from .sample_order import order_equals
from .samples import Samples, plain
from .spelling import spelt
from .weights import calibrated, read_weights


class Abilities(NamedTuple):
    """Of the method that the problem is for."""

    curves: bool = True  # whether it should adjust for covariates flexibly
    strata: bool = True  # whether it takes them in every family
    tests: bool = True  # whether it has any, which need room and no feature that is the outcome


_EVERYTHING = Abilities()


def build_design(X: Any, memory: int | str | None = None) -> Design:
    """The design of an analysis that has no outcome."""
    matrix = as_matrix(X)
    check_sample_count(len(matrix.samples), [])
    return standardise(matrix, np.arange(len(matrix.samples)), memory)


def build_problem(
    X: Any,
    y: Any,
    designs: dict[bytes, Design] | None = None,
    able: Abilities = _EVERYTHING,
    *,
    family: FamilyName | None = None,
    event_level: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    entry: Any = None,
    weights: Any = None,
    interact: Any = None,
    kinship: Any = None,
    features: Any = None,
    memory: int | str | None = None,
) -> Problem:
    """The keywords are every method's data options. Outcomes of one X share their `designs`."""
    matrix = as_matrix(X)
    named = {"clusters": clusters, "strata": strata, "offset": offset, "entry": entry}
    if clusters is not None:
        others = {"covariates": covariates, "weights": weights, "interact": interact, "kinship": kinship}
        matrix, y, every = by_record(matrix, y, named | others)
        named, (covariates, weights, interact, kinship) = (
            {key: every[key] for key in named},
            map(every.get, others),
        )
    samples = Samples(matrix)
    y, named["entry"] = from_surv(y, named["entry"], samples.notes)
    genotypes = "allele" in samples.matrix.known()
    time, response = _outcome_parts(without_plink_zeros(y, family, genotypes, samples.notes), samples)
    covariate_table = {} if covariates is None else samples.table(covariates, "covariates")
    given = {what: samples.vector(values, what) for what, values in named.items() if values is not None}
    arm = None if interact is None else samples.column(interact, "interact")
    if weights is not None:
        given["weights"] = read_weights(weights, samples)
    if kinship is not None:
        kinship = read_kinship(kinship, samples)
        samples.matrix = replace(samples.matrix, independent=True)  # it says who is alike
        samples.notes.append("The background follows the given kinship.")
    check_sample_count(len(samples.rows), samples.notes)
    chosen = choose_family(
        family, response[samples.rows], time is not None, samples.matrix.samples[samples.rows]
    )
    quantities = {"y" if time is None else "The time": response if time is None else time, "interact": arm}
    quantities |= {f"The covariate {name}": values for name, values in covariate_table.items()}
    check_codes(quantities, samples.matrix, samples.rows)
    check_family_options(chosen, offset=offset, entry=named["entry"], event_level=event_level)

    if "strata" not in given:
        _notice_sets(given, covariate_table, response if time is None else time, chosen, samples, able)
    if "strata" in given:
        leave_out_idle(given["strata"], response, chosen, samples)
        check_sample_count(len(samples.rows), samples.notes)

    designs = {} if designs is None else designs
    key = samples.complete.tobytes() + bytes(["strata" in given])
    if key not in designs:  # threads may race here
        designs.setdefault(key, _design(samples, given.get("strata"), arm, _own_name(interact), able, memory))
    design = designs[key]
    if arm is None and design.runs[-1] + 1 < design.n:
        variables = response, *([] if time is None else [time]), *covariate_table.values(), *given.values()
        order = order_equals(design.runs, [np.asarray(values)[design.rows] for values in variables])
        design = replace(design, rows=design.rows[order])
    base = getattr(design, "base", design)
    rows, ids = design.rows, samples.matrix.samples[design.rows]
    notes = [] if family else [f"The family was taken to be {chosen}, from the outcome."]
    times = None if time is None else time[rows]
    used = {what: values[rows] for what, values in given.items()}
    coded = code_response(chosen, y, response[rows], times, event_level, used, ids, notes)
    if isinstance(design, Interactions):
        values = code_modifier(arm[rows], design.modifier.name, ids)[0]  # type: ignore[index]
        covariate_table = _holding(
            covariate_table, design.modifier, values, rows, len(samples.complete), notes
        )
    terms = code_covariates(covariate_table, rows, ids, coded.outcome.stratum)
    if (depth := samples.matrix.depth) is not None and follows(
        coded.outcome, depth[TOTAL].to_numpy()[rows], terms
    ):
        notes.append(
            "The samples' totals follow the outcome, so their depth, the mean log count, is a covariate."
        )
        terms = code_covariates(
            covariate_table | {DEPTH: depth[MEAN].to_numpy()}, rows, ids, coded.outcome.stratum
        )
    if able.tests:
        check_room(coded.outcome, terms)
        check_outcome_is_absent(coded.outcome, base, terms)
        check_covariates_leave_something(coded.outcome, terms)
    terms = with_further_terms(terms, coded.outcome, getattr(design, "variable", None), able.curves)
    requested = np.arange(len(design.names)) if features is None else np.unique(design.locate(features))
    if len(requested) == 0:
        raise InputError("features is empty. Name at least one feature, or leave it out to test them all.")
    groups, repeats = code_clusters(given.get("clusters"), base, samples.matrix, coded.outcome, notes)
    notes += samples.notes + terms.notes + untransformed(samples.matrix, rows)
    notes += hidden_features(base, samples.matrix, coded.outcome, terms.columns)
    cohorts = cohort_names(used["strata"]) if "strata" in used else ()
    origin = Origin(
        outcome=_own_name(y if time is None else y[0]),
        event_flag=None if time is None else _own_name(y[1]),
        outcome_mean=coded.mean,
        offset_mean=float(np.mean(used["offset"].astype(float))) if "offset" in used else 0.0,
        cohort_means=coded.stratum_means[: len(cohorts)],
        left_out=len(samples.complete) - design.n + samples.matrix.unmatched,
        preparation=samples.matrix.preparation,
        levels=coded.levels,
        competing=coded.competing,
        event_level=None if time is None or event_level is None else spelt(event_level),
        cause=(str(event_level) if any(map(str.isalpha, str(event_level))) else f"event {event_level}")
        * bool(coded.competing),
        cohorts=cohorts,
    )
    name = getattr(y, "name", None) or "y"
    outcome = calibrated(
        coded.outcome, np.vstack([np.ones((int(coded.outcome.intercept), design.n)), terms.columns])
    )
    return Problem(
        design,
        outcome,
        coded.scale,
        name,
        terms,
        groups,
        requested,
        notes,
        repeats,
        coded.classes,
        origin,
        kinship,
    )


def _notice_sets(
    given: dict[str, np.ndarray],
    covariates: dict[str, Any],
    outcome: Any,
    family: Family,
    samples: Samples,
    able: Abilities,
) -> None:
    """Move matched sets to the strata. A linear model can hold them as a covariate too, only more slowly."""
    name = matching_covariate(covariates, samples.rows) if able.strata or not family.linear else None
    if name is not None:
        given["strata"], what = np.asarray(covariates.pop(name)), f"The levels of the covariate {name}"
    elif (
        "clusters" in given
        and "entry" not in given
        and matching_clusters(given["clusters"], outcome, family, samples, able.strata)
    ):
        given["strata"], what = given.pop("clusters"), "The clusters"
    else:
        return
    if not able.strata and not family.survival:
        raise InputError(f"{what} are matched sets, which this method has no form for. {WITHIN_SETS}")
    samples.notes.append(f"{what} are matched sets, so they were taken as strata.")


def _design(
    samples: Samples,
    strata: np.ndarray | None,
    arm: Any,
    name: str | None,
    able: Abilities,
    memory: int | str | None,
) -> Design:
    if arm is None and strata is not None:
        return within_strata(samples.matrix, samples.rows, strata, memory)
    plain = standardise(samples.matrix, samples.rows, memory)
    if arm is None:
        return plain
    stratum = np.zeros(plain.n, np.int64) if strata is None else pd.factorize(strata[plain.rows])[0]
    modifier = code_modifier(arm[plain.rows], name or "interact", samples.matrix.samples[plain.rows])
    return with_interactions(plain, *modifier, stratum, able.curves, memory)


def _holding(
    covariates: dict[str, Any], modifier: Modifier, values: Floats, rows: Ints, count: int, notes: list[str]
) -> dict[str, Any]:
    """The covariates with the modifier first, in place of any of its name."""
    per = f"{modifier.arms[1]} less that in {modifier.arms[0]}" if modifier.arms else None
    notes.append(
        f"Each estimate is an interaction with {modifier.name}, given the main effects: "
        + (
            f"the feature's slope in {per}."
            if per
            else f"the change in its slope per unit of {modifier.name}."
        )
    )
    column = np.full(count, np.nan)
    column[rows] = values
    return {modifier.name: column} | {
        name: each for name, each in covariates.items() if name != modifier.name
    }


def _own_name(values: Any) -> str | None:
    name = values.columns[0] if isinstance(values, pd.DataFrame) else getattr(values, "name", None)
    return None if name in (None, "") else str(name)


def _outcome_parts(y: Any, samples: Samples) -> tuple[np.ndarray | None, Any]:
    """The times, if this is a survival outcome, and the response or the event flags."""
    if isinstance(y, tuple | list) and len(y) == 2 and np.ndim(y[0]) > 0:
        time, flags = samples.vector(y[0], "time"), samples.column(y[1], "event")
        check_follow_up(time, np.asarray(flags))
        return time, flags
    parts = [plain(values) for values in samples.table(y, "y").values()]
    if len(parts) != 1:
        raise InputError(
            f"y has {len(parts)} columns. Give one outcome, a survival outcome as the pair (time, event), "
            "or several outcomes to hd.mnr_many."
        )
    return None, parts[0]
