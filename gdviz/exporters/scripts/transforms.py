"""Writes the part of an exported script that wraps each batch's loss in the run's transforms.

The wrappers are copied from engine/transforms.py.
"""

import re
from dataclasses import dataclass, field

from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.steps import standard_normal
from gdviz.exporters.scripts.quoting import as_keywords, class_source, source_of

FULL_HESSIAN = """\
def full_hessian(theta):
    # From all the rows, as if each curved as much as they do on average.
    loss, scores = Loss(np.arange(len(y))), X @ theta
    slopes, total = row_loss.slope(scores, y), row_loss.value(scores, y, np).sum()
    average = slopes @ slopes / (2 * total) if total else 1
    return loss.weight * average * X.T @ X{ridge}
"""
FULL_HESSIAN_OF_SEVERAL_OUTPUTS = """\
def full_hessian(theta):
    # From all the rows, as if each curved as much as they do on average.
    loss, scores = Loss(np.arange(len(y))), X @ theta[places].T
    slopes, total = row_loss.slope(scores, y), row_loss.value(scores, y, np).sum()
    average = slopes.T @ slopes / (2 * total) if total else np.eye(len(places))
    return loss.weight * np.kron(average, X.T @ X)[np.ix_(order, order)]{ridge}
"""


@dataclass
class TransformCode:
    """The code that an experiment's transforms add to its script."""

    needs: set[str]  # the methods that are called on the loss inside them
    definitions: list[str] = field(default_factory=list)
    step: list[str] = field(default_factory=list)  # these lines wrap the variable `loss`


def transform_code(run: Run, needs: set[str], all_rows: str) -> TransformCode:
    """The code for the run's transforms, with only the methods that will be called.

    `needs` names the methods that the rule calls on the loss. `all_rows` is the expression for the
    loss on all the rows.
    """
    code, transforms = TransformCode(set(needs)), run.experiment.without_autograd().transforms
    # From the outermost wrapper inwards, since each decides what is called on the loss inside it.
    for transform in reversed(transforms):
        wrapper = transform.kind.wrapper
        source = class_source(wrapper, ["__init__", *sorted(code.needs), "__getattr__"])
        code.needs -= set(vars(wrapper))
        code.needs |= set(re.findall(r"loss\.(\w+)", source))
        code.definitions.insert(0, source)
    for transform in transforms:
        name, settings = transform.kind.wrapper.__name__, as_keywords(dict(transform.settings))
        inputs = [
            f", {each}={_input_code(each, run, code, all_rows)}" for each in transform.kind.inputs
        ]
        code.step.append(f"loss = {name}(loss{settings}{''.join(inputs)})")
        if transform.kind.measures_gradient:
            all_rows = f"{name}({all_rows}{settings})"
    return code


def _input_code(name: str, run: Run, code: TransformCode, all_rows: str) -> str:
    """The expression for one of declarations.STEP_INPUTS. What it needs is added to `code`."""
    s, experiment = run.settings, run.experiment
    at_snapshots = f"if t % {experiment.svrg_interval} == 0:\n    "
    match name:
        case "normal":
            draw = f"standard_normal({s.seed}, {experiment.size}, 0, {max(run.steps, 1)})"
            code.definitions += [source_of(standard_normal), f"normal = {draw}\n"]
            return "normal[t]"
        case "share":
            is_summed = experiment.has_rows and experiment.fit.choice.is_summed
            return "len(rows) / len(y)" if is_summed else "1"
        case "snapshot":
            code.step.append(f"{at_snapshots}snapshot = theta")
        case "full_gradient":
            code.step.append(f"{at_snapshots}full_gradient = {all_rows}.gradient(theta)")
        case "full_hessian":
            ridge = " + np.diag(np.asarray(loss.l2))" if s.l2 else ""
            has_several = experiment.layout.outputs > 1
            definition = FULL_HESSIAN_OF_SEVERAL_OUTPUTS if has_several else FULL_HESSIAN
            code.definitions.append(definition.format(ridge=ridge))
        case "free_shifts":
            shifts = experiment.fit.summarised.free_shifts.tolist()
            code.definitions.append(
                f"free_shifts = np.reshape({shifts}, (-1, {experiment.size}))\n"
            )
    return name
