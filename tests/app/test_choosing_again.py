"""In the window, what gdviz chose follows the problem, and what the user set stays."""

import pytest

import gdviz
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment import configure
from gdviz.session.comparisons import three_batches
from tests.support import choose_file, settle


def move(qtbot, window, **changes):
    """As a control does."""
    window.controller.attempt(**changes)
    settle(qtbot, window)
    return window.run


@pytest.mark.parametrize("dataset", ["line", "messy", "curve", "engel", "co2", "circles"])
def test_each_change_of_degree_converges(qtbot, show, dataset):
    window = show(dataset=dataset, **({"l2": 0.01} if dataset == "circles" else {}))
    for degree in (3, 5, 2):
        assert move(qtbot, window, degree=degree).status == "converged"


def test_a_penalty_gives_the_answer_that_the_flags_give(qtbot, show):
    run = move(qtbot, show(dataset="penguins"), l2=10)
    assert run.status == "converged"
    assert run.exact.params == pytest.approx(gdviz.run(dataset="penguins", l2=10).exact.params)


def test_standardising_gets_a_rate_of_its_own_and_one_undo_takes_it_back(qtbot, show):
    window = show(dataset="messy")
    before = window.run
    assert move(qtbot, window, scaling="standardize").converged_at < before.converged_at / 10
    window.controller.undo()
    window.wait()
    assert window.run.settings == before.settings


def test_the_rate_and_the_epochs_of_the_user_stay(qtbot, show):
    settings = move(qtbot, show(lr=0.02, epochs=7), degree=3).settings
    assert (settings.lr, settings.epochs, settings.scaling) == (0.02, 7, "none")


def test_the_rate_holds_during_a_drag_of_the_noise(qtbot, show):
    window = show()
    rate = window.run.settings.lr
    window.controller.begin_drag()
    assert {move(qtbot, window, noise=noise).settings.lr for noise in (2, 5, 9)} == {rate}
    window.controller.end_drag()
    settle(qtbot, window)
    assert window.run.status == "converged"
    window.controller.undo()
    window.wait()
    assert (window.run.settings.noise, window.run.settings.lr) == (1, rate)


def test_editing_a_point_saving_and_reopening_keep_what_gdviz_chose(qtbot, show, tmp_path):
    window = show(dataset="penguins")
    data = window.run.experiment.data
    window.controller.set_points(Dataset(data.x[1:], data.y[1:], data.x_names, data.y_name))
    settle(qtbot, window)
    choose_file(path := tmp_path / "edited.gdviz")
    assert window.parts.documents.save()
    for each in (window, show(path)):
        assert move(qtbot, each, optimizer="adam").status == "converged"


def test_no_edit_is_lost_while_a_change_is_worked_out(qtbot, show):
    controller = (window := show()).controller
    controller.attempt(degree=2)
    controller.begin_drag()
    controller.attempt(noise=3)
    controller.end_drag()
    controller.set_study(controller.study.pinned())
    settle(qtbot, window)
    assert (window.run.settings.degree, window.run.settings.noise) == (2, 3)
    data = window.run.experiment.data
    controller.attempt(degree=3)
    controller.set_points(Dataset(data.x[1:], data.y[1:], data.x_names, data.y_name))
    settle(qtbot, window)
    assert (window.run.settings.degree, window.run.experiment.data.rows) == (3, data.rows - 1)


def test_a_quick_change_after_a_drag_does_not_stop_the_choosing(qtbot, show):
    controller = (window := show()).controller
    controller.begin_drag()
    controller.attempt(batch_size=1, noise=5)
    controller.end_drag()
    assert move(qtbot, window, init=[1, 1]).status == "converged"


def test_undo_takes_back_a_change_that_has_yet_to_show(qtbot, show):
    window = show()
    move(qtbot, window, lr=0.02)
    window.controller.attempt(degree=2)
    window.controller.undo()
    settle(qtbot, window)
    assert (window.run.settings.lr, window.run.settings.degree) == (0.02, 1)


def test_a_line_search_displaces_a_method_that_gdviz_chose_but_not_the_users(qtbot, show):
    window = show(l1=0.1, batch_size="full")
    assert window.run.settings.optimizer == "proximal"
    run = move(qtbot, window, line_search="backtracking")
    assert run.settings == gdviz.run(l1=0.1, batch_size="full", line_search="backtracking").settings
    with pytest.raises(gdviz.InputError, match="no effect with optimizer proximal"):
        configure.change(gdviz.run(l1=0.1, optimizer="proximal").experiment, line_search="exact")


def test_svrg_is_chosen_as_a_last_resort_and_is_named(qtbot, show):
    window = show(dataset="penguin-sex")
    run = move(qtbot, window, batch_size=1)
    assert run.status == "converged" and run.settings.svrg and "by SVRG" in run.summary
    assert not any(each.svrg_interval for each in three_batches(run.experiment).experiments)
    assert not move(qtbot, window, batch_size="full").experiment.svrg_interval
    assert "SVRG" not in window.run.summary
    assert not gdviz.run(batch_size=1).settings.svrg
    assert not gdviz.run(dataset="penguin-sex", batch_size=1, svrg=0).settings.svrg


def test_an_exact_search_converges_with_a_schedule_or_with_small_batches(qtbot, show):
    for change in ({"schedule": "cosine"}, {"schedule": "exponential"}, {"batch_size": 8}):
        window = show(batch_size="full")
        move(qtbot, window, line_search="exact")
        assert move(qtbot, window, **change).status == "converged"
