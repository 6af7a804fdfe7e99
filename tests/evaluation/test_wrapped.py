"""Estimators inside pipelines, searches and other wrappers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import connsel as cs
from connsel.core.edges import edge_names

NODES = ["insula", "cuneus", "putamen", "caudate", "pons", "uncus"]
PLANTED = "cuneus -- caudate"
QUICK = {"cv": 3, "permutations": 0, "n_jobs": 1}
Y = np.arange(72) // 2 % 2
X = pd.DataFrame(np.random.default_rng(0).gamma(9, size=(72, 15)), columns=edge_names(NODES))
X[PLANTED] += 12 * Y
LOG = FunctionTransformer(np.log1p)
WRAPPERS = {
    "logarithm": lambda model: make_pipeline(LOG, model),
    "scaler": lambda model: make_pipeline(RobustScaler(), model),
    "search": lambda model: GridSearchCV(model, {"max_rank": [1, 2]}, cv=StratifiedKFold(3)),
    "calibrator": lambda model: CalibratedClassifierCV(model, cv=3),
    "vote": lambda model: VotingClassifier([("one", model), ("two", model)]),
    "one against the rest": OneVsRestClassifier,
    "search in a pipeline": lambda model: make_pipeline(
        MinMaxScaler(), GridSearchCV(model, {"max_rank": [1, 2]}, cv=2)
    ),
    "three deep": lambda model: CalibratedClassifierCV(
        GridSearchCV(make_pipeline(LOG, model), {}, cv=2), cv=2
    ),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("clusters", "expected"),
    [
        (list("abcbde"), "b -- b"),
        (None, "caudate -- cuneus"),
        (pd.Series(list("abcbde"), NODES)[::-1], "b -- b"),
    ],
)
def test_a_wrapped_network_reports_its_hyperedge_by_name(wrapper, clusters, expected):
    result = cs.evaluate(WRAPPERS[wrapper](cs.NetworkClassifier(clusters, size=1)), X, Y, **QUICK)
    found = result.selection[["name", "kind", "frequency", "sign", "in_model"]]
    assert found.to_numpy().tolist() == [[expected, "hyperedge", 1, 1, True]]


class Watched(cs.NetworkClassifier):
    """Records the groups of each fit, beside the family that its first column encodes."""

    seen = []  # noqa: RUF012

    def prepare(self, X, features=None, groups=None):
        self.seen.append((np.unique(X[:, 0], return_inverse=True)[1], groups))
        return super().prepare(X, features, groups)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_every_inner_fit_gets_its_groups_whole(wrapper, routing):
    families = np.arange(72) // 2
    marked, Watched.seen[:] = X.assign(**{X.columns[0]: 1.0 + families}), []
    with config_context(enable_metadata_routing=routing):
        cs.evaluate(WRAPPERS[wrapper](Watched(size=1)), marked, Y, groups=families, **QUICK)
    assert len(Watched.seen) >= 4
    for encoded, groups in Watched.seen:
        assert (np.bincount(encoded) == 2).all()
        assert np.array_equal(pd.factorize(encoded)[0], pd.factorize(groups)[0])


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("network", Watched(size=1))], cv=2),
        make_pipeline(Watched(size=1), AdaBoostClassifier(n_estimators=2)),
    ],
)
def test_groups_reach_our_estimators_beside_parts_that_route_badly(model):
    Watched.seen[:] = []
    cs.evaluate(model, X, Y, groups=np.arange(72) // 2, **QUICK)
    assert Watched.seen and all(set(np.bincount(groups)) <= {0, 2} for _, groups in Watched.seen)


def test_a_rare_class_that_inner_folds_refuse_is_a_guess_in_real_and_permuted_folds():
    y = np.isin(np.arange(72), np.flatnonzero(Y)[:5])
    table = X.assign(**{PLANTED: 99.0 * y})
    model = CalibratedClassifierCV(LogisticRegression(max_iter=999), cv=4)
    result = cs.evaluate(model, table, y, cv=5, permutations=4, n_jobs=1)
    assert np.isfinite(result.null).all() and "which guessed" in " ".join(result.notes)
    with pytest.raises(ValueError, match="size must be"):
        cs.evaluate(make_pipeline(LOG, cs.NetworkClassifier(size=0)), table, y, **QUICK)


def test_scikit_learns_own_tools_route_groups_to_our_estimators():
    Watched.seen[:] = []
    with config_context(enable_metadata_routing=True):
        groups = {"groups": np.arange(72) // 2}
        cross_validate(Watched(size=1), X, Y, cv=GroupKFold(3), params=groups)
    assert [len(groups) for _, groups in Watched.seen] == [48, 48, 48]


REORDER = make_column_transformer((StandardScaler(), [9, 4, 2]), remainder="passthrough")
DECLARED = FunctionTransformer(lambda X: X**0.5, feature_names_out="one-to-one")


@pytest.mark.parametrize(
    "steps",
    [
        [RobustScaler(), SelectKBest(k=1), SVC()],
        [REORDER, SelectKBest(k=1), LogisticRegression()],
        [DECLARED, SelectKBest(k=5), RFE(LogisticRegression(), n_features_to_select=1)],
        [DecisionTreeClassifier(max_depth=1)],
        [make_pipeline(StandardScaler(), RFE(LogisticRegression(), n_features_to_select=1)), SVC()],
        [SelectKBest(k=7), LOG, cs.CPMClassifier(1e-6)],
    ],
)
def test_columns_are_followed_through_steps_that_keep_them(steps):
    result = cs.evaluate(make_pipeline(*steps), X, Y, **QUICK)
    assert result.selection[["name", "frequency"]].to_numpy().tolist() == [[PLANTED, 1]]


def test_reordered_edges_are_refused():
    with pytest.raises(ValueError, match="reads edges by their position"):
        cs.evaluate(make_pipeline(REORDER, cs.NetworkClassifier(list("abcbde"))), X, Y, **QUICK)


def test_a_network_selector_before_another_model_reports_hyperedges():
    model = make_pipeline(LOG, cs.NetworkSelector(list("abcbde"), size=1), StandardScaler(), SVC())
    assert cs.evaluate(model, X, Y, **QUICK).selection["name"].tolist() == ["b -- b"]


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (make_pipeline(PCA(3), LogisticRegression()), "PCA"),
        (make_pipeline(FunctionTransformer(np.fliplr), cs.CPMClassifier()), "FunctionTransformer"),
        (BaggingClassifier(cs.CPMClassifier(), 2), "BaggingClassifier"),
    ],
)
def test_a_hidden_selection_is_not_guessed(model, culprit, tmp_path):
    result = cs.evaluate(model, X, Y, **QUICK)
    assert result.selection.empty and result.stability is None and result.model is None
    assert culprit in " ".join(result.notes) and culprit in result.summary()[-1]
    result.save(tmp_path / "result")
    assert cs.Result.load(tmp_path / "result").summary() == result.summary()
    assert culprit in cs.report.report_html(result)


@pytest.mark.parametrize("scaler", [RobustScaler(), MinMaxScaler(), StandardScaler()])
def test_the_stored_model_predicts_as_the_pipeline(scaler):
    model = make_pipeline(scaler, cs.NetworkClassifier(size=2))
    stored = cs.evaluate(model, X, Y, clip=False, **QUICK).model
    scores = stored.predict(3 * X, check=False)["score"]
    assert np.allclose(scores, model.fit(X, Y).decision_function(3 * X))


@pytest.mark.parametrize("step", [LOG, MinMaxScaler(clip=True)])
def test_a_pipeline_that_is_not_linear_stores_no_model(step):
    assert cs.evaluate(make_pipeline(step, cs.NetworkClassifier()), X, Y, **QUICK).model is None
