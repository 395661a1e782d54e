"""The signals and candidates of one outcome. The work is done on first use, and once."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ....core.arrays import Floats
from ....results.overall import ALPHA
from ....results.signals import Background, ErrorRate, Found, Signal
from ..posterior.sample import Posterior
from ..posterior.space import State
from ..search import Options, Search
from .background import Explanations
from .checks import checked
from .leads import refit_leads
from .lists import cut_sizes, listed_sizes

_UNSETTLED = "The search for signals had not settled, so their probabilities are rough. Try another seed."


class Reading:
    """One posterior's sets, with the refits of their leads."""

    def __init__(self, posterior: Posterior, options: Options) -> None:
        self.posterior = posterior
        if posterior.sets:
            self._refits = refit_leads(posterior, options.robust, options.level)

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


class Finder:
    def __init__(self, search: Search) -> None:
        self.search, self.tuning = search, search.options.tuning

    def signals(self, rate: ErrorRate) -> Found:
        with self.search.runner.session():
            sets = self._reading.tested(rate.level)
            sizes = listed_sizes([*sets.values()], rate, self.tuning)
            signals = [self._reading.signal(*each) for each in zip(sets, sizes, strict=True) if each[1]]
            signals = checked(signals, [], self.search)
        return Found(signals, (_UNSETTLED,) if self._reading.posterior.unsettled else ())

    def candidates(self, signals: list[Signal], hits: list[Signal]) -> list[Signal]:
        """The likely sets of a model with no background that share no member with these signals.

        The table's `hits` that are in neither follow.
        """
        with self.search.runner.session():
            found = self._without_background(_members(signals))
            named, inclusion = _members(signals + found), self.probabilities()
            found += [
                hit._replace(probability=inclusion[hit.columns[0]])
                for hit in hits
                if hit.columns[0] not in named
            ]
            found = checked(found, signals, self.search)
            return [
                each._replace(rival=self._explanations.rival(each.columns, each.signs[0])) for each in found
            ]

    def _without_background(self, named: list[int]) -> list[Signal]:
        prominent = np.r_[self.search.start.selected, self._reading.posterior.leads]
        if np.isin(prominent, named).all():  # nothing else stands out, background or none
            return []
        plain, likely = self._plain_reading, self.tuning.least_probability(ALPHA)
        found = [plain.signal(at, *cut_sizes([each], ALPHA)) for at, each in plain.tested(ALPHA).items()]
        return [
            each for each in found if each.probability >= likely and not np.isin(each.columns, named).any()
        ]

    def background(self, candidates: list[Signal]) -> Background | None:
        """None unless there surely is one, or it likely is what holds the candidates back."""
        with self.search.runner.session():
            there = self._reading.posterior.background_probability >= (0.5 if candidates else 1 - ALPHA)
            return self._explanations.background() if there else None

    def probabilities(self) -> Floats:
        """That each column has an effect."""
        with self.search.runner.session():
            return self._reading.posterior.inclusion

    def _read(self, posterior: Posterior) -> Reading:
        return Reading(posterior.settle(self.search.runner), self.search.options)

    @cached_property
    def _reading(self) -> Reading:
        return self._read(self.search.posterior)

    @cached_property
    def _plain_reading(self) -> Reading:
        """With less room and patience, for it would chase every small effect that is left to it."""
        search, tuning = self.search, self.tuning
        if not search.options.remainder:
            return self._reading
        brief = replace(tuning, most_terms=tuning.most_terms // 2, most_doublings=tuning.most_doublings - 1)
        hasty = replace(search, options=replace(search.options, tuning=brief))
        return self._read(hasty.sample(hasty.sparse_model(False, search.start)))

    @cached_property
    def _explanations(self) -> Explanations:
        return Explanations(self._reading.posterior)


def _members(sets: list[Signal]) -> list[int]:
    return [column for each in sets for column in each.columns]
