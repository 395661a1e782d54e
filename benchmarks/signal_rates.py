"""What the signals find among planted effects, and how often they are wrong. Optionally beside susieR.

Usage: python benchmarks/signal_rates.py [PART_OF_A_NAME ...] [--draws N] [--seed N] [--susie DRAWS] [--all]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scenarios import OUTCOMES, PLANTED, SCENARIOS
from timing import print_header, print_row

import hdinfer as hd

DRAWS_PER_MATRIX = 20
LARGEST = 100  # a larger set counts as no find
SUSIE = """
library(susieR); a <- commandArgs(TRUE); n <- as.integer(a[2])
X <- matrix(readBin(file.path(a[1], 'X'), 'double', 1e8), n)
Y <- matrix(readBin(file.path(a[1], 'Y'), 'double', 1e8), n)
for (k in seq_len(ncol(Y))) cat(sapply(susie(X, Y[, k])$sets$cs, paste, collapse = ','), '.\\n')
"""


def score(sets, beta):
    """Whether a set is false; the true sets per effect; and those with each counted as 1 / its size."""
    sizes = np.array([len(members) for members in sets if beta[list(members)].any()])
    small, effects = sizes[sizes <= LARGEST], np.count_nonzero(beta) or np.nan
    return len(sizes) < len(sets), len(small) / effects, np.sum(1 / small) / effects


def covered(found, X, beta):
    """For each true set, whether its interval holds the sum of its effects, each signed as the lead."""
    for row in found.itertuples():
        if beta[members := list(row.features)].any():
            yield row.ci_low <= beta[members] @ np.sign(X[:, row.lead] @ X[:, members]) <= row.ci_high


def as_linear(y, family):
    """susieR has only a linear model. It gets 0/1 classes, log counts, or martingale residuals."""
    if family != "cox":
        return np.log1p(y) if family == "poisson" else np.asarray(y, float)
    time, event = y
    later = time[:, None] >= time
    return event - later @ (event / later.sum(axis=0))


def susie_sets(X, ys):
    with tempfile.TemporaryDirectory() as folder:
        X.T.tofile(Path(folder, "X"))
        np.array(ys).tofile(Path(folder, "Y"))
        done = subprocess.run(
            ["Rscript", "-e", SUSIE, folder, str(len(X))], capture_output=True, text=True, check=True
        )
    lines = [line.split()[:-1] for line in done.stdout.splitlines() if line.endswith(".")]
    return [[[int(j) - 1 for j in members.split(",")] for members in line] for line in lines]


def measure(scenario, draws, seed, susie_draws):
    rng, family = np.random.default_rng([seed, *scenario.name.encode()]), OUTCOMES[scenario.outcome][0]
    ours, theirs, coverage = [], [], []
    while len(ours) < draws:
        X, clusters, outcomes = scenario.study(rng, min(DRAWS_PER_MATRIX, draws - len(ours)))
        for y, beta in outcomes:
            fit = hd.mnr(X, y, family=family, clusters=clusters, threads=1)
            found, longer = fit.signals(), fit.signals(fdr=0.2)["features"]
            false_share = sum(not beta[list(members)].any() for members in longer) / max(len(longer), 1)
            ours.append((*score(found["features"], beta), false_share, score(longer, beta)[1]))
            coverage += covered(found, X, beta)
        if some := outcomes[: susie_draws - len(theirs)]:
            each = susie_sets(X, [as_linear(y, family) for y, _ in some])
            theirs += [score(sets, beta) for sets, (_, beta) in zip(each, some, strict=True)]
    means = [*pd.DataFrame(ours, dtype=float).mean(), pd.Series(coverage, dtype=float).mean()]
    return [*means, *pd.DataFrame(theirs, dtype=float).mean()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--susie", type=int, default=0, help="how many of the draws susieR gets too")
    parser.add_argument(
        "--all", action="store_true", help="the table's scenarios, in place of the planted ones"
    )
    args = parser.parse_args()
    measures = ("False sets", "Found", "Sharpness")
    print_header(
        "Scenario",
        "Outcome",
        *measures,
        "At `fdr=0.2`: false share",
        "Found",
        "Coverage",
        *(f"susieR: {name.lower()}" for name in measures if args.susie),
    )
    for scenario in SCENARIOS if args.all else PLANTED:
        if scenario.available and any(name in scenario.name for name in args.names):
            means = measure(scenario, args.draws, args.seed, args.susie)
            print_row(scenario.name, scenario.outcome, *("" if np.isnan(x) else f"{x:.2f}" for x in means))
