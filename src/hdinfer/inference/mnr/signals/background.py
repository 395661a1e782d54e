"""What the background did: its share of the outcome, who follows it, and what it explains away."""

from functools import cached_property

import numpy as np

from ....core.arrays import Floats, Ints
from ....results.signals import Background, Rival
from ....selection.scorer import best_first
from ..posterior.sample import Posterior
from ..posterior.space import FEATURE, PATTERN

_NAMED = 5


class Explanations:
    """From the fits of some of a posterior's models."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.model = posterior, posterior.model

    @cached_property
    def _fits(self) -> list[tuple[Ints, Floats, Floats]]:
        """Each model's members, its working response, and its parts: the members', small effects, noise."""
        fits = zip((state.members for state in self.posterior.states), self.posterior.fits, strict=True)
        return [
            (members, fit.response, np.vstack([fit.parts, fit.residual - fit.noise, fit.noise]))
            for members, fit in fits
        ]

    def background(self) -> Background:
        shares, mean = [], np.zeros(self.model.columns.shape[1])
        for members, response, parts in self._fits:
            patterns, small, noise = parts[:-2][self.model.kinds(members) == PATTERN].sum(axis=0), *parts[-2:]
            # Their fit is shrunk, but its product with the residual has the small effects' whole variance.
            shares.append((patterns @ patterns + small @ (small + noise)) / (response @ response))
            mean += patterns + small
        followers = best_first(np.abs(self._correlations(mean)))[:_NAMED]
        return Background(min(float(np.mean(shares)), 1), followers)

    def rival(self, columns: Ints, direction: float) -> Rival:
        """Whatever takes over most of the lead's relation to the outcome, in the models without this set."""
        model, lead = self.model, direction * self.model.rows(columns[:1])[0]
        small, noise, taken = 0.0, 0.0, np.zeros(len(model.odds))
        for members, _, parts in self._fits:
            if not np.isin(members, columns).any():
                along = parts @ lead
                taken[members] += along[:-2]
                small, noise = small + along[-2], noise + along[-1]
        features, patterns = (
            taken[model.firsts[kind] : model.firsts[kind + 1]] for kind in (FEATURE, PATTERN)
        )
        rivals = {
            "chance": noise / 4,
            "small effects": small,
            "pattern": patterns.sum(),
            "feature": features.sum(),
        }
        match kind := max(rivals, key=rivals.__getitem__):
            case "feature":
                return Rival(kind, int(features.argmax()))
            case "pattern":
                place, (p, n) = int(patterns.argmax()), model.columns.shape
                least = max(model.tuning.least_correlation, np.sqrt(2 * np.log(p) / n))
                followers = np.count_nonzero(np.abs(self._correlations(model.patterns[place])) > least)
                return Rival("component" if 2 * place < len(patterns) else kind, place, int(followers))
        return Rival(kind)

    def _correlations(self, values: Floats) -> Floats:
        """Of the columns that stand for features."""
        model = self.model
        values = model.adjust.whiten(values[None])[0]
        products = model.columns @ values / (np.sqrt(len(values) * values @ values) + 1e-300)
        return np.asarray(products)
