"""Tool search through the official MCP client, HTTP and Python, and scripts against Node.js and tsc."""

import json
import shutil
import subprocess
from os import environ
from pathlib import Path
from urllib.request import urlopen

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult
from test_mcp import STATELESS, TIMEOUT, listening

HERE = Path(__file__).parent
SEARCH = "discovery = 'search'\ncomponent.script.calls = ['*']\ntool.echo.approval = 'ask'\n"


@pytest.fixture
def site(tmp_path, guest):
    def make(config, *guests):
        (tmp_path / "tools").mkdir()
        for name in ("script", *guests):
            shutil.copy(guest(name), tmp_path / "tools")
        (tmp_path / "toolcell.toml").write_text(config)
        return ["--config", str(tmp_path / "toolcell.toml"), "--tools", str(tmp_path / "tools")]

    return make


def printed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("mode", ["legacy", STATELESS])
def test_an_mcp_client_finds_calls_and_approves(toolcell, site, mode):
    flags = site(SEARCH, "calculator", "echo")
    printed(toolcell, "list", *flags)
    server = StdioServerParameters(command=str(toolcell), args=["serve", *flags], env=dict(environ))
    answers = ["decline", "accept"]

    async def elicit(_context, params):
        assert params.message.startswith("Run echo ")
        return ElicitResult(action=answers.pop(), content={"approve": True})

    async def main():
        with anyio.fail_after(TIMEOUT):
            async with Client(server, mode=mode, elicitation_callback=elicit) as client:

                async def call(name, **arguments):
                    return await client.call_tool("call_tool", {"name": name, "arguments": arguments})

                assert [tool.name for tool in (await client.list_tools()).tools] == ["call_tool", "find_tools"]
                found = await client.call_tool("find_tools", {"query": "arithmetic expressions"})
                assert found.structured_content["tools"][0]["name"] == "calculate"
                assert (await call("calculate", expression="6 * 7")).structured_content == {"result": 42}
                assert (await call("echo", text="yes")).content[0].text == "yes"
                assert "declined" in (await call("echo", text="no")).content[0].text
                misspelt = await call("calculte")
                assert misspelt.is_error and "Did you mean calculate?" in misspelt.content[0].text
                code = "return (await tools.find_tools({query: 'echo'})).tools[0].name"
                assert (await call("run_script", code=code)).content[0].text == "echo"

    anyio.run(main)


def test_a_stateless_client_is_told_to_call_directly_what_a_script_cannot_get_approved(toolcell, site):
    server = StdioServerParameters(command=str(toolcell), args=["serve", *site(SEARCH, "echo")], env=dict(environ))

    async def elicit(_context, _params):
        return ElicitResult(action="accept", content={"approve": True})

    async def main():
        with anyio.fail_after(TIMEOUT):
            async with Client(server, mode=STATELESS, elicitation_callback=elicit) as client:
                refused = await client.call_tool("run_script", {"code": "return tools.echo({text: 'hi'})"})
                assert refused.is_error and "Call echo directly instead" in refused.content[0].text
                direct = await client.call_tool("call_tool", {"name": "echo", "arguments": {"text": "hi"}})
                assert direct.content[0].text == "hi"

    anyio.run(main)


def test_a_count_of_part_of_a_result_does_not_pass_for_the_whole(toolcell, site, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/rows.csv").write_text("2026-04-01,1,1\n" * 10_000)
    (tmp_path / "shop.sql").write_text("CREATE TABLE t (n); INSERT INTO t VALUES " + ",".join(["(1)"] * 500))
    config = """
        component.script.calls = ['*']
        component.files.mounts = [{ host = 'data', guest = '/data' }]
        component.database.databases = ['shop']
        database.shop.url = 'sqlite:shop.sql'
    """
    flags = site(config, "database", "files")

    def run(code):
        return printed(toolcell, "call", "run_script", json.dumps({"code": code}), *flags)

    assert "The file goes on" in run("return (await tools.read_file({path: '/data/rows.csv'})).length")
    assert "truncated" in run("return (await tools.query_database({query: 'SELECT n FROM t'})).rows.length")
    every_page = r"""
        let [rows, offset] = [0, 0];
        while (offset >= 0) {
          const page = await tools.read_file({path: '/data/rows.csv', offset});
          rows += page.match(/^2026/gm).length;
          offset = Number(page.match(/offset (\d+)/)?.[1] ?? -1);
        }
        return rows
    """
    assert run(every_page).strip() == "10000"


def test_the_http_api_lists_two_tools_and_counts_a_call_under_its_own_name(toolcell, site, free_port):
    with listening([toolcell, "serve", *site(SEARCH, "calculator", "echo")], free_port()) as url:
        assert [tool["name"] for tool in json.load(urlopen(f"{url}/v1/tools"))] == ["call_tool", "find_tools"]
        body = json.dumps({"name": "calculate", "arguments": {"expression": "6 * 7"}}).encode()
        result = json.load(urlopen(f"{url}/v1/tools/call_tool/call", body))
        assert (result["tool"], result["structured"]) == ("calculate", 42)
        assert 'tool="calculate"' in urlopen(f"{url}/metrics").read().decode()


def test_python_lists_searches_and_validates(site):
    from toolcell import Host

    _, config, _, tools = site(SEARCH, "calculator", "echo")
    with Host(tools, config) as host:
        assert [tool.name for tool in host.tools()] == ["call_tool", "find_tools"]
        assert host.call("find_tools", {"query": "calculate"}).structured["tools"][0]["name"] == "calculate"
        assert host.call("call_tool", {"name": "calculate", "arguments": {"expression": "6 * 7"}}).structured == 42
        assert not host.validate("calculate", {"expression": "1"})


@pytest.mark.parametrize("name", ["types.txt", "web.txt"])
def test_a_script_gives_what_it_does_in_node_after_the_typescript_compiler(toolcell, site, name):
    file = HERE / "script-fixtures" / name
    arguments = json.dumps({"code": file.read_text(encoding="utf-8")})
    ours = json.loads(printed(toolcell, "call", "run_script", arguments, *site("")))
    assert ours == json.loads(printed("node", HERE / "script-fixtures/run.mjs", file))


def test_the_declarations_of_the_example_tools_compile_and_hold_a_script_to_their_types(toolcell, site, tmp_path):
    flags = site("component.script.calls = ['*']", "calculator", "database", "files", "memory", "plain", "weather")
    listed = {tool["name"]: tool for tool in json.loads(printed(toolcell, "list", "--format", "json", *flags))}
    declarations = listed["run_script"]["description"].split("```ts")[1].removesuffix("```")
    uses = """
        const sum: Promise<number> = tools.calculate({ expression: "1" });
        tools.query_database({ query: "" }).then((table) => table.columns[0].length);
        // @ts-expect-error
        tools.get_weather({ location: "Paris", units: "kelvin" });
        // @ts-expect-error
        tools.read_file();
    """
    (tmp_path / "script.ts").write_text(declarations + uses, encoding="utf-8")
    printed(HERE / "node_modules/.bin/tsc", "--strict", "--noEmit", "--target", "es2022", "script.ts", cwd=tmp_path)
