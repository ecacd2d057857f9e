"""What matters fills the frame, and words keep clear of lines and of one another."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.plots.shapes import Lines, Text
from gdviz.plots.surface.levels import regular_levels
from gdviz.plots.theme import SHAPES
from tests.drawing import distance, draw, number, record, scene_of
from tests.plots.checks import gap_to, label_is_beside, runs_are_named_once, text_box

pytestmark = pytest.mark.usefixtures("qapp")
TWO_HOUSES = [1, 2], [300, 500]


def touches(text, segments):
    dots = np.linspace(segments[:, 0], segments[:, 1], 150).reshape(-1, 2)
    low, high = text_box(text)
    return ((dots > low) & (dots < high)).all(axis=1).any()


def units_per_pixel(picture):
    return np.abs(np.diff(picture.to_data(picture.box), axis=0) / np.diff(picture.box, axis=0))[0]


def test_a_thin_valley_is_stretched_until_its_path_is_no_sliver():
    x = np.random.default_rng(0).uniform(5, 15, 90)
    picture = draw("surface", (x, 1.2 * x - 4), scaling="none", batch_size="full", lr=0.01)
    ends = np.vstack([picture.mark_pixels("start"), picture.mark_pixels("exact")])
    assert (np.ptp(ends, axis=0) > 0.2 * np.ptp(picture.box, axis=0)).all()
    assert "stretched: scales differ" in picture.legend


@pytest.mark.parametrize("settings", [{}, {"function": "rosenbrock"}, {"data": ([-1, 1], [3, 3])}])
def test_other_maps_keep_equal_scales(settings):
    picture = draw("surface", **settings)
    assert_allclose(*units_per_pixel(picture), rtol=0.01)
    assert "stretched: scales differ" not in picture.legend


def test_a_square_domain_fills_a_slide_and_holds_the_path():
    picture = draw("surface", function="rosenbrock")
    assert np.ptp(picture.box[:, 0]) > 0.75 * picture.plot.body.width
    assert picture.holds(picture.to_pixels(*picture.scene.run.path.T), margin=-3).all()
    assert_allclose(picture.marks("exact"), [[1, 1]], atol=1e-3)


@pytest.mark.parametrize("function", ["x + y^2", "y^2 + x^2 - x^6/800", "sqrt(x) + y^2"])
def test_a_map_is_not_widened_onto_ground_that_beats_its_best(function):
    picture = draw("surface", function=function, domain=[-5, 5], init=[1, 1], lr=1e-4, epochs=2)
    assert_allclose(picture.to_data(picture.box)[:, 0], [-5, 5], atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_levels_are_round_and_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    unit = 10.0 ** rng.integers(-9, 9)
    lowest = rng.uniform(-1, 1) * unit
    levels = lowest + rng.uniform(0.2, 1, 10).cumsum() * unit
    found = regular_levels(levels, lowest)[::-1]
    assert (np.diff([lowest, *found]) > 0).all()
    # Each wanted one has a level within one step of it.
    assert np.abs(found - levels[:, None]).min(axis=1).max() <= np.diff(found).max() <= 1.001 * unit
    assert [float(f"{level:.3g}") for level in found] == found.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"data": TWO_HOUSES, "scaling": "none", "lr": 0.1},
        {"function": "rosenbrock"},
        {"function": "x^2 - y^2"},
        {"function": "himmelblau", "compare": "optimizer=sgd,adam"},
        {"dataset": "blobs"},
        {"dataset": "wave"},
    ],
    ids=str,
)
def test_contour_labels_are_round_and_clear(settings):
    picture = draw("surface", **settings)
    entries = picture.find("contour label", Text)
    assert len(entries) >= 3
    for entry in entries:
        label = entry.shape
        assert number(label.text) == entry.role.value == float(f"{entry.role.value:.2g}")
        assert label.backing and picture.holds(text_box(label)).all()
        for line in picture.find("contour", Lines) + picture.find("path", Lines):
            is_own = line.role.value == entry.role.value
            assert touches(label, np.stack(line.shape[:2], axis=1)) == is_own
    words = [entry.shape for entry in entries + picture.find("run name")]
    for (low, high), (other_low, other_high) in combinations(map(text_box, words), 2):
        assert ((high < other_low) | (other_high < low)).any()


@pytest.mark.parametrize("view, role", [("data", "fit"), ("parameters", "path")])
def test_compared_runs_are_named_at_their_own_lines(view, role):
    # In a lane, the middle line needs room for its name between the others.
    rates = "lr=0.002,0.01,0.04" if view == "data" else "lr=0.002,0.02,0.2"
    picture = draw(view, compare=rates, batch_size="full", epochs=20)
    for index, name in enumerate(picture.scene.labels):
        (label,) = (entry.shape for entry in picture.find("run name", run=index))
        gaps = [gap_to(picture, label, [role], run) for run in range(3)]
        assert (label.text, np.argmin(gaps)) == (name, index) and min(gaps) < 14
        if view == "parameters":
            assert {e.shape.symbol for e in picture.find("steps", run=index)} == {SHAPES[index]}
        low, high = text_box(label)
        assert not touches(label, picture.line_pixels(role))
        rows = picture.mark_pixels("data")
        assert not ((rows > low) & (rows < high)).all(axis=1).any()


@pytest.mark.parametrize("bias, side", [(900, "above"), (-900, "below")])
def test_a_fit_that_is_off_the_plot_says_where_it_is(bias, side):
    picture = draw("data", init=[0, bias], scaling="none", step=0)
    assert picture.texts("off scale") == [f"the fit is {side} the plot"]


@pytest.mark.parametrize("lr, steps_seen", [(0.9, 10), (1.1, 4)])
def test_a_curve_is_framed_to_show_steps_that_overshoot_its_domain(lr, steps_seen):
    picture = draw("slice", function="x^2", init=10, domain=[-5, 12], lr=lr, epochs=10)
    x = 10 * (1 - 2 * lr) ** np.arange(steps_seen + 1)
    assert picture.holds(picture.to_pixels(x, x**2), margin=-2).all()
    assert np.ptp(picture.to_data(picture.box)[:, 0]) < 2 * np.ptp(x)


def test_compared_runs_in_3d_are_named_and_marked_on_their_paths():
    scene = scene_of(function="himmelblau", compare="optimizer=sgd,adam")
    picture, footer = record(scene, "surface3d")
    runs_are_named_once(picture, footer, scene.labels)
    for index in range(2):
        marks = picture.find("steps", run=index) + picture.find("ball", run=index)
        assert {entry.shape.symbol for entry in marks} == {SHAPES[index]}
        points = np.vstack([entry.shape.points for entry in marks])
        assert distance(points, picture.line_pixels("path", index)).max() < 0.7
        (name,) = picture.find("run name", run=index)
        label_is_beside(picture, name.shape, ["path"], index)
