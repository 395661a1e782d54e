"""Calibration on planted effects."""

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd


def test_calibration_matches_the_known_power_of_a_t_test():
    X = hd.simulate.features("independent", 400, 50)
    calibration = hd.calibrate(X, draws=150)
    value = calibration.table["value"]
    # Holm's bar among 50 is z = 3.29, and 80% power needs 0.84 more, in units of 1 / sqrt(400).
    assert calibration.detectable_effect == pytest.approx((3.29 + 0.84) / 20, rel=0.12)
    assert value["coverage_signal"] == pytest.approx(0.95, abs=0.03)
    assert value["fwer"] <= 0.095
    assert value["power"] == pytest.approx(calibration.effects["found"].mean())
    assert "on target" in calibration.summary()


def test_calibration_takes_any_method_and_exposes_a_bad_one():
    X = hd.simulate.features("toeplitz", 60, 40)

    def marginal(X, y, family):
        return hd.mnr(X, y, family=family, graph=np.eye(40, dtype=bool), selector=[], remainder=False)

    assert (
        "Off target: coverage_signal, coverage_null, fwer"
        in hd.calibrate(X, method=marginal, draws=30).summary()
    )
    quick, plain = (
        hd.calibrate(X, method=each, draws=5, family="cox")
        for each in ("mnr", lambda *a, **k: hd.mnr(*a, **k))
    )
    pd.testing.assert_frame_equal(quick.table, plain.table)
    assert np.isnan(hd.calibrate(X, method="ridge_projection", draws=3, signals=0).detectable_effect)
