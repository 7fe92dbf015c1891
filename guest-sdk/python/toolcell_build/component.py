"""Makes the component: a snapshot of Python with the project's libraries, and the project's files written into it.

The snapshot takes far longer than the rest, and is made again only when the libraries change.
"""

import argparse
import json
import marshal
import shutil
import sys
import zlib
from pathlib import Path

from . import packages, sources
from .steps import BuildError, digest, filled_at, is_private, refresh, run, say, write_whole

SDK = Path(__file__).parents[1]
FILLING = 0xA5
MIN_ROOM = 256 << 10
# Every Python reads this version of the format.
MARSHAL_VERSION = 2
COMPONENTIZE = "import sys; sys.path[0] = sys.argv.pop(1); import componentize_py; componentize_py.script()"
# Modules of the standard library that WASI cannot have, or that this Python was built without.
ABSENT = {"bz2", "ctypes", "curses", "fcntl", "grp", "lzma", "mmap", "pwd", "readline", "resource", "tkinter"}


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("--work", "--cache", "--out"):
        parser.add_argument(name, type=Path, required=True)
    for name in ("--include", "--env"):
        parser.add_argument(name, action="append", default=[])
    given = parser.parse_args()
    try:
        cache = given.cache if is_private(given.cache.parent) else given.work / "cache"
        given.out.write_bytes(build(Path.cwd(), given.work, cache, given.include, given.env))
    except (BuildError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(1)


def build(project: Path, work: Path, cache: Path, include: list[str], variables: list[str]) -> bytes:
    files = sources.collect(project, include)
    imports = sources.imports(files)
    if "wit_world" in imports and "toolcell_sdk" not in imports:
        raise BuildError("app.py implements the contract itself, without toolcell_sdk. Build it with componentize-py.")
    compressed = {path: zlib.compress(content) for path, content in files.items()}
    payload = marshal.dumps((compressed, variables), MARSHAL_VERSION)
    room = max(MIN_ROOM, 1 << len(payload).bit_length())

    toolchain = packages.toolchain(SDK, work)
    installed = refresh(work / "packages", packages.key(project), lambda to: packages.install(project, to, cache))
    libraries = sorted(name for name in imports if packages.has_module(installed, name))
    request = {"imports": libraries, "filling": FILLING, "room": room}
    sdk_files = [path.read_bytes() for path in sorted(SDK.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    key = digest(request, sdk_files, filled_at(installed))
    snapshot = refresh(work / "snapshot", key, lambda to: _make_snapshot(to, request, toolchain, installed, cache))

    unavailable = json.loads((snapshot / "unavailable.json").read_text())
    for name, place in imports.items():
        if why := unavailable.get(name) or _why_missing(name, installed):
            say(f"warning: {place}: importing {name} will fail: {why}")
    return _fill((snapshot / "python.wasm").read_bytes(), room, payload)


def _why_missing(name: str, installed: Path) -> str | None:
    if name in ABSENT:
        return "it is not part of Python for WebAssembly"
    # These joined the standard library after Python 3.10, which may be the one that runs this.
    known = {*sys.stdlib_module_names, "annotationlib", "compression", "tomllib", "toolcell_sdk", "wit_world"}
    is_missing = "." not in name and name not in known and not packages.has_module(installed, name)
    return "no package in requirements.txt has it" if is_missing else None


def _make_snapshot(folder: Path, request: object, toolchain: Path, installed: Path, cache: Path) -> None:
    say("making a snapshot of Python with the project's libraries")
    # Only the guest's Python can make its bytecode. It writes these archives, unless it finds them there.
    recipe = digest([(SDK / name).read_text() for name in ("toolchain.txt", "toolcell_guest/archive.py")])[:16]
    bytecode = refresh(folder.with_name("bytecode"), digest(recipe, filled_at(installed)), lambda _: None)
    archives = {"standard-library": cache / f"python-{recipe}", "packages": bytecode / "packages"}
    for name, kept in archives.items():
        if kept.exists():
            shutil.copyfile(kept, folder / name)
    (folder / "request.json").write_text(json.dumps(request))
    # Without an environment of its own, componentize-py would take in the author's packages too.
    (folder / "lib" / "site-packages").mkdir(parents=True)
    paths = [f"--python-path={path}" for path in (SDK, installed, folder)]
    command = [f"--wit-path={SDK / 'wit'}", "--world=guest", "componentize", "toolcell_guest.main", *paths]
    env = {"VIRTUAL_ENV": str(folder), "RUST_BACKTRACE": "0"}
    output = f"--output={folder / 'python.wasm'}"
    run("componentize-py", sys.executable, "-c", COMPONENTIZE, toolchain, *command, output, env=env)
    for name, kept in archives.items():
        if not kept.exists():
            write_whole(kept, (folder / name).read_bytes())
        (folder / name).unlink()


def _fill(snapshot: bytes, room: int, payload: bytes) -> bytes:
    """Writes `payload` over the room that the guest has reserved in its memory."""
    before, reserved, after = snapshot.partition(bytes([FILLING]) * room)
    if not reserved or after[0] == FILLING or reserved in after:
        raise BuildError("the snapshot has no single place for the project's files. This is a fault in toolcell.")
    return b"".join([before, payload.ljust(room, b"\0"), after])
