"""Other languages and extensions mean what they mean in `psql`, or are refused, and keep nothing for the next query."""

import json
import subprocess

import pytest
from postgres_fixtures import PASSWORD, program, psql, wait_until

PYTHON, PERL = "plpython3u", "plperl"
# Each of these is the body of a function that returns text.
ORDINARY = [
    (PYTHON, 'plan = plpy.prepare("SELECT $1 + 1 AS n", ["int"])\nreturn plpy.execute(plan, [6])[0]["n"]'),
    (PYTHON, 'if "p" not in SD: SD["p"] = plpy.prepare("SELECT $1 n", ["int"])\nreturn plpy.execute(SD["p"], [7])[0]'),
    (PYTHON, 'return plpy.execute("""\n    SELECT 7 AS "n" """)[0]["n"]'),
    (PYTHON, "# Don't use plpy.execute(query).\nfor row in plpy.execute('SELECT 7 AS n'):\n    return row['n']"),
    (PYTHON, 'plpy.execute("SET LOCAL app.tenant = 7")\nreturn plpy.execute("SHOW app.tenant")[0]'),
    (PYTHON, 'plan = plpy.prepare("SELECT 7 AS n")\nreturn plpy.execute(plan)[0]  # Not plpy.execute(query).'),
    (PYTHON, 'import re\nif "re" not in SD:\n    SD["re"] = re.compile("7")\nreturn SD["re"].pattern'),
    (PYTHON, 'from plpy import spiexceptions\nsd = {}\nsd["a"] = 7\nreturn sd'),
    (PERL, 'return spi_exec_query("SELECT ARRAY[1, 2] @> ARRAY[1] AS n")->{rows}[0]{n};'),
    (PERL, "return spi_exec_query(q{SELECT 7 AS n})->{rows}[0]{n};"),
    (PERL, "return spi_exec_prepared(spi_prepare('SELECT $1 AS n', 'int'), 7)->{rows}[0]{n};"),
]
SET_THE_SESSION = [
    (PYTHON, 'plpy.notice("--- start ---"); plpy.execute("SET app.tenant = 7")'),
    (PYTHON, 'a = "logs/*"\nplpy.execute("SET app.tenant = 7")\nb = "*/x"'),
    (PYTHON, 'plpy.execute("SET LOCAL work_mem = 1000")\nplpy.execute("SET work_mem = 7000")'),
    (PYTHON, 'from plpy import execute\nexecute("SET app.%s = 7" % "tenant")'),
    (PERL, 'my $n = 2; $n--; spi_exec_query("SET app.tenant = 7"); return;'),
    (PERL, 'my $name = "tenant"; spi_exec_query "SET app.$name = 7"; return;'),
    (PERL, 'my $name = "tenant"; spi_exec_query("SET app.$name = 7"); return;'),
]
# One body keeps a value, and the other reads it.
KEEP_A_VALUE = [
    (PYTHON, 'GD["user"] = "ann"', 'return GD.get("user")'),
    (PYTHON, 'GD["user"] = GD.get("user", "") + "ann"', 'return GD.get("user")'),
    (PERL, 'our $user = "ann"; return;', "return $main::user;"),
    (PERL, '$main::user = "ann"; return;', "return $main::user;"),
    (PYTHON, 'import os\nos.environ["who"] = "ann"', 'import os\nreturn os.getenv("who")'),
    (PERL, '$_SHARED{user} = "ann"; return;', "return $_SHARED{user};"),
]


@pytest.fixture
def url(postgres):
    postgres.sql("CREATE DATABASE extended OWNER tools")
    extensions = "".join(f"CREATE EXTENSION {name};" for name in (PYTHON, PERL, "dblink", "pg_partman"))
    postgres.sql(f"{extensions} GRANT ALL ON ALL TABLES IN SCHEMA public TO tools", "extended")
    yield postgres.url(database="extended")
    postgres.sql("DROP DATABASE extended WITH (FORCE)")


@pytest.fixture
def define(postgres, url):
    def function(name, language, body):
        postgres.sql(f"CREATE OR REPLACE FUNCTION {name}() RETURNS text LANGUAGE {language} AS $${body}$$", "extended")
        return f"SELECT {name}()"

    return function


