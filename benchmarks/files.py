"""Reading a matrix, beside a bare pandas.read_csv, and the command line's start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import DATA, print_header, print_row, seconds

import hdinfer as hd


def reading(folder):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"s{i}" for i in range(500)], name="sample")
    X = pd.DataFrame(rng.standard_normal((500, 20_000)), ids).add_prefix("g")
    short = X.round(4)
    cases = {
        "4 decimals": (short, {}),
        "17 digits": (X, {}),
        "counts": ((100 * X.abs()).astype(int), {}),
        "genes in rows": (short.T.rename_axis("gene"), {}),
        "quoted names, 1% missing": (short.mask(rng.random(X.shape) < 0.01).rename("{}, a".format), {}),
        "decimal commas": (short, {"sep": ";", "decimal": ","}),
    }
    print_header("500 x 20,000 CSV", "hd.read (s)", "pandas.read_csv (s)", "ratio")
    for name, (frame, options) in cases.items():
        path = folder / "matrix.csv"
        frame.to_csv(path, **options)
        ours = seconds(partial(hd.read, path), 2, warm=False)
        theirs = seconds(partial(pd.read_csv, path, low_memory=False, **options), 2, warm=False)
        print_row(name, ours, theirs, ours / theirs)


def start_up(folder):
    def python(*arguments):
        # An installed package has its bytecode compiled.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        command = [sys.executable, *map(str, arguments)]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True, env=environment), 5)

    print_header("Command", "Seconds", "Baseline", "Seconds", "Ratio", "At most")
    numpy = python("-c", "import numpy")
    for arguments in (["--help"], ["fit", "--help"]):
        ours = python("-m", "hdinfer", *arguments)
        print_row(" ".join(["hdinfer", *arguments]), ours, "import numpy", numpy, ours / numpy, 3)
    path = DATA / "ccle_irinotecan.csv.gz"
    if not path.exists():
        print("\nSkipped the warm fit: the public data sets are not beside this checkout.")
        return
    ours = python("-m", "hdinfer", "fit", path, "--outcome", "y", "--out", folder / "results.csv")
    floor = python("-c", f"import pandas, numba, scipy.linalg; pandas.read_csv({str(path)!r})")
    print_row(
        "hdinfer fit, 246 x 791", ours, "import pandas, numba, scipy.linalg; read", floor, ours / floor, 1.5
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        start_up(Path(name))
        reading(Path(name))
