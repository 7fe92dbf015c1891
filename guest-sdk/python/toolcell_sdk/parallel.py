"""Calls other tools side by side: those in the component's `calls` grant."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._call import to_request
from ._error import ToolError
from ._host import from_failure, interface
from ._output import ToolOutput
from ._wire import from_wire

__all__ = ["call_all", "tools"]


def call_all(calls: Iterable[tuple[str, Mapping[str, object] | None]]) -> list[ToolOutput[Any] | ToolError]:
    """Runs each tool with its arguments, and gives the result or the error of each, in their order.

    A call that can change something runs alone, and the host caps how many of the others run at once.
    """
    parallel = interface("parallel")
    from componentize_py_types import Err

    # All of them first, so that a fault in one leaves none running.
    requests = [to_request(tool, arguments) for tool, arguments in calls]
    ids, outcomes = [], {}

    def collect() -> bool:
        if ended := parallel.next(None):
            outcomes[ended.id] = (from_failure if isinstance(ended.outcome, Err) else from_wire)(ended.outcome.value)
        return ended is not None

    for request in requests:
        while (started := parallel.start(request)) is None:
            collect()
        ids.append(started)
    while collect():
        pass
    return [outcomes[started] for started in ids]


def tools() -> list[str]:
    """The names of the tools that both the grant and the caller allow, sorted."""
    return list(interface("parallel").tools())
