import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from scipy.stats import mannwhitneyu
from sklearn.metrics import brier_score_loss, r2_score, recall_score, roc_auc_score

import connsel as cs
from connsel.cli.main import main
from connsel.report import report_html

FORMAT_1 = Path(__file__).with_name("format_1")
FAST = {"cv": 3, "repeats": 1, "permutations": 0, "n_jobs": 1}
TARGETS = ["diagnosis", "score", "stage"]


def simulate(n, seed, sites="AB", effect=0.5):
    rng = np.random.default_rng(seed)
    age, trait, noise = rng.normal(size=(3, n))
    site = np.resize(list(sites), n)
    score = 50 + age + trait + noise + (site == "B") + 4 * (site == "C")
    ids = pd.Index([f"p{1000 * seed + k}" for k in range(n)])
    X = rng.normal(size=(n, 15)) + (effect * trait + 0.3 * age)[:, None]
    people = {
        "age": age,
        "sex": rng.choice(["F", "M"], n),
        "place": site,
        "score": score,
        "diagnosis": np.where(age + trait + noise > 0, "ADHD", "Control"),
        "stage": np.array(["early", "late", "mid"])[np.digitize(trait + noise, [-0.6, 0.6])],
    }
    X = pd.DataFrame(X, ids, [f"f{j}" for j in range(15)])
    return cs.Cohort(X, pd.DataFrame(people, ids), pd.DataFrame({"name": []}), "table")


OLD, NEW = simulate(90, 1), simulate(60, 2)


def ridge(target):
    return cs.DenseRidgeRegressor() if target == "score" else cs.DenseRidgeClassifier()


def fit(target, cohort=OLD, **options):
    return cs.evaluate(ridge(target), cohort, target, **FAST | options)


def with_people(cohort, **columns):
    return replace(cohort, participants=cohort.participants.assign(**columns))


@pytest.fixture(scope="module")
def fitted():
    return fit("diagnosis")


def test_classes_agree_with_scikit_learn_scipy_and_statsmodels(fitted):
    result, own = cs.validate(fitted, NEW), fitted.model.predict(NEW)
    y = (NEW.column("diagnosis") == "ADHD").to_numpy()
    assert result.scores["auc"] == pytest.approx(roc_auc_score(y, own["score"]))
    assert result.scores["brier"] == pytest.approx(brier_score_loss(y, own["probability"]))
    assert result.scores["sensitivity"] == pytest.approx(recall_score(y, own["score"] > 0))
    exact = mannwhitneyu(own["score"][y], own["score"][~y], alternative="greater").pvalue
    assert result.p_value == pytest.approx(exact, abs=0.01)
    odds = logit(own["probability"].to_numpy())
    line = sm.Logit(y, sm.add_constant(odds)).fit(disp=0)
    level = sm.Logit(y, np.ones(len(y)), offset=odds).fit(disp=0)
    found = [result.calibration[name] for name in ("slope", "slope_low", "offset")]
    expected = [line.params[1], line.conf_int()[1, 0], level.params[0]]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_q2_is_taken_against_the_new_mean():
    trained, new = fit("score"), with_people(NEW, score=NEW.column("score") + 2)
    result, y = cs.validate(trained, new), new.column("score")
    errors = y - trained.model.predict(new)["predicted"]
    expected = r2_score(y, y - errors)
    assert result.scores["q2"] == pytest.approx(expected)
    assert result.calibration["offset"] == pytest.approx(errors.mean())


@pytest.mark.parametrize("sites", ["AB", "AC", "C"])
def test_a_number_has_the_errors_that_evaluate_finds_on_the_same_split(sites):
    new, options = simulate(60, 2, sites), {"confounds": ["age", "sex"], "sites": "place"}
    tables = [pd.concat([getattr(c, name) for c in (OLD, new)]) for name in ("X", "participants")]
    split = [(np.arange(90), np.arange(90, 150))]
    expected = fit("score", cs.Cohort(*tables, OLD.regions, "table"), cv=split, **options)
    result = cs.validate(fit("score", **options), new)
    assert np.allclose(result.predictions["predicted"], expected.predictions["predicted"])
    assert result.scores["rmse"] == pytest.approx(expected.scores["rmse"])
    assert any("did not occur in training" in each for each in result.remarks) == ("C" in sites)


def test_the_auc_compares_like_with_like():
    result = cs.validate(fit("diagnosis", confounds=["age"], sites="place"), NEW)
    areas, pairs = [], []
    for _, rows in result.predictions.groupby("site"):
        y, weight = rows["observed"] == "ADHD", rows["weight"]
        areas.append(roc_auc_score(y, rows["score"], sample_weight=weight))
        pairs.append(weight[y].sum() * weight[~y].sum())
    assert result.scores["auc"] == pytest.approx(np.average(areas, weights=pairs))
    assert "beyond the confounds and within sites" in result.summary()[0]


