"""Folds that ignore the labels, their repeats, and the AUC that goes with them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, RepeatedStratifiedKFold, cross_val_score

import connsel as cs
from connsel.evaluation.folds import default_repeats, make_scheme
from connsel.evaluation.permutation import permuted_outcomes
from connsel.evaluation.study import make_study

QUICK = {"permutations": 0, "n_jobs": 1}


def cohort(n=60, n_cases=25, effect=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) < n_cases).astype(int)
    return rng.normal(size=(n, 10)) + effect * y[:, None] * (np.arange(10) < 3), y


@given(st.integers(0, 10_000), st.booleans())
def test_folds_ignore_the_outcome_and_are_balanced_by_site(seed, grouped):
    (X, y), sites = cohort(seed=seed), np.arange(60) // 20
    options = {"sites": sites, "groups": np.arange(60) // 2 if grouped else None}
    one, other = (make_scheme(make_study(X, v, True, **options), 5, 2, seed) for v in (y, y[::-1]))
    for a, b in zip(one.repeats, other.repeats, strict=True):
        assert np.array_equal(a.tests, b.tests)
        assert all(np.bincount(sites[test]).tolist() == [4, 4, 4] for test in a.tests)


@given(st.integers(0, 10_000), st.integers(5, 30))
def test_the_auc_is_over_the_pairs_inside_each_fold(seed, n_cases):
    X, y = cohort(n_cases=n_cases, seed=seed)
    model = cs.CPMClassifier(0.2)  # ties, where a fold selects nothing
    result = cs.evaluate(model, X, y, repeats=1, random_state=seed, **QUICK)
    rows = result.predictions
    pairs = rows[y == 1].merge(rows[y == 0], on="fold")
    expected = (np.sign(pairs["score_x"] - pairs["score_y"]).mean() + 1) / 2
    assert result.scores["auc"] == pytest.approx(expected)


def test_a_given_fold_that_lacks_a_class_is_left_out_of_the_auc():
    X, y = cohort()
    folds = np.arange(60) % 3
    folds[np.flatnonzero(y == 0)[:4]] = 3
    result = cs.evaluate(LogisticRegression(), X, y, cv=PredefinedSplit(folds), **QUICK)
    each = [roc_auc_score(y[folds == k], result.predictions["score"][folds == k]) for k in range(3)]
    assert result.scores["auc"] == pytest.approx(np.mean(each))
    assert result.folds["auc"].isna().tolist() == [False, False, False, True]


def test_our_estimators_get_repeats_by_cohort_size_and_others_one():
    X, y = cohort()
    assert len(cs.evaluate(cs.CPMClassifier(), X, y, **QUICK).repeats) == 10
    assert len(cs.evaluate(cs.CPMClassifier(), X, y, cv=60, **QUICK).repeats) == 1
    assert len(cs.evaluate(LogisticRegression(), X, y, **QUICK).repeats) == 1
    assert [default_repeats(n) for n in (10, 300, 500, 1000)] == [10, 10, 3, 1]


def test_compare_gives_ours_and_others_the_same_folds():
    X, y = cohort(n_cases=8)
    models = {"ridge": cs.DenseRidgeClassifier(), "logistic": LogisticRegression()}
    table = cs.compare(models, X, y, n_jobs=1)
    expected = [cs.evaluate(m, X, y, repeats=1, **QUICK).scores["auc"] for m in models.values()]
    assert table["auc"].tolist() == expected and 0 < table["p_difference"][1] <= 1


def test_a_repeated_stratified_splitter_is_asked_again_for_each_permutation():
    X, y = cohort()
    cv, model = (
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        LogisticRegression(),
    )
    result = cs.evaluate(model, X, y, cv=cv, permutations=3, n_jobs=1)
    Y = permuted_outcomes(make_study(X, y, True), np.zeros(60, int), 3, seed=0)
    expected = [cross_val_score(model, X, row, cv=cv, scoring="roc_auc").mean() for row in Y[1:]]
    assert result.null == pytest.approx(expected)


def test_a_fold_that_takes_most_of_a_rare_class_guesses_and_says_so():
    X, y = cohort(n=40, n_cases=3, effect=5)
    result = cs.evaluate(cs.NetworkClassifier(size=1), X, y, permutations=19, n_jobs=1)
    guessed = result.folds[result.folds["n_selected"].isna()]
    assert len(guessed) and (guessed["auc"] == 0.5).all() and np.isfinite(result.null).all()
    assert f"In {len(guessed)} of 100 folds a rare class" in " ".join(result.notes)
    assert result.selection["frequency"].sum() == pytest.approx(1)


def test_a_class_of_5_in_100_has_uniform_p_values():
    cohorts = (cohort(100, 5, effect=0, seed=seed) for seed in range(100))
    options = {"repeats": 1, "permutations": 19, "n_jobs": 1}
    p = pd.Series(cs.evaluate(cs.DenseRidgeClassifier(), *c, **options).p_value for c in cohorts)
    assert 0.44 < p.mean() < 0.61  # 0.525 if uniform, with a standard error of 0.03


@pytest.mark.parametrize(
    "model", [cs.NetworkClassifier(), cs.DenseRidgeClassifier(), cs.CPMClassifier(0.2)]
)
def test_cutting_the_permutations_among_workers_changes_no_digit(model):
    X, y = cohort(n_cases=5)
    one, many = (
        cs.evaluate(model, X, y, cv=3, repeats=1, permutations=300, n_jobs=n) for n in (1, 4)
    )
    assert np.array_equal(one.null, many.null) and one.predictions.equals(many.predictions)
