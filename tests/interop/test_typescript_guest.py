"""Ordinary TypeScript inside a component. The official MCP SDK and Node.js say what the answers should be."""

import json
import os
import re
import shutil
import subprocess
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from desk_mock import TOKEN, Desk, save_timesheet

HERE = Path(__file__).parent
FIXTURES = HERE / "typescript-fixtures"
CONFIG = """
tools_dir = "."
database.shop.url = "sqlite:shop.sql"

[component.desk]
http = ["{url}", {{ url = "{private}", private = true }}]
secrets = [{{ from_env = "DESK_TOKEN", url = "{private}", header = "Authorization", format = "Bearer {{}}" }}]
env = {{ DESK_URL = "{url}", DESK_REPORTS = "/reports", NODE_ENV = "staging" }}
mounts = [{{ host = "reports", guest = "/reports", write = true }}, {{ host = "archive", guest = "/archive" }}]
state = "1KiB"
databases = ["shop"]
calls = ["get_ticket", "draw_load"]
"""


def port(source):
    """Changes only the SDK's imports, and the line that connected the server."""
    source = re.sub(r"(import .*@modelcontextprotocol.*\n)+", 'import { McpServer } from "toolcell-sdk";\n', source)
    return source.replace("await server.connect(new StdioServerTransport());", "export default server;")


class Project:
    def __init__(self, toolcell, folder, url):
        self.toolcell, self.folder, self.url = toolcell, folder, url
        self.env = {**os.environ, "DESK_TOKEN": TOKEN, "DESK_URL": url, "DESK_REPORTS": str(folder / "reports")}
        self.env |= {"TZ": "UTC", "LC_ALL": "C"}

    def run(self, *command, status=0, stdin=None):
        done = subprocess.run(command, cwd=self.folder, env=self.env, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        return done

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)

    def call(self, code, *flags, status=0, given=None):
        arguments = json.dumps({"code": code, "given": given})
        return self.run(self.toolcell, "call", "evaluate", arguments, "--json", *flags, status=status)

    def result(self, code, **options):
        return json.loads(self.call(code, **options).stdout)

    def value(self, expression, **options):
        return self.result(f"return Promise.all([{expression}])", **options)["structured"][0]

    def error(self, code):
        return self.result(code, status=1)["error"]


@pytest.fixture(scope="module")
def desk(toolcell, tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Desk) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        folder = tmp_path_factory.mktemp("typescript") / "my désk" / "desk"
        subprocess.run([toolcell, "new", folder, "--lang", "ts"], check=True)
        project = Project(toolcell, folder, f"http://127.0.0.1:{mock.server_port}")
        # Under another name, since no compressed reply is taken from a host that gets a secret.
        project.private = f"http://localhost:{mock.server_port}/private"
        package = json.loads((folder / "package.json").read_text())
        package["dependencies"]["read-excel-file"] = "9.3.20"
        project.write(
            {
                **{path.name: path.read_text() for path in FIXTURES.glob("*.ts")},
                "official.ts": (FIXTURES / "server.ts").read_text(),
                "server.ts": port((FIXTURES / "server.ts").read_text()),
                "package.json": json.dumps(package),
                "tool.toml": 'name = "desk"\nneeds.env = ["DESK_URL"]',
                "toolcell.toml": CONFIG.format(url=project.url, private=project.private),
                "shop.sql": "CREATE TABLE products (name TEXT, price REAL); INSERT INTO products VALUES ('Tea', 2.5);",
                "rates.json": '\ufeff{"EUR": 1}\r\n',
                "reports/.keep": "",
                "archive/old.txt": "old",
            }
        )
        save_timesheet(folder / "reports/week.xlsx")
        project.run(toolcell, "build")
        (folder.parent / "node_modules").symlink_to((HERE / "node_modules").resolve())
        yield project
        mock.shutdown()


