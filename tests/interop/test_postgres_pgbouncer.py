"""PostgreSQL behind a real PgBouncer in transaction mode, where a session is one client's only for a transaction."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from postgres_fixtures import AS_OWNER, PASSWORD, psql, wait_until


@pytest.fixture(scope="module")
def pooler(postgres, free_port):
    """Its URL. It has two sessions, and gives each a setting of its own."""
    port = free_port()
    postgres.certify("pooler")
    (postgres.folder / "users.txt").write_text(f'"tools" "{PASSWORD}"\n')
    (postgres.folder / "pgbouncer.ini").write_text(
        "[databases]\n"
        f"postgres = host=127.0.0.1 port={postgres.port} connect_query='SET work_mem = 1234'\n"
        f"scripted = host=127.0.0.1 port={postgres.port} pool_size=1\n"
        "[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users.txt\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        "client_tls_sslmode = allow\nclient_tls_key_file = pooler.key\nclient_tls_cert_file = pooler.crt\n"
    )
    command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "pgbouncer.ini"]
    with subprocess.Popen(command, cwd=postgres.folder, **AS_OWNER) as process:
        try:
            wait_until(lambda: psql(postgres.url(port=port), "-c", "SELECT 1").returncode == 0)
            yield postgres.url(port=port)
        finally:
            process.kill()


def test_hosts_share_the_sessions_and_leave_nothing_in_them(sql_host, postgres, pooler):
    postgres.sql("SET ROLE tools; CREATE TABLE pooled (n int UNIQUE)")

    def work(number, shop):
        for n in range(number, 120, 3):
            assert shop.table("INSERT INTO pooled VALUES ($1)", n)["changed"] == 1
            assert "duplicate key" in shop.error("INSERT INTO pooled VALUES ($1) RETURNING n", n)
            assert shop.table("SELECT $1::int, 'calm'::mood", n)["rows"] == [[n, "calm"]]
        assert shop.table("SELECT ARRAY['calm'::mood]")["rows"] == [["{calm}"]]
        assert "commits alone" in shop.error("SELECT pg_advisory_lock($1), pg_advisory_lock(-$1)", number + 1)
        settings = "SELECT current_setting('work_mem'), current_setting('application_name')"
        assert shop.table(settings)["rows"] == [["1234kB", "toolcell"]]

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(3), [sql_host(pooler, more="write = true") for _ in range(3)]))
    assert postgres.sql("SELECT count(*) FROM pooled") == "120"
    postgres.sql("DROP TABLE pooled")
    left = """SELECT current_setting('statement_timeout'), (SELECT count(*) FROM pg_prepared_statements), count(*)
        FROM pg_locks WHERE locktype = 'advisory'"""
    assert psql(pooler, "-c", left, "-c", left).stdout.split() == ["0|0|0"] * 2


@pytest.fixture
def scripted(postgres, pooler):
    """The URL of a database with PL/Perl, for which the pooler has one session."""
    postgres.sql("CREATE DATABASE scripted OWNER tools")
    count = "CREATE FUNCTION runs() RETURNS int LANGUAGE plperl AS 'return ++$main::runs'"
    postgres.sql(f"CREATE EXTENSION plperl; {count}", "scripted")
    yield pooler.removesuffix("postgres") + "scripted"
    postgres.sql("DROP DATABASE scripted WITH (FORCE)")


def test_a_languages_memory_does_not_reach_the_next_query(sql_host, scripted):
    for more in ("", "write = true"):
        shop = sql_host(scripted, f"unchecked_execute = true\n{more}")
        for _ in range(2):
            assert shop.table("SELECT runs()")["rows"] == [[1]]
            assert "division by zero" in shop.error("SELECT 1 / (runs() - 1)")

    # This leaves the session as a pooler that never closes one would.
    assert psql(scripted, "-c", "SET toolcell.has_values = on; SELECT runs()").returncode == 0
    shop = sql_host(scripted)
    assert "unavailable" in shop.error("SELECT 1")
    shop.wait_for_log("a pooler has handed back a session")
    assert shop.table("SELECT 1")["rows"] == [[1]]


def test_a_failed_commit_hands_no_used_session_to_the_next_query(sql_host, postgres, scripted):
    # The trigger defers the key's check again, so that only the commit fails.
    postgres.sql(
        """SET ROLE tools; CREATE TABLE keys (n int UNIQUE DEFERRABLE); CREATE TABLE t (n int);
        CREATE FUNCTION clash() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN SET CONSTRAINTS ALL DEFERRED; INSERT INTO keys VALUES (1), (1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION clash()""",
        "scripted",
    )
    shop = sql_host(scripted, "write = true\nunchecked_execute = true")
    for _ in range(5):
        assert "duplicate key" in shop.error("INSERT INTO t VALUES (runs())")
        assert shop.table("SELECT runs()")["rows"] == [[1]]


@pytest.mark.parametrize("tls", [False, True])
def test_cancelling_the_call_stops_the_query_behind_the_pooler(sql_host, postgres, pooler, tls):
    url = f"{pooler}?sslmode=require&sslrootcert={postgres.folder}/pooler.crt" if tls else pooler
    shop = sql_host(url, more="[limits]\ntimeout = '10m'")
    shop.start_query("slow", "SELECT pg_sleep(600)")
    postgres.wait_for_sleepers(1)
    shop.send(method="notifications/cancelled", params={"requestId": "slow"})
    postgres.wait_for_sleepers(0)
    assert shop.table("SELECT 1")["rows"] == [[1]]
