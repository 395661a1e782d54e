"""The simplified MNR algorithm for causal structure (Liang, Xue and Jia): test only what screening keeps."""

from typing import Any

import numpy as np

from ..core.blocks import Runner
from ..core.families import Family
from ..errors import InputError
from ..problem import build_problem
from ..results.result import Result
from .screening import Errors, ScreenedFits


def causal(
    X: Any,
    y: Any,
    *,
    size: int | None = None,
    selection_size: int | None = None,
    family: Family | None = None,
    event_level: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    features: Any = None,
    errors: Errors | None = None,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Result:
    """Find the direct predictors of `y`, at a cost that is linear in the number of features.

    This is `hd.screening_mnr` for the screened features alone; the others have the status "not tested".
    Every feature could have been screened in, so `p_holm` and `q_value` count them all. A direct
    predictor is a cause only if no confounder is hidden and no feature is an effect of `y`.

    Parameters
    ----------
    X, y, size, selection_size, errors, seed
        As in `hd.screening_mnr`, except that with neither size given, a linear model screens in
        n / log n features.
    family, event_level, covariates, clusters, strata, offset, level, threads, client, progress
        As in `hd.mnr`.
    features
        Refused, since screening chooses the features to test.

    Returns
    -------
    Result
    """
    if features is not None:
        raise InputError("causal chooses the features to test. Leave features out, or use hd.screening_mnr.")
    with Runner(threads, client, progress).session() as runner:
        problem = build_problem(
            X,
            y,
            family=family,
            event_level=event_level,
            covariates=covariates,
            clusters=clusters,
            strata=strata,
            offset=offset,
        )
        if size is None and selection_size is None and problem.family == "gaussian":
            # What screening drops is never tested, so keep the usual n / log n rather than the root of n.
            room = problem.design.n - len(problem.nuisance)
            selection_size = max(min(int(room / np.log(problem.design.n)), room // 3), 1)
        fits = ScreenedFits(
            problem,
            runner,
            size=size,
            selection_size=selection_size,
            errors=errors,
            level=level,
            selected_only=True,
        )
        estimates = fits.estimates(runner)
    tested, tests = fits.graph.targets, problem.design.p
    note = (
        f"Screening chose {len(tested):,} of {tests:,} features to test. "
        "Judge them by the adjusted p-values, which count every feature."
    )
    return Result(
        problem,
        tested,
        estimates,
        method="Causal MNR",
        level=level,
        options=fits.options,
        notes=[note],
        model=fits,
        tests=tests,
    )