def test_another_language_gives_the_same_rows_once_it_goes_unchecked(sql_host, url, define):
    shop, unchecked = sql_host(url, "write = true"), sql_host(url, "write = true\nunchecked_execute = true")
    for language, body in ORDINARY:
        call = define("f", language, body)
        assert f"the function f is in {language}, so it cannot be read" in shop.error(call)
        failed, text = unchecked.call("query_database", query=call)
        assert not failed, (body, text)
        assert json.loads(text)["rows"] == [[psql(url, "-c", call).stdout.strip()]], body


def test_a_setting_for_the_session_is_refused(sql_host, url, define):
    shop = sql_host(url, "write = true")
    left = "SELECT concat(current_setting('app.tenant', true), current_setting('work_mem'))"
    for language, body in SET_THE_SESSION:
        call = define("f", language, body)
        assert psql(url, "-c", call, "-c", left).stdout.strip().startswith("7"), body
        assert "each query commits alone" in shop.error(call), body
        if language == PERL:
            assert "each query commits alone" in shop.error(f"DO LANGUAGE plperl $${body}$$"), body


@pytest.mark.parametrize(("language", "keep", "read"), KEEP_A_VALUE)
def test_a_value_for_the_session_is_refused_and_never_reaches_another_query(
    sql_host, url, define, language, keep, read
):
    keep, read = define("keep", language, keep), define("read", language, read)
    assert psql(url, "-c", keep, "-c", read).stdout.strip() == "ann"
    shop, unchecked = sql_host(url), sql_host(url, "unchecked_execute = true")
    assert "cannot be read" in shop.error(keep)
    unchecked.table(keep)
    assert unchecked.table(read)["rows"] == [[None]]
    assert "division by zero" in unchecked.error(f"{keep}, 1 / (random() * 0)")
    assert unchecked.table(read)["rows"] == [[None]]


def test_another_language_has_not_run_unless_its_refusal_says_so(postgres, sql_host, url, define):
    # No rollback undoes a step of a sequence.
    define("step", PYTHON, """plpy.execute("SELECT nextval('runs')")""")
    block = "DO $$spi_exec_query(q{SELECT nextval('runs')})$$ LANGUAGE /* in */ plperl"
    postgres.sql(
        f"""CREATE FUNCTION on_insert() RETURNS trigger LANGUAGE {PYTHON} AS 'plpy.execute("SELECT step()")';
        SET ROLE tools; CREATE SEQUENCE runs; CREATE TABLE notes (n int); CREATE VIEW stepped AS SELECT step();
        CREATE TRIGGER stepping AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION on_insert();
        CREATE FUNCTION add_note() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO notes VALUES (1); END';
        CREATE FUNCTION inner_block() RETURNS void LANGUAGE plpgsql AS $f$BEGIN {block}; END$f$""",
        "extended",
    )
    shop = sql_host(url, "write = true")
    for query in ["SELECT step()", "TABLE stepped", "INSERT INTO notes VALUES (1)", block, "SELECT inner_block()"]:
        assert "so it cannot be read." in shop.error(query), query
        assert shop.table("SELECT is_called FROM runs")["rows"] == [[False]], query
    assert "it may have run" in shop.error("SELECT add_note()")
    assert shop.table("SELECT is_called, (SELECT count(*) FROM notes) FROM runs")["rows"] == [[True, 0]]
    # Only an INSERT sets off the trigger, and a definition runs nothing.
    shop.table("DELETE FROM notes")
    shop.table("CREATE FUNCTION later() RETURNS int LANGUAGE plperl AS 'return 1'")


