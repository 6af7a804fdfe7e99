"""The table of regions, and their places in an atlas. No test here goes online."""

from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
from nilearn import datasets

from connsel import plots

NAMES = ["rh_G_and_S_paracentral_area", "lh_G_rectus_volume", "lh_G_rectus_area", "age"]


@pytest.fixture(autouse=True)
def requests(monkeypatch):
    """Replace nilearn's download by one that fails, and count the attempts."""
    attempts = []

    def offline(**options):
        attempts.append(options)
        raise OSError("no route")

    monkeypatch.setattr(datasets, "fetch_atlas_destrieux_2009", offline)
    return attempts


def test_each_feature_is_in_its_cell(screened, measured, ax):
    plots.region_table(screened, measured, ax=ax)
    rows, columns = ax.get_yticklabels(), ax.get_xticklabels()
    cells = {}
    for text in ax.texts:
        x, y = text.get_position()
        cells[f"{rows[y].get_text()}_{columns[x].get_text()}"] = text.get_text()
    chosen = screened.selection.query("in_model or frequency >= 0.5").set_index("name")
    assert cells and cells == chosen["frequency"].map("{:.0%}".format).to_dict()


def test_a_covariate_is_a_row_of_its_own(measured, ax):
    plots.region_table(NAMES, measured, ax=ax)
    rows = [label.get_text() for label in ax.get_yticklabels()]
    assert rows == ["rh_G_and_S_paracentral", "lh_G_rectus", "age"] and len(ax.patches) == 4


def test_regions_lie_at_their_centres_in_the_atlas(measured, monkeypatch, ax):
    voxels = np.zeros((20, 20, 20), np.int16)
    voxels[2:4, 15, 3:6], voxels[14, 5:9, 17], voxels[0, 0, 0] = 1, 3, 4
    affine = nibabel.affines.from_matvec(np.diag([4.0, 5, 3]), [-40, -50, -20])
    labels = ["Background", "L G_rectus", "L Medial_wall", "R G&S_paracentral", "R G_rectus"]
    atlas = SimpleNamespace(maps=nibabel.Nifti1Image(voxels, affine), labels=labels)
    monkeypatch.setattr(datasets, "fetch_atlas_destrieux_2009", lambda **_: atlas)
    side, above = (
        c.get_offsets() for c in plots.region_map(NAMES, measured, ax=ax).collections[1:]
    )
    assert np.allclose(side[0] - side[1], [-17.5 - 25, 31 + 8])
    assert np.allclose(above[0] - above[1], [16 + 30, -17.5 - 25])
    assert ax.get_legend().texts[-1].get_text() == "age: not drawn"


def test_a_failed_download_says_what_to_do(measured, requests, ax):
    with pytest.raises(ValueError, match=r"could not get the Destrieux atlas.*region_table"):
        plots.region_map(NAMES, measured, ax=ax)
    assert len(requests) == 1


@pytest.mark.parametrize(("names", "atlas"), [(NAMES, False), (["age"], True)])
def test_the_atlas_is_not_fetched_if_forbidden_or_useless(names, atlas, measured, requests, ax):
    with pytest.raises(ValueError, match="no coordinates"):
        plots.region_map(names, measured, atlas=atlas, ax=ax)
    assert not requests
