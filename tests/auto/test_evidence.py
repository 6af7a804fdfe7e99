import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.special import softmax
from sklearn.linear_model import Ridge

from connsel.auto.average import weigh
from connsel.auto.evidence import PENALTIES, BayesianRidge, FeatureBasis
from connsel.auto.focal import FocalSearch, make_units
from connsel.core.ridge import with_intercept


def dense_evidence(covariance, y, free):
    """The log Bayes factor of a covariance against the identity, by plain linear algebra."""
    contrasts = null_space(free.T)
    C, x = contrasts.T @ covariance @ contrasts, contrasts.T @ y
    return -np.linalg.slogdet(C)[1] / 2 - len(x) / 2 * np.log(x @ np.linalg.solve(C, x) / (x @ x))


@given(st.integers(0, 999), st.sampled_from([3, 60]))
def test_the_posterior_is_the_average_of_scikit_learns_ridges(seed, width):
    rng, free = np.random.default_rng(seed), with_intercept(None, 25)
    Z = rng.normal(size=(25, width))
    y = Z[:, 0] + rng.normal(size=25)
    basis = FeatureBasis(Z.T.copy())
    posterior = BayesianRidge({basis: 1.0}, free).posterior(y[None])
    evidence = [dense_evidence(np.eye(25) + basis.kernel / each, y, free) for each in PENALTIES]
    coefs = [Ridge(each * basis.variance).fit(Z, y).coef_ for each in PENALTIES]
    assert posterior.evidence[0] == pytest.approx(np.log(np.exp(evidence).mean()))
    np.testing.assert_allclose(basis.weights(posterior.duals)[:, 0], softmax(evidence) @ coefs)


@given(st.integers(0, 999), st.sampled_from([1, 4, 20]))
def test_a_sets_evidence_is_the_normal_density_less_its_price(seed, unit_size):
    rng, n, n_units = np.random.default_rng(seed), 40, 9
    free = with_intercept(rng.normal(size=(n, 1)), n)
    basis = FeatureBasis(rng.normal(size=(n_units * unit_size, n)))
    y = basis.rows[0] + basis.rows[1] + rng.normal(size=n)
    units = make_units(basis.rows, np.arange(len(basis.rows)) % n_units)
    search = FocalSearch(basis, units, BayesianRidge({basis: 1.0}, free))
    found, rows = search.search(y[None]), units.mixing @ basis.rows
    covariance, price = np.eye(n) + basis.kernel / search.penalty, 0
    for k, evidence in enumerate(found.by_size[0][np.isfinite(found.by_size[0])]):
        own = rows[units.starts[found.chosen[0, k]] : units.starts[found.chosen[0, k] + 1]]
        covariance, price = covariance + own.T @ own, price + np.log(n_units / (k + 1))
        assert evidence == pytest.approx(dense_evidence(covariance, y, free) - price, abs=1e-3)


def test_on_noise_the_search_seldom_earns_its_price():
    rng = np.random.default_rng(0)
    basis = FeatureBasis(rng.normal(size=(500, 80)))
    ridge = BayesianRidge({basis: 1.0}, with_intercept(None, 80))
    found = FocalSearch(basis, make_units(basis.rows, np.arange(500)), ridge).search(
        rng.normal(size=(1000, 80))
    )
    assert np.mean(found.evidence > np.log(20)) < 1 / 20  # Markov's bound on a Bayes factor


@given(st.lists(st.floats(-300, 300), min_size=4, max_size=4), st.floats(0, 5), st.integers(0, 3))
def test_weights_add_up_and_grow_with_evidence(values, gain, which):
    evidence = np.array(values)[:, None]
    before = np.vstack(weigh(evidence[:2], evidence[2:], np.array([1, 0.1])))
    evidence[which] += gain
    assert before.sum() == pytest.approx(1)
    assert (
        np.vstack(weigh(evidence[:2], evidence[2:], np.array([1, 0.1])))[which]
        >= before[which] - 1e-12
    )
