"""The test that no feature matters. One part sees many small effects, and the other one large one."""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.linalg import squares
from ...core.random_effect import RandomEffect
from ...problem.interaction import Interactions
from ...results.marginal import marginal_estimates
from ...results.overall import Overall
from ...selection.scorer import best_first
from .explained import explained_share
from .interactions import of_products
from .null_model import MOST_ROTATIONS, NullModel
from .scan import unrelated
from .search import Search

_CANDIDATES = 100  # that get the table's test, by their scores
_FEWEST_DRAWS, _MOST_DRAWS, _WORK = 500, 4000, 2**29  # the last in multiplications
_CLUSTER_DRAWS = 1000
_IN_DOUBT = 1e-4, 0.25  # p-values
_TAIL_SHARE, _FEWEST_IN_TAIL = 0.02, 40


def overall(search: Search) -> Overall:
    if isinstance(design := search.problem.design, Interactions):
        search = of_products(search, design)
    latent = not search.problem.family.linear and not search.problem.kinship
    search = unrelated(search)
    problem = search.problem
    with search.runner.session() as runner:
        if problem.clusters is None:
            kinship = search.sparse_model(True).structure.kinship
        else:  # the posterior's weights would follow the largest clusters, whose size may tell of the outcome
            kinship = RandomEffect.of_features(problem.design.columns, runner)
        null = NullModel(search)
        p_sparse = _sparse_p(null, search, runner)
        p_dense = _dense_p(null, kinship, p_sparse, search.options.seed, runner)
        low, estimate, high = explained_share(search, kinship, null.residual, null.weight).tolist()
    p_value = cauchy_combination(np.array([p_dense, p_sparse]))
    low *= p_value <= 1 - search.options.level
    return Overall(p_value, p_dense, p_sparse, estimate, low, high, search.options.level, latent)


def cauchy_combination(p_values: Floats) -> float:
    """Valid in the tail under any dependence (Liu and Xie 2020). No p-value counts for less than a half."""
    mean = np.mean(1 / np.tan(np.pi * p_values.clip(1e-300, 0.5)))
    return float(np.arctan2(1, mean) / np.pi if p_values.min() < 0.5 else p_values.min())


def _sparse_p(null: NullModel, search: Search, runner: Runner) -> float:
    """The smallest marginal p-value, by Bonferroni's rule."""
    problem = search.problem
    columns, probes = problem.design.columns, np.vstack([null.errors, null.basis]) * null.roots
    products = probes @ columns.T
    left = np.maximum(problem.design.n - squares(products[1:].T), 1e-3 * problem.design.n)
    best = np.union1d(best_first(products[0] ** 2 / left)[:_CANDIDATES], search.average.working.selected)
    p_values = marginal_estimates(problem, best, search.options.robust, search.options.level, runner).p_value
    return float(min(np.nan_to_num(p_values, nan=1.0).min() * len(columns), 1))


def _dense_p(null: NullModel, effect: RandomEffect, p_sparse: float, seed: int, runner: Runner) -> float:
    """Whether samples that are alike in X have alike residuals, beyond what shuffled residuals show.

    The fewest draws are enough where more could not change the overall answer.
    """
    factor = effect.modes(len(effect.eigenvalues)) * np.sqrt(effect.eigenvalues)[:, None]
    factor = null.adjusted(factor * null.roots)
    count, n = int(np.clip(_WORK // factor.size, _FEWEST_DRAWS, _MOST_DRAWS)), len(null.errors)
    if null.clusters is not None:
        count = _CLUSTER_DRAWS
    observed, size = (
        float(_likeness(null.errors[None], factor, null.clusters)[0]),
        max(2**18 // n, MOST_ROTATIONS),
    )
    drawn: list[Floats] = []
    for more in (_FEWEST_DRAWS, count - _FEWEST_DRAWS):
        blocks = list(enumerate(spans(more, size), len(drawn)))
        drawn += runner.map(_draw_likeness, blocks, null, factor, seed, label="")
        p_value = upper_tail(observed, np.concatenate(drawn))
        if min(p_value, p_sparse) < _IN_DOUBT[0] or p_value > _IN_DOUBT[1]:
            break
    return p_value


def _draw_likeness(block: tuple[int, slice], null: NullModel, factor: Floats, seed: int) -> Floats:
    errors = null.shuffled(block[1].stop - block[1].start, np.random.default_rng([seed, block[0]]))
    return _likeness(null.adjusted(errors), factor, null.clusters)


def _likeness(errors: Floats, factor: Floats, clusters: Ints | None) -> Floats:
    """e'Ke / e'e for each row, with K = factor' factor, over the pairs of independent samples."""
    if clusters is None:
        own = np.square(errors) @ squares(factor.T)
    else:
        order = np.argsort(clusters, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
        own = np.zeros(len(errors))
        for each in members:
            own += np.sum(errors[:, each] @ (factor[:, each].T @ factor[:, each]) * errors[:, each], axis=1)
    return np.asarray((squares(errors @ factor.T) - own) / (squares(errors) + 1e-300))


def upper_tail(observed: float, drawn: Floats) -> float:
    """The share of the draws that reach it. Past the last few, an exponential tail goes on from them."""
    count = max(int(_TAIL_SHARE * len(drawn)), _FEWEST_IN_TAIL)
    reached = np.count_nonzero(drawn >= observed - 1e-9 * (1 + abs(observed)))
    top = np.sort(drawn)[-count - 1 :]
    if reached >= count or top[-1] == top[0]:
        return (reached + 1) / (len(drawn) + 1)
    return float((count + 1) / (len(drawn) + 1) * np.exp((top[0] - observed) / np.mean(top[1:] - top[0])))
