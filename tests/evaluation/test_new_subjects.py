"""A stored model predicts subjects of its own kind, and refuses others."""

import numpy as np
import pandas as pd
import pytest

import connsel as cs
from connsel.core.edges import to_matrix

QUICK = {"permutations": 0, "n_jobs": 1, "repeats": 1, "cv": 2}


@pytest.fixture(scope="module", params=["counts", "correlations"])
def fitted(request):
    cohort, _ = cs.simulate_connectomes(260, 30, 6, kind=request.param)
    stack = np.array([to_matrix(row) for row in cohort.X.to_numpy()])
    y = cohort.column("diagnosis").to_numpy()
    return cs.evaluate(cs.NetworkClassifier(), stack[:60], y[:60], **QUICK).model, stack[60:]


@pytest.mark.filterwarnings("error")
def test_subjects_of_the_same_kind_pass_together_and_alone(fitted):
    model, new = fitted
    alone = [model.predict(new[[k]])["score"].item() for k in range(20)]
    assert np.allclose(model.predict(new)["score"][:20], alone)


ORDER = np.random.default_rng(0).permutation(30)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda scan: scan[np.ix_(ORDER, ORDER)], "nodes in another order"),
        (lambda scan: 1000 * scan, "another scale"),
        (lambda scan: scan / 1000, "another scale"),
        (lambda scan: 0 * scan, "are empty"),
        (lambda scan: np.nan * scan, "are empty"),
    ],
)
def test_scans_of_another_kind_are_refused_with_the_cause(fitted, spoil, cause, count):
    model, new = fitted[0], fitted[1][:20].copy()
    new[:count] = list(map(spoil, new[:count]))
    with pytest.raises(ValueError, match=f"The scans of 0.*{cause}"):
        model.predict(new)
    assert np.isfinite(model.predict(new, check=False)["score"]).all()


def test_one_measure_in_other_units_is_refused():
    cohort, _ = cs.simulate_freesurfer(60)
    model = cs.evaluate(cs.SISRegressor(), cohort, "score", **QUICK).model
    microns = cohort.X * np.where(cohort.X.columns.str.endswith("thickness"), 1000, 1)
    with pytest.raises(ValueError, match="unit"):
        model.predict(microns)


def test_another_modality_is_refused(mirror):
    [data] = mirror.glob("ADaS-Lab/*/*/data")
    stacks = {
        kind: np.array([np.loadtxt(path, delimiter=",") for path in sorted(data.glob(f"{kind}/*"))])
        for kind in ("FA", "GM", "RS")
    }
    for kind, stack in stacks.items():
        model = cs.evaluate(cs.CPMClassifier(), stack[::2], np.arange(72) % 2, **QUICK).model
        assert len(model.predict(stack[1::2])) == 71
        for other in set(stacks) - {kind}:
            with pytest.raises(ValueError, match="modality"):
                model.predict(stacks[other])


def test_another_atlas_is_refused_by_its_header_or_by_its_regions(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    shared = ["precentral", "supramarginal", "parsopercularis", "lateraloccipital"]
    names = [
        f"lh_{name}_thickness" for name in [*shared, "bankssts", "frontalpole", "temporalpole"]
    ]
    X = pd.DataFrame(rng.normal(2.5, 0.1, (30, 7)), [f"s{k}" for k in range(30)], names)
    X.iloc[:, 0] += y
    model = cs.evaluate(cs.SISClassifier(), X, y, **QUICK).model
    with pytest.raises(ValueError, match="desikan atlas, but X is in the dkt"):
        model.predict(X.iloc[:, :4])

    for atlas in ("aparc", "aparc.DKTatlas"):
        X.iloc[:, :2].rename_axis(f"lh.{atlas}.thickness").to_csv(
            tmp_path / f"{atlas}.tsv", sep="\t"
        )
    desikan, dkt = (cs.read_freesurfer(tmp_path / f"{a}.tsv") for a in ("aparc", "aparc.DKTatlas"))
    model = cs.evaluate(cs.SISClassifier(), desikan, y, **QUICK).model
    with pytest.raises(ValueError, match="desikan atlas, but X is in the dkt"):
        model.predict(dkt)


def test_a_model_of_few_measures_checks_those():
    cohort, _ = cs.simulate_freesurfer(80, n_true=2, effect_size=1.5)
    model = cs.evaluate(cs.SISRegressor(), cohort, "score", **QUICK).model
    few = cohort.X[list(model.coefficients)]
    assert 0 < few.shape[1] < 5 and model.predict(few).equals(model.predict(cohort.X))
    for wrong in (1000 * few, 0 * few, np.nan * few, cohort.X.assign(**dict.fromkeys(few, np.nan))):
        with pytest.raises(ValueError, match="check=False"):
            model.predict(wrong)


def test_a_model_of_one_skewed_measure_predicts_its_own_subjects():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"lesions": rng.lognormal(0, 1.3, 100)})
    y = np.log(X["lesions"]) + rng.normal(size=100)
    X.iloc[3] = np.nan
    model = cs.evaluate(cs.SISRegressor(), X, y, **QUICK).model
    alone = [model.predict(X.iloc[[k]])["predicted"].item() for k in range(100)]
    assert model.coefficients and np.allclose(model.predict(X)["predicted"], alone)
