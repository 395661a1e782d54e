"""How each kind of outcome is put into words, and which picture suits it. A new family adds its own here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from ..problem.interaction import Modifier
from .facts import Study

type Picture = Literal["means", "shares", "curves", "arms"]  # drawn by `plots.binned`
_GOES_WITH = "Higher {feature} {trend}"


@dataclass(frozen=True)
class Words:
    title: str
    outcome: str  # within a sentence
    samples: str  # how many there are, and of which kinds
    rises: str  # the trend of a positive coefficient
    falls: str
    effect: str  # what a coefficient is shown as, in full
    picture: Picture
    axis: str  # of the picture
    sentence: str = _GOES_WITH
    detail: str = ""  # follows `outcome` in a methods section
    whose: str = "its"  # variance the features explain

    def direction(self, feature: str, positive: bool, binary: bool = False) -> str:
        """A sentence without its full stop. A 0/1 feature is not higher or lower, but there or not."""
        trend = self.rises if positive else self.falls
        if not binary:
            return self.sentence.format(feature=feature, trend=trend)
        if self.sentence == _GOES_WITH:
            return f"Having {feature} {trend}"
        return f"{feature} is {'more' if positive else 'less'} common {trend.partition(' ')[2]}"


def words_for(study: Study) -> Words:
    words = _BY_VALUES[study.family.values](study)
    return _of_interactions(words, study, study.modifier) if study.modifier else words


def _of_interactions(words: Words, study: Study, modifier: Modifier) -> Words:
    """An interaction has no trend of its own. It moves the other variable's effect."""
    arms = modifier.arms
    if arms and any(map(_is_code, arms)):
        arms = f"{modifier.name} = {arms[0]}", f"{modifier.name} = {arms[1]}"
    change = f"{arms[1]} against {arms[0]}" if arms else f"one unit of {modifier.name}"
    effect = f"{words.effect} {'with' if study.family.ratio else 'from'} {change}"
    return replace(
        words,
        title=f"{words.title}: what changes the effect of {modifier.name}",
        outcome=f"the effect of {modifier.name} on {words.outcome}",
        rises=f"raises the {effect}",
        falls=f"lowers the {effect}",
        effect=f"{'factor on' if study.family.ratio else 'difference in'} the {effect}",
        picture="arms",
        whose="the outcome's remaining",
        sentence=_GOES_WITH,
    )


def _quantity(study: Study) -> Words:
    name = study.origin.outcome or "the outcome"
    values = study.origin.outcome or "values of the outcome"
    return Words(
        title=study.origin.outcome or "A continuous outcome",
        outcome=name,
        samples=study.size,
        rises=f"goes with higher {values}",
        falls=f"goes with lower {values}",
        effect=f"change in {name}",
        picture="means",
        axis=study.origin.outcome or "Outcome",
    )


def _classes(study: Study) -> Words:
    assert study.classes is not None and study.events is not None
    name = study.origin.outcome
    # "Higher in 1 than in 0" says nothing without the variable's name.
    coded = any(_is_code(level) for level in study.classes)
    reference, event = (f"{name or 'y'} = {level}" if coded else level for level in study.classes)
    contrast = f"{event} against {reference}"
    return Words(
        title=f"{name}: {contrast}" if name and not coded else contrast,
        outcome=name or "the class",
        samples=f"{study.samples:,} samples ({study.events:,} {'with ' * coded}{event} and "
        f"{study.samples - study.events:,} "
        f"{'with ' * coded}{'of ' * reference.startswith('the ')}{reference})",
        rises=f"higher in {event} than in {reference}",
        falls=f"lower in {event} than in {reference}",
        effect=f"{study.family.ratio} for {event}",
        picture="shares",
        axis=f"% {event}",
        sentence="{feature} is {trend}",
        detail=f" ({' against '.join(study.classes[::-1])})",
    )


def _is_code(level: str) -> bool:
    return not any(map(str.isalpha, level)) or level.casefold() in ("true", "false", "yes", "no")


def _counts(study: Study) -> Words:
    name = study.origin.outcome or "the outcome"
    measure = "rate" if study.offset else "count"
    return Words(
        title=f"Counts of {name}",
        outcome=f"counts of {name}",
        samples=study.size,
        rises=f"goes with a higher {measure} of {name}",
        falls=f"goes with a lower {measure} of {name}",
        effect=f"{study.family.ratio}",
        picture="means",
        axis="Count at a typical exposure" if study.offset else study.origin.outcome or "Count",
    )


def _events(study: Study) -> Words:
    names = ", ".join(filter(None, [study.origin.outcome, study.origin.event_flag]))
    named = f" ({names})" if names else ""
    if study.origin.competing:
        named = f" ({study.origin.cause})"
        return Words(
            title=f"The hazard of {study.origin.cause}",
            outcome="the cause-specific hazard",
            samples=study.size,
            rises=f"goes with a higher hazard of {study.origin.cause}",
            falls=f"goes with a lower hazard of {study.origin.cause}",
            effect=f"cause-specific {study.family.ratio}",
            picture="curves",
            axis="% without it, other causes censored",
            detail=named,
        )
    return Words(
        title=f"Survival{named}",
        outcome="survival",
        samples=study.size,
        rises="goes with shorter survival (earlier events)",
        falls="goes with longer survival (later events)",
        effect=f"{study.family.ratio}",
        picture="curves",
        axis="% without the event",
        detail=named,
    )


def _ranks(study: Study) -> Words:
    name, levels = study.origin.outcome or "the outcome", study.origin.levels
    return Words(
        title=study.origin.outcome or "An ordered outcome",
        outcome=name,
        samples=study.size,
        rises=f"goes with a higher level of {name} (towards {levels[-1]})",
        falls=f"goes with a lower level of {name} (towards {levels[0]})",
        effect=f"{study.family.ratio} for a higher level",
        picture="means",
        axis=f"Level (0 is {levels[0]})",
        detail=f" ({len(levels)} ordered levels, from {levels[0]} to {levels[-1]})",
    )


_BY_VALUES: dict[str, Callable[[Study], Words]] = {
    "numbers": _quantity,
    "classes": _classes,
    "counts": _counts,
    "events": _events,
    "ranks": _ranks,
}
