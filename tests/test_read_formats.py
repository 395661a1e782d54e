"""Every format gives the same data, and a damaged file gives an InputError."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from study_files import VARIABLES, assert_reads_as, gct_text, geo_text, small_study, write_plink

import hdinfer as hd

X, PHENO = small_study()
H5AD = ["a.h5ad", "a_sparse.h5ad"] if sys.version_info < (3, 15) else []
CLS = "12 2 1\n# ALL AML\n" + "0 1 " * 6


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A study of genotypes, which PLINK can hold too, in every format."""
    folder = tmp_path_factory.mktemp("formats")
    rng = np.random.default_rng(0)
    ids = pd.Index([f"{i:03}" for i in range(40)], dtype=object, name="sample")
    G = pd.DataFrame(rng.binomial(2, 0.4, (40, 50)).astype(float), ids, [str(j) for j in range(50)])
    sheet = pd.DataFrame({"y": 2 * G["3"] + rng.standard_normal(40).round(6), "sex": ["f", "m"] * 20})
    sheet["y"] = sheet["y"].round(6)  # Excel keeps 15 digits
    sheet.to_csv(folder / "sheet.csv")
    whole = pd.concat([sheet, G], axis=1)
    whole.to_csv(folder / "a.csv.gz")
    whole.to_excel(folder / "a.xlsx")
    whole.to_parquet(folder / "a.parquet")
    G.T.rename_axis("snp").to_parquet(folder / "genes.parquet")
    G.T.rename_axis("snp").to_excel(folder / "genes.xlsx")
    np.save(folder / "genes.npy", G.to_numpy(np.float32))
    (folder / "genes.gct").write_text(gct_text(G))
    (folder / "a_series_matrix.txt").write_text(geo_text(G, sheet))
    write_plink(folder / "genes.bed", G.to_numpy(), ids, G.columns)
    if H5AD:
        from anndata import AnnData

        for name, values in zip(H5AD, (G.to_numpy(), scipy.sparse.csr_matrix(G)), strict=True):
            obs = pd.DataFrame(sheet.to_dict("list"), list(ids))
            AnnData(values, obs, pd.DataFrame(index=list(G))).write_h5ad(folder / name)
    return folder, hd.mnr(G, sheet["y"], covariates=sheet[["sex"]]).table


WHOLE = ["a.csv.gz", "a.xlsx", "a.parquet", "a_series_matrix.txt", *H5AD]
MATRICES = ["genes.parquet", "genes.xlsx", "genes.npy", "genes.gct", "genes.bed"]


@pytest.mark.parametrize("name", WHOLE + MATRICES)
def test_every_format_gives_the_same_table(saved, name):
    folder, expected = saved
    data = hd.read(folder / name, folder / "sheet.csv" if name in MATRICES else None, variables=["y", "sex"])
    table = hd.mnr(data.X, data["y"], covariates=data[["sex"]]).table
    assert list(data.samples.index) == [f"{i:03}" for i in range(40)]
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_exact=True, check_index_type=False)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", *H5AD[:1], "genes.npy", "a.csv.gz"])
def test_a_truncated_file(saved, tmp_path, name):
    content = (saved[0] / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(hd.InputError, match="Cannot read"):
        hd.read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.xlsx", "python_calamine", "excel"),
        ("a.parquet", "pyarrow.parquet", "parquet"),
        *[(name, "anndata", "anndata") for name in H5AD[:1]],
        ("genes.bed", "bed_reader", "plink"),
    ],
)
def test_a_missing_extra_gives_its_install_command(saved, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(hd.InputError, match=rf"pip install .*\[{extra}\]"):
        hd.read(saved[0] / name)


def test_an_h5ad_file_says_why_it_cannot_be_read_on_python_3_15(tmp_path, monkeypatch):
    (tmp_path / "a.h5ad").touch()
    monkeypatch.setitem(sys.modules, "anndata", None)
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(hd.InputError, match=r"h5py has no build for Python 3\.15.*Use Python 3\.14"):
        hd.read(tmp_path / "a.h5ad")


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("a.csv.gz", {"sheet": "x"}),
        ("a.parquet", {"decimal": ","}),
        ("a.xlsx", {"separator": ";"}),
        ("genes.gct", {"separator": ";"}),
        ("genes.gct", {"samples_in": "rows"}),
        ("a.csv.gz", {"encoding": "nonsense"}),
        ("a.csv.gz", {"separator": "::"}),
        ("genes.npy", {"variables": "y"}),
        ("genes.npy", {"no_ids": True}),
        ("genes.npy", {"id_pattern": "{}-01"}),
        ("a.csv.gz", {"layer": "counts"}),
        ("a.csv.gz", {"cls_order": "number"}),
        ("a.csv.gz", {"pheno_encoding": "utf-8"}),
        ("absent.csv", {}),
    ],
)
def test_options_that_do_not_apply_are_refused(saved, name, option):
    with pytest.raises(hd.InputError):
        hd.read(saved[0] / name, **option)


