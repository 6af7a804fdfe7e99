"""What every figure promises, and that each draws the numbers of its result."""

from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.cbook import is_math_text
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

import connsel as cs
from connsel import plots
from connsel.core.edges import edge_names, to_matrix
from connsel.plots.canvas import BLUE, RED, literal

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
QUICK = {"cv": 3, "permutations": 0, "n_jobs": 1}
FIGURES = sorted(set(plots.__all__) - {"network_graph"})
ODD = r" $\frac$ "


def words(ax):
    return [text.get_text() for text in ax.figure.findobj(Text) if text.get_text()]


@pytest.fixture(scope="module")
def awkward(wired, measured, tmp_path_factory):
    """Each figure's arguments, with long names that look like formulas, from saved results."""

    def reloaded(result):
        result.save(folder := tmp_path_factory.mktemp("result"))
        return cs.Result.load(folder)

    regions, tail = wired.regions.copy(), ODD + "cortex posterior division, second part"
    regions[["name", "cluster"]] += tail
    graph = replace(wired, X=wired.X.set_axis(edge_names(regions["name"]), axis=1), regions=regions)
    y, model = wired.column("diagnosis") + ODD, cs.NetworkClassifier(regions["cluster"])
    options = {"sites": np.resize(["_a", ODD], 60), "sizes": [1, 2], "permutations": 19}
    classes = reloaded(cs.evaluate(model, graph, y, **QUICK | options))
    places = measured.regions.assign(name=ODD + measured.regions["name"], x=10.0, y=0.0, z=20.0)
    table = replace(measured, X=measured.X.add_prefix(ODD), regions=places, features=None)
    score = measured.column("score").rename(ODD)
    numbers = reloaded(cs.evaluate(cs.SISRegressor(), table, score, **QUICK))
    models = {tail: model, "CPM": cs.CPMClassifier()}
    return dict.fromkeys(FIGURES, (classes,)) | {
        "glass_brain": (classes, regions),
        "connectogram": (classes, regions),
        "hyperedge_matrix": (classes, graph),
        "predictions": (numbers,),
        "region_table": (numbers, table),
        "region_map": (numbers, table),
        "comparison": (cs.compare(models, graph, y, **QUICK),),
        "regularisation_path": (cs.SISRegressor().fit(table.X, score),),
    }


@pytest.mark.parametrize("name", FIGURES)
def test_given_axes_it_leaves_pyplot_and_the_style_alone(name, awkward, ax):
    pyplot.get_backend()
    style, figures = dict(matplotlib.rcParams), pyplot.get_fignums()
    assert getattr(plots, name)(*awkward[name], ax=ax) is ax and ax.has_data()
    assert dict(matplotlib.rcParams) == style and pyplot.get_fignums() == figures


@pytest.mark.parametrize("name", FIGURES)
def test_its_own_figure_fits_a_column(name, awkward):
    figure = getattr(plots, name)(*awkward[name]).figure
    pyplot.close(figure)
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert width == 3.5
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.02


@given(st.text("ab $\\_\n", max_size=150), st.integers(5, 60), st.integers(1, 3))
def test_names_are_never_formulas_and_keep_to_their_space(text, width, lines):
    safe = literal(text, width, lines)
    shown = safe.replace(r"\$", "$").split("\n")
    assert not is_math_text(safe) and len(shown) <= lines and max(map(len, shown)) <= width
    if len(whole := " ".join(text.split())) <= width:
        assert shown == [whole]


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(2, {"repeats": 2}), (2, {"cv": "loo"}), (2, {"positive": "control"}), (3, {})],
)
def test_the_area_under_the_roc_curve_is_the_score(n_classes, options, ax):
    cohort, _ = cs.simulate_connectomes(41, 12, 4, effect_size=0.4, n_classes=n_classes)
    model = cs.NetworkClassifier(cohort.regions["cluster"], size=1)
    result = cs.evaluate(model, cohort, "diagnosis", **QUICK | options)
    curves = plots.roc(result, ax=ax).lines[:-1]
    areas = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in curves]
    assert len(curves) == (1 if n_classes == 2 else 3)
    assert np.mean(areas) == pytest.approx(result.scores["auc"], abs=0.002)
    assert plots.connectogram(result, cohort.regions, ax=Figure().subplots()).has_data()
    assert plots.selection_frequency(result, ax=Figure().subplots()).has_data()


def test_a_subject_is_one_point_at_its_mean_prediction(screened, measured, ax):
    points = np.array(plots.predictions(screened, ax=ax).collections[0].get_offsets())
    assert np.allclose(points[:, 0], measured.column("score"))
    assert np.allclose(points[:, 1], np.reshape(screened.predictions["predicted"], (2, -1)).mean(0))


