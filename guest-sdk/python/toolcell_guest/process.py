"""Makes a call behave as a process does, where WASI would differ in silence."""

import atexit
import locale
import os
import sys
import time
import traceback
import weakref
from typing import Any

from . import file_calls

UTC = ("", "UTC", "UTC0", "Etc/UTC", "GMT", "GMT0")
PLAIN_LOCALES = ("", "C", "POSIX", "C.UTF-8")

started = 0


def count_time_from_the_call() -> None:
    """WASI's C library counts from the build, and gives a negative time. This runs before any library is imported."""
    time.process_time_ns = lambda: time.monotonic_ns() - started
    time.process_time = lambda: time.process_time_ns() / 1e9


def install() -> None:
    """Runs last before the snapshot."""
    set_locale = locale._setlocale  # type: ignore[attr-defined]

    def set_plain_locale(category: int, name: str | None = None) -> Any:
        # WASI's C library accepts any name, and then formats as it did before.
        if name and not all(part.rpartition("=")[2] in PLAIN_LOCALES for part in name.split(";")):
            raise locale.Error(f"a tool has no locale {name!r}, only C")
        return set_locale(category, name)

    locale._setlocale = set_plain_locale  # type: ignore[attr-defined]
    # To underline a part of a line, Python parses it. For a fragment that opens the file "<unknown>", which is refused.
    traceback._get_code_position = lambda *_: (None,) * 4  # type: ignore[attr-defined]
    # So does its search for a misspelt keyword.
    traceback.TracebackException._find_keyword_typos = lambda _: None  # type: ignore[attr-defined]
    # What the libraries have registered so far only frees memory, and the finalizers would drop WASI's resources.
    atexit._clear()
    weakref.finalize._registered_with_atexit = True  # type: ignore[attr-defined]


def start() -> None:
    if os.environ.get("TZ", "") not in UTC:
        raise RuntimeError("local time is always UTC in a tool, so TZ cannot be granted; use zoneinfo")
    global started
    started = time.monotonic_ns()


def end() -> None:
    """The instance is dropped after the call, with no shutdown that would write what is still in a buffer."""
    atexit._run_exitfuncs()
    file_calls.flush_all()
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
