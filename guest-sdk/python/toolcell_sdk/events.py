"""Tells whoever is waiting how a call is going. It needs no grant, and the model does not see it."""

from typing import Literal

from ._host import HAS_HOST, interface, optional_text, text

__all__ = ["chunk", "log", "progress"]


def chunk(piece: str) -> None:
    """Sends a piece of output early."""
    if HAS_HOST:
        interface("events").chunk(text(piece))


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Reports how much is done. `done` should rise with each report."""
    if HAS_HOST:
        interface("events").progress(float(done), None if total is None else float(total), optional_text(message))


def log(level: Literal["debug", "info", "warning", "error"], message: str) -> None:
    """Writes a line to the reader and to the operator's log."""
    if HAS_HOST:
        events = interface("events")
        events.log(events.Level[level.upper()], text(message))
