"""The signals and candidates of one outcome. The work is done on first use, and once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....core.arrays import Floats
from ....core.blocks import Runner
from ....problem import Problem
from ....results.overall import ALPHA
from ....results.signals import Background, ErrorRate, Found, Signal
from ..posterior.model import SparseModel
from ..posterior.space import State
from ..remainder import Remainder
from ..search import working_model
from ..tuning import SignalTuning, Tuning
from ..working import WorkingModel
from .background import Explanations
from .leads import refit_leads
from .lists import cut_sizes, listed_sizes
from .posterior import Posterior

_UNSETTLED = "The search for signals had not settled, so their probabilities are rough. Try another seed."


class Reading:
    """One posterior's sets, with the refits of their leads."""

    def __init__(self, posterior: Posterior, robust: bool, level: float) -> None:
        self.posterior = posterior
        if posterior.sets:
            self._refits = refit_leads(posterior, robust, level)

    def tested(self, alpha: float) -> dict[int, Floats]:
        """The probabilities of the sets that were asked about and whose leads pass their test, by place."""
        targets = self.posterior.model.problem.targets
        return {
            place: each.probabilities
            for place, each in enumerate(self.posterior.sets)
            if each.members[0] in targets and self._refits.p_value[place] <= alpha
        }

    def signal(self, place: int, size: int) -> Signal:
        posterior, refits = self.posterior, self._refits
        credible = posterior.sets[place]
        members, inclusion = credible.members[:size], credible.inclusion[:size]
        signs = np.full(size, np.sign(refits.estimate[place]))
        if size > 1:  # each member's own slope, in the lead's place
            others = State(np.r_[np.delete(posterior.leads, place), posterior.patterns], posterior.setting)
            signs[1:] = np.sign(posterior.model.rows(members[1:]) @ posterior.model.fit(others).noise)
        effect = refits.estimate[place], refits.ci_low[place], refits.ci_high[place]
        probability, shares = credible.probabilities[size - 1], inclusion / inclusion.sum()
        return Signal(members, refits.p_value[place], *effect, probability, shares, signs)


@dataclass(eq=False)
class Finder:
    """Without a `remainder`, which holds the work that outcomes on one X share, there is no background."""

    problem: Problem
    remainder: Remainder | None
    robust: bool
    level: float
    seed: int
    tuning: Tuning
    runner: Runner

    def signals(self, rate: ErrorRate) -> Found:
        with self.runner.session():
            sets = self._reading.tested(rate.level)
            sizes = listed_sizes([*sets.values()], rate, self.tuning.signals)
            signals = [self._reading.signal(*each) for each in zip(sets, sizes, strict=True) if each[1]]
        return Found(signals, () if self._reading.posterior.settled else (_UNSETTLED,))

    def candidates(self, signals: list[Signal]) -> list[Signal]:
        """The likely sets of a model with no background that share no member with these signals."""
        named = [column for signal in signals for column in signal.columns]
        with self.runner.session():
            prominent = np.r_[self._start.selected, self._reading.posterior.leads]
            if np.isin(prominent, named).all():  # nothing else stands out, background or none
                return []
            plain, likely = self._plain_reading, self.tuning.signals.least_probability
            found = [plain.signal(at, *cut_sizes([each], ALPHA)) for at, each in plain.tested(ALPHA).items()]
            added = [s for s in found if s.probability >= likely and not np.isin(s.columns, named).any()]
            return [s._replace(rival=self._explanations.rival(s.columns, s.signs[0])) for s in added]

    def background(self, candidates: list[Signal]) -> Background | None:
        """None unless there surely is one, or it likely is what holds the candidates back."""
        with self.runner.session():
            there = self._reading.posterior.background_probability >= (0.5 if candidates else 1 - ALPHA)
            return self._explanations.background() if there else None

    def probabilities(self) -> Floats:
        """That each column has an effect."""
        with self.runner.session():
            return self._reading.posterior.inclusion

    @cached_property
    def _start(self) -> WorkingModel:
        return working_model(self.problem, None, None, self.robust, self.tuning)

    def _read(self, remainder: Remainder | None, tuning: SignalTuning) -> Reading:
        shared = remainder.structures if remainder else None
        model = SparseModel(self.problem, self._start, shared, self.robust, self.runner, tuning)
        return Reading(Posterior.sampled(model, self.runner, self.seed), self.robust, self.level)

    @cached_property
    def _reading(self) -> Reading:
        return self._read(self.remainder, self.tuning.signals)

    @cached_property
    def _plain_reading(self) -> Reading:
        """With less room and patience, for it would chase every small effect that is left to it."""
        tuning = self.tuning.signals
        brief = replace(tuning, most_terms=tuning.most_terms // 2, most_doublings=tuning.most_doublings // 2)
        return self._read(None, brief) if self.remainder else self._reading

    @cached_property
    def _explanations(self) -> Explanations:
        return Explanations(self._reading.posterior)
