"""What makes a figure fit for a slide: nothing is hidden, cut or left to litter it."""

import numpy as np
import pytest

from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.shapes import Text
from gdviz.plots.theme import LIGHT
from gdviz.plots.time.chart import TimeChart
from gdviz.plots.trails import Trail
from gdviz.render.qt import FigurePainter
from tests.drawing import distance, draw, record, scene_of
from tests.plots.checks import (
    label_is_beside,
    legend_lists_what_is_there,
    runs_are_named_once,
    text_box,
)

pytestmark = pytest.mark.usefixtures("qapp")


def rect_of(text):
    """The room that a Text takes, with the gap between lines."""
    (left, _top), (right, _bottom) = text_box(text).tolist()
    return Rect(left, text.y - 2 / 3 * text.size, right - left, 4 / 3 * text.size)


def test_a_settled_run_ends_without_arrows():
    settings = {"function": "x^2 + 2y^2", "init": [-5, -2], "lr": 0.1}
    for medium in ("screen", "vector"):
        ended = draw("surface", epochs=20, medium=medium, **settings)
        assert "gradient" not in ended.roles and "downhill" not in ended.named
    assert "gradient" in draw("surface", epochs=20, step=19, **settings).roles
    assert "gradient" in draw("surface", epochs=1, medium="screen", **settings).roles
    assert "gradient" not in draw("surface", epochs=1, **settings).roles


@pytest.mark.parametrize(
    ("view", "function", "init"),
    [("slice", "x^2", [3]), ("surface", "x^2 + y^2", [3, 2]), ("surface3d", "x^2 + y^2", [1, 2])],
)
def test_a_ball_on_the_star_leaves_both_in_sight(view, function, init):
    settings = {"function": function, "init": init, "lr": 0.3, "epochs": 30}
    picture = draw(view, **settings)
    ball, star = [e for e in picture.recorded if e.role.name in ("ball", "exact")]
    assert star.role.name == "exact" and star.shape.radius < ball.shape.radius
    assert star.shape.halo is None
    at_first = draw(view, step=0, **settings)
    assert at_first.find("exact")[0].shape.halo
    assert picture.mark_pixels("start") == pytest.approx(at_first.mark_pixels("ball"), abs=0.1)


@pytest.mark.parametrize("epochs", [5, 6, 7, 8])
def test_the_ball_of_a_swinging_run_is_whole(epochs):
    picture = draw("slice", function="x^2", init=3, lr=1.05, epochs=epochs)
    assert picture.marks("ball")[0, 0] == pytest.approx(3 * (-1.1) ** epochs)
    assert picture.holds(picture.mark_pixels("ball"), margin=-7).all()


def test_only_a_sudden_change_of_rate_is_a_stair():
    def risers(**settings):
        lines = draw("rate", function="bowl", epochs=50, **settings).lines("set")
        return lines[np.abs(lines[:, 0, 0] - lines[:, 1, 0]) < 1e-6, 0, 0].round().tolist()

    assert risers(schedule="cosine", warmup=10) == []
    assert risers(schedule="step", period=20) == [20, 40]
    assert risers(schedule="cosine", warmup=10, rate_from="20:0.02") == [20]


@pytest.mark.parametrize("rate", [2.05, 2.1, 2.3])
def test_names_keep_clear_of_the_value_at_an_exit(rate):
    picture = draw("loss", x_mean=0, batch_size="full", epochs=30, compare={"lr": [0.02, rate]})
    (value,) = (entry.shape for entry in picture.find("off scale", Text))
    assert picture.find("run name")
    for name in (entry.shape for entry in picture.find("run name")):
        assert not rect_of(name).intersects(rect_of(value))


@pytest.mark.parametrize("epochs", [20, 40, 60, 90])
def test_a_name_is_nearest_to_its_own_line(epochs):
    picture = draw("loss", function="bowl", compare="lr=0.002,0.004,0.01,0.03", epochs=epochs)
    names = picture.find("run name")
    assert len(names) >= 2
    for name in names:
        place = np.array([name.shape[:2]])
        gaps = [distance(place, picture.line_pixels("path", run))[0] for run in range(4)]
        assert np.argmin(gaps) == name.role.run


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": "full", "lr": 0.3, "epochs": 60},
        {"dataset": "curve", "holdout": 0.5, "lr": 0.1, "epochs": 200},
        {"function": "bowl", "optimizer": "adadelta", "lr": 1, "epochs": 1000},
    ],
)
def test_a_falling_loss_fills_its_figure(settings):
    picture = draw("loss", **settings)
    heights = np.vstack([picture.line_pixels("path"), picture.line_pixels("held out")])[..., 1]
    assert np.ptp(heights) > 0.7 * np.ptp(picture.box[:, 1])


