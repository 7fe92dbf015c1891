"""Cuts a result down to its declared type, so that `-> User` does not give away the password of a `StoredUser`."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, ValuesView
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from . import _pydantic
from ._hints import COLLECTIONS, MAPPINGS, PRIMITIVES, UNIONS, is_alias, is_fixed_tuple, unwrap
from ._output import Link, ToolOutput


def as_declared(hint: Any, value: Any) -> Any:
    """Models and dataclasses keep the fields that `hint` has. What does not fit `hint` stays as it is."""
    # Going through a large result costs fuel.
    return _cut(hint, value) if _names_record(hint) else value


def _names_record(hint: Any) -> bool:
    hint, _ = unwrap(hint)
    is_record = dataclasses.is_dataclass(hint) or _is_typed_dict(hint) or _pydantic.owns(hint)
    return is_record or is_alias(hint) or any(map(_names_record, get_args(hint)))


def _cut(hint: Any, value: Any) -> Any:
    if type(value) in PRIMITIVES or isinstance(value, Link):
        return value
    hint = _bare(hint)
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if isinstance(value, ToolOutput):
        inner = arguments[0] if kind is ToolOutput and arguments else hint
        return dataclasses.replace(value, value=_cut(inner, value.value))
    if kind in UNIONS:
        return _cut(_branch(arguments, value), value)
    if not _is_a(hint, value):
        return value
    if is_fixed_tuple(hint):
        items = list(value)
        return list(map(_cut, arguments, items)) if len(items) == len(arguments) else items
    if kind in COLLECTIONS:
        return [_cut((*arguments, Any)[0], item) for item in value]
    if kind in MAPPINGS:
        return {key: _cut((Any, *arguments)[-1], item) for key, item in value.items()}
    if _is_typed_dict(kind):
        return {key: _cut(_field_hints(kind).get(key, Any), item) for key, item in value.items()}
    # A base class without fields says nothing of what to keep.
    if _pydantic.owns(kind):
        return _pydantic.dump(value, kind) if getattr(kind, "model_fields", True) else value
    if fields := dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        return {field.name: _cut(_field_hints(kind)[field.name], getattr(value, field.name)) for field in fields}
    return value


def _bare(hint: Any) -> Any:
    hint, _ = unwrap(hint)
    if get_origin(hint) is Annotated:
        return _bare(get_args(hint)[0])
    return _bare(hint.__value__) if is_alias(hint) else hint


def _branch(branches: tuple[Any, ...], value: Any) -> Any:
    """The nearest of the value's classes, or else the one branch that can hold it."""
    bare = list(map(_bare, branches))
    holders = [branch for branch in bare if get_origin(branch) in UNIONS or _is_a(branch, value)]
    return next((base for base in type(value).__mro__ if base in bare), holders[0] if len(holders) == 1 else Any)


def _is_a(hint: Any, value: Any) -> bool:
    kind = get_origin(hint) or hint
    if kind in COLLECTIONS:
        return isinstance(value, list | tuple | set | frozenset | Iterator | ValuesView)
    if kind in MAPPINGS or _is_typed_dict(kind):
        return isinstance(value, Mapping)
    return kind in type(value).__mro__


def _is_typed_dict(hint: Any) -> bool:
    return hasattr(hint, "__required_keys__")


@functools.cache
def _field_hints(record: Any) -> dict[str, Any]:
    return get_type_hints(record)
