"""Time series, edge lists, flattened rows, and tables that hold everything."""

import shutil

import networkx as nx
import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure, sym_matrix_to_vec
from scipy.io import savemat
from scipy.spatial.distance import squareform
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import Ridge

import connsel as cs
from connsel.cli.main import main
from connsel.data.detect import read_cohort
from connsel.data.files import LIMITS

NAMES = [f"area{letter}" for letter in "abcdefghijkl"]


@pytest.fixture
def series():
    return np.random.default_rng(0).normal(size=(4, 40, 12))


def pearson(series):
    measure = ConnectivityMeasure(EmpiricalCovariance(), kind="correlation")
    return sym_matrix_to_vec(measure.fit_transform(list(series)), discard_diagonal=True)


SERIES = {
    "bare": lambda s: pd.DataFrame(s).to_csv(header=False, index=False),
    "turned": lambda s: pd.DataFrame(s.T).to_csv(header=False, index=False),
    "named": lambda s: pd.DataFrame(s, columns=NAMES).to_csv(index=False, sep="\t"),
    "named rows": lambda s: pd.DataFrame(s.T, NAMES).to_csv(header=False),
    "pandas": lambda s: pd.DataFrame(s).to_csv(),
    "pandas, turned": lambda s: pd.DataFrame(s.T, NAMES).to_csv(),
    "afni": lambda s: (
        pd.DataFrame(s, columns=range(2001, 2013)).add_prefix("#").to_csv(index=False, sep="\t")
    ),
    "clock": lambda s: pd.DataFrame(s, 0.72 * np.arange(len(s)), NAMES).to_csv(index_label="time"),
}


@pytest.mark.parametrize("save", SERIES.values(), ids=SERIES)
def test_time_series_in_text(write, series, save):
    for k, one in enumerate(series):
        write(f"sub-{k}/signal.csv", save(one))
    cohort = read_cohort(write.folder)
    assert np.allclose(cohort.X, pearson(series)) and "Pearson" in str(cohort.notes)


def test_time_series_in_containers_and_memory(tmp_path, series):
    for k, one in enumerate(series):
        np.save(tmp_path / f"s{k}.npy", one)
        savemat(tmp_path / f"s{k}.mat", {"ROISignals": one})
        axes = nibabel.cifti2.SeriesAxis(0, 1, 40), parcels()
        nibabel.Cifti2Image(one, axes).to_filename(tmp_path / f"s{k}.ptseries.nii")
    patterns = [f"{tmp_path}/*.{ending}" for ending in ("npy", "mat", "nii")]
    for source in [*patterns, series, list(series), dict(enumerate(series))]:
        assert np.allclose(cs.read_connectomes(source).X, pearson(series))


def parcels():
    voxels = [nibabel.cifti2.BrainModelAxis.from_surface([k], 12, "CortexLeft") for k in range(12)]
    return nibabel.cifti2.ParcelsAxis.from_brain_models(list(zip(NAMES, voxels, strict=True)))


def test_more_regions_than_time_points(series):
    short = series.transpose(0, 2, 1)
    uneven = [one[: 12 - k] for k, one in enumerate(short)]
    assert np.allclose(cs.read_connectomes(uneven).X, pearson(uneven))
    for told in ({"regions": list(range(40))}, {"layout": "time-by-regions"}):
        assert np.allclose(cs.read_connectomes(short, **told).X, pearson(short))


def test_censored_time_points_and_dead_regions(series):
    expected = pearson(series[:, 5:])
    series[:, :5], series[0, 5:, 11] = np.nan, 0
    expected[0, -11:] = np.nan
    assert np.allclose(cs.read_connectomes(series).X, expected, equal_nan=True)
    with pytest.raises(ValueError, match="connectivity must be one of"):
        cs.read_connectomes(series, connectivity="tangent")


def test_covariances(series):
    X = cs.read_connectomes(series, connectivity="covariance").X
    assert np.allclose(X, sym_matrix_to_vec(np.array([np.cov(s.T) for s in series]), True))


