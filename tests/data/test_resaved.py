"""A table that is saved again, in any usual way, gives the same cohort."""

import csv
import gzip
import itertools
import random

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt

import connsel as cs
from connsel.data.detect import read_cohort
from connsel.data.tables.sheets import read_text

IDS = ["007", "010", "011", "120", "121"]
LABELS = ["L insula", "R insula", "Área 4", "pole, left", "stem"]
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"id": IDS, "site": ["Zürich", "Malmö"] * 2 + ["São Paulo"]})
PEOPLE["age"] = [9.5, 10.25, np.nan, 12, 8.125]
REGIONS = pd.DataFrame(
    {"name": LABELS, **dict(zip("xyz", RNG.normal(0, 30, (3, 5)).round(2), strict=False))}
)
CORTEX = pd.DataFrame({"id": IDS, "lh_insula_thickness": RNG.uniform(2, 4, 5).round(3)})
CORTEX["lh_insula_area"] = [987, 1250, 2100, 1999, 2429]
CORTEX["Left-Putamen_volume"] = RNG.uniform(4000, 6000, 5).round(1)
LOWER = np.tril(RNG.normal(size=(5, 5)).round(3), -1)
MATRIX = pd.DataFrame(LOWER + LOWER.T, LABELS, LABELS).rename_axis("Node").reset_index()
SCANS = {name: (k + 1) * (LOWER + LOWER.T) for k, name in enumerate(IDS)}


def check_people(path):
    people = cs.read_connectomes(SCANS, path).participants
    assert (
        people.reset_index().to_numpy().astype(str).tolist()
        == PEOPLE.to_numpy().astype(str).tolist()
    )


def check_regions(path):
    regions = cs.read_connectomes(SCANS, regions=path).regions
    assert list(regions["name"]) == LABELS
    assert np.array_equal(regions[["x", "y", "z"]], REGIONS[["x", "y", "z"]])


def check_cortex(path):
    X = read_cohort(path).X
    assert list(X.index) == IDS and np.allclose(X, CORTEX.iloc[:, 1:], rtol=1e-12)


def check_matrix(path):
    cohort = read_cohort(path)
    assert list(cohort.regions["name"]) == LABELS
    assert np.array_equal(cohort.X.iloc[0], LOWER[np.tril_indices(5, -1)])


