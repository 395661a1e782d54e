import html
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer import methods
from hdinfer.report import methods_paragraph
from hdinfer.report.methods import references
from hdinfer.report.record import data_hash


def section(path, name):
    pattern = "<header>(.*?)</header>" if name == "header" else f'<section id="{name}">(.*?)</section>'
    found = re.search(pattern, path.read_text("utf-8"), re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found[1])).split())


def test_the_report_tells_of_copies_and_of_what_was_left_out(base_case, tmp_path):
    X, y = base_case
    path = tmp_path / "report.html"
    hd.mnr(X.assign(g30=X.g1, g31=0.0), y.mask(y.index == "s7")).report(path)
    assert re.search("g1 50% 1.00 .* not tested g30 50% 1.00", section(path, "signals"))
    assert all(words in section(path, "left-out") for words in ("s7", "(constant): g31", "g1, g30"))
    assert "49 samples" in section(path, "methods")


def test_a_note_names_a_far_value_but_the_page_does_not_hold_it(base_case, tmp_path):
    X, y = base_case
    path, far = tmp_path / "report.html", X.index == "s7"
    fit = hd.mnr(X.assign(g1=X.g1.mask(far, 987.654)), y, covariates={"age": X.g60.mask(far, -4.32e7)})
    fit.report(path)
    for value in ("987.654", "4.32e+07"):
        assert value in fit.summary()
        assert value not in path.read_text("utf-8")
    assert "g1 in sample s7." in section(path, "left-out")


def test_the_page_agrees_with_itself_on_a_lead_with_copies(tmp_path):
    rng, path = np.random.default_rng(1), tmp_path / "report.html"
    X = pd.DataFrame(rng.standard_normal((100, 20))).add_prefix("g")
    X = X.assign(**dict.fromkeys("abcde", X.g0), g1=X.g0 + 0.02 * X.g1)
    y = X.g0 + rng.standard_normal(100)
    hd.mnr(X, y).report(path)
    assert "The lead has exact copies" in section(path, "signals")
    assert "row in the table is adjusted" not in section(path, "signals")


