"""Markov neighborhood regression (Liang, Xue and Jia, arXiv 2010.08864), with safeguards for real data."""

from typing import Any, Literal

from ..core.blocks import Runner
from ..core.families import Family
from ..errors import InputError, check_choice, check_probability
from ..graphs import resolve_graph
from ..problem import build_problem
from ..results.result import Result
from ..selection import resolve_selector
from .local_fits import LocalFits
from .working import fit_working_model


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
    progress: bool | None = None,
) -> Result:
    """Estimate and test each feature's effect given all the others."""
    check_probability("level", level)
    check_choice("errors", errors, ("robust", "classical"))
    robust = errors == "robust"
    if clusters is not None and not robust:
        raise InputError('Classical errors assume independent samples. With clusters, use errors="robust".')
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
            features=features,
        )
        selected, selector_name = None, "stepwise"
        if not (isinstance(selector, str) and selector == "stepwise"):
            selected, selector_name = resolve_selector(selector, problem, runner, seed)
        neighbourhoods, graph_name = resolve_graph(graph, problem.design, problem.targets, runner)
        remainder = robust if remainder is None else remainder
        working = fit_working_model(problem, selected, remainder, runner)
        size = problem.outcome.effective_size
        most = {"given": None, "greedy": size // 6}.get(graph_name, size // 3)
        fits = LocalFits(problem, neighbourhoods, working, robust=robust, level=level, most_neighbours=most)
        estimates = fits.estimates(runner)
    options = {"graph": graph_name, "selector": selector_name, "remainder": remainder, "errors": errors}
    return Result(
        problem,
        problem.targets,
        estimates,
        method="MNR",
        level=level,
        options=options,
        notes=working.notes,
        model=fits,
    )
