"""The imports of the contract, which exist only inside a component."""

import sys
from importlib import import_module
from typing import Any

from ._error import ToolError

HAS_HOST = sys.platform == "wasi"


def interface(name: str) -> Any:
    if not HAS_HOST:
        error = ToolError(f"`{name}` works only inside toolcell.", "Cover this path with `toolcell test`.")
        error.kind = "unavailable"
        raise error
    return import_module(f"wit_world.imports.{name}")


def ask(function: Any, *arguments: object) -> Any:
    """Calls a function of an interface. A failure is raised as a `ToolError`."""
    from componentize_py_types import Err

    try:
        return function(*arguments)
    except Err as refusal:
        failure = refusal.value
    raise from_failure(failure)


def from_failure(failure: Any) -> ToolError:
    error = ToolError(failure.error.message, failure.error.suggestion, retryable=failure.error.retryable)
    error.kind = failure.kind
    return error


# The bindings end the whole call at a value that WIT cannot hold, so these raise an ordinary exception first.


def text(value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    return value.encode().decode()


def optional_text(value: str | None) -> str | None:
    return None if value is None else text(value)


def unsigned(value: int, bits: int) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << bits:
        raise ValueError(f"expected a whole number from 0 to {(1 << bits) - 1}, not {value!r}")
    return value
