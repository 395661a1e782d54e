"""The numbers that `hd.read` gives, against Python's float and the grammar of a cell."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdinfer as hd
from hdinfer.files.cells import to_number


def read(folder, rows, decimal="."):
    header = ["sample", *(f"g{j}" for j in range(len(rows[0])))]
    lines = [header, *([f"s{i}", *cells] for i, cells in enumerate(rows))]
    (folder / "cells.csv").write_text("\n".join(map(";".join, lines)), encoding="utf-8")
    return hd.read(folder / "cells.csv", separator=";", decimal=decimal).X.to_numpy()


def assert_same_bits(values, cells):
    expected = np.array([[float(cell) for cell in row] for row in cells])
    np.testing.assert_array_equal(values.view(np.uint64), expected.view(np.uint64))


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.6g}", "{:+.3E}", "{:.15g}"])
def test_numerals_equal_float_to_the_last_bit(tmp_path, style, decimal):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((100, 200)) * 10 ** rng.uniform(-70, 70, (100, 200))
    cells = [[style.format(x) for x in row] for row in values.tolist()]
    written = [[cell.replace(".", decimal) for cell in row] for row in cells]
    assert_same_bits(read(tmp_path, written, decimal), cells)


def test_ties_and_extremes(tmp_path):
    ties = ["9007199254740993", "1e23", "4503599627370496.5"]
    cells = [[*ties, "1e400", "1e-320", "18446744073709551616", "1e00005", "-0.0"]] * 3
    assert_same_bits(read(tmp_path, cells), cells)


@settings(max_examples=300)
@given(
    st.lists(st.text("0159.,eE+- NAé_%", max_size=7), min_size=1, max_size=4),
    st.sampled_from(".,"),
    st.integers(1, 2),
)
def test_every_cell_is_read_as_the_grammar_says(tmp_path_factory, cells, decimal, row):
    """The odd cells of the middle row are read apart, and those of other rows go to pandas first."""
    rows = [[f"1{decimal}5"] * len(cells)] * 5
    rows[row] = cells
    expected = [[to_number(cell, decimal) for cell in each] for each in rows]
    if None in expected[row]:
        with pytest.raises(hd.InputError, match=f"line {row + 2}, column {expected[row].index(None) + 2}"):
            read(tmp_path_factory.getbasetemp(), rows, decimal)
    else:
        np.testing.assert_array_equal(read(tmp_path_factory.getbasetemp(), rows, decimal), expected)


@pytest.mark.parametrize("word", ["-nan", "NAB", "1_0", "0x10", "1d5", "\u0661"])
def test_what_other_parsers_take_for_a_number_is_a_word(tmp_path, word):
    with pytest.raises(hd.InputError, match="line 3, column 2"):
        read(tmp_path, [["1.5", "2"], [word, "2"], ["NA", "2"], ["2.5", "2"]])
