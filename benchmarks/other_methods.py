"""The desparsified lasso, ridge projection and sample splitting, beside R's hdi and hidimstat.

python benchmarks/other_methods.py           # hdi alone takes about three minutes
python benchmarks/other_methods.py --quick   # without hdi's two slowest calls
"""

import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import DATA, peak_bytes, print_header, print_row, r_seconds, seconds

import hdinfer as hd

PENALTY = 0.07  # about where cross-validation puts the nodewise penalty on this design
R_SCORES = (
    "s <- scale(x); z <- sapply(1:ncol(x), function(j) "
    f"s[, j] - predict(glmnet::glmnet(s[, -j], s[, j], lambda = {PENALTY}), s[, -j]))"
)


def beside_hdi(X, y, quick):
    earlier = hd.desparsified_lasso(X, y, nodewise=PENALTY)
    desparsified = partial(hd.desparsified_lasso, X, y, published=True)
    rows = [
        ("Desparsified lasso", desparsified, "NULL", "lasso.proj(x, y)", True),
        (
            "Its bootstrap: 1,000 draws, penalty kept, scores given",
            partial(desparsified, nodewise=earlier, bootstrap="residual"),
            R_SCORES,
            "boot.lasso.proj(x, y, Z = z, B = 1000, boot.shortcut = TRUE)",
            True,
        ),
        (
            "Ridge projection",
            partial(hd.ridge_projection, X, y, published=True),
            "NULL",
            "ridge.proj(x, y)",
            False,
        ),
        (
            "Multi sample splitting, 100 splits",
            partial(hd.multi_split, X, y, tuning="cv-1se", twins=False, errors="classical"),
            "NULL",
            "multi.split(x, y, ci = FALSE)",  # its intervals stop with an error on these data
            False,
        ),
    ]
    print_header("200 x 500, hdi's tuning", "hdinfer, s", "hdi, s", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        np.savetxt(path, np.c_[y, X], delimiter=",")
        read = f"d <- as.matrix(read.csv('{path.as_posix()}', header = FALSE)); y <- d[, 1]; x <- d[, -1]"
        for name, ours, setup, call, slow in rows:
            own = seconds(ours)
            if slow and quick:
                print_row(name, own, "skipped", "")
                continue
            peer = r_seconds("hdi", f"{read}; set.seed(1); {setup}", call)
            print_row(name, own, peer, peer / own if peer else "")


def beside_hidimstat(X, y):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    own, peer = seconds(partial(hd.desparsified_lasso, X, y, nodewise=PENALTY)), None
    if find_spec("hidimstat"):
        from hidimstat import DesparsifiedLasso
        from sklearn.linear_model import Lasso

        peer = seconds(lambda: DesparsifiedLasso(model_x=Lasso(PENALTY)).fit_importance(X, y), repeats=1)
    print_header("200 x 500", "hdinfer, s", "hidimstat, s", "Ratio")
    print_row(f"Desparsified lasso, nodewise penalty {PENALTY}", own, peer, peer / own if peer else "")


def on_riboflavin():
    path = DATA / "riboflavin.csv.gz"
    if not path.exists():
        print("\nThe riboflavin data are not beside this checkout.")
        return
    read = f"import hdinfer as hd, pandas as pd; X = pd.read_csv({str(path)!r}, index_col=0); y = X.pop('y')"
    print_header("Riboflavin, 71 x 4,088", "Peak, MB")
    for call in (
        "desparsified_lasso(X, y)",
        "desparsified_lasso(X, y, nodewise='javanmard-montanari', bootstrap='wild')",
        "ridge_projection(X, y, adjustment='westfall-young')",
        "multi_split(X, y)",
        "bootstrap_lasso(X, y)",
    ):
        print_row(f"`{call}`", peak_bytes(f"{read}; hd.{call}") / 1e6)


if __name__ == "__main__":
    X, y, *_ = hd.simulate.study("toeplitz")
    beside_hdi(X, y, "--quick" in sys.argv)
    beside_hidimstat(X, y)
    on_riboflavin()
