"""The `sql` interface against a real PostgreSQL."""

import json
import select
import socket
import threading

from postgres_fixtures import PASSWORD, psql, wait_until


def test_cells_keep_their_types(sql_host):
    shop = sql_host()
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


def test_parameters_are_bound(sql_host):
    shop = sql_host()
    values = ["'; DROP TABLE orders; --", 7, 0.25, True, [1, 2], None]
    assert shop.table("SELECT $1::text, $2::int, $3::float8, $4::bool, $5::bytea, $6::int", *values)["rows"] == [values]
    assert shop.table("SELECT id FROM orders WHERE ordered_on > $1", "2026-03-20")["rows"] == [[14]]
    assert "takes 1 parameters, not 0" in shop.error("SELECT $1::int")
    assert "invalid input syntax" in shop.error("SELECT $1::int", "seven")


def test_any_query_passes_however_it_starts(sql_host):
    shop = sql_host()
    for sql in [
        "WITH cheap AS (SELECT * FROM products WHERE price < 7) SELECT count(*) FROM cheap",
        "/* DELETE */ TABLE products;",
        "VALUES (1)",
        "EXPLAIN ANALYZE SELECT * FROM orders",
        "SHOW server_version",
    ]:
        assert shop.table(sql)["rows"], sql


def test_a_read_only_database_takes_no_write_though_its_role_could(sql_host, postgres):
    shop = sql_host()
    for sql in [
        "DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('tickets')",
        "SELECT * INTO copied FROM orders",
        "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE orders",
        "SELECT lo_create(0)",
        "DO $$ BEGIN COMMIT; DELETE FROM orders; END $$",
        "SELECT pg_notify('channel', 'message')",
    ]:
        assert "denied: The database is read-only" in shop.error(sql), sql
    for sql in [
        "SET TRANSACTION READ WRITE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "COMMIT",
        "SELECT pg_advisory_lock(1)",
    ]:
        assert "denied: Not allowed: each query commits alone" in shop.error(sql), sql
    assert "read-write mode" in shop.error("SELECT set_config('transaction_read_only', 'off', true), wipe()")
    assert "multiple commands" in shop.error("SELECT 1; COMMIT; DELETE FROM orders")
    assert (
        postgres.sql(
            "SELECT count(*), to_regclass('copied'), (SELECT count(*) FROM pg_largeobject_metadata) FROM orders"
        )
        == "14||0"
    )
    shop.wait_for_log("[database.shop]\nwrite = true")


def test_the_roles_own_limits_are_refusals(sql_host):
    assert "denied: Not allowed: permission denied for table payroll" in sql_host().error("TABLE payroll")


def test_a_writable_database_commits_each_statement(sql_host, postgres):
    shop = sql_host(more="write = true")
    shop.table("CREATE TABLE scratch (n int UNIQUE)")
    assert shop.table("INSERT INTO scratch SELECT generate_series(1, $1::int)", 10)["changed"] == 10
    assert "duplicate key" in shop.error("INSERT INTO scratch VALUES (11), (1)")
    assert "multiple commands" in shop.error("DELETE FROM scratch; SELECT 1")
    for direction in ("TO STDOUT", "FROM STDIN"):
        assert "use SELECT or INSERT" in shop.error(f"COPY scratch {direction}")
    cut = shop.table("DELETE FROM scratch WHERE n > 3 RETURNING n", limit=2)
    assert (len(cut["rows"]), cut["truncated"], cut["changed"]) == (2, True, 7)
    assert postgres.sql("SELECT count(*) FROM scratch") == "3"
    postgres.sql("DROP TABLE scratch")


def test_a_session_is_reused_with_nothing_left_in_it(sql_host, postgres):
    shop = sql_host(more="write = true\nunchecked_execute = true")
    # The server cannot be asked about a setting that nothing names, so only the reset removes it.
    shop.table("DO $$BEGIN EXECUTE 'SELECT ' || reverse($q$)eslaf ,'7' ,'tnanet.ppa'(gifnoc_tes$q$); END$$")
    [[session, _]] = shop.table("SELECT pg_backend_pid(), nextval('tickets')")["rows"]
    assert "division by zero" in shop.error("SELECT pg_advisory_lock(1), 1 / (id - id) FROM orders")
    assert postgres.sql("SELECT pg_try_advisory_lock(1)") == "t"
    assert "not yet defined" in shop.error("SELECT lastval()")
    assert shop.table("SELECT pg_backend_pid(), current_setting('app.tenant')")["rows"] == [[session, ""]]

    postgres.sql(f"SELECT pg_terminate_backend({session}, 10000)")
    assert shop.table("SELECT pg_backend_pid()")["rows"] != [[session]]


def test_a_seed_does_not_reach_the_next_query(sql_host):
    shop = sql_host(more="write = true")
    drawn = set()
    for ending in ["", "", "RAISE 'stop';", "RAISE 'stop';"]:
        shop.call("query", database="shop", sql=f"DO $$BEGIN PERFORM setseed(0.5), random(); {ending} END$$")
        drawn.add(shop.table("SELECT random()")["rows"][0][0])
    assert len(drawn) == 4


