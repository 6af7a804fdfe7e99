import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, mean_absolute_error
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

import connsel as cs
from connsel.core.calibration import calibrate

OURS = [cs.AutoClassifier(), cs.NetworkClassifier(), cs.SISClassifier()]
OURS += [cs.CPMClassifier(), cs.DenseRidgeClassifier()]
OTHERS = [cs.NetworkClassifier(balanced=False), LinearSVC(C=0.1)]


def cohort(n, prevalence, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < prevalence).astype(int)
    return rng.normal(size=(n, 190)) + 0.7 * np.outer(y, np.arange(190) < 6), y


def calibration_error(p, y):
    bins = np.minimum(p * 10, 9).astype(int)
    return np.abs(np.bincount(bins, p - y)).sum() / len(y)


@given(st.integers(0, 999))
def test_the_curve_is_a_logistic_regression_on_the_scores(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(2000) < 0.3).astype(int)
    scores = 10.0 ** rng.integers(-3, 4) * (y + rng.normal(size=2000))
    z = scores[:, None] / scores.std()
    expected = LogisticRegression(C=1e6).fit(z, y).predict_proba(z)
    np.testing.assert_allclose(
        calibrate(scores, y, None).probabilities(scores), expected, atol=0.01
    )


@pytest.mark.parametrize("model", OURS + OTHERS, ids=str)
@pytest.mark.parametrize("prevalence", [0.5, 0.2])
def test_the_stored_model_is_calibrated_at_the_cohorts_prevalence(model, prevalence):
    errors = []
    for seed in range(6):
        X, y = cohort(4200, prevalence, seed)
        result = cs.evaluate(model, X[:200], y[:200], cv=2, repeats=1, permutations=0, n_jobs=1)
        p = result.model.predict(X[200:])["probability"].to_numpy()
        errors.append(calibration_error(p, y[200:]))
    assert np.mean(errors) < 0.06


@pytest.mark.parametrize("model", OURS, ids=str)
@pytest.mark.parametrize("positive", [0, 1])
def test_a_subject_is_called_positive_above_the_prevalence(model, positive):
    X, y = cohort(90, 0.3)
    result = cs.evaluate(model, X, y, cv=KFold(3), permutations=0, positive=positive)
    table = result.predictions
    for train, test in KFold(3).split(X):
        rows = table.iloc[test][table["score"].iloc[test] != 0]
        above = rows["probability"] > np.mean(y[train] == positive)
        assert above.equals(rows["predicted"] == positive)
    assert result.scores["brier"] == pytest.approx(
        brier_score_loss(y == positive, table["probability"])
    )
    stored = result.model.predict(X).query("score != 0")
    assert (stored["probability"] > np.mean(y == positive)).equals(stored["predicted"] == positive)


@pytest.mark.parametrize("model", OURS + OTHERS, ids=str)
def test_test_labels_play_no_part_in_their_probabilities(model):
    X, y = cohort(80, 0.5)
    split = [(np.arange(60), np.arange(60, 80))]
    flipped = np.append(y[:60], 1 - y[60:])
    one, other = (
        cs.evaluate(model, X, labels, cv=split, permutations=0) for labels in (y, flipped)
    )
    assert one.predictions["probability"].equals(other.predictions["probability"])


@pytest.mark.parametrize("model", OURS, ids=str)
def test_noise_and_repeated_scans_give_no_confidence(model):
    rng, person = np.random.default_rng(1), np.arange(240) // 3
    X, y = rng.normal(size=(80, 190))[person], person % 2
    model.fit(X + 0.1 * rng.normal(size=X.shape), y, groups=person)
    assert np.abs(model.predict_proba(rng.normal(size=(200, 190))) - 0.5).mean() < 0.15


def test_changing_the_table_after_the_fit_changes_no_probability():
    X, y = cohort(60, 0.5)
    expected, kept = cs.CPMClassifier().fit(X, y).predict_proba(X), X.copy()
    model = cs.CPMClassifier().fit(X, y)
    X[:] = 0
    np.testing.assert_array_equal(model.predict_proba(kept), expected)


def test_permutations_are_not_calibrated():
    class Counting(LogisticRegression):
        fits = 0

        def fit(self, X, y):
            Counting.fits += 1
            return super().fit(X, y)

    X, y = cohort(60, 0.5)
    counts = []
    for permutations in (0, 10):
        cs.evaluate(Counting(), X, y, cv=3, permutations=permutations, n_jobs=1)
        counts.append(Counting.fits)
    assert counts[1] - 2 * counts[0] == 3 * 10


def test_three_classes_and_a_score():
    X, _ = cohort(90, 0.5)
    y = np.array(list("abc"))[X[:, :3].argmax(axis=1)]
    result = cs.evaluate(cs.AutoClassifier(), X, y, repeats=1, permutations=0)
    chances = result.predictions.filter(like="probability_")
    assert result.scores["brier"] == pytest.approx(brier_score_loss(y, chances))
    np.testing.assert_allclose(result.model.predict(X).filter(like="probability_").sum(axis=1), 1)
    result = cs.evaluate(cs.AutoRegressor(), X[:, 1:], X[:, :3].sum(1), repeats=1, permutations=0)
    table = result.predictions
    assert result.scores["mae"] == pytest.approx(
        mean_absolute_error(table["observed"], table["predicted"])
    )


def test_twenty_subjects_of_noise_are_seldom_sure():
    sure = []
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(120, 200))
        p = cs.AutoClassifier().fit(X[:20], np.arange(20) % 2).predict_proba(X[20:])
        sure.append(np.mean(p.max(axis=1) > 0.9))
    assert np.mean(sure) < 0.04


def test_a_confound_does_not_flatten_another_librarys_probabilities():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    age = rng.normal(size=120) + 2 * y
    X = rng.normal(size=(120, 600)) + np.outer(age, rng.normal(size=600))
    X[:, :200] += 0.5 * y[:, None]
    result = cs.evaluate(LogisticRegression(), X, y, confounds=age, cv=5, permutations=0, n_jobs=1)
    assert result.scores["brier"] < 0.22


def test_probabilities_can_be_declined():
    X, y = cohort(60, 0.5)
    with_them, without = (
        cs.evaluate(cs.CPMClassifier(), X, y, repeats=1, permutations=0, probabilities=wanted)
        for wanted in (True, False)
    )
    assert with_them.predictions.drop(columns="probability").equals(without.predictions)
    assert "brier" not in without.scores and "probability" not in without.model.predict(X)


def test_a_large_table_that_was_changed_is_refused():
    X, y = cohort(2000, 0.5)
    model = cs.CPMClassifier().fit(X, y)
    X *= 2
    with pytest.raises(ValueError, match="changed in place"):
        model.predict_proba(X)
