"""Ordinary Python inside a component. FastMCP and this machine's own Python say what the answers should be."""

import ast
import asyncio
import base64
import contextlib
import inspect
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from desk_mock import TOKEN, Desk, save_timesheet
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

HERE = Path(__file__).parent
SERVER = HERE / "python-fixtures/fastmcp_server.py"
CONFIG = """
tools_dir = "."
database.shop.url = "sqlite:shop.sql"

[component.desk]
http = ["{url}", "https://127.0.0.1:{port}", {{ url = "{private}", private = true }}]
secrets = [{{ from_env = "DESK_TOKEN", url = "{private}", header = "Authorization", format = "Bearer {{}}" }}]
env = {{ DESK_URL = "{url}", DESK_REPORTS = "/reports" }}
mounts = [{{ host = "reports", guest = "/reports", write = true }}]
state = "1KiB"
databases = ["shop"]
calls = ["local_time", "draw_load", "get_ticket"]
"""


def port(source):
    """Changes only imports and decorators, and drops the line that made the server."""
    source = re.sub(r"(from fastmcp.*\n)+", "from toolcell_sdk import Context, Image, ToolError, tool\n", source)
    return source.replace('mcp = FastMCP("desk")\n', "").replace("@mcp.tool", "@tool")


class Project:
    def __init__(self, toolcell, folder, url):
        self.toolcell, self.folder, self.url = toolcell, folder, url
        self.env = {**os.environ, "DESK_TOKEN": TOKEN}

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [self.toolcell, *arguments], cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        return done

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)

    def result(self, code, status=0):
        return json.loads(self.run("call", "evaluate", json.dumps({"code": code}), "--json", status=status).stdout)

    def value(self, code):
        return self.result(f"{code}\nresult = [result]")["structured"][0]


@pytest.fixture(scope="module")
def desk(toolcell, tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Desk) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        project = Project(
            toolcell, tmp_path_factory.mktemp("python") / "my désk", f"http://127.0.0.1:{mock.server_port}"
        )
        # Under another name, since no compressed reply is taken from a host that gets a secret.
        project.private = f"http://localhost:{mock.server_port}/private"
        project.folder.mkdir(exist_ok=True)
        pinned = (HERE / "requirements/authoring.txt").read_text().splitlines()
        project.write(
            {
                "app.py": port(SERVER.read_text()) + "\nimport checks\n",
                "checks.py": SERVER.with_name("checks.py").read_text(),
                "requirements.txt": "\n".join(line for line in pinned if not line.startswith(("-", "fastmcp"))),
                "tool.toml": 'name = "desk"\ninclude = ["rates.json", "zones.db"]',
                "toolcell.toml": CONFIG.format(url=project.url, port=mock.server_port, private=project.private),
                "shop.sql": "CREATE TABLE products (name TEXT, price REAL); INSERT INTO products VALUES ('Tea', 2.5);",
                "rates.json": '{"EUR": 1}',
                "letters/__init__.py": "",
                "letters/greeting.txt": "Dear all",
                "letters/.env": "KEY=private",
                "letters/late.py": "def later():\n    import numpy\n    from yaml import _yaml\n",
                "reports/private.txt": "private",
            }
        )
        save_timesheet(project.folder / "reports/week.xlsx")
        with contextlib.closing(sqlite3.connect(project.folder / "zones.db")) as zones:
            zones.executescript("PRAGMA journal_mode = WAL; CREATE TABLE zones AS SELECT 'Oslo' AS name")
        project.built = project.run("build").stderr
        yield project
        mock.shutdown()


