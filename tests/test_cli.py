"""Each command gives what the library gives, and fails with one message."""

import hashlib
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer import methods
from hdinfer.cli import main


@pytest.fixture
def study(base_case, tmp_path, monkeypatch):
    """The base case as data.csv, and as genes.tsv with the shuffled sheet samples.csv."""
    monkeypatch.chdir(tmp_path)
    (X, y), rng = base_case, np.random.default_rng(0)
    sheet = pd.DataFrame(
        {
            "y": y,
            "z": X.g5 + rng.standard_normal(50),
            "arm": np.where(y > y.median(), "b", "a"),
            "months": rng.exponential(np.exp(-X.g1)),
            "died": (rng.random(50) < 0.8).astype(int),
            "count": rng.poisson(np.exp(1 + X.g1 / 2)),
            "exposure": rng.random(50),
            "age": rng.integers(30, 80, 50),
            "batch": np.arange(50) % 3,
            "subject": np.arange(50) // 2,
        }
    )
    pd.concat([y, X], axis=1).to_csv("data.csv")
    X.T.to_csv("genes.tsv", sep="\t")
    sheet.sample(frac=1, random_state=0).to_csv("samples.csv")
    return X, sheet


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        returned, printed = main(shlex.split(command)), capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


def assert_wrote(table, path="out.csv"):
    written = pd.read_csv(path)
    expected = table.reset_index(drop=not any(table.index.names))
    assert list(written) == list(expected)
    numbers = expected.select_dtypes("number").columns
    # Samples that come in another order are summed in another order.
    np.testing.assert_allclose(written[numbers].astype(float), expected[numbers].astype(float), rtol=1e-6)
    assert written.iloc[:, 0].astype(str).tolist() == expected.iloc[:, 0].astype(str).tolist()


def test_fit(study, run):
    X, sheet = study
    printed, fit = run("fit data.csv --outcome y --out out.csv"), hd.mnr(X, sheet.y)
    assert_wrote(fit.table)
    assert printed.out == f"{fit}\n"
    assert printed.err == "Wrote out.csv.\n"


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        (
            "--outcome y --covariates age,batch --categorical batch --clusters subject",
            lambda X, s: hd.mnr(
                X, s.y, covariates=s[["age"]].assign(batch=s.batch.astype(str)), clusters=s.subject
            ),
        ),
        ("--outcome arm --event-level a", lambda X, s: hd.mnr(X, s.arm, event_level="a")),
        ("--outcome died --event-level 0", lambda X, s: hd.mnr(X, 1 - s.died)),
        (
            "--time months --event died --strata batch",
            lambda X, s: hd.mnr(X, (s.months, s.died), strata=s.batch),
        ),
        (
            "--outcome count --family poisson --offset exposure",
            lambda X, s: hd.mnr(X, s["count"], family="poisson", offset=s.exposure),
        ),
        (
            "--outcome y --graph window --selector scad --no-remainder --errors classical --level 0.9",
            lambda X, s: hd.mnr(
                X, s.y, graph="window", selector="scad", remainder=False, errors="classical", level=0.9
            ),
        ),
        (
            "--outcome y --selector g1, --features g2,g3 --features g9 --threads 1 --seed 3",
            lambda X, s: hd.mnr(X, s.y, selector=["g1"], features=["g2", "g3", "g9"], seed=3),
        ),
        ("--outcome y --memory 1GB --device cpu", lambda X, s: hd.mnr(X, s.y)),
        (
            "--outcome y --transform rank --top 30 --missing impute",
            lambda X, s: hd.mnr(hd.prepare(X, transform="rank", top=30), s.y),
        ),
        ("--outcome y,z", lambda X, s: hd.mnr_many(X, s[["y", "z"]])),
        (
            "--outcome y --method screening-mnr --option size=4",
            lambda X, s: hd.screening_mnr(X, s.y, size=4),
        ),
    ],
)
def test_options_reach_the_library(study, run, arguments, call):
    run(f"fit genes.tsv --pheno samples.csv --out out.csv {arguments}")
    assert_wrote(call(*study).table)


