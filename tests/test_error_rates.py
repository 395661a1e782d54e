"""The default method's error rates, on designs where plain subset fits fail.

Bounds lie about 2.5 Monte Carlo standard errors past the nominal rate.
"""

import numpy as np
import pytest
from scenarios import Scenario, effects, genotypes
from scenarios import factors as expression

import hdinfer as hd


def factors(n, p, rng):
    return rng.standard_normal((n, 4)) @ rng.standard_normal((4, p)) / 1.5 + rng.standard_normal((n, p))


def rates(X, betas, outcomes, **options):
    """Family-wise error, coverage of effects, and coverage of zeros, which must not come of idle width."""
    fits = hd.mnr_many(X, dict(enumerate(outcomes)), **options).table
    beta = np.concatenate(betas)
    covered = (fits["ci_low"] <= beta) & (beta <= fits["ci_high"])
    false = ((fits["p_holm"] < 0.05) & (beta == 0)).groupby("outcome").any()
    assert covered[beta == 0].mean() < 0.99
    return false.mean(), covered[beta != 0].mean(), covered[beta == 0].mean()


@pytest.mark.parametrize(
    ("family", "size"),
    [
        ("gaussian", 0.2),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("binomial", 0.2), ("poisson", 0.07), ("cox", 0.12)]
        ),
    ],
)
def test_many_small_effects_on_shared_factors(family, size):
    rng = np.random.default_rng(0)
    X = factors(150, 160, rng)
    betas = rng.normal(0, size, (80, 160)) * (rng.random((80, 160)) < 0.2)
    fwer, signal, noise = rates(
        X, betas, [hd.simulate.outcome(family, X @ b, rng) for b in betas], family=family
    )
    assert fwer <= 0.11
    assert signal >= 0.93
    assert noise >= 0.945


@pytest.mark.slow
def test_skewed_noise_on_heavy_tailed_features():
    rng = np.random.default_rng(1)
    X, noise = rng.lognormal(size=(70, 300)), rng.lognormal(size=(200, 70))
    assert rates(X, np.zeros((200, 300)), noise)[0] <= 0.09
    assert rates(X, np.zeros((60, 300)), noise[:60], errors="classical")[0] > 0.3


def test_overdispersed_counts():
    rng = np.random.default_rng(2)
    X, beta = rng.standard_normal((150, 200)), np.r_[1.0, np.zeros(199)]
    counts = rng.poisson(np.exp(5 + X @ beta) * rng.gamma(3, 1 / 3, (80, 150)))
    fwer, signal, noise = rates(X, [beta] * 80, counts, family="poisson")
    assert fwer <= 0.11
    assert signal >= 0.89
    assert noise >= 0.945
    assert hd.select(X, counts[0], method="stepwise", family="poisson").features == [0]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.slow
def test_repeated_samples_of_a_subject(family):
    rng = np.random.default_rng(3)
    subjects = np.arange(200) // 5
    X = 0.7**0.5 * rng.standard_normal((40, 100))[subjects] + 0.3**0.5 * rng.standard_normal((200, 100))
    outcomes = [
        hd.simulate.outcome(family, np.zeros(200), rng, clusters=subjects, correlation=0.7) for _ in range(80)
    ]
    nothing = np.zeros((80, 100))
    fwer, _, noise = rates(X, nothing, outcomes, family=family, clusters=subjects)
    assert fwer <= 0.11
    assert noise >= 0.935
    assert rates(X, nothing[:20], outcomes[:20], family=family)[0] > 0.3


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_a_feature_hidden_by_its_twin_is_found_with_it(family):
    rng = np.random.default_rng(4)
    X = rng.standard_normal((200, 300))
    X[:, 77] = -X[:, 3] + 0.005 * rng.standard_normal(200)
    fit = hd.mnr(X, hd.simulate.outcome(family, 1.5 * (X[:, 3] + X[:, 9]), rng), family=family)
    assert fit.table["p_holm"][[3, 77]].min() > 0.05
    assert set(fit.signals()["features"]) == {(3, 77), (9,)}
    explanation = fit.explain(3)
    assert explanation.correlates.index[0] == 77
    assert explanation.correlates[77] == pytest.approx(np.corrcoef(X[:, 3], X[:, 77])[0, 1])
    assert set(explanation.adjusted_for.query("role != 'in some models'").index) == {9, 77}
    assert explanation.effects["p_value"]["marginal"] < 1e-3 < explanation.effects["p_value"]["conditional"]


def test_the_marginal_effect_is_the_simple_regression(base_case):
    X, y = base_case
    fit = hd.mnr(X.assign(g30=-3 * X.g1), y)
    for name, column in (("g1", X.g1), ("g30", -3 * X.g1), ("g2", X.g2)):
        assert fit.explain(name).effects["estimate"]["marginal"] == pytest.approx(np.polyfit(column, y, 1)[0])


@pytest.mark.parametrize(
    ("matrix", "outcome"),
    [(genotypes(200, 300), "skewed"), (genotypes(200, 300), "survival"), (expression(300, 200), "binary")],
)
@pytest.mark.slow
def test_signals_find_effects_and_little_else(matrix, outcome):
    X, _, draws = Scenario("", matrix, effects(1, 1.5, 2), outcome).study(np.random.default_rng(5), 80)
    fits = hd.mnr_many(X, dict(enumerate(y for y, _ in draws))).values()
    true = [
        [beta[list(s)].any() for s in fit.signals().features]
        for fit, (_, beta) in zip(fits, draws, strict=True)
    ]
    assert np.mean([not all(each) for each in true]) <= 0.11
    assert np.mean([any(each) for each in true]) >= 0.6
