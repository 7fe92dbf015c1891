"""`move_file` on a disk with no move that replaces nothing, while another program writes. strace sets the scene."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest
from postgres_fixtures import wait_until

TIMEOUT = 120


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a").write_text("moved")
    return tmp_path / "work"


@pytest.fixture
def start_move(toolcell, guest, work, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("files"), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text('component.files.mounts = [{ host = "work", guest = "/w", write = true }]')
    where = {"cwd": tmp_path, "stdout": subprocess.DEVNULL}
    subprocess.run([toolcell, "call", "list_directory"], check=True, timeout=TIMEOUT, **where)

    def start(fault):
        faults = ["-e", "inject=renameat2:error=EINVAL", "-e", f"inject={fault}"]
        call = [toolcell, "call", "move_file", json.dumps({"source": "/w/a", "destination": "/w/b"})]
        return subprocess.Popen(["strace", "-f", "-o", "trace", "-P", work, *faults, *call], **where)

    return start


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(("name", "left"), [("a", {"a": "saved", "b": "moved"}), ("b", {"b": "saved"})])
def test_a_file_saved_during_the_move_is_kept(start_move, work, name, left):
    with start_move("linkat:delay_exit=1s:when=1") as move:
        wait_until((work / "b").exists, pause=0.001)
        (work.parent / "new").write_text("saved")
        os.replace(work.parent / "new", work / name)
    assert move.returncode == 0
    assert contents(work) == left


def test_a_file_that_another_program_moves_first_keeps_one_name(start_move, work):
    with start_move("linkat:delay_exit=1s:when=1") as move:
        wait_until((work / "b").exists, pause=0.001)
        with suppress(FileNotFoundError):
            os.rename(work / "a", work / "c")
    assert contents(work) == {"c" if move.returncode else "b": "moved"}


def test_a_kill_leaves_the_file_whole_under_each_name(start_move, work):
    assert start_move("renameat:signal=KILL").wait(TIMEOUT) != 0
    assert contents(work) == {"a": "moved", "b": "moved"}


@pytest.mark.parametrize("fault", ["linkat:error=EPERM", "renameat:error=EACCES:when=1"])
def test_a_move_that_fails_changes_nothing(start_move, work, fault):
    assert start_move(fault).wait(TIMEOUT) != 0
    assert contents(work) == {"a": "moved"}
