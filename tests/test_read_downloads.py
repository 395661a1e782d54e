"""Files as archives and pipelines write them, with their own codes."""

import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from study_files import (
    VARIABLES,
    assert_reads_as,
    assert_same_fit,
    file_reader,
    fit_table,
    gct_text,
    geo_text,
    small_study,
)

import hdinfer as hd
from hdinfer.cli import main
from hdinfer.problem.matrix import as_matrix

X, PHENO = small_study()
RNG = np.random.default_rng(1)
IDS = [f"i{i}" for i in range(200)]
G = pd.DataFrame(RNG.binomial(2, 0.3, (200, 40)).astype(float), IDS).add_prefix("rs")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    return file_reader(tmp_path)


@pytest.mark.parametrize("mark", ["[Not Available]", "[Unknown]", "[Not Applicable]", "'--"])
def test_the_marks_of_tcga_and_gdc(read, mark):
    sheet = PHENO.astype(object)
    sheet.iloc[2] = mark
    data = read(X, sheet)
    assert data[VARIABLES].isna().sum(axis=1).tolist() == [0, 0, 3] + [0] * 9
    assert data["age"].drop("S02").tolist() == PHENO["age"].drop("S02").tolist()


def test_codes_that_the_user_names(read):
    sheet, matrix = PHENO.astype(object), X.copy()
    sheet.iloc[0], sheet.iloc[1, :2], matrix.iloc[3, 2:4] = (-999, -999.0, "Refused"), 1, (-999, 1)
    data = read(matrix, sheet, missing_codes=[-999, "refused", "age=1"])
    assert data[VARIABLES].isna().to_numpy().nonzero()[1].tolist() == [0, 1, 2, 1]
    assert np.argwhere(data.X.isna()).tolist() == [[3, 2]]
    data = read(matrix, sheet, missing_codes="features=1")
    assert (np.argwhere(data.X.isna()).tolist(), data["y"]["S01"]) == ([[3, 3]], 1)
    with pytest.raises(hd.InputError, match="Did you mean 'age'"):
        read(matrix, sheet, missing_codes="aeg=0")


def test_codes_in_binary_formats():
    np.save("a.npy", np.array([[0, -1], [2, 1]], np.int8))
    np.testing.assert_array_equal(
        hd.read("a.npy", missing_codes=-1).X.block(slice(None)), [[0, np.nan], [2, 1]]
    )
    X.assign(stage=pd.Categorical(["I", "X", "[Unknown]"] * 4)).to_parquet("a.parquet")
    assert hd.read("a.parquet", variables="stage", missing_codes="X")["stage"].count() == 4


def test_marks_that_can_be_levels(read):
    sheet = PHENO.assign(dose=["none", "1", "2"] * 4, GSTM1=["null", "present", "NULL"] * 4)
    sheet["stain"] = ["-", "1", "2"] * 4
    for name, word, count in (("dose", "none", 8), ("stain", "-", 8), ("GSTM1", "null", 4)):
        with pytest.raises(hd.InputError, match=f"{word}.*--missing-code.*--categorical"):
            read(X, sheet, variables=name)
        assert read(X, sheet, categorical=name)[name].tolist()[:2] == sheet[name].tolist()[:2]
        assert read(X, sheet, variables=name, missing_codes=word)[name].count() == count
    assert read(X, sheet, variables=())["dose"].tolist() == sheet["dose"].tolist()


def test_minus_666_is_missing_in_gct_1_3_alone(tmp_path):
    table = pd.concat([PHENO, X], axis=1).T
    table.loc[["age", "sex", "MYC"], "S01"] = -666
    (tmp_path / "a.gct").write_text("#1.3\n6\t12\t0\t3\n" + table.rename_axis("id").to_csv(sep="\t"))
    data = hd.read("a.gct")
    assert data.samples.isna().sum().to_dict() == {"sample": 0, "y": 0, "age": 1, "sex": 1}
    assert np.argwhere(data.X.isna()).tolist() == [[1, 3]]
    (tmp_path / "a.gct").write_text(gct_text(X.assign(MYC=-666)))
    assert (hd.read("a.gct").X["MYC"] == -666).all()


