"""Values cross into Rust as JSON text. It is not escaped to ASCII, so that Rust can replace lone surrogates."""

from __future__ import annotations

import base64
import dataclasses
import json
from collections.abc import Mapping
from typing import Any


def _plain(value: Any, **options: bool) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, warnings=False, **options)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


encode = json.JSONEncoder(default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def _plain_reply(value: Any) -> Any:
    if isinstance(value, bytes):  # As boto3 gives a binary field.
        return base64.b64encode(value).decode()
    # A vendor's object holds None for each field that the response left out, and the API may not take those as null.
    return _plain(value, exclude_none=True)


encode_reply = json.JSONEncoder(default=_plain_reply, ensure_ascii=False).encode

decode = json.JSONDecoder().decode

# A NaN that a model wrote is a bad argument for the host to answer, and not an exception.
_encode_arguments = json.JSONEncoder(default=_plain, ensure_ascii=False, separators=(",", ":")).encode


def encode_call(name: str, arguments: Any) -> tuple[str, str]:
    if arguments is None:
        return name, "{}"
    return name, arguments if isinstance(arguments, str) else _encode_arguments(arguments)
