"""What a background can follow: the samples' kinship, and the leading patterns of X."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....core.blocks import Runner, cached_spans
from ....core.linalg import squares
from ....core.random_effect import RandomEffect
from ....core.spectrum import decompose, leading_modes
from ....problem import Problem
from ....tuning import Tuning

_ICA_STEPS, _KEPT = 24, 4


class Structure(NamedTuple):
    kinship: RandomEffect
    weights: Floats  # each column's share in it
    patterns: Floats  # principal components, and then as many independent ones, with mean square 1


def structure_of(
    columns: Floats, adjust: Callable[[Floats], Floats], runner: Runner, tuning: Tuning
) -> Structure:
    """Of the adjusted columns. A pattern needs many features, or it would be one of them in disguise."""
    (p, n), weights = columns.shape, kinship_weights(columns, tuning.rank, runner) ** tuning.copy_discount
    weighted = AdjustedRows(columns, adjust, np.sqrt(weights / weights.mean())[:, None])
    rows: Any = adjust(columns) * weighted.factors if p < n else weighted
    kinship = RandomEffect.of_features(rows, runner)
    count = min(tuning.patterns, len(kinship.eigenvalues) // 3)
    if count == 0:
        return Structure(kinship, weights / weights.sum(), columns[:0])
    rows = AdjustedRows(columns, adjust, np.ones((p, 1)))
    variances, modes = leading_modes(rows, runner, kinship.modes(2 * count))
    principal = adjust(modes[variances >= tuning.features_per_pattern * n][:count]) * n**0.5
    return Structure(
        kinship, weights / weights.sum(), np.vstack([principal, independent_components(principal)])
    )


def given_structure(problem: Problem, adjust: Callable[[Floats], Floats], tuning: Tuning) -> Structure:
    """Of the problem's own kinship, scaled as that of X would be.

    Its patterns are its leading eigenvectors.
    """
    assert problem.kinship
    rows, (p, n) = problem.design.rows, problem.design.columns.shape
    order, probe = np.argsort(rows), np.sin(rows)[None]  # other windows of X order the samples otherwise
    key = np.r_[rows[order], adjust(probe)[0, order].round(6) + 0].tobytes()
    if (found := problem.kinship.shared.get(key)) is None:
        covariance = problem.kinship.among(rows)
        scale = covariance.diagonal().mean() - covariance.mean()
        values, modes = decompose(adjust(np.ascontiguousarray(adjust(covariance / scale).T)))
        count = min(tuning.patterns, len(values) // 3, np.sum(values >= tuning.features_per_pattern))
        patterns = np.vstack([principal := modes[:count] * n**0.5, independent_components(principal)])
        if len(problem.kinship.shared) >= _KEPT:
            problem.kinship.shared.clear()
        problem.kinship.shared[key] = found = values, modes[:, order], patterns[:, order]
    back = np.argsort(order)
    return Structure(
        RandomEffect(found[1].take(back, axis=1), found[0]), np.zeros(p), found[2].take(back, axis=1)
    )


def kinship_weights(columns: Floats, most_references: int, runner: Runner) -> Floats:
    """1 / sum_k r_jk^4: over a block of near-copies it adds up to one. The kinship takes a power of it.

    The sum is estimated from evenly spaced references, so that the time is linear in p. The design's order
    puts near-copies close together, so a block gets about its share of them.
    """
    (p, n), stride = columns.shape, -(-len(columns) // most_references)
    references = (columns[::stride] / n).astype(np.float32)
    parts = runner.map(_fourth_powers, cached_spans(p, n), columns, references, label="Weighing features")
    sums = np.concatenate(list(parts), dtype=float)
    sums[::stride] -= 1  # a reference's correlation with itself
    return np.asarray(1 / (1 + stride * sums.clip(min=0)))


def _fourth_powers(part: slice, columns: Floats, references: np.ndarray) -> Floats:
    correlations = columns[part].astype(np.float32) @ references.T
    return squares(np.square(correlations, out=correlations))


def independent_components(principal: Floats) -> Floats:
    """Their least normal rotation, by FastICA (Hyvarinen 1999).

    A batch or a subtype splits the samples into groups, and is seldom one principal component.
    """
    rotation = np.eye(len(principal))
    for _ in range(_ICA_STEPS if len(principal) else 0):
        contrast = np.tanh(rotation @ principal)
        step = (
            contrast @ principal.T / principal.shape[1] - np.mean(1 - contrast**2, axis=1)[:, None] * rotation
        )
        values, vectors = np.linalg.eigh(step @ step.T)
        rotation = vectors / np.sqrt(values.clip(min=1e-12 * values[-1] + 1e-300)) @ vectors.T @ step
    return np.asarray(rotation @ principal)


@dataclass(frozen=True)
class AdjustedRows:
    """Read a block at a time, so that X is not copied. Single precision is enough for a prior."""

    columns: Floats
    adjust: Callable[[Floats], Floats]
    factors: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns.shape

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, part: slice) -> np.ndarray:
        return np.multiply(self.adjust(self.columns[part]), self.factors[part], dtype=np.float32)
