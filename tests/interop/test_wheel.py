"""What the wheel has beside calls from Python: the `toolcell` command, and a `Host` as an MCP server."""

import asyncio
import contextlib
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from toolcell import Host

COMMAND = Path(sysconfig.get_path("scripts"), "toolcell")
SERVER = '''
import toolcell

def shout(text: str) -> str:
    """Say it in capitals."""
    print("not for the client")
    return text.upper()

toolcell.Host("tools", functions=[shout]).serve()
'''


@pytest.fixture(autouse=True)
def home(guest, tmp_path, monkeypatch):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("calculator"), tmp_path / "tools")
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, timeout=120)


async def text(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@contextlib.asynccontextmanager
async def serving(host, port):
    server = asyncio.create_task(host.aserve(port))
    while not is_listening(port):
        assert not server.done(), server.result()
        await asyncio.sleep(0.02)
    async with Client(f"http://127.0.0.1:{port}/mcp") as client:
        yield client, server
    server.cancel()
    await asyncio.wait([server])
    assert not is_listening(port)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_command_compiles_calls_and_gives_each_exit_status(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLCELL_CACHE_DIR", str(tmp_path / "empty"))
    Path("toolcell.py").write_text("raise SystemExit('the working directory was imported from')")
    answered = run("call", "calculate", '{"expression": "6 * 7"}')
    assert (answered.returncode, answered.stdout) == (0, "42\n")
    assert run("call", "calculate", "{}").returncode == 1
    assert run("call", "--config", "missing.toml", "calculate").returncode == 2
    assert "Usage: toolcell" in run("--help").stdout


def test_the_command_serves_mcp():
    async def session():
        async with Client(StdioServerParameters(command=str(COMMAND), args=["serve"])) as client:
            return await text(client, "calculate", expression="6 * 7")

    assert asyncio.run(session()) == "42"


def test_a_host_serves_guests_and_functions_on_stdio():
    async def session():
        async with Client(StdioServerParameters(command=sys.executable, args=["-uc", SERVER])) as client:
            return await text(client, "calculate", expression="6 * 7"), await text(client, "shout", text="é")

    assert asyncio.run(session()) == ("42", "É")


@pytest.mark.parametrize("stop", [lambda it: it.stdin.close(), lambda it: it.send_signal(signal.SIGINT)])
def test_stdout_holds_only_mcp_and_the_server_ends_quietly(stop):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    hello = '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}'
    # A job in the background inherits a SIGINT that is ignored.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){SERVER}"
    with subprocess.Popen([sys.executable, "-uc", program], text=True, **pipes) as server:
        for method, params in [("initialize", hello), ("tools/call", '{"name":"shout","arguments":{"text":"a"}}')]:
            print(f'{{"jsonrpc":"2.0","id":"{method}","method":"{method}","params":{params}}}', file=server.stdin)
            server.stdin.flush()
            assert '"result"' in server.stdout.readline()
        stop(server)
        assert (server.wait(60), server.stdout.read(), server.stderr.read()) == (0, "", "not for the client\n")


def test_over_http_the_hosts_approver_decides_and_one_server_runs_at_a_time(free_port):
    Path("toolcell.toml").write_text("tool.calculate.approval = 'ask'")
    host = Host("tools", "toolcell.toml", approver=lambda request: "7" in request.arguments["expression"] or "No 7.")

    async def sessions():
        for port in (free_port(), free_port()):
            async with serving(host, port) as (client, _):
                assert await text(client, "calculate", expression="6 * 7") == "42"
                assert "No 7." in await text(client, "calculate", expression="6 * 8")
                with pytest.raises(RuntimeError, match="already serving"):
                    await host.aserve(free_port())

    asyncio.run(sessions())


def test_a_running_call_finishes_when_the_server_stops(free_port):
    async def session():
        async def slow() -> str:
            """Stop the server, then answer."""
            server.cancel()
            await asyncio.sleep(0.2)
            return "done"

        async with serving(Host(functions=[slow]), free_port()) as (client, server):
            await client.list_tools()
            assert await text(client, "slow") == "done"

    asyncio.run(session())


def test_what_would_not_be_enforced_is_refused(free_port):
    with pytest.raises(ValueError, match="caller is for stdio"):
        Host().serve(free_port(), caller="ann")
    with pytest.raises(TypeError, match="calller"):
        Host().serve(calller="ann")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        Host().serve(taken.getsockname()[1])
