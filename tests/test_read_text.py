"""One table of delimited text, in the ways that people and programs save it."""

import re
import tracemalloc
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_files import VARIABLES, assert_reads_as, small_study

import hdinfer as hd

X, PHENO = small_study()
TABLE = pd.concat([PHENO, X], axis=1)
CLEAN = TABLE.to_csv()
HEADER, *LINES = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def grouped(separator, decimal, thousands):
    marks = str.maketrans(".,", decimal + thousands)
    spelt = TABLE.map(lambda value: f"{value:,}".translate(marks) if isinstance(value, float) else value)
    return spelt.to_csv(sep=separator)


FORMS = {
    "tabs": TABLE.to_csv(sep="\t"),
    "semicolons": TABLE.to_csv(sep=";"),
    "pipes": TABLE.to_csv(sep="|"),
    "spaces": TABLE.to_csv(sep=" "),
    "aligned": TABLE.reset_index().to_string(index=False),
    "semicolons and decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "tabs and decimal commas": TABLE.to_csv(sep="\t", decimal=","),
    "spaces and decimal commas": TABLE.to_csv(sep=" ", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "thousands commas": grouped(",", ".", ","),
    "thousands points": grouped(";", ",", "."),
    "thousands spaces": grouped(";", ",", "\xa0"),
    "exponents": TABLE.to_csv(float_format="%.10E"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "byte order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": TABLE.to_csv(quoting=1),
    "text quoted": TABLE.to_csv(quoting=2),
    "space after commas": TABLE.to_csv(quoting=2).replace(",", ", "),
    "space after commas, and a comma in quotes": TABLE.assign(remark="a,b")
    .to_csv(quoting=2)
    .replace('",', '", '),
    "title": lines("Study 7, second batch", "", HEADER, *LINES),
    "padded title": lines("Study 7" + "," * 9, "," * 9, HEADER, *LINES),
    "group names above the header": lines(",clinical,,,genes,,,,,", HEADER, *LINES),
    "comments": lines('# made on a 5" disk; by us', "#v2", HEADER, *LINES[:4], "# batch 2", *LINES[4:]),
    "a comment among spaces": TABLE.to_csv(sep=" ") + "# so many words that they fill a whole row\n",
    "a comment below the header": lines(HEADER, "# a, b, c, d, e, f, g, h, i, j, k", *LINES),
    "header marked as a comment": lines("# from a pipeline", "#" + HEADER, *LINES),
    "separator hint": "sep=;\n" + TABLE.to_csv(sep=";"),
    "blank rows": lines("", HEADER, "", *LINES[:4], "  ", "," * 9, *LINES[4:], ",,,", ""),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": lines(HEADER, *(line + "," for line in LINES)),
    "trailing separator in the header only": lines(HEADER + ",", *LINES),
    "margin": lines(*(",," + line for line in [HEADER, *LINES])),
    "units": lines(HEADER, ",mg,years,,-,-,-,-,-,-", *LINES),
    "totals": lines(HEADER, *LINES, "Total" + ",1" * 9),
    "footnote": lines(HEADER, *LINES, "", "Source: our lab"),
    "header repeated": lines(HEADER, *LINES[:6], HEADER, *LINES[6:]),
    "ids as formulas": re.sub(r"^(S\d+)", r'="\1"', CLEAN, flags=re.MULTILINE),
    "write.table": TABLE.to_csv(sep=" ", quoting=2, index_label=False),
    "write.table with tabs": TABLE.to_csv(sep="\t", index_label=False),
    "write.csv": TABLE.rename_axis(None).to_csv(quoting=2),
    "row numbers before the ids": TABLE.reset_index().to_csv(),
    "ids last": TABLE.assign(sample=TABLE.index).to_csv(index=False),
    "a remark over two lines": TABLE.assign(remark='said "no",\nthen yes').to_csv(),
    "transposed": TABLE.T.to_csv(),
    "transposed with descriptions": TABLE.T.assign(Description="some text").to_csv(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="study.csv", variables=VARIABLES, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return hd.read(tmp_path / name, variables=variables, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    assert_reads_as(read(FORMS[form]), X, PHENO)


@pytest.mark.parametrize(
    ("name", "module"), [("a.csv.gz", gzip), ("A.TXT.BZ2", bz2), ("a.xz", lzma), ("a.csv.zst", zstd)]
)
def test_compressed(read, name, module):
    packed = module.compress(CLEAN.encode())
    assert_reads_as(read(packed, name), X, PHENO)
    with pytest.raises(hd.InputError, match="Check that it is complete"):
        read(packed[:-20], name)


def test_zipped(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv.zip")
    assert_reads_as(hd.read(tmp_path / "a.csv.zip", variables=VARIABLES), X, PHENO)


def test_a_clean_file_needs_no_assumption(read):
    assert read(CLEAN).notes == []


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "skipped as title, units, comment or total: line 1"),
        ("totals", "line 14"),
        ("quoted decimal commas", "commas were read as decimal marks"),
        ("write.table", "one field short"),
        ("transposed", "taken to be in columns"),
        ("transposed with descriptions", "set aside as annotation: Description"),
        ("a remark over two lines", "set aside as annotation: remark"),
    ],
)
def test_assumptions_are_reported(read, form, note):
    data = read(FORMS[form])
    assert note in " ".join(data.notes)
    assert data.X.attrs["notes"] == data.notes


def test_other_encodings(read):
    text = CLEAN.replace("IL6", "IL-6µ")
    assert read(text.encode("cp1252")).features[-1] == "IL-6\\xb5"
    assert read(text.encode("cp1252"), encoding="cp1252").features[-1] == "IL-6µ"
    assert read(text.encode("utf-16"), encoding="utf-16").features[-1] == "IL-6µ"
    with pytest.raises(hd.InputError, match="--encoding utf-16"):
        read(text.encode("utf-16"))


@pytest.mark.parametrize("name", ["sample", "", "code", "Patient ID"])
@pytest.mark.parametrize(
    "ids",
    [
        [f"{i:03}" for i in range(12)],
        [str(7 * i % 12 + 100) for i in range(12)],
        [f"#{i}" for i in range(12)],
    ],
)
def test_ids_stay_text_and_are_no_feature(read, name, ids):
    data = read(TABLE.set_axis(pd.Index(ids, name=name)).to_csv())
    assert_reads_as(data, X.set_axis(ids), PHENO)


def test_a_table_without_ids_keeps_its_first_feature(read):
    counts = pd.DataFrame(np.random.default_rng(0).permutation(48).reshape(12, 4), columns=[*"abcy"])
    assert list(read(counts.to_csv(index=False), variables="y").features) == [*"abc"]
    assert list(read(X.assign(y=1).to_csv(index=False), variables="y").features) == list(X)


def test_a_first_column_that_overflows_raises_no_warning(read):
    assert list(read("a,b\n1e999,1\n2e999,2\n", variables=()).features) == ["a", "b"]


def test_repeated_names_are_told_apart(read):
    data = read(CLEAN.replace("BRCA1", "TP53").replace("EGFR", "TP53#2"))
    assert list(data.features) == ["TP53", "TP53#3", "TP53#2", "MYC", "NA", "IL6"]
    assert "repeated feature names" in data.notes[0]
    np.testing.assert_array_equal(data.X, X)


def test_genes_whose_names_resemble_ids_are_features(read):
    names = ["ID1", "BID", "ARID1A", "PID1", "SAMPLE1", "gene2"]
    assert list(read(X.round().set_axis(names, axis=1).to_csv(), variables=()).features) == names


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "null", "#N/A", ".", "-", " "])
def test_missing_values(read, gap):
    holed = X.copy()
    holed.iloc[[0, 3, 3, 3, 11], [0, 1, 2, 3, 5]] = np.nan
    np.testing.assert_array_equal(read(holed.to_csv(na_rep=gap), variables=()).X, holed)


def test_levels(read):
    table = TABLE.assign(
        er=["+", "-", "None"] * 4,
        sex=["male", "Male", "female", "NA"] * 2 + ["male"] * 3 + ["male."],
        locus=["AA", "Aa", "aa"] * 4,
        dead=[True, False] * 6,
        batch=["01", "1", "2"] * 4,
    )
    data = read(table.to_csv(), variables=["er", "sex", "locus", "dead"], categorical="batch")
    assert data["er"].tolist() == table["er"].tolist()
    assert data["locus"].tolist() == table["locus"].tolist()
    assert data["batch"].tolist() == table["batch"].tolist()
    assert data["dead"].tolist() == ["TRUE", "FALSE"] * 6
    assert data["sex"].value_counts().to_dict() == {"male": 8, "female": 2}
    assert data.notes == ["In sex, Male was read as male, male. was read as male."]


def test_a_variable_is_found_in_another_case(read):
    data = read(CLEAN.replace("age", "AGE"))
    assert_reads_as(data, X, PHENO)
    assert "'AGE'" in data.notes[0]


@pytest.mark.parametrize(("separator", "number"), [(",", '"1,246"'), ("\t", "1,246"), (";", "1.246")])
def test_a_mark_that_may_group_thousands_is_not_guessed(read, separator, number):
    text = lines("sample a b", "s1 NUMBER 3", "s2 17 5").replace(" ", separator).replace("NUMBER", number)
    with pytest.raises(hd.InputError, match=r"line 2.*decimals or thousands"):
        read(text, variables=())
    values = {read(text, variables=(), decimal=mark).X.iloc[0, 0] for mark in ".,"}
    assert values == {1.246, 1246}


def with_cell(line, column, text):
    rows = [row.split(",") for row in [HEADER, *LINES]]
    rows[line - 1][column - 1] = text
    return lines(*map(",".join, rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(HEADER, *LINES[:3], "S99,1,2,male,3", *LINES[3:]), "line 5, column 6: the row ends"),
        (lines(HEADER, *LINES, "S99,1"), "line 14, column 3: the row ends"),
        (lines(HEADER, *LINES[:3], LINES[3] + ",NA", *LINES[4:]), "line 5, column 11: the row runs past"),
        (lines(HEADER, *LINES, "S99"), "line 14, column 2: the row ends"),
        (lines(HEADER.removesuffix(",IL6"), *LINES), "line 2, column 10: the row runs past"),
        (with_cell(4, 6, "1,5"), "line 4, column 11: the row runs past"),
        (with_cell(4, 6, "<LOD"), r"line 4, column 6 \(BRCA1\): '<LOD' is not a number"),
        (with_cell(2, 6, "1_0"), "line 2, column 6"),
        ("# note\n\n" + with_cell(9, 3, "old"), r"line 11, column 3 \(age\): 'old'"),
        (with_cell(4, 6, '"1,5"'), "line 4, column 6.*another decimal mark"),
        (with_cell(4, 4, '"male'), "line 4: a quotation mark"),
        (with_cell(4, 1, "S00"), "repeats the sample ids S00"),
        (with_cell(1, 6, "y"), "several columns named 'y'"),
        (with_cell(1, 3, "ages"), "no column 'age'.*Did you mean 'ages'"),
        (TABLE.T.to_csv().replace("209.8002", "high"), r"line 8, column 2 \(S00\): 'high'"),
        (X.to_csv(header=False), "line 1: this should be the header"),
        ("FID\xa0IID\xa0a\xa0b\xa0c\nf p 0 0 1\nf q 2 1 0\ng r 1 1 0\n", "line 2: this should be the header"),
        (HEADER, "holds no table"),
        ("", "holds no table"),
    ],
)
def test_faults_are_located(read, text, message):
    with pytest.raises(hd.InputError, match=message):
        read(text)