def test_a_ported_fastmcp_server_gives_the_same_answers(desk):
    calls = [
        ("get_ticket", {"id": 7}),
        ("get_ticket", {"id": 8}),
        ("open_ticket", {"draft": {"title": " Écran \n noir "}}),
        ("local_time", {"moment": "2024-03-31T01:30:00Z"}),
        ("local_time", {"moment": "2024-01-15T12:00:00+01:00", "zone": "Asia/Kathmandu"}),
        ("total_hours", {"name": "week.xlsx"}),
        ("draw_load", {"counts": [0, 128, 255]}),
    ]

    def outline(tool):
        described = {name: schema.get("description") for name, schema in tool.input_schema["properties"].items()}
        return tool.description, described, tool.input_schema["required"]

    def answer(result):
        (block,) = result.content
        if block.type == "image":
            return block.mime_type, base64.b64decode(block.data)
        is_object = block.text.startswith("{")
        return result.is_error, (json.loads(block.text), result.structured_content) if is_object else block.text

    async def ask(command, *arguments, **env):
        transport = StdioTransport(str(command), list(arguments), desk.env | env, str(desk.folder), keep_alive=False)
        async with Client(transport) as client:
            tools = {tool.name: outline(tool) for tool in await client.list_tools() if tool.name in dict(calls)}
            return tools, [answer(await client.call_tool_mcp(*call)) for call in calls]

    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"}
    theirs = asyncio.run(ask(sys.executable, str(SERVER), DESK_URL=desk.url, DESK_REPORTS="reports", **quiet))
    assert asyncio.run(ask(desk.toolcell, "serve")) == theirs
    assert len(theirs[0]) == 5 and theirs[1][3][1] == "Sunday 31 March 2024, 03:30 CEST"


ORDINARY = {
    "requests": """
import requests
s = requests.Session()
result = [
    s.post(f"{URL}/echo", params={"q": "é &"}, json={"a": 1}, headers={"X-Mine": "b"}).json(),
    s.get(f"{URL}/moved").json(),
    s.put(f"{URL}/echo", data=iter([b"a", b"b"])).json(),
    len(s.post(f"{URL}/echo", data="x" * 400_000).json()["body"]),
    sum(map(len, s.get(f"{URL}/packed", stream=True).iter_content(999))),
    [(r.status_code, r.reason, r.text) for r in (s.get(f"{URL}/none"), s.head(f"{URL}/echo"))],
    failure(lambda: s.get(f"{URL}/silent", timeout=0.2)),
    failure(lambda: s.get(URL.replace("http", "https")), requests.ConnectionError),
    failure(lambda: s.get(f"{URL}/cut"), requests.RequestException),
]""",
    "urllib": """
import json, urllib.request as u
result = [
    json.load(u.urlopen(u.Request(f"{URL}/echo?a=1", b"a=b", {"X-Mine": "c"}))),
    u.urlopen(f"{URL}/moved").url,
    failure(lambda: u.urlopen(f"{URL}/none")),
    failure(lambda: u.urlopen(f"{URL}/silent", timeout=0.2)),
    failure(lambda: u.urlopen(URL.replace("http", "https"))),
]""",
    "httpx": """
import httpx
with httpx.Client(base_url=URL, follow_redirects=True, timeout=20) as c, c.stream("GET", "/packed") as packed:
    result = [
        c.post("/echo", params={"q": "é &"}, data={"a": "é"}, headers={"X-Mine": "b"}).json(),
        c.get("/moved").json(),
        sum(map(len, packed.iter_bytes())),
        failure(lambda: c.get("/none").raise_for_status()),
        failure(lambda: c.get("/silent", timeout=0.2)),
        failure(lambda: c.get("/cut"), httpx.TransportError),
        failure(lambda: httpx.get("ftp://127.0.0.1/")),
    ]""",
    "asyncio": """
import asyncio, httpx
async with httpx.AsyncClient(base_url=URL, timeout=20) as c:
    # The server answers none of these until it has all three.
    result = sorted(r.json() for r in await asyncio.gather(*[c.get("/together") for _ in range(3)]))
    for late in (asyncio.wait_for(c.get("/silent"), 0.2), c.get("/silent", timeout=0.2)):
        result += [type(e).__name__ for e in await asyncio.gather(late, return_exceptions=True)]
    result += [await asyncio.to_thread(sum, [1, 2]), await asyncio.sleep(0.01, "slept"), (await c.get("/echo")).json()]
""",
    "thread pools": """
import asyncio, concurrent.futures
started = []
with concurrent.futures.ThreadPoolExecutor(1, initializer=started.append, initargs=[1]) as pool:
    result = [list(pool.map(abs, [-1, -2])), failure(pool.submit(int, "a").result), started]
    result += [await asyncio.get_running_loop().run_in_executor(pool, asyncio.run, asyncio.sleep(0, "inner"))]""",
    "late imports and codecs": """
import collections, datetime, email, fractions, gzip, sqlite3, tomllib, unicodedata, xml.etree.ElementTree as xml
result = [
    ["é€".encode(codec, "replace").hex() for codec in ("utf-8-sig", "utf-16", "cp1252", "cp437", "shift_jis", "gbk")],
    str(datetime.datetime.strptime("3 March 2024", "%d %B %Y")),
    collections.Counter("abb").most_common(1),
    email.message_from_string("Subject: a\\n\\nb")["subject"],
    [str(fractions.Fraction("0.75")), unicodedata.name("é"), tomllib.loads("a = 1"), xml.fromstring("<a>b</a>").text],
    [gzip.decompress(gzip.compress(b"a")).decode(), sqlite3.connect(":memory:").execute("SELECT 1 + 1").fetchone()],
]""",
    "time zones": """
import datetime, zoneinfo, dateutil.tz
noon = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.timezone.utc)
zones = [find(name) for find in (zoneinfo.ZoneInfo, dateutil.tz.gettz) for name in ("Europe/Paris", "America/Lima")]
result = [noon.astimezone(zone).isoformat() for zone in zones] + [failure(lambda: zoneinfo.ZoneInfo("Mars/Base"))]
result += ["Asia/Tokyo" in zoneinfo.available_timezones()]""",
    "data files": """
import certifi, importlib.metadata, importlib.resources, pkgutil
result = [
    "BEGIN CERTIFICATE" in open(certifi.where(), encoding="utf-8").read(),
    importlib.metadata.version("httpx"),
    importlib.resources.files("tzdata.zoneinfo").joinpath("UTC").read_bytes()[:4].hex(),
    [module.name for module in pkgutil.iter_modules(__import__("requests").__path__)],
]""",
    "temporary files": """
import io, openpyxl, os, pathlib, shutil, tempfile, zipfile
book, saved = openpyxl.Workbook(), io.BytesIO()
book.active.append(["é", 1.5])
book.save(saved)
result = list(openpyxl.load_workbook(saved).active.values)
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as unnamed:
    note = pathlib.Path(folder, "a/b.txt")
    note.parent.mkdir()
    note.write_text("one")
    with note.open("a") as file:
        file.write(" two")
    shutil.copy2(note, f"{folder}/c.txt")
    note.rename(f"{folder}/d.txt")
    with zipfile.ZipFile(f"{folder}/e.zip", "w") as archive:
        archive.write(f"{folder}/d.txt", "d")
    unnamed.write("three")
    unnamed.seek(1)
    result += [sorted(os.listdir(folder)), zipfile.ZipFile(f"{folder}/e.zip").read("d").decode(), unnamed.read()]
    result += [failure(note.read_text), failure(lambda: open(f"{folder}/c.txt", "x"))]
    result += [os.path.getsize(f"{folder}/c.txt")]
result += [os.path.exists(folder)]""",
}
PRELUDE = """
def failure(action, kind=None):
    try:
        return repr(action())
    except Exception as error:
        return isinstance(error, kind) if kind else type(error).__name__
"""


