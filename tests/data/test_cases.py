"""Small studies of our own making, each saved in a way that invites a wrong reading."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import connsel as cs
from connsel.cli.main import main

QUICK = "--method ridge --permutations 0 --cv 3 --jobs 1"


@pytest.fixture
def case(tmp_path, monkeypatch):
    def enter(name):
        monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "cases" / name, tmp_path / name))

    return enter


def notes(cohort):
    return " ".join(cohort.notes)


def edges(path, **options):
    matrix = np.asarray(pd.read_csv(path, **options or {"header": None}), float)
    return (matrix + matrix.T)[np.tril_indices(len(matrix), -1)] / 2


def relmat(pattern):
    return [edges(path, sep="\t", index_col=0) for path in sorted(Path().glob(pattern))]


def refusal(command, capsys):
    with pytest.raises(SystemExit):
        main(command.split())
    return capsys.readouterr().err


def test_a_column_of_events_gives_time_points(case):
    case("abcd-eventname")
    cohort = cs.read_freesurfer("t.csv", pre="baseline", post="year2")
    assert np.allclose(cohort.X, [[-0.1, -0.1], [-0.1, 0.1]])


def test_bids_drops_the_underscore_of_an_id(case):
    case("abcd-ids")
    cohort = cs.read_connectomes("m", "p.csv")
    assert cohort.column("dx").to_dict() == {"NDAR_INVAAAA1111": "a", "NDAR_INVBB22CC33": "b"}


def test_the_counter_of_asegstats2table_is_no_id(case):
    case("asegstats2table-inputs")
    with pytest.raises(ValueError, match=r"count of its rows.*by_position=True"):
        cs.read_freesurfer("aseg.txt", "people.csv")
    cohort = cs.read_freesurfer("aseg.txt", "people.csv", by_position=True)
    assert list(cohort.X.iloc[:, 0]) == list(cohort.column("truth")) == [1, 2, 3, 4, 5, 6]


def test_bids_entities(case):
    case("bids-entities")
    mixed = cs.read_connectomes("xcp_mixed")
    assert "nback (sub-03)" in notes(mixed)
    assert list(mixed.column("task")) == ["rest", "rest", "nback"]
    assert len(cs.read_connectomes("xcp_mixed", entities="task-rest").X) == 2
    assert np.allclose(cs.read_connectomes("xcp_concat").X, relmat("xcp_concat/**/*rest_space*"))
    both = np.add(relmat("xcp_dir/**/*AP*"), relmat("xcp_dir/**/*PA*"))
    assert np.allclose(cs.read_connectomes("xcp_dir").X, both / 2)
    assert list(cs.read_connectomes("plus").X.index) == ["sub-a+1", "sub-a+2", "sub-b+1"]


def test_a_thickness_with_a_comma_beside_an_age_with_a_point(case):
    case("comma-thickness-beside-point")
    cohort = cs.read_freesurfer("t.tsv")
    assert cohort.X.to_numpy().tolist() == [[2.517, 2.931], [2.404, 3.012]]
    assert list(cohort.column("age")) == [23.5, 30.1] and "thousands" not in notes(cohort)


def test_the_numbers_of_conn_are_no_ids(case):
    case("conn-numbers-taken-as-ids")
    with pytest.raises(ValueError, match=r"CONN numbers.*by_position=True"):
        cs.read_connectomes("m", "p.csv")
    first = cs.read_connectomes("m", "p.csv", by_position=True).X.iloc[:, 0].round()
    assert first.to_dict() == {"sub-01": 1, "sub-03": 2, "sub-04": 3}


def test_the_results_folder_of_conn(case):
    case("conn-results-folder")
    cohort = cs.read_connectomes("m", "p.csv")
    second = loadmat("m/resultsROI_Subject002_Condition001.mat")["Z"]
    assert cohort.X.loc["sub-02"].iloc[0] == pytest.approx((second[0, 1] + second[1, 0]) / 2)


def test_the_tables_of_enigma(case):
    case("enigma-three-tables")
    cohort = cs.read_freesurfer(["sub.csv", "thick.csv"])
    assert cohort.X.shape == (2, 6) and cohort.X.loc["s2", "Right-Hippocampus_volume"] == 3904
    assert list(cohort.column("eTIV")) == [1500000, 1400000]


def test_excel_on_windows(case):
    case("excel-cp1252")
    assert list(cs.read_connectomes("m", "p.csv").column("site")) == ["Zürich", "Malmö"]


def test_a_packed_table(case):
    case("gzip-table")
    expected = pd.read_csv("p.csv.gz", index_col=0)
    assert cs.read_connectomes("m", "p.csv.gz").participants.to_dict() == expected.to_dict()


def test_whole_matrices_in_rows(case):
    case("hcp-netmats")
    matrices = np.loadtxt("netmats.txt").reshape(3, 4, 4)
    assert np.array_equal(
        cs.read_connectomes("netmats.txt").X, matrices[:, *np.tril_indices(4, -1)]
    )


@pytest.mark.parametrize("stranger", ["sub-07_1", "pilot-01", "sub-17_ses-1"])
def test_a_scan_without_a_row_takes_nobody_elses(case, stranger):
    case("id-joined-to-other-person")
    Path("p.csv").write_text(Path("p.csv").read_text().replace("sub-07_1", stranger))
    cohort = cs.read_connectomes("m", "p.csv")
    assert list(cohort.X.index) == ["sub-02", "sub-03"]
    assert list(cohort.excluded["subject"]) == ["sub-01", stranger]


def test_a_diagnosis_called_label_is_no_region(case):
    case("label-read-as-region")
    cohort = cs.read_freesurfer("t.csv")
    assert list(cohort.X) == ["volume", "fa", "md"] and list(cohort.participants) == ["label"]


def test_ids_that_matlab_stored_as_bytes(case):
    case("mat-ids-uint8")
    cohort = cs.read_connectomes("all.mat", "people.csv")
    assert len(cohort.X) == 20 and np.allclose(cohort.X.iloc[:, 0], cohort.column("truth"))


def test_a_code_is_named_and_can_be_declared(case, capsys):
    case("missing-code-999")
    command = f"run m --participants p.csv --target iq {QUICK} --out out"
    assert "--missing 999" in refusal(command, capsys)
    main(f"{command} --missing 999 --task regress".split())
    assert list(cs.Result.load("out").excluded["subject"]) == ["sub-01", "sub-02"]


def test_a_repeated_index_is_one_node(case):
    case("mrtrix-lut-repeated-index")
    names = cs.read_connectomes("m", regions="lut.txt").regions["name"]
    assert list(names) == ["Left-Alpha", "Left-Beta", "Right-Alpha"]


def test_a_missing_region_is_named_with_its_subject(case):
    case("nan-regions-unnamed")
    assert "sub-02 (node 3)" in notes(cs.read_connectomes("m"))


def test_vectors_of_nilearn_with_their_diagonal(case):
    case("nilearn-vector-with-diagonal")
    X = cs.read_connectomes(np.loadtxt("vectors.txt"), regions="labels.txt").X
    assert X.shape == (3, 6) and list(X["A -- B"]) == [0.237, -0.166, -0.197]


@pytest.mark.parametrize("source", ["m", "m/*", "m/**/*.csv"])
def test_an_earlier_result_among_the_data_is_passed_over(case, source):
    case("out-inside-input")
    for _ in range(2):
        main(
            f"run {source} --participants p.csv --target dx {QUICK} --out m/out --overwrite".split()
        )
    assert cs.Result.load("m/out").n_subjects == 12


def test_a_model_of_another_atlas(case, capsys):
    case("predict-other-atlas")
    main(f"run desikan.tsv --participants p.csv --target dx {QUICK} --out out".split())
    assert "dkt atlas" in refusal("predict out dkt.tsv", capsys)


def test_the_events_of_redcap(case):
    case("redcap-events")
    with pytest.raises(ValueError, match=r'first_arm_1, second_arm_1.*event="first_arm_1"'):
        cs.read_connectomes("m", "p.csv")
    people = cs.read_connectomes("m", "p.csv", event="second_arm_1").participants
    assert people[["dx", "score"]].to_numpy().tolist() == [["a", 5], ["b", 7]]


def test_synthseg(case):
    case("synthseg-parc")
    cohort = cs.read_freesurfer("v.csv")
    assert cohort.kind == "freesurfer" and list(cohort.X.loc["s1"]) == [4001, 3002, 3103]
    assert list(cohort.column("eTIV")) == [1500000, 1400000]


def test_two_atlases(case):
    case("xcpd-two-atlases")
    with pytest.raises(ValueError, match=r'Large, Small. Choose one, as in atlas="Large"'):
        cs.read_connectomes("m", "p.csv")
    assert np.allclose(cs.read_connectomes("m", "p.csv", atlas="small").X, relmat("m/*Small*"))


def test_a_codebook_before_the_participants(case):
    case("xlsx-codebook-first")
    cohort = cs.read_connectomes("m", "p.xlsx")
    expected = list(pd.read_excel("p.xlsx", sheet_name=None, index_col=0).values())[-1]
    assert cohort.participants.to_dict() == expected.to_dict()


def test_a_sheet_for_each_hemisphere_and_a_hidden_one(case):
    case("xlsx-first-sheet")
    cohort = cs.read_freesurfer("fs.xlsx", "p.xlsx")
    assert cohort.X.shape[1] == 68 and "hidden sheets of p.xlsx: Sheet1" in notes(cohort)
    visible = pd.read_excel("p.xlsx", sheet_name="Sheet2", index_col=0)
    assert cohort.participants[visible.columns].to_dict() == visible.to_dict()
