"""Remembers values between calls, as JSON. It needs the component's `state` grant.

Keys are private to the component and the caller. A value with a `ttl`, in seconds, expires after that long.
"""

import json
import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from ._dump import to_json
from ._host import ask, interface, text, unsigned

__all__ = ["delete", "get", "keys", "set", "update"]

T = TypeVar("T")


def get(key: str, default: Any = None) -> Any:
    """The value under a key, or `default` if it is missing or has expired."""
    stored = ask(interface("state").get, text(key))
    return default if stored is None else json.loads(stored)


def set(key: str, value: object, *, ttl: float | timedelta | None = None) -> None:
    """Stores a value."""
    ask(interface("state").set, text(key), to_json(value).encode(), _milliseconds(ttl))


def delete(key: str) -> bool:
    """Removes a key, and says whether it was there."""
    return bool(ask(interface("state").delete, text(key)))


def keys(prefix: str = "") -> list[str]:
    """The keys that start with `prefix`, sorted."""
    return list(ask(interface("state").keys, text(prefix)))


def update(key: str, change: Callable[[Any], T], *, ttl: float | timedelta | None = None) -> T:
    """Replaces a value with what `change` makes of it, in one atomic step, and returns the new value.

    `change` is given `None` for a missing key. It runs again if another call writes the key in the meantime.
    """
    state = interface("state")
    while True:
        stored = ask(state.get, text(key))
        value = change(None if stored is None else json.loads(stored))
        if ask(state.swap, key, stored, to_json(value).encode(), _milliseconds(ttl)):
            return value


def _milliseconds(ttl: float | timedelta | None) -> int | None:
    seconds = ttl.total_seconds() if isinstance(ttl, timedelta) else ttl
    return None if seconds is None else unsigned(math.ceil(seconds * 1000), 64)
