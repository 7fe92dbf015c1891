"""SQLite databases against the real `sqlite3` shell, and beside Python's own copy of SQLite."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from toolcell import Host

CONFIG = """
component.disk = { databases = ["app"], mounts = [{ host = "data", guest = "/data" }] }
component.files.mounts = [{ host = "data", guest = "/data" }]
component.memory.state = "1MiB"
database.app = { url = "sqlite:data/app.db", write = true }
"""
SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, score REAL CHECK (score >= 0));
CREATE TABLE posts (id INTEGER PRIMARY KEY AUTOINCREMENT, author REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE likes (post REFERENCES posts ON DELETE SET NULL, note DEFAULT "none");
CREATE TABLE later (author REFERENCES users DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE log (what);
CREATE TABLE stamps (id DEFAULT (last_insert_rowid()), count DEFAULT (changes()));
CREATE TABLE totals (count DEFAULT (CHANGES()), total DEFAULT (TOTAL_CHANGES()));
CREATE VIEW labels AS SELECT id, "user" AS kind FROM users;
CREATE TRIGGER noted AFTER UPDATE OF name ON users BEGIN INSERT INTO log VALUES ("renamed"); END;
INSERT INTO users VALUES (1, 'ann', 1.5), (2, 'bob', 4), (3, 'cy', NULL);
INSERT INTO posts (author) VALUES (1), (1), (2);
INSERT INTO likes (post) VALUES (1), (3);
"""
MATH = [
    *(f"{name}(x)" for name in ("ceil", "ceiling", "floor", "trunc", "sqrt", "exp", "ln", "log", "log10", "log2")),
    *(f"{name}(x)" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "degrees", "radians")),
    *(f"{name}(x)" for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")),
    *("pow(x, 2)", "power(2, x)", "mod(x, 3)", "mod(3, x)", "atan2(x, 2)", "log(x + 2, 8)", "pi()"),
]
NUMBERS = "(0), (1), (-1), (0.5), (-2.5), (100), (NULL), ('9'), (' 2.5 '), ('1e2'), ('9x'), (''), (x'31')"

