"""What is kept of a posterior, once its credible sets have settled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.blocks import Runner, spans
from ....results.overall import ALPHA
from ..posterior.chains import Chains, joined
from ..posterior.model import SparseModel
from ..posterior.moves import Moves
from ..posterior.space import FEATURE, PATTERN, State
from ..tuning import SignalTuning
from .sets import CredibleSet, credible_sets, held, inclusion_of

_STATES = 20  # evenly spaced along the chains, for the effects and the background


@dataclass(frozen=True, eq=False)
class Posterior:
    model: SparseModel
    sets: list[CredibleSet]  # of columns; those that the user did not ask about form sets of their own
    inclusion: Floats  # each column's probability of an effect
    background_probability: float
    patterns: Ints  # those that are more likely in the model than not, as terms
    setting: Ints  # the median one
    states: list[State]
    settled: bool

    @classmethod
    def sampled(cls, model: SparseModel, runner: Runner, seed: int) -> Self:
        chains, tuning = Chains(model, runner, seed), model.tuning
        pool, kinds = chains.pool, chains.space.kinds
        classes = (kinds == FEATURE) * (1 + np.isin(pool, model.problem.targets))
        both = chains.advance(tuning.sweeps)
        for doubling in range(tuning.most_doublings + 1):
            moves = joined(both)
            sets = credible_sets(moves, chains.space.gram, classes, tuning)
            settled = all(_sampling_error(each, moves, tuning) <= tuning.sampling_error for each in sets)
            if settled or doubling == tuning.most_doublings:
                break
            more = chains.advance(tuning.sweeps * 2**doubling)
            both = [joined(parts) for parts in zip(both, more, strict=True)]

        own = inclusion_of(moves).clip(max=1)
        for each in sets:
            own[each.members] = each.inclusion
        inclusion = chains.screened.copy()
        inclusion[pool[kinds == FEATURE]] = own[kinds == FEATURE]
        models = np.c_[moves.others, moves.kept]
        with_background = (moves.settings[:, 0] > 0) | np.r_[kinds == PATTERN, False][models].any(axis=1)
        spaced = np.linspace(0, len(models) - 1, _STATES).astype(int)
        return cls(
            model,
            [each._replace(members=pool[each.members]) for each in sets],
            inclusion,
            background_probability=float(with_background.mean()),
            patterns=pool[(kinds == PATTERN) & (own > 0.5)],
            setting=np.sort(moves.settings, axis=0)[len(models) // 2],
            states=[State(pool[models[at][models[at] >= 0]], moves.settings[at].copy()) for at in spaced],
            settled=settled,
        )

    @property
    def leads(self) -> Ints:
        return np.array([each.members[0] for each in self.sets], np.int64)


def _sampling_error(credible: CredibleSet, moves: Moves, tuning: SignalTuning) -> float:
    """The largest standard error among the sizes that could be reported, from the halves of both chains."""
    parts = spans(len(moves.kept), -(-len(moves.kept) // 4))
    each = np.array([held(Moves._make(field[part] for field in moves), credible.members) for part in parts])
    errors, least = each.std(axis=0, ddof=1) / 2, 1 - tuning.doubt_per_alpha * ALPHA
    return float(errors[credible.probabilities + 2 * errors > least].max(initial=0))
