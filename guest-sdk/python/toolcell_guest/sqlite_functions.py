"""The guest's SQLite gives the same `random()` in every call, and NULL for `localtime`. This mends both."""

import functools
import os
from typing import Any

TIME_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "time", "unixepoch")


def adapt(sqlite: Any) -> None:
    connect = sqlite.connect
    unchanged = functools.cache(lambda: connect(":memory:"))

    def in_utc(name: str, *arguments: object) -> Any:
        # Local time is UTC, so these two modifiers change nothing.
        kept = [*arguments[:1], *(given for given in arguments[1:] if str(given).lower() not in ("localtime", "utc"))]
        return unchanged().execute(f"SELECT {name}({', '.join('?' * len(kept))})", kept).fetchone()[0]

    @functools.wraps(connect)
    def connect_with_functions(*arguments: Any, **options: Any) -> Any:
        connection = connect(*arguments, **options)
        connection.create_function("random", 0, lambda: int.from_bytes(os.urandom(8), "big", signed=True))
        connection.create_function("randomblob", 1, lambda size: os.urandom(max(1, int(size or 0))))
        for name in TIME_FUNCTIONS:
            connection.create_function(name, -1, functools.partial(in_utc, name), deterministic=True)
        return connection

    sqlite.connect = connect_with_functions
