"""The mixed scan, a given kinship, summary statistics, cis outcomes, and sets of variants."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import hdinfer as hd
from hdinfer.cli import main


def linked(rng, n, p, link=0.9):
    """Genotypes whose neighbours correlate."""
    lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    haplotypes = rng.standard_normal((2, n, p)) @ np.linalg.cholesky(link**lags).T > 0.4
    return pd.DataFrame(haplotypes.sum(axis=0), [f"s{i}" for i in range(n)], dtype=float).add_prefix("v")


def placed(X, per_chromosome):
    place = np.arange(X.shape[1])
    known = {"chromosome": 1 + place // per_chromosome, "position": 100 * (1 + place % per_chromosome)}
    return hd.prepare(X, annotation=pd.DataFrame(known, X.columns))


@pytest.fixture(scope="module")
def families():
    """Twenty families, with a polygenic trait and one real effect."""
    rng = np.random.default_rng(0)
    frequencies = np.repeat(rng.beta(1.5, 1.5, (20, 400)), 10, axis=0)
    X = pd.DataFrame(rng.binomial(2, frequencies), [f"s{i}" for i in range(200)], dtype=float).add_prefix("v")
    Z = (X - X.mean()) / X.std(ddof=0)
    y = 0.8 * Z.v0 + np.repeat(rng.normal(0, 1.2, 20), 10) + rng.standard_normal(200)
    return X, y.rename("y"), Z @ Z.T / 400


def generalised_least_squares(X, y, K, tau=None):
    values, vectors = np.linalg.eigh(K)

    def whitened(tau):
        root = vectors / np.sqrt(1 + tau * values.clip(min=0))
        return root.sum(axis=0), y.to_numpy() @ root, root.T @ X.to_numpy()

    def deviance(log_tau):
        one, own, _ = whitened(np.exp(log_tau))
        rest = own @ own - (one @ own) ** 2 / (one @ one)
        return (len(y) - 1) * np.log(rest) + np.log1p(np.exp(log_tau) * values).sum() + np.log(one @ one)

    tau = tau or np.exp(optimize.minimize_scalar(deviance, bounds=(-5, 5)).x)
    one, own, columns = whitened(tau)
    own, columns = (each - np.multiply.outer(one, one @ each) / (one @ one) for each in (own, columns))
    r = own @ columns / np.linalg.norm(own) / np.linalg.norm(columns, axis=0)
    return r * np.sqrt((len(y) - 2) / (1 - r**2)), tau


def test_the_scan_is_generalised_least_squares_and_is_not_inflated(families):
    X, y, K = families
    fit = hd.mnr(X, y)
    expected, tau = generalised_least_squares(X, y, K)
    for table in (fit.marginal(mixed=True), hd.scan(X, y, kinship=K.iloc[::-1, ::-1])):
        np.testing.assert_allclose(table["statistic"], expected, atol=0.03)
    assert np.mean(fit.marginal()["p_value"] < 0.05) > 0.15 > 0.08 > np.mean(table["p_value"] < 0.05)
    others = (X.iloc[:, 100:] - X.iloc[:, 100:].mean()) / X.iloc[:, 100:].std(ddof=0)
    expected = generalised_least_squares(X.iloc[:, :100], y, others @ others.T / 400, tau)[0]
    np.testing.assert_allclose(hd.scan(placed(X, 100), y)["statistic"][:100], expected, atol=0.03)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_the_scan_holds_its_level_in_other_families(families, family):
    (X, y, _), rng = families, np.random.default_rng(1)
    outcomes = {"binomial": y > 0, "poisson": rng.poisson(np.exp(y / 2)), "cox": (np.exp(-y), np.ones(200))}
    p_values = hd.scan(X, outcomes[family], family=family)["p_value"]
    assert p_values.idxmin() == "v0"
    assert np.mean(p_values < 0.05) < 0.09


def test_a_skewed_outcome_makes_no_hits_of_rare_variants():
    rng = np.random.default_rng(0)
    X, y = rng.binomial(2, 0.01, (300, 1000)), rng.lognormal(0, 1.3, 300)
    assert hd.scan(X, y, errors="classical")["p_holm"].min() < 0.001
    assert hd.scan(X, y)["p_holm"].min() > 0.05


@pytest.mark.parametrize("name", ["rice_amylose", "rice_seed_width"])
def test_the_scan_agrees_with_gemma(real_data, name):
    """benchmarks/genetics.py stores its p-values."""
    stored = pd.read_csv(Path(__file__).parent / "reference" / f"gemma_{name}.csv")
    study = pd.read_csv(real_data / f"{name}.csv.gz", index_col=0)
    X = (study - study.mean()).drop(columns="y")
    ours = hd.scan(X, study["y"], kinship=X @ X.T)["p_value"]
    assert np.corrcoef(np.log(ours), np.log(stored["p_wald"]))[0, 1] > 0.99


def test_a_region_is_mapped_beside_a_given_kinship(families):
    X, y, K = families
    fit = hd.mnr(X.iloc[:, :30], y, kinship=K.iloc[5:, 5:])
    assert (fit.study.samples, fit.signals()["lead"].tolist()) == (195, ["v0"])
    assert fit.table.index[fit.table["p_holm"] < 0.05].tolist() == ["v0"]
    for matrix, words in [(K.iloc[1:], "square"), (np.triu(K), "symmetric"), (2 - K, "not a distance")]:
        with pytest.raises(hd.InputError, match=words):
            hd.mnr(X, y, kinship=matrix)


def z_scores(X, y):
    return pd.Series([stats.linregress(X[name], y)[::4] for name in X], X.columns).map(lambda t: t[0] / t[1])


@pytest.fixture(scope="module")
def region():
    rng = np.random.default_rng(2)
    both = linked(rng, 1600, 60, 0.98)
    X, panel = both[:1200], both[1200:]
    y = 0.7 * X.v10 - 0.5 * X.v45 + rng.standard_normal(1200)
    return X, y, z_scores(X, y), panel


def holds_both_and_nothing_else(found):
    """Under a panel's LD, the weaker effect may be only a candidate."""
    sets = [*found["features"], *found.attrs["candidates"]["features"]]
    return len(found) and [{"v10", "v45"} & {*each} for each in sets] == [{"v10"}, {"v45"}]


