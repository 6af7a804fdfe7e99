import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier, StackingRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score, root_mean_squared_error
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

import connsel as cs
from connsel.core.features import Features
from connsel.core.fits import Blocks
from connsel.core.shuffles import conditional_shuffle, exchange_blocks
from connsel.evaluation.compare import comparison_table
from connsel.evaluation.folds import make_scheme
from connsel.evaluation.permutation import permuted_outcomes
from connsel.evaluation.stability import Picks, Tally, selection_table
from connsel.evaluation.study import make_study

QUICK = {"permutations": 0, "n_jobs": 1}


def table(n=43, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6)), [f"s{i}" for i in range(n)], list("abcdef"))
    score = (X["a"] - X["b"] + rng.normal(size=n)).rename("score")
    return X, score, pd.Series(np.where(score > 0, "ASD", "TD"), X.index, name="diagnosis")


@pytest.mark.parametrize(
    "cv", [StratifiedKFold(5), RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)]
)
def test_class_scores_equal_scikit_learns(cv):
    X, _, y = table()
    model = LogisticRegression(class_weight={"ASD": 2, "TD": 1})
    result = cs.evaluate(model, X, y, cv=cv, **QUICK)
    assert result.p_value is None and result.settings["positive"] == "ASD"
    assert result.scores["auc"] == pytest.approx(
        cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
    )
    rows = result.predictions
    assert rows.groupby("repeat")["subject"].apply(list).tolist() == [list(X.index)] * len(
        result.repeats
    )
    assert result.scores["sensitivity"] == pytest.approx(
        recall_score(rows["observed"], rows["predicted"], pos_label="ASD")
    )
    assert ((rows["score"] > 0) == (rows["predicted"] == "ASD")).all()
    assert result.selection.set_index("name")["sign"][["a", "b"]].tolist() == [1, -1]


def test_leave_one_out_regression_imputes_inside_the_fold_and_lists_who_is_left_out():
    X, y, _ = table()
    X.iloc[::5, 0], y.iloc[[3, 9]] = np.nan, [np.nan, -9999]
    result = cs.evaluate(Ridge(), X, y.sample(frac=1, random_state=0), cv="loo", **QUICK)
    assert result.excluded["subject"].tolist() == ["s3", "s9"] and result.n_subjects == 41
    X, y = X.drop(["s3", "s9"]), y.drop(["s3", "s9"])
    expected = cross_val_predict(make_pipeline(SimpleImputer(), Ridge()), X, y, cv=LeaveOneOut())
    mean = cross_val_predict(DummyRegressor(), X, y, cv=LeaveOneOut())
    q2 = 1 - ((y - expected) ** 2).sum() / ((y - mean) ** 2).sum()
    assert result.scores == pytest.approx(
        {
            "q2": q2,
            "r": np.corrcoef(y, expected)[0, 1],
            "rmse": root_mean_squared_error(y, expected),
            "mae": np.abs(y - expected).mean(),
        }
    )


def test_a_feature_that_is_a_confound_predicts_nothing():
    X, y, _ = table()
    result = cs.evaluate(cs.DenseRidgeRegressor(), X[["a"]], y, confounds=X["a"] * 3 + 1, **QUICK)
    assert result.scores["q2"] == pytest.approx(0) and result.selection.empty
    assert "Nothing was selected in 100 of 100 folds" in " ".join(result.notes)


