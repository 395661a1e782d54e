"""Put names and units back on a method's estimates."""

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.subset import STATUSES
from ..core.subset.basis import NO_MAXIMUM, NOT_CONVERGED
from ..errors import listing
from ..problem import Problem
from ..problem.from_r import with_plain_text
from ..problem.separators import separates
from .estimates import NUMBERS, Estimates
from .multiplicity import benjamini_hochberg, holm

_IN_UNITS = ("estimate", "std_error", "ci_low", "ci_high")


def feature_table(
    problem: Problem,
    columns: Ints,
    estimates: Estimates,
    tests: int | None,
    p_holm: Floats | None,
    q_value: Floats | None,
) -> pd.DataFrame:
    """One row per requested feature, in input order. See `Result` for the arguments."""
    design, requested = problem.design, problem.requested
    row_of, status = np.full(design.p, -1), np.full(design.p, "not tested", object)
    row_of[columns], status[columns] = np.arange(len(columns)), _checked_status(estimates)
    _name_separators(problem, status)
    status = design.status(status)[requested]
    rows = np.where(status == "ok", design.to_features(row_of, -1)[requested], -1)

    numbers = in_units(estimates, problem.units[columns])
    table = {name: np.append(values, np.nan)[rows] for name, values in numbers.items()}
    table["p_holm"] = holm(table["p_value"], tests) if p_holm is None else np.append(p_holm, np.nan)[rows]
    table["q_value"] = (
        benjamini_hochberg(table["p_value"], tests) if q_value is None else np.append(q_value, np.nan)[rows]
    )
    known = {field: values.array[requested] for field, values in design.annotation.items()}
    index = design.names[requested].set_names("feature")
    return with_plain_text(pd.DataFrame({**table, "status": status, **known}, index))


def _name_separators(problem: Problem, status: np.ndarray) -> None:
    """One feature that separates the outcome makes every fit that holds it fail. Blame that one alone."""
    unbounded = status == STATUSES[NO_MAXIMUM]
    failed = unbounded | (status == STATUSES[NOT_CONVERGED])
    if problem.family.linear or not failed.any():
        return
    design, covariates = problem.design, problem.covariates
    alone, wholly = separates(design.columns, problem.outcome)
    causes = [*design.names[design.features_in(np.flatnonzero(wholly))]]
    causes += [
        covariates.names[term] for term in np.flatnonzero(separates(covariates.columns, problem.outcome)[1])
    ]
    does = "orders the survival times" if problem.family.survival else "separates the outcome"
    if causes:
        status[failed] = f"no estimate beside {listing(causes, 3)}, which {does}"
    else:
        status[unbounded] = "no finite estimate: together, the terms of its model separate the outcome"
    status[failed & alone] = f"no finite estimate: it {does}"


def covariate_table(problem: Problem, estimates: Estimates) -> pd.DataFrame:
    status = _checked_status(estimates)
    numbers = in_units(estimates, problem.outcome_scale / problem.covariates.scale)
    table = {name: np.where(status == "ok", values, np.nan) for name, values in numbers.items()}
    index = pd.Index(problem.covariates.names[: len(status)], name="covariate")
    return with_plain_text(pd.DataFrame({**table, "status": status}, index))


def _checked_status(estimates: Estimates) -> np.ndarray:
    status = estimates.status.astype(object)
    status[(status == "ok") & ~np.isfinite(estimates.estimate)] = "the fit failed"
    return status


def in_units(estimates: Estimates, units: Floats) -> dict[str, Floats]:
    return {name: getattr(estimates, name) * (units if name in _IN_UNITS else 1) for name in NUMBERS}
