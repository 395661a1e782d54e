"""The scores of a validation, and their text."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..results.display import Block, Displayed, Summary
from ..results.effects import LIMITS, effect_name, effects_of, with_key
from ..results.estimates import critical_value
from ..results.facts import Study
from ..results.rounding import level_text, p_texts, significant
from ..results.words import words_for
from .replication import SECOND
from .scores import Score, metric_of
from .trial import Trial

ONLY = ""  # the key of the one trial of an outcome without several classes


class Scoring(Displayed):
    """How a fit does on samples that it has not seen.

    Attributes
    ----------
    metric : str
        "R²", "AUC", "deviance explained" or "concordance". With several classes, the mean of their AUCs.
    score, ci_low, ci_high : float
    table : pandas.DataFrame
        With intervals: the score, that of the covariates alone, the gain over them, and the calibration
        slope.
    calibration : pandas.DataFrame
        The mean prediction and outcome in up to five groups of samples, by their prediction.
    signals, candidates : pandas.DataFrame
        The fit's sets, with the member that was `tested`, its `second_estimate` and limits, a one-sided
        `p_value` for the fit's direction, `p_holm`, and whether it `replicated` at 5%. Empty after
        cross-validation.
    notes : list of str
    """

    def __init__(
        self,
        title: str,
        trials: dict[Hashable, Trial],
        found: tuple[pd.DataFrame, pd.DataFrame],
        notes: list[str],
        level: float,
    ) -> None:
        self.title, self.trials, (self.signals, self.candidates), self.level = title, trials, found, level
        first = next(iter(trials.values()))
        self.study, self.notes = Study.of(first.problem), [*dict.fromkeys(notes)]
        self.metric = metric_of(self.study.family)
        full, null = (Score.mean([trial.scores[model] for trial in trials.values()]) for model in range(2))
        self.score, (self.ci_low, self.ci_high) = full.value, full.limits(level)
        rows = {self.metric: (self.score, self.ci_low, self.ci_high)}
        if np.ptp(first.null.eta) > 0:
            gain = full.value - null.value
            reach = float(critical_value(level) * np.linalg.norm(full.influence - null.influence))
            rows |= {
                "covariates alone": (null.value, *null.limits(level)),
                "gain": (gain, gain - reach, gain + reach),
            }
        rows |= {
            f"calibration slope{f', {name}' * (name != ONLY)}": trial.slope(level)
            for name, trial in trials.items()
        }
        self.table = pd.DataFrame(rows.values(), pd.Index([*rows], object, name="measure"), LIMITS)
        each = {name: trial.calibration() for name, trial in trials.items()}
        self.calibration = each[ONLY] if ONLY in each else pd.concat(each, names=["class"])

    @property
    def samples(self) -> str:
        return words_for(self.study).samples if ONLY in self.trials else f"{self.study.samples:,} samples"

    def _shown_row(self, measure: str) -> str:
        value, low, high = self.table.loc[measure]
        return f"{value:.3f} ({level_text(self.level)} interval {low:.3f} to {high:.3f})"

    def score_sentences(self) -> list[str]:
        chance = 0 if self.study.family.linear or self.study.family.counts else 0.5
        verdict = "better than" if self.ci_low > chance else "not clearly better than"
        name = self.metric if ONLY in self.trials else f"classes' mean {self.metric}"
        sentences = [f"The {name} is {self._shown_row(self.metric)}, {verdict} the {chance:g} of a guess."]
        if "gain" in self.table.index:
            sentences.append(
                f"The covariates alone reach {self.table.estimate['covariates alone']:.3f}, and the "
                f"features add {self._shown_row('gain')}."
            )
        return sentences

    def calibration_sentences(self) -> list[str]:
        sentences = []
        for (name, trial), measure in zip(
            self.trials.items(), self.table.index[-len(self.trials) :], strict=True
        ):
            groups, (slope, low, high) = trial.calibration(), self.table.loc[measure]
            predicted, observed = significant(
                groups["samples"] @ groups[["predicted", "observed"]] / self.study.samples
            )
            what = (
                f"chance of an event by time {trial.horizon:.3g}"
                if self.study.family.survival
                else "prediction"
            )
            text = (
                f"{f'{name}: ' * (name != ONLY)}The mean {what} is {predicted}, and {observed} was observed."
            )
            verdict = ": the predictions are too extreme" * bool(
                high < 1
            ) + ": the predictions are too cautious" * bool(low > 1)
            sentences.append(
                text
                + f" The calibration slope is {self._shown_row(measure)}{verdict}." * bool(np.isfinite(slope))
            )
        return sentences

    def replication_sentence(self, kind: str) -> str:
        sets = getattr(self, kind)
        return (
            f"Of the fit's {kind}, {sets['replicated'].sum():,} of {len(sets):,} replicated: the same "
            "direction, given the others, at 5% family-wise error."
        )

    def formatted(self, sets: pd.DataFrame) -> pd.DataFrame:
        family, shown = self.study.family, {"class": [*map(str, sets["class"])]} if "class" in sets else {}
        shown["lead"] = [
            str(lead) + f" (by {tested})" * (tested not in (lead, None))
            for lead, tested in zip(sets["lead"], sets["tested"], strict=True)
        ]
        for title, columns in ((f"{effect_name(family)} in the fit", LIMITS), ("in this cohort", SECOND)):
            effects = effects_of(
                sets[columns].set_axis(LIMITS, axis=1).join(sets["binary"]), sets["lead_sd"], family
            )
            shown[title] = [
                f"{each} [{low}, {high}]" if low else "not tested"
                for each, low, high, _ in zip(*effects, strict=True)
            ]
        shown |= {"per": effects.per, "p_holm": p_texts(sets["p_holm"])}
        return pd.DataFrame(shown | {"replicated": ["yes" if each else "no" for each in sets["replicated"]]})

    def summary(self) -> Summary:
        parts: list[Block] = [f"{self.title}, {self.study.family} family: {self.samples}", ""]
        parts += [*self.score_sentences(), *self.calibration_sentences(), ""]
        for kind in ("signals", "candidates"):
            if len(sets := getattr(self, kind)):
                parts += [self.replication_sentence(kind), *with_key(self.formatted(sets))]
        return Summary.of([*parts, *self.notes])
