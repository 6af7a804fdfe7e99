import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import cases, load, make_data
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from connsel.baselines.svr import ScaledSVR


@pytest.mark.parametrize(**cases("baselines"))
def test_predictions_are_e1071s(case):
    X, y, X_new = load(case)
    tolerance = 1e-3 * y.std()  # where libsvm stops
    assert_allclose(
        ScaledSVR().fit(X, y).predict(X_new), case["svm"]["predict_new"], atol=tolerance
    )
    left_out = cross_val_predict(ScaledSVR(), X, y, cv=LeaveOneOut())
    assert_allclose(left_out, case["svm"]["leave_one_out"], atol=tolerance)


def test_constants_change_nothing():
    X, y, _ = make_data(0, 30, 4, "iid", "gaussian", [0], [2])
    padded = np.insert(X, 1, 0.1, axis=1)
    assert_allclose(ScaledSVR().fit(padded, y).predict(padded), ScaledSVR().fit(X, y).predict(X))
    assert_allclose(ScaledSVR().fit(X, np.full(30, 0.1)).predict(X), 0.1)
    assert y.min() < ScaledSVR().fit(X * 0, y).predict(X)[0] < y.max()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(ScaledSVR())
