"""Files that are in the component's memory: those that it carries, and a call's temporary ones."""

import errno
import io
import os
import posixpath
import stat
import time
import zlib
from typing import Any

PROJECT = "/toolcell-project"
TEMPORARY = "/toolcell-temp"
# The start of 2020, since a ZIP file cannot hold a time before 1980.
MODIFIED = 1_577_836_800

# A folder is a dict, a carried file is compressed bytes, and a temporary file is a bytearray.
Node = dict[str, "Node"] | bytes | bytearray
ROOT: dict[str, Node] = {}
# The folders that are in memory. Every other path is the host's.
PLACES: list[str] = []


def add(place: str, files: dict[str, bytes]) -> None:
    """Takes `place` into memory, with these compressed files."""
    PLACES.append(f"{place}/")
    _make_folders(place)
    for path, content in files.items():
        parent, name = posixpath.split(path)
        _make_folders(parent)[name] = content


def link(place: str, target: str) -> None:
    add(place, {})
    folder, name = parent_of(place)
    folder[name] = find(target)


def _make_folders(path: str) -> dict[str, Node]:
    folder: Any = ROOT
    for name in filter(None, path.split("/")):
        folder = folder.setdefault(name, {})
    return folder  # type: ignore[no-any-return]


def locate(path: Any) -> str | None:
    """The absolute form of `path`, if it is in memory."""
    if not isinstance(path, str | bytes | os.PathLike):
        return None
    written = os.fsdecode(path)
    # Natively a tool is run from its project's folder, so it may name a data file from there.
    if not written.startswith("/") and os.getcwd() == "/":
        in_project = posixpath.normpath(f"{PROJECT}/{written}")
        # Libraries look for `.env` there, and asking the host would count as a refusal.
        if in_project.startswith(f"{PROJECT}/") and (exists(in_project) or written.startswith(".env")):
            return in_project
    absolute = posixpath.abspath(written)
    return absolute if f"{absolute}/".startswith(tuple(PLACES)) else None


def failure(code: int, path: str) -> OSError:
    reason = os.strerror(code)
    if code == errno.ENOENT and path.startswith(f"{PROJECT}/"):
        reason += " (a data file is in the component only if it is in a package, or under `include` in tool.toml)"
    return OSError(code, reason, path)


def find(path: str) -> Node:
    node: Node = ROOT
    for name in filter(None, path.split("/")):
        if not isinstance(node, dict):
            raise failure(errno.ENOTDIR, path)
        if name not in node:
            raise failure(errno.ENOENT, path)
        node = node[name]
    return node


def exists(path: str) -> bool:
    try:
        find(path)
    except OSError:
        return False
    return True


def folder_at(path: str) -> dict[str, Node]:
    node = find(path)
    if not isinstance(node, dict):
        raise failure(errno.ENOTDIR, path)
    return node


def parent_of(path: str) -> tuple[dict[str, Node], str]:
    parent, name = posixpath.split(path)
    return folder_at(parent), name


def is_writable(path: str) -> bool:
    return f"{path}/".startswith(f"{TEMPORARY}/")


def parent_to_change(path: str) -> tuple[dict[str, Node], str]:
    if not is_writable(path):
        raise failure(errno.EROFS, path)
    return parent_of(path)


def status(node: Node) -> os.stat_result:
    kind = stat.S_IFDIR | 0o755 if isinstance(node, dict) else stat.S_IFREG | 0o644
    size = len(zlib.decompress(node) if isinstance(node, bytes) else node)
    # A temporary file is as new as the call, and `shutil.move` gives its time to the copy in a mount.
    modified = int(time.time()) if isinstance(node, bytearray) else MODIFIED
    times = {f"st_{which}time": float(modified) for which in "amc"}
    nanoseconds = {f"{name}_ns": modified * 10**9 for name in times}
    return os.stat_result((kind, id(node), 0, 1, 0, 0, size, modified, modified, modified), times | nanoseconds)


class OpenFile(io.RawIOBase):
    """What `io.FileIO` is for a file of the host's."""

    def __init__(self, path: str, flags: int) -> None:
        self.name, self.flags, self.position = path, flags, 0
        self.descriptor: int | None = None
        if self.writable() or flags & os.O_CREAT:
            folder, name = parent_to_change(path)
            if flags & os.O_EXCL and name in folder:
                raise failure(errno.EEXIST, path)
            if flags & os.O_CREAT:
                folder.setdefault(name, bytearray())
        node = find(path)
        if isinstance(node, dict):
            raise failure(errno.EISDIR, path)
        self.content = node if isinstance(node, bytearray) else bytearray(zlib.decompress(node))
        self.mode = "rb+" if self.readable() and self.writable() else "wb" if self.writable() else "rb"
        if flags & os.O_TRUNC:
            self.content.clear()
        if flags & os.O_APPEND:
            self.position = len(self.content)

    def readable(self) -> bool:
        return self.flags & (os.O_WRONLY | os.O_RDWR) != os.O_WRONLY

    def writable(self) -> bool:
        return self.flags & (os.O_WRONLY | os.O_RDWR) in (os.O_WRONLY, os.O_RDWR)

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return super().fileno() if self.descriptor is None else self.descriptor

    def readinto(self, buffer: Any) -> int:
        piece = self.content[self.position : self.position + len(buffer)]
        buffer[: len(piece)] = piece
        self.position += len(piece)
        return len(piece)

    def write(self, data: Any) -> int:
        if not self.writable():
            raise io.UnsupportedOperation("not writable")
        data = bytes(data)
        start = len(self.content) if self.flags & os.O_APPEND else self.position
        self.content.extend(bytes(max(0, start - len(self.content))))
        self.position = start + len(data)
        self.content[start : self.position] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: len(self.content)}[whence]
        if position < 0:
            raise failure(errno.EINVAL, self.name)
        self.position = position
        return position

    def truncate(self, size: int | None = None) -> int:
        size = self.position if size is None else size
        self.content[size:] = bytes(max(0, size - len(self.content)))
        return size
