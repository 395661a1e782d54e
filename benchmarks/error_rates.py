"""The default method's error rates, with all its safeguards or without some.

Usage: python benchmarks/error_rates.py [PART_OF_A_NAME ...] [--draws N] [--seed N] [--without SAFEGUARD ...]
"""

import argparse
from collections.abc import Mapping

import numpy as np
import pandas as pd
from designs import DESIGNS
from scenarios import MISSPECIFIED, OUTCOMES, SCENARIOS
from timing import print_header, print_row

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.inference.mnr.pipeline import Pipeline
from hdinfer.inference.mnr.search import Options
from hdinfer.problem import build_problem
from hdinfer.tuning import Tuning

DRAWS_PER_MATRIX = 20
SWITCHES = {
    "permuted-tests": {"permute_tests": False},
    "prior": {"slope_sd": 1e4},
    "background": {"patterns": 0, "small_effects": ()},
    "pooling": {"models": 0},
    "lost-part": {"most_lost": 0.0},
    "attenuation": {"most_latent_share": 0.0},
}
MEASURES = (
    "Coverage, effects",
    "Coverage, zeros",
    "Width",
    "FWER",
    "FDR",
    "Power",
    "False sets",
    "Found in sets",
)


def score(fit, beta, signals):
    """With several classes, the coefficients are the first one's, and a finding in any class counts."""
    table, real = fit["A"].table if isinstance(fit, Mapping) else fit.table, beta != 0
    covered = (table["ci_low"] <= beta) & (beta <= table["ci_high"])
    found, discovered = (
        fit.table[name].to_numpy().reshape(-1, len(beta)) <= 0.05 for name in ("p_holm", "q_value")
    )
    sets = [real[list(members)].any() for members in set(fit.signals()["features"])] if signals else []
    return (
        covered[real].mean(),
        covered[~real].mean(),
        (table["ci_high"] - table["ci_low"]).median(),
        found[:, ~real].any(),
        discovered[:, ~real].sum() / max(discovered.sum(), 1),
        found[0, real].sum() / (real.sum() or np.nan),
        *((not all(sets), min(sum(sets) / (real.sum() or np.nan), 1)) if signals else (np.nan, np.nan)),
    )


def fits_of(pipeline, X, studies, family, runner):
    """Outcomes with the same samples share the work on X."""
    if np.asarray(studies[0][0]).dtype.kind == "U":
        return [hd.mnr(X, y, threads=runner.threads) for y, _, _ in studies]
    designs = {}
    problems = [build_problem(X, y, designs, family=family, **options) for y, options, _ in studies]
    if len(designs) == 1:
        return pipeline.fit_many(problems, runner)
    return [pipeline.fit(problem, runner) for problem in problems]


def measure(scenario, draws, seed=0, without=(), signals=True, threads=None):
    """The mean of each of MEASURES over the draws."""
    tuning = Tuning(**{k: v for name in without for k, v in SWITCHES[name].items()})
    pipeline = Pipeline(options=Options(tuning=tuning))
    rng, family, scores = (
        np.random.default_rng([seed, *scenario.name.encode()]),
        OUTCOMES[scenario.outcome][0],
        [],
    )
    with Runner(threads, progress=False).session() as runner:
        while len(scores) < draws:
            X, studies = scenario.studies(rng, min(DRAWS_PER_MATRIX, draws - len(scores)))
            fits = fits_of(pipeline, X, studies, family, runner)
            scores += [score(fit, study[-1], signals) for fit, study in zip(fits, studies, strict=True)]
    means = pd.DataFrame(scores, columns=MEASURES, dtype=float).mean()
    return means.mask((means.index == MEASURES[0]) & (scenario.outcome in MISSPECIFIED))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--no-signals", action="store_true", help="leave out the slowest measure")
    parser.add_argument("--without", nargs="+", default=(), choices=SWITCHES)
    args = parser.parse_args()
    print_header("Scenario", "Outcome", *MEASURES)
    for scenario in (*SCENARIOS, *DESIGNS):
        if scenario.available and any(name in scenario.name for name in args.names):
            means = measure(scenario, args.draws, args.seed, args.without, not args.no_signals, args.threads)
            print_row(scenario.name, scenario.outcome, *("" if np.isnan(x) else f"{x:.3f}" for x in means))