@pytest.mark.parametrize("rows", [2, 8, 14])
@pytest.mark.parametrize(
    "form", [lambda m: m + m.T, np.triu, lambda m: m], ids=["sym", "triu", "any"]
)
def test_a_cut_off_matrix_is_never_time_series(write, rows, form):
    for k, matrix in enumerate(np.random.default_rng(0).uniform(size=(3, 15, 15))):
        write(f"s{k}.csv", form(matrix)[: rows if k == 0 else None])
    with pytest.raises(ValueError, match=r"s0\.csv.*expected a square"):
        read_cohort(write.folder)


@pytest.fixture
def sparse():
    lower = np.tril(np.random.default_rng(1).poisson(1, (3, 8, 8)), -1)
    lower[0, 7] = 0
    return lower + lower.transpose(0, 2, 1)


@pytest.mark.parametrize("labels", [range(8), range(1, 9), NAMES[:8]], ids=str)
@pytest.mark.parametrize("form", ["networkx", "pandas", "both ways", "one file"])
def test_edge_lists(write, sparse, labels, form):
    lists = []
    for k, matrix in enumerate(sparse):
        kind = nx.DiGraph if form == "both ways" else nx.Graph
        graph = nx.from_pandas_adjacency(pd.DataFrame(matrix, labels, labels), kind)
        lists.append(nx.to_pandas_edgelist(graph).assign(subject=f"s{k}"))
        if form == "networkx":
            nx.write_weighted_edgelist(graph, write.folder / f"s{k}.edgelist")
        elif form != "one file":
            write(f"s{k}.csv", lists[-1].drop(columns="subject").to_csv(index=False))
    if form == "one file":
        write("all.csv", pd.concat(lists).to_csv(index=False))
    X = read_cohort(write.folder).X
    assert list(X.index) == ["s0", "s1", "s2"] and np.array_equal(
        X, sym_matrix_to_vec(sparse, True)
    )


ROWS = {
    None: lambda m: sym_matrix_to_vec(m, discard_diagonal=True),
    "lower-rows-with-diagonal": sym_matrix_to_vec,
    "upper-rows-with-diagonal": lambda m: m[np.triu_indices(len(m))],
    "full-rows": np.ravel,
    "upper-rows": lambda m: squareform(m, checks=False),
}


@pytest.mark.parametrize("layout", ROWS)
def test_flattened_rows(write, series, layout):
    rows = pd.DataFrame([ROWS[layout](np.corrcoef(one.T)) for one in series], list("dcba"))
    told = {"layout": layout} if layout == "upper-rows" else {}
    for name, row in rows.iterrows():
        write(f"each/{name}.txt", row.to_numpy())
    with_ids = [
        write.folder / "each",
        write("a.csv", rows.to_csv(header=False)),
        write("b.csv", rows.add_prefix("edge").to_csv(index_label="id")),
        rows,
    ]
    for source in with_ids:
        X = cs.read_connectomes(source, {"id": list("abcd")}, **told).X
        assert np.allclose(X.loc[list("dcba")], pearson(series))
    for source in [rows.to_numpy(), write("c.txt", rows.to_numpy())]:
        assert np.allclose(cs.read_connectomes(source, **told).X, pearson(series))


@pytest.mark.parametrize("separator", [" -- ", "_", "-"])
def test_one_table_with_named_edges_and_everything_else(write, matrices, edges, separator):
    i, j = np.triu_indices(5, 1)
    names = [f"{NAMES[a]}{separator}{NAMES[b]}" for a, b in zip(i, j, strict=True)]
    table = pd.DataFrame(matrices[:, i, j], columns=names).assign(dx=[1, 2, 1, 2], mean_fd=0.1)
    path = write("all.csv", table.set_axis(list("abcd")).to_csv(index_label="subject_id"))
    for cohort in (read_cohort(path), read_cohort(path, path)):
        assert np.array_equal(cohort.X, edges) and list(cohort.regions["name"]) == NAMES[:5]
        assert list(cohort.participants) == ["dx", "mean_fd"]


