"""Fixtures: a real PostgreSQL on loopback, and hosts that query it."""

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


def psql(url, *arguments):
    return subprocess.run([program("psql"), "-XAt", url, *arguments], capture_output=True, text=True, check=False)


def wait_until(condition, pause=0.05):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)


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
        self.certify("data/server")
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c ssl=on -c fsync=off"
        self.run(program("pg_ctl"), "start", "-D", "data", "-l", "log", "-o", options)

    def certify(self, name, *options):
        """Makes a certificate. Without options it is self-signed, as in PostgreSQL's manual."""
        self.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", *options,
                 "-keyout", f"{name}.key", "-out", f"{name}.crt")  # fmt: skip

    def sql(self, text, database="postgres"):
        return self.run(program("psql"), "-XAt", "-h", self.folder, "-p", str(self.port), "-U", "admin",
                        "-d", database, "-c", text)  # fmt: skip

    def url(self, host="127.0.0.1", password=PASSWORD, query="", port=None, database="postgres"):
        return f"postgres://tools:{password}@{host}:{port or self.port}/{database}{query}"

    def wait_for_sleepers(self, count):
        wait_until(lambda: self.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == str(count))


@pytest.fixture(scope="session")
def postgres():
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

    def wait_for_log(self, words):
        """The server writes its log on another thread, so a line may come after the reply."""
        wait_until(lambda: words in self.log.read_text())

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        return result.get("isError", False), result["content"][0]["text"]

    def start_query(self, name, sql):
        arguments = {"database": "shop", "sql": sql}
        self.send(id=name, method="tools/call", params={"name": "query", "arguments": arguments})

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
def sql_host(toolcell, guest, postgres, tmp_path):
    started = []

    def start(url=None, more=""):
        folder = tmp_path / str(len(started))
        (folder / "tools").mkdir(parents=True)
        for name in ("disk", "database"):
            shutil.copy(guest(name), folder / "tools" / f"{name}.wasm")
        grants = "[component]\ndisk.databases = ['shop']\ndatabase.databases = ['shop']\n"
        (folder / "toolcell.toml").write_text(f"{grants}[database.shop]\nurl = {{ from_env = 'SHOP_URL' }}\n{more}")
        started.append(Host(toolcell, folder, url or postgres.url()))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.communicate()
        assert PASSWORD not in each.log.read_text()
