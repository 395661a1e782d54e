"""MNR's options and its three steps, kept apart so that several outcomes can share the work on X."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.blocks import Runner
from ...errors import InputError, check_choice, check_switches, listing
from ...graphs import resolve_graph
from ...graphs.neighbourhoods import Neighbourhoods
from ...problem import Problem
from ...problem.interaction import Interactions
from ...result import Result
from ...results.facts import Done
from ...selection import resolve_selector
from .generalised import GeneralisedModel
from .interactions import base_targets, with_main_effects
from .local_fits import LocalFits
from .remainder import Remainder
from .safeguards import SelectionDoubts
from .search import Search, working_model
from .signals.finder import Finder
from .tuning import Tuning

BRIEF = 1e10  # n p min(n, p), for about half a second


@dataclass(frozen=True)
class Pipeline:
    graph: Any = "greedy"
    selector: Any = None  # None for MNR's own search, which selects together with the remainder
    remainder: bool = True
    robust: bool = True
    level: float = 0.95
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)

    @classmethod
    def checked(
        cls, graph: Any, selector: Any, remainder: bool | None, errors: str, level: float, seed: int
    ) -> Pipeline:
        check_choice("errors", errors, ("robust", "classical"))
        check_switches(remainder=remainder)
        robust, own = errors == "robust", isinstance(selector, str) and selector == "stepwise"
        remainder = robust if remainder is None else bool(remainder)
        return cls(graph, None if own else selector, remainder, robust, level, seed)

    def fit(self, problem: Problem, runner: Runner) -> Result:
        columns = problem.design.columns

        def model(runner: Runner) -> tuple[Search, str]:
            return self._search(problem, Remainder(columns, runner, self.tuning), runner)

        # Selection is mostly serial, so where it is brief it runs beside the search for neighbours.
        with runner.background(
            model, self.selector is None and columns.size * min(columns.shape) < BRIEF
        ) as working:
            graph = self._neighbourhoods(problem, runner)
        return self._result(problem, working(), graph, runner)

    def fit_many(self, problems: list[Problem], runner: Runner) -> Iterator[Result]:
        """The problems share one design."""
        graph = self._neighbourhoods(problems[0], runner)
        remainder = Remainder(problems[0].design.columns, runner, self.tuning)
        if self.remainder:
            remainder.compute(any(problem.outcome.least_squares for problem in problems))
        # Selection is serial within an outcome, so the threads take one outcome each.
        models = runner.local().map(self._search, problems, remainder, Runner(1, progress=False), label="")
        for pair in zip(problems, models, strict=True):
            yield self._result(*pair, graph, runner.quiet())
        remainder.shed()  # every result holds it

    def search(self, problem: Problem, runner: Runner, remainder: Remainder | None = None) -> Search:
        """The working model, which needs no graph."""
        remainder = remainder or Remainder(problem.design.columns, runner, self.tuning)
        return self._search(problem, remainder, runner)[0].running_on(runner)

    def finder(self, problem: Problem, remainder: Remainder | None, runner: Runner) -> Finder:
        """It outlives the call, and so any cluster."""
        threads = replace(runner.local(), progress=runner.progress)
        shared = remainder if self.remainder else None
        return Finder(problem, shared, self.robust, self.level, self.seed, self.tuning, threads)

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

    def _search(self, problem: Problem, remainder: Remainder, runner: Runner) -> tuple[Search, str]:
        selected, name = None, "stepwise"
        if self.selector is not None:
            _check_selector(self.selector, problem)
            selected, name = resolve_selector(self.selector, problem, runner, self.seed)
            if (room := problem.design.n - len(problem.nuisance) - 2) < len(selected):
                raise InputError(
                    f"The selector gives {len(selected):,} features, and {problem.design.n:,} samples leave "
                    f"room for {room:,}. Use a sparser selector."
                )
        dense = remainder if self.remainder else None
        model = working_model(problem, selected, dense, self.robust, self.tuning)
        return Search(problem, model, dense, self.robust, self.level, self.seed, self.tuning), name

    def _result(
        self,
        problem: Problem,
        searched: tuple[Search, str],
        graph: tuple[Neighbourhoods, str],
        runner: Runner,
    ) -> Result:
        (search, selector), (neighbourhoods, method) = searched, graph
        model = search.working
        # Models are sized by the events or subjects.
        per_neighbour, others = neighbourhoods.samples_per_neighbour, problem.design.p - 1
        most = per_neighbour and problem.independent_size // per_neighbour
        if (neighbourhoods.neighbours.sizes >= others).all() and (most is None or most >= others):
            # Every fit is the full model: nothing is omitted, and the selection plays no part.
            model = replace(model, doubts=SelectionDoubts(), components=model.components[:0])
            if isinstance(model, GeneralisedModel):
                model = replace(model, omitted=None)
        fits = LocalFits(
            problem,
            neighbourhoods,
            model,
            self.robust,
            self.level,
            most,
            self.tuning,
            search.running_on(runner),
            self.finder(problem, search.remainder, runner),
        )
        errors = "robust" if self.robust else "classical"
        options = {"graph": method, "selector": selector, "remainder": self.remainder, "errors": errors}
        if selector not in ("stepwise", "given"):
            options["seed"] = getattr(self.selector, "seed", self.seed)  # a Selection knows its own
        design = problem.design
        names = design.names[design.features_in(model.selected)].tolist()
        if isinstance(design, Interactions):
            mains = design.base.features_in(
                model.selected[model.selected >= design.products] - design.products
            )
            names += [f"{name} (main effect)" for name in design.names[mains]]
        chosen = (
            f"Every fit holds the selected features: {listing(names, 8)}."
            if len(names)
            else "No feature was selected."
        )
        notes = [chosen, *model.notes]
        if count := len(model.components):
            notes.append(
                "The outcome follows the main patterns of X, as with an unrecorded batch or subtype, so "
                f"every fit holds {count} principal component{'s' * (count > 1)}."
            )
        return Result(
            problem,
            problem.targets,
            fits.estimates(runner),
            Done("mnr", errors=fits.errors, steps=(*model.steps, "sets")),
            method="MNR",
            level=self.level,
            options=options,
            notes=notes,
            model=fits,
        )


def _check_selector(selector: Any, problem: Problem) -> None:
    if isinstance(problem.design, Interactions):
        raise InputError(
            "With interact, main effects and interactions are selected together. Leave selector out."
        )
    if isinstance(selector, str) and (problem.outcome.weighted or problem.family.ordered):
        raise InputError(
            f"The selector {selector} has no form for weights or an ordinal outcome. Leave it out."
        )
