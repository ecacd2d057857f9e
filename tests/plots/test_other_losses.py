"""Every plot, for a row loss that is not quadratic."""

from dataclasses import replace

import numpy as np
import pytest

from gdviz.plots.shapes import Text
from gdviz.session.descriptions import describe
from gdviz.session.view import PLOTS
from tests.drawing import along, number, record, scene_of
from tests.plots import checks
from tests.plots.test_truth import contour_is_at_its_level, curve_is

pytestmark = pytest.mark.usefixtures("qapp")

# What each costs for an error e, and its settings.
COSTS = {
    "huber": (lambda e: np.where(abs(e) <= 1, e**2 / 2, abs(e) - 0.5), {"delta": 1}),
    "mae": (np.abs, {}),
}
LADDER = [float(f"{lead}e{power}") for power in range(-2, 3) for lead in (1, 1.5, 2, 3, 5, 7)]


class Subject:
    def __init__(self, loss, seed, rows=60, **settings):
        rng = np.random.default_rng(seed)
        self.cost, constants = COSTS[loss]
        self.x = rng.normal(rng.choice([0, 1, 6]), 1, rows)
        self.y = 2 * self.x + 3 + rng.standard_t(3, rows)
        rate = 0.3 / np.mean(self.x**2 + 1)
        settings = {"lr": rate, "epochs": 8, "batch_size": 12, "scaling": "none"} | settings
        look = {"batch_contours": True}
        self.scene = scene_of((self.x, self.y), 7, look, loss=loss, **constants, **settings)
        self.run = self.scene.run

    def height(self, theta, rows=slice(None)):
        return self.cost(theta[:, :1] * self.x[rows] + theta[:, 1:] - self.y[rows]).mean(axis=1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("loss", COSTS)
def test_the_map_the_slice_and_the_loss_are_true(loss, seed):
    subject = Subject(loss, seed)
    path, picture = subject.run.path, record(subject.scene, "surface")[0]
    if seed == 4:  # on a wall, with the optimum out of sight
        picture = record(subject.scene, "surface", zoom=(-0.5, 0.5, -0.3, 0.3))[0]
    checks.legend_lists_what_is_there(picture)
    checks.line_is(picture, picture.line_pixels("path"), picture.to_pixels(*path[:8].T))
    levels = [entry.role.value for entry in picture.find("contour")][::-1]
    assert len(levels) >= 6 and picture.find("batch contour")
    rungs = [rung for rung in LADDER if levels[0] <= rung <= levels[-1]]
    assert levels == rungs or np.allclose(np.diff(levels, 2), 0)  # none is missing
    for entry in picture.find("contour"):
        contour_is_at_its_level(picture, entry, subject.height)
    batch = subject.run.batch(8)
    for entry in picture.find("batch contour"):
        contour_is_at_its_level(picture, entry, lambda places: subject.height(places, batch))
    assert picture.find("contour label") or seed == 4
    for entry in picture.find("contour label", Text):
        at = picture.to_data(np.array([entry.shape[:2]]))
        assert number(entry.shape.text) == pytest.approx(subject.height(at)[0], rel=0.06)
    for star in picture.marks("exact"):
        around = star + 0.01 * np.random.default_rng(0).normal(size=(50, 2))
        assert subject.height(star[None])[0] <= subject.height(around).min() + 1e-9

    picture = record(subject.scene, "slice")[0]
    for role, rows in (("curve", slice(None)), ("batch curve", batch)):

        def cost(xs, rows=rows):
            return subject.height(np.column_stack([xs, np.full(len(xs), path[7, 1])]), rows)

        curve_is(picture, picture.line_pixels(role), cost)
    checks.series_is(record(subject.scene, "loss")[0], subject.height(path), 7)


@pytest.mark.parametrize("shape", [{}, {"degree": 3, "scaling": "whiten"}, {"bias": False}])
@pytest.mark.parametrize("loss", COSTS)
def test_all_but_the_normal_equation_are_drawn_and_described(loss, shape):
    scene = Subject(loss, 0, **shape).scene
    missing = [view for view in PLOTS if not scene.offers(view)]
    assert missing == ["data3d", "ray", "normal", "coefficients", "table"]
    for view in filter(scene.offers, PLOTS):
        picture = record(scene, view)[0]
        assert picture.roles & {"ball", "fit", "sheet", "off scale"}
        assert describe(view, picture.scene)
    sliced = replace(scene, view=scene.view.change(slices_at=[1, 3]))
    assert len(record(sliced, "slice")[0].mark_pixels("held curve")) == 2 * shape.get("bias", True)


def test_many_rows_cost_a_sample_of_steps_and_rows_and_the_legend_says_so():
    subject = Subject("huber", 1, rows=50_000, epochs=1)
    views = ("data", "loss", "surface", "surface3d", "slice", "parameters")
    pictures = {view: record(subject.scene, view)[0] for view in views}
    assert np.isnan(subject.run.known_loss).mean() > 0.9
    assert "some steps left out" in pictures["loss"].legend
    for view in ("surface", "surface3d", "slice"):
        assert "heights estimated from 2,000 rows" in pictures[view].legend
    for entry in pictures["surface"].find("contour"):
        points = along(np.stack(entry.shape[:2], axis=1), 10)
        points = pictures["surface"].to_data(points[pictures["surface"].holds(points)])
        assert subject.height(points) == pytest.approx(entry.role.value, rel=0.06)
