import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.files.opening import open_document
from gdviz.plots import geometry
from gdviz.plots.box3d import CLEARANCE, HEIGHT
from gdviz.plots.figure import Figure
from gdviz.plots.shapes import Faces, Lines, Marks, Text
from gdviz.plots.text import width_of
from gdviz.plots.theme import LIGHT, THEMES
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene
from tests.drawing import along, distance, draw, joined, number, record, scene_of


@pytest.fixture
def drawn(qapp):
    def draw(**settings):
        document = open_document(None, settings)
        scene = Scene.of(document.study, document.view)
        figure = Figure(scene, ["surface3d"], (1280, 720), THEMES["light"], "picture")
        FigurePainter(figure).image(scene.at(scene.timeline.length))
        return figure.plots[0]

    return draw


@pytest.mark.parametrize("function", ["log(x) + y^2", "1/(x^2 + y^2)", "sqrt(x) + y", "beale"])
def test_the_whole_surface_stands_in_the_picture(drawn, function):
    plot = drawn(function=function)
    points = plot.mesh.points[np.isfinite(plot.mesh.points).all(axis=1)]
    assert_allclose([points[:, 2].min(), points[:, 2].max()], [CLEARANCE, HEIGHT])
    assert geometry.inside(plot.project(points), plot.body).all()
    assert not (plot.mesh.stars[:, 2] < 0).any()


@pytest.mark.parametrize("most", [2, 3, 4, 5, 8])
def test_a_short_floor_axis_still_gives_a_scale(drawn, most):
    assert len(drawn(function="himmelblau").scales.floor_ticks(1, most)) >= 2


@pytest.mark.parametrize("lr", [0.9, 1.2, 3, 1e4])
def test_each_step_is_a_straight_line_between_two_points_of_the_surface(qapp, lr):
    picture = draw("surface3d", function="x^2 + y^2", init=(-2, 1), lr=lr, epochs=30)
    across = np.outer((1 - 2 * lr) ** np.arange(31), (-2, 1)) / 5
    # The domain is a square about the origin, whose corners are the highest points.
    heights = CLEARANCE + (HEIGHT - CLEARANCE) * (across**2).sum(axis=1) / 2
    stops = picture.plot.project(np.column_stack([across, heights]))
    drawn = picture.line_pixels("path")
    assert distance(along(drawn), joined(stops)).max() < 0.7
    assert distance(stops[np.abs(across).max(axis=1) < 1], drawn).max() < 0.7
    dots = picture.mark_pixels("steps")
    assert distance(dots, np.stack([stops, stops], axis=1)).max(initial=0) < 0.05
    assert len(dots) or lr >= 3
    assert picture.texts("off scale") == (["off the plot"] if lr > 1 else [])


def test_a_diverging_fit_is_seen_to_leap_from_wall_to_wall(qapp):
    picture = draw("surface3d", ([1, 2], [300, 500]), lr=0.8, epochs=10, scaling="none")
    stops = picture.plot.project(picture.plot.mesh.lift(picture.scene.run.path[1:4]))
    assert_allclose(picture.mark_pixels("steps"), stops)


def depth_behind_saddle(places, toward):
    """How far under z = x² − y² the line of sight from each of its points passes, in the box."""

    def up(x, y):
        return CLEARANCE + (HEIGHT - CLEARANCE) * (x**2 - y**2 + 1) / 2

    points = np.column_stack([places, up(*places.T)])
    x, y, z = (points + np.linspace(0, 3, 600)[:, None, None] * toward).T
    return np.where(np.maximum(abs(x), abs(y)) <= 1, up(x, y) - z, 0).max(axis=1)


@pytest.mark.parametrize("azimuth, elevation", [(28, 15), (0, 20), (-70, 10), (60, 25), (170, 25)])
def test_what_lies_behind_the_surface_is_faint(qapp, azimuth, elevation):
    look = {"azimuth": azimuth, "elevation": elevation}
    settings = {"domain": [-1, 1], "init": [0.95, 0.05], "lr": 0.02, "epochs": 74}
    picture = draw("surface3d", function="x^2 - y^2", look=look, **settings)
    turn, tilt = np.radians([azimuth, elevation])
    toward = np.array([np.sin(turn) * np.cos(tilt), -np.cos(turn) * np.cos(tilt), np.sin(tilt)])
    path, plot = picture.scene.run.path, picture.plot
    depth, points = depth_behind_saddle(path, toward), plot.project(plot.mesh.lift(path))
    to_faint, to_bold = np.full((2, len(path)), np.inf)
    for entry in picture.find("path", Lines):
        to_kind = to_bold if entry.shape.opacity == 1 else to_faint
        np.minimum(to_kind, distance(points, np.stack(entry.shape[:2], axis=1)), out=to_kind)
    assert (depth > 0.04).any() == (azimuth != 170)
    assert to_faint[depth > 0.04].max(initial=0) < 0.7
    assert to_bold[depth < 1e-9].max(initial=0) < 0.7
    ends = np.array([[0.0, -1], [0, 1]])
    depths, places = depth_behind_saddle(ends, toward), plot.project(plot.mesh.lift(ends))
    assert len(picture.mark_pixels("edge best")) == 2
    for entry in picture.find("edge best", Marks):
        for mark in entry.shape.points:
            assert (entry.shape.opacity < 1) == (depths[abs(places - mark).sum(1).argmin()] > 0.02)


