"""A matrix with its sample sheet."""

import numpy as np
import pandas as pd
import pytest
from study_files import VARIABLES, assert_reads_as, file_reader, small_study

import hdinfer as hd

X, PHENO = small_study()
SHUFFLED = PHENO.sample(frac=1, random_state=1)


@pytest.fixture
def read(tmp_path):
    return file_reader(tmp_path)


@pytest.mark.parametrize("features", [6, 12, 30])
@pytest.mark.parametrize("transposed", [False, True])
def test_ids_decide_the_orientation_whatever_the_shape(read, features, transposed):
    values = pd.DataFrame(np.random.default_rng(0).random((12, features)), X.index).add_prefix("g")
    matrix = (values.T if transposed else values).rename_axis(None)
    assert_reads_as(read(matrix, SHUFFLED), values, PHENO)


@pytest.mark.parametrize(
    "sheet",
    [
        SHUFFLED.T.to_csv(),
        SHUFFLED.to_csv(sep=";", decimal=","),
        SHUFFLED.to_csv(sep=" ", index_label=False, quoting=2),
        SHUFFLED.reset_index()[["y", "sex", "sample", "age"]].to_csv(),
        SHUFFLED.rename_axis("tube").reset_index().assign(sample=range(12)).to_csv(index=False),
        SHUFFLED.assign(remark="a; b; c").to_csv(),
        "Cohort A, exported in May, by lab, room 4\n\n" + SHUFFLED.to_csv(),
        SHUFFLED.to_csv().replace("S0", " S0"),
    ],
)
def test_forms_of_the_sheet(read, sheet):
    assert_reads_as(read(X.T, sheet), X, PHENO)


def test_a_sheet_of_words_with_spaces(read):
    ids = [f"Liver sample {i}" for i in range(12)]
    sheet = PHENO[["sex"]].set_axis(pd.Index(ids, name="sample id"))
    text = "My samples\n" + sheet.assign(remark="").iloc[::-1].to_csv()
    data = read(X.set_axis(ids).T, text, variables="sex")
    assert_reads_as(data, X.set_axis(ids), sheet)


def test_a_matrix_from_write_table(read):
    assert_reads_as(read(X.T.to_csv(sep="\t", index_label=False), SHUFFLED), X, PHENO)


def test_annotation_beside_the_matrix(read):
    matrix = X.T.assign(Description="text", Entrez_Gene_Id=range(6), Chr=[1, 2, 3, 4, 5, "X"], Length=900.5)
    data = read(matrix, SHUFFLED)
    assert_reads_as(data, X, PHENO)
    assert all(name in " ".join(data.notes) for name in ("Description", "Entrez_Gene_Id", "Chr", "Length"))


def test_unmatched_samples_are_left_out_and_reach_the_result(read):
    data = read(X.iloc[:-1], SHUFFLED.drop("S03"))
    assert_reads_as(data, X.drop(["S03", "S11"]), PHENO.drop(["S03", "S11"]))
    notes = hd.mnr(data.X, data["y"]).notes
    assert "Left out 1 of matrix.csv unmatched in sheet.csv: S03." in notes
    assert "Left out 1 of sheet.csv unmatched in matrix.csv: S11." in notes


@pytest.mark.parametrize(("ours", "theirs"), [("{:03}", "{}"), ("X{}.a", "{}-A")])
def test_ids_that_r_or_a_spreadsheet_changed(read, ours, theirs):
    matrix = X.rename(lambda name: ours.format(int(name[1:])))
    data = read(matrix.T, SHUFFLED.rename(lambda name: theirs.format(int(name[1:]))))
    assert_reads_as(data, matrix, PHENO)
    assert "ignoring case" in " ".join(data.notes)


def test_row_numbers_never_stand_in_for_ids(read):
    assert_reads_as(read(X.reset_index(), SHUFFLED.reset_index()), X, PHENO)
    with pytest.raises(hd.InputError, match="share no sample id"):
        read(X.reset_index(), SHUFFLED.rename(lambda name: f"T{name}").reset_index())


