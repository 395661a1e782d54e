"""The marginal likelihoods against dense formulas and quadrature, and the chains against enumeration."""

from dataclasses import replace
from itertools import chain, combinations, product

import numpy as np
import pytest
from scipy import special

from hdinfer.core.blocks import Runner
from hdinfer.core.jit import kernel
from hdinfer.inference.mnr.posterior.chains import Chains
from hdinfer.inference.mnr.posterior.generalised import respond
from hdinfer.inference.mnr.posterior.kinship import kinship_weights, structure_of
from hdinfer.inference.mnr.posterior.model import SparseModel
from hdinfer.inference.mnr.posterior.sample import Posterior
from hdinfer.inference.mnr.posterior.space import conditional
from hdinfer.inference.mnr.working import stepwise_model
from hdinfer.problem import build_problem
from hdinfer.tuning import Tuning

RUNNER = Runner(1)


def model_of(X, y, robust=True, tuning=None, **data):
    problem = build_problem(X, y, **data)
    start = stepwise_model(problem, None, robust, Tuning())
    return SparseModel(problem, start, {}, robust, RUNNER, tuning or Tuning())


@kernel
def log_likelihoods(work, likelihood, space, members, setting):
    """Of the members with each further term, in a linear model, and last of the members alone."""
    law = np.ones(len(space.kinds) + 1)
    if likelihood is None:
        return conditional(work, space, members, setting[0], law) + np.log(law)
    respond(likelihood, work, space, members, setting)
    return law * likelihood.exact[0]


def scorer_of(model, pool):
    space, (own,) = model.space(np.array(pool), 1)
    return lambda members, *setting: log_likelihoods(
        *own, space, np.array(members, int), np.array([setting] * 2)
    )


def dense_linear(model, terms, setting):
    """The restricted likelihood, from the n x n covariance."""
    (p, n), weights = model.columns.shape, kinship_weights(model.columns, 256, RUNNER) ** 0.75
    ratio = model.variances[setting[0], 0] / model.kinship.eigenvalues[0]
    rows = np.vstack([model.columns, model.patterns, np.eye(n)])[terms]
    prior = np.array(
        [
            model.sds[1, setting[2]] if j >= p + len(model.patterns) else model.sds[0, setting[1]]
            for j in terms
        ]
    )
    whole = (
        np.eye(n)
        + ratio * model.columns.T * weights @ model.columns / weights.sum()
        + rows.T * prior**2 @ rows
    )
    contrasts = np.linalg.svd(model.nuisance)[2][len(model.nuisance) :]
    covariance, y = contrasts @ whole @ contrasts.T, contrasts @ model.problem.outcome.y
    return -np.linalg.slogdet(covariance)[1] / 2 - len(y) / 2 * np.log(y @ np.linalg.solve(covariance, y))


@pytest.mark.parametrize("p", [20, 90])
def test_the_linear_law_is_that_of_the_dense_covariance(p):
    rng = np.random.default_rng(p)
    X, age = rng.standard_normal((40, p)) + rng.standard_normal((40, 1)), rng.standard_normal(40)
    model = model_of(X, X[:, 0] + age + rng.standard_normal(40), covariates=age)
    pool = np.array([0, 3, 5, p, model.firsts[2] + 7, model.firsts[2] + 20])
    assert model.kinds(pool).tolist() == [0, 0, 0, 1, 2, 2]
    for members, setting in [((), (0, 0, 0)), ((0, 3), (2, 1, 0)), ((1, 2, 4), (4, 2, 1))]:
        law = scorer_of(model, pool)(members, *setting)
        for place in {*range(7)} - {*members}:
            terms = pool[[*members, *[place] * (place < 6)]]
            # The kinship is summed in single precision.
            assert law[place] == pytest.approx(dense_linear(model, terms, setting), abs=1e-4)


def log_likelihood(outcome, eta):
    """For each row of linear predictors. The survival times have no ties."""
    if outcome.family.binary:
        return np.sum(outcome.y * eta - np.logaddexp(0, eta), axis=-1)
    if outcome.family.counts:
        return np.sum(outcome.y * eta - np.exp(eta), axis=-1)
    at_risk = outcome.time[:, None] >= outcome.time
    return np.sum(outcome.y * (eta - np.log(np.exp(eta) @ at_risk)), axis=-1)


def outcome_of(family, eta, rng):
    if family == "cox":
        return rng.exponential(np.exp(-eta)), rng.random(len(eta)) < 0.8
    return rng.poisson(np.exp(eta)) if family == "poisson" else rng.logistic(size=len(eta)) < eta


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_laplace_agrees_with_quadrature(family):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((150, 5))
    model = model_of(
        X,
        outcome_of(family, (1 if family == "binomial" else 0.6) * X[:, 0], rng),
        robust=False,
        family=family,
    )
    column, grid = model.problem.design.column_of[0], np.linspace(-1.5, 1.5, 151)
    x = model.columns[column]
    sd = model.sds[0, 2] / np.sqrt(model.start.scorer(x[None], model.nuisance).fit([0]).curve.weight.mean())
    surface = np.array([log_likelihood(model.problem.outcome, grid[:, None] + b * x) for b in grid])
    marginal = special.logsumexp(surface, axis=1)
    expected = special.logsumexp(marginal - grid**2 / (2 * sd**2)) + np.log(0.02 / sd / np.sqrt(2 * np.pi))
    with_it, without = (scorer_of(model, range(5))(members, 0, 2, 0)[-1] for members in ([column], []))
    assert with_it - without > 2
    # The mean weight stands in for the feature's own, and Newton's method stops early.
    assert with_it - without == pytest.approx(expected - marginal[75], abs=0.3)


