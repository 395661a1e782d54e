"""MNR for several outcomes, with the work on X done once."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...calls import Call
from ...core.blocks import Runner
from ...core.progress import tracked
from ...errors import InputError, about, listing, nearest
from ...graphs import METHODS, Graph
from ...problem import Design, Problem, build_problem
from ...problem.design import standardise
from ...problem.matrix import Matrix, as_matrix, as_pandas
from ...problem.storage import budget, release
from ...result import Result
from ...results.classes import joined_candidates, joined_signals
from ...results.display import Displayed, Summary
from ...results.multiplicity import benjamini_hochberg, holm
from ...results.signal_text import CANDIDATES_KEY
from ...results.signals import ErrorRate
from .pipeline import BRIEF

_LEAST_SHARE = 0.75  # of the samples. A smaller subgroup may have a graph of its own kind
_WORTH_SHARING = 2e10  # multiplications in the search for neighbours, which take about half a second
_KEPT_SHARE = 0.2  # of the memory, for copies of X that no fit is using
type Group = dict[Hashable, Problem]


class Results(Displayed, Mapping[Hashable, Result]):
    """Several results on one X, by name."""

    _KIND = "outcome"
    rate = ErrorRate()

    def __init__(self, results: dict[Hashable, Result], progress: bool | None) -> None:
        self._results, self.progress, self._summarised = results, progress, False

    def __getitem__(self, outcome: Hashable) -> Result:
        if outcome not in self._results:
            raise KeyError(f"There is no {self._KIND} {outcome!r}. {nearest(outcome, self._results)}")
        return self._results[outcome]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def signals(self, alpha: float | None = None, *, fdr: float | None = None) -> pd.DataFrame:
        """The signals of all, with the error rate held over all. The first column says whose each is."""
        rate = self.rate if alpha is None and fdr is None else ErrorRate.of(alpha, fdr)
        return joined_signals(
            self._each(lambda fit: fit.listing_at(rate.among(len(self))).signals()), rate, self._KIND
        )

    def candidates(self) -> pd.DataFrame:
        """What each one's model with no background adds to `signals`."""
        return joined_candidates(
            self._each(lambda fit: fit.listing_at(self.rate, len(self)).candidates()), self._KIND
        )

    def probabilities(self) -> pd.Series:
        """Each feature's probability of having an effect, in the rows of `table`."""
        return pd.concat(self._each(Result.probabilities), names=[self._KIND])

    def _each[Answer](self, ask: Callable[[Result], Answer]) -> dict[Hashable, Answer]:
        answers = {}
        for name, fit in tracked(iter(self.items()), "Signals", len(self), self.progress):
            answers[name] = ask(fit)
            _released(fit)
        return answers

    @property
    def summary_is_ready(self) -> bool:
        return self._summarised

    def _outline(self) -> str:
        return f"MNR for each {self._KIND}: {listing(self)}"

    def _shared_notes(self) -> list[str]:
        first, *others = self.values()
        return [note for note in first.notes if all(note in fit.notes for fit in others)]


class Outcomes(Results):
    """A mapping from each outcome to its result."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per outcome and feature. `p_holm_all` and `q_value_all` adjust across the outcomes too."""
        table = pd.concat({name: fit.table for name, fit in self.items()}, names=["outcome"])
        p_values = table["p_value"].to_numpy()
        table.insert(len(table.columns) - 1, "p_holm_all", holm(p_values))
        table.insert(len(table.columns) - 1, "q_value_all", benjamini_hochberg(p_values))
        return table

    def summary(self) -> Summary:
        """Each outcome's size and strongest findings."""

        def row(fit: Result) -> tuple[object, ...]:
            lists = (
                listing([*map(_label, sets["features"])], 3) for sets in (fit.signals(), fit.candidates())
            )
            return fit.family, fit.study.samples, *lists

        rows, self._summarised = [(str(name), *each) for name, each in self._each(row).items()], True
        shared = self._shared_notes()
        return Summary.of(
            [
                f"MNR for {len(self)} outcomes. Signals are at 5% family-wise error within each outcome.",
                f"Candidates are {CANDIDATES_KEY}.",
                pd.DataFrame(rows, columns=["outcome", "family", "samples", "signals", "candidates"]).replace(
                    "", "none"
                ),
                f"Rows that pass Holm's test across all outcomes: {np.sum(self.table.p_holm_all <= 0.05):,}.",
                *shared,
                *(
                    f"{name}: {note}"
                    for name, fit in self.items()
                    for note in fit.study.notes
                    if note not in shared
                ),
            ]
        )


def _label(features: tuple[Hashable, ...]) -> str:
    return str(features[0]) if len(features) == 1 else f"({listing(features, 2)})"


def mnr_many(X: Any, Y: Any, **options: Any) -> Outcomes:
    """Run `mnr` for every outcome in Y.

    Y is a data frame or array with one column per outcome, or a mapping from names to outcomes, where
    a survival outcome is a (time, event) pair. The options are those of `mnr`.

    Each result equals that of its own call to `mnr`, with one exception. On a large X, outcomes that each
    miss other samples, up to a quarter of them, share one graph of all their samples.
    """
    call, matrix, outcomes = Call("mnr", options), as_matrix(X), _outcomes(Y)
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
    return dict(zip(group, map(_released, fits), strict=True))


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


def _released(fit: Result) -> Result:
    if fit._live:
        release(fit.problem.design.columns)
    return fit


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
