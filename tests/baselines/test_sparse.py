"""The penalised logistic regressions, their solver and Ward's tree."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from connsel.baselines import GroupSparseLogistic, SparseLogistic, TreeSparseLogistic
from connsel.baselines.proximal import Forest, largest_penalty, logistic_path, separate_groups
from connsel.baselines.ward import ward_tree
from connsel.core.splits import deal_folds
from connsel.network.hyperedges import group_edges


def cohort(seed, n=50, p=45):
    y = (np.arange(n) % 3 == 0).astype(int)
    X = np.random.default_rng(seed).normal(size=(n, p))
    X[:, 1:5] += 1.2 * y[:, None]
    return scale(X), y, 0.5 / np.bincount(y)[y]


def descendants(parent):
    """Whether each node (column) lies under each node (row), itself included."""
    under = np.eye(len(parent), dtype=bool)
    for node in range(len(parent) - 1):
        under[parent[node]] |= under[node]
    return under


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0.05, 0.9))
def test_group_lasso_meets_its_optimality_conditions(seed, size, share):
    Z, y, v = cohort(seed)
    labels, rows = np.arange(45) // size, Z.T.copy()
    forest = separate_groups(labels)
    penalty = share * largest_penalty(rows, y, v, forest)
    [(w, b, _)] = logistic_path(rows, y.astype(float), v, forest, [penalty], 1e-6)
    error = v * (expit(Z @ w + b) - y)
    assert w.any() and abs(error.sum()) < 1e-5
    for group in np.equal.outer(np.unique(labels), labels):
        pull = -(error @ Z[:, group]) / (penalty * np.sqrt(group.sum()))
        if w[group].any():
            np.testing.assert_allclose(pull, w[group] / np.linalg.norm(w[group]), atol=1e-4)
        else:
            assert np.linalg.norm(pull) <= 1 + 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_tree_lasso_reaches_the_minimum_of_a_general_optimiser(seed):
    Z, y, v = cohort(seed, p=10)
    means, parent, _ = ward_tree(Z.T.copy())
    under = descendants(parent)
    forest = Forest(np.arange(19), parent, 1.5 ** (under.sum(axis=0) - 1))
    penalty = 0.2 * largest_penalty(means, y, v, forest)

    def objective(x, smoothing=0):
        loss = v @ np.logaddexp(0, (1 - 2 * y) * (x[1:] @ means + x[0]))
        return loss + penalty * forest.weight @ np.sqrt(under @ x[1:] ** 2 + smoothing)

    [(w, b, _)] = logistic_path(means, y.astype(float), v, forest, [penalty], 1e-6)
    oracle = minimize(objective, np.zeros(20), args=1e-10).x
    assert 0 < np.count_nonzero(w) < 19
    assert objective(np.append(b, w)) <= objective(oracle) + 1e-9
    np.testing.assert_allclose(np.append(b, w), oracle, atol=5e-3)


@pytest.mark.parametrize("groups", [None, np.arange(50) // 2])
def test_tuned_lasso_equals_the_same_search_in_scikit_learn(groups):
    Z, y, v = cohort(0)
    penalties = np.abs((v * (y - 0.5)) @ Z).max() * np.geomspace(0.9, 0.05, 10)

    def fit(train, penalty):
        return LogisticRegression(
            C=1 / (penalty * train.sum()),
            l1_ratio=1,
            solver="saga",
            class_weight="balanced",
            tol=1e-6,
            max_iter=10_000,
            random_state=0,
        ).fit(Z[train], y[train])

    def loss(test, penalty):
        chances = fit(~test, penalty).predict_proba(Z[test])
        return log_loss(y[test], chances, sample_weight=v[test], normalize=False)

    folds = deal_folds(50, 5, y, groups)
    best = min(penalties, key=lambda penalty: sum(loss(folds == k, penalty) for k in range(5)))
    expected = fit(np.ones(50, bool), best).coef_[0]
    assert np.count_nonzero(expected) > 2
    np.testing.assert_allclose(SparseLogistic().fit(Z, y, groups).coef_, expected, atol=5e-3)


def test_hyperedges_enter_whole():
    Z, y, _ = cohort(0)
    clusters = list("aabbccddee")
    kept = GroupSparseLogistic(clusters).fit(Z, y).get_support()
    hyperedge = group_edges(clusters).of_column
    assert kept[1:5].all() and not kept.all()
    np.testing.assert_array_equal(kept, np.isin(hyperedge, hyperedge[kept]))


def test_the_tree_spreads_weight_over_correlated_features():
    Z, y, _ = cohort(0, n=120)
    Z[:, 1:5] = Z[:, [1]] + 0.2 * Z[:, 1:5]
    coef = TreeSparseLogistic().fit(Z, y).coef_
    assert set(np.argsort(coef)[-4:]) == {1, 2, 3, 4}
    assert coef[1:5].min() > SparseLogistic().fit(Z, y).coef_[1:5].min()


@given(st.integers(0, 10**6), st.integers(2, 60))
def test_ward_makes_the_clusters_of_scipy(seed, p):
    rows = np.random.default_rng(seed).normal(size=(p, 7))
    means, parent, sizes = ward_tree(rows)
    leaves = descendants(parent)[:, :p]
    expected = {frozenset(node.pre_order()) for node in to_tree(linkage(rows, "ward"), True)[1]}
    assert {frozenset(np.flatnonzero(row)) for row in leaves} == expected
    np.testing.assert_allclose(means, leaves @ rows / sizes[:, None], atol=1e-12)


def test_ward_merges_copies_first():
    copy_of = np.arange(60) % 3
    _, parent, _ = ward_tree(np.random.default_rng(0).normal(size=(3, 7))[copy_of])
    clusters = descendants(parent)[:, :60].tolist()
    assert all((copy_of == k).tolist() in clusters for k in range(3))
