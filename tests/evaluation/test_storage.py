import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import connsel as cs
from connsel.report import report_html
from connsel.results.storage import read_model

STORED = Path(__file__).with_name("format_1")


def study(outcome):
    options = {"outcome": "score"} if outcome == "score" else {"n_classes": outcome}
    cohort, _ = cs.simulate_connectomes(48, 12, 4, **options)
    cohort.X.index = cohort.participants.index = ["=1+1", "007", "NA", "<b>", *cohort.X.index[4:]]
    kind = cs.NetworkRegressor if outcome == "score" else cs.NetworkClassifier
    return (
        kind(cohort.regions["cluster"], size=2),
        cohort,
        "score" if outcome == "score" else "diagnosis",
    )


@pytest.fixture(scope="module")
def result():
    return cs.evaluate(*study(2), cv=3, permutations=0)


@pytest.mark.parametrize("outcome", [2, 3, "score"])
def test_a_result_loads_as_it_was_saved(outcome, tmp_path):
    saved = cs.evaluate(
        *study(outcome), cv=3, permutations=9, confounds=["age", "sex"], sites="sex", sizes=[1, 2]
    )
    saved.save(tmp_path / "out")
    loaded = cs.Result.load(tmp_path / "out")
    for field in fields(saved):
        a, b = getattr(saved, field.name), getattr(loaded, field.name)
        if isinstance(a, pd.DataFrame):
            pd.testing.assert_frame_equal(a, b, check_exact=True, check_column_type=False)
        else:
            assert np.array_equal(a, b), field.name
    text = (tmp_path / "out" / "predictions.csv").read_text()
    assert '"\'=1+1"' in text and '"007"' in text


@pytest.mark.parametrize("outcome", [2, 3, "score"])
def test_the_stored_model_reproduces_the_pipeline(outcome, tmp_path):
    model, cohort, target = study(outcome)
    cohort.X.iloc[::5, ::3] = np.nan
    options = {"permutations": 0, "confounds": ["age", "sex"], "groups": False, "n_jobs": 1}
    # A fold that trains on everyone, and tests copies of them, holds the final model too.
    ids = [f"copy {k}" for k in range(48)]
    twice = cs.Cohort(
        *(pd.concat([table, table.set_axis(ids)]) for table in (cohort.X, cohort.participants)),
        cohort.regions,
        "connectome",
    )
    folded = cs.evaluate(model, twice, target, cv=[(range(48), range(48, 96))], **options)
    cs.evaluate(model, cohort, target, cv=3, **options).save(tmp_path)
    found = read_model(tmp_path).predict(cohort.X.iloc[:, ::-1], cohort.participants[::-1])
    expected = folded.predictions[found.columns].set_axis(found.index)
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)
    with pytest.raises(ValueError, match="lack features"):
        read_model(tmp_path).predict(cohort.X.iloc[:, :1], cohort.participants)
    with pytest.raises(ValueError, match="needs the confounds"):
        read_model(tmp_path).predict(cohort.X)


def test_a_folder_of_format_1_opens_whole():
    stored = cs.Result.load(STORED)
    assert stored.n_subjects == len(stored.predictions) == 24 and len(stored.null) == 19
    assert stored.scores["auc"] == pytest.approx(stored.folds["auc"].mean())
    X = pd.DataFrame([stored.model.fill])
    expected = stored.model.intercept + X.iloc[0] @ pd.Series(stored.model.coefficients)
    people = {"age": [stored.model.confounds["age"]["mean"]], "sex": ["unseen"]}
    with pytest.warns(UserWarning, match="sex unseen did not occur"):
        assert stored.model.predict(X, people)["score"][0] == pytest.approx(expected)


def test_format_1_predicts_and_is_described_as_it_was(tmp_path):
    old, stored = json.loads((STORED / "model.json").read_text()), cs.Result.load(STORED)
    X = pd.DataFrame(np.random.default_rng(0).normal(0, 1e4, (2, 4)), columns=list(old["fill"]))
    people, age = {"age": [5, 900], "sex": ["F", "m"]}, old["confounds"]["age"]
    expected = old["intercept"] + X @ pd.Series(old["coefficients"])
    expected += (np.array(people["age"]) - age["mean"]) * age["slope"]
    expected += [old["confounds"]["sex"]["levels"][level] for level in "FM"]
    stored.save(tmp_path)
    for result in (stored, cs.Result.load(tmp_path)):
        assert np.allclose(result.model.predict(X, people)["score"], expected, rtol=1e-12)
        page = report_html(result)
        assert "The linear effects of age, sex" in page and "in the model." in page
        assert not any(word in page for word in ("plain", "spline", "overlap weights", "fence"))


def test_numbered_nodes_must_be_the_models_and_a_diagonal_is_kept():
    stack, y = np.random.default_rng(0).normal(size=(20, 5, 5)), np.arange(20) % 2
    stack[:, 2, 2] += 5 * y
    network = cs.NetworkClassifier(size=1, diagonal=True)
    model = cs.evaluate(network, stack, y, permutations=0).model
    assert np.allclose(
        model.predict(stack)["score"], network.fit(stack, y).decision_function(stack)
    )
    for other in (np.ones((2, 6, 6)), np.ones((2, 21))):
        with pytest.raises(ValueError, match="model"):
            model.predict(other)


def test_saving_into_the_working_folder_keeps_it(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result.save(".")
    assert Path("summary.json").exists() and Path.cwd() == tmp_path


def test_nothing_is_overwritten_unasked_and_users_files_survive(result, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a connsel result"):
        result.save(tmp_path, overwrite=True)
    result.save(out := tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="already holds"):
        result.save(out)
    cs.evaluate(KNeighborsClassifier(), *study(2)[1:], permutations=0, n_jobs=1).save(
        out, overwrite=True
    )
    assert (out / "notes.txt").read_text() == "mine" and not (out / "model.json").exists()


@pytest.mark.parametrize(("step", "call"), [("write_text", 2), ("rename", 1)])
def test_an_interrupted_save_leaves_the_earlier_result(result, tmp_path, monkeypatch, step, call):
    result.save(tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    original, calls = getattr(Path, step), []

    def interrupted(*args, **options):
        calls.append(args)
        if len(calls) == call:
            raise KeyboardInterrupt
        return original(*args, **options)

    monkeypatch.setattr(Path, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        result.save(tmp_path / "out", overwrite=True, extra={"new.txt": ""})
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_newer_and_damaged_folders_are_refused_by_name(result, tmp_path):
    result.save(tmp_path)
    summary = tmp_path / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format": 3}))
    with pytest.raises(ValueError, match="newer connsel"):
        cs.Result.load(tmp_path)
    summary.write_text("{")
    with pytest.raises(ValueError, match=r"summary\.json is damaged"):
        cs.Result.load(tmp_path)
