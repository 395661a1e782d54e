"""The working model of a binary, count or survival outcome.

Its dense remainder is estimated from the score residuals, taken as a linear outcome. The remainder's
main directions become terms of every fit, and the rest inflates each feature's variance.
"""

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints
from ..core.blocks import spans
from ..core.families import Outcome, apply_hessian
from ..core.linalg import orthonormalise
from ..core.random_effect import RandomEffect
from ..core.subset_kernels import Omitted
from ..problem import Problem
from .doubts import Doubts, doubts_about
from .generalised import Generalised
from .moves import Fit
from .search import search
from .working import WorkingModel

_ROUNDS = 5
_OVERDISPERSIONS = np.geomspace(1e-5, 50, 70)
_MOST_COMPONENTS, _SAMPLES_PER_COMPONENT = 20, 12
_STRONG_COMPONENT = 4.0  # the remainder's variance along it, over the residuals' variance
_PLAUSIBLE = 4.0  # in deviance: the upper end of a 95% interval
_MOST_LATENT_SHARE = 0.75
_EXACT_MODES = 256
# The variance of the noise behind each model, against which omitted effects dilute the coefficients.
_LATENT_VARIANCE = {"binomial": np.pi**2 / 3, "cox": np.pi**2 / 6}


def generalised_model(
    problem: Problem, selected: Ints | None, remainder: RandomEffect | None, robust: bool
) -> WorkingModel:
    """Alternate between selecting features, unless they are given, and estimating what they leave."""
    columns, outcome = problem.design.columns, problem.outcome
    p, n = columns.shape
    support = () if selected is None else tuple(selected.tolist())
    # With fewer features than samples, a component could be made of the very features in a fit.
    count = min(outcome.effective_size // _SAMPLES_PER_COMPONENT, _MOST_COMPONENTS) if p >= n else 0
    components, dispersion, settled = np.zeros((0, n)), 1.0, None
    for _ in range(_ROUNDS):
        if remainder is not None:
            deviances = _remainder_deviances(
                Generalised(columns, problem.nuisance, outcome), support, remainder
            )
            share = remainder.share(_highest_step(deviances, 0.0))
            count = min(count, int(np.sum(share * remainder.eigenvalues > _STRONG_COMPONENT)))
            components = remainder.basis[::-1][:count] * np.sqrt(n) if count else components[:0]
        nuisance = np.vstack([problem.nuisance, components])
        if outcome.family == "poisson":
            fit = Generalised(columns, nuisance, outcome).fit(support)
            outcome = outcome._replace(overdispersion=_overdispersion(outcome, fit))
        if problem.clusters is not None:
            dispersion = _design_effect(Generalised(columns, nuisance, outcome), support, problem.clusters)
        state = (len(components), outcome.overdispersion, dispersion)
        if state == settled:
            break
        model, settled = Generalised(columns, nuisance, outcome, dispersion), state
        fit = search(model, support) if selected is None else model.fit(support)
        support = fit.support

    fit, omitted, attenuation, notes = model.fit(support), None, (1.0, 1.0), []
    if robust and outcome.overdispersion:
        notes.append(f"The counts are overdispersed, with variance mu + {outcome.overdispersion:.2g} mu^2.")
    if remainder is not None:
        omitted = _omitted(remainder, _highest_step(deviances, 0.0), count, p)
        likely = remainder.share(_highest_step(deviances, 0.0)) if deviances.min() < -_PLAUSIBLE else 0.0
        largest = remainder.share(_highest_step(deviances, _PLAUSIBLE), count)
        attenuation = _attenuation(outcome, fit, likely), _attenuation(outcome, fit, max(likely, largest))
        if count:
            notes.append(f"Many small effects are present, so every fit holds {count} principal components.")
    return WorkingModel(
        outcome if robust else problem.outcome,
        fit.columns,
        doubts_about(fit, model) if selected is None else Doubts({}, {}),
        components=components,
        omitted=omitted,
        attenuation=attenuation,
        start=fit.beta @ model.terms(fit.support),
        notes=tuple(notes),
    )


def _remainder_deviances(model: Generalised, support: tuple[int, ...], remainder: RandomEffect) -> Floats:
    residual = model.fit(support).curve.residual
    terms = orthonormalise(np.vstack([np.ones(len(residual)), model.terms(support)]))[0]
    return remainder.deviances(terms, residual)


def _highest_step(deviances: Floats, slack: float) -> int:
    """The largest tau whose deviance is within `slack` of the least. With no slack, the estimate."""
    plausible = np.flatnonzero(deviances <= deviances.min() + slack + 1e-4)
    return int(plausible[-1 if slack else 0])


def _omitted(remainder: RandomEffect, step: int, components: int, p: int) -> Omitted | None:
    if step == 0:
        return None
    modes, floor = remainder.leading(
        max(min(_EXACT_MODES, 2**21 // remainder.basis.shape[1]), _MOST_COMPONENTS)
    )
    mean = remainder.eigenvalues[: len(remainder.eigenvalues) - components].sum() / modes.shape[1]
    return Omitted(remainder.share(step, components), modes / np.sqrt(mean), floor / mean, 1 / (p * mean))


def _attenuation(outcome: Outcome, fit: Fit, share: float) -> float:
    """An omitted effect shrinks logistic and Cox coefficients even if it is independent of the features."""
    if outcome.family not in _LATENT_VARIANCE:
        return 1.0
    latent_share = share / (fit.curve.weight.mean() * _LATENT_VARIANCE[outcome.family])
    return float((1 - min(latent_share, _MOST_LATENT_SHARE)) ** -0.5)


def _overdispersion(outcome: Outcome, fit: Fit) -> float:
    """The negative binomial's estimate, with Cox and Reid's allowance for the fitted coefficients."""
    y, mean = outcome.y, np.exp(fit.eta + outcome.offset)
    size = 1 / _OVERDISPERSIONS[:, None]
    loglik = special.gammaln(y + size) - special.gammaln(size) - y * np.log(size)
    loglik -= (y + size) * np.log1p(mean / size)
    information = np.sum(mean / (1 + mean / size), axis=1) / mean.sum()
    adjusted = loglik.sum(axis=1) - len(fit.beta) / 2 * np.log(information)
    return float(_OVERDISPERSIONS[adjusted.argmax()]) if adjusted.max() > -mean.sum() else 0.0


def _design_effect(model: Generalised, support: tuple[int, ...], clusters: Ints) -> float:
    """How many times clustering multiplies the variance of a score, for the more affected features."""
    curve, terms = model.fit(support).curve, model.terms(support)
    pulls = np.empty_like(terms)
    for term, pull in zip(terms, pulls, strict=True):
        apply_hessian(model.outcome, curve, term, pull)
    order, ratios = np.argsort(clusters, kind="stable"), []
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    projection = pulls.T @ model.fit(support).inverse
    for span in spans(len(model.columns), max(2**20 // len(clusters), 1)):
        block = model.columns[span]
        scores = ((block - block @ projection @ terms) * curve.residual)[:, order]
        summed = np.add.reduceat(scores, starts, axis=1)
        ratios.append(np.sum(summed**2, axis=1) / (np.sum(scores**2, axis=1) + 1e-300))
    return max(1.0, round(float(np.quantile(np.concatenate(ratios), 0.75)), 1))
