import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid

from connsel.core.edges import edge_names
from connsel.data.simulate import simulate_connectomes, simulate_freesurfer
from connsel.network.estimators import NetworkSelector


@pytest.fixture
def cohort():
    return simulate_connectomes(8, 12, 4)[0]


def test_subset_by_mask_or_ids(cohort):
    cases = cohort.participants["diagnosis"] == "case"
    ids = list(cases.index[cases])
    for chosen in (cases, cases[::-1], cases.to_numpy(), list(cases), ids):
        part = cohort.subset(chosen)
        assert part.X.equals(cohort.X.loc[ids]) and list(part.participants.index) == ids
    with pytest.raises(ValueError, match="nobody"):
        cohort.subset(["nobody"])
    with pytest.raises(ValueError, match="2 values for 8"):
        cohort.subset([True, False])


def test_column_is_found_or_the_columns_are_listed(cohort):
    assert cohort.column(" AGE ").equals(cohort.participants["age"])
    with pytest.raises(ValueError, match="diagnosis, age, sex"):
        cohort.column("iq")


def test_misaligned_tables_are_refused(cohort):
    with pytest.raises(ValueError, match="same order"):
        replace(cohort, participants=cohort.participants[::-1])


def test_html_shows_notes_and_exclusions_as_text(cohort):
    excluded = pd.DataFrame({"subject": ["<i>x"], "reason": ["no scan"]})
    html = replace(cohort, notes=["<script>"], excluded=excluded)._repr_html_()
    assert "&lt;script&gt;" in html and "no scan: &lt;i&gt;x" in html and "<script>" not in html


@pytest.mark.parametrize("kind", ["counts", "correlations"])
@pytest.mark.parametrize("seed", range(3))
def test_planted_network_is_connected_and_stands_out(kind, seed):
    cohort, truth = simulate_connectomes(kind=kind, seed=seed)
    assert len(truth.network) == 3 and nx.is_connected(nx.Graph(truth.network))
    assert list(cohort.X.columns) == edge_names(cohort.regions["name"])
    X, y = cohort.X.loc[:, cohort.X.std() > 0], cohort.participants["diagnosis"]
    cluster = cohort.regions.set_index("name")["cluster"].to_dict()
    pairs = pd.Series([frozenset(map(cluster.get, c.split(" -- "))) for c in X], X.columns)
    means = NearestCentroid().fit(X / X.std(), y).centroids_
    distance = pd.Series((means[0] - means[1]) ** 2).groupby(pairs.to_numpy(), sort=False).sum()
    assert set(distance.nlargest(3).index) == set(map(frozenset, truth.network))
    assert set(pairs[truth.columns]) == set(map(frozenset, truth.network))
    search = NetworkSelector(clusters=cohort.regions["cluster"]).fit(cohort.X, y)
    assert set(map(frozenset, search.network_)) == set(map(frozenset, truth.network))


def test_simulated_values_are_realistic_and_seeded():
    counts = simulate_connectomes()[0].X.to_numpy()
    assert (counts == counts.round()).all() and 0.05 < (counts > 0).mean() < 0.3
    assert np.array_equal(counts, simulate_connectomes()[0].X)
    cohort, truth = simulate_connectomes(kind="correlations", effect="none", outcome="score")
    assert cohort.X.abs().max(axis=None) < 1 and "score" in cohort.participants
    assert truth.columns == truth.network == []
    cohort, truth = simulate_connectomes(effect="diffuse", n_classes=3)
    assert cohort.participants["diagnosis"].nunique() == 3 and len(truth.columns) > 30


@pytest.mark.parametrize("bad", [{"kind": "x"}, {"size": 12}, {"n_clusters": 61}, {"n_classes": 1}])
def test_impossible_simulations_are_refused(bad):
    with pytest.raises(ValueError):
        simulate_connectomes(**bad)


def test_simulated_table_takes_the_covariance_of_a_given_one():
    given = simulate_freesurfer(50)[0].X
    assert given.shape == (50, 592)
    cohort, truth = simulate_freesurfer(5000, like=given.iloc[:, :6])
    assert np.allclose(cohort.X.corr(), given.iloc[:, :6].corr(), atol=0.06)
    noise = cohort.participants["score"] - cohort.X[truth.columns] @ truth.coef
    assert noise.std() == pytest.approx(1, abs=0.05)


def test_importing_loads_no_plotting_library():
    code = "import sys, connsel.data.detect, connsel.data.datasets.fetchers, connsel.data.simulate;"
    code += "print({'matplotlib', 'seaborn', 'nilearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
