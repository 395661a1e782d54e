"""Regenerate the simulations of Liang, Xue and Jia (arXiv 2010.08864), and print ours beside theirs.

Needs the `plot` extra. The tables go to standard output as Markdown, and two figures to a folder.
"""

import argparse
import itertools
import multiprocessing
import time
from functools import partial
from pathlib import Path

import numpy as np
import published
from matplotlib.figure import Figure
from scipy import special
from timing import print_header, print_row

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.results.multiplicity import z_scores

TITLES = {
    "toeplitz": "Toeplitz, linear",
    "ar2": "AR2, linear",
    "ar2-logistic": "AR2, logistic",
    "ar2-cox": "AR2, Cox",
}


METHODS = {  # each in the form that the paper ran
    "MNR": partial(hd.mnr, **published.RECIPE),
    "desparsified": partial(hd.desparsified_lasso, published=True),
    "ridge": partial(hd.ridge_projection, published=True),
    **{
        f"screening, m = {m}": partial(hd.screening_mnr, size=m, published=True)
        for m in published.SCREENING_SIZES
    },
}


def covers(table, beta):
    """A failed fit counts as a miss."""
    return (table["ci_low"].to_numpy() <= beta) & (beta <= table["ci_high"].to_numpy())


def one_data_set(study, seed):
    """Every figure of one data set, keyed by its table and row."""
    X, y, beta, _ = hd.simulate.study(study, seed)
    fits = {name: METHODS[name](X, y, threads=1) for name in published.INTERVALS[study]}
    found, groups = {"z": z_scores(fits["MNR"]).to_numpy()}, (beta != 0, beta == 0)
    for name, fit in fits.items():
        covered, width = covers(fit.table, beta), fit.table["ci_high"] - fit.table["ci_low"]
        found["intervals", name] = [values[group].mean() for values in (covered, width) for group in groups]
        found["means", name] = fit.table["estimate"].to_numpy()[:8]
        found["failed", name] = (fit.table["status"] != "ok").sum()
    if study == "toeplitz":
        q_values = hd.adjust(fits["MNR"], "mixture")
        chosen = {f"MNR, q = {q}": np.flatnonzero(q_values < q) for q in (0.0001, 0.001, 0.01)}
        for name, tuning in itertools.product(("SCAD", "MCP", "Lasso"), ("ebic", "bic")):
            selection = hd.select(X, y, method=name.lower(), screen="isis", tuning=tuning, threads=1)
            chosen[f"SIS-{name}, {tuning.upper()}"] = selection.features
        for name, features in chosen.items():
            found["selection", name] = len(features), np.count_nonzero(beta[features])
        for members in published.JOINT:
            features = np.array(members) - 1
            found["joint", members] = covers(fits["MNR"].joint(features).table, beta[features]).all()
    return found


def run_study(study, count, pool):
    runs = pool.map(partial(one_data_set, study), range(count), chunksize=1)
    return {key: np.array([run[key] for run in runs], float) for key in runs[0]}


def mean_and_error(values):
    return f"{values.mean():.3f} ({values.std(ddof=1) / np.sqrt(len(values)):.3f})"


def print_intervals(results):
    for study, title in TITLES.items():
        print(f"\n### {title}")
        print_header("Method", "Group", "Coverage", "Published", "Width", "Published", "Width ratio")
        for name, theirs in published.INTERVALS[study].items():
            ours = results[study]["intervals", name].T
            for k, group in enumerate(("signal", "noise")):
                coverage = mean_and_error(ours[k]), f"{theirs[k]:.3f}"
                width = mean_and_error(ours[k + 2]), f"{theirs[k + 2]:.3f}"
                print_row(name, group, *coverage, *width, f"{ours[k + 2].mean() / theirs[k + 2]:.2f}")
        for name in published.INTERVALS[study]:
            if failed := results[study]["failed", name].sum():
                print(f"\n{name}: {failed:,.0f} of {results[study]['z'].size:,} fits gave no interval.")


