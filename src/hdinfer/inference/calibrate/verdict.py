"""Pool the draws' rates, and say what they show.

A rate is off target if its lower limit of error passes the nominal one, in all the draws or in any one
kind. It is on target if its upper limit is within a tolerance. Otherwise the draws are too few.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .scoring import ALPHA

OFF, ON, UNDECIDED = "off target", "on target", "too few draws"
ALL = "all"
_TAIL = 0.05  # of each limit shown, and the most often that a valid method is called off target
_TOLERANCE, _TOLERANCE_IN_ONE_KIND = 2, 5  # times the nominal error
_COVERAGE_SLACK = 1.2  # thousands of intervals would show 94.8% to be short of 95%
_BAD_LUCK = 1.25  # how far above the nominal error a further run is planned to come out


class Rate(NamedTuple):
    value: float
    std_error: float
    draws: float
    trials: float

    def limits(self, tail: float = _TAIL) -> tuple[float, float]:
        """Clopper and Pearson's exact limits, where a draw is one trial.

        The trials of one draw depend on one another, so they count as the number of independent ones
        that would vary as much between draws (Korn and Graubard's effective size).
        """
        size = self.trials
        if self.draws < 2:
            size = self.draws
        elif self.std_error > 0:
            widening = special.stdtrit(self.draws - 1, tail) / special.ndtri(tail)
            size = np.clip(self.value * (1 - self.value) / (widening * self.std_error) ** 2, self.draws, size)
        yes, no = size * self.value, size * (1 - self.value)
        low = special.betaincinv(yes, no + 1, tail) if yes > 0 else 0.0
        return float(low), float(special.betaincinv(yes + 1, no, 1 - tail) if no > 0 else 1.0)

    def repeated(self, times: float, value: float) -> Rate:
        return Rate(value, self.std_error / np.sqrt(times), self.draws * times, self.trials * times)


def judge(scores: pd.DataFrame, level: float) -> pd.DataFrame:
    """From a row per draw and measure, to a row per kind of effects, kind of noise and measure.

    `needed` is the factor by which the draws must grow to reach a verdict.
    """
    scores = scores[scores["trials"] > 0]
    groups = [scores.assign(effects=ALL, noise=ALL)]
    several = [key for key in ("effects", "noise") if scores[key].nunique() > 1]
    groups += [scores.assign(**{key: ALL}) for key in several if len(several) == 2]
    groups += [scores] * bool(several)
    pooled = (
        pd.concat(groups)
        .groupby(["effects", "noise", "measure"])
        .agg(
            value=("value", "mean"),
            std_error=("value", "sem"),
            draws=("value", "size"),
            trials=("trials", "sum"),
        )
    )
    targets = {
        "coverage_signal": level,
        "coverage_null": level,
        "fwer": ALPHA,
        "fdr": ALPHA,
        "signals_fwer": ALPHA,
    }
    tail = _TAIL / pooled.index.isin(targets, level="measure").sum()  # Bonferroni
    rows = []
    for (effects, noise, measure), *numbers in pooled.itertuples():
        rate, target = Rate(*numbers), targets.get(measure, np.nan)
        tolerance = _TOLERANCE if effects == noise == ALL else _TOLERANCE_IN_ONE_KIND
        if measure.startswith("coverage"):
            verdict = _verdict(
                rate._replace(value=1 - rate.value), 1 - level, _COVERAGE_SLACK, tolerance, tail
            )
        else:
            verdict = _verdict(rate, target, 1, tolerance, tail) if measure in targets else ("", 1.0)
        rows.append((target, *rate.limits(), *verdict))
    judged = pd.DataFrame(rows, pooled.index, ["target", "low", "high", "verdict", "needed"])
    return pooled.drop(columns="trials").join(judged)


def _verdict(error: Rate, nominal: float, slack: float, tolerance: float, tail: float) -> tuple[str, float]:
    def shown_by(rate: Rate) -> str:
        if rate.limits(tail)[0] > slack * nominal:
            return OFF
        return ON if rate.limits()[1] <= tolerance * nominal else UNDECIDED

    verdict, times, expected = shown_by(error), 1.0, max(error.value, min(_BAD_LUCK * nominal, 1))
    while verdict == UNDECIDED and shown_by(error.repeated(times, expected)) == UNDECIDED:
        times *= 1.05
    return verdict, times
