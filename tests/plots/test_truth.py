"""Each plot against values worked out independently, over seeded data, functions and zooms."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.plots.shapes import Fill, Lines, Text
from tests.drawing import along, distance, joined, number, record
from tests.plots import checks
from tests.plots.cases import SEEDS, case

pytestmark = pytest.mark.usefixtures("qapp")
FITS = SEEDS[::2]


def pictured(seed, view):
    subject = case(seed)
    picture = record(subject.scene, view)[0]
    if view in ("data", "surface", "slice") and (zoom := subject.zoom(picture)):
        picture = record(subject.scene, view, zoom=zoom)[0]
    checks.legend_lists_what_is_there(picture)
    if view not in ("surface", "surface3d"):
        checks.grid_is_at_the_ticks(picture)
    return subject, picture


def across(picture, count=1500):
    margins = picture.box + np.array([[-4, 0], [4, 0]])
    return np.linspace(*picture.to_data(margins)[:, 0], count)


def curve_is(picture, drawn, function):
    xs = across(picture)
    points = picture.to_pixels(xs, function(xs))
    checks.line_is(picture, drawn, points)


def next_batch(subject):
    """The rows of the update on show: the next one or, at the end, the last."""
    run = subject.run
    return run.batch(min(subject.step + 1, run.steps)) if subject.is_fit else slice(None)


@pytest.mark.parametrize("seed", FITS)
def test_the_data_plot_shows_the_rows_and_the_models_predictions(seed):
    subject, picture = pictured(seed, "data")
    x, y, params = subject.x, subject.y, subject.run.params

    def model(theta):
        def predict(xs):
            rows = np.tile(x.mean(axis=0), (len(xs), 1))
            rows[:, 0] = xs
            return subject.design(rows) @ theta

        return predict

    points = picture.to_pixels(x[:, 0], y)
    checks.marks_are(picture, "data", points)
    curve_is(picture, picture.line_pixels("exact"), model(subject.exact()))
    if np.abs(params[subject.step]).max() < 1e8 * np.abs(subject.exact()).max():
        curve_is(picture, picture.line_pixels("fit"), model(params[subject.step]))
    if "fit" not in picture.roles:
        middle = picture.to_data(picture.box.mean(axis=0))
        is_above = model(params[subject.step])(middle[:1])[0] > middle[1]
        edge = picture.box[0, 1] + 2 if is_above else picture.box[1, 1] - 2
        checks.same_places(
            arrow_of(picture, "off scale")[0], np.array([picture.box[:, 0].mean(), edge])
        )
    for entry in picture.find("earlier fit")[:3]:
        assert entry.role.value < subject.step
        curve_is(picture, np.stack(entry.shape[:2], axis=1), model(params[entry.role.value]))
    if subject.run.settings.batch_size != len(y):
        checks.marks_are(picture, "batch", points[next_batch(subject)])
    predicted = picture.to_pixels(x[:, 0], subject.design(x) @ params[subject.step])
    if x.shape[1] > 1:
        checks.marks_are(picture, "predictions", predicted)
    if subject.scene.view.residuals:
        drawn, errors = picture.line_pixels("residuals"), np.stack([points, predicted], axis=1)
        assert distance(along(drawn), errors).max(initial=0) < 0.05
        assert distance(points[picture.holds(points)], drawn).max(initial=0) < 0.05
    for entry in picture.find("square", Fill):
        corners = entry.shape.rings[0]
        if picture.holds(corners, margin=-1).all():
            row = np.abs(points[:, None] - corners).sum(axis=2).min(axis=1).argmin()
            assert_allclose(np.ptp(corners, axis=0), abs(points - predicted)[row, 1], atol=0.05)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_loss_plot_shows_the_loss_of_each_step(seed):
    subject, picture = pictured(seed, "loss")
    run = subject.run
    checks.series_is(picture, run.loss, subject.step)
    assert_allclose(run.loss[:5], subject.height(run.path[:5]), rtol=1e-6)
    assert picture.holds(picture.to_pixels(0, run.loss[0]))
    if subject.is_fit:
        best = subject.height(subject.exact(scaled=True))
        checks.level_is(picture, best)
        (key,) = (text for text in picture.named if text.startswith("best possible: "))
        assert checks.is_rounded(key.split(": ")[1], best)
        in_window = record(subject.scene, "loss", medium="screen")[0]
        assert number(in_window.legend[-1].split(": ")[1]) == pytest.approx(best, rel=1e-4)
        dots = picture.mark_pixels("batch loss")
        steps = picture.to_data(dots)[:, 0].round().astype(int)
        losses = [subject.height(run.path[step], run.batch(step + 1)) for step in steps]
        checks.same_places(dots, picture.to_pixels(steps, losses))
        assert len(dots) or run.settings.batch_size == len(subject.y) or run.loss[1] > run.loss[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_parameters_plot_shows_each_in_the_datas_units(seed):
    subject, picture = pictured(seed, "parameters")
    lanes = picture.lanes()
    assert list(lanes) == list(range(subject.run.path.shape[1]))
    for parameter, lane in lanes.items():
        checks.series_is(lane, subject.run.params[:, parameter], subject.step)
        if subject.is_fit:
            checks.level_is(lane, subject.exact()[parameter])


def surface_of(subject, rows=slice(None)):
    """The height over the first and the last parameter, with the others at their best."""

    def height(places):
        if not subject.is_fit:
            return subject.height(places)
        theta = np.tile(subject.exact(scaled=True), (len(places), 1))
        theta[:, [0, -1]] = places
        return subject.height(theta, rows)

    return height


def contour_is_at_its_level(picture, entry, height):
    """The level lies between the heights a pixel or two around each point."""
    points = along(np.stack(entry.shape[:2], axis=1), 40)
    points = points[picture.holds(points)]
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = 1.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    around = points[:, None] + np.vstack([circle, circle / 2, circle / 6, [0, 0]])
    heights = height(picture.to_data(around).reshape(-1, 2)).reshape(around.shape[:2])
    assert (heights.min(axis=1) <= entry.role.value).all()
    assert (heights.max(axis=1) >= entry.role.value).all()


def arrow_of(picture, role):
    """Its tip, and the way that it points."""
    ((tip, *wings),) = picture.find(role, Fill)[0].shape.rings
    way = tip - np.mean(wings, axis=0)
    return tip, way / np.hypot(*way)


def has_two_parameters(seed):
    return seed % 2 == 0 or seed // 2 % 7 < 4


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if has_two_parameters(seed)])
def test_the_map_shows_the_path_over_true_contours(seed):
    subject, picture = pictured(seed, "surface")
    run, height = subject.run, surface_of(subject)
    points = picture.to_pixels(*run.path[:, [0, -1]].T)
    checks.line_is(picture, picture.line_pixels("path"), points[: subject.step + 1])
    if subject.step < run.steps:
        checks.line_is(picture, picture.line_pixels("path", faint=True), points)
    checks.ball_is_at(picture, points[subject.step])
    checks.marks_are(picture, "start", points[:1])
    dots = picture.mark_pixels("steps")
    assert distance(dots, np.stack([points, points], axis=1)).max(initial=0) < 0.05
    assert picture.find("contour")
    for entry in picture.find("contour"):
        contour_is_at_its_level(picture, entry, height)
        (shading,) = (e.shape for e in picture.find("shading") if e.role.value == entry.role.value)
        edges = np.concatenate([joined(ring) for ring in shading.rings])
        assert distance(entry.shape.starts[1::20], edges).max(initial=0) < 1
    for entry in picture.find("batch contour"):
        contour_is_at_its_level(picture, entry, surface_of(subject, next_batch(subject)))
    for entry in picture.find("contour label", Text):
        at = picture.to_data(np.array([entry.shape[:2]]))
        assert number(entry.shape.text) == entry.role.value
        assert entry.role.value == pytest.approx(height(at)[0], rel=0.06) or entry.role.value == 0
        own = [e.shape[:2] for e in picture.find("contour") if e.role.value == entry.role.value]
        assert distance(np.array([entry.shape[:2]]), np.stack(own[0], axis=1)) < 0.05
    if subject.is_fit:
        checks.marks_are(picture, "exact", picture.to_pixels(*subject.exact(True)[[0, -1], None]))
    else:
        grid = np.stack(np.meshgrid(*[np.linspace(-5.2, 5.2, 99)] * 2), axis=-1).reshape(-1, 2)
        assert (height(picture.marks("exact")) <= height(grid).min() + 1e-6).all()
    before = run.path[min(subject.step, run.steps - 1)]
    for role, rows in (("gradient", slice(None)), ("batch gradient", next_batch(subject))):
        if picture.find(role, Fill):
            here = picture.to_pixels(*before[[0, -1]])
            scale = picture.to_pixels(1, 1) - picture.to_pixels(0, 0)
            downhill = -subject.slope(before, rows)[[0, -1]] * scale
            tip, way = arrow_of(picture, role)
            assert_allclose(way, downhill / np.hypot(*downhill), atol=1e-3)
            assert_allclose(way, (tip - here) / np.hypot(*(tip - here)), atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_slice_shows_the_cost_its_tangent_and_the_step(seed):
    subject, picture = pictured(seed, "slice")
    run, step = subject.run, subject.step
    here, rows = run.path[step], next_batch(subject)

    def cost(xs, rows=slice(None)):
        theta = np.tile(here, (len(xs), 1))
        theta[:, 0] = xs
        return subject.height(theta, rows)

    curve_is(picture, picture.line_pixels("curve"), cost)
    points = picture.to_pixels(run.path[:, 0], run.loss)
    checks.ball_is_at(picture, points[step])
    if len(here) == 1:
        checks.line_is(picture, picture.line_pixels("path"), points[: step + 1])
        dots = picture.mark_pixels("steps")
        assert distance(dots, np.stack([points, points], axis=1)).max(initial=0) < 0.05
        lowest = cost(np.linspace(-5, 5, 2001)).min()
        for _x, y in np.vstack([picture.marks("exact"), picture.marks("edge best")]):
            assert y == pytest.approx(lowest, abs=1e-3)
    if step == run.steps:
        assert not picture.roles & {"tangent", "step"}
        return
    height, slope = subject.height(here, rows), subject.slope(here, rows)[0]
    if "batch curve" in picture.roles:
        curve_is(picture, picture.line_pixels("batch curve"), lambda xs: cost(xs, rows))
        checks.marks_are(picture, "batch point", picture.to_pixels(here[:1], height))
    true = [slope, run.path[step + 1, 0] - here[0]]
    for shown, digits in ((picture, 3), (record(subject.scene, "slice", medium="screen")[0], 4)):
        said = re.fullmatch("slope (.*), step (.*)", *shown.texts("slope")).groups()
        for text, value in zip(said, true, strict=True):
            assert checks.is_rounded(text, value, digits) or abs(number(text) - value) < 1e-9
    xs, tangent = across(picture, 2), picture.line_pixels("tangent")
    true_tangent = joined(picture.to_pixels(xs, height + slope * (xs - here[0])))
    assert distance(along(tangent), true_tangent).max(initial=0) < 0.05
    assert len(tangent) or not picture.holds(picture.to_pixels(here[0], height))
    if picture.find("step", Fill):
        checks.same_places(
            arrow_of(picture, "step")[0], picture.to_pixels(run.path[step + 1, 0], height)
        )


@pytest.mark.parametrize("seed", SEEDS[:16])
def test_the_sheets_show_this_steps_numbers(seed):
    subject, run = case(seed), case(seed).run
    step = min(subject.step, run.steps - 1)
    cells = record(subject.scene, "step")[0].texts("sheet")
    assert cells[0].startswith(f"Step {step:,} → {step + 1:,}")
    arrow = cells.index("→")
    losses = [number(cells[arrow - 1]), number(cells[arrow + 1])]
    assert_allclose(losses, subject.height(run.path[step : step + 2]), rtol=1e-4)
    if not subject.is_fit:
        return
    cells = record(subject.scene, "normal")[0].texts("sheet")
    design, heading = subject.design(subject.x), cells.index(f"descent at step {subject.step:,}")
    system = [number(cell) for cell in cells[1 : heading - 2] if cell[0] not in "wb="]
    assert_allclose(system, (design.T @ np.column_stack([design, subject.y])).flat, rtol=1e-6)
    exact, descent = (list(map(number, cells[heading + i :: 3])) for i in (2, 3))
    assert_allclose(exact[:-1], subject.exact(), rtol=1e-6)
    assert_allclose(descent, [*run.params[subject.step], run.loss[subject.step]], rtol=1e-6)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS[:14] if has_two_parameters(seed)])
def test_the_3d_view_puts_the_path_and_the_ball_on_the_surface(seed):
    subject, picture = pictured(seed, "surface3d")
    plot, height, mesh = picture.plot, surface_of(subject), picture.plot.mesh

    def place(points):
        return plot.project(mesh.lift(points))

    (surface,) = picture.find("surface")
    ground = mesh.frame.low + mesh.frame.size * (mesh.points[:, :2] + 1) / 2
    heights, ups = height(ground), mesh.points[:, 2]
    assert (np.diff(ups[np.argsort(heights)]) > -1e-6).all()
    assert_allclose(surface.shape.corners, plot.project(mesh.quad_mesh.points))
    assert sorted(surface.shape.order) == list(range(len(surface.shape.mesh.faces)))
    for i, axis in enumerate("xy"):
        dashes = picture.line_pixels(f"{axis} tick")[:, 0]
        values = np.array([number(text) for text in picture.texts(f"{axis} tick")])
        on_floor = np.zeros((2, len(values), 3))
        on_floor[..., i] = 2 * (values - mesh.frame.low[i]) / mesh.frame.size[i] - 1
        on_floor[..., 1 - i] = [[-1], [1]]
        assert np.abs(plot.project(on_floor) - dashes).max(axis=(1, 2)).min() < 0.05
    path = subject.run.path[: subject.step + 1, [0, -1]]
    if (np.abs(mesh.lift(path)[:, :2]) < 1).all() and mesh.lift(path)[:, 2].max() < 1.2:
        checks.same_places(picture.mark_pixels("ball"), place(path[-1:]))
        if subject.step:
            assert distance(place(path[:100]), picture.line_pixels("path")).max() < 2.5
    if subject.is_fit:
        checks.same_places(picture.mark_pixels("exact"), place(subject.exact(True)[None, [0, -1]]))


@pytest.mark.parametrize("seed", [seed for seed in SEEDS[:16] if seed % 4 < 2])
def test_the_sweep_shows_where_each_rate_ends(seed):
    subject, picture = pictured(seed, "sweep")
    run, sweep, s = subject.run, picture.scene.rate_sweep, subject.run.settings
    points = picture.to_pixels(sweep.rates, sweep.loss)
    checks.line_is(picture, picture.line_pixels("curve"), points)
    if subject.is_fit:
        checks.level_is(picture, subject.height(subject.exact(scaled=True)))
    names = ["epochs", "optimizer", "init"]
    names += ["degree", "scaling", "batch_size"] if subject.is_fit else ["function"]
    alone = gdviz.run(subject.data, lr=sweep.rates[60], **{n: getattr(s, n) for n in names})
    assert sweep.loss[60] == pytest.approx(alone.loss[-1], rel=1e-6)
    if picture.holds(ending := picture.to_pixels(s.lr, run.loss[-1])):
        checks.ball_is_at(picture, ending)
    else:
        assert picture.texts("off scale") and "ball" not in picture.roles
    shaded = np.zeros(len(points), dtype=bool)
    for band in picture.fills("diverges"):
        shaded |= (band[:, 0].min() * 0.999 < sweep.rates) & (
            sweep.rates < band[:, 0].max() * 1.001
        )
    assert (shaded == sweep.diverged).all()
    if picture.find("limit", Lines):
        (text,) = (text for text in picture.named if text.startswith("limit"))
        assert_allclose(picture.lines("limit")[..., 0], number(text.split()[1]), rtol=0.006)
