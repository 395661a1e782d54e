"""MNR for several outcomes, with the work on X done once."""

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...calls import Call
from ...core.blocks import Runner
from ...errors import InputError, about
from ...graphs import METHODS, Graph
from ...problem import Design, Problem, build_problem
from ...problem.design import standardise
from ...problem.matrix import Matrix, as_matrix, as_pandas
from ...problem.storage import budget, release
from ...result import Result
from .outcomes import Outcomes, released
from .pipeline import BRIEF

_LEAST_SHARE = 0.75  # of the samples. A smaller subgroup may have a graph of its own kind
_WORTH_SHARING = 2e10  # multiplications in the search for neighbours, which take about half a second
_KEPT_SHARE = 0.2  # of the memory, for copies of X that no fit is using
type Group = dict[Hashable, Problem]


def mnr_many(X: Any, Y: Any, *, cis: Any = None, window: float | None = None, **options: Any) -> Outcomes:
    """Run `mnr` for every outcome in Y.

    Y is a data frame or array with one column per outcome, or a mapping from names to outcomes, where
    a survival outcome is a (time, event) pair. The options are those of `mnr`.

    Each result equals that of its own call to `mnr`, with one exception. On a large X, outcomes that each
    miss other samples, up to a quarter of them, share one graph of all their samples.

    With `cis`, each outcome meets only the features within `window` bases of it, by default a million. `cis`
    is a data frame of the outcomes' chromosome and position, or a mapping to those pairs. X needs its
    annotation.
    """
    call, matrix, outcomes = Call("mnr", options), as_matrix(X), _outcomes(Y)
    if cis is not None:
        from .cis import CisOutcomes

        return CisOutcomes(call, matrix, outcomes, cis, 1e6 if window is None else window)
    if window is not None:
        raise InputError("window goes with cis. Give the outcomes' places, or leave it out.")
    memory = budget(call.data.get("memory"))
    with call.runner.session() as runner:
        groups = _grouped(matrix, outcomes, call, memory, runner)
        first = [next(iter(group.values())) for group in groups]
        jobs = [*zip(groups, _graphs(matrix, first, call.own["graph"], memory, runner), strict=True)]
        at_once = _at_once(jobs, memory, runner)
        inner = runner if len(jobs) == 1 else replace(runner.quiet(), threads=runner.workers // at_once)
        parts = Runner(at_once, progress=runner.progress).map(_fit_group, jobs, call, inner, label="Outcomes")
        results = {name: fit for part in parts for name, fit in part.items()}
    for fit in results.values():
        fit.runner = runner.local()
    return Outcomes({name: results[name] for name in outcomes}, runner.progress)


def _at_once(jobs: list[tuple[Group, Any]], memory: float, runner: Runner) -> int:
    """Much of a fit is serial, so threads take one copy of X each, if that is too brief to hold up Ctrl-C."""
    p, n = next(iter(jobs[0][0].values())).design.columns.shape
    work = n * p * max(len(group) * min(n, p) + p * isinstance(graph, str) for group, graph in jobs)
    if work > BRIEF or not runner.shares_memory or runner.device != "cpu":
        return 1
    return min(_threads_within(memory, 8 * n * p, runner), len(jobs))


def _fit_group(job: tuple[Group, Any], call: Call, runner: Runner) -> dict[Hashable, Result]:
    (group, graph), own = job, copy(call)
    own.own = call.own | {"graph": graph}
    runner = runner if graph is call.own["graph"] else replace(runner, device="cpu")  # its work is done
    fits = list(own.on_each([*group.values()], runner))
    return dict(zip(group, map(released, fits), strict=True))


def _grouped(
    matrix: Matrix, outcomes: dict[Hashable, Any], call: Call, memory: float, runner: Runner
) -> list[Group]:
    """By their working copy of X. Past their share of the memory, the copies go to temporary files."""
    designs: dict[bytes, Design] = {}
    size, names = 8 * len(matrix.samples) * len(matrix.features), [*outcomes]

    def build(place: int) -> Problem:
        within: dict[str, Any] = call.data | {"memory": max(int(_KEPT_SHARE * memory - place * size), 1)}
        with about(f"Outcome {names[place]}"):
            problem = build_problem(matrix, outcomes[names[place]], designs, call.able, **within)
        release(problem.design.columns)
        return problem

    builders = Runner(_threads_within(memory, size, runner), progress=runner.progress)
    # The first goes alone, since the others often share its copy.
    problems = [build(0), *builders.map(build, range(1, len(names)), label="Standardising")]
    groups: dict[int, Group] = {}
    for name, problem in zip(names, problems, strict=True):
        groups.setdefault(id(problem.design.columns), {})[name] = problem
    return [*groups.values()]


def _threads_within(memory: float, size: int, runner: Runner) -> int:
    """Each holds a copy of X of this size, and together they may take half of the memory."""
    return max(min(runner.workers, int(memory / 2 / size)), 1)


def _graphs(matrix: Matrix, problems: list[Problem], graph: Any, memory: float, runner: Runner) -> list[Any]:
    """The graph option for each working copy."""
    rows = np.unique(np.concatenate([problem.design.rows for problem in problems]))
    sharing = [problem.design.n >= _LEAST_SHARE * len(rows) for problem in problems]
    work = len(rows) * len(matrix.features) * len(problems[0].requested)
    costly = work > _WORTH_SHARING and sum(sharing) * len(problems[0].requested) > len(matrix.features)
    costly &= not any(problem.outcome.stratum.any() for problem in problems)
    if not (isinstance(graph, str) and graph in METHODS and costly and sum(sharing) > 1):
        return [graph] * len(problems)
    design = standardise(matrix, rows, max(int(memory / 2), 1))
    shared = Graph.of(design, METHODS[graph](design, np.arange(design.p), runner).neighbours, graph, {})
    return [shared if shares else graph for shares in sharing]


def _outcomes(Y: Any) -> dict[Hashable, Any]:
    Y = as_pandas(Y)
    if isinstance(Y, pd.Series):
        Y = Y.to_frame()
    if isinstance(Y, pd.DataFrame) and not Y.columns.is_unique:
        raise InputError("Y repeats an outcome's name. Give each column its own name.")
    if isinstance(Y, pd.DataFrame | Mapping):
        outcomes = dict(Y.items())
    elif np.ndim(Y) == 2:
        outcomes = dict(enumerate(np.asarray(Y).T))
    else:
        raise InputError("Y needs one column per outcome. For a single outcome, use hd.mnr.")
    if not outcomes:
        raise InputError("Y has no outcomes. Give at least one column.")
    return outcomes
