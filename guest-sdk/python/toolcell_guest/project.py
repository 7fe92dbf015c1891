"""Runs the project's own modules, which the build writes into the finished snapshot."""

import importlib
import marshal
import os
import sys
import tempfile
import warnings
from importlib.machinery import SourceFileLoader
from typing import Any

from toolcell_sdk._tool import TOOLS, Tool

from . import memory_files
from .memory_files import PROJECT, TEMPORARY

# It passes for a number, a name or a path.
PLACEHOLDER = "40961"

# The build finds this by its filling, and writes the project's files over it.
room = bytearray()


def reserve(filling: int, size: int) -> None:
    global room
    room = bytearray([filling]) * size


def adapt_dotenv(dotenv: Any) -> None:
    """Its search climbs to the root folder, and fails there. A `.env` is found if `include` names it."""
    dotenv.find_dotenv = lambda filename=".env", *_, **__: filename if os.path.isfile(filename) else ""


def load(*, is_listing: bool) -> dict[str, Tool]:
    files, needed_variables = marshal.loads(room)
    memory_files.add(PROJECT, {f"{PROJECT}/{path}": content for path, content in files.items()})
    sys.path.insert(0, PROJECT)
    # As natively, a module of the project hides a library of its name.
    own = {path.partition("/")[0].removesuffix(".py") for path in files if path.endswith(".py")}
    for hidden in own & sys.modules.keys():
        if f"{hidden}.py" in files or f"{hidden}/__init__.py" in files:
            for name in [name for name in sys.modules if name.partition(".")[0] == hidden]:
                del sys.modules[name]

    tempfile.tempdir = os.environ.get("TMPDIR") or TEMPORARY
    if is_listing:
        _pretend_variables(needed_variables)
        _check_syntax_first()
    importlib.import_module("app")

    tools: dict[str, Tool] = {}
    for tool in TOOLS:
        if tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"two tools are named {tool.name}")
    if not tools:
        raise ValueError("app.py has no tools; mark a function with @tool, from toolcell_sdk")
    return tools


def _check_syntax_first() -> None:
    """At a syntax error Python asks the host for the file, and the host would report that refusal as the cause."""
    loader: Any = SourceFileLoader
    to_code = loader.source_to_code

    def check_then_compile(self: Any, source: bytes, path: str, *rest: Any, **options: Any) -> Any:
        try:
            if path.startswith(PROJECT):
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    # No file can have this name, so Python does not ask.
                    to_code(self, source, "\ud800")
        except SyntaxError as error:
            error.filename = path
            raise error.with_traceback(None) from None
        return to_code(self, source, path, *rest, **options)

    loader.source_to_code = check_then_compile


def _pretend_variables(needed: list[str]) -> None:
    """Nothing is granted while tools are listed, and top-level code such as `os.environ["URL"]` must still run."""
    os.environ.update(dict.fromkeys(needed, PLACEHOLDER))
    environment: Any = type(os.environ)
    read = environment.__getitem__

    def read_or_pretend(self: Any, name: str) -> Any:
        # `get` and `in` come here too, but from the standard library's code.
        if sys._getframe(1).f_code.co_filename.startswith(PROJECT) and name not in self:
            self[name] = PLACEHOLDER
        return read(self, name)

    environment.__getitem__ = read_or_pretend