def test_numeric_ids_in_no_order_among_counts(read):
    ids = pd.Index([str(500 + 7 * i % 12) for i in range(12)], name="tube")
    counts, sheet = X.abs().round().set_axis(ids), PHENO[["age"]].set_axis(ids)
    assert_reads_as(read(counts, sheet.iloc[::-1], variables="age"), counts, sheet)


def test_ids_on_both_axes_are_not_guessed(read):
    ids = [str(i) for i in range(1, 13)]
    matrix = pd.DataFrame(np.random.default_rng(0).random((12, 12)), ids, ids)
    with pytest.raises(hd.InputError, match="--samples-in"):
        read(matrix, PHENO.set_axis(ids))
    assert_reads_as(read(matrix, PHENO.set_axis(ids), samples_in="columns"), matrix.T, PHENO)
    assert_reads_as(read(matrix.rename_axis("gene"), PHENO.set_axis(ids)), matrix.T, PHENO)


def test_position_serves_only_without_ids(read):
    data = read(X, PHENO.to_csv(index=False), variables=VARIABLES)
    assert_reads_as(data, X, PHENO)
    assert "matched by position" in data.notes[-1]
    with pytest.raises(hd.InputError, match=r"has 12 and sheet\.csv has 11"):
        read(X, PHENO[1:].to_csv(index=False))


def test_a_name_in_both_files_is_a_feature_unless_the_values_agree(read):
    data = read(X.assign(age=PHENO["age"]), SHUFFLED.assign(TP53=[0, 1] * 6), variables=["y", "TP53"])
    assert_reads_as(data, X, PHENO)
    assert set(data["TP53"]) == {0, 1}


def test_a_repeated_id_is_an_error(read):
    with pytest.raises(hd.InputError, match=r"sheet\.csv repeats the sample ids S01"):
        read(X, pd.concat([PHENO, PHENO.iloc[[1]].assign(y=7.0)]))
    with pytest.raises(hd.InputError, match=r"matrix\.csv repeats the sample ids S01"):
        read(X.rename({"S02": "S01"}).T, PHENO)


def test_the_id_column_can_be_named(read):
    sheet = PHENO.assign(corrected=PHENO.index).set_axis(SHUFFLED.index)
    assert_reads_as(read(X, sheet, id_column="corrected"), X, PHENO)
    with pytest.raises(hd.InputError, match="Did you mean 'corrected'"):
        read(X, sheet, id_column="corected")


def test_asking_for_what_is_no_variable(read):
    data = read(X, PHENO, variables=())
    assert data[["age", "sex"]].shape == (12, 2)
    with pytest.raises(hd.InputError, match="read as a feature"):
        data["MYC"]
    with pytest.raises(hd.InputError, match="Did you mean 'age'"):
        data["aeg"]


@pytest.mark.parametrize(
    ("relabelled", "message"),
    [
        (lambda age: age.set_axis([f"S{i:02}" for i in range(12, 0, -1)]), "y and covariates disagree.*S00"),
        (lambda age: age.rename(str.lower), "y and covariates disagree"),
        (lambda age: age.rename({"S03": "S04"}), "covariates repeats the sample ids S04"),
    ],
)
def test_labels_that_disagree_are_refused_when_x_has_none(relabelled, message):
    with pytest.raises(hd.InputError, match=message):
        hd.mnr(X.to_numpy(), PHENO["y"], covariates=relabelled(PHENO["age"]))


def test_labels_that_repeat_alike_serve_when_x_has_none():
    paired = PHENO.set_axis([*"aabbccddeeff"])
    fits = (hd.mnr(X.to_numpy(), sheet["y"], covariates=sheet["age"]) for sheet in (paired, PHENO))
    pd.testing.assert_frame_equal(*(fit.table for fit in fits))
