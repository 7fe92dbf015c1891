"""Tells the model what was raised, and the author where."""

import linecache
import sys
import traceback
from pathlib import Path
from typing import Any

from toolcell_sdk import ToolError

from .libraries import PACKAGES
from .memory_files import PROJECT

# The build leaves such a file in place of each native module that it removes.
NATIVE_MARK = ".native"


def for_the_model(error: BaseException) -> ToolError:
    if isinstance(error, ToolError):
        return error
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:  # noqa: F821
        error = error.exceptions[0]
    return error if isinstance(error, ToolError) else ToolError(summary(error))


def summary(error: BaseException) -> str:
    said = _missing_module(error) or str(error).strip()
    return f"{type(error).__name__}: {said}" if said else type(error).__name__


def _missing_module(error: BaseException) -> str | None:
    """Why an import failed, also where a library has put its own words around that."""
    seen: BaseException | None = error
    while isinstance(seen, ImportError):
        name = ".".join(filter(None, [seen.name, getattr(seen, "name_from", None)]))
        if Path(f"{PACKAGES}/{name.replace('.', '/')}{NATIVE_MARK}").exists():
            return f"{name} is native code, and has no build for WebAssembly"
        if isinstance(seen, ModuleNotFoundError) and name:
            if name.partition(".")[0] in sys.stdlib_module_names:
                return f"{name} is not part of Python for WebAssembly"
            if seen is error and "." not in name:
                return f"no module named {name!r}; is its package in requirements.txt?"
        seen = seen.__cause__ or seen.__context__
    return None


def show(error: BaseException) -> None:
    """Prints the traceback from the author's first frame on, with paths as they are in the project."""
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith(PROJECT):
        frames = frames.tb_next
    if why := _missing_module(error):
        error.add_note(why)
    sys.stderr.write(in_project("".join(traceback.format_exception(type(error), error, frames))))


def skip_source_of_frozen_modules() -> None:
    """A traceback would ask the host for `<frozen os>`, and the host would report that refusal as the cause."""
    cache: Any = linecache
    update = cache.updatecache
    cache.updatecache = lambda name, *rest: [] if name.startswith("<frozen ") else update(name, *rest)


def in_project(text: str) -> str:
    return text.replace(f"{PROJECT}/", "").replace(f'File "{PACKAGES}/', 'File "site-packages/')
