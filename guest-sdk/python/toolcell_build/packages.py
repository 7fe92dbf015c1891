"""Installs the toolchain, and the project's packages as the guest's Python needs them."""

import importlib.util
import re
import shutil
import sys
import tempfile
from pathlib import Path

from . import pydantic_core
from .steps import BuildError, digest, pip, refresh, say

# The guest's version. Linux stands in for WASI, since most packages with native code can also do without it.
GUEST = [
    "--python-version=3.14",
    "--implementation=cp",
    "--only-binary=:all:",
    *(f"--platform={tag}_x86_64" for tag in ["manylinux_2_34", "manylinux_2_28", "manylinux_2_17", "manylinux2014"]),
]
# The guest has no other source of time zones.
TIME_ZONES = "tzdata"
NATIVE = re.compile(r"(.+?)(\.[\w-]+)?\.so(\.[\d.]+)?")
INCLUDED = re.compile(r"^(?:-r|-c|--requirement|--constraint)[ =]*(\S+)", re.M)
LOCAL = re.compile(r"^(?:.*file://)?((?:[./]|\w+/)[^#\[;\n]*)", re.M)
BY_PRODUCT = re.compile(r"(^|/)(\.|build/|__pycache__/)|\.egg-info/|\.wasm$")


def toolchain(sdk: Path, work: Path) -> Path:
    def install(folder: Path) -> None:
        if importlib.util.find_spec("pip") is None:
            raise BuildError(f"this needs pip. Run `{sys.executable} -m ensurepip`, or on Debian install python3-pip.")
        say("installing componentize-py")
        pip("installing componentize-py", "install", "--target", folder, "--requirement", sdk / "toolchain.txt")

    return refresh(work / "toolchain", digest((sdk / "toolchain.txt").read_text(), sys.platform), install)


def key(project: Path) -> str:
    """Changes when the packages should be installed again."""
    texts: dict[Path, bytes] = {}
    files = [project / "requirements.txt"]
    for file in files:
        if file.is_file() and file.resolve() not in texts:
            text = texts[file.resolve()] = file.read_bytes()
            files += [file.parent / name for name in INCLUDED.findall(text.decode(errors="replace"))]
    local = LOCAL.findall(b"\n".join(texts.values()).decode(errors="replace"))
    return digest(list(texts.values()), [_versions(project / path.strip()) for path in local], GUEST, TIME_ZONES)


def _versions(path: Path) -> list[tuple[str, int]]:
    """Of a package on this machine, which changes while its line stays the same."""
    files = [file for file in sorted(path.rglob("*")) if not BY_PRODUCT.search(file.relative_to(path).as_posix())]
    return [(str(file), file.stat().st_mtime_ns) for file in [path, *files] if file.is_file()]


def install(project: Path, folder: Path, cache: Path) -> None:
    say("installing packages")
    has_requirements = (project / "requirements.txt").exists()
    if has_requirements and re.search(rb"^(-e|--editable)", (project / "requirements.txt").read_bytes(), re.M):
        raise BuildError("a component holds its own copy of each package, so drop the -e in requirements.txt")
    if has_requirements:
        _install(project, folder, "--requirement=requirements.txt")
    # By itself, since beside requirements that have hashes pip takes none without.
    if not has_module(folder, TIME_ZONES):
        _install(project, folder, TIME_ZONES)

    shutil.rmtree(folder / "bin", ignore_errors=True)
    for path in list(folder.rglob("*.so*")):
        if path.is_file() and (native := NATIVE.fullmatch(path.name)) and "wasm32" not in path.name:
            path.unlink()
            # By this the guest can say why the module is missing.
            path.with_name(f"{native[1]}.native").touch()
            # A folder of its type stubs would be imported in its place, as an empty module.
            stubs = path.with_name(native[1])
            if stubs.is_dir() and not any(stubs.rglob("*.py")):
                shutil.rmtree(stubs)
    pydantic_core.add_to(folder, cache)


def _install(project: Path, folder: Path, wanted: str) -> None:
    command = ["install", f"--target={folder}", "--no-compile", "--no-warn-conflicts", *GUEST, wanted]
    try:
        pip("installing packages", *command, cwd=project)
    except BuildError:
        # For another Python pip takes only wheels, so those packages that have none need one made.
        with tempfile.TemporaryDirectory() as wheels:
            pip("installing packages", "wheel", f"--wheel-dir={wheels}", wanted, cwd=project)
            pip("installing packages for Python 3.14", *command, f"--find-links={wheels}", cwd=project)


def has_module(folder: Path, name: str) -> bool:
    *parents, last = name.split(".")
    parent = folder.joinpath(*parents)
    # By a listing, since the file system may take the class `Workbook` for the module `workbook`.
    return parent.is_dir() and any(path.name in (last, f"{last}.py", f"{last}.native") for path in parent.iterdir())
