"""Claims that hold for every plot that makes them. Distances are in pixels."""

from itertools import pairwise, product

import numpy as np
import pytest

from gdviz.plots.shapes import Fill, Lines, Marks, Text
from gdviz.plots.text import width_of
from tests.drawing import along, distance, joined, number

CLOSE = 1.6  # thinning and the dropping of repeated points each cost under a pixel
# What a legend calls each role. One that is not here needs no key.
KEYS = {
    "path": ("all rows", "training"),
    "start": ("start",),
    "saddle": ("saddle",),
    "fit": ("descent",),
    "exact": ("exact", "best"),
    "edge best": ("best in the domain, at its edge",),
    "earlier fit": ("earlier",),
    "batch": ("this batch",),
    "batch loss": ("each batch",),
    "batch curve": ("this batch",),
    "batch gradient": ("this batch",),
    "batch contour": ("this batch's contours",),
    "gradient": ("downhill", "uphill"),
    "residuals": ("errors",),
    "square": ("square",),
    "predictions": ("predictions",),
    "density": ("density",),
    "tangent": ("tangent",),
    "secant": ("secant",),
    "step": ("step",),
    "limit": ("limit",),
    "diverges": ("diverges",),
    "undefined": ("no value",),
    "unsettled": ("did not settle",),
    "crease": ("crease",),
    "training": ("training",),
    "held out": ("held out",),
    "best step": ("best step",),
    "best value": ("best:", "lowest at the sweep's end:"),
    "in use": ("this run:",),
    "zero from": ("exactly 0",),
    "data contour": ("data's loss",),
    "penalty": ("equal penalty",),
    "free fit": ("no penalty",),
    "equally good": ("equally good",),
}


def _roles_named(picture, text):
    roles = [role for role in picture.roles & set(KEYS) if text.startswith(KEYS[role])]
    if picture.view == "sweep":
        roles += {"after": ["curve"], "this": ["ball"]}.get(text.split()[0], [])
    return roles


def text_box(text):
    """The top left and the bottom right corner of a Text."""
    width = width_of(text.marked, text.size, text.bold)
    left = text.x - text.align * width
    return np.array([[left, text.y - text.size / 2], [left + width, text.y + text.size / 2]])


def gap_to(picture, text, roles, run=None):
    """From a Text's box to the nearest line or marker in these roles."""
    low, high = text_box(text)
    shares = np.linspace(0, 1, 300)[:, None, None]
    parts = [picture.mark_pixels(role, run) for role in roles]
    for role, faint in product(roles, (False, True)):
        lines = picture.line_pixels(role, run, faint)
        parts.append((lines[:, 0] + shares * (lines[:, 1] - lines[:, 0])).reshape(-1, 2))
    points = np.vstack(parts)
    return np.hypot(*(points - points.clip(low, high)).T).min(initial=np.inf)


def label_is_beside(picture, text, roles, run=None):
    """It is within the frame, and near its own shapes without lying on them."""
    assert picture.view == "surface3d" or picture.holds(text_box(text), margin=1).all()
    assert 0 < gap_to(picture, text, roles, run) < 20, f"{text.text} is not beside {roles}"


def legend_lists_what_is_there(picture):
    """Every sample has the colour of something drawn in its role, and every such role a sample."""
    entries, keys = picture.find("legend"), {}
    for before, entry in pairwise(entries):
        if isinstance(entry.shape, Text) and not isinstance(before.shape, Text):
            keys[entry.shape.text] = before.shape.colour
            if not isinstance(before.shape, Fill):  # the sample is level with its words
                assert before.shape[0][0, 1] == pytest.approx(entry.shape.y)
    labels = picture.find("label", Text)
    named = [*keys, *picture.texts("label")]
    needs_key = picture.roles & set(KEYS)
    if not needs_key & {"batch loss", "held out"}:  # a lone line is named by its axis or its start
        needs_key.discard("path")
    for role in needs_key:
        assert any(text.startswith(KEYS[role]) for text in named), f"{role} is not in {named}"
    assert not {"contour", "data contour"} <= picture.roles  # a third family would bury the two
    for label in labels:
        label_is_beside(picture, label.shape, _roles_named(picture, label.shape.text))
    for text, colour in keys.items():
        roles = _roles_named(picture, text)
        drawn = [e.shape for e in picture.recorded if e.role.name in roles]
        assert drawn, f"nothing drawn is {text}"
        is_tint = any(isinstance(shape, Fill) and shape.opacity < 1 for shape in drawn)
        assert is_tint or colour in {getattr(shape, "colour", colour) for shape in drawn}


