"""Results that are more than a value."""

import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from ._dump import to_json, to_plain

T = TypeVar("T")

# Python's own table lacks these in some versions, and a component has no system table.
MIME_TYPES = {
    "md": "text/markdown",
    "ogg": "audio/ogg",
    "wav": "audio/wav",
    "webp": "image/webp",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Media:
    """Bytes of some type. It is no dataclass, so that one inside a value is refused and not taken apart."""

    _usual_format = "bin"

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        data: bytes | None = None,
        format: str | None = None,
        *,
        mime_type: str | None = None,
    ) -> None:
        """Takes the file at `path`, or `data`. Its type is `mime_type`, or that of a `format` such as `png`."""
        if path is not None and data is None and not isinstance(path, bytes):
            self.data = Path(path).read_bytes()
        elif data is not None and path is None:
            self.data = bytes(memoryview(data))
        else:
            raise TypeError(f"{type(self).__name__} takes either a path or data=…")
        format = (format or Path(path or "").suffix or self._usual_format).lower().removeprefix(".")
        known = MIME_TYPES.get(format) or mimetypes.types_map.get(f".{format}")
        self.mime_type = mime_type or known or self._unknown_type(format)

    def _unknown_type(self, format: str) -> str:
        return "application/octet-stream"


class Image(Media):
    """A picture for the model to see: `Image(data=png)`."""

    _usual_format = "png"

    def _unknown_type(self, format: str) -> str:
        return f"image/{format}"


class Audio(Media):
    """A sound: `Audio(data=wav)`."""

    _usual_format = "wav"

    def _unknown_type(self, format: str) -> str:
        return f"audio/{format}"


class File(Media):
    """A document, included whole: `File(data=content, name="sales.csv")`."""

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        data: bytes | None = None,
        format: str | None = None,
        name: str | None = None,
        *,
        mime_type: str | None = None,
        uri: str | None = None,
    ) -> None:
        super().__init__(path, data, format or Path(name or "").suffix, mime_type=mime_type)
        name = name or Path(path or "resource").name
        if format and not Path(name).suffix:
            name = f"{name}.{format}"
        self.uri = uri or f"file:///{quote(name)}"


@dataclass
class Link:
    """A pointer to a document."""

    uri: str
    name: str
    description: str | None = None
    mime_type: str | None = None


Block = str | Image | Audio | File | Link


@dataclass
class ToolOutput(Generic[T]):
    """A value with content blocks, or with the tokens and cost that it took.

    The model reads the blocks, when there are any, in place of a structured value's JSON.
    """

    value: T | None = None
    content: Sequence[Block] = ()
    tokens: int | None = None
    cost: float | None = None

    @property
    def text(self) -> str:
        """The text that a model would read."""
        texts = [block for block in [self.value, *self.content] if isinstance(block, str)]
        return "\n".join(texts) if texts or self.content else to_json(self.value)


def to_output(returned: object) -> ToolOutput[Any]:
    """What a function returned, with its value made of JSON's own types."""
    if isinstance(returned, ToolOutput):
        content = [returned.content] if isinstance(returned.content, Block) else returned.content
        return ToolOutput(to_plain(returned.value), list(map(to_block, content)), returned.tokens, returned.cost)
    items = returned if isinstance(returned, list | tuple) else [returned]
    if any(isinstance(item, Media | Link) for item in items):
        return ToolOutput(content=list(map(to_block, items)))
    return ToolOutput(to_plain(returned))


def to_block(item: object) -> Block:
    if isinstance(item, Block):
        return item
    plain = to_plain(item)
    return plain if isinstance(plain, str) else to_json(plain)