@pytest.mark.parametrize("change", [np.triu, np.tril, "region"])
def test_rows_of_blanks_belong_to_the_matrix(write, matrices, edges, change):
    matrix = pd.DataFrame(matrices[0] if change == "region" else change(matrices[0]))
    matrix = matrix.replace(0, np.nan)
    if change == "region":
        matrix.loc[4] = matrix[4] = edges[0, 6:] = np.nan
    X = cs.read_connectomes(write("a.csv", matrix.to_csv(header=False, index=False))).X
    assert np.array_equal(X, edges[:1], equal_nan=True)


@pytest.mark.parametrize(
    "ids", [np.uint8([12, 10, 9, 11]), [[12.0], [10], [9], [11]], ["12", "10", "09", "11"]], ids=str
)
def test_the_ids_in_a_matlab_file(tmp_path, matrices, edges, ids):
    people, path = {"id": [9, 10, 11, 12]}, tmp_path / "a.mat"
    structs = np.array(list(zip(np.ravel(ids), matrices, strict=False)), [("id", "O"), ("fc", "O")])
    for variables in ({"fc": matrices, "subjIDs": ids}, {"subjects": structs}):
        savemat(path, variables)
        X = cs.read_connectomes(path, people).X
        assert np.array_equal(X.loc[["12", "10", "9", "11"]], edges)
    savemat(path, {"fc": matrices, "subjects": ids[:3]})
    with pytest.raises(ValueError, match="4 matrices, but 3 ids"):
        cs.read_connectomes(path, people)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_a_large_stack_with_some_unusual_matrices(order, dtype):
    stack = np.random.default_rng(0).integers(0, 500, (150, 6, 6))
    stack[:100] += stack[:100].transpose(0, 2, 1)
    expected = sym_matrix_to_vec((stack + stack.transpose(0, 2, 1)) / 2, discard_diagonal=True)
    stack[70], stack[3, 1, 0], stack[3, 0, 1], expected[3, 0] = 0, -9999, -9999, np.nan
    X = cs.read_connectomes(np.array(stack, dtype, order=order)).X
    assert np.array_equal(X, np.delete(expected, 70, axis=0), equal_nan=True)


def test_an_npz_is_sized_before_it_is_unpacked(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", fc=np.zeros((2, 30, 30)))
    monkeypatch.setitem(LIMITS, "nodes", 20)
    monkeypatch.setattr(np, "load", None)
    with pytest.raises(ValueError, match="30 nodes; the limit is 20"):
        cs.read_connectomes(tmp_path / "a.npz")


def test_a_named_outcome_is_never_a_feature(write, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(40, 6)), columns=["fa", "md", "wrat", "puberty", "rd", "ad"]
    )
    path, out = (
        write("t.csv", table.add_prefix("s", axis=0).to_csv(index_label="id")),
        write.folder / "out",
    )
    flags = "--target wrat --confounds puberty --method ridge --permutations 0 --jobs 1"
    main(f"run {path} {flags} --out {out}".split())
    result = cs.Result.load(out)
    assert set(result.model.coefficients) == {"fa", "md", "rd", "ad"} and result.scores["q2"] < 0.1
    capsys.readouterr()
    main(f"predict {out} {path}".split())
    assert len(capsys.readouterr().out.splitlines()) == 41
    assert list(cs.read_freesurfer(path, features="?d,fa").participants) == ["wrat", "puberty"]


def test_a_code_among_the_features():
    table = pd.DataFrame(
        {"lh_insula_thickness": [2.5, 999, 2.7], "lh_insula_area": [999, 800, 1200]}
    )
    with pytest.raises(ValueError, match=r'thickness is 999.*missing="999".*missing=False'):
        cs.read_freesurfer(table)
    assert cs.read_freesurfer(table, missing=999).X.isna().sum().tolist() == [1, 0]
    assert np.array_equal(cs.read_freesurfer(table, missing=False).X, table)


