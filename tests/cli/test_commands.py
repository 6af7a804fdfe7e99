import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import connsel as cs
from connsel import analysis
from connsel.cli.main import main
from connsel.core.edges import to_matrix


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Forty subjects as MRtrix and a spreadsheet would leave them, in the working folder."""
    monkeypatch.chdir(tmp_path)
    cohort, _ = cs.simulate_connectomes(40, 12, 4)
    (tmp_path / "dti").mkdir()
    for subject, row in cohort.X.iterrows():
        np.savetxt(f"dti/{subject}.csv", np.triu(to_matrix(row.to_numpy())), "%d", ",")
    people = cohort.participants.assign(
        code=1 + (cohort.column("diagnosis") == "control"), stage=np.arange(40) % 3
    )
    people[::-1].rename_axis("participant_id").to_csv("people.csv")
    (tmp_path / "regions.txt").write_text("\n".join(cohort.regions["cluster"]))
    return cohort


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("connsel.report.page._figures", lambda *_: [])


def run(options="--target diagnosis"):
    common = "run dti --participants people.csv --regions regions.txt --out out --permutations 9"
    main(f"{common} --cv 4 {options}".split())


def test_run_scores_as_the_library_and_predict_reproduces_the_model(study, capsys, no_figures):
    run("--target code --positive 1")
    assert "classification of code (positive class: 1)" in capsys.readouterr().err
    model, y = cs.AutoClassifier(study.regions["cluster"]), study.column("diagnosis")
    stored = cs.Result.load("out")
    expected = cs.evaluate(model, study.X, 1 + (y == "control"), cv=4, permutations=9, positive=1)
    assert stored.scores == expected.scores and stored.p_value == expected.p_value

    main(["predict", "out", "dti"])
    found = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert np.allclose(found["score"], -model.fit(study.X, y).decision_function(study.X))
    main(["predict", "out", f"dti/{study.X.index[3]}.csv"])
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["score"][0] == pytest.approx(
        found["score"][3]
    )


@pytest.mark.parametrize("method", ["network --size auto", "sis", "auto", "cpm", "ridge"])
@pytest.mark.parametrize("target", ["age", "stage --task classify"])
def test_every_method_takes_scores_and_several_classes(study, capsys, no_figures, method, target):
    run(f"--target {target} --method {method} --confounds sex --permutations 2")
    assert ("q2" in cs.Result.load("out").scores) == (target == "age")
    assert "The model was" not in cs.report.methods_text(cs.Result.load("out"))[0]
    capsys.readouterr()
    main(["predict", "out", "dti", "--participants", "people.csv"])
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["predicted"].notna().sum() == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target dx", "no column 'dx'"),
        ("--target stage", "--task"),
        ("--target diagnosis --positive ASD", "--positive ASD must be one of two classes"),
        ("--target diagnosis --task regress", "needs numbers"),
        ("--target diagnosis --confounds age,iq", "no column 'iq'"),
        ("--target diagnosis --method forest", "must be one of"),
        ("--target diagnosis --size 99", "cannot be reached"),
        ("--target diagnosis --permutations 1000000000", "100,000"),
        ("--target diagnosis --permutations many", "not a valid integer"),
        ("--target diagnosis --method sis --size 2", "--size applies"),
        ("--target diagnosis --cv sites", "--cv sites needs --sites,"),
        ("--target diagnosis --repeats 0", "--repeats must be"),
        ("--target diagnosis --variable fc --pre a --post a", "--pre and --post"),
        ("--target diagnosis --jobs 0", "n_jobs"),
        ("--target diagnosis --participants nobody.csv", "nobody.csv"),
        ("--target diagnosis --out dti", "not a connsel result"),
        ("--target diagnosis --out people.csv/out", "people.csv"),
        ("", "--target"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(study, capsys, tmp_path, options, message):
    with pytest.raises(SystemExit) as stopped:
        run(options)
    last = capsys.readouterr().err.splitlines()[-1]
    assert stopped.value.code and last.startswith("Error: ") and message in last
    assert not (tmp_path / "out").exists()


def test_a_person_at_a_terminal_is_asked(study, monkeypatch, no_figures):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda _: "regress")
    run("--target stage")
    assert "q2" in cs.Result.load("out").scores


def test_overwriting_must_be_asked_for_and_an_interruption_changes_nothing(
    study, monkeypatch, no_figures
):
    run()
    with pytest.raises(SystemExit):
        run("--target age")
    run("--target age --overwrite")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(analysis, "comparison_table", interrupt)
    with pytest.raises(SystemExit, match="130"):
        run("--target diagnosis --overwrite")
    assert cs.Result.load("out").settings["target"] == "age"


def test_predict_refuses_another_parcellation(study, capsys, no_figures):
    main(
        [
            "run",
            "dti",
            "--participants",
            "people.csv",
            "--target",
            "age",
            "--out",
            "out",
            "--permutations",
            "0",
        ]
    )
    np.savetxt("sub-new.csv", to_matrix(np.arange(91.0)))
    with pytest.raises(SystemExit):
        main(["predict", "out", "sub-new.csv"])
    assert "have 14 nodes" in capsys.readouterr().err


def test_predict_matches_labelled_matrices_by_label_whatever_their_order(study, capsys, no_figures):
    labels, order = [f"parcel{k}" for k in range(12)], np.arange(12)[::-1]
    for subject, row in study.X.iterrows():
        matrix = pd.DataFrame(to_matrix(row.to_numpy()), labels, labels)
        matrix.to_csv(f"dti/{subject}.csv")
    matrix.iloc[order, order].to_csv("sub-turned.csv")
    run()
    scores = []
    for file in (f"dti/{subject}.csv", "sub-turned.csv"):
        capsys.readouterr()
        main(["predict", "out/model.json", file])
        scores.append(pd.read_csv(io.StringIO(capsys.readouterr().out))["score"][0])
    assert scores[0] == pytest.approx(scores[1])


def test_a_model_of_changes_saved_from_python_reads_new_files_as_changes(tmp_path, capsys):
    cohort, _ = cs.simulate_freesurfer(30)
    before = cs.simulate_freesurfer(30, seed=1)[0].X
    visits = pd.concat({"t1": before, "t2": before + cohort.X}, names=["time", "id"])
    visits.to_csv(file := tmp_path / "visits.csv")
    changes, y = cs.read_freesurfer(file, pre="t1", post="t2"), cohort.column("score").to_numpy()
    result = cs.evaluate(cs.DenseRidgeRegressor(), changes.X, y, permutations=0)
    result.save(tmp_path / "out")
    main(["predict", str(tmp_path / "out"), str(file)])
    found = pd.read_csv(io.StringIO(capsys.readouterr().out))["predicted"]
    assert np.allclose(found, cs.DenseRidgeRegressor().fit(cohort.X, y).predict(cohort.X))
    with pytest.raises(ValueError, match="X holds single scans"):
        result.model.predict(cs.read_freesurfer(file, pre="t1"))


def raw_run(files, participants, target, out, *options):
    main(
        [
            "run",
            *map(
                str,
                [
                    *files,
                    "--participants",
                    participants,
                    "--target",
                    target,
                    "--out",
                    out,
                    *options,
                ],
            ),
            "--permutations",
            "3",
        ]
    )
    summary = json.loads((out / "summary.json").read_text())
    assert summary["format"] == 2 and (out / "report.html").stat().st_size > 50_000
    return summary


def test_the_raw_ucla_files_give_the_librarys_scores(mirror, tmp_path):
    [data] = mirror.glob("Enrrod/*/*/Data")
    [regions] = data.rglob("*names_full*")
    summary = raw_run(
        data.glob("*/DTI/Wmatrices"),
        data / "SubjectsData/UCLA_Autism",
        "upload_data.subject_pool",
        tmp_path,
        "--regions",
        regions,
    )
    cohort = cs.fetch_ucla_autism()
    result = cs.evaluate(
        cs.AutoClassifier(cohort.regions["cluster"]),
        cohort.X,
        cohort.participants["diagnosis"],
        permutations=3,
    )
    assert summary["scores"] == pytest.approx(result.scores) and summary["n_subjects"] == 94


def test_the_raw_abide_tables_give_the_librarys_scores(mirror, tmp_path):
    [phenotypes] = mirror.glob("preprocessed-connectomes-project/*/*/*.csv")
    summary = raw_run(
        mirror.glob("dfsp-spirit/*/*/stats/aparc.a2009s/*"), phenotypes, "age_at_scan", tmp_path
    )
    result = cs.evaluate(cs.AutoRegressor(), cs.fetch_abide_freesurfer(), "age", permutations=3)
    assert summary["scores"] == pytest.approx(result.scores) and summary["n_subjects"] == 1035


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import connsel.cli.main", "numpy"),
        ("from connsel import evaluate, read_connectomes, AutoClassifier", "matplotlib"),
    ],
)
def test_heavy_libraries_load_only_when_used(code, absent):
    check = f"{code}; import sys; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


def test_what_is_inferred_can_be_declined(study, no_figures):
    people = pd.read_csv("people.csv")
    people.assign(site=np.arange(40) % 2, family=np.arange(40) // 2).to_csv("people.csv")
    run()
    settings = cs.Result.load("out").settings
    assert (settings["n_sites"], settings["n_groups"], settings["clip"]) == (2, 20, True)
    run("--target diagnosis --overwrite --sites False --groups False --clip False")
    settings = cs.Result.load("out").settings
    assert (settings["n_sites"], settings["n_groups"], settings["clip"]) == (None, None, False)


def test_the_advice_of_a_refusal_works(study, capsys, no_figures):
    people = pd.read_csv("people.csv")
    people.loc[0, "age"] *= 10
    people.to_csv("people.csv", index=False)
    with pytest.raises(SystemExit):
        run("--target age")
    assert "give --outliers keep." in capsys.readouterr().err
    run("--target age --outliers keep")

    np.savetxt("large.csv", 1000 * np.triu(to_matrix(study.X.iloc[0].to_numpy())), "%d", ",")
    with pytest.raises(SystemExit):
        main(["predict", "out", "large.csv"])
    assert "give --check False." in capsys.readouterr().err
    main(["predict", "out", "large.csv", "--check", "False"])
    assert len(pd.read_csv(io.StringIO(capsys.readouterr().out))) == 1
