"""Copies the source of the engine's own functions and classes into an exported script."""

import ast
import inspect
from collections.abc import Callable, Collection, Sequence
from textwrap import dedent, indent
from typing import Any


def source_of(function: Callable[..., Any], name: str = "") -> str:
    """The source of a function or a method, without its decorators and type annotations.

    If `name` is given, the function is renamed. Default values of its arguments are dropped.
    """
    source = dedent(inspect.getsource(function))
    tree = ast.parse(source).body[0]
    assert isinstance(tree, ast.FunctionDef)
    header = f"def {name or tree.name}({', '.join(argument.arg for argument in tree.args.args)}):\n"
    return header + "".join(source.splitlines(keepends=True)[tree.body[0].lineno - 1 :])


def class_source(kind: type, methods: Collection[str], attributes: Sequence[str] = ()) -> str:
    """The source of a class, cut down to what a script needs.

    It has the first line of the docstring, the lines in `attributes`, and whichever of `methods`
    the class has.
    """
    members = [f'"""{kind.__doc__.splitlines()[0]}"""\n'] if kind.__doc__ else []
    members += attributes
    members += [source_of(getattr(kind, name)) for name in methods if hasattr(kind, name)]
    return f"class {kind.__name__}:\n" + indent("\n".join(members), "    ")


def with_helpers(*functions: Callable[..., Any]) -> str:
    """The source of the functions, each after the functions of its own module that it calls."""
    found: dict[Callable[..., Any], None] = {}

    def add(function: Callable[..., Any]) -> None:
        for name in function.__code__.co_names:
            helper = function.__globals__.get(name)
            if not inspect.isfunction(helper) or helper in found:
                continue
            if helper.__module__ == function.__module__:
                add(helper)
        found[function] = None

    for function in functions:
        add(function)
    return "\n\n".join(map(source_of, found))


def last_arguments(function: Callable[..., Any], values: list[Any]) -> dict[str, Any]:
    """Name these values after the function's last arguments, which are its constants."""
    names = list(inspect.signature(function).parameters)
    return dict(zip(names[len(names) - len(values) :], values, strict=True))


def as_keywords(arguments: dict[str, Any]) -> str:
    """The arguments as text to append to a call, such as ", beta=0.9, eps=1e-08"."""
    return "".join(f", {name}={value!r}" for name, value in arguments.items())