@pytest.mark.parametrize("subject", ORDINARY)
def test_ordinary_code_gives_what_it_gives_natively(subject, desk):
    code, scope = f"URL = {desk.url!r}{PRELUDE}{ORDINARY[subject]}", {}
    pending = eval(compile(code, subject, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope)
    if inspect.iscoroutine(pending):
        asyncio.run(pending)
    assert desk.value(code) == json.loads(json.dumps(scope["result"]))


def test_each_client_gets_the_secret_added_and_is_held_to_the_grant(desk, free_port):
    for get in ("requests.get({}).text", "httpx.get({}).text", "urllib.request.urlopen({}).read().decode()"):
        code = f"import httpx, requests, urllib.request\nresult = {get}"
        assert desk.value(code.format(repr(desk.private))) == "true"
        error = desk.result(code.format(f"'http://127.0.0.1:{free_port()}/'"), status=1)["error"]
        assert error["kind"] == "denied" and "it is not allowed" in error["message"]


def test_libraries_look_for_no_file_that_the_operator_would_be_warned_of(desk):
    code = f"""
import dotenv, os, requests
assert not (dotenv.load_dotenv() or os.path.exists(".env"))
raise ValueError(requests.get("{desk.url}/none").status_code)"""
    done = desk.run("call", "evaluate", json.dumps({"code": code}), status=1)
    assert (done.stdout, done.stderr) == ("ValueError: 404\n", "")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import numpy", "no module named 'numpy'; is its package in requirements.txt?"),
        ("import yaml._yaml", "yaml._yaml is native code"),
        ("from yaml import _yaml", "yaml._yaml is native code"),
        ("import ctypes", "not part of Python for WebAssembly"),
        ("import socket; socket.create_connection(('127.0.0.1', 9))", "a tool has no sockets"),
        ("import subprocess; subprocess.run(['true'])", "does not support processes"),
        ("import threading; threading.Thread().start()", "can't start new thread"),
        ("import httpx; httpx.Client(cert='mine.pem')", "client certificate"),
        ("import asyncio; await asyncio.Event().wait()", "every task waits"),
        ("import checks, pathlib; pathlib.Path(checks.__file__).with_name('shop.sql').read_text()", "`include`"),
        ("import locale; locale.setlocale(locale.LC_TIME, 'de_DE.UTF-8')", "no locale 'de_DE.UTF-8'"),
        ("open('rates.json', 'w')", "Read-only"),
        ("import sqlite3; sqlite3.connect('zones.db').execute('DELETE FROM zones')", "readonly"),
        ("import sqlite3, tempfile; sqlite3.connect(tempfile.mkdtemp() + '/a.db')", "cannot be a temporary file"),
        ("result = '\\ud800'", "UnicodeEncodeError"),
        ("from toolcell_sdk import state; state.set('a', 1, ttl=-1)", "ValueError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_what_cannot_work_is_an_error_that_names_the_cause(code, cause, desk):
    error = desk.result(code, status=1)["error"]
    assert error["kind"] == "tool_error" and cause in error["message"], error


def test_the_component_holds_the_projects_data_and_no_other_file_of_it(desk):
    code = """
import checks, importlib.resources, json, pathlib
folder = pathlib.Path(checks.__file__).parent
files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
result = [files, json.load(open("rates.json")), importlib.resources.read_text("letters", "greeting.txt")]"""
    files = ["app.py", "checks.py", "letters/__init__.py", "letters/greeting.txt", "letters/late.py", "rates.json"]
    assert desk.value(code) == [[*files, "zones.db"], {"EUR": 1}, "Dear all"]
    assert "warning: letters/late.py:2: importing numpy will fail" in desk.built
    assert re.search(r"late.py:3: .*yaml._yaml is native code", desk.built)


def test_top_level_code_runs_in_each_call(desk):
    before = time.time()
    first, second = (desk.value("import checks; result = checks.STARTED") for _ in range(2))
    assert before <= first[0] < second[0] and first[1] != second[1]


def test_sqlite_has_fresh_random_numbers_and_a_local_time(desk):
    query = "SELECT random(), hex(randomblob(8)), datetime('2024-01-31 23:00', 'localtime', '+1 hour')"
    code = f"import sqlite3; result = sqlite3.connect(':memory:').execute({query!r}).fetchone()"
    first, second = desk.value(code), desk.value(code)
    assert first[0] != second[0] and first[1] != second[1] and first[2] == "2024-02-01 00:00:00"


def test_sqlite_reads_a_database_that_the_component_carries(desk):
    code = """
import sqlite3
connections = [sqlite3.connect("zones.db"), sqlite3.connect("file:zones.db?mode=ro", uri=True)]
result = [connection.execute("SELECT name FROM zones").fetchone() for connection in connections]"""
    assert desk.value(code) == [["Oslo"], ["Oslo"]]


def test_a_temporary_file_and_the_processors_time_are_the_calls(desk):
    before = int(time.time())
    spent = desk.value("""
import shutil, tempfile, time
with tempfile.NamedTemporaryFile(delete=False) as draft:
    draft.write(b"a")
shutil.move(draft.name, "/reports/moved.txt")
result = time.process_time()""")
    assert (desk.folder / "reports/moved.txt").stat().st_mtime >= before
    assert 0 <= spent <= time.time() - before


def test_calls_run_side_by_side_and_keep_their_order(desk):
    code = """
from toolcell_sdk import ToolError, parallel
ended = parallel.call_all([("get_ticket", {"id": 8}), ("get_ticket", {"id": 7}), ("total_hours", None)])
result = [end.kind if isinstance(end, ToolError) else end.value["id"] for end in ended]
result += [parallel.call_all([]), parallel.tools()]"""
    assert desk.value(code) == ["tool_error", 7, "denied", [], ["draw_load", "get_ticket", "local_time"]]


def test_what_is_still_in_a_buffer_at_the_end_of_a_call_is_written(desk):
    desk.value("""
import atexit, checks
checks.log = open("/reports/log.txt", "w")
result = checks.log.write("é")
atexit.register(checks.log.write, " at last")""")
    assert (desk.folder / "reports/log.txt").read_text() == "é at last"


def test_state_sql_calls_events_and_blocks_reach_the_host(desk):
    code = """
from toolcell_sdk import ToolError, call, sql, state
state.set("a", {"é": [1]}, ttl=600)
counts = [state.update("n", lambda n: (n or 0) + 1) for _ in range(2)]
table = sql.query("shop", "SELECT name, price, $1 AS none FROM products WHERE price < $2", [None, 3])
result = [state.get("a"), counts, state.keys(), state.delete("a"), state.get("a", 0), table.records()]
result += [sql.databases(), call("local_time", {"moment": "2024-01-01T00:00:00Z"}).value]
result += [call("get_ticket", {"id": 7}).value["id"], call("draw_load", {"counts": [1]}).content[0].mime_type]
try:
    sql.query("other", "SELECT 1")
except ToolError as error:
    result += [error.kind]"""
    shop, tea = {"name": "shop", "dialect": "sqlite", "writable": False}, {"name": "Tea", "price": 2.5, "none": None}
    kept = [{"é": [1]}, [1, 2], ["a", "n"], True, 0]
    assert desk.value(code) == [*kept, [tea], [shop], "Monday 01 January 2024, 01:00 CET", 7, "image/png", "denied"]

    code = """
from toolcell_sdk import *
events.chunk("early"), events.progress(1, 2, "half"), events.log("warning", "mind")
blocks = ["Hours:", Audio(data=b"a"), File("/reports/week.xlsx"), File(data=b"a,b", name="a.csv"), Link("note:1", "N")]
result = ToolOutput({"a": 1}, blocks, tokens=7, cost=0.5)"""
    done = desk.run("call", "evaluate", json.dumps({"code": code}), "--json", "--save", "saved")
    result, saved = json.loads(done.stdout), desk.folder / "saved"
    assert "early\n[1/2] half\nwarning: mind\n" in done.stderr
    assert [block["type"] for block in result["content"]] == ["text", "audio", "resource", "resource", "resource_link"]
    assert (result["structured"], result["usage"]["tokens"], result["usage"]["cost"]) == ({"a": 1}, 7, 0.5)
    assert (saved / "evaluate-1.xlsx").read_bytes() == (desk.folder / "reports/week.xlsx").read_bytes()
    assert (saved / "evaluate-1.csv").read_text() == "a,b"

    code = "import toolcell_sdk; result = toolcell_sdk.File(data=b'a', name='sales.feather')"
    desk.run("call", "evaluate", json.dumps({"code": code}), "--save", "saved")
    assert (saved / "evaluate-1.feather").read_text() == "a"

    error = desk.result("import toolcell_sdk as t; raise t.ToolError('Busy.', 'Wait.', retryable=True)", 1)["error"]
    assert error == {"kind": "tool_error", "message": "Busy.", "suggestion": "Wait.", "retryable": True}


def test_the_model_gets_the_exception_and_the_author_its_traceback(desk):
    line = 1 + (desk.folder / "checks.py").read_text().splitlines().index('    return ticket["assignee"]')
    desk.write({"cases.toml": "[[case]]\ntool = 'assignee'\narguments.ticket = {}"})
    called = desk.run("call", "assignee", '{"ticket": {}}', "-v", status=1)
    assert called.stdout == "KeyError: 'assignee'\n"
    for report in (called.stderr, desk.run("test", status=1).stdout):
        assert re.search(
            rf'last\):\n.*File "checks.py", line {line}, in assignee\n.*return ticket\["assignee"\]', report
        )


def test_an_edit_keeps_the_snapshot_and_a_fault_in_it_fails_the_build_with_its_line(desk):
    edited = Project(desk.toolcell, desk.folder.with_name("edited"), desk.url)
    shutil.copytree(desk.folder, edited.folder)
    (edited.folder / "letters/__init__.py").write_bytes(b"\xef\xbb\xbfimport fractions\r\nHALF = 1 / 0\r\n")
    edited.write({"checks.py": "import letters"})
    report = edited.run("build", status=1).stderr
    assert 'File "letters/__init__.py", line 2' in report and "ZeroDivisionError" in report
    assert "snapshot" not in report and "installing" not in report

    edited.write({"letters/__init__.py": "\nfro os import path"})
    report = edited.run("build", status=1).stderr
    assert 'File "letters/__init__.py", line 2' in report and "SyntaxError" in report and "refused" not in report
