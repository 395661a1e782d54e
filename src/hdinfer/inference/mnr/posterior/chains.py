"""Two chains among a pool of promising terms, which grows until it lacks none."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, spans
from ....core.progress import tracked
from ....selection.scorer import best_first
from .generalised import Likelihood
from .model import SparseModel
from .moves import DRAWS, Moves, Schedule, run
from .screen import screen
from .space import OUTLIER, PATTERN, Space, State, Work

_WORK_PER_BLOCK = 2**31  # multiplications, for well under a second
_NEVER = 1e-100  # turns


class Chains:
    """One starts from the selected features alone, and the other from a background alone."""

    def __init__(self, model: SparseModel, runner: Runner, seed: int) -> None:
        self.model, self.runner, self.seed, self.tuning = model, runner, seed, model.tuning
        self.states = [
            State(np.union1d(model.start.selected[: model.most], model.held), np.array([0, 1, 0])),
            State(model.held, np.array([len(model.shrinkage) - 1, 1, 0])),
        ]
        self.pool = np.union1d(np.arange(*model.firsts[PATTERN:]), model.held)
        self.screened = np.zeros(len(model.columns))  # each column's largest chance in any screen
        self.moves: list[Moves] = []  # of each chain, since the warm-up
        self._runs, self._clear = 0, False

    @classmethod
    def started(cls, model: SparseModel, runner: Runner, seed: int) -> Self:
        """Warmed up, and with their first sweeps."""
        chains = cls(model, runner, seed)
        if model.is_free:
            chains._warm_up()
        else:
            chains.pool = np.union1d(
                chains.pool, [0]
            )  # it has no odds unless held, but a pool is never empty
            chains._settle_in()
        if not chains._clear:
            chains._adapt(chains.advance(model.tuning.sweeps // 4))
        chains.extend(model.tuning.sweeps // (4 if chains._clear else 1))
        return chains

    def extend(self, sweeps: int) -> None:
        more = self.advance(sweeps)
        self.moves = [joined(parts) for parts in zip(self.moves, more, strict=True)] if self.moves else more

    def paused(self) -> Self:
        """A copy without the large arrays, which are made again if it goes on."""
        chains = copy(self)
        chains.states = [*self.states]
        vars(chains).pop("_arrays", None)
        return chains

    @cached_property
    def _arrays(self) -> tuple[Space, list[tuple[Work, Likelihood | None]]]:
        return self.model.space(self.pool, len(self.states))

    @property
    def space(self) -> Space:
        return self._arrays[0]

    def _settle_in(self) -> None:
        """In a new pool."""
        vars(self).pop("_arrays", None)
        self._reschedule(np.ones(len(self.pool)), 0)
        for _ in range(2):
            self._adapt(self.advance(self.tuning.sweeps // 8))

    def _reschedule(self, turns: Floats, visited: Floats | int) -> None:
        turns[self._places(self.model.held)] = _NEVER
        self._schedule = Schedule(turns, visited + np.exp(self.model.background_prior))

    def _warm_up(self) -> None:
        """Run on until a screen beside each chain's model finds no feature that the pool lacks."""
        model, tuning, p = self.model, self.tuning, len(self.screened)
        sizes = model.sizes()
        self.screened[model.start.selected] = 1
        for attempt in range(tuning.most_doublings + 1):
            odds, residuals = screen(model, self.states[0], sizes, self.runner)
            if not self._clear or self.states[0].setting[0] != self.states[1].setting[0]:
                odds = np.maximum(odds, screen(model, self.states[1], sizes, self.runner)[0])
            self.screened = np.maximum(self.screened, odds)
            if attempt and np.delete(odds, self.pool[self.pool < p]).max(initial=0) < tuning.negligible**0.5:
                break
            self._enlarge(residuals)
            self._settle_in()
            if p <= tuning.rank:  # the pool holds them all
                break

    def _enlarge(self, residuals: Floats) -> None:
        model, tuning, first = self.model, self.tuning, self.model.firsts[OUTLIER]
        count = np.clip(np.sum(self.screened > tuning.negligible), tuning.rank, 8 * tuning.rank)
        # Outliers stand by rank, since samples with equal features stand as they did in the input.
        outliers = *self.pool[self.pool >= first], *first + best_first(residuals)[: 2 * model.most_outliers]
        others = np.union1d(self.pool[self.pool < first], best_first(self.screened)[:count])
        self.pool = np.r_[others, np.array([*dict.fromkeys(outliers)], np.int64)]

    def _adapt(self, chains: list[Moves]) -> None:
        """Try what is likely more often, and free a place that never changes less often."""
        heights = [np.median(moves.heights) for moves in chains]
        if np.ptp(heights) > -3 * np.log(self.tuning.negligible):  # the lower one has missed the main mode
            self.states = [self.states[np.argmax(heights)]] * 2
        moves = joined(chains)
        visited = np.bincount(moves.settings[:, 0], minlength=len(self.model.shrinkage)) / len(moves.kept)
        held = np.bincount(np.c_[moves.others, moves.kept].ravel() + 1, minlength=len(self.pool) + 1)[1:]
        settled = (held == len(moves.kept)) | (self.space.kinds == OUTLIER)
        self._clear = bool(np.all(settled | (4 * held < len(moves.kept))))  # no term comes and goes often
        self._reschedule(np.where(settled, 0.25, 1.0), visited)

    def advance(self, sweeps: int) -> list[Moves]:
        """In a sweep, each chain frees about each of its places, and opens a new one."""
        places = [self._places(state.members) for state in self.states]
        count = int(sweeps * (2 + np.mean([self._schedule.turns[each].sum() for each in places])))
        size = max(map(len, places)) + 4
        cost = size**2 * (len(self.pool) if self.model.linear else 8 * self.model.columns.shape[1]) + 2**17
        counts = [block.stop - block.start for block in spans(count, _WORK_PER_BLOCK // cost)]
        self._runs += 1
        streams = [np.random.default_rng([self.seed, self._runs, chain]) for chain in range(2)]
        shared = streams, *self._arrays
        blocks = ([*self.runner.local().map(self._run, range(2), each, *shared, label="")] for each in counts)
        parts = tracked(blocks, "Sampling", len(counts), self.runner.progress)
        return [joined(chain) for chain in zip(*parts, strict=True)]

    def _places(self, terms: Ints) -> Ints:
        return np.flatnonzero((self.pool[:, None] == terms).any(axis=1))

    def _run(self, chain: int, count: int, streams: list[Any], space: Space, works: list[Any]) -> Moves:
        moves, setting = Moves.empty(count, space), self.states[chain].setting.copy()
        members, places = moves.others[0].copy(), self._places(self.states[chain].members)
        members[: len(places)] = places
        draws = streams[chain].random((count, DRAWS))
        work, likelihood = works[chain]
        run(work, likelihood, space, self._schedule, State(members, setting), draws, moves)
        self.states[chain] = State(self.pool[members[members >= 0]], setting)
        return moves._replace(others=moves.others[:, : 1 + np.sum(moves.others.max(axis=0) >= 0)].copy())


def joined(parts: Sequence[Moves]) -> Moves:
    if len(parts) == 1:
        return parts[0]
    others, first = (
        np.full((sum(len(part.kept) for part in parts), max(part.others.shape[1] for part in parts)), -1),
        0,
    )
    for part in parts:
        others[first : (first := first + len(part.kept)), : part.others.shape[1]] = part.others
    return Moves(others, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))