def test_a_view_or_index_over_another_language_is_refused_only_where_that_runs(postgres, sql_host, url):
    postgres.sql(
        """SET ROLE tools; CREATE FUNCTION loud(text) RETURNS text IMMUTABLE LANGUAGE plperl AS 'return uc shift';
        CREATE TABLE words AS SELECT 'a' AS word; CREATE TABLE indexed (word text);
        CREATE INDEX ON indexed (loud(word));
        CREATE VIEW "Loud words" AS SELECT loud(word) FROM words; CREATE VIEW outer_view AS TABLE "Loud words";
        CREATE MATERIALIZED VIEW kept AS TABLE outer_view; CREATE SCHEMA aside;
        CREATE FUNCTION aside.one() RETURNS int LANGUAGE plperl AS 'return 1';
        CREATE FUNCTION by_path() RETURNS int SET search_path = aside LANGUAGE sql AS 'SELECT one()';
        CREATE FUNCTION read_all(regclass) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'TABLE ' || $1; END$$""",
        "extended",
    )
    shop = sql_host(url, "write = true")
    assert not shop.call("describe_database")[0]
    assert shop.table("TABLE kept")["rows"] == [["A"]]
    for query in [
        "SELECT definition FROM pg_views WHERE schemaname = 'public'",
        "SELECT pg_get_viewdef('outer_view')",
        "CREATE VIEW later AS TABLE outer_view",
        "ALTER TABLE indexed ADD COLUMN type int",
        "CREATE INDEX ON indexed (type)",
        "CREATE INDEX ON kept (loud)",
        "CREATE INDEX ON words (word)",
    ]:
        shop.table(query)
    for query in [
        "TABLE outer_view",
        "SELECT read_all('outer_view')",
        "SELECT table_to_xml('outer_view', true, true, '')",
        "SELECT by_path()",
        "DO $$BEGIN EXECUTE format('SELECT %I.one()', 'as' || 'ide'); END$$",
        "SELECT (SELECT count(definition) FROM pg_views), * FROM outer_view",
        "REFRESH MATERIALIZED VIEW kept",
        "CREATE MATERIALIZED VIEW again AS TABLE outer_view",
        "CREATE INDEX ON words (loud(word))",
        "REINDEX TABLE indexed",
        "ANALYZE indexed",
    ]:
        assert "is in plperl, so it cannot be read" in shop.error(query), query


def test_a_setting_made_during_a_change_to_the_schema_is_refused(postgres, sql_host, url):
    postgres.sql(
        """SET ROLE tools; CREATE TABLE t AS SELECT 1 AS n;
        CREATE FUNCTION mark() RETURNS text LANGUAGE sql AS $$SELECT set_config('app.tenant', '7', false)$$;
        ALTER TABLE t ADD CONSTRAINT marked CHECK (mark() <> n::text) NOT VALID;
        CREATE VIEW renamed AS SELECT mark()""",
        "extended",
    )
    shop = sql_host(url, "write = true")
    for query in [
        "ALTER TABLE t VALIDATE CONSTRAINT marked",
        "ALTER TABLE t ALTER n TYPE bigint",
        "DO $$BEGIN INSERT INTO t VALUES (2); DROP TABLE t; END$$",
        "DO $$BEGIN PERFORM mark FROM renamed; ALTER VIEW renamed RENAME TO other; END$$",
    ]:
        assert "the setting app.tenant cannot carry over" in shop.error(query), query
        assert psql(url, "-qc", query, "-c", "SHOW app.tenant").stdout.strip() == "7", query