def test_a_rising_loss_is_seen_to_set_off():
    picture = draw("loss", x_mean=0, batch_size="full", lr=2.1, epochs=30)
    assert picture.to_data(picture.box)[0, 1] > 3 * picture.scene.run.loss[0]


@pytest.mark.parametrize("compare", ["optimizer=sgd,momentum", "init=-4,1;-1,2"])
def test_split_maps_fill_the_slide_and_share_a_frame(compare):
    scene = scene_of(function="bowl", epochs=20, compare=compare, look={"split": True})
    figure = Figure(scene, ["surface"], (1280, 720), LIGHT, "vector")
    figure.display(scene)
    assert figure.plots[0].frame == figure.plots[1].frame
    for plot, run in zip(figure.plots, scene.runs, strict=True):
        assert np.prod(plot.box[2:]) > 0.45 * np.prod(figure.page[2:]) / 2
        assert plot.frame.holds(run.params)


def test_words_on_the_map_lie_over_its_contours():
    batch = draw("surface", batch_size=3, step=3, look={"batch_contours": True})
    runs = draw("surface", function="bowl", optimizer="adagrad", epochs=20, compare="lr=0.4,2")
    for picture, word in ((batch, "contour label"), (runs, "run name")):
        roles = [entry.role.name for entry in picture.recorded]
        assert not {"contour", "batch contour"} & set(roles[roles.index(word) :])
        assert all(entry.shape.backing for entry in picture.find(word))


def test_earlier_fits_under_the_present_one_are_not_listed():
    picture = draw("data", ([1, 2, 3], [11, 12.5, 13]), optimizer="newton", epochs=10)
    assert "earlier fit" not in picture.roles and "earlier" not in picture.legend


def test_a_model_s_formula_follows_the_samples_in_the_legend():
    assert draw("data", dataset="wave", epochs=20).legend[-1].startswith("ŷ =")


@pytest.mark.parametrize("view", ["loss", "convergence"])
@pytest.mark.parametrize("medium", ["picture", "vector"])
def test_compared_runs_keep_the_samples_in_the_legend(monkeypatch, view, medium):
    monkeypatch.setattr(
        TimeChart, "labelled_roles", ()
    )  # so that no key is written beside its line
    scene = scene_of(compare="lr=0.02,0.3", batch_size="full", epochs=30)
    figure = Figure(scene, [view], (640, 360), LIGHT, medium)
    sample = figure.record(scene)[0].shapes
    x, y = next(e.shape for e in sample if e.role.name == "legend").starts[0]
    corner = figure.plots[0].area
    assert (
        FigurePainter(figure)
        .image(scene)
        .pixelColor(int(corner.left + x + 2), int(corner.top + y))
        .red()
        < 200
    )


def test_a_path_is_bold_all_the_way_into_its_knot():
    way = np.column_stack([np.linspace(20, 300, 29), np.full(29, 100)])
    knot = way[-1] + np.random.default_rng(0).normal(0, 2, (400, 2))
    trail = Trail.of(np.vstack([way, knot]), Rect(0, 0, 400, 200))
    assert not trail.is_thin[:27].any() and trail.is_thin[100:].all()


def test_the_ball_hides_no_part_of_a_step():
    picture = draw("surface", function="bowl", optimizer="nesterov", lr=0.03, epochs=6, step=2)
    roles = [entry.role.name for entry in picture.recorded]
    assert roles.index("ball") < roles.index("velocity")


def test_earlier_boundaries_under_the_present_one_are_not_listed():
    settings = {"dataset": "blobs", "optimizer": "newton"}
    assert "earlier" not in draw("data", epochs=100, **settings).legend
    assert "earlier" in draw("data", epochs=5, **settings).legend


@pytest.mark.parametrize("settings", [{"dataset": "penguin-sex"}, {"dataset": "blobs", "step": 0}])
def test_the_marks_of_mistakes_cross_no_point(settings):
    picture = draw("data", **settings)
    roles = [entry.role.name for entry in picture.recorded]
    assert "mistakes" not in roles[roles.index("data") :]
    (marks,), points = picture.find("mistakes"), picture.find("data")[0]
    assert marks.shape.symbol == "circle" and 1 < marks.shape.radius - points.shape.radius < 2.5


def split_texts(view, role, **settings):
    """Those of each panel, and then those of the footer."""
    scene = scene_of(look={"split": True}, **settings)
    figure = Figure(scene, [view], (960, 540), LIGHT, "vector")
    return [
        [e.shape for e in part.shapes if e.role.name == role and isinstance(e.shape, Text)]
        for part in figure.record(scene)
    ]