def test_the_server_compiles_a_costly_query_but_not_the_hosts_check(sql_host, postgres):
    shop = sql_host(postgres.url() + "?options=-cjit_above_cost%3D1000")
    [[session]] = shop.table("SELECT pg_backend_pid()")["rows"]
    has_compiler = f"SELECT pg_read_file('/proc/{session}/maps') LIKE '%llvmjit%'"
    assert postgres.sql(has_compiler) == "f"
    shop.table("SELECT sum(n) FROM generate_series(1, 200000) AS n")
    assert postgres.sql(has_compiler) == "t"


def test_rows_and_bytes_are_bounded(sql_host):
    shop = sql_host(more="[limits]\nsql_rows = 8\nmemory = '16MiB'")
    assert not shop.table("TABLE products")["truncated"]
    endless = shop.table("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) TABLE n")
    assert (len(endless["rows"]), endless["truncated"]) == (8, True)
    assert "output_too_large: " in shop.error("SELECT repeat('x', 50000000)")
    assert "output_too_large: " in shop.error("SELECT repeat('x', 200000) FROM products")
    assert shop.table("SELECT repeat('x', 200000)")["rows"] == [["x" * 200000]]


def test_the_deadline_stops_the_query_on_the_server(sql_host, postgres):
    shop = sql_host(more="[limits]\ntimeout = '2s'")
    assert "time limit" in shop.error("SELECT set_config('statement_timeout', '0', true), pg_sleep(600)")
    postgres.wait_for_sleepers(0)


def test_cancelling_the_call_stops_the_query_on_the_server(sql_host, postgres):
    shop = sql_host(more="[limits]\ntimeout = '10m'")
    shop.start_query("slow", "SELECT pg_sleep(600)")
    postgres.wait_for_sleepers(1)
    shop.send(method="notifications/cancelled", params={"requestId": "slow"})
    postgres.wait_for_sleepers(0)


def test_the_roles_shorter_timeout_holds(sql_host, postgres):
    postgres.sql("CREATE ROLE hasty LOGIN; ALTER ROLE hasty SET statement_timeout = '2s'")
    shop = sql_host(f"postgres://hasty@/postgres?host={postgres.folder}&port={postgres.port}")
    assert "statement timeout" in shop.error("SELECT pg_sleep(20)")


def test_a_query_that_is_cut_short_still_has_all_its_effects(sql_host, postgres):
    shop = sql_host(more="write = true")
    shop.table("CREATE TABLE late (n int)")
    shop.table(
        "CREATE FUNCTION note(n int) RETURNS int LANGUAGE sql AS 'INSERT INTO late SELECT n WHERE n > 5; SELECT n'"
    )
    shop.table("CREATE VIEW notes AS SELECT note(n) FROM generate_series(1, 8) n")
    for sql in ["SELECT note(n) FROM generate_series(1, 8) n", "TABLE notes"]:
        assert shop.table(sql, limit=2)["truncated"]
        assert shop.table("DELETE FROM late")["changed"] == 3
    assert shop.table("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) TABLE n")["truncated"]
    postgres.sql("DROP TABLE late; DROP FUNCTION note CASCADE")


def test_changed_is_true_or_absent(sql_host, postgres):
    shop = sql_host(more="write = true")
    postgres.sql("SET ROLE tools; CREATE TABLE counted AS SELECT generate_series(1, 20) AS n")
    for sql, changed in [
        ("UPDATE counted SET n = n WHERE false", 0),
        ("DELETE FROM counted WHERE n > 17 RETURNING n", 3),
        ("WITH big AS (SELECT 15 AS n) DELETE FROM counted WHERE n > (TABLE big) RETURNING n", 2),
        ("WITH d AS (DELETE FROM counted WHERE n > 10 RETURNING 1) SELECT count(*) FROM d", None),
        ("WITH d AS (DELETE FROM counted WHERE n > 5 RETURNING 1) INSERT INTO counted SELECT count(*) FROM d", None),
        ("SELECT * FROM counted FOR UPDATE", None),
        ("EXPLAIN ANALYZE DELETE FROM counted WHERE n = 1", None),
        ("DO $$ BEGIN DELETE FROM counted WHERE n = 2; END $$", None),
        ("TRUNCATE counted", None),
    ]:
        assert json.loads(shop.call("query_database", query=sql)[1]).get("changed") == changed, sql
    postgres.sql("DROP TABLE counted")


def test_a_null_parameter_means_null(sql_host):
    shop = sql_host()
    sql = "SELECT count(*), '$1', $$ $1 $$, E'\\'$1' /* $1 */ FROM products WHERE ($1 IS NULL OR id = $1) AND id < $2"
    _, text = shop.call("query_database", query=sql, parameters=[None, 4])
    assert json.loads(text)["rows"] == [[3, "$1", " $1 ", "'$1"]]
    assert "takes 2 parameters, not 1" in shop.error(sql, None)
    assert "takes 1 parameters, not 2" in shop.error("SELECT $1", None, None)