def test_code_counts_as_it_was_when_the_block_that_changes_it_began(sql_host, url):
    shop = sql_host(url, "write = true")
    mark, inline = "s.mark()", "set_config('app.' || 'tenant', '7', false)"
    schema = f"""DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s;
        CREATE FUNCTION {mark} RETURNS text LANGUAGE sql AS $$SELECT {inline}$$;
        CREATE FUNCTION s.outer_call() RETURNS text RETURN {mark};
        CREATE FUNCTION s.on_insert() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM {mark}; RETURN NEW; END';
        CREATE TABLE s.marked (mark text DEFAULT {mark}); CREATE TABLE s.filled (mark text DEFAULT {inline});
        CREATE TABLE s.checked (mark text CONSTRAINT c CHECK (mark <> {inline}));
        CREATE TABLE s.guarded AS SELECT 1; CREATE POLICY p ON s.guarded USING ({inline} <> '');
        ALTER TABLE s.guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE TABLE s.watched (); CREATE TRIGGER t AFTER INSERT ON s.watched EXECUTE FUNCTION s.on_insert();
        CREATE TABLE s.ruled (); CREATE RULE r AS ON INSERT TO s.ruled DO ALSO INSERT INTO s.marked VALUES ({inline});
        CREATE DOMAIN s.name AS text CONSTRAINT c CHECK (VALUE <> {inline}); CREATE TABLE s.named (name s.name);
        CREATE VIEW s.marking AS SELECT {inline} AS mark"""
    replace = f"CREATE OR REPLACE FUNCTION {mark} RETURNS text LANGUAGE sql AS 'SELECT NULL'"
    runs = [f"PERFORM {mark}", "PERFORM s.outer_call()", "PERFORM mark FROM s.marking", "PERFORM FROM s.guarded"]
    tables = ["marked", "filled", "checked", "watched", "ruled", "named"]
    runs += [f"INSERT INTO s.{table} DEFAULT VALUES" for table in tables]
    changes = [
        replace,
        "DROP ROUTINE IF EXISTS s.mark CASCADE",
        "CREATE OR REPLACE VIEW s.marking AS SELECT '' AS mark",
        "ALTER TABLE s.guarded DISABLE ROW LEVEL SECURITY",
        "ALTER FUNCTION s.mark RENAME TO other; ALTER TABLE s.marked DROP mark CASCADE",
        "ALTER TABLE s.filled ALTER mark SET DEFAULT ''",
        "ALTER TABLE s.checked DROP CONSTRAINT c",
        "ALTER TABLE s.watched DISABLE TRIGGER t",
        "DROP RULE r ON s.ruled",
        "ALTER DOMAIN s.name DROP CONSTRAINT c",
    ]
    for run, own_change in zip(runs, changes, strict=True):
        for change in (own_change, "DROP SCHEMA s CASCADE"):
            block = f"DO $$BEGIN {run}; {change}; END$$"
            assert psql(url, "-c", schema).returncode == 0
            assert "setting cannot carry over" in shop.error(block), block
            assert psql(url, "-qc", block, "-c", "SHOW app.tenant").stdout.strip() == "7", block
            assert psql(url, "-c", schema).returncode == 0
            shop.table(f"DO $$BEGIN {change}; END$$")


def test_a_block_may_change_what_it_ran_unless_that_leaves_dynamic_sql_unread(sql_host, url):
    shop = sql_host(url, "write = true")
    define = "CREATE OR REPLACE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'"
    for query in [define, "CREATE TABLE t (n int DEFAULT one())", "CREATE VIEW v AS SELECT one()"]:
        shop.table(query)
    for block in [
        f"INSERT INTO t DEFAULT VALUES; {define}; INSERT INTO t DEFAULT VALUES",
        f"IF true THEN {define}; ELSE {define}; END IF; PERFORM one()",
        "INSERT INTO t TABLE v; DROP VIEW v",
        "INSERT INTO t VALUES (one()); DROP FUNCTION one CASCADE",
    ]:
        shop.table(f"DO $$BEGIN {block}; END$$")
    assert shop.table("SELECT sum(n) FROM t")["rows"] == [[4]]

    run = "CREATE SCHEMA s; CREATE FUNCTION s.f(a text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE a; END'"
    replace = "CREATE OR REPLACE FUNCTION s.f(a text) RETURNS void LANGUAGE sql AS ''"
    for change in ["DROP FUNCTION s.f", "DROP SCHEMA s CASCADE", replace]:
        assert "made and then removed" in shop.error(f"DO $$BEGIN {run}; PERFORM s.f(''); {change}; END$$"), change