def test_alone_names_all_that_it_allows_for_and_a_mutation_is_had(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "report.html"
    G = pd.DataFrame(rng.binomial(2, 0.3, (150, 300))).add_prefix("rs").assign(lesion=np.arange(150) % 2)
    hd.mnr(G, 2 * G.lesion + rng.standard_normal(150), covariates={"age": rng.random(150)}).report(path)
    assert "allows only for the covariates and the samples' relatedness" in section(path, "features")
    assert "covariates are held fixed. A mixed model" in section(path, "evidence")
    assert "Having lesion goes with higher" in section(path, "header")


def test_the_methods_of_several_classes_tell_of_no_groups_that_the_page_lacks(tmp_path):
    rng, path, y = np.random.default_rng(0), tmp_path / "report.html", np.resize([*"abc"], 90)
    X = rng.standard_normal((90, 200)) + np.outer(y == "a", np.arange(200) < 100)
    fit = hd.mnr(X, y)
    fit.report(path)
    assert fit["a"].shown_groups()
    assert "modules" not in section(path, "methods")


def test_a_log_is_not_advised_twice(base_case):
    X, y = base_case
    fit = hd.mnr(hd.prepare(2 ** X.assign(g1=X.g1.mask(X.index == "s7", 90)), transform="log"), y)
    assert "or use a rank transform" in fit.summary()


def test_every_one_of_very_many_signals_is_on_the_page(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((400, 55))).add_prefix("g")
    fit = hd.ridge_projection(X, X.sum(axis=1) + rng.standard_normal(400))
    fit.report(path := tmp_path / "report.html")
    assert len(fit.signals()) == 55
    assert "51 weaker signals" in section(path, "header")
    assert all(
        re.search(f"{n} {lead} ", section(path, "signals")) for n, lead in enumerate(fit.signals().lead, 1)
    )


def test_a_table_that_is_cut_says_so_and_keeps_the_signals(base_case, tmp_path, monkeypatch):
    monkeypatch.setattr("hdinfer.report.table.MOST_ROWS", 3)
    hd.mnr(*base_case).report(path := tmp_path / "report.html")
    assert "the leading 3 of 60 features" in section(path, "features")
    assert set(re.search(r'"cells":"([^"]*)"', section(path, "features"))[1].split("|")) == {
        "g1",
        "g10",
        "g20",
    }


def test_the_tutorials_study_reads_as_the_tutorial_says(real_data, tmp_path):
    data = hd.read(real_data / "raw" / "all_aml_train.gct", pheno=real_data / "raw" / "all_aml_train.cls")
    fit = hd.mnr(data.X, data["class"])
    fit.report(path := tmp_path / "report.html")
    for words in (
        "X95735_at (Zyxin) is higher in AML than in ALL",
        "1 candidate",
        "features follow",
        "Background",
    ):
        assert words in section(path, "header")
    assert fit.marginal()["p_value"]["X95735_at"] < 1e-7 < 0.05 < fit.table["p_value"]["X95735_at"]


def test_a_plain_import_gives_the_paragraph_without_matplotlib():
    code = "import sys, hdinfer; hdinfer.report.methods_paragraph; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_same_result_gives_the_same_file_and_a_failure_keeps_the_old_one(
    base_case, tmp_path, monkeypatch
):
    X, y = base_case[0].iloc[:, :20], base_case[1]
    unrelated = np.linalg.qr(np.c_[np.ones(50), X, y])[0][:, -1]  # so that no signal arises by chance
    fit, path = hd.mnr(X, unrelated), tmp_path / "report.html"
    fit.report(path)
    first = path.read_bytes()
    assert "None can be named" in section(path, "header")
    fit.report(path)
    monkeypatch.setattr("hdinfer.report.features_table", lambda result: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fit.report(path)
    assert path.read_bytes() == first
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("method", methods.names("intervals"))
def test_every_method_has_a_report_in_words_of_its_own(method, base_case, tmp_path):
    fit = getattr(hd, method)(*base_case)
    fit.report(tmp_path / "report.html")
    paragraph = methods_paragraph(fit)
    assert paragraph in section(tmp_path / "report.html", "methods")
    assert "The method was" not in paragraph
    assert ("Cauchy" in paragraph) == ("Is there anything?" in section(tmp_path / "report.html", "header"))
    assert len(references(paragraph)) == len(set(re.findall(r"[\w.]+ [\w.]* ?(?:19|20)\d\d[;)]", paragraph)))


def test_the_paragraph_follows_the_options(base_case):
    X, y = base_case
    published = {"graph": "psi", "selector": "scad", "remainder": False, "errors": "classical"}
    for fit, present, absent in [
        (
            hd.mnr(X, y),
            ["linear", "started from a stepwise", "Rubin", "random effect, and", "sandwich", "Holm", "95%"],
            ["Firth", "shrinkage", "transformed", "left out", "Simes", "latent"],
        ),
        (hd.mnr(X, y, selector=[]), ["random effect, and"], ["Rubin"]),
        (hd.mnr(X, y, selector=hd.select(X, y, method="stepwise")), ["stepwise"], ["Rubin"]),
        (hd.mnr(X.iloc[:, :5], y, graph=np.ones((5, 5), bool)), ["supplied"], ["Rubin"]),
        (
            hd.mnr(X, y, level=0.9, **published),
            ["psi", "SCAD", "t tests", "90%"],
            ["Rubin", "Zhou", "Hoeting", "sandwich", "safeguards"],
        ),
        (
            hd.mnr(X, y > 0),
            ["logistic", "Firth", "shrinkage", f"({(y > 0).sum()} with y = True"],
            ["sandwich"],
        ),
        (hd.mnr(X, y, clusters=np.arange(50) // 2), ["25 clusters", "random signs"], []),
        (hd.mnr(X, y, features=["g1", "g2"]), ["60 features", "2 tests"], []),
        (hd.desparsified_lasso(X, y, bootstrap="wild", draws=99), ["99 draws", "Westfall"], ["Holm"]),
        (hd.multi_split(X, y, splits=3), ["3 random splits"], ["Holm", "Hochberg"]),
    ]:
        paragraph = methods_paragraph(fit)
        assert [words for words in present + absent if words in paragraph] == present


def test_the_paragraph_records_the_preparation_and_names_the_covariates(base_case):
    X, y = base_case
    raw = np.exp(X).assign(g59=0.0, g60=np.nan)
    raw.iloc[:2, 0] = np.nan
    prepared = hd.prepare(raw, transform="log1p", prevalence=0.2, missing="impute")
    site = pd.Series(np.resize(["north", "south", "west"], 50), X.index, name="site").mask(X.index == "s3")
    fit = hd.mnr(hd.prepare(prepared, top=40), y.rename("response"), covariates=site)
    fit.groups({"first": ["g1", "g10"], "second": ["g1", "g20"]})
    paragraph = methods_paragraph(fit)
    for words in (
        "transformed to log2(x + 1)",
        "Of 60 features, 58 were present in at least 20%",
        "imputed 2 missing values",
        "the 40 most variable of 58",
        "left out 1 sample ",
        "related response to 40 features in 49 samples",
        "adjusted for site, without",
        "each of 2 sets",
        "hdinfer's additions",
    ):
        assert words in paragraph
    assert "dropped 2 features" in methods_paragraph(hd.mnr(hd.prepare(raw, missing="drop"), y))


def test_the_hash_follows_the_values_and_not_their_order(base_case):
    X, y = base_case
    changed = X.copy()
    changed.iloc[3, 40] += 1e-3
    inputs = (X, y), (X.iloc[::-1, ::-1], y), (changed, y), (X, 2 * y), (X.rename(columns={"g5": "h"}), y)
    hashes = [data_hash(hd.mnr(*pair).problem) for pair in inputs]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4


def designed(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((300, 80))).add_prefix("g")
    arm = pd.Series(rng.choice(["placebo", "treated"], 300), name="arm")
    score, (time, _) = 2 * X.g1 + rng.logistic(size=300), hd.simulate.outcome("cox", X.g1, rng)
    y, options = {
        "ordinal": (pd.qcut(score, 3, ["I", "II", "III"]).rename("grade"), {}),
        "weights": (score > 0, {"weights": rng.uniform(1, 5, 300)}),
        "entry": ((time, np.resize(["relapse", "relapse", "death", "alive"], 300)), {"entry": time / 9}),
        "interaction": (
            hd.simulate.outcome("cox", 1.5 * X.g1 * (arm == "treated") + X.g5, rng),
            {"interact": arm},
        ),
        "classes": (np.where(score > 1, "<Basal>", rng.choice(["Her2", "LumA"], 300)), {}),
    }[name]
    return hd.mnr(X, y, **options, **({"event_level": "relapse"} if name == "entry" else {}))


@pytest.mark.parametrize(
    ("name", "finding", "method"),
    [
        ("ordinal", "Higher g1 goes with a higher level of grade (towards III)", "proportional-odds"),
        ("weights", "g1 is higher in", "The samples were weighted"),
        ("entry", "Higher g1 goes with a higher hazard of relapse", "its own entry time. The other outcomes"),
        (
            "interaction",
            "Higher g1 raises the hazard ratio with treated against placebo",
            "interactions with arm",
        ),
        ("classes", "g1 is higher in <Basal> than in the rest", "Each of 3 classes"),
    ],
)
def test_each_design_is_told_in_its_own_words(tmp_path, name, finding, method):
    fit = designed(name)
    fit.report(path := tmp_path / "report.html")
    assert finding in section(path, "header")
    assert finding in fit.summary()
    assert method in section(path, "methods")
    assert "outcome-1" in path.read_text("utf-8")
    assert "<Basal>" not in path.read_text("utf-8")