def test_a_column_of_mostly_words_with_measurements_is_a_fault(read):
    with pytest.raises(hd.InputError, match="Undetermined"):
        read(TABLE.assign(ct=["Undetermined"] * 9 + [31.5, 33.2, 30.9]).to_csv())


@pytest.mark.parametrize("trailing", ["", ",,", ',""'])
@pytest.mark.parametrize("position", [0, 30, 59, 60])
def test_text_is_whole_anywhere_in_a_wide_table(read, position, trailing):
    remarks = ["plain", "a, b, " * 40 + "c", 'said "no", ' * 30 + "twice", "x" * 300, None]
    table = pd.DataFrame(np.full((5, 60), 0.125), pd.Index([*"abcde"], name="sample")).add_prefix("g")
    table.insert(position, "remark", remarks)
    data = read(table.to_csv().replace("\n", trailing + "\n"), variables="remark")
    assert data["remark"].fillna("").tolist() == table["remark"].fillna("").tolist()


def test_faults_far_into_a_large_file(read):
    wide = pd.DataFrame(np.arange(200_000).reshape(100, -1) / 8).add_prefix("g").astype(object)
    wide.iloc[70, 1500] = None
    np.testing.assert_array_equal(read(wide.to_csv(), variables=()).X, wide.astype(float))
    wide.iloc[90, 1000] = "x"
    with pytest.raises(hd.InputError, match=r"line 92, column 1002 \(g1000\)"):
        read(wide.to_csv(), variables=())


