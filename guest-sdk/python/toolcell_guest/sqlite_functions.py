"""Mends the guest's SQLite.

It gives the same `random()` in every call and NULL for `localtime`, and it cannot see the files that are in memory.
"""

import functools
import os
from typing import Any
from urllib.parse import unquote, urlsplit

from . import memory_files

TIME_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "time", "unixepoch")


def adapt(sqlite: Any) -> None:
    connect = sqlite.connect
    unchanged = functools.cache(lambda: connect(":memory:"))

    def in_utc(name: str, *arguments: object) -> Any:
        # Local time is UTC, so these two modifiers change nothing.
        kept = [*arguments[:1], *(given for given in arguments[1:] if str(given).lower() not in ("localtime", "utc"))]
        return unchanged().execute(f"SELECT {name}({', '.join('?' * len(kept))})", kept).fetchone()[0]

    def connect_anywhere(database: Any, *arguments: Any, **options: Any) -> Any:
        name = os.fsdecode(database)
        path = memory_files.locate(unquote(urlsplit(name).path) if name.startswith("file:") else name)
        if path is None:
            return connect(database, *arguments, **options)
        if memory_files.is_writable(path):
            raise sqlite.OperationalError('a database cannot be a temporary file in a tool; use ":memory:" or a mount')
        with open(path, "rb") as file:
            content = bytearray(file.read())
        # These two bytes may ask for a write-ahead log, which a database in memory cannot have.
        content[18:20] = b"\x01\x01"
        connection = connect(":memory:", *arguments, **options)
        connection.deserialize(content)
        # A write would be lost with the call.
        connection.execute("PRAGMA query_only = ON")
        return connection

    @functools.wraps(connect)
    def connect_with_functions(*arguments: Any, **options: Any) -> Any:
        connection = connect_anywhere(*arguments, **options)
        connection.create_function("random", 0, lambda: int.from_bytes(os.urandom(8), "big", signed=True))
        connection.create_function("randomblob", 1, lambda size: os.urandom(max(1, int(size or 0))))
        for name in TIME_FUNCTIONS:
            connection.create_function(name, -1, functools.partial(in_utc, name), deterministic=True)
        return connection

    sqlite.connect = connect_with_functions
