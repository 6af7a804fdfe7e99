"""What every baseline of the first paper, CPM and ridge must do, whatever its method."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import check_estimator

from connsel import baselines
from connsel.core.edges import count_nodes

CLUSTERS = np.arange(10) // 2
MODELS = [
    baselines.CPMClassifier(),
    baselines.CPMRegressor(),
    baselines.DenseRidgeClassifier(),
    baselines.DenseRidgeRegressor(),
    baselines.TTestSVM(8),
    baselines.MRMRSVM(8),
    baselines.RFESVM(8),
    baselines.SparseLogistic(),
    baselines.GroupSparseLogistic(CLUSTERS),
    baselines.TreeSparseLogistic(),
    baselines.NodeAverageSVM(),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def cohort(n_classes=2, n=60):
    rng = np.random.default_rng(0)
    y = np.arange(n) % n_classes
    X = rng.normal(size=(n, 45))
    X[:, 10:16] += 2.5 * np.repeat(np.eye(3)[y], 2, axis=1)
    return X, y


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


class PaddedNodeAverage(baselines.NodeAverageSVM):
    """scikit-learn's checks use any width; empty edges bring it up to a connectome's."""

    def prepare(self, X, features=None, groups=None):
        while not count_nodes(X.shape[1]):
            X = np.pad(X, [(0, 0), (0, 1)])
        return super().prepare(X)


@each([*MODELS[:8], baselines.GroupSparseLogistic(), MODELS[9], PaddedNodeAverage()])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@each(MODELS)
def test_constant_columns_get_no_weight(model):
    X, y = cohort()
    X[:, [0, 20]] = [0, 7.1]
    coef = clone(model).fit(X, y).coef_
    assert coef.any() and not coef[[0, 20]].any()


@each(MODELS)
def test_nothing_varies(model):
    X, y = cohort()
    fitted = clone(model).fit(np.ones_like(X), y)
    assert not fitted.coef_.any()
    assert np.ptp(scores(fitted, X)) == 0


@each(MODELS)
def test_unit_precision_and_layout_do_not_matter(model):
    X, y = cohort()
    expected = scores(clone(model).fit(X, y), X)
    for other in (1e-6 * X + 3, np.asfortranarray(X), X.astype(np.float32)):
        np.testing.assert_allclose(scores(clone(model).fit(other, y), other), expected, atol=0.02)


@each(MODELS)
def test_a_solver_remembers_nothing(model):
    X, y = cohort()
    solve = model.prepare(X).fit
    solve(np.random.default_rng(1).permutation(y))
    np.testing.assert_allclose(solve(y).scores(X), scores(clone(model).fit(X, y), X))


@each([model for model in MODELS if is_classifier(model)])
def test_three_named_classes(model):
    X, y = cohort(3, n=180)
    labels = np.array(["c", "a", "b"])[y]
    fitted = clone(model).fit(X[:90], labels[:90])
    assert fitted.coef_.shape == (3, 45)
    assert fitted.score(X[90:], labels[90:]) > 0.6


@each(MODELS)
def test_groups_that_hold_one_class_each(model):
    X, y = cohort()
    assert np.isfinite(scores(clone(model).fit(X, y, groups=y), X)).all()


@pytest.mark.parametrize("name", baselines.__all__)
def test_every_listed_name_loads(name):
    assert getattr(baselines, name).__name__.endswith(name)
