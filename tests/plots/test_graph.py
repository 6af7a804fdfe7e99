"""Which findings are drawn, and where."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import connsel as cs
from connsel.plots import network_graph

QUICK = {"cv": 3, "permutations": 0, "n_jobs": 1}


def links(nodes, weights):
    return {frozenset(nodes["name"][pair]): weights[tuple(pair)] for pair in np.argwhere(weights)}


def test_the_graph_loads_no_plotting_library():
    code = "import sys, connsel; connsel.plots.network_graph; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@given(pairs=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=12))
def test_pairs_become_links_between_centroids(wired, pairs):
    labels = wired.regions["cluster"].unique()
    pairs = [(labels[a], labels[b]) for a, b in pairs]
    nodes, weights = network_graph(pairs, wired.regions, top=None)
    assert links(nodes, weights) == dict.fromkeys(map(frozenset, pairs), 1)
    assert list(nodes) == ["name", "x", "y", "z"] and np.array_equal(weights, weights.T)
    for name, *place in nodes.itertuples(index=False):
        members = wired.regions[wired.regions["cluster"] == name]
        assert place == pytest.approx([members[axis].mean() for axis in "xyz"])


def test_weights_are_signed_frequencies_of_consistent_findings(wired, network):
    table = network.selection.iloc[[0] * 4].assign(
        a=wired.regions["cluster"].unique()[:4],
        b="R superior temporal",
        frequency=[0.8, 0.5, 0.4, 0.0],
        sign=[-0.5, 1, 1, 0],
        in_model=[True, False, False, True],
    )
    _, weights = network_graph(replace(network, selection=table, model=None), wired.regions)
    assert weights[1].tolist() == [-0.8, 0, 0.5, 0.01]


def test_a_dense_selection_gives_its_leading_edges(wired, dense):
    found = links(*network_graph(dense, wired.regions, top=3))
    best = dense.selection.nsmallest(3, "average_rank")
    assert set(found) == set(map(frozenset, zip(best["a"], best["b"], strict=True)))
    assert len(links(*network_graph(dense, wired.regions, top=None))) == len(dense.selection)


@pytest.mark.parametrize("model", [cs.NetworkClassifier(), cs.CPMClassifier()])
def test_a_bare_array_gives_the_graph_of_the_named_table(wired, model):
    y = wired.column("diagnosis").to_numpy()
    named, bare = (cs.evaluate(model, X, y, **QUICK) for X in (wired.X, wired.X.to_numpy()))
    expected = links(*network_graph(named, wired.regions))
    assert expected and links(*network_graph(bare, wired.regions)) == expected
    with pytest.raises(ValueError, match=r"regions has no|not edges"):
        network_graph(bare, wired.regions[:-1])


def test_numbered_clusters_are_labels_and_not_positions(wired):
    regions = wired.regions.assign(cluster=np.repeat(np.arange(8)[::-1], 3))
    nodes, _ = network_graph([(0, 1)], regions)
    assert nodes["x"][0] == pytest.approx(regions["x"][-3:].mean())


def test_the_same_labels_on_other_nodes_are_refused(wired, network):
    regions = wired.regions.assign(cluster=np.roll(wired.regions["cluster"], 1))
    with pytest.raises(ValueError, match="does not group the nodes as the model did"):
        network_graph(network, regions)


def test_what_is_no_network_is_refused(wired, network, screened):
    for arguments, message in [
        ((screened, wired.regions), "features, not edges"),
        ((network, wired), "cohort.regions"),
        ((["L putamen", "R putamen"], wired.regions), "pairs"),
        (([("L putamen", "spleen")], wired.regions), "no cluster spleen"),
    ]:
        with pytest.raises(ValueError, match=message):
            network_graph(*arguments)
    with pytest.raises(ValueError, match="top must"):
        network_graph(network, wired.regions, top=0)