@pytest.mark.parametrize("name", ["big.npy", "big.bed"])
def test_large_formats_are_not_loaded(tmp_path, name):
    values = np.random.default_rng(0).integers(0, 3, (2000, 3000), np.int8)
    if name.endswith("npy"):
        np.save(tmp_path / name, values)
    else:
        write_plink(tmp_path / name, values, [f"s{i}" for i in range(2000)], [f"v{j}" for j in range(3000)])
    hd.read(tmp_path / name)  # for its imports
    tracemalloc.start()
    matrix = hd.read(tmp_path / name).X
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.size / 2  # under half a byte a cell
    np.testing.assert_array_equal(matrix.block(slice(100, 120)), values[:, 100:120])


def test_npy_never_unpickles(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]], object))
    with pytest.raises(hd.InputError):
        hd.read(tmp_path / "a.npy")


def test_plink_conventions(tmp_path):
    genotypes = np.array([[0, 1], [2, np.nan], [1, 1], [0, 2]])
    write_plink(
        tmp_path / "a.bed", genotypes, "abcd", ["rs1", "."], pheno=["1", "2", "0", "-9"], sex=[1, 2, 0, 1]
    )
    data = hd.read(tmp_path / "a.bed")
    np.testing.assert_array_equal(data["phenotype"], [1, 2, np.nan, np.nan])
    assert data["sex"].fillna("?").tolist() == ["male", "female", "?", "male"]
    assert list(data.features) == ["rs1", "0:0"]

    (tmp_path / "a.pheno").write_text("FID IID bmi\n0 d 21.5\n0 b -9\n0 a 30\n")
    data = hd.read(tmp_path / "a.bed", tmp_path / "a.pheno")
    np.testing.assert_array_equal(data["bmi"], [30, np.nan, 21.5])
    np.testing.assert_array_equal(data.X.block(slice(None)), genotypes[[0, 1, 3]])

    (tmp_path / "a.bim").write_text("1 rs1 0 1 A C\n")
    with pytest.raises(hd.InputError, match="wrong size"):
        hd.read(tmp_path / "a.bed")


