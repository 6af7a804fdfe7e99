"""The t-test, mRMR, recursive elimination and node averages, each before an SVM."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from connsel.baselines import MRMRSVM, RFESVM, NodeAverageSVM, TTestSVM
from connsel.core.edges import edge_names, to_edges

SVM = SVC(kernel="linear", tol=1e-8, class_weight="balanced")


def cohort(seed, n=30, p=60):
    y = (np.arange(n) % 3 == 0).astype(int)
    X = np.random.default_rng(seed).normal(size=(n, p))
    X[:, :4] += y[:, None]
    return X, y


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_t_test_equals_scikit_learn(seed, k):
    X, y = cohort(seed)
    oracle = make_pipeline(StandardScaler(), SelectKBest(k=k), SVM).fit(X, y)
    model = TTestSVM(k).fit(X, y)
    np.testing.assert_array_equal(model.get_support(), oracle[1].get_support())
    weights = (model.coef_ * X.std(axis=0))[model.get_support()]
    np.testing.assert_allclose(weights, oracle[2].coef_[0], atol=1e-3)


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_each_mrmr_pick_has_the_greatest_merit(seed):
    X, y = cohort(seed, p=16)
    rows = scale(X).T.copy()
    levels = np.digitize(rows, [-0.5, 0.5])
    picks = MRMRSVM(8).picker(rows)(y)
    relevance = np.array([mutual_info_score(row, y) for row in levels])
    shared = np.array([[mutual_info_score(row, levels[j]) for j in picks] for row in levels])
    for k, pick in enumerate(picks):
        merit = relevance - shared[:, :k].sum(axis=1) / max(k, 1)
        merit[picks[:k]] = -np.inf
        assert merit[pick] == pytest.approx(merit.max())


@pytest.mark.parametrize("seed", range(3))
def test_elimination_equals_the_plain_loop(seed):
    X, y = cohort(seed)
    kept = np.arange(60)
    for size in [54, 48, 43, 38, 34, 30, 27, 24, 21, 20]:
        weights = SVM.fit(scale(X)[:, kept], y).coef_[0]
        kept = kept[np.argsort(weights**2)[-size:]]
    assert set(RFESVM(20).fit(X, y).get_support(indices=True)) == set(kept)


@pytest.mark.parametrize("method", [TTestSVM, MRMRSVM, RFESVM])
def test_length_of_the_list(method):
    X, y = cohort(0, p=400)
    assert method().fit(X, y).get_support().sum() == 300
    assert method().fit(X[:, :50], y).get_support().all()
    for bad in (0, 0.5, "all"):
        with pytest.raises(ValueError, match="n_features must be a whole number"):
            method(bad).fit(X, y)


@pytest.mark.parametrize("diagonal", [False, True])
def test_node_averages_from_a_stack_or_named_edges(diagonal):
    X, y = cohort(0, p=64)
    stack = X.reshape(-1, 8, 8) + X.reshape(-1, 8, 8).swapaxes(1, 2)
    sums = stack.sum(axis=2) - (not diagonal) * stack.diagonal(axis1=1, axis2=2)
    expected = make_pipeline(StandardScaler(), SVM).fit(sums, y).decision_function(sums)
    named = pd.DataFrame(to_edges(stack, diagonal), columns=edge_names("abcdefgh", diagonal))
    for model, data in [(NodeAverageSVM(diagonal=diagonal), stack), (NodeAverageSVM(), named)]:
        np.testing.assert_allclose(model.fit(data, y).decision_function(data), expected, atol=1e-3)


def test_node_averages_need_a_connectome():
    with pytest.raises(ValueError, match="not the edges of a connectome"):
        NodeAverageSVM().fit(*cohort(0, p=7))
