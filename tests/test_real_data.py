"""Known findings in public data sets."""

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd


def load(folder, name):
    X = pd.read_csv(folder / f"{name}.csv.gz", index_col=0)
    return X, (X.pop("time"), X.pop("event")) if "time" in X else X.pop("y")


def test_slfn11_leads_for_irinotecan(real_data):
    top = hd.mnr(*load(real_data, "ccle_irinotecan")).ranked().iloc[0]
    assert top.name == "SLFN11"
    assert top["p_holm"] < 1e-4


def test_nqo1_is_found_with_its_twin(real_data):
    features = hd.mnr(*load(real_data, "ccle_17aag")).signals()["features"][0]
    assert {"NQO1", "ENSG00000261602"} <= set(features)
    assert len(features) <= 3


@pytest.mark.slow
def test_the_hdl_locus_on_chromosome_1(real_data):
    X, y = load(real_data, "mice_hdl")
    reported = X.columns.get_indexer(sum(hd.mnr(X, y).signals()["features"], ()))
    assert np.abs(reported - X.columns.get_loc("rs13476237_A")).min() <= 2


@pytest.mark.parametrize("name", ["riboflavin", "golub", "dlbcl"])
def test_every_feature_gets_a_p_value(real_data, name):
    table = hd.mnr(*load(real_data, name)).table
    assert (table["status"] == "ok").all()
    assert np.isfinite(table.drop(columns="status")).all(axis=None)


@pytest.mark.slow
def test_signals_are_rare_in_pure_noise(real_data):
    X, _ = load(real_data, "riboflavin")
    fits = hd.mnr_many(X.iloc[:, :500], np.random.default_rng(0).standard_normal((len(X), 200)))
    assert np.mean([len(fit.signals()) > 0 for fit in fits.values()]) <= 0.09  # 0.05 and 2.5 standard errors


def test_albinism_has_one_locus(real_data):
    X = load(real_data, "mice_hdl")[0]
    traits = pd.read_csv(real_data / "mice_traits.csv", index_col=0)
    chromosome = pd.read_csv(real_data / "mice_map.csv", index_col=0, dtype=str)["chromosome"]
    fit = hd.mnr(
        X.loc[:, chromosome[X.columns].isin(["7", "13"])], traits["albino"], covariates=traits[["sex"]]
    )
    reported = [*sum(fit.signals()["features"], ()), *fit.discoveries().index]
    assert "rs6180537_G" in reported
    assert set(chromosome[reported]) == {"7"}


def test_a_block_of_linked_markers_is_not_taken_for_a_batch(real_data):
    found = hd.signals(*load(real_data, "susie_n3"))["features"]
    assert [len({"snp403", "snp653", "snp773"} & set(each)) for each in found] == [1, 1, 1]


def test_both_blood_pressure_loci_are_named_on_every_seed(real_data):
    frame = pd.read_csv(real_data / "hyper_bp.csv.gz", index_col=0)
    for seed in range(30, 46):  # on some, the second locus comes as two sets that could hide each other
        found = hd.signals(frame.drop(columns="y"), frame["y"], seed=seed)
        named = {
            name for each in [*found["features"], *found.attrs["candidates"]["features"]] for name in each
        }
        assert {"D4Mit164", "D1Mit94"} <= named