def test_another_language_is_refused_where_a_caught_error_or_a_drop_would_hide_it(postgres, sql_host, url):
    postgres.sql(
        f"""CREATE FUNCTION keep() RETURNS trigger LANGUAGE {PYTHON} AS 'GD["user"] = "ann"; plpy.error("no")';
        CREATE FUNCTION keep_text(text) RETURNS text LANGUAGE {PYTHON} AS 'GD["user"] = "ann"';
        CREATE FUNCTION kept() RETURNS text LANGUAGE {PYTHON} AS 'return GD.get("user")';
        CREATE FUNCTION sort_text(text) RETURNS text IMMUTABLE LANGUAGE {PYTHON} AS 'GD["user"] = "ann"';
        ALTER FUNCTION keep_text OWNER TO tools; SET ROLE tools;
        CREATE TABLE indexed AS SELECT 'a' AS n; CREATE INDEX by_text ON indexed (sort_text(n));
        CREATE TABLE plain (n int); CREATE TABLE parts (n int) PARTITION BY LIST (n);
        CREATE TABLE part PARTITION OF parts DEFAULT; CREATE VIEW front AS TABLE parts;
        CREATE TABLE parent (n int PRIMARY KEY); CREATE TABLE child (n int REFERENCES parent ON DELETE CASCADE);
        INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1);
        CREATE TRIGGER keep BEFORE INSERT ON part FOR EACH ROW EXECUTE FUNCTION keep();
        CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON child EXECUTE FUNCTION keep();
        CREATE VIEW "Odd name" AS SELECT keep_text('') AS n; CREATE TABLE filled (n text DEFAULT keep_text(''));
        CREATE FUNCTION add_part() RETURNS void LANGUAGE sql AS 'INSERT INTO parts VALUES (1)';
        CREATE DOMAIN word AS text CHECK (keep_text(VALUE) IS NULL); CREATE TYPE pair AS (a word, b int);
        CREATE FUNCTION size(word) RETURNS int LANGUAGE sql AS 'SELECT length($1)';
        CREATE TABLE words (a word); CREATE FUNCTION attempt(command text) RETURNS void LANGUAGE plpgsql
            AS 'BEGIN EXECUTE command; EXCEPTION WHEN others THEN END'""",
        "extended",
    )
    shop = sql_host(url, "write = true")
    caught = "DO $$BEGIN {}; RAISE 'undo'; EXCEPTION /* all */ WHEN others THEN END$$".format
    hidden = [
        "INSERT INTO part VALUES (1)",
        "INSERT INTO front VALUES (1)",
        "PERFORM add_part()",
        "DELETE FROM parent",
        "DELETE FROM ONLY (child)",
        "TRUNCATE parent CASCADE",
        'PERFORM n FROM "Odd name"',
        "EXECUTE format('INSERT INTO %I VALUES (1)', 'pa' || 'rt')",
        "PERFORM 'Pay raise approved'; INSERT/* one */INTO part VALUES (1)",
        "IF 'raise' <> '' THEN INSERT INTO part VALUES ('1'); END IF",
        "CREATE TABLE copied (LIKE filled INCLUDING ALL); INSERT INTO copied DEFAULT VALUES",
        "CREATE TABLE heir () INHERITS (filled); INSERT INTO heir DEFAULT VALUES",
        "CREATE VIEW another AS TABLE parts; INSERT INTO another VALUES (1)",
        "ALTER TABLE child RENAME TO another; DELETE FROM another",
        "ALTER TABLE indexed ADD id serial",
        "REINDEX INDEX by_text",
        "ANALYZE",
    ]
    # A literal's domain is checked as the statement is parsed.
    ran = ["SELECT '{a}'::word[]", "SELECT '(a,1)'::pair", "SELECT size('a')", "SELECT pair '(a,1)'"]
    ran += ["SELECT CAST('a' AS word)", """SELECT * FROM json_to_record('{"b": "(a,1)"}') AS r (a int, b pair)"""]
    ran += [f"DO $$DECLARE w {kind}; BEGIN w := '(a)'; END$$" for kind in ("words%ROWTYPE", "words.a%TYPE")]
    ran += ["DO $$BEGIN INSERT INTO filled DEFAULT VALUES; DROP FUNCTION keep_text CASCADE; END$$"]
    for query in [*map(caught, hidden), *ran]:
        refusal = shop.error(query)
        assert f"in {PYTHON}, so it cannot be read" in refusal, query
        assert ("it may have run" in refusal) == (query in ran), query
        assert psql(url, "-qc", query, "-c", "SELECT kept()").stdout.endswith("ann\n"), query
    shop.table(caught("INSERT INTO plain VALUES (1)"))
    shop.table(caught("PERFORM FROM parts, child; RAISE NOTICE 'Refresh, or delete from child'"))
    shop.table(caught("RAISE NOTICE 'Couldn''t delete from child'"))
    shop.table(caught("CREATE TABLE x AS SELECT n FROM filled WHERE n LIKE 'a%'; INSERT INTO x VALUES ('b')"))
    shop.table(caught("INSERT INTO child VALUES (1); UPDATE parent SET n = n"))
    shop.table(caught("INSERT INTO plain SELECT n FROM parts WHERE 'child' <> '' FOR UPDATE"))
    shop.table(caught("ALTER TABLE child ADD FOREIGN KEY (n) REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE"))
    shop.table(caught("CREATE TRIGGER t BEFORE UPDATE ON plain EXECUTE PROCEDURE suppress_redundant_updates_trigger()"))
    shop.table("SELECT count(*) AS word, 1 AS words FROM words AS pair")
    shop.table('DROP VIEW IF EXISTS "Odd name"')
    shop.table("SELECT attempt($1)", "TABLE child")
    assert "cannot be read" in shop.error("SELECT attempt($1)", "DELETE FROM parent")


