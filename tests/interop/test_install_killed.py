"""An install that is killed, or fails, at each rename and each unlink. strace stops it there."""

import hashlib
import itertools
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from install_fixtures import TIMEOUT, component

CALLS = ["?rename", "?renameat", "?renameat2", "?unlink", "?unlinkat"]
CONFIG, FILE, NOTE = Path("toolcell.toml"), Path("tools/a.wasm"), Path(".toolcell-pending.json")


@pytest.fixture(params=["add", "update", "remove"])
def command(request, project):
    project.run("add", project.offer("other.wasm", component("other")))
    source = project.offer("a.wasm", component("a", needs={"state": "1KiB"}))
    if request.param == "add":
        return ["add", source, "--yes"]
    project.run("add", source, "--yes")
    with (project.dir / CONFIG).open("a") as config:
        config.write("[tool.a]\nrate = '9/s'\n")
    project.offer("a.wasm", component("a", gives=8, needs={"http": ["https://api.example.com"]}))
    return ["update", "a", "--yes"] if request.param == "update" else ["remove", "a"]


def stopped(project, command, call, how, count):
    """Whether the command got as far as that call."""
    trace = project.root / "trace"
    strace = ["strace", "-o", trace, "-e", f"trace={call}", "-e", f"inject={call}:{how}:when={count}"]
    where = {"cwd": project.dir, "env": project.env, "capture_output": True, "timeout": TIMEOUT}
    subprocess.run([*strace, project.toolcell, *command], check=False, **where)
    return any(mark in trace.read_text() for mark in ["INJECTED", "SIGKILL"])


def installed(project):
    return {path: content for path, content in project.files().items() if path.parts[0] != ".toolcell"}


def each_stop(project, command, how):
    """Stops the command at each point in turn, and gives the files from before and after a whole run."""
    saved = shutil.copytree(project.dir, project.root / "saved")
    old = installed(project)
    project.run(*command)
    new = installed(project)
    for call in CALLS:
        for count in itertools.count(1):
            shutil.rmtree(project.dir)
            shutil.copytree(saved, project.dir)
            if not stopped(project, command, call, how, count):
                break
            yield old, new


def test_a_kill_at_any_point_leaves_the_old_or_the_new(project, command):
    outcomes = set()
    for old, new in each_stop(project, command, "signal=KILL"):
        # A host that is running already sees these, so a file must be refused by its pin or have its own grants.
        left = installed(project)
        if FILE in left:
            assert b"[component.a]" in left[CONFIG]
            if hashlib.sha256(left[FILE]).hexdigest().encode() in left[CONFIG]:
                assert (left[FILE], left[CONFIG]) in [(whole.get(FILE), whole[CONFIG]) for whole in (old, new)]

        project.run("list", "--strict")
        assert {path: content for path, content in installed(project).items() if path.suffix != ".partial"} in (
            old,
            new,
        )
        project.run("remove", "absent", status=1)
        assert installed(project) in (old, new)
        outcomes.add(installed(project) == new)
    assert outcomes == {False, True}


def test_a_failure_at_any_point_leaves_the_old(project, command):
    outcomes = [installed(project) == old for old, _ in each_stop(project, command, "error=EIO")]
    assert len(outcomes) >= 5 and all(outcomes)


def test_the_next_command_keeps_an_edit_that_was_made_after_the_kill(project, command):
    for _, new in each_stop(project, command, "signal=KILL"):
        if (project.dir / NOTE).exists() and installed(project).get(FILE) == new.get(FILE):
            with (project.dir / CONFIG).open("a") as config:
                config.write("[limits]\ntimeout = '5s'\n")
            project.run("sync")
            assert "timeout" in (project.dir / CONFIG).read_text() and not (project.dir / NOTE).exists()
            assert installed(project)[Path("toolcell.lock")] == new[Path("toolcell.lock")]
            return
    pytest.fail("no kill came after the commit")


def test_an_install_is_finished_in_the_config_that_it_began_in(project, command):
    other = project.dir / "other.toml"
    other.write_text("[component.a]\nstate = '2KiB'\n")
    for old, new in each_stop(project, command, "signal=KILL"):
        project.run("remove", "absent", "--config", other, status=1)
        assert installed(project) in (old, new)


@pytest.mark.parametrize("linked", ["toolcell.toml", "toolcell.lock"])
def test_a_note_that_came_with_a_clone_follows_no_link(project, linked):
    project.run("add", project.offer("a.wasm", component("a")))
    target = (project.dir / linked).rename(project.root / linked)
    (project.dir / linked).symlink_to(target)
    before = target.read_text()
    action = {"Remove": {"tool_sections": [], "state_owner": None}}
    note = {"name": "a", "config": str(CONFIG), "tools_dir": "absent", "inode": 0, "action": action}
    (project.dir / NOTE).write_text(json.dumps(note))
    assert "would follow a link" in project.run("list")
    project.refuses("sync", saying="To give it up", status=2)
    assert target.read_text() == before

    (project.dir / NOTE).write_text(json.dumps({**note, "inode": project.dir.stat().st_ino}))
    project.run("list")
    assert target.read_text() != before