@pytest.mark.parametrize("method", methods.names("intervals", "structure"))
def test_every_method(study, run, method):
    X, sheet = study
    pd.concat([sheet.y, X.iloc[:, :12]], axis=1).to_csv("small.csv")
    run(f"fit small.csv --outcome y --method {method} --out out.csv")
    assert_wrote(methods.load(method)(X.iloc[:, :12], sheet.y).table)


def test_select(study, run):
    X, sheet = study
    run("select data.csv --outcome y --method mcp --tuning bic --option gamma=2.5 --out out.csv")
    assert_wrote(hd.select(X, sheet.y, method="mcp", tuning="bic", gamma=2.5).table)


def test_a_graph_is_written_as_edges_or_for_reuse(study, run):
    X, sheet = study
    graph = hd.learn_graph(X, "correlation", size=2)
    run("graph data.csv --outcome y --method correlation --option size=2 --out out.csv")
    assert_wrote(graph.edges)
    assert "most variable of 60" in run("graph data.csv --ignore y --top 50").out
    run("graph genes.tsv --samples-in columns --method correlation --option size=2 --out graph.json")
    run("fit data.csv --outcome y --graph graph.json --out out.csv")
    assert_wrote(hd.mnr(X, sheet.y, graph=graph).table)


def test_calibrate(study, run):
    run("calibrate data.csv --ignore y --draws 4 --signals 2 --effect 1 --level 0.9 --out out.csv")
    assert_wrote(hd.calibrate(study[0], draws=4, signals=2, effect=1, level=0.9).table)
    run("calibrate data.csv --outcome y --draws 4 --out out.csv")
    assert_wrote(hd.calibrate(study[0], study[1].y, draws=4).table)


def test_compare(study, run):
    X, sheet = study
    run("compare data.csv --outcome y --methods mnr,multi_split --option multi_split.splits=5 --out out.csv")
    assert_wrote(hd.compare(X, sheet.y, methods={"mnr": {}, "multi_split": {"splits": 5}}).table)


def test_the_report_records_the_run(study, run, tmp_path):
    pytest.importorskip("matplotlib")
    command = "fit genes.tsv --pheno samples.csv --outcome y --top 40 --report report.html"
    summary, page = run(command).out, (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"hdinfer {command}" in page
    for name in ("genes.tsv", "samples.csv"):
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() in page
    for note in ("taken to be in columns", "Matched 50 samples", "Kept the 40 most variable"):
        assert note in summary
        assert note in page


def test_a_scheduler(study, run):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        run(f"fit data.csv --outcome y --scheduler {cluster.scheduler_address} --out out.csv")
    assert_wrote(hd.mnr(study[0], study[1].y).table)


def test_a_scheduler_that_does_not_answer(study, run, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("Timed out")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", refuse)
    assert "Cannot reach" in run("fit data.csv --outcome y --scheduler nowhere", 2).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --outcome y", "There is no file"),
        ("fit data.csv", "Name the outcome"),
        ("fit data.csv --outcome g1x", "Did you mean 'g1'"),
        ("fit data.csv --outcom y", "hdinfer fit --help"),
        ("fit data.csv --outcome y --level high", "--level"),
        ("fit data.csv --outcome y --level 95", "between 0 and 1"),
        ("fit data.csv --time y", "both --time and --event"),
        ("fit data.csv --outcome y --family cox", "needs --time and --event"),
        ("fit data.csv --outcome y --time g1 --event g2", "not both"),
        ("fit data.csv --outcome y --categorical g1", "--covariates"),
        ("fit data.csv --outcome y --method lasso", "Choose one of"),
        ("fit data.csv --outcome y --method multi_split --graph psi", "has no option graph"),
        ("fit data.csv --outcome y --option size", "NAME=VALUE"),
        ("fit data.csv --outcome y --option covariates=g1", "--covariates"),
        ("fit data.csv --outcome y --level 0.9 --option level=0.8", "twice"),
        ("fit data.csv --outcome y,g1 --method causal", "several outcomes"),
        ("fit data.csv --outcome y --method pc --report a.html", "Leave out --report"),
        ("fit data.csv --outcome y --graph absent.json", "absent.json"),
        ("fit data.csv --outcome y --out ./data.csv", "would overwrite"),
        ("select data.csv --outcome y --device cuda", "cannot honour device"),
        ("graph data.csv --seed 1", "has no option seed"),
        ("graph data.csv --option X=1", "is no option"),
        ("calibrate data.csv --option nonsense=1", "has no option nonsense"),
        ("compare data.csv --outcome y --option splits=3", "METHOD.NAME=VALUE"),
        ("demo --seed -1", "seed"),
        ("fitt", "Did you mean"),
    ],
)
def test_bad_input_gets_one_message(study, run, command, message):
    printed = run(command, 2)
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


