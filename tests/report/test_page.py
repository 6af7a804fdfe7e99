import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.neighbors import KNeighborsClassifier

import connsel as cs
from connsel.core.edges import edge_names

ODD = "=<script>document.title='x'</script>$^$"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    cohort, truth = cs.simulate_connectomes(61, 16, 4, effect_size=1.2)
    cohort.regions["cluster"] = cohort.regions["cluster"].replace(truth.network[0][0], ODD)
    cohort.X.columns = edge_names(cohort.regions["name"])
    cohort.X.index = cohort.participants.index = ["<img src=x>", *cohort.X.index[1:]]
    cohort.participants.loc["<img src=x>", "age"] = np.nan
    out = tmp_path_factory.mktemp("report")
    options = {"confounds": ["age"], "sites": "sex", "sizes": [1, 2, 3]}
    cs.analyse(cohort, "diagnosis", out, cv=4, permutations=39, **options)
    return out


def test_the_report_in_a_browser(folder):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 400, "height": 800})
        page.goto((folder / "report.html").as_uri())
        assert page.inner_text("#answer").startswith(
            "The brain predicts diagnosis better than chance beyond"
        )
        text, widths = (
            page.inner_text("body"),
            page.evaluate("[...document.images].map(i => i.naturalWidth)"),
        )
        assert ODD in text and "<img src=x>" in text and page.locator("script").count() == 0
        assert len(widths) == 9 and min(widths) > 0
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        assert all(word in text for word in ["confounds alone", "ridge", "cpm", "Berrett TB"])


def test_brainnet_files_hold_the_selected_network(folder):
    nodes, weights = (
        pd.read_csv(folder / "network.node", sep=r"\s+", header=None),
        np.loadtxt(folder / "network.edge"),
    )
    selection = cs.Result.load(folder).paper.selection.query("in_model or frequency >= 0.5")
    assert nodes.shape == (len(weights), 6) and np.array_equal(weights, weights.T)
    links = {frozenset(nodes[5][[i, j]]) for i, j in np.argwhere(weights)}
    assert links == {
        frozenset(pair) for pair in selection[["a", "b"]].replace(" ", "_", regex=True).to_numpy()
    }
    assert f"\"'{ODD}" in (folder / "paper_selection.csv").read_text()


def test_noise_and_an_empty_selection_say_so():
    cohort, _ = cs.simulate_freesurfer(40, n_true=0)
    page = cs.report.report_html(
        cs.evaluate(cs.SISRegressor(), cohort, "score", permutations=19), cohort
    )
    assert "no evidence above chance" in page and "Fan J, Lv J" in page


def test_any_estimator_gets_a_report():
    X = np.random.default_rng(0).normal(size=(30, 3))
    result = cs.evaluate(KNeighborsClassifier(3), X, X[:, 0] > 0, permutations=0, n_jobs=1)
    page = cs.report.report_html(result)
    assert "was not tested" in page and "KNeighborsClassifier (algorithm = auto" in page
