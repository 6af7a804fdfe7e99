import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure, sym_matrix_to_vec
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import connsel as cs
from connsel.core.edges import to_matrix


def unordered(network):
    return set(map(frozenset, network))


KINDS = [cs.NetworkSelector, cs.NetworkClassifier, cs.NetworkRegressor]


@parametrize_with_checks([kind(size=size) for kind in KINDS for size in (1, 3)])
@pytest.mark.filterwarnings("ignore:The .* columns of X are not the edges")
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_table_that_is_no_connectome_is_selected_by_column_with_a_warning():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 7)), columns=list("abcdefg"))
    with pytest.warns(UserWarning, match="not the edges of a connectome"):
        model = cs.NetworkRegressor(size=2).fit(X, X["b"] - X["f"])
    assert model.get_feature_names_out().tolist() == ["b", "f"]


@pytest.fixture(scope="module")
def planted():
    cohort, truth = cs.simulate_connectomes(seed=0)
    return cohort.X, cohort.participants["diagnosis"], cohort.regions["cluster"], truth.network


def test_every_form_of_input_gives_the_planted_network(planted):
    X, y, clusters, network = planted
    stack = np.array([to_matrix(row) for row in X.to_numpy()])
    forms = [X, X.to_numpy(), X.to_numpy(np.float32), stack, np.triu(stack), list(stack)]
    for form in [*forms, sym_matrix_to_vec(stack), stack.astype(int)]:
        model = cs.NetworkClassifier(clusters).fit(form, y)
        assert unordered(model.network_) == unordered(network)
        assert model.transform(form).shape == (100, model.get_support().sum())
        assert model.score(form, y) > 0.9


@pytest.mark.parametrize("labels", [[0, 1], [2, -1], ["b", "a"], [False, True], [1.0, 2.0]])
def test_any_two_labels(planted, labels):
    X, y, clusters, _ = planted
    relabelled = np.array(labels)[(y == "case").astype(int)]
    predicted = cs.NetworkClassifier(clusters).fit(X, relabelled).predict(X)
    reference = cs.NetworkClassifier(clusters).fit(X, y).predict(X)
    assert np.array_equal(predicted == labels[1], reference == "case")


@pytest.mark.parametrize("last", [None, LogisticRegression(), KNeighborsClassifier()])
def test_classifier_equals_selector_scaler_and_final_model(planted, last):
    X, y, clusters, _ = planted
    model = cs.NetworkClassifier(clusters, size=1, classifier=last).fit(X[:70], y[:70])
    steps = cs.NetworkSelector(clusters, size=1), StandardScaler()
    oracle = make_pipeline(*steps, last or SVC(kernel="linear", tol=1e-8)).fit(X[:70], y[:70])
    assert np.array_equal(model.predict(X), oracle.predict(X))
    if last is not None:
        assert np.allclose(model.predict_proba(X), oracle.predict_proba(X))
    if hasattr(oracle, "decision_function"):
        assert np.allclose(
            X @ model.coef_ + model.intercept_, oracle.decision_function(X), atol=1e-4
        )
    else:
        assert not hasattr(model, "coef_")


@pytest.mark.parametrize("discard", [True, False])
def test_follows_connectivity_measure_also_in_evaluate(discard):
    y, series = np.arange(30) % 2, np.random.default_rng(0).normal(size=(30, 80, 6))
    series[:, :, 5] += y[:, None] * series[:, :, 0]
    measure = ConnectivityMeasure(kind="correlation", vectorize=True, discard_diagonal=discard)
    pipeline = make_pipeline(measure, cs.NetworkClassifier(list("aabbcc"), size=1))
    assert pipeline.fit(list(series), y)[-1].network_ == [("a", "c")]
    result = cs.evaluate(pipeline, list(series), y, cv=3, permutations=0, n_jobs=1)
    assert result.scores["auc"] > 0.95


