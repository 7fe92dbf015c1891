"""The values that a host takes and gives."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]

Arguments: TypeAlias = Any
"""A call's arguments: a dict, a Pydantic model, a dataclass, JSON text, or `None` for none."""

Format: TypeAlias = Literal["openai", "openai-responses", "anthropic", "gemini", "bedrock", "pi", "prompt"]
"""A provider's way of writing tools, calls and results."""


class Limits(TypedDict, total=False):
    """Limits for one call, written as in the `[limits]` of `toolcell.toml`, such as `{"timeout": "5s"}`."""

    fuel: int
    memory: int | str
    timeout: str
    input: int | str
    output: int | str
    file_bytes: int | str
    files_created: int
    open_files: int
    http_requests: int
    http_bytes: int | str
    sql_rows: int
    depth: int
    steps: int


@dataclass(slots=True)
class ToolSpec:
    """A tool as the model sees it. Nothing enforces its `hints`, such as `read_only`."""

    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None = None
    hints: dict[str, bool] = field(default_factory=dict)
    title: str | None = None


@dataclass(eq=False)
class ToolError(Exception):
    """Why a call failed, in words for the model. A Python tool raises one to fail in the same way.

    `kind` is a word such as `invalid_arguments`, `timeout` or `denied`. `retryable` says that the same call may
    succeed later and is safe to repeat, and `retry_after_ms` how much later.
    """

    message: str
    suggestion: str | None = None
    retryable: bool = False
    retry_after_ms: int | None = None
    kind: str = "tool_error"

    def __post_init__(self) -> None:
        super().__init__(self.message)


@dataclass(slots=True)
class Usage:
    """What a call used. One unit of fuel is about one instruction; `tokens` and `cost` are as the tool reports them."""

    wall_ms: float
    fuel: int
    peak_memory_bytes: int
    tokens: int | None = None
    cost: float | None = None


@dataclass(slots=True)
class Repair:
    """One thing that was mended in a call's arguments. `path` is a JSON pointer."""

    path: str
    message: str


class ToolResult:
    """The end of a call, good or bad."""

    __slots__ = ("_json",)

    def __init__(self, json: dict[str, Any]) -> None:
        self._json = json

    @property
    def tool(self) -> str:
        """The tool that was called."""
        return str(self._json["tool"])

    @property
    def call_id(self) -> str:
        """The `id` of the call's audit line."""
        return str(self._json["call_id"])

    @property
    def is_error(self) -> bool:
        """Whether the call failed."""
        return "error" in self._json

    @property
    def text(self) -> str:
        """The text blocks, joined by newlines. For an error, that is its message and suggestion."""
        return "\n".join([block["text"] for block in self._json["content"] if block["type"] == "text"])

    @property
    def content(self) -> list[dict[str, Any]]:
        """Every block: text, image, audio, resource or resource link."""
        return list(self._json["content"])

    @property
    def structured(self) -> Any:
        """The result as a value, or `None` if the tool gave only content."""
        return self._json.get("structured")

    @property
    def error(self) -> ToolError | None:
        """Why the call failed, if it did."""
        return ToolError(**self._json["error"]) if self.is_error else None

    @property
    def repairs(self) -> list[Repair]:
        """What was mended in the arguments."""
        return [Repair(**each) for each in self._json.get("repairs", ())]

    @property
    def usage(self) -> Usage:
        """What the call used."""
        return Usage(**self._json["usage"])

    def to_dict(self) -> dict[str, Any]:
        """The result as `toolcell call --json` and the HTTP API give it."""
        return dict(self._json)

    def __repr__(self) -> str:
        return f"ToolResult(tool={self.tool!r}, is_error={self.is_error}, text={self.text!r})"


@dataclass(slots=True)
class Violation:
    """One fault in a call's arguments. `path` is a JSON pointer, and is empty for the call as a whole."""

    path: str
    message: str


@dataclass(slots=True)
class ApprovalRequest:
    """A call that waits for approval, with its arguments exactly as the tool will get them.

    `nested` says that it comes from another tool, which has already started to run.
    """

    tool: str
    arguments: dict[str, Any]
    caller: str | None
    id: str | None
    nested: bool


Approver: TypeAlias = Callable[[ApprovalRequest], bool | str | Awaitable[bool | str]]
"""Decides on tools that have `approval = "ask"`. Only `True` approves; a string refuses, and is the reason."""

Picker: TypeAlias = Callable[[ToolResult], tuple[str, Arguments] | None]
AsyncPicker: TypeAlias = Callable[[ToolResult], Awaitable[tuple[str, Arguments] | None]]


class CallOptions(TypedDict, total=False):
    """The keywords of each method that runs tools."""

    caller: str | None
    """Whose permissions, rates and state apply. With none, the call is the operator's own."""
    limits: Limits | None
    """Replace the tool's usual ones."""
    approver: Approver | None
    """Replaces the host's."""
    secrets: Mapping[str, str] | None
    """The caller's own secrets, by the name that a component's `from_caller` gives. A configured one wins."""


@dataclass(slots=True)
class Chunk:
    """A piece of output, sent early."""

    text: str


@dataclass(slots=True)
class Progress:
    """How much is done."""

    done: float
    total: float | None = None
    message: str | None = None


@dataclass(slots=True)
class Log:
    """A tool's log line."""

    level: Literal["debug", "info", "warning", "error"]
    message: str


@dataclass(slots=True)
class Done:
    """The last event of every stream."""

    result: ToolResult


ToolEvent: TypeAlias = Chunk | Progress | Log | Done
"""One step of a streamed call."""


def event_from(json: dict[str, Any]) -> ToolEvent:
    kinds: dict[str, Callable[..., ToolEvent]] = {"chunk": Chunk, "progress": Progress, "log": Log}
    kind = json.pop("type")
    return Done(ToolResult(json["result"])) if kind == "done" else kinds[kind](**json)