@pytest.mark.parametrize("name", ["N_unmapped", "N_ambiguous", "__no_feature", "REV__P123", "CON__P02768"])
@pytest.mark.parametrize("position", [0, 3, 6])
def test_rows_that_are_no_features(read, tmp_path, name, position):
    matrix = X.copy()
    matrix.insert(position, name, 1e6)
    (tmp_path / "a.gct").write_text(gct_text(matrix))
    for data in (read(matrix.T, PHENO), read(matrix, PHENO), hd.read("a.gct", "sheet.csv")):
        assert_reads_as(data, X, PHENO)
        assert f"contaminants: {name}." in data.notes[-1]


def test_feature_counts_with_and_without_a_sheet(read):
    counts = X.abs().round().rename("aligned/{}.bam".format)
    places = {
        "Chr": ["1;1", *"23456"],
        "Start": ["11;50", *range(5)],
        "End": 99,
        "Strand": "+",
        "Length": 1735,
    }
    table = pd.DataFrame(places, X.columns).join(counts.T).rename_axis("Geneid")
    text = '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"\n' + table.to_csv(
        sep="\t"
    )
    assert_reads_as(read(text, PHENO[::-1]), counts, PHENO)
    alone = read(text, variables=())
    assert_reads_as(alone, counts, [])
    assert as_matrix(alone.X).annotation.iloc[0].tolist() == ["1", 11]


def test_maxquant(read):
    intensities = X.rename("LFQ intensity {}".format)
    table = pd.concat([X.rename("Peptides {}".format).abs().round(), intensities]).T.assign(Score=3.5)
    table = table.assign(
        **{"Gene names": [*"abcdef"], "Reverse": "", "Potential contaminant": [""] * 5 + ["+"]}
    )
    table = table.rename_axis("Protein IDs")
    with pytest.raises(hd.InputError, match=r'"Peptides \{\}", "LFQ intensity \{\}"'):
        read(table, PHENO)
    expected = intensities.iloc[:, :5]
    assert_reads_as(read(table, PHENO[::-1], id_pattern="LFQ intensity {}"), expected, PHENO)
    assert_reads_as(read(table, variables=(), id_pattern="LFQ intensity {}"), expected, [])


@pytest.mark.parametrize("break_", ["\r", "\n", "\r\n", "\n\n!"])
def test_line_breaks_in_the_text_of_a_geo_file(tmp_path, break_):
    text = geo_text(X, PHENO).replace("A 5", f"A{break_}5").replace("tumour 3", f"tumour{break_}3")
    (tmp_path / "geo.txt").write_bytes(text.replace('male"', 'male\r"').encode())
    X.to_csv("a.csv")
    for data in (hd.read("geo.txt"), hd.read("a.csv", "geo.txt")):
        assert_reads_as(data, X, PHENO)


@pytest.mark.parametrize("labels", ["1 0 ", "2 1 "])
def test_a_cls_file_that_can_be_read_in_two_ways(tmp_path, labels):
    (tmp_path / "a.gct").write_text(gct_text(X))
    (tmp_path / "a.cls").write_text("12 2 1\n# ALL AML\n" + labels * 6)
    with pytest.raises(hd.InputError, match=r"AML to GenePattern, and ALL to GSEA.*--cls-order"):
        hd.read("a.gct", "a.cls")
    for order, first in (("number", "AML"), ("appearance", "ALL")):
        assert hd.read("a.gct", "a.cls", cls_order=order)["class"].iloc[0] == first


def test_a_numeric_profile_is_never_the_ids(tmp_path):
    (tmp_path / "a.gct").write_text(gct_text(X.set_axis([str(i) for i in range(12)])))
    (tmp_path / "a.cls").write_text("# numeric\n#day\n11 10 9 8 7 6\n5 4 3 2 1 0\n#dose\n" + "0.5 " * 12)
    assert hd.read("a.gct", "a.cls")["day"].tolist() == [*range(11, -1, -1)]


