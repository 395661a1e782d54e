"""Screening-based MNR (Liang, Xue and Jia): screening chooses all the adjusters."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from ...calls import public
from ...core.arrays import Ints
from ...core.blocks import Runner
from ...errors import InputError, check_count, check_switches
from ...graphs.correlation import correlation
from ...problem import Problem
from ...result import Result
from ...results.facts import Done
from ...selection.stepwise import ebic_scorer
from ..mnr.average import Average
from ..mnr.local_fits import LocalFits
from ..mnr.search import Options, Search
from ..mnr.working import WorkingModel

type Errors = Literal["classical", "robust"]


class ScreenedFits(LocalFits):
    """Each target with its `size` closest correlates, and with the features that were screened in for y.

    With `tested`, the targets are only those, and so many of the features closest to y.
    """

    def __init__(
        self,
        problem: Problem,
        runner: Runner,
        size: int | None,
        selection_size: int | None,
        errors: Errors | None,
        published: bool,
        level: float,
        tested: int | None = None,
    ) -> None:
        check_switches(published=published)
        # Beside screened noise features, plain Wald tests make a false finding in up to 30% of Cox analyses.
        plain = published and problem.family.linear and problem.clusters is None
        robust = errors == "robust" if errors else not plain
        one_pass = published or selection_size is not None
        size, selection_size = screening_sizes(problem, size, selection_size)
        closest = cache(partial(_closest, problem))  # the published `causal` holds what it tests
        settings = Options(remainder=robust, robust=robust, level=level)
        if published:
            held = closest(selection_size)
            average = Average(
                WorkingModel(outcome=problem.outcome, selected=held, patterns=problem.nuisance[:0])
            )
        else:
            average = _screened_in_turn(Search(problem, settings, runner), selection_size if one_pass else 0)
        targets = np.union1d(average.working.selected, closest(tested)) if tested else problem.targets
        super().__init__(problem, correlation(problem.design, targets, runner, size=size), average, settings)
        self.options: dict[str, Any] = {"size": size}
        self.options |= {"selection_size": selection_size} if one_pass else {}
        self.options |= {"errors": "robust" if robust else "classical", "published": published}

    def done(self, method: str) -> Done:
        return Done(method, errors=self.errors, steps=self.working.steps)


def _closest(problem: Problem, count: int) -> Ints:
    return np.sort(ebic_scorer(problem).best_additions((), count))


def _screened_in_turn(search: Search, closest: int) -> Average:
    """One pass misses masked effects, and fills up with their proxies and with what fits the noise."""
    if not closest:
        return search.average
    selected = np.union1d(search.average.working.selected, _closest(search.problem, closest))
    return replace(search, given=selected).average


@public
def screening_mnr(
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
    """Estimate and test each feature's effect by the screening-based form of MNR.

    Each feature is adjusted for its closest correlates, and for the features that screening finds for `y`.
    Those come from the posterior of `hd.mnr`, over whose likely models each fit is then pooled. A neighbour
    with no marginal correlation is missed; `hd.mnr` finds those too.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        Samples in rows.
    y : array, series, or the pair (time, event)
    size : int, optional
        The neighbours of each feature. By default the root of the number of samples. For a survival
        outcome it is half the root of the events, and for a binary one, of twice the rarer class.
    selection_size : int, optional
        Also adjust for so many of the features closest to `y`.
    errors : {"classical", "robust"}, optional
        As in `hd.mnr`, and by default robust.
    published : bool
        Screen in one pass, for `selection_size` features or by default `size`, with no remainder. A linear
        model without clusters then has classical errors. On real data this often makes false findings.
    family, event_level, covariates, clusters, strata, offset, features, level, threads, client, progress
        As in `hd.mnr`.
    seed : int
        Nothing is drawn at random, so every seed gives the same result.

    Returns
    -------
    Result
    """
    fits = ScreenedFits(problem, runner, size, selection_size, errors, published, level)
    estimates = fits.estimates(runner)
    return Result(
        problem,
        problem.targets,
        estimates,
        fits.done("screening_mnr"),
        method="Screening MNR",
        level=level,
        options=fits.options,
        notes=[*fits.working.notes],
        model=fits,
    )


def screening_sizes(problem: Problem, size: int | None, selection_size: int | None) -> tuple[int, int]:
    if size is None:
        count = max(problem.independent_size - len(problem.nuisance), 0)
        root = count**0.5 / (2 if problem.family.has_events else 1)
        size = max(min(round(root), count // 4), 1)
    check_count("size", size)
    selection_size = size if selection_size is None else selection_size
    check_count("selection_size", selection_size)
    room, p = problem.outcome.effective_size - len(problem.nuisance), problem.design.p
    if (terms := min(size + selection_size + 1, p)) >= room and size + selection_size > 2:
        raise InputError(
            f"size and selection_size give regressions on up to {terms:,} features, and the data support "
            f"{room - 1:,}. Give smaller sizes."
        )
    return int(size), int(selection_size)
