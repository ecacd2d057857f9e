"""Writes an exported script: its data, its batches and its loop of steps."""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill, indent
from typing import NamedTuple

import numpy as np

from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.experiment.run import Run
from gdviz.engine.schedules import SCHEDULES, changed_rate, warm_up
from gdviz.explain import wording
from gdviz.exporters.scripts.features import feature_lines
from gdviz.exporters.scripts.losses import loss_code
from gdviz.exporters.scripts.quoting import (
    as_keywords,
    helpers_of,
    last_arguments,
    source_of,
    with_helpers,
)
from gdviz.exporters.scripts.transforms import transform_code
from gdviz.i18n import using_language
from gdviz.session.scene import Scene

ROWS_AT_A_TIME = 5000  # how many rows of data are written between two reports of progress
IN_NUMPY = """\
class InNumPy:
    # The loss for code that works on NumPy's arrays. Its slopes still come from autograd.
    def __init__(self, loss):
        self.loss, self.l1 = loss, np.asarray(getattr(loss, "l1", 0))

    def __getattr__(self, name):
        return lambda theta: getattr(self.loss, name)(torch.tensor(theta)).numpy()
"""


def write_script(path: Path, scene: Scene, library: str) -> Iterator[float]:
    """Write a script for the scene's runs in "numpy" or "torch", and yield the share done.

    Compared runs follow one another, and each prints its own parameters.
    """
    with path.open("w", encoding="utf-8") as file:
        file.write(
            '"""Gradient descent, as set up in gdviz. It prints the final parameters."""\n\n'
        )
        file.write("import json\n\nimport numpy as np\n")
        if library == "torch":
            file.write("import torch\n")
        last_data = None
        for done, run in enumerate(scene.runs):
            with using_language("en"):
                file.write(f"\n# {wording.caption(run.experiment)}\n")
            if run.objective.fit and run.objective.fit.split is not last_data:
                last_data = run.objective.fit.split
                for text in _data_code(run):
                    file.write(text)
                    yield done / len(scene.runs)
                file.write(_training_rows_code(run))
            file.write(_descent_code(run, library))
    yield 1.0


def _data_code(run: Run) -> Iterator[str]:
    """Yield the code that defines x and y, in pieces: a call that draws them, or their table."""
    s, data = run.settings, run.experiment.data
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
        part = slice(first, first + ROWS_AT_A_TIME)
        rows = np.column_stack([data.x[part], data.y[part]])
        width = 4 if rows.shape[1] == 2 and data.rows > 12 else 1  # short rows share a line
        texts = [" ".join(map(repr, row)) for row in rows.tolist()]
        yield "".join("    ".join(texts[i : i + width]) + "\n" for i in range(0, len(texts), width))
    yield '""".split(), dtype=float).reshape(-1, len(columns))\nx, y = table[:, :-1], table[:, -1]\n'


def _training_rows_code(run: Run) -> str:
    """The code that numbers the classes from 0 and drops held-out rows, where either applies."""
    experiment, s, lines = run.experiment, run.settings, []
    if experiment.layout.outputs > 1:
        lines.append(f"classes = {list(experiment.data.multiclass_labels)!r}")
        if experiment.data.y_labels != experiment.data.multiclass_labels:  # y is not numbered yet
            lines.append("y = np.searchsorted(np.unique(y), y)  # the number of each row's class")
    elif experiment.has_classes and not set(experiment.data.y_values) <= {0, 1}:
        one = "y == y.max()" if len(experiment.data.y_values) == 2 else "y > 0"
        lines.append(f"y = ({one}).astype(float)")
    if held := experiment.held_rows:
        keys = f"np.random.RandomState([{s.seed}, 2]).random_sample(len(y))"
        order = f'np.argsort({keys}, kind="stable")' if s.shuffle else "np.arange(len(y))"
        lines += [
            f"kept = np.sort({order}[:-{held}])  # the rest is held out",
            "x, y = x[kept], y[kept]",
        ]
    return "".join(f"{line}\n" for line in lines)


def _batches_code(run: Run) -> str:
    """The code of a generator that yields each batch's row indices, in gdviz's own order."""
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


def _descent_code(run: Run, library: str) -> str:
    """The code of one run, from preparing its features to printing its final parameters."""
    s, has_rows = run.settings, run.experiment.has_rows
    parts: list[str] = []
    undo: list[str] = []
    loss, loop = "Loss()", f"for t in range({run.steps}):"
    if has_rows:
        lines, undo = feature_lines(run)
        parts += ["\n" + "\n".join(lines) + "\n", _batches_code(run)]
        loss, loop = "Loss(rows)", f"for t, rows in zip(range({run.steps}), batches()):"
    rate = _rate_code(run, parts)
    is_in_torch_optim = library == "torch" and run.experiment.optimizer.torch
    write = _loop_with_torch_optim if is_in_torch_optim else _loop_with_own_rule
    code = write(run, "torch" if library == "torch" else "np", loss, rate)
    ending = [f"lr = {s.lr!r}", *code.setup, loop, indent("\n".join(code.step), "    "), ""]
    ending += [*code.result, *undo, "print(json.dumps(theta.tolist()))\n"]
    return "\n\n".join([*parts, *code.definitions, "\n".join(ending)])


