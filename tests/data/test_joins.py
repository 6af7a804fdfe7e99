"""No scan is ever given to another person, and nobody vanishes."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import connsel as cs
from connsel.data.subjects.matching import match_ids

SITES = ["Pitt", "UM_1", "UM_2", "CMU_a"]
# How a study's scans and its table spell person number k.
SCHEMES = {
    "bids": (["sub-{k:02}", "sub-{k:04}", "sub-{k}"], ["sub-{k:02}", "{k}", "{k:03}", "SUB-{k} "]),
    "tail": (["{k:03}_sc", "sub-{k:02}_116", "conn_{k}"], ["{k}", "sub-{k:02}", "{k}.0"]),
    "letters": (["P{k:03}_fc", "sub-P{k:03}"], ["P{k:03}", "p-{k}", "P_{k:02}"]),
    "site in the scans": (["{site}_00{big}_aal", "{site}_{big}"], ["{big}", "sub-00{big}"]),
    "site in the table": (["{big}_sc", "sub-{big}"], ["{site}_{big}"]),
    "date": (["002_S_{k:04}_{date}"], ["002_S_{k:04}"]),
    "huge": (["{huge}", "sub-{huge}"], ["{huge}"]),
}
STRANGERS = [
    "pilot-{k:02}",
    "sub-{other}_{k}",
    "sub-{other}_ses-{k}",
    "{other}-{k}",
    "{k}b",
    "old{k}",
]


def spell(form, k):
    facts = {"big": 50000 + k, "huge": 2**70 + k, "site": SITES[k % 4], "other": 900 + k}
    return form.format(k=k, date=20190100 + k % 28, **facts)


def study(rng):
    """Who is behind each scan and each row. Strangers are persons of their own, above 1000."""
    of_scans, of_rows = map(rng.choice, rng.choice(list(SCHEMES.values())))
    people = rng.sample(range(1, 120), rng.randint(3, 25))
    both, rest = people[:2], people[2:]
    scans = {spell(of_scans, k): k for k in both + [k for k in rest if rng.random() < 0.8]}
    rows = {spell(of_rows, k): k for k in both + [k for k in rest if rng.random() < 0.8]}
    side = rng.choice([scans, rows])
    for k in rng.sample(people, rng.randint(0, 3)):
        side[spell(rng.choice(STRANGERS), k)] = 1000 + k
    return (dict(rng.sample(list(each.items()), len(each))) for each in (scans, rows))


def matrix_of(person):
    return person * (1 - np.eye(3))


def read(form, scans, rows, folder):
    people = pd.DataFrame({"subject": list(rows), "person": list(rows.values())})
    if form == "dict":
        return cs.read_connectomes({name: matrix_of(k) for name, k in scans.items()}, people)
    people.to_csv(folder / "people.csv", index=False)
    if form == "table":
        table = pd.DataFrame({"id": list(scans), "Left-Putamen": list(scans.values())})
        table.to_csv(folder / "aseg.csv", index=False)
        return cs.read_freesurfer(folder / "aseg.csv", folder / "people.csv")
    for name, k in scans.items():
        np.savetxt(folder / f"{name}.txt", matrix_of(k))
    return cs.read_connectomes(folder, folder / "people.csv")


@pytest.mark.parametrize("form", ["dict", "table", "files"])
def test_no_scan_goes_to_another_person_and_everyone_is_accounted_for(form, tmp_path_factory):
    rng, refused, trials = random.Random(form), 0, 150
    for _ in range(trials):
        scans, rows = study(rng)
        try:
            cohort = read(form, scans, rows, tmp_path_factory.mktemp("join"))
        except ValueError as error:
            assert max([*scans.values(), *rows.values()]) > 1000, (scans, rows, error)
            assert re.search("id_pattern=|exclude=", str(error))
            refused += 1
            continue
        assert list(cohort.X.iloc[:, 0]) == list(cohort.participants["person"]), (scans, rows)
        if max([*scans.values(), *rows.values()]) < 1000:
            assert set(cohort.participants["person"]) == set(scans.values()) & set(rows.values())
        inside, listed = set(cohort.participants["person"]), set(cohort.excluded["subject"])
        for name, person in [*scans.items(), *rows.items()]:
            spellings = {name.strip(), re.sub(r"_ses-\d+", "", name)}
            assert person in inside or spellings & listed, (name, scans, rows)
    assert refused < trials / 4


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["sub-01", "sub-02"], ["sub-07_1", "sub-08_2"]),
        (["sub-07_1", "sub-07_2"], ["1", "2"]),
        (["sub-07_1"], ["1", "2", "3"]),
        (["sub-01", "sub-02"], ["pilot-01", "sub-07", "sub-08"]),
        (["ASD101B", "ASD102B"], ["ASD101", "ASD102"]),
        (["pilot-01", "pilot-02"], ["ctrl-01", "ctrl-02"]),
        (["ses-1", "ses-2"], ["sub-3", "sub-4"]),
    ],
)
def test_a_fragment_is_no_match(names, ids):
    assert match_ids(names, ids) is None


def test_a_pattern_says_which_part_is_the_id(write, matrices, edges):
    for k, matrix in enumerate(matrices):
        write(f"dti/P{k}/scan_2019010{4 - k}.csv", matrix)
    people = {"id": [f"site9-P{k}" for k in range(4)], "age": [5, 6, 7, 8]}
    with pytest.raises(ValueError, match="id_pattern="):
        cs.read_connectomes(write.folder, people)
    cohort = cs.read_connectomes(write.folder, people, id_pattern=r"\bP\d+\b")
    assert np.array_equal(cohort.X, edges) and list(cohort.column("age")) == [5, 6, 7, 8]


def test_a_repeated_row_is_one_row_and_a_contradiction_can_be_excluded(study, write):
    text = "id,age\n01,9\n02,8\n01,9\n03,7\n09,1\n09,2\n"
    cohort = cs.read_connectomes(study, write("p.csv", text))
    assert list(cohort.column("age")) == [9, 8, 7] and "kept once: 01" in str(cohort.notes)
    with pytest.raises(ValueError, match='exclude="02"'):
        cs.read_connectomes(study, write("p.csv", text + "02,6\n"))
    cohort = cs.read_connectomes(study, write.folder / "p.csv", exclude="02")
    assert list(cohort.X.index) == ["01", "03"]
    assert list(cohort.excluded["subject"]) == ["02", "sub-04", "09"]


@pytest.mark.parametrize("name", ["sub-03", "3", "sub-03_connectome.csv"])
def test_an_excluded_file_is_not_opened(study, write, edges, name):
    write("dti/sub-03_connectome.csv", "damaged")
    assert np.array_equal(cs.read_connectomes(study, exclude=name).X, edges[[0, 1, 3]])
    with pytest.raises(ValueError, match="names 33, but nobody"):
        cs.read_connectomes(study, exclude=[name, 33])


@pytest.mark.parametrize("as_stack", [False, True])
def test_copies_are_excluded_by_the_ids_that_the_error_gives(matrices, edges, as_stack):
    matrices[3] = matrices[0]
    scans = matrices if as_stack else {f"NYU{k}_005{k}_aal": m for k, m in enumerate(matrices)}
    people = {"id": [50, 51, 52, 53]}
    with pytest.raises(ValueError, match='exclude="50,53"'):
        cs.read_connectomes(scans, people)
    assert np.array_equal(cs.read_connectomes(scans, people, exclude="50,53").X, edges[1:3])


def test_two_sheets_that_match_are_listed(study, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "p.xlsx") as book:
        for name, age in [("year 1", 9), ("year 2", 10)]:
            pd.DataFrame({"id": [1, 2], "age": age}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ValueError, match=r'year 1, year 2.*sheet="year 1"'):
        cs.read_connectomes(study, path)
    with pytest.raises(ValueError, match="names none of them"):
        cs.read_connectomes(study, path, sheet="year 3")
    assert list(cs.read_connectomes(study, path, sheet="Year 2").column("age")) == [10, 10]


@pytest.mark.parametrize("code", [999, 777, -1, -3, -4, -99])
@pytest.mark.parametrize("role", ["y", "confounds"])
def test_a_code_is_refused_when_its_column_is_used(code, role):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4))
    people = pd.DataFrame({"iq": rng.normal(100, 15, 30).round(), "score": X[:, 0]})
    people.loc[[3, 8], "iq"] = code
    use = {"y": "score"} | {role: "iq"}

    def evaluate(cohort, **options):
        return cs.evaluate(Ridge(), cohort, **use, permutations=0, repeats=1, **options)

    with pytest.raises(
        ValueError, match=f'iq is {code} for subject row 4, row 9.*missing="{code}"'
    ):
        evaluate(cs.read_freesurfer(X, people))
    assert evaluate(cs.read_freesurfer(X, people), outliers="keep").n_subjects == 30
    for missing in (code, str(code), [code, 555], {"IQ": code}):
        assert cs.read_freesurfer(X, people, missing=missing).column("iq").count() == 28


def numbered_study():
    """Measurements whose value is their person's number, in another order than the participants."""
    persons = np.random.default_rng(0).permutation(24) + 1
    table = pd.DataFrame({"Left-Putamen": persons + 0.5})
    return table, persons, pd.DataFrame({"who": np.arange(1, 25) + 0.5})


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("name", "form"), [("scan", "sub-{:02}".format), ("PATNO", int), ("Proband", int)]
)
@pytest.mark.parametrize("numbering", ["index", "No.", "record_id"])
def test_a_numbering_of_the_rows_never_beats_the_ids(write, saved, name, form, numbering):
    table, persons, people = numbered_study()
    table.insert(0, name, list(map(form, persons)))
    people.insert(0, name, list(map(form, range(1, 25))))
    if numbering != "index":
        table.insert(0, numbering, range(1, 25))
    table = table.drop([0, 4])
    source = write("t.csv", table.to_csv(index=numbering == "index")) if saved else table
    cohort = cs.read_freesurfer(source, people)
    assert len(cohort.X) == 22 and list(cohort.X.iloc[:, 0]) == list(cohort.column("who"))


