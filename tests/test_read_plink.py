"""PLINK's files, and its conventions for people and phenotypes."""

import numpy as np
import pandas as pd
import pytest
from study_files import (
    assert_same_fit,
    file_reader,
    fit_table,
    write_plink,
)

import hdinfer as hd
from hdinfer.problem import build_problem
from hdinfer.problem.matrix import as_matrix

RNG = np.random.default_rng(1)
IDS = [f"i{i}" for i in range(200)]
G = pd.DataFrame(RNG.binomial(2, 0.3, (200, 40)).astype(float), IDS).add_prefix("rs")
STATUS = 1 + (RNG.logistic(size=200) < 2 * (G.rs3 - 0.6))
CASE_CODES = np.r_[[0] * 10, [-9] * 10, STATUS[20:]]
SMOKING = RNG.integers(0, 3, 200)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    return file_reader(tmp_path)


def pedigree(**columns):
    return pd.DataFrame({"FID": IDS, "IID": IDS, **columns})


@pytest.mark.parametrize(
    "files",
    [
        "a.bed --outcome phenotype",
        "a.bed --pheno a.phe --outcome cc",
        "a.bed --pheno a.psam --outcome cc",
        "a.bed --pheno a.csv --outcome cc --family binomial",
        "a.raw --outcome PHENOTYPE",
        "a.raw --pheno a.phe --outcome cc",
        "genes.csv --pheno a.phe --outcome cc",
        "genes.csv --pheno a.fam --outcome phenotype",
    ],
)
def test_plink_case_codes_give_a_logistic_model(files):
    write_plink("a.bed", G, IDS, G.columns, fid=IDS, pheno=CASE_CODES.astype(str))
    pedigree(cc=CASE_CODES)[::-1].to_csv("a.phe", sep=" ", index=False)
    pd.DataFrame({"#IID": IDS, "cc": CASE_CODES}).to_csv("a.psam", sep="\t", index=False)
    pd.DataFrame({"sample": IDS, "cc": CASE_CODES}).to_csv("a.csv", index=False)
    raw = pedigree(PAT=0, MAT=0, SEX=SMOKING, PHENOTYPE=CASE_CODES).join(G.add_suffix("_A"), on="IID")
    raw.to_csv("a.raw", sep=" ", index=False)
    G.to_csv("genes.csv")
    assert_same_fit(fit_table(files), hd.mnr(G[20:], STATUS[20:] == 2).table)


def test_a_zero_is_a_value_in_a_covariate_and_in_a_score():
    write_plink("a.bed", G, IDS, G.columns, fid=IDS)
    pedigree(cc=STATUS.to_numpy(), smoking=SMOKING).to_csv("a.phe", sep=" ", index=False)
    adjusted = fit_table("a.bed --pheno a.phe --outcome cc --covariates smoking")
    assert_same_fit(adjusted, hd.mnr(G, STATUS, covariates=SMOKING).table)
    assert_same_fit(
        fit_table("a.bed --pheno a.phe --outcome smoking --family gaussian"), hd.mnr(G, SMOKING).table
    )
    pd.Series(SMOKING, IDS, name="smoking").to_csv("a.csv")
    data = hd.read("a.bed", "a.csv")
    with pytest.raises(hd.InputError, match="PLINK reads as missing, control and case"):
        hd.mnr_many(data.X, data[["smoking"]])


def test_the_pedigree_of_a_raw_file_is_variables(read):
    data = read(
        "FID IID PAT MAT SEX PHENOTYPE rs1_T rs2_GA(/G)\n1 1 0 0 1 2.5 0 1\n1 2 1 0 0 -9 2 NA\n", variables=()
    )
    np.testing.assert_array_equal(data.X, [[0, 1], [2, np.nan]])
    np.testing.assert_array_equal(data[["SEX", "PHENOTYPE"]], [[1, 2.5], [np.nan, np.nan]])
    assert as_matrix(data.X).annotation["allele"].tolist() == ["T", "GA"]


@pytest.mark.parametrize("matrix", ["a.bed", "a.raw"])
@pytest.mark.parametrize("rows", [[5, 0, 3, 2, 1, 4], [4, 1]])
@pytest.mark.parametrize("case", [str, str.lower])
def test_families_are_joined_on_both_ids(tmp_path, matrix, rows, case):
    people = pd.DataFrame({"FID": [*"112233"], "IID": [*"121212"]})
    write_plink("a.bed", G[:6], people.IID, G.columns, fid=people.FID.tolist())
    people.assign(PAT=0, MAT=0).join(G[:6].reset_index(drop=True)).to_csv("a.raw", sep=" ", index=False)
    people.assign(y=np.arange(6) + 0.5).iloc[rows].to_csv("a.phe", sep=" ", index=False)
    for file in (tmp_path / "a.raw", tmp_path / "a.phe"):
        file.write_text(case(file.read_text()))
    data = hd.read(matrix, "a.phe", variables="y")
    assert data["y"].to_dict() == {f"{row // 2 + 1}_{row % 2 + 1}": row + 0.5 for row in rows}
    np.testing.assert_array_equal(as_matrix(data.X).block(slice(None)), G.iloc[sorted(rows)])


def test_chromosome_0_is_unknown_among_numbered_ones():
    write_plink("a.bed", G.iloc[:, :2], IDS, ["u", "v"], chromosome=["0", "1"], bp_position=[5, 6])
    assert hd.read("a.bed").X.annotation["chromosome"].isna().tolist() == [True, False]


def test_the_same_member_number_in_another_family_is_another_person(tmp_path):
    write_plink("a.bed", G[:3], "123", G.columns, fid=[*"ABC"])
    (tmp_path / "a.phe").write_text("FID IID y\nA 1 0.5\nC 2 1.5\nC 3 2.5\n")
    assert hd.read("a.bed", "a.phe")["y"].to_dict() == {"1": 0.5, "3": 2.5}
    (tmp_path / "a.phe").write_text("FID IID y\n0 1 0.5\n0 2 1.5\n")
    assert hd.read("a.bed", "a.phe")["y"].to_dict() == {"1": 0.5, "2": 1.5}


def test_plink_zeros_are_no_value_in_a_frame_or_an_array():
    write_plink("a.bed", G, IDS, G.columns)
    pedigree(cc=CASE_CODES).to_csv("a.phe", sep=" ", index=False)
    data = hd.read("a.bed", "a.phe")
    problem = build_problem(data.X, data[["cc"]])
    assert (problem.family.name, problem.design.n) == ("binomial", 180)
    with pytest.raises(hd.InputError, match="PLINK reads as missing"):
        build_problem(data.X, data["cc"].to_numpy())
    assert build_problem(data.X, data["cc"].to_numpy(), family="binomial").design.n == 180


def test_a_sheet_that_holds_the_ids_in_parts_is_not_matched_by_position():
    families, members = [f"F{i // 4}" for i in range(200)], [str(i % 4) for i in range(200)]
    write_plink("a.bed", G, members, G.columns, fid=families)
    sheet = pd.DataFrame({"family": families, "member": members, "cc": STATUS.to_numpy()})
    sheet.to_csv("a.csv", index=False)
    assert hd.read("a.bed", "a.csv", variables="cc")["cc"].tolist() == STATUS.tolist()
    sheet[::-1].to_csv("a.csv", index=False)
    with pytest.raises(hd.InputError, match=r"'family'.*in another order.*FID and IID"):
        hd.read("a.bed", "a.csv", variables="cc")
