"""The `sql` interface against a real PostgreSQL, which these tests start on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

SHOP = Path(__file__).parents[2] / "example-tools/database/shop.sql"
PASSWORD = "tea-4-two"
# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "postgres"} if os.geteuid() == 0 else {}
SETUP = f"""
    CREATE ROLE tools LOGIN PASSWORD '{PASSWORD}';
    GRANT ALL ON SCHEMA public TO tools;
    CREATE TABLE payroll (salary int);
    SET ROLE tools;
    {SHOP.read_text()}
    CREATE TYPE mood AS ENUM ('calm');
    CREATE SEQUENCE tickets;
    CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM orders';
"""


def program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else name


class Server:
    def __init__(self, folder):
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False, **AS_OWNER)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self):
        self.run(program("initdb"), "-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync",
                 "--auth-local=trust", "--auth-host=scram-sha-256")  # fmt: skip
        self.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost",
                 "-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=critical,CA:FALSE",
                 "-keyout", "data/server.key", "-out", "data/server.crt")  # fmt: skip
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c ssl=on -c fsync=off"
        self.run(program("pg_ctl"), "start", "-D", "data", "-l", "log", "-o", options)

    def sql(self, text):
        return self.run(program("psql"), "-XAt", "-h", self.folder, "-p", str(self.port), "-U", "admin",
                        "-d", "postgres", "-c", text)  # fmt: skip

    def url(self, host="127.0.0.1", password=PASSWORD, query=""):
        return f"postgres://tools:{password}@{host}:{self.port}/postgres{query}"

    def wait_for_sleepers(self, count):
        sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        deadline = time.monotonic() + 60
        while self.sql(sleepers) != str(count):
            assert time.monotonic() < deadline, f"expected {count} sleeping queries"
            time.sleep(0.05)


@pytest.fixture(scope="module")
def server():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        if AS_OWNER:
            shutil.chown(folder, "postgres")
        server = Server(Path(folder))
        server.start()
        try:
            server.sql(SETUP)
            yield server
        finally:
            server.run(program("pg_ctl"), "stop", "-D", "data", "-m", "immediate")


class Host:
    """`toolcell serve`, so that queries share its pool of connections."""

    def __init__(self, toolcell, folder, url):
        self.log, self.requests = folder / "log", 0
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [toolcell, "serve"], cwd=folder, env={**os.environ, "SHOP_URL": url},
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True,
            )  # fmt: skip
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        self.requests += 1
        self.send(id=self.requests, method=method, params=params)
        for line in self.process.stdout:
            if (reply := json.loads(line)).get("id") == self.requests:
                return reply["result"]
        raise AssertionError(self.log.read_text())

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        return result.get("isError", False), result["content"][0]["text"]

    def table(self, sql, *parameters, **more):
        failed, text = self.call("query", database="shop", sql=sql, parameters=parameters, **more)
        assert not failed, text + self.log.read_text()
        return json.loads(text)

    def error(self, sql, *parameters):
        """The text of the failure, which holds the kind that the guest was given."""
        failed, text = self.call("query", database="shop", sql=sql, parameters=parameters)
        assert failed, text
        return text


@pytest.fixture
def host(toolcell, guest, server, tmp_path):
    started = []

    def start(url=None, more=""):
        folder = tmp_path / str(len(started))
        (folder / "tools").mkdir(parents=True)
        for name in ("disk", "database"):
            shutil.copy(guest(name), folder / "tools" / f"{name}.wasm")
        grants = "[component]\ndisk.databases = ['shop']\ndatabase.databases = ['shop']\n"
        (folder / "toolcell.toml").write_text(f"{grants}[database.shop]\nurl = {{ from_env = 'SHOP_URL' }}\n{more}")
        started.append(Host(toolcell, folder, url or server.url()))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.communicate()
        assert PASSWORD not in each.log.read_text()


def test_cells_keep_their_types(host):
    shop = host()
    sql = """SELECT true, (-9223372036854775808)::int8, 1.5::float8, 'é'::text, '\\x00ff'::bytea, NULL::int,
        1.10::numeric, '2026-01-05'::date, '{"a": 1}'::jsonb, ARRAY[1, 2], 'calm'::mood"""
    table = shop.table(sql)
    assert table["rows"] == [
        [True, -(2**63), 1.5, "é", [0, 255], None, "1.10", "2026-01-05", '{"a": 1}', "{1,2}", "calm"]
    ]
    types = "bool int8 float8 text bytea int4 numeric date jsonb _int4 mood"
    assert [kind for _, kind in table["columns"]] == types.split()
    # A second type of the user's own needs a second look-up, on a session that has been reset.
    assert shop.table("SELECT ARRAY['calm'::mood]")["rows"] == [["{calm}"]]


def test_parameters_are_bound(host):
    shop = host()
    values = ["'; DROP TABLE orders; --", 7, 0.25, True, [1, 2], None]
    assert shop.table("SELECT $1::text, $2::int, $3::float8, $4::bool, $5::bytea, $6::int", *values)["rows"] == [values]
    assert shop.table("SELECT id FROM orders WHERE ordered_on > $1", "2026-03-20")["rows"] == [[14]]
    assert "takes 1 parameters, not 0" in shop.error("SELECT $1::int")
    assert "invalid input syntax" in shop.error("SELECT $1::int", "seven")


def test_any_query_passes_however_it_starts(host):
    shop = host()
    for sql in [
        "WITH cheap AS (SELECT * FROM products WHERE price < 7) SELECT count(*) FROM cheap",
        "/* DELETE */ TABLE products;",
        "VALUES (1)",
        "EXPLAIN ANALYZE SELECT * FROM orders",
        "SHOW server_version",
    ]:
        assert shop.table(sql)["rows"], sql


def test_a_read_only_database_takes_no_write_though_its_role_could(host, server):
    shop = host()
    for sql in [
        "DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('tickets')",
        "SELECT * INTO copied FROM orders",
        "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE orders",
        "SELECT lo_create(0)",
        "DO $$ BEGIN COMMIT; DELETE FROM orders; END $$",
        "SET TRANSACTION READ WRITE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "COMMIT",
    ]:
        assert "denied: The database is read-only" in shop.error(sql), sql
    assert "read-write mode" in shop.error("SELECT set_config('transaction_read_only', 'off', true), wipe()")
    assert "multiple commands" in shop.error("SELECT 1; COMMIT; DELETE FROM orders")
    assert (
        server.sql("SELECT count(*), to_regclass('copied'), (SELECT count(*) FROM pg_largeobject_metadata) FROM orders")
        == "14||0"
    )
    assert "[database.shop]\nwrite = true" in shop.log.read_text()


def test_the_roles_own_limits_are_refusals(host):
    assert "denied: Not allowed: permission denied for table payroll" in host().error("TABLE payroll")


def test_a_writable_database_commits_each_statement(host, server):
    shop = host(more="write = true")
    shop.table("CREATE TABLE scratch (n int UNIQUE)")
    assert shop.table("INSERT INTO scratch SELECT generate_series(1, $1::int)", 10)["changed"] == 10
    assert "duplicate key" in shop.error("INSERT INTO scratch VALUES (11), (1)")
    assert "multiple commands" in shop.error("DELETE FROM scratch; SELECT 1")
    for direction in ("TO STDOUT", "FROM STDIN"):
        assert "use SELECT or INSERT" in shop.error(f"COPY scratch {direction}")
    cut = shop.table("DELETE FROM scratch WHERE n > 3 RETURNING n", limit=2)
    assert (len(cut["rows"]), cut["truncated"], cut["changed"]) == (2, True, 7)
    assert server.sql("SELECT count(*) FROM scratch") == "3"
    server.sql("DROP TABLE scratch")


def test_a_session_is_reused_with_nothing_left_in_it(host, server):
    shop = host(more="write = true")
    [[session, *_]] = shop.table("SELECT pg_backend_pid(), set_config('search_path', 'x', false), pg_advisory_lock(1)")[
        "rows"
    ]
    assert shop.table("SELECT pg_backend_pid(), count(*) FROM orders")["rows"] == [[session, 14]]
    assert server.sql("SELECT pg_try_advisory_lock(1)") == "t"

    server.sql(f"SELECT pg_terminate_backend({session}, 10000)")
    assert shop.table("SELECT pg_backend_pid()")["rows"] != [[session]]


def test_rows_and_bytes_are_bounded(host):
    shop = host(more="[limits]\nsql_rows = 8\nmemory = '16MiB'")
    assert not shop.table("TABLE products")["truncated"]
    endless = shop.table("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) TABLE n")
    assert (len(endless["rows"]), endless["truncated"]) == (8, True)
    assert "output_too_large: " in shop.error("SELECT repeat('x', 50000000)")
    assert "output_too_large: " in shop.error("SELECT repeat('x', 200000) FROM products")
    assert shop.table("SELECT repeat('x', 200000)")["rows"] == [["x" * 200000]]


def test_the_deadline_stops_the_query_on_the_server(host, server):
    shop = host(more="[limits]\ntimeout = '2s'")
    assert "time limit" in shop.error("SELECT set_config('statement_timeout', '0', true), pg_sleep(600)")
    server.wait_for_sleepers(0)


def test_cancelling_the_call_stops_the_query_on_the_server(host, server):
    shop = host(more="[limits]\ntimeout = '10m'")
    arguments = {"database": "shop", "sql": "SELECT pg_sleep(600)"}
    shop.send(id="slow", method="tools/call", params={"name": "query", "arguments": arguments})
    server.wait_for_sleepers(1)
    shop.send(method="notifications/cancelled", params={"requestId": "slow"})
    server.wait_for_sleepers(0)


def test_tls_checks_the_certificate_and_its_name(host, server):
    trusted = f"?sslmode=verify-full&sslrootcert={server.folder}/data/server.crt"
    encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    assert host(server.url("localhost", query=trusted)).table(encrypted)["rows"] == [[True]]
    for url in [server.url("127.0.0.1", query=trusted), server.url("localhost", query="?sslmode=require")]:
        shop = host(url)
        assert "is unavailable" in shop.error(encrypted)
        assert "certificate" in shop.log.read_text()


def test_only_the_operator_learns_why_it_cannot_connect(host, server):
    shop = host(server.url(password=f"not-{PASSWORD}"))
    assert shop.error("SELECT 1").startswith('The database "shop" is unavailable.')
    assert "password authentication failed" in shop.log.read_text()


def test_a_superuser_gets_a_warning(host, server):
    shop = host(f"postgres://admin@/postgres?host={server.folder}&port={server.port}")
    shop.table("SELECT 1")
    assert "as a superuser" in shop.log.read_text()


def test_the_example_tools(host):
    shop = host()
    described = json.loads(shop.call("describe_database")[1])
    assert (described["dialect"], sorted(described["tables"])) == ("postgres", ["orders", "products"])
    assert described["tables"]["orders"][:2] == [
        "id integer NOT NULL PRIMARY KEY",
        "product_id integer NOT NULL REFERENCES products",
    ]
    _, text = shop.call("query_database", query="SELECT name FROM products WHERE stock = $1", parameters=[0])
    assert json.loads(text)["rows"] == [["Rooibos"]]
