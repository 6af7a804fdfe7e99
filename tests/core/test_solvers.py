"""A matrix of outcomes must get the test scores of one fit after another."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

import connsel as cs
from connsel.core import large_ridge
from connsel.core.classes import Binary, Multiclass
from connsel.core.continuous import Continuous
from connsel.core.large_ridge import LargeRidge
from connsel.core.ridge import RidgePath
from connsel.network import search

CLUSTERS = list("aaabbcdeeeef")
MODELS = [
    cs.NetworkClassifier(CLUSTERS),
    cs.NetworkClassifier(size=2, criterion="accuracy", standardise=False),
    cs.NetworkClassifier(CLUSTERS, connected=False, cv=3, max_beam=4),
    cs.NetworkRegressor(CLUSTERS),
    cs.DenseRidgeClassifier(),
    cs.DenseRidgeRegressor(),
    cs.CPMClassifier(0.1),
    cs.CPMRegressor(0.1),
    cs.SISClassifier(),
    cs.SISRegressor.as_published(),
]
seeds = st.integers(0, 10_000)


def permutations(model, rng, n, n_classes=2, count=12):
    if is_classifier(model):
        y = np.maximum(np.arange(n) % (n_classes + 1) - 1, 0)  # unequal classes
        outcome = (Binary if n_classes == 2 else Multiclass)("y", y, list(range(n_classes)))
    else:
        outcome = Continuous("y", rng.normal(50, 9, n))
    return outcome, np.array([rng.permutation(outcome.values) for _ in range(count)])


def assert_routes_agree(solver, Y, X_test, outcome, tolerance=1e-6):
    one_by_one = [outcome.held_out_scores(solver.fit(y), X_test) for y in Y]
    together = solver.scores(Y, X_test, outcome)
    np.testing.assert_allclose(together, one_by_one, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@settings(max_examples=10)
@given(seeds, st.integers(24, 90), st.booleans(), st.booleans(), st.sampled_from([2, 3]))
def test_batched_and_single_routes_agree(model, seed, n, sparse, grouped, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(3, 2, size=(n + 5, 66))
    if sparse:  # counts, with constant edges and edges of one subject
        X = rng.poisson(5, X.shape) * (rng.random(X.shape) < rng.random(66) ** 3) * 1.0
    n_classes = 2 if isinstance(model, cs.SISClassifier) else n_classes
    outcome, Y = permutations(model, rng, n, n_classes)
    solver = model.prepare(X[:n], groups=np.arange(n) // 2 if grouped else None)
    assert_routes_agree(solver, Y, X[n:], outcome)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_routes_agree_in_single_precision_and_over_several_batches(model, monkeypatch):
    monkeypatch.setattr(search, "PIECE", 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(45, 66)).astype(np.float32)
    outcome, Y = permutations(model, rng, 40, count=140)
    assert_routes_agree(model.prepare(X[:40]), Y, X[40:], outcome, 1e-3)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("seed", range(3))
def test_routes_agree_where_a_few_subjects_are_related(model, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.r_[:36, 0, 0, 1, 2])
    X = rng.normal(size=(36, 66))[groups] + 0.2 * rng.normal(size=(40, 66))
    outcome, Y = permutations(model, rng, 40, count=30)
    assert_routes_agree(model.prepare(X, groups=groups), Y, rng.normal(size=(5, 66)), outcome)


def test_an_island_in_one_permutation_does_not_disturb_the_others():
    rng, model = np.random.default_rng(0), cs.NetworkClassifier(max_rank=1)
    outcome, Y = permutations(model, rng, 40)
    X = np.zeros((40, 15))
    X[:, [0, 5, 9, 14]] = rng.normal(size=(40, 4))  # an island, and a path of three
    X[:, 0] += 9 * Y[3]
    assert_routes_agree(model.prepare(X), Y, X[:5], outcome)


def test_a_refused_permutation_does_not_take_its_batch_with_it():
    rng, groups = np.random.default_rng(0), np.arange(60) // 3
    X, y = rng.normal(size=(60, 28)), np.isin(groups, [0, 1, 2]).astype(int)
    Y = np.array([rng.permutation(y) for _ in range(9)] + [groups == 0], int)
    solver = cs.NetworkClassifier(cv=3).prepare(X, groups=groups)
    refused = np.isnan(solver.scores(Y, X[:2], Binary("y", y, [0, 1]))).any(axis=1)
    assert refused.tolist() == [False] * 9 + [True]


@pytest.mark.parametrize("model", MODELS[4:], ids=lambda model: type(model).__name__)
def test_routes_agree_when_no_column_varies(model):
    outcome, Y = permutations(model, np.random.default_rng(0), 30)
    assert_routes_agree(model.prepare(np.ones((30, 6))), Y, np.ones((2, 6)), outcome)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_iteration_predicts_as_the_exact_solver_on_a_steep_spectrum(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(900, 620))
    X = (factors / np.arange(1, 621) @ rng.normal(size=(620, 620))).astype(dtype)
    y = factors[:, :100].sum(axis=1) / 10 + 0.3 * rng.normal(size=900)
    exact = cs.DenseRidgeRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:])
    monkeypatch.setattr(large_ridge, "LARGEST_EXACT", 500)
    iterated = cs.DenseRidgeRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert exact > 0.8 and iterated == pytest.approx(exact, abs=0.01)


@given(seeds, st.sampled_from([3, 30, 200]), st.floats(0, 3), st.sampled_from([1e-9, 1, 1e9]))
def test_ruling_out_penalties_never_loses_the_best(seed, width, effect, unit):
    rng = np.random.default_rng(seed)
    Z = scale(rng.standard_t(2, size=(40, width)) + rng.normal(size=(40, 1)))
    Y, path = unit * (rng.normal(size=(20, 40)) + effect * Z[:, 0]), RidgePath(Z.T)
    expected, _ = path.residuals(Y, path.losses(Y).argmin(axis=1))
    np.testing.assert_allclose(path.tune(Y)[0] / unit, expected / unit, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [150, 600])
def test_iteration_solves_ridge_at_the_penalty_that_is_best_on_the_held_out(dtype, width):
    rng = np.random.default_rng(width)
    factors = rng.normal(size=(400, 4))
    Z = scale(factors @ rng.normal(size=(4, width)) + 3 * rng.normal(size=(400, width)))
    y, groups = 10 + factors[:, 0] + rng.normal(size=400), np.arange(400) // 4
    ridge = LargeRidge(Z.T.astype(dtype), groups)
    out = ridge.held_out
    assert not set(groups[out]) & set(groups[~out])
    errors = [
        np.mean((Ridge(penalty).fit(Z[~out], y[~out]).predict(Z[out]) - y[out]) ** 2)
        for penalty in ridge.penalties
    ]
    exact = Ridge(ridge.penalties[np.argmin(errors)]).fit(Z, y)
    [duals], _ = ridge.tune(y[None])
    assert np.linalg.norm(duals @ Z - exact.coef_) < 0.01 * np.linalg.norm(exact.coef_)


@pytest.mark.parametrize("model", [cs.DenseRidgeClassifier(), cs.DenseRidgeRegressor()])
def test_the_iterative_routes_agree(model, monkeypatch):
    monkeypatch.setattr(large_ridge, "LARGEST_EXACT", 50)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(105, 200))
    outcome, Y = permutations(model, rng, 100, count=70)
    assert_routes_agree(model.prepare(X[:100]), Y, X[100:], outcome, 1e-4)
