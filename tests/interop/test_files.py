"""The file tools against the official filesystem server, and against `kill -9`."""

import base64
import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

OFFICIAL = Path(__file__).parent / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
TIMEOUT = 120
FILES = {
    "notes/todo.md": b"# To do\n\n- Order more oolong.\n- Descale the kettle.\n",
    "notes/茶 ノート.txt": "緑茶 🍵\nשלום\nno line ending".encode(),
    "notes/marked.csv": "\ufeffname;price\nthé;4\n".encode(),
    "src/run.sh": b"#!/bin/sh\necho old\n",
    "src/lib/a.py": b"def a():\n\treturn 1\n",
    "src/lib/b.py": b"",
    "dot.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
}


def lay_out(root):
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    (root / "src/run.sh").chmod(0o750)
    (root / "latest").symlink_to("notes/todo.md")
    return root.resolve()


def on_disk(root):
    def content(path):
        return path.readlink() if path.is_symlink() else path.read_bytes() if path.is_file() else None

    return {str(path.relative_to(root)): (path.lstat().st_mode, content(path)) for path in root.rglob("*")}


@pytest.fixture
def command(toolcell, guest, tmp_path):
    """The command, with `ours` mounted at /work and the guest compiled."""
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("files"), tmp_path / "tools")
    lay_out(tmp_path / "ours")
    config = tmp_path / "toolcell.toml"
    config.write_text('component.files.mounts = [{ host = "ours", guest = "/work", write = true }]')
    command = [str(toolcell), "--config", str(config)]
    subprocess.run([*command, "call", "list_directory"], check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
    return command


class Pair:
    """Makes each call on both servers, and then compares their folders."""

    NAMES = {"old_text": "oldText", "new_text": "newText", "dry_run": "dryRun", "glob": "pattern"}

    def __init__(self, ours, theirs, our_root, their_root):
        self.ours, self.theirs, self.our_root, self.their_root = ours, theirs, our_root, their_root

    def spelt(self, arguments, root, names):
        def value(key, given):
            if key == "edits":
                return [self.spelt(edit, root, names) for edit in given]
            return f"{root}/{given}" if key in ("path", "source", "destination") else given

        return {names.get(key, key): value(key, given) for key, given in arguments.items()}

    async def call(self, tool, their_tool=None, fails=False, **arguments):
        ours = await self.ours.call_tool(tool, self.spelt(arguments, "/work", {}))
        theirs = await self.theirs.call_tool(their_tool or tool, self.spelt(arguments, self.their_root, self.NAMES))
        assert (bool(ours.is_error), bool(theirs.is_error)) == (fails, fails), (ours, theirs)
        assert on_disk(self.our_root) == on_disk(self.their_root), (tool, arguments)
        return ours, theirs

    async def edit(self, path, *edits, **options):
        edits = [{"old_text": old, "new_text": new} for old, new in edits]
        return await self.call("edit_file", path=path, edits=edits, **options)


def text(result):
    return result.content[0].text


async def compare_reads(pair):
    for path in ["notes/todo.md", "notes/茶 ノート.txt", "notes/marked.csv", "src/lib/b.py", "latest"]:
        ours, theirs = await pair.call("read_file", "read_text_file", path=path)
        assert text(ours) == text(theirs).removeprefix("\ufeff")
    for lines in [{"head": 2}, {"tail": 2}, {"head": 9}, {"tail": 9}]:
        ours, theirs = await pair.call("read_file", "read_text_file", path="notes/茶 ノート.txt", **lines)
        assert text(ours).splitlines() == text(theirs).splitlines()
    await pair.call("read_file", "read_text_file", path="absent", fails=True)

    ours, theirs = await pair.call("read_file", "read_media_file", path="dot.png")
    assert ours.content == theirs.content and base64.b64decode(ours.content[0].data) == FILES["dot.png"]

    ours, theirs = await pair.call("search_files", path="src", glob="**/*.{py,sh}")
    found = [match["path"].replace("/work", str(pair.their_root)) for match in ours.structured_content["matches"]]
    assert len(found) == 3 and found == sorted(text(theirs).splitlines())


async def compare_changes(pair):
    await pair.call("write_file", path="new.txt", content="one\r\ntwo 🍵\n")
    await pair.call("write_file", path="src/run.sh", content="#!/bin/sh\necho new\n")
    await pair.call("write_file", path="latest", content="a\nb\nc\n")

    await pair.edit("latest", ("a\nb\n", "b\n"), ("c", "c\nd"))
    await pair.edit("src/run.sh", ("new", "$& $1 \\1"))
    await pair.edit("notes/marked.csv", ("thé;4", "thé;5"))
    await pair.edit("notes/茶 ノート.txt", ("שלום\n", ""), ("ending", "ending\n"))
    await pair.edit("src/lib/a.py", ("1", "2"), ("absent", ""), fails=True)
    ours, theirs = await pair.edit("src/lib/a.py", ("1", "2"), dry_run=True)
    assert text(ours)[text(ours).index("@@") :] in text(theirs)

    for _ in range(2):
        await pair.call("create_directory", path="old")
    await pair.call("move_file", source="src/run.sh", destination="old/run.sh")
    await pair.call("move_file", source="src/lib", destination="old/lib")
    await pair.call("move_file", source="new.txt", destination="New 2.txt")
    await pair.call("move_file", source="New 2.txt", destination="dot.png", fails=True)
    await pair.call("move_file", source="absent", destination="other", fails=True)


def test_the_same_calls_leave_the_same_bytes_as_the_official_server(command, tmp_path):
    their_root = lay_out(tmp_path / "theirs")
    ours = StdioServerParameters(command=command[0], args=[*command[1:], "serve"], env=dict(os.environ))
    theirs = StdioServerParameters(command="node", args=[str(OFFICIAL), str(their_root)])

    async def main():
        with anyio.fail_after(TIMEOUT):
            async with Client(ours, mode="legacy") as our_client, Client(theirs, mode="legacy") as their_client:
                pair = Pair(our_client, their_client, tmp_path / "ours", their_root)
                await compare_reads(pair)
                await compare_changes(pair)

    anyio.run(main)
    assert (tmp_path / "ours/old/run.sh").read_bytes() == b"#!/bin/sh\necho $& $1 \\1\n"


def has_open_for_writing(pid, folder):
    try:
        handles = list(Path(f"/proc/{pid}/fd").iterdir())
        return any(fd.readlink().parent == folder and fd.lstat().st_mode & 0o200 for fd in handles)
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="it watches the host's open files in /proc")
@pytest.mark.parametrize("tool", ["write_file", "append", "edit_file"])
def test_a_killed_host_leaves_the_old_file_or_the_new_one(tool, command, tmp_path):
    folder = (tmp_path / "ours/big").resolve()
    folder.mkdir()
    old, added = "first\n" + "old\n" * 1_000_000, "new\n" * 200_000
    tool, arguments, new = {
        "write_file": ("write_file", {"content": added}, added),
        "append": ("write_file", {"content": added, "append": True}, old + added),
        "edit_file": ("edit_file", {"edits": [{"old_text": "first\n", "new_text": ""}]}, old[6:]),
    }[tool]
    (tmp_path / "arguments").write_text(json.dumps({"path": "/work/big/a", **arguments}))

    def start():
        (folder / "a").write_text(old)
        with (tmp_path / "arguments").open() as stdin:
            return subprocess.Popen([*command, "call", tool, "-"], stdin=stdin, stdout=subprocess.DEVNULL)

    delays = random.Random(1)
    for _ in range(6):
        with start() as host:
            while host.poll() is None and not has_open_for_writing(host.pid, folder):
                time.sleep(0.001)
            time.sleep(delays.random() ** 3 / 10)
            host.kill()
        is_whole = (folder / "a").read_text() in (old, new)
        assert is_whole

    assert start().wait(TIMEOUT) == 0
    assert os.listdir(folder) == ["a"] and len((folder / "a").read_text()) == len(new)
