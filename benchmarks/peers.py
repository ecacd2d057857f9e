"""What gdviz is measured against: the NumPy loop and the Matplotlib script that one would write.

As a script, it draws that figure: python peers.py show|OUT.png|OUT.gif|OUT.mp4
"""

import sys

import numpy as np


def line_data(rows, features=1, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(1, 1, (rows, features)) / np.sqrt(features)
    return x, x @ random.normal(3, 1, features) - 1 + random.normal(0, 1, rows)


def numpy_loop(x, y, lr, batch_size, epochs, optimizer="sgd", record=True):
    """Gather a batch, update, then record the parameters and the loss on all rows."""
    random, rows = np.random.default_rng(0), len(y)
    design = np.column_stack([x, np.ones(rows)])
    size = rows if batch_size == "full" else batch_size
    theta = np.zeros(design.shape[1])
    m, s, t = np.zeros_like(theta), np.zeros_like(theta), 0
    path, loss = [theta], [y @ y / (2 * rows)]
    for _ in range(epochs):
        order = None if size == rows else random.permutation(rows)
        for first in range(0, rows, size):
            xs, ys = design, y
            if order is not None:
                batch = order[first : first + size]
                xs, ys = design[batch], y[batch]
            g = xs.T @ (xs @ theta - ys) / len(ys)
            t += 1
            if optimizer == "sgd":
                theta = theta - lr * g
            elif optimizer in ("momentum", "nesterov"):
                m = 0.9 * m + g
                theta = theta - lr * (m if optimizer == "momentum" else g + 0.9 * m)
            elif optimizer == "adam":
                m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g * g
                theta = theta - lr * (m / (1 - 0.9**t)) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
            else:
                s = s + g * g if optimizer == "adagrad" else 0.99 * s + 0.01 * g * g
                theta = theta - lr * g / (np.sqrt(s) + 1e-8)
            if record:
                path.append(theta)
                errors = design @ theta - y
                loss.append(errors @ errors / (2 * rows))
    return np.array(path if record else [theta]), np.array(loss)


def torch_loop(x, y, lr, batch_size, epochs):
    import torch

    xs, ys = torch.tensor(x), torch.tensor(y)[:, None]
    model = torch.nn.Linear(x.shape[1], 1, dtype=torch.float64)
    optimizer, record = torch.optim.SGD(model.parameters(), lr), []
    for _ in range(epochs):
        for batch in torch.randperm(len(y)).split(batch_size):
            optimizer.zero_grad()
            (torch.nn.functional.mse_loss(model(xs[batch]), ys[batch]) / 2).backward()
            optimizer.step()
            with torch.no_grad():
                loss = torch.nn.functional.mse_loss(model(xs), ys).item() / 2
                record.append((model.weight.clone(), model.bias.item(), loss))
    return record


class FourPlots:
    """Data and line, contours and path, loss, and parameters."""

    def __init__(self, figure, x, y, path, loss):
        (data, surface), (losses, parameters) = self.axes = figure.subplots(2, 2)
        self.ends = np.array([x.min(), x.max()])
        data.scatter(x, y, s=12)
        w, b = np.meshgrid(np.linspace(-1, 6, 60), np.linspace(-3, 3, 60))
        xx, x1, xy, y1, yy = (np.mean(v) for v in (x**2, x, x[:, 0] * y, y, y**2))
        cost = (w * w * xx + b * b + yy) / 2 + w * b * x1 - w * xy - b * y1
        surface.contourf(w, b, cost, 10)
        (self.line,), (self.trail,) = data.plot([], [], "C1"), surface.plot([], [], "C1")
        (self.curve,) = losses.semilogy(loss, label="all rows")
        self.lanes = parameters.plot(path, label=["w", "b"])
        labels = [("x", "y"), ("w", "b"), ("step", "loss"), ("step", "value")]
        titles = ("Data and fit", "Cost surface", "Loss", "Parameters")
        for axes, title, (across, up) in zip(self.axes.flat, titles, labels, strict=True):
            axes.set(title=title, xlabel=across, ylabel=up)
        losses.legend(loc="upper right")
        parameters.legend(loc="upper right")
        self.artists = [self.line, self.trail, self.curve, *self.lanes]
        self.show(path, loss, len(loss) - 1)

    def show(self, path, loss, step):
        steps = np.arange(step + 1)
        self.line.set_data(self.ends, path[step, 0] * self.ends + path[step, 1])
        self.trail.set_data(*path[: step + 1].T)
        self.curve.set_data(steps, loss[: step + 1])
        for lane, values in zip(self.lanes, path.T, strict=True):
            lane.set_data(steps, values[: step + 1])


def main(target):
    import matplotlib

    matplotlib.use("QtAgg" if target == "show" else "Agg")
    import matplotlib.pyplot as plt

    x, y = line_data(200)
    path, loss = numpy_loop(x, y, 0.05, 10, 20)
    size = {"show": (14, 8.6), ".png": (19.2, 10.8)}.get(target[-4:], (12.8, 7.2))
    figure = plt.figure(figsize=size, dpi=100)
    plots = FourPlots(figure, x, y, path, loss)
    if target == "show":
        import os

        figure.canvas.mpl_connect("draw_event", lambda _event: os._exit(0))
        plt.show()
    elif target.endswith(".png"):
        figure.savefig(target)
    else:
        from matplotlib.animation import FuncAnimation

        steps = np.linspace(0, len(loss) - 1, 120).astype(int)
        animation = FuncAnimation(figure, lambda step: plots.show(path, loss, step), steps)
        animation.save(target, writer="pillow" if target.endswith(".gif") else "ffmpeg", fps=20)


if __name__ == "__main__":
    main(sys.argv[1])
