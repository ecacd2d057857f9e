"""Pages that play, against Matplotlib's. As a script, it writes that one: python pages.py OUT.html"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import faster, python, side_by_side, within
from peers import FourPlots, line_data, numpy_loop

FRAMES = 76  # as many as each of 25 rates has
RATES = ",".join(f"{rate:.2g}" for rate in np.geomspace(0.001, 1, 25))


def jshtml(target):
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt
    from matplotlib.animation import FuncAnimation

    x, y = line_data(200)
    path, loss = numpy_loop(x, y, 0.05, 10, 20)
    figure = plt.figure(figsize=(12.8, 7.2), dpi=100)
    plots = FourPlots(figure, x, y, path, loss)
    steps = np.linspace(0, len(loss) - 1, FRAMES).astype(int)
    animation = FuncAnimation(figure, lambda step: plots.show(path, loss, step), steps)
    Path(target).write_text(animation.to_jshtml())


def pages():
    cases = [
        ("A page of one run, with all its 401 frames", (), 0.4),
        (f"A page of 25 rates, with up to {FRAMES} frames each", ("--slider", f"lr={RATES}"), 2.5),
    ]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.html"), Path(folder, "theirs.html")
        for what, options, megabytes in cases:
            times = side_by_side(
                lambda _i, options=options: python("-m", "gdviz", "export", "-o", ours, *options),
                lambda _i: python(__file__, theirs),
                2,
                1,
            )
            yield faster(what, *times, f"to_jshtml of one run in {FRAMES} frames", 1)
            yield within("Its size", ours.stat().st_size / 1e6, megabytes, "MB")


if __name__ == "__main__":
    jshtml(sys.argv[1])
