"""Pictures that are easy to get wrong: far leaps, long runs, tiny losses and comparisons."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.plots.shapes import Fill, Text
from gdviz.plots.theme import LIGHT
from tests.drawing import along, distance, draw, joined, number, record, scene_of
from tests.plots import checks

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("lr, epochs", [(0.88, 200), (0.88, 3000), (5, 400), (1e9, 30)])
def test_a_diverging_path_draws_no_stripes_of_its_own(lr, epochs):
    picture = draw("surface", lr=lr, batch_size="full", epochs=epochs)
    points = picture.to_pixels(*picture.scene.run.path.T)
    checks.line_is(picture, picture.line_pixels("path"), points)
    checks.ball_is_at(picture, points[-1])


@pytest.mark.parametrize("epochs, is_whole", [(1800, True), (12_000, False)])
@pytest.mark.parametrize("function, view", [("x^2 + 7y^2", "surface"), ("x^2", "slice")])
def test_a_long_swirling_path_is_thinned_without_short_cuts(function, view, epochs, is_whole):
    settings = {"optimizer": "momentum", "momentum": 0.999, "lr": 0.002, "epochs": epochs}
    start = [4, 2] if view == "surface" else [4]
    picture = draw(view, function=function, init=start, domain=[-5, 5], **settings)
    run = picture.scene.run
    points = picture.to_pixels(run.path[:, 0], run.path[:, 1] if view == "surface" else run.loss)
    drawn = picture.line_pixels("path")
    assert distance(along(drawn, 300), joined(points)).max() < checks.CLOSE
    assert len(drawn) < 4500
    assert ("some steps left out" not in picture.legend) == is_whole
    if is_whole:
        checks.line_is(picture, drawn, points)


def test_a_falling_loss_is_followed_all_the_way_down():
    picture = draw("loss", function="0.5(x^2+10y^2)", init=[10, 1], epochs=60, lr=0.1818)
    assert_allclose(picture.marks("ball"), [[60, 55 * 0.8182**120]], rtol=0.01)


def test_a_loss_below_the_scale_leaves_it_and_is_labelled():
    picture = draw("loss", function="x^2", init=1, lr=0.4, epochs=60)
    assert number(*picture.texts("off scale")) == pytest.approx(0.04**60, rel=0.01, abs=0)
    steps, loss = picture.lines("path").reshape(-1, 2).T
    assert_allclose(np.log(loss), steps * np.log(0.04), atol=1e-6)


def test_a_rising_loss_is_seen_to_rise():
    picture = draw("loss", function="x^2", init=10, lr=1.1, epochs=10)
    assert_allclose(picture.marks("ball"), [[10, 100 * 1.2**20]])
    assert np.ptp(picture.line_pixels("path")[..., 1]) > 0.4 * np.ptp(picture.box[:, 1])


def test_a_calm_parameter_has_no_ball_once_a_blow_up_is_past_the_time_axis():
    picture = draw("parameters", function="x^2 + 10y^2", init=[4, 1], lr=0.12, epochs=60)
    assert picture.ticks("x")[1].max() < 60
    for parameter, lane in picture.lanes().items():
        checks.series_is(lane, picture.scene.run.params[:, parameter], 60)


@pytest.mark.parametrize("degree", [8, 9, 10])
def test_the_exact_curve_of_high_powers_of_years_is_smooth(degree):
    picture = draw("data", dataset="co2", degree=degree, epochs=1, lr=1e-3, scaling="standardize")
    data = picture.scene.experiment.data
    x, y = picture.lines("exact")[:, 0].T
    assert np.ptp(x) > np.ptp(data.x)
    assert_allclose(y, np.polynomial.Polynomial.fit(data.x[:, 0], data.y, degree)(x), atol=0.1)


@pytest.mark.parametrize("function", ["x*cos(0.15*pi*x)", "x + y^2"])
def test_a_best_point_on_a_slope_gets_no_star(function):
    picture = draw("surface", function=function, domain=[-12, 12], lr=0.01, epochs=3)
    assert "exact" not in picture.roles
    assert picture.marks("edge best")[:, 0] == pytest.approx([-12])
    checks.legend_lists_what_is_there(picture)


@pytest.mark.parametrize("x", [[1, 2, 3], [0.1, 0.7, 0.3], [101, 102, 104]])
def test_rounding_is_not_passed_off_as_an_intercept(x):
    scene = scene_of((x, x), epochs=2)
    sheet, data, _footer = record(scene, "normal", "data")
    bold = [entry.shape.text for entry in sheet.find("sheet", Text) if entry.shape.bold]
    assert bold == ["1", "0", "0"]
    assert "exact 1·x + 0" in data.named
    assert "exact 1.0000·x + 0" in record(scene, "data", medium="screen")[0].legend


def test_a_small_slope_on_a_large_offset_is_not_taken_for_rounding():
    x = np.arange(1, 6)
    scene = scene_of((x, 1.7e12 + 20 * x), epochs=1)
    assert "exact 20·x + 1.7e12" in record(scene, "data")[0].named
    assert "exact 20.000·x + 1.7000e12" in record(scene, "data", medium="screen")[0].legend


def test_a_comparison_says_whose_numbers_it_prints():
    scene = scene_of(compare="degree=1,2", epochs=3, lr=0.01)
    (equation,) = record(scene, "data")[0].texts("readout")
    assert equation.startswith(f"{scene.labels[0]}: ŷ = ")
    assert record(scene, "loss")[0].named[0].startswith(f"{scene.labels[0]}: best possible")


@pytest.mark.parametrize("view, runs", [("loss", 2), ("data", 2), ("surface", 1), ("step", 1)])
def test_a_figure_names_just_the_runs_that_are_drawn(view, runs):
    settings = {"compare": "scaling=none,minmax", "epochs": 3}
    scene = scene_of(**settings)
    checks.runs_are_named_once(*record(scene, view), scene.labels[:runs])
    footer = record(scene_of(look={"hide": "names"}, **settings), view)[-1]
    assert footer.legend == scene.labels[:runs]
    for index in range(runs):
        line, mark, label = (entry.shape for entry in footer.find("legend", run=index))
        assert line.colour == mark.colour == LIGHT.runs[index]
        assert mark.points[0, 1] == label.y


def test_each_compared_run_is_drawn_as_itself():
    scene = scene_of(compare="lr=0.02,0.5,0.95", batch_size="full", epochs=80, step=50)
    figures = [record(scene, view) for view in ("surface", "loss", "data")]
    for picture, footer in figures:
        checks.runs_are_named_once(picture, footer, scene.labels)
    surface, loss, data = (picture for picture, _footer in figures)
    for index, run in enumerate(scene.runs):
        points = surface.to_pixels(*run.path[:51].T)
        checks.line_is(surface, surface.line_pixels("path", index), points)
        checks.ball_is_at(surface, points[-1], index)
        for picture in (surface, loss):
            steps = picture.mark_pixels("steps", index)
            assert distance(steps, picture.line_pixels("path", index)).max(initial=0) < 1
            assert len(steps) or index == 2
        for picture, role in ((surface, "path"), (loss, "path"), (data, "fit")):
            for name in picture.find("run name", run=index):
                checks.label_is_beside(picture, name.shape, [role], index)
        checks.series_is(loss, run.loss, 50, index)


def test_many_rows_are_drawn_as_their_density():
    picture = draw("data", samples=20_000, epochs=1, batch_size="full")
    (entry,) = picture.find("density")
    (left, top, wide, high), data = entry.shape.place, picture.scene.experiment.data
    rows, columns = entry.shape.pixels.shape
    x, y = picture.to_pixels(data.x[:, 0], data.y).T
    counts = np.histogram2d(y, x, (rows, columns), [(top, top + high), (left, left + wide)])[0]
    assert ((entry.shape.pixels >> 24 > 0) == (counts > 0)).all()
    checks.legend_lists_what_is_there(picture)


def test_dropped_balls_are_marked_like_the_valley_that_they_reach():
    settings = {"function": "x^4 - 2x^2", "domain": [-2, 2], "lr": 0.02, "epochs": 400}
    picture = draw("slice", look={"balls": True}, **settings)
    assert len(picture.marks("dropped")) > 30  # the highest start above the frame
    for starts, end in zip(picture.find("dropped"), picture.find("settled"), strict=True):
        x, y = picture.to_data(starts.shape.points).T
        assert_allclose(y, x**4 - 2 * x**2, atol=1e-6)
        assert_allclose(np.sign(x), picture.to_data(end.shape.points)[0, 0], atol=1e-3)
        assert starts.shape.symbol == end.shape.symbol
    assert "did not settle" not in picture.legend


def test_the_secant_joins_two_points_of_the_curve():
    settings = {"gradient": "finite-difference", "dx": 1, "init": 2, "lr": 0.1, "epochs": 2}
    picture = draw("slice", function="x^2", step=0, **settings)
    x, y = picture.lines("secant").reshape(-1, 2).T
    assert len(x)
    assert_allclose(y, 4 + 5 * (x - 2), atol=1e-6)
    assert_allclose(picture.marks("secant"), [[3, 9]])


def test_the_line_of_equally_good_fits_is_where_they_are():
    w, b = draw("surface", ([2], [6]), scaling="none").lines("equally good")[0].T
    assert_allclose(2 * w + b, 6, atol=1e-3)


def test_slices_at_held_values_are_the_loss_there():
    picture = draw("slice", ([1, 2], [3, 5]), look={"slices_at": [0.5]}, scaling="none")
    w, loss = picture.lines("held curve")[1:-1, 0].T
    assert len(w) > 20
    assert_allclose(loss, ((w - 2.5) ** 2 + (2 * w - 4.5) ** 2) / 4, atol=1e-6)


def test_crosses_mark_where_a_function_has_no_value():
    picture = draw("surface", function="sqrt(x) + y^2", init=[3, 1], domain=[-5, 5], epochs=2)
    assert len(picture.marks("undefined")) == 72
    assert_allclose(np.ptp(picture.marks("undefined"), axis=0), [45 / 11, 9])
    assert_allclose(picture.marks("undefined").min(axis=0), -4.5)
    checks.legend_lists_what_is_there(picture)


def test_a_whitened_weight_is_not_named_after_one_column():
    scene = scene_of(dataset="co2", degree=9, scaling="whiten", look={"across": 1}, epochs=2)
    surface, step, normal, _footer = record(scene, "surface", "step", "normal")
    assert surface.texts("x label") == ["whitened weight w₂′"]
    assert {"z: the features, whitened", "e·z₂"} <= set(step.texts("sheet"))
    assert normal.texts("sheet")[-1] == "In these units, rounding spoils the fit."


@pytest.mark.parametrize("lr, label", [(1e-9, "rate 1e−9"), (50, "rate 50")])
def test_a_rate_beyond_the_sweep_is_not_drawn_at_its_edge(lr, label):
    picture = draw("sweep", lr=lr, batch_size="full", epochs=5)
    assert picture.texts("off scale") == [label]
    assert "ball" not in picture.roles
    tip = picture.find("off scale", Fill)[0].shape.rings[0][0]
    assert np.abs(tip[0] - picture.box[:, 0]).min() == pytest.approx(2)


def test_the_curve_is_shaded_below_and_faded_beyond_the_domain_if_it_is_better_there():
    settings = {"domain": [-2, 3], "init": 1, "epochs": 2}
    left, right = draw("slice", function="x^3", lr=0.01, **settings).fills("outside")
    assert_allclose([left[:, 0].max(), right[:, 0].min()], [-2, 3])
    picture = draw("slice", function="x^2", **settings)
    assert "outside" not in picture.roles
    x, y = picture.fills("shading")[0][:-2].T
    assert_allclose(y, x**2, atol=1e-9)