def test_the_null_holds_every_scored_permutation(network, ax):
    plots.null_distribution(replace(network, null=np.r_[network.null, np.nan]), ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 19
    assert ax.lines[0].get_xdata()[0] == network.scores["auc"]


@pytest.mark.parametrize("levels", [1, 2, 53, 97])
def test_evenly_spaced_scores_give_a_flat_histogram(levels, network, ax):
    null = np.repeat(np.arange(levels) / 120, 5)
    bars = plots.null_distribution(replace(network, null=null), ax=ax).patches
    heights = [bar.get_height() for bar in bars if bar.get_height()]
    assert sum(heights) == len(null) and len(set(heights[:-1])) <= 1


def test_only_corrected_sizes_are_filled(network, ax):
    sizes = network.sizes.assign(p_value=0.01, p_corrected=[0.2, 0.05, 0.06])
    curve, _, filled = plots.size_curve(replace(network, sizes=sizes), ax=ax).lines
    assert list(curve.get_ydata()) == list(sizes["score"]) and list(filled.get_xdata()) == [2]
    untested = replace(network, sizes=sizes[["size", "score"]])
    assert not plots.size_curve(untested, ax=Figure().subplots()).collections


def test_a_site_without_a_score_keeps_its_row(network, ax):
    plots.site_scores(replace(network, sites=network.sites.assign(auc=[np.nan, 0.7])), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b (40)", "a (20)"]
    assert ax.collections[0].get_offsets()[0].tolist() == [0.7, 0] and "undefined" in words(ax)


def test_bars_show_frequency_sign_and_survival(network, ax):
    table = network.selection[:2].assign(frequency=[0.4, 1], sign=[1, -1], p_familywise=[0.01, 0.3])
    bars = plots.selection_frequency(replace(network, selection=table), ax=ax).containers[1]
    drawn = [(bar.get_width(), to_hex(bar.get_facecolor()).upper()) for bar in bars]
    assert drawn == [(1, BLUE), (0.4, RED)]
    assert ax.lines[0].get_ydata() == pytest.approx([bars[1].get_center()[1]])


def test_short_axes_get_fewer_bars_and_say_so(dense):
    ax = plots.selection_frequency(dense, ax=Figure(figsize=(3.5, 2.2)).subplots())
    assert 1 < len(ax.texts) < 10
    assert f"leading {len(ax.texts)} of {len(dense.selection)} edges" in ax.get_title()


@pytest.mark.parametrize("name", ["glass_brain", "connectogram", "hyperedge_matrix"])
def test_a_long_key_does_not_squeeze_the_picture(name, awkward):
    figure, where = Figure(figsize=(4, 2.2), layout="constrained"), awkward[name][1]
    clusters = getattr(where, "regions", where)["cluster"].unique()
    pairs = list(zip(clusters[::2], clusters[1::2], strict=True))
    ax = getattr(plots, name)(pairs, where, ax=figure.subplots())
    figure.draw_without_rendering()
    assert ax.get_title() == "The leading 3 of 4 selected hyperedges"
    assert ax.bbox.height > ax.get_legend().get_window_extent().height


def test_outlined_blocks_hold_the_edges_of_scattered_clusters(wired, ax):
    labels = np.resize(list("abc"), 24)
    cohort = replace(wired, regions=wired.regions.assign(cluster=labels))
    plots.hyperedge_matrix([("a", "c")], cohort, ax=ax)
    x0, y0, x1, y1 = ax.patches[0].get_bbox().extents.astype(int)
    block = to_matrix(wired.X.to_numpy().mean(axis=0))[np.ix_(labels == "c", labels == "a")]
    assert np.allclose(ax.images[0].get_array()[y0:y1, x0:x1], block) and block.any()


@pytest.mark.parametrize("draw", [plots.glass_brain, plots.connectogram])
def test_left_is_on_the_left(draw, wired, ax):
    draw([("R putamen", "L putamen")], wired.regions, ax=ax)
    right, left = ax.collections[-1].get_offsets()[:, 0]
    sides = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert left < (sides["L"] + sides["R"]) / 2 < right and sides["L"] < sides["R"]


def test_an_empty_selection_is_said_in_words(wired, measured, network):
    empty = replace(network, selection=network.selection[:0], model=None)
    for draw, *arguments in [
        (plots.glass_brain, empty, wired.regions),
        (plots.connectogram, [], wired.regions),
        (plots.hyperedge_matrix, empty, wired),
        (plots.selection_frequency, empty),
        (plots.region_table, empty, measured),
        (plots.region_map, [], measured),
    ]:
        ax = draw(*arguments, ax=Figure().subplots())
        assert ax.texts[0].get_text().startswith("Nothing was selected") and not ax.axison


@pytest.mark.parametrize("options", [{}, {"criterion": "cv", "cv": 3}, {"keep": [0]}])
@pytest.mark.parametrize("effect", [0, 2])
def test_the_path_marks_the_chosen_penalty(options, effect, ax):
    cohort, _ = cs.simulate_freesurfer(40, effect_size=effect)
    model = cs.SISRegressor(**options).fit(cohort.X.to_numpy(), cohort.column("score"))
    plots.regularisation_path(model, ax=ax)
    path, dot = model.path_, ax.figure.axes[1].lines[1]
    assert dot.get_xydata().tolist() == [[path.lambdas[path.chosen], path.criterion[path.chosen]]]


def test_what_cannot_be_shown_is_refused_before_a_figure_opens(wired, measured, network, screened):
    figures, regions = pyplot.get_fignums(), wired.regions
    for message, draw, *arguments in [
        ("needs classes", plots.roc, screened),
        ("numeric outcome", plots.predictions, network),
        ("no permutations", plots.null_distribution, screened),
        ("no sizes", plots.size_curve, screened),
        ("no sites", plots.site_scores, screened),
        ("compare", plots.comparison, network),
        ("no coordinates", plots.glass_brain, network, regions.assign(z=np.nan)),
        ("voxel indices", plots.glass_brain, network, regions.assign(y=regions["y"] + 160)),
        ("of connectomes", plots.hyperedge_matrix, screened, measured),
        ("regional measures", plots.region_table, network, wired),
        ("no feature called spleen", plots.region_table, ["spleen"], measured),
        ("not fitted", plots.regularisation_path, cs.SISRegressor()),
        ("SISRegressor", plots.regularisation_path, cs.CPMClassifier()),
    ]:
        with pytest.raises(ValueError, match=message):
            draw(*arguments)
    assert pyplot.get_fignums() == figures


def test_the_connectogram_needs_no_coordinates(wired, network, ax):
    assert plots.connectogram(network, wired.regions[["name", "cluster"]], ax=ax).has_data()
    assert "L" not in words(ax)
