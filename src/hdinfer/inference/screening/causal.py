"""The simplified MNR algorithm for causal structure (Liang, Xue and Jia): test only what screening keeps."""

import numpy as np

from ...calls import public
from ...core.blocks import Runner
from ...problem import Problem
from ...result import Result
from .screening_mnr import Errors, ScreenedFits, screening_sizes


@public
def causal(
    problem: Problem,
    runner: Runner,
    *,
    size: int | None = None,
    selection_size: int | None = None,
    errors: Errors | None = None,
    published: bool = False,
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Find the direct predictors of `y`, at a cost that is linear in the number of features.

    This is `hd.screening_mnr` for the screened features alone; the others have the status "not tested".
    Every feature could have been screened in, so `p_holm` and `q_value` count them all. A direct
    predictor is a cause only if no confounder is hidden and no feature is an effect of `y`.

    Parameters
    ----------
    X, y, size, selection_size, errors, published, seed
        As in `hd.screening_mnr`. The `selection_size` features closest to `y` are always tested. By default
        they are `size`, and with neither size given, n / log n in a linear model.
    family, event_level, covariates, clusters, strata, offset, level, threads, client, progress
        As in `hd.mnr`.

    Returns
    -------
    Result
    """
    count = screening_sizes(problem, size, selection_size)[1]
    if size is None and selection_size is None and problem.family.linear:
        # What screening drops is never tested, so keep the usual n / log n rather than the root of n.
        room = problem.design.n - len(problem.nuisance)
        count = max(min(int(room / np.log(problem.design.n)), room // 3), 1)
    fits = ScreenedFits(
        problem, runner, size, count if published else selection_size, errors, published, level, count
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
        fits.done("causal"),
        method="Causal MNR",
        level=level,
        options=fits.options,
        notes=[note, *fits.working.notes],
        model=fits,
        tests=tests,
    )
