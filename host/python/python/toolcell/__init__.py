"""A sandboxed WebAssembly tool host for language models.

    host = toolcell.Host(tools="tools", config="toolcell.toml")
    print(host.call("get_weather", {"location": "Paris"}).text)

A call always ends in a `Result`: a bad argument, a crash or a refusal is a result with `is_error`, not an exception.
"""

from ._functions import Function
from ._host import Host
from ._toolcell import ConfigError, __version__
from ._types import (
    ApprovalRequest,
    Approver,
    CallOptions,
    Chunk,
    Done,
    Event,
    Format,
    HostOptions,
    Limits,
    Log,
    Progress,
    Result,
    ToolError,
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
    "Event",
    "Format",
    "Function",
    "Host",
    "HostOptions",
    "Limits",
    "Log",
    "Progress",
    "Result",
    "ToolError",
    "ToolSpec",
    "Usage",
    "Violation",
    "__version__",
]