@pytest.mark.parametrize("output", ["--out absent/a.csv", "--out a.doc", "--report absent/a.html"])
def test_outputs_are_refused_before_anything_is_read(study, run, output):
    assert output.split()[1] in run(f"fit absent.csv --outcome y {output}", 2).err


def test_a_table_too_long_for_excel_is_refused_before_the_fit(study, run, monkeypatch):
    monkeypatch.setattr("hdinfer.files.writing._EXCEL_ROWS", 100)
    assert (
        "has 120" in run("fit genes.tsv --pheno samples.csv --outcome y,z --graph none --out a.xlsx", 2).err
    )


def test_demo(run, tmp_path):
    printed = run(f"demo --out {tmp_path / 'out.csv'}")
    assert "beside the truth" in printed.out
    assert pd.read_csv(tmp_path / "out.csv", index_col=0)["p_value"].idxmin() in ("gene400", "gene1200")


def test_help_loads_no_numerics():
    code = "import sys, hdinfer.cli; hdinfer.cli.main(['fit', '--help']); sys.exit('numpy' in sys.modules)"
    assert (
        b"--outcome" in subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    )


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_traceback_and_the_old_output(study, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    code = (
        "import signal, sys, time, hdinfer.cli, pandas;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "pandas.DataFrame.to_csv = lambda *a, **k: (print('writing', flush=True),"
        "[*map(time.sleep, [0.1] * 600)]);"
        "sys.exit(hdinfer.cli.main())"
    )
    command = [sys.executable, "-c", code, "fit", "data.csv", "--outcome", "y", "--out", "out.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == ("hdinfer: Interrupted.", 130)
    assert (tmp_path / "out.csv").read_text() == "old"
    assert not list(tmp_path.glob(".hdinfer*"))


def test_published_files_take_one_command_each(real_data, run, monkeypatch):
    monkeypatch.chdir(real_data / "raw")
    geo = run("fit GSE19161_series_matrix.txt.gz --time 'survival in months' --event 'event indicator'").out
    assert "cox family: 61 samples (32 events), 658 features" in geo
    gct = run("fit all_aml_train.gct --pheno all_aml_train.cls").out
    assert "binomial family: 38 samples (11 AML and 27 ALL), 7,129 features" in gct


def test_the_known_irinotecan_gene_comes_first(real_data, run, tmp_path):
    run(f"fit {real_data / 'ccle_irinotecan.csv.gz'} --outcome y --out {tmp_path / 'out.csv'}")
    table = pd.read_csv(tmp_path / "out.csv", index_col="feature")
    assert table["p_value"].idxmin() == "SLFN11"
    assert table["p_holm"].min() < 1e-4


def test_signals_writes_each_member_beside_its_signal(study, run):
    X, sheet = study
    printed = run("signals genes.tsv --pheno samples.csv --outcome y --covariates age --out out.csv").out
    found, written = hd.signals(X, sheet.y, covariates=sheet.age), pd.read_csv("out.csv")
    assert written.groupby("signal")["feature"].agg(set).tolist() == [set(each) for each in found.features]
    np.testing.assert_allclose(written.groupby("signal")["estimate"].first(), found.estimate, rtol=1e-6)
    assert all(words in printed for words in ("Signals (3)", "Adjusted for age"))
    assert "alpha" in run("signals data.csv --outcome y --alpha 2", 2).err


def test_groups_and_every_other_answer_are_written_beside_the_table(study, run, tmp_path):
    X, sheet = study
    (tmp_path / "sets.gmt").write_text("=first\t\tg1\tg2\tg3\tg4\tg5\tg99\nlast\t\tg59\tg60\n")
    assert "Groups: of 2 sets" in run("fit data.csv --outcome y --groups sets.gmt --out out.csv").out
    fit, table = hd.mnr(X, sheet.y), pd.read_csv("out.csv", index_col=0)
    np.testing.assert_allclose(table["marginal_p_value"], fit.marginal()["p_value"], rtol=1e-6)
    assert table["signal"].dropna().index.tolist() == ["g1", "g10", "g20"]
    groups = pd.read_csv("out.groups.csv", index_col=0)
    assert groups.index.tolist() == ["'=first", "last"]
    np.testing.assert_allclose(groups["p_holm"], fit.groups("sets.gmt")["p_holm"], rtol=1e-6)
    assert pd.read_csv("out.overall.csv")["p_value"][0] == pytest.approx(fit.overall().p_value)
    run("fit data.csv --outcome y --full --out out.xlsx")
    sheets = pd.read_excel("out.xlsx", sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["results", "overall", "signals", "candidates", "groups"]
    assert sheets["signals"]["feature"].tolist() == pd.read_csv("out.signals.csv")["feature"].tolist()
    assert "module" in sheets["results"]


def test_no_output_may_be_an_input(study, run, tmp_path):
    (tmp_path / "a.signals.csv").write_text("feature,symbol\ng1,TP53\n")
    for out in ("a.signals.csv", "a.csv --full"):
        assert "overwrite" in run(f"fit data.csv --outcome y --annotation a.signals.csv --out {out}", 2).err


def test_each_design_has_its_flag(study, run):
    X, sheet = study
    sheet["start"], sheet["grade"] = sheet.months / 3, pd.qcut(sheet.y, 3, ["low", "mid", "high"])
    sheet.to_csv("samples.csv")
    for flags, y, options in [
        ("--time months --event died --entry start", (sheet.months, sheet.died), {"entry": sheet.start}),
        ("--outcome y --weights exposure", sheet.y, {"weights": sheet.exposure}),
        ("--outcome z --interact arm", sheet.z, {"interact": sheet.arm}),
        ("--outcome grade --order low,mid,high", sheet.grade, {}),
        ("--outcome grade", sheet.grade.astype(str), {}),
    ]:
        run(f"fit genes.tsv --pheno samples.csv {flags} --out out.csv")
        assert_wrote(hd.mnr(X, y, **options).table)
        run(f"signals genes.tsv --pheno samples.csv {flags} --out members.csv")
        run(f"fit genes.tsv --pheno samples.csv {flags} --full --out full.csv")
        assert pd.read_csv("full.signals.csv").feature.tolist() == pd.read_csv("members.csv").feature.tolist()
    assert "lacks mid" in run("fit genes.tsv --pheno samples.csv --outcome grade --order low,high", 2).err


def test_candidates_and_a_longer_list_reach_the_summary_the_files_and_the_report(real_data, study, run):
    command = f"{real_data / 'hyper_bp.csv.gz'} --outcome y --out out.csv"
    for line in (f"signals {command}", f"fit {command} --full --report report.html"):
        printed, written = run(line).out, pd.read_csv("out.candidates.csv")
        assert all(
            words in printed for words in ("Candidates (2)", "What else could explain it", "Background")
        )
        assert written.groupby("candidate")["feature"].first().tolist() == ["D4Mit164", "D1Mit94"]
        assert written["rival"].notna().all()
    assert pd.read_csv("out.csv", index_col=0).loc["D4Mit164", "candidate"] == 1
    page = Path("report.html").read_text("utf-8")
    assert all(words in page for words in ('id="candidates"', 'id="probabilities"', "In candidate 1."))

    command = f"{real_data / 'aml_os.csv.gz'} --time time --event event --covariates cov_age,cov_study"
    counts = []
    for line in (f"signals {command}", f"signals {command} --fdr 0.2", f"fit {command} --fdr 0.2"):
        printed = run(line).out
        counts.append(int(printed.split("Signals (")[1].split(")")[0]))
    assert "at 20% false discovery rate" in printed
    assert counts[0] < counts[1] == counts[2]
    assert "alpha or fdr" in run(f"signals {command} --fdr 0.2 --alpha 0.1", 2).err
