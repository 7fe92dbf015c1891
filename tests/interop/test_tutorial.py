"""A new user follows docs/tutorial.md in an empty home directory, and then uses the tool from a client."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[2]
# Written after each command whose output the page shows, and before it, to cut that output from the rest.
MARK = "\x1e"


def script_of(page):
    """The page's blocks as one shell script, and what the page shows each `$` command printing."""
    lines, shown = [], []
    for fence, text in re.findall(r"^```(.*?)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if fence == "sh":
            lines.append(text)
        elif fence == "console tutorial":
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                lines.append(f"printf {MARK}; {command} 2>&1 || true; printf {MARK}")
                shown.append(output)
        else:
            name = re.fullmatch(r'\w+ title="(.+)"', fence)[1]
            lines.append(f"printf %s {shlex.quote(text)} > {name}")
    return "\n".join(lines), shown


def new_users_environment(home):
    """Has nothing of toolcell's, but reaches the same package index."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TOOLCELL_", "XDG_"))}
    for folder in (".pip", ".config/pip"):
        if (Path.home() / folder).is_dir():
            shutil.copytree(Path.home() / folder, home / folder)
    return env | {"HOME": str(home)}


@pytest.fixture
def home(tmp_path):
    """Holds only the wheel."""
    home = tmp_path / "new user"
    home.mkdir()
    shutil.copy(os.environ["TOOLCELL_WHEEL"], home)
    yield home
    # An optimiser that is still running ends when its cache goes.
    shutil.rmtree(home, ignore_errors=True)


def test_the_tutorial_ends_with_a_client_that_can_call_the_tool(home):
    script, shown = script_of((ROOT / "docs/tutorial.md").read_text())

    done = subprocess.run(
        ["bash", "-ec", script], cwd=home, env=new_users_environment(home), capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert shown
    for expected, printed in zip(shown, done.stdout.split(MARK)[1::2], strict=True):
        assert re.fullmatch(re.escape(expected.strip()).replace("…", ".*"), printed.strip(), re.DOTALL), printed

    server = json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["toolcell"]
    assert Path(server["command"]).is_relative_to(home / "toolcell-env")

    async def search():
        # A desktop client has neither the user's virtual environment nor their working directory.
        env = {"HOME": str(home), "PATH": os.defpath} | server.get("env", {})
        started = StdioServerParameters(command=server["command"], args=server["args"], env=env, cwd="/")
        async with Client(started) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["search_notes"]
            return await client.call_tool("search_notes", {"word": "oolong"})

    assert anyio.run(search).structured_content == {"result": ["Order more oolong."]}
