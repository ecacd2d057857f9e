"""An experiment as a short NumPy or PyTorch script, built from the engine's own rules."""

import ast
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill, indent

import numpy as np

from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.formula import KNOWN
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import LeastSquares
from gdviz.engine.rules import SCHEDULES
from gdviz.exporters.script_features import feature_lines, source_of
from gdviz.i18n import speaking
from gdviz.session.scene import Scene
from gdviz.teaching import wording

ROWS_AT_A_TIME = 5000
DIFFERENCE = """\
def gradient(theta{rows}):
    # A forward difference: nudge each parameter by dx in turn.
    nudged = [loss(theta + nudge{rows}) for nudge in {dx!r} * {lib}.eye(len(theta), dtype=theta.dtype)]
    return ({lib}.stack(nudged) - loss(theta{rows})) / {dx!r}
"""


def write_script(path: Path, scene: Scene, library: str) -> Iterator[float]:
    """Compared runs follow one another, and each prints its own parameters."""
    with path.open("w", encoding="utf-8") as file:
        file.write(
            '"""Gradient descent, as set up in gdviz. It prints the final parameters."""\n\n'
        )
        file.write("import json\n\nimport numpy as np\n")
        if library == "torch":
            file.write("import torch\n")
        last_data = None
        for done, run in enumerate(scene.runs):
            with speaking("en"):
                file.write(f"\n# {wording.caption(run.experiment)}\n")
            if isinstance(run.objective, LeastSquares) and run.experiment.data_key != last_data:
                last_data = run.experiment.data_key
                for text in _data(run, run.objective):
                    file.write(text)
                    yield done / len(scene.runs)
            file.write(_descent(run, library))
    yield 1.0


def _data(run: Run, objective: LeastSquares) -> Iterator[str]:
    s, data = run.settings, objective.data
    if s.dataset in GENERATED:
        draw = GENERATED[s.dataset].draw
        arguments = (
            f"{s.samples}, np.array({list(s.true_params)}), {s.x_mean}, {s.x_spread}, {s.noise}"
        )
        yield f"\n\n{source_of(draw)}\n\nx, y = {draw.__name__}(np.random.RandomState({s.seed}), {arguments})\n"
        return
    yield f"columns = {[*data.x_names, data.y_name]!r}\n"
    yield 'table = np.array("""\n'
    for first in range(0, data.rows, ROWS_AT_A_TIME):
        rows = np.column_stack(
            [data.x[first : first + ROWS_AT_A_TIME], data.y[first : first + ROWS_AT_A_TIME]]
        )
        width = 4 if rows.shape[1] == 2 and data.rows > 12 else 1  # short rows share a line
        texts = [" ".join(map(repr, row)) for row in rows.tolist()]
        yield "".join("    ".join(texts[i : i + width]) + "\n" for i in range(0, len(texts), width))
    yield '""".split(), dtype=float).reshape(-1, len(columns))\nx, y = table[:, :-1], table[:, -1]\n'


def _fit_loss(run: Run, lib: str) -> tuple[str, str]:
    y = "Y" if lib == "torch" else "y"
    halved, doubled = (" / 2", "") if run.settings.loss == "half-mse" else ("", "2 * ")
    errors = f"(theta, rows):\n    errors = X[rows] @ theta - {y}[rows]\n"
    loss = f"def loss{errors}    return (errors**2).mean(){halved}\n"
    gradient = f"def gradient{errors}    return {doubled}X[rows].T @ errors / len(rows)\n"
    to_torch = "X, Y = torch.tensor(X), torch.tensor(y)\n" if lib == "torch" else ""
    return f"{to_torch}\n\n{loss}", gradient