@pytest.mark.parametrize("target", TARGETS)
def test_the_new_outcomes_do_not_reach_the_predictions(target):
    trained = fit(target, confounds=["age"], sites="place")
    new = simulate(60, 2, "AC")
    other = with_people(new, **{target: new.column(target).to_numpy()[::-1]})
    tables = [cs.validate(trained, each, permutations=0).predictions for each in (new, other)]
    pd.testing.assert_frame_equal(*(t.filter(regex="predicted|score|prob") for t in tables))


@pytest.mark.parametrize("target", TARGETS)
def test_it_is_saved_and_reported_as_a_validation(target, tmp_path):
    fit(target, confounds=["age", "sex"], sites="place").save(tmp_path / "old")
    result = cs.validate(tmp_path / "old", with_people(NEW, sex="F"), permutations=99)
    page = cs.report.write_report(result, tmp_path / "new", NEW).read_text()
    assert page.count("<figure>") == 3 and "nothing was refitted" in page and "slope" in page
    text = " ".join(part.partition('">')[2] for part in page.split("base64,")) + page[:3000]
    assert "fold" not in text and "cross-valid" not in text and "selected" not in text
    loaded = cs.Result.load(tmp_path / "new")
    assert (loaded.summary(), loaded.calibration) == (result.summary(), result.calibration)


def test_a_folder_a_model_and_arrays_give_the_same(tmp_path):
    trained = fit("score", confounds=["age"], sites="place")
    trained.save(tmp_path / "old")
    expected = cs.validate(trained, NEW).scores
    for source in (trained.model, str(tmp_path / "old"), tmp_path / "old" / "model.json"):
        assert cs.validate(source, NEW).scores == pytest.approx(expected)
    (X, y, age), (X_new, y_new, age_new) = (
        (c.X.to_numpy(), c.column("score").to_numpy(), c.column("age").to_numpy())
        for c in (OLD, NEW)
    )
    bare = cs.evaluate(ridge("score"), X, y, confounds=age, sites=list("AB") * 45, **FAST)
    result = cs.validate(bare, X_new, y_new, confounds=age_new, sites=list("AB") * 30)
    assert result.scores == pytest.approx(expected)


def test_classes_spelled_or_coded_differently(fitted):
    expected, labels = cs.validate(fitted, NEW).scores, NEW.column("diagnosis")
    assert cs.validate(fitted, with_people(NEW, diagnosis=labels.str.lower())).scores == expected
    coded = with_people(NEW, diagnosis=labels.map({"ADHD": 1.0, "Control": 2.0}))
    with pytest.raises(ValueError, match="model knows Control, ADHD"):
        cs.validate(fitted, coded)
    assert cs.validate(fitted, coded, classes={1: "ADHD", "2": "control"}).scores == expected
    truth = [with_people(c, diagnosis=c.column("diagnosis") == "ADHD") for c in (OLD, NEW)]
    assert cs.validate(fit("diagnosis", truth[0]), truth[1]).scores == pytest.approx(expected)


def test_an_absent_class_is_named():
    with pytest.raises(ValueError, match=r"0 usable subject.* of class mid"):
        cs.validate(fit("stage"), NEW.subset(NEW.column("stage") != "mid"))


def test_training_scans_are_left_out_under_any_name(fitted):
    X = NEW.X.copy()
    X.iloc[:5] = OLD.X.iloc[:5].to_numpy()
    result = cs.validate(fitted.model, replace(NEW, X=X.iloc[:, ::-1]))
    assert result.scores == pytest.approx(cs.validate(fitted, NEW.subset(X.index[5:])).scores)
    assert result.excluded["reason"].tolist() == ["the scan is in the training cohort"] * 5
    with pytest.raises(ValueError, match="90 of these 90 subjects were in the training"):
        cs.validate(fitted, OLD)


def test_shared_ids_need_a_decision(fitted):
    ids = OLD.X.index[:3].append(NEW.X.index[3:])
    new = replace(NEW, X=NEW.X.set_axis(ids), participants=NEW.participants.set_axis(ids))
    with pytest.raises(ValueError, match="p1000, p1001, p1002 are also in the training"):
        cs.validate(fitted, new)
    assert [cs.validate(fitted, new, same_ids=k).n_subjects for k in ("exclude", "keep")] == [
        57,
        60,
    ]


def test_subjects_without_a_confound_are_left_out():
    new = with_people(NEW, age=NEW.column("age").mask(np.arange(60) < 2))
    assert cs.validate(fit("score", confounds=["age"]), new).n_subjects == 58


def test_repeated_scans_widen_the_interval(fitted):
    rows = np.repeat(np.arange(60), 3)
    X, y = NEW.X.iloc[rows].reset_index(drop=True), NEW.column("diagnosis").to_numpy()[rows]
    grouped, apart = (cs.validate(fitted, X, y, groups=each) for each in (rows, False))
    assert np.ptp(grouped.interval) > 1.3 * np.ptp(apart.interval)
    assert grouped.null.std() > 1.3 * apart.null.std()


