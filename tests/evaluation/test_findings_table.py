"""`result.findings`, against statsmodels, SciPy, bctpy and the plain calculation."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from bct import nbs_bct
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from statsmodels.stats.multitest import multipletests

import connsel as cs
from connsel.core.edges import WITHIN, edge_names, to_matrix
from connsel.core.features import named_features
from connsel.evaluation import candidates, familywise, findings
from connsel.evaluation.candidates import survey
from connsel.evaluation.components import Components, threshold_for
from connsel.evaluation.effects import effects
from connsel.evaluation.permutation import permuted_outcomes
from connsel.evaluation.study import make_study

QUICK = {"cv": 3, "repeats": 1, "permutations": 49, "probabilities": False, "n_jobs": 1}
RAW, TESTS = ["raw", "raw_low", "raw_high"], ["p_familywise", "q_fdr"]


@pytest.fixture(scope="module")
def cohort():
    return cs.simulate_connectomes(60, 16, 4, kind="correlations", size=2, effect_size=0.8)[0]


@pytest.fixture(scope="module")
def result(cohort):
    return cs.evaluate(cs.DenseRidgeClassifier(), cohort, "diagnosis", clip=False, **QUICK)


def table_of(X, y, permutations=49, classify=True, n_jobs=1, **options):
    study = make_study(X, y, classify, **{"clip": False} | options)
    Y = permuted_outcomes(study, study.site_codes, permutations, seed=0)
    return survey(study, Y, n_jobs=n_jobs)[0]


def level(table, name):
    return table[table["level"] == name].set_index("name")


def regression(values, *columns, **options):
    design = np.column_stack([*columns, np.ones(len(values))]).astype(float)
    model = sm.OLS(np.asarray(values), design, missing="drop")
    return model.fit(**{"cov_type": "HC3", "use_t": True} | options)


def sets_of(cohort):
    """For each hyperedge and region, which columns it holds."""
    cluster = cohort.regions.set_index("name")["cluster"]
    ends = [sorted(cluster[name.split(" -- ")]) for name in cohort.X]
    joined = np.array([" -- ".join(pair) for pair in ends])
    return {
        "edge": {name: cohort.X.columns == name for name in cohort.X},
        "hyperedge": {name: joined == name for name in set(joined)},
        "region": {name: np.array([name in pair for pair in ends]) for name in set(cluster)},
    }


def test_every_candidate_has_a_row_with_the_effect_of_its_mean(cohort, result):
    ill = (cohort.participants["diagnosis"] == result.settings["positive"]).to_numpy()
    edges = level(result.findings, "edge").loc[cohort.X.columns]
    parts = {name: (edges["component"] == name).to_numpy() for name in {*edges["component"]} - {""}}
    assert parts
    for name, sets in (sets_of(cohort) | {"component": parts}).items():
        rows = level(result.findings, name)
        assert sorted(rows.index) == sorted(sets) and rows["p_familywise"].is_monotonic_increasing
        for candidate, columns in sets.items():
            mean, row = cohort.X.loc[:, columns].mean(axis=1), rows.loc[candidate]
            d = stats.ttest_ind(mean[ill], mean[~ill]).statistic * np.sqrt(2 / 30)
            assert (row["size"], row["effect"]) == (columns.sum(), pytest.approx(d, abs=1e-5))
            assert row["raw"] == pytest.approx(mean[ill].mean() - mean[~ill].mean(), abs=1e-6)


@pytest.mark.parametrize("products", [2**20, 420])
def test_p_and_q_are_those_of_the_plain_calculation(cohort, monkeypatch, products):
    monkeypatch.setattr(familywise, "MOST_PRODUCTS", products)
    y = cohort.X.iloc[:, :30].mean(axis=1).to_numpy() + np.linspace(0, 0.1, 60)
    study = make_study(cohort, y, False, clip=False)
    Y = permuted_outcomes(study, study.site_codes, 29, seed=0)
    table = survey(study, Y)[0]
    t = np.array([[regression(x, y, cov_type="HC0").tvalues[0] for x in study.X.T] for y in Y])
    for name, sets in sets_of(cohort).items():
        z = np.cbrt(t**2 @ np.array(list(sets.values())).T)
        z = (z - z.mean(axis=0)) / (z.std(axis=0) + 1e-3)
        rows = level(table, name).loc[list(sets)]
        assert np.allclose(rows["p_familywise"], (z.max(axis=1)[:, None] >= z[0]).mean(axis=0))
        pooled = (z.ravel()[:, None] >= z[0]).mean(axis=0)
        assert np.allclose(rows["q_fdr"], multipletests(pooled, method="fdr_bh")[1], atol=0.02)
    edges = level(table, "edge").loc[cohort.X.columns]
    assert np.array_equal(edges["component"] != "", t[0] ** 2 > threshold_for(1))


def test_components_and_their_null_are_bctpys():
    X = np.random.default_rng(0).normal(size=(30, 190))
    stack = np.dstack([to_matrix(row) for row in X])
    _, labelled, null = nbs_bct(stack[..., :15], stack[..., 15:], 2.0, k=10, seed=1)
    draws = np.random.RandomState(1)  # as bctpy draws them
    orders = [np.arange(30), *(draws.permutation(30) for _ in range(10))]
    t = np.array([stats.ttest_ind(X[each[:15]], X[each[15:]]).statistic for each in orders])
    features = named_features(edge_names(range(20)))
    components = Components(features, 2.0**2, len(orders))
    for batch in np.array_split(np.random.default_rng(0).permutation(190), 7):
        components.add(components.share(batch, t.T[batch] ** 2))
    edges, ours = components.real()
    theirs = labelled[tuple(features.pairs.T)]
    assert ours.max() > 0 and np.array_equal(np.flatnonzero(theirs), edges)
    assert np.array_equal(theirs[edges, None] == theirs[edges], ours[:, None] == ours)
    assert np.array_equal(components.sizes[1:].max(axis=1), null)


@pytest.mark.parametrize("classify", [True, False])
def test_effects_with_confounds_sites_and_gaps_are_statsmodels(classify):
    rng = np.random.default_rng(0)
    site, age = np.arange(90) % 3, rng.normal(size=90)
    y = age + rng.normal(size=90)
    y = (y > 0.5).astype(int) if classify else y
    X = 1000 + rng.normal(size=(90, 6)) * (1 + np.abs(y[:, None])) + (y + age + site)[:, None]
    X[:, :3][rng.random((90, 3)) < 0.2] = np.nan
    X[site == 2, 3] = np.nan
    options = {"confounds": pd.DataFrame({"age": age}), "sites": site}
    terms = make_study(X, y, classify, **options).terms.values
    rows = level(table_of(X, y, classify=classify, **options), "feature")
    for j, values in enumerate(X.T):
        known = ~np.isnan(values)
        design = np.column_stack([terms[known], np.ones(known.sum())])
        basis = np.linalg.svd(design, full_matrices=False)[0][:, : np.linalg.matrix_rank(design)]
        model, row = sm.OLS(values[known], np.column_stack([y[known], basis])), rows.loc[f"x{j}"]
        fit, t = model.fit(cov_type="HC3", use_t=True), model.fit().tvalues[0]
        assert np.allclose(row[RAW].astype(float), [fit.params[0], *fit.conf_int()[0]], atol=1e-3)
        d, r = fit.params[0] / np.sqrt(fit.scale), t / np.sqrt(t**2 + fit.df_resid)
        assert row["effect"] == pytest.approx(d if classify else r, abs=1e-4)


@pytest.mark.parametrize("design", ["classes", "unequal", "groups", "score"])
def test_intervals_cover_a_real_effect(design):
    rng = np.random.default_rng(0)
    person = np.arange(80) // (2 if design == "groups" else 1)
    y = rng.normal(size=(80, 20))[person]
    covered = []
    for values in y.T:
        outcome = values if design == "score" else (np.arange(80) < 24).astype(int)
        spread = 1 + outcome if design == "unequal" else np.ones(80)
        rows = 0.8 * outcome + rng.normal(size=(200, 80))[:, person] * spread
        study = make_study(rng.normal(size=(80, 3)), outcome, design != "score", groups=person)
        true = 0.8 / np.sqrt(1 + 0.8**2 if design == "score" else np.mean(spread**2))
        found = effects(study, rows)
        covered.append((found["low"] < true) & (true < found["high"]))
    assert 0.93 < np.mean(covered) < 0.97


def test_the_positive_class_sets_the_sign(cohort):
    one, other = cohort.participants["diagnosis"].unique()
    a, b = (level(table_of(cohort, "diagnosis", positive=each), "edge") for each in (one, other))
    assert np.allclose(a[["effect", "low", "raw"]], -b.loc[a.index, ["effect", "high", "raw"]])
    assert set(a["contrast"]) == {f"{one} vs {other}"}


def test_of_several_classes_the_one_that_stands_out_is_named():
    y = np.array(list("abc") * 20)
    X = np.random.default_rng(0).normal(size=(60, 5))
    X[y == "b", 0] -= 2
    row, fit = table_of(X, y).iloc[0], regression(X[:, 0], y == "b")
    assert (row["name"], row["contrast"], row["p_familywise"]) == ("x0", "b vs the rest", 0.02)
    assert np.allclose(row[RAW].astype(float), [fit.params[0], *fit.conf_int(0.05 / 3)[0]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("confounded", [False, True])
def test_what_cannot_be_estimated_has_no_effect(confounded):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 8))
    X[:, 0], X[:, 1], X[y == 1, 2], X[3::2, 3] = 0.1, np.nan, np.nan, np.nan
    X[:, 4] = np.where(np.arange(40) < 5, np.nan, 0.3)
    confounds = pd.DataFrame({"age": rng.normal(size=40)}) if confounded else None
    rows = level(table_of(X, y, confounds=confounds), "feature")
    assert rows.loc[["x0", "x1", "x2", "x4"], ["effect", "low", *RAW]].isna().all(axis=None)
    assert (rows.loc[["x0", "x1", "x4"], TESTS] == 1).all(axis=None)
    assert np.isfinite(rows.loc["x3", "effect"]) and np.isnan(rows.loc["x3", "low"])


def test_freesurfer_regions_hold_all_their_measures():
    cohort = cs.simulate_freesurfer(40)[0]
    table = table_of(cohort, "score", classify=False)
    regions = level(table, "region")
    assert list(table["level"].unique()) == ["feature", "region"]
    assert regions["size"].to_dict() == cohort.features["region"].value_counts().to_dict()
    own = cohort.X.loc[:, cohort.features["region"] == regions.index[0]]
    r = stats.pearsonr(stats.zscore(own).mean(axis=1), cohort.participants["score"]).statistic
    assert regions["effect"].iloc[0] == pytest.approx(r) and regions[RAW].isna().all(axis=None)


def test_a_combined_cohort_keeps_its_modalities_apart(cohort):
    both = cs.combine(one=cohort, two=cohort, anatomy=cs.simulate_freesurfer(60)[0])
    y = cohort.participants["diagnosis"]
    table, alone = table_of(both, y, groups=False), table_of(cohort, y)
    assert len(level(table, "feature")) == both.X.shape[1]
    for name in ("hyperedge", "region"):
        own, rows = level(alone, name), level(table, name)
        assert np.allclose(
            rows.loc["two" + WITHIN + own.index, ["effect", *RAW]], own[["effect", *RAW]]
        )
    assert level(table, "region").index.str.startswith("anatomy" + WITHIN).sum() == 148
    assert len(level(table, "component")) == 2 * len(level(alone, "component"))


def test_without_permutations_there_are_effects_only(cohort):
    tested, untested = (table_of(cohort, "diagnosis", count) for count in (9, 0))
    assert untested[TESTS].isna().all(axis=None)
    tested, untested = (
        each.set_index(["level", "name"]).sort_index() for each in (tested, untested)
    )
    pd.testing.assert_frame_equal(tested.drop(columns=TESTS), untested.drop(columns=TESTS))


@pytest.mark.parametrize("clusters", ["given", "other", None])
def test_the_selection_agrees_and_does_not_depend_on_the_table(cohort, clusters):
    labels = {"given": cohort.regions["cluster"], "other": np.arange(16) % 5}.get(clusters)
    model = cs.NetworkClassifier(labels, size=2) if clusters else cs.DenseRidgeClassifier()
    full, bare = (
        cs.evaluate(model, cohort, "diagnosis", findings=wanted, confounds=["age"], **QUICK)
        for wanted in (True, False)
    )
    rows = level(full.findings, full.selection["kind"][0]).loc[full.selection["name"]]
    assert rows["p_familywise"].tolist() == full.selection["p_familywise"].tolist()
    pd.testing.assert_frame_equal(full.selection, bare.selection)
    assert bare.findings.empty


def test_a_model_without_a_selection_has_the_same_findings(cohort, result):
    model = make_pipeline(PCA(3), LogisticRegression())
    other = cs.evaluate(model, cohort, "diagnosis", clip=False, **QUICK)
    assert other.selection.empty
    pd.testing.assert_frame_equal(other.findings, result.findings)


def test_threads_change_nothing(cohort, monkeypatch):
    monkeypatch.setattr(familywise, "MOST_PRODUCTS", 420)
    one, two = (table_of(cohort, "diagnosis", n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_the_evidence_is_never_held_at_once(monkeypatch):
    for module in (familywise, candidates):
        monkeypatch.setattr(module, "MOST_PRODUCTS", 2**16)
    cohort = cs.simulate_connectomes(20, 120, 60, kind="correlations", effect="none")[0]
    table_of(cohort, "diagnosis", 1)  # compiles
    tracemalloc.start()
    table_of(cohort, "diagnosis", 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cohort.X.shape[1] * 1000 * 8 / 2


def test_analyse_makes_the_table_once(cohort, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(findings, "survey", lambda *given: calls.append(1) or survey(*given))
    result = cs.analyse(cohort, "diagnosis", tmp_path / "out", **QUICK)
    assert len(calls) == 1 and result.paper.findings.empty
    rows = level(result.findings, "hyperedge").loc[result.paper.selection["name"]]
    assert rows["p_familywise"].tolist() == result.paper.selection["p_familywise"].tolist()


def test_it_is_saved_and_loaded(result, tmp_path):
    table = result.findings.copy()
    table.loc[0, ["name", "effect"]] = "=1+1", np.nan
    replace(result, findings=table).save(tmp_path)
    pd.testing.assert_frame_equal(cs.Result.load(tmp_path).findings, table, check_exact=True)
    written = pd.read_csv(tmp_path / "findings.csv")
    assert written["name"][0] == "'=1+1" and np.allclose(written["raw"], table["raw"])


def test_earlier_folders_load_without_it(result, tmp_path):
    result.save(tmp_path)
    stored = json.loads((tmp_path / "tables.json").read_text())
    del stored["tables"]["findings"]
    (tmp_path / "tables.json").write_text(json.dumps(stored))
    for folder in (tmp_path, Path(__file__).with_name("format_1")):
        assert cs.Result.load(folder).findings.empty


def test_a_raw_effect_is_not_clipped():
    X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 5
    X[y, 0] += 12
    table = cs.evaluate(cs.DenseRidgeClassifier(), X, y, cv=2, repeats=1, permutations=0).findings
    assert table["raw"].iloc[0] == pytest.approx(X[y, 0].mean() - X[~y, 0].mean())


def test_an_interval_does_not_depend_on_the_folds():
    rng = np.random.default_rng(0)
    ids = [f"sub-{k // 3}_ses-{k % 3}" for k in range(60)]
    X = pd.DataFrame(np.repeat(rng.normal(size=(20, 4)), 3, 0) + rng.normal(0, 0.1, (60, 4)), ids)
    y, parting = (
        np.arange(60) < 30,
        [(np.arange(k, 60, 2), np.arange(1 - k, 60, 2)) for k in (0, 1)],
    )
    tables = [
        cs.evaluate(cs.DenseRidgeClassifier(), X, y, cv=cv, permutations=0).findings
        for cv in (3, parting)
    ]
    pd.testing.assert_frame_equal(*tables)
