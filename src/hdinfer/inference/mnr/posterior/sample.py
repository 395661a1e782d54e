"""What is kept of the chains: credible sets, inclusion probabilities and some models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, spans
from ....results.overall import ALPHA
from ....tuning import Tuning
from .chains import Chains, joined
from .model import Fitted, SparseModel
from .moves import Moves
from .sets import CredibleSet, credible_sets, held, inclusion_of
from .space import FEATURE, PATTERN, State


@dataclass(frozen=True, eq=False)
class Posterior:
    model: SparseModel
    sets: list[CredibleSet]  # of columns; those that the user did not ask about form sets of their own
    inclusion: Floats  # each column's probability of an effect
    background_probability: float
    patterns: Ints  # those that are more likely in the model than not, as terms
    setting: Ints  # the median one
    states: list[State]
    draws: list[State]  # more of them, for predictions
    unsettled: Chains | None  # if the sets' probabilities are still rough

    @classmethod
    def of(cls, chains: Chains) -> Posterior:
        model, tuning, pool, kinds = chains.model, chains.tuning, chains.pool, chains.space.kinds
        classes = (kinds == FEATURE) * (1 + np.isin(pool, model.problem.targets)) * model.is_free
        moves = joined(chains.moves)
        sets = credible_sets(moves, chains.space.gram, classes, tuning)
        settled = all(_sampling_error(each, moves, tuning) <= tuning.sampling_error for each in sets)
        own = inclusion_of(moves).clip(max=1)
        for each in sets:
            own[each.members] = each.inclusion
        inclusion = chains.screened.copy()
        inclusion[pool[kinds == FEATURE]] = own[kinds == FEATURE]
        models = np.c_[moves.others, moves.kept]
        with_background = (moves.settings[:, 0] > 0) | np.r_[kinds == PATTERN, False][models].any(axis=1)

        def spaced(count: int) -> list[State]:
            places = np.linspace(0, len(models) - 1, count).astype(int)
            return [
                State(np.sort(pool[models[at][models[at] >= 0]]), moves.settings[at].copy()) for at in places
            ]

        return cls(
            model,
            [each._replace(members=pool[each.members]) for each in sets],
            inclusion,
            background_probability=float(with_background.mean()),
            patterns=pool[(kinds == PATTERN) & (own > 0.5)],
            setting=np.sort(moves.settings, axis=0)[len(models) // 2],
            states=spaced(tuning.models),
            draws=spaced(3 * tuning.models),
            unsettled=None if settled else chains.paused(),
        )

    def settle(self, runner: Runner) -> Posterior:
        """Double the chains' length until the sets' probabilities are precise, within limits."""
        if self.unsettled is None:
            return self
        chains, tuning = self.unsettled.paused(), self.model.tuning
        posterior, chains.runner = self, runner
        for doubling in range(tuning.most_doublings):
            chains.extend(tuning.sweeps * 2**doubling)
            if not (posterior := self.of(chains)).unsettled:
                break
        if posterior.unsettled:
            posterior.unsettled.moves = []  # they are large, and the chains go no further
        return posterior

    @cached_property
    def fits(self) -> list[Fitted]:
        """Of the states."""
        fits = {state.key: state for state in self.states}
        distinct = {key: self.model.fit(state) for key, state in fits.items()}
        return [distinct[state.key] for state in self.states]

    @property
    def leads(self) -> Ints:
        return np.array([each.members[0] for each in self.sets], np.int64)


def _sampling_error(credible: CredibleSet, moves: Moves, tuning: Tuning) -> float:
    """The largest standard error among the sizes that could be reported, from the halves of both chains."""
    if credible.probabilities[0] > 1 - tuning.sampling_error / 2:  # then no quarter of the moves is far off
        return 0.0
    parts = spans(len(moves.kept), -(-len(moves.kept) // 4))
    each = np.array([held(Moves._make(field[part] for field in moves), credible.members) for part in parts])
    errors, least = each.std(axis=0, ddof=1) / 2, 1 - tuning.doubt_per_alpha * ALPHA
    return float(errors[credible.probabilities + 2 * errors > least].max(initial=0))
