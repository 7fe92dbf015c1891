"""Sign-in by the official MCP clients at a real authorization server, and one trace from a client to the upstream."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from test_mcp import STATELESS, TIMEOUT, listening

FIXTURES = Path(__file__).parent / "users-fixtures"
GRANTS = """
audit.path = "audit.jsonl"
component.relay.calls = ["request"]

[component.net]
http = ["{upstream}"]
secrets = [{{ from_caller = "tickets", url = "{upstream}/tickets", header = "X-Key" }}]
"""
SIGN_IN = """
[auth]
issuer = "{issuer}"
audience = "{audience}"
role_claim = "role"
scopes_supported = ["tools"]

[caller."role:support"]
allow = ["forward", "request"]
"""


@contextmanager
def recording():
    """A server that keeps the path, headers and body of each request in `seen`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers, self.rfile.read(int(self.headers["content-length"] or 0))))
            self.send_response(404 if self.path == "/missing" else 200)
            self.send_header("content-length", "0")
            self.end_headers()

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def upstream():
    with recording() as server:
        yield server


@pytest.fixture
def collector(monkeypatch):
    with recording() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        yield server


@pytest.fixture
def site(tmp_path, guest, upstream, monkeypatch):
    (tmp_path / "tools").mkdir()
    for name in ("net", "relay"):
        shutil.copy(guest(name), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text(GRANTS.format(upstream=upstream.url))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def issuer(free_port):
    port = free_port()
    with subprocess.Popen(["node", FIXTURES / "issuer.mjs", str(port)], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "listening\n" in server.stdout
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def guarded(toolcell, site, issuer, free_port):
    """The URL of a server at which callers must sign in."""
    port = free_port()
    with (site / "toolcell.toml").open("a") as config:
        config.write(SIGN_IN.format(issuer=issuer, audience=f"http://127.0.0.1:{port}/mcp"))
    with listening([toolcell, "serve"], port) as url:
        yield f"{url}/mcp"


def audit_lines(site):
    return [json.loads(line) for line in (site / "audit.jsonl").read_text().splitlines()]


def spans_in(collector):
    assert {path for path, _, _ in collector.seen} == {"/v1/traces"}
    batches = [
        each for _, _, body in collector.seen for each in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    return [span for batch in batches for scope in batch.scope_spans for span in scope.spans]


def attributes(span):
    return {each.key: each.value.string_value or each.value.int_value for each in span.attributes}


def line_to(name, spans):
    """The span of this name and those above it, from the root down."""
    by_id = {span.span_id: span for span in spans}
    line = [span for span in spans if span.name == name]
    while line[0].parent_span_id in by_id:
        line.insert(0, by_id[line[0].parent_span_id])
    return line


@pytest.mark.parametrize("flavour", ["v1", "legacy", STATELESS])
def test_typescript_client_signs_in(flavour, guarded, site, upstream):
    script = ["node", FIXTURES / "client.mjs", flavour, guarded, f"{upstream.url}/tickets"]
    result = json.loads(subprocess.run(script, check=True, timeout=TIMEOUT, stdout=subprocess.PIPE).stdout)
    [line], [(_, headers, _)] = audit_lines(site), upstream.seen
    assert (line["caller"], line["outcome"], line["id"]) == ("user:alice", "ok", result["_meta"]["toolcell/call_id"])
    assert (headers["x-key"], headers["authorization"]) == ("dummy-key-from-typescript", None)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_python_client_signs_in(mode, guarded, site, upstream):
    async def visit(url):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            (await browser.get(url)).raise_for_status()

    async def main():
        async with anyio.create_task_group() as tasks:

            async def open_url(url):
                tasks.start_soon(visit, url)

            with anyio.fail_after(TIMEOUT):
                async with Client(guarded, mode=mode, auth=BrowserAuth("interop", open_url=open_url)) as client:
                    assert [tool.name for tool in (await client.list_tools()).tools] == ["forward", "request"]
                    return await client.call_tool("request", {"url": upstream.url})

    result = anyio.run(main)
    [line] = audit_lines(site)
    assert (line["caller"], line["outcome"], line["id"]) == ("user:alice", "ok", result.meta["toolcell/call_id"])


def test_one_trace_leads_from_the_client_to_the_upstream_request(toolcell, site, upstream, collector, free_port):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

    async def main(url):
        async with Client(f"{url}/mcp") as client:
            with provider.get_tracer("interop").start_as_current_span("agent"):
                await client.call_tool("forward", {"tool": "request", "arguments": {"url": f"{upstream.url}/private"}})

    try:
        with listening([toolcell, "serve"], free_port()) as url:
            anyio.run(main, url)
    finally:
        provider.shutdown()

    agent, sent, *ours = line = line_to("GET", spans_in(collector))
    assert (agent.name, sent.kind, len({span.trace_id for span in line})) == ("agent", Span.SPAN_KIND_CLIENT, 1)
    assert [(span.name, span.kind) for span in ours] == [
        ("tools/call forward", Span.SPAN_KIND_SERVER),
        ("execute_tool forward", Span.SPAN_KIND_INTERNAL),
        ("execute_tool request", Span.SPAN_KIND_INTERNAL),
        ("GET", Span.SPAN_KIND_CLIENT),
    ]
    served, outer, _, request = map(attributes, ours)
    assert (served["mcp.method.name"], served["mcp.protocol.version"]) == ("tools/call", STATELESS)
    assert outer == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "forward",
        "toolcell.call_id": audit_lines(site)[-1]["id"],
    }
    assert request == {
        "http.request.method": "GET",
        "server.address": "127.0.0.1",
        "server.port": upstream.server_port,
        "http.response.status_code": 200,
    }
    assert upstream.seen[0][1]["traceparent"].split("-")[1:3] == [agent.trace_id.hex(), ours[-1].span_id.hex()]
    assert not any(b"private" in body for _, _, body in collector.seen)


def test_a_failure_is_marked_under_the_traceparent_header(toolcell, site, upstream, collector, free_port):
    with listening([toolcell, "serve"], free_port()) as url:
        arguments = {"url": f"{upstream.url}/missing", "method": "GET"}
        headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01", "tracestate": "vendor=1"}
        httpx2.post(f"{url}/v1/tools/expect_success/call", json=arguments, headers=headers, timeout=TIMEOUT)
    served, *failed = line_to("GET", spans := spans_in(collector))
    assert (served.name, served.parent_span_id.hex(), len(spans)) == ("POST /v1/tools/{name}/call", "cd" * 8, 3)
    assert [attributes(span)["error.type"] for span in failed] == ["tool_error", "404"]
    assert {(span.trace_id.hex(), span.status.code) for span in failed} == {("ab" * 16, Status.STATUS_CODE_ERROR)}
    assert upstream.seen[0][1]["tracestate"] == "vendor=1"


def test_a_name_that_is_no_tools_stays_out_of_the_trace(toolcell, site, collector):
    assert subprocess.run([toolcell, "call", "made_up", "{}"], check=False, capture_output=True).returncode == 1
    [span] = spans_in(collector)
    assert (span.name, attributes(span)["error.type"]) == ("execute_tool", "unknown_tool")
    assert "made_up" not in str(span)


@pytest.mark.parametrize(("propagators", "is_passed_on"), [("none", False), ("baggage, tracecontext", True)])
def test_the_propagators_decide_what_an_upstream_sees(propagators, is_passed_on, toolcell, site, upstream, collector):
    command = [toolcell, "call", "request", json.dumps({"url": upstream.url})]
    subprocess.run(command, env=os.environ | {"OTEL_PROPAGATORS": propagators}, check=True, capture_output=True)
    [(_, headers, _)] = upstream.seen
    assert ("traceparent" in headers, "tracestate" in headers, len(spans_in(collector))) == (is_passed_on, False, 2)


@pytest.mark.parametrize(
    ("variables", "is_sent", "warning"),
    [
        ({}, True, ""),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, False, ""),
        ({"OTEL_SDK_DISABLED": "TRUE"}, False, ""),
        ({"OTEL_TRACES_EXPORTER": "none"}, False, ""),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, False, "only http/protobuf"),
    ],
)
def test_the_variables_decide_whether_spans_are_sent(variables, is_sent, warning, toolcell, site, upstream, collector):
    command = [toolcell, "call", "request", json.dumps({"url": upstream.url})]
    done = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)
    assert (bool(collector.seen), "traceparent" in upstream.seen[0][1]) == (is_sent, is_sent)
    assert warning in done.stderr and bool(warning) == ("warning" in done.stderr)


def test_a_collector_that_refuses_spans_is_reported_and_stops_no_call(toolcell, site, upstream):
    variables = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{upstream.url}/missing"}
    command = [toolcell, "call", "request", json.dumps({"url": upstream.url})]
    done = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)
    assert "cannot export spans" in done.stderr
