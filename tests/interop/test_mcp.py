"""`toolcell serve` against the official MCP clients and conformance suite, and its HTTP API against other parsers."""

import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from itertools import count
from os import environ
from pathlib import Path
from urllib.request import urlopen

import anyio
import pytest
import tomli
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult, ToolListChangedNotification
from openapi_spec_validator import validate
from prometheus_client.openmetrics.parser import text_string_to_metric_families

HERE = Path(__file__).parent
FIXTURES = HERE / "mcp-fixtures"
BENCHES = HERE.parent / "benches"
DOCS = HERE.parent.parent / "docs"
STATELESS = "2026-07-28"
TIMEOUT = 120


@pytest.fixture
def site(tmp_path, guest):
    """A config, with a tools directory beside it."""
    (tmp_path / "tools").mkdir()
    (tmp_path / "signals").mkdir()
    shutil.copy(guest("conformance"), tmp_path / "tools")
    shutil.copy(FIXTURES / "toolcell.toml", tmp_path)
    return tmp_path


@pytest.fixture
def command(toolcell, site):
    flags = ["--config", str(site / "toolcell.toml"), "--tools", str(site / "tools")]
    # With the guest compiled beforehand, the first list is whole however slow this machine is.
    subprocess.run([toolcell, "list", *flags], check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
    return [str(toolcell), "serve", *flags]


@contextmanager
def listening(command, port):
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, "--http", str(port)]) as server:
        try:
            deadline = time.monotonic() + TIMEOUT
            while not is_ready(url):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield url
        finally:
            server.terminate()
    assert server.returncode == 0


def is_ready(url):
    try:
        return urlopen(f"{url}/readyz", timeout=TIMEOUT).status == 200
    except OSError:
        return False


@pytest.fixture
def url(command, free_port):
    with listening(command, free_port()) as url:
        yield url


@pytest.fixture(params=["stdio", "http"])
def target(request, site, command, free_port):
    """A command to start, or a URL. The server runs one call at a time, so a call that lingers blocks the next."""
    with (site / "toolcell.toml").open("a") as config:
        config.write('\n[host]\nconcurrency = 1\n\n[limits]\ntimeout = "10min"\n')
    if request.param == "stdio":
        yield command
    else:
        with listening(command, free_port()) as url:
            yield [f"{url}/mcp"]


@pytest.mark.parametrize("flavour", ["v1", "legacy", STATELESS])
def test_typescript_client(flavour, target, site, guest):
    script = ["node", FIXTURES / "client.mjs", flavour, guest("echo"), site / "tools", *target]
    subprocess.run(script, check=True, timeout=TIMEOUT)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_python_client(mode, target, site, guest):
    server, *args = target
    if args:
        server = StdioServerParameters(command=server, args=args, env=dict(environ))
    answers = ["accept", "decline"]

    async def elicit(_context, params):
        assert "range" in params.message
        return ElicitResult(action=answers.pop(0), content={"approve": True})

    async def main():
        changed = anyio.Event()

        async def on_message(message):
            if isinstance(message, ToolListChangedNotification):
                changed.set()

        with anyio.fail_after(TIMEOUT):
            async with Client(server, mode=mode, elicitation_callback=elicit, message_handler=on_message) as client:
                assert client.protocol_version == ("2025-11-25" if mode == "legacy" else STATELESS)
                await check_results(client)
                await check_events(client)
                if mode == "legacy":
                    shutil.copy(guest("echo"), site / "tools")
                    await changed.wait()
                else:
                    async with client.listen(tools_list_changed=True) as changes:
                        shutil.copy(guest("echo"), site / "tools")
                        await anext(changes)
                assert "echo" in [tool.name for tool in (await client.list_tools()).tools]

    anyio.run(main)


async def check_results(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["test_simple_text"].annotations.read_only_hint
    assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"sum": 5}
    assert (await client.call_tool("add", {"a": "two"})).is_error
    mixed = await client.call_tool("test_multiple_content_types")
    assert [block.type for block in mixed.content] == ["text", "image", "resource"]
    assert (await client.call_tool("test_audio_content")).content[0].mime_type == "audio/wav"
    with pytest.raises(MCPError) as unknown:
        await client.call_tool("missing")
    assert unknown.value.code == -32602
    assert (await client.call_tool("range", {"end": 3})).structured_content == {"result": [0, 1, 2]}
    assert (await client.call_tool("range", {"end": 3})).meta["toolcell/error"]["kind"] == "denied"


async def check_events(client):
    reports = []

    async def on_progress(done, total, _message):
        reports.append((done, total))

    await client.call_tool("test_tool_with_progress", progress_callback=on_progress)
    assert reports == [(0, 100), (50, 100), (100, 100)]

    with anyio.CancelScope() as call:

        async def cancel(*_):
            call.cancel()

        await client.call_tool("nap", {"ms": 600_000}, progress_callback=cancel)
    assert call.cancelled_caught
    assert not (await client.call_tool("add", {"a": 1, "b": 1})).is_error


