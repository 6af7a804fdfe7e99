import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import cases, load, make_data
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from connsel.baselines.pls import NestedPLS, pls_path


@pytest.mark.parametrize(**cases("baselines"))
def test_errors_choice_and_predictions_are_rs(case):
    X, y, X_new = load(case)
    for theirs in case["pls"]:
        model = NestedPLS(scale=theirs["scale"]).fit(X, y)
        assert_allclose(model.fit_.errors * len(y), theirs["press_by_components"], rtol=1e-6)
        assert model.fit_.n_components == theirs["best_n_components"]
        assert_allclose(model.predict(X_new), theirs["predict_new"], rtol=1e-6)


@given(st.integers(0, 999), st.integers(1, 6), st.booleans())
def test_the_path_is_scikit_learns(seed, k, scale):
    X, y, _ = make_data(seed, 20, 9, "ar", "gaussian", [0], [1], 0.5, mixed_units=True)
    coef, intercept = pls_path(X, y, 6, scale)
    expected = PLSRegression(k, scale=scale).fit(X, y).predict(X)
    assert_allclose(X @ coef[k - 1] + intercept[k - 1], expected, atol=1e-6)


def test_past_the_rank_the_path_stays_at_least_squares():
    X, y, _ = make_data(0, 30, 3, "iid", "gaussian", [0], [1])
    X = np.column_stack([X, X, np.full(30, 0.1)])
    coef, intercept = pls_path(X, y, 7, False)
    assert_allclose(X @ coef[-1] + intercept[-1], LinearRegression().fit(X, y).predict(X))
    assert_allclose(NestedPLS().fit(X, np.full(30, 0.1)).predict(X), 0.1)


def test_twins_stay_in_one_inner_fold():
    X, y, _ = make_data(0, 15, 100, "iid", "gaussian", [], [])
    twice = np.tile(np.arange(15), 2)
    errors = NestedPLS().fit(X[twice], y[twice], twice).fit_.errors
    assert_allclose(errors[:13], NestedPLS().fit(X, y).fit_.errors, rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(NestedPLS(cv=3))
