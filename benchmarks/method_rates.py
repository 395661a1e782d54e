"""The other methods' error rates with their defaults: summarised in docs/error-rates.md.

Usage: python benchmarks/method_rates.py [METHOD ...] [--scenarios PART_OF_A_NAME ...] [--draws N] [--seed N]
"""

import argparse

import numpy as np
import pandas as pd
from error_rates import DRAWS_PER_MATRIX
from scenarios import OUTCOMES, WEAK, Scenario, effects, normal
from timing import print_header, print_row

import hdinfer as hd
from hdinfer import methods
from hdinfer.families import FAMILIES

MEASURES = ("Effects tested", "Coverage, effects", "Coverage, zeros", "Width", "FWER", "FDR", "Power")


def leading(*sizes):
    return lambda rng, p: np.r_[sizes, np.zeros(p - len(sizes))]


SCENARIOS = [
    Scenario("toeplitz", normal("toeplitz", 200), leading(2, 4, -3, -5, 10), "normal"),
    Scenario("ar2-weak", normal("ar2", 200), effects(20, 0.1, 0.5), "normal"),
    Scenario("riboflavin-3", "riboflavin", effects(3, 0, 2), "normal", width=500),
    Scenario("riboflavin-15", "riboflavin", effects(15, 0, 2), "normal", width=500),
    Scenario("golub-skewed", "golub", effects(3, 0, 2), "skewed", width=500),
    Scenario("dlbcl-weak", "dlbcl", WEAK, "normal", width=500),
    Scenario("ar2-logistic", normal("ar2", 300), leading(2, 2.5, 3, 3.5, 4), "binary"),
    Scenario("ar2-counts", normal("ar2", 300), leading(*[0.4] * 5), "counts"),
    Scenario("dlbcl-logistic", "dlbcl", effects(3, 1, 2), "binary", width=500),
    Scenario("dlbcl-cox", "dlbcl", effects(5, 0.3, 1), "survival", width=500),
]


def score(table, beta):
    """A feature that screening left out is not tested. A failed fit is, and covers nothing."""
    real, tested = beta != 0, (table["status"] != "not tested").to_numpy()
    covered = ((table["ci_low"] <= beta) & (beta <= table["ci_high"])).to_numpy()
    found, discovered = (table[name].to_numpy() <= 0.05 for name in ("p_holm", "q_value"))
    return (
        tested[real].mean(),
        covered[real].mean(),
        covered[~real].sum() / max(tested[~real].sum(), 1),
        (table["ci_high"] - table["ci_low"]).median(),
        found[~real].any(),
        discovered[~real].sum() / max(discovered.sum(), 1),
        found[real].mean(),
    )


def measure(method, scenario, draws, seed=0, threads=None):
    rng, family, scores = (
        np.random.default_rng([seed, *scenario.name.encode()]),
        OUTCOMES[scenario.outcome][0],
        [],
    )
    while len(scores) < draws:
        X, _, outcomes = scenario.study(rng, min(DRAWS_PER_MATRIX, draws - len(scores)))
        reused = {}
        for y, beta in outcomes:
            fit = getattr(hd, method)(X, y, family=family, threads=threads, progress=False, **reused)
            if method == "desparsified_lasso" and family == "gaussian":
                reused = {"nodewise": fit}  # which changes no result
            scores.append(score(fit.table, beta))
    means = pd.DataFrame(scores, columns=MEASURES, dtype=float).mean()
    means["Coverage, effects"] /= means["Effects tested"]
    return means


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=methods.names("intervals")[1:])
    parser.add_argument("--scenarios", nargs="+", default=[""])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    for method in args.methods:
        print(f"\n### `hd.{method}`")
        shown = [*MEASURES[method != "causal" :]]
        print_header("Scenario", *shown)
        for scenario in SCENARIOS:
            fits = methods.METHODS[method].fits(FAMILIES[OUTCOMES[scenario.outcome][0]])
            if fits and scenario.available and any(name in scenario.name for name in args.scenarios):
                means = measure(method, scenario, args.draws, args.seed, args.threads)[shown]
                print_row(scenario.name, *(f"{x:.3f}" if np.isfinite(x) else "unbounded" for x in means))