def _function_loss(function: Landscape, lib: str) -> tuple[str, str]:
    """Written from the checked tree, never from the user's text."""
    formula, slopes = function.formula, function.derivatives.code
    code = ast.unparse(formula.tree)
    words = {
        n.id
        for text in (code, *slopes)
        for n in ast.walk(ast.parse(text))
        if isinstance(n, ast.Name)
    }
    known = "".join(f"{name} = np.{name}\n" for name in ("pi", "e", "nan") if name in words)
    for name in (name for name in KNOWN if name in words):
        body = "(x >= 0) + 0 * x" if name == "step" else None
        if lib == "torch":  # its functions take no plain numbers
            body = body or f"torch.{name}(torch.as_tensor(x, dtype=torch.float64))"
        known += f"{name} = lambda x: {body}\n" if body else f"{name} = np.{name}\n"
    unpack = f"    {', '.join(formula.variables)} = theta{'[0]' if function.size == 1 else ''}\n"
    loss = f"{known}\n\ndef loss(theta):\n{unpack}    return {code}\n"
    return (
        loss,
        f"def gradient(theta):\n{unpack}    return np.array([{', '.join(slopes)}], dtype=float)\n",
    )


def _batches(run: Run) -> str:
    s, batches = run.settings, run.experiment.batches
    if batches.is_full:
        return "def batches():\n    while True:\n        yield np.arange(len(y))\n"
    order, setup = "np.arange(len(y))", ""
    if s.shuffle:
        setup = f"    random = np.random.PCG64({s.seed})\n"
        order = 'np.argsort(random.random_raw(len(y)) >> len(y).bit_length(), kind="stable")'
    return (
        f"def batches():\n{setup}    while True:  # each pass is an epoch\n        order = {order}\n"
        f"        for first in range(0, len(y), {batches.size}):\n"
        f"            yield order[first : first + {batches.size}]\n"
    )


def _descent(run: Run, library: str) -> str:
    s, objective, optimizer = run.settings, run.objective, run.experiment.optimizer
    lib = "torch" if library == "torch" else "np"
    undo: list[str] = []
    rows = ""
    if isinstance(objective, LeastSquares):
        lines, undo = feature_lines(run)
        loss, gradient = _fit_loss(run, lib)
        parts, rows = ["\n" + "\n".join(lines) + "\n" + loss, _batches(run)], ", rows"
    else:
        loss, gradient = _function_loss(objective, lib)
        parts = [loss]
    decays = s.schedule != "constant"
    by_difference = s.gradient == "finite-difference"
    if by_difference or lib == "np":
        parts.append(DIFFERENCE.format(rows=rows, dx=s.dx, lib=lib) if by_difference else gradient)
    start = fill(repr(run.path[0].tolist()), 90, subsequent_indent="    ", break_on_hyphens=False)
    setup, rate = [f"lr, beta = {s.lr!r}, {s.momentum!r}"], "lr"
    if decays:
        setup.append(f"decay = {s.decay!r}")
        rate = f"{s.schedule}(lr, decay, t)"
        parts.append(source_of(SCHEDULES[s.schedule].rate))
    if lib == "np":
        parts.append(source_of(optimizer.update))
        setup += [
            f"theta = np.array({start})",
            f"state = [theta{', np.zeros_like(theta)' * len(optimizer.memory)}]",
        ]
        body = [
            f"g = {'-' if s.maximize else ''}gradient(theta{rows})",
            f"state = {optimizer.update.__name__}(state, g, {rate}, t + 1, beta)",
            "theta = state[0]",
        ]
    else:
        setup += [
            f"theta = torch.tensor({start}, dtype=torch.float64, requires_grad=True)",
            f"optimizer = torch.optim.{optimizer.torch}{', maximize=True' if s.maximize else ''})",
        ]
        body = [f'optimizer.param_groups[0]["lr"] = {rate}'] if decays else []
        backward = ["optimizer.zero_grad()", f"loss(theta{rows}).backward()"]
        body += [f"theta.grad = gradient(theta.detach(){rows})"] if by_difference else backward
        body.append("optimizer.step()")
        undo = ["theta = theta.detach().numpy()", *undo]
    loop = (
        f"for t, rows in zip(range({run.steps}), batches()):"
        if rows
        else f"for t in range({run.steps}):"
    )
    ending = [
        *setup,
        loop,
        indent("\n".join(body), "    "),
        "",
        *undo,
        "print(json.dumps(theta.tolist()))\n",
    ]
    return "\n\n".join([*parts, "\n".join(ending)])
