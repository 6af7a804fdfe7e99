"""Sites and confounds: the score is what the brain tells beyond them. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

import connsel as cs
from connsel.core.basis import learn_basis
from connsel.core.covariates import Covariates
from connsel.core.large_ridge import LargeRidge
from connsel.core.metrics import Contrast, wins_and_pairs
from connsel.core.remove_confounds import RemoveConfounds
from connsel.core.ridge import RidgePath

QUICK = {"permutations": 0, "n_jobs": 1, "repeats": 1}
RIDGE, RIDGE_CLASSES = cs.DenseRidgeRegressor(), cs.DenseRidgeClassifier()


def mean_score(design, count=12):
    scores = []
    for seed in range(count):
        model, X, y, told = design(np.random.default_rng(seed))
        result = cs.evaluate(model, X, y, **QUICK | {"cv": 5} | told)
        scores.append(result.scores[result.metric])
    return np.mean(scores)


def brain(rng, drive, width=40):
    return rng.normal(size=(len(drive), width)) + np.outer(drive, rng.normal(size=width))


def four_sites(rng, effect=0.0):
    site = np.arange(200) % 4
    y = (rng.random(200) < np.where(site < 2, 0.2, 0.8)).astype(int)
    X = rng.normal(size=(200, 60)) + rng.normal(size=(4, 60))[site]
    X[:, :20] += effect * y[:, None]
    return X, y, site


BENDS = {
    "levels off": lambda c: -2 * np.exp(-c["age"] - 1),
    "U": lambda c: c["age"] ** 2,
    "log": lambda c: np.log(c["motion"]),
    "interaction": lambda c: c["age"] * np.where(c["sex"] == "F", 1, -1),
    "coded category": lambda c: c["code"] % 2 * 2,
    "dates": lambda c: (c["date"] - c["date"].mean()).dt.days / 300,
    "genotype": lambda c: c["gene"].map({"AA": -1, "Aa": 0, "aa": 1}),
}
USES = {"log": ["motion"], "interaction": ["age", "sex"], "coded category": ["code"]}
USES |= {"dates": ["date"], "genotype": ["gene"]}


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("bend", BENDS)
def test_a_confound_of_any_shape_leaves_the_score_at_chance(bend, classes):
    def design(rng):
        people = pd.DataFrame(
            {
                "age": rng.uniform(-1.7, 1.7, 240),
                "motion": rng.lognormal(size=240),
                "sex": rng.choice(["F", "M"], 240),
                "code": rng.integers(4, size=240),
                "date": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=240), "D"),
                "gene": rng.choice(["AA", "Aa", "aa"], 240),
            }
        )
        drive = np.asarray(BENDS[bend](people), float)
        y = drive - drive.mean() + rng.normal(size=240)
        told = {"confounds": people[USES.get(bend, ["age"])]}
        return (
            (RIDGE_CLASSES if classes else RIDGE),
            brain(rng, drive),
            y > 0 if classes else y,
            told,
        )

    assert abs(mean_score(design) - 0.5) < 0.04 if classes else mean_score(design) < 0.005


@pytest.mark.parametrize("model", [RIDGE_CLASSES, LogisticRegression()])
@pytest.mark.parametrize("cv", [5, "sites"])
def test_sites_alone_give_chance_and_do_not_erase_an_effect(model, cv):
    def design(effect):
        def draw(rng):
            X, y, site = four_sites(rng, effect)
            return model, X, y, {"sites": site, "cv": cv}

        return draw

    assert abs(mean_score(design(0.0)) - 0.5) < 0.04
    assert mean_score(design(0.4)) > 0.72


def test_a_tree_cannot_score_by_what_removal_leaves_of_a_confound():
    plain = []

    def design(rng):
        age = rng.normal(size=200)
        X = rng.poisson(np.exp(np.outer(age, np.ones(10)) - 1.5))
        study = DecisionTreeClassifier(max_depth=3), X, rng.random(200) < expit(2 * age)
        plain.append(cs.evaluate(*study, confounds=age, **QUICK).plain_scores["auc"])
        return *study, {"confounds": age}

    assert abs(mean_score(design) - 0.5) < 0.04 and np.mean(plain) > 0.65


def test_the_headline_is_the_auc_of_weighted_pairs_within_fold_and_site():
    rng = np.random.default_rng(0)
    X, y, site = four_sites(rng, 0.3)
    result = cs.evaluate(
        RIDGE_CLASSES, X, y, sites=site, confounds=y + rng.normal(size=200), **QUICK
    )
    aucs, pairs = [], []
    for _, cell in result.predictions.groupby(["fold", "site"]):
        if cell["observed"].nunique() == 2:
            aucs.append(
                roc_auc_score(cell["observed"], cell["score"], sample_weight=cell["weight"])
            )
            pairs.append(cell.groupby("observed")["weight"].sum().prod())
    assert result.scores["auc"] == pytest.approx(np.average(aucs, weights=pairs))
    curve = cs.plots.roc(result, ax=Figure().subplots()).lines[0].get_xydata()
    assert np.trapezoid(curve[:, 1], curve[:, 0]) == pytest.approx(result.scores["auc"], abs=0.003)
    assert "beyond the confounds and within sites" in result.summary()[1]
    assert result.confounds_only["auc"] > 0.8


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_wins_are_those_of_every_pair_counted_by_hand(seed, n_sites):
    rng = np.random.default_rng(seed)
    is_case, sites = rng.random(15) < 0.5, rng.integers(n_sites, size=15)
    scores, weights = rng.integers(4, size=15) * 1.0, rng.random(15)
    pair = np.outer(weights * is_case, weights * ~is_case) * (sites[:, None] == sites)
    won = (1 + np.sign(scores[:, None] - scores)) / 2
    found = wins_and_pairs(
        Contrast(is_case[None], scores[None], weights[None], sites), np.arange(15)
    )
    assert np.allclose(np.ravel(found), [(pair * won).sum(), pair.sum()])


def test_plain_terms_are_removed_as_a_regression_in_the_training_fold_would(monkeypatch):
    monkeypatch.setattr("connsel.core.basis.MOST_CURVES", 0)
    monkeypatch.setattr("connsel.core.basis.MOST_INTERACTIONS", 0)
    rng = np.random.default_rng(0)  # the slopes are too clear to shrink
    people = pd.DataFrame({"age": rng.normal(size=24), "scanner": np.arange(24) % 2 + 1})
    X = rng.normal(size=(24, 3)) + people.to_numpy() @ [[9], [90]]
    y, C = X[:, 0] + rng.normal(size=24), people.to_numpy()
    result = cs.evaluate(Ridge(), X, y, confounds=people, cv=KFold(3), clip=False, **QUICK)
    expected, reference = np.empty((2, 24))
    for train, test in KFold(3).split(X):
        fitted = LinearRegression().fit(C[train], np.c_[X, y][train]).predict(C)
        rest = np.c_[X, y] - fitted
        reference[test] = fitted[test, -1]
        beyond = Ridge().fit(rest[train, :-1], rest[train, -1]).predict(rest[test, :-1])
        expected[test] = reference[test] + beyond
    assert np.allclose(result.predictions["predicted"], expected)
    assert np.allclose(result.predictions["from_confounds"], reference)
    assert result.scores["q2"] == pytest.approx(
        1 - sum((y - expected) ** 2) / sum((y - reference) ** 2)
    )
    assert result.scores["q2"] < result.confounds_only["q2"] < result.plain_scores["q2"]


@pytest.mark.parametrize("cv", [10, "sites"])
def test_each_site_is_judged_against_its_own_mean(cv):
    rng, site = np.random.default_rng(0), np.arange(150) % 3
    X = rng.normal(size=(150, 3))
    y = 10 * site + np.where(site == 2, 0.3 * rng.normal(size=150), X[:, 0])
    result = cs.evaluate(Ridge(), X, y, sites=site, cv=cv, **QUICK)
    table = result.sites.set_index("site")
    assert table.loc["2", "q2"] < -2 and table.loc["0", "q2"] > 0.5
    assert table.loc["2", "offset"] == pytest.approx(15 if cv == "sites" else 0, abs=0.5)


def test_a_strong_confound_does_not_hide_one_measure():
    def design(rng):
        X, (age, noise) = rng.normal(size=(100, 300)), rng.normal(size=(2, 100))
        y = np.sqrt(0.6) * age + np.sqrt(0.4) * (np.sqrt(0.4) * X[:, 0] + np.sqrt(0.6) * noise)
        return cs.SISRegressor(), X + 0.5 * age[:, None], y, {"confounds": age, "cv": 10}

    assert mean_score(design) > 0.3


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: GridSearchCV(model, {}, cv=2)])
def test_the_test_is_of_the_rest_given_the_kept_columns(wrap):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 20))).add_prefix("x").assign(arm=np.arange(80) % 2)
    y = 2 * X["x0"] + 2 * X["arm"] + rng.normal(size=80)
    X.loc[3, "x0"] = np.nan
    model = wrap(cs.SISRegressor(keep=["x0", "arm"]))
    options = {"permutations": 19, "cv": 3, "repeats": 1, "n_jobs": 1}
    null, real = (cs.evaluate(model, X, y + k * X["x5"], **options) for k in (0, 2))
    assert null.p_value > 0.05 and null.scores["q2"] < 0.02 < 0.6 < null.plain_scores["q2"]
    assert real.p_value == 0.05 and "beyond the kept columns" in real.summary()[0]
    assert null.n_subjects == 80 and np.corrcoef(null.model.predict(X)["predicted"], y)[0, 1] > 0.85


@pytest.mark.parametrize("by", ["sites", "confounds"])
def test_a_gap_says_nothing_once_the_covariates_are_removed(by):
    def design(rng):
        level, y = np.arange(200) % 2, rng.integers(2, size=200)
        X = rng.normal(size=(200, 30)) + 3 * level[:, None]
        X[(rng.random(X.shape) < 0.6) & (y * level == 1)[:, None]] = np.nan
        return RIDGE_CLASSES, X, y, {by: level}

    assert abs(mean_score(design) - 0.5) < 0.04


@given(st.integers(0, 10_000), st.integers(12, 200))
def test_terms_are_orthonormal_and_what_they_explain_is_gone(seed, n):
    rng = np.random.default_rng(seed)
    age = 1e3 + rng.lognormal(size=n)
    people = Covariates(n, {"site": rng.choice(list("abc"), n), "age": age, "months": 12 * age})
    terms = learn_basis(people).terms(people)
    assert np.allclose(terms.values.T @ terms.values, np.eye(terms.n_terms), atol=1e-4)
    X = rng.normal(size=(n, 4)) + age[:, None]
    cleaned = RemoveConfounds(shrink=False).fit(X, terms).transform(X.copy(), terms)
    assert np.allclose(cleaned.mean(axis=0), X.mean(axis=0))
    assert np.allclose((age - age.mean()) @ (cleaned - cleaned.mean(axis=0)), 0, atol=1e-2)


@pytest.mark.parametrize("kind", [RidgePath, LargeRidge])
def test_ridge_is_not_fooled_by_removed_terms(kind):
    rng = np.random.default_rng(0)
    terms = np.linalg.qr(np.c_[np.ones(150), rng.normal(size=(150, 25))]).Q
    Z, y = rng.normal(size=(150, 600)), rng.normal(size=150)
    Z, y = Z - terms @ (terms.T @ Z), y - terms @ (terms.T @ y)
    fooled, told = (kind(Z.T, None, free).tune(y[None])[1] for free in (None, terms[:, 1:]))
    tuned = ~np.isnan(told[0])
    assert np.corrcoef(told[0, tuned], y[tuned])[0, 1] < 0.3
    assert kind is LargeRidge or np.corrcoef(fooled[0], y)[0, 1] > 0.9


@pytest.mark.parametrize("classes", [False, True])
def test_the_result_does_not_depend_on_the_workers(classes):
    rng = np.random.default_rng(0)
    X, y, site = four_sites(rng, 0.2)
    model, y = (RIDGE_CLASSES, y) if classes else (RIDGE, y + rng.normal(size=200))
    options = {"sites": site, "confounds": rng.normal(size=200), "cv": 2, "permutations": 300}
    one, two = (cs.evaluate(model, X, y, repeats=1, n_jobs=n, **options) for n in (1, 2))
    assert np.array_equal(one.null, two.null)


@pytest.mark.parametrize(
    ("model", "y", "told"),
    [
        (RIDGE_CLASSES, np.arange(40) % 4 < 2, {"sites": np.arange(40) % 4}),
        (RIDGE_CLASSES, np.arange(40) % 2, {"confounds": {"drug": ["no", "yes"] * 20}}),
        (RIDGE_CLASSES, np.arange(40) < 20, {"confounds": np.arange(40.0)}),
        (RIDGE, np.arange(40) % 4 * 2.5, {"sites": np.arange(40) % 4}),
    ],
)
def test_an_outcome_that_the_covariates_determine_is_refused(model, y, told):
    with pytest.raises(ValueError, match="y is determined by"):
        cs.evaluate(model, np.random.default_rng(0).normal(size=(40, 5)), y, **told)


def test_confounds_of_pure_noise_cost_ucla_nothing(mirror):
    cohort = cs.fetch_ucla_autism()
    study = cs.NetworkClassifier(cohort.regions["cluster"]), cohort, "diagnosis"
    noise = np.random.default_rng(0).normal(size=(4, 94, 3))
    plain, *adjusted = (
        cs.evaluate(*study, confounds=each, permutations=0, repeats=3).scores["auc"]
        for each in (None, *noise)
    )
    assert plain > 0.68 and abs(np.mean(adjusted) - plain) < 0.03


def test_a_model_with_confounds_holds_on_cnis_validation_set(mirror):
    cohort = cs.fetch_cni_adhd()
    train, new = (cohort.subset(cohort.column("release") == r) for r in ("training", "validation"))
    assert len(train.X) == 200 and cohort.X.shape == (240, 6670)
    plain, adjusted = (
        cs.evaluate(RIDGE_CLASSES, train, "diagnosis", confounds=each, cv=2, **QUICK).model
        for each in (None, ["age", "sex"])
    )
    assert roc_auc_score(new.column("diagnosis") == "ADHD", adjusted.predict(new)["score"]) > 0.68
    lengths = [np.linalg.norm(list(model.coefficients.values())) for model in (plain, adjusted)]
    assert 0.5 < lengths[1] / lengths[0] < 2


def crowded(rng):
    people = pd.DataFrame(rng.normal(size=(80, 11))).add_prefix("pc")
    return people, people["pc0"] ** 2


def last_pair(rng):
    people = pd.DataFrame(rng.normal(size=(300, 6)), columns=list("abcdef"))
    return people, people["e"] * people["f"]


def curve_by_sex(rng):
    people = pd.DataFrame({"age": rng.uniform(-2, 2, 200), "sex": rng.choice(["F", "M"], 200)})
    return people, people["age"] ** 2 * (people["sex"] == "F")


def slope_by_site(rng):
    people = pd.DataFrame({"age": rng.normal(size=400), "site": np.arange(400) % 16})
    return people, people["age"] * rng.normal(size=16)[people["site"]]


@pytest.mark.parametrize("design", [crowded, last_pair, curve_by_sex, slope_by_site])
def test_a_confound_is_allowed_for_among_many_and_in_any_order(design):
    scores = []
    for rng in map(np.random.default_rng, range(4)):
        people, drive = design(rng)
        X = np.outer(drive, rng.normal(0, 0.5, 30)) + rng.normal(size=(len(drive), 30))
        y, model = drive + rng.normal(size=len(drive)), cs.DenseRidgeRegressor()
        one, other = (
            cs.evaluate(model, X, y, confounds=table, outliers="keep", **QUICK).scores["q2"]
            for table in (people, people.iloc[:, ::-1])
        )
        assert one == pytest.approx(other, abs=0.03)
        scores.append(one)
    assert np.mean(scores) < 0.02