def test_logistic_small_effects_agree_with_integration_over_every_one():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((200, 30)) + rng.standard_normal((200, 1)) / 2
    model = model_of(X, outcome_of("binomial", X @ rng.normal(0.02, 0.2, 30), rng))
    outcome, evidences = model.problem.outcome, []
    terms = np.vstack([np.ones(200), model.kinship.modes(30)])
    weight = outcome.y.var() / 1.15  # what is left of it beside small effects of 0.15 times the noise
    for variances in (np.full(30, 1e-12), model.variances[2] / weight):
        precision, beta = np.r_[0.01, 1 / variances], np.zeros(31)
        for _ in range(20):
            mean = special.expit(beta @ terms)
            hessian = terms * mean * (1 - mean) @ terms.T + np.diag(precision)
            beta += np.linalg.solve(hessian, terms @ (outcome.y - mean) - precision * beta)
        volume = np.log(precision).sum() - np.linalg.slogdet(hessian)[1] - precision @ beta**2
        evidences.append(log_likelihood(outcome, beta @ terms) + volume / 2)
    gain = np.subtract(*(scorer_of(model, [0])([], background, 0, 0)[-1] for background in (2, 0)))
    assert evidences[1] - evidences[0] > 3
    assert gain == pytest.approx(evidences[1] - evidences[0], rel=0.15)  # one step, with the mean weight


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_chains_give_the_probabilities_of_enumeration(family):
    rng = np.random.default_rng(5)
    n, X = 60, rng.standard_normal((60, 6))
    X[:, 1:3] = X[:, [0]] + 0.15 * X[:, 1:3]
    eta = 1.3 * X[:, 0] + 0.4 * X[:, 4]
    y = eta + rng.standard_t(3, n) if family == "gaussian" else outcome_of(family, 1.5 * eta, rng)
    model = model_of(X, y, tuning=Tuning(sweeps=6000, expected_terms=(1.0, 1.0, 2.0)))
    model.most_outliers = min(model.most_outliers, 1)
    model.most = 9
    posterior = Posterior.of(chains := Chains.started(model, RUNNER, 0))
    pool = chains.pool
    assert len(pool) > 6 or family != "gaussian"  # with outliers
    score, models = scorer_of(model, pool), [*chain(*(combinations(range(len(pool)), k) for k in range(10)))]
    settings = [*product(range(len(model.shrinkage)), range(8), range(6))]
    priors = [
        model.background_prior[b] + model.scale_prior[0, s] + model.scale_prior[1, o] for b, s, o in settings
    ]
    chances = special.softmax(
        [
            special.logsumexp([score(held, *setting)[-1] for setting in settings] + np.array(priors))
            + np.log(model.odds[pool[[*held]]]).sum()
            for held in models
        ]
    )
    exact = [chances @ [j in held for held in models] for j in range(6)]
    np.testing.assert_allclose(posterior.inclusion, exact, atol=0.03)  # three Monte Carlo errors
    members, probabilities, _ = max(posterior.sets, key=lambda each: len(each.members))
    assert len(members) > 1
    for size, probability in enumerate(probabilities, 1):
        expected = chances @ [set(held).isdisjoint(members[:size]) for held in models]
        assert 1 - probability == pytest.approx(expected, abs=0.003 + 0.08 * expected)


def test_sampling_goes_on_until_the_sets_settle():
    rng = np.random.default_rng(6)
    X = rng.standard_normal((100, 400))
    X[:, :8] = X[:, [0]] + 0.15 * X[:, :8]
    y = X[:, :8].mean(axis=1) + rng.standard_normal(100)
    patient = Tuning(sweeps=10, most_doublings=12, sampling_error=0.004)
    tunings = patient, replace(patient, most_doublings=0)
    first = [Posterior.of(Chains.started(model_of(X, y, tuning=each), RUNNER, 0)) for each in tunings]
    assert [each.settle(RUNNER).unsettled is None for each in first] == [True, False]
    assert first[0].unsettled is not None
    np.testing.assert_array_equal(first[0].settle(RUNNER).inclusion, first[0].settle(RUNNER).inclusion)


def test_a_block_of_near_copies_counts_about_once_in_the_kinship():
    rng = np.random.default_rng(7)
    X = rng.standard_normal((300, 1000))
    X[:, :150] = X[:, [0]] + 0.2 * rng.standard_normal((300, 150))
    design = build_problem(X, np.arange(300)).design
    exact = 1 / np.sum(np.corrcoef(design.columns) ** 4, axis=1)
    np.testing.assert_allclose(kinship_weights(design.columns, 1000, RUNNER), exact, rtol=1e-4)
    sketched = design.to_features(kinship_weights(design.columns, 100, RUNNER))
    assert sketched[:150].sum() == pytest.approx(1.17, rel=0.25)  # 1 / r^4, with r = 1 / 1.04
    assert sketched[150:].mean() > 0.9


def test_a_batch_among_other_factors_is_an_independent_component_and_no_principal_one():
    rng = np.random.default_rng(8)
    batch = rng.choice([-1.0, 1.0], 300)
    X = np.c_[batch, rng.standard_normal((300, 5))] @ rng.standard_normal((6, 500)) + rng.standard_normal(
        (300, 500)
    )
    design = build_problem(X, batch).design
    patterns = structure_of(design.columns, lambda rows: rows, RUNNER, Tuning()).patterns
    principal, independent = np.split(np.abs(np.corrcoef(batch[design.rows], patterns)[0, 1:]), 2)
    assert principal.max() < 0.85 < 0.98 < independent.max()


def test_independent_features_have_no_patterns():
    design = build_problem(np.random.default_rng(9).random((500, 60)) < 0.1, np.arange(500)).design
    assert len(structure_of(design.columns, lambda rows: rows, RUNNER, Tuning()).patterns) == 0
