"""A fault in an event handler is reported like any other."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

Arguments = ParamSpec("Arguments")


def reporting(handler: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Qt shows and resizes many widgets in one call. An exception left pending there can crash it."""

    @wraps(handler)
    def handle(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        try:
            handler(*arguments, **named)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    return handle