def test_a_server_on_the_official_sdk_gives_the_same_answers_when_ported(desk):
    lines = [{"item": " Éclair ", "price": 1234.505, "count": 2}, {"item": "apple", "price": 0.5}]
    calls = [
        ("get_ticket", {"id": 7}),
        ("get_ticket", {"id": 8}),
        ("quote", {"lines": lines}),
        ("quote", {"lines": lines, "currency": "JPY", "note": "Thanks"}),
        ("local_time", {"when": "2024-03-31T01:30:00Z", "zone": "Europe/Paris"}),
        ("local_time", {"when": "2024-07-04T03:00:00Z", "zone": "America/Los_Angeles"}),
        ("sum_hours", {"file": "week.xlsx"}),
        ("draw_load", {}),
    ]

    def ask(*server):
        seen = json.loads(desk.run("node", HERE / "schemas/client.mjs", "v1", *server, stdin=json.dumps(calls)).stdout)
        tools = {tool["name"]: outline(tool) for tool in seen["tools"] if tool["name"] in dict(calls)}
        return tools, [
            (got["content"], got.get("structuredContent"), got.get("isError", False)) for got in seen["results"]
        ]

    def outline(tool):
        schema, is_read_only = tool["inputSchema"], tool.get("annotations", {}).get("readOnlyHint")
        parameters = [(name, field["type"], field.get("description")) for name, field in schema["properties"].items()]
        return tool["description"], parameters, schema.get("required", []), is_read_only, "outputSchema" in tool

    expected = ask("node", "--import=tsx", "official.ts")
    assert len(expected[0]) == 5
    assert [is_error for *_, is_error in expected[1]] == [False, True, *[False] * 6]
    assert ask(desk.toolcell, "serve") == expected


@pytest.mark.parametrize("name", re.findall(r"^  (?:async )?(\w+)[(:]", (FIXTURES / "like-node.ts").read_text(), re.M))
def test_the_platform_does_as_node_does(desk, name):
    script = f"import {{ checks }} from './like-node.ts'; console.log(JSON.stringify(await checks.{name}()))"
    expected = json.loads(desk.run("node", "--import=tsx", "--input-type=module", "-e", script).stdout)
    got = json.loads(desk.run(desk.toolcell, "call", "check", json.dumps({"name": name}), "--json").stdout)
    assert [pair for pair in zip(got["structured"], expected, strict=True) if pair[0] != pair[1]] == []


def test_the_time_random_numbers_and_variables_are_those_of_the_call(desk):
    before = time.time()
    first, second = (desk.value("[atStart, Math.random(), +new Date(), stage, rates]") for _ in range(2))
    assert before <= first[0]["time"] / 1000 + 0.001 <= first[2] / 1000 + 0.001 < second[0]["time"] / 1000
    assert len({first[0]["random"], second[0]["random"], first[1], second[1], first[0]["id"], second[0]["id"]}) == 6
    assert first[3:] == ["staging", {"EUR": 1}]


def test_a_large_integer_keeps_its_digits_on_every_way_in_and_out(desk):
    large = 2**53 + 1
    ways = f"""given.id, fetch("{desk.url}/large-id").then((response) => response.json()).then(({{ id }}) => id),
        sql.query("shop", "SELECT $1", [given.id]).rows[0][0], (state.set("id", given), state.get("id").id)"""
    result = desk.result(
        f"return Promise.all([{ways}, given.text, given.real])",
        given={"id": large, "text": f'":{large}', "real": 1e300},
    )
    assert result["structured"] == [*[large] * 4, f'":{large}', 1e300]