@pytest.mark.parametrize("package", ["sdk/client/{}.js", "client"])
def test_a_node_client_reads_a_large_id_exactly(package, toolcell, guest, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("database"), tmp_path / "tools")
    with closing(sqlite3.connect(tmp_path / "chat.db")) as database:
        database.executescript("CREATE TABLE messages (id); INSERT INTO messages VALUES (1254071346418286001);")
    config = tmp_path / "toolcell.toml"
    config.write_text('component.database.databases = ["chat"]\ndatabase.chat.url = "sqlite:chat.db"\n')
    subprocess.run([toolcell, "list", "--config", config], check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
    stdio = "client/stdio" if package == "client" else package.format("stdio")
    script = f"""
        import {{ Client }} from "@modelcontextprotocol/{package.format("index")}";
        import {{ StdioClientTransport }} from "@modelcontextprotocol/{stdio}";
        const [command, ...args] = process.argv.slice(1);
        const client = new Client({{ name: "interop", version: "1" }});
        await client.connect(new StdioClientTransport({{ command, args, env: process.env }}));
        await client.listTools();
        const call = {{ name: "query_database", arguments: {{ query: "SELECT id FROM messages" }} }};
        console.log(String((await client.callTool(call)).structuredContent.rows[0][0]));
        await client.close();
    """
    node = ["node", "--input-type=module", "--eval", script, toolcell, "serve", "--config", config]
    assert subprocess.check_output(node, cwd=HERE, text=True, timeout=TIMEOUT) == "1254071346418286001\n"


@contextmanager
def changing_tools_on_signal(site):
    """No tool can change the list of tools, so the test does when `test_trigger_tool_change` asks."""
    config, signal, done = site / "toolcell.toml", site / "signals" / "change", threading.Event()
    original = config.read_text()

    def watch():
        versions = count()
        while not done.wait(0.01):
            if signal.exists():
                signal.unlink()
                config.write_text(f'{original}\n[tool.add]\ndescription = "Version {next(versions)}."\n')

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


@pytest.mark.parametrize("revision", ["2025-11-25", STATELESS])
def test_conformance(revision, url, site):
    flags = ["--url", f"{url}/mcp", "--requirements", revision]
    flags += ["--expected-failures", FIXTURES / f"expected-failures-{revision}.yml"]
    with changing_tools_on_signal(site):
        subprocess.run(["node", FIXTURES / "conformance.mjs", "server", *flags], cwd=site, check=True, timeout=TIMEOUT)


def test_openapi_document_is_valid(url):
    document = json.load(urlopen(f"{url}/openapi.json"))
    validate(document)
    assert "/v1/tools/add/call" in document["paths"]


def test_prometheus_reads_the_metrics(url):
    urlopen(f"{url}/v1/tools/add/call", data=b'{"a": 1, "b": 2}')
    families = text_string_to_metric_families(urlopen(f"{url}/metrics").read().decode())
    samples = {sample.name: sample for family in families for sample in family.samples}
    assert samples["toolcell_calls_total"].labels == {"tool": "add", "outcome": "ok"}
    assert samples["toolcell_fuel_total"].value > 0


def documented_commands():
    """The command line in each client's config in the docs."""
    for language, block in re.findall(r"```(json|toml codex)\n(.*?)```", (DOCS / "mcp.md").read_text(), re.DOTALL):
        (servers,) = (json.loads(block) if language == "json" else tomli.loads(block)).values()
        if "command" in servers["toolcell"]:
            yield [servers["toolcell"]["command"], *servers["toolcell"]["args"]]


@pytest.mark.usefixtures("command")
def test_documented_configs_start_a_server(toolcell, site):
    async def check(program, *args):
        assert program == "toolcell"
        args = [re.sub(r"/path/to|\$\{workspaceFolder}", str(site), arg) for arg in args]
        async with Client(StdioServerParameters(command=str(toolcell), args=args, env=dict(environ))) as client:
            assert not (await client.call_tool("add", {"a": 1, "b": 2})).is_error

    commands = list(documented_commands())
    assert commands
    for each in commands:
        anyio.run(check, *each)


def bench(script, *args):
    return json.loads(subprocess.check_output([sys.executable, BENCHES / script, *args], timeout=4 * TIMEOUT))


def peer(name, *command):
    return f"{name}={shlex.join(map(str, command))}"


def test_benchmark_times_each_peer_on_each_channel(toolcell, guest):
    peers = [peer("toolcell", toolcell, "serve", "--tools", "{dir}"), peer("node", "node", BENCHES / "mcp_peer.mjs")]
    rows = bench("mcp_stdio.py", "echo", guest("minimal"), *peers, "--calls=10", "--warmup=1", "--json")
    measured = [(row["channel"], row["peer"]) for row in rows if row["median_us"] > 0]
    assert measured == [(channel, name) for channel in ("pipes", "socketpairs") for name in ("toolcell", "node")]


def test_benchmark_times_a_start_with_many_components(toolcell, guest):
    ours = peer("toolcell", toolcell, "serve", "--tools", "{dir}")
    rows = bench("mcp_stdio.py", "start", guest("minimal"), ours, "--counts=3", "--runs=1", "--json")
    assert [row["components"] for row in rows if row["list_ms"] > 0 and row["idle_mib"] > 0] == [1, 3]


def test_short_soak(toolcell, guest):
    report = bench("soak.py", toolcell, guest("soak"), "--calls=5000", "--reloads=3")
    assert report["calls"] >= 5000 and report["reloads"] == 3
    assert set(report["outcomes"]) == {"ok", "trap", "timeout", "cancelled"}
