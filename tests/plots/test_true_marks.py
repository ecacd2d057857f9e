"""Marks that could mislead: steps, arrowheads, contours, saddles and what lies off the scale."""

import re

import numpy as np
import pytest

import gdviz
from gdviz.plots.figure import Figure
from gdviz.plots.shapes import Fill, Marks, Text
from gdviz.plots.surface.contours import contour_shade
from gdviz.plots.surface.levels import regular_levels
from gdviz.plots.theme import DARK, LIGHT, contrast
from tests.drawing import distance, draw, number, record, scene_of
from tests.plots.checks import gap_to, label_is_beside, text_box

RACE = {"function": "x^2+4y^2+2x*y", "init": "-4,3", "line_search": "exact"}
RACE |= {"compare": "optimizer=sgd,conjugate-gradient"}


@pytest.mark.parametrize("view", ["surface", "loss", "parameters"])
def test_every_mark_in_a_runs_colour_is_one_of_its_steps(view):
    picture = draw(view, **RACE)
    picture = picture.lanes()[0] if view == "parameters" else picture
    for index, run in enumerate(picture.scene.runs):
        up = {"surface": run.params[:, 1], "loss": run.loss, "parameters": run.params[:, 0]}[view]
        steps = picture.to_pixels(run.params[:, 0] if view == "surface" else np.arange(len(up)), up)
        marks = [
            e.shape for e in picture.recorded if isinstance(e.shape, Marks) and e.role.run == index
        ]
        points = np.vstack([shape.points for shape in marks])
        assert np.abs(points[:, None] - steps).sum(axis=2).min(axis=1).max() < 0.1


def test_runs_are_named_beside_their_own_lines_and_not_again_in_the_legend():
    picture, footer = record(scene_of(**RACE), "surface")
    assert not footer.legend
    for index in range(2):
        (name,) = (entry.shape for entry in picture.find("run name", Text, index))
        label_is_beside(picture, name, ["path"], index)
        assert gap_to(picture, name, ["path"], index) < gap_to(picture, name, ["path"], 1 - index)


def test_runs_from_different_starts_are_named_by_their_starts():
    picture = draw("surface", function="bowl", compare="init=-4,2;4,-2", lr=0.02, epochs=60)
    for index in range(2):
        (name,) = (entry.shape for entry in picture.find("run name", Text, index))
        (start,), (end,) = (picture.mark_pixels(role, index) for role in ("start", "ball"))
        assert np.hypot(*(start - (name.x, name.y))) < 0.3 * np.hypot(*(start - end))


def test_a_path_of_short_steps_still_shows_its_direction():
    picture = draw("slice", function="x^4 + 7x^3 + 5x^2 - 17x", domain="-6,2.5", init=-2, lr=0.008)
    assert picture.find("arrowhead")


def test_a_figure_has_room_for_the_turns_of_every_runs_curve():
    x = np.array([0, 0.4, 0.8, 3.2, 3.6, 4])
    y = (x - 2) ** 2
    picture = draw("data", data=(x, y), compare="degree=2,1", optimizer="newton")
    assert picture.holds(picture.to_pixels(2, 0)).all()


def test_a_figures_map_holds_the_first_leaps_of_a_blow_up():
    picture = draw("surface", lr=1.9)
    assert picture.holds(picture.to_pixels(*picture.scene.runs[0].params[:3].T)).all()


def test_limits_hold_for_a_line_and_a_sigmoid_side_by_side():
    settings = {"dataset": "blobs", "true_params": "3,-1", "compare": "loss=mse,cross-entropy"}
    scene = scene_of(**settings, look={"split": True, "data_limits": "-4,4,-0.5,1.5"})
    line, sigmoid, _footer = record(scene, "data")
    assert tuple(line.plot.frame) == tuple(sigmoid.plot.frame) == (-4, 4, -0.5, 1.5)


def test_maps_with_other_axes_are_level():
    scene = scene_of(compare="scaling=none,standardize", look={"split": True})
    left, right, _footer = record(scene, "surface")
    assert left.plot.box.height == pytest.approx(right.plot.box.height)


def test_a_label_keeps_off_the_lines_of_the_moment_on_show():
    settings = {"function": "exp(x) - 2x", "optimizer": "newton", "init": 2.5, "domain": "-1,3"}
    picture = draw("slice", **settings, epochs=4, step=1)
    (start,) = (entry.shape for entry in picture.find("label", Text) if entry.shape.text == "start")
    assert gap_to(picture, start, ["local quadratic"]) > 0


