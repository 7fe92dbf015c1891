"""From Python's values to JSON's."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from . import _pydantic


def to_json(value: object) -> str:
    return json.dumps(to_plain(value), ensure_ascii=False, separators=(",", ":"))


def to_plain(value: Any) -> Any:
    """`value` in the types that `json.loads` gives. It is spelt as Pydantic spells it."""
    match value:
        case Enum():
            return to_plain(value.value)
        case float() if not math.isfinite(value):
            raise ValueError(f"JSON has no {value}; give None or a str in its place")
        case None | str() | int() | float():
            return value
        case Mapping():
            return _object(value)
        case bytes() | bytearray():
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise ValueError("these bytes are not text; return them as an Image or a File, or in base64") from None
        case Sequence() | Set() | ValuesView() | Iterator():
            return [to_plain(item) for item in value]
        case date() | time():
            return value.isoformat().replace("+00:00", "Z")
        case timedelta():
            return _duration(value)
        case Decimal() | UUID() | PurePath():
            return str(value)
    if dataclasses.is_dataclass(value) and not _pydantic.owns(type(value)):
        return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if not _pydantic.is_imported():
        raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")
    return to_plain(_pydantic.dump(value))


def _object(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    plain = {}
    for key, item in mapping.items():
        name = to_plain(key)
        name = name if isinstance(name, str) else json.dumps(name)
        if name in plain:
            raise ValueError(f"two keys are both {name!r} in JSON")
        plain[name] = to_plain(item)
    return plain


def _duration(span: timedelta) -> str:
    """As in ISO 8601."""
    sign, span = ("-" if span < timedelta() else ""), abs(span)
    seconds = f"{span.seconds % 60}.{span.microseconds:06}".rstrip("0").rstrip(".")
    parts = [(str(span.seconds // 3600), "H"), (str(span.seconds // 60 % 60), "M"), (seconds, "S")]
    clock = "".join(amount + unit for amount, unit in parts if amount != "0")
    days = f"{span.days}D" if span.days else ""
    return f"{sign}P{days}T{clock}" if clock else f"{sign}P{days or 'T0S'}"
