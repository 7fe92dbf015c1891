"""Converse's binary fields are base64 in its JSON, and bytes to boto3, which encodes whatever it is given."""

from __future__ import annotations

import base64
from typing import Any


def with_bytes(messages: list[Any]) -> list[Any]:
    """`messages` as boto3 takes them."""
    for message in messages:
        _decode_blocks(message["content"])
    return messages


def _decode_blocks(blocks: list[Any]) -> None:
    for block in blocks:
        match block:
            case {"toolResult": {"content": list(content)}}:
                _decode_blocks(content)
            case {"reasoningContent": {"redactedContent": str(text)} as holder}:
                holder["redactedContent"] = base64.b64decode(text)
            case {"image": media} | {"document": media} | {"video": media} | {"audio": media}:
                source = media.get("source", {})
                if "bytes" in source:
                    source["bytes"] = base64.b64decode(source["bytes"])
