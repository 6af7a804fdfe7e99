import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import t
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import connsel as cs

FAST = {"cv": 4, "repeats": 1, "permutations": 0, "n_jobs": 1}
N = 200
rng = np.random.default_rng(0)
sex, (trait, noise) = rng.integers(2, size=N), rng.normal(size=(2, N))
X, SCORE = rng.normal(size=(N, 8)) + trait[:, None], 2 * sex + trait + noise
SEX = pd.DataFrame({"sex": np.array(["F", "M"])[sex]})


def evaluate(y, **options):
    model = cs.DenseRidgeRegressor() if y.dtype == float else cs.DenseRidgeClassifier()
    return cs.evaluate(model, X, y, **FAST | {"confounds": SEX} | options)


def test_a_number_agrees_with_scikit_learn_and_the_delta_method():
    result = evaluate(SCORE)
    folds, (alone, mean) = result.predictions["fold"], np.zeros((2, N))
    for test in (folds == k for k in range(4)):
        line = LinearRegression().fit(sex[~test, None], SCORE[~test])
        alone[test], mean[test] = line.predict(sex[test, None]), SCORE[~test].mean()
    before, first, second = (
        (SCORE - p) ** 2 for p in (mean, alone, result.predictions["predicted"])
    )
    gain = (first - second).sum() / before.sum()
    error = (
        np.std(first - second - gain * before, ddof=1) / before.mean() * np.sqrt((1 + 4 / 3) / N)
    )
    error = np.hypot(error, np.sqrt(2) / N)
    low, high = t.interval(0.95, N - 1, gain, error)
    assert result.added_value == pytest.approx({
        "confounds": 1 - first.sum() / before.sum(), "combined": 1 - second.sum() / before.sum(),
        "gain": gain, "low": low, "high": high, "p_value": t.sf(gain / error, N - 1),
    })  # fmt: skip
    assert low > 0


def test_classes_agree_with_adding_the_log_odds_by_hand():
    y = (SCORE > 1).astype(int)
    result, areas, pairs = evaluate(y), [], []
    for test in (result.predictions["fold"] == k for k in range(4)):
        by_sex = np.array([y[~test & (sex == level)].mean() for level in (0, 1)])
        odds = logit(by_sex[sex[test]]) + logit(result.predictions["probability"][test])
        areas.append(roc_auc_score(y[test], odds))
        pairs.append(y[test].sum() * (1 - y[test]).sum())
    value = result.added_value
    assert value["combined"] == pytest.approx(np.average(areas, weights=pairs), abs=0.003)
    assert value["confounds"] == pytest.approx(result.confounds_only["auc"]) and value["low"] > 0
    assert evaluate(y, positive=0).added_value == value


def test_several_classes_and_sites_alone():
    y = np.digitize(SCORE, [0, 2])
    value = evaluate(y, confounds=None, sites=SEX, repeats=2).added_value
    assert 0 < value["low"] < value["gain"] < value["high"]


def test_there_is_none_without_confounds_or_without_probabilities():
    assert evaluate(SCORE, confounds=None).added_value is None
    assert evaluate(SCORE > 1, probabilities=False).added_value is None


def test_it_is_stored_and_older_folders_load_without_it(tmp_path):
    result = evaluate(SCORE)
    result.save(tmp_path)
    assert cs.Result.load(tmp_path).added_value == result.added_value
    assert sum("With the brain added" in sentence for sentence in result.summary()) == 1
    for name, keys in {
        "summary": ["added_value", "calibration", "shift"],
        "model": ["training"],
    }.items():
        path = tmp_path / f"{name}.json"
        stored = json.loads(path.read_text())
        path.write_text(json.dumps({k: v for k, v in stored.items() if k not in keys}))
    for folder in (tmp_path, Path(__file__).with_name("format_1")):
        assert cs.Result.load(folder).added_value is None


def test_there_is_no_added_value_when_whole_sites_are_left_out():
    X, sites = np.random.default_rng(0).normal(size=(60, 5)), np.repeat(list("ABC"), 20)
    result = cs.evaluate(
        cs.DenseRidgeRegressor(), X[:, 1:], X[:, 0], sites=sites, cv="sites", permutations=0
    )
    assert result.added_value is None
