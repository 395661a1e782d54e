"""The list of findings: from sets of columns to a frame in the user's names and units."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import InputError, check_probability, listing
from ..problem.features import FeatureMap
from ..problem.from_r import with_plain_text
from .effects import LIMITS
from .facts import Study
from .overall import ALPHA
from .rounding import counted, level_text, share_text
from .words import words_for

COLUMNS = {
    "features": object,
    "p_adjusted": float,
    "lead": object,
    "direction": object,
    "estimate": float,
    "ci_low": float,
    "ci_high": float,
    "probability": float,
    "shares": object,
    "lead_sd": float,
    "binary": bool,
    "meaning": object,
    "directions": object,
}
_OF_THE_SET = ["lead", "direction", "estimate", "ci_low", "ci_high", "p_adjusted", "probability"]


class ErrorRate(NamedTuple):
    """What a list of signals promises: the chance of any false one, or else their expected share."""

    level: float = ALPHA
    familywise: bool = True

    @classmethod
    def of(cls, alpha: float | None, fdr: float | None) -> Self:
        if fdr is None:
            check_probability("alpha", level := ALPHA if alpha is None else alpha)
            return cls(level)
        if alpha is not None:
            raise InputError("A list has one error rate. Give alpha or fdr, and leave the other out.")
        check_probability("fdr", fdr)
        return cls(fdr, False)

    def among(self, lists: int) -> Self:
        """That of each of several lists."""
        return self._replace(level=self.level / lists) if self.familywise else self

    def __str__(self) -> str:
        return (
            f"{level_text(self.level)} {'family-wise error' if self.familywise else 'false discovery rate'}"
        )


class Rival(NamedTuple):
    """What else could explain a candidate."""

    kind: str  # "chance", "small effects", "component", "pattern" or "feature"
    place: int = 0  # the component's, from 0, or the feature's column
    followers: int = 0  # of a component or pattern

    def text(self, features: FeatureMap) -> str:
        follow = f"which {counted(self.followers, 'feature')} follow{'s' * (self.followers == 1)}"
        if self.kind == "feature":
            return f"other features, such as {features.name(self.place)}"
        return {
            "small effects": "many small effects",
            "component": f"component {self.place + 1}, {follow}",
            "pattern": f"a grouping of the samples, {follow}",
        }.get(self.kind, self.kind)


class Background(NamedTuple):
    share: float  # of the outcome's variance beside the covariates
    followers: Ints  # the columns most correlated with it


class Signal(NamedTuple):
    """The lead comes first. The effect is on the standardised scale."""

    columns: Ints
    p_adjusted: float
    estimate: float
    ci_low: float
    ci_high: float
    probability: float  # NaN from a method without a posterior
    shares: Floats
    signs: Floats  # of each column's own effect
    rival: Rival | None = None  # a candidate's
    p_proportional: float = np.nan  # of the test of proportional hazards
    cohorts: Floats | None = None  # in each: the lead's effect and its limits
    p_heterogeneity: float = np.nan  # between those


class Found(NamedTuple):
    signals: list[Signal]
    notes: tuple[str, ...] = ()


def signal_table(signals: list[Signal], study: Study, **more: Any) -> pd.DataFrame:
    """Most significant first, with the leads' annotation."""
    signals = sorted(
        signals, key=lambda each: (each.p_adjusted, (each.ci_high - each.ci_low) / abs(each.estimate))
    )
    columns = COLUMNS | dict.fromkeys(_check_columns(study), float) | more
    rows, index = [_row(signal, study) for signal in signals], pd.RangeIndex(len(signals))
    frame = {name: pd.Series([row.get(name) for row in rows], index, kind) for name, kind in columns.items()}
    return with_annotation(pd.DataFrame(frame), "lead", study.features.annotation)


def candidate_table(candidates: list[Signal], study: Study) -> pd.DataFrame:
    return signal_table(candidates, study, rival=object)


def _check_columns(study: Study) -> list[str]:
    cohorts = [f"{part}[{name}]" for name in sorted(study.origin.cohorts) for part in LIMITS]
    return ["p_proportional"] * study.family.survival + ["p_heterogeneity"] * bool(cohorts) + cohorts


def checks_in(table: pd.DataFrame) -> list[str]:
    """The columns that only some designs have."""
    return [name for name in table if name in ("p_proportional", "p_heterogeneity") or name.endswith("]")]


