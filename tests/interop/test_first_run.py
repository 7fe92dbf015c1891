"""Agent frameworks, on their defaults, call a never-seen Python tool on their first run."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import agents
import agents.mcp
import pydantic_ai
import pytest
from fastmcp.client.transports import StdioTransport
from model_mock import model_mock
from openai import AsyncOpenAI
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

TEXT = "né à Paris"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    source = shutil.copytree(Path(__file__).parents[1] / "benches/python-echo", tmp_path_factory.mktemp("echo") / "app")
    tools = tmp_path_factory.mktemp("tools")
    build = ["--wit-path=echo.wit", "--world=echo", "componentize", "app", f"--output={tools / 'echo.wasm'}"]
    subprocess.run([Path(sys.executable).with_name("componentize-py"), *build], cwd=source, check=True)
    return tools


async def openai_agents(server, client):
    # Traces would go to the vendor.
    agents.set_tracing_disabled(True)
    async with agents.mcp.MCPServerStdio(server) as connected:
        model = agents.OpenAIChatCompletionsModel("mock", client)
        result = await agents.Runner.run(agents.Agent("test", model=model, mcp_servers=[connected]), "Echo.")
        return result.final_output


async def pydantic_agent(server, client):
    transport = StdioTransport(**server)
    model = OpenAIChatModel("mock", provider=OpenAIProvider(openai_client=client))
    try:
        return (await pydantic_ai.Agent(model, toolsets=[MCPToolset(transport)]).run("Echo.")).output
    finally:
        await transport.close()


@pytest.fixture(scope="module")
def cache_with_another_tool(toolcell, tools, tmp_path_factory):
    other, cache = tmp_path_factory.mktemp("other"), tmp_path_factory.mktemp("cache")
    custom_section = b"\0\6\5other"
    (other / "other.wasm").write_bytes((tools / "echo.wasm").read_bytes() + custom_section)
    subprocess.run([toolcell, "list", "--strict", "--tools", other], env={"TOOLCELL_CACHE_DIR": cache}, check=True)
    return cache


# An unoptimised build takes nearly all of a framework's patience to compile the interpreter.
@pytest.mark.parametrize("is_cache_empty", [False, pytest.param(True, marks=pytest.mark.optimised)])
@pytest.mark.parametrize("run", [openai_agents, pydantic_agent])
def test_an_agent_calls_a_python_tool_on_its_first_run(run, is_cache_empty, toolcell, tools, tmp_path, request):
    cache = tmp_path / "cache"
    if not is_cache_empty:
        shutil.copytree(request.getfixturevalue("cache_with_another_tool"), cache)
    server = {
        "command": str(toolcell),
        "args": ["serve", "--tools", str(tools)],
        "env": {"TOOLCELL_CACHE_DIR": str(cache)},
    }

    async def ask(url):
        async with AsyncOpenAI(base_url=f"{url}/v1", api_key="unused") as client:
            return await run(server, client)

    try:
        with model_mock("echo", {"text": TEXT}) as url:
            answer = asyncio.run(ask(url))
        parts = {
            entry.name.split("-")[0] for kind in ("quick", "code") for entry in cache.glob(f"[!.]*.toolcell-{kind}")
        }
    finally:
        # This ends the optimiser, which would slow the next test.
        shutil.rmtree(cache, ignore_errors=True)
    assert answer.startswith("It gave") and TEXT in answer
    assert len(parts) > 1, "the interpreter is cached apart from the tool, for other tools to share"
