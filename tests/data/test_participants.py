import numpy as np
import pandas as pd
import pytest

from connsel.data.connectomes.reader import read_connectomes

CLEAN = "id,group,age\n01,ASD,9.5\n02,TD,10\n03,ASD,11.25\n04,TD,12\n"
EXPECTED = {"group": ["ASD", "TD", "ASD", "TD"], "age": [9.5, 10, 11.25, 12]}
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "commas in a .tsv": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Our study\n\n" + CLEAN,
    "padded title": "Our study,,\nExported,2020,\n" + CLEAN,
    "comment": "# made by hand, twice\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "units and totals": CLEAN.replace("age\n", "age\n,,years\n") + "Total,,42.75\n",
    "spellings": CLEAN.replace("03,ASD", "03,asd ").replace(",", ", "),
    "full stop": CLEAN.replace("04,TD", "04,TD."),
    "R": '"group" "age"\n"01" "ASD" 9.5\n"02" "TD" 10\n"03" "ASD" 11.25\n"04" "TD" 12\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_however_it_is_saved(study, write, text):
    people = read_connectomes(study, write("people.tsv", text)).participants
    assert people.to_dict("list") == EXPECTED and list(people.index) == ["01", "02", "03", "04"]


def test_workbook_with_a_cover_sheet_and_a_title(study, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="cover", header=False, index=False)
        table = pd.DataFrame({"id": [1, 2, 3, 4], **EXPECTED})
        table.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
        book.sheets["data"]["A1"] = "Our study"
    cohort = read_connectomes(study, tmp_path / "people.xlsx")
    assert cohort.participants.to_dict("list") == EXPECTED and "sheet data" in str(cohort.notes)


def test_joined_by_id_and_the_rest_are_listed(study, write, edges):
    cohort = read_connectomes(study, write("p.csv", "age,id\n40,04\n90,09\n10,01\n30,03\n"))
    assert cohort.column("Age").to_dict() == {"01": 10, "03": 30, "04": 40}
    assert np.array_equal(cohort.X, edges[[0, 2, 3]])
    assert cohort.excluded.to_numpy().tolist() == [
        ["sub-02", "not in the participants table"],
        ["09", "no scan"],
    ]


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (["sub-01.csv", "sub-02.csv"], ["01", "02"]),
        (["01.csv", "02.csv"], ["sub-01", "sub-02"]),
        (["sub-1.csv", "sub-10.csv"], ["1", "10"]),
        (["UM_1_0050002_aal.1D", "UM_2_0050003_aal.1D"], ["50002", "50003"]),
        ([f"{2**70}.csv", f"{2**70 + 1}.csv"], [str(2**70), str(2**70 + 1)]),
        (["01.csv", "1.csv"], ["01", "1"]),
        (["ann/fdt_network_matrix", "bo/fdt_network_matrix"], ["Ann", "Bo"]),
        (["S001_sc.txt", "S002_sc.txt"], ["1", "2"]),
        (["50642_sc.txt", "50643_sc.txt"], ["CMU_50642", "CMU_50643"]),
        (["conn_atlas_2_s1.txt", "conn_atlas_2_s2.txt"], ["s1", "s2"]),
        (["asd/01.csv", "td/01.csv"], ["asd_01", "td_01"]),
        (["sub-01/dwi/sc.csv", "sub-02/dwi/sc.csv"], ["sub-01", "sub-02"]),
    ],
)
def test_spellings_of_ids(write, matrices, edges, files, ids):
    paths = [write(name, matrix) for name, matrix in zip(files, matrices, strict=False)]
    cohort = read_connectomes(paths, write("p.csv", f"id,age\n{ids[1]},20\n{ids[0]},10\n"))
    assert cohort.column("age").to_dict() == {ids[0]: 10, ids[1]: 20}
    assert np.array_equal(cohort.X.loc[ids], edges[:2])


def test_a_number_in_every_file_name_is_nobodys_id(write, matrices):
    paths = [write(f"atlas_100_{k}.csv", matrices[k]) for k in (1, 2, 3)]
    assert list(read_connectomes(paths, {"id": [1, 100]}).X.index) == ["1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\n01,9\n02,8\n01,7\n", "id 01 is there twice"),
        ("id,age\n1,9\n01,8\n", "sub-01 could be any of 1, 01"),
        ("id,age\nann,1\nbo,2\n", "sub-01.*ann, bo.*id_column="),
        (",age\n1,30\n2,40\n", "no ids that match"),
        ("Nr,Proband\n1,4\n2,3\n3,2\n4,1\n", "in Nr or in Proband"),
        ("id,group,age\n01,ASD,9\n02,TD,9\n03,AS", r"p\.csv, line 4: expected 3 cells"),
        ("id,group,age\n01,ASD,9\n02,TD,9,5\n03,TD,9", "line 3: expected 3 cells"),
        ('id,group\n01,"ASD\n02,TD\n', "line 2.*quotation"),
        ("", r"p\.csv is empty"),
        ("id,age\n", "only one row"),
    ],
)
def test_faults_are_named(study, write, text, message):
    with pytest.raises(ValueError, match=message):
        read_connectomes(study, write("p.csv", text))


def test_id_column_settles_a_doubt(study, write):
    path = write("p.csv", "Nr,Proband\n1,4\n2,3\n3,2\n4,1\n")
    assert list(read_connectomes(study, path, id_column="proband").column("Nr")) == [4, 3, 2, 1]


@pytest.mark.parametrize("word", ["", "n/a", "NA", "-9999", "-9999.0", "NaN", "#N/A"])
def test_missing_is_never_a_number_or_a_class(study, write, word):
    text = CLEAN.replace("02,TD,10", f"02,{word},{word}")
    people = read_connectomes(study, write("p.csv", text)).participants
    assert people.loc["02"].isna().all() and people["age"].sum() == 32.75


def test_dataframes_are_cleaned_like_files(study):
    table = pd.DataFrame({"dx": [1, 2, 1, 2], "iq": [-9999, 90, 95, 99], "drug": list("abBb")})
    for people in (table.assign(id=[1.0, 2, 3, 4]), table.set_axis(["01", "02", "03", "04"])):
        got = read_connectomes(study, people[::-1]).participants
        assert list(got["dx"]) == [1, 2, 1, 2] and list(got["drug"]) == list("abbb")
        assert got["iq"].isna().tolist() == [True, False, False, False]


def test_a_numeric_column_with_a_stray_entry_is_refused_when_used(study):
    cohort = read_connectomes(study, {"id": [1, 2, 3, 4], "iq": ["90", "95", ">140", "99"]})
    with pytest.raises(ValueError, match="3 has '>140'"):
        cohort.column("iq")


def test_real_bids_tables(formats, matrices):
    people = formats / "bids/ds000174_participants.tsv"
    cohort = read_connectomes({"sub-202": matrices[0], "sub-206": matrices[1]}, people)
    assert cohort.column("age at baseline").to_dict() == {"202": 25.62, "206": 18.55}
    assert cohort.column("age at onset first CB use").isna().tolist() == [False, True]
    cohort = read_connectomes({"02": matrices[0]}, formats / "bids/7t_trt_participants.tsv")
    assert cohort.participants.loc["sub-02"].tolist() == ["F", 23, 6, 100]
