"""The real window, painted on a real X server."""

import gc
import sys
import time
from contextlib import contextmanager

import numpy as np
from measuring import costs, faster, median, megabytes, side_by_side, within
from peers import FourPlots, line_data, numpy_loop
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

import gdviz
from gdviz.plots.geometry import Point

SIZE = (1400, 860)
FRAME = 33.3  # ms, for 30 frames a second
THOUSAND_STEPS = {"samples": 200, "batch_size": 10, "epochs": 50}
MODELS = {
    "ridge": {"l2": 0.1},
    "the lasso": {"l1": 0.1},
    "Huber": {"loss": "huber"},
    "absolute error": {"loss": "mae"},
    "logistic": {"dataset": "blobs"},
    "a typed model": {"dataset": "wave"},
}


@contextmanager
def opened(data=None, look=None, **settings):
    usual_interval = sys.getswitchinterval()
    window = gdviz.show(data, block=False, **settings)
    gc.freeze()  # these two as in the gdviz command
    sys.setswitchinterval(0.0002)
    window.resize(*SIZE)
    window.controller.look(**look or {})
    window.seek(10**7)
    pause(0.3)
    window.wait()
    try:
        yield window
    finally:
        window.shut_down()
        gc.unfreeze()
        sys.setswitchinterval(usual_interval)


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(int(1000 * seconds), loop.quit)
    loop.exec()


@contextmanager
def matplotlib_window():
    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasQTAgg(Figure())
    canvas.resize(*SIZE)
    canvas.show()
    pause(0.2)
    yield canvas
    canvas.close()


def redraw(canvas):
    canvas.draw()
    canvas.repaint()


def playing(window, frames=120):
    def show(number):
        window.seek(window.controller.scene.timeline.tick_at(0.3 + 0.7 * number / frames))
        window.wait()

    return median(show, frames)


def new_rate():
    for rows, epochs, target in ((1000, 10, 10), (1000, 1000, 30)):
        x, y = line_data(rows)
        with (
            opened((x, y), lr=0.01, batch_size=10, epochs=epochs) as window,
            matplotlib_window() as canvas,
        ):
            plots = FourPlots(canvas.figure, x, y, *numpy_loop(x, y, 0.01, 10, epochs))

            def ours(number, window=window):
                window.change(lr=0.01 + number * 1e-4)
                window.wait()

            def peer(number, x=x, y=y, epochs=epochs, plots=plots, canvas=canvas):
                path, loss = numpy_loop(x, y, 0.01 + number * 1e-4, 10, epochs)
                plots.show(path, loss, len(loss) - 1)
                redraw(canvas)

            times = side_by_side(ours, peer, each=7)
        yield faster(
            f"New rate to repainted window, {epochs * 100:,} steps",
            *times,
            "loop, then Matplotlib",
            target,
        )


def matplotlib_frame():
    x, y = line_data(200)
    path, loss = numpy_loop(x, y, 0.05, 10, 20)
    with matplotlib_window() as canvas:
        plots = FourPlots(canvas.figure, x, y, path, loss)
        return median(lambda number: (plots.show(path, loss, 10 * number), redraw(canvas)), 20)


def every_playback():
    cases = {name: {**settings, **THOUSAND_STEPS} for name, settings in MODELS.items()}
    for tab in ("step", "normal", "sweep"):
        cases[tab] = {"look": {"detail_tab": tab}}
    for tab in ("convergence", "rate"):
        cases[tab] = {"look": {"loss_tab": tab}}
    for tab in ("surface3d", "slice"):
        cases[tab] = {"look": {"surface_tab": tab}}
    search = {"function": "rosenbrock", "line_search": "backtracking", "epochs": 500}
    cases["ray"] = {**search, "look": {"loss_tab": "ray"}}
    for name, settings in cases.items():
        with opened(**settings) as window:
            ours, peer = playing(window, 60), matplotlib_frame()
        yield faster(f"A playback frame, {name}", ours, peer, "Matplotlib redraw", 10)


def playback():
    x, y = line_data(200)
    path, loss = numpy_loop(x, y, 0.05, 10, 20)
    with opened() as window, matplotlib_window() as canvas:
        plots = FourPlots(canvas.figure, x, y, path, loss)
        default = playing(window)
        yield faster("A playback frame", default, matplotlib_frame(), "Matplotlib redraw", 10)
        redraw(canvas)
        background = canvas.copy_from_bbox(canvas.figure.bbox)

        def blit(number):
            plots.show(path, loss, 10 * number)
            canvas.restore_region(background)
            for artist in plots.artists:
                artist.axes.draw_artist(artist)
            canvas.blit()

        yield faster(
            "A playback frame", default, median(blit, 30), "Matplotlib blitting five lines"
        )
    with opened(samples=1_000_000, epochs=2, lr=0.05) as window:
        yield costs("A frame at 1,000,000 rows", playing(window), default, "default", 2)
    with opened(epochs=50_000, lr=0.05) as window:
        yield costs("A frame at 1,000,000 steps", playing(window), default, "default", 2)


