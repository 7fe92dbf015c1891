"""The project's own files, and what they import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .steps import BuildError

SKIPPED_FOLDERS = {"__pycache__", "node_modules", "tests"}
TEST = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
MAX_BYTES = 64 << 20
# This Python may be too old to parse the project, so its imports are found by their look.
NAMES = r"\w[\w.]*(?: +as +\w+)?(?: *, *\w[\w.]*(?: +as +\w+)?)*"
IMPORT = re.compile(rf"^[ \t]*(?:from +(\w[\w.]*) +import +(\([^)]*\)|.*)|import +({NAMES}) *(?:[#;]|$))", re.M)
ANY_IMPORT = re.compile(r"^[ \t]*(?:from +[\w.]+ +)?import +(?:\([^)]*\)|.*)", re.M)


def collect(project: Path, include: list[str]) -> dict[str, bytes]:
    """Its modules, its packages' data and what `include` names. Any other file might hold a secret."""
    paths, named = set(_files(project, has_data=False, is_project=True)), set()
    for written in include:
        path = Path(os.path.normpath(project / written))
        if project not in path.parents or not path.exists():
            raise BuildError(f"tool.toml includes {written!r}, which is no file or folder inside the project")
        if path.is_dir():
            paths.update(_files(path, has_data=True))
        else:
            named.add(path)
    paths = _without_tests(paths) | named
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise BuildError(f"the project's files hold over {MAX_BYTES >> 20} MiB; give the tool large data as a mount")
    return {path.relative_to(project).as_posix(): path.read_bytes() for path in sorted(paths)}


def _files(folder: Path, *, has_data: bool, is_project: bool = False) -> Iterator[Path]:
    has_data = has_data or (not is_project and (folder / "__init__.py").exists())
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file() and (has_data or path.suffix == ".py"):
            yield path
        elif path.is_dir() and path.name not in SKIPPED_FOLDERS and not _is_environment_or_loop(path):
            yield from _files(path, has_data=has_data)


def _without_tests(paths: set[Path]) -> set[Path]:
    """A module such as `t_test.py` only looks like a test if the rest of the project imports it."""
    tests = {path for path in paths if TEST.fullmatch(path.name)}
    unread = [path for path in paths - tests if path.suffix == ".py"]
    while tests and unread:
        words = set(re.findall(r"\w+", " ".join(ANY_IMPORT.findall(unread.pop().read_text("utf-8-sig", "replace")))))
        imported = {path for path in tests if path.stem in words}
        tests -= imported
        unread += imported
    return paths - tests


def _is_environment_or_loop(folder: Path) -> bool:
    is_loop = folder.is_symlink() and folder.resolve() in [parent.resolve() for parent in folder.parents]
    return is_loop or (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def imports(files: dict[str, bytes]) -> dict[str, str]:
    """Where each outside module is first imported. For `from a import b` it has `a.b` too, which may be no module."""
    own = {path.partition("/")[0].removesuffix(".py") for path in files if path.endswith(".py")}
    found: dict[str, str] = {}
    for path, content in files.items():
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n") if path.endswith(".py") else ""
        for match in IMPORT.finditer(text):
            parent, listed = match[1], re.sub(r"#.*|\bas +\w+", "", match[2] or match[3] or "")
            names = re.findall(r"[\w.]+", listed)
            line = text.count("\n", 0, match.start()) + 1
            for name in [parent, *(f"{parent}.{name}" for name in names)] if parent else names:
                if name.partition(".")[0] not in own:
                    found.setdefault(name, f"{path}:{line}")
    return found
