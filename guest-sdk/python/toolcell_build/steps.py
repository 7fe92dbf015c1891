"""What the steps of a build share."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path


class BuildError(Exception):
    """A fault that the author can mend. It is shown without a traceback."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(doing: str, *command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    """Runs a command, whose output is shown only if it fails."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode != 0:
        raise BuildError(f"{doing} failed:\n{done.stdout.strip()}")


def pip(doing: str, *arguments: str | Path, cwd: Path | None = None) -> None:
    # Nothing is installed outside the project, so these settings have nothing to guard.
    env = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    run(doing, sys.executable, "-m", "pip", *arguments, "--quiet", cwd=cwd, env=env)


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def refresh(folder: Path, key: str, fill: Callable[[Path], None]) -> Path:
    """Empties `folder` and fills it, unless that was last done to its end for the same `key`."""
    stamp = folder.with_name(f"{folder.name}.key")
    if not (folder.is_dir() and stamp.exists() and stamp.read_text() == key):
        stamp.unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        fill(folder)
        stamp.write_text(key)
    return folder


def filled_at(folder: Path) -> int:
    """Changes each time that `refresh` fills `folder`."""
    return folder.with_name(f"{folder.name}.key").stat().st_mtime_ns


def is_private(folder: Path) -> bool:
    """Makes `folder` if need be. Whoever else could write there could put code into every component."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    if sys.platform == "win32":
        return True
    found = folder.stat()
    others = 0o002 if found.st_gid == os.getegid() else 0o022
    return found.st_uid == os.geteuid() and not found.st_mode & others and os.access(folder, os.W_OK)


def write_whole(path: Path, data: bytes) -> None:
    """Writes a file that builds of other projects may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_bytes(data)
    partial.replace(path)
