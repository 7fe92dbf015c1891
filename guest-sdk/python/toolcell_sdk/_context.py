"""Events, under the names that FastMCP gives them."""

from . import events


class Context:
    """A parameter of this type is hidden from the model, and reports how the call is going."""

    async def report_progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        events.progress(progress, total, message)

    async def debug(self, message: str) -> None:
        events.log("debug", message)

    async def info(self, message: str) -> None:
        events.log("info", message)

    async def warning(self, message: str) -> None:
        events.log("warning", message)

    async def error(self, message: str) -> None:
        events.log("error", message)