def print_selection(toeplitz):
    print("\n### Toeplitz, selection")
    print_header("Method", "False selection rate", "Published", "Negative selection rate", "Published")
    for name in (key[1] for key in toeplitz if key[0] == "selection"):
        false_rate, negative_rate = published.SELECTION[name.removesuffix(", EBIC").removesuffix(", BIC")]
        selected, true = toeplitz["selection", name].mean(axis=0)
        print_row(name, *(f"{x:.3f}" for x in (1 - true / selected, false_rate, 1 - true / 5, negative_rate)))
    print("\n### Toeplitz, joint coverage")
    print_header("Features", "Coverage", "Published")
    for members, theirs in published.JOINT.items():
        print_row(", ".join(map(str, members)), mean_and_error(toeplitz["joint", members]), f"{theirs:.2f}")


def print_means(ar2):
    print("\n### AR2 linear, mean estimates")
    print_header("Feature", "True", *(label for name in published.MEANS for label in (name, "Published")))
    for j, true in enumerate(hd.simulate.study("ar2").beta[:8]):
        pairs = (
            (mean_and_error(ar2["means", name][:, j]), f"{row[j]:.3f}")
            for name, row in published.MEANS.items()
        )
        print_row(j + 1, true, *(cell for pair in pairs for cell in pair))


def compare_with_least_squares(path):
    X, y, beta, _ = hd.simulate.study("low-dimensional")
    terms = np.c_[X, np.ones(len(y))]
    slopes, (rss,), rank, _ = np.linalg.lstsq(terms, y)
    df, slopes = len(y) - rank, slopes[:-1]
    reach = special.stdtrit(df, 0.975) * np.sqrt(rss / df * np.diag(np.linalg.inv(terms.T @ terms)))[:-1]
    table = hd.mnr(X, y, **published.RECIPE).table
    estimate, our_reach = table["estimate"].to_numpy(), (table["ci_high"] - table["estimate"]).to_numpy()

    print("\n### 2,000 x 50, beside least squares")
    print_header("Method", "Intervals that cover, of 50", "Mean width", "Largest gap between estimates")
    figure = Figure((9, 3.5), layout="constrained")
    axes, place = figure.subplots(), np.arange(1, 51)
    for name, centre, half, shift in (
        ("MNR", estimate, our_reach, -0.17),
        ("least squares", slopes, reach, 0.17),
    ):
        covered = np.count_nonzero(np.abs(centre - beta) <= half)
        print_row(name, covered, 2 * half.mean(), np.abs(centre - slopes).max())
        axes.errorbar(place + shift, centre, half, fmt=".", label=name, elinewidth=1)
    axes.hlines(beta, place - 0.45, place + 0.45, "black", label="true", linewidth=1)
    axes.set(xlabel="feature", ylabel="coefficient, with 95% interval")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def draw_z_scores(results, path):
    figure, grid = Figure((9, 5.5), layout="constrained"), np.linspace(-4, 4, 200)
    for axes, (study, title) in zip(figure.subplots(2, 2).flat, TITLES.items(), strict=True):
        scores = results[study]["z"]
        bins = np.arange(-5, np.nanmax(scores) + 0.5, 0.25)
        axes.hist(
            [scores[:, 5:].ravel(), scores[:, :5].ravel()], bins, stacked=True, label=["noise", "signal"]
        )
        normal = scores[:, 5:].size * 0.25 * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
        axes.plot(grid, normal, "black", linewidth=1, label="N(0, 1)")
        axes.set(title=title, xlabel="z-score", ylabel="count", yscale="log", ylim=(0.5, None))
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=100, help="per study (default: 100, as published)")
    parser.add_argument("--out", type=Path, default=Path("reproduction"), help="the folder for the figures")
    arguments = parser.parse_args()
    if arguments.data_sets < 2:
        parser.error("standard errors need at least 2 data sets")
    arguments.out.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    compare_with_least_squares(arguments.out / "low-dimensional.png")
    with multiprocessing.get_context("spawn").Pool(min(Runner().workers, arguments.data_sets)) as pool:
        results = {study: run_study(study, arguments.data_sets, pool) for study in TITLES}
    print_intervals(results)
    print_selection(results["toeplitz"])
    print_means(results["ar2"])
    draw_z_scores(results, arguments.out / "z-scores.png")
    print(f"\nThe figures are in {arguments.out}. All this took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