def dragging(window, slot, radius=40):
    """Seconds from each move of the pointer to the repainted window."""
    view = window.workspace.grid.cards[slot].view
    centre = view.plot.body.centre
    gesture = view.gesture()
    view.plot.frozen = True
    window.controller.begin_drag()
    gesture.press(centre)

    def move(number):
        gesture.drag(Point(*centre + radius * np.array([np.cos(number / 5), np.sin(number / 5)])))
        window.wait()

    return median(move, 40)


def sliding(window, name, share=1e-3):
    start = getattr(window.run.settings, name)
    window.controller.begin_drag()

    def move(number):
        window.controller.attempt(**{name: start * (1 - share * number)})
        window.wait()

    return median(move, 40)


def drags():
    def against_matplotlib(what, taken):
        return faster(f"Dragging {what}", taken, matplotlib_frame(), "Matplotlib redraw", 5)

    with opened() as window:
        yield against_matplotlib("the rate", sliding(window, "lr"))
    with opened(compare="lr=0.002,0.05,0.3") as window:
        yield against_matplotlib("a rate among three compared runs", sliding(window, "lr"))
    with opened() as window:
        yield against_matplotlib("the noise", sliding(window, "noise"))
    with opened(samples=999) as window:
        window.workspace.grid.cards["data"].set_editing(True)
        yield against_matplotlib("a point among 1,000", dragging(window, "data"))
    with opened(function="himmelblau", epochs=500) as window:
        taken = dragging(window, "surface_tab")
        yield against_matplotlib("the start of 500 steps on a function", taken)


def every_drag():
    for model, settings in MODELS.items():
        for name in ("lr", "noise"):
            with opened(**settings, **THOUSAND_STEPS) as window:
                yield within(f"Dragging {name}, {model}", 1000 * sliding(window, name), FRAME, "ms")
    for optimizer in ("adam", "newton", "conjugate-gradient", "bfgs"):
        with opened(function="himmelblau", optimizer=optimizer, epochs=100) as window:
            taken = 1000 * dragging(window, "surface_tab")
        yield within(f"Dragging the start of 100 steps, {optimizer}", taken, FRAME, "ms")


def turning():
    from gdviz.plots.surface.mesh import SIDE

    with (
        opened(function="himmelblau", look={"surface_tab": "surface3d"}) as window,
        matplotlib_window() as canvas,
    ):
        view = window.workspace.grid.cards["surface_tab"].view
        canvas.resize(view.size())
        axes = canvas.figure.add_subplot(projection="3d")
        x, y = np.meshgrid(*[np.linspace(-5, 5, SIDE)] * 2)
        axes.plot_surface(x, y, (x * x + y - 11) ** 2 + (x + y * y - 7) ** 2, cmap="viridis")
        peer = median(lambda number: (axes.view_init(30, number), redraw(canvas)), 20)
        yield faster(
            "Turning the 3-D view", dragging(window, "surface_tab"), peer, "plot_surface", 5
        )


def gaps(window, start, is_over):
    """Milliseconds between the turns of the event loop while it plays and something else goes on."""
    times, timer = [time.perf_counter()], QTimer(interval=16)
    timer.timeout.connect(lambda: times.append(time.perf_counter()))
    timer.start()
    window.playback.begin()
    start()
    while not is_over():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    timer.stop()
    return 1000 * np.diff([*times, time.perf_counter()])


def while_busy():
    loads = {
        "500,000 Adam steps": {"optimizer": "adam", "epochs": 25_000},
        "5,000,000 steps": {"epochs": 250_000},
        "1,000,000 rows": {"samples": 1_000_000, "epochs": 20},
    }
    for what, changes in loads.items():
        with opened() as window:
            taken = gaps(
                window,
                lambda c=changes: window.change(**c),
                lambda: window.controller.is_current and window.controller.is_fix_search_over,
            )
        yield within(f"95% of frames, computing {what}", np.quantile(taken, 0.95), 33, "ms")
        yield within(f"Longest stall, computing {what}", taken.max(), 100, "ms")


def memory():
    code = "import gdviz; w = gdviz.show(block=False); w.wait(); w.seek(400); w.wait(); w.close()"
    yield within("Memory, the default window", megabytes(code), 250, "MB")
    longest = code.replace("block=False", "block=False, epochs=250_000, lr=0.05")
    yield within("Memory, the window with 5,000,000 steps", megabytes(longest), 1000, "MB")