def test_summary_statistics_give_the_sets_of_the_full_data(region):
    X, y, z, panel = region
    full, found = hd.signals(X, y), hd.signals_from_summary(z, X.corr(), n=1200)
    assert found["features"].tolist() == full["features"].tolist()
    np.testing.assert_allclose(found["estimate"], full["estimate"] * full["lead_sd"] / y.std(), rtol=0.03)
    assert holds_both_and_nothing_else(hd.signals_from_summary(z[::-1], panel, n=1200))


@pytest.mark.parametrize("own", [True, False])
def test_a_flipped_allele_is_named_and_is_no_signal(region, own):
    X, _, z, panel = region
    found = hd.signals_from_summary(z.mask(z.index == "v12", -z), X if own else panel, n=1200)
    assert found.attrs["contradicted"] == ["v12"]
    assert holds_both_and_nothing_else(found)


def test_alleles_are_aligned_on_the_command_line(region, tmp_path, monkeypatch):
    X, _, z, _ = region
    monkeypatch.chdir(tmp_path)
    known = {"sid": X.columns, "allele_1": ["A"] * 60, "allele_2": ["G"] * 60}
    pytest.importorskip("bed_reader").to_bed("panel.bed", X.to_numpy(copy=True), properties=known)
    turned = np.arange(60) % 2 == 0
    alleles = {"A1": np.where(turned, "G", "T"), "A2": np.where(turned, "A", "C")}
    pd.DataFrame({"SNP": z.index, **alleles, "BETA": z.mask(turned, -z) / 10, "SE": 0.1}).to_csv(
        "z.csv", index=False
    )
    assert main(["signals-from-summary", "z.csv", "--ld", "panel.bed", "--n", "1200", "--out", "o.csv"]) == 0
    found = pd.read_csv("o.csv").set_index("feature")
    assert found.loc[["v10", "v45"], "direction"].tolist() == ["positive", "negative"]
    assert found["signal"].max() == 2
    Path("z.csv").write_text("SNP,Z\nv1,0.5\nv2,(2.5)\nv3,1.5\n")
    assert main(["signals-from-summary", "z.csv", "--ld", "panel.bed", "--n", "1200"]) == 2
    assert "no z-score: v1." in hd.signals_from_summary(z.mask(z.index == "v1"), X, n=1200).attrs["notes"][0]


