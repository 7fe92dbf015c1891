"""The Windows build, under Wine. `scripts/check-platforms` builds it and says where it is."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[2]
WRITABLE = """
audit.path = "audit.jsonl"
component.files.mounts = [{ host = "notes", guest = "/notes", write = true }]
component.memory.state = "1MiB"
"""


@pytest.fixture(scope="session", autouse=True)
def wine(tmp_path_factory):
    # Without the overrides, a new prefix offers to download Mono and Gecko.
    prefix = tmp_path_factory.mktemp("wine")
    os.environ.update(WINEPREFIX=str(prefix), WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree=;mshtml=")
    os.environ.pop("TOOLCELL_CACHE_DIR", None)
    subprocess.run(["wineserver", "--persistent"], check=True)
    subprocess.run(["wineboot", "--init"], check=True)
    yield prefix
    subprocess.run(["wineserver", "--kill"], check=True)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tools").mkdir()
    Path("notes").mkdir()


def install(*names):
    for name in names:
        shutil.copy(Path(os.environ["TOOLCELL_GUESTS"], f"{name}.wasm"), "tools")


def run(*arguments, stdin=""):
    command = ["wine", os.environ["TOOLCELL_EXE"], *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=600)


def test_the_demo():
    install(*(manifest.parent.name for manifest in ROOT.glob("example-tools/*/Cargo.toml")))
    shutil.copy(ROOT / "toolcell.toml", ".")
    shutil.copytree(ROOT / "example-tools", "example-tools")
    answered = run("answer", "--strict", "--format", "anthropic", stdin=Path("example-tools/turn.json").read_text())
    assert answered.returncode == 0, answered.stderr
    results = json.loads(answered.stdout)[0]["content"]
    for result, words in zip(results, ["42", "Oolong", "/units must be", "fuel"], strict=True):
        assert words in json.dumps(result["content"])


def test_an_mcp_session_that_writes_and_is_audited():
    install("files", "memory")
    Path("toolcell.toml").write_text(WRITABLE)
    Path("audit.jsonl").write_text('{"version":1,"time":"2026-')
    Path("notes/linked").write_text("shared")
    os.link("notes/linked", "outside")
    assert run("list", "--strict").returncode == 0
    server = StdioServerParameters(command="wine", args=[os.environ["TOOLCELL_EXE"], "serve"], env=dict(os.environ))
    calls = [
        ("write_file", {"path": "/notes/é.txt", "content": "one\n"}, False),
        ("write_file", {"path": "/notes/é.txt", "content": "two\n"}, False),
        ("move_file", {"source": "/notes/é.txt", "destination": "/notes/b.txt"}, False),
        ("create_directory", {"path": "/notes/old"}, False),
        ("move_file", {"source": "/notes/b.txt", "destination": "/notes/old/B.txt"}, False),
        ("move_file", {"source": "/notes/old", "destination": "/notes/new"}, False),
        ("move_file", {"source": "/notes/new/B.txt", "destination": "/notes/new/b.txt"}, False),
        ("move_file", {"source": "/notes/new/b.txt", "destination": "/notes/..\\b.txt"}, True),
        ("move_file", {"source": "/notes/new/b.txt", "destination": "/notes/C:b.txt"}, True),
        ("move_file", {"source": "/notes/new/b.txt", "destination": "/notes/NUL"}, True),
        ("read_file", {"path": "/notes/new/b.txt"}, False),
        ("read_file", {"path": "/notes/../toolcell.toml"}, True),
        ("read_file", {"path": "/notes/..\\toolcell.toml"}, True),
        ("write_file", {"path": "/notes/linked", "content": "changed"}, True),
        ("move_file", {"source": "/notes/linked", "destination": "/notes/moved"}, True),
    ]

    async def session():
        async with Client(server) as client:
            for tool, arguments, fails in calls:
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, (tool, arguments, result.content)

    asyncio.run(session())
    # Wine's own rename keeps a name's case.
    left = {str(path).lower(): path.is_file() and path.read_text() for path in Path("notes").rglob("*")}
    assert left == {"notes/new": False, "notes/new/b.txt": "two\n", "notes/linked": "shared"}
    lines = Path("audit.jsonl").read_text().splitlines()
    assert [json.loads(line)["tool"] for line in lines] == [tool for tool, *_ in calls]


def test_code_is_cached_only_in_the_users_own_profile(wine, monkeypatch):
    install("calculator")
    assert run("call", "calculate", '{"expression": "6 * 7"}').stdout == "42\n"
    assert list(wine.glob("drive_c/users/*/AppData/Local/toolcell/*"))
    monkeypatch.setenv("TOOLCELL_CACHE_DIR", "C:\\shared")
    answered = run("call", "calculate", '{"expression": "6 * 7"}')
    assert (answered.stdout, "is not cached" in answered.stderr) == ("42\n", True)
    assert not list(wine.glob("drive_c/shared/*"))