def test_a_commit_whose_reply_is_lost_is_not_retryable(sql_host, postgres):
    def relay(listener):
        client, _ = listener.accept()
        with client, socket.create_connection(("127.0.0.1", postgres.port)) as backend:
            committing = False
            while True:
                for end in select.select([client, backend], [], [])[0]:
                    data = end.recv(1 << 16)
                    if not data or (committing and end is backend):
                        return
                    committing = committing or b"\x0bCOMMIT\0" in data
                    (backend if end is client else client).sendall(data)

    postgres.sql("SET ROLE tools; CREATE TABLE paid (n int)")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        shop = sql_host(postgres.url(port=listener.getsockname()[1]), more="write = true")
        failed, text = shop.call("query_database", query="INSERT INTO paid VALUES (1)")
    assert failed and "may have been applied" in text and "again" not in text, text
    assert postgres.sql("SELECT count(*) FROM paid") == "1"
    postgres.sql("DROP TABLE paid")


def test_an_idle_connection_is_closed(sql_host, postgres):
    [[session]] = sql_host().table("SELECT pg_backend_pid()")["rows"]
    wait_until(lambda: postgres.sql(f"SELECT count(*) FROM pg_stat_activity WHERE pid = {session}") == "0", pause=1)


def test_tls_takes_the_certificates_that_libpq_takes(sql_host, postgres):
    def connects(name, mode, root):
        url = postgres.url(name, query=f"?sslmode={mode}&sslrootcert={postgres.folder}/{root}.crt")
        shop = sql_host(url)
        sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        failed, text = shop.call("query_database", query=sql)
        if failed:
            shop.wait_for_log("certificate")
        else:
            assert json.loads(text)["rows"] == [[True]]
        assert failed == (psql(url, "-c", sql).returncode != 0), url
        return not failed

    def reload():
        loaded = postgres.sql("SELECT pg_conf_load_time(), pg_reload_conf()").split("|")[0]
        wait_until(lambda: postgres.sql("SELECT pg_conf_load_time()") != loaded)

    postgres.certify("authority", "-subj", "/CN=authority")
    assert connects("localhost", "verify-full", "data/server")
    assert not connects("127.0.0.1", "verify-full", "data/server")
    assert connects("127.0.0.1", "verify-ca", "data/server")
    assert connects("127.0.0.1", "require", "data/server")
    assert not connects("localhost", "require", "authority")

    # Signing a request gives a certificate of version 1.
    postgres.run("openssl", "req", "-new", "-key", "data/server.key", "-subj", "/CN=localhost", "-out", "request")
    postgres.run("openssl", "x509", "-req", "-in", "request", "-signkey", "data/server.key", "-out", "data/server.crt")
    reload()
    assert connects("localhost", "verify-full", "data/server")

    postgres.certify("data/server", "-addext", "subjectAltName=DNS:other.invalid,IP:127.0.0.1")
    reload()
    assert connects("127.0.0.1", "verify-full", "data/server")
    assert not connects("localhost", "verify-full", "data/server")

    signed = ["-CA", "authority.crt", "-CAkey", "authority.key", "-addext", "basicConstraints=critical,CA:FALSE"]
    postgres.certify("data/server", *signed, "-addext", "subjectAltName=DNS:localhost")
    reload()
    assert connects("localhost", "verify-full", "authority")
    assert not connects("127.0.0.1", "verify-full", "authority")

    shop = sql_host(postgres.url("localhost", query="?sslmode=require"))
    assert "is unavailable" in shop.error("SELECT 1")
    shop.wait_for_log("certificate")


def test_only_the_operator_learns_why_it_cannot_connect(sql_host, postgres):
    shop = sql_host(postgres.url(password=f"not-{PASSWORD}"))
    assert shop.error("SELECT 1").startswith('The database "shop" is unavailable.')
    shop.wait_for_log("password authentication failed")


def test_a_superuser_gets_a_warning(sql_host, postgres):
    shop = sql_host(f"postgres://admin@/postgres?host={postgres.folder}&port={postgres.port}")
    shop.table("SELECT 1")
    shop.wait_for_log("as a superuser")


def test_the_example_tools(sql_host):
    shop = sql_host()
    described = json.loads(shop.call("describe_database")[1])
    assert (described["dialect"], sorted(described["tables"])) == ("postgres", ["orders", "products"])
    assert described["tables"]["orders"][:2] == [
        "id integer NOT NULL PRIMARY KEY",
        "product_id integer NOT NULL REFERENCES products(id)",
    ]
    _, text = shop.call("query_database", query="SELECT name FROM products WHERE stock = $1", parameters=[0])
    assert json.loads(text)["rows"] == [["Rooibos"]]
