"""Tools that call tools."""

from collections.abc import Mapping
from typing import Any

from ._dump import to_json
from ._host import ask, interface, text
from ._output import ToolOutput
from ._wire import from_wire


def call(tool: str, arguments: Mapping[str, object] | None = None) -> ToolOutput[Any]:
    """Runs a tool in the component's `calls` grant, as the original caller and on this call's deadline and fuel.

    The result's `value` is the structured value, or else the text. A tool may return the result as its own. When the
    other tool fails or is refused, this raises a `ToolError` with its message and its `kind`.
    """
    invoke = interface("calls").invoke
    return from_wire(ask(invoke, to_request(tool, arguments)))


def to_request(tool: str, arguments: Mapping[str, object] | None) -> Any:
    return interface("toolcell_tool_types").Call(text(tool), text(to_json(arguments or {})), None)
