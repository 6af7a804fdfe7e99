import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import sym_matrix_to_vec
from scipy import sparse
from scipy.io import savemat

from connsel.data.connectomes.reader import read_connectomes
from connsel.data.detect import read_cohort
from connsel.data.files import LIMITS

LABELS = ["L insula", "R insula", "L putamen", "R putamen", "stem"]


def labelled(matrix, labels=LABELS):
    return pd.DataFrame(matrix, labels, labels)


def test_folder_pattern_and_list_agree_with_nilearn(study, write, matrices):
    people = write("dti/sheet.csv", "id,age\n1,9\n2,8\n3,7\n4,6\n")
    regions = write("dti/aal.txt", "\n".join(LABELS))
    write("dti/README", "Our matrices")
    write("dti/participants.tsv", "participant_id\tage\nsub-01\t9\n")
    for source in (study[0].parent, f"{study[0].parent}/*", [*study[::-1], people]):
        cohort = read_cohort(source, people, regions=regions)
        assert np.array_equal(cohort.X, sym_matrix_to_vec(matrices, discard_diagonal=True))
        assert cohort.X.columns[0] == "L insula -- R insula" and cohort.kind == "connectome"


@pytest.mark.parametrize(("change", "note"), [(np.triu, "upper"), (np.tril, "lower")])
def test_one_triangle_is_mirrored(write, matrices, edges, change, note):
    blank = pd.DataFrame(change(matrices[0])).replace(0, np.nan).to_csv(header=False, index=False)
    for content in (change(matrices[0]), labelled(change(matrices[0])).replace(0, np.nan).to_csv()):
        cohort = read_connectomes(write("a.csv", content))
        assert np.array_equal(cohort.X, edges[:1]) and note in str(cohort.notes)
    with pytest.raises(ValueError, match="cut off"):
        read_connectomes(write("a.csv", blank[: len(blank) // 2]))


def test_asymmetry_is_averaged(matrices, edges):
    cohort = read_connectomes(np.triu(matrices) * 3 + np.tril(matrices))
    assert np.allclose(cohort.X, 2 * edges) and "averaged" in str(cohort.notes)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1, -1])
def test_the_diagonal_is_dropped(write, matrices, edges, value):
    np.fill_diagonal(matrices[0], value)
    assert np.array_equal(read_connectomes(write("a.csv", matrices[0])).X, edges[:1])


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("labels", [LABELS, range(5), [2, 10, 11, 40, 41]], ids=str)
@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_labels_or_none(write, matrices, edges, header, index, labels, style):
    text = labelled(matrices[0], labels).to_csv(header=header, index=index, **style)
    cohort = read_connectomes(write("a.csv", text))
    assert np.array_equal(cohort.X, edges[:1])
    if labels is LABELS and (header or index):
        assert list(cohort.regions["name"]) == LABELS


def test_connectogram_comment_and_title(write, matrices, edges):
    rows = ["\t".join(map(str, row)) for row in matrices[0]]
    head = ["data\tdata" + "\t9" * 5, "data\tdata\t" + "\t".join(LABELS)]
    gram = head + [f"9\t{label}\t{row}" for label, row in zip(LABELS, rows, strict=True)]
    for lines in (gram, ["# command_history: a, b", *rows], ["Fibre counts", "", *rows]):
        assert np.array_equal(read_connectomes(write("a.txt", "\t\n".join(lines))).X, edges[:1])


def test_aligned_by_label_and_absent_regions_are_missing(write, matrices, edges):
    order = [LABELS[k] for k in (3, 0, 4, 2, 1)]
    gone = labelled(matrices[3])
    gone.loc["stem"] = gone["stem"] = np.nan
    tables = [labelled(matrices[0]).iloc[:4, :4], labelled(matrices[1]).loc[order, order]]
    tables += [labelled(matrices[2])[order], gone]
    for k, table in enumerate(tables):
        write(f"sub-{k}_relmat.tsv", table.to_csv(sep="\t", index_label="Node", na_rep="n/a"))
        write(f"sub-{k}_timeseries.tsv", "a\tb\n1\t2\n")
    cohort = read_connectomes(write.folder)
    edges[[0, 3], 6:] = np.nan
    assert np.array_equal(cohort.X, edges, equal_nan=True)
    assert "Missing values: 8, in 2 of 4" in str(cohort.notes)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda m: m[:4, :4], "has 4 nodes, but"),
        (lambda m: m[:4], "ends at line 4 with 4 rows of 5 numbers; expected a square"),
        (lambda m: "0,1,2\n1,0,3\n2,3", "line 3: expected 3 cells"),
        (lambda m: "0,1,2\n1,0,x\n2,3,0", "line 2: expected a number, found 'x'"),
        (lambda m: "", "is empty"),
        (lambda m: "\0\1", "not plain text"),
    ],
)
def test_a_bad_file_is_named(study, write, matrices, spoil, message):
    write("dti/sub-03_connectome.csv", spoil(matrices[2]))
    with pytest.raises(ValueError, match=f"sub-03_connectome.csv.*{message}"):
        read_cohort(study)