def test_a_sweep_counts_the_losses_above_it():
    settings = {"dataset": "wave", "samples": 16, "holdout": 0.3, "noise": 3, "degree": 3}
    picture = draw("sweep", **settings, look={"sweep_over": "degree"})
    sweep = picture.plot.sweep
    heights = picture.to_pixels(sweep.values, sweep.held_out_loss)[:, 1]
    above = int((heights < picture.plot.box.top).sum())
    assert above and f"{above} above the plot" in picture.texts("held out off scale")


def test_runs_that_coincide_are_left_to_the_legend():
    picture, footer = record(scene_of(function="bowl", compare="lr=0.05,0.0501"), "surface")
    assert not picture.texts("run name") and footer.legend == ["rate 0.05", "rate 0.0501"]


@pytest.mark.parametrize("rate", [0.002, 0.085])
def test_an_arrowhead_points_the_way_of_a_step_and_ends_at_it(rate):
    picture = draw("surface", function="bowl", lr=rate, epochs=400)
    steps = picture.to_pixels(*picture.scene.run.params.T)
    heads = [ring for entry in picture.find("arrowhead", Fill) for ring in entry.shape.rings]
    assert heads
    for tip, _side, notch, _other in heads:
        step = np.hypot(*(steps - tip).T).argmin()
        way, shown = steps[step] - steps[step - 1], tip - notch
        assert np.hypot(*(steps[step] - tip)) < 2.7
        assert way @ shown / np.hypot(*way) / np.hypot(*shown) > 0.99


@pytest.mark.parametrize("medium", ["screen", "picture"])
@pytest.mark.parametrize(
    "function", ["rosenbrock", "(1-x)^2 + 3000(y-x^2)^2", "x^2 + 2000(y - x/3)^2"]
)
def test_a_thin_valley_has_no_islands(function, medium):
    scene = scene_of(function=function, domain="-2,2,-2,4.2", epochs=1)
    figure = Figure(scene, ["surface"], (1280, 720), LIGHT, medium)
    figure.display(scene)
    surface = figure.plots[0].surface
    contours = surface.contours(surface.frame(scene), fine=medium != "screen")
    assert len(contours) > 6 and all(len(contour.rings) == 1 for contour in contours)


def test_true_islands_are_kept():
    picture = draw("surface", function="himmelblau")
    lowest = min(picture.find("shading", Fill), key=lambda entry: entry.role.value)
    assert len(lowest.shape.rings) == 4


@pytest.mark.parametrize("seed", range(30))
def test_levels_are_even_steps_or_one_ladder(seed):
    random = np.random.default_rng(seed)
    unit = 10.0 ** random.integers(-9, 9)
    lowest = random.choice([0, 0.3, 50, -2, -40]) * unit
    wanted = lowest + unit * 10 * np.linspace(0.1, 1, 10) ** random.uniform(1, 5)
    levels = regular_levels(wanted, lowest)[::-1]
    assert 4 <= len(levels) <= 15 and lowest < levels[0] < wanted[6] and levels[-1] > wanted[6]
    leads = {float(f"{abs(level):e}".partition("e")[0]) for level in levels} - {0}
    is_even = np.allclose(np.diff(levels), levels[1] - levels[0], atol=0)
    assert is_even or leads <= {1, 1.5, 2, 3, 5, 7}


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_contours_stand_out_from_all_the_shading(theme):
    assert min(contrast(contour_shade(theme), shade) for shade in theme.map) > 2.3


def test_a_saddle_is_marked_if_a_run_passes_it():
    moved = {"function": "(x-1)^2 - (y+0.5)^2 + (y+0.5)^4/8", "lr": 0.08, "epochs": 80}
    picture = draw("surface", init="-2,-0.499", **moved)
    assert picture.marks("saddle") == pytest.approx(np.array([[1, -0.5]]), abs=1e-3)
    assert "saddle" in picture.named
    assert "saddle" not in draw("surface", init="-2,2", **moved).roles


def test_the_gradients_arrow_at_each_step_is_the_plain_step():
    settings = {"function": "bowl", "optimizer": "momentum", "lr": 0.05, "epochs": 6}
    picture = draw("surface", look={"step_gradients": True}, **settings)
    arrows = picture.find("step gradient", Fill)
    assert len(arrows) >= 4
    for entry in arrows:
        here = picture.scene.run.params[entry.role.value]
        tip = picture.to_pixels(*(here - 0.05 * here * (2, 20)))
        assert entry.shape.rings[0][0] == pytest.approx(tip, abs=0.05)


