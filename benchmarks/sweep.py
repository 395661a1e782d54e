"""Every public function and command, on a small, a usual and a large input. Unix only.

Usage: python benchmarks/sweep.py [PART_OF_A_NAME ...] [--families NAME ...] [--sizes 0 1 2] [--limit SECONDS]
"""

import argparse
import signal
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scenarios import factors
from timing import print_header, print_row, seconds

import hdinfer as hd
from hdinfer import graphs, methods, selection

SIZES = ((60, 200), (300, 20_000), (2000, 50_000))


@cache
def matrix(size):
    X = factors(*size)(np.random.default_rng(21))
    return pd.DataFrame(X / X.std(axis=0)).add_prefix("g").rename(index="s{}".format)


@cache
def study(size, family):
    X, rng = matrix(size), np.random.default_rng(22)
    return X, hd.simulate.outcome(
        family, X.iloc[:, rng.choice(size[1], 4)].to_numpy() @ [1, -1, 0.5, -0.5], rng
    )


@cache
def fitted(size, family):
    """Questions about it are timed in the order below, so the report finds most answers ready."""
    return (hd.mnr(*study(size, family), family=family),)


@cache
def saved(size, family, folder):
    """As text, unless that would pass a gigabyte."""
    (X, y), path = (
        study(size, family),
        folder / f"{size[0]}.{'csv' if size[0] * size[1] < 5e7 else 'parquet'}",
    )
    if not path.exists():
        X.rename_axis("sample").to_csv(path, float_format="%.5f") if path.suffix == ".csv" else X.to_parquet(
            path
        )
    outcome = dict(zip(("time", "event"), y, strict=True)) if family == "cox" else {"y": y}
    pd.DataFrame(outcome, X.index).to_csv(sheet := folder / f"{size[0]}-{family}.csv", index_label="sample")
    return path, sheet


def with_gaps(X):
    return X.mask(np.random.default_rng(23).random(X.shape) < 0.02)


def jobs(family, folder):
    """Each one's name, its function, and what gives that function's arguments at a size."""
    data, fit, files = (
        partial(each, family=family) for each in (study, fitted, partial(saved, folder=folder))
    )
    for name in methods.names("intervals", "signals", "structure"):
        yield name, partial(getattr(hd, name), family=family), data
    for name in selection.METHODS:
        yield f"select {name}", partial(hd.select, method=name, family=family), data
    yield "calibrate, 6 draws", partial(hd.calibrate, family=family, draws=6), data
    yield "mnr_many, 4 outcomes", lambda X, y: hd.mnr_many(X, dict.fromkeys("abcd", y), family=family), data
    for name in ("signals", "overall", "marginal", "groups", "summary", "detached"):
        yield f"fit.{name}", lambda fit, name=name: getattr(fit, name)(), fit
    yield "fit.joint", lambda fit: fit.joint(fit.ranked().index[:3]), fit
    yield "fit.explain", lambda fit: fit.explain(fit.ranked().index[0]), fit
    yield "fit.report", lambda fit: fit.report(folder / "report.html"), fit
    lines = {name: ["--family", family] for name in ("fit", "signals", "select")}
    if family == "gaussian":
        lines |= {"compare": [], "graph": [], "calibrate": ["--draws", "6"]}
        yield "compare", hd.compare, data
        yield "adjust mixture", partial(hd.adjust, method="mixture"), fit
        for name in ("forest", "volcano", "manhattan", "qq"):
            yield f"plots.{name}", getattr(hd.plots, name), fit
        yield "prepare rank", partial(hd.prepare, transform="rank"), lambda size: [matrix(size)]
        yield "prepare clr", partial(hd.prepare, transform="clr"), lambda size: [np.exp(matrix(size))]
        yield "prepare impute", partial(hd.prepare, missing="impute"), lambda size: [with_gaps(matrix(size))]
        for name in graphs.METHODS:
            yield f"learn_graph {name}", partial(hd.learn_graph, method=name), lambda size: [matrix(size)]
        yield "read", hd.read, files
    named = ["--time", "time", "--event", "event"] if family == "cox" else ["--outcome", "y"]
    for name, more in lines.items():
        yield f"hdinfer {name}", partial(command, name, [*named, *more]), files


def command(name, options, path, sheet):
    line = [sys.executable, "-m", "hdinfer", name, path, "--pheno", sheet, *options]
    subprocess.run(line, capture_output=True, check=True)


def timed(function, arguments, limit):
    """Past the limit it is stopped, as by Ctrl-C."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(limit)
    try:
        return seconds(partial(function, *arguments), 1, warm=False)
    except KeyboardInterrupt:
        return f"over {limit}"
    except hd.InputError:
        return "refused"
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--families", nargs="+", default=["gaussian", "binomial", "poisson", "cox"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--limit", type=int, default=60)
    args = parser.parse_args()
    sizes = [SIZES[place] for place in args.sizes]
    print_header("Seconds", "Family", *(f"{n:,} x {p:,}" for n, p in sizes))
    with tempfile.TemporaryDirectory() as scratch:
        for family in args.families:
            for label, function, given in jobs(family, Path(scratch)):
                wanted = any(name in label for name in args.names)
                if wanted and timed(function, given((50, 100)), 600) != "refused":  # which loads its kernels
                    print_row(label, family, *(timed(function, given(size), args.limit) for size in sizes))
