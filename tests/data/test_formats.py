"""Every sample written by another program is read as a general library reads it, or refused."""

import re

import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import sym_matrix_to_vec
from scipy.io import loadmat

from connsel.data.detect import read_cohort
from connsel.data.tables.regions import read_regions


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("brainnet/Edge_AAL90_Binary.edge", np.loadtxt),
        ("brainnet/Edge_AAL90_Weighted.edge", np.loadtxt),
        ("mrtrix/out.csv", lambda path: 2 * np.loadtxt(path)),
        ("cifti/example.pconn.nii", lambda path: nibabel.load(path).get_fdata()),
        ("matlab/neurolib_NAP_001_DTI_CM.mat", lambda path: loadmat(path)["sc"]),
        ("matlab/sample_group_dsi.mat", lambda path: loadmat(path)["adj"].T),
    ],
)
def test_matrices(formats, name, load):
    matrix = load(formats / name)
    expected = sym_matrix_to_vec((matrix + matrix.swapaxes(-1, -2)) / 2, discard_diagonal=True)
    assert np.allclose(read_cohort(formats / name).X, expected)


def test_stats_files(formats):
    paths = list(formats.glob("freesurfer_stats/*/*.stats"))
    assert paths
    for path in paths:
        table = pd.read_csv(path, sep=r"\s+", comment="#", header=None)
        X = read_cohort(path).X.fillna(0)
        if "aseg" in path.name:
            assert np.allclose(X.iloc[0], table[3])
        else:
            assert np.allclose(X.iloc[0], table[[3, 4, 2, 6]].to_numpy().ravel())
            assert X.columns[1] == f"{path.name[:2]}_{table[0][0].replace('&', '_and_')}_thickness"


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("enigma_CorticalMeasuresENIGMA_ThickAvg.csv", 68),
        ("fsaverage5_subject.lh.aparc.thickness.stats", 34),
        ("ggseg_aparc.area.table", 34),
        ("ggseg_aparc.volume.table", 34),
        ("ggseg_aseg.volume.table", 45),
    ],
)
def test_tables(formats, name, width):
    path = formats / "stats2table" / name
    table = pd.read_csv(path, sep="[,\t]", engine="python", dtype=str)
    table = table.set_index(table.columns[0]).filter(regex="^(?!.*unknown)").astype(float)
    X = read_cohort(path).X
    assert X.shape == (len(table), width)
    assert np.allclose(X.loc[table.index].fillna(0), table.iloc[:, :width].fillna(0))


def test_one_table_a_subject(formats):
    cohort = read_cohort(formats / "stats2table/aomic_sub-0001_desc-Destrieux2009_stats.tsv")
    assert cohort.X.shape == (1, 296) and cohort.column("eTIV")["sub-0001"] == 1560838.764254
    assert cohort.X.loc["sub-0001", "lh_G_and_S_frontomargin_thickness"] == 1.925


@pytest.mark.parametrize("name", ["Desikan-Killiany68", "Node_AAL90", "Node_Power264"])
def test_node_files(formats, name):
    path = formats / f"brainnet/{name}.node"
    regions = read_regions(path)
    assert np.array_equal(regions[["x", "y", "z"]], np.loadtxt(path, usecols=(0, 1, 2)))
    assert regions["name"].is_unique and "-" not in set(regions["cluster"])


@pytest.mark.parametrize(
    "pattern", ["bids/*", "brainnet/*.node", "cifti/*ptseries*", "matlab/v73*"]
)
def test_what_is_no_cohort_is_refused_by_name(formats, pattern):
    paths = list(formats.glob(pattern))
    assert paths
    for path in paths:
        with pytest.raises(ValueError, match=re.escape(path.name)):
            read_cohort(path)
