"""A project to install tools in, and tools that are small enough to compile at once."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import tomli

TIMEOUT = 180
CLIENT_VARIABLES = ("XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "DOCKER_", "REGISTRY_", "COSIGN_", "SIGSTORE_")


def sized(data):
    size, prefix = len(data), b""
    while size > 127:
        prefix, size = prefix + bytes([size & 127 | 128]), size >> 7
    return prefix + bytes([size]) + data


def section(kind, data):
    return bytes([kind]) + sized(data)


def with_manifest(wasm, **keys):
    manifest = json.dumps({"format": 1, "name": "from_manifest", **keys})
    return wasm + section(0, sized(b"toolcell:manifest") + manifest.encode())


def component(*tools, gives=7, **manifest):
    """A component whose functions all give a number below 64."""
    module = b"\0asm\1\0\0\0" + section(1, b"\1\x60\0\1\x7f") + section(3, b"\1\0") + section(7, b"\1\1f\0\0")
    module += section(10, b"\1" + sized(bytes([0, 0x41, gives, 0x0B])))
    wasm = b"\0asm\x0d\0\1\0" + section(1, module) + section(2, b"\1\0\0\0") + section(7, b"\1\x40\0\0\x7a")
    wasm += section(6, b"\1\0\0\1\0\1f") + section(8, b"\1\0\0\0\0\0")
    wasm += section(11, bytes([len(tools)]) + b"".join(b"\0" + sized(tool.encode()) + b"\1\0\0" for tool in tools))
    return with_manifest(wasm, **manifest) if manifest else wasm


def program(**manifest):
    """A WASI 0.1 program that does nothing."""
    wasm = b"\0asm\1\0\0\0" + section(1, b"\1\x60\0\0") + section(3, b"\1\0") + section(5, b"\1\0\1")
    wasm += section(7, b"\2\6_start\0\0\6memory\2\0") + section(10, b"\1\2\0\x0b")
    return with_manifest(wasm, **manifest) if manifest else wasm


def outside_program(name):
    """A program from conda-forge, where `scripts/interop` has put it."""
    return Path(os.environ["TOOLCELL_PROGRAMS"], name).resolve(strict=True)


class Project:
    """A working directory, and beside it a home directory with no credentials or clients in it."""

    def __init__(self, toolcell, root):
        self.toolcell, self.root, self.dir, self.home = toolcell, root, root / "project", root / "home"
        self.dir.mkdir()
        self.home.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(CLIENT_VARIABLES)}
        self.env["HOME"] = str(self.home)

    def start(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([self.toolcell, *arguments], cwd=self.dir, env=self.env, text=True, **pipes)

    def run(self, *arguments, status=0, answers=()):
        """All that the command printed."""
        with self.start(*arguments) as process:
            printed, _ = process.communicate("".join(f"{answer}\n" for answer in answers), timeout=TIMEOUT)
        assert process.returncode == status, printed
        return printed

    def refuses(self, *arguments, saying, status=1, answers=()):
        before = self.files()
        printed = self.run(*arguments, status=status, answers=answers)
        assert saying in printed
        assert self.files() == before
        return printed

    def call(self, tool):
        return self.run("call", tool).splitlines()[-1]

    def offer(self, name, wasm):
        """Puts a file outside the project, and gives its path."""
        (self.root / name).write_bytes(wasm)
        return self.root / name

    def files(self):
        return {path.relative_to(self.dir): path.is_file() and path.read_bytes() for path in self.dir.rglob("*")}

    def grants(self, name):
        keys = tomli.loads((self.dir / "toolcell.toml").read_text("utf-8-sig"))["component"][name]
        assert len(keys.pop("sha256")) == 64
        return keys

    def locked(self, name):
        return tomli.loads((self.dir / "toolcell.lock").read_text())["component"][name]


@pytest.fixture
def project(toolcell, tmp_path):
    return Project(toolcell, tmp_path)