def _rate_code(run: Run, parts: list[str]) -> str:
    """The expression for a step's rate. The functions that it needs are added to the parts."""
    s, rate = run.settings, "lr"
    if s.rate_from:
        parts.append(source_of(changed_rate))
        rate = f"changed_rate(lr, t, {list(s.rate_from)})"
    if s.schedule != "constant":
        schedule = SCHEDULES[s.schedule].rate
        parts.append(helpers_of([schedule]) + source_of(schedule, "scheduled"))
        constants = last_arguments(schedule, [*s.constants("schedule").values()])
        rate = f"scheduled({rate}, t{as_keywords(constants)})"
    if s.warmup:
        parts.append(source_of(warm_up))
        rate += f" * warm_up(t, {s.warmup})"
    return rate


class _Loop(NamedTuple):
    """The code of a descent, in the parts that go before, inside and after its loop."""

    definitions: list[str]
    setup: list[str]
    step: list[str]
    result: list[str]  # the lines that leave the last parameters in `theta`, as an array


def _start_code(run: Run) -> str:
    """The starting parameters as a Python list, wrapped over lines."""
    return fill(repr(run.path[0].tolist()), 90, subsequent_indent="    ", break_on_hyphens=False)


def _transformed_loss(
    run: Run, lib: str, loss: str, needs: set[str]
) -> tuple[list[str], list[str]]:
    """The definitions behind a step's loss, and the lines that assign it to `loss`.

    That loss has the run's transforms applied, and takes NumPy arrays even in a PyTorch script.
    """
    loss = f"InNumPy({loss})" if lib == "torch" else loss
    transforms = transform_code(run, needs, loss.replace("rows", "np.arange(len(y))"))
    definitions = [loss_code(run, lib, transforms.needs), *([IN_NUMPY] if lib == "torch" else [])]
    return [*definitions, *transforms.definitions], [f"loss = {loss}", *transforms.step]


def _loop_with_own_rule(run: Run, lib: str, loss: str, rate: str) -> _Loop:
    """A loop that calls gdviz's own rule, whose source is copied into the script.

    `loss` and `rate` are the expressions for a step's loss and learning rate.
    """
    optimizer, values = run.experiment.optimizer, [*run.experiment.rule.values]
    functions, setup = [optimizer.step], [f"theta = np.array({_start_code(run)})"]
    if optimizer.search:
        search = values.pop()
        functions.append(search.kind.find)
        constants = as_keywords(last_arguments(search.kind.find, [*search.values]))
        setup += [
            "Stuck = ArithmeticError",
            f"search = lambda *ray: {search.kind.find.__name__}(*ray{constants})",
        ]
    memory = ["np.zeros_like(theta)"] * len(optimizer.memory)
    if optimizer.first_memory:
        functions.append(optimizer.first_memory)
        memory = [f"*{optimizer.first_memory.__name__}(theta)"]
    code = with_helpers(*functions)
    needs = set(re.findall(r"loss\.(\w+)", code))
    definitions, step = _transformed_loss(run, lib, loss, needs)
    rule = optimizer.step.__name__
    constants = (
        ", search" if optimizer.search else as_keywords(last_arguments(optimizer.step, values))
    )
    return _Loop(
        [*definitions, code],
        [*setup, f"state = [{', '.join(['theta', *memory])}]"],
        [*step, f"state = {rule}(state, loss, {rate}, t + 1{constants})", "theta = state[0]"],
        [],
    )


def _loop_with_torch_optim(run: Run, lib: str, loss: str, rate: str) -> _Loop:
    """A loop that calls the matching optimiser of torch.optim.

    `loss` and `rate` are the expressions for a step's loss and learning rate.
    """
    optimizer, transforms = run.experiment.optimizer, run.experiment.without_autograd().transforms
    constants = last_arguments(optimizer.step, [*run.experiment.rule.values])
    name, _bracket, arguments = optimizer.torch.removesuffix(")").partition("(")
    setup = [f"{constant} = {value!r}" for constant, value in constants.items()]
    step = [] if rate == "lr" else [f'optimizer.param_groups[0]["lr"] = float({rate})']
    if all(transform.kind.is_ascent for transform in transforms):
        definitions = [loss_code(run, lib, set())]
        options = "maximize=True" if transforms else ""
        step += ["optimizer.zero_grad()", f"{loss}.value(params).backward()"]
    else:  # transforms are NumPy code, so the optimiser is handed the gradient that they give
        definitions, wrapping = _transformed_loss(run, lib, loss, {"gradient"})
        options = ""
        step += [
            "theta = params.detach().numpy().copy()",
            *wrapping,
            "params.grad = torch.tensor(loss.gradient(theta))",
        ]
    arguments = ", ".join(filter(None, ["[params]", "lr", arguments, options]))
    setup += [
        f"params = torch.tensor({_start_code(run)}, dtype=torch.float64, requires_grad=True)",
        f"optimizer = torch.optim.{name}({arguments})",
    ]
    result = ["theta = params.detach().numpy()"]
    return _Loop(definitions, setup, [*step, "optimizer.step()"], result)
