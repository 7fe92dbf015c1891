"""Sends Python's file functions, and with them its importer, to memory for the paths that are there."""

import contextlib
import errno
import functools
import io
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from typing import Any

from . import memory_files as memory
from .memory_files import OpenFile, failure

real_open = io.open
DESCRIPTORS: dict[int, OpenFile] = {}
# The host's files that may hold writes in a buffer.
WRITABLE: weakref.WeakSet[Any] = weakref.WeakSet()
# Far above those that the host's files get.
NEXT_DESCRIPTOR = itertools.count(1 << 24)
MODES = {"r": 0, "w": os.O_CREAT | os.O_TRUNC, "a": os.O_CREAT | os.O_APPEND, "x": os.O_CREAT | os.O_EXCL}


def install() -> None:
    by_path: dict[str, Callable[..., Any]] = {
        "access": lambda path, mode, **_: memory.exists(path) and (memory.is_writable(path) or not mode & os.W_OK),
        "listdir": lambda path: list(memory.folder_at(path)),
        "mkdir": _make_folder,
        "open": _open_descriptor,
        "rmdir": _remove_folder,
        "scandir": _Entries,
        **dict.fromkeys(["stat", "lstat"], lambda path, **_: memory.status(memory.find(path))),
        **dict.fromkeys(["remove", "unlink"], _remove_file),
        # A temporary file has no owner or time to keep.
        **dict.fromkeys(["chmod", "utime"], lambda path, *_, **__: memory.parent_to_change(path) and None),
    }
    by_descriptor: dict[str, Callable[..., Any]] = {
        "close": lambda file: DESCRIPTORS.pop(file.descriptor).close(),
        "fstat": lambda file: memory.status(file.content),
        "fsync": lambda file: None,
        "lseek": OpenFile.seek,
        "read": OpenFile.read,
        "write": OpenFile.write,
    }
    for name, function in by_path.items():
        _divert(name, memory.locate, function)
    for name, function in by_descriptor.items():
        _divert(name, DESCRIPTORS.get, function)
    for name in ("rename", "replace"):
        _replace(name, functools.partial(_rename, getattr(os, name)))

    # Each module that has taken its own reference by now gets the new function too.
    for module in list(sys.modules.values()):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if value is real_open and module is not sys.modules[__name__]:
                setattr(module, name, open_file)
    for loader in (SourceFileLoader, SourcelessFileLoader):
        loader.get_data = _read  # type: ignore[assignment, method-assign]


def flush_all() -> None:
    for file in list(WRITABLE):
        # One that was closed or detached has been flushed.
        with contextlib.suppress(ValueError):
            file.flush()


def _replace(name: str, function: Callable[..., Any]) -> None:
    replacement = _Unbound(function, getattr(os, name))
    for module in (os, sys.modules["posix"]):
        setattr(module, name, replacement)


class _Unbound:
    """Like a built-in function, this does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any], original: Callable[..., Any]) -> None:
        self._function = function
        functools.update_wrapper(self, original)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)


def _divert(name: str, locate: Callable[[Any], Any], in_memory: Callable[..., Any]) -> None:
    if (on_host := getattr(os, name, None)) is None:
        return

    def either(*arguments: Any, **options: Any) -> Any:
        if not arguments and "path" in options:
            arguments = (options.pop("path"),)
        found = locate(arguments[0]) if arguments and options.get("dir_fd") is None else None
        return on_host(*arguments, **options) if found is None else in_memory(found, *arguments[1:], **options)

    _replace(name, either)


def _read(_loader: object, path: str) -> bytes:
    with open_file(path, "rb") as file:
        return bytes(file.read())


def _open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Callable[[Any, int], int] | None = None,
) -> Any:
    path = memory.locate(file)
    if path is None and not (isinstance(file, int) and file in DESCRIPTORS):
        opened = real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
        if opened.writable():
            WRITABLE.add(opened)
        return opened
    if len(kinds := [kind for kind in mode if kind in MODES]) != 1:
        raise ValueError(f"invalid mode: {mode!r}")
    flags = MODES[kinds[0]] | (os.O_RDWR if "+" in mode else os.O_RDONLY if "r" in mode else os.O_WRONLY)
    raw = DESCRIPTORS[file] if path is None else DESCRIPTORS[opener(file, flags)] if opener else OpenFile(path, flags)
    if buffering == 0:
        return raw
    buffered: Any = (io.BufferedRandom if "+" in mode else io.BufferedReader if "r" in mode else io.BufferedWriter)(raw)
    if "b" in mode:
        return buffered
    text: Any = io.TextIOWrapper(buffered, encoding, errors, newline, line_buffering=buffering == 1)
    text.mode = mode
    return text


open_file = _Unbound(_open, real_open)


def _open_descriptor(path: str, flags: int, *_: Any, **__: Any) -> int:
    file = OpenFile(path, flags)
    file.descriptor = next(NEXT_DESCRIPTOR)
    DESCRIPTORS[file.descriptor] = file
    return file.descriptor


def _make_folder(path: str, *_: Any, **__: Any) -> None:
    if memory.exists(path):
        raise failure(errno.EEXIST, path)
    parent, name = memory.parent_to_change(path)
    parent[name] = {}


def _remove_folder(path: str, **_: Any) -> None:
    if memory.folder_at(path):
        raise failure(errno.ENOTEMPTY, path)
    parent, name = memory.parent_to_change(path)
    del parent[name]


def _remove_file(path: str, **_: Any) -> None:
    if isinstance(memory.find(path), dict):
        raise failure(errno.EISDIR, path)
    parent, name = memory.parent_to_change(path)
    del parent[name]


def _rename(on_host: Callable[..., None], src: Any, dst: Any, **options: Any) -> None:
    old, new = memory.locate(src), memory.locate(dst)
    if old is None and new is None:
        return on_host(src, dst, **options)
    if old is None or new is None:
        raise failure(errno.EXDEV, os.fsdecode(src))
    (source, old_name), (target, new_name) = memory.parent_to_change(old), memory.parent_to_change(new)
    node = memory.find(old)
    if isinstance(target.get(new_name), dict) or new.startswith(f"{old}/"):
        raise failure(errno.EISDIR, new)
    del source[old_name]
    target[new_name] = node


class _Entry:
    """As `os.DirEntry`."""

    def __init__(self, folder: str, name: str, node: memory.Node) -> None:
        self.name, self.path, self._node = name, f"{folder}/{name}", node

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return isinstance(self._node, dict)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return memory.status(self._node)


class _Entries(Iterator[_Entry]):
    """As what `os.scandir` gives."""

    def __init__(self, path: str) -> None:
        self._rest = iter([_Entry(path, name, node) for name, node in memory.folder_at(path).items()])

    def __next__(self) -> _Entry:
        return next(self._rest)

    def __enter__(self) -> "_Entries":
        return self

    def close(self, *_: object) -> None:
        self._rest = iter([])

    __exit__ = close
