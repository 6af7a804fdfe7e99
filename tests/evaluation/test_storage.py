import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import connsel as cs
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
    cs.evaluate(model, cohort, target, cv=3, permutations=0, confounds=["age", "sex"]).save(
        tmp_path
    )
    C = pd.get_dummies(cohort.participants[["age", "sex"]])
    rest = cohort.X - LinearRegression().fit(C, cohort.X).predict(C) + cohort.X.mean()
    rest = rest.mask(np.tile(cohort.X.std() == 0, (48, 1)), 0)
    oracle = clone(model).fit(rest, cohort.column(target))
    found = read_model(tmp_path).predict(cohort.X.iloc[:, ::-1], cohort.participants[::-1])
    if outcome == "score":
        assert np.allclose(found["predicted"], oracle.predict(rest))
    else:
        assert (found["predicted"] == oracle.predict(rest)).all()
        scores = np.abs(found.filter(like="score")).squeeze()
        assert np.allclose(scores, np.abs(oracle.decision_function(rest)), atol=1e-5)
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


@pytest.mark.parametrize(("step", "call"), [("write_text", 2), ("rename", 2), ("rename", 8)])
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
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format": 2}))
    with pytest.raises(ValueError, match="newer connsel"):
        cs.Result.load(tmp_path)
    summary.write_text("{")
    with pytest.raises(ValueError, match=r"summary\.json is damaged"):
        cs.Result.load(tmp_path)