# Each is a sequence of statements, split at the lines. A mark says that one must be refused, and so never reaches the
# shell. Every other must give the same rows, the same count and the same failure, and leave the same database.
REFUSED = "! "
SEQUENCES = [
    "SELECT * FROM users ORDER BY name DESC\nSELECT * FROM labels\nVALUES (1, 'a'), (2.5, NULL)",
    "SELECT name, count(p.id), rank() OVER (ORDER BY score) FROM users u LEFT JOIN posts p ON author = u.id GROUP BY 1",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT group_concat(i) FROM n",
    "SELECT 7 / 2, 7 % 0, 9223372036854775807, '3' + 4, 'é' LIKE 'É', date('2024-01-31', '+1 month'), typeof(1e0)",
    """SELECT json_extract('{"a": [1, 2]}', '$.a[1]'), '{"a": 1}' ->> 'a', value FROM json_each('[3, "b"]')""",
    'SELECT "name", [id], `score` FROM "users"\n! SELECT "nmae" FROM users\n! DELETE FROM users WHERE "nmae" <> 1',
    f"WITH n(x) AS (VALUES {NUMBERS}) SELECT {', '.join(MATH)} FROM n",
    "PRAGMA table_info(users)\nPRAGMA foreign_key_list(posts)\nPRAGMA foreign_keys = ON\nPRAGMA integrity_check",
    "INSERT INTO users (name) VALUES ('di'), ('ed') RETURNING id\nINSERT INTO log SELECT name FROM users",
    "INSERT INTO users (name) VALUES ('di'), ('ann')\nINSERT OR IGNORE INTO users (name) VALUES ('di'), ('ann')",
    "INSERT INTO posts (author) VALUES (9)\nINSERT INTO later VALUES (9)\nUPDATE users SET score = -1",
    "INSERT INTO posts (author) VALUES (1), (9) RETURNING id\nINSERT OR ROLLBACK INTO users VALUES (1, 'x', 0)",
    "INSERT INTO users VALUES (1, 'al', 2) ON CONFLICT (id) DO UPDATE SET name = excluded.name",
    "INSERT INTO likes DEFAULT VALUES\nUPDATE users SET name = upper(name) WHERE id < 3",
    "UPDATE users SET id = id + 10\nUPDATE posts SET author = u.id FROM users u WHERE u.name = 'cy'",
    "DELETE FROM users WHERE id = 1\nDELETE FROM posts\nINSERT INTO posts (author) VALUES (2)",
    "WITH low AS (SELECT id FROM users WHERE score < 2) DELETE FROM users WHERE id IN low RETURNING name",
    "REPLACE INTO users VALUES (3, 'cyd', 0)\n! REPLACE INTO users VALUES (1, 'al', 0)",
    "! INSERT OR REPLACE INTO users VALUES (7, 'bob', 0)\n! REPLACE INTO posts VALUES (1, 1)",
    "CREATE TABLE new AS SELECT * FROM users\n! DROP TABLE users\nALTER TABLE new RENAME TO users",
    "ALTER TABLE users RENAME TO old\nCREATE TABLE users AS SELECT * FROM old\n! DROP TABLE old",
    "DROP TABLE likes\nDROP TABLE posts\nDROP TABLE users\nDROP TABLE IF EXISTS users\nDROP TABLE users",
    "ALTER TABLE users ADD age INT NOT NULL DEFAULT 7 CHECK (age > 0)\nSELECT * FROM users\nALTER TABLE users DROP age",
    "ALTER TABLE log RENAME what TO event\nUPDATE users SET name = 'al' WHERE id = 1",
    "CREATE UNIQUE INDEX one ON posts (author)\nCREATE INDEX low ON users (lower(name), floor(score))\nREINDEX",
    "CREATE VIEW v AS SELECT id FROM users WHERE name = 'ann'\nSELECT \"id\" FROM v\nDROP VIEW v\nDROP TRIGGER noted",
    """CREATE TRIGGER t AFTER INSERT ON users BEGIN INSERT INTO log VALUES (last_insert_rowid()); END
INSERT INTO users (name) VALUES ('di')""",
    """CREATE TRIGGER t INSTEAD OF INSERT ON labels BEGIN INSERT INTO users (name) VALUES (new.kind); END
INSERT INTO labels VALUES (1, 'di')""",
    """CREATE TRIGGER t BEFORE INSERT ON users BEGIN INSERT INTO log VALUES (last_insert_rowid()); END
! INSERT INTO users (name) VALUES ('di')""",
    """CREATE TRIGGER t AFTER DELETE ON likes BEGIN SELECT 1; INSERT INTO log VALUES (CHANGES /* */ ()); END
! DELETE FROM likes
DELETE FROM likes WHERE 0""",
    """CREATE TABLE changes (n)
CREATE TRIGGER t AFTER INSERT ON likes BEGIN INSERT INTO changes (n) VALUES (1); INSERT INTO log VALUES (changes()); END
INSERT INTO likes DEFAULT VALUES
INSERT INTO likes DEFAULT VALUES""",
    """! INSERT INTO stamps (count) VALUES (1)
CREATE TRIGGER t AFTER INSERT ON log BEGIN INSERT INTO stamps (id) VALUES (1); END
! INSERT INTO log VALUES (1)
INSERT INTO stamps VALUES (1, 2)
UPDATE stamps SET id = count
SELECT * FROM stamps, totals""",
    "CREATE VIEW LastChange AS SELECT changes()\n! INSERT INTO log SELECT * FROM lastCHANGE",
    "! INSERT INTO totals (count) VALUES (1)\n! INSERT INTO totals (total) VALUES (1)",
    *(
        f"CREATE TRIGGER t AFTER INSERT ON likes BEGIN {first}; INSERT INTO log VALUES (changes()); END\n"
        "! INSERT INTO likes DEFAULT VALUES"
        for first in ["INSERT INTO stamps (id) VALUES (1)", "INSERT INTO log VALUES (changes(*))"]
    ),
    "CREATE TRIGGER t AFTER INSERT ON likes BEGIN DELETE FROM later; "
    "INSERT INTO log SELECT * FROM (WITH c AS (SELECT changes()) SELECT * FROM c); END\n"
    "INSERT INTO likes DEFAULT VALUES",
    """CREATE VIRTUAL TABLE docs USING fts5(body)
INSERT INTO docs VALUES ('green tea'), ('black coffee')
SELECT highlight(docs, 0, '<', '>') FROM docs WHERE docs MATCH 'tea'
DROP TABLE docs""",
    "CREATE TABLE s (a INT, b TEXT AS (a || '!')) STRICT\nINSERT INTO s VALUES ('1')\nINSERT INTO s VALUES ('x')",
    "! BEGIN\n! BEGIN IMMEDIATE TRANSACTION\n! SAVEPOINT a\n! ROLLBACK TO a\n! RELEASE a\n! COMMIT\n! END\n! ROLLBACK",
    "! CREATE TEMP TABLE users (id)\n! CREATE TABLE temp.users (id)\n! CREATE TEMP VIEW users AS SELECT 1",
    "! CREATE TEMP TRIGGER t BEFORE DELETE ON users BEGIN SELECT RAISE(IGNORE); END",
    "! PRAGMA foreign_keys = OFF\n! PRAGMA recursive_triggers = ON\n! PRAGMA ignore_check_constraints = 1",
    "! PRAGMA legacy_alter_table = ON\n! PRAGMA query_only = 1\n! EXPLAIN PRAGMA case_sensitive_like = 1",
    "INSERT INTO users (name) VALUES ('di')\n! INSERT INTO posts (author) VALUES (last_insert_rowid())",
    "DELETE FROM likes\n! SELECT changes()\n! SELECT total_changes()\n! ATTACH ':memory:' AS other\n! VACUUM",
]
COUNTED = ("INSERT", "REPLACE", "UPDATE", "DELETE")


