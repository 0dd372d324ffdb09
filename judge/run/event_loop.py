"""Helps to offer a function both to ordinary code and to a caller's event loop."""

import inspect
from collections.abc import Callable
from typing import Any


def document_as_async(twin: Callable[..., Any], function: Callable[..., Any]) -> None:
    """Give a function's async twin the same account of its arguments, result and errors."""
    rest = (inspect.getdoc(function) or "").partition("Args:")
    opening = f"Do what `{function.__name__}` does, in the caller's event loop."
    twin.__doc__ = f"{opening}\n\n{''.join(rest[1:])}"
