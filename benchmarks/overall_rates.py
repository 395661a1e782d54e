"""The overall test's level, the explained share's coverage, and the groups' error rates, on real matrices.

Usage: python benchmarks/overall_rates.py [level] [share] [groups] [--draws N] [--seed N]
"""

import argparse

import numpy as np
import pandas as pd
from scenarios import OUTCOMES, Scenario, effects, genotypes, mutations
from scipy.cluster import hierarchy
from timing import DATA, print_header, print_row

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.families import FAMILIES
from hdinfer.inference.mnr.overall import overall
from hdinfer.inference.mnr.search import Options, Search
from hdinfer.problem import build_problem


def matrix(source, rng, width=1000, repeats=0):
    return Scenario("", source, effects(0), "normal", width=width, repeats=repeats).study(rng, 0)[:2]


def overall_tests(X, ys, **data):
    """`fit.overall()` for each outcome, without the tables."""
    designs, structures = {}, {}
    with Runner(1, progress=False).session() as runner:
        for y in ys:
            problem = build_problem(X, y, designs, **data)
            yield overall(Search(problem, Options(), runner, structures))


def level(draws, rng):
    print_header("Features", "Outcome", "At 5%", "At 1%")

    def row(name, outcome, *arguments, **data):
        p_values = np.array([each.p_value for each in overall_tests(*arguments, **data)])
        print_row(name, outcome, *(f"{np.mean(p_values <= alpha):.3f}" for alpha in (0.05, 0.01)))

    for name in ("riboflavin", "golub", "dlbcl"):
        frame = pd.read_csv(DATA / f"{name}.csv.gz", usecols=lambda column: column in ("y", "time", "event"))
        shuffled = (frame.to_numpy()[rng.permutation(len(frame))].T for _ in range(draws))
        row(
            name, "its own, shuffled", matrix(name, rng)[0], (y[0] if len(y) == 1 else [*y] for y in shuffled)
        )
    for name, source, kind, repeats in [
        ("mutations", mutations, "skewed", 0),
        ("mutations", mutations, "few events", 0),
        ("mice", "mice_hdl", "few cases", 0),
        ("golub", "golub", "unequal variances", 0),
        ("dlbcl", "dlbcl", "counts", 0),
        ("dlbcl", "dlbcl", "survival", 0),
        ("dlbcl, in clusters of 4", "dlbcl", "skewed", 4),
        ("genotypes, in clusters of 4", genotypes(240), "binary", 4),
    ]:
        (X, clusters), (family, draw) = matrix(source, rng, repeats=repeats), OUTCOMES[kind]
        covariate = X[:, :30].sum(axis=1) / X[:, :30].sum(axis=1).std() + 0.5 * rng.standard_normal(len(X))
        etas = (covariate + (rng.standard_normal(len(X))[clusters] if repeats else 0) for _ in range(draws))
        ys = (draw(eta, X[:, 0], rng) for eta in etas)
        row(name, f"{kind}, with a covariate", X, ys, family=family, covariates=covariate, clusters=clusters)


def share(draws, rng):
    counts = (3, 30, 1000)
    print_header("Features", "Outcome", *(f"{count} effects: coverage, width" for count in counts))
    for name, kind in [
        ("riboflavin", "normal"),
        ("golub", "skewed"),
        ("dlbcl", "normal"),
        ("mice_hdl", "normal"),
        ("golub", "binary"),
        ("dlbcl", "binary"),
        ("mice_hdl", "few cases"),
        ("dlbcl", "survival"),
    ]:
        X, (family, draw), cells = matrix(name, rng)[0], OUTCOMES[kind], []
        noise = {"normal": 1.0, "skewed": (np.e - 1) * np.e / 2.2**2}.get(
            kind, FAMILIES[family].latent_variance
        )
        for count in counts:
            truths = rng.uniform(0.05, 0.8, draws)
            etas = (X @ effects(min(count, X.shape[1]), 0.2, 1)(rng, X.shape[1]) for _ in truths)
            etas = (
                eta / eta.std() * np.sqrt(noise * h / (1 - h)) for eta, h in zip(etas, truths, strict=True)
            )
            tests = overall_tests(X, (draw(eta, X[:, 0], rng) for eta in etas), family=family)
            low, high = np.array([(each.explained_low, each.explained_high) for each in tests]).T
            cells.append(f"{np.mean((low <= truths) & (truths <= high)):.2f}, {np.mean(high - low):.2f}")
        print_row(name, kind, *cells)


def groups(draws, rng, width=3000):
    X = matrix("dlbcl", rng, width)[0]
    labels = hierarchy.fcluster(hierarchy.linkage(X.T, "ward"), 60, "maxclust")
    modules = {k: np.flatnonzero(labels == k) for k in np.unique(labels)}
    pairs = [
        np.concatenate([modules[k] for k in rng.choice([*modules], 2, replace=False)]) for _ in range(90)
    ]
    mixed = [rng.choice(pair, len(pair) // 2, replace=False) for pair in pairs]
    scattered = [rng.choice(X.shape[1], size, replace=False) for size in rng.integers(3, 300, 50)]
    overlapping = modules | dict(enumerate(mixed + scattered, 100))
    print_header("Sets", "Effects", "Outcome", "FWER", "Found", "Others related marginally")
    for name, sets, planted, kind, size in [
        ("60 modules", modules, "one module", "normal", 0.8),
        ("60 modules", modules, "one module", "binary", 1.5),
        ("60 modules", modules, "one module", "survival", 0.8),
        ("200 overlapping", overlapping, "one module", "normal", 0.8),
        ("200 overlapping", overlapping, "three genes", "normal", 0.8),
        ("200 overlapping", overlapping, "three genes", "survival", 1.0),
    ]:
        (family, draw), rows = OUTCOMES[kind], []
        keys = rng.choice([*modules], draws)
        members = [modules[k] if planted == "one module" else rng.choice(X.shape[1], 3) for k in keys]
        etas = (X[:, each].sum(axis=1) for each in members)
        ys = {k: draw(size * eta / eta.std(), X[:, 0], rng) for k, eta in enumerate(etas)}
        for fit, key, own in zip(
            hd.mnr_many(X, ys, family=family, threads=1).values(), keys, members, strict=True
        ):
            table = fit.groups(sets)
            true, declared = [np.isin(each, own).any() for each in sets.values()], table["p_holm"] <= 0.05
            found = declared[key] if planted == "one module" else declared[true].mean()
            false = ~np.array(true)
            rows.append((declared[false].any(), found, np.sum(table["q_marginal"][false] <= 0.05)))
        fwer, found, others = np.mean(rows, axis=0)
        print_row(name, planted, kind, f"{fwer:.3f}", f"{found:.2f}", f"{others:.0f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (level, share, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=parts)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.names:
        parts[name](args.draws, np.random.default_rng(args.seed))
