"""The working model of any outcome but an unweighted linear one.

Its dense remainder is estimated from the score residuals, taken as a linear outcome. The remainder's
main directions become terms of every fit, and the rest inflates each feature's variance.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.families import Outcome
from ...core.random_effect import RandomEffect, Restricted, Spread
from ...core.subset import SubsetModel
from ...core.subset.basis import Omitted
from ...problem import Problem
from ...results.facts import Step
from ...selection.generalised import Generalised
from ...selection.scorer import Fit
from ...selection.stepwise import generalised_search
from .components import Found, search_with_components
from .remainder import Remainder
from .safeguards import SelectionDoubts, attenuation, doubts_about
from .tuning import Tuning
from .working import WorkingModel

_EXACT_MODES = 256


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralisedModel(WorkingModel):
    omitted: Omitted | None  # the dense remainder beyond the components
    start: Floats  # the fitted linear predictor
    slope_sd: float
    dispersion: float  # the design effect of clusters and weights, times any noise variance

    def _steps(self) -> dict[Step, bool]:
        return super()._steps() | {"inflated": self.omitted is not None}

    def scorer(self, columns: Floats, nuisance: Floats) -> Generalised:
        return Generalised(columns, nuisance, self.outcome, self.dispersion)

    def subset_model(self, nuisance: Floats, shared: Floats, of_features: bool, **errors: Any) -> SubsetModel:
        known = {"start": self.start, "omitted": self.omitted, "slope_sd": self.slope_sd}
        return super().subset_model(nuisance, shared, of_features, **known, **errors)


def generalised_model(
    problem: Problem, selected: Ints | None, remainder: Remainder | None, robust: bool, tuning: Tuning
) -> GeneralisedModel:
    """Select features, unless they are given, and estimate what they leave."""
    given, p = None if selected is None else tuple(selected.tolist()), problem.design.p
    # With few features, a component could be made of the very features in a fit.
    most = min(min(problem.outcome.effective_size, p) // tuning.samples_per_component, tuning.most_components)

    def search_beside(components: Floats) -> Found:
        nuisance = np.vstack([problem.nuisance, components])
        return Found(*generalised_search(problem, nuisance, given, tuning.permute_selection), components)

    def needed(spread: Spread) -> int:
        strong = effect.variances(spread) * (1 - effect.share(spread)) > tuning.strong_component
        return min(int(strong.sum()), most)

    omitted, notes, factors = None, [], (1.0, 1.0)
    if remainder is None:
        model, fit, components = search_beside(problem.nuisance[:0])
    else:
        effect = remainder.effect
        model, fit, components = search_with_components(search_beside, needed, remainder, tuning)
        bare = model.bare(model.columns, problem.nuisance)
        spread, left = remainder.estimate(bare, fit.support), remainder.restricted(bare, fit.support)
        omitted = _omitted(effect, spread, len(components), p) if tuning.inflate else None
        factors = _attenuations(problem.outcome, fit, effect, left, len(components), tuning)
    assert isinstance(model, Generalised)
    outcome, doubts = model.outcome, doubts_about(fit, model, tuning) if given is None else SelectionDoubts()
    if robust and outcome.overdispersion:
        notes.append(f"The counts are overdispersed, with variance mu + {outcome.overdispersion:.2g} mu^2.")
    largest = np.abs(fit.beta[len(model.nuisance) :]).max(initial=0)
    return GeneralisedModel(
        outcome=outcome if robust else problem.outcome,
        selected=fit.columns,
        components=components,
        doubts=replace(doubts, attenuation=factors),
        notes=tuple(notes),
        omitted=omitted,
        dispersion=model.dispersion,
        start=fit.beta @ model.terms(fit.support),
        slope_sd=tuning.slope_sd + tuning.slope_sd_per_effect * min(largest, tuning.largest_effect),
    )


def _omitted(effect: RandomEffect, spread: Spread, components: int, p: int) -> Omitted | None:
    variances, n = effect.variances(spread), effect.basis.shape[1]
    if (mean := variances[components:].sum() / n) == 0:
        return None
    exact = max(min(_EXACT_MODES, 2**21 // n), spread.leading)
    floor = float(variances[exact:].mean()) if exact < len(variances) else 0.0
    modes = effect.modes(exact) * np.sqrt(np.maximum(variances[:exact, None] - floor, 0) / mean)
    own = spread.tau / (p * mean) if effect.floor is None else 0.0  # the leading modes hold little of it
    return Omitted(mean / (1 + mean), modes, floor / mean, own)


def _attenuations(
    outcome: Outcome,
    fit: Fit,
    effect: RandomEffect,
    left: Restricted,
    components: int,
    tuning: Tuning,
) -> tuple[float, float]:
    """What the estimate of tau implies, if it is significant, and what its upper limit would."""
    deviances = left.deviances
    upper = Spread(int(np.flatnonzero(deviances <= deviances.min() + tuning.plausible + 1e-4)[-1]))

    def share(spread: Spread, skipped: int = 0) -> float:
        seen = effect.share(spread, skipped)
        return seen + (1 - seen) * float(effect.hidden(spread.tau))

    likely = share(Spread(int(deviances.round(4).argmin()))) if deviances.min() < -tuning.plausible else 0.0
    largest = max(likely, share(upper, components))
    return attenuation(outcome, fit, likely, tuning), attenuation(outcome, fit, largest, tuning)
