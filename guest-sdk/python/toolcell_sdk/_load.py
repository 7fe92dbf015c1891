"""From JSON's values to the types that hints name. A mismatch is a `ValueError`, by which a union picks its branch."""

import json
from decimal import Decimal, InvalidOperation
from types import NoneType
from typing import Any, get_args, get_origin

from . import _pydantic
from ._dump import to_plain
from ._hints import (
    COLLECTIONS,
    MAPPINGS,
    PRIMITIVES,
    TEXTS,
    UNIONS,
    Member,
    choices,
    is_alias,
    is_fixed_tuple,
    members,
    unwrap,
)

# Past this a float may not be the whole number that was written.
MAX_EXACT_FLOAT = 1 << 53


def load(hint: Any, value: Any) -> Any:
    hint, _ = unwrap(hint)
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Any, object) or (kind in PRIMITIVES and type(value) is kind):
        return value
    if kind is float and type(value) is int:
        return float(value)
    # JSON Schema counts 5.0 as an integer.
    if kind is int and type(value) is float and value.is_integer():
        if abs(value) > MAX_EXACT_FLOAT:
            raise ValueError(f"{value} is too large to arrive exactly")
        return int(value)
    if kind in PRIMITIVES:
        raise ValueError(f"expected a JSON {PRIMITIVES[kind]}")
    if kind in TEXTS:
        return _from_text(kind, value)
    if listed := choices(hint):
        return _choice(listed, value)
    if kind in UNIONS:
        return _branch(arguments, value)
    if is_fixed_tuple(hint):
        return tuple(load(item, element) for item, element in zip(arguments, _expect(list, value), strict=True))
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](load((*arguments, Any)[0], element) for element in _expect(list, value))
    if kind in MAPPINGS:
        keys, values = arguments or (Any, Any)
        return {_key(keys, key): _within(key, values, item) for key, item in _expect(dict, value).items()}
    if is_alias(hint):
        return load(hint.__value__, value)
    if (fields := members(hint)) is not None:
        return hint(**load_members(fields, value))
    return _pydantic.load(hint, value)


def load_members(fields: list[Member], value: Any) -> dict[str, Any]:
    given, hints = _expect(dict, value), {field.name: field.hint for field in fields}
    if unknown := [name for name in given if name not in hints]:
        raise ValueError(f"{unknown[0]} is not expected")
    if missing := [field.name for field in fields if field.is_required and field.name not in given]:
        raise ValueError(f"{missing[0]} is required")
    return {name: _within(name, hints[name], item) for name, item in given.items()}


def _within(name: str, hint: Any, value: Any) -> Any:
    try:
        return load(hint, value)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected a {kind.__name__}")
    return value


def _from_text(kind: Any, value: Any) -> Any:
    text = str(value) if kind is Decimal and type(value) in (int, float) else _expect(str, value)
    try:
        loaded = TEXTS[kind][1](text)
    except InvalidOperation:
        loaded = Decimal("NaN")
    if kind is Decimal and not loaded.is_finite():
        raise ValueError(f"{text!r} is not a number")
    return loaded


def _choice(listed: list[Any], value: Any) -> Any:
    for choice in listed:
        plain = to_plain(choice)
        # In Python, True == 1.
        if plain == value and isinstance(plain, bool) == isinstance(value, bool):
            return choice
    raise ValueError(f"expected one of {json.dumps(to_plain(listed))}")


def _branch(branches: tuple[Any, ...], value: Any) -> Any:
    if type(value) in PRIMITIVES and type(value) in branches:
        return value
    fits, faults = [], []
    for branch in branches:
        try:
            fits.append(load(branch, value))
        except ValueError as error:
            faults += [] if branch is NoneType else [str(error)]
    if not fits:
        raise ValueError(", or ".join(faults))
    # A Pydantic model drops the keys that it does not know, so the one that keeps the most is the one meant.
    return max(fits, key=lambda fit: len(getattr(fit, "model_fields_set", value if isinstance(value, dict) else ())))


def _key(hint: Any, key: str) -> Any:
    """Every key is text in JSON, also where it stands for a number."""
    try:
        return load(hint, key)
    except ValueError as error:
        try:
            return load(hint, json.loads(key))
        except ValueError:
            raise ValueError(f"the key {key!r}: {error}") from None
