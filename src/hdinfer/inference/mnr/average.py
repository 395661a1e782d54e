"""A posterior as the table uses it: its likeliest model, and a sample of the others to pool over."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Ints
from ...core.linalg import without
from ...core.permutation import normal_deviance, permutation_deviance
from ...results.facts import Step
from .pooling import Pool
from .posterior.sample import Posterior
from .posterior.space import FEATURE, PATTERN, State
from .working import WorkingModel


@dataclass(frozen=True, eq=False)
class Average:
    """Without a posterior, the working model is taken as given."""

    working: WorkingModel
    posterior: Posterior | None = None

    @classmethod
    def over(cls, posterior: Posterior) -> Average:
        model, state = posterior.model, _likeliest(posterior)
        start, kinds, background = model.start, model.kinds(state.members), state.setting[0]
        features, own = state.members[kinds == FEATURE], np.setdiff1d(posterior.patterns, model.held)
        whiteners = (model.kinship.whitener(model.variances[background]),) if background else ()
        steps: list[Step] = ["pooled"] if model.is_free else []
        steps += ["background"] if model.has_background else []
        steps += ["attenuated"] if np.isfinite(model.problem.family.latent_variance) else []
        working = replace(
            start,
            selected=np.sort(features),
            patterns=whiteners[0](model.rows(own)) if whiteners else model.rows(own),
            steps=(*start.steps, *steps),
            whiteners=(*start.whiteners, *whiteners),
            own_variances=model.own_variances(background),
        )
        rows = model.rows(np.setdiff1d(state.members[kinds == PATTERN], own))
        held = np.vstack([model.columns[working.selected], rows])
        return cls(
            working.fitted(model.problem.nuisance, held, model.tuning), replace(posterior, unsettled=None)
        )

    @property
    def certain(self) -> Ints:
        """The selected features but for those in doubt, which were chosen partly for fitting the noise."""
        if self.posterior is None or not self.posterior.model.is_free:
            return self.working.selected
        sure = 1 - self.posterior.model.tuning.sampling_error
        return self.posterior.leads[[each.probabilities[-1] > sure for each in self.posterior.sets]]

    @property
    def frequent(self) -> Ints:
        """The features in a quarter of the sampled models or more."""
        if self.posterior is None:
            return self.working.selected
        states = self.posterior.states
        terms, counts = np.unique(np.concatenate([state.members for state in states]), return_counts=True)
        return terms[(self.posterior.model.kinds(terms) == FEATURE) & (4 * counts >= len(states))]

    def without_outlier_fits(self) -> Ints:
        """The selected features, but for those that would hide outliers from the tests by permutation.

        A rare feature can join a model by fitting a few outliers. The stepwise search bars such features.
        Beside its model, they fit clearly worse by permutation than they would if the noise were normal.
        """
        selected = self.working.selected
        if self.posterior is None or not self.posterior.model.is_free:
            return selected
        model = self.posterior.model
        if len(added := np.setdiff1d(selected, model.start.selected)) == 0:
            return selected
        stepwise = self.working.subset_model(model.problem.nuisance, model.columns[model.start.selected])
        noise = stepwise.sample_of_noise()
        directions = without(self.working.whiten(model.columns[added]), stepwise.base)
        kept = [permutation_deviance(each, noise) / normal_deviance(each, noise) for each in directions]
        return np.setdiff1d(selected, added[np.array(kept) * model.tuning.same_noise < 1])

    def with_likely_patterns(self) -> Average:
        """With only the background's variance in doubt."""
        if (posterior := self.posterior) is None:
            return self
        states = [state._replace(members=posterior.patterns) for state in posterior.states]
        return replace(self, posterior=replace(posterior, states=states))

    def pool(self) -> Pool | None:
        """Made anew, since it is large beside a result and quick to make."""
        if self.posterior is None or not self.posterior.states:
            return None
        model = self.posterior.model
        precision = 0.0 if model.problem.family.linear else self.working.slope_sd**-2
        return Pool.of(model, _likeliest(self.posterior), self.posterior.states, precision)


def _likeliest(posterior: Posterior) -> State:
    """Each credible set's lead, with the likely patterns. Only least squares can be whitened."""
    model = posterior.model
    members = np.union1d(np.r_[posterior.leads, posterior.patterns], model.held)
    return State(members, np.r_[posterior.setting[0] if model.linear else 0, posterior.setting[1:]])