KINDS = {
    "participants": (PEOPLE, check_people),
    "regions": (REGIONS, check_regions),
    "freesurfer": (CORTEX, check_cortex),
    "matrix": (MATRIX, check_matrix),
}
DIALECTS = [(",", "."), (",", ","), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", ".")]
HABITS = {
    "nothing": lambda lines, d: lines,
    "title": lambda lines, d: ["Study", "", *lines],
    "padded title": lambda lines, d: ["Study" + 2 * d, *lines],
    "comment": lambda lines, d: ["# saved by hand, twice", *lines],
    "blank rows": lambda lines, d: [lines[0], "", *lines[1:], 2 * d, ""],
    "trailing delimiter": lambda lines, d: [line + d for line in lines],
    "offset": lambda lines, d: [d + line for line in lines],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("habit", HABITS)
def test_text(tmp_path, kind, habit):
    (table, check), rng = KINDS[kind], random.Random(kind + habit)
    for (sep, decimal), quoting in itertools.product(DIALECTS, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]):
        text = table.to_csv(sep=sep, decimal=decimal, quoting=quoting, index=False, na_rep="NA")
        text = rng.choice(["\n", "\r\n", "\r"]).join(HABITS[habit](text.splitlines(), sep))
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        path = tmp_path / rng.choice(["a.csv", "a.tsv", "a.TXT", "a.csv.gz"])
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        print(text)
        check(path)


def to_xls(table, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([list(table), *table.astype(object).fillna("").to_numpy().tolist()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


SAVERS = {
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "offset.xlsx": lambda table, path: table.to_excel(path, index=False, startrow=3, startcol=2),
    "a.xls": to_xls,
    "a.dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "a.sav": lambda table, path: pyreadstat.write_sav(table, str(path)),
}


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in KINDS for name in SAVERS if kind != "matrix" or ".xls" in name],
)
def test_other_programs(tmp_path, kind, name):
    table, check = KINDS[kind]
    SAVERS[name](table.rename(columns={"Left-Putamen_volume": "Left_Putamen"}), tmp_path / name)
    check(tmp_path / name)


@pytest.mark.parametrize(("sep", "marks"), [(",", ",."), ("\t", ",."), (";", ".,"), (";", " ,")])
def test_thousands_in_groups(write, sep, marks):
    style = str.maketrans(",.", marks)
    table = CORTEX.set_index("id").astype(object).map(lambda x: f"{x:,}".translate(style))
    check_cortex(write("a.csv", table.to_csv(sep=sep)))


def test_a_doubtful_comma_is_refused_or_put_on_record(write):
    text = "id\ta\tb\ns1\t2,517\t{}\ns2\t2,404\t4\n"
    with pytest.raises(ValueError, match=r"line 2, column a.*decimal="):
        cs.read_freesurfer(write("a.tsv", text.format(3)))
    assert list(cs.read_freesurfer(write.folder / "a.tsv", decimal=",").X["a"]) == [2.517, 2.404]
    cohort = cs.read_freesurfer(write("a.tsv", text.format(3.5)))
    assert list(cohort.X["a"]) == [2517, 2404] and "thousands in: a (2,517)" in str(cohort.notes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_western_text_is_decoded(tmp_path, encoding):
    rng, words = (
        random.Random(0),
        ["Größe", "µm²", "±", "José", "\u2013", "°C", "Ñ", "€", "id", "1.5"],
    )
    for _ in range(200):
        rows = [",".join(rng.choices(words, k=3)) for _ in range(rng.randint(1, 4))]
        text = "\n".join(
            [rng.choice(["id", "#", *words]) + ",a,b", *["1,2,3"] * rng.choice([0, 5, 900]), *rows]
        )
        (tmp_path / "a.csv").write_text(text, encoding)
        assert read_text(tmp_path / "a.csv") == text


def test_a_large_table_is_the_same_across_its_blocks(write, monkeypatch):
    monkeypatch.setattr("connsel.data.tables.reader.BLOCK", 8)
    table = CORTEX.astype({"lh_insula_area": object})
    table.loc[4, "lh_insula_area"] = "2,429"
    check_cortex(write("a.csv", table.to_csv(index=False)))


def test_counts_whose_points_may_group_thousands(write):
    path = write("a.csv", "0;1.584;117\n1.584;0;2.208\n117;2.208;0\n")
    with pytest.raises(ValueError, match=r"1\.584 could be.*decimal="):
        cs.read_connectomes(path)
    assert list(cs.read_connectomes(path, decimal=",").X.iloc[0]) == [1584, 117, 2208]
    assert list(cs.read_connectomes(path, decimal=".").X.iloc[0]) == [1.584, 117, 2.208]


def test_a_matrix_with_its_header_in_capitals(write):
    check_matrix(write("a.csv", MATRIX.rename(columns=str.upper).to_csv(index=False)))


def test_a_scale_with_labels_at_its_ends_stays_numbers(tmp_path):
    table = pd.DataFrame({"id": IDS, "pain": [0, 3, 9, 4, 5], "dx": [1, 2, 1, 2, 1]})
    labels = {"pain": {0: "none", 9: "worst"}, "dx": {1: "ASD", 2: "TD"}}
    pyreadstat.write_sav(table, str(tmp_path / "a.sav"), variable_value_labels=labels)
    people = cs.read_connectomes(SCANS, tmp_path / "a.sav").participants
    assert list(people["pain"]) == [0, 3, 9, 4, 5] and list(people["dx"][:2]) == ["ASD", "TD"]
