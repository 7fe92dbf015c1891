"""Schemas from the real zod and Pydantic, and every tool of ours, under the official TypeScript clients."""

import json
import re
import shutil
import subprocess
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from jsonschema import Draft7Validator, Draft202012Validator

SCRIPTS = Path(__file__).parent / "schemas"
CLIENTS = ["v1", "legacy", "2026-07-28"]
TIMEOUT = 900


def printed(*command, stdin=None):
    done = subprocess.run(command, input=json.dumps(stdin), stdout=subprocess.PIPE, text=True, timeout=TIMEOUT)
    assert done.returncode == 0
    return json.loads(done.stdout)


class Site:
    """A config with a tools directory beside it, in which every tool must load."""

    def __init__(self, toolcell, folder, config):
        self.toolcell, self.tools = toolcell, folder / "tools"
        self.tools.mkdir()
        (folder / "toolcell.toml").write_text(config)
        self.flags = ["--strict", "--config", folder / "toolcell.toml", "--tools", self.tools]

    def declare(self, guest, tools):
        """Adds a tool that gives its arguments back for each `(name, input schema, output schema)`."""
        wasm = guest("declared").read_bytes()
        start, end = re.search(rb'\[\["declared",.*?]] +', wasm).span()
        table = json.dumps([[name, json.dumps(given), out and json.dumps(out)] for name, given, out in tools]).encode()
        assert len(table) <= end - start
        (self.tools / "declared.wasm").write_bytes(wasm[:start] + table.ljust(end - start) + wasm[end:])

    def list(self, format="json"):
        return printed(self.toolcell, "list", "--format", format, *self.flags)

    def drive(self, client, calls):
        """The tools as `client` lists them, and the results of `calls`."""
        # With the guests compiled beforehand, the client does not give up on a slow machine.
        self.list()
        got = printed("node", SCRIPTS / "client.mjs", client, self.toolcell, "serve", *self.flags, stdin=calls)
        return {tool["name"]: tool for tool in got["tools"]}, got["results"]


def error_kind(result):
    return result["_meta"]["toolcell/error"]["kind"] if result.get("isError") else None


def parts(value):
    """`value` and everything in it."""
    yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from parts(inner)


def in_decimals(value):
    """In floats, `jsonschema` finds that 19.99 is no multiple of 0.01."""
    return json.loads(json.dumps(value), parse_float=Decimal)


def assert_claude_accepts(schema):
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and not {"allOf", "anyOf", "oneOf"} & schema.keys()
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in schema["properties"])
    assert all(abs(part) < 2**53 for part in parts(schema) if isinstance(part, int | float))


def assert_vs_code_accepts(schema):
    """The two rules for which its `toolSchemaNormalizer.ts` throws."""
    Draft7Validator.check_schema(schema)
    arrays = (part for part in parts(schema) if isinstance(part, dict) and part.get("type") == "array")
    assert all(isinstance(array.get("items"), dict) for array in arrays)


@pytest.fixture(scope="module")
def cases():
    zod, pydantic = printed("node", SCRIPTS / "zod.mjs"), printed(sys.executable, SCRIPTS / "pydantic_cases.py")
    assert len(zod) >= 100 and len(pydantic) >= 40
    return zod + pydantic


@pytest.fixture(scope="module")
def generated(toolcell, guest, cases, tmp_path_factory):
    site = Site(toolcell, tmp_path_factory.mktemp("generated"), "repair = false")
    site.declare(guest, [(case["name"], case["input"], case["output"]) for case in cases])
    return site


@pytest.mark.parametrize("client", CLIENTS)
def test_generated_schemas_load_and_validate_as_their_library_does(generated, cases, client):
    tools, results = generated.drive(
        client, [[case["name"], case[value]] for case in cases for value in ["good", "bad"]]
    )
    for case, good, bad in zip(cases, results[::2], results[1::2], strict=True):
        assert (error_kind(good), error_kind(bad)) == (None, "invalid_arguments"), (case, good, bad)
        assert good["structuredContent"] in (case["good"], {"result": case["good"]})
        tool = tools[case["name"]]
        assert_claude_accepts(tool["inputSchema"])
        assert_vs_code_accepts(tool["inputSchema"])
        for draft in [Draft7Validator, Draft202012Validator]:
            draft(in_decimals(tool["inputSchema"])).validate(in_decimals(case["good"]))
            draft(tool["outputSchema"]).validate(good["structuredContent"])


