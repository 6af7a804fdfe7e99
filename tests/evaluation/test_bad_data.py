"""Rare classes, rare edges, failed scans and slips. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from statsmodels.api import OLS, add_constant

import connsel as cs
from connsel import baselines
from connsel.core.basis import Terms
from connsel.core.clipping import ClipExtremes
from connsel.core.svm import linear_svm
from connsel.data.tables.columns import typed
from connsel.evaluation.familywise import studentised
from connsel.report.methods import methods_text

QUICK = {"permutations": 0, "n_jobs": 1, "repeats": 1}
RIDGE, RIDGE_CLASSES = cs.DenseRidgeRegressor(), cs.DenseRidgeClassifier()


@pytest.mark.parametrize(
    "model",
    [
        cs.NetworkClassifier(list("aabbcc")),
        cs.SISClassifier(),
        cs.CPMClassifier(),
        cs.AutoClassifier(list("aabbcc")),
        RIDGE_CLASSES,
        baselines.TTestSVM(4),
        baselines.RFESVM(4),
        baselines.NodeAverageSVM(),
        baselines.SparseLogistic(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_rare_class_is_predicted_about_as_often_as_the_common_one(model):
    y, X = np.arange(400) < 60, np.random.default_rng(0).normal(size=(400, 15))
    X[:, 1:5] += 0.6 * y[:, None]
    scores = cs.evaluate(model, X, y, cv=4, **QUICK).scores
    assert min(scores["sensitivity"], scores["specificity"]) > 0.5


@given(st.integers(0, 10_000), st.integers(3, 20), st.sampled_from([3, 50]))
def test_the_balanced_svm_is_scikit_learns(seed, n_cases, width):
    rng, codes = np.random.default_rng(seed), (np.arange(40) < n_cases).astype(int)
    Z = rng.normal(size=(40, width)) + 0.3 * codes[:, None]
    oracle = SVC(kernel="linear", class_weight="balanced", tol=1e-9).fit(Z, codes)
    assert np.allclose(linear_svm(Z, codes, balanced=True)[0], oracle.coef_[0], atol=1e-3)


@pytest.mark.parametrize("model", [RIDGE, LinearRegression()])
def test_a_rare_edge_cannot_wreck_a_score_or_a_prediction(model):
    rng = np.random.default_rng(0)
    X = np.c_[rng.poisson(20, (100, 10)), np.zeros(100)]
    y = (X[:, 0] - 20) / 4.5 + rng.normal(size=100)
    X[:2, -1] = 1, 300
    result = cs.evaluate(model, X, y, **QUICK)
    assert (
        result.scores["q2"] > 0.2 > 0 > cs.evaluate(model, X, y, clip=False, **QUICK).scores["q2"]
    )
    stored = cs.evaluate(model, np.delete(X, 1, 0), np.delete(y, 1), **QUICK).model
    assert abs(stored.predict(X[[1]])["predicted"].item()) < 5


def test_a_failed_scan_is_clipped_and_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(2.5, 0.12, (100, 68)), [f"p{k}" for k in range(100)])
    y = (X[0] - 2.5) / 0.15 + rng.normal(size=100)
    clean = cs.evaluate(cs.SISRegressor(), X, y, **QUICK)
    X.loc["p7"] /= 2
    result = cs.evaluate(cs.SISRegressor(), X, y, **QUICK)
    assert result.scores["q2"] > clean.scores["q2"] - 0.08 and not clean.remarks
    assert "The scans of p7 have many extreme values" in result.summary()[1]
    with pytest.warns(UserWarning, match="scans of p7"):
        clean.model.predict(X)


@given(arrays(float, (25, 3), elements=st.floats(-1e6, 1e6) | st.sampled_from([0.0, 1.0, np.nan])))
def test_clipping_keeps_the_order_the_gaps_and_the_median(X):
    nothing = Terms(X[:, :0], 0)
    clipped = ClipExtremes().fit(X, nothing).transform(X.copy(), nothing)
    assert np.array_equal(np.isnan(X), np.isnan(clipped))
    for before, after in zip(X.T, clipped.T, strict=True):
        before, after = before[~np.isnan(before)], after[~np.isnan(before)]
        assert (np.diff(after[np.argsort(before)]) >= 0).all() and set(after) <= set(before)
        assert len(before) == 0 or np.median(before) == np.median(after)


@pytest.mark.parametrize("slip", [1050.0, -99.0])
def test_a_mistyped_outcome_is_refused_by_name_unless_it_is_confirmed(slip):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 5)), [f"p{k}" for k in range(60)])
    iq = (100 + 15 * X[0]).rename("iq").mask(X.index == "p9", slip)
    with pytest.raises(ValueError, match=f'iq is {slip:g} for subject p9.*outliers="keep"'):
        cs.evaluate(RIDGE, X, iq, **QUICK)
    assert cs.evaluate(RIDGE, X, iq, outliers="keep", **QUICK).n_subjects == 60
    assert "for subject p9" in cs.evaluate(RIDGE, X, X[1], confounds=iq, **QUICK).summary()[1]


def test_skewed_and_mostly_zero_outcomes_are_not_slips():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    for y in (rng.exponential(size=100), rng.poisson(0.2, 100), np.r_[np.zeros(98), 3, 5]):
        assert cs.evaluate(RIDGE, X, y, cv=2, **QUICK).n_subjects == 100


@pytest.mark.parametrize("filler", [0, np.nan])
def test_an_empty_scan_is_left_out(filler):
    X = np.random.default_rng(0).random((40, 30))
    X[[3, 8]] = filler
    result = cs.evaluate(RIDGE_CLASSES, X, np.arange(40) % 2, **QUICK)
    assert result.excluded.to_numpy().tolist() == [["3", "an empty scan"], ["8", "an empty scan"]]


def test_the_outcome_among_the_features_is_refused():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["insula", "Age"])
    with pytest.raises(ValueError, match="outcome Age among its features"):
        cs.evaluate(RIDGE, X, X["Age"].rename("age"), **QUICK)


def test_case_is_kept_in_memory_and_where_it_carries_meaning():
    X, y = np.random.default_rng(0).normal(size=(30, 4)), ["ASD", "asd", "TD"] * 10
    result = cs.evaluate(RIDGE_CLASSES, X, y, cv=2, **QUICK)
    assert len(result.settings["classes"]) == 3 and "ASD, asd of y" in result.summary()[1]
    columns = [["AA", "Aa", "aa", "n/a"], ["A/A", "A/a", "a/a"], ["A", "a"], ["m", "M", "F", "f "]]
    assert [typed(pd.Series(column)).nunique() for column in columns] == [3, 3, 2, 2]


def test_patients_who_only_vary_more_give_no_finding():
    y, found = np.arange(100) < 20, []
    for seed in range(40):
        X = np.random.default_rng(seed).normal(size=(100, 200)) * (1 + 0.5 * y[:, None])
        result = cs.evaluate(RIDGE_CLASSES, X, y, cv=2, **QUICK | {"permutations": 19})
        found.append(result.selection["p_familywise"].min() <= 0.05)
    assert np.mean(found) <= 0.15


def test_a_findings_sign_is_that_of_its_association_and_not_of_its_weight():
    shared, own, noise = np.random.default_rng(0).normal(size=(3, 300))
    X = pd.DataFrame({"a": shared, "b": shared + 0.5 * own})
    result = cs.evaluate(
        RIDGE, X, 2 * X["a"] - X["b"] + 0.3 * noise, **QUICK | {"permutations": 19}
    )
    row = result.selection.set_index("name").loc["b"]
    assert (row["p_familywise"], row["sign"], row["model_sign"]) == (0.05, 1, -1)


def test_a_model_that_selects_nothing_does_not_claim_certainty():
    X, y = np.split(np.random.default_rng(0).normal(size=(100, 51)), [50], axis=1)
    result = cs.evaluate(cs.CPMRegressor(1e-9), X, y.ravel(), **QUICK)
    assert result.interval[0] < -0.1 and result.interval[1] > 0.1


@pytest.mark.parametrize("cv", [10, "loo"])
def test_compare_does_not_tell_equal_models_apart(cv):
    models = {"first": cs.SISClassifier(keep=[0]), "second": cs.DenseRidgeClassifier()}
    X = np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(ValueError, match="kept columns"):
        cs.compare(models, X, np.arange(40) % 2, cv=cv, **QUICK)

    class OneColumn(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X[:, [self.random_state]], y)

        def decision_function(self, X):
            return super().decision_function(X[:, [self.random_state]])

    y, models = np.arange(40) % 2, {k: OneColumn(random_state=k) for k in (0, 1)}
    cohorts = np.random.default_rng(0).normal(size=(20, 40, 2)) + 0.7 * y[:, None]
    p = [cs.compare(models, X, y, cv=cv, n_jobs=1)["p_difference"][1] for X in cohorts]
    assert np.mean(np.less(p, 0.05)) <= 0.1 and np.min(p) < 0.4


def test_pairwise_scores_and_a_partial_split():
    y = np.arange(240) % 3
    X = np.random.default_rng(0).normal(size=(240, 3)) + 4 * np.eye(3)[y]
    cv = PredefinedSplit(np.where(np.arange(240) < 40, 0, -1))
    result = cs.evaluate(SVC(decision_function_shape="ovo"), X, y, cv=cv, **QUICK)
    assert result.scores["auc"] > 0.98 and result.summary()[1].startswith("In 40 subjects")
    assert "240 subjects, of whom 40 were tested" in methods_text(result)[0]


def test_a_tree_cannot_diagnose_by_the_gaps():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 5))
    X[rng.random(400) < 0.7 * y, :3] = np.nan
    result = cs.evaluate(DecisionTreeClassifier(max_depth=3), X, y, **QUICK)
    assert result.scores["auc"] < 0.58 and "values drawn from" in " ".join(result.notes)


def test_a_wider_spread_of_skewed_features_is_no_finding():
    y, found = np.arange(100) < 20, 0
    for rng in map(np.random.default_rng, range(60)):
        X = (rng.exponential(size=(100, 200)) - 1) * np.where(y, 2, 1)[:, None]
        result = cs.evaluate(RIDGE_CLASSES, X, y, cv=2, **QUICK | {"permutations": 19})
        found += (result.selection["p_familywise"] <= 0.05).any()
    assert found <= 8


def test_a_strong_feature_survives_correction_in_nineteen_subjects():
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(19, 300))
        y = 4 * X[:, 0] + rng.normal(size=19)
        result = cs.evaluate(cs.SISRegressor(), X, y, cv=3, **QUICK | {"permutations": 99})
        assert result.selection.query("p_familywise <= 0.05")["name"].tolist() == ["x0"]


@given(st.integers(0, 10_000), st.integers(8, 60))
def test_a_numeric_outcomes_statistic_is_whites_t(seed, n):
    rng = np.random.default_rng(seed)
    u = rng.normal(size=n)
    z = u + rng.normal(size=n) * np.exp(u / 2)
    expected = OLS(z, add_constant(u)).fit(cov_type="HC0").tvalues[1]
    u, z = u - u.mean(), z - z.mean()
    outcomes = u[None] / np.linalg.norm(u)
    found = studentised(z[None], outcomes, outcomes**2, numeric=True)
    assert found.item() == pytest.approx(expected, rel=1e-5)
