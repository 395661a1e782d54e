"""The mixed scan beside GEMMA, summary statistics beside susie_rss, and cis outcomes beside susie.

Usage: python benchmarks/genetics.py [scan] [summary] [cis]

`scan` also stores GEMMA's p-values for the tests.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from timing import DATA, print_header, print_row, r_seconds, seconds

import hdinfer as hd

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
SUSIE_RSS = """
library(susieR); setwd(commandArgs(TRUE)); n <- scan("n", quiet = TRUE)
for (draw in list.files(pattern = "^z")) {
  z <- scan(draw, quiet = TRUE); R <- matrix(readBin("R", "double", length(z)^2), length(z))
  sets <- tryCatch(susie_rss(z, R, n = n)$sets$cs, error = function(e) NULL)
  for (set in sets) cat(draw, set - 1, "\\n")
}
"""


def study(name):
    table = pd.read_csv(DATA / f"{name}.csv.gz", index_col=0)
    return table.drop(columns=["y", *table.filter(regex="^cov_")]), table["y"]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def scan():
    print_header("Study", "Correlation in log p", "Our seconds", "GEMMA's", "Ratio")
    for name in ("mice_hdl", "rice_seed_width", "rice_amylose"):
        X, y = study(name)
        with tempfile.TemporaryDirectory() as folder:
            known = {"sid": X.columns, "pheno": y.astype(str), "chromosome": ["1"] * X.shape[1]}
            to_bed(Path(folder, "g.bed"), (X - X.min()).round().to_numpy(float), properties=known)
            gemma = ("gemma", "-bfile", "g", "-maf", "0", "-outdir", ".")
            run(*gemma, "-gk", "1", "-o", "k", folder=folder)
            theirs = seconds(lambda: run(*gemma, "-k", "k.cXX.txt", "-lmm", "1", folder=folder), 1, False)  # noqa: B023
            options = ("--outcome", "phenotype", "--kinship", "k.cXX.txt", "--out", "ours.csv")
            ours = seconds(lambda: run("hdinfer", "scan", "g.bed", *options, folder=folder), 1)  # noqa: B023
            both = pd.read_csv(Path(folder, "ours.csv"), index_col=0).join(
                pd.read_table(Path(folder, "result.assoc.txt"), index_col="rs")["p_wald"]
            )
        if name.startswith("rice"):
            both["p_wald"].to_csv(REFERENCE / f"gemma_{name}.csv", index=False, float_format="%.3g")
        print_row(
            name, f"{np.log(both[['p_value', 'p_wald']]).corr().iloc[0, 1]:.4f}", ours, theirs, theirs / ours
        )


def z_scores(X, y):
    r = X.corrwith(pd.Series(np.asarray(y), X.index))
    return r * np.sqrt((len(X) - 2) / (1 - r**2))


def summary(draws=60):
    X, y = study("susie_n3")
    sets = [
        {*map(frozenset, found["features"])}
        for found in (hd.signals(X, y), hd.signals_from_summary(z_scores(X, y), X.corr(), n=len(X)))
    ]
    print(
        "In-sample LD. Sizes of the sets:",
        *(sorted(map(len, each)) for each in sets),
        "Equal:",
        sets[0] == sets[1],
    )
    random, counts = np.random.default_rng(7), {"hdinfer": [], "susie_rss": []}
    for _ in range(draws // 10):
        order = random.permutation(len(X))
        ours, panel = X.iloc[order[::2]], X.iloc[order[1::2]]
        usable = (ours.std() > 1e-9) & (panel.std() > 1e-9)
        ours, ld, truths = ours.loc[:, usable], panel.loc[:, usable].corr(), {}
        with tempfile.TemporaryDirectory() as folder:
            ld.to_numpy().tofile(Path(folder, "R"))
            Path(folder, "n").write_text(str(len(ours)))
            for draw in range(10):
                true = random.choice(ours.shape[1], 1 + draw % 3, replace=False)
                genetic = (ours.iloc[:, true] / ours.iloc[:, true].std()) @ random.choice(
                    [-0.45, 0.45], len(true)
                )
                z, truths[f"z{draw}"] = z_scores(ours, genetic + random.normal(size=len(ours))), {*true}
                np.savetxt(Path(folder, f"z{draw}"), z)
                found = hd.signals_from_summary(z, ld, n=len(ours))["features"]
                counts["hdinfer"].append([bool({*z.index[true]} & {*each}) for each in found])
            lines = [
                line.split() for line in run("Rscript", "-e", SUSIE_RSS, folder, folder=folder).splitlines()
            ]
        for draw, true in truths.items():
            counts["susie_rss"].append(
                [bool(true & {*map(int, rest)}) for name, *rest in lines if name == draw]
            )
    print_header("With LD from the other half", "Lists with a false set", "True sets in a list")
    for name, lists in counts.items():
        print_row(name, np.mean([not all(each) for each in lists]), np.mean([*map(sum, lists)]))


def cis(outcomes=2000):
    """Each window is a thousand neighbouring SNPs of the mice. A fifth of the outcomes have effects."""
    X, random = study("mice_hdl")[0].iloc[:500], np.random.default_rng(3)
    X = X.loc[:, X.std() > 0].reset_index(drop=True)
    values, centres = ((X - X.mean()) / X.std()).to_numpy(), random.integers(500, X.shape[1] - 500, outcomes)
    true = [
        centre + random.integers(-499, 500, (k % 5 == 0) * (1 + k % 2)) for k, centre in enumerate(centres)
    ]
    Y = pd.DataFrame(np.transpose([0.35 * values[:, each].sum(axis=1) for each in true]))
    Y += random.normal(size=Y.shape)
    known = pd.DataFrame({"chromosome": "1", "position": np.arange(1, X.shape[1] + 1)}, X.columns)
    places, found = pd.DataFrame({"chromosome": "1", "position": centres + 1}), []
    prepared = hd.prepare(X, annotation=known)
    ours = seconds(lambda: found.append(hd.mnr_many(prepared, Y, cis=places, window=500).signals()), 1, False)
    right = [bool({*X.columns[true[row.outcome]]} & {*row.features}) for row in found[0].itertuples()]
    with tempfile.TemporaryDirectory() as folder:
        np.c_[values, Y.iloc[:, :20]].T.tofile(path := Path(folder, "data"))
        setup = f"d <- matrix(readBin('{path}', 'double', 1e8), {len(X)})"
        setup += f"; at <- c({', '.join(map(str, centres[:20]))})"
        theirs = r_seconds(
            "susieR", setup, f"for (k in 1:20) susie(d[, at[k] + -499:500], d[, {X.shape[1]} + k])"
        )
    print_header("Effects", "True signals", "False", "Our seconds", "susie's, from 20 outcomes")
    print_row(
        sum(map(len, true)), sum(right), len(right) - sum(right), ours, theirs and theirs * outcomes / 20
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("scan", "summary", "cis"):
        globals()[part]()
