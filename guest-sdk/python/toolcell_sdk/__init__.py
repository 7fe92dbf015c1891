'''Write toolcell tools in Python. A function is the tool, and its type hints and docstring are what the model sees.

from toolcell_sdk import tool

@tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two whole numbers."""
    return a + b
'''

from . import events, parallel, sql, state
from ._call import call
from ._context import Context
from ._error import ToolError
from ._output import Audio, File, Image, Link, ToolOutput
from ._tool import tool

__all__ = [
    "Audio",
    "Context",
    "File",
    "Image",
    "Link",
    "ToolError",
    "ToolOutput",
    "call",
    "events",
    "parallel",
    "sql",
    "state",
    "tool",
]