def test_anthropic_gets_each_generated_schema_in_draft_2020_12(generated, cases):
    schemas = {tool["name"]: tool["input_schema"] for tool in generated.list("anthropic")}
    for case in cases:
        assert_claude_accepts(schemas[case["name"]])
        Draft202012Validator(in_decimals(schemas[case["name"]])).validate(in_decimals(case["good"]))


def test_patterns_match_as_they_do_in_node(toolcell, guest, tmp_path):
    patterns = printed("node", SCRIPTS / "patterns.mjs")
    tools, calls = [], []
    for start in range(0, len(patterns), 100):
        batch = patterns[start : start + 100]
        rules = [{"pattern": each["source"]} for each in batch]
        places = [{"prefixItems": [{"items": rule}, {"items": {"not": rule}}]} for rule in rules]
        tools.append((f"from_{start}", {"type": "object", "properties": {"texts": {"prefixItems": places}}}, None))
        calls.append([f"from_{start}", {"texts": [[each["found"], each["missed"]] for each in batch]}])
    site = Site(toolcell, tmp_path, "repair = false")
    site.declare(guest, tools)
    _, results = site.drive("v1", calls)
    assert [result["content"] for result in results if result.get("isError")] == []


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def every_guest(toolcell, guest, port, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("guests"), f"http://127.0.0.1:{port}"
    (folder / "notes").mkdir()
    (folder / "notes" / "a.txt").write_text("a")
    (folder / "shop.sql").write_text("CREATE TABLE t (id INTEGER PRIMARY KEY);")
    config = f"""
        database.shop.url = "sqlite:shop.sql"
        [component]
        database.databases = ["shop"]
        fetch.http = ["{url}"]
        files.mounts = [{{ host = "notes", guest = "/notes", write = true }}]
        memory.state = "1MiB"
        weather = {{ http = ["{url}"], env = {{ GEOCODING_URL = "{url}", FORECAST_URL = "{url}" }} }}
        # Some of their tools never end.
        conformance.limits.timeout = "500ms"
        unruly.limits.timeout = "500ms"
    """
    site = Site(toolcell, folder, config)
    for wasm in guest("echo").parent.glob("*.wasm"):
        shutil.copy(wasm, site.tools)
    return site


def sample(schema, by_name):
    """A small value that passes `schema`, with the values of `by_name` for its required properties."""
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if branches := schema.get("anyOf", schema.get("oneOf")):
        return sample(branches[0], by_name)
    kind = schema.get("type", "null")
    match kind if isinstance(kind, str) else kind[0]:
        case "object":
            named = {name: schema["properties"][name] for name in schema.get("required", [])}
            return {name: by_name.get(name) or sample(inner, by_name) for name, inner in named.items()}
        case "array":
            places = schema.get("prefixItems") or [schema["items"]] * schema.get("minItems", 0)
            return [sample(place, by_name) for place in places]
        case "string":
            return "YQ==" if "contentEncoding" in schema else "a" * schema.get("minLength", 1)
        case other:
            return {"integer": 1, "number": 1.5, "boolean": True, "null": None}[other]


@pytest.mark.parametrize("client", CLIENTS)
def test_every_bundled_and_test_tool_is_listed_and_called(every_guest, port, client):
    tools, _ = every_guest.drive(client, [])
    assert list(tools) == [tool["name"] for tool in every_guest.list()]
    address = {"url": f"http://127.0.0.1:{port}/", "authority": f"127.0.0.1:{port}", "port": port}
    by_name = {"path": "/notes/a.txt", "expression": "1 + 1", "query": "SELECT 1", **address}
    _, results = every_guest.drive(
        client, [[name, sample(tool["inputSchema"], by_name)] for name, tool in tools.items()]
    )
    kinds = dict(zip(tools, map(error_kind, results), strict=True))
    assert [name for name, kind in kinds.items() if kind == "invalid_arguments"] == []
    bundled = ["calculate", "describe_database", "query_database", "read_file", "write_file", "fetch", "same_drawing"]
    assert {name: kinds[name] for name in bundled} == dict.fromkeys(bundled)
    for tool in tools.values():
        assert_claude_accepts(tool["inputSchema"])
        assert_vs_code_accepts(tool["inputSchema"])
