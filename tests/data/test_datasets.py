import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from connsel.data import datasets
from connsel.data.detect import read_cohort
from connsel.data.download import fetch_files, registry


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


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Use an empty cache, and a folder served on loopback as the mirror."""
    server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("CONNSEL_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(folder):
        server.RequestHandlerClass = partial(SimpleHTTPRequestHandler, directory=folder)
        monkeypatch.setenv("CONNSEL_MIRROR", f"http://127.0.0.1:{server.server_port}/")

    yield serve
    server.shutdown()
    server.server_close()


def test_the_cache_is_used_and_mended(mirror, serve, tmp_path):
    serve(mirror)
    path = fetch_files("economou_prepost")[0]
    content = path.read_bytes()
    path.write_text("damaged")
    assert fetch_files("economou_prepost")[0].read_bytes() == content
    serve(tmp_path / "nothing")
    assert fetch_files("economou_prepost")[0] == path


def test_an_absent_or_damaged_file_is_explained_and_not_kept(serve, write, tmp_path):
    serve(write.folder)
    with pytest.raises(OSError, match="set CONNSEL_MIRROR"):
        fetch_files("economou_prepost")
    write(next(iter(registry("economou_prepost"))), "damaged")
    with pytest.raises(ValueError, match="checksum is wrong"):
        fetch_files("economou_prepost")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
