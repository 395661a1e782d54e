"""The lasso that the desparsified lasso, ridge projection and the bootstrap start from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.blocks import Runner
from ...core.linalg import COLLINEAR, orthonormalise, squares, without
from ...core.newton import fit_small
from ...core.path import solve_path
from ...core.path.tuning import draw_folds, scaled_lasso, validate_past_best
from ...errors import InputError, check_choice, check_number
from ...problem import Problem
from ...results.estimates import Estimates
from ...selection.stepwise import with_overdispersion
from ..mnr.search import Options, Search
from ..mnr.working import WorkingModel

RULES = ("relaxed", "cv", "cv-1se", "scaled")
_RELAXED_FACTOR = 0.03
_SAFE = 4.0  # in prices of entry: a chi-squared this large owes nothing to the search
_COST_PER_MARGINAL = 4.0  # in samples
_LEAST_WEIGHT = 1e-5
LEAST_SQUARE = 1e-24  # a residual variance that is only rounding


@dataclass(frozen=True, eq=False)
class InitialFit:
    """A linear model around the fit `beta`: residual = (true beta - beta) @ columns + noise.

    In a GLM the samples are weighted by the roots of the fitted variances. Columns and residual are
    free of `base`, the intercept and covariates; a column that follows from those is zero.
    """

    columns: Floats
    base: Floats
    beta: Floats
    residual: Floats
    penalty: float | None  # None if the user gave `beta`
    known_sigma: float | None
    roots: Floats  # the samples' weights
    selected: Ints  # the columns that were hardly shrunk
    optimism: float = 0.0  # the share by which the search for those has made the noise look too small

    @property
    def room(self) -> int:
        """The degrees of freedom that the intercept and covariates leave."""
        return len(self.residual) - len(self.base)

    @property
    def df(self) -> int:
        return max(self.room - int(np.count_nonzero(self.beta)), 1)

    @property
    def sigma(self) -> float:
        variance = float(self.residual @ self.residual) / self.df
        return self.known_sigma or float(np.sqrt(max(variance, LEAST_SQUARE)))

    @property
    def vanished(self) -> Bools:
        return np.asarray(~self.columns.any(axis=1))

    @property
    def basis(self) -> Floats:
        """Of the terms that the fit leaves unshrunk."""
        return orthonormalise(np.vstack([self.base, self.columns[self.selected]]))[0]

    @property
    def notes(self) -> list[str]:
        size = np.count_nonzero(self.beta)
        return (
            []
            if self.penalty is None
            else [f"The first lasso has {size:,} features, at a penalty of {self.penalty:.3g}."]
        )

    def refitted(self, beta: Floats, response: Floats) -> Self:
        """The same model with another response, already free of `base`, and its fit."""
        support = np.flatnonzero(beta)
        return replace(self, beta=beta, residual=response - beta[support] @ self.columns[support])

    def estimates(
        self, targets: Ints, estimate: Floats, std_error: Floats, level: float, df: float
    ) -> Estimates:
        status = np.where(np.isfinite(std_error), "ok", "the fit did not converge").astype(object)
        status[self.vanished[targets]] = "collinear with the covariates"
        return Estimates.wald(estimate, np.where(status == "ok", std_error, np.nan), level, df, status)


def published_initial(problem: Problem) -> str:
    return "cv-1se" if problem.family.linear else "cv"


def describe(initial: Any) -> str | float:
    return initial if isinstance(initial, str) else float(initial) if np.ndim(initial) == 0 else "given"


def fit_initial(
    problem: Problem,
    initial: Any,
    seed: int,
    runner: Runner,
    *,
    sigma: float | None = None,
    robust: bool = True,
) -> InitialFit:
    """`initial` is a rule, a penalty, or coefficients in the input's units. So is `sigma` in y's units."""
    if sigma is not None:
        check_number("sigma", sigma, zero=False)
        if not problem.family.linear:
            raise InputError(
                f"sigma is a linear model's noise level, and y is {problem.family}. Leave it out."
            )
        sigma /= problem.outcome_scale
    relaxed = isinstance(initial, str) and initial == "relaxed"
    working = Search(problem, Options(), runner).average.working if relaxed else None
    fit, means = _linearised(problem, initial, working, sigma, seed, runner)
    if not problem.family.counts or not robust or replace(fit, known_sigma=None).sigma <= 1:
        return fit
    # Counts that vary more than Poisson's are fitted again, with variance mu + overdispersion * mu^2.
    outcome = with_overdispersion(problem.outcome, means, len(means) - fit.df)
    fit = _linearised(replace(problem, outcome=outcome), initial, working, sigma, seed, runner)[0]
    dispersed = replace(fit, known_sigma=None)
    return dispersed if dispersed.sigma > 1 else fit


def _optimism(problem: Problem, working: WorkingModel) -> float:
    """A feature that only just got in was chosen partly for fitting the noise."""
    count = len(working.selected)
    scorer = working.scorer(problem.design.columns[working.selected], problem.nuisance)
    if count in (0, problem.design.p) or (fit := scorer.fit(range(count))).failed:
        return 0.0
    marginal = np.clip(_SAFE - fit.chi_squared / scorer.price(count, problem.design.p), 0, 1).sum()
    return min(_COST_PER_MARGINAL * float(marginal) / scorer.effective_size, 0.5)


def _linearised(
    problem: Problem,
    initial: Any,
    working: WorkingModel | None,
    sigma: float | None,
    seed: int,
    runner: Runner,
) -> tuple[InitialFit, Floats]:
    """The fit, and the mean counts if the outcome is one."""
    selected, optimism = (
        (working.selected, _optimism(problem, working)) if working else (problem.targets[:0], 0.0)
    )
    if isinstance(initial, str) or np.ndim(initial) == 0:
        beta, penalty = fit_lasso(problem, initial, seed, runner, selected)
    else:
        beta, penalty = _standardised(initial, problem), None
    columns, outcome, nuisance = problem.design.columns, problem.outcome, problem.nuisance
    means = np.zeros(0)
    predictor = beta @ columns
    if problem.family.linear:
        roots, residual = np.ones(len(predictor)), outcome.y - predictor
    else:
        null = fit_small(outcome._replace(offset=outcome.offset + predictor), nuisance)
        if not np.isfinite(null.loglik):
            raise _separated()
        weights = null.work.curve.weight
        if problem.family.counts:
            means = np.maximum(np.exp(null.work.eta + outcome.offset + predictor), _LEAST_WEIGHT)
            weights = means / (1 + outcome.overdispersion * means)
        roots = np.sqrt(np.maximum(weights, _LEAST_WEIGHT))
        residual, sigma = null.work.curve.residual / roots, 1.0
    base = orthonormalise(nuisance * roots)[0]
    if not problem.family.linear or len(base) > 1:
        columns = without(columns * roots, base)
        columns[squares(columns) < COLLINEAR * (roots @ roots)] = 0
    if working and problem.family.binary:
        # Firth's term, since unshrunk log odds ratios come out too large.
        leverage = squares(orthonormalise(np.vstack([base, columns[selected]]))[0].T)
        residual = residual + leverage * (0.5 - outcome.y + residual * roots) / roots
    return InitialFit(
        columns, base, beta, without(residual, base), penalty, sigma, roots, selected, optimism
    ), means


def fit_lasso(problem: Problem, rule: Any, seed: int, runner: Runner, relaxed: Ints) -> tuple[Floats, float]:
    """The coefficients and the penalty. Cross-validation hardly shrinks the `relaxed` columns."""
    columns, outcome, nuisance = problem.design.columns, problem.outcome, problem.nuisance
    room = problem.design.n - len(nuisance)
    if not isinstance(rule, str):
        check_number("The lasso's penalty", rule)
        path = solve_path(columns, outcome, nuisance, lambdas=[rule], tolerance=1e-8)
        if not len(path.lambdas) or path.sizes[0] >= room or (rule == 0 and len(columns) >= room):
            raise InputError(f'A lasso penalty of {rule:g} leaves no residual. Give a larger one, or "cv".')
        return path.at(0), float(rule)
    check_choice("The lasso's rule", rule, RULES)
    if rule == "scaled":
        if not problem.family.linear:
            raise InputError(
                f'The scaled lasso needs a continuous outcome, and y is {problem.family}. Use "cv".'
            )
        scaled = scaled_lasso(columns, outcome.y, nuisance)
        if np.count_nonzero(scaled.beta) >= room:
            raise InputError('The scaled lasso leaves no residual on so few samples. Use "cv".')
        return scaled.beta, scaled.penalty
    most = 2 * room // 3  # the rest is left to estimate the noise level
    folds = draw_folds(outcome, 10, np.random.default_rng(seed))
    factors = np.ones(len(columns))
    factors[relaxed] = _RELAXED_FACTOR
    count, ratio = (50, 1e-3) if factors.min() == 1 else (75, 1e-3 * _RELAXED_FACTOR)
    validated = validate_past_best(
        columns, outcome, nuisance, folds, runner, count=count, ratio=ratio, factors=factors, max_size=most
    )
    path = validated.path
    if not len(path.lambdas):
        raise _separated()
    validated = validated._replace(deviance=np.where(path.sizes <= most, validated.deviance, np.inf))
    step = validated.step("1se" if rule == "cv-1se" else "min")
    return path.at(step), float(path.lambdas[step])


def _separated() -> InputError:
    return InputError("The covariates alone predict the outcome perfectly. Leave out the one that does.")


def _standardised(initial: Any, problem: Problem) -> Floats:
    design = problem.design
    numbers = pd.to_numeric(pd.Series(np.ravel(initial)), "coerce").to_numpy(float)
    named = isinstance(initial, pd.Series)
    if not np.isfinite(numbers).all() or not (named or np.shape(initial) == (len(design.names),)):
        raise InputError(
            f"initial needs one finite coefficient for each of the {len(design.names):,} features, with no "
            "intercept, or a Series of the nonzero ones by name."
        )
    positions = design.locate(initial.index) if named else np.arange(len(numbers))
    numbers = numbers * (design.sign * design.feature_scale)[positions] / problem.outcome_scale
    beta = np.zeros(design.p + 1)  # the spare place serves features without a column
    np.add.at(beta, design.column_of[positions], numbers)
    if np.count_nonzero(beta[:-1]) >= design.n - len(problem.nuisance):
        raise InputError(
            "initial has so many nonzero coefficients that no residual is left. Give a sparse fit."
        )
    return beta[:-1]