def test_nesterovs_velocity_starts_where_the_last_gradient_led():
    picture = draw("surface", function="bowl", optimizer="nesterov", lr=0.03, step=2)
    before = picture.scene.run.params[1]
    expected = np.array([before, before - 0.03 * before * (2, 20)])
    assert picture.lines("last step")[0] == pytest.approx(expected, abs=1e-3)
    assert picture.lines("velocity")[0, 0] == pytest.approx(expected[1], abs=1e-3)


def test_a_penalised_map_has_axes_through_zero():
    picture = draw("surface", dataset="plane", l2=2)
    across, up = picture.lines("zero")
    assert (*across[:, 1], *up[:, 0]) == pytest.approx((0, 0, 0, 0), abs=1e-3)
    for entry in picture.find("outer data contour"):
        data, (*_weights, bias) = picture.scene.experiment.data, picture.scene.run.exact.params
        errors = data.x @ picture.to_data(entry.shape.starts).T + bias - data.y[:, None]
        assert (errors**2).mean(axis=0) / 2 == pytest.approx(entry.role.value, rel=0.01)


def test_batches_off_the_scale_are_marked_and_counted():
    picture = draw("loss", batch_size=1, noise=3, epochs=5, lr=0.05)
    steps, losses = picture.scene.batch_losses()
    below = losses < picture.to_data(picture.box)[1, 1]
    (text,) = (text for text in picture.texts("batches off scale") if "below" in text)
    assert number(text.partition("%")[0]) == pytest.approx(100 * below.mean(), abs=0.51)
    pointers = picture.mark_pixels("batches off scale")[:, 0]
    assert np.abs(picture.to_pixels(steps[below], 1)[:, :1] - pointers).min(axis=1).max() <= 1


@pytest.mark.parametrize("size", [(960, 300), (1280, 720), (700, 900)])
@pytest.mark.parametrize("batch_size", [2, 10])
def test_the_count_of_batches_is_clear_of_the_loss(size, batch_size):
    scene = scene_of(batch_size=batch_size, lr=0.05, epochs=20)
    picture = record(scene, "loss", size=size, medium="screen")[0]
    counts = [entry.shape for entry in picture.find("batches off scale", Text)]
    assert counts and all(gap_to(picture, count, ["path"]) > 0 for count in counts)


def test_the_arrow_where_a_run_leaves_has_a_notch_that_shows_its_direction():
    (arrow,) = draw("loss", lr=1.9).find("off scale", Fill)
    tip, left, notch, right = arrow.shape.rings[0]
    assert tip[1] < notch[1] < (left[1] + right[1]) / 2  # upwards, in pixels


def test_rows_outside_the_limits_are_counted():
    picture = draw("data", look={"data_limits": "0,2,-20,20"})
    xs = picture.scene.experiment.data.x
    count = int(picture.texts("rows off scale")[0].split()[0])
    assert ((xs < -0.005) | (xs > 2.005)).sum() <= count <= ((xs < 0) | (xs > 2)).sum()


def test_a_step_that_leaves_the_map_is_marked_where_it_left():
    picture = draw("surface", function="rosenbrock", optimizer="newton")
    steps = picture.to_pixels(*picture.scene.run.params.T)
    (outside,) = np.flatnonzero(~picture.holds(steps))
    tip = picture.find("excursion", Fill)[0].shape.rings[0][0]
    assert picture.texts("excursion") == ["1 step off the plot"]
    assert distance(tip[None], steps[None, outside - 1 : outside + 1]) < 0.1
    assert picture.holds(tip, margin=0.1) and not picture.holds(tip, margin=-0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"lr": 1.9},
        {"lr": 0.95, "batch_size": "full", "epochs": 3000},
        {"dataset": "messy", "lr": 0.05},
    ],
)
def test_a_blow_up_fills_the_plot_of_the_loss(settings):
    picture = draw("loss", **settings)
    losses = picture.scene.run.loss
    steps = picture.to_pixels(np.arange(len(losses)), losses)
    shown = steps[picture.holds(steps)]
    assert len(shown) >= 6
    assert (np.ptp(shown, axis=0) > 0.55 * np.ptp(picture.box, axis=0)).all()
    assert re.fullmatch(rf"\S+ at step {len(losses) - 1:,}", picture.texts("off scale")[0])


