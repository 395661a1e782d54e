"""Cross-validated scores on the real outcomes, beside cv.glmnet's lasso and ridge on the same folds.

Usage: python benchmarks/prediction.py [PART_OF_A_NAME ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, print_header, print_row, seconds

import hdinfer as hd

FOLDS = 5
GLMNET = """
library(glmnet); set.seed(1); arguments <- commandArgs(TRUE); setwd(arguments[1]); family <- arguments[2]
d <- read.csv("samples.csv"); X <- matrix(readBin("X", "double", file.size("X") / 8), nrow(d), byrow = TRUE)
y <- if (family == "cox") cbind(time = d$time + 1e-3, status = d$event) else cbind(d$y)
out <- NULL
for (split in grep("split", names(d))) for (fold in unique(d[[split]])) for (alpha in 1:0) {
  test <- d[[split]] == fold
  took <- system.time(fit <- cv.glmnet(X[!test, ], y[!test, ], family = family, alpha = alpha))[["elapsed"]]
  guess <- matrix(predict(fit, X[test, ], s = "lambda.min", type = "response"), sum(test))
  out <- rbind(out, data.frame(split = names(d)[split], alpha, took, row = which(test) - 1, guess = guess))
}
write.csv(out, "predictions.csv", row.names = FALSE)
"""


def studies():
    """Each one's name, features, and samples with their folds. Small studies are split three times."""
    for path in sorted(DATA.glob("*.csv.gz")):
        name, table = path.name.removesuffix(".csv.gz"), pd.read_csv(path, index_col=0).reset_index(drop=True)
        samples = table.filter(["y", "time", "event"])
        X = table.drop(columns=[*samples, *table.filter(regex="^cov_")]).dropna(axis=1)
        if transform := {"pickrell_sex": "cpm", "mtbls79_missing": "log"}.get(name):
            X = hd.prepare(X, transform=transform)
        units = pd.factorize(table.get("cov_animal", table.index))[0]
        for split in range(3 if len(X) < 260 and "time" not in samples else 1):
            samples[f"split{split}"] = (
                np.random.default_rng(split).permutation(units.max() + 1)[units] % FOLDS
            )
        yield name, X.to_numpy(float), samples


def outcome(samples):
    return (
        (samples["time"].to_numpy(), samples["event"].to_numpy())
        if "time" in samples
        else samples["y"].to_numpy()
    )


def family_of(samples):
    return (
        "cox"
        if "time" in samples
        else {2: "binomial", 3: "multinomial"}.get(samples["y"].nunique(), "gaussian")
    )


def score(samples, folds, guess):
    """R squared, or the concordance within folds.

    `guess` has a column for each class, if there are several.
    """
    if (family := family_of(samples)) == "gaussian":
        return 1 - np.mean((samples["y"] - guess[:, 0]) ** 2) / samples["y"].var(ddof=0)
    if family == "cox":
        time, event = outcome(samples)
        earlier = [(time[:, None] < time) & (event[:, None] > 0)]
    else:
        classes = pd.get_dummies(samples["y"]).to_numpy().T[-guess.shape[1] :]
        earlier = [np.outer(each, ~each) for each in classes]
    together = folds[:, None] == folds
    signs = [
        np.sign(risk[:, None] - risk)[pairs & together] for risk, pairs in zip(guess.T, earlier, strict=True)
    ]
    return np.mean([(1 + each.mean()) / 2 for each in signs])


def glmnet(X, samples):
    """The lasso's and the ridge's scores, and the lasso's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X"))
        samples.to_csv(Path(folder, "samples.csv"))
        Path(folder, "run.R").write_text(GLMNET)
        subprocess.run(
            ["Rscript", Path(folder, "run.R"), folder, family_of(samples)], check=True, capture_output=True
        )
        rows = pd.read_csv(Path(folder, "predictions.csv")).sort_values("row")
    scores = rows.groupby(["alpha", "split"]).apply(
        lambda each: score(samples, samples[each.name[1]].to_numpy(), each.filter(like="guess").to_numpy())
    )
    return scores[1].mean(), scores[0].mean(), rows.query("alpha == 1")["took"].median()


def predicted(X, samples, test):
    train = samples[~test]
    fit = hd.mnr(hd.prepare(X[~test], independent=True), outcome(train))
    return np.asarray(fit.predict(X[test], rescale=False)).reshape(test.sum(), -1)


def ours(X, samples, predict=predicted):
    scores = []
    for folds in samples.filter(like="split").to_numpy().T:
        parts = [predict(X, samples, folds == fold) for fold in range(FOLDS)]
        scores.append(score(samples, folds, np.vstack(parts)[np.argsort(np.argsort(folds, kind="stable"))]))
    return np.mean(scores)


if __name__ == "__main__":
    print_header("Study", "hdinfer", "Lasso", "Ridge", "Lead", "Seconds", "`cv.glmnet`, seconds")
    leads = []
    for name, X, samples in studies():
        if not sys.argv[1:] or any(part in name for part in sys.argv[1:]):
            own, (lasso, ridge, took) = ours(X, samples), glmnet(X, samples)
            leads.append(own - max(lasso, ridge))
            ours_took = seconds(lambda: predicted(X, samples, samples["split0"].to_numpy() == 0), warm=False)  # noqa: B023
            print_row(name, own, lasso, ridge, leads[-1], ours_took, took)
    print(f"\nMean lead: {np.mean(leads):.3f}")
