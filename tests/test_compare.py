import subprocess
import sys

import pandas as pd
import pytest

import hdinfer as hd


def test_the_registry_loads_no_numerics():
    code = "import sys, hdinfer.methods; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_method_gives_what_it_gives_alone(base_case):
    compared = hd.compare(
        *base_case, methods={"mnr": {"errors": "classical"}, "ridge_projection": {}}, level=0.9
    )
    alone = {
        "mnr": hd.mnr(*base_case, errors="classical", level=0.9).table,
        "ridge_projection": hd.ridge_projection(*base_case, level=0.9).table,
    }
    for name, table in alone.items():
        pd.testing.assert_frame_equal(compared.table.filter(regex=f"^{name}_"), table.add_prefix(f"{name}_"))
    assert compared.table["found_by"].tolist() == sum(t["p_holm"] <= 0.05 for t in alone.values()).tolist()
    assert "g1" in compared.ranked().index[:2]
    assert compared.ranked()["found_by"].is_monotonic_decreasing
    assert "ridge_projection" in repr(compared)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "empty"),
        ({"methods": ["mnr", "pc"]}, "cannot be 'pc'"),
        ({"methods": {"mnr": {"splits": 3}}}, "mnr has no option splits"),
        ({"methods": {"mnr": {"level": 0.9}}}, "the same for every method"),
        (
            {"methods": ["ridge_projection"], "clusters": list(range(10)) * 5},
            "^ridge_projection assumes independent",
        ),
    ],
)
def test_bad_requests_are_refused(base_case, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.compare(*base_case, **options)
