"""A bare array of parameters is drawn beside a run, as a run is."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz import plots
from gdviz.errors import InputError
from gdviz.session.descriptions import describe
from gdviz.session.track import track_of_path
from tests.drawing import along, record, scene_of
from tests.plots import checks

pytestmark = pytest.mark.usefixtures("qapp")
X = np.linspace(0, 2, 9)
Y = 2 * X + 1 + 0.3 * np.cos(7 * X)
HISTORY = np.array([[0.2, 1.5], [1.0, 1.6], [1.4, 1.2], [1.9, 1.1]])
LOSSES = [np.mean((w * X + b - Y) ** 2) / 2 for w, b in HISTORY]


@pytest.fixture
def scene():
    alone = scene_of((X, Y), 2, scaling="none", batch_size="full", lr=0.1, epochs=5)
    return replace(alone, external_tracks=(track_of_path("mine", alone.problem, HISTORY),))


def test_it_is_on_the_map(scene):
    picture, footer = record(scene, "surface")
    points = picture.to_pixels(*HISTORY.T)
    checks.line_is(picture, picture.line_pixels("path", 1), points[:3])
    checks.ball_is_at(picture, points[2], run=1)
    checks.ball_is_at(picture, picture.to_pixels(*scene.run.path[2]), run=0)
    checks.runs_are_named_once(picture, footer, ["run 1", "mine"])


def test_it_is_on_the_plots_against_time(scene):
    checks.series_is(record(scene, "loss")[0], LOSSES, 2, run=1)
    for parameter, lane in record(scene, "parameters")[0].lanes().items():
        checks.series_is(lane, HISTORY[:, parameter], 2, run=1)


def test_its_line_is_on_the_data(scene):
    x, y = along(record(scene, "data")[0].lines("fit", 1)).T
    assert len(x)
    assert_allclose(y, 1.4 * x + 1.2, atol=1e-3)


@pytest.mark.parametrize("view", ["surface3d", "slice", "sweep", "loss"])
def test_the_other_plots_and_their_descriptions_take_it(scene, view):
    assert "ball" in record(scene, view)[0].roles
    if view != "sweep":
        assert "mine: (1.4, 1.2)" in describe(view, scene)


def test_a_moved_playhead_keeps_what_was_prepared(scene):
    assert scene.at(4).tracks == scene.tracks


def test_there_are_no_more_tracks_than_colours(scene):
    with pytest.raises(InputError, match="Compare 1 to"):
        replace(scene, external_tracks=scene.external_tracks * 20)


def test_no_plot_reaches_into_settings():
    sources = list(Path(plots.__file__).parent.rglob("*.py"))
    assert sources
    for source in sources:
        assert not re.search(r"\.(settings|experiment)\b", source.read_text("utf-8")), source.name
