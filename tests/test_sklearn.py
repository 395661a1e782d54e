import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import hdinfer as hd
from hdinfer.sklearn import InferenceSelector, MNRClassifier, MNRRegressor

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


@parametrize_with_checks([InferenceSelector(), MNRRegressor(n_jobs=1), MNRClassifier(n_jobs=1)])
def test_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_keeps_the_true_features_by_name_and_predicts_with_them(base_case):
    X, y = base_case
    selector = InferenceSelector().set_output(transform="pandas").fit(X, y)
    assert selector.transform(X).columns.tolist() == ["g1", "g10", "g20"]
    np.testing.assert_allclose(selector.pvalues_, hd.mnr(X, y).table["p_value"])
    assert cross_val_score(make_pipeline(InferenceSelector(), LinearRegression()), X, y).mean() > 0.4


def test_the_estimators_predict_as_the_fit_does(base_case):
    X, y = base_case
    np.testing.assert_allclose(MNRRegressor().fit(X, y).predict(X), hd.mnr(X, y).predict(X))
    np.testing.assert_allclose(
        MNRClassifier().fit(X, y > 0).predict_proba(X)[:, 1], hd.mnr(X, y > 0).predict(X)
    )


def test_signals_keep_the_twins_that_single_tests_lose(base_case):
    X, y = base_case[0].assign(g30=base_case[0].g1), base_case[1]
    assert {"g1", "g30"} <= set(InferenceSelector().fit(X, y).get_feature_names_out())
    assert list(InferenceSelector(control="holm").fit(X, y).get_feature_names_out()) == ["g10", "g20"]


def test_covariates_go_by_position(base_case):
    X, y = base_case
    covariates = X[["g1"]].set_axis(range(50, 0, -1))
    selector = InferenceSelector().fit(X.drop(columns="g1"), y, covariates=covariates)
    expected = hd.mnr(X.drop(columns="g1"), y, covariates=X[["g1"]]).table["p_value"]
    np.testing.assert_allclose(selector.pvalues_, expected)


def test_a_structured_outcome_is_survival():
    X, (time, event), *_ = hd.simulate.study("ar2-cox", p=30)
    y = np.rec.fromarrays([event.astype(bool), time], names="dead,days")
    selector = InferenceSelector().fit(X, y)
    assert selector.result_.family == "cox"
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


def test_several_classes_are_not_taken_for_numbers(base_case):
    with pytest.raises(hd.InputError, match="two classes"):
        InferenceSelector().fit(base_case[0], np.resize(["a", "b", "c"], 50))


@pytest.mark.parametrize("setting", [{"method": "pc"}, {"control": "x"}, {"alpha": 2}, {"options": {"z": 1}}])
def test_bad_settings_are_refused_at_fit(base_case, setting):
    with pytest.raises(hd.InputError):
        InferenceSelector(**setting).fit(*base_case)
