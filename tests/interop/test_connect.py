"""`toolcell connect`, under a home directory of its own."""

import json

import anyio
import pytest
import tomli
from install_fixtures import component
from mcp import Client, StdioServerParameters

CLIENTS = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
    "zed": (".config/zed/settings.json", "context_servers"),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_gets_an_entry_beside_what_it_had(project, client):
    name, key = CLIENTS[client]
    file, parse = project.home / name, tomli.loads if client == "codex" else json.loads
    project.run("connect", client, "--name", "first")
    project.run("connect", client)
    servers = parse(file.read_text())[key]
    assert servers == {"first": servers["toolcell"], **parse(project.run("connect", client, "--print"))[key]}
    assert servers["toolcell"]["command"] == str(project.toolcell)
    assert servers["toolcell"]["args"] == ["serve", "--config", str(project.dir / "toolcell.toml")]

    saved = file.read_bytes()
    project.run("connect", client)
    assert "--replace" in project.run("connect", client, "--tools", "other", status=2)
    assert file.read_bytes() == saved
    project.run("connect", client, "--tools", "other", "--replace")
    assert parse(file.read_text())[key]["toolcell"]["args"] == ["serve", "--tools", str(project.dir / "other")]


def test_the_official_client_reaches_a_tool_that_was_added_later(project):
    project.run("connect", "cursor")
    project.run("add", project.offer("a.wasm", component("count")))
    entry = json.loads((project.home / ".cursor/mcp.json").read_text())["mcpServers"]["toolcell"]

    async def call():
        async with Client(StdioServerParameters(**entry, env=project.env, cwd=project.home)) as client:
            return await client.call_tool("count", {})

    assert anyio.run(call).content[0].text == "7"


@pytest.mark.parametrize(
    ("client", "saved"),
    [
        ("zed", '\ufeff// Mine\r\n{\r\n\t"id": 12345678901234567890123, // exact\r\n\t"a": [1.0,],\r\n}\r\n'),
        ("codex", "# Mine\nmodel = 'a' # b\n\n[mcp_servers.other]\ncommand = 'c'\n\n[profiles.d]\ne = 1_0\n"),
    ],
)
def test_the_rest_of_the_file_is_kept_as_it_was_saved(project, client, saved):
    file = project.root / "settings"
    file.write_bytes(saved.encode())
    file.chmod(0o600)
    project.run("connect", client, "--file", file)
    lines = file.read_bytes().decode().splitlines(keepends=True)
    rest = iter(lines)
    assert all(line in rest for line in saved.splitlines(keepends=True)) and "serve" in "".join(lines)
    assert {line.endswith("\r\n") for line in lines} == {"\r\n" in saved}
    assert file.stat().st_mode & 0o777 == 0o600


def test_an_entry_keeps_its_own_settings_when_the_program_moves(project):
    (project.dir / "toolcell.toml").write_text("[caller.ann]\ntoken = { from_env = 'ANN_TOKEN' }")
    [entry] = json.loads(project.run("connect", "--print"))["mcpServers"].values()
    assert not list(project.home.iterdir())
    file = project.home / ".claude.json"
    file.write_text(json.dumps({"mcpServers": {"toolcell": {**entry, "command": "old", "env": {"A": "b"}}}}))
    assert "ANN_TOKEN" in project.run("connect", "claude-code")
    assert json.loads(file.read_text())["mcpServers"]["toolcell"] == {**entry, "env": {"A": "b"}, "type": "stdio"}


@pytest.mark.parametrize("saved", ['{"a": ', "[]", '{"mcpServers": []}', '{"mcpServers": {"toolcell": {"url": "a"}}}'])
def test_a_file_that_it_cannot_add_to_is_left_alone(project, saved):
    file = project.home / ".claude.json"
    file.write_text(saved)
    project.refuses("connect", "claude-code", saying=".claude.json", status=2)
    assert file.read_text() == saved
