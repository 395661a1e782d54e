"""MNR's options and its three steps, kept apart so that several outcomes can share the work on X."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...core.blocks import Runner
from ...core.jit import assisted_by
from ...errors import InputError, check_choice, check_switches, listing
from ...graphs import resolve_graph
from ...graphs.neighbourhoods import Neighbourhoods
from ...problem import Design, Problem
from ...problem.interaction import Interactions
from ...result import Result
from ...results.facts import Done
from ...selection import resolve_selector
from .average import Average
from .interactions import base_targets, with_main_effects
from .local_fits import LocalFits
from .posterior.kinship import Structure
from .search import Options, Search
from .signals.finder import Finder
from .working import WorkingModel

BRIEF = 1e10  # n p min(n, p), for about half a second


class Searched(NamedTuple):
    search: Search
    average: Average
    selector: str


@dataclass(frozen=True)
class Pipeline:
    graph: Any = "greedy"
    selector: Any = None  # None for the posterior's own models
    options: Options = field(default_factory=Options)

    @classmethod
    def checked(
        cls, graph: Any, selector: Any, remainder: bool | None, errors: str, level: float, seed: int
    ) -> Pipeline:
        check_choice("errors", errors, ("robust", "classical"))
        check_switches(remainder=remainder)
        robust, own = errors == "robust", isinstance(selector, str) and selector == "stepwise"
        remainder = robust if remainder is None else bool(remainder)
        return cls(graph, None if own else selector, Options(remainder, robust, level, seed))

    def fit(self, problem: Problem, runner: Runner) -> Result:
        columns = problem.design.columns
        # Sampling is mostly serial, so where it is brief it runs beside the search for neighbours.
        brief = self.selector is None and columns.size * min(columns.shape) < BRIEF
        assistant = (f"{__package__}.assistant", problem.family.name) if runner.workers > 1 else ()
        with assisted_by(*assistant):
            with runner.background(partial(self._searched, problem, {}), brief) as searched:
                graph = self._neighbourhoods(problem, runner)
            return self._result(searched(), graph, runner)

    def fit_many(self, problems: list[Problem], runner: Runner) -> Iterator[Result]:
        """The problems share one design."""
        graph = self._neighbourhoods(problems[0], runner)
        structures: dict[bytes, Structure] = {}
        # The first does the work on X with every thread. The others then take one thread each.
        first = self._searched(problems[0], structures, runner.quiet())
        others = runner.local().map(
            self._searched, problems[1:], structures, Runner(1, progress=False), label=""
        )
        for searched in chain([first], others):
            searched.search.shed()
            yield self._result(searched, graph, runner.quiet())

    def searches(self, problems: list[Problem], runner: Runner) -> list[Search]:
        """Of problems that share one design. They need no graph."""
        structures: dict[bytes, Structure] = {}
        return [Search(problem, self.options, runner, structures).running_on(runner) for problem in problems]

    def _neighbourhoods(self, problem: Problem, runner: Runner) -> tuple[Neighbourhoods, str]:
        if runner.device != "cpu" and not (
            isinstance(self.graph, str) and self.graph in ("greedy", "correlation")
        ):
            raise InputError("Only the greedy and correlation graphs use a GPU. Leave out device.")
        if isinstance(design := problem.design, Interactions):
            found, method = resolve_graph(
                self.graph, design.base, base_targets(design, problem.targets), runner
            )
            return with_main_effects(design, problem.targets, found), method
        return resolve_graph(self.graph, design, problem.targets, runner)

    def _searched(self, problem: Problem, structures: dict[bytes, Structure], runner: Runner) -> Searched:
        selected, name = None, "stepwise"
        if self.selector is not None:
            _check_selector(self.selector, problem)
            selected, name = resolve_selector(self.selector, problem, runner, self.options.seed)
            if (room := problem.design.n - problem.outcome.absorbed - len(problem.nuisance) - 2) < len(
                selected
            ):
                raise InputError(
                    f"The selector gives {len(selected):,} features, and {problem.design.n:,} samples leave "
                    f"room for {room:,}. Use a sparser selector."
                )
        search = Search(problem, self.options, runner, structures, selected)
        return Searched(search, search.average, name)

    def _result(self, searched: Searched, graph: tuple[Neighbourhoods, str], runner: Runner) -> Result:
        (search, average, selector), (neighbourhoods, method) = searched, graph
        problem, own = search.running_on(runner).problem, self.options
        # Models are sized by the events or subjects.
        per_neighbour, others = neighbourhoods.samples_per_neighbour, problem.design.p - 1
        most = per_neighbour and problem.independent_size // per_neighbour
        if (neighbourhoods.neighbours.sizes >= others).all() and (most is None or most >= others):
            # Every fit is the full model: nothing is omitted, and the selection plays no part.
            average = Average(search.start if search.given is None else search.start_from(search.given))
        fits = LocalFits(problem, neighbourhoods, average, own, most, search, Finder(search))
        errors = "robust" if own.robust else "classical"
        options = {"graph": method, "selector": selector, "remainder": own.remainder, "errors": errors}
        if selector not in ("stepwise", "given") or average.posterior:
            options["seed"] = getattr(self.selector, "seed", own.seed)  # a Selection knows its own
        return Result(
            problem,
            problem.targets,
            fits.estimates(runner),
            Done("mnr", errors=fits.errors, steps=(*average.working.steps, "sets")),
            method="MNR",
            level=own.level,
            options=options,
            notes=[*_held(problem.design, average.working), *average.working.notes],
            model=fits,
        )


def _held(design: Design, working: WorkingModel) -> list[str]:
    """What every fit holds, if one set was taken as given."""
    if "pooled" in working.steps:
        return []
    selected = working.selected
    names = design.names[design.features_in(selected)].tolist()
    if isinstance(design, Interactions):
        mains = np.unique(design.feature_of[selected[selected >= design.products]])
        names += [f"{name} (main effect)" for name in design.names[mains]]
    return [
        f"Every fit holds the selected features: {listing(names, 8)}."
        if names
        else "The table's selector chose no feature, so its fits hold only each feature's neighbours."
    ]


def _check_selector(selector: Any, problem: Problem) -> None:
    if isinstance(problem.design, Interactions):
        raise InputError(
            "With interact, main effects and interactions are selected together. Leave selector out."
        )
    if isinstance(selector, str) and (problem.outcome.weighted or problem.family.ordered):
        raise InputError(
            f"The selector {selector} has no form for weights or an ordinal outcome. Leave it out."
        )
    if isinstance(selector, str) and problem.outcome.stratum.any() and not problem.family.survival:
        raise InputError(f"The selector {selector} takes strata for survival times only. Leave it out.")
