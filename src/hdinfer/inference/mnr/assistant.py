"""A second process for a first fit, which compiles the table's kernels while that compiles the sampler."""

import sys
from typing import Any

import numpy as np

from ... import simulate
from ...core.arrays import Lists
from ...core.blocks import Runner
from ...core.permutation import permutation_deviance
from ...graphs import resolve_graph
from ...problem import build_problem
from ...results.marginal import marginal_estimates
from .pooling import Pool
from .posterior.space import State
from .search import Options, Search
from .working import WorkingModel


def compile_table(family: Any) -> None:
    X, runner = simulate.features("toeplitz", 40, 20), Runner(1, progress=False)
    permutation_deviance(*X.T[:2].copy())  # which the other one needs soon
    linear = build_problem(X, X[:, 0] + X[:, 9])
    resolve_graph("greedy", linear.design, targets := linear.targets, runner)
    start = WorkingModel(outcome=linear.outcome, selected=targets[:0], patterns=linear.nuisance[:0])
    state = State(targets[:0], np.zeros(3, np.int64))
    pool = Pool.of(Search(linear, Options(), runner).sparse_model(False, start), state, [state] * 2)
    pool.spread(linear.design.columns, targets[None, :1], Lists.of([[]]))
    for problem in (linear, build_problem(X, simulate.outcome(family, X[:, 0]), family=family)):
        marginal_estimates(problem, targets, True, 0.95, runner)


if __name__ == "__main__":
    compile_table(sys.argv[1])