def is_rounded(text, value, digits=3):
    """Whether the text is the value, rightly rounded to so many digits or more."""
    roundings = [float(f"{value:.{count}g}") for count in range(digits, 8)]
    return number(text) in roundings


def runs_are_named_once(picture, footer, labels):
    """Each has its name beside its line or in the footer, and no other run has."""
    for index, label in enumerate(labels):
        assert picture.texts("run name", index) + footer.texts("legend", index) == [label]
    assert len(picture.texts("run name") + footer.legend) == len(labels)


def grid_is_at_the_ticks(picture):
    grid = picture.line_pixels("grid")
    ticks = np.concatenate([picture.line_pixels("x tick"), picture.line_pixels("y tick")])
    same_places(grid[:, 0], ticks[:, 0])
    (left, _top), (_right, bottom) = picture.box
    assert (np.abs(grid[:, 0] - (left, bottom)).min(axis=1) < 0.01).all()


def same_places(drawn, expected, within=0.05):
    assert drawn.shape == expected.shape
    assert np.abs(drawn - expected).max(initial=0) < within


def marks_are(picture, role, expected, run=None):
    """All that are in the frame are drawn, and nothing else."""
    drawn = picture.mark_pixels(role, run)
    same_places(drawn[picture.holds(drawn)], expected[picture.holds(expected)])


def line_is(picture, drawn, points, close=CLOSE):
    """It goes nowhere but along these points, and passes through all that are in the frame."""
    points = np.concatenate([points, points[-1:]])
    assert distance(along(drawn), joined(points)).max(initial=0) < close
    if len(points) > 2:
        seen = points[picture.holds(points)]
        assert distance(seen[:: 1 + len(seen) // 200], drawn).max(initial=0) < close


def ball_is_at(picture, place, run=0, value=None, step=None):
    """Off the scale there is no ball, but an arrow at the edge that says so.

    Its label gives the step too, if that is past the end of the time axis.
    """
    balls, arrows = picture.find("ball", Marks, run), picture.find("off scale", Fill, run)
    if picture.holds(place, margin=1.9):
        assert not arrows
        same_places(picture.mark_pixels("ball", run), place[None])
    elif not picture.holds(place, margin=2.1):
        assert len(arrows) == 1 and not balls
        tip = arrows[0].shape.rings[0][0]
        assert picture.holds(tip) and not picture.holds(tip, margin=-3)
        (label,) = picture.texts("off scale", run)
        if value is None:
            assert label == "off the plot"
        else:
            label, _at, said = label.partition(" at step ")
            assert said == (f"{step:,}" if place[0] > picture.box[1, 0] else "")
            assert number(label) == pytest.approx(value, rel=0.006, abs=0)


def level_is(picture, value):
    place = picture.to_pixels(picture.to_data(picture.box.mean(axis=0))[0], value)
    lines = picture.line_pixels("exact")
    assert len(lines) == picture.holds(place)
    assert np.abs(lines[..., 1] - place[1]).max(initial=0) < 0.05


def series_is(picture, values, step, run=0):
    """A value against the steps: strong up to the playhead and faint beyond it."""
    points = picture.to_pixels(np.arange(len(values)), values)
    # Of a long run, a stretch a few pixels wide is drawn by its lowest and its highest value.
    close = CLOSE if len(values) <= 500 else 8
    for entry in picture.find("path", Lines, run):
        left, _top, wide, _high = entry.clip
        now = min(points[step, 0], picture.box[1, 0])  # the axis ends early in a blow-up
        assert left + wide == pytest.approx(now, abs=0.05)
    drawn = picture.line_pixels("path", run)
    line_is(picture, drawn, points, close)
    faint = picture.line_pixels("path", run, faint=True)
    if points[step, 0] >= picture.box[1, 0]:
        assert not len(faint)
    elif len(drawn):
        same_places(faint, drawn)
    ball_is_at(picture, points[step], run, values[step], step)