def test_dropped_balls_rest_on_the_surface(qapp):
    picture = draw("surface3d", function="sin(x)cos(y) + 0.1x^2", look={"balls": True})
    surface = picture.plot.project(picture.plot.mesh.points) @ (1, 1j)
    marks = np.vstack([picture.mark_pixels("dropped"), picture.mark_pixels("settled")]) @ (1, 1j)
    assert 100 < len(marks) < len(picture.scene.balls.starts)
    assert np.abs(marks[:, None] - surface).min(axis=1).max() < 6


@pytest.mark.parametrize("azimuth, elevation", [(28, 34), (-120, 15), (5, 60), (80, 90), (140, 0)])
def test_no_label_lies_on_the_surface_or_off_the_picture(qapp, azimuth, elevation):
    scene = scene_of(function="himmelblau", look={"azimuth": azimuth, "elevation": elevation})
    picture = record(scene, "surface3d")[0]
    surface, body = picture.find("surface")[0].shape.corners, picture.plot.body
    for role in ("x tick", "y tick", "z tick", "x label", "y label"):
        for entry in picture.find(role, Text):
            x, y, text, _colour, align, size, *_rest = entry.shape
            half = np.array([width_of(text, size) / 2, size / 2.5])
            centre = np.array([x + (1 - 2 * align) * half[0], y])
            assert not (np.abs(surface - centre) < half).all(axis=1).any(), text
            assert geometry.inside(np.array([centre - half, centre + half]), body).all(), text


