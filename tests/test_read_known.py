"""Tables as programs write them, gene sets as people keep them, and numbers that are no measurements."""

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd


@pytest.fixture
def read(tmp_path):
    def read(text, sheet=None, **options):
        (tmp_path / "x.tsv").write_text(text.replace(",", "\t"))
        (tmp_path / "s.tsv").write_text((sheet or "").replace(",", "\t"))
        return hd.read(tmp_path / "x.tsv", sheet and tmp_path / "s.tsv", **options)

    return read


SHEET = "sample,y\nA,1\nB,2\n"
OLINK = "study\nPanel,P,P,P\nAssay,f,g,QC Deviation\nUniprot ID,Q1,Q2,\nOlinkID,O1,O2,\n\n"
OLINK += "A,1,2,0\nB,3,4,0\n\nLOD,0,0,\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (OLINK, {}),
        ("sampleid,assay,npx,lod\nA,f,1,0\nB,f,3,0\nB,g,4,0\nA,g,2,0\n", {}),
        ("who,what,value\nA,f,1\nB,f,3\nB,g,4\nA,g,2\n", {"long": "who,what,value"}),
        ("label,Group,numOtus,f,g\n0.03,A,2,1,2\n0.03,B,2,3,4\n", {}),
        (
            "#mpa\nclade_name,A,B\nk__K,3,7\nk__K|p__P,3,7\nk__K|p__P|s__f,1,3\nk__K|p__P|s__g,2,4\nk__K|p__P|s__g|t__T,2,4\n",
            {},
        ),
    ],
)
def test_a_known_table_gives_its_measurements(read, text, options):
    X = read(text, SHEET, **options).X
    assert ([name[-1] for name in X], X.to_numpy().tolist()) == (["f", "g"], [[1, 2], [3, 4]])


def test_maxquants_zeros_are_missing(read):
    X = read("Protein IDs,LFQ intensity A,LFQ intensity B\nP1,0,5\nP2,6,7\n", SHEET).X
    np.testing.assert_array_equal(X, [[np.nan, 6], [5, 7]])


def test_maxquants_flags_count_in_parquet_too(tmp_path):
    pytest.importorskip("pyarrow")
    table = {
        "Protein IDs": ["P1", "P2"],
        "A": [1.5, 2.5],
        "B": [3.5, 4.5],
        "Potential contaminant": ["", "+"],
    }
    pd.DataFrame(table).to_parquet(tmp_path / "x.parquet")
    assert [*hd.read(tmp_path / "x.parquet", samples_in="columns").X] == ["P1"]


def test_a_long_table_must_have_one_value_a_cell(read):
    with pytest.raises(hd.InputError, match="several values of A and f"):
        read("SampleID,Assay,NPX\nA,f,1\nA,f,3\nB,f,2\n")


def test_qiimes_types_are_honoured(read):
    data = read(
        "#OTU ID,A,B\nf,1,3\n", "#SampleID,y,plate\n#q2:types,numeric,categorical\nA,0.5,1\nB,1.5,2\n"
    )
    assert (data["y"].tolist(), data["plate"].tolist()) == ([0.5, 1.5], ["1", "2"])


def test_rows_that_agree_on_the_variables_are_one_sample(read):
    text, sheet = "gene,A,B\nf,1,3\n", "case_id,y,drug\nB,2,u\nB,2,v\nA,1,u\nA,1,v\n"
    assert read(text, sheet, variables="y")["y"].to_dict() == {"A": 1, "B": 2}
    with pytest.raises(hd.InputError, match="repeats the sample ids"):
        read(text, sheet, variables=["y", "drug"])


def test_a_cls_must_name_as_many_classes_as_it_promises(tmp_path):
    (tmp_path / "x.csv").write_text("gene,A,B\nf,1,3\n")
    (tmp_path / "a.cls").write_text("2 2 1\n# Vehicle Control\tTreated\n0 1\n")
    with pytest.raises(hd.InputError, match="promises 2 classes"):
        hd.read(tmp_path / "x.csv", tmp_path / "a.cls")


def test_sets_meet_the_features_under_their_usual_names(base_case, tmp_path):
    X, y = base_case
    names = {"g1": "ENSG01.7", "g2": "Tp53", "g3": "A;B", "g4": "C /// D", "g5": "AL1.2"}
    fit = hd.mnr(X.rename(columns=names), y)
    (tmp_path / "s.gmt").write_text("a\tENSG01\tTP53\tB\nb\tg9\tC\tAL1\nb\tg7\tg8\nempty\t\n")
    assert fit.groups(tmp_path / "s.gmt")["features"].to_dict() == {
        "a": ("ENSG01.7", "Tp53", "A;B"),
        "b": ("C /// D", "g9"),
        "b#2": ("g7", "g8"),
        "empty": (),
    }
    fit.save(tmp_path / "fit.hdinfer")
    for result in (fit, hd.load(tmp_path / "fit.hdinfer")):
        assert all(words in result.summary() for words in ("no description column", "ignoring letter case"))
    (tmp_path / "s.gmt").write_text("g9\tg9\tg7\tg8\n")
    assert fit.groups(tmp_path / "s.gmt")["size"].tolist() == [2]
    with pytest.raises(hd.InputError, match=r"2 of the groups' 3 members \(x, z\) are no feature"):
        fit.groups({"a": ["g7", "x", "z"]})


def test_codes_and_raw_counts_are_refused_unless_they_are_meant(base_case):
    (X, y), rng = base_case, np.random.default_rng(0)
    arm, first = np.arange(50) % 2, np.arange(50) == 0
    genotypes = np.where(rng.random(X.shape) < 0.02, -1, rng.binomial(2, 0.4, X.shape))
    counts = rng.poisson(rng.lognormal(4, 1, X.shape) * rng.lognormal(0, 0.6, (50, 1)))
    for features, outcome, options, words in [
        (X, y.mask(first, 999), {}, "y is 999 in sample s1"),
        (X, y, {"interact": np.where(first, 9, arm)}, "interact is 9"),
        (X, y, {"covariates": {"age": np.where(first, -9, 50 + arm)}}, "covariate age is -9"),
        (genotypes, y, {}, "genotypes 0, 1 and 2, but -1"),
        (counts, y, {}, "differ in depth"),
    ]:
        with pytest.raises(hd.InputError, match=f"{words}.*as_given"):
            hd.mnr(features, outcome, **options)
        assert hd.mnr(hd.prepare(features, as_given=True), outcome, **options).study.samples == 50


def test_levels_are_one_whatever_their_case_or_container(base_case):
    X, y = base_case
    flags = np.resize(["dead", "Dead", "alive", "dead"], 50)
    assert hd.mnr(X, (np.exp(y), flags), event_level="dead").study.events == np.sum(flags != "alive")
    grade = pytest.importorskip("pyarrow").array(pd.qcut(y, 3, ["low", "mid", "high"]))
    assert hd.mnr(X, pd.Series(pd.arrays.ArrowExtensionArray(grade))).study.origin.levels == (
        "low",
        "mid",
        "high",
    )
