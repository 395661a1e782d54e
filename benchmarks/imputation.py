"""Coverage of a strong effect and family-wise error of hd.mnr, when a tenth of X is missing and imputed.

Usage: python benchmarks/imputation.py [DESIGN ...] [--draws N] [--by-mean]
"""

import argparse
from functools import cache

import numpy as np
import pandas as pd
from timing import DATA, print_header, print_row

import hdinfer as hd

MISSING = 0.1


def factors(rng, n=200, p=500):
    return rng.standard_normal((n, 5)) @ rng.standard_normal((5, p)) / 1.5 + rng.standard_normal((n, p))


def two_assays(rng):
    """The second half of the features has factors of its own besides."""
    X = factors(rng)
    X[:, 250:] += factors(rng, p=250)
    return X


@cache
def expression():
    X = pd.read_csv(DATA / "dlbcl.csv.gz").iloc[:, 3:].to_numpy(float)
    return X[:, np.argsort(-X.var(axis=0))[:500]]


@cache
def genotypes():
    X = pd.read_csv(DATA / "mice_hdl.csv.gz", usecols=range(2, 802)).to_numpy(float)[::4]
    X = X[:, X.std(axis=0) > 0]
    return X[:, ~np.triu(np.abs(np.corrcoef(X.T)) > 1 - 1e-9, 1).any(axis=0)]


DESIGNS = {
    "toeplitz": lambda rng: hd.simulate.features("toeplitz", 200, 500, rng),
    "ar2": lambda rng: hd.simulate.features("ar2", 200, 500, rng),
    "factors": factors,
    "assay": two_assays,
    "dlbcl": lambda _: expression(),
    "mice": lambda _: genotypes(),
}
CASES = [(design, "gaussian") for design in DESIGNS]
CASES += [(design, family) for design in ("toeplitz", "dlbcl") for family in ("binomial", "cox")]


def draw(design, family, rng):
    """One effect of 1 to 4 per SD. In "assay", a fifth of the samples lack half of the features."""
    X = DESIGNS[design](rng)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    n, p = X.shape
    gaps = rng.random((n, p)) < MISSING
    if design == "assay":
        gaps = np.outer(rng.random(n) < 2 * MISSING, np.arange(p) >= p // 2)
    feature, effect = rng.choice(np.flatnonzero(gaps.any(axis=0))), rng.uniform(1, 4)
    return X, gaps, hd.simulate.outcome(family, effect * X[:, feature], rng), feature, effect


def score(X, y, feature, effect):
    """Whether the effect is covered, whether it has no interval, and whether Holm's rule finds another."""
    table = hd.mnr(X, y, threads=1).table
    low, high = table[["ci_low", "ci_high"]].iloc[feature]
    return (
        low <= effect <= high,
        np.isnan(low),
        (np.delete(table["p_holm"].to_numpy(), feature) <= 0.05).any(),
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--by-mean", action="store_true", help="fill in each feature's mean instead")
    args = parser.parse_args()
    print_header("Design", "Family", "Covered", "No interval", "FWER")
    for design, family in CASES:
        if design not in args.designs or (design in ("dlbcl", "mice") and not DATA.exists()):
            continue
        rng, scores = np.random.default_rng(0), []
        for _ in range(args.draws):
            X, gaps, *truth = draw(design, family, rng)
            X[gaps] = np.nan
            if args.by_mean:
                X = np.where(gaps, np.nanmean(X, axis=0), X)
            scores.append(score(hd.prepare(X, missing="impute", threads=1), *truth))
        print_row(design, family, *np.mean(scores, axis=0))


if __name__ == "__main__":
    main()