def test_a_damaged_matrix_is_not_taken_for_a_companion(write, matrices):
    for k, matrix in enumerate([*matrices[:3], matrices[3, :4]]):
        write(f"s{k}_atlas.csv", matrix)
    write("labels.txt", "\n".join(LABELS))
    with pytest.raises(ValueError, match=r"s3_atlas\.csv ends at line 4"):
        read_cohort(write.folder)


def test_copies_and_repeated_ids_are_named(study, write, matrices):
    with pytest.raises(ValueError, match=r"sub-02.*sub-09.*identical"):
        read_connectomes([*study, write("sub-09.csv", np.triu(matrices[1]))])
    with pytest.raises(ValueError, match="sub-01 occurs more than once"):
        read_connectomes([*study, write("sub-01_length.csv", 2 * matrices[0])])


def test_an_empty_scan_is_left_out_without_shifting_the_others(matrices, edges):
    matrices[1] = np.nan
    cohort = read_connectomes(matrices, {"id": list("abcd"), "age": [1, 2, 3, 4]})
    assert cohort.column("age").to_dict() == {"a": 1, "c": 3, "d": 4}
    assert np.array_equal(cohort.X, edges[[0, 2, 3]]) and list(cohort.excluded["subject"]) == ["b"]


@pytest.mark.parametrize(
    "name",
    ["sub-0{s}_ses-{t}.csv", "sub-0{s}/ses-{t}/sc.csv", "{t}/sub-0{s}.csv", "s{s}_{t}_sc.csv"],
)
def test_post_minus_pre(write, matrices, edges, name):
    scans = {(1, 1): matrices[0], (1, 2): matrices[1], (2, 1): matrices[2], (2, 2): matrices[3]}
    for (s, t), matrix in {**scans, (3, 1): 2 * matrices[0]}.items():
        write(name.format(s=s, t=t), matrix)
    people = {"id": [3, 2, 1]}
    cohort = read_connectomes(write.folder, people, pre="1", post="2")
    assert np.array_equal(cohort.X.loc[["1", "2"]], edges[1::2] - edges[::2])
    assert list(cohort.excluded["reason"]) == ["no scan at 2"]
    assert np.array_equal(read_connectomes(write.folder, people, pre="2").X, edges[1::2])
    with pytest.raises(ValueError, match="pre="):
        read_connectomes(write.folder, people)


def test_runs_are_averaged(write, matrices, edges):
    paths = [write(f"sub-{k // 2}_run-{k % 2}.csv", m) for k, m in enumerate(matrices)]
    assert np.allclose(read_connectomes(paths).X, (edges[::2] + edges[1::2]) / 2)


def test_in_memory(matrices, edges):
    named = read_connectomes({f"s{k}": labelled(m) for k, m in enumerate(matrices)})
    before = matrices.copy()
    for source in (matrices, list(matrices), np.moveaxis(matrices, 0, 2), edges, named.X):
        assert np.array_equal(read_connectomes(source).X, edges)
    assert np.array_equal(before, matrices) and read_cohort(named.X).X.equals(named.X)
    assert read_connectomes(matrices.astype(np.float32)).X.to_numpy().dtype == np.float32
    with pytest.raises(ValueError, match=r"4 subjects without ids.*3 rows"):
        read_connectomes(matrices, {"age": [1, 2, 3]})


def test_containers(tmp_path, matrices, edges):
    last = np.moveaxis(matrices, 0, 2)
    cell = np.empty(4, object)
    cell[:] = list(matrices)
    np.save(tmp_path / "a.npy", matrices)
    np.savez(tmp_path / "b.npz", sc=matrices, labels=LABELS, subjects=list("dcba"))
    savemat(tmp_path / "c.mat", {"study": {"sc": last, "n": 4}})
    savemat(tmp_path / "d.mat", {"sc": cell, "labels": np.array(LABELS, object)})
    with h5py.File(tmp_path / "e.mat", "w", userblock_size=512) as file:
        file["sc"] = last.T
        for k, label in enumerate(LABELS):
            file[f"#refs#/{k}"] = np.array([[ord(c)] for c in label], np.uint16)
            file[f"#refs#/{k}"].attrs["MATLAB_class"] = np.bytes_("char")
        references = [[file[f"#refs#/{k}"].ref for k in range(5)]]
        file.create_dataset("names", data=references, dtype=h5py.ref_dtype)
    for path in tmp_path.iterdir():
        cohort = read_cohort(path)
        assert np.array_equal(cohort.X, edges)
        assert (list(cohort.regions["name"]) == LABELS) == (path.stem in "bde")
    cohort = read_cohort(tmp_path / "b.npz", {"id": list("abcd"), "age": [1, 2, 3, 4]})
    assert list(cohort.column("age")) == [4, 3, 2, 1]
    savemat(tmp_path / "f.mat", {"sc": sparse.csc_matrix(matrices[0])})
    assert np.array_equal(read_cohort(tmp_path / "f.mat").X, edges[:1])


