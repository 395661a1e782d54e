"""Markov neighborhood regression (Liang, Xue and Jia, arXiv 2010.08864), with safeguards for real data."""

from collections.abc import Iterator
from typing import Any, Literal

from ...calls import public
from ...core.blocks import Runner
from ...problem import Problem
from ...result import Result
from .classes import Classes
from .pipeline import Pipeline


def _fit_each(problems: list[Problem], runner: Runner, **options: Any) -> Iterator[Result]:
    return Pipeline.checked(**options).fit_many(problems, runner)


def _fit_classes(problems: dict[Any, Problem], runner: Runner, **options: Any) -> Classes:
    results = dict(zip(problems, _fit_each([*problems.values()], runner, **options), strict=True))
    for result in results.values():
        result.runner = runner.local()
    return Classes(results, runner.progress)


@public(each=_fit_each, of_classes=_fit_classes)
def mnr(
    problem: Problem,
    runner: Runner,
    *,
    graph: Any = "greedy",
    selector: Any = "stepwise",
    remainder: bool | None = None,
    errors: Literal["robust", "classical"] = "robust",
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Estimate and test each feature's effect, given all the others.

    Each feature gets one small regression: on itself, its neighbours in the graph of X, and the
    features selected for y.

    Parameters
    ----------
    X : array, sparse matrix, data frame or AnnData
        Samples in rows, features in columns. It is never changed.
    y : array or series, or a (time, event) pair of them
        A labelled series is matched to X by sample id. Samples with a missing value are left out.
    family : {"gaussian", "binomial", "poisson", "cox", "ordinal"}, optional
        By default, named classes or two values are binomial, an ordered categorical of more levels is
        ordinal, a pair is Cox, and any other outcome is gaussian.
    event_level : optional
        Which class, or which value of the event flag, is the event. Other flags count as censored.
    covariates : array or data frame, optional
        Held in every model and never penalised. Text is dummy coded, and a number gets a small spline
        unless errors are classical. See `Result.covariates`.
    clusters : array or series, optional
        Each sample's subject, where subjects give several samples.
    strata : array or series, optional
        Pairs, matched sets or cohorts, each with its own baseline. Samples are compared within them.
    offset : array or series, optional
        For counts: the log of each sample's exposure.
    entry : array or series, optional
        For Cox: when each sample comes under observation, or each start-stop row starts.
    weights : array or series, optional
        Sampling or inverse-probability weights. Their scale changes nothing.
    interact : array or series, optional
        A treatment with two levels, or a number. Each feature's interaction with it is tested.
    kinship : data frame or array, optional
        The background's covariance, matched by sample id, where X is only a part of the genome.
    features : list, optional
        Test only these. They are still adjusted for all the others.
    graph : str, Graph or boolean matrix
        A method of `learn_graph`, a learned graph, or an adjacency matrix with one row per feature.
    selector : str, Selection or list of features
        A method of `select`, its result, or the selected features themselves. By default, with robust
        errors, no one set is selected: each regression is pooled over a posterior's likely sets.
    remainder : bool, optional
        Whether to allow for a background: many small effects, or a batch. By default, with robust errors.
    errors : {"robust", "classical"}
        Robust errors withstand outliers, unequal variances, overdispersion and separation. Classical
        ones are plain t or Wald from the maximum likelihood fit.
    level : float
        Of the intervals.
    seed : int
        For the posterior, which gives the table and the signals, and for selectors that draw random numbers.
    threads : int, optional
        By default, every core. The result does not depend on it.
    client : dask.distributed.Client, optional
        Run the blocks of work on this cluster.
    memory : int or str, optional
        A budget for the working copy of X, in bytes or as "8GB". Past it, the copy goes to a temporary file.
    device : {"cpu", "cuda"}
        Where the neighbour search's matrix products run. "cuda" needs CuPy.
    progress : bool, optional
        By default, long work shows a bar on a terminal.

    Returns
    -------
    Result
        Or, for three or more unordered classes, `Classes`: each class against the rest.
    """
    return Pipeline.checked(graph, selector, remainder, errors, level, seed).fit(problem, runner)
