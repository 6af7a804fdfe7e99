import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import check_estimator

import connsel as cs
from connsel.auto.trials import Trial
from connsel.auto.weights import class_evidence, outcome_evidence, weigh
from connsel.core.edges import to_matrix


def connectomes(n=100, nodes=24, **options):
    cohort, truth = cs.simulate_connectomes(n, nodes, nodes // 3, "correlations", **options)
    return cohort.X, cohort.participants.iloc[:, 0], cohort.regions["cluster"], truth


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("model", [cs.AutoClassifier(), cs.AutoRegressor()], ids=str)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("auto", "options"),
    [
        (cs.AutoClassifier, {"effect_size": 0.6}),
        (cs.AutoClassifier, {"effect_size": 0.6, "n_classes": 3}),
        (cs.AutoRegressor, {"effect_size": 0.3, "outcome": "score"}),
    ],
)
def test_tells_focal_from_diffuse(auto, options):
    X, y, clusters, truth = connectomes(150, 48, **options)
    focal = auto(clusters).fit(X, y)
    assert focal.winner_ == focal.fit_.choice() == "network"
    blocks = focal.fit_.selection().blocks
    assert {frozenset(blocks.pairs[k]) for k in blocks.chosen} == set(map(frozenset, truth.network))

    X, y, clusters, _ = connectomes(150, 48, effect="diffuse", **options)
    diffuse = auto(clusters).fit(X, y)
    assert diffuse.winner_ in ("cpm", "ridge") and diffuse.fit_.selection().blocks is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("auto", "options"),
    [
        (cs.AutoClassifier, {}),
        (cs.AutoClassifier, {"n_classes": 3}),
        (cs.AutoRegressor, {"outcome": "score"}),
    ],
)
def test_stays_linear_and_hands_over_its_winner(auto, options, seed):
    X, y, clusters, _ = connectomes(60, effect="diffuse", seed=seed, **options)
    model = pickle.loads(pickle.dumps(auto(clusters).fit(X, y)))
    np.testing.assert_allclose(X.to_numpy() @ model.coef_.T + model.intercept_, scores(model, X))
    np.testing.assert_allclose(scores(model.model_, X), scores(clone(model.model_).fit(X, y), X))
    assert model.winner_ == model.weights_.idxmax()
    alone = np.allclose(scores(model, X), scores(model.model_, X))
    assert alone == (model.weights_.max() == 1)


def test_a_blend_of_outcomes_is_the_weighted_mean():
    X, y, _, _ = connectomes(60, effect="diffuse", effect_size=1, outcome="score")
    model = cs.AutoRegressor().fit(X.to_numpy(), y)
    parts = [cs.SISRegressor(), cs.CPMRegressor(), cs.DenseRidgeRegressor()]
    assert np.count_nonzero(model.weights_) > 1
    expected = model.weights_.to_numpy() @ [part.fit(X, y).predict(X) for part in parts]
    np.testing.assert_allclose(model.predict(X.to_numpy()), expected)


def test_sis_wins_among_three_classes_and_gives_probabilities():
    y = np.arange(150) % 3
    X = np.random.default_rng(0).normal(size=(150, 200)) * np.geomspace(0.01, 100, 200)
    X[:, [0, 50, 100]] += 2.5 * np.eye(3)[y] * X[:, [0, 50, 100]].std(axis=0)
    model = cs.AutoClassifier().fit(X, y)
    assert model.winner_ == "sis"
    chances = model.model_.predict_proba(X)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) == y).mean() > 0.85


def test_width_alone_does_not_make_a_connectome():
    X, y, clusters, _ = connectomes(40)
    rows, stack = X.to_numpy(), np.array([to_matrix(row) for row in X.to_numpy()])
    for data, given_clusters, tried in [
        (rows, None, False),
        (X.set_axis([f"lh_{k}" for k in range(X.shape[1])], axis=1), None, False),
        (rows, clusters, True),
        (stack, None, True),
        (X, None, True),
    ]:
        assert ("network" in cs.AutoClassifier(given_clusters).fit(data, y).weights_) == tried


def test_wrong_clusters_are_an_error_but_too_few_for_a_network_are_not():
    X, y, clusters, _ = connectomes(40)
    with pytest.raises(ValueError, match="clusters has 5 labels"):
        cs.AutoClassifier(clusters[:5]).fit(X, y)
    assert "network" not in cs.AutoClassifier([0] * 24).fit(X, y).weights_


