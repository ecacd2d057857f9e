import numpy as np
import pytest

import gdviz
from gdviz.advice import defaults
from gdviz.session import comparisons, study, thinning
from gdviz.session.scene import Scene
from gdviz.session.view import View


def test_runs_are_labelled_by_what_differs():
    pinned = study.Study((defaults.create(),)).pinned()
    assert pinned.labels() == ["run 1", "run 2"]
    assert pinned.change(lr=0.3, optimizer="adam").labels() == [
        "Plain descent, rate 0.05",
        "Adam, rate 0.3",
    ]


@pytest.mark.parametrize("name", ["line", "messy", "penguins"])
def test_too_small_right_too_large(name):
    runs = Scene.of(comparisons.three_rates(defaults.create(dataset=name)), View()).runs
    assert [run.status for run in runs] == ["unfinished", "converged", "diverged"]


def test_runs_line_up_by_rows_processed():
    scene = Scene.of(
        comparisons.three_batches(defaults.create(samples=104)), View(time_axis="rows")
    ).at(130)
    assert [scene.step_of(run) for run in scene.runs] == [1, 13, 130]
    assert scene.timeline.length == 104 * scene.run.settings.epochs


def test_runs_on_different_surfaces_are_kept_apart():
    scene = Scene.of(study.compare(defaults.create(), "scaling=none,standardize"), View())
    assert (len(scene.sharing("surface_key")), len(scene.sharing("data_key"))) == (1, 2)


def test_a_long_run_gives_its_first_steps_their_time():
    timeline = Scene.of(study.Study((defaults.create(epochs=5000),)), View()).timeline
    ticks = timeline.spread(601)
    assert (ticks[0], ticks[-1], timeline.seconds) == (0, 100_000, 10)
    assert set(range(30)) < set(ticks)
    assert all(timeline.tick_at(timeline.position_of(tick)) == tick for tick in ticks)


def test_thinning_keeps_a_zigzag_and_a_lone_spike():
    series = (-1.0) ** np.arange(200_001)
    series[123_457] = 50
    picks = thinning.extremes(series)
    assert len(picks) < 1200
    assert {0, 123_457, 200_000} < set(picks.tolist())
    assert (series[picks[-100:]] == -1).sum() >= 45


def test_batch_losses_are_those_of_the_batches():
    run = gdviz.run(samples=23, epochs=5)
    data = run.experiment.data
    for step, loss in zip(*thinning.batch_losses(run, log_time=False), strict=True):
        rows, (w, b) = run.batch(step + 1), run.params[step]
        assert loss == pytest.approx(np.mean((w * data.x[rows, 0] + b - data.y[rows]) ** 2) / 2)


@pytest.mark.parametrize("comparison", ["x_spread=1,100", "x_mean=1,100", "scaling=none,minmax"])
def test_runs_that_converge_alone_do_not_diverge_together(comparison):
    statuses = [run.status for run in gdviz.run(compare=comparison, batch_size="full")]
    assert "converged" in statuses and "diverged" not in statuses


def test_rmsprop_still_arrives_in_the_longer_run_that_it_shares():
    runs = study.create(None, {"function": "beale"}, "optimizer=sgd,rmsprop").experiments
    assert [gdviz.Run.of(experiment).status for experiment in runs] == ["converged"] * 2
