"""Small simulated results, shared by the tests of the figures."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import connsel as cs


@pytest.fixture
def ax():
    return Figure(figsize=(3.5, 4.5), layout="constrained").subplots()


@pytest.fixture(scope="session")
def wired():
    return cs.simulate_connectomes(60, 24, 8, effect_size=1.2, seed=1)[0]


@pytest.fixture(scope="session")
def measured():
    return cs.simulate_freesurfer(60, effect_size=2, seed=1)[0]


@pytest.fixture(scope="session")
def network(wired):
    model, sites = cs.NetworkClassifier(wired.regions["cluster"]), np.resize(list("abb"), 60)
    options = {"sites": sites, "sizes": [1, 2, 3], "permutations": 19}
    return cs.evaluate(model, wired, "diagnosis", cv=5, n_jobs=1, **options)


@pytest.fixture(scope="session")
def dense(wired):
    return cs.evaluate(cs.DenseRidgeClassifier(), wired, "diagnosis", permutations=0, n_jobs=1)


@pytest.fixture(scope="session")
def screened(measured):
    return cs.evaluate(cs.SISRegressor(), measured, "score", repeats=2, permutations=0, n_jobs=1)
