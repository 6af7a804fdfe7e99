import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import recall_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import StandardScaler, scale

from connsel import DenseRidgeClassifier, DenseRidgeRegressor
from connsel.core.ridge import PENALTIES


def cohort(n, p):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n, 3))
    X = factors @ rng.normal(size=(3, p)) + 2 * rng.normal(size=(n, p))
    return X * rng.uniform(0.1, 10, p), factors[:, 0] + rng.normal(size=n)


@pytest.mark.parametrize("p", [5, 39, 400])
def test_equals_ridge_cv_on_standardised_features(p):
    X, y = cohort(60, p)
    Z = StandardScaler().fit(X[:40]).transform(X)
    expected = RidgeCV(p * PENALTIES).fit(Z[:40], y[:40]).predict(Z[40:])
    np.testing.assert_allclose(DenseRidgeRegressor().fit(X[:40], y[:40]).predict(X[40:]), expected)


def test_repeated_scans_are_left_out_together():
    X, y = cohort(12, 100)
    groups = np.repeat(np.arange(12), 2)
    Z, y = scale(X[groups]), y[groups]
    errors = [
        np.sum((y - cross_val_predict(Ridge(a), Z, y, groups=groups, cv=LeaveOneGroupOut())) ** 2)
        for a in 100 * PENALTIES
    ]
    expected = Ridge(100 * PENALTIES[np.argmin(errors)]).fit(Z, y).coef_
    np.testing.assert_allclose(DenseRidgeRegressor().fit(Z, y, groups).coef_, expected)
    assert not np.allclose(DenseRidgeRegressor().fit(Z, y).coef_, expected)


def test_wide_noise_is_not_interpolated():
    rng = np.random.default_rng(0)
    fits = []
    for _ in range(20):
        X, y = rng.normal(size=(30, 20)) @ rng.normal(size=(20, 600)), rng.normal(size=30)
        X += rng.normal(size=X.shape)
        fits.append(DenseRidgeRegressor().fit(X, y).score(X, y))
    assert np.median(fits) < 0.3


def test_a_rare_class_is_still_predicted():
    X, y = cohort(1100, 400)
    case = y > np.quantile(y, 0.85)
    called = DenseRidgeClassifier().fit(X[:100], case[:100]).predict(X[100:])
    assert recall_score(case[100:], called, average=None).min() > 0.5