def test_the_sdk_reaches_state_databases_other_tools_and_secrets(desk):
    assert desk.value("[state.update('n', (n = 0) => n + 1), state.update('n', (n) => n + 1, { ttlMs: 60000 })]") == [
        1,
        2,
    ]
    assert desk.value("[state.keys('n'), state.delete('n'), state.get('n') ?? 'none']") == [["n"], True, "none"]
    assert desk.value("sql.query('shop', 'SELECT * FROM products WHERE price > $1', [2]).records()") == [
        {"name": "Tea", "price": 2.5}
    ]
    assert desk.value("sql.query('shop', 'SELECT $1, hex($2), $3', [null, Buffer.from('ab').subarray(1), 7]).rows") == [
        [None, "62", 7]
    ]
    assert desk.value("sql.databases()") == [{"name": "shop", "dialect": "sqlite", "writable": False}]
    assert desk.value("call('get_ticket', { id: 7 }).value.title") == "Écran noir"
    assert [block["type"] for block in desk.result("return call('draw_load')")["content"]] == ["text", "image"]
    assert desk.result("try { call('quote') } catch (error) { return [error.kind] }")["structured"] == ["denied"]
    together = "parallel.callAll([['get_ticket', { id: 8 }], ['get_ticket', { id: 7 }]])"
    assert desk.value(f"{together}.map((result) => result.kind ?? result.value.id)") == ["tool_error", 7]
    assert desk.value("parallel.tools()") == ["draw_load", "get_ticket"]
    assert desk.value(f"fetch('{desk.private}').then((response) => response.json())") is True


def test_a_result_has_blocks_usage_and_events(desk):
    blocks = "['a', audio(Buffer.from('RIFF')), file('a b.csv', 'x', 'text/csv'), link('file:///a', 'a')]"
    code = f"""events.chunk('early'); events.progress(1, 2, 'halfway'); events.log('warning', 'careful');
        console.log({{ a: 1n }});
        const value = new Map([['a', new Set([new Date(0)])]]);
        return new ToolOutput({{ value, content: {blocks}, tokens: 3, cost: 0.5 }})"""
    done = desk.call(code, "-v")
    result = json.loads(done.stdout)
    assert result["structured"] == {"a": ["1970-01-01T00:00:00.000Z"]}
    assert (len(result["content"]), result["usage"]["tokens"], result["usage"]["cost"]) == (4, 3, 0.5)
    assert all(words in done.stderr for words in ("careful", "{ a: 1n }"))
    assert desk.result("return '😀'.slice(0, 1)")["content"][0]["text"] == "\ufffd"


def test_a_request_that_changes_something_is_sent_without_an_await(desk):
    assert desk.result(f"fetch('{desk.url}/notes', {{ method: 'POST', body: 'noted' }})")["content"][0]["text"] == "ok"
    assert Desk.notes.get_nowait() == b"noted"


def test_the_model_gets_the_type_and_message_and_the_author_gets_the_line(desk):
    done = desk.call("return findAssignee({})", "-v", status=1)
    line = (FIXTURES / "app.ts").read_text().splitlines().index("  return ticket.assignee.name;") + 1
    assert json.loads(done.stdout)["error"]["message"] == "TypeError: cannot read property 'name' of undefined"
    assert f"app.ts:{line}" in done.stderr
    assert "toolcell-p" not in done.stderr
    logged = desk.call("return findAssignee({}).catch(console.error)", "-v").stderr
    assert all(words in logged for words in ("TypeError: cannot read property 'name'", f"app.ts:{line}")), logged
    error = desk.error("throw new ToolError('Busy.', { suggestion: 'Wait.', retryable: true })")
    assert (error["message"], error["suggestion"], error["retryable"]) == ("Busy.", "Wait.", True)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("return { mean: 0 / 0 }", "`mean` is NaN"),
        ("return { due: new Date('soon') }", "`due` is an invalid Date"),
        ("return { later: Promise.resolve() }", "not awaited"),
        ("return { bytes: new Uint8Array(1) }", "Uint8Array"),
        ("return { chart: image(new Uint8Array(1)) }", "cannot be inside a value"),
        ("return new Promise(() => {})", "nothing will settle"),
        ("Promise.reject(new RangeError('lost')); return 1", "RangeError: lost"),
        ("return new Promise(() => setTimeout(() => null.a))", "TypeError"),
        ("return new Date().toLocaleString('en-US', { timeZone: 'Mars/Olympus' })", "RangeError: Invalid time zone"),
        ("return new Date().toLocaleString('fi' + '-FI')", "the locale fi-FI is not available"),
        ("return new Date().toLocaleString('en-US', { calendar: 'hebrew' })", "calendar: hebrew is not available"),
        ("return (1e6).toLocaleString('en-US', { notation: 'compact' })", "notation: compact is not available"),
        ("return 'ä'.localeCompare('z', 'sv')", "order of sv is not available"),
        ("return 'I'.toLocaleLowerCase('tr')", "in tr is not available"),
        ("return new Intl.Segmenter()", "Intl.Segmenter is not available"),
        ("process.env.TZ = 'Asia/Tokyo'; return new Date(0).getHours()", "the variable TZ"),
        ("return fs.watch('/reports')", "watch of node:fs is not available"),
        ("return fs.writeFileSync('/reports/key', '', { mode: 0o600 })", "mode: 384 is not available"),
        ("return fs.writeFileSync('/archive/old.txt', '')", "open '/archive/old.txt'"),
        ("return fs.readFileSync('/elsewhere/a.txt')", "open '/elsewhere/a.txt'"),
        ("return sql.query('shop', 'SELECT $1', [undefined])", "$1 is of the type undefined"),
        ("return state.set(1, 1)", "expected a string"),
        ("return fetch(process.env.DESK_URL.replace('http:', 'https:'))", "it is not allowed"),
    ],
)
def test_what_cannot_work_fails_and_names_the_cause(desk, code, words):
    assert words in desk.error(code)["message"]


