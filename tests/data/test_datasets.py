import sys
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pytest
import rdata

import connsel
from connsel.data.datasets import fetchers as datasets
from connsel.data.datasets.download import registry
from connsel.data.datasets.sources import SOURCES
from connsel.data.detect import read_cohort


def counts(cohort, column):
    return cohort.column(column).value_counts().to_dict()


def edges(matrix):
    return (matrix + matrix.T)[np.tril_indices(len(matrix), -1)] / 2


def sided_measures(table):
    totals = ("MeanThickness_thickness", "WhiteSurfArea_area", "hypointensities")
    sides = ("lh_", "rh_", "Left-", "Right-")
    return table[[name for name in table if name.startswith(sides) and not name.endswith(totals)]]


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_source_uses_all_its_files_and_finds_each_part(source):
    files = [PurePosixPath(file) for file in registry(source.name)]
    patterns = [source.measurements, source.people.pattern]
    if source.nodes:
        patterns += filter(None, [source.nodes.names, source.nodes.centres])
    assert all(any(file.match(pattern) for file in files) for pattern in patterns)
    assert all(any(file.match(pattern) for pattern in patterns) for file in files)
    assert source.citation and source.terms


def test_every_fetcher_is_public():
    assert set(datasets.__all__) <= set(connsel.__all__)


def test_ucla_and_its_raw_files(mirror):
    cohort = datasets.fetch_ucla_autism()
    assert cohort.column("diagnosis").value_counts().to_dict() == {"ASD": 51, "TD": 43}
    assert cohort.regions["cluster"].nunique() == 88 and cohort.regions.notna().all(axis=None)
    (data,) = mirror.glob("Enrrod/*/*/Data")
    matrix = np.loadtxt(*data.glob("*/DTI/Wmatrices/TD101_*"))
    assert np.array_equal(cohort.X.loc["TD101"], matrix[np.tril_indices(264, -1)])
    (names,) = data.glob("*/DTI/ROIdata/*full*")
    raw = read_cohort(f"{data}/*/DTI/Wmatrices", data / "SubjectsData/UCLA_Autism", regions=names)
    assert np.array_equal(raw.X, cohort.X) and raw.X.columns.equals(cohort.X.columns)
    assert list(raw.column("upload_data.age_range_min")) == list(cohort.column("age"))


def test_abide_connectomes_and_their_raw_files(mirror):
    cohort = datasets.fetch_abide_connectomes()
    assert cohort.column("diagnosis").value_counts().to_dict() == {"TD": 551, "ASD": 504}
    assert cohort.column("site").nunique() == 20 and cohort.column("iq").min() > 0
    (data,) = mirror.glob("keanelekenns/*/*/data")
    folders = {str(int(p.name.split("_")[-3])): p.parent.name.upper() for p in data.rglob("*.1D")}
    assert cohort.column("diagnosis").to_dict() == folders
    raw = read_cohort(data / "generated_filt_global", *data.glob("ABIDE/*.csv"))
    assert np.array_equal(raw.X, cohort.X) and raw.X.index.equals(cohort.X.index)


def test_abide_freesurfer_and_its_raw_files(mirror):
    cohort = datasets.fetch_abide_freesurfer()
    assert cohort.X.shape == (1035, 444) and cohort.X.isna().any(axis=1).sum() == 15
    (people,) = mirror.glob("preprocessed*/*/*/Pheno*")
    raw = read_cohort(*mirror.glob("dfsp-spirit/*/*/stats"), people)
    assert raw.X.equals(cohort.X)
    ages = pd.read_csv(people, index_col="SUB_ID")["AGE_AT_SCAN"]
    assert np.allclose(cohort.column("age"), ages[cohort.X.index.astype(int)])


def test_cni(mirror):
    cohort = datasets.fetch_cni_adhd()
    assert cohort.column("release").value_counts().to_dict() == {"training": 200, "validation": 40}
    assert cohort.column("diagnosis").value_counts().to_dict() == {"ADHD": 120, "Control": 120}
    path = next(mirror.glob("mdschirmer/*Validation*/**/timeseries_aal.csv"))
    matrix = pd.read_csv(path, header=None).T.corr().to_numpy()
    assert np.allclose(cohort.X.loc[path.parent.name], matrix[np.tril_indices(116, -1)])


