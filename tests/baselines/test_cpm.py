import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from connsel import CPMClassifier, CPMRegressor


def strengths(X, statistic, kept):
    return np.column_stack([X[:, kept & (sign * statistic > 0)].sum(axis=1) for sign in (1, -1)])


@given(st.integers(0, 10**6), st.integers(5, 60), st.sampled_from([0.01, 0.05, 0.5]))
def test_regressor_follows_the_recipe(seed, n, threshold):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, 200)) * rng.uniform(0.5, 3, 200), rng.normal(size=n)
    r, p = stats.pearsonr(X, y[:, None], axis=0)
    sums = strengths(X, r, p < threshold)
    model = CPMRegressor(threshold).fit(X, y)
    np.testing.assert_array_equal(model.get_support(), p < threshold)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(sums, y).predict(sums))


def test_classifier_is_a_t_test_then_a_discriminant_with_equal_priors():
    y = np.repeat([0, 1], [50, 20])
    X = np.random.default_rng(0).normal(size=(70, 1000))
    t, p = stats.ttest_ind(X[y == 1], X[y == 0])
    sums = strengths(X, t, p < 0.01)
    oracle = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(sums, y)
    ratio = CPMClassifier().fit(X, y).decision_function(X) / oracle.decision_function(sums)
    assert ratio[0] > 0
    np.testing.assert_allclose(ratio, ratio[0])


@pytest.mark.parametrize("y", [np.arange(30.0), np.full(30, 0.1)])
def test_no_edge_passes(y):
    X = np.random.default_rng(0).normal(size=(30, 5))
    model = CPMRegressor(1e-9).fit(X, y)
    assert not model.get_support().any()
    np.testing.assert_allclose(model.predict(X), y.mean())


def test_a_threshold_of_one_keeps_every_edge():
    X = np.random.default_rng(0).normal(size=(30, 5))
    assert CPMRegressor(1).fit(X, np.arange(30.0)).get_support().all()


@pytest.mark.parametrize("threshold", [0, 5, -0.1, np.nan, "0.05", None])
def test_threshold_is_a_p_value(threshold):
    with pytest.raises(ValueError, match="threshold is a p-value"):
        CPMRegressor(threshold).fit(np.eye(4), np.arange(4))
