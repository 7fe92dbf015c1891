"""A support desk's server, as FastMCP's users write one. The tests port it to toolcell."""

import io
import os
import struct
import zlib
from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import httpx
import openpyxl
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.types import Image
from pydantic import BaseModel, Field, field_validator

mcp = FastMCP("desk")

API = os.environ["DESK_URL"]
REPORTS = os.environ.get("DESK_REPORTS", "/nowhere")


class Ticket(BaseModel):
    id: int
    title: str
    opened: datetime
    tags: list[str] = []


class Draft(BaseModel):
    title: str = Field(min_length=3, description="What is wrong, in one line.")
    priority: Literal["low", "high"] = "low"

    @field_validator("title")
    @classmethod
    def tidy(cls, title: str) -> str:
        return " ".join(title.split())


@mcp.tool
def get_ticket(id: Annotated[int, Field(ge=1)]) -> Ticket:
    """Fetch one support ticket.

    Args:
        id: The ticket's number.
    """
    response = httpx.get(f"{API}/tickets/{id}")
    if response.status_code == 404:
        raise ToolError(f"There is no ticket {id}.")
    return Ticket.model_validate(response.json())


@mcp.tool
async def open_ticket(draft: Draft, ctx: Context) -> dict[str, str]:
    """Open a support ticket."""
    await ctx.report_progress(1, 2)
    async with httpx.AsyncClient(base_url=API) as client:
        response = await client.post("/echo", json=draft.model_dump())
    return {"sent": response.raise_for_status().json()["body"]}


@mcp.tool
def local_time(moment: datetime, zone: str = "Europe/Paris") -> str:
    """Give a moment as the clocks of a time zone show it.

    Args:
        moment: The moment, with its offset.
        zone: An IANA name.
    """
    return moment.astimezone(ZoneInfo(zone)).strftime("%A %d %B %Y, %H:%M %Z")


@mcp.tool
def total_hours(name: str) -> dict[str, float]:
    """Add up each person's hours in a spreadsheet."""
    totals: dict[str, float] = {}
    for person, hours in openpyxl.load_workbook(f"{REPORTS}/{name}").active.iter_rows(min_row=2, values_only=True):
        totals[person] = totals.get(person, 0) + hours
    return totals


@mcp.tool
def draw_load(counts: list[int]) -> Image:
    """Draw the number of tickets on each day, as shades of grey."""
    png = io.BytesIO(b"\x89PNG\r\n\x1a\n")
    png.seek(0, io.SEEK_END)
    header, pixels = struct.pack(">2I5B", len(counts), 1, 8, 0, 0, 0, 0), zlib.compress(bytes([0, *counts]), 0)
    for kind, data in [(b"IHDR", header), (b"IDAT", pixels), (b"IEND", b"")]:
        png.write(struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data)))
    return Image(data=png.getvalue(), format="png")


if __name__ == "__main__":
    mcp.run()