def test_shift_is_in_training_standard_deviations(fitted):
    moved = replace(NEW, X=NEW.X + 0.5 * OLD.X.std())
    expected = ((moved.X.mean() - OLD.X.mean()) / OLD.X.std(ddof=0)).abs().median()
    assert cs.validate(fitted, moved).shift["median"] == pytest.approx(expected, abs=0.01)


def test_missing_features_point_to_the_shared_ones(fitted):
    fewer = replace(NEW, X=NEW.X.iloc[:, 3:])
    with pytest.raises(ValueError, match="shared_features"):
        cs.validate(fitted, fewer)
    old, new = cs.shared_features(OLD, fewer)
    assert cs.validate(fit("diagnosis", old), new).settings["n_features"] == 12


def test_connectomes_share_the_edges_of_their_common_nodes():
    cohort, _ = cs.simulate_connectomes(80, 12, 4)
    old, new = (cohort.subset(ids) for ids in (cohort.X.index[:40], cohort.X.index[40:]))
    lost = cohort.regions["name"][2]
    X = new.X[[edge for edge in new.X if lost not in edge.split(" -- ")]]
    X = X.rename(columns=lambda edge: " -- ".join(edge.split(" -- ")[::-1])).iloc[:, ::-1]
    old, shared = cs.shared_features(old, replace(new, X=X, regions=new.regions.drop(2)))
    pd.testing.assert_frame_equal(shared.X, new.X[old.X.columns])
    assert old.regions["name"].tolist() == cohort.regions["name"].drop(2).tolist()
    for model in (cs.NetworkClassifier(old.regions["cluster"], size=1), cs.AutoClassifier()):
        assert cs.validate(cs.evaluate(model, old, "diagnosis", **FAST), shared).n_subjects == 40


def test_another_atlas_is_refused():
    old, new = simulate(40, 1), simulate(40, 2)
    old.X.attrs["atlas"], new.X.attrs["atlas"] = "desikan", "dkt"
    with pytest.raises(ValueError, match="fitted to the desikan atlas"):
        cs.validate(fit("score", old), new)
    with pytest.raises(ValueError, match="different atlases"):
        cs.shared_features(old, new)


def test_a_model_of_format_1():
    model = cs.Result.load(FORMAT_1).model
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, len(model.fill))), columns=list(model.fill))
    people = pd.DataFrame({
        name: rng.choice(list(each["levels"]), 40) if "levels" in each else rng.normal(size=40)
        for name, each in model.confounds.items()
    })  # fmt: skip
    model = replace(model, nodes=None)
    result = cs.validate(model, X, np.resize(model.classes, 40), confounds=people)
    expected = roc_auc_score(np.arange(40) % 2, model.predict(X, people)["score"])
    assert result.plain_scores["auc"] == pytest.approx(expected)
    assert result.calibration is None and result.shift is None
    assert "gives no probabilities" in report_html(result)


@pytest.mark.parametrize("confounds", [None, ["age"]])
def test_a_shift_between_cohorts_earns_no_credit(confounds):
    age, noise = NEW.column("age"), np.random.default_rng(0).normal(size=len(NEW.X))
    new = with_people(NEW, score=53 + noise + (3 * age if confounds else 0))
    new = replace(new, X=(new.X + 1).add(0.7 * age, axis=0))
    result = cs.validate(fit("score", confounds=confounds), new, confounds=confounds, check=False)
    assert result.scores["q2"] < 0


def test_confounds_that_the_model_lacks_are_refused(fitted):
    with pytest.raises(ValueError, match="only for the confounds that the model was fitted with"):
        cs.validate(fitted, NEW, confounds=NEW.participants[["age"]])


def test_rounded_training_scans_are_suspected(fitted):
    again = replace(OLD, X=OLD.X.round(3))
    assert "If they are the same people" in str(cs.validate(fitted, again, same_ids="keep"))


def test_one_empty_edge_stays_in_a_shared_connectome():
    cohort, _ = cs.simulate_connectomes(10, 8, 4)
    other = replace(cohort, X=cohort.X.assign(**{cohort.X.columns[3]: np.nan}))
    assert cs.shared_features(cohort, other)[0].X.equals(cohort.X)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    coded = with_people(NEW, diagnosis=NEW.column("diagnosis").map({"ADHD": 1, "Control": 2}))
    coded.X.rename_axis("subject").to_csv("new.csv")
    coded.participants.rename_axis("subject").to_csv("people.csv")
    trained = fit("diagnosis", confounds=["age"])
    trained.save("old")
    command = ["validate", "old", "new.csv", "--participants", "people.csv", "--out"]
    for rest, message in [(["out"], "with --classes"), (["old", "--overwrite"], "holds the model")]:
        with pytest.raises(SystemExit):
            main([*command, *rest])
        assert message in capsys.readouterr().err
    main([*command, "out", "--classes", "1=ADHD,2=Control"])
    stored = json.loads(Path("out/summary.json").read_text())
    assert stored["scores"] == pytest.approx(cs.validate(trained, NEW).scores)
    assert "report.html" in stored["files"]