def test_a_split_figure_has_one_legend_that_says_whose_each_value_is():
    settings = {"dataset": "curve", "holdout": 0.5, "epochs": 50, "compare": "l2=0,0.1"}
    *panels, footer = split_texts("loss", "legend", **settings)
    assert panels == [[], []]
    texts, scene = [shape.text for shape in footer], scene_of(**settings)
    (a, b), (first, second) = scene.labels, (track.best_step for track in scene.tracks)
    assert {"held out", f"training ({a})", f"training, with the penalty ({b})"} <= set(texts)
    assert first != second
    assert texts[texts.index(f"best step: {first} ({a})") + 1] == f"{second} ({b})"


def test_a_narrow_panel_has_its_equation_below_its_title():
    settings = {"batch_size": "full", "epochs": 10, "compare": "lr=0.02,0.2,0.9"}
    roles = "panel name", "readout"
    titles, equations = (split_texts("data", role, **settings)[:3] for role in roles)
    for (title,), (equation,) in zip(titles, equations, strict=True):
        assert (equation.x, equation.size) == (title.x, title.size)
        assert equation.y >= title.y + title.size


def test_each_step_of_a_short_run_is_strong_enough_to_project():
    fan = draw("data", batch_size="full", epochs=10).find("earlier fit")
    assert len(fan) > 5 and min(entry.shape.opacity for entry in fan) >= 0.5


def test_the_lasso_s_contours_have_keys_and_the_data_s_are_whole():
    data = {"dataset": "plane", "true_params": [2, 0.5, 0], "x_spread": 1, "bias": False}
    picture = draw("surface", l1=0.8, optimizer="proximal", **data)
    legend_lists_what_is_there(picture)
    assert {"data's loss", "equal penalty"} <= set(picture.named)
    assert not {"contour", "shading"} & picture.roles
    assert picture.holds(picture.line_pixels("data contour").reshape(-1, 2), margin=-5).all()


def test_the_data_s_contours_are_not_listed_where_they_shrink_to_a_speck():
    picture = draw("surface", l2=1e-5)
    assert "free fit" in picture.roles
    assert "data contour" not in picture.roles and "data's loss" not in picture.named


def test_the_words_for_a_fit_off_the_plot_are_whole_and_clear_of_the_names():
    picture = draw("data", compare="lr=0.00002,0.02,1.3", x_mean=6)
    (sign,) = (found.shape for found in picture.find("off scale", Text))
    words = rect_of(sign)
    assert picture.holds(np.array([[words.left, sign.y], [words.right, sign.y]])).all()
    names = [found.shape for role in picture.roles for found in picture.find(role, Text)]
    names = [text for text in names if text.text in ("rate 2e−5", "rate 0.02")]
    assert names and not any(words.contains(Point(name.x, name.y)) for name in names)


def test_a_standardised_runs_bias_fills_its_lane():
    x = np.linspace(40, 220, 30)
    picture = draw("parameters", (x, 2800 * x + 55_000), scaling="standardize", lr=0.3, epochs=40)
    lane = picture.lanes()[1]
    heights = np.vstack(lane.line_pixels("path"))[:, 1]
    assert np.ptp(heights) > 0.5 * np.ptp(lane.box[:, 1])


@pytest.mark.parametrize("view", ["parameters", "loss"])
def test_a_diverging_runs_marks_and_name_are_at_the_line_that_is_drawn(view):
    scene = scene_of(compare="lr=0.02,0.3,1.9", batch_size="full", epochs=30)
    picture, footer = record(scene, view)
    runs_are_named_once(picture, footer, scene.labels)
    steps = picture.mark_pixels("steps", 2)
    assert distance(steps, picture.line_pixels("path", 2)).max() < 1
    for name in picture.find("run name", run=2):
        label_is_beside(picture, name.shape, ["path"], 2)


@pytest.mark.parametrize("step", [8, 15, 21, 22, 30])
def test_a_diverging_parameters_value_keeps_off_the_runs_names(step):
    settings = {"compare": "lr=0.02,0.3,1.9", "batch_size": "full", "epochs": 30}
    scene = scene_of(step=step, **settings)
    shapes = Figure(scene, ["parameters"], (1280, 540), LIGHT, "vector").record(scene)[0].shapes

    def places(role):
        return [rect_of(e.shape) for e in shapes if e.role.name == role and type(e.shape) is Text]

    names, values = places("run name"), places("off scale")
    assert names and values
    assert not any(name.intersects(value) for name in names for value in values)


def test_hidden_batch_losses_take_no_room_on_the_axis():
    shown, hidden, without = (
        draw("loss", samples=20, batch_size=1, epochs=2, look=look).plot.frame
        for look in ({}, {"hide": "batch"}, {"batch_loss": False})
    )
    assert hidden == without != shown
