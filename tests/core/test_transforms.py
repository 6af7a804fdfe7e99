import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import connsel as cs
from connsel.core.edges import to_edges

CHAINS = [
    ("counts", [cs.SquareRoot()]),
    ("counts", [cs.PrevalenceThreshold(0.9), cs.Log(), cs.Clip()]),
    ("correlations", [cs.FisherZ()]),
    ("correlations", [cs.Clip(), cs.MatrixLog(0.1)]),
]


@pytest.mark.parametrize("step", [cs.SquareRoot(), cs.Log(), cs.Clip(), cs.PrevalenceThreshold()])
def test_scikit_learn_checks(step):
    assert sum(each["status"] == "passed" for each in check_estimator(step, on_skip=None)) > 30


@given(st.integers(0, 999), st.integers(2, 9), st.floats(0.01, 0.99))
def test_the_matrix_logarithm_is_scipys(seed, nodes, shrinkage):
    R = np.corrcoef(np.random.default_rng(seed).normal(size=(nodes, 6)))
    expected = to_edges([logm((1 - shrinkage) * R + shrinkage * np.eye(nodes))])
    np.testing.assert_allclose(cs.MatrixLog(shrinkage).fit_transform([R]), expected, atol=1e-8)
    z = np.arctanh(to_edges([R]))
    np.testing.assert_allclose(cs.MatrixLog(shrinkage, True).fit_transform(z), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("step", "X", "message"),
    [
        (cs.FisherZ(), np.full((3, 6), 40.0), "needs correlations"),
        (cs.MatrixLog(), np.full((3, 6), 1.5), "fisher=True"),
        (cs.MatrixLog(), np.zeros((3, 7)), "one connectome"),
        (cs.MatrixLog(), np.full((3, 6), np.nan), "NaN"),
        (cs.MatrixLog(0), np.zeros((3, 6)), "shrinkage"),
        (cs.PrevalenceThreshold(50), np.zeros((3, 6)), "between 0 and 1"),
    ],
)
def test_data_that_do_not_suit_are_refused(step, X, message):
    with pytest.raises(ValueError, match=message):
        step.fit_transform(X)


@pytest.mark.parametrize(("weights", "steps"), CHAINS)
@pytest.mark.parametrize("last", ["network", "auto", "logistic"])
def test_folds_names_and_the_stored_model_agree_with_scikit_learn(weights, steps, last, tmp_path):
    cohort, _ = cs.simulate_connectomes(70, 12, 4, weights)
    X, y, new = cohort.X[:60], cohort.column("diagnosis")[:60], cohort.X[60:]
    final = {
        "network": cs.NetworkClassifier(cohort.regions["cluster"]),
        "auto": cs.AutoClassifier(),
        "logistic": LogisticRegression(),
    }[last]
    model, before = make_pipeline(*steps, final), X.copy()
    options = {"cv": KFold(3), "permutations": 0, "clip": last == "auto", "positive": "control"}
    result = cs.evaluate(model, X, y, **options)
    expected = cross_val_predict(model, X, y, cv=KFold(3), method="decision_function")
    np.testing.assert_allclose(result.predictions["score"], expected, atol=1e-5)
    assert last == "network" or set(result.selection["name"]) <= set(X.columns)
    result.save(tmp_path)
    stored = cs.Result.load(tmp_path).model.predict(new.iloc[:, ::-1])
    np.testing.assert_allclose(stored["score"], model.fit(X, y).decision_function(new), atol=1e-5)
    pd.testing.assert_frame_equal(X, before)


def test_a_search_over_a_transform_keeps_the_findings_names():
    cohort, _ = cs.simulate_connectomes(40, 12, 4, "correlations")
    pipeline = make_pipeline(cs.MatrixLog(), cs.NetworkClassifier(cohort.regions["cluster"]))
    search = GridSearchCV(pipeline, {"matrixlog__shrinkage": [0.1, 0.5]}, cv=2)
    result = cs.evaluate(search, cohort, "diagnosis", cv=2, permutations=0)
    assert set(result.selection["kind"]) == {"hyperedge"} and result.model is None


def test_evaluate_fills_the_gaps_that_the_matrix_logarithm_cannot_take():
    cohort, _ = cs.simulate_connectomes(80, 12, 4, "correlations", "none")
    X, y = cohort.X.copy(), cohort.column("diagnosis")
    X.loc[y == "case", X.columns[::3]] = np.nan
    model = make_pipeline(cs.MatrixLog(), cs.DenseRidgeClassifier())
    result = cs.evaluate(model, X, y, permutations=0)
    assert result.scores["auc"] < 0.65 and result.model.predict(X)["score"].notna().all()
