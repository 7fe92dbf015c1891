"""The command line asks for approval at a real terminal."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

QUESTION = b"Run it? [y/N] "


@pytest.mark.parametrize(("answer", "approved"), [(b"y\n", True), (b"n\n", False), (b"\n", False), (b"\x04", False)])
def test_only_a_yes_runs_the_call(toolcell, guest, tmp_path: Path, answer: bytes, approved: bool) -> None:
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("echo"), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text('[tool.echo]\napproval = "ask"\n')
    command = [toolcell, "call", "echo", json.dumps({"text": "hello \u202e\x9b"}), "--json"]

    person, terminal = pty.openpty()
    with subprocess.Popen(command, cwd=tmp_path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as call:
        os.close(terminal)
        shown = b""
        while QUESTION not in shown:
            shown += os.read(person, 4096)
        os.write(person, answer)
        result = json.loads(call.communicate(timeout=60)[0])
    os.close(person)

    assert r"hello \u{202e}\u{9b}" in shown.decode(), "the arguments are shown, and cannot steer the terminal"
    assert (call.returncode, result.get("error", {}).get("kind")) == ((0, None) if approved else (1, "denied"))