def test_each_outcome_meets_the_features_near_it(tmp_path, monkeypatch):
    rng = np.random.default_rng(3)
    X = linked(rng, 200, 200, 0.5)
    Y = pd.DataFrame(rng.standard_normal((200, 30)), X.index).add_prefix("gene")
    Y["gene0"] += X.v2 + X.v150
    places = pd.DataFrame({"chr": "chr1", "start": 300 * np.arange(1, 31)}, Y.columns)
    many = hd.mnr_many(placed(X, 100), Y, cis=places, window=1000)
    assert many.signals()[["outcome", "lead"]].to_numpy().tolist() == [["gene0", "v2"]]
    assert many["gene0"].table.index.tolist() == X.columns[:13].tolist()
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        remote = hd.mnr_many(placed(X, 100), Y, cis=places, window=1000, client=client)
    pd.testing.assert_frame_equal(remote.signals(), many.signals())
    with pytest.raises(hd.InputError, match="no place for gene0"):
        hd.mnr_many(placed(X, 100), Y, cis=places[1:])

    monkeypatch.chdir(tmp_path)
    known = {
        "iid": X.index,
        "sid": X.columns,
        "chromosome": ["1"] * 200,
        "bp_position": 100 * np.arange(1, 201),
    }
    pytest.importorskip("bed_reader").to_bed("g.bed", X.to_numpy(copy=True), properties=known)
    lead = {"#chr": "chr1", "start": places["start"], "end": places["start"] + 1, "gene_id": places.index}
    pd.DataFrame(lead).join(Y.T).to_csv("e.bed", sep="\t", index=False)
    assert main(["cis", "g.bed", "--cis", "e.bed", "--window", "1000", "--out", "o.csv"]) == 0
    assert pd.read_csv("o.csv")[["outcome", "feature"]].to_numpy().tolist() == [["gene0", "v2"]]


def test_rare_variants_are_summed_within_regions(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, rng.uniform(0.003, 0.02, 100), (500, 100))).add_prefix("v")
    burden = X.iloc[:, :20].sum(axis=1)
    y = 0.35 * burden + rng.standard_normal(500)
    fit = hd.mnr(placed(X, 50), y)
    (tmp_path / "genes.bed").write_text("track name=genes\nchr1\t99\t2000\tfirst\nchr2\t100\t2000\n")
    table = fit.groups(tmp_path / "genes.bed")
    assert table["size"].to_dict() == {"first": 20, "chr2:101-2000": 19}
    assert table.loc["first", "p_marginal"] < 20 * stats.pearsonr(burden, y).pvalue < 1e-3
    assert fit.groups({"first": "1:100-2,000"}).loc["first", "p_marginal"] == table.loc["first", "p_marginal"]


def test_several_records_of_a_genotype_are_clusters(tmp_path, monkeypatch):
    rng = np.random.default_rng(4)
    X = linked(rng, 80, 40, 0.3).rename_axis("line")
    own = X.v3 + rng.standard_normal(80)
    plots = (
        (pd.concat([own] * 3) + rng.normal(0, 0.5, 240))
        .rename("y")
        .to_frame()
        .assign(variety=lambda t: t.index)
    )
    fit = hd.mnr(X, plots["y"], clusters=plots["variety"])
    assert (fit.study.samples, fit.study.clusters, fit.signals()["lead"].tolist()) == (240, 80, ["v3"])
    monkeypatch.chdir(tmp_path)
    X.to_csv("g.csv")
    plots.to_csv("plots.csv", index=False)
    assert (
        main(
            [
                "fit",
                "g.csv",
                "--pheno",
                "plots.csv",
                "--outcome",
                "y",
                "--clusters",
                "variety",
                "--out",
                "o.csv",
            ]
        )
        == 0
    )
    np.testing.assert_allclose(
        pd.read_csv("o.csv", index_col=0)["estimate"][X.columns], fit.table["estimate"], atol=1e-6
    )
