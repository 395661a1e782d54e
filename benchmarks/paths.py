"""A 100-step lasso or MCP path at 500 x 19,000, beside glmnet, ncvreg, adelie and skglm, on one thread.

Each peer solves the same standardised problem on the same lambdas, at its default tolerance. Its
accuracy is its worst breach of the optimality conditions as a share of lambda, and our solver is
then timed at that tolerance, or at 0.01 if the peer's is looser. adelie needs NumPy 1: name the
interpreter that has it in ADELIE_PYTHON. skglm is left out of logistic MCP, where it does not converge.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import special
from timing import print_header, print_row, r_seconds, seconds

from hdinfer import families, simulate
from hdinfer.core.blocks import single_threaded_blas
from hdinfer.core.families import Outcome
from hdinfer.core.path import LASSO, TOLERANCE, Penalty, solve_path

N, P = 500, 19_000
ADELIE = """
import sys, time
import adelie, numpy as np
X = np.fromfile("X").reshape(-1, int(sys.argv[2])).T
glm, lambdas, times = getattr(adelie.glm, sys.argv[1])(np.fromfile("y")), np.fromfile("lambdas"), []
for _ in range(3):
    start = time.perf_counter()
    fit = adelie.grpnet(X, glm, lmda_path=lambdas, early_exit=False, progress_bar=False)
    times.append(time.perf_counter() - start)
np.column_stack([fit.intercepts, fit.betas.toarray()]).tofile("fit")
print(min(times))
"""


def saved_fit(folder):
    """One row per lambda: the intercept, then the slopes."""
    return np.fromfile(folder / "fit").reshape(-1, P + 1)


def in_r(package, call, folder):
    setup = (
        f"setwd('{folder.as_posix()}'); read <- function(name) readBin(name, 'double', {N * P}); "
        f"X <- matrix(read('X'), {N}); y <- read('y'); lambdas <- read('lambdas'); "
        f"writeBin(as.vector(as.matrix(coef({call}))), 'fit')"
    )
    time = r_seconds(package, setup, call)
    return time and (time, saved_fit(folder))


def glmnet(family, folder, *_):
    return in_r("glmnet", f"glmnet(X, y, '{family}', lambda = lambdas, standardize = FALSE)", folder)


def ncvreg(family, folder, name, *_):
    call = f"ncvreg(X, y, '{family}', '{name}', lambda = lambdas, convex = FALSE, returnX = FALSE)"
    return in_r("ncvreg", call, folder)


def adelie(family, folder, *_):
    python = os.environ.get("ADELIE_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import adelie"], capture_output=True).returncode:
        return None
    done = subprocess.run(
        [python, "-c", ADELIE, family, str(N)],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        check=True,
    )
    return float(done.stdout.split()[-1]), saved_fit(folder)


def skglm(family, folder, name, columns, y, lambdas):
    if not importlib.util.find_spec("skglm"):
        return None
    from skglm import datafits, penalties, solvers

    fit, linear = np.zeros((len(lambdas), P + 1)), family == "gaussian"
    solver = solvers.AndersonCD() if linear else solvers.ProxNewton()

    def run(steps):
        beta, eta = np.zeros(P + 1), np.zeros(N)
        for step, level in enumerate(lambdas[:steps]):
            penalty = penalties.L1(level) if name == "lasso" else penalties.MCPenalty(level, 3.0)
            loss = datafits.Quadratic() if linear else datafits.Logistic()
            beta = solver.solve(columns.T, y if linear else 2 * y - 1, loss, penalty, beta, eta)[0]
            eta = columns.T @ beta[:-1] + beta[-1]
            fit[step] = np.roll(beta, 1)

    run(3)
    return seconds(lambda: run(None), repeats=1, warm=False), fit


def worst_breach(fit, family, name, columns, y, lambdas):
    beta, level = fit[:, 1:], lambdas[: len(fit), None]
    eta = fit[:, :1] + beta @ columns
    score = (y - (eta if family == "gaussian" else special.expit(eta))) @ columns.T / N
    slope = level if name == "lasso" else np.maximum(level - np.abs(beta) / 3, 0)
    gaps = np.where(beta == 0, np.abs(score) - level, np.abs(score - np.sign(beta) * slope))
    return float((gaps / level).max())


def compare(family, name, peers, columns, y, folder):
    data, penalty = (
        (columns, Outcome.of(families.FAMILIES[family], y), np.ones((1, N))),
        LASSO if name == "lasso" else Penalty.mcp(),
    )
    ratio = 0.01 if name == "lasso" else 0.05  # the defaults of glmnet and of ncvreg
    path = solve_path(*data, penalty=penalty, ratio=ratio)
    if len(path.lambdas) < 100:  # a concave logistic fit separates, so the steps end just before that
        path = solve_path(*data, penalty=penalty, ratio=path.lambdas[-3] / path.lambdas[0])
    lambdas = path.lambdas
    lambdas.tofile(folder / "lambdas")
    for peer in peers:
        problem = f"{family} {name}, {len(lambdas)} steps"
        if not (found := peer(family, folder, name, columns, y, lambdas)):
            print_row(problem, peer.__name__, None, "", "", "")
            continue
        time, fit = found
        breach = worst_breach(fit, family, name, columns, y, lambdas)
        if (peer, family, name) == (ncvreg, "binomial", "MCP"):
            breach, tolerance = "it rescales the penalty", TOLERANCE
        else:
            tolerance = min(breach, 0.01)
        ours = seconds(lambda t=tolerance: solve_path(*data, penalty=penalty, lambdas=lambdas, tolerance=t))
        print_row(problem, peer.__name__, time, breach, ours, time / ours)


def main():
    X = simulate.features("toeplitz", N, P)
    columns = np.ascontiguousarray(((X - X.mean(axis=0)) / X.std(axis=0)).T)
    print_header("Problem", "Peer", "Its seconds", "Its accuracy", "Our seconds", "Speed-up")
    with tempfile.TemporaryDirectory() as name, single_threaded_blas():
        folder = Path(name)
        columns.tofile(folder / "X")
        for family in ("gaussian", "binomial"):
            y = simulate.outcome(family, np.tile([0.7, -0.7], 5) @ columns[:2000:200], seed=1)
            y.tofile(folder / "y")
            compare(family, "lasso", (glmnet, adelie, ncvreg, skglm), columns, y, folder)
            compare(family, "MCP", (ncvreg, skglm) if family == "gaussian" else (ncvreg,), columns, y, folder)


if __name__ == "__main__":
    main()