def test_the_rough_surface_that_is_turned_has_the_same_corners(drawn):
    mesh = drawn(function="himmelblau").mesh
    x, y = mesh.coarse_quad_mesh.points[:, :2].T * 5
    assert (np.ptp(x), np.ptp(y)) == pytest.approx((10, 10))
    heights = (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2
    assert np.corrcoef(heights, mesh.coarse_quad_mesh.points[:, 2])[0, 1] == pytest.approx(1)


def painted(picture):
    """The corners of the faces that were painted, as values of the two parameters and the height."""
    (entry,) = picture.find("surface", Faces)
    plot, used = picture.plot, np.unique(entry.shape.mesh.faces)
    points = plot.mesh.quad_mesh.points[used]
    assert_allclose(entry.shape.corners[used], plot.project(points))
    scales = plot.scales
    shares = (points[:, 2] - CLEARANCE) / (HEIGHT - CLEARANCE)
    return *scales.from_floor(points).T, scales.low + shares * (scales.high - scales.low)


def test_limits_choose_the_floor_and_cut_the_surface_along_a_contour(qapp):
    look = {"surface3d_limits": "-2,3,-2,2,1,4"}
    picture = draw("surface3d", function="x^2 + 2y^2", init=(4, 1), lr=0.1, epochs=30, look=look)
    x, y, z = painted(picture)
    assert picture.plot.scales.frame == (-2, 3, -2, 2)
    assert (z.min(), z.max()) == pytest.approx((1, 4))
    assert_allclose(z, x**2 + 2 * y**2, atol=0.02)
    heights = [number(text) for text in picture.texts("z tick")]
    assert (min(heights), max(heights)) == (1, 4)
    angles = np.linspace(0, 2 * np.pi, 300)
    ring = picture.plot.mesh.lift(np.column_stack([2 * np.cos(angles), 2**0.5 * np.sin(angles)]))
    assert distance(along(picture.line_pixels("rim")), joined(picture.plot.project(ring))).max() < 1
    # The path comes in from above the highest, and leaves below the lowest.
    path = picture.scene.run.path
    is_shown = np.abs(path**2 @ (1, 2) - 2.5) < 1.5
    gaps = distance(picture.plot.project(picture.plot.mesh.lift(path)), picture.line_pixels("path"))
    assert list(gaps < 0.7) == list(is_shown)
    assert picture.texts("off scale") == ["off the plot"] and "exact" not in picture.roles


def test_a_limit_that_is_left_out_is_automatic(qapp):
    """The loss of the rows (−1, 1) and (1, 3) is ((w − 1)² + (b − 2)²)/2."""
    look = {"surface3d_limits": "0,2,0,4"}
    w, b, loss = painted(draw("surface3d", ([-1, 1], [1, 3]), scaling="none", look=look))
    assert (w.min(), w.max(), b.min(), b.max(), loss.max()) == pytest.approx((0, 2, 0, 4, 2.5))
    look = {"surface3d_limits": "auto,auto,auto,auto,auto,1"}
    w, b, loss = painted(draw("surface3d", ([-1, 1], [1, 3]), scaling="none", look=look))
    assert (loss.min(), loss.max()) == pytest.approx((0, 1), abs=0.01)
    assert_allclose(loss, ((w - 1) ** 2 + (b - 2) ** 2) / 2, atol=0.01)


@pytest.mark.parametrize("heights", ["-9,-8", "1e6,auto", "auto,-1e300"])
def test_limits_that_miss_the_surface_say_so(qapp, heights):
    look = {"surface3d_limits": f"auto,auto,auto,auto,{heights}"}
    picture = draw("surface3d", function="x^2 + y^2", look=look)
    assert "the surface lies outside the limits" in picture.legend
    FigurePainter(Figure(picture.scene, ["surface3d"], (640, 360), LIGHT, "picture")).image(
        picture.scene
    )


CLIFF = {"function": "0.1*(x^2+y^2) + 3/(1+exp(-25*(x+0.6*y)))", "domain": [-2, 2]}


def cliff(x, y):
    return 0.1 * (x**2 + y**2) + 3 / (1 + np.exp(-25 * (x + 0.6 * y)))


def test_a_figures_faces_follow_a_cliff_and_cover_the_floor_once(qapp):
    picture = draw("surface3d", **CLIFF)
    x, y, z = painted(picture)
    assert_allclose(z, cliff(x, y), atol=0.02)
    faces, scales = picture.plot.mesh.quad_mesh, picture.plot.scales
    middles = scales.to_height(cliff(*scales.from_floor(faces.centres).T))
    assert_allclose(faces.centres[:, 2], middles, atol=0.005)
    x, y, _z = faces.points[faces.mesh.faces].T
    areas = (x * np.roll(y, -1, axis=0) - y * np.roll(x, -1, axis=0)).sum(axis=0) / 2
    assert np.abs(areas).sum() == pytest.approx(4)


def test_the_colour_of_a_cliff_does_not_ripple_along_it(qapp, monkeypatch):
    monkeypatch.setattr("gdviz.plots.surface.view3d.MESH_OPACITY", 0)
    scene = scene_of(look={"hide": "legend"}, **CLIFF)  # its labels would lie on the cliff
    figure = Figure(scene, ["surface3d"], (1920, 1080), LIGHT, "picture")
    image, plot = FigurePainter(figure).image(scene.at(0)), figure.plots[0]
    for across in (-0.1, -0.03, 0.05):
        y = np.linspace(-1.8, -0.6, 200)
        pixels = plot.project(plot.mesh.lift(np.column_stack([across - 0.6 * y, y])))
        pixels = 3 * (pixels + plot.area[:2])
        reds = [image.pixelColor(*pixel).red() for pixel in pixels.astype(int).tolist()]
        assert np.percentile(np.abs(reds - np.polyval(np.polyfit(y, reds, 2), y)), 75) < 3


@pytest.mark.parametrize("function", [CLIFF["function"], "sin(9x)cos(9y)", "1/(x - y + 0.01)"])
def test_a_window_keeps_its_few_faces_and_a_figure_a_bounded_number(qapp, function):
    scene = scene_of(function=function, domain=[-2, 2])
    for medium, most in (("screen", 48 * 48), ("vector", 32_000)):
        figure = Figure(scene, ["surface3d"], (1280, 720), LIGHT, medium)
        figure.record(scene)
        assert len(figure.plots[0].mesh.quad_mesh.centres) <= most


RACE = {
    "function": "x^2 - y^2",
    "domain": [-1.5, 1.5],
    "init": [-1.2, 0.001],
    "compare": "optimizer=sgd,momentum,rmsprop,adam",
    "lr": 0.02,
    "epochs": 100,
}


def test_each_path_has_a_casing_that_covers_no_other_path(qapp):
    lines = draw("surface3d", **RACE).find("path", Lines)
    assert [entry.shape.colour == LIGHT.paper for entry in lines[:5]] == [True] * 4 + [False]
    for casing in lines[:4]:
        (own,) = (e.shape for e in lines[4:] if e.role == casing.role and e.shape.opacity == 1)
        assert casing.shape.width > own.width + 1
        assert distance(own.starts, np.stack(casing.shape[:2], axis=1)).max() < 1


def test_the_arrows_of_several_paths_that_leave_are_explained_once(qapp):
    picture = draw("surface3d", **RACE)
    assert {entry.role.run for entry in picture.find("off scale")} == {1, 2, 3}
    assert not picture.texts("off scale") and "off the plot" in picture.legend
    assert "off the plot" not in draw("surface3d", step=5, **RACE).legend


@pytest.mark.parametrize("azimuth, elevation", [(28, 34), (-70, 10), (60, 25), (0, 90)])
def test_mesh_lines_lie_at_round_values_and_stop_where_they_are_hidden(qapp, azimuth, elevation):
    look = {"azimuth": azimuth, "elevation": elevation}
    picture = draw("surface3d", function="x^2 - y^2", domain=[-1, 1], look=look)
    plot, drawn = picture.plot, picture.line_pixels("mesh lines")
    grid = np.dstack(np.meshgrid(np.linspace(-1, 1, 81), np.linspace(-1, 1, 21)))
    curves = np.vstack([grid, grid[..., ::-1]])
    pixels = plot.project(plot.mesh.lift(curves))
    assert distance(along(drawn), np.vstack(list(map(joined, pixels)))).max() < 0.5

    def depths(points):
        """How deeply each point is hidden: its line of sight is both under and over the surface."""
        x, y, z = (points + np.linspace(0, 3, 200)[:, None, None] * plot.camera.toward).T
        gaps = z - plot.scales.to_height(x**2 - y**2)
        gaps[np.maximum(abs(x), abs(y)) > 1] = 0
        return np.minimum(gaps.max(axis=1), -gaps.min(axis=1))

    points = plot.mesh.lift(curves.reshape(-1, 2))[::7]
    assert np.percentile(distance(plot.project(points[depths(points) < 1e-9]), drawn), 98) < 0.7
    assert (depths(points).max() > 0.02) == (elevation < 90)
    starts = plot.mesh.mesh_lines(plot.camera.toward)[0][::5]
    assert np.percentile(depths(starts[~np.isnan(starts[:, 0])]), 99) < 0.002


def test_the_surface_fills_a_slide(qapp):
    picture = draw("surface3d", **RACE)
    pixels = np.vstack([picture.find("surface")[0].shape.corners, *picture.line_pixels("axis")])
    assert (np.ptp(pixels, axis=0) > 0.85 * np.array(picture.plot.body[2:])).all()


@pytest.mark.parametrize("azimuth, elevation", [(28, 34), (-70, 10), (0, 90), (90, 45)])
def test_a_pixel_gives_the_nearest_point_of_the_surface_under_it(
    qapp, monkeypatch, azimuth, elevation
):
    look = {"azimuth": azimuth, "elevation": elevation}
    plot = draw("surface3d", function="x^2 - y^2", domain=[-1, 1], look=look).plot
    places = np.random.default_rng(0).uniform(-0.95, 0.95, (40, 2))
    heights = CLEARANCE + (HEIGHT - CLEARANCE) * (places**2 @ (1, -1) + 1) / 2
    pixels = np.array([plot.pixels_of_place(place) for place in places])
    assert_allclose(pixels, plot.project(np.column_stack([places, heights])))
    rounded = [plot.place_at(pixel) for pixel in pixels]
    monkeypatch.setattr("gdviz.plots.box3d.FINEST_PLACE", 1e-9)
    found = np.array([plot.place_at(pixel) for pixel in pixels])
    assert_allclose(rounded, found, rtol=0, atol=5e-4)  # a note's place has no needless digits
    assert_allclose([plot.pixels_of_place(place) for place in found], pixels, atol=0.1)
    assert ((found - places) @ plot.camera.near[:2] > -1e-3).all()
    is_seen = depth_behind_saddle(places, plot.camera.toward) < 1e-9
    assert is_seen.any() and np.abs(found - places)[is_seen].max() < 1e-3
    assert np.isnan(plot.pixels_of_place((1.1, 0))).all() and plot.place_at((0, 0)) is None


def test_a_pixel_of_a_bowl_is_on_its_inside_and_there_is_none_beyond_the_rim(qapp):
    plot = draw("surface3d", ([-1, 1], [1, 3]), scaling="none").plot
    assert_allclose(plot.place_at(plot.pixels_of_place((1, 2))), (1, 2), atol=1e-3)
    rim = plot.scales.from_floor(plot.mesh.rim) - (1, 2)
    assert not np.isnan([plot.pixels_of_place((1, 2) + 0.99 * place) for place in rim]).any()
    assert np.isnan([plot.pixels_of_place((1, 2) + 1.01 * place) for place in rim]).all()
    assert plot.place_at(plot.project(np.array([0.95, -0.95, 0]))) is None


def test_a_steps_place_is_where_its_ball_is(qapp):
    picture = draw("surface3d", step=8, **RACE)
    for index in range(4):
        assert_allclose(
            picture.plot.pixels_of_step(index, 8), picture.mark_pixels("ball", index)[0]
        )
    for index, step in [(1, 100), (0, 101), (0, -1), (4, 0)]:
        assert np.isnan(picture.plot.pixels_of_step(index, step)).all()
