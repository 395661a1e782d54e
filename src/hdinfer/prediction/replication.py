"""Whether a fit's findings hold in a second cohort."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Lists
from ..core.subset import SubsetModel
from ..problem.from_r import with_plain_text
from ..results.estimates import Estimates
from ..results.multiplicity import holm
from ..results.overall import ALPHA
from ..results.signals import by_share
from .reference import Cohort
from .trial import outcome_problem

_KEPT = ["features", "lead", "direction", "estimate", "ci_low", "ci_high", "lead_sd", "binary"]
SECOND = ["second_estimate", "second_ci_low", "second_ci_high"]


def replicate(
    sets: pd.DataFrame, beside: pd.DataFrame, cohort: Cohort, y: Any, data: dict[str, Any], level: float
) -> pd.DataFrame:
    """Each set's likeliest member that varies in the cohort is fitted beside those of the others."""
    reference, table = cohort.reference, sets[_KEPT].copy()
    members = [_member(each, cohort) for each in (*sets.itertuples(), *beside.itertuples())]
    positions, signs = np.array(members, np.int64).reshape(-1, 2).T
    tested, numbers = np.flatnonzero(positions >= 0), np.full((len(positions), 4), np.nan)
    if len(tested) and len(sets):
        problem = outcome_problem(cohort.matrix, y, np.nan_to_num(cohort.read(positions[tested])), **data)
        design, every = problem.design, np.arange(problem.design.p)
        model = SubsetModel(problem.outcome, design.columns, problem.nuisance, clusters=problem.clusters)
        fits = Estimates.of(model.fit_each(every, Lists.of([every] * design.p), level=level), level)
        estimate, low, high, p_value = (
            design.to_features(np.where(fits.status == "ok", each, np.nan))
            for each in (fits.estimate, fits.ci_low, fits.ci_high, fits.p_value)
        )
        units = problem.outcome_scale * design.sign / np.maximum(design.feature_scale, 1e-300)
        agrees = estimate * units * signs[tested] > 0
        units /= reference.sd[positions[tested]]
        limits = np.sort([low * units, high * units], axis=0)
        numbers[tested] = np.transpose(
            [estimate * units, *limits, np.where(agrees, p_value / 2, 1 - p_value / 2)]
        )
    table["tested"] = pd.Series(
        [reference.names[j] if j >= 0 else None for j in positions[: len(sets)]], table.index, object
    )
    table[[*SECOND, "p_value"]] = numbers[: len(sets)]
    return adjusted(table)


def adjusted(table: pd.DataFrame) -> pd.DataFrame:
    p_holm = holm(table["p_value"].to_numpy(float))
    return with_plain_text(table.assign(p_holm=p_holm, replicated=p_holm <= ALPHA))


def _member(each: Any, cohort: Cohort) -> tuple[int, int]:
    """Its position, or -1, and the sign of its effect."""
    signs = dict(zip(each.features, each.directions, strict=True))
    for name in (each.lead, *(name for name, _ in by_share(each.features, each.shares))):
        position = int(cohort.reference.names.get_indexer(pd.Index([name], tupleize_cols=False))[0])
        if (
            len(np.unique(values := cohort.read(np.array([position])), equal_nan=True))
            > 1 + np.isnan(values).any()
        ):
            return position, 1 if signs[name] == "positive" else -1
    return -1, 0