def test_tables_with_ids_of_different_kinds_are_refused():
    left = pd.DataFrame({"id": ["A_1", "B_2"], "lh_insula_area": [900, 800]})
    right = pd.DataFrame({"id": ["2", "1"], "rh_insula_area": [700, 600]})
    with pytest.raises(ValueError, match="no subject in common"):
        cs.read_freesurfer([left, right])
    X = cs.read_freesurfer([left, right], id_pattern=r"\d+").X
    assert X.to_numpy().tolist() == [[900, 600], [800, 700]]


def stats(thickness):
    return f"# hemi lh\n# ColHeaders StructName ThickAvg\ninsula {thickness}\n"


def test_fastsurfer_links_each_time_point_to_its_longitudinal_name(write):
    for k in range(20):
        for time, value in [("a", 2), ("b", 2 + k / 100), ("", 9)]:
            name = f"s{k}_{time}".strip("_")
            folder = write(f"{name}/stats/lh.aparc.DKTatlas.mapped.stats", stats(value)).parents[1]
            if time:
                folder.with_name(f"{name}.long.s{k}").symlink_to(folder.name)
    (write.folder / "loop").symlink_to(".")
    change = cs.read_freesurfer(write.folder, pre="a", post="b").X
    assert np.allclose(change.iloc[:, 0], np.arange(20) / 100)


def test_every_folder_of_a_subjects_directory_is_read_or_listed(write):
    for name, value in {"ann": 2.1, "bo": 9, "bo_1": 9, "bo_1.long.bo": 2.2, "cy": 2.3}.items():
        write(f"{name}/stats/lh.aparc.stats", stats(value))
    write("di/scripts/recon-all.error", "")
    write("ed/stats/lh.aparc.DKTatlas.stats", stats(2.5))
    cohort = cs.read_freesurfer(write.folder)
    assert cohort.X.iloc[:, 0].to_dict() == {"ann": 2.1, "bo": 2.2, "cy": 2.3}
    assert list(cohort.excluded["subject"]) == ["di", "ed"]


def test_the_lookup_table_of_mrtrix(formats):
    names = cs.read_connectomes(1 - np.eye(84), regions=formats / "mrtrix/fs_default.txt").regions[
        "name"
    ]
    assert list(names[[0, 35, 83]]) == [
        "ctx-lh-bankssts",
        "Left-Thalamus",
        "Right-Cerebellum-Cortex",
    ]


def test_the_tables_of_enigma(formats, tmp_path):
    folder = shutil.copytree(formats / "enigma", tmp_path / "enigma")
    cohort = read_cohort(folder, folder / "cov.csv")
    assert cohort.X.shape == (20, 16 + 68 + 68) and {"Dx", "Age", "eTIV"} <= set(
        cohort.participants
    )
    expected = pd.read_csv(folder / "metr1_SubVol.csv", index_col=0)["Ramyg"]
    assert cohort.X["Right-Amygdala_volume"].equals(expected[cohort.X.index])


@pytest.mark.parametrize("name", ["ALSFRS_R", "ADI-R", "grip_left", "Right_handed", "wms_total"])
@pytest.mark.parametrize(
    ("corner", "region"), [("lh.aparc.area", "lh_insula_area"), ("Measure:volume", "CSF")]
)
def test_a_score_with_a_side_in_its_name_is_no_region(corner, region, name):
    cohort = cs.read_freesurfer(
        pd.DataFrame({corner: ["a", "b"], region: [900, 800], name: [3, 4]})
    )
    assert cohort.X.shape == (2, 1) and list(cohort.participants) == [name]


def test_a_melted_table_keeps_its_descriptions_apart(write):
    wide = pd.DataFrame({"subject": list("abcde"), "dx": [0, 1, 0, 1, 1]})
    wide[["lh_insula_area", "rh_insula_area"]] = np.arange(900, 910).reshape(5, 2)
    cohort = read_cohort(write("t.csv", wide.melt("subject").to_csv(index=False)))
    assert np.array_equal(cohort.X, wide.iloc[:, 2:]) and list(cohort.column("dx")) == [
        0,
        1,
        0,
        1,
        1,
    ]


