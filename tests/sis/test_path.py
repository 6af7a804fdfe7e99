"""Penalties and paths against R, scikit-learn and their optimality conditions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import cases, load, make_data
from scipy.special import expit
from sklearn.linear_model import enet_path

from connsel.sis.path import Schedule, logistic_residual, products, trace
from connsel.sis.penalties import make_penalty, threshold

NAMES = ["lasso", "mcp", "scad"]


def standard_rows(X, y):
    rows = np.vstack([X.T, y]).copy(order="C")
    return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)


def slope(name, size, level, l1_ratio):
    l1 = level * l1_ratio
    return (level - l1) * size + {
        "lasso": l1,
        "mcp": np.maximum(l1 - size / 3, 0),
        "scad": np.clip((3.7 * l1 - size) / 2.7, 0, l1),
    }[name]


def assert_stationary(pull, coef, name, level, l1_ratio):
    charge = slope(name, np.abs(coef), level, l1_ratio)
    assert_allclose(np.where(coef != 0, pull, 0), np.sign(coef) * charge, atol=1e-6)
    assert (np.abs(pull) <= charge + 1e-6).all()


@given(st.sampled_from(NAMES), st.floats(-9, 9), st.floats(0, 3), st.floats(0, 1))
def test_threshold_is_stationary(name, u, level, l1_ratio):
    coef = threshold(u, level, make_penalty(name, l1_ratio=l1_ratio))
    assert_stationary(u - coef, coef, name, level, l1_ratio)


@pytest.mark.parametrize(**cases("paths"))
def test_paths_are_those_of_ncvreg_and_glmnet(case):
    X, y, _ = load(case)
    X, logistic = X[:, : case["n_cols"]], case["family"] == "binomial"
    (n, k), rows, glmnet = X.shape, standard_rows(X, y), case["id"].startswith("glmnet")
    schedule = Schedule(1e-4 if glmnet else 1e-3 if n > k else 0.05, 1e-10, 10**6, k)
    penalty, labels = make_penalty(case["penalty"]), y if logistic else None
    levels, path, _ = trace(rows, products(rows), labels, np.ones(k), penalty, schedule)
    assert len(levels) == case["n_lambda"]
    for point in case["points"]:
        level = levels[point["index"]] * (0.5 if logistic else y.std())
        coef = path[point["index"], :-1] / X.std(axis=0) * (1 if logistic else y.std())
        assert level == pytest.approx(point["lambda"], rel=1e-4)
        assert np.flatnonzero(coef).tolist() == point["columns"]
        assert_allclose(coef[point["columns"]], point["coef"], atol=1e-4 * np.abs(coef).max())


@given(st.integers(0, 999), st.sampled_from([1.0, 0.4]), st.booleans())
def test_lasso_and_elastic_net_paths_are_scikit_learns(seed, l1_ratio, by_gram):
    rows = standard_rows(*make_data(seed, 30, 12, "ar", "gaussian", [0, 5], [2, -1], 0.5)[:2])
    gram = products(rows) if by_gram else np.zeros((0, 0))
    penalty, schedule = make_penalty("lasso", l1_ratio=l1_ratio), Schedule(0.01, 1e-10, 10**6, 12)
    levels, path, losses = trace(rows, gram, None, np.ones(12), penalty, schedule)
    expected = enet_path(rows[:-1].T, rows[-1], l1_ratio=l1_ratio, alphas=levels, tol=1e-12)[1].T
    assert_allclose(path[:, :-1], expected, atol=1e-6)
    assert_allclose(losses, ((expected @ rows[:-1] - rows[-1]) ** 2).mean(axis=1), atol=1e-6)
    assert not path[0].any() and path[1].any()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.6])
@pytest.mark.parametrize("name", NAMES)
def test_weighted_paths_meet_their_optimality_conditions(name, l1_ratio, family):
    X, y, _ = make_data(1, 150, 10, "ar", family, [0, 3, 6], [1, -1.5, 1], 0.5, intercept=0.7)
    rows, weights = standard_rows(X, y), np.linspace(0, 2, 10)
    labels, penalty = y if family == "binomial" else None, make_penalty(name, l1_ratio=l1_ratio)
    schedule = Schedule(0.01, 1e-9, 10**6, 10)
    levels, path, _ = trace(rows, products(rows), labels, weights, penalty, schedule)
    assert np.count_nonzero(path[0, :-1]) == 1 and np.count_nonzero(path[-1]) > 5
    for level, coef in zip(levels, path, strict=True):
        scores = coef[:-1] @ rows[:-1] + coef[-1]
        residual, half = (rows[-1] - scores, 1) if labels is None else (y - expit(scores), 2)
        assert abs(residual.mean()) < 1e-6
        pull = half * rows[:-1] @ residual / len(y)
        assert_stationary(pull, coef[:-1] / half, name, level * weights, l1_ratio)


def test_deviance_survives_many_subjects_and_extreme_scores():
    scores = np.concatenate([np.zeros(5000), [-2000, 2000]])
    labels, residual = np.ones(5002), np.zeros(5002)
    deviance = logistic_residual(scores[None], np.array([1.0, 0.0]), labels, residual)
    assert deviance == pytest.approx(2 * np.logaddexp(0, -scores).sum())
    assert_allclose(residual, expit(-scores))