def test_aomic(mirror):
    cohort = datasets.fetch_aomic_piop2()
    assert cohort.X.shape == (226, 592) and cohort.terms == "CC0."
    assert cohort.X.loc["sub-0001", "lh_G_and_S_frontomargin_thickness"] == 1.925


def test_economou(mirror):
    cohort = datasets.fetch_economou_prepost()
    rows = pd.read_csv(*mirror.glob("meconomou/*/*/data/tidy/all_data.csv"))
    rows["column"] = rows["region"] + "_" + rows["measure"]
    wide = rows.pivot(index="id", columns=["time", "column"], values="value")
    change = (wide["ses-02"] - wide["ses-01"]).dropna()
    assert cohort.X.shape == (45, 204) and np.allclose(cohort.X, change[cohort.X.columns])


def test_apoe(mirror):
    cohort = datasets.fetch_ucla_apoe()
    assert cohort.X.shape == (55, 5995) and counts(cohort, "apoe4") == {"no": 30, "yes": 25}
    paths = sorted(mirror.glob("kurmukovai/*/*/*/*matrix_file.txt"))
    matrices = [np.loadtxt(path.read_text().replace(",", " ").splitlines()) for path in paths]
    assert np.array_equal(cohort.X, [edges(matrix) for matrix in matrices])
    assert list(cohort.column("apoe4") == "yes") == ["APOE-4" in path.name for path in paths]
    regions = cohort.regions
    assert regions["name"][0] == "left thalamus" and regions["cluster"].nunique() == 110
    assert (regions["x"] < 0).equals(regions["name"].str.startswith("left"))


@pytest.mark.filterwarnings("error")
def test_hcp(mirror):
    cohort = datasets.fetch_hcp_binary()
    assert cohort.X.shape == (212, 2278)
    assert counts(cohort, "visuospatial") == {"low": 106, "high": 106}
    (data,) = mirror.glob("cran/CISE/*/data")
    stack = rdata.read_rda(data / "A.rda", default_encoding="ascii")["A"]
    scores = rdata.read_rda(data / "VSPLOT.rda", default_encoding="ascii")["VSPLOT"]
    assert np.array_equal(cohort.X, [edges(stack[:, :, k]) for k in range(212)])
    assert list(cohort.column("visuospatial")) == list(scores)


def test_hcp_says_what_to_install(mirror, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ImportError, match="pip install rdata"):
        datasets.fetch_hcp_binary()


@pytest.mark.parametrize(("modality", "folder"), [("fa", "FA"), ("gm", "GM"), ("rest", "RS")])
def test_ms(mirror, modality, folder):
    cohort = datasets.fetch_ms_multimodal(modality)
    assert cohort.X.shape == (143, 2850)
    assert counts(cohort, "diagnosis") == {"MS": 125, "Control": 18}
    (data,) = mirror.glob("ADaS-Lab/*/*/data")
    people = pd.read_csv(data / "demographics.csv", dtype={"id": str})
    assert list(cohort.X.index) == list(people["id"])
    assert list(cohort.column("diagnosis") == "Control") == list(people["mstype"] == -1)
    assert list(cohort.regions["name"]) == list(pd.read_csv(data / "nodes.csv")["region_name"])
    matrices = [np.loadtxt(data / folder / f"{name}.csv", delimiter=",") for name in people["id"]]
    assert np.array_equal(cohort.X, [edges(matrix) for matrix in matrices])


def test_an_unknown_modality_is_refused():
    with pytest.raises(ValueError, match="'fa', 'gm' or 'rest', not 'dti'"):
        datasets.fetch_ms_multimodal("dti")


def test_ixi(mirror):
    cohort = datasets.fetch_ixi()
    (data,) = mirror.glob("predictive*/*/*/data")
    people = pd.read_csv(data / "IXI_age_gender.csv").drop_duplicates()
    people = people[~people["participant_id"].isin(["sub-IXI219", "sub-IXI328"])]
    table = pd.read_csv(data / "IXI_aparc_thickness.csv").merge(people)
    assert cohort.X.shape == (556, 68) and list(cohort.X.index) == list(table["participant_id"])
    assert np.allclose(cohort.X, sided_measures(table))
    assert np.allclose(cohort.column("age"), table["age"])
    assert list(cohort.column("sex") == "M") == list(table["sex"] == 1)
    assert "different ages" in cohort.excluded.set_index("subject")["reason"]["sub-IXI219"]


