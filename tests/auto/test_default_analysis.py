import numpy as np
import pandas as pd
import pytest

import connsel as cs
from connsel.network.hyperedges import group_edges

QUICK = {"cv": 5, "repeats": 1, "permutations": 49}


@pytest.mark.parametrize(("effect", "size"), [("focal", 1.0), ("diffuse", 0.15)])
def test_the_papers_method_says_whether_the_effect_is_focal(effect, size, tmp_path):
    cohort, _ = cs.simulate_connectomes(
        150, 90, 90, "counts", effect, size * (1 + (effect != "focal"))
    )
    result = cs.analyse(cohort, "diagnosis", tmp_path, **QUICK)
    network = cs.NetworkClassifier(cohort.regions["cluster"])
    alone = cs.evaluate(network, cohort, "diagnosis", **QUICK)
    assert result.settings["estimator"] == "AutoClassifier"
    assert result.paper.scores == alone.scores and result.paper.p_value == alone.p_value
    assert result.retained == (alone.scores["auc"] - 0.5) / (result.scores["auc"] - 0.5)
    assert f"looks {effect}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    loaded = cs.Result.load(tmp_path)
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.paper.selection, alone.selection)
    pd.testing.assert_frame_equal(loaded.paper.model.predict(cohort), alone.model.predict(cohort))


def test_overwriting_leaves_no_stale_second_result(tmp_path):
    cohort, _ = cs.simulate_connectomes(40, 12, 4)
    cs.analyse(cohort, "diagnosis", tmp_path, **QUICK)
    cs.analyse(cohort, "diagnosis", tmp_path, method="ridge", overwrite=True, **QUICK)
    assert cs.Result.load(tmp_path).paper is None and not list(tmp_path.glob("paper_*"))


def test_both_models_share_the_folds_of_a_random_seed():
    cohort, _ = cs.simulate_connectomes(40, 12, 4)
    result = cs.analyse(cohort, "diagnosis", random_state=None, size=2, **QUICK)
    assert result.paper.predictions["fold"].equals(result.predictions["fold"])
    assert result.paper.settings["options"]["size"] == 2


def test_too_few_clusters_for_a_network_cost_a_remark():
    cohort, _ = cs.simulate_connectomes(40, 12, 4)
    cohort.regions["cluster"] = "all"
    result = cs.analyse(cohort, "diagnosis", **QUICK)
    assert result.paper is None and "network method could not be fitted" in str(result)


def test_three_hyperedges_planted_on_real_counts(mirror):
    cohort = cs.fetch_ucla_autism()
    X, clusters = cohort.X.to_numpy(float, copy=True), cohort.regions["cluster"]
    hyperedges, common = group_edges(clusters), (X != 0).mean(axis=0) > 0.5
    rich = np.bincount(hyperedges.of_column, common) >= 4
    hub = np.bincount(hyperedges.ends[rich].ravel()).argmax()
    planted = np.flatnonzero(rich & (hyperedges.ends == hub).any(axis=1))[:3]
    edges = np.isin(hyperedges.of_column, planted) & common
    y = np.random.default_rng(0).permutation(94) % 2
    X[:, edges] += 0.8 * X[:, edges].std(axis=0) * y[:, None]
    auto, network = (
        cs.evaluate(model(clusters), X, y, repeats=1, permutations=0)
        for model in (cs.AutoClassifier, cs.NetworkClassifier)
    )
    assert auto.scores["auc"] > network.scores["auc"] - 0.03
    assert auto.settings["choice"] == "network"


def test_scattered_edges_that_the_paper_misses_are_still_focal_and_named():
    cohort, _ = cs.simulate_connectomes(150, 30, 30, "correlations", "none")
    edges = cohort.X.iloc[:, [3, 200, 420]]
    noise = np.random.default_rng(0).normal(size=150)
    cohort.participants["score"] = (edges / edges.std()).sum(axis=1) + noise
    result = cs.analyse(cohort, "score", **QUICK)
    assert result.retained < 0.8 and "looks focal" in str(result)
    [used] = [line for line in result.summary() if line.startswith("Most folds used")]
    assert used.count(" -- ") == 3 and "No single" not in str(result)
