import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import check_estimator

import connsel as cs
from connsel.core.edges import to_matrix
from connsel.evaluation.preprocessing import make_steps, preprocess
from connsel.evaluation.study import make_study
from connsel.evaluation.worker import make_solver

KINDS = [
    (cs.AutoClassifier, {}),
    (cs.AutoClassifier, {"n_classes": 3}),
    (cs.AutoRegressor, {"outcome": "score"}),
]


def connectomes(n=100, nodes=24, weights="correlations", **options):
    cohort, truth = cs.simulate_connectomes(n, nodes, nodes // 3, weights, **options)
    return cohort.X, cohort.participants.iloc[:, 0], cohort.regions["cluster"], truth


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("model", [cs.AutoClassifier(), cs.AutoRegressor()], ids=str)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(("auto", "options"), KINDS)
def test_tells_focal_from_diffuse(auto, options):
    size = 0.4 if "outcome" in options else 0.8
    X, y, clusters, truth = connectomes(200, 48, effect_size=size, **options)
    focal = auto(clusters).fit(X, y)
    assert focal.winner_ == "network"
    blocks = focal.fit_.selection().blocks
    found = {frozenset(blocks.pairs[k]) for k in blocks.chosen} & set(map(frozenset, truth.network))
    assert len(found) >= 3 - ("n_classes" in options)  # each class differs less from the rest
    assert focal.get_support().sum() <= 45

    X, y, clusters, _ = connectomes(200, 48, effect="diffuse", effect_size=size / 2, **options)
    diffuse = auto(clusters).fit(X, y)
    assert diffuse.winner_ == "ridge" and diffuse.get_support().all()


def test_scattered_edges_are_found_too():
    X, _, _, _ = connectomes(200, 30, effect="none")
    edges = [3, 200, 420]
    y = (X.iloc[:, edges] / X.iloc[:, edges].std()).sum(axis=1)
    model = cs.AutoRegressor().fit(X, y + np.random.default_rng(0).normal(size=200))
    assert set(edges) <= set(model.get_support(indices=True))
    assert set(np.argsort(-np.abs(model.coef_ * X.std().to_numpy()))[:3]) == set(edges)


@pytest.mark.parametrize(("auto", "options"), KINDS)
def test_the_documented_attributes(auto, options):
    X, y, clusters, _ = connectomes(60, **options)
    model = pickle.loads(pickle.dumps(auto(clusters).fit(X, y)))
    linear = X.to_numpy() @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(linear, scores(model, X), atol=1e-6)
    assert model.winner_ == model.weights_.idxmax()
    assert [model.weights_.sum(), model.candidate_weights_.sum()] == pytest.approx([1, 1])
    assert list(model.inner_scores_.index) == ["ridge", "network"]
    assert model.inner_scores_.notna().all()
    expected = {"ridge": "DenseRidge", "network": "Network"}[model.winner_]
    assert type(model.model_).__name__.startswith(expected)
    assert len(model.model_.predict(X)) == 60


def test_a_pickle_holds_no_subjects():
    X = np.random.default_rng(0).normal(size=(400, 50))
    assert len(pickle.dumps(cs.AutoClassifier().fit(X, X[:, 0] > 0))) < X.nbytes / 4


def test_screening_wins_among_three_classes():
    y = np.arange(150) % 3
    X = np.random.default_rng(0).normal(size=(150, 200)) * np.geomspace(0.01, 100, 200)
    X[:, [0, 50, 100]] += 2.5 * np.eye(3)[y] * X[:, [0, 50, 100]].std(axis=0)
    model = cs.AutoClassifier().fit(X, y)
    assert model.winner_ == "sis"
    assert set(model.get_support(indices=True)) >= {0, 50, 100}
    assert (model.model_.predict_proba(X).argmax(axis=1) == y).mean() > 0.85


def test_width_alone_does_not_make_a_connectome():
    X, y, clusters, _ = connectomes(40)
    rows, stack = X.to_numpy(), np.array([to_matrix(row) for row in X.to_numpy()])
    for data, given_clusters, tried in [
        (rows, None, False),
        (X.set_axis([f"lh_{k}" for k in range(X.shape[1])], axis=1), None, False),
        (X.iloc[:, 1:], None, False),
        (rows, clusters, True),
        (rows, "louvain", True),
        (stack, None, True),
        (X, None, True),
    ]:
        assert ("network" in cs.AutoClassifier(given_clusters).fit(data, y).weights_) == tried


def test_wrong_clusters_are_an_error_but_a_single_one_is_not():
    X, y, clusters, _ = connectomes(40)
    with pytest.raises(ValueError, match="clusters has 5 labels"):
        cs.AutoClassifier(clusters[:5]).fit(X, y)
    assert np.isfinite(cs.AutoClassifier([0] * 24).fit(X, y).decision_function(X)).all()


@pytest.mark.parametrize("auto", [cs.AutoClassifier, cs.AutoRegressor])
def test_nothing_varies(auto):
    X = np.ones((20, 10))
    assert np.ptp(scores(auto(np.arange(5)).fit(X, np.arange(20) % 2), X)) == 0


def test_too_few_subjects_for_inner_folds():
    X = np.random.default_rng(0).normal(size=(4, 6))
    model = cs.AutoClassifier().fit(X, [0, 0, 1, 1])
    assert model.inner_scores_.isna().all() and np.isfinite(model.predict_proba(X)).all()


def test_a_rare_class_is_predicted_as_often_as_a_common_one_is():
    rng = np.random.default_rng(0)
    y = rng.random(5200) < 0.15
    X = rng.normal(size=(5200, 100)) + 0.25 * y[:, None]
    right = cs.AutoClassifier().fit(X[:200], y[:200]).predict(X[200:]) == y[200:]
    assert abs(right[y[200:]].mean() - right[~y[200:]].mean()) < 0.15


def test_repeated_scans_count_once():
    X, y, _, _ = connectomes(40, effect="none")
    person = np.repeat(np.arange(40), 3)
    thrice = cs.AutoClassifier().fit(X.iloc[person], y.iloc[person], groups=person)
    once = cs.AutoClassifier().fit(X, y)
    np.testing.assert_allclose(thrice.decision_function(X), once.decision_function(X), atol=0.01)
    assert thrice.inner_scores_["ridge"] < 0.7


def test_change_within_people_is_not_averaged_away():
    rng, person, after = np.random.default_rng(0), np.arange(120) // 2, np.arange(120) % 2
    X = rng.normal(size=(60, 30))[person] + rng.normal(size=(120, 30)) + 0.7 * after[:, None]
    assert (
        cs.evaluate(cs.AutoClassifier(), X, after, groups=person, permutations=0).scores["auc"]
        > 0.8
    )


@pytest.mark.parametrize("weights", ["correlations", "counts"])
def test_evaluate_equals_refitting_by_hand_and_reports_the_winners(weights):
    X, y, clusters, _ = connectomes(60, weights=weights, effect_size=0.6)
    model, folds = cs.AutoClassifier(clusters), KFold(3)
    result = cs.evaluate(model, X, y, cv=folds, permutations=0, n_jobs=1, positive="control")
    for row, (train, test) in zip(result.folds.itertuples(), folds.split(X), strict=True):
        found = model.fit(X.iloc[train], y.iloc[train]).decision_function(X.iloc[test])
        assert row.choice == model.winner_
        np.testing.assert_allclose(result.predictions["score"][test], found, atol=1e-6)
        assert row.auc == pytest.approx(roc_auc_score(y.iloc[test], found))


@pytest.mark.parametrize(("auto", "options"), KINDS)
@pytest.mark.parametrize("groups", [None, np.arange(70) // 2, np.arange(70).clip(3)])
def test_all_permutations_at_once_equal_one_at_a_time(auto, options, groups):
    X, y, clusters, _ = connectomes(70, effect_size=0.8, **options)
    model, rng = auto(clusters), np.random.default_rng(0)
    study = make_study(X, y, "outcome" not in options, groups=groups, confounds=rng.normal(size=70))
    train = np.arange(60)
    prepared = preprocess(study, make_steps(study), train, np.arange(60, 70), model)
    solver, values = make_solver(model, study, prepared, train), study.outcome.values[train]
    Y = np.array([values, np.sort(values), *(rng.permutation(values) for _ in range(6))])
    alone = [solver.fit(row).scores(prepared.X_test) for row in Y]
    np.testing.assert_allclose(solver.scores(Y, prepared.X_test, study.outcome), alone, atol=1e-5)


@pytest.mark.parametrize(("auto", "options"), KINDS)
@pytest.mark.parametrize("weights", ["correlations", "counts"])
def test_the_stored_model_predicts_as_the_estimator(auto, options, weights, tmp_path):
    X, y, clusters, _ = connectomes(80, weights=weights, **options)
    cs.evaluate(auto(clusters), X[:60], y[:60], cv=2, repeats=1, permutations=0).save(tmp_path)
    stored, model = cs.Result.load(tmp_path).model, auto(clusters).fit(X[:60], y[:60])
    found = stored.predict(X.iloc[60:, ::-1])
    if "outcome" in options:
        np.testing.assert_allclose(found["predicted"], model.predict(X[60:]), atol=1e-6)
    else:
        assert found["predicted"].tolist() == model.predict(X[60:]).tolist()
        ours = np.abs(found.filter(like="score")).squeeze()
        np.testing.assert_allclose(ours, np.abs(model.decision_function(X[60:])), atol=1e-6)


@pytest.mark.parametrize("weights", ["correlations", "counts"])
def test_gaps_in_one_class_only_are_not_a_signal(weights):
    X, y, clusters, _ = connectomes(120, weights=weights, effect="none")
    X = X.astype(float)
    X.loc[y == "case", X.columns[::4]] = np.nan
    result = cs.evaluate(cs.AutoClassifier(clusters), X, y, repeats=2, permutations=0)
    assert result.scores["auc"] < 0.65
    assert result.model.predict(X)["probability"].notna().all()


def test_means_of_repeated_scans_do_not_bias_the_bend():
    rng, person = np.random.default_rng(0), np.arange(2400) // 4
    truth = rng.normal(size=(600, 5))
    X, y = truth[person] + 0.7 * rng.normal(size=(2400, 5)), np.abs(truth).sum(axis=1)[person]
    model = cs.AutoRegressor().fit(X[:1200], y[:1200], groups=person[:1200])
    assert abs(np.mean(model.predict(X[1200:]) - y[1200:])) < 0.1 * y.std()
