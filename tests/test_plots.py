import sys
from io import BytesIO

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hdinfer as hd

HOSTILE = {"g1": r"$\frac$", "g10": "two\nlines" + "x" * 300}
OF_A_RESULT = ["forest", "volcano", "manhattan", "qq", "z_histogram"]


def drawn(name, *arguments, **options):
    ax = Figure(layout="constrained").subplots()
    assert getattr(hd.plots, name)(*arguments, ax=ax, **options) is ax
    ax.figure.savefig(BytesIO(), format="png", dpi=30)
    return ax


def points(ax, label=None):
    lines = [
        line for line in ax.lines if line.get_linestyle() == "None" and label in (None, line.get_label())
    ]
    return np.concatenate([line.get_xydata() for line in lines])


def texts(ax):
    return [text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]]


@pytest.fixture
def fit(base_case):
    return hd.mnr(*base_case)


def test_the_forest_shows_the_tables_intervals(base_case, fit):
    wanted = ["g20", "g3", "g1"]
    rows = fit.table.loc[wanted, ["ci_low", "ci_high"]]
    for per_sd, expected in ((False, rows), (True, rows.mul(base_case[0][wanted].std(ddof=0), axis=0))):
        ax = drawn("forest", fit, wanted, per_sd=per_sd)
        assert texts(ax) == wanted
        np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], expected)


def test_the_forest_shows_ratios_where_the_family_has_them(base_case):
    fit = hd.mnr(base_case[0], base_case[1] > 0)
    ax = drawn("forest", fit, ["g1"], per_sd=False)
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "Odds ratio per unit of the feature (95% CI)")
    assert points(ax)[0, 0] == pytest.approx(np.exp(fit.table["estimate"]["g1"]))


def test_the_volcano_marks_and_names_the_hits(fit):
    ax, hits = drawn("volcano", fit, per_sd=False), fit.table.query("p_holm <= 0.05")
    np.testing.assert_allclose(points(ax, "FWER ≤ 5%"), np.c_[hits["estimate"], -np.log10(hits["p_value"])])
    assert len(points(ax)) == 60
    assert {"g1", "g10", "g20"} <= set(texts(ax))


def test_the_manhattan_plot_orders_chromosomes_and_matches_them_by_name(fit):
    chromosome = pd.Series(np.repeat(["chrX", "chr10", "chr2"], 20), fit.table.index)[::-1]
    ax = drawn("manhattan", fit, chromosome=chromosome, position=np.arange(60) % 20)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["chr2", "chr10", "chrX"]
    assert (points(ax, "FWER ≤ 5%")[:, 0] > 38).all()


def test_the_manhattan_plot_shows_a_signal_of_twins(base_case):
    X, y = base_case
    ax = drawn("manhattan", hd.mnr(X.assign(g30=X.g1), y))
    assert points(ax, "Set of correlated features")[:, 0].tolist() == [1]
    assert "g1 + 1 more" in texts(ax)


def test_the_qq_plot_and_the_histogram_hold_every_test(fit):
    np.testing.assert_allclose(points(drawn("qq", fit))[:, 1], -np.log10(np.sort(fit.table["p_value"])))
    assert drawn("z_histogram", fit).patches[0].get_data().values.sum() == 60


def test_the_neighbourhood_names_what_was_adjusted_for(fit):
    names = {text.split()[0] for text in texts(drawn("neighbourhood", fit, "g1"))}
    assert {"g1", "g2", *fit.explain("g1").adjusted_for.index} <= names


def test_the_path_draws_each_selected_feature(base_case):
    selection = hd.select(*base_case, method="lasso")
    ax = drawn("penalty_path", selection, per_sd=False)
    assert {text.get_text() for text in ax.texts} == set(selection.features)
    assert any(np.array_equal(line.get_ydata(), selection.path["g1"]) for line in ax.lines)


def test_the_comparison_survives_unbounded_and_empty_intervals(base_case):
    compared = hd.compare(
        *base_case, methods={"multi_split": {"splits": 5}, "bootstrap_lasso": {}, "mnr": {}}
    )
    ax = drawn("comparison", compared, top=60)
    assert [text.get_text() for text in ax.get_legend().texts] == list(compared.results)
    unbounded = np.isinf(compared.table["multi_split_ci_low"]).sum()
    assert sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "<") == unbounded > 0
    assert np.isfinite(ax.get_xlim()).all()


def test_names_stay_text_and_global_settings_stay_put(base_case):
    X, y = base_case[0].rename(columns=HOSTILE), base_case[1]
    fit, before = hd.mnr(X, y), matplotlib.rcParams.copy()
    for name in ("forest", "volcano", "manhattan"):
        assert r"$\frac$" in texts(drawn(name, fit))
    assert r"$\frac$" in texts(drawn("neighbourhood", fit, r"$\frac$"))
    assert r"$\frac$" in texts(drawn("penalty_path", hd.select(X, y, method="lasso")))
    assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.parametrize("name", OF_A_RESULT)
def test_one_feature_with_a_p_value_of_zero_is_in_view(name):
    x = hd.simulate.features("independent", 400, 1)
    fit = hd.mnr(x, hd.simulate.outcome("gaussian", 1e4 * x[:, 0], 1))
    assert fit.table["p_value"][0] == 0
    ax = drawn(name, fit)
    assert all(ax.viewLim.contains(*point) for point in points(ax))


def test_bad_arguments_are_refused(fit, base_case):
    for name, arguments, options in [
        *((name, [fit.table], {}) for name in OF_A_RESULT),
        ("forest", [fit, ["g0"]], {}),
        ("forest", [hd.mnr(*base_case, features=["g1"]), ["g2"]], {}),
        ("manhattan", [fit], {"chromosome": [1, 2]}),
        ("manhattan", [fit], {"position": ["far"] * 60}),
        ("comparison", [fit], {}),
        ("penalty_path", [fit], {}),
    ]:
        with pytest.raises(hd.InputError):
            drawn(name, *arguments, **options)


def test_a_missing_matplotlib_gives_its_install_command(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(hd.InputError, match=r"\[plot\]"):
        hd.plots.forest(fit)


def test_a_ratio_too_large_for_a_float_gets_an_arrow(base_case):
    ax = drawn("forest", hd.mnr(base_case[0] * 1e-8, base_case[1] > 0), ["g1"], per_sd=False)
    assert [len(line.get_xdata()) for line in ax.lines if line.get_marker() == ">"] == [1]
    assert np.isfinite(ax.get_xlim()).all()
