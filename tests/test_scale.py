"""Many outcomes, bounded memory and clusters of workers all give the plain fit's table."""

import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.inference.mnr import many


@pytest.fixture(scope="module")
def dense():
    """Enough small effects that the linear fit whitens."""
    rng = np.random.default_rng(1)
    X = hd.simulate.features("toeplitz", 80, 700) + rng.standard_normal((80, 20)) @ rng.normal(
        0, 0.4, (20, 700)
    )
    y = hd.simulate.outcome("gaussian", 2 * X[:, 5] + X @ rng.normal(0, 0.06, 700), 2)
    fit = hd.mnr(X, y)
    assert fit.model.working.whiteners
    return X, y, fit.table


def assert_same(table, other):
    pd.testing.assert_frame_equal(table, other, rtol=1e-7, atol=0)


def test_each_of_many_outcomes_equals_its_single_fit(dense):
    X, y, _ = dense
    gappy = np.where(np.arange(80) % 9 == 0, np.nan, y)
    outcomes = {"all": y, "gaps": gappy, "class": y > 1, "survival": hd.simulate.outcome("cox", X[:, 9])}
    fits = hd.mnr_many(X, outcomes)
    assert list(fits) == list(outcomes)
    for name, outcome in outcomes.items():
        assert_same(fits[name].table, hd.mnr(X, outcome).table)
    table = fits.table
    assert table.index.names == ["outcome", "feature"]
    np.testing.assert_allclose(table["p_holm_all"], multipletests(table["p_value"], method="holm")[1])
    np.testing.assert_allclose(table["q_value_all"], multipletests(table["p_value"], method="fdr_bh")[1])
    assert "gaps: Left out 9 samples" in fits.summary()
    for row in fits.signals().itertuples():
        own = fits[row.outcome].signals(0.05 / 4).set_index("features").p_adjusted
        assert row.p_adjusted == pytest.approx(4 * dict(own.items())[row.features])


def gappy(X):
    rng = np.random.default_rng(0)
    Y = np.asarray(X)[:, :4] + rng.standard_normal((len(X), 4))
    Y[0, 0] = Y[1:3, 1] = Y[3:6, 2] = Y[: len(X) // 2, 3] = np.nan
    return Y


def test_outcomes_with_most_samples_share_a_costly_graph(dense, monkeypatch):
    X, Y = dense[0], gappy(dense[0])
    monkeypatch.setattr(many, "_WORTH_SHARING", 0)
    fits, graph = hd.mnr_many(X, Y), hd.learn_graph(X)
    for k, used in enumerate([graph, graph, graph, "greedy"]):
        pd.testing.assert_frame_equal(fits[k].table, hd.mnr(X, Y[:, k], graph=used).table)


def test_the_copies_of_x_share_one_memory_budget(dense):
    X, Y = dense[0], gappy(dense[0])
    fits = hd.mnr_many(X, Y, memory=6 * np.asarray(X).nbytes)
    kept = [fit.problem.design.columns.base.flags.owndata for fit in fits.values()]
    assert kept == [True, False, False, False]
    pd.testing.assert_frame_equal(fits.signals(), hd.mnr_many(X, Y).signals())


def test_a_bad_outcome_is_named(dense):
    X, y, _ = dense
    with pytest.raises(hd.InputError, match="Outcome flat: y is constant"):
        hd.mnr_many(X, pd.DataFrame({"fine": y, "flat": 1.0}))


def test_a_memory_budget_changes_nothing(dense, tmp_path):
    X, y, table = dense
    np.save(tmp_path / "x.npy", X)
    fit = hd.mnr(np.load(tmp_path / "x.npy", mmap_mode="r"), y, memory="100kB")
    assert isinstance(fit.problem.design.columns.base.base, np.memmap)
    assert_same(fit.table, table)


def test_tall_data_gives_least_squares_intervals():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60_000, 30))  # an n x n matrix would take 29 GB
    beta = rng.normal(0, 0.01, 30)
    table = hd.mnr(X, X @ beta + rng.standard_normal(60_000)).table
    np.testing.assert_allclose(table["std_error"], 60_000**-0.5, rtol=0.03)
    assert np.abs((table["estimate"] - beta) / table["std_error"]).max() < 3.5


def test_results_can_be_pickled(dense):
    fit = hd.mnr(*dense[:2])
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("kind", ["threads", *multiprocessing.get_all_start_methods()[:2]])
def test_calls_from_threads_and_processes(dense, kind):
    X, y, table = dense
    pool = (
        ThreadPoolExecutor(4)
        if kind == "threads"
        else ProcessPoolExecutor(1, multiprocessing.get_context(kind))
    )
    with pool:
        for fit in pool.map(hd.mnr, [X] * 4, [y] * 4):
            assert_same(fit.table, table)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_threaded_table(dense, client):
    X, y, table = dense
    assert_same(hd.mnr(X, y, client=client).table, table)
    assert_same(hd.mnr_many(X, {"a": y > 1}, client=client)["a"].table, hd.mnr(X, y > 1).table)


@pytest.mark.parametrize("victims", [1, 2])
def test_a_run_survives_killed_workers(dense, client, monkeypatch, victims):
    """With both workers killed, every copy of the data is lost and has to be sent again."""
    X, y, table = dense
    client.wait_for_workers(2)
    alive = [nanny.process.process for nanny in client.cluster.workers.values()][:victims]
    plain_map = Runner.map

    def deadly_map(self, function, blocks, *shared, label, total=None):
        def blocks_then_kill():
            yield from blocks
            while alive and label == "Ranking neighbours":
                alive.pop()._process.kill()
                time.sleep(0.05)

        return plain_map(self, function, blocks_then_kill(), *shared, label=label, total=total or 99)

    monkeypatch.setattr(Runner, "map", deadly_map)
    assert_same(hd.mnr(X, y, client=client).table, table)
    assert not alive