def test_unicode_text_beside_utf_8():
    X.T.to_csv("wide.txt", sep="\t", encoding="utf-16")
    PHENO.to_csv("wide_sheet.txt", sep="\t", encoding="utf-16")
    X.to_csv("a.csv")
    PHENO.to_csv("sheet.csv", encoding="utf-8-sig")
    with pytest.raises(hd.InputError, match="--pheno-encoding utf-8"):
        hd.read("wide.txt", "sheet.csv", encoding="utf-16")
    with pytest.raises(hd.InputError, match="--pheno-encoding utf-16"):
        hd.read("a.csv", "wide_sheet.txt")
    assert_reads_as(hd.read("wide.txt", "sheet.csv", encoding="utf-16", pheno_encoding="utf-8"), X, PHENO)
    assert_reads_as(hd.read("a.csv", "wide_sheet.txt", pheno_encoding="utf-16"), X, PHENO)


def test_layers_of_anndata_and_a_backed_file():
    anndata = pytest.importorskip("anndata")
    var = pd.DataFrame({"gene_symbols": [*"abcdef"]}, list(X))
    values, obs = scipy.sparse.csr_matrix(X), pd.DataFrame(index=list(X.index))
    anndata.AnnData(values, obs, var, layers={"counts": 2 * X.to_numpy()}).write_h5ad("a.h5ad")
    assert_reads_as(hd.read("a.h5ad", layer="counts"), 2 * X, [])
    assert "--layer chooses among counts" in hd.read("a.h5ad").notes[0]
    with pytest.raises(hd.InputError, match="Did you mean 'counts'"):
        hd.read("a.h5ad", layer="count")
    for source in (anndata.read_h5ad("a.h5ad", backed="r"), hd.read("a.h5ad").X):
        table = hd.mnr(source, PHENO["y"]).table
        assert_same_fit(table, hd.mnr(X, PHENO["y"]).table)
        assert table["symbol"].tolist() == [*"abcdef"]


def test_a_chart_sheet_is_passed_over():
    with pd.ExcelWriter("a.xlsx", engine="xlsxwriter") as writer:
        chart = writer.book.add_chart({"type": "line"})
        chart.add_series({"values": "=Genes!$B$2:$B$6"})
        writer.book.add_chartsheet("Chart").set_chart(chart)
        X.to_excel(writer, sheet_name="Genes")
    assert_reads_as(hd.read("a.xlsx"), X, [])


def test_a_small_first_table_is_not_passed_over_for_its_size():
    with pd.ExcelWriter("a.xlsx") as writer:
        X.to_excel(writer, sheet_name="Panel")
        G.to_excel(writer, sheet_name="Everything")
    with pytest.raises(hd.InputError, match=r"Panel, but Everything.*--sheet"):
        hd.read("a.xlsx")


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.bgen", "--make-bed"), ("a.mtx.gz", "read_mtx"), ("a.npz", "numpy.save"), ("a.RDS", "write.csv")],
)
def test_other_formats_are_refused_by_name(tmp_path, name, remedy):
    (tmp_path / name).write_bytes(b"\0\1")
    with pytest.raises(hd.InputError, match=remedy):
        hd.read(name)


def test_a_parquet_folder_and_a_lazy_frame(tmp_path):
    (tmp_path / "parts").mkdir()
    with pytest.raises(hd.InputError, match="is a folder"):
        hd.read("parts")
    X[:5].to_parquet("parts/0.parquet")
    X[5:].to_parquet("parts/1.parquet")
    assert_reads_as(hd.read("parts"), X, [])
    lazy = pytest.importorskip("polars").LazyFrame(X.to_dict("list"))
    np.testing.assert_array_equal(hd.prepare(lazy), X)


@pytest.fixture
def survival():
    rng = np.random.default_rng(0)
    patients = [f"TCGA-ZZ-{1000 + i}" for i in range(60)]
    genes = pd.DataFrame(rng.normal(size=(60, 20)).round(4), patients).add_prefix("G")
    death, visit = rng.exponential(np.exp(-genes.G0.to_numpy())), rng.exponential(2, 60)
    return genes, np.minimum(death, visit), death <= visit


