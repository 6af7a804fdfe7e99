"""Studies on explicit folds whose results are pinned in pinned.json.

With the papers' settings (no clipping, no balancing), the designs without confounds hold what
release 0.1.0 computed. Rewrite an entry only for a change of method that the changelog announces.
"""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import connsel as cs
from connsel import baselines

N_SUBJECTS = 48
CLUSTERS = list("aabbccddee")
MODELS = {
    "network": cs.NetworkClassifier(CLUSTERS),
    "network, no clusters": cs.NetworkClassifier(size=2),
    "network, paper": cs.NetworkClassifier(CLUSTERS, criterion="accuracy", cv=3, connected=False),
    "network, auto size": cs.NetworkClassifier(CLUSTERS, size="auto"),
    "network, logistic": cs.NetworkClassifier(CLUSTERS, classifier=LogisticRegression()),
    "network regressor": cs.NetworkRegressor(CLUSTERS),
    "sis": cs.SISClassifier(),
    "sis regressor": cs.SISRegressor(),
    "sis, published": cs.SISRegressor.as_published(),
    "cpm": cs.CPMClassifier(0.05),
    "cpm regressor": cs.CPMRegressor(0.05),
    "ridge": cs.DenseRidgeClassifier(),
    "ridge regressor": cs.DenseRidgeRegressor(),
    "t-test": baselines.TTestSVM(5),
    "svr": baselines.ScaledSVR(),
    "pipeline": make_pipeline(StandardScaler(), SelectKBest(k=3), LogisticRegression()),
    "lasso": Lasso(0.2),
}
CASES = [(name, design) for name in MODELS for design in ("plain", "everything")]
CASES += [(name, "three classes") for name in ("network", "cpm", "ridge", "pipeline")]


def run(name, design):
    """The numbers of one evaluation, as lists."""
    model, rng, index = MODELS[name], np.random.default_rng(0), np.arange(N_SUBJECTS)
    age, score = rng.normal(size=(2, N_SUBJECTS))
    y = index // 2 % (3 if design == "three classes" else 2) if is_classifier(model) else score
    X = rng.normal(size=(N_SUBJECTS, 45)) + 0.3 * age[:, None]
    X[:, 1:5] += 1.2 * y[:, None]
    model = clone(model).set_params(**{k: False for k in model.get_params() if k == "balanced"})
    options = {}
    if design == "everything":
        X[::7, :2] = np.nan
        confounds = pd.DataFrame({"age": age, "sex": np.array(["F", "M"])[index % 2]})
        options = {"confounds": confounds, "groups": index // 2, "sites": index // 4 % 2}
    cv = PredefinedSplit(index // 16)
    permutations = 0 if options else 4
    result = cs.evaluate(
        model, X, y, cv=cv, permutations=permutations, n_jobs=1, clip=False, **options
    )
    held_out = result.predictions.filter(regex="^score" if is_classifier(model) else "predicted")
    numbers = {
        "held out": held_out.to_numpy().ravel(),
        "scores": [v for k, v in result.scores.items() if k not in ("brier", "mae")],
        "null": result.null,
        "frequency": result.selection["frequency"][:5],
    }
    if result.model is not None:
        new = result.model.predict(X, options.get("confounds"))
        numbers["stored model"] = new[held_out.columns].to_numpy().ravel()[:8]
    rounded = {key: np.round(values, 7).tolist() for key, values in numbers.items()}
    return rounded | {"selected": result.selection["name"][:5].tolist()}
