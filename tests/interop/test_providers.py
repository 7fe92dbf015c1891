"""What toolcell sends, judged by the vendors' own SDKs, which also read the mock streams that toolcell is tested on."""

import asyncio
import base64
import copy
import functools
import json
import os
import select
import shutil
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import anthropic
import boto3
import botocore.session
import openai
import pi_llm
import pydantic
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from botocore.config import Config
from botocore.exceptions import ParamValidationError
from botocore.validate import validate_parameters
from google import genai
from openai.lib._pydantic import _ensure_strict_json_schema
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from toolcell import Host

STREAMS = Path(__file__).parents[2] / "host/model/tests/streams"
GUESTS = ["calculator", "json_query", "weather", "files", "conformance"]
STREAMED = ["openai", "openai-responses", "anthropic", "gemini"]
FORMATS = [*STREAMED, "bedrock", "pi"]
PROMPT = "What are 2 + 3 and 1 / 0?"
SIGNATURE = "c2lnbmVk"

adapter = functools.cache(pydantic.TypeAdapter)


def conforms(kind, value):
    """Pydantic checks an Iterable only as it is read, and drops unknown keys, so read it all and compare."""

    def drained(value):
        if isinstance(value, dict):
            return {key: drained(member) for key, member in value.items()}
        return [drained(item) for item in value] if isinstance(value, list | Iterator) else value

    assert drained(adapter(kind).validate_python(value)) == value


def check_openai(body):
    body = copy.deepcopy(body)
    # Compatible servers send these and want them back; OpenAI never sends them.
    for message in body["messages"]:
        message.pop("reasoning_content", None)
        for call in message.get("tool_calls", []):
            call.pop("extra_content", None)
    conforms(CompletionCreateParamsStreaming, body)


class GeminiRequest(pydantic.BaseModel, extra="forbid", alias_generator=pydantic.alias_generators.to_camel):
    """The SDK has a type for each field of the request, and none for the whole."""

    contents: list[genai.types.Content]
    system_instruction: genai.types.Content | None = None
    tools: list[genai.types.Tool]
    tool_config: genai.types.ToolConfig | None = None
    generation_config: genai.types.GenerationConfig | None = None


def check_bedrock(body):
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    validate_parameters(body, service.operation_model("Converse").input_shape)


CHECK = {
    "openai": check_openai,
    "prompt": check_openai,
    "openai-responses": lambda body: conforms(ResponseCreateParamsStreaming, body),
    "anthropic": lambda body: conforms(MessageCreateParamsStreaming, body),
    "gemini": lambda body: GeminiRequest.model_validate_json(json.dumps(body)),
    "bedrock": check_bedrock,
    "pi": lambda body: pi_llm.Context.model_validate(body, strict=True, extra="forbid"),
}


def request(format, tools, messages):
    """The request of someone who has a client of their own."""
    streamed = {"model": "m", "stream": True, "tools": tools}
    return {
        "openai": {**streamed, "messages": messages},
        "openai-responses": {**streamed, "input": messages},
        "anthropic": {**streamed, "max_tokens": 9, "messages": messages},
        "gemini": {"tools": tools, "contents": messages},
        "bedrock": {"modelId": "m", "toolConfig": {"tools": tools}, "messages": messages},
        "pi": {"tools": tools, "messages": messages},
    }[format]


def stream(format, kind):
    return (STREAMS / f"{format}.{kind}.sse").read_bytes()


