"""Reads type hints, for both the schema and the loading of a value."""

import dataclasses
import types
import typing
from collections import abc
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from enum import EnumMeta
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints
from uuid import UUID

from . import _pydantic

NO_DEFAULT: Any = dataclasses.MISSING
UNIONS = (typing.Union, types.UnionType)
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
# What is made of a JSON array for each hint.
COLLECTIONS: dict[Any, Any] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable, abc.Iterator], list),
    **dict.fromkeys([set, abc.Set, abc.MutableSet], set),
    frozenset: frozenset,
    tuple: tuple,
}
PRIMITIVES: dict[Any, str] = {types.NoneType: "null", bool: "boolean", int: "integer", float: "number", str: "string"}


def _with_offset(text: str) -> str:
    # Python 3.10 does not read the Z.
    return text.upper().replace("Z", "+00:00")


# The types that JSON holds as text: each one's format, and how it is read.
TEXTS: dict[Any, tuple[str | None, Callable[[str], Any]]] = {
    datetime: ("date-time", lambda text: datetime.fromisoformat(_with_offset(text))),
    date: ("date", date.fromisoformat),
    time: ("time", lambda text: time.fromisoformat(_with_offset(text))),
    UUID: ("uuid", UUID),
    Path: (None, Path),
    bytes: (None, str.encode),
    Decimal: (None, Decimal),
}


class Member(NamedTuple):
    """A function's parameter, or a field of a dataclass or a TypedDict."""

    name: str
    hint: Any
    is_required: bool
    default: Any = NO_DEFAULT
    description: str | None = None


def unwrap(hint: Any) -> tuple[Any, dict[str, Any]]:
    """`hint` without its aliases and notes, and the schema keywords that those notes give.

    A note is a description, or a dict of keywords. With any other note the hint stays `Annotated`, for Pydantic.
    """
    keywords: dict[str, Any] = {}
    while True:
        origin = get_origin(hint)
        if origin is Annotated:
            hint, *notes = get_args(hint)
            for note in notes:
                if isinstance(note, str | dict):
                    keywords = ({"description": note} if isinstance(note, str) else note) | keywords
            if others := [note for note in notes if not isinstance(note, str | dict)]:
                return Annotated[(hint, *others)], keywords
        elif _qualifier(hint):
            hint = get_args(hint)[0]
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        else:
            return (types.NoneType if hint is None else hint), keywords


def is_alias(hint: Any) -> bool:
    """Whether `hint` comes from a `type` statement, and so may refer to itself."""
    return type(hint).__name__ == "TypeAliasType"


def _qualifier(hint: Any) -> str | None:
    # By name, since typing_extensions has its own of each.
    name = getattr(get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly", "Final") else None


def members(hint: Any) -> list[Member] | None:
    """The fields of a dataclass or a TypedDict."""
    if not isinstance(hint, type) or get_origin(hint) or _pydantic.owns(hint):
        return None
    if dataclasses.is_dataclass(hint):
        hints, fields = get_type_hints(hint, include_extras=True), dataclasses.fields(hint)
        if any(_pydantic.is_field(field.default) for field in fields):
            return None
        return [
            Member(field.name, hints[field.name], field.default is field.default_factory is NO_DEFAULT, field.default)
            for field in fields
            if field.init
        ]
    if hasattr(hint, "__required_keys__"):
        # The class itself cannot see a qualifier in a hint that was written as a string.
        stated: dict[str | None, bool] = {"Required": True, "NotRequired": False}
        return [
            Member(name, inner, stated.get(_qualifier(inner), name in hint.__required_keys__))
            for name, inner in get_type_hints(hint, include_extras=True).items()
        ]
    return None


def choices(hint: Any) -> list[Any]:
    """The values of a `Literal`, or the members of an enum."""
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return list(hint) if isinstance(hint, EnumMeta) else []


def is_fixed_tuple(hint: Any) -> bool:
    return get_origin(hint) is tuple and bool(get_args(hint)) and get_args(hint)[-1] is not ...
