"""The criteria and the search against slow, independent implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale

from connsel import NetworkSelector
from connsel.core.edges import to_edges
from connsel.core.splits import deal_folds
from connsel.network import nearest_mean, search

seeds = st.integers(0, 10_000)


def problem(seed, n=20, n_nodes=8, n_clusters=5, n_classes=2):
    rng = np.random.default_rng(seed)
    stack = rng.normal(size=(n, n_nodes, n_nodes))
    y = rng.permutation(np.maximum(np.arange(n) % (n_classes + 1) - 1, 0))  # unequal classes
    clusters = rng.permutation(np.arange(n_nodes) % n_clusters)
    return stack + stack.transpose(0, 2, 1), y, clusters


@settings(max_examples=12)
@given(seeds, st.sampled_from([2, 3]), st.sampled_from(["loo", 4, "groups"]), st.booleans())
def test_criterion_equals_nearest_centroid(seed, n_classes, cv, balanced):
    stack, y, clusters = problem(seed, n_classes=n_classes)
    groups = np.arange(20) // 2 if cv == "groups" else None
    folds = {"loo": np.arange(20), 4: deal_folds(20, 4, y), "groups": groups}[cv]
    criterion = "balanced_accuracy" if balanced else "accuracy"
    model = NetworkSelector(clusters, size=2, criterion=criterion, cv=4 if cv == 4 else "loo")
    edges = scale(model.fit(stack, y, groups).transform(stack))
    predicted = cross_val_predict(NearestCentroid(), edges, y, groups=folds, cv=LeaveOneGroupOut())
    score = balanced_accuracy_score if balanced else accuracy_score
    assert model.criterion_ == pytest.approx(score(y, predicted))


@given(seeds, st.sampled_from([1, 3]))
def test_criterion_for_scores_equals_refitting(seed, family):
    stack, _, clusters = problem(seed)
    y, groups = np.random.default_rng(seed + 1).normal(50, 9, 20), np.arange(20) // family
    model = NetworkSelector(clusters, size=2, criterion="correlation")
    model.fit(stack, y, groups if family > 1 else None)
    edges, terms, residuals = scale(to_edges(stack)), [], []
    for pair in model.network_:
        Z = edges[:, [{*clusters[[i, j]]} == {*pair} for i in range(8) for j in range(i)]]
        for i in range(20):
            rest = groups != groups[i]
            slopes = np.cov(Z[rest].T, y[rest], bias=True)[-1, :-1]
            terms.append(slopes @ (Z[i] - Z[rest].mean(axis=0)))
            residuals.append(y[i] - y[rest].mean())
    cosine = np.dot(terms, residuals) / np.linalg.norm(terms) / np.linalg.norm(residuals)
    assert model.criterion_ == pytest.approx(cosine)


def naive_search(stack, y, clusters, size, max_rank, connected):
    Z, n = scale(to_edges(stack)), len(y)
    pairs = [tuple(sorted(clusters[[i, j]])) for i in range(len(clusters)) for j in range(i)]
    gaps = np.empty_like(Z)
    for i in range(n):
        own, other = Z[(y == y[i]) & (np.arange(n) != i)], Z[y != y[i]]
        gaps[i] = (Z[i] - other.mean(axis=0)) ** 2 - (Z[i] - own.mean(axis=0)) ** 2

    def merit(network):
        margins = gaps[:, [pair in network for pair in pairs]].sum(axis=1)
        balanced = np.mean([(margins[y == k] > 0).mean() for k in (0, 1)])
        return np.floor(balanced * n + 0.5 + 1e-9), margins.mean() / margins.std()

    beam = [frozenset()]
    for _ in range(size):
        merits = {
            network | {pair}: merit(network | {pair})
            for network in beam
            for pair in set(pairs) - network
            if not (network and connected) or any(set(pair) & set(old) for old in network)
        }
        lowest = sorted({level for level, _ in merits.values()})[-max_rank:][0]
        ranked = sorted(merits, key=merits.get, reverse=True)
        beam = [network for network in ranked if merits[network][0] >= lowest][:100]
    return beam


@given(seeds, st.integers(1, 4), st.integers(1, 7), st.booleans())
def test_search_equals_the_naive_rule(seed, size, max_rank, connected):
    stack, y, clusters = problem(seed)
    model = NetworkSelector(clusters, size=size, max_rank=max_rank, connected=connected)
    found = model.fit(stack, y).networks_.query("size == @size and rank <= @max_rank")
    expected = naive_search(stack, y, clusters, size, max_rank, connected)
    assert list(map(frozenset, found["network"])) == expected


@given(seeds, st.sampled_from(["labels", "louvain"]))
def test_node_order_does_not_matter_even_with_ties(seed, kind):
    stack, y, clusters = problem(seed, n_nodes=14, n_clusters=9)
    stack = np.maximum(np.round(stack) - 2, 0) if kind == "labels" else stack**4  # sparse counts
    order = np.random.default_rng(seed).permutation(14)
    a, b = (
        NetworkSelector(clusters[o] if kind == "labels" else kind).fit(stack[:, o][:, :, o], y)
        for o in (np.arange(14), order)
    )
    assert a.network_ == b.network_ and [a.clusters_[i] for i in order] == b.clusters_


@pytest.mark.parametrize("connected", [True, False])
def test_batches_give_the_same_rankings_as_the_whole_table(connected, monkeypatch):
    stack, y, _ = problem(0, n_nodes=15)
    model = NetworkSelector(size=4, connected=connected)
    whole = model.fit(stack, y).networks_
    monkeypatch.setattr(nearest_mean, "TABLE_BYTES", 8000)
    monkeypatch.setattr(search, "PIECE", 50)
    assert model.fit(stack, y).networks_.equals(whole)


def test_a_leading_island_does_not_stop_the_search():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    stack = np.zeros((40, 6, 6))
    stack[:, 1, 0] = y + 0.01 * rng.normal(size=40)
    stack[:, [3, 4, 5], [2, 3, 4]] = rng.normal(size=(40, 3))
    assert set(NetworkSelector(max_rank=1).fit(stack, y).network_) == {(2, 3), (3, 4), (4, 5)}
    with pytest.raises(ValueError, match=r"size=4 cannot be reached.* 3 hyperedge"):
        NetworkSelector(size=4).fit(stack, y)
    assert len(NetworkSelector(size="auto").fit(stack, y).network_) == 1


def test_raw_edges_and_a_narrow_beam():
    stack, y, clusters = problem(0)
    stack *= np.arange(1, 9) * np.arange(1, 9)[:, None]
    model = NetworkSelector(clusters, standardise=False, max_beam=2).fit(stack, y)
    predicted = cross_val_predict(
        NearestCentroid(), model.transform(stack), y, cv=LeaveOneGroupOut(), groups=range(20)
    )
    assert model.criterion_ == pytest.approx(balanced_accuracy_score(y, predicted))
    assert model.networks_.groupby("size").size().tolist() == [2, 2, 2]
