"""Copies the source of the engine's own functions and classes into an exported script."""

import ast
import inspect
import re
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
    the class has, with the methods that they call. What those use from their module comes first.
    """
    members = [f'"""{kind.__doc__.splitlines()[0]}"""\n'] if kind.__doc__ else []
    members += attributes
    functions, waiting = [], list(methods)
    while waiting:
        function = getattr(kind, waiting.pop(0), None)
        if function and function not in functions:
            functions.append(function)
            waiting += re.findall(r"self\.(\w+)\(", source_of(function))
    members += map(source_of, functions)
    return f"{helpers_of(functions)}class {kind.__name__}:\n" + indent("\n".join(members), "    ")


def with_helpers(*functions: Callable[..., Any]) -> str:
    """The source of the functions, after the numbers and functions of their module that they use."""
    return helpers_of(functions) + "\n\n".join(map(source_of, dict.fromkeys(functions)))


def helpers_of(functions: Collection[Callable[..., Any]]) -> str:
    """The source of the numbers and other functions of their own module that these functions use."""
    found: dict[str, str] = {}

    def add_for(function: Callable[..., Any]) -> None:
        for name in function.__code__.co_names:
            used = function.__globals__.get(name)
            is_helper = inspect.isfunction(used) and used.__module__ == function.__module__
            if isinstance(used, int | float):
                found[name] = f"{name} = {used!r}\n"
            elif is_helper and used and name not in found and used not in functions:
                found[name] = source_of(used)
                add_for(used)

    for function in functions:
        add_for(function)
    return "".join(f"{source}\n\n" for source in found.values())


def last_arguments(function: Callable[..., Any], values: list[Any]) -> dict[str, Any]:
    """Name these values after the function's last arguments, which are its constants."""
    names = list(inspect.signature(function).parameters)
    return dict(zip(names[len(names) - len(values) :], values, strict=True))


def as_keywords(arguments: dict[str, Any]) -> str:
    """The arguments as text to append to a call, such as ", beta=0.9, eps=1e-08"."""
    return "".join(f", {name}={value!r}" for name, value in arguments.items())