def test_fcon1000(mirror):
    cohort = datasets.fetch_fcon1000()
    assert list(cohort.excluded["reason"]) == ["the same scan under two ids"] * 2
    table = pd.read_csv(*mirror.glob("predictive*/*/*/data/fcon1000.csv"), index_col="sub_id")
    table = table.drop(["ICBM_sub10582", "ICBM_sub41546"])
    assert cohort.X.shape == (1076, 176) and list(cohort.X.index) == list(table.index)
    assert cohort.X.isna().sum().sum() == 2
    assert np.allclose(cohort.X.fillna(0), sided_measures(table))
    assert np.allclose(cohort.column("age"), table["age"])
    assert list(cohort.column("sex") == "M") == list(table["sex"] == 1)
    assert list(cohort.column("site")) == list(table["site"])


def test_impac(mirror):
    cohort = datasets.fetch_impac()
    assert counts(cohort, "diagnosis") == {"TD": 601, "ASD": 549}
    assert counts(cohort, "sex") == {"M": 920, "F": 230} and len(counts(cohort, "site")) == 34
    (data,) = mirror.glob("ramp-kits/*/*/data")
    anatomy = pd.read_csv(data / "anatomy.csv", dtype={"subject_id": str})
    table = anatomy.merge(pd.read_csv(data / "participants.csv", dtype={"subject_id": str}))
    assert cohort.X.shape == (1150, 164) and list(cohort.X.index) == list(table["subject_id"])
    assert cohort.X.isna().sum().sum() == 8
    assert np.allclose(cohort.X.fillna(0), sided_measures(table))
    assert np.allclose(cohort.column("age"), table["age"])
    assert list(cohort.column("diagnosis") == "ASD") == list(table["asd"] == 1)


def test_raw_cni_is_time_series_in_two_releases(mirror):
    folder = mirror / "mdschirmer"
    raw, cohort = read_cohort(folder, f"{folder}/**/phenotypic_*.csv"), datasets.fetch_cni_adhd()
    assert np.array_equal(raw.X.loc[cohort.X.index], cohort.X)
    assert raw.column("DX").to_dict() == cohort.column("diagnosis").to_dict()


def test_raw_apoe_has_its_label_in_the_names(mirror):
    raw = read_cohort(
        mirror / "kurmukovai", regions=next(mirror.glob("pablo*/**/region_names.txt"))
    )
    assert counts(raw, "label") == {"APOE-3": 30, "APOE-4": 25} and raw.X.shape == (55, 5995)
    assert raw.regions["name"][0] == "left thalamus"


def test_raw_ms(mirror):
    (data,) = mirror.glob("ADaS-Lab/*/*/data")
    raw = read_cohort(data / "FA", data / "demographics.csv", regions=data / "nodes.csv")
    assert raw.X.equals(datasets.fetch_ms_multimodal().X) and counts(raw, "mstype") == {
        0: 125,
        -1: 18,
    }


def test_raw_aomic_and_economou(mirror):
    (root,) = mirror.glob("OpenNeuroDatasets/*/*")
    assert read_cohort(root, root / "participants.tsv").X.equals(datasets.fetch_aomic_piop2().X)
    (tidy,) = mirror.glob("meconomou/*/*/data/tidy")
    raw, cohort = (
        read_cohort(tidy, tidy / "subject_data.csv", pre=1, post=2),
        datasets.fetch_economou_prepost(),
    )
    assert raw.X[cohort.X.columns].equals(cohort.X)


def test_raw_ixi_fcon_and_impac(mirror):
    (data,) = mirror.glob("predictive*/*/*/data")
    ixi = data / "IXI_aparc_thickness.csv", data / "IXI_age_gender.csv"
    for files, doubtful, cohort in [
        (ixi, "sub-IXI219,sub-IXI328", datasets.fetch_ixi()),
        ([data / "fcon1000.csv"], "ICBM_sub10582,ICBM_sub41546", datasets.fetch_fcon1000()),
    ]:
        with pytest.raises(ValueError, match=f'exclude="{doubtful}"'):
            read_cohort(*files)
        raw = read_cohort(*files, exclude=doubtful)
        assert raw.X.loc[cohort.X.index, cohort.X.columns].equals(cohort.X) and "age" not in raw.X
    (data,) = mirror.glob("ramp-kits/*/*/data")
    raw, cohort = read_cohort(data, data / "participants.csv"), datasets.fetch_impac()
    assert raw.X.loc[cohort.X.index, cohort.X.columns].equals(cohort.X)