def test_a_cbioportal_study_takes_one_command(survival, tmp_path):
    genes, time, event = survival
    matrix = genes.rename("{}-01".format).T.rename({"G7": ""}).rename_axis("Hugo_Symbol")
    matrix.insert(0, "Entrez_Gene_Id", [*range(100, 119), ""])
    matrix.to_csv("data_mrna.txt", sep="\t")
    status = np.where(event, "1:DECEASED", "0:LIVING")
    clinical = pd.DataFrame({"OS_STATUS": status, "OS_MONTHS": ["[Not Available]", *time[1:]]}, genes.index)
    comments = ["Patient Identifier\tOverall Survival Status\tSurvival (Months)"] * 2
    head = "".join(f"#{line}\n" for line in [*comments, "STRING\tSTRING\tNUMBER", "1\t1\t1"])
    (tmp_path / "clinical.txt").write_text(head + clinical[::-1].to_csv(sep="\t", index_label="PATIENT_ID"))
    table = fit_table("data_mrna.txt --pheno clinical.txt --time OS_MONTHS --event OS_STATUS")
    assert_same_fit(table, hd.mnr(genes[1:], (time[1:], event[1:])).table)
    assert table.index[7] == "107"


def test_a_second_column_of_times_serves_the_censored_alone(survival):
    genes, time, event = survival
    undated = np.flatnonzero(event)[0]
    death, visit = np.where(event, time, np.nan), np.where(event, time / 2, time)
    death[undated] = time[undated] = np.nan
    genes.assign(death=death, visit=visit, status=np.where(event, "Dead", "Alive")).to_csv(
        "a.csv", na_rep="'--"
    )
    table = fit_table("a.csv --time death --censor-time visit --event status")
    assert_same_fit(table, hd.mnr(genes, (time, event)).table)
    assert main(shlex.split("fit a.csv --outcome death --censor-time visit")) == 2


def test_reading_and_preparation_options_on_the_command_line():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(np.arange(30) / 3, (40, 30))).add_prefix("g")
    y = np.r_[-9, np.random.default_rng(1).normal(size=39)]
    counts.assign(y=y).to_csv("a.csv")
    table = fit_table("a.csv --outcome y --missing-code -9 --transform clr --prevalence 0.8")
    assert_same_fit(table, hd.mnr(hd.prepare(counts, transform="clr", prevalence=0.8)[1:], y[1:]).table)


def test_raw_counts_as_published(real_data):
    table = fit_table(f"{real_data / 'pickrell_sex.csv.gz'} --outcome y --transform cpm --features XIST,IDS")
    assert set(table.index) == {"XIST", "IDS"}
    assert table["estimate"]["XIST"] < 0


def test_row_numbers_in_a_header_are_not_matched_to_a_shorter_sheet_from_one(read):
    with pytest.raises(hd.InputError, match="look like row numbers"):
        read(X.reset_index(drop=True).T, PHENO.set_axis(range(1, 13)).drop(5))


def test_none_in_a_feature_is_missing_only_among_measurements(read):
    graded = X.assign(dose=["none", "1", "2"] * 4)
    with pytest.raises(hd.InputError, match=r"\(dose\): 'none' is not a number.*--missing-code"):
        read(graded, PHENO)
    assert read(graded, PHENO, missing_codes="none").X["dose"].isna().sum() == 4
    assert read(X.assign(IL6=["None", *X.IL6[1:]]), PHENO).X["IL6"].isna().sum() == 1


def test_early_htseq_rows_are_set_aside(read):
    assert_reads_as(read(X.assign(no_feature=9, ambiguous=8, alignment_not_unique=7).T, PHENO), X, PHENO)


def test_maxquant_blocks_are_no_samples_without_a_sheet_either(read):
    blocks = pd.concat([X.T.add_prefix("Intensity "), X.T.add_prefix("LFQ intensity ")], axis=1)
    table = blocks.assign(Intensity=1.5).rename_axis("Protein IDs")
    with pytest.raises(hd.InputError, match="--id-pattern"):
        read(table, variables=[])
    assert read(table, variables=[], id_pattern="LFQ intensity {}").X.shape == X.shape
