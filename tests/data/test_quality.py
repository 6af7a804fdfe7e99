"""Planted faults are named, clean cohorts are met with silence, and both are shown safely."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import connsel as cs
from connsel.core.edges import edge_names, to_edges, to_matrix
from connsel.data.quality.findings import check_quality, describe_quality
from connsel.report.page import report_html

pytestmark = pytest.mark.filterwarnings("error")
NODES = np.arange(60)


def connectomes(kind="counts", n=40, seed=0):
    cohort, _ = cs.simulate_connectomes(
        n, kind="counts" if kind == "binary" else kind, effect="none", seed=seed
    )
    noise = np.random.default_rng(seed).random(cohort.X.shape)
    return replace(cohort, X=(cohort.X * noise > 1).astype(float)) if kind == "binary" else cohort


def cortex(n=40, seed=0):
    return cs.simulate_freesurfer(n, seed=seed)[0]


def table(values, columns=None):
    X = pd.DataFrame(values, [f"s{k}" for k in range(len(values))], columns)
    return cs.Cohort(X, X.iloc[:, :0], pd.DataFrame(), "table")


def spoil(cohort, change, rows=(7,)):
    values = cohort.X.to_numpy(copy=True)
    for row in rows:
        values[row] = change(values[row])
    return replace(cohort, X=pd.DataFrame(values, cohort.X.index, cohort.X.columns))


def fill(cohort, name, value):
    return lambda row: np.where(cohort.X.columns.str.contains(name), value, row)


def reorder(order):
    return lambda row: to_edges([to_matrix(row)[np.ix_(order, order)]])[0]


def findings(cohort):
    """The phrases that are not empty, by row and column."""
    cells = cohort.quality.reset_index(drop=True).stack()
    return cells[cells != ""].to_dict()


@pytest.mark.parametrize("n", [2, 3, 4, 6, 10, 40, 200])
def test_clean_cohorts_are_met_with_silence(n):
    noise = np.random.default_rng(n).normal(size=(n, 435))
    clean = [connectomes(kind, n, n) for kind in ("counts", "binary", "correlations")]
    clean += [cortex(n, n), table(noise), table(noise, edge_names(range(30)))]
    for cohort in [*clean, table(noise[:, :1]), table(noise[:, :10] > 0)]:
        assert describe_quality(cohort.quality) == []
        assert cohort.quality.index.equals(cohort.X.index)
        assert repr(cohort).endswith("0 left out)")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["counts", "binary", "correlations"])
@pytest.mark.parametrize(("value", "column"), [(0, "dead"), (np.nan, "missing")])
def test_a_lost_node_is_named(kind, dtype, value, column):
    cohort = connectomes(kind)
    cohort = replace(cohort, X=cohort.X.astype(dtype))
    spoiled = spoil(cohort, fill(cohort, "L putamen_1", value))
    assert findings(spoiled) == {(7, column): "L putamen_1"}


def test_a_constant_node_is_dead_unless_the_network_is_binary():
    dense, binary = connectomes("correlations"), connectomes("binary")
    assert findings(spoil(dense, fill(dense, "L putamen_1", 0.5))) == {(7, "dead"): "L putamen_1"}
    assert findings(spoil(binary, fill(binary, "L putamen_1", 1))) == {}


@pytest.mark.parametrize("make", [connectomes, cortex])
@pytest.mark.parametrize(("value", "column"), [(0, "dead"), (np.nan, "missing")])
def test_empty_scans_are_not_copies_of_each_other(make, value, column):
    found = findings(spoil(make(), lambda row: value, rows=(3, 7)))
    assert found == {(3, column): "the whole scan", (7, column): "the whole scan"}


@pytest.mark.parametrize(("value", "start"), [(np.nan, "Missing in everyone"), (0, "Dead in many")])
def test_a_region_that_nobody_has_is_stated_once(value, start):
    cohort = connectomes()
    cohort = spoil(cohort, fill(cohort, "L putamen_1", value), rows=range(40))
    (sentence,) = describe_quality(cohort.quality)
    assert sentence.startswith(start) and "L putamen_1" in sentence
    assert findings(cohort) == {}


@pytest.mark.parametrize(("value", "column"), [(0, "dead"), (np.nan, "missing")])
def test_a_lost_cortical_region_is_named(value, column):
    spoiled = spoil(cortex(), fill(cortex(), "lh_G_cuneus", value))
    assert findings(spoiled) == {(7, column): "lh_G_cuneus"}


@pytest.mark.parametrize("change", [lambda row: 10 * row, lambda row: row / row.sum()])
@pytest.mark.parametrize("rows", [(7,), range(13)])
def test_another_scale_is_named_even_in_a_third_of_the_cohort(change, rows):
    assert set(findings(spoil(connectomes(), change, rows))) == {(row, "scale") for row in rows}


def test_the_table_in_other_units_is_named_with_its_factor():
    in_cm = np.where(cortex().X.columns.str.fullmatch("lh_.*_thickness"), 0.1, 1)
    ((where, phrase),) = findings(spoil(cortex(), lambda row: row * in_cm)).items()
    assert where == (7, "scale") and phrase.startswith("lh thickness")
    assert float(phrase.split()[2]) == pytest.approx(0.1, rel=0.15)


def test_fishers_z_is_named_among_correlations_but_not_among_its_like():
    cohort = connectomes("correlations")
    assert list(findings(spoil(cohort, np.arctanh))) == [(7, "scale")]
    assert findings(spoil(cohort, np.arctanh, rows=range(40))) == {}


@pytest.mark.parametrize("kind", ["counts", "binary", "correlations"])
@pytest.mark.parametrize(
    ("order", "words"),
    [
        (np.random.default_rng(0).permutation(NODES), "unlike the rest"),
        (np.roll(NODES, 30), "halves"),
        (NODES.reshape(2, -1).T.ravel(), "to be interleaved"),
        (NODES.reshape(-1, 2).T.ravel(), "to be in blocks"),
        (NODES.reshape(-1, 2, 5)[:, ::-1].ravel(), "left and right"),
    ],
)
def test_another_node_order_is_named(kind, order, words):
    found = findings(spoil(connectomes(kind), reorder(order)))
    assert list(found) == [(7, "order")] and words in found[7, "order"]


def test_shuffled_columns_do_not_hide_swapped_hemispheres():
    rng, cohort = np.random.default_rng(0), cortex()
    cohort = replace(cohort, X=cohort.X * rng.lognormal(0, 0.1, 592))  # the sides now differ
    cohort = spoil(cohort, lambda row: row.reshape(4, 2, -1)[:, ::-1].ravel())
    found = findings(spoil(cohort, rng.permutation, rows=(3,)))
    assert list(found) == [(3, "order"), (7, "order")] and "left and right" in found[7, "order"]


def test_noise_on_the_absent_edges_of_a_copy_is_no_other_scale():
    copy = connectomes().X.iloc[2] + np.random.default_rng(0).normal(0, 0.05, 1770)
    assert list(findings(spoil(connectomes(), lambda row: copy))) == [
        (2, "duplicate"),
        (7, "duplicate"),
    ]


def test_duplicates_name_each_other_and_are_told_once():
    cohort = connectomes()
    cohort = spoil(cohort, lambda row: 0.1 * row + 0.9 * cohort.X.iloc[2])
    assert findings(cohort) == {(2, "duplicate"): "sub-008", (7, "duplicate"): "sub-003"}
    assert describe_quality(cohort.quality) == [
        "Near-duplicates, in 2 subjects: sub-003 (like sub-008)."
    ]


def test_changes_may_be_zero_but_not_in_other_units():
    post = cortex().X * np.random.default_rng(0).normal(1, 0.02, (40, 592))
    changes = replace(cortex(), X=(post - cortex().X).round(2))
    changes.X.attrs["reading"] = {"pre": "1", "post": "2"}
    assert (changes.X == 0).any(axis=None) and findings(changes) == {}
    changes.X.iloc[3] *= 2.5  # some people change more than others
    assert findings(changes) == {}
    changes.X.iloc[7] = post.iloc[7] / 10 - cortex().X.iloc[7]
    assert list(findings(changes)) == [(7, "scale")]


def test_each_modality_is_checked_on_its_own():
    both = cs.combine(fibres=spoil(connectomes(), lambda row: 10 * row), cortex=cortex())
    ((where, phrase),) = findings(both).items()
    assert where == (7, "scale") and phrase.startswith("fibres: ")


def test_quality_follows_the_scans_and_changes_nothing():
    cohort = connectomes()
    assert findings(cohort) == {}
    cohort.X.iloc[7] *= 10
    before = cohort.X.copy()
    assert list(findings(replace(cohort, participants=before.iloc[:, :0]))) == [(7, "scale")]
    assert list(findings(cohort.subset(cohort.X.index[5:]))) == [(2, "scale")]
    assert findings(cohort.subset(cohort.X.index[8:])) == {}
    assert cohort.subset([]).quality.empty
    assert cohort.X.equals(before) and cohort.excluded.empty


def test_a_large_cohort_is_not_copied():
    cohort, _ = cs.simulate_connectomes(400, 250)
    assert findings(connectomes()) == {}  # compiles the loop
    tracemalloc.start()
    assert findings(cohort) == {}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cohort.X.to_numpy().nbytes / 4


@given(st.integers(0, 999), st.integers(0, 39), st.sampled_from([1e-6, 0.1, 10, 1e6]))
def test_findings_ignore_the_common_unit_and_the_order_of_subjects(seed, row, factor):
    cohort = spoil(connectomes(seed=seed), lambda values: factor * values, rows=(row,))
    assert (row, "scale") in findings(cohort)
    other = replace(cohort, X=1024 * cohort.X).subset(cohort.X.index[::-1])
    assert (other.quality[::-1] != "").equals(cohort.quality != "")


@pytest.mark.parametrize("as_edges", [False, True])
@given(
    n=st.integers(1, 16),
    n_nodes=st.integers(2, 9),
    odd=st.lists(st.sampled_from([0, 1, -1, np.nan, np.inf, 1e300, 1e-300]), min_size=1),
    share=st.sampled_from([0.01, 0.3, 1]),
)
def test_no_table_raises_or_warns(as_edges, n, n_nodes, odd, share):
    rng, names = np.random.default_rng(n), edge_names(range(n_nodes))
    values = rng.lognormal(size=(n, len(names)))
    values = np.where(rng.random(values.shape) < share, rng.choice(odd, values.shape), values)
    quality = check_quality(pd.DataFrame(values, columns=names if as_edges else None))
    assert quality.shape == (n, 5) and len(describe_quality(quality)) <= 7


def test_the_cohort_and_the_report_show_findings_escaped():
    clean = connectomes()
    ids = {"sub-008": "<script>x</script>"}
    cohort = spoil(clean, lambda row: 10 * row)
    cohort = replace(cohort, X=cohort.X.rename(ids), participants=cohort.participants.rename(ids))
    result = cs.evaluate(
        cs.DenseRidgeClassifier(), clean, "diagnosis", cv=2, repeats=1, permutations=0, n_jobs=1
    )
    assert repr(cohort).endswith("1 to check in .quality)")
    for page in (cohort._repr_html_(), report_html(result, cohort)):
        assert "Another scale, in 1 subject: &lt;script&gt;" in page and "<script>" not in page
    assert "quality" not in clean._repr_html_() + report_html(result, clean).split("<img")[0]


def test_the_description_stays_short():
    cohort = cortex(500)
    cohort = spoil(cohort, fill(cohort, "_G_", np.nan), rows=range(300))
    (sentence,) = describe_quality(cohort.quality)
    assert "300 subjects" in sentence and len(sentence) < 1500


def test_the_six_pairs_of_the_ms_cohort_are_named(mirror):
    cohort = cs.fetch_ms_multimodal("fa")
    found = findings(cohort)
    assert len(found) == 12 and {column for _, column in found} == {"duplicate"}
    for (row, _), other in found.items():
        assert cohort.X.iloc[row].corr(cohort.X.loc[other]) > 0.98
