"""What a calibration found, as tables and in words."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats
from ...core.families import Outcome
from ...core.newton import fit_small
from ...families import BINOMIAL
from ...results.display import Block, Displayed, Summary
from .imitation import LIKE_Y
from .planting import Planted
from .scoring import Score
from .verdict import ALL, OFF, ON, UNDECIDED, judge

_POWER = 0.8
_USUAL_NEED = 200  # so that few draws that happened to agree do not promise too much
_EFFECTS = {
    "none": "no effect",
    "moderate": "moderate effects",
    "strong": "a strong effect",
    "given": "effects",
}


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Displayed):
    """What a method did on planted effects.

    Attributes
    ----------
    verdict : {"on target", "off target", "too few draws"}
    draws_needed : int or None
        About how many draws would give a verdict, where these were too few.
    table : pandas.DataFrame
        Each measure's `value` over all draws, its Monte Carlo `std_error`, the `target` that a valid
        method meets, its one-sided 95% limits `low` and `high`, and its worst `verdict` in any kind of draw.
    kinds : pandas.DataFrame
        The same for each kind of `effects` and of `noise`, with its number of `draws`.
    detectable_effect : float
        The effect per standard deviation of a feature that Holm's test finds four times in five: in
        standard deviations of the noise, or as a log odds, rate or hazard ratio. NaN if even the
        largest of the moderate effects are found less often.
    effects : pandas.DataFrame
        One row per planted effect: its `draw`, `kind`, `feature` and `effect`, whether it was `covered`
        and `found`, and the `set_size` of the signal that held it.
    notes : list of str
        What was drawn, assumed or left out.
    """

    verdict: str
    draws_needed: int | None
    table: pd.DataFrame
    kinds: pd.DataFrame
    detectable_effect: float
    effects: pd.DataFrame
    title: str
    notes: list[str]

    def summary(self) -> Summary:
        """The verdict, the rates in all draws and in each kind, and what was drawn."""
        table = self.table.drop(index="detectable_effect", columns=["std_error", "verdict"])
        parts: list[Block] = [self.title, "", *self._verdict_in_words(), "", _rounded(table)]
        single = self.kinds.query("effects != @ALL and noise != @ALL")
        if len(single):
            by_kind = single["value"].unstack("measure").reindex(columns=table.index)
            by_kind.insert(0, "draws", single["draws"].groupby(["effects", "noise"]).max().astype(str))
            parts.append(_rounded(by_kind.rename_axis(columns=None)))
        if np.isfinite(self.detectable_effect):
            parts.append(
                f"Effects of {self.detectable_effect:.2g} per SD are found {_POWER:.0%} of the time."
            )
        elif len(sizes := self.effects.query("kind != 'strong'")["effect"].abs()):
            parts.append(
                f"Even effects of {sizes.max():.2g} per SD are found less than {_POWER:.0%} of the time."
            )
        return Summary.of([*parts, *self.notes])

    def _verdict_in_words(self) -> list[str]:
        judged = self.kinds[self.kinds["verdict"] != ""].reset_index()
        covers = judged["measure"].str.startswith("coverage")
        judged["least"] = judged["low"].mask(covers, 1 - judged["high"])
        judged["most"] = judged["high"].mask(covers, 1 - judged["low"])
        judged["overall"] = (judged["effects"] == ALL) & (judged["noise"] == ALL)
        if self.verdict == OFF:
            off = judged[judged["verdict"] == OFF].sort_values("least").groupby("measure").last()
            off = off.loc[self.table.index.intersection(off.index, sort=False)].reset_index()
            return [
                f"Off target: {', '.join(off['measure'])}.",
                *(_described(row) for _, row in off.iterrows()),
            ]
        if self.verdict == UNDECIDED:
            widest = judged[judged["verdict"] == UNDECIDED].sort_values(["overall", "most"]).iloc[-1]
            return [f"Too few draws to tell: about {self.draws_needed:,} are needed.", _described(widest)]
        bounds = (judged["most"][judged["overall"]].max(), judged["most"].max())
        return [
            "Every rate is on target. With 95% confidence each error rate is below "
            "{}% over all draws, and below {}% in each kind of draw.".format(*(ceil(100 * b) for b in bounds))
        ]


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda x: x if isinstance(x, str) else "" if np.isnan(x) else f"{x:.3f}").reset_index()


def _described(row: pd.Series) -> str:
    noise = "" if row["noise"] in (ALL, LIKE_Y) else f"the noise '{row['noise']}'"
    kind = [_EFFECTS.get(row["effects"], ""), noise]
    where = f" with {' and '.join(filter(None, kind))}" if any(kind) else ""
    draws = "one draw" if row["draws"] == 1 else f"{row['draws']:,} draws"
    return (
        f"  {row['measure']} is {row['value']:.1%} ({row['low']:.1%} to {row['high']:.1%}) "
        f"against a target of {100 * row['target']:g}%, in {draws}{where}."
    )


def collect(
    planted: list[Planted], scores: list[Score], level: float, title: str, notes: list[str]
) -> Calibration:
    rates = [
        (truth.kind, truth.noise.name, measure, *rate)
        for truth, score in zip(planted, scores, strict=True)
        for measure, rate in score.rates.items()
    ]
    kinds = judge(pd.DataFrame(rates, columns=["effects", "noise", "measure", "value", "trials"]), level)
    effects = pd.concat([score.effects for score in scores], keys=range(len(scores)), names=["draw"])
    effects = effects.reset_index("draw").reset_index(drop=True)
    effects.insert(1, "kind", [planted[draw].kind for draw in effects["draw"]])
    graded = effects[effects["kind"] != "strong"]
    detectable = _detectable(graded["effect"].abs().to_numpy(), graded["found"].to_numpy(float))

    table = kinds.xs((ALL, ALL)).drop(columns=["draws", "needed"])
    table["verdict"] = kinds["verdict"].groupby("measure").agg(_worst)
    table = table.reindex([*scores[0].rates, "detectable_effect"]).fillna({"verdict": ""})
    table.loc["detectable_effect", "value"] = detectable
    verdict, needed = _worst(kinds["verdict"]), None
    if verdict == UNDECIDED:
        needed = max(50 * ceil(1.05 * kinds["needed"].max() * len(scores) / 50), _USUAL_NEED)
    return Calibration(
        verdict, needed, table, kinds.drop(columns="needed"), detectable, effects, title, notes
    )


def _worst(verdicts: pd.Series) -> str:
    return next((verdict for verdict in (OFF, UNDECIDED, ON) if (verdicts == verdict).any()), "")


def _detectable(sizes: Floats, found: Floats) -> float:
    """Where a logistic curve of detection against log size reaches the wanted power."""
    if len(np.unique(sizes)) < 2:
        return float(sizes[0]) if len(sizes) and found.mean() >= _POWER else np.nan
    terms = np.array([np.ones(len(sizes)), np.log(sizes)])
    intercept, slope = fit_small(Outcome.of(BINOMIAL, found), terms, firth=True).beta
    size = np.exp(min((special.logit(_POWER) - intercept) / slope, 700)) if slope > 0 else np.inf
    return float(max(size, sizes.min())) if size <= sizes.max() else np.nan
