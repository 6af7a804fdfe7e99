import shutil

import numpy as np
import pandas as pd
import pytest

from connsel.data.detect import read_cohort
from connsel.data.freesurfer.reader import read_freesurfer

COLUMNS = [f"lh_{r}_thickness" for r in ("G_and_S_cingul-Ant", "G_cuneus", "S_central")]


@pytest.fixture
def table():
    values = np.random.default_rng(0).uniform(2, 3, (4, 3)).round(3)
    return pd.DataFrame(
        values, pd.Index(["01", "02", "03", "10"], name="lh.aparc.a2009s.thickness"), COLUMNS
    )


def same(cohort, table):
    assert cohort.X.index.tolist() == table.index.tolist()
    assert cohort.X.columns.tolist() == table.columns.tolist()
    return np.allclose(cohort.X, table, equal_nan=True)


def long(table):
    rows = table.rename_axis("id").reset_index().melt("id", var_name="region")
    return rows.assign(region=rows["region"].str.removesuffix("_thickness"), measure="thickness")


LAYOUTS = {
    "tabs": lambda t: t.to_csv(sep="\t"),
    "spaces": lambda t: t.to_csv(sep=" "),
    "decimal commas": lambda t: t.to_csv(sep=";", decimal=","),
    "commas that could group": lambda t: t.to_csv(sep="\t", decimal=",", float_format="%.3f"),
    "reversed rows": lambda t: t[::-1].to_csv(),
    "transposed": lambda t: t.T.to_csv(index_label=t.index.name),
    "parcid-only": lambda t: t.rename(columns=lambda c: c[3:-10]).to_csv(),
    "both": lambda t: t.rename(columns=lambda c: c[3:-10]).T.to_csv(index_label=t.index.name),
    "version 6": lambda t: t.to_csv().replace("_and_", "&"),
    "through R": lambda t: t.reset_index().to_csv().replace("-", "."),
    "long": lambda t: long(t).to_csv(index=False),
    "total": lambda t: "Thickness\n" + t.to_csv() + "Mean,2.5,2.5,2.5\n",
}


@pytest.mark.parametrize("save", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_cohort(write, table, save):
    cohort = read_cohort(write("t.csv", save(table)))
    assert same(cohort, table) and cohort.kind == "freesurfer"
    assert cohort.features.loc[COLUMNS[1]].tolist() == ["lh_G_cuneus", "thickness"]


def test_non_regions_are_not_features(write, table):
    others = ["lh_Unknown_thickness", "lh_Medial_wall_thickness", "lh_MeanThickness_thickness"]
    more = table.assign(**dict.fromkeys(others, 2.0), BrainSegVolNotVent=1e6, eTIV=15e5, age=9)
    cohort = read_freesurfer(write("t.csv", more.to_csv()))
    assert same(cohort, table) and cohort.participants.iloc[0].to_dict() == {"age": 9, "eTIV": 15e5}


def test_tables_are_merged_by_id(write, table):
    right = (table + 1).rename(columns=lambda c: "r" + c[1:]).rename_axis("id")
    write("lh.tsv", table.assign(eTIV=15e5).to_csv())
    write("rh.tsv", right.assign(eTIV=15e5).set_axis([1, 2, 3, 10])[:0:-1].to_csv())
    right.iloc[0] = np.nan
    assert same(read_freesurfer(write.folder), table.join(right))


def test_zero_is_missing_only_where_it_cannot_be_real(table):
    table.iloc[1, 0] = 0
    cohort = read_freesurfer(table.assign(**{"5th-Ventricle": 0.0}))
    assert cohort.X.isna().sum().tolist() == [1, 0, 0, 0] and "Missing values: 1" in str(
        cohort.notes
    )
    changes = table - table.iloc[0]
    assert same(read_freesurfer(changes), changes)


@pytest.mark.parametrize(
    "form", ["{s}_{t}.long.{s}", "{s}_ses-{t}", "{t}_{s}", "files", "column", "long"]
)
def test_post_minus_pre(write, table, form):
    table = table.rename(index="sub-{}".format)
    visits = {"t1": table.assign(eTIV=15e5), "t2": (table * 1.1).assign(eTIV=16e5)[1:]}
    visits["t2"].iloc[0, 0] = 0
    if form == "files":
        for time, visit in visits.items():
            write(f"lh_{time}.csv", visit.to_csv())
    elif form in ("column", "long"):
        shape = long if form == "long" else pd.DataFrame.reset_index
        write(
            "t.csv",
            pd.concat(shape(v).assign(time=t) for t, v in visits.items()).to_csv(index=False),
        )
    else:
        named = [v.rename(index=lambda s, t=t: form.format(s=s, t=t)) for t, v in visits.items()]
        write("t.csv", pd.concat(named).to_csv())
    cohort = read_cohort(write.folder, pre="t1", post="t2")
    expected = 0.1 * table[1:]
    expected.iloc[0, 0] = np.nan
    assert same(cohort, expected) and (cohort.column("etiv") == 15e5).all()
    assert cohort.excluded.to_numpy().tolist() == [["sub-01", "no scan at t2"]]
    with pytest.raises(ValueError, match="pre="):
        read_cohort(write.folder, {"id": [1, 2, 3]})


def test_two_tables_named_by_their_paths(write, table):
    paths = [write("a.csv", table.to_csv()), write("b.csv", (3 * table).to_csv())]
    assert same(read_freesurfer(paths, pre=paths[0], post=paths[1]), 2 * table)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.rename(index={"03": "01"}).to_csv(), "01 is there twice.*line 2.*line 4"),
        (lambda t: t.iloc[[0, 1, 0]].set_axis(list("abc")).to_csv(), r"a \(.*c \(.*identical"),
        (lambda t: t.to_csv()[:-9], "line 5: expected 4 cells"),
        (lambda t: t.to_csv().replace("2.041", "2.O41"), "line 2, column lh_S_central.*'2.O41'"),
        (lambda t: t.to_csv(header=False), "expected a header"),
        (lambda t: t.rename(index={"02": ""}).to_csv(), "line 3: expected a subject's id"),
        (lambda t: pd.concat([long(t), long(t)]).to_csv(index=False), "line 14: 01 has a second"),
    ],
)
def test_faults_are_named(write, table, spoil, message):
    with pytest.raises(ValueError, match=message):
        read_freesurfer(write("t.csv", spoil(table)))