@pytest.fixture(scope="module")
def draft(desk, tmp_path_factory):
    """A second project, with the packages that the first has installed."""
    folder = tmp_path_factory.mktemp("draft") / "draft"
    shutil.copytree(desk.folder, folder, symlinks=True, ignore=shutil.ignore_patterns("*.wasm"))
    for path in [*folder.glob("*.ts"), folder / "toolcell.toml", folder / "cases.toml"]:
        path.unlink()
    project = Project(desk.toolcell, folder, desk.url)
    project.write({"tool.toml": 'name = "draft"'})
    return project


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('import { exec } from "node:child_process"; exec("ls");', "node:child_process is not available"),
        ('import { watch } from "fs"; watch(".");', 'for import "watch"'),
        ('import fs from "fs"; import * as os from "os"; os.cpus(fs);', '"cpus"'),
        ('import left from "left-out"; left();', 'Could not resolve "left-out"'),
    ],
)
def test_an_import_that_cannot_work_fails_the_build_at_its_line(draft, code, words):
    draft.write({"app.ts": f"\n{code}"})
    said = draft.run(draft.toolcell, "build", status=1).stderr
    assert words in said
    assert "app.ts:2" in said


def test_dev_builds_each_save_and_shows_where_it_fails(draft):
    def save(body, top=""):
        tool = f'tool({{ name: "answer", description: "Gives the answer.",\r\nrun: () => {body} }})'
        draft.write({"app.ts": f'\ufeffimport {{ tool }} from "toolcell-sdk";\r\n{top}\r\nexport default [{tool}];'})

    def next_round():
        return "".join(
            iter(lambda: dev.stdout.readline() or pytest.fail("dev ended"), "Waiting for a change. Ctrl-C stops.\n")
        )

    draft.write({"cases.toml": '[[case]]\ntool = "answer"\ntext = "42"'})
    save("(null as any).answer", top="export const list = () => new Intl.ListFormat();")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([draft.toolcell, "dev"], cwd=draft.folder, **pipes) as dev:
        try:
            said = next_round()
            assert all(words in said for words in ("app.ts:2: Intl.ListFormat", "app.ts:4", "0 passed, 1 failed")), said
            save("6 *")
            assert "app.ts:4" in next_round()
            save("6 * 7", top="JSON.parse('{');")
            said = next_round()
            assert all(words in said for words in ("SyntaxError", "app.ts:2")), said
            save("6 * 7")
            assert "1 passed, 0 failed" in next_round()
        finally:
            dev.kill()