class Opaque(ClassifierMixin, BaseEstimator):
    """Hides `prepare`, so that evaluate refits in full."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        self.classes_ = self.model.fit(X, y).classes_
        return self

    def decision_function(self, X):
        return self.model.decision_function(X)

    def predict(self, X):
        return self.model.predict(X)


@pytest.mark.parametrize("repeats", [1, 2])
def test_reusing_label_free_work_equals_refitting(repeats):
    cohort, _ = cs.simulate_connectomes(40, 20, 6)
    model = cs.NetworkClassifier(cohort.regions["cluster"])
    options = {"cv": 3, "repeats": repeats, "permutations": 9, "n_jobs": 1, "confounds": "age"}
    fast, slow = (cs.evaluate(m, cohort, "diagnosis", **options) for m in (model, Opaque(model)))
    for result in (fast, slow):  # a wrapper is not known to be balanced, so its curve is freer
        result.scores.pop("brier", None)
    assert np.allclose(fast.null, slow.null) and fast.scores == pytest.approx(slow.scores)
    assert fast.p_value == (1 + (fast.null >= fast.scores["auc"]).sum()) / 10


@pytest.mark.parametrize("model", [cs.NetworkClassifier(), RandomForestClassifier(3)])
def test_the_seed_alone_decides_the_result(model):
    X, _, y = table()
    one, two, other = (
        cs.evaluate(
            model,
            X,
            y,
            cv=StratifiedKFold(3, shuffle=True),
            permutations=9,
            n_jobs=n,
            random_state=seed,
        )
        for n, seed in [(1, 5), (2, 5), (1, 6)]
    )
    assert np.array_equal(one.null, two.null) and not np.array_equal(one.null, other.null)
    assert one.predictions.equals(two.predictions) and one.selection.equals(two.selection)


def test_each_size_scores_as_a_model_of_that_size_and_is_corrected():
    cohort, truth = cs.simulate_connectomes(60, 30, 8, effect_size=0.6)
    clusters, options = cohort.regions["cluster"], {"cv": 5, "permutations": 39}
    result = cs.evaluate(
        cs.NetworkClassifier(clusters), cohort, "diagnosis", sizes=range(1, 5), **options
    )
    alone = cs.evaluate(cs.NetworkClassifier(clusters, size=2), cohort, "diagnosis", **options)
    sizes = result.sizes.set_index("size")
    assert sizes.loc[2, ["score", "p_value"]].tolist() == pytest.approx(
        [alone.scores["auc"], alone.p_value]
    )
    assert (sizes["p_corrected"] >= sizes["p_value"]).all()
    assert result.networks.groupby("size")["frequency"].sum().tolist() == pytest.approx([1] * 4)
    assert result.selection["frequency"].sum() == pytest.approx(3)
    assert {*result.selection.loc[0, ["a", "b"]]} in list(map(set, truth.network))


def test_louvain_clusters_that_differ_between_folds_are_reported_as_edges():
    stack, y = np.random.default_rng(0).random((30, 12, 12)) ** 40, np.arange(30) % 2
    result = cs.evaluate(cs.NetworkClassifier("louvain", size=1), stack, y, cv=3, permutations=5)
    assert set(result.selection["kind"]) == {"edge"} and result.networks.empty


def test_three_classes():
    cohort, _ = cs.simulate_connectomes(90, n_classes=3)
    result = cs.evaluate(
        cs.NetworkClassifier(cohort.regions["cluster"]),
        cohort,
        "diagnosis",
        confounds="age",
        cv=5,
        permutations=19,
    )
    assert set(result.scores) == {"auc", "balanced_accuracy", "brier"} and result.p_value == 0.05
    scores = result.predictions.filter(like="score_")
    assert (scores.idxmax(axis=1) == "score_" + result.predictions["predicted"]).all()


@given(st.integers(0, 10_000), st.sampled_from([3, "loo", "sites"]), st.booleans())
def test_folds_and_permutations_respect_groups_and_sites(seed, cv, confounded):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(36), np.arange(36) % 3 + 1))
    y, sites = groups % 2, groups // 12
    age = rng.normal(size=72) if confounded else None
    study = make_study(np.ones((72, 1)), y, True, groups=groups, sites=sites, confounds=age)
    scheme = make_scheme(study, cv, 1, seed)
    Y = permuted_outcomes(study, scheme.strata, 5, seed)
    assert (Y[1:] != y).any()
    for labels in Y:
        assert (pd.Series(labels).groupby(groups).nunique() == 1).all()
        assert np.array_equal(np.bincount(sites, labels), np.bincount(sites, y))
    assert not any(set(groups[a]) & set(groups[b]) for a, b in scheme.repeats[0].splits)


def test_a_family_at_two_sites_is_not_trained_on_while_it_is_tested():
    study = make_study(
        np.ones((12, 1)),
        np.arange(12.0),
        False,
        groups=np.arange(12) // 4 + np.arange(12) % 2 * 9,
        sites=np.arange(12) // 6,
    )
    (train, test), _ = make_scheme(study, "sites").repeats[0].splits
    assert test.tolist() == [0, 1, 2, 3, 4, 5] and train.tolist() == [8, 9, 10, 11]


def test_conditional_permutations_have_the_exact_distribution():
    p, y = np.array([0.1, 0.3, 0.5, 0.8]), np.array([1, 0, 0, 0])
    blocks, log_p = exchange_blocks(np.zeros(4, int), None), np.log(np.column_stack([1 - p, p]))
    shares = conditional_shuffle(blocks, y, log_p, 20_000, np.random.default_rng(0)).mean(axis=0)
    assert np.allclose(shares, p / (1 - p) / (p / (1 - p)).sum(), atol=0.015)


def test_given_splits_keep_their_numbering_when_a_subject_is_left_out():
    X, y, _ = table()
    y.iloc[0], folds = np.nan, np.arange(43) % 4
    result = cs.evaluate(Ridge(), X, y, cv=PredefinedSplit(folds), **QUICK)
    assert result.predictions["fold"].tolist() == folds[1:].tolist()
    partial = cs.evaluate(Ridge(), X, y, cv=ShuffleSplit(3, test_size=10), permutations=3, n_jobs=1)
    assert len(partial.predictions) == 30 and np.isfinite(partial.null).all()
    grouped = cs.evaluate(Ridge(), X, y, cv=GroupKFold(4), groups=folds, **QUICK)
    assert grouped.scores == pytest.approx(result.scores)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"cv": 1}, "cv must be from 2"),
        (lambda X, y: {"cv": "sites"}, "needs sites="),
        (lambda X, y: {"cv": "kfold"}, "cv must be a number"),
        (lambda X, y: {"cv": "loo", "repeats": 2}, "repeats needs"),
        (lambda X, y: {"cv": KFold(3), "groups": np.arange(43) % 9}, "both training and test"),
        (lambda X, y: {"permutations": 10**9}, "from 0 to 100,000"),
        (lambda X, y: {"sizes": [1]}, "has none"),
        (lambda X, y: {"positive": "AD"}, "one of two classes"),
        (lambda X, y: {"y": y.to_numpy()[1:]}, "43 subjects but y has 42"),
        (lambda X, y: {"y": y.add_prefix("x")}, "do not match"),
        (lambda X, y: {"y": X["a"]}, "use a regressor"),
        (lambda X, y: {"y": "diagnosis"}, "must be a Cohort"),
        (lambda X, y: {"y": y.mask(np.arange(43) < 2, "rare")}, "class 'rare'"),
        (lambda X, y: {"X": X.replace(X.iloc[0, 1], np.inf)}, "infinite values in column.* b"),
        (lambda X, y: {"confounds": y}, "the outcome itself"),
        (lambda X, y: {"confounds": X.index}, "43 levels"),
        (
            lambda X, y: {"confounds": X["a"].astype(object).mask(X.index == "s4", "ten")},
            "'ten'.* s4",
        ),
        (lambda X, y: {"estimator": Ridge()}, "needs numbers"),
        (lambda X, y: {"estimator": SelectKBest()}, "neither a classifier"),
    ],
)
def test_errors_name_the_cause(change, message):
    X, _, y = table()
    with pytest.raises(ValueError, match=message):
        cs.evaluate(**{"estimator": LogisticRegression(), "X": X, "y": y, **QUICK} | change(X, y))


def test_compare_is_a_paired_test_widened_as_nadeau_and_bengio_do():
    X, _, y = table(60)
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    models = {
        "all": LogisticRegression(),
        "one": make_pipeline(SelectKBest(k=1), LogisticRegression()),
        "same": LogisticRegression(),
    }
    found = cs.compare(models, X, y, cv=cv, n_jobs=1).set_index("model")
    right = []  # DeLong's placements within each fold, for each model
    for name in ("all", "one"):
        result = cs.evaluate(models[name], X, y, cv=cv, **QUICK)
        rows = result.predictions
        signed = rows["score"] * np.where(rows["observed"] == "ASD", 1, -1)
        shares = pd.Series(0.0, rows.index)
        for (repeat, _), fold in rows.groupby(["repeat", "fold"]):
            for k, label in fold["observed"].items():
                rivals = signed[fold.index[fold["observed"] != label]]
                placement = np.mean(signed[k] + rivals > 0) - result.repeats["auc"][repeat]
                shares[k] = placement / (5 * (len(fold) - len(rivals)))
        right.append(shares.groupby(rows["subject"]).mean())
    variance = ((right[1] - right[0]) ** 2).sum() * 60 / 59
    assert found.loc["one", "error"] == pytest.approx(np.sqrt(variance * (1 + 5 / 4)))
    assert found.loc["same", "p_difference"] == 1
    assert found.loc["one", "p_difference_holm"] == pytest.approx(
        min(1, 2 * found.loc["one", "p_difference"])
    )
    with pytest.raises(ValueError, match="same subjects and folds"):
        comparison_table(
            {s: cs.evaluate(models["all"], X, y, random_state=s, **QUICK) for s in (0, 1)}
        )


def test_hyperedges_stay_the_findings_when_a_few_folds_choose_no_network():
    blocks = Blocks([("a", "b"), ("a", "c")], np.array([0, 0, 1]), [0], {(0,): 1, (1,): 2})
    network, other = Picks(np.arange(2), np.ones(2), blocks), Picks(np.arange(3), np.ones(3))
    tally = Tally()
    for picks in [other, network, network, network]:
        tally.add(picks)
    found = selection_table(tally, network, Features(3, list("xyz")))
    assert found[["name", "frequency", "average_rank"]].to_numpy().tolist() == [
        ["a -- b", 0.75, 3.25]
    ]
    assert selection_table(tally, other, Features(3, list("xyz")))["frequency"].tolist() == [
        1,
        1,
        0.25,
    ]


def test_residuals_are_permuted_within_the_levels_of_a_categorical_confound():
    scanner, noise = np.arange(40) % 2, np.random.default_rng(0).normal(size=40)
    y, confounds = noise * np.where(scanner, 10, 1), np.array(["old", "new"])[scanner]
    Y = permuted_outcomes(make_study(y[:, None], y, False, confounds=confounds), 0 * scanner, 5, 0)
    assert np.allclose(np.sort(Y[:, ::2]), np.sort(y[::2])) and not np.allclose(Y, y)


def test_a_classifier_that_selects_nothing_is_at_chance_under_leave_one_out():
    X, _, _ = table()
    result = cs.evaluate(cs.CPMClassifier(1e-12), X, np.arange(43) % 2, cv="loo", **QUICK)
    assert result.scores["auc"] == 0.5


def test_unusual_but_valid_arguments():
    X, y, _ = table(40)
    groups = [f"{k // 20}.{k % 20 // 2 + 1}" for k in range(40)]  # holds 0.1 and 0.10
    stack = StackingRegressor([("ridge", Ridge())])
    result = cs.evaluate(stack, X, y, groups=groups, confounds=[], sizes=None, cv=2, **QUICK)
    assert result.settings["n_groups"] == 20 and result.scores["q2"] > 0