def test_a_figure_with_no_room_for_a_plot_is_refused_and_a_window_says_so(tmp_path):
    views = "data,loss,surface,slice,parameters,step,rate,convergence,sweep,surface3d"
    settings = {"dataset": "plane", "l2": 1, "holdout": 0.2}
    pictures = record(scene_of(**settings), *views.split(","), size=(1920, 1080))[:-1]
    if any("no room" in picture.roles for picture in pictures):
        with pytest.raises(gdviz.InputError, match="too many"):
            gdviz.export(tmp_path / "a.svg", view=views, **settings)
    assert all(picture.recorded for picture in pictures)
    with pytest.raises(gdviz.InputError):
        gdviz.export(tmp_path / "a.svg", view="loss", size="2000x16")
    assert record(scene_of(), "loss", size=(2000, 60))[0].roles == {"no room"}


@pytest.mark.parametrize(
    ("view", "settings"),
    [
        ("surface", {"dataset": "plane", "l1": 2, "also": "l1=0;l2=2"}),
        (
            "surface",
            {
                "function": "(x^2 - y)^2 + (x - 1)^2",
                "domain": "-0.2,2,-0.5,2.5",
                "compare": "lr=0.05,0.3",
            },
        ),
        ("data", {"dataset": "curve", "compare": "samples=15,100"}),
        ("data", {"dataset": "curve", "compare": "degree=0,1,3,9"}),
    ],
)
def test_split_panels_have_one_scale_which_is_labelled_once(view, settings):
    scene = scene_of(look={"split": True}, **settings)
    figure = Figure(scene, [view], (1920, 1080), LIGHT, "vector")
    *panels, _footer = figure.record(scene)
    assert len({(plot.frame, plot.box[2:], plot.box.top) for plot in figure.plots}) == 1
    left, bottom = min(p.place.left for p in panels), max(p.place.top for p in panels)
    for place, shapes in panels:
        roles = {entry.role.name for entry in shapes}
        assert ("y label" in roles, "x label" in roles) == (place.left == left, place.top == bottom)


def test_panels_are_level_and_shaped_for_their_content():
    data, surface, _footer = record(scene_of(), "data", "surface")
    assert data.plot.body.top == surface.plot.body.top
    valley = {"function": "x^2 + 50y^2", "domain": "-8,8,-2,2", "init": "-7.5,0.5"}
    scene = scene_of(
        look={"split": True},
        compare="init=-7.5,0.5;7.5,0.5",
        function=valley["function"],
        domain=valley["domain"],
    )
    figure = Figure(scene, ["surface"], (1920, 1080), LIGHT, "vector")
    figure.display(scene)
    assert figure.plots[0].area.bottom <= figure.plots[1].area.top


def test_a_figure_gives_few_digits_and_no_rounding_error():
    assert draw("loss", function="x^2", lr=0.4, epochs=40).texts("readout") == ["≈ 0 at step 40"]
    assert draw("loss", function="x^2", init=3, lr=0.1, epochs=2).texts("readout") == [
        "3.69 at step 2"
    ]
    years = draw("data", dataset="co2")
    slope, bias = map(
        number, re.fullmatch(r"ŷ = (\S+)·x − (\S+)", years.texts("readout")[0]).groups()
    )
    assert slope * 1980 - bias == pytest.approx(years.scene.run.params[-1] @ (1980, 1), abs=0.5)


def test_a_blown_up_line_is_drawn_where_it_crosses_the_plot():
    picture = draw("data", lr=2.5)
    weight, bias = picture.scene.runs[0].params[-1]
    assert abs(weight) > 1e20 and not picture.texts("off scale")
    ends = picture.line_pixels("fit")
    (upright,) = ends[np.ptp(ends[..., 1], axis=1) > 100]
    assert picture.to_data(upright)[:, 0] == pytest.approx(-bias / weight, abs=0.01)


def test_an_arrows_label_stays_inside_a_narrow_panel():
    scene = scene_of(compare="lr=0.1,0.3,0.0001", init="0,-500", epochs=1, look={"split": True})
    panel = record(scene, "data", "loss")[2]
    (label,) = (entry.shape for entry in panel.find("off scale", Text))
    low, high = text_box(label)
    assert panel.plot.box.left <= low[0] and high[0] <= panel.plot.box.right


def test_a_long_name_of_a_3d_axis_is_clear_of_its_numbers():
    picture = draw("data3d", dataset="penguin-sex")
    for axis in "xy":
        low, high = text_box(picture.find(f"{axis} label", Text)[0].shape)
        for tick in picture.find(f"{axis} tick", Text):
            start, end = text_box(tick.shape)
            assert ((end < low) | (start > high)).any()


def test_a_figure_of_a_shallow_bowl_is_not_mostly_sky():
    picture = draw("slice", degree=0, lr=0.3, epochs=8)
    assert picture.plot.frame.top < 2 * picture.scene.runs[0].loss[0]
