"""With the folds fixed, nothing about a test fold may reach that fold's model."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline

import connsel as cs
from connsel import baselines

CLUSTERS = list("aabbccdd")
MODELS = [
    *(cs.NetworkClassifier(clusters) for clusters in (CLUSTERS, "louvain", None)),
    cs.NetworkClassifier(CLUSTERS, size="auto"),
    cs.NetworkClassifier(CLUSTERS, connected=False, criterion="accuracy", cv=3),
    cs.NetworkClassifier(CLUSTERS, classifier=LogisticRegression()),
    cs.NetworkRegressor(CLUSTERS),
    cs.NetworkRegressor("louvain", size="auto"),
    *(cs.SISRegressor(penalty=name) for name in ("mcp", "scad", "lasso", "adaptive_lasso")),
    cs.SISRegressor(criterion="cv", iterate=False, keep=[1]),
    cs.SISRegressor.as_published(),
    cs.SISClassifier(),
    cs.CPMClassifier(),
    cs.CPMRegressor(),
    cs.DenseRidgeClassifier(),
    cs.DenseRidgeRegressor(),
    cs.AutoClassifier(CLUSTERS),
    cs.AutoRegressor(CLUSTERS),
    *(kind(n_features=5) for kind in (baselines.TTestSVM, baselines.MRMRSVM, baselines.RFESVM)),
    baselines.SparseLogistic(),
    baselines.GroupSparseLogistic(CLUSTERS),
    baselines.TreeSparseLogistic(),
    baselines.NodeAverageSVM(),
    baselines.NestedElasticNet(cv=3),
    baselines.NestedPLS(cv=3),
    baselines.ScaledSVR(),
    make_pipeline(SelectKBest(k=3), LogisticRegression()),
    LassoCV(eps=0.05),
]


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_fold_learns_nothing_from_its_test_subjects(model, everything):
    rng, index = np.random.default_rng(0), np.arange(60)
    y = index % 2 if is_classifier(model) else rng.normal(size=60)
    X, age = 5 + rng.normal(size=(60, 28)), rng.normal(size=60)
    X[:, [0, 5, 14, 27]] += 50  # four pairs of nodes, for Louvain to find
    X[:, :3] += 2 * y[:, None]
    X[::7, :2] = np.nan if everything else 5

    def probes(X, y, age):
        """Subjects 0 to 3 are tested and never change, so their scores reveal the fold's model."""
        options = {"confounds": age, "groups": index // 2, "sites": index % 3} if everything else {}
        cv = PredefinedSplit(np.where(index < 16, 0, -1))
        result = cs.evaluate(model, X, y, cv=cv, permutations=0, n_jobs=1, **options)
        return result.predictions["score" if is_classifier(model) else "predicted"][:4].to_numpy()

    before = probes(X, y, age)
    X[4:16], y[:16], age[4:16] = 100 * rng.random((12, 28)), 1 - y[:16], 50
    assert np.ptp(before) > 0 and np.allclose(probes(X, y, age), before, rtol=1e-10, atol=1e-10)
