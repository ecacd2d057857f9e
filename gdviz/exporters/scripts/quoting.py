"""The engine's own code, as a script quotes it."""

import ast
import inspect
from collections.abc import Callable, Collection, Sequence
from textwrap import dedent, indent
from typing import Any


def source_of(function: Callable[..., Any], name: str = "") -> str:
    """A function or a method without its decorators and type annotations, and maybe renamed."""
    source = dedent(inspect.getsource(function))
    tree = ast.parse(source).body[0]
    assert isinstance(tree, ast.FunctionDef)
    header = f"def {name or tree.name}({', '.join(argument.arg for argument in tree.args.args)}):\n"
    return header + "".join(source.splitlines(keepends=True)[tree.body[0].lineno - 1 :])


def class_source(kind: type, methods: Collection[str], attributes: Sequence[str] = ()) -> str:
    """A class with the first line of its docstring, these lines, and those of the methods that it has."""
    members = [f'"""{kind.__doc__.splitlines()[0]}"""\n'] if kind.__doc__ else []
    members += attributes
    members += [source_of(getattr(kind, name)) for name in methods if hasattr(kind, name)]
    return f"class {kind.__name__}:\n" + indent("\n".join(members), "    ")


def with_helpers(*functions: Callable[..., Any]) -> str:
    """The functions, after those of their own module that they call."""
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
    """These values by the names of the function's last arguments, which are its constants."""
    names = list(inspect.signature(function).parameters)
    return dict(zip(names[len(names) - len(values) :], values, strict=True))


def as_keywords(arguments: dict[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in arguments.items())
