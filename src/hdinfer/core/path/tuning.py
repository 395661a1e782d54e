"""Choose a path's lambda by cross-validation, or with the noise level by the scaled lasso."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ... import families
from ..arrays import Bools, Floats, Ints
from ..blocks import Runner, cached_spans
from ..families import Outcome, evaluate, new_derivatives
from ..linalg import squares
from . import PenalisedPath, solve_path
from .scan import Fold, Scanner

_FOLD_TOLERANCE = 1e-2  # moves a held-out deviance by about a twentieth of its standard error
_FIRST_SIZE = 128


class Validated(NamedTuple):
    """A path on all the samples, with the held-out deviance per sample at each of its lambdas."""

    path: PenalisedPath
    deviance: Floats  # up to a constant; infinite where a fold's path had ended
    std_error: Floats

    def step(self, rule: str) -> int:
        """The minimiser for "min", and the largest lambda within one standard error of it for "1se"."""
        best = int(np.argmin(self.deviance))
        margin = self.std_error[best] if rule == "1se" else 0.0
        return int(np.argmax(self.deviance <= self.deviance[best] + margin))


class ScaledFit(NamedTuple):
    beta: Floats
    sigma: float  # sqrt(RSS / n)
    penalty: float  # the lasso's lambda, sigma * lambda0


def draw_folds(outcome: Outcome, count: int, rng: np.random.Generator) -> Ints:
    """Each sample's fold. Classes, events and strata are spread evenly."""
    n = len(outcome.y)
    kind = np.zeros(n) if outcome.family.linear else outcome.y > 0
    folds = np.empty(n, np.int64)
    folds[np.lexsort((rng.permutation(n), outcome.stratum, kind))] = np.arange(n) % count
    return folds


def standardised_folds(columns: Floats, chosen: Bools) -> list[Fold]:
    """One for each row of `chosen`, a mask of the samples. A column that is constant there becomes zero."""
    shares = chosen / chosen.sum(axis=1, keepdims=True)
    means, variances = np.empty((2, len(chosen), len(columns)))
    for span in cached_spans(*columns.shape):
        means[:, span] = shares @ columns[span].T
        variances[:, span] = shares @ np.square(columns[span]).T
    variances -= means**2
    inverse_scales = np.where(variances > 1e-12, variances, np.inf) ** -0.5
    return [
        Fold(np.flatnonzero(mask), *rest) for mask, *rest in zip(chosen, means, inverse_scales, strict=True)
    ]


