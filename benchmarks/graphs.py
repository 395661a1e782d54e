"""Graph methods beside R's huge, the published MNR recipe beside equSA, and every graph on real data."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from published import RECIPE
from timing import DATA, peak_bytes, print_header, print_row, r_seconds, seconds

import hdinfer as hd
from hdinfer.core.blocks import single_threaded_blas
from hdinfer.core.nodewise import Lassos
from hdinfer.graphs import METHODS
from hdinfer.graphs.glasso import GraphicalLasso
from hdinfer.problem import build_design


def nodewise_path(X, penalties):
    design = build_design(X)
    return design, Lassos.of(design.columns, design.p).of_nodes(np.arange(design.p), penalties)


def glasso_path(X, penalties):
    design = build_design(X)
    solver = GraphicalLasso(design.columns)
    return design, [solver.solve(penalty, 5e-6) for penalty in penalties]  # at least as accurate as huge


def breach(gradient, solution, penalty):
    """The largest violation of the optimality conditions off the diagonal, over the penalty."""
    excess = np.where(
        solution != 0, np.abs(gradient - penalty * np.sign(solution)), np.abs(gradient) - penalty
    )
    np.fill_diagonal(excess, 0)
    return float(excess.max() / penalty)


def nodewise_breach(correlation, slopes, penalty):
    return breach(correlation - slopes @ correlation, slopes, penalty)


def glasso_breach(correlation, precision, penalty):
    return breach(np.linalg.inv(precision) - correlation, precision, penalty)


def our_breaches(X, penalties):
    design, paths = nodewise_path(X, penalties)
    correlation, last = np.corrcoef(design.columns), glasso_path(X, penalties)[1][-1]
    precision = np.diag(last.diagonal)
    precision[last.rows, last.others] = last.values
    slopes = paths.coefficients[len(penalties) - 1 :: len(penalties)].toarray()
    return nodewise_breach(correlation, slopes, penalties[-1]), glasso_breach(
        correlation, precision, penalties[-1]
    )


def in_r(data, folder):
    np.savetxt(folder / "data.csv", np.c_[data.y, data.X], delimiter=",")
    return f"d <- as.matrix(read.csv('{folder / 'data.csv'}', header = FALSE)); x <- d[, -1]; y <- d[, 1]"


def beside_huge(folder):
    print("\nTen penalties at 200 x 500, one thread. Error: the last one's relative optimality breach.")
    print_header("Design", "Method", "hdinfer (s)", "huge (s)", "Times faster", "hdinfer error", "huge error")
    for name in ("toeplitz", "ar2"):
        data = hd.simulate.study(name)
        correlation, last = np.corrcoef(data.X.T), folder / "last.bin"
        penalties = np.abs(correlation - np.eye(500)).max() * np.geomspace(1, 0.1, 10)  # as huge chooses them
        cases = (
            ("nodewise", nodewise_path, "mb", "t(as.matrix(g$beta[[10]]))", nodewise_breach),
            ("graphical lasso", glasso_path, "glasso", "g$icov[[10]]", glasso_breach),
        )
        for (label, path, method, solution, measure), error in zip(
            cases, our_breaches(data.X, penalties), strict=True
        ):
            with single_threaded_blas():
                ours = seconds(lambda path=path, X=data.X, penalties=penalties: path(X, penalties))
            call = f"g <- huge(x, method = '{method}', verbose = FALSE); writeBin(c(t({solution})), '{last}')"
            theirs = r_seconds("huge", in_r(data, folder), call)
            their_error = theirs and measure(correlation, np.fromfile(last).reshape(500, 500), penalties[-1])
            print_row(name, label, ours, theirs, theirs and theirs / ours, error, their_error)


def beside_equsa(folder):
    print_header("Published recipe, 200 x 500, one thread", "hdinfer (s)", "equSA (s)", "Times faster")
    data = hd.simulate.study("toeplitz")
    ours = seconds(lambda: hd.mnr(data.X, data.y, **RECIPE, threads=1), repeats=10)
    theirs = r_seconds("equSA", f"{in_r(data, folder)}; setwd('{folder}')", "MNR(x, y, penalty = 'SCAD')")
    print_row("toeplitz", ours, theirs, theirs and theirs / ours)


def on_riboflavin():
    path = DATA / "riboflavin.csv.gz"
    if not path.exists():
        print("\nSkipped riboflavin: the public data sets are not beside this checkout.")
        return
    print_header(
        "Graph of riboflavin, 71 x 4,088", "Seconds", "Mean neighbours", "Peak with MNR (GB)", "Rows ok"
    )
    read = f"import pandas as pd; X = pd.read_csv({str(path)!r}, index_col=0); y = X.pop('y')"
    X = pd.read_csv(path, index_col=0)
    y = X.pop("y")
    for method in METHODS:
        graph = hd.learn_graph(X, method)
        taken = seconds(lambda method=method: hd.learn_graph(X, method), repeats=1, warm=False)
        sound = int((hd.mnr(X, y, graph=graph).table["status"] == "ok").sum())
        peak = peak_bytes(f"{read}; import hdinfer as hd; hd.mnr(X, y, graph={method!r})")
        print_row(method, taken, len(graph.edges) / X.shape[1], peak / 1e9, sound)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for R, which starts later
    with tempfile.TemporaryDirectory() as scratch:
        beside_huge(Path(scratch))
        beside_equsa(Path(scratch))
    on_riboflavin()
