"""Where a feature lies and what it is called stay with it, from the file to the table."""

import numpy as np
import pandas as pd
import pytest
from study_files import file_reader, gct_text, small_study, write_plink

import hdinfer as hd
from hdinfer.cli import main

X, PHENO = small_study()
KNOWN = pd.DataFrame({"chromosome": [*"11223X"], "position": [5, 9, 2, 7, 300_000_000, 4]}, X.columns)


def annotation(X, **options):
    table = hd.mnr(X, PHENO["y"].to_numpy(), **options).table
    known = table.iloc[:, table.columns.get_loc("status") + 1 :]
    return {field: values.to_numpy(object, na_value=None).tolist() for field, values in known.items()}


def test_a_plink_set_gives_positions_and_the_counted_allele(tmp_path):
    genotypes = np.random.default_rng(0).binomial(2, 0.4, X.shape).astype(float)
    places = {"chromosome": KNOWN.chromosome, "bp_position": KNOWN.position, "allele_1": [*"ACGTAC"]}
    write_plink(tmp_path / "a.bed", genotypes, X.index, X.columns, **places, allele_2=[*"TTTAGG"])
    PHENO[["y"]].rename_axis("IID").to_csv(tmp_path / "a.phe", sep=" ")
    files = [str(tmp_path / name) for name in ("a.bed", "a.phe", "out.tsv")]
    assert main(["fit", files[0], "--pheno", files[1], "--outcome", "y", "--out", files[2]]) == 0
    assert "\tok\t3\t300000000\tA\n" in (tmp_path / "out.tsv").read_text()

    # The .raw file counts the other allele, and says so in its names.
    raw = pd.DataFrame(2 - genotypes, columns=X.columns + "_" + [*"TTTAGG"])
    pd.DataFrame({"FID": 0, "IID": X.index, "PAT": 0, "MAT": 0}).join(raw).to_csv(
        tmp_path / "a.raw", sep=" ", index=False
    )
    data = hd.read(tmp_path / "a.raw", annotation=tmp_path / "a.bim")
    assert annotation(data.X) == KNOWN.assign(allele=[*"TTTAGG"]).to_dict("list")


def test_descriptions_of_a_gct_file_are_symbols_unless_they_are_fillers(tmp_path):
    (tmp_path / "a.gct").write_text(gct_text(X))
    assert annotation(hd.read(tmp_path / "a.gct").X) == {"symbol": ["a gene, described"] * 6}
    (tmp_path / "a.gct").write_text(gct_text(X).replace("a gene, described", "na"))
    assert annotation(hd.read(tmp_path / "a.gct").X) == {}


def test_columns_beside_a_matrix(tmp_path):
    matrix = KNOWN.assign(gene_name=[*"abcdef"]).join(X.T).rename_axis("gene_id")
    assert annotation(file_reader(tmp_path)(matrix, PHENO).X) == KNOWN.assign(symbol=[*"abcdef"]).to_dict(
        "list"
    )


def test_a_table_of_the_users_is_matched_by_name(tmp_path):
    table = KNOWN.rename(columns={"chromosome": "CHR", "position": "BP"}).rename_axis("SNP")[::-1]
    table.to_csv(tmp_path / "map.txt", sep=";")
    data = file_reader(tmp_path)(X, PHENO, annotation=tmp_path / "map.txt")
    assert tmp_path / "map.txt" in data.files
    for features in (data.X, hd.prepare(X, annotation=table), hd.prepare(X, annotation=table.reset_index())):
        assert annotation(features) == KNOWN.to_dict("list")


def test_it_follows_the_features_through_every_choice(tmp_path):
    known = hd.prepare(X, annotation=KNOWN)
    assert annotation(known[["IL6", "TP53"]]) == KNOWN.loc[["IL6", "TP53"]].to_dict("list")
    assert annotation(known, features=["MYC"]) == KNOWN.loc[["MYC"]].to_dict("list")
    assert annotation(hd.prepare(known, top=2)) == KNOWN.loc[["EGFR", "MYC"]].to_dict("list")
    assert annotation(pd.concat([known[:5], known[5:]])) == KNOWN.to_dict("list")
    known.to_parquet(tmp_path / "a.parquet")  # which saves the attrs as JSON
    assert hd.mnr(known, PHENO["y"]).detached().study.features.annotation.to_dict() == KNOWN.to_dict()
    assert hd.mnr(X, PHENO["y"]).study.features.annotation.shape == (6, 0)


def test_rows_that_lack_or_disagree_give_nothing():
    table = pd.concat([KNOWN[1:], KNOWN.iloc[[1]], KNOWN.iloc[[2]].assign(position=1)])
    prepared = hd.prepare(X, annotation=table)
    assert annotation(prepared)["chromosome"] == [None, "1", None, "2", "3", "X"]
    assert "for TP53, EGFR." in prepared.attrs["notes"][0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (KNOWN.rename(str.lower), "names none of"),
        (KNOWN.add_prefix("my "), "no column to add"),
        (KNOWN.assign(position="1 Mb"), "position '1 Mb' is no number"),
        ({}, "data frame"),
    ],
)
def test_a_table_that_adds_nothing_is_refused(table, message):
    with pytest.raises(hd.InputError, match=message):
        hd.prepare(X, annotation=table)
