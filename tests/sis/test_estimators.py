"""What a user of the two estimators relies on."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import make_data
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from connsel import SISClassifier, SISRegressor, evaluate, fetch_abide_freesurfer

HIDDEN = (70, 1000, "hidden", "gaussian", [0, 1, 2, 3, 4], [5, 5, 5, -15 * 0.5**0.5, 1], 0.5)
DESIGNS = [
    (19, 595, "iid", "gaussian", [], []),
    (100, 1000, "iid", "gaussian", [], []),
    (19, 595, "iid", "gaussian", [7, 150], [3, -2], 0, 0.7),
    (50, 1000, "iid", "gaussian", [7, 150, 290], [3, -2, 1.5]),
    (100, 2000, "ar", "gaussian", [10, 13, 200, 300, 500], [2, -2, 1, 1.5, -1], 0.7),
    (100, 1000, "equi", "gaussian", [10, 100, 200, 300, 500], [2, 2, 1.5, 1.5, 1], 0.5),
    HIDDEN,
]
KINDS = [SISRegressor, SISClassifier]
MODELS = [SISRegressor(), SISRegressor.as_published(), SISRegressor(criterion="cv", cv=3)]
MODELS += [SISClassifier(), SISClassifier(refit=False), SISClassifier(criterion="cv", cv=3)]


def selected(model):
    return model.get_support(indices=True).tolist()


def example(kind, seed=0):
    family = "binomial" if kind is SISClassifier else "gaussian"
    return make_data(seed, 200, 300, "iid", family, [3, 40], [2.5, -2.5], intercept=0.5)[:2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [*MODELS[:2], SISClassifier()], ids=str)
def test_scikit_learns_checks(model):
    check_estimator(model)


def test_the_true_set_is_recovered_and_noise_gives_nothing():
    exact = [
        [selected(SISRegressor().fit(*make_data(seed, *d)[:2])) == d[4] for seed in range(30)]
        for d in DESIGNS
    ]
    assert np.mean(exact) >= 0.9 and np.mean(exact[:2]) >= 0.9


def test_the_classifier_selects_nothing_on_noise():
    fits = [
        SISClassifier().fit(*make_data(seed, 60, 500, "iid", "binomial", [], [])[:2])
        for seed in range(60)
    ]
    assert np.mean([not selected(fit) for fit in fits]) >= 0.9


def test_only_iteration_finds_the_hidden_predictor():
    X, y, _ = make_data(0, *HIDDEN)
    assert 3 not in SISRegressor(iterate=False).fit(X, y).rounds_[0].screened
    assert selected(SISRegressor().fit(X, y)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("criterion", ["bonferroni", "ebic", "bic", "aic", "cv"])
@pytest.mark.parametrize("penalty", ["mcp", "scad", "lasso", "adaptive_lasso"])
def test_every_option_finds_strong_columns_and_records_how(kind, penalty, criterion, refit):
    X, y = example(kind)
    model = kind(penalty=penalty, criterion=criterion, refit=refit, budget=8, cv=3, keep=[9])
    found, path = set(selected(model.fit(X, y))), model.path_
    assert {3, 9, 40} <= found and len(found) <= 9 and model.coef_[3] > 0 > model.coef_[40]
    assert set(model.rounds_[-1].kept) == found - {9}
    assert all(set(kept) <= set(screened) for screened, kept in model.rounds_)
    assert set(path.columns[path.coef[path.chosen] != 0]) == found
    assert (np.diff(path.lambdas) < 0).all()
    if criterion != "cv":
        assert path.chosen == path.criterion.argmin()
    if criterion == "cv" or not refit:
        assert_allclose(path.coef[path.chosen], model.coef_[path.columns])
        assert path.intercept[path.chosen] == pytest.approx(model.intercept_)


@given(st.integers(0, 999), st.integers(-30, 30), st.sampled_from([19, 60, 210]))
def test_units_and_origins_do_not_matter(seed, power, n):
    X, y, _ = make_data(seed, n, 200, "ar", "gaussian", [3, 40, 41], [2, -2, 0.5], 0.6)
    X[:, 100] = X[:, 3]
    rng = np.random.default_rng(seed)
    moved = (X + rng.normal(0, 1e4, 200)) * 10.0 ** rng.uniform(-30, 30, 200) * (-1) ** seed
    model, other = SISRegressor().fit(X, y), SISRegressor().fit(moved, (y + 1e4) * 10.0**power)
    assert selected(other) == selected(model) and 100 not in selected(model)
    assert_allclose(other.predict(moved) / 10.0**power - 1e4, model.predict(X), atol=1e-6)
    labels = y > np.median(y)
    assert selected(SISClassifier().fit(moved, labels)) == selected(SISClassifier().fit(X, labels))


@pytest.mark.parametrize("kind", KINDS)
def test_layout_and_precision_do_not_matter(kind):
    X, y = example(kind)
    expected, strided = kind().fit(X, y).coef_, np.repeat(X, 2, axis=1)[:, ::2]
    for form in (X.astype("f4"), np.asfortranarray(X), np.asfortranarray(X, "f4"), strided):
        assert_allclose(kind().fit(form, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_x_is_not_copied(order, dtype):
    X = np.array(np.random.default_rng(0).normal(size=(200, 5000)), dtype, order=order)
    SISRegressor().fit(X, X[:, 0])
    tracemalloc.start()
    SISRegressor().fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_threads_share_a_solver():
    X, y = example(SISRegressor)
    solve, outcomes = SISRegressor().prepare(X).fit, [y + 3 * column for column in X.T[:20]]
    with ThreadPoolExecutor(2) as pool:
        for fit, outcome in zip(pool.map(solve, outcomes), outcomes, strict=True):
            assert (fit.coef == SISRegressor().fit(X, outcome).fit_.coef).all()


@pytest.mark.parametrize(
    "keep", [["x9", "x299"], [9, -1], np.array([299, 9, 9]), np.isin(range(300), [9, 299])]
)
def test_kept_columns_are_in_and_the_fit_is_least_squares(keep):
    X, y = example(SISRegressor)
    X = pd.DataFrame(X).add_prefix("x")
    model = SISRegressor(keep=keep).fit(X, y)
    assert model.get_feature_names_out().tolist() == ["x3", "x9", "x40", "x299"]
    oracle = LinearRegression().fit(model.transform(X), y)
    assert_allclose(model.predict(X), oracle.predict(model.transform(X)))


def test_the_classifier_minimises_its_stated_objective():
    X, y = example(SISClassifier)
    labels = np.array(["case", "control"])[y.astype(int)]
    model, balanced = (SISClassifier(keep=9, balanced=b).fit(X, labels) for b in (False, True))
    prior_odds = np.exp(model.decision_function(X) - balanced.decision_function(X))
    assert_allclose(prior_odds, y.sum() / (1 - y).sum())
    residual = y - 1 / (1 + np.exp(-model.decision_function(X)))
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    assert selected(model) == [3, 9, 40] and abs(residual.sum()) < 1e-6
    pull = (model.coef_ * X.std(axis=0))[[3, 9, 40]] / np.square([5, 1000, 5])
    assert_allclose(residual @ Z[:, [3, 9, 40]], pull, atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("keep", [None, [0], [1, 2, 3]])
def test_constant_duplicate_and_separating_columns(model, keep):
    X = np.random.default_rng(0).normal(size=(40, 60))
    X[:, 1] += 3 * np.sign(X[:, 1])
    X[:, 0], X[:, 2], X[:, 3] = 0.1, X[:, 1], 2 * X[:, 1] + 1
    y = X[:, 1] > 0 if isinstance(model, SISClassifier) else 5 * X[:, 1]
    model = type(model)(**model.get_params() | {"keep": keep}).fit(X, y)
    assert model.score(X, y) > 0.999 and np.isfinite(model.coef_).all()
    assert model.coef_[0] == 0 and not model.coef_[4:].any()


@pytest.mark.parametrize("model", MODELS, ids=str)
@given(st.integers(6, 12), st.integers(1, 14), st.integers(0, 99))
def test_tiny_tables_with_ties_give_finite_fits(model, n, p, seed):
    X = np.random.default_rng(seed).integers(0, 2, (n, p))
    assert np.isfinite(model.fit(X, np.arange(n) % 2).fit_.scores(X)).all()


@pytest.mark.parametrize("model", MODELS[:3], ids=str)
def test_a_constant_outcome_or_table_gives_the_mean(model):
    X, y = example(SISRegressor)
    assert not selected(model.fit(X, np.full(200, 0.1))) and (model.predict(X) == 0.1).all()
    assert not selected(model.fit(np.ones((200, 3)), y))
    assert model.intercept_ == pytest.approx(y.mean())


def test_an_exact_fit_takes_no_further_column_and_misses_no_small_one():
    X, _ = example(SISRegressor)
    model = SISRegressor().fit(X, 1e4 * X[:, 5] + X[:, 8] + 2)
    assert selected(model) == [5, 8]
    assert_allclose([*model.coef_[[5, 8]], model.intercept_], [1e4, 1, 2])


def test_cross_validation_is_not_fooled_by_the_screen_or_by_twins():
    sizes = []
    for seed in range(10):
        X, y, _ = make_data(seed, 40, 500, "iid", "gaussian", [], [])
        twice = np.tile(np.arange(40), 2)
        sizes.append(
            len(selected(SISRegressor(criterion="cv", cv=5).fit(X[twice], y[twice], twice)))
        )
    assert np.median(sizes) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "ridge"}, "penalty must be one of"),
        ({"criterion": "gcv"}, "criterion must be one of"),
        ({"iterate": "no"}, "iterate must be one of"),
        ({"budget": 0}, "budget must be"),
        ({"penalty": "scad", "concavity": 2}, "above 2"),
        ({"l1_ratio": 0}, "selects nothing"),
        ({"l1_ratio": 2}, "between 0 and 1"),
        ({"noise_variance": 0}, "must be positive"),
        ({"criterion": "cv", "cv": 1}, "cv must be"),
        ({"keep": "age"}, "no column names"),
        ({"keep": [300]}, "positions from 0 to 299"),
        ({"keep": 1.5}, "positions from 0 to 299"),
        ({"keep": [True, False]}, "mask of 2 values"),
        ({"keep": range(199)}, "too many for 200 subjects"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SISRegressor(**options).fit(*example(SISRegressor))


def test_an_unknown_name_in_keep_is_refused():
    X, y = example(SISRegressor)
    with pytest.raises(ValueError, match="'age', which is not a column"):
        SISRegressor(keep="age").fit(pd.DataFrame(X).add_prefix("x"), y)


def test_abide_age_is_predicted_and_symptoms_are_not_overfitted(mirror):
    cohort = fetch_abide_freesurfer()
    X, people = cohort.X, cohort.participants
    age = evaluate(SISRegressor(), X, people["age"], cv=10, repeats=3, permutations=0)
    assert age.scores["q2"] >= 0.63
    assert len(selected(SISRegressor().fit(X.fillna(X.mean()), people["age"]))) <= 25
    for scale in ("ados_severity", "ados_social_affect", "ados_rrb", "srs"):
        rows = (people["diagnosis"] == "ASD") & people[scale].notna()
        result = evaluate(SISRegressor(), X[rows], people[scale][rows], cv=10, permutations=0)
        assert result.scores["q2"] >= -0.05