def restandardised(columns: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """The columns on these samples, standardised anew, and the factors that scaled them."""
    (fold,) = standardised_folds(columns, np.isin(np.arange(columns.shape[1]), rows)[None])
    return fold._replace(samples=rows).read(columns), fold.inverse_scale


def _deviances(outcome: Outcome, predictors: Floats) -> Floats:
    """Minus twice the log-likelihood of each row, from the saturated model's for counts."""
    y = outcome.y
    if outcome.family.linear:
        return squares(y - outcome.offset - predictors)
    curve = new_derivatives(outcome)
    best = np.sum(special.xlogy(y, y) - y) if outcome.family.counts else 0.0
    return 2 * (best - np.array([evaluate(outcome, eta, curve) for eta in np.ascontiguousarray(predictors)]))


def _held_out_deviance(
    fold: Fold, scanner: Scanner, outcome: Outcome, nuisance: Floats, options: dict[str, Any]
) -> Floats:
    (train, mean, inverse_scale), columns = fold, scanner.columns
    trained = outcome.take(train)
    path = solve_path(columns, trained, nuisance[:, train], scanner=scanner.on(fold), **options)
    used = np.bincount(path.rows.indices).nonzero()[0]
    slopes = np.zeros((len(path.lambdas), len(used)))
    slopes[np.arange(len(slopes)).repeat(path.sizes), used.searchsorted(path.rows.indices)] = path.rows.data
    predictors = slopes * inverse_scale[used] @ (columns[used] - mean[used, None]) + path.nuisance @ nuisance
    if outcome.family.survival:  # Verweij and van Houwelingen (1993)
        deviance = _deviances(outcome, predictors) - _deviances(trained, predictors[:, train])
    else:
        test = np.delete(np.arange(len(outcome.y)), train)
        deviance = _deviances(outcome.take(test), predictors[:, test])
    deviance = np.where(np.isfinite(deviance), deviance, np.inf)
    return np.concatenate([deviance, np.full(len(options["lambdas"]) - len(deviance), np.inf)])


def cross_validate(
    columns: Floats,
    outcome: Outcome,
    nuisance: Floats,
    folds: Ints,
    runner: Runner | None = None,
    **options: Any,
) -> Validated:
    """Cross-validate the path that `solve_path` gives with these options on all the samples.

    `nuisance` holds the intercept, except for Cox. Each training set is standardised anew. Without a
    runner the folds run in the calling thread.
    """
    labels, sizes = np.unique(folds, return_counts=True)
    scanner = Scanner.of(np.ascontiguousarray(columns), len(labels))
    path = solve_path(columns, outcome, nuisance, scanner=scanner, **options)
    options |= {"lambdas": path.lambdas, "max_size": None, "tolerance": _FOLD_TOLERANCE}
    training, shared = (
        standardised_folds(columns, folds != labels[:, None]),
        (scanner, outcome, nuisance, options),
    )
    runner = runner or Runner(threads=1, progress=False)
    totals = np.array(list(runner.map(_held_out_deviance, training, *shared, label="Cross-validating")))
    reached = np.isfinite(totals).all(axis=0)
    totals[:, ~reached] = 0.0
    mean = totals.sum(axis=0) / len(folds)
    # A fold's partial likelihood grows with its events, not its samples.
    weights = np.bincount(folds, outcome.y)[labels] if outcome.family.survival else sizes
    spread = np.hypot.reduce(
        totals - np.outer(weights / weights.sum(), totals.sum(axis=0))
    )  # never overflows
    std_error = spread * np.sqrt(len(labels) / (len(labels) - 1)) / len(folds)
    return Validated(path, np.where(reached, mean, np.inf), std_error)


def validate_past_best(columns: Floats, outcome: Outcome, *rest: Any, **options: Any) -> Validated:
    """As `cross_validate`, but a long path ends once it has twice the columns of its best fit.

    Its later steps would take most of the time.
    """
    most, size = options.get("max_size") or len(outcome.y), _FIRST_SIZE
    validate = partial(cross_validate, columns, outcome, *rest, **options)
    while 2 * size < most:
        validated = validate(max_size=size)
        sizes = validated.path.sizes
        if sizes.max(initial=0) <= size or 2 * sizes[validated.step("min")] <= size:
            return validated
        size *= 2
    return validate()


def quantile_lambda(n: int, p: int) -> float:
    """Sun and Zhang's lambda0 = L sqrt(2 / n), where L is the upper (L^4 + 2 L^2) / p normal quantile."""
    low, high = 0.0, 10.0
    for _ in range(50):
        root = (low + high) / 2
        low, high = (root, high) if special.ndtr(-root) > (root**4 + 2 * root**2) / p else (low, root)
    return float(root * np.sqrt(2 / n))


def universal_lambda(n: int, p: int) -> float:
    return float(np.sqrt(2 * np.log(max(p, 2)) / n))


def scaled_lasso(
    columns: Floats, y: Floats, nuisance: Floats | None = None, *, lambda0: float | None = None
) -> ScaledFit:
    """The lasso whose lambda is `lambda0` (by default `quantile_lambda`) times its own residuals' size.

    Between knots RSS is linear in lambda^2, so secant steps in that scale soon land on the answer.
    """
    p, n = columns.shape
    lambda0 = quantile_lambda(n, p) if lambda0 is None else lambda0
    solve = partial(solve_path, columns, Outcome.of(families.GAUSSIAN, y), nuisance, tolerance=1e-7)
    path = solve(count=1)
    squared, variance = path.lambdas[0] ** 2, 2 * path.loss[0]
    floor, slope = 1e-10 * lambda0**2 * variance, 0.0
    for _ in range(200):
        gap = squared - lambda0**2 * variance
        if gap <= 1e-8 * squared and (gap >= -1e-8 * squared or not path.sizes[0]):
            break
        guess = max(squared - gap / max(1 - lambda0**2 * slope, 0.02), squared / 4)
        trial = solve(lambdas=[np.sqrt(guess)], start=path.at(0))
        if guess <= floor or not len(trial.loss):
            break
        slope = (2 * trial.loss[0] - variance) / (guess - squared)
        path, squared, variance = trial, guess, 2 * trial.loss[0]
    sigma = float(np.sqrt(variance))
    return ScaledFit(path.at(0), sigma, sigma * lambda0)
