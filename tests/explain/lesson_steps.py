"""The built-in lessons' steps, by names such as "slope 2"."""

import gdviz
from gdviz.lessons import loading
from gdviz.lessons.lesson import Translated

STEPS = {
    f"{name} {i}": step
    for name, lesson in loading.built_in().items()
    for i, step in enumerate(lesson.steps, 1)
}


def texts(part):
    if isinstance(part, Translated):
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from texts(item)
    elif hasattr(type(part), "model_fields"):
        yield from texts(list(vars(part).values()))


def run_of(name, **changes):
    return gdviz.Run.of(STEPS[name].study().change(**changes).current)


def outcome(name):
    return run_of(name, **STEPS[name].question.then)


def solved(name):
    return run_of(name, **STEPS[name].task.solution)
