import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import cases, load, make_data
from sklearn.utils.estimator_checks import check_estimator

from connsel.baselines.elastic_net import NestedElasticNet


@pytest.mark.parametrize(**cases("baselines"))
def test_grid_errors_and_predictions_are_glmnets(case):
    X, y, X_new = load(case)
    for theirs in case["glmnet"]:
        model = NestedElasticNet(l1_ratios=[theirs["alpha"]], tol=1e-7).fit(X, y)
        levels, errors = model.fit_.curves[0]
        assert_allclose(levels[::10], theirs["lambdas"], rtol=1e-8)
        assert_allclose(errors[::10], theirs["cvm"], rtol=1e-4)
        assert model.fit_.level == pytest.approx(theirs["lambda_min"])
        assert_allclose(model.predict(X_new), theirs["predict_new_min"], atol=1e-4 * y.std())


def test_the_best_of_eleven_mixes_wins_in_any_unit():
    X, y, _ = make_data(0, 40, 30, "iid", "gaussian", [3, 9], [2, -2])
    model = NestedElasticNet(cv=4).fit(X, y)
    alone = [NestedElasticNet(l1_ratios=[k / 10], cv=4).fit(X, y) for k in range(11)]
    best = min(alone, key=lambda one: one.fit_.curves[0][1].min())
    assert model.fit_.choice() == best.fit_.choice() and model.get_support()[[3, 9]].all()
    assert_allclose(NestedElasticNet(cv=4).fit(X * 1e3, y / 1e3).coef_ * 1e6, best.coef_)


def test_twins_stay_in_one_inner_fold():
    X, y, _ = make_data(0, 15, 100, "iid", "gaussian", [], [])
    twice, model = np.tile(np.arange(15), 2), NestedElasticNet(l1_ratios=[1])
    expected = model.fit(X, y).fit_.curves[0][1]
    assert_allclose(model.fit(X[twice], y[twice], twice).fit_.curves[0][1], expected, rtol=1e-6)


def test_constants_give_the_mean():
    X, y, _ = make_data(0, 12, 5, "iid", "gaussian", [], [])
    assert_allclose(NestedElasticNet().fit(X, np.full(12, 0.1)).predict(X), 0.1)
    assert_allclose(NestedElasticNet().fit(X * 0, y).predict(X), y.mean())


@pytest.mark.parametrize("options", [{"l1_ratios": []}, {"l1_ratios": [2]}, {"cv": "all"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=r"l1_ratio|cv must"):
        NestedElasticNet(**options).fit(np.eye(6), np.arange(6))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(NestedElasticNet(l1_ratios=(0, 1), cv=3))