@pytest.mark.parametrize("auto", [cs.AutoClassifier, cs.AutoRegressor])
def test_nothing_varies(auto):
    X = np.ones((20, 10))
    assert np.ptp(scores(auto(np.arange(5)).fit(X, np.arange(20) % 2), X)) == 0


def test_a_class_of_two_does_not_void_the_trial():
    X, y, clusters, _ = connectomes(effect="diffuse", effect_size=1)
    model = cs.AutoClassifier(clusters).fit(X, ["a", "a", *y[2:]])
    assert model.inner_scores_["ridge"] > 0.9


def test_too_few_subjects_for_a_trial():
    X = np.random.default_rng(0).normal(size=(4, 6))
    model = cs.AutoClassifier().fit(X, [0, 0, 1, 1])
    assert model.inner_scores_.isna().all() and np.isfinite(model.decision_function(X)).all()


def test_repeated_scans_do_not_win_the_trial_by_being_recognised():
    X, y, _, _ = connectomes(40, effect="none")
    person = np.repeat(np.arange(40), 3)
    X, y = X.iloc[person], y.iloc[person]
    assert cs.AutoClassifier().fit(X, y).inner_scores_["ridge"] > 0.95
    assert cs.AutoClassifier().fit(X, y, groups=person).inner_scores_["ridge"] < 0.7


def test_held_out_scores_ignore_their_own_labels():
    X, y, _, _ = connectomes(40)
    X, y = X.to_numpy(), (y == "case").to_numpy(int)
    trial = Trial({"cpm": cs.CPMClassifier(), "ridge": cs.DenseRidgeClassifier()}, X, None, None)
    first = trial.folds == 0
    before, after = trial(y)[1], trial(np.where(first, 1 - y, y))[1]
    for name in before:
        np.testing.assert_allclose(before[name][first], after[name][first])
        assert not np.allclose(before[name], after[name])


def test_a_reused_solver_equals_a_fresh_fit():
    X, y, clusters, _ = connectomes(40, effect="none")
    X, rng, model = X.to_numpy(), np.random.default_rng(0), cs.AutoClassifier(clusters)
    solve = model.prepare(X).fit
    for _ in range(4):
        codes = rng.permutation(y == "case").astype(int)
        np.testing.assert_allclose(solve(codes).scores(X), model.fit(X, codes).decision_function(X))


def test_evaluate_equals_refitting_by_hand_and_reports_the_winners():
    X, y, clusters, _ = connectomes(60, effect_size=0.4)
    model, folds = cs.AutoClassifier(clusters), KFold(3)
    result = cs.evaluate(model, X, y, cv=folds, permutations=0, n_jobs=1)
    for row, (train, test) in zip(result.folds.itertuples(), folds.split(X), strict=True):
        model.fit(X.iloc[train], y.iloc[train])
        assert row.choice == model.winner_
        expected = roc_auc_score(y.iloc[test], model.decision_function(X.iloc[test]))
        assert row.auc == pytest.approx(expected)


@given(st.lists(st.floats(-30, 30), min_size=4, max_size=4), st.floats(0, 5))
def test_weights_add_up_and_grow_with_evidence(values, gain):
    evidence = dict(zip(["network", "sis", "cpm", "ridge"], values, strict=True))
    verdicts = {name: (0.5 + z / 80, z) for name, z in evidence.items()}
    weights = weigh(verdicts)
    assert sum(weights.values()) == pytest.approx(1)
    for name in ("network", "sis", "cpm"):
        z = evidence[name] + gain
        assert weigh(verdicts | {name: (0.5 + z / 80, z)})[name] >= weights[name] - 1e-12


def test_a_network_that_is_nearly_perfect_wins_alone():
    others = {"sis": (0.8, 5.0), "cpm": (1.0, 13.0), "ridge": (1.0, 13.0)}
    assert weigh(others | {"network": (0.99, 11.0)})["network"] == 1
    assert weigh(others | {"network": (0.95, 9.0)})["network"] == 0


def test_evidence_is_in_standard_errors():
    rng = np.random.default_rng(0)
    codes = (np.arange(90) < 30).astype(int)
    for shift in (0, 1):
        evidence = [
            class_evidence(codes, shift * codes + rng.normal(size=90))[1] for _ in range(400)
        ]
        assert np.std(evidence) == pytest.approx(1, abs=0.15)
    signal = rng.normal(size=(400, 90))
    evidence = [outcome_evidence(s + rng.normal(size=90), s)[1] for s in signal]
    assert np.std(evidence) == pytest.approx(1, abs=0.25)
