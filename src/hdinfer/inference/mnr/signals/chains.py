"""Two chains among a pool of promising candidates, which grows until it lacks none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner
from ....selection.scorer import best_first
from ..tuning import Tuning
from .frame import Frame
from .moves import SPARE_DRAWS, TURNS, Moves, run
from .space import FEATURE, OUTLIER, TAU, State

_WORK_PER_BLOCK = 2**31  # multiplications, for well under a second
_LOST = 20.0  # in log posterior: a chain this far below the other has missed the main mode
_RARE = 6.0  # in log prior
_USUAL = 0.3  # a share of the models


@dataclass
class _Chain:
    members: Ints  # in the frame's numbers
    setting: Ints
    stream: np.random.Generator
    height: float = 0.0  # the log posterior


class Chains:
    """One starts from the selected features, and the other from a remainder alone."""

    def __init__(self, frame: Frame, runner: Runner, seed: int, tuning: Tuning) -> None:
        self.frame, self.runner, self.tuning = frame, runner, tuning
        sparse = frame.grids.log_prior.argmax(axis=1)
        plausible = np.flatnonzero(frame.grids.log_prior[TAU] > frame.grids.log_prior[TAU].max() - _RARE)
        dense = np.r_[sparse[:TAU], plausible[len(plausible) // 2]]
        starts = (frame.selected[: frame.most[FEATURE]], sparse), (frame.selected[:0], dense)
        self._chains = [_Chain(*start, np.random.default_rng([seed, k])) for k, start in enumerate(starts)]
        self.pool = np.zeros(0, np.int64)
        self._warm_up()

    def _warm_up(self) -> None:
        """Screen all the candidates beside each chain's usual members, and run on with any it lacked."""
        frame, tuning, chains = self.frame, self.tuning, self._chains
        usual, screened = [chain.members for chain in chains], set()
        promise = np.full(frame.p + frame.n, -np.inf)
        promise[frame.selected] = np.inf
        for _ in range(tuning.most_pools):
            for members, chain in zip(usual, chains, strict=True):
                tau = int(chain.setting[TAU]) // 4 * 4
                if (key := (*members[members < frame.p], frame.scorer(tau))) not in screened:
                    screened.add(key)
                    np.maximum(promise, frame.promise(members, tau), out=promise)
            if len(self.pool) and not np.any(
                np.delete(promise[: frame.p], self.columns) > np.log(tuning.gap)
            ):
                break
            self._enlarge(promise)
            count = tuning.pilot_sweeps * (max(len(chain.members) for chain in chains) + 3)
            visits = [_late_visits(moves, len(self.pool)) for moves in self.advance(count)]
            usual = [self.pool[shares > _USUAL] for shares in visits]
        low, high = sorted(chains, key=lambda chain: chain.height)
        if low.height < high.height - _LOST:
            low.members, low.setting = high.members, high.setting
        self.moves_per_sweep = 1 + float(np.mean(visits, axis=0) @ np.take(TURNS, self.space.kinds))

    @property
    def columns(self) -> Ints:
        """Those of the features in the pool, which come first."""
        return self.pool[self.pool < self.frame.p]

    def _enlarge(self, promise: Floats) -> None:
        p, tuning = self.frame.p, self.tuning
        count = np.clip(np.sum(promise[:p] > np.log(tuning.gap / 5)), tuning.least_pool, tuning.most_pool)
        features = np.union1d(self.columns, best_first(promise[:p])[:count])
        # Outliers stand by rank, since samples with equal features stand as they did in the input.
        held, outliers = (
            self.pool[self.pool >= p],
            p + best_first(promise[p:])[: 2 * self.frame.most[OUTLIER]],
        )
        self.pool = np.r_[features, held, outliers[~np.isin(outliers, held)]]
        self.space, self.new_work = self.frame.space(self.pool)

    def advance(self, count: int) -> list[Moves]:
        """Make `count` moves in each chain."""
        terms = self.space.nuisance + max(len(chain.members) for chain in self._chains) + 1
        step = max(_WORK_PER_BLOCK // (self.space.rows.size * terms), 1)
        parts = [
            list(self.runner.map(self._run, self._chains, min(step, count - done), label=""))
            for done in range(0, count, step)
        ]
        return [joined(chain) for chain in zip(*parts, strict=True)]

    def _run(self, chain: _Chain, count: int) -> Moves:
        space, work, width = self.space, self.new_work(), self.frame.tries
        members = np.full(len(work.terms), -1)
        members[: len(chain.members)] = np.flatnonzero(np.isin(self.pool, chain.members))
        state = State(members, chain.setting.copy())
        moves = Moves.empty(count, state, width)
        evidence = run(work, space, state, chain.stream.random((count, width + SPARE_DRAWS)), moves)[0]
        members = members[members >= 0]
        sizes = np.bincount(space.kinds[members], minlength=len(TURNS))
        chain.members, chain.setting = self.pool[members], state.setting
        chain.height = evidence + space.size_prior[[FEATURE, OUTLIER], sizes].sum()
        chain.height += space.grids.log_prior[TAU, state.setting[TAU]]
        return moves._replace(others=moves.others[:, : np.sum(moves.others.max(axis=0) >= 0)].copy())


def joined(parts: Sequence[Moves]) -> Moves:
    most = max(part.others.shape[1] for part in parts)
    others = [
        np.pad(part.others, ((0, 0), (0, most - part.others.shape[1])), constant_values=-1) for part in parts
    ]
    return Moves(np.vstack(others), *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def _late_visits(moves: Moves, candidates: int) -> Floats:
    """The share of the later half of the models that hold each candidate."""
    late = np.c_[moves.others, moves.kept][len(moves.kept) // 2 :]
    return np.bincount(late.ravel() + 1, minlength=candidates + 1)[1:] / len(late)