@pytest.fixture
def home(guest, tmp_path):
    for folder in ("tools", "data"):
        (tmp_path / folder).mkdir()
    for name in ("disk", "files", "memory"):
        shutil.copy(guest(name), tmp_path / "tools")
    (tmp_path / "toolcell.toml").write_text(CONFIG)
    return tmp_path


@pytest.fixture
def host(home):
    with Host(home / "tools", home / "toolcell.toml", strict=True) as host:
        yield host


def query(host, sql, *parameters):
    return host.call("query", {"database": "app", "sql": sql, "parameters": parameters})


def shell(file, *commands):
    command = ["sqlite3", "-init", os.devnull, "-bail", "-json", "-cmd", "PRAGMA foreign_keys = ON", file, *commands]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def rows(output):
    # The shell writes infinity as a number that is too large, or as `Inf`.
    return json.loads(output.replace(":Inf", ":9e999").replace(":-Inf", ":-9e999") or "[]", object_pairs_hook=values)


def values(pairs):
    return [value for _, value in pairs]


def comparable(table):
    """The guest gives null for a real that JSON cannot hold."""
    cells = [None if isinstance(cell, float) and abs(cell) > 1e308 else cell for row in table for cell in row]
    return [(type(cell), f"{cell:.12g}" if isinstance(cell, float) else cell) for cell in cells]


