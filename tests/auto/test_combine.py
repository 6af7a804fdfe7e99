from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import connsel as cs


@pytest.fixture(scope="module")
def cohorts():
    """A connectome with an effect, one without, and a table without."""
    signal, _ = cs.simulate_connectomes(90, 15, 5, "counts", "diffuse", 0.7, seed=1)
    noise, _ = cs.simulate_connectomes(90, 18, 6, "correlations", "none", seed=2)
    noise = replace(noise, participants=signal.participants)
    values = np.random.default_rng(0).normal(size=(90, 8))
    X = pd.DataFrame(values, signal.X.index).add_prefix("measure ")
    return signal, noise, cs.Cohort(X, X.iloc[:, :0], signal.regions.iloc[:0], "table")


def test_rows_are_joined_by_id_and_nobody_vanishes_unnamed(cohorts):
    signal, noise, _ = cohorts
    both = cs.combine(
        fa=signal.subset(signal.X.index[1:]), rest=noise.subset(noise.X.index[-2::-1])
    )
    subjects = signal.X.index[1:-1]
    assert both.X.index.equals(subjects)
    np.testing.assert_array_equal(both.X, np.hstack([signal.X[1:-1], noise.X[1:-1]]))
    assert both.column("diagnosis").equals(signal.column("diagnosis")[subjects])
    assert dict(both.excluded.to_numpy()) == {
        signal.X.index[0]: "no scan in fa",
        signal.X.index[-1]: "no scan in rest",
    }


def test_a_disputed_diagnosis_cannot_be_used_unawares(cohorts):
    signal, noise, _ = cohorts
    other = replace(noise, participants=noise.participants.assign(diagnosis="case"))
    both = cs.combine(fa=signal, rest=other)
    assert "disagree on diagnosis" in both.notes[-1]
    with pytest.raises(ValueError, match=r"diagnosis \(fa\), diagnosis \(rest\)"):
        both.column("diagnosis")


def test_what_cannot_be_combined(cohorts):
    signal, noise, _ = cohorts
    renamed = replace(
        noise, X=noise.X.rename("x{}".format), participants=noise.participants.rename("x{}".format)
    )
    for given, message in [
        ({"fa": signal}, "two cohorts"),
        ({"fa": signal, "rest": noise.X}, "must be a Cohort"),
        ({"fa": signal, "rest": renamed}, "No subject id is in every"),
        ({"fa": signal, "a :: b": noise}, "Name a modality"),
    ]:
        with pytest.raises(ValueError, match=message):
            cs.combine(**given)
    with pytest.raises(ValueError, match="one connectome"):
        cs.NetworkClassifier().fit(cs.combine(a=signal, b=noise).X, signal.column("diagnosis"))


def test_one_modality_of_several_is_that_modality_alone(cohorts):
    signal, noise, table = cohorts
    X, y = cs.combine(rest=noise, fa=signal, thickness=table).X, signal.column("diagnosis")
    np.testing.assert_allclose(
        cs.AutoClassifier(modality="fa").fit(X, y).decision_function(X),
        cs.AutoClassifier().fit(signal.X, y).decision_function(signal.X),
    )


def test_the_analysis_credits_the_modality_that_predicts(cohorts, tmp_path):
    signal, noise, table = cohorts
    cohort = cs.combine(rest=noise, fa=signal, thickness=table)
    result = cs.analyse(cohort, "diagnosis", tmp_path, cv=3, repeats=1, permutations=19)
    shares = result.contributions.set_index("modality")["share"]
    assert shares.sum() == pytest.approx(1) and shares["fa"] > 0.8
    alone = pd.read_csv(tmp_path / "baselines.csv", index_col="model")["auc"]
    assert alone["auto"] > alone["fa alone"] - 0.03 > alone["rest alone"] + 0.2
    loaded = cs.Result.load(tmp_path)
    assert loaded.summary() == result.summary() and "share of the prediction" in str(loaded)
    reordered = cs.combine(fa=signal, thickness=table, rest=noise)
    pd.testing.assert_frame_equal(loaded.model.predict(reordered), result.model.predict(cohort))


def test_an_added_column_is_a_modality_of_its_own_and_one_alone_is_refused(cohorts):
    signal, noise, _ = cohorts
    both = cs.combine(fa=signal, rest=noise)
    X, y = both.X.assign(age=signal.column("age")), signal.column("diagnosis")
    result = cs.evaluate(cs.AutoClassifier(), X, y, cv=2, repeats=1, permutations=0)
    assert result.contributions["modality"].tolist() == ["fa", "rest", "other"]
    with pytest.raises(ValueError, match=r"connsel\.combine"):
        result.model.predict(signal)
    with pytest.raises(ValueError, match="several modalities"):
        cs.plots.region_map(result, both, atlas=False)
