"""The tests of structure beside R's covTest, hdi and pcalg, and their peak memory on riboflavin."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, peak_bytes, print_header, print_row, r_seconds, seconds

import hdinfer as hd
from hdinfer import methods

X, y, *_ = hd.simulate.study("toeplitz")
GROUP = [list(range(10))]
CASES = {
    "covariance_test, 200 steps": (
        partial(hd.covariance_test, X, y, sigma=1, steps=200),
        "covTest",
        "covTest(lars(X, y, use.Gram = FALSE), X, y, sigma.est = 1, maxp = 200)",
    ),
    "group_bound, one group": (
        partial(hd.group_bound, X, y, groups=GROUP),
        "hdi",
        "groupBound(X, y, 1:10, silent = TRUE)",
    ),
    "pc_simple": (partial(hd.pc_simple, X, y), "pcalg", "pcSelect(y, X, alpha = 0.05)"),
    "pc": (
        partial(hd.pc, X),
        "pcalg",
        "pc(list(C = cor(X), n = nrow(X)), gaussCItest, 0.01, p = ncol(X), skel.method = 'stable.fast')",
    ),
}

print_header("200 x 500", "hdinfer, s", "R package", "R, s", "times faster")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "data.csv")
    np.savetxt(path, np.c_[y, X], delimiter=",")
    setup = f"d <- as.matrix(read.csv('{path.as_posix()}', header = FALSE)); y <- d[, 1]; X <- d[, -1]"
    for name, (ours, package, call) in CASES.items():
        time, peer = seconds(ours), r_seconds(package, setup, call)
        print_row(name, time, package, peer, peer and peer / time)

if (riboflavin := DATA / "riboflavin.csv.gz").exists():
    X = pd.read_csv(riboflavin, index_col=0)
    y = X.pop("y")
    print_header("riboflavin, 71 x 4,088", "seconds", "peak, MB")
    load = f"import hdinfer, pandas; X = pandas.read_csv({str(riboflavin)!r}, index_col=0); y = X.pop('y')"
    for name in methods.names("structure"):
        time = seconds(partial(getattr(hd, name), X, y), repeats=1)
        print_row(name, time, peak_bytes(f"{load}; hdinfer.{name}(X, y)") / 1e6)
else:
    print("\nSkipped riboflavin: the public data sets are not beside this checkout.")