def contents(file):
    tables = rows(shell(file, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1").stdout)
    selects = [f'SELECT * FROM "{name}"' for (name,) in tables if not name.startswith("docs_")]
    done = shell(file, "SELECT type, name, tbl_name FROM sqlite_schema ORDER BY 2", *selects)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("sequence", SEQUENCES, ids=lambda sequence: sequence[:50])
def test_a_statement_means_what_it_means_in_the_shell_or_is_refused(home, host, sequence):
    ours, theirs = home / "data/app.db", home / "theirs.db"
    for file in ours, theirs:
        assert shell(file, SCHEMA).returncode == 0
    for statement in sequence.splitlines():
        result = query(host, statement.removeprefix(REFUSED))
        if statement.startswith(REFUSED):
            assert result.is_error, statement
        else:
            done = shell(theirs, statement, ".print ---", "SELECT changes()")
            assert result.is_error == (done.returncode != 0), (statement, result.text, done.stderr)
            if not result.is_error:
                table, [[changes]] = map(rows, done.stdout.split("---\n"))
                assert comparable(result.structured["rows"]) == comparable(table), statement
                counts = statement.startswith(COUNTED) or ") DELETE" in statement
                assert result.structured["changed"] == (changes if counts else 0), statement
        assert contents(ours) == contents(theirs), statement


def test_text_that_is_not_utf_8_keeps_its_bytes(home, host):
    assert shell(home / "data/app.db", "CREATE TABLE t AS SELECT CAST(x'636166e9' AS TEXT) AS latin").returncode == 0
    text, blob = query(host, "SELECT latin, x'636166e9' FROM t").structured["rows"][0]
    assert text == blob


@pytest.mark.parametrize("mode", ["wal", "delete", "truncate", "persist", "memory", "off"])
def test_the_application_and_its_host_write_one_file_in_turns(home, host, mode):
    file, reopened = home / "data/app.db", []
    with closing(sqlite3.connect(file, isolation_level=None)) as application:
        application.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE t (n)")
        for turn in range(0, 15, 3):
            application.execute("INSERT INTO t VALUES (?)", [turn])
            assert query(host, "INSERT INTO t VALUES ($1)", turn + 1).structured["changed"] == 1
            # To close any of these would drop the application's locks, and the shell would then delete its log.
            for name in os.listdir(home / "data"):
                reopened.append(host.call("file", {"op": "reopen", "path": f"/data/{name}", "n": 1}))
            assert not host.call("search_files", {"query": "CREATE"}).is_error
            assert shell(file, f"INSERT INTO t VALUES ({turn + 2})").returncode == 0
            assert query(host, "SELECT count(*) FROM t").structured["rows"] == [[turn + 3]]
        assert rows(shell(file, "SELECT n FROM t").stdout) == [[n] for n in range(15)]
    assert all(result.is_error for result in reopened)
    host.close()
    assert rows(shell(file, "PRAGMA integrity_check").stdout) == [["ok"]]


def test_a_query_waits_for_the_applications_lock(home, host):
    with closing(sqlite3.connect(home / "data/app.db", isolation_level=None)) as application:
        application.executescript("CREATE TABLE t (n); BEGIN IMMEDIATE; INSERT INTO t VALUES (1)")
        result = host.call("query", {"database": "app", "sql": "INSERT INTO t VALUES (2)"}, limits={"timeout": "1s"})
        assert result.error.kind == "timeout"


def test_the_application_may_read_the_store(home, host):
    store = home / ".toolcell/state.db"
    for turn in range(1, 6):
        assert not host.call("remember", {"key": f"k{turn}", "text": "kept"}).is_error
        with closing(sqlite3.connect(store)) as application:
            assert application.execute("SELECT count(*) FROM entries").fetchall() == [(turn,)]
        assert rows(shell(store, "SELECT count(*) FROM entries").stdout) == [[turn]]


def test_a_fork_that_exits_leaves_its_parents_workers_alone(home):
    code = """
import os, sys, toolcell
host = toolcell.Host("tools", "toolcell.toml")
for _ in range(2):
    print(host.call("query", {"database": "app", "sql": "SELECT 1"}).structured["rows"], flush=True)
    if os.fork() == 0:
        del host
        sys.exit()
    os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home, text=True).split() == ["[[1]]"] * 2
