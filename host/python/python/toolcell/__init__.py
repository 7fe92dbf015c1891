"""A sandboxed WebAssembly tool host for language models.

    host = toolcell.Host(tools="tools", config="toolcell.toml")
    print(host.call("get_weather", {"location": "Paris"}).text)

A call always ends in a `ToolResult`: a bad argument, a crash or a refusal sets its `is_error`, and is not raised.
"""

from ._functions import Function
from ._host import Host, HostOptions, ServeOptions
from ._toolcell import ConfigError, __version__
from ._types import (
    ApprovalRequest,
    Approver,
    CallOptions,
    Chunk,
    Done,
    Format,
    Limits,
    Log,
    Progress,
    Repair,
    ToolError,
    ToolEvent,
    ToolResult,
    ToolSpec,
    Usage,
    Violation,
)

__all__ = [
    "ApprovalRequest",
    "Approver",
    "CallOptions",
    "Chunk",
    "ConfigError",
    "Done",
    "Format",
    "Function",
    "Host",
    "HostOptions",
    "Limits",
    "Log",
    "Progress",
    "Repair",
    "ServeOptions",
    "ToolError",
    "ToolEvent",
    "ToolResult",
    "ToolSpec",
    "Usage",
    "Violation",
    "__version__",
]
