"""Two chains among a pool of promising terms, which grows until it lacks none."""

from collections.abc import Sequence

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, spans
from ....core.progress import tracked
from ....selection.scorer import best_first
from .model import SparseModel
from .moves import DRAWS, Moves, Schedule, run
from .screen import screen
from .space import OUTLIER, PATTERN, State

_WORK_PER_BLOCK = 2**31  # multiplications, for well under a second


class Chains:
    """One starts from the selected features alone, and the other from a background alone."""

    def __init__(self, model: SparseModel, runner: Runner, seed: int) -> None:
        self.model, self.runner, self.tuning = model, runner, model.tuning
        self.states = [
            State(model.start.selected[: model.most], np.array([0, 1, 0])),
            State(model.start.selected[:0], np.array([len(model.shrinkage) - 1, 1, 0])),
        ]
        self._streams = [np.random.default_rng([seed, chain]) for chain in range(2)]
        self.pool = np.arange(*model.firsts[PATTERN:])
        self.screened = np.zeros(len(model.columns))  # each column's largest chance in any screen
        self._warm_up()

    def _warm_up(self) -> None:
        """Run on until a screen beside each chain's model finds no feature that the pool lacks."""
        model, tuning, p = self.model, self.tuning, len(self.screened)
        sizes = model.sizes()
        self.screened[model.start.selected] = 1
        for attempt in range(tuning.most_doublings + 1):
            odds, residuals = screen(model, self.states[0], sizes, self.runner)
            odds = np.maximum(odds, screen(model, self.states[1], sizes, self.runner)[0])
            self.screened = np.maximum(self.screened, odds)
            if attempt and np.delete(odds, self.pool[self.pool < p]).max(initial=0) < tuning.negligible**0.5:
                break
            self._enlarge(residuals)
            for _ in range(2):
                self._adapt(self.advance(tuning.sweeps // 4))
            if p <= tuning.rank:  # the pool holds them all
                break

    def _enlarge(self, residuals: Floats) -> None:
        model, tuning, first = self.model, self.tuning, self.model.firsts[OUTLIER]
        count = np.clip(np.sum(self.screened > tuning.negligible), tuning.rank, 8 * tuning.rank)
        # Outliers stand by rank, since samples with equal features stand as they did in the input.
        outliers = *self.pool[self.pool >= first], *first + best_first(residuals)[: 2 * model.most_outliers]
        others = np.union1d(self.pool[self.pool < first], best_first(self.screened)[:count])
        self.pool = np.r_[others, np.array([*dict.fromkeys(outliers)], np.int64)]
        self.space, self._works = model.space(self.pool, len(self.states))
        self._schedule = Schedule(np.ones(len(self.pool)), np.exp(model.background_prior))

    def _adapt(self, chains: list[Moves]) -> None:
        """Try what is likely more often, and free a place that never changes less often."""
        heights = [np.median(moves.heights) for moves in chains]
        if np.ptp(heights) > -3 * np.log(self.tuning.negligible):  # the lower one has missed the main mode
            self.states = [self.states[np.argmax(heights)]] * 2
        moves = joined(chains)
        visited = np.bincount(moves.settings[:, 0], minlength=len(self.model.shrinkage)) / len(moves.kept)
        held = np.bincount(np.c_[moves.others, moves.kept].ravel() + 1, minlength=len(self.pool) + 1)[1:]
        settled = (held == len(moves.kept)) | (self.space.kinds == OUTLIER)
        self._schedule = Schedule(np.where(settled, 0.25, 1.0), visited + np.exp(self.model.background_prior))

    def advance(self, sweeps: int) -> list[Moves]:
        """In a sweep, each chain frees about each of its places, and opens a new one."""
        places = [self._places(state.members) for state in self.states]
        count = int(sweeps * (2 + np.mean([self._schedule.turns[each].sum() for each in places])))
        size = max(map(len, places)) + 4
        cost = size**2 * (len(self.pool) if self.model.linear else 8 * self.model.columns.shape[1]) + 2**17
        counts = [block.stop - block.start for block in spans(count, _WORK_PER_BLOCK // cost)]
        blocks = ([*self.runner.local().map(self._run, range(2), each, label="")] for each in counts)
        parts = tracked(blocks, "Sampling", len(counts), self.runner.progress)
        return [joined(chain) for chain in zip(*parts, strict=True)]

    def _places(self, terms: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.pool, terms))

    def _run(self, chain: int, count: int) -> Moves:
        moves, setting = Moves.empty(count, self.space), self.states[chain].setting.copy()
        members, places = moves.others[0].copy(), self._places(self.states[chain].members)
        members[: len(places)] = places
        draws = self._streams[chain].random((count, DRAWS))
        run(*self._works[chain], self.space, self._schedule, State(members, setting), draws, moves)
        self.states[chain] = State(self.pool[members[members >= 0]], setting)
        return moves._replace(others=moves.others[:, : 1 + np.sum(moves.others.max(axis=0) >= 0)].copy())


def joined(parts: Sequence[Moves]) -> Moves:
    most = max(part.others.shape[1] for part in parts)
    others = [
        np.c_[part.others, np.full((len(part.kept), most - part.others.shape[1]), -1)] for part in parts
    ]
    return Moves(np.vstack(others), *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))
