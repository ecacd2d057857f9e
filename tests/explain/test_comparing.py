import numpy as np
import pytest

import gdviz
from gdviz.advice import defaults
from gdviz.session import comparisons, study, thinning
from gdviz.session.scene import Scene, counter_text
from gdviz.session.view import View
from tests.drawing import record, scene_of
from tests.support import command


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


def test_the_table_says_when_each_run_arrived_and_at_what_cost():
    settings = {"samples": 104, "lr": 0.02, "epochs": 100}
    scene = Scene.of(study.create(None, settings, "batch_size=10,full"), View())
    heading, small, full = scene.comparison_table
    assert heading == ["run", "status", "arrived at step", "rows processed", "final loss"]
    step = gdviz.run(batch_size=10, **settings).converged_at
    assert small[:4] == ["batch 10", "Converged", str(step), f"{step // 11 * 104:,} of 10,400"]
    assert full[:4] == ["full batch", "Unfinished", "–", "10,400"]
    assert float(full[4]) == pytest.approx(gdviz.run(batch_size="full", **settings).loss[-1], 1e-4)


def test_the_report_ends_with_that_table_and_a_function_has_no_rows():
    flags = ("--function", "x^2", "--init", "1", "--epochs", "10", "--compare", "lr=0.25,1.5")
    *_verdicts, heading, slow, wild = command("run", *flags).stdout.splitlines()
    assert heading.split() == ["status", "arrived", "at", "step", "final", "value", "run"]
    # The distance halves at each step, and 2⁻⁷ is the first below 1%.
    assert slow.split() == ["Converged", "7", "9.5367e-7", "rate", "0.25"]
    assert wild.split() == ["Diverged", "–", "1.0486e6", "rate", "1.5"]


def test_the_table_is_offered_only_while_runs_are_compared(show, tmp_path):
    window = show()
    assert not (window.controller.scene.has_tab("table") or window.commands["table"].isVisible())
    with pytest.raises(ValueError, match="needs compared runs"):
        gdviz.export(tmp_path / "table.png", view="table")
    window.commands["pin"].trigger()
    window.wait()
    assert window.controller.scene.has_tab("table") and window.commands["table"].isVisible()


@pytest.mark.parametrize("size", [(1280, 720), (640, 640)])
def test_the_drawn_table_holds_every_cell(qapp, size):
    scene = scene_of(function="beale", epochs=50, compare="optimizer=sgd,adam,newton,rmsprop")
    picture, _footer = record(scene, "table", size=size)
    cells = [cell for row in scene.comparison_table for cell in row]
    assert " ".join(picture.texts("sheet")) == " ".join(cells)


@pytest.mark.parametrize(
    "settings",
    [
        {"line_search": "exact", "batch_size": "full"},
        {"optimizer": "adam"},
        {"optimizer": "adagrad"},
        {"optimizer": "rmsprop", "dataset": "penguins"},
        {"optimizer": "newton"},
        {"loss": "mae"},
        {"dataset": "blobs"},
        {"function": "rosenbrock"},
    ],
)
def test_only_the_right_rate_converges_whatever_the_method(settings):
    runs = Scene.of(comparisons.three_rates(defaults.create(**settings)), View()).runs
    assert [run.status == "converged" for run in runs] == [False, True, False]
    assert (np.diff(runs[2].loss) > 0).any() and runs[0].loss[-1] < runs[0].loss[0]


def test_fits_that_are_off_the_plot_get_one_label_where_their_names_would_not_fit(qapp):
    scene = scene_of(dataset="penguins", step=0, compare="optimizer=sgd,momentum,adam")
    picture, _footer = record(scene, "data", size=(500, 700))
    assert picture.texts("off scale") == ["the fit is below the plot"]
    assert all(picture.find("off scale", run=run) for run in range(3))


def test_momentum_and_a_doubled_loss_are_compared_at_one_rate():
    none, some, much = gdviz.run(dataset="messy", compare="momentum=0,0.5,0.9")
    assert none.settings.lr == some.settings.lr == much.settings.lr
    assert none.converged_at > 1.5 * some.converged_at > 5 * much.converged_at
    half, whole = gdviz.run(compare="loss=half-mse,mse")
    assert half.settings.lr == whole.settings.lr
    assert half.converged_at == pytest.approx(2 * whole.converged_at, rel=0.1)


@pytest.mark.parametrize("dataset", ["line", "penguins", "outliers"])
def test_batch_sizes_are_compared_at_one_rate_and_each_has_a_fix(dataset):
    runs = gdviz.run(dataset=dataset, compare="batch_size=1,32,full")
    assert len({(run.settings.lr, run.settings.schedule) for run in runs}) == 1
    assert all(run.status == "converged" or run.fix for run in runs)


def test_the_rows_of_svrgs_snapshots_count_and_the_counter_does_not_contradict_them():
    runs = study.create(None, {"lr": 0.1, "epochs": 5}, "svrg=0,5")
    scene = Scene.of(runs, View(time_axis="rows"))
    assert [track.rows_after(100) for track in scene.tracks] == [1000, 1000 + 20 * 200]
    assert counter_text(scene, 100) == "epoch 5"


def test_the_plots_of_a_search_say_what_svrg_and_a_schedule_make_of_it(qapp):
    settings = {
        "line_search": "exact",
        "schedule": "inverse",
        "batch_size": 3,
        "lr": 1,
        "epochs": 2,
    }
    ray, rate, footer = record(scene_of(svrg=5, step=8, **settings), "ray", "rate")
    assert any("tilted by SVRG" in text for text in ray.texts("y label"))
    assert "limit η" in rate.named + footer.legend


def test_a_run_without_svrg_says_that_it_is_off():
    assert study.create(None, {}, "svrg=0,10").labels() == ["SVRG: off", "SVRG interval 10"]
