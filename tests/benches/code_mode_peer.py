"""FastMCP's code mode on stdio, with the tools that many_tools.py gives toolcell. Its argument is the file of rows."""

import json
import sys
from pathlib import Path
from typing import Any

from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode

server = FastMCP("peer", transforms=[CodeMode()])


# With no output schema, a string reaches the script as it is. Being async spares each tool a change of thread.
@server.tool(output_schema=None)
async def echo(text: str) -> str:
    return text


@server.tool(output_schema=None)
async def load_text() -> str:
    return Path(sys.argv[1]).read_text()


@server.tool
async def load_json() -> dict[str, Any]:
    rows: dict[str, Any] = json.loads(Path(sys.argv[1]).read_text())
    return rows


server.run(show_banner=False, log_level="ERROR")
