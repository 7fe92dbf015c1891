"""Shows a unit test what the model sees of a tool, and what it gets, without a build."""

from collections.abc import Callable
from typing import Any

from ._output import ToolOutput
from ._tool import TOOLS, Spec, Tool

__all__ = ["Spec", "call", "spec"]


def spec(function: Callable[..., Any]) -> Spec:
    """The name, description, schemas and hints of a function that is marked `@tool`."""
    return _find(function).spec()


def call(function: Callable[..., Any], arguments: dict[str, Any]) -> ToolOutput[Any]:
    """Calls it with arguments in JSON's types, and gives its value in them. What it raises is raised."""
    return _find(function).call(arguments)


def _find(function: Callable[..., Any]) -> Tool:
    for tool in TOOLS:
        if tool.function == function:
            return tool
    raise ValueError(f"{function!r} is not marked @tool")
