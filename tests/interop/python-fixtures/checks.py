"""Tools that let one guest, which is slow to build, serve many tests."""

import ast
import asyncio
import inspect
import time
import uuid
from typing import Any

from toolcell_sdk import tool

STARTED = [time.time(), str(uuid.uuid4())]


@tool
def evaluate(code: str) -> Any:
    """Run Python code, and give what it leaves in `result`."""
    scope: dict[str, Any] = {"__name__": __name__}
    pending = eval(compile(code, "<code>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope)
    if inspect.iscoroutine(pending):
        asyncio.run(pending)
    return scope["result"]


@tool
async def assignee(ticket: dict[str, str]) -> str:
    """Give the person that a ticket is assigned to."""
    return ticket["assignee"]