def _row(signal: Signal, study: Study) -> dict[str, object]:
    """Copies share their column's share, and the first of them by name leads."""
    features = study.features
    positions = features.features_in(signal.columns)
    order = np.argsort(signal.columns)
    places = order[np.searchsorted(signal.columns, features.column_of[positions], sorter=order)]
    names = features.names[positions].tolist()
    lead = min(np.flatnonzero(places == 0), key=lambda member: (len(str(names[member])), str(names[member])))
    unit = study.outcome_scale * features.sign[positions[lead]] / features.feature_scale[positions[lead]]
    low, high = sorted([unit * signal.ci_low, unit * signal.ci_high])
    positive = signal.signs[places] * features.sign[positions] > 0
    directions = tuple("positive" if each else "negative" for each in positive)
    cohorts: dict[str, object] = {}
    if signal.cohorts is not None:
        for cohort, (effect, *limits) in zip(study.origin.cohorts, unit * signal.cohorts, strict=True):
            cohorts |= zip([f"{part}[{cohort}]" for part in LIMITS], [effect, *sorted(limits)], strict=True)
    phrase = feature_phrase(features, positions[lead])
    had = features.binary[positions[lead]] and pd.isna(
        features.annotation.iloc[positions[lead]].get("allele")
    )
    return cohorts | {
        "p_proportional": signal.p_proportional,
        "p_heterogeneity": signal.p_heterogeneity,
        "features": tuple(names),
        "p_adjusted": signal.p_adjusted,
        "lead": names[lead],
        "direction": directions[lead],
        "estimate": unit * signal.estimate,
        "ci_low": low,
        "ci_high": high,
        "probability": signal.probability,
        "shares": tuple((signal.shares / np.bincount(places))[places].tolist()),
        "lead_sd": features.feature_sd[positions[lead]],
        "binary": features.binary[positions[lead]],
        "meaning": words_for(study).direction(phrase, positive[lead], had),
        "directions": directions,
        "rival": signal.rival and signal.rival.text(features),
    }


def with_annotation(table: pd.DataFrame, column: str, annotation: pd.DataFrame) -> pd.DataFrame:
    """Add what is known of the features that a column names."""
    if annotation.empty:
        return table
    places = annotation.index.get_indexer(pd.Index(table[column].tolist(), tupleize_cols=False))
    return with_plain_text(
        table.assign(**{field: values.array[places] for field, values in annotation.items()})
    )


def by_share[Member](features: tuple[Member, ...], shares: tuple[float, ...]) -> list[tuple[Member, float]]:
    return sorted(zip(features, shares, strict=True), key=lambda member: -member[1])


def feature_phrase(features: FeatureMap, position: int) -> str:
    """Its name, with its symbol and its counted allele where those are known."""
    name, annotation = features.names[position], features.annotation
    name = name if any(map(str.isalpha, str(name))) else f"feature {name}"
    about = [
        words.format(value)
        for field, words in (("symbol", "{}"), ("allele", "copies of allele {}"))
        if field in annotation and isinstance(value := annotation[field].iloc[position], str)
    ]
    return f"{name} ({', '.join(about)})" if about else str(name)


def background_sentences(background: Background | None, study: Study) -> list[str]:
    if background is None:
        return []
    features = study.features
    latent = "" if study.family.linear else " on the scale of the linear predictor"
    beside = " beside the covariates" * bool(study.covariates)
    followers = features.names[features.feature_of[background.followers]].unique()
    return [
        "Background: many small effects or broad patterns, such as ancestry, a subtype or a batch, account "
        f"for about {share_text(background.share)} of the outcome's variance{beside}{latent}. The features "
        f"that follow it most are {listing(followers)}."
    ]


def member_table(table: pd.DataFrame, annotation: pd.DataFrame, kind: str = "signal") -> pd.DataFrame:
    """For a file: one row for each member, the likeliest first, beside its set's number and columns.

    The direction is the member's own, and the effect is the lead's.
    """
    columns = (
        table.columns.intersection(["class", "outcome"]).tolist()
        + _OF_THE_SET
        + checks_in(table)
        + ["rival"] * ("rival" in table)
    )
    rows = [
        {kind: number, "feature": name, "share": share} | row | {"direction": own}
        for number, row in enumerate(table.to_dict("records"), 1)
        for (name, own), share in by_share(
            tuple(zip(row["features"], row["directions"], strict=True)), row["shares"]
        )
    ]
    members = pd.DataFrame(rows, columns=[kind, "feature", "share", *columns])
    return with_annotation(members, "feature", annotation)
