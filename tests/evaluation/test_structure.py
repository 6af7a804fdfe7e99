"""Sites, families and copies that nobody names. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut

import connsel as cs
from connsel.data.quality.duplicates import near_duplicates
from connsel.evaluation.structure import groups_in_ids

QUICK = {"permutations": 0, "n_jobs": 1, "repeats": 1}
MODEL, INDEX = cs.DenseRidgeClassifier(), np.arange(80)
PERSON = INDEX // 2


def cohort(ids=None, twice=0.0, **columns):
    """Forty people or pairs; `twice` is how much alike the two scans of each are."""
    rng = np.random.default_rng(0)
    X = twice * rng.normal(size=(40, 200))[PERSON] + rng.normal(size=(80, 200))
    index = pd.Index(ids or [f"id{k}" for k in INDEX])
    people = pd.DataFrame({"diagnosis": PERSON % 2, **columns}, index)
    return cs.Cohort(pd.DataFrame(X, index), people, pd.DataFrame(), "table")


@pytest.mark.parametrize(
    "name",
    [
        "site",
        "SITE_ID",
        "Scanner",
        "scan site",
        "centre",
        "site_id_l",
        "Manufacturer",
        "AcquisitionSite",
        "scanner_serial_number",
        "ManufacturersModelName",
        "mri_info_deviceserialnumber",
        "assessment_centre_f54_2_0",
    ],
)
def test_a_site_column_is_used_and_can_be_declined(name):
    data = cohort(**{name: INDEX // 20 + 1})
    inferred, named, declined = (
        cs.evaluate(MODEL, data, "diagnosis", sites=sites, **QUICK) for sites in (None, name, False)
    )
    assert inferred.scores == named.scores and len(inferred.sites) == 4
    assert f"The column {name} was used as the 4 sites" in inferred.summary()[1]
    assert declined.sites.empty and declined.plain_scores is None and not named.remarks


def test_nobody_is_lost_over_a_site_that_was_not_asked_for():
    data = cohort(site=[None] * 6 + ["a", "b"] * 37, scanner=INDEX // 40)
    result = cs.evaluate(MODEL, data, "diagnosis", **QUICK)
    assert result.n_subjects == 80 and set(result.sites["site"]) == {"a", "b", "unknown"}
    assert "and scanner as a confound" in result.summary()[1]
    with pytest.warns(UserWarning, match="average adjustment"):
        assert len(result.model.predict(data.X)) == 80


def test_the_site_can_be_the_outcome():
    assert not cs.evaluate(MODEL, cohort(site=INDEX // 40), "site", **QUICK).remarks


@pytest.mark.parametrize(
    "data",
    [
        cohort([f"sub-{k // 2:02}_ses-{k % 2}" for k in INDEX], twice=1),
        cohort([f"{k // 2}_{['baseline', 'followup'][k % 2]}" for k in INDEX], twice=1),
        cohort([f"OAS1_{k // 2:04}_MR{k % 2 + 1}" for k in INDEX], twice=1),
        cohort([f"P{k // 2}_{k % 2}" for k in INDEX], twice=1),
        cohort([f"P{k // 2}" for k in INDEX], twice=1),
        cohort(twice=1, Family_ID=PERSON + 500),
        cohort(twice=1, subject=[f"s{k}" for k in PERSON]),
        cohort([f"OAS3{k // 2:04}_MR_d{k * 37:04}" for k in INDEX], twice=1),
        cohort([f"s{k // 2}_{k % 2}.long.s{k // 2}" for k in INDEX], twice=1),
        cohort([f"002_S_{k // 2:04}_2011-01-{k % 28:02}" for k in INDEX], twice=1),
        cohort([f"P{k // 2:03}{'ab'[k % 2]}" for k in INDEX], twice=1),
        cohort(twice=1, PATNO=PERSON + 3000),
        cohort(twice=5),
    ],
)
def test_related_scans_stay_together_unless_that_is_declined(data):
    result = cs.evaluate(MODEL, data, "diagnosis", **QUICK)
    assert result.settings["n_groups"] == 40 and "were kept together" in result.summary()[1]
    assert result.predictions.groupby(PERSON)["fold"].nunique().max() == 1
    declined = cs.evaluate(MODEL, data, "diagnosis", groups=False, **QUICK)
    assert result.scores["auc"] < 0.7 < 0.8 < declined.scores["auc"] and not declined.remarks


@pytest.mark.parametrize(
    "pattern",
    [
        "sub-{k:02}",
        "scan_{k:03}",
        "sub_{k}",
        "{site}_{number}",
        "{k}",
        "T1_{k}",
        "{site}_scan{k:03}",
    ],
)
def test_ids_of_different_people_make_no_groups(pattern):
    ids = [pattern.format(k=k, site=f"site{k // 10}", number=k % 10) for k in INDEX]
    assert groups_in_ids(pd.Index(ids)) is None


def test_columns_that_only_sound_like_structure_are_left_alone():
    data = cohort(patient=INDEX % 2, family_history=INDEX % 7, website=INDEX % 3, twin=INDEX % 2)
    assert not cs.evaluate(MODEL, data, "diagnosis", **QUICK).remarks
    ids = [f"{k // 2}x{k}" for k in INDEX]  # of strangers
    data = cohort(ids, lesion_site=INDEX % 3, household=INDEX % 7, days_in_hospital=INDEX % 9)
    assert not cs.evaluate(MODEL, data, "diagnosis", **QUICK).remarks


def test_splits_that_part_repeated_scans_give_no_false_verdict():
    data, cv = cohort(twice=1, subject=PERSON), KFold(4, shuffle=True, random_state=0)
    result = cs.evaluate(MODEL, data, "diagnosis", cv=cv, **QUICK | {"permutations": 39})
    assert result.scores["auc"] > 0.8 and result.null.mean() > 0.8 and result.p_value > 0.05


def test_an_effect_is_found_where_only_patients_were_scanned_twice():
    rng, person = np.random.default_rng(0), np.r_[:40, :20]
    y = person < 20
    X = rng.normal(size=(40, 30))[person] + rng.normal(size=(60, 30))
    null, real = (
        cs.evaluate(MODEL, X + d * y[:, None], y, groups=person, **QUICK | {"permutations": 39})
        for d in (0, 1)
    )
    assert real.p_value <= 0.05 < null.p_value


def test_a_code_for_missing_in_the_outcome_is_refused():
    data = cohort(iq=np.where(INDEX < 5, 999, 80 + INDEX % 40))
    with pytest.raises(ValueError, match="999 for subject id0"):
        cs.evaluate(cs.DenseRidgeRegressor(), data, "iq", **QUICK)


def test_given_splits_take_precedence_over_inferred_groups_only():
    data, parting = cohort(twice=1, family=PERSON), KFold(4, shuffle=True, random_state=0)
    for cv in (parting, parting.split(INDEX)):
        result = cs.evaluate(MODEL, data, "diagnosis", cv=cv, **QUICK)
        assert result.settings["n_groups"] is None and "cv part them" in result.summary()[1]
    whole = cs.evaluate(MODEL, data, "diagnosis", cv=GroupKFold(4), **QUICK)
    assert whole.settings["n_groups"] == 40
    by_site = cs.evaluate(
        MODEL, data, "diagnosis", cv=LeaveOneGroupOut(), sites=INDEX // 20, **QUICK
    )
    assert len(by_site.folds) == 4
    with pytest.raises(ValueError, match="both training and test"):
        cs.evaluate(MODEL, data, "diagnosis", cv=parting, groups="family", **QUICK)


@given(
    st.integers(0, 10_000), st.integers(30, 150), st.sampled_from([10, 30, 400]), st.integers(1, 6)
)
def test_a_copy_is_found_and_different_people_are_not(seed, n, width, n_factors):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_factors)) @ rng.normal(size=(n_factors, width))
    X += rng.normal(size=X.shape)
    assert near_duplicates(X) is None
    codes = near_duplicates(np.vstack([X, X[0] + 0.001 * rng.normal(size=width)]))
    assert codes[0] == codes[-1] and len(set(codes)) == n


def test_small_sites_in_the_ids_do_not_make_people_of_large_ones():
    sizes = {"NYU": 20, "UCLA": 18} | dict.fromkeys("ABCDEFGH", 2)
    ids = [f"{site}_{k:02}" for site, size in sizes.items() for k in range(size)]
    assert groups_in_ids(pd.Index([*ids, *(f"S{k}" for k in range(46))])) is None


def test_confounds_that_only_sound_like_sites_stay_confounds():
    data = cohort(head_center_x=np.sin(INDEX), site_0=INDEX % 3 == 0, site_1=INDEX % 3 == 1)
    names = ["head_center_x", "site_0", "site_1"]
    assert cs.evaluate(MODEL, data, "diagnosis", confounds=names, **QUICK).sites.empty


@pytest.mark.parametrize(
    "y", [np.array([0, 5, 10, 0, 5, 10, 40])[INDEX % 7], (100 + INDEX % 20) * (INDEX > 9)]
)
def test_a_far_dose_and_true_zeros_are_no_codes_for_missing(y):
    assert cs.evaluate(cs.DenseRidgeRegressor(), cohort(), y, **QUICK).n_subjects == 80
