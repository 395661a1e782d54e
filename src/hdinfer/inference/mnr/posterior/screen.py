"""One pass over X, for the features that could take a place in a model."""

import numpy as np

from ....core.arrays import Floats
from ....core.blocks import Runner, spans
from .model import SparseModel
from .space import FEATURE, State


def screen(model: SparseModel, state: State, sizes: Floats, runner: Runner) -> tuple[Floats, Floats]:
    """About each column's best odds against the likeliest filling of a place: a feature's, or a new one.

    Also each sample's largest standardised residual with a place free, since a feature may hide an outlier.
    The scores are exact. The background shrinks every column's information by the same, average factor.
    """
    rows, p = model.rows(state.members), len(model.columns)
    places = np.flatnonzero(model.kinds(state.members) == FEATURE)
    rests = [state.members, *(np.delete(state.members, place) for place in places)]
    fits = [model.fit(state._replace(members=rest)) for rest in rests]
    scores = np.array([fit.noise / np.sqrt(fit.noise @ fit.residual / model.free + 1e-300) for fit in fits])
    inverse = np.linalg.inv(rows @ rows.T + np.diag(model.ridges(state)))
    eigenvalues = model.kinship.eigenvalues
    kept = 1 - model.shrinkage[state.setting[0]] @ eigenvalues / max(eigenvalues.sum(), 1)
    ridge, probes = model.sds[0, state.setting[1]] ** -2, model.adjust.whiten(np.vstack([scores, rows]))

    def log_factors(part: slice) -> Floats:
        score, cross = np.split(probes @ model.columns[part].T, [len(scores)])
        slopes = inverse @ cross
        freed = np.vstack([0 * score[0], slopes[places] ** 2 / inverse.diagonal()[places, None]])
        variance = kept * (sizes[part] - np.sum(slopes * cross, axis=0) + freed).clip(min=0) + ridge
        return np.asarray((score**2 / variance + np.log(ridge / variance)) / 2)

    logs = np.hstack(list(runner.map(log_factors, spans(p, max(2**21 // rows.shape[1], 256)), label="")))
    logs += np.log(model.odds[:p])
    odds = np.exp(np.max(logs - logs.max(axis=1, keepdims=True, initial=0), axis=0))
    return odds, np.abs(scores / scores.std(axis=1, keepdims=True).clip(min=1e-300)).max(axis=0)