def test_a_plain_table_is_no_connectome_and_never_holds_the_target(write):
    values = np.random.default_rng(0).normal(size=(19, 595)).round(4)
    table = pd.DataFrame(values, [f"s{k}" for k in range(19)]).add_prefix("f").rename_axis("id")
    path = write("t.csv", table.assign(score=range(19), sex="F").to_csv())
    cohort = read_cohort(path, {"id": table.index, "Score": range(19)})
    assert cohort.kind == "table" and same(cohort, table) and cohort.features is None
    assert list(cohort.participants) == ["Score", "sex"]
    for alone in (read_cohort(path), read_cohort(path, path)):
        assert same(alone, table) and list(alone.participants) == ["score", "sex"]
    with pytest.raises(ValueError, match="variable="):
        read_cohort(path, variable="x")
    with pytest.raises(ValueError, match="no column of ids"):
        read_cohort(write("t.csv", table.to_csv(index=False)), {"score": range(19)})
    with pytest.raises(ValueError, match="could be one asymmetric connectome"):
        read_cohort(write("t.csv", table.iloc[:, :19].to_csv(index=False)))


def test_a_table_of_scores_is_never_mixed_into_the_features(write, table):
    paths = [write("lh.csv", table.to_csv()), write("scores.csv", "id,srs\n01,5\n02,6\n")]
    assert same(read_cohort(write.folder), table)
    with pytest.raises(ValueError, match=r"scores\.csv has no FreeSurfer measures"):
        read_cohort(paths)


def test_counts_in_memory_are_not_taken_for_ids():
    values = np.arange(12).reshape(4, 3)
    assert np.array_equal(read_freesurfer(values, {"age": [9, 8, 7, 6]}).X, values)


def test_one_column_and_a_constant_column():
    table = pd.DataFrame({"a": [1.0, 1, 2], "b": 0.0}, list("xyz"))
    assert same(read_freesurfer(table), table) and same(read_freesurfer(table[["a"]]), table[["a"]])


def test_coordinates_are_matched_by_name(table):
    places = pd.DataFrame({"name": ["L G_cuneus", "R G_cuneus"], "x": [-5, 5], "y": -80, "z": 20})
    regions = read_freesurfer(table, regions=places).regions.set_index("name")
    assert regions["x"].dropna().to_dict() == {"lh_G_cuneus": -5}


@pytest.fixture
def subjects(formats, tmp_path):
    for name, version in [("ann", "v6_fsstats"), ("bo", "v7_fsstats"), ("cy", "v5_neuroix")]:
        shutil.copytree(
            formats / "freesurfer_stats" / version,
            tmp_path / name / "stats",
            copy_function=shutil.copyfile,
        )
        (tmp_path / name / "stats").chmod(0o755)
    return tmp_path


def test_a_subjects_directory_of_three_versions(subjects):
    cohort = read_cohort(subjects)
    assert cohort.X.notna().sum(axis=1).to_dict() == {"ann": 592, "bo": 592, "cy": 296}
    assert cohort.X.shape[1] == 592 and cohort.column("eTIV")["cy"] == 1764143.062994
    assert read_cohort(subjects, atlas="Desikan").X.shape == (3, 136)
    thalamus = read_cohort(subjects, atlas="aseg").X["Left-Thalamus_volume"]
    assert thalamus["bo"] == 8178.8 and thalamus.notna().sum() == 2
    assert read_cohort(f"{subjects}/*/stats/*.stats").X.shape == (3, 592 + 45)
    with pytest.raises(ValueError, match="no files of dkt"):
        read_cohort(subjects, atlas="dkt")


def test_a_longitudinal_directory(subjects):
    before = read_freesurfer(subjects).X
    (subjects / "ann").rename(subjects / "s1_a.long.s1")
    (subjects / "bo").rename(subjects / "s1_b.long.s1")
    (subjects / "cy").rename(subjects / "s1_a")
    change = read_freesurfer(subjects, pre="a", post="b").X
    assert change.loc["s1"].equals(before.loc["bo"] - before.loc["ann"])


def test_a_cut_off_stats_file(subjects):
    path = subjects / "bo/stats/rh.aparc.a2009s.stats"
    path.write_text(path.read_text()[:-40])
    with pytest.raises(ValueError, match=r"rh.aparc.a2009s.stats, line \d+: expected 10 cells"):
        read_freesurfer(subjects)
