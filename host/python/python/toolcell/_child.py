"""The child processes of a host: its compiler, and its SQLite workers."""

import os
import shutil
import sys

from . import _toolcell

# It loads the extension alone, and so runs none of the application's code.
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; import _toolcell; _toolcell.serve_if_child()"

_IS_FROZEN = getattr(sys, "frozen", False)
if _IS_FROZEN:
    # A frozen application has no interpreter but itself, so its child takes over at this import.
    _toolcell.serve_if_child()


def command() -> tuple[str, list[str]]:
    """The program to start, and its arguments."""
    if _IS_FROZEN:
        return sys.executable, []
    return _interpreter(), ["-S", "-c", _SERVE, os.path.dirname(_toolcell.__file__)]


def _interpreter() -> str:
    """Where Python is embedded, as in uWSGI, `sys.executable` is the embedding program."""
    if os.path.basename(sys.executable or "").lower().startswith("python"):
        return sys.executable
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    return shutil.which(name, path=os.path.join(sys.base_exec_prefix, "bin")) or "python3"