def test_a_record_number_beside_the_ids_of_the_participants(study, write):
    text = "record_id,bids_id\n1,sub-03\n2,sub-01\n4,sub-02\n"
    with pytest.raises(ValueError, match="record_id or in bids_id"):
        cs.read_connectomes(study, write("p.csv", text))
    saved = pd.DataFrame({"id": [1, 2, 3, 4], "age": [5, 6, 7, 8]}).to_csv()
    assert list(cs.read_connectomes(study, write("p.csv", saved)).column("age")) == [5, 6, 7, 8]


def test_a_join_by_position_that_the_data_contradict(tmp_path, matrices):
    np.savez(tmp_path / "a.npz", fc=matrices, scanid=[104, 103, 102, 101])
    with pytest.raises(ValueError, match="scanid shows"):
        cs.read_connectomes(tmp_path / "a.npz", {"id": [101, 102, 103, 104]})


def test_hemispheres_that_were_pasted_in_different_orders(write):
    text = "lh.aparc.area,lh_insula_area,rh.aparc.area,rh_insula_area\na,901,{},903\nb,902,{},904\n"
    assert cs.read_freesurfer(write("t.csv", text.format("a", "b"))).X.shape == (2, 2)
    with pytest.raises(ValueError, match=r"line 2.*is a, but rh\.aparc\.area is b"):
        cs.read_freesurfer(write("t.csv", text.format("b", "a")))


def test_ids_of_a_stack_with_a_stranger_among_them(tmp_path, matrices):
    people = {"id": ["sub-01", "sub-02", "sub-03", "sub-04"]}
    np.savez(tmp_path / "a.npz", fc=matrices, code=[7, 3, 2, 1])
    with pytest.raises(ValueError, match="code shows"):
        cs.read_connectomes(tmp_path / "a.npz", people)
    cohort = cs.read_connectomes(tmp_path / "a.npz", people, id_column="code")
    assert cohort.X.iloc[:, 0].to_dict() == {f"sub-0{4 - k}": matrices[k, 1, 0] for k in (1, 2, 3)}


def test_counters_that_fit_only_by_chance(matrices, write):
    people = {"record_id": [1, 2, 3, 4], "ID": ["P03", "P01", "P04", "P02"]}
    with pytest.raises(ValueError, match="may just count the rows"):
        cs.read_connectomes({f"S0{k}": m for k, m in enumerate(matrices, 1)}, people)
    filtered = pd.DataFrame({"Left-Putamen": [4001, 4002, 4003]}, [1, 2, 4])
    with pytest.raises(ValueError, match="count of its rows"):
        cs.read_freesurfer(write("t.csv", filtered.to_csv()), {"id": [2, 3, 5]})
