"""The results of several outcomes on one X."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from ...core.progress import tracked
from ...errors import listing, nearest
from ...problem.storage import release
from ...result import Result
from ...results.classes import joined_candidates, joined_signals
from ...results.display import Displayed, Summary
from ...results.multiplicity import benjamini_hochberg, holm
from ...results.signal_text import CANDIDATES_KEY
from ...results.signals import ErrorRate


class Results(Displayed, Mapping[Hashable, Result]):
    """Several results on one X, by name."""

    _KIND = "outcome"
    rate = ErrorRate()

    def __init__(self, results: dict[Hashable, Result], progress: bool | None) -> None:
        self._results, self.progress, self._summarised = results, progress, False

    def __getitem__(self, outcome: Hashable) -> Result:
        if outcome not in self._results:
            raise KeyError(f"There is no {self._KIND} {outcome!r}. {nearest(outcome, self._results)}")
        return self._results[outcome]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def signals(self, alpha: float | None = None, *, fdr: float | None = None) -> pd.DataFrame:
        """The signals of all, with the error rate held over all. The first column says whose each is."""
        rate = self.rate if alpha is None and fdr is None else ErrorRate.of(alpha, fdr)
        return joined_signals(
            self._each(lambda fit: fit.listing_at(rate.among(len(self))).signals()), rate, self._KIND
        )

    def candidates(self) -> pd.DataFrame:
        """What each one's model with no background adds to `signals`."""
        return joined_candidates(
            self._each(lambda fit: fit.listing_at(self.rate, len(self)).candidates()), self._KIND
        )

    def probabilities(self) -> pd.Series:
        """Each feature's probability of having an effect, in the rows of `table`."""
        return pd.concat(self._each(Result.probabilities), names=[self._KIND])

    def _each[Answer](self, ask: Callable[[Result], Answer]) -> dict[Hashable, Answer]:
        answers = {}
        for name, fit in tracked(iter(self.items()), "Signals", len(self), self.progress):
            answers[name] = ask(fit)
            released(fit)
        return answers

    @property
    def summary_is_ready(self) -> bool:
        return self._summarised

    def _outline(self) -> str:
        return f"MNR for each {self._KIND}: {listing(self)}"

    def _shared_notes(self) -> list[str]:
        first, *others = self.values()
        return [note for note in first.notes if all(note in fit.notes for fit in others)]


class Outcomes(Results):
    """A mapping from each outcome to its result."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per outcome and feature. `p_holm_all` and `q_value_all` adjust across the outcomes too."""
        table = pd.concat({name: fit.table for name, fit in self.items()}, names=["outcome"])
        p_values = table["p_value"].to_numpy()
        table.insert(len(table.columns) - 1, "p_holm_all", holm(p_values))
        table.insert(len(table.columns) - 1, "q_value_all", benjamini_hochberg(p_values))
        return table

    def summary(self) -> Summary:
        """Each outcome's size and strongest findings."""

        def row(fit: Result) -> tuple[object, ...]:
            lists = (
                listing([*map(_label, sets["features"])], 3) for sets in (fit.signals(), fit.candidates())
            )
            return fit.family, fit.study.samples, *lists

        rows, self._summarised = [(str(name), *each) for name, each in self._each(row).items()], True
        shared = self._shared_notes()
        return Summary.of(
            [
                f"MNR for {len(self)} outcomes. Signals are at 5% family-wise error within each outcome.",
                f"Candidates are {CANDIDATES_KEY}.",
                pd.DataFrame(rows, columns=["outcome", "family", "samples", "signals", "candidates"]).replace(
                    "", "none"
                ),
                f"Rows that pass Holm's test across all outcomes: {np.sum(self.table.p_holm_all <= 0.05):,}.",
                *shared,
                *(
                    f"{name}: {note}"
                    for name, fit in self.items()
                    for note in fit.study.notes
                    if note not in shared
                ),
            ]
        )


def _label(features: tuple[Hashable, ...]) -> str:
    return str(features[0]) if len(features) == 1 else f"({listing(features, 2)})"


def released(fit: Result) -> Result:
    if fit._live:
        release(fit.problem.design.columns)
    return fit