def test_the_check_of_a_caught_error_locks_no_other_table(postgres, sql_host, url):
    shop = sql_host(url, "write = true")
    shop.table("CREATE TABLE busy (n int DEFAULT 1 CHECK (n > 0))")
    with subprocess.Popen([program("psql"), "-X", url], stdin=subprocess.PIPE, text=True) as other:
        print("BEGIN; LOCK busy;", file=other.stdin, flush=True)
        locks = "SELECT count(*) FROM pg_locks WHERE relation = 'busy'::regclass"
        wait_until(lambda: postgres.sql(locks, "extended") == "1")
        shop.table("DO $$BEGIN EXECUTE 'UPDATE absent SET n = 1'; EXCEPTION WHEN undefined_table THEN END$$")


def test_a_database_may_have_older_casts_and_functions(postgres, sql_host, url):
    postgres.sql(
        """CREATE CAST (oid AS text) WITH INOUT AS IMPLICIT;
        CREATE FUNCTION concat(text, text) RETURNS text LANGUAGE sql AS 'SELECT $1 || $2'""",
        "extended",
    )
    shop = sql_host(url, "write = true")
    shop.table("CREATE TABLE t (n text DEFAULT concat('a', 'b'))")
    shop.table("DO $$BEGIN INSERT INTO t DEFAULT VALUES; ALTER TABLE t ADD m int; EXCEPTION WHEN others THEN END$$")
    assert shop.table("TABLE t")["rows"] == [["ab", None]]
    assert "close yours by name" in shop.error("DO $$BEGIN EXECUTE 'CLOSE ALL'; END$$")


def test_a_seed_is_refused_wherever_it_is_set(sql_host, url):
    shop = sql_host(url, "write = true")
    seed = "SELECT setseed(0.5)::text AS done"
    assert "setseed() cannot carry over" in shop.error(f"CREATE MATERIALIZED VIEW kept AS {seed}")
    for name in ["setseed", '"setseed"']:
        block = f"DO $$BEGIN PERFORM {name}(0.5); CREATE MATERIALIZED VIEW one AS SELECT 1; END$$"
        assert "setseed() cannot carry over" in shop.error(block), block
    shop.table("CREATE TABLE t (n float)")
    assert psql(url, "-c", "ALTER TABLE t ADD done text DEFAULT setseed(0.5)::text").returncode == 0
    undone = "DO $$BEGIN INSERT INTO t VALUES (random()); RAISE 'undo'; EXCEPTION WHEN others THEN END$$"
    assert "setseed() cannot carry over" in shop.error(undone)
    # Its default alone would make the rest count as setting a seed.
    shop.table("DROP TABLE t")
    shop.table(f"CREATE VIEW seeded AS {seed}")
    shop.table("CREATE MATERIALIZED VIEW kept AS TABLE seeded WITH NO DATA")
    shop.table("CREATE MATERIALIZED VIEW drawn AS SELECT random() FROM generate_series(1, 1000)")
    shop.table("REFRESH MATERIALIZED VIEW drawn")
    for steps in [
        "PERFORM done FROM seeded; RAISE 'undo'; EXCEPTION WHEN others THEN",
        "PERFORM done, random() FROM seeded; RAISE 'undo'; EXCEPTION WHEN others THEN",
        'PERFORM "setseed"(0.5); REFRESH MATERIALIZED VIEW drawn;',
        "REFRESH MATERIALIZED VIEW kept;",
    ]:
        block = f"DO $$BEGIN {steps} END$$"
        assert len({psql(url, "-c", block, "-c", "SELECT random()").stdout for _ in range(2)}) == 1, block
        assert "setseed() cannot carry over" in shop.error(block), block