def test_layouts_of_conn_dsi_studio_and_qsirecon(tmp_path, matrices, edges):
    path, names = tmp_path / "s1.mat", np.array(LABELS, object)
    Z = np.concatenate([np.ones((4, 5, 1)), matrices[:, :, ::-1]], axis=2).transpose(1, 2, 0)
    savemat(path, {"Z": Z, "names": names, "names2": np.array(["CSF", *LABELS[::-1]], object)})
    assert np.array_equal(read_connectomes(path).X, edges)
    name = np.frombuffer("\n".join([*LABELS, ""]).encode(), np.uint8)
    savemat(path, {"qa r2r": matrices[0], "n r2r": matrices[1], "name": name}, format="4")
    cohort = read_connectomes(path, variable="n r2r")
    assert np.array_equal(cohort.X, edges[1:2]) and list(cohort.regions["name"]) == LABELS
    variables = {"atlas_a_region_labels": list("abcde"), "atlas_a_n_connectivity": matrices[0]}
    variables |= {"atlas_b_region_labels": LABELS, "atlas_b_n_connectivity": matrices[1]}
    savemat(path, variables)
    cohort = read_connectomes(path, variable="atlas_b_n_connectivity")
    assert list(cohort.regions["name"]) == LABELS
    with pytest.raises(ValueError, match=r"variable=.*atlas_a_n_connectivity, atlas_b_n_conn"):
        read_connectomes(path)


def test_a_cube_needs_its_subject_axis(tmp_path, matrices, edges):
    savemat(tmp_path / "a.mat", {"sc": np.moveaxis(matrices[:, :4, :4], 0, 2)})
    with pytest.raises(ValueError, match=r"first or last.*subject_axis"):
        read_connectomes(tmp_path / "a.mat")
    assert np.array_equal(read_connectomes(tmp_path / "a.mat", subject_axis=2).X, edges[:, :6])


@pytest.mark.parametrize("shape", [(10**6, 10**4, 10**4), (2000, 1000, 1000)])
def test_a_tiny_file_that_declares_a_huge_array(tmp_path, shape):
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file.create_dataset("sc", shape, float, chunks=True)
    with open(tmp_path / "b.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    savemat(tmp_path / "c.mat", {"sc": sparse.csc_matrix((10**5, 10**5))}, do_compression=True)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=path.name):
            read_connectomes(path)


def test_limits(study, monkeypatch):
    assert LIMITS["values"] >= 10_000 * 1_000**2
    for what in ("subjects", "nodes", "bytes of text"):
        with monkeypatch.context() as patch, pytest.raises(ValueError, match="the limit is 3"):
            patch.setitem(LIMITS, what, 3)
            read_connectomes(study)


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(ValueError, match=r"a\.npy cannot be read"):
        read_connectomes(tmp_path / "a.npy")


def test_the_cohort_is_held_once(write):
    for k, matrix in enumerate(np.random.default_rng(0).integers(0, 99, (200, 60, 60))):
        write(f"s{k}.csv", "\n".join(",".join(map(str, row)) for row in matrix.tolist()))
    read_connectomes(write.folder / "s0.csv")
    tracemalloc.start()
    X = read_connectomes(write.folder, {"id": range(1, 200)}).X
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.to_numpy().nbytes and np.shares_memory(X.to_numpy(), X.to_numpy())


NAMES = ["Gyrus, anterior", "Area 4", "Area 4", "Left pole", "stem"]
REGION_FILES = {
    "list": "\n".join(NAMES),
    "header": "Region\r\n" + "\r\n".join(NAMES) + "\r\n\r\n",
    "quoted": "\n".join(f'"{name}"' for name in NAMES),
    "one line": "\t".join(NAMES),
    "numbered": "0 Unknown\n" + "\n".join(f"{k + 1} {name}" for k, name in enumerate(NAMES)),
    "sorted table": "label;index\n" + "\n".join(f"{NAMES[k]};{k}" for k in (1, 2, 0, 3, 4)),
    "node": "# atlas\n" + "\n".join(f"1\t2\t3\t1\t1\t{name}" for name in NAMES),
}


@pytest.mark.parametrize("text", REGION_FILES.values(), ids=REGION_FILES)
def test_repeated_labels_form_a_cluster(write, matrices, text):
    regions = read_connectomes(matrices, regions=write("r.txt", text)).regions
    assert list(regions["cluster"]) == NAMES and regions["name"].is_unique


def test_regions_follow_the_matrices_labels(write, matrices):
    rows = [f"{label},net{k // 2},{k},0,-1.5" for k, label in enumerate(LABELS)]
    path = write("r.csv", "\n".join(["Name,Network,X,Y,Z", *rows[::-1]]))
    regions = read_connectomes(labelled(matrices[0]), regions=path).regions
    assert list(regions["x"]) == [0, 1, 2, 3, 4] and regions["cluster"][4] == "net2"
    with pytest.raises(ValueError, match="but not stem"):
        read_connectomes(labelled(matrices[0]), regions=["stm", *LABELS[:4]])
    with pytest.raises(ValueError, match=r"4 regions.*5 nodes"):
        read_connectomes(matrices, regions=LABELS[:4])