@pytest.mark.parametrize("shape", [(100, 4000), (4000, 100)])
def test_memory_is_in_proportion_to_the_file(tmp_path, shape):
    frame = pd.DataFrame(np.random.default_rng(0).random(shape).round(4)).add_prefix("g")
    frame.insert(0, "y", np.arange(len(frame)) % 2)
    frame.assign(sex="male").to_csv(tmp_path / "a.csv")
    tracemalloc.start()
    hd.read(tmp_path / "a.csv", variables=["y", "sex"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * frame.size  # text and numbers take 15 bytes a cell; a string for each would add 63


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr("hdinfer.files.opening.MOST_CHARACTERS", 10_000)
    with pytest.raises(hd.InputError, match="past the limit"):
        read(gzip.compress(b"\n" * 10**7), "bomb.csv.gz")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=8, max_size=8),
    st.sampled_from([(",", "."), ("\t", "."), (" ", "."), (";", ","), ("\t", ",")]),
)
def test_any_number_survives_exactly(tmp_path_factory, values, marks):
    path = tmp_path_factory.getbasetemp() / "numbers.txt"
    frame = pd.DataFrame(np.reshape([0.5, *values], (3, 3)), pd.Index([*"abc"], name="sample"), [*"uvw"])
    frame.to_csv(path, sep=marks[0], decimal=marks[1])
    np.testing.assert_array_equal(hd.read(path).X, frame)