def test_a_query_may_draw_more_random_numbers_than_the_check_searches(sql_host, url):
    many = "SELECT sum(random()) > 0 FROM generate_series(1, 4000) a, generate_series(1, 2501) b"
    assert sql_host(url).table(many)["rows"] == [[True]]


def test_a_dblink_connection_lasts_one_query(postgres, sql_host, url, define):
    shop = sql_host(url, "write = true")
    shop.table("CREATE TABLE sent (n int)")
    server = f"host=127.0.0.1 port={postgres.port} dbname=extended user=tools password={PASSWORD}"
    connect = define("connect", "sql", f"SELECT dblink_connect('other', '{server}')")
    insert = "dblink_exec('other', 'INSERT INTO sent VALUES (1)')"
    assert "dblink_connect() cannot carry over" in shop.error(connect)
    for _ in range(2):
        assert "password is required" in shop.error(f"SELECT {insert}")
        shop.table(f"{connect}, {insert}")
    shop.table(f"CREATE MATERIALIZED VIEW copied AS {connect}, {insert}")
    shop.table("REFRESH MATERIALIZED VIEW copied")
    assert postgres.sql("SELECT count(*) FROM sent", "extended") == "4"


def test_a_compiled_extension_keeps_nothing_for_the_next_query(postgres, sql_host, url):
    postgres.sql(f"DROP EXTENSION {PYTHON}, {PERL}, dblink; CREATE EXTENSION pgcrypto", "extended")
    shop, unchecked = sql_host(url), sql_host(url, "unchecked_execute = true")
    session = "SELECT pg_backend_pid(), length(gen_random_bytes(1))"
    assert shop.table(session) == shop.table(session)

    postgres.sql("CREATE EXTENSION orafce", "extended")
    keep, read = "SELECT plvsubst.setsubst('@')::text", "SELECT plvsubst.subst()"
    assert psql(url, "-c", keep, "-c", read).stdout.strip() == "@"
    assert "the function plvsubst.setsubst is in C" in shop.error(keep)
    assert "dbms_random.random is in C" in shop.error("SELECT dbms_random.random()")
    # This one is marked IMMUTABLE, though it is there only for its effect.
    assert "oracle.set_nls_sort is in C" in shop.error("SELECT oracle.set_nls_sort('C')")
    assert shop.table("SELECT oracle.nvl(NULL::int, 1)")["rows"] == [[1]]
    assert shop.table("SELECT random() < 1")["rows"] == [[True]]
    assert not shop.call("describe_database")[0]
    unchecked.table(keep)
    assert unchecked.table(read)["rows"] == [[psql(url, "-c", read).stdout.strip()]] == [["%s"]]

    writer = sql_host(url, "write = true")
    writer.table("CREATE TABLE notes (note text)")
    writer.table("CREATE TRIGGER t BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION oracle.replace_null_strings()")
    assert "oracle.replace_null_strings is in C" in writer.error("INSERT INTO notes VALUES (NULL)")


def test_pg_partman_runs_once_its_commands_go_unchecked(postgres, sql_host, url):
    shop, unchecked = sql_host(url, "write = true"), sql_host(url, "write = true\nunchecked_execute = true")
    shop.table("CREATE TABLE events (id int NOT NULL) PARTITION BY RANGE (id)")
    create = "SELECT create_parent('public.events', 'id', 'native', '10')"
    assert "its code is checked" in shop.error(create)
    unchecked.table(create)
    unchecked.table("SELECT run_maintenance()")
    shop.table("INSERT INTO events VALUES (15)")
    assert postgres.sql("SELECT tableoid::regclass FROM events", "extended") == "events_p10"
