"""Every public function and command, in each family, on a small, a large and a real input."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from mnr import FAMILIES, wide
from timing import DATA, print_header, print_row, seconds

import hdinfer as hd
from hdinfer import graphs, methods, selection

SIZES = {"90 x 350": (90, 350), "260 x 2,600": (260, 2600)}
REAL = {"gaussian": "ccle_irinotecan", "binomial": "golub", "cox": "dlbcl"}


def inputs(family):
    """The real input keeps its first 2,600 features. There is none with counts."""
    found = [wide(n, p, family, seed=21) for n, p in SIZES.values()]
    if family in REAL and DATA.is_dir():
        X = pd.read_csv(DATA / f"{REAL[family]}.csv.gz", index_col=0)
        y = (X.pop("time"), X.pop("event")) if family == "cox" else X.pop("y")
        found.append((X.iloc[:, :2600], y))
    return found


def time_row(label, family, function, data):
    cells = []
    for position, each in enumerate(data):
        try:
            cells.append(seconds(partial(function, *each), 1, warm=position == 0))
        except hd.InputError:
            cells.append("refused")
    if cells != ["refused"] * len(cells):
        print_row(label, family, *cells, *[""] * (3 - len(cells)))


def functions(family, folder):
    data = inputs(family)
    for name in methods.names("intervals", "structure"):
        options = {} if name == "pc" else {"family": family}
        time_row(name, family, partial(getattr(hd, name), **options), data)
    for name in selection.METHODS:
        time_row(f"select {name}", family, partial(hd.select, method=name, family=family), data)
    time_row("calibrate, 5 draws", family, lambda X, _: hd.calibrate(X, family=family, draws=5), data)
    time_row(
        "mnr_many, 4 outcomes",
        family,
        lambda X, y: hd.mnr_many(X, dict.fromkeys("abcd", y), family=family),
        data,
    )
    fits = [(hd.mnr(X, y, family=family),) for X, y in data]
    time_row("signals", family, lambda fit: fit.signals(0.05 - time.time() % 1e-6), fits)  # past the cache
    time_row("joint", family, lambda fit: fit.joint(fit.ranked().index[:3]), fits)
    time_row("explain", family, lambda fit: fit.explain(fit.ranked().index[0]), fits)
    time_row("report", family, lambda fit: fit.report(folder / "report.html"), fits)
    if family == "gaussian":
        time_row("compare", family, hd.compare, data)
        time_row("adjust mixture", "", partial(hd.adjust, method="mixture"), fits)
        time_row("prepare rank", "", lambda X, _: hd.prepare(X, transform="rank"), data)
        for name in graphs.METHODS:
            time_row(f"learn_graph {name}", "", lambda X, _, name=name: hd.learn_graph(X, name), data)


def commands(family, folder):
    files = []
    for number, (X, y) in enumerate(inputs(family)):
        outcome = dict(zip(("time", "event"), y, strict=True)) if family == "cox" else {"y": y}
        frame = (
            pd.DataFrame(np.asarray(X))
            .add_prefix("g")
            .assign(**{k: np.asarray(v) for k, v in outcome.items()})
        )
        frame.rename(index="s{}".format).to_csv(folder / f"{number}.csv", index_label="sample")
        files.append((folder / f"{number}.csv",))
    named = ["--time", "time", "--event", "event"] if family == "cox" else ["--outcome", "y"]
    lines = {"fit": ["--family", family], "select": ["--family", family]}
    if family == "gaussian":
        lines |= {"compare": [], "graph": [], "calibrate": ["--option", "draws=5"]}
        time_row("read", "", hd.read, files)
    for command, more in lines.items():

        def run(path, command=command, more=more):
            line = [sys.executable, "-m", "hdinfer", command, path, *named, *more]
            subprocess.run(line, capture_output=True, check=True)

        time_row(f"hdinfer {command}", family, run, files)


if __name__ == "__main__":
    print_header("Seconds", "Family", *SIZES, "Real")
    with tempfile.TemporaryDirectory() as scratch:
        for family in sys.argv[1:] or FAMILIES:
            functions(family, Path(scratch))
            commands(family, Path(scratch))