@pytest.fixture(autouse=True)
def no_vendor_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def provider():
    """A server that sends its `streams` in order, and keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.paths.append(self.path)
            server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(server.streams.pop(0))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.streams, server.requests = f"http://127.0.0.1:{server.server_port}", [], []
        server.paths = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cli(toolcell, guest, tmp_path, monkeypatch):
    for name in GUESTS:
        shutil.copy(guest(name), tmp_path / f"{name}.wasm")
    for variable in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]:
        monkeypatch.setenv(variable, "not-a-real-key")

    def run(*args, stdin=""):
        command = [toolcell, "--tools", tmp_path, *args]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, timeout=170).stdout

    return run


def openai_reply(url):
    client = openai.OpenAI(base_url=url, api_key="k")
    with client.chat.completions.stream(model="m", messages=[{"role": "user", "content": PROMPT}]) as events:
        return events.get_final_completion().to_dict()


def responses_reply(url):
    with openai.OpenAI(base_url=url, api_key="k").responses.stream(model="m", input=PROMPT) as events:
        return events.get_final_response().to_dict()


def anthropic_reply(url):
    client = anthropic.Anthropic(base_url=url, api_key="k")
    with client.messages.stream(model="m", max_tokens=9, messages=[{"role": "user", "content": PROMPT}]) as events:
        return events.get_final_message().to_dict()


def gemini_reply(url):
    with genai.Client(api_key="k", vertexai=False, http_options={"base_url": url, "api_version": "v1beta"}) as client:
        chunks = list(client.models.generate_content_stream(model="m", contents=PROMPT))
    parts = [part for chunk in chunks for part in chunk.parts]
    chunks[-1].candidates[0].content.parts = parts
    return chunks[-1].to_json_dict()


def pi_reply(url):
    async def complete():
        model = pi_llm.Model(id="m", name="m", api="openai-responses", provider="openai", base_url=url)
        context = pi_llm.Context(messages=[pi_llm.UserMessage(content=PROMPT, timestamp=0)])
        return await pi_llm.complete_simple(model, context, pi_llm.SimpleStreamOptions(api_key="k"))

    pi_llm.register_builtin_providers()
    return asyncio.run(complete()).model_dump(mode="json")


def bedrock_reply(_url):
    def call(id, expression):
        return {"toolUse": {"toolUseId": id, "name": "calculate", "input": {"expression": expression}}}

    thinking = {"reasoningContent": {"reasoningText": {"text": "Two sums.", "signature": SIGNATURE}}}
    message = {"role": "assistant", "content": [thinking, call("a", "2 + 3"), call("b", "1 / 0")]}
    return {"output": {"message": message}, "stopReason": "tool_use"}


REPLY = {
    "openai": openai_reply,
    "openai-responses": responses_reply,
    "anthropic": anthropic_reply,
    "gemini": gemini_reply,
    "bedrock": bedrock_reply,
    "pi": pi_reply,
}


@pytest.mark.parametrize("format", FORMATS)
def test_the_checks_refuse_a_wrong_tool_and_a_wrong_message(cli, format):
    tools = json.loads(cli("list", "--format", format))
    CHECK[format](request(format, tools, []))
    for wrong in [request(format, [{**tools[0], "unknown": 1}], []), request(format, tools, [{"role": 7}])]:
        with pytest.raises((AssertionError, pydantic.ValidationError, ParamValidationError)):
            CHECK[format](wrong)


@pytest.mark.parametrize("format", ["openai", "openai-responses", "anthropic", "bedrock"])
def test_strict_definitions_fit_the_request(cli, format):
    CHECK[format](request(format, json.loads(cli("list", "--format", format, "--strict-schemas")), []))


def test_the_sdks_find_nothing_to_change_in_a_strict_schema(cli):
    def strict(format, key):
        tools = json.loads(cli("list", "--format", format, "--strict-schemas"))
        schemas = [tool[key] for tool in tools if tool.get("strict")]
        assert len(schemas) >= 10
        return schemas

    for schema in strict("openai-responses", "parameters"):
        own = copy.deepcopy(schema)
        assert _ensure_strict_json_schema(own, path=(), root=own) == schema
    for schema in strict("anthropic", "input_schema"):
        assert anthropic.transform_schema(copy.deepcopy(schema)) == schema


@pytest.mark.parametrize("kind", ["calls", "answer"])
@pytest.mark.parametrize(
    ("format", "event"),
    [
        ("openai", openai.types.chat.ChatCompletionChunk),
        ("openai-responses", openai.types.responses.ResponseStreamEvent),
        ("anthropic", anthropic.types.RawMessageStreamEvent),
        ("gemini", genai.types.GenerateContentResponse),
    ],
    ids=STREAMED,
)
def test_each_event_of_a_mock_stream_has_the_sdks_type(format, event, kind):
    data = [line.removeprefix(b"data: ") for line in stream(format, kind).splitlines() if line.startswith(b"data: {")]
    events = [adapter(event).validate_json(each) for each in data if each != b'{"type":"ping"}']
    assert len(events) >= 2


@pytest.mark.parametrize("tool", ["calculate", "test_image_content"])
@pytest.mark.parametrize("format", FORMATS)
def test_what_an_sdk_read_is_answered_in_a_request_that_it_takes(cli, provider, format, tool):
    provider.streams = [stream(format if format in STREAMED else "openai-responses", "calls")]
    reply = json.dumps(REPLY[format](provider.url))
    if tool != "calculate":
        reply = without_arguments(reply).replace('"calculate"', json.dumps(tool))
    answer = cli("answer", "--format", format, "--with-turn", stdin=reply)
    CHECK[format](request(format, json.loads(cli("list", "--format", format)), json.loads(answer)))
    expected = ['"5"', "Division by zero"] if tool == "calculate" else ["iVBORw0KGgo"]
    assert all(piece in answer for piece in [SIGNATURE, *expected])


def without_arguments(reply):
    for expression in ["2 + 3", "1 / 0"]:
        arguments = json.dumps({"expression": expression})
        reply = reply.replace(arguments, "{}").replace(json.dumps(arguments), '"{}"')
    return reply


@pytest.mark.parametrize("choice", ["auto", "none", "required", "calculate"])
@pytest.mark.parametrize("format", STREAMED)
def test_each_request_of_the_loop_has_the_sdks_type(cli, provider, format, choice):
    provider.streams = [stream(format, "calls"), stream(format, "answer")]
    flags = ["--system", "Be brief.", "--max-output-tokens", "99", "--tool-choice", choice]
    said = cli("run", PROMPT, "--provider", format, "--model", "m", "--base-url", provider.url, *flags)
    assert said.endswith("The first is 5; the second has no value.\n")
    assert len(provider.requests) == 2
    for body in provider.requests:
        CHECK[format](body)


@pytest.mark.parametrize("first", STREAMED)
def test_a_transcript_resumes_with_every_other_provider(cli, provider, first, tmp_path):
    formats = [first, *(other for other in [*STREAMED, "prompt"] if other != first)]
    provider.streams = [stream(first, "calls"), *(stream(f.replace("prompt", "openai"), "answer") for f in formats)]
    for format in formats:
        where = ["--base-url", provider.url, "--transcript", tmp_path / "chat.json"]
        cli("run", PROMPT, "--provider", format, "--model", "m", *where)
        CHECK[format](provider.requests[-1])
        assert "Division by zero" in json.dumps(provider.requests[-1])


@pytest.mark.parametrize("path", ["", "/team/gateway/"])
@pytest.mark.parametrize(
    ("format", "variable"),
    [
        ("openai", "OPENAI_BASE_URL"),
        ("openai-responses", "OPENAI_BASE_URL"),
        ("anthropic", "ANTHROPIC_BASE_URL"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL"),
    ],
)
def test_a_base_url_in_the_environment_leads_where_it_leads_the_sdk(cli, provider, monkeypatch, format, variable, path):
    provider.streams = [stream(format, "answer")] * 2
    REPLY[format](provider.url + path)
    monkeypatch.setenv(variable, provider.url + path)
    # Should the variable be ignored, a request for the vendor ends at the mock too.
    monkeypatch.setenv("HTTPS_PROXY", provider.url)
    cli("run", PROMPT, "--provider", format, "--model", "m")
    theirs, ours = provider.paths
    assert ours == theirs


def test_gemini_is_continued_as_its_sdk_continues_it(cli, provider):
    paused = {"content": {"parts": [{"text": "Well. "}]}, "finishReason": "CONTINUATION", "continuationToken": "dG9r"}
    provider.streams = [f"data: {json.dumps({'candidates': [paused]})}\n\n".encode(), stream("gemini", "answer")] * 2
    parts = gemini_reply(provider.url)["candidates"][0]["content"]["parts"]
    said = cli("run", PROMPT, "--provider", "gemini", "--model", "m", "--base-url", provider.url)
    assert said == "".join(part["text"] for part in parts) + "\n"
    _, theirs, _, ours = provider.requests
    assert all(ours[key] == theirs[key] for key in ["contents", "continuationToken"])


@pytest.mark.parametrize(("model", "between"), [("gpt", []), ("mistral-large", ["assistant"])])
def test_mistral_gets_no_image_right_after_a_result(cli, model, between):
    call = {"id": "a", "function": {"name": "test_image_content", "arguments": "{}"}}
    reply = {"model": model, "choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    answer = json.loads(cli("answer", "--format", "openai", stdin=json.dumps(reply)))
    assert [message["role"] for message in answer] == ["tool", *between, "user"]


def test_bedrock_gets_each_binary_field_encoded_once_through_boto3(guest, provider, tmp_path):
    shutil.copy(guest("conformance"), tmp_path)
    content = [
        {"reasoningContent": {"redactedContent": SIGNATURE}},
        {"toolUse": {"toolUseId": "s", "name": "nova_grounding", "input": {}, "type": "server_tool_use"}},
        {"toolUse": {"toolUseId": "a", "name": "test_image_content", "input": {}}},
    ]
    response = {"output": {"message": {"role": "assistant", "content": content}}, "stopReason": "tool_use"}
    provider.streams = [json.dumps(response).encode()] * 2
    session = boto3.Session(aws_access_key_id="none", aws_secret_access_key="none", region_name="us-east-1")
    client = session.client("bedrock-runtime", endpoint_url=provider.url, config=Config(proxies={}))
    with Host(tools=tmp_path) as host:
        messages = [{"role": "user", "content": [{"text": PROMPT}]}]
        request = {"modelId": "m", "toolConfig": {"tools": host.definitions("bedrock")}, "messages": messages}
        messages += host.answer("bedrock", client.converse(**request), with_turn=True)
        client.converse(**request)

    _, turn, answer = provider.requests[1]["messages"]
    [result] = (block["toolResult"] for block in answer["content"])
    assert turn["content"] == content
    assert result.keys() == {"toolUseId", "content"}
    assert base64.b64decode(result["content"][1]["image"]["source"]["bytes"]).startswith(b"\x89PNG")


def test_a_chat_at_a_terminal_asks_about_each_call(toolcell, guest, provider, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(guest("calculator"), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text('[tool.calculate]\napproval = "ask"')
    provider.streams = [stream("openai", "calls"), stream("openai", "answer")]
    command = [toolcell, "run", "--provider", "openai", "--model", "m", "--base-url", provider.url]
    ours, theirs = os.openpty()

    def shown_up_to(cue):
        shown = b""
        while not shown.endswith(cue):
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 1)
        return shown

    env = {**os.environ, "OPENAI_API_KEY": ""}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=theirs, stdout=theirs, stderr=theirs) as chat:
        try:
            shown_up_to(b"> ")
            os.write(ours, PROMPT.encode() + b"\n")
            for _ in range(2):
                question = shown_up_to(b"[y/N] ").rpartition(b"expression")[2]
                os.write(ours, b"y\n" if b"2 + 3" in question else b"n\n")
            assert b"the second has no value." in shown_up_to(b"\n> ")
            os.write(ours, b"\x04")
            assert chat.wait(60) == 0
        finally:
            chat.kill()
            os.close(ours)
            os.close(theirs)

    approved, refused = (message["content"] for message in provider.requests[1]["messages"][-2:])
    assert approved == "5"
    assert refused.startswith("Error: ") and "Division by zero" not in refused
