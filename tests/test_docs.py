"""The manual's examples run, in order, page by page, and give what the pages say that they give."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIRST_FIVE = [{0}, {1}, {2}, {3}, {4}]  # the effects of hd.simulate.study
CLAIMS = {}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


class Examples:
    """Runs a page as a prompt would, and keeps its variables and the value of each bare expression."""

    def __init__(self, page):
        self.text = " ".join(page.read_text("utf-8").split())
        self.names = {"__name__": __name__}  # so that a deprecated call fails, as in any test
        self.values = []
        for statement in ast.parse("\n".join(blocks(page, "python"))).body:
            if isinstance(statement, ast.Expr):
                value = eval(compile(ast.Expression(statement.value), page.name, "eval"), self.names)
                self.values.append((ast.unparse(statement).replace("'", '"'), value))
            else:
                exec(compile(ast.Module([statement], []), page.name, "exec"), self.names)

    def __getitem__(self, name):
        return self.names[name]

    def shown(self, code):
        """The value of the first expression that holds this code."""
        values = [value for source, value in self.values if code in source]
        assert values, f"No example shows {code}"
        return values[0]

    def quotes_a_meaning(self):
        return any(f'"{meaning}"' in self.text for meaning in self.shown('["meaning"]'))


def claims(name):
    return lambda check: CLAIMS.setdefault(name, check)


def sets(signals):
    return sorted(map(set, signals["features"]), key=min)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_give_what_the_page_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert page.name in CLAIMS, "Say below what this page's examples must give"
    CLAIMS[page.name](Examples(page))


@claims("README.md")
def readme(page):
    assert sets(page["fit"].signals()) == FIRST_FIVE
    assert Path("report.html").stat().st_size


@claims("tutorial-continuous.md")
def continuous(page):
    assert page.shown("overall()").p_value < 1e-6
    signals = page.shown("signals()")
    assert sets(signals) == [{"g100"}, {"g1500", "g1501"}, {"g900"}]
    effects = signals.set_index(signals["features"].map(min))["estimate"].to_dict()
    assert effects == pytest.approx({"g100": 1, "g900": -0.8, "g1500": 1}, abs=0.2)
    assert list(page.shown("groups(")["p_holm"] < 0.05) == [True, False]
    assert list(page.shown("table.loc")["p_value"] < 0.05) == [True, False, False]
    marginal, conditional = page.shown("explain(").effects.itertuples()
    assert marginal.p_value < 1e-6 and conditional.ci_low < 0 < conditional.ci_high
    assert 0.5 < page.shown("contrast(")["ci_low"] < 1 < page.shown("contrast(")["ci_high"] < 1.5
    assert page.shown("fit.covariates").loc["lab[south]", "estimate"] == pytest.approx(2, abs=0.4)


@claims("tutorial-binary.md")
def binary(page):
    assert "latent variance" in str(page.shown("overall()"))
    assert sets(page["fit"].signals()) == sets(page.shown("clusters=")) == [{"p10"}, {"p500"}]
    assert page.quotes_a_meaning()
    ratios = page.shown("table.loc")
    assert ratios.loc["p500", "ci_high"] < 1 < ratios.loc["p10", "ci_low"]
    assert sets(page.shown("poisson")) == [{"p10"}]


@claims("tutorial-survival.md")
def survival(page):
    assert page.shown("overall()").p_value < 1e-4
    assert sets(page["fit"].signals()) == [{"g20"}, {"g700"}]
    assert page.quotes_a_meaning()
    ratios = page.shown("table.loc")
    assert ratios.loc["g700", "ci_high"] < 1 < ratios.loc["g20", "ci_low"]
    assert [*page.shown("compare(").table.loc[["g20", "g700"], "found_by"]] == [2, 2]


@claims("tutorial-genetics.md")
def genetics(page):
    assert np.mean(page["plain"]["p_value"] < 0.05) > 0.2 > 0.08 > np.mean(page["mixed"]["p_value"] < 0.05)
    assert sets(page.shown("signals()")) == sets(page["local"].signals()) == [{"rs40"}]
    assert {"rs40"} in sets(page["found"])


@claims("calibration.md")
def calibration(page):
    assert page["calibration"].verdict == page.shown("short_intervals") == "off target"


@claims("designs.md")
def designs(page):
    for call in ("entry=", "relapse", "weights=", "grade", "strata=patient", "strata=cohort"):
        assert sets(page.shown(call)) == [{"g1"}], call
    assert "g1" in page.shown("fit.signals()").set_index("class").loc[["Basal"], "lead"].tolist()
    assert sets(page.shown("interact=")) == [{"g2"}]


@claims("prediction.md")
def prediction(page):
    assert page["check"].signals["replicated"].tolist() == [True] * 5
    assert page["check"].score > 0.85 < page.shown("cross_validate").score
    assert sets(page.shown("hd.load")) == sets(page["fit"].signals())


@claims("files.md")
def files(page):
    assert page["data"].X.shape == (80, 100) and page["X"].shape == (80, 50)
    assert sets(page["fit"].signals()) == [{f"g{j}"} for j in range(5)]


@claims("graphs.md")
def graphs(page):
    assert set(page.shown("neighbours(10)")) == {9, 11}
    assert page.shown("edges").columns.tolist() == ["feature", "neighbour", "rank"]
    assert page["graph"].edges.equals(page.shown("edges"))  # as saved and loaded


@claims("multiple-testing.md")
def multiple_testing(page):
    assert page.shown("storey").equals(page["fit"].adjust("storey"))
    assert sorted(page.shown("discoveries").index[:5]) == [*range(5)]
    assert page.shown("discoveries")["p_value"].is_monotonic_increasing
    assert page.shown('"by"') == pytest.approx(np.array([0.003, 0.03, 0.4]) * (1 + 1 / 2 + 1 / 3))


@claims("other-methods.md")
def other_methods(page):
    assert sets(page["first"].signals()) == sets(page["fit"].signals()) == FIRST_FIVE
    for method in ("ridge_projection", "multi_split", "bootstrap_lasso"):
        assert sets(page.shown(method)) == FIRST_FIVE, method
    assert page.shown("joint(") < 1e-6


@claims("overall-and-groups.md")
def overall_and_groups(page):
    overall, groups = page.shown("overall()"), page.shown('"first"')
    share = 1 - 1 / (1 + 0.25 * (2 + 1 / 50))
    assert overall.p_value < 1e-6 and overall.explained_low < share < overall.explained_high
    assert (groups["q_marginal"] < 0.05).all()  # any group that is correlated with a cause passes
    assert groups.loc["first", "p_holm"] < 0.05 < groups.loc["second", "p_holm"]


@claims("plots-and-report.md")
def plots_and_report(page):
    assert Path("report.html").stat().st_size and Path("figure.pdf").stat().st_size
    assert "500 features in 200 samples" in page.shown("methods_paragraph")
    assert [*page["compared"].table.loc[range(5), "found_by"]] == [3] * 5


@claims("reading-the-output.md")
def reading_the_output(page):
    signals = page.shown("alpha=0.05")
    assert sets(signals) == FIRST_FIVE
    assert (page.shown("probabilities()")[:5] > 0.99).all()
    for column in [*signals, *page["fit"].table, *page["fit"].candidates()]:
        assert f"`{column}`" in page.text
    assert page.shown("why.effects").index.tolist() == ["marginal", "conditional"]
    assert page.shown("contrast(")["estimate"] == pytest.approx(2 - 2.5, abs=0.2)


@claims("reproduction.md")
def reproduction(page):
    for call in ("hd.mnr(", "screening_mnr("):
        assert sets(page.shown(call).signals()) == FIRST_FIVE
    assert sorted(page.shown("causal(").index) == [*range(5)]


@claims("scaling-up.md")
def scaling_up(page):
    alone = hd.mnr(page["X"], page["Y"][:, 0])
    pd.testing.assert_frame_equal(page.shown("fits[0]"), alone.signals())
    assert sets(page.shown("fits.signals()")) == [{j} for j in range(6)]
    assert (page.shown("features=").table["p_holm"] < 0.05).to_dict() == {1: True, 5: False, 300: False}


@claims("scikit-learn.md")
def scikit_learn(page):
    assert page.shown("cross_val_score").min() > 0.8
    assert page.shown("get_support")[:5].tolist() == [*range(5)] and len(page.shown("get_support")) < 10


@claims("selection.md")
def selection(page):
    assert [*page["selection"].features] == [*range(5)]
    assert sets(page["fit"].signals()) == FIRST_FIVE


@claims("structure-tests.md")
def structure_tests(page):
    assert [*page.shown("path.features")] == [10, 50, 90]
    bounds = page.shown("bounds.bounds")["lower_bound"]
    assert bounds["late"] == 0 < bounds["early"] <= 4 * page["X"][:, 10].std()
    assert {10, 50} <= set(page.shown("kept.features")) <= {10, 50, 90}
    assert page.shown("edges_of").loc[10, "target"] == "y"


def test_the_real_study_prints_what_its_tutorial_shows(real_data, tmp_path, monkeypatch, capsys):
    page = ROOT / "docs" / "tutorial-real-study.md"
    shutil.copytree(real_data / "raw", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    summaries = []
    for command in blocks(page, "console"):
        assert main(shlex.split(command)[2:]) == 0
        summaries.append(capsys.readouterr().out)
    leukaemia, ovary = summaries

    # The page leaves out some sentences, and the free-standing numbers vary from release to release.
    def unnumbered(text):
        return re.sub(r"\b\d[\d.]*(e-\d+)?\b", "#", text)

    for sentence in re.split(r"(?<=\.) |\n", "".join(blocks(page, "text"))):
        assert unnumbered(sentence) in unnumbered(leukaemia)
    for phrase in ("11 AML and 27 ALL", "7,129 features", "\nBackground", "matched by position", "value far"):
        assert phrase in leukaemia
    zyxin = pd.read_csv("leukaemia.csv", index_col="feature").loc["X95735_at"]
    assert zyxin["marginal_p_value"] < 1e-7 and zyxin["p_value"] > 0.05
    for phrase in ("61 samples (32 events), 658 features", "no evidence", "Signals: none"):
        assert phrase in ovary
