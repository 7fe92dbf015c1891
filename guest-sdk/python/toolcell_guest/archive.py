"""Reads folders of libraries during the build, so that their files can stay in the snapshot."""

import marshal
import os
import warnings
import zlib
from importlib.util import MAGIC_NUMBER

# By path, each compressed.
Archive = dict[str, bytes]

# Where a .pyc file says which source it came from. Nothing checks that once the source is gone.
HEADER = MAGIC_NUMBER + bytes(12)
# These need a screen, or are of no use to a tool.
LEFT_OUT = {"ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtledemo", "venv"}


def cached(folder: str, cache: str, left_out: frozenset[str] | set[str] = frozenset()) -> Archive:
    """The files under `folder`, with Python's as bytecode. The build keeps `cache` while the folder is the same."""
    if os.path.exists(cache):
        with open(cache, "rb") as file:
            archive: Archive = marshal.load(file)
        return archive
    archive = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__" and (parent != folder or name not in left_out)]
        archive.update(_entry(f"{parent}/{name}") for name in names)
    with open(cache, "wb") as file:
        marshal.dump(archive, file)
    return archive


def _entry(path: str) -> tuple[str, bytes]:
    if path.endswith(".so"):
        # It is linked into the component already. The importer only has to find its name.
        return path, zlib.compress(b"")
    with open(path, "rb") as file:
        content = file.read()
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                code = compile(content, path, "exec", dont_inherit=True)
            return f"{path}c", zlib.compress(HEADER + marshal.dumps(code))
        except (SyntaxError, ValueError):
            # It may be a template. If it is a module, its import gives the error.
            pass
    return path, zlib.compress(content)