def test_a_workbook_with_a_cover_and_both_tables(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Supplementary table 1": ["See the other sheets"]}).to_excel(book, sheet_name="Cover")
        X.T.to_excel(book, sheet_name="Genes", startrow=2, startcol=1)
        PHENO.to_excel(book, sheet_name="Samples")
    assert_reads_as(hd.read(path, path, variables=VARIABLES), X, PHENO)
    assert_reads_as(hd.read(path, path, sheet="Genes", pheno_sheet="Samples"), X, PHENO)
    with pytest.raises(hd.InputError, match="Did you mean 'Genes'"):
        hd.read(path, sheet="Gene")


def test_a_workbook_with_some_numbers_typed_as_text(tmp_path):
    values = X.assign(IL6=2.125)
    mixed = values.assign(**{name: [str(v).replace(".", ",") for v in X[name]] for name in X.columns[:5]})
    mixed.to_excel(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(hd.read(tmp_path / "a.xlsx").X, values)


def test_categories_stay_categories(tmp_path):
    dose = pd.Categorical(["low", "high"] * 6, ["low", "high"])
    X.assign(dose=dose, batch=pd.Categorical([3, 1, 2] * 4)).to_parquet(tmp_path / "a.parquet")
    data = hd.read(tmp_path / "a.parquet", variables=["dose", "batch"])
    assert list(data["dose"].cat.categories) == ["low", "high"]
    assert list(data["batch"].cat.categories) == [1, 2, 3]


@pytest.mark.parametrize(
    ("labels", "first"),
    [
        ("0 1 " * 6, "ALL"),
        ("AML ALL " * 6, "AML"),
        ("aml all " * 6, "AML"),
        ("x y " * 6, "ALL"),
        ("1 2\n" * 6, "ALL"),
    ],
)
def test_cls_labels(tmp_path, labels, first):
    (tmp_path / "a.gct").write_text(gct_text(X))
    (tmp_path / "a.cls").write_text("12 2 1\n#ALL AML\n" + labels)
    classes = hd.read(tmp_path / "a.gct", tmp_path / "a.cls")["class"].tolist()
    assert classes == [first, {"ALL": "AML", "AML": "ALL"}[first]] * 6


def test_numeric_cls(tmp_path):
    (tmp_path / "a.gct").write_text(gct_text(X))
    (tmp_path / "a.cls").write_text("#numeric\n#y\n" + " ".join(map(str, PHENO["y"])))
    assert_reads_as(hd.read(tmp_path / "a.gct", tmp_path / "a.cls"), X, PHENO[["y"]])


def test_gct_with_sample_fields(tmp_path):
    table = pd.concat([PHENO, X], axis=1).T
    table.insert(0, "entrez", ["na"] * 3 + list(range(6)))
    (tmp_path / "a.gct").write_text("#1.3\n6\t12\t1\t3\n" + table.rename_axis("id").to_csv(sep="\t"))
    assert_reads_as(hd.read(tmp_path / "a.gct"), X, PHENO)


def test_geo_characteristics_go_by_key_not_by_line(tmp_path):
    text = geo_text(X, PHENO).replace('"y: 1.0"', '"age: 67"', 1).replace('"age: 67.0"', '""', 1)
    (tmp_path / "geo.txt").write_text(text)
    data = hd.read(tmp_path / "geo.txt")
    assert data["age"].tolist() == PHENO["age"].tolist()
    np.testing.assert_array_equal(data["y"], [np.nan, *PHENO["y"][1:]])


def test_an_inch_mark_in_a_geo_characteristic(tmp_path):
    (tmp_path / "geo.txt").write_text(geo_text(X, PHENO.assign(height=['70"', *["tall"] * 11])))
    assert_reads_as(hd.read(tmp_path / "geo.txt"), X, PHENO)


def test_geo_as_the_sheet_of_a_supplementary_matrix(tmp_path):
    (tmp_path / "geo.txt").write_text(geo_text(X.iloc[:, :0], PHENO))
    with pytest.raises(hd.InputError, match="this file as --pheno"):
        hd.read(tmp_path / "geo.txt")
    titled = X.set_axis([f"tumour {i}" for i in range(12)])[::-1]
    titled.T.to_csv(tmp_path / "counts.csv")
    assert_reads_as(hd.read(tmp_path / "counts.csv", tmp_path / "geo.txt"), titled, PHENO[::-1])


@pytest.mark.parametrize(
    ("matrix", "classes", "message"),
    [
        (gct_text(X).rsplit("IL6", 1)[0], CLS, "promises 6 features"),
        (gct_text(X).replace("209.8002", "x"), CLS, "line 7, column 3"),
        (geo_text(X, PHENO)[:-60], CLS, "ends before"),
        (gct_text(X), CLS[:-4], "promises 12 labels"),
        (gct_text(X), CLS.replace("12", "10")[:-4], "has 12 and a.cls has 10"),
        (gct_text(X), CLS[:-2] + "2", "names the classes"),
    ],
)
def test_inconsistent_files(tmp_path, matrix, classes, message):
    (tmp_path / "a.txt").write_text(matrix)
    (tmp_path / "a.cls").write_text(classes)
    with pytest.raises(hd.InputError, match=message):
        hd.read(tmp_path / "a.txt", tmp_path / "a.cls")


def test_geo_with_a_key_for_every_sample_is_refused(tmp_path):
    cells = "".join(f"\tkey{i}: 1" for i in range(5000))
    (tmp_path / "geo.txt").write_text(f"!Sample_geo_accession{cells}\n!Sample_characteristics_ch1{cells}")
    X.to_csv(tmp_path / "a.csv")
    with pytest.raises(hd.InputError, match="too many distinct"):
        hd.read(tmp_path / "a.csv", tmp_path / "geo.txt")


SEEDS = [pd.concat([PHENO, X], axis=1).to_csv(), X.T.to_csv(sep=";"), gct_text(X), geo_text(X, PHENO), CLS]
EDITS = st.tuples(st.integers(0, 999), st.integers(0, 300), st.text('\n\t,;" #!.:1e-yS', max_size=4))


@settings(max_examples=150)
@given(st.sampled_from(SEEDS), st.lists(EDITS, max_size=4), st.booleans())
def test_damaged_text_is_read_consistently_or_refused(tmp_path_factory, text, edits, as_sheet):
    folder = tmp_path_factory.getbasetemp()
    path = folder / ("damaged.cls" if text == CLS else "damaged.txt")
    for start, length, insert in edits:
        text = text[: start % (len(text) + 1)] + insert + text[start % (len(text) + 1) + length :]
    path.write_text(text)
    X.to_csv(folder / "sound.csv")
    try:
        data = hd.read(folder / "sound.csv", path) if as_sheet else hd.read(path)
    except hd.InputError as error:
        assert not str(error).startswith("Cannot read")  # that would be an exception of ours in disguise
    else:
        assert data.X.index.equals(data.samples.index)
        assert data.X.index.is_unique and data.X.columns.is_unique


def test_published_files(real_data):
    geo = hd.read(real_data / "raw" / "GSE19161_series_matrix.txt.gz")
    assert geo.X.shape == (61, 658)
    assert geo.X.loc["GSM475066", "121_at"] == 10.46644783
    assert geo["survival in months"].tolist()[:3] == [66, 12, 55]
    golub = hd.read(real_data / "golub.csv.gz", variables="y")
    assert golub.X.shape == (72, 7129)
    assert golub.X.index[0] == "39"
