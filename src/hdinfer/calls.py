"""The one way to run a method: check its options, build the problem, and hand it a runner.

A method is `function(problem, runner, *, its own options)`. The data options are the keywords of
`build_problem`, and the running options are the fields of `Runner`.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, partial, wraps
from inspect import Parameter, Signature, signature
from typing import Any

from .core.blocks import Runner
from .core.progress import tracked
from .errors import InputError, about, check_choice, check_count, check_options, check_probability, whole
from .methods import METHODS, check_family, check_honoured, load
from .problem import Abilities, Design, Problem, build_problem
from .problem.classes import SeveralClasses
from .problem.matrix import as_matrix

type Function = Callable[..., Any]


@cache
def keywords(function: Function) -> dict[str, Parameter]:
    parameters = signature(function).parameters.items()
    return {name: each for name, each in parameters if each.kind is Parameter.KEYWORD_ONLY}


DATA = keywords(build_problem)
RUNNING = {
    name: each.replace(kind=Parameter.KEYWORD_ONLY)
    for name, each in signature(Runner).parameters.items()
    if not name.startswith("_")
}


class Call:
    """A method and its options, checked as far as they can be without the data."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name, self.method, self._function = name, METHODS[name], load(name)
        counts = {
            "threads",
            *(key for key, each in keywords(self._function).items() if type(each.default) is int),
        }
        options = {option: whole(value) if option in counts else value for option, value in options.items()}
        given = {option: value for option, value in options.items() if value is not None}
        for option in given.keys() & (DATA | RUNNING).keys():
            check_honoured(name, option)
        check_options(name, options.keys() - DATA.keys() - RUNNING.keys(), keywords(self._function))
        self.data = {option: given[option] for option in DATA if option in given}
        self._running = {option: given[option] for option in RUNNING if option in given}
        own = keywords(self._function.__wrapped__)
        self.own = {option: options.get(option, parameter.default) for option, parameter in own.items()}
        for option in self.own.keys() & {"level", "alpha", "fdr"}:
            if self.own[option] is not None or own[option].default is not None:
                check_probability(option, self.own[option])
        check_count("seed", self.own.get("seed", 0), 0)

    @property
    def able(self) -> Abilities:
        plain = self.own.get("errors") == "classical" or self.own.get("published") is True
        return Abilities(curves=not plain, strata=self.method.within_strata)

    @property
    def runner(self) -> Runner:
        return Runner(**self._running)

    def without_client(self) -> Call:
        """For later work, and to travel to the workers."""
        local = copy(self)
        local._running = {option: value for option, value in self._running.items() if option != "client"}
        return local

    def __call__(self, X: Any, y: Any) -> Any:
        X = as_matrix(X)
        if (most := self.method.most_features) and len(X.features) > most:
            raise InputError(
                f"{self.name} takes at most {most:,} features, and X has {len(X.features):,}. "
                "Keep the most variable ones with hd.prepare."
            )
        with self.runner.session() as runner:
            if y is None and self._function.without_outcome:
                return self._function.without_outcome(X, runner, self.data, **self.own)
            designs: dict[bytes, Design] = {}
            try:
                problem = build_problem(X, y, designs, self.able, **self.data)
            except SeveralClasses as several:
                if not self._function.of_classes:
                    raise
                levels = several.levels
            else:
                return self.on(problem, runner)
            problems = {}
            for level in levels:
                with about(f"The class {level}"):
                    problems[level] = build_problem(X, y, designs, self.able, **self.data, event_level=level)
                self.check(problems[level])
            return self._function.of_classes(problems, runner, **self.own)

    def on(self, problem: Problem, runner: Runner) -> Any:
        self.check(problem)
        return _keeping(runner, self._function.__wrapped__(problem, runner, **self.own))

    def on_each(self, problems: list[Problem], runner: Runner) -> Iterator[Any]:
        """For problems that share one design."""
        for problem in problems:
            self.check(problem)
        if self._function.each:
            results: Iterator[Any] = map(
                partial(_keeping, runner), self._function.each(problems, runner, **self.own)
            )
        else:
            results = (self.on(problem, runner.quiet()) for problem in problems)
        return tracked(results, "Outcomes", len(problems), runner.progress)

    def check(self, problem: Problem) -> None:
        check_family(self.name, problem.family)
        if problem.outcome.stratum.any() and not (self.able.strata or problem.family.survival):
            raise InputError(f"{self.name} takes strata for survival times only. Use hd.mnr.")
        if not self.method.honours("clusters"):
            problem.refuse_repeats(self.name)
        elif (errors := self.own.get("errors")) is not None:
            check_choice("errors", errors, ("robust", "classical"))
            if errors == "classical" and problem.clusters is not None:
                problem.refuse_repeats('errors="classical"')
                raise InputError(
                    'Classical errors assume independent samples. With clusters, use errors="robust".'
                )


def _keeping(runner: Runner, result: Any) -> Any:
    """A result answers later questions on the threads of its call."""
    if hasattr(type(result), "runner"):
        result.runner = runner.local()
    return result


def public(
    function: Function | None = None,
    *,
    each: Function | None = None,
    of_classes: Function | None = None,
    without_outcome: Function | None = None,
) -> Any:
    """Turn a method into `method(X, y, **options)`, with a signature that lists what it honours.

    `each(problems, runner, **own)` may share the work on X between outcomes.
    `of_classes(problem of each class, runner, **own)` takes an outcome of three or more classes.
    `without_outcome(X, runner, data, **own)` makes y optional.
    """
    if function is None:
        return partial(public, each=each, of_classes=of_classes, without_outcome=without_outcome)

    @wraps(function)
    def run(X: Any, y: Any = None, **options: Any) -> Any:
        return Call(function.__name__, options)(X, y)

    honours = METHODS[function.__name__].honours
    inputs = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in ("X", "y")]
    if without_outcome:
        inputs[1] = inputs[1].replace(default=None)
    data, running = ([each for name, each in group.items() if honours(name)] for group in (DATA, RUNNING))
    listed = Signature([*inputs, *data, *keywords(function).values(), *running])
    vars(run).update(__signature__=listed, each=each, of_classes=of_classes, without_outcome=without_outcome)
    return run
