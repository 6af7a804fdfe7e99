"""`as_published` against R's SIS 0.8-8."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import OUTPUTS, cases, load

from connsel import SISRegressor


@pytest.mark.parametrize(**cases("sis"))
def test_selection_rounds_and_coefficients_are_rs(case):
    X, y, X_new = load(case)
    settings = case["settings"]
    model = SISRegressor.as_published(
        penalty=settings["penalty"].lower(),
        criterion=settings["tune"],
        iterate=settings["iter"],
        budget=settings.get("nsis", "published"),
        concavity=settings.get("concavity.parameter"),
    ).fit(X, y * case["y_scale"])
    assert model.get_support(indices=True).tolist() == case["selected"]
    tolerance = 1e-2 if settings["penalty"] == "lasso" else 1e-6
    for ours, theirs in [
        (model.coef_[case["selected"]], case["coef"]),
        (model.predict(X_new), case["predict_new"]),
    ]:
        assert_allclose(ours, theirs, atol=tolerance * np.abs(theirs).max(initial=0))
    if settings["iter"] and case["selected"]:
        rounds = [{"screened": a.tolist(), "selected": b.tolist()} for a, b in model.rounds_]
        assert rounds == case["rounds"]


@pytest.mark.parametrize(**cases("sis_leave_one_out"))
def test_the_papers_protocol_gives_rs_predictions(case):
    X, y, _ = load(case)
    for i, fold in enumerate(case["folds"]):
        model = SISRegressor.as_published().fit(np.delete(X, i, axis=0), np.delete(y, i))
        assert model.get_support(indices=True).tolist() == fold["selected"]
        assert model.predict(X[[i]])[0] == pytest.approx(fold["prediction"], rel=1e-5)


def test_a_constant_column_shifts_no_index():
    case = OUTPUTS["sis"][0]
    X, y, _ = load(case)
    model = SISRegressor.as_published().fit(np.insert(X, 0, 0.1, axis=1), y)
    assert (model.get_support(indices=True) - 1).tolist() == case["selected"]


def test_a_lasso_on_one_column_gets_no_companion():
    X = np.random.default_rng(0).normal(size=(40, 50))
    model = SISRegressor.as_published(penalty="lasso", budget=1).fit(X, 3 * X[:, 0] + 2 * X[:, 49])
    assert model.get_support(indices=True).tolist() == [0]
