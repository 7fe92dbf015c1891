"""Results, between the SDK's form and the contract's."""

import json
from typing import Any

from ._dump import to_json
from ._host import interface, optional_text, text, unsigned
from ._output import Audio, Block, File, Image, Link, ToolOutput


def to_wire(output: ToolOutput[Any]) -> Any:
    """Takes what `to_output` gives."""
    wit, value, content = interface("toolcell_tool_types"), output.value, list(output.content)
    if isinstance(value, str):
        content.insert(0, value)
    structured = None if value is None or isinstance(value, str) else text(to_json(value))
    return wit.Output(
        content=[_block_to_wire(wit, block) for block in content],
        structured=structured,
        tokens=None if output.tokens is None else unsigned(output.tokens, 64),
        cost=None if output.cost is None else float(output.cost),
        meta=None,
    )


def _block_to_wire(wit: Any, block: Block) -> Any:
    match block:
        case str():
            return wit.Content_Text(text(block))
        case Image():
            return wit.Content_Image(wit.Media(text(block.mime_type), block.data))
        case Audio():
            return wit.Content_Audio(wit.Media(text(block.mime_type), block.data))
        case File():
            return wit.Content_Embedded(wit.EmbeddedResource(text(block.uri), text(block.mime_type), _body(wit, block)))
        case Link(uri, name, description, mime_type):
            link = wit.ResourceLink(text(uri), text(name), optional_text(description), optional_text(mime_type))
            return wit.Content_Link(link)


def _body(wit: Any, file: File) -> Any:
    is_text = file.mime_type.startswith("text/") or file.mime_type.endswith(("json", "/xml", "+xml"))
    try:
        return wit.Body_Text(file.data.decode()) if is_text else wit.Body_Blob(file.data)
    except UnicodeDecodeError:
        return wit.Body_Blob(file.data)


def from_wire(output: Any) -> ToolOutput[Any]:
    wit = interface("toolcell_tool_types")
    content = [_block_from_wire(wit, block) for block in output.content]
    if output.structured is not None:
        return ToolOutput(json.loads(output.structured), content, output.tokens, output.cost)
    first = content.pop(0) if content and isinstance(content[0], str) else None
    return ToolOutput(first, content, output.tokens, output.cost)


def _block_from_wire(wit: Any, block: Any) -> Block:
    inner = block.value
    if isinstance(block, wit.Content_Image | wit.Content_Audio):
        return (Image if isinstance(block, wit.Content_Image) else Audio)(data=inner.data, mime_type=inner.mime_type)
    if isinstance(block, wit.Content_Embedded):
        body = inner.body.value
        if isinstance(body, str):
            return File(data=body.encode(), mime_type=inner.mime_type or "text/plain", uri=inner.uri)
        return File(data=body, mime_type=inner.mime_type, uri=inner.uri)
    if isinstance(block, wit.Content_Link):
        return Link(inner.uri, inner.name, inner.description, inner.mime_type)
    return str(inner)
