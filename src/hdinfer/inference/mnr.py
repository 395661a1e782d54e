"""Markov neighborhood regression (Liang, Xue and Jia, arXiv 2010.08864), with safeguards for real data."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from ..core.blocks import Runner
from ..core.families import Family
from ..errors import InputError, check_count, check_errors, check_probability, listing
from ..graphs import resolve_graph
from ..graphs.neighbourhoods import Neighbourhoods
from ..problem import Problem, build_problem
from ..results.result import Result
from ..selection import resolve_selector
from ..selection.stepwise import working_model
from ..selection.working import WorkingModel
from ..selection.working_linear import Remainder
from .local_fits import LocalFits

_BRIEF = 1e10  # n p min(n, p), for about half a second


def mnr(
    X: Any,
    y: Any,
    *,
    family: Family | None = None,
    event_level: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    features: Any = None,
    graph: Any = "greedy",
    selector: Any = "stepwise",
    remainder: bool | None = None,
    errors: Literal["robust", "classical"] = "robust",
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    client: Any = None,
    memory: int | str | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    progress: bool | None = None,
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
    family : {"gaussian", "binomial", "poisson", "cox"}, optional
        By default, a two-valued outcome is binomial, a pair is Cox, and any other is gaussian.
    event_level : optional
        Which of a binary outcome's two values, or of the event flag's, is the event.
    covariates : array or data frame, optional
        Held in every model and never penalised. Text is dummy coded. See `Result.covariates`.
    clusters : array or series, optional
        Each sample's subject, where subjects give several samples.
    strata : array or series, optional
        For Cox: groups that each have their own baseline hazard.
    offset : array or series, optional
        For counts: the log of each sample's exposure.
    features : list, optional
        Test only these. They are still adjusted for all the others.
    graph : str, Graph or boolean matrix
        A method of `learn_graph`, a learned graph, or an adjacency matrix with one row per feature.
    selector : str, Selection or list of features
        A method of `select`, its result, or the selected features themselves.
    remainder : bool, optional
        Whether to allow for many small effects that no selector finds. By default, with robust errors.
    errors : {"robust", "classical"}
        Robust errors withstand outliers, unequal variances, overdispersion and separation. Classical
        ones are plain t or Wald from the maximum likelihood fit.
    level : float
        Of the intervals.
    seed : int
        For selectors that draw random numbers. The default method draws none.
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
    """
    recipe = Recipe.checked(graph, selector, remainder, errors, level, seed, clusters is not None)
    with Runner(threads, client, progress, device).session() as runner:
        problem = build_problem(
            X,
            y,
            family=family,
            event_level=event_level,
            covariates=covariates,
            clusters=clusters,
            strata=strata,
            offset=offset,
            features=features,
            memory=memory,
        )
        columns = problem.design.columns

        def model(runner: Runner) -> tuple[WorkingModel, str]:
            return recipe.working_model(problem, Remainder(columns, runner), runner)

        # Selection is mostly serial, so where it is brief it runs beside the search for neighbours.
        brief = (
            isinstance(selector, str)
            and selector == "stepwise"
            and columns.size * min(columns.shape) < _BRIEF
        )
        with runner.aside(model, brief) as working:
            neighbourhoods = recipe.neighbourhoods(problem, runner)
        return recipe.result(problem, working(), neighbourhoods, runner)


@dataclass(frozen=True)
class Recipe:
    """MNR's options and its three steps, kept apart so that several outcomes can share the work on X."""

    graph: Any
    selector: Any
    remainder: bool
    robust: bool
    level: float
    seed: int

    @classmethod
    def checked(
        cls,
        graph: Any,
        selector: Any,
        remainder: bool | None,
        errors: str,
        level: float,
        seed: int,
        clustered: bool,
    ) -> "Recipe":
        check_probability("level", level)
        check_count("seed", seed, 0)
        check_errors(errors, clustered)
        if remainder not in (None, True, False):
            raise InputError(f"remainder is {remainder!r}. Give True or False.")
        robust = errors == "robust"
        return cls(graph, selector, robust if remainder is None else bool(remainder), robust, level, seed)

    def neighbourhoods(self, problem: Problem, runner: Runner) -> tuple[Neighbourhoods, str]:
        if runner.device != "cpu" and not (
            isinstance(self.graph, str) and self.graph in ("greedy", "correlation")
        ):
            raise InputError("Only the greedy and correlation graphs use a GPU. Leave out device.")
        return resolve_graph(self.graph, problem.design, problem.targets, runner)

    def working_model(
        self, problem: Problem, remainder: Remainder, runner: Runner
    ) -> tuple[WorkingModel, str]:
        selected, name = None, "stepwise"  # which selects together with the remainder
        if not (isinstance(self.selector, str) and self.selector == name):
            selected, name = resolve_selector(self.selector, problem, runner, self.seed)
            if (room := problem.design.n - len(problem.nuisance) - 2) < len(selected):
                raise InputError(
                    f"The selector gives {len(selected):,} features, and {problem.design.n:,} samples leave "
                    f"room for {room:,}. Use a sparser selector."
                )
        model = working_model(problem, selected, remainder if self.remainder else None, self.robust)
        return model if self.robust else model.undoubted(), name

    def result(
        self,
        problem: Problem,
        working: tuple[WorkingModel, str],
        graph: tuple[Neighbourhoods, str],
        runner: Runner,
    ) -> Result:
        (model, selector), (neighbourhoods, method) = working, graph
        # Models are sized by the events or subjects. A user's own matrix is taken as it is.
        size = problem.independent_size
        most = {"given": None, "greedy": size // 6}.get(method, size // 3)
        others = problem.design.p - 1
        if (neighbourhoods.neighbours.sizes >= others).all() and (most is None or most >= others):
            # Every fit is the full model: nothing is omitted, and the selection plays no part.
            model = replace(model.undoubted(), omitted=None)
        fits = LocalFits(
            problem, neighbourhoods, model, robust=self.robust, level=self.level, most_neighbours=most
        )
        errors = "robust" if self.robust else "classical"
        options = {"graph": method, "selector": selector, "remainder": self.remainder, "errors": errors}
        if selector not in ("stepwise", "given"):
            options["seed"] = self.seed
        names = problem.design.names[problem.design.features_in(model.selected)]
        chosen = (
            f"Every fit holds the selected features: {listing(names, 8)}."
            if len(names)
            else "No feature was selected."
        )
        return Result(
            problem,
            problem.targets,
            fits.estimates(runner),
            method="MNR",
            level=self.level,
            options=options,
            notes=[chosen, *model.notes],
            model=fits,
        )
