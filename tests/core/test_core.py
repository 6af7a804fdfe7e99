import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.connectome import sym_matrix_to_vec
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from connsel.core.adapters import ModelFit
from connsel.core.edges import edge_names, fold_matrix, node_names, to_edges, to_matrix
from connsel.core.kernels import moments
from connsel.core.metrics import auc
from connsel.core.ridge import PENALTIES, RidgePath
from connsel.core.routing import fit_clone
from connsel.core.scaling import standardise
from connsel.core.splits import deal_folds
from connsel.core.svm import linear_svm

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 9), st.booleans())
def test_edges_are_in_nilearns_order_and_round_trip(seed, n_nodes, diagonal):
    matrix = np.random.default_rng(seed).normal(size=(n_nodes, n_nodes))
    matrix += matrix.T
    [row] = to_edges([matrix], diagonal)
    undo_scaling = np.where(np.eye(n_nodes), np.sqrt(2), 1)
    expected = sym_matrix_to_vec(matrix * undo_scaling, discard_diagonal=not diagonal)
    assert np.allclose(row, expected)
    assert np.array_equal(to_edges([to_matrix(row, diagonal)], diagonal)[0], row)
    nodes = [f"n{i}" for i in range(n_nodes)]
    assert node_names(edge_names(nodes, diagonal)) == (nodes, diagonal)


def test_one_triangle_is_mirrored_and_two_that_differ_are_averaged():
    matrix = np.arange(9.0).reshape(3, 3)
    assert fold_matrix(np.triu(matrix))[0].tolist() == [1, 2, 5]
    assert fold_matrix(np.where(np.tri(3), np.nan, matrix))[0].tolist() == [1, 2, 5]
    assert fold_matrix(matrix)[0].tolist() == [2, 4, 6]


def test_shuffled_edge_names_are_refused():
    with pytest.raises(ValueError, match="out of order"):
        node_names(edge_names("abcd")[::-1])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scaling_matches_scikit_learn_and_drops_constants(order, dtype):
    X = np.random.default_rng(0).normal(3, 2, size=(300, 5)).astype(dtype, order=order)
    X[:, 1] = 0.1
    scaling = standardise(X)
    assert scaling.columns.tolist() == [0, 2, 3, 4]
    assert np.allclose(scaling.rows(X).T, scale(X[:, [0, 2, 3, 4]].astype(float)), atol=1e-5)
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match="column 3"):
        moments(X)


@given(seeds, st.integers(2, 7))
def test_folds_are_stratified_or_keep_groups_whole(seed, n_folds):
    rng = np.random.default_rng(seed)
    classes, groups = rng.integers(3, size=60), rng.integers(25, size=60)
    counts = pd.crosstab(classes, deal_folds(60, n_folds, classes, seed=seed)).to_numpy()
    assert np.ptp(counts, axis=1).max() <= 1 and np.ptp(counts.sum(axis=0)) <= 1
    folds = pd.Series(deal_folds(60, n_folds, classes, groups, seed))
    assert folds.nunique() == n_folds and (folds.groupby(groups).nunique() == 1).all()


@given(seeds, st.integers(1, 60), st.sampled_from([0.1, 1.0]), st.booleans())
def test_svm_reaches_the_objective_of_libsvm(seed, width, C, sparse):
    rng = np.random.default_rng(seed)
    codes = (np.arange(40) < rng.integers(3, 21)).astype(int)
    Z = rng.normal(size=(40, width)) + rng.random() * codes[:, None]
    Z = scale(Z * (rng.random(Z.shape) < 0.1) if sparse else Z)

    def objective(w, b):
        return w @ w / 2 + C * np.maximum(0, 1 - (2 * codes - 1) * (Z @ w + b)).sum()

    ours, oracle = linear_svm(Z, codes, C), SVC(kernel="linear", C=C, tol=1e-5).fit(Z, codes)
    assert objective(*ours) <= objective(oracle.coef_[0], oracle.intercept_[0]) + 1e-4
    assert np.allclose(ours[0], oracle.coef_[0], atol=5e-3)


@pytest.mark.parametrize("width", [3, 80])
@pytest.mark.parametrize("family", [1, 4])
def test_ridge_shortcut_equals_refitting(width, family):
    rng = np.random.default_rng(0)
    Z, y, groups = scale(rng.normal(size=(21, width))), rng.normal(size=21), np.arange(21) // family
    duals, residuals = RidgePath(Z.T, groups).residuals(y[None], np.arange(len(PENALTIES)))
    for k in (6, 12, 24):
        ridge = Ridge(PENALTIES[k] * width)
        refitted = cross_val_predict(ridge, Z, y, groups=groups, cv=LeaveOneGroupOut())
        assert np.allclose(y - residuals[k], refitted)
        assert np.allclose(duals[k] @ Z, ridge.fit(Z, y).coef_)


@given(seeds)
def test_auc_matches_scikit_learn_with_ties_and_three_classes(seed):
    codes, scores = np.arange(30) % 3, np.random.default_rng(seed).integers(4, size=(30, 3))
    assert np.isclose(auc(codes, scores), roc_auc_score(np.eye(3)[codes], scores))
    assert np.isnan(auc(np.zeros(5, int), np.arange(5.0)))


@pytest.mark.parametrize(
    ("model", "linear"),
    [
        (make_pipeline(StandardScaler(), SelectKBest(k=2), LogisticRegression()), True),
        (GridSearchCV(make_pipeline(StandardScaler(), Lasso()), {"lasso__alpha": [0.1]}), True),
        (make_pipeline(PCA(), LogisticRegression()), False),
        (PoissonRegressor(), False),
        (RandomForestClassifier(3), False),
    ],
)
def test_a_model_counts_as_linear_only_if_its_rule_reproduces_it(model, linear):
    X = np.random.default_rng(0).normal(2, 3, size=(40, 4))
    fit = ModelFit(model.fit(X, (X[:, 1] > 2).astype(int)), X)
    assert (fit.rule() is not None) == linear and (not linear or 1 in fit.rule().columns)


@pytest.mark.parametrize(
    "tuner", [LassoCV(), GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=KFold(3))]
)
def test_scikit_learns_tuners_get_inner_folds_of_whole_groups(tuner):
    rng, groups = np.random.default_rng(0), np.arange(40) % 10
    pipeline = make_pipeline(StandardScaler(), tuner)
    model = fit_clone(pipeline, rng.normal(size=(40, 3)), rng.normal(size=40), groups)
    splits = list(model[-1].cv.split(None))
    assert len(splits) >= 3 and not any(set(groups[a]) & set(groups[b]) for a, b in splits)