def test_edge_lists_of_numpy_and_networkx(write, sparse):
    for k, matrix in enumerate(weights := sparse / 7):
        i, j = np.nonzero(matrix)
        write(f"text/s{k}.csv", np.c_[i, j, matrix[i, j]])
        np.save(write.folder / f"s{k}.npy", np.c_[i, j, matrix[i, j]])
        graph = nx.Graph(
            [(a, b, {"weight": float(matrix[a, b])}) for a, b in zip(i, j, strict=True)]
        )
        nx.write_edgelist(graph, write.folder / f"s{k}.edgelist")
    for pattern in ("text", "*.npy", "*.edgelist"):
        X = read_cohort(write.folder / pattern).X
        assert np.allclose(X, sym_matrix_to_vec(weights, True))
        assert X.attrs["reading"]["layout"] == "edge-list-from-0"


def test_codes_of_regions_that_do_not_rise(matrices):
    codes = [1001, 2001, 1002, 10, 11]
    regions = pd.DataFrame({"id": codes, "name": NAMES[:5]})
    with pytest.raises(ValueError, match="order of its rows or of its codes"):
        cs.read_connectomes(matrices, regions=regions)
    cohort = cs.read_connectomes(pd.DataFrame(matrices[0], codes, codes), regions=regions[::-1])
    assert list(cohort.regions["name"]) == NAMES[:5]


def test_a_model_refuses_connectomes_of_another_atlas(write):
    for k, one in enumerate(np.random.default_rng(0).normal(size=(12, 30, 5))):
        for atlas in "AB":
            write(f"sub-{k}_seg-{atlas}_relmat.tsv", np.corrcoef(one.T))
    train, new = (cs.read_connectomes(write.folder, atlas=atlas) for atlas in "AB")
    result = cs.evaluate(Ridge(), train, np.arange(12.0), cv=3, permutations=0)
    with pytest.raises(ValueError, match="A atlas, but X is in the B atlas"):
        result.model.predict(new)


def test_a_diagnosis_is_neither_a_weight_nor_an_edge(write, edges):
    rows = [
        (f"s{k}", "a", end, 1 + k % 2) for k, ends in enumerate(["bc", "bd", "cd"]) for end in ends
    ]
    cohort = cs.read_connectomes(pd.DataFrame(rows, columns=["subject", "source", "target", "dx"]))
    assert set(cohort.X.to_numpy().ravel()) == {0, 1} and list(cohort.column("dx")) == [1, 2, 1]
    table = pd.DataFrame(edges, list("abcd")).add_prefix("e").assign(dx=[1, 2, 1, 2], sex="F")
    cohort = cs.read_connectomes(write("t.csv", table.to_csv(index_label="subject")))
    assert np.array_equal(cohort.X, edges) and list(cohort.participants) == ["dx", "sex"]


def test_three_numbered_regions_are_no_edge_list(write, matrices, edges):
    labels = ["ROI1", "ROI2", "ROI3"]
    text = pd.DataFrame(matrices[0, :3, :3], labels, labels).to_csv()
    assert np.array_equal(read_cohort(write("a.csv", text)).X, edges[:1, :3])


@pytest.mark.parametrize("name", ["sub-02.long.base", "sub-02.long.sub-02", "sub-02_1.long.sub-02"])
def test_one_longitudinal_run_keeps_its_subject(write, name):
    for folder, value in {"sub-01": 2.1, "sub-02": 9, name: 2.2}.items():
        write(f"{folder}/stats/lh.aparc.stats", stats(value))
    assert cs.read_freesurfer(write.folder).X.iloc[:, 0].to_dict() == {"sub-01": 2.1, "sub-02": 2.2}


def test_a_stats_file_that_ends_early(write):
    whole = stats(2.5) + "cuneus 2.1\nlingual 2.2\n"
    write("ann/stats/lh.aparc.stats", whole)
    write("bo/stats/lh.aparc.stats", stats(2.6))
    with pytest.raises(ValueError, match=r"bo.*ends after 1 regions; expected 3"):
        cs.read_freesurfer(write.folder)
