"""The bulk parser, against Python's float."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdinfer.files.cells import to_number
from hdinfer.files.numerals import parse_numerals


def parsed(cells, decimal="."):
    out = np.empty(len(cells))
    left, texts = parse_numerals("\t".join(cells), decimal, out)
    assert texts == [cells[position] for position in left]
    return out, np.isin(np.arange(len(cells)), left, invert=True)


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.6g}", "{:+.3E}", "{:.15g}"])
def test_numerals_equal_float_to_the_last_bit(style):
    rng = np.random.default_rng(0)
    cells = [
        style.format(x) for x in (rng.standard_normal(20_000) * 10 ** rng.uniform(-70, 70, 20_000)).tolist()
    ]
    values, taken = parsed(cells)
    assert taken.mean() > 0.99
    np.testing.assert_array_equal(values[taken], np.array(cells, float)[taken])


def test_ties_and_extremes_are_handed_back():
    cells = [
        "9007199254740993",
        "1e23",
        "4503599627370496.5",
        "1e400",
        "1e-320",
        "18446744073709551616",
        "1e00005",
    ]
    assert not parsed(cells)[1].any()


@settings(max_examples=300)
@given(st.lists(st.text("0159.,eE+- NAé", max_size=7), min_size=1, max_size=20), st.sampled_from(".,"))
def test_it_takes_nothing_that_the_cell_grammar_reads_otherwise(cells, decimal):
    values, taken = parsed(cells, decimal)
    for position in np.flatnonzero(taken):
        np.testing.assert_equal(values[position], to_number(cells[position], decimal))