def test_clusters_indexed_by_node_name_are_matched_by_name():
    cohort, truth = cs.simulate_connectomes(seed=1)
    clusters = cohort.regions.set_index("name")["cluster"].sample(frac=1, random_state=0)
    model = cs.NetworkSelector(clusters).fit(cohort.X, cohort.column("diagnosis"))
    assert unordered(model.network_) == unordered(truth.network)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"size": 500}, None, "cannot be reached"),
        ({"size": 0}, None, "size must be"),
        ({"size": 2.5}, None, "size must be"),
        ({"max_rank": 0}, None, "max_rank must be"),
        ({"criterion": "auc"}, None, "criterion must be"),
        ({"clusters": list("abc")}, None, "3 labels, but X has 4 nodes"),
        ({"clusters": ["a", None, "b", "b"]}, None, "no label for node 1"),
        ({"clusters": "anatomical"}, None, "a label for each node"),
        ({"classifier": "svm"}, None, "scikit-learn classifier"),
        ({}, lambda X, y: (X, np.arange(12) == 0), "only one subject"),
        ({}, lambda X, y: (X * 0, y), "cannot be reached"),
        ({}, lambda X, y: (X.reshape(12, 16), y), "not the edges of a connectome"),
        ({}, lambda X, y: (X.T, y), r"\(subjects, nodes, nodes\)"),
        ({}, lambda X, y: (X, y[1:]), "12 subjects but y has 11"),
    ],
)
def test_errors_name_the_cause(options, change, message):
    data = np.random.default_rng(0).normal(size=(12, 4, 4)), np.arange(12) % 2
    with pytest.raises(ValueError, match=message):
        cs.NetworkClassifier(**options).fit(*(change(*data) if change else data))


@pytest.mark.parametrize("outcome", ["two", "four", "score"])
def test_auto_size_recovers_the_planted_network(outcome):
    options = (
        {"outcome": "score"} if outcome == "score" else {"n_classes": 2 + 2 * (outcome == "four")}
    )
    cohort, truth = cs.simulate_connectomes(400, kind="correlations", effect_size=0.2, **options)
    kind = cs.NetworkRegressor if outcome == "score" else cs.NetworkClassifier
    y = cohort.column("score" if outcome == "score" else "diagnosis")
    model = kind(cohort.regions["cluster"], size="auto").fit(cohort.X, y)
    assert len(unordered(model.network_) ^ unordered(truth.network)) <= 1
    assert (
        model.network_
        == clone(model).set_params(size=len(model.network_)).fit(cohort.X, y).network_
    )


def test_ucla_gives_the_papers_networks(mirror):
    cohort = cs.fetch_ucla_autism()
    model = cs.NetworkClassifier(cohort.regions["cluster"])
    result = cs.evaluate(model, cohort, "diagnosis", repeats=20, permutations=0)
    commonest = result.networks.loc[result.networks.groupby("size")["frequency"].idxmax(), "name"]
    regions = ["Right Putamen", "Right Superior Parietal Lobule", "Left Precentral Gyrus"]
    regions.append("Right Superior Temporal Gyrus posterior division")
    for size, name in enumerate(commonest, start=1):
        assert set(pd.Series([name]).str.split("; | -- ")[0]) == set(regions[: size + 1])
    assert result.scores["auc"] >= 0.71
    free = cs.evaluate(
        model.set_params(connected=False), cohort, "diagnosis", repeats=3, permutations=0
    )
    assert free.scores["auc"] < result.repeats["auc"][:3].mean() - 0.05


@pytest.mark.parametrize(("size", "n_classes"), [("auto", 2), (2, 3)])
def test_null_cohorts_give_uniform_p_values(size, n_classes):
    model, y, p = cs.NetworkClassifier(list("aabbccdd"), size=size), np.arange(36) % n_classes, []
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(36, 28))
        p.append(cs.evaluate(model, X, y, cv=2, repeats=1, permutations=4, n_jobs=1).p_value)
    assert 0.45 < np.mean(p) < 0.75  # 0.6 if uniform on 0.2 to 1, with a standard error of 0.05
