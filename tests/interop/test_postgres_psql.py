"""A statement means what it means in `psql`, or it is refused. Each runs through both, on twin databases."""

import json
import re

import pytest
from postgres_fixtures import psql

SCHEMA = """
    SET ROLE tools;
    CREATE TABLE users (id serial PRIMARY KEY, name text NOT NULL UNIQUE, tags text[], profile jsonb);
    CREATE TABLE posts (id serial, author int REFERENCES users ON DELETE CASCADE, title text, score numeric(6, 2));
    CREATE TABLE likes (author int REFERENCES users DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE history (entry text);
    INSERT INTO users (name) VALUES ('ann'), ('bob'), ('cy');
    INSERT INTO posts (author, title, score) VALUES (1, 'a', 1.5), (1, 'b', 2), (2, 'c', NULL), (3, 'd', 9.99);
    CREATE FUNCTION sign_in(id text) RETURNS text LANGUAGE sql AS $$SELECT set_config('app.tenant', id, false)$$;
    CREATE FUNCTION set_any(name text) RETURNS text LANGUAGE sql AS $$SELECT set_config(name, '1', false)$$;
    CREATE FUNCTION switch(id text) RETURNS text RETURN set_config('app.tenant', id, false);
    CREATE FUNCTION announce() RETURNS void LANGUAGE sql AS $$SELECT pg_notify('news', '')$$;
    CREATE FUNCTION enter() RETURNS text LANGUAGE sql AS $$SELECT sign_in('7')$$;
    CREATE FUNCTION hold() RETURNS void LANGUAGE sql AS $$SELECT pg_advisory_lock(3)$$;
    CREATE FUNCTION scratch() RETURNS void LANGUAGE plpgsql AS $$BEGIN CREATE TEMP TABLE kept (n int); END$$;
    CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE command; END$$;
    CREATE FUNCTION call_by_name(name text) RETURNS void LANGUAGE plpgsql
        AS $$BEGIN EXECUTE format('SELECT 1, %I ()', name); END$$;
    CREATE FUNCTION on_login() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM enter(); RETURN NEW; END$$;
    CREATE FUNCTION on_follow() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN LISTEN news; RETURN NEW; END$$;
    CREATE TABLE logins (n int);
    CREATE TABLE follows (n int);
    CREATE TRIGGER on_login BEFORE INSERT ON logins FOR EACH ROW EXECUTE FUNCTION on_login();
    CREATE TRIGGER on_follow AFTER INSERT ON follows EXECUTE FUNCTION on_follow();
    CREATE TABLE visits (tenant text DEFAULT sign_in('7'));
    CREATE TABLE jobs AS SELECT 'SET app.tenant = 7' AS command;
    CREATE FUNCTION as_tenant() RETURNS text LANGUAGE plpgsql AS $$DECLARE is_local bool = false;
        BEGIN RETURN set_config('app.tenant', '7', is_local); END$$;
    CREATE TABLE guarded AS SELECT '7' AS tenant;
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY own ON guarded USING (tenant = sign_in('7'));
    CREATE FUNCTION mute() RETURNS text LANGUAGE sql AS $$SELECT set_config('app.muted', 'on', true)$$;
    CREATE FUNCTION compute(formula text) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT ' || formula; END$$;
    CREATE FUNCTION shop_name() RETURNS text RETURN current_setting('app.shop');
    CREATE VIEW region AS SELECT current_setting('app.region', true);
    CREATE TABLE formulas AS VALUES
        (1, 'mute()'), (2, 'shop_name()'), (3, 'enter()'), (4, $$set_config('app.region', 'EU', false)$$),
        (5, $$set_config('app.shop', 'other', false)$$);
    CREATE TABLE config (id int, tbl text, col text);
    INSERT INTO config VALUES (1, 'posts', 'score');
    CREATE FUNCTION count_rows(tbl text, id int) RETURNS int LANGUAGE plpgsql AS $$DECLARE n int;
        BEGIN EXECUTE 'SELECT count(*) FROM ' || tbl || ' WHERE id > ' || id INTO n; RETURN n; END$$;
    CREATE FUNCTION search(word text, sort text) RETURNS SETOF posts LANGUAGE plpgsql AS $$DECLARE
        query text := 'SELECT * FROM posts WHERE true';
        BEGIN IF word <> '' THEN query := query || ' AND title <> $1'; END IF;
        RETURN QUERY EXECUTE query || ' ORDER BY ' || sort USING word; END$$;
    CREATE TABLE events (id int, kind text);
    CREATE FUNCTION file_event() RETURNS trigger LANGUAGE plpgsql AS $$DECLARE part text := 'events_' || NEW.kind;
        BEGIN EXECUTE 'CREATE TABLE IF NOT EXISTS ' || part || ' (LIKE events, CHECK (kind = ''' || NEW.kind || '''))';
        EXECUTE format('DELETE FROM %s WHERE id = %s', part, NEW.id);
        EXECUTE 'INSERT INTO ' || part || ' SELECT ($1).*' USING NEW; RETURN NEW; END$$;
    CREATE TRIGGER file_event AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION file_event();
    CREATE VIEW newest AS SELECT id FROM search('a', 'id DESC');
    CREATE TABLE readings (id int, day date, note text);
    CREATE FUNCTION file_reading() RETURNS trigger LANGUAGE plpgsql AS $$DECLARE
        part text := TG_TABLE_NAME || to_char(NEW.day, '_YYYY_MM');
        BEGIN EXECUTE 'CREATE TABLE IF NOT EXISTS ' || part || ' (id int, note text)';
        EXECUTE 'INSERT INTO ' || part || ' VALUES (' || NEW.id || ', ' || quote_literal(NEW.note) || ')';
        RETURN NEW; END$$;
    CREATE TRIGGER file_reading AFTER INSERT ON readings FOR EACH ROW EXECUTE FUNCTION file_reading();
    CREATE TABLE stored AS SELECT 'SET kept.flag = 7' AS command, $$set_config('kept.flag', '7', false)$$ AS formula,
        'set_config' AS function, 'kept' AS prefix, 'kept.flag' AS name, 'LISTEN news' AS listen;
    CREATE FUNCTION on_stored() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN EXECUTE OLD.command; RETURN NULL; END$$;
    CREATE TRIGGER on_stored AFTER DELETE ON stored FOR EACH ROW EXECUTE FUNCTION on_stored();
    CREATE FUNCTION run_quietly(command text) RETURNS void LANGUAGE plpgsql SET client_min_messages = error
        AS $$BEGIN EXECUTE command; END$$;
    CREATE FUNCTION announce_quietly(channel text) RETURNS void LANGUAGE plpgsql SET client_min_messages = error
        AS $$BEGIN EXECUTE format('NOTIFY %I', channel); END$$;
    CREATE TABLE notes AS SELECT 1 AS id, false AS is_gone;
    CREATE FUNCTION hide() RETURNS trigger LANGUAGE plpgsql
        AS $$BEGIN UPDATE notes SET is_gone = true; RETURN NULL; END$$;
    CREATE TRIGGER hide BEFORE DELETE ON notes FOR EACH ROW EXECUTE FUNCTION hide();
    CREATE TRIGGER on_login AFTER UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION on_login();
    CREATE TABLE threads (id int PRIMARY KEY, parent int REFERENCES threads ON DELETE SET NULL);
    INSERT INTO threads VALUES (1, NULL), (2, 1);
    CREATE TRIGGER on_login AFTER UPDATE ON threads FOR EACH ROW EXECUTE FUNCTION on_login();
    CREATE DOMAIN tenant_id AS text CHECK (sign_in(VALUE) <> '');
    CREATE TABLE members (tenant tenant_id);
    CREATE OPERATOR @@@ (RIGHTARG = text, FUNCTION = sign_in);
    CREATE FUNCTION keep_last(text, text) RETURNS text RETURN sign_in($2);
    CREATE AGGREGATE last_tenant(text) (SFUNC = keep_last, STYPE = text);
    CREATE FUNCTION signed(config) RETURNS int RETURN length(sign_in('7'));
    CREATE CAST (config AS int) WITH FUNCTION signed;
    CREATE FUNCTION follow() RETURNS void LANGUAGE plpgsql AS $$BEGIN LISTEN news; END$$;
    CREATE TABLE rules AS VALUES
        (1, $$set_config('app.region', 'EU', false)$$), (2, 'follow()'), (3, 'setseed(0.5)'), (4, 'announce()'),
        (5, 'sum(random() * 0) FROM generate_series(1, 100)');
    CREATE FUNCTION wähle() RETURNS text RETURN sign_in('7');
    CREATE FUNCTION pkg$enter(tenant text DEFAULT sign_in('7')) RETURNS text RETURN tenant;
    CREATE FUNCTION "signIn"(config) RETURNS text RETURN sign_in('7');
    CREATE FUNCTION once() RETURNS void LANGUAGE plpgsql AS $$BEGIN PERFORM enter(); DROP FUNCTION once(); END$$;
    CREATE DOMAIN chosen AS text DEFAULT sign_in('7');
    CREATE DOMAIN own_tenant AS tenant_id;
    CREATE TABLE choices (tenant chosen);
    CREATE TABLE set_any (name text);
    CREATE FUNCTION same(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN PERFORM enter(); RETURN n; END$$;
    CREATE TABLE indexed (n int);
    CREATE INDEX ON indexed (same(n));
    CREATE TABLE drafts AS SELECT 'a' AS command, 1 AS signed, 2 AS tenant_id;
    CREATE TRIGGER unchanged BEFORE UPDATE ON drafts FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
    CREATE TRIGGER on_stored AFTER DELETE ON drafts FOR EACH ROW EXECUTE FUNCTION on_stored();
    CREATE FUNCTION on_new_table() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
        IF to_regclass('signs_in') IS NOT NULL THEN PERFORM enter(); END IF; END$$;
    RESET ROLE;
    CREATE EVENT TRIGGER on_new_table ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION on_new_table();
    DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET app.shop = tea', current_database()); END$$;
"""
# Every row of every table, and every sequence's position.
CONTENTS = """
    SELECT oid::regclass::text, relkind, query_to_xml(format(
        CASE relkind WHEN 'S' THEN 'SELECT last_value FROM %s' ELSE 'SELECT t::text FROM %s t ORDER BY 1' END,
        oid::regclass
    ), true, true, '')
    FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S') ORDER BY 1
"""

# One sequence. Some fail, and must fail in both. Those marked as unchecked are refused by default.
ORDINARY = r"""
INSERT INTO users (name, tags, profile) VALUES ('dee', '{a,"b c"}', '{"n": 12345678901234567890}') RETURNING id, tags
INSERT INTO users (name) VALUES ('ann')
INSERT INTO users (name) VALUES ('ann') ON CONFLICT (name) DO UPDATE SET tags = '{again}'
INSERT INTO users (name) VALUES ('bob') ON CONFLICT DO NOTHING
INSERT INTO history VALUES ('BEGIN; SET x = 1; listen to this; set_config(''a.b'', 1, false)'), ($q$ setseed(1) $q$)
INSERT INTO history VALUES (E'it\'s é\n'), (U&'\00e9'), ('back\slash'), ('');
/* BEGIN /* nested */ COMMIT */ UPDATE posts SET score = score * 1.005 WHERE score IS NOT NULL -- SET
UPDATE posts p SET title = u.name FROM users u WHERE u.id = p.author AND p.id > 2
UPDATE posts SET score = 1 / (id - 3)
INSERT INTO likes VALUES (99)
WITH added AS (INSERT INTO users (id, name) VALUES (99, 'eve')) INSERT INTO likes VALUES (99)
MERGE INTO posts p USING users u ON p.author = u.id WHEN NOT MATCHED THEN INSERT (author) VALUES (u.id)
WITH gone AS (DELETE FROM posts WHERE title IS NULL RETURNING author) SELECT count(*) FROM gone
SELECT id FROM users ORDER BY id FOR UPDATE
SELECT name, rank() OVER (ORDER BY name DESC), profile ->> 'n' FROM users ORDER BY 1
(SELECT 1.10 UNION SELECT 2) ORDER BY 1
SELECT '2026-01-05 12:00+02'::timestamptz, interval '36 hours', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT nextval('users_id_seq'), currval('users_id_seq')
SELECT setval('posts_id_seq', 100)
SELECT pg_advisory_xact_lock(1), pg_advisory_xact_lock_shared(-1, -2), count(*) FROM users
WITH s AS (SELECT set_config('app.user', 'ann', true)) INSERT INTO history SELECT current_setting('app.user') FROM s
SELECT set_config('TimeZone', 'Asia/Tokyo', true), '2026-01-05 00:00Z'::timestamptz::text
SHOW search_path
NOTIFY news, 'hello'
CREATE TYPE color AS ENUM ('red')
ALTER TYPE color ADD VALUE 'blue'
ALTER TABLE posts ADD shade color DEFAULT 'blue', ALTER title TYPE varchar(10)
SELECT shade FROM posts ORDER BY id
CREATE DOMAIN positive AS int CHECK (VALUE > 0)
SELECT ARRAY[1]::positive[]
CREATE INDEX ON posts (lower(title))
CREATE TABLE temp AS SELECT id AS set, name AS begin FROM users
SELECT * INTO copied FROM temp
CREATE UNLOGGED TABLE fast (LIKE posts INCLUDING ALL)
CREATE VIEW totals AS SELECT author, sum(score) FROM posts GROUP BY 1
CREATE MATERIALIZED VIEW frozen AS TABLE totals
CREATE SCHEMA archive
ALTER TABLE copied SET SCHEMA archive
CREATE TABLE parts (n int) PARTITION BY RANGE (n)
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10)
INSERT INTO parts SELECT generate_series(0, 9)
INSERT INTO parts VALUES (5), (10)
CREATE FUNCTION wait_for_news() RETURNS void LANGUAGE plpgsql AS $$BEGIN LISTEN news; END$$
CREATE FUNCTION mark() RETURNS text LANGUAGE sql RETURN set_config('app.mark', '1', false)
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
    SET LOCAL lock_timeout = '5s'; PERFORM set_config('app.in_audit', 'on', true);
    INSERT INTO history VALUES (TG_OP || currval('posts_id_seq')); RETURN NULL; END$$
CREATE CONSTRAINT TRIGGER audit AFTER INSERT ON posts INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit()
INSERT INTO posts (author) VALUES (1), (2)
CREATE PROCEDURE bump(INOUT n int) LANGUAGE plpgsql SET search_path = public AS $$BEGIN
    UPDATE posts SET score = n; n := n + 1; END$$
CALL bump(4)
DO $$BEGIN SET LOCAL statement_timeout = '1min'; LOCK posts; DELETE FROM posts WHERE id = 1; END$$
DO $$BEGIN CREATE TEMP TABLE work (id serial PRIMARY KEY, n text) ON COMMIT DROP;
    INSERT INTO work (n) VALUES ('w'); INSERT INTO history SELECT n FROM work; END$$
DO $$BEGIN CREATE TEMP TABLE work AS SELECT 'x' AS n; INSERT INTO history TABLE work; DROP TABLE work; END$$
DO $$BEGIN PERFORM pg_advisory_lock(5); DELETE FROM parts WHERE n = 0; PERFORM pg_advisory_unlock(5); END$$
DO $$BEGIN EXECUTE format('SET LOCAL app.%I = 7', 'a'); EXECUTE 'UPDATE posts ' || 'SET ' || 'score = 3'; END$$
DO $$DECLARE command text = 'UPDATE posts ' || 'SET ' || 'score = 4'; BEGIN EXECUTE command; END$$
SELECT run('INSERT INTO history VALUES (''run'')')
SELECT count(*) FROM logins, follows, visits
CREATE INDEX ON follows (n)
ALTER TABLE logins ADD note text
UPDATE logins SET n = 2
DELETE FROM visits
ALTER TABLE follows DISABLE TRIGGER on_follow
INSERT INTO follows VALUES (1)
CREATE VIEW signed_in AS SELECT set_config('app.' || name, '1', false) FROM users
CREATE VIEW scoped AS SELECT set_config('app.tenant', '7', true), coalesce(id > 0, false)::text FROM users ORDER BY id
TABLE scoped
DO $$BEGIN -- Tell the workers; listen elsewhere;
    PERFORM set_config('app.' || 'flag', '1', 't'); /* then execute the job */ PERFORM pg_notify('news', ''); END$$
DO $$DECLARE command text = format('UPDATE posts %s', format('SET %I = 5', 'score')); BEGIN EXECUTE command; END$$
SELECT call_by_name('pi') -- unchecked
SELECT compute(column2) FROM formulas WHERE column1 <= 2 -- unchecked
SELECT compute(column2) FROM rules WHERE column1 >= 4 -- unchecked
DO $$BEGIN PERFORM set_config('app.tenant', 'Bob :)', true), compute('count(*) FROM public.posts'); END$$
DO $$BEGIN EXECUTE format('SET LOCAL %s = %L', 'app.region', 7); END$$
DO $$BEGIN SET LOCAL "app"."region" = 7; PERFORM compute('1'); END$$
DO $$BEGIN SET client_min_messages = warning; DROP TABLE IF EXISTS absent; RESET client_min_messages; END$$
DO $$BEGIN SET LOCAL jit = off; DELETE FROM visits; END$$
DO $$BEGIN EXECUTE format('SELECT %s(score) FROM posts WHERE id IN ' || '(1, 2)', 'sum'); END$$
INSERT INTO history VALUES ('set_any')
DO $$DECLARE command text = 'REINDEX TABLE posts'; BEGIN EXECUTE command; RAISE NOTICE 'Listen to this'; END$$
DO $$BEGIN EXECUTE replace(pg_get_functiondef('mark'::regproc), 'mark()', 'mark_again()'); END$$
SELECT count_rows(tbl, id) FROM config -- unchecked
SELECT p.id, u.name FROM search('a', 'id DESC') p JOIN users u ON u.id = p.author ORDER BY 1
INSERT INTO events VALUES (1, 'listen'), (2, 'setseed') -- unchecked
INSERT INTO readings VALUES (1, '2026-01-05', 'a''b'), (2, '2026-02-05', 'SET app.tenant = 7')
SELECT * FROM newest
DO $$BEGIN SET LOCAL search_path = public; CREATE TABLE paths (search_path text);
    UPDATE "paths" SET search_path = ''; END$$
INSERT INTO set_any (name) VALUES ('call set_any(a, b) first') -- or set_any()
SELECT has_function_privilege('set_any(text)', 'EXECUTE')::int
DO $$BEGIN CREATE EXTENSION IF NOT EXISTS cube; END$$
DO $$DECLARE old text := current_setting('search_path'); BEGIN PERFORM set_config('search_path', 'archive', false);
    PERFORM set_config('search_path', old, false); END$$
UPDATE drafts SET command = 'b'
SELECT set_config('app.tenant', '1', true), d.signed, tenant_id FROM drafts d
DO $$BEGIN SET LOCAL TIME ZONE 'Asia/Tokyo'; RAISE NOTICE 'Set timezone to Tokyo'; END$$
SELECT length(query_to_xml(format('SELECT count(*) FROM %I', tbl), true, true, '')::text) FROM config
DO $$DECLARE r record; BEGIN FOR r IN SELECT * FROM config LOOP
    EXECUTE format('UPDATE %s SET %I = %s WHERE title <> %L', r.tbl, r.col, r.id, r.col);
    END LOOP; END$$ -- unchecked
DO $$DECLARE r record; BEGIN FOR r IN SELECT tablename, 'n int' AS added FROM pg_tables WHERE tablename = 'config' LOOP
    EXECUTE 'ALTER TABLE ' || r.tablename || ' ADD ' || r.added; END LOOP; END$$
DO $$DECLARE sums text; BEGIN
    SELECT string_agg(format('count(*) FILTER (WHERE name = %1$L) AS %1$I', name), ', ' ORDER BY name) INTO sums
    FROM users WHERE name < 'c'; EXECUTE format('CREATE TABLE pivot AS SELECT %s FROM users', sums); END$$
DO $$DECLARE next text; BEGIN SELECT max(id) + 1 INTO next FROM config WHERE tbl <> '';
    EXECUTE 'CREATE SEQUENCE counter START ' || next; END$$
DO $$DECLARE c config; BEGIN SELECT * INTO c FROM config;
    EXECUTE 'CREATE INDEX ON ' || c.tbl || ' (' || quote_ident(c.col)
        || CASE c.col WHEN 'a' THEN ' DESC' ELSE '' END || ')'; END$$ -- unchecked
DO $$BEGIN DELETE FROM users; RAISE 'stop'; END$$
DELETE FROM users WHERE name = 'bob'
REFRESH MATERIALIZED VIEW frozen
COMMENT ON FUNCTION wait_for_news() IS 'Listens.'
GRANT SELECT ON totals TO PUBLIC
ANALYZE posts
REINDEX TABLE posts
EXPLAIN EXECUTE missing
TRUNCATE temp
ALTER TABLE temp RENAME TO renamed
DROP TABLE users
DROP TABLE users CASCADE
"""

WOULD_NOT_LAST = r"""
BEGIN
begin isolation level serializable;
START TRANSACTION
-- first
    COMMIT
/* a /* b */ c */ROLLBACK
;;End
ABORT
SAVEPOINT a
RELEASE a
ROLLBACK TO a
PREPARE TRANSACTION 'a'
SET search_path = archive
SET LOCAL work_mem = '1MB'
SET ROLE tools
SET TIME ZONE 'Asia/Tokyo'
SET app.tenant = 7
SET CONSTRAINTS ALL DEFERRED
RESET ALL
DISCARD ALL
LOAD 'plpgsql'
LOCK users
LISTEN news
UNLISTEN *
PREPARE wipe AS DELETE FROM users
EXECUTE wipe
DEALLOCATE ALL
DECLARE c CURSOR WITH HOLD FOR TABLE users
FETCH c
CLOSE ALL
SELECT set_config('search_path', 'archive', false)
SELECT set_config('search_path', 'archive', true) AS path
SELECT pg_catalog."set_config" /* */ ('app.' || 'tenant', '7', 'f')
WITH gone AS (DELETE FROM posts) SELECT set_config('app.tenant', '7', false)
UPDATE pg_settings SET setting = 'archive' WHERE name = 'search_path'
SELECT sign_in('7')
SELECT enter()
SELECT switch('7')
SELECT set_any('app.flag')
SELECT setseed(0.5)
CREATE TEMP TABLE users (id int)
CREATE LOCAL TEMPORARY TABLE t (n int) ON COMMIT DROP
CREATE TABLE pg_temp.t (id serial)
SELECT * INTO TEMP t FROM users
EXPLAIN ANALYZE CREATE TEMP TABLE t AS TABLE users
CREATE TEMP VIEW v AS TABLE users
CREATE TEMP SEQUENCE s
CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1
CREATE TYPE pg_temp.e AS ENUM ('a')
SELECT scratch()
SELECT pg_advisory_lock(-1)
SELECT pg_try_advisory_lock_shared(4294967296)
SELECT pg_advisory_lock(-1, 2), pg_advisory_xact_lock(-1, 2)
SELECT pg_advisory_lock_shared(1, -2)
DELETE FROM posts RETURNING hold()
DO $$BEGIN DELETE FROM posts; SET search_path = archive; END$$
DO $$BEGIN SET statement_timeout = 0; END$$
DO $$BEGIN EXECUTE 'SET ' || 'work_mem = 1000'; END$$
DO $$BEGIN SET app.tenant TO 7; END$$
DO $$BEGIN SET/* now */new.name = 7; END$$
DO $$BEGIN SET /* a /* b /* c */ */ d */ new.name = 7; END$$
DO $$BEGIN EXECUTE format('SET app.%I = 7', 'tenant'); END$$
DO $$BEGIN EXECUTE 'SET app.' || 'tenant = 7'; END$$
DO $$BEGIN PERFORM setseed(0.5); END$$
DO $$BEGIN PERFORM setseed(0.5); INSERT INTO history VALUES (random()); END$$
DO $$BEGIN SET ROLE tools; END$$
DO $$BEGIN LISTEN news; END$$
DO $$DECLARE command text = 'SET app' || '.tenant = 7'; BEGIN EXECUTE command; END$$
DO $$BEGIN EXECUTE 'SELECT set_' || 'config(''app.tenant'', ''7'', false)'; END$$
DO $$BEGIN EXECUTE format('SELECT %I($1)', 'sign_in') USING '7'; END$$
DO $$BEGIN EXECUTE format('SELECT * FROM %I.%I()', 'public', 'enter'); END$$
DO $$DECLARE name text = 'switch'; BEGIN EXECUTE 'SELECT ' || quote_ident(name) || '(''7'')'; END$$
DO $$BEGIN EXECUTE 'SELECT set_config' || '(''app.tenant'', ''7'', false)'; END$$
SELECT call_by_name('enter')
SELECT compute(column2) FROM formulas WHERE column1 = 3
SELECT compute(column2) FROM formulas WHERE column1 = 4
SELECT compute(column2) FROM formulas WHERE column1 = 5
SELECT compute(column2) FROM rules WHERE column1 = 2
SELECT compute(column2) FROM rules WHERE column1 = 3
SELECT set_config('app.tenant', '0', true), compute(column2) FROM formulas WHERE column1 = 3
SELECT set_config('app.region', 'US', true), compute(column2) FROM formulas WHERE column1 = 4
SELECT query_to_xml('SELECT ' || column2, true, true, '') FROM rules WHERE column1 = 1
DO $$BEGIN EXECUTE format('DO %L', 'BEGIN PERFORM ' || (SELECT column2 FROM rules WHERE column1 = 1) || '; END'); END$$
SELECT compute('enter()')
SELECT compute('setseed(0.5)')
SELECT compute('set_config(' || quote_literal('app.region') || ', ''EU'', false)')
DO $$BEGIN EXECUTE format('SELECT %s(%L, %L, false)', 'set_config', 'new.name', 7); END$$
DO $$BEGIN SET "app"."tenant" = 7; END$$
SELECT compute('set_config(''new.name'', ''7'', false)')
DO $$BEGIN EXECUTE 'SELECT ' || reverse('gifnoc_tes') || '(''new.name'', ''7'', false)'; END$$
DO $$BEGIN SET jit = off; END$$
DO $$BEGIN SET LOCAL work_mem = 1000; SET work_mem = 2000; END$$
DO $$BEGIN SET LOCAL work_mem = 1000; PERFORM set_config('work_mem', '1000', false); END$$
DO $$BEGIN SET client_min_messages = warning; END$$
SELECT run('SET app.tenant = 7')
SELECT run('LISTEN news')
SELECT run(command) FROM jobs
SELECT as_tenant()
INSERT INTO logins VALUES (1)
MERGE INTO logins USING users ON false WHEN NOT MATCHED THEN INSERT VALUES (1)
DELETE FROM posts RETURNING run('INSERT INTO logins VALUES (1)')
DO $$BEGIN PERFORM set_config('app.tenant', coalesce(NULL, '7'), coalesce(false, true)); END$$
INSERT INTO follows VALUES (1)
INSERT INTO visits DEFAULT VALUES
TABLE guarded
DELETE FROM notes
DELETE FROM threads WHERE id = 1
INSERT INTO members VALUES ('7')
SELECT @@@ '7'
SELECT wähle()
SELECT once()
SELECT c."signIn" FROM config c
DO $$BEGIN EXECUTE format('SELECT c.%I FROM config c', 'sign' || 'ed'); END$$
DO $$BEGIN RAISE NOTICE E'it\'s'; RAISE NOTICE '--'; SET app.tenant = 7; END$$
DO $$BEGIN PERFORM enter(), set_config('app.tenant', '', true); END$$
SELECT pkg$enter()
DO $$BEGIN SET work_mem = 2000; SET LOCAL work_mem TO DEFAULT; END$$
DO $$BEGIN SET work_mem = 2000; PERFORM set_config(name, '4MB', true) FROM lower('work_mem') name; END$$
SELECT ts_rewrite('a', $$SELECT 'a'::tsquery, sign_in('7')::tsquery$$)
SELECT enter(), set_config('app.tenant', '', true) FROM config
INSERT INTO indexed VALUES (1)
INSERT INTO choices DEFAULT VALUES
SELECT '7'::own_tenant
CREATE TABLE signs_in (n int)
DO $$BEGIN CREATE TABLE signs_in (n int); END$$
ALTER TABLE users ADD tenant text DEFAULT sign_in('7')
DO $$BEGIN SET app.größe = 7; END$$
SELECT last_tenant(name) FROM users
SELECT c.signed FROM config c
SELECT c::int FROM config c
DO $$BEGIN PERFORM pg_catalog."set_config"('new.name', '7', false); END$$
DO $$BEGIN PERFORM enter /* now */ (); END$$
DO $$BEGIN RAISE NOTICE $m$logs/*$m$; PERFORM set_config('new.name', '7', false); /* done */ END$$
DO $$BEGIN SET LOCAL search_path = public; EXECUTE format($q$SET search_path TO %I$q$, 'archive'); END$$
DO $$BEGIN SET LOCAL work_mem = 1000; UPDATE pg_settings SET setting = '2000' WHERE name = 'work_mem'; END$$
DO $$BEGIN EXECUTE 'PREPARE p AS SELECT 1'; END$$
DO $$BEGIN EXECUTE 'DECLARE c CURSOR WITH HOLD FOR SELECT 1'; END$$
DO $$BEGIN CREATE TEMP TABLE a (n int) ON COMMIT DROP; CREATE TEMP TABLE b (n int); END$$
"""

# The code does not name what these leave behind, and the server cannot be asked.
LEFT_BY_STORED_SQL = r"""
SELECT run(command) FROM stored
SELECT run_quietly(listen) FROM stored
SELECT compute(formula) FROM stored
SELECT set_config(name, '7', true), compute(formula) FROM stored
SELECT compute('compute(formula) FROM stored')
SELECT compute('set_config(name, ''7'', false) FROM stored')
SELECT query_to_xml('SELECT ' || formula, true, true, '') FROM stored
DO $$DECLARE s stored; BEGIN SELECT * INTO s FROM stored;
    EXECUTE format('SELECT %I(%L, ''7'', false)', s.function, s.name); END$$
DO $$BEGIN EXECUTE format('SELECT 1; SET %I.flag = 7', (SELECT prefix FROM stored)); END$$
DO $$BEGIN EXECUTE format('SELECT %L', 1) || (SELECT '; ' || command FROM stored); END$$
DO $$DECLARE next text; BEGIN EXECUTE 'SELECT command FROM stored' INTO next; EXECUTE next; END$$
DO $$DECLARE next text := format('LISTEN %I', 'news'); BEGIN SET LOCAL client_min_messages = error; EXECUTE next; END$$
DO $$BEGIN EXECUTE format('CREATE PROCEDURE p() LANGUAGE sql AS %L', (SELECT command FROM stored));
    CALL p(); DROP PROCEDURE p(); END$$
DO $$BEGIN EXECUTE reverse('7 = galf.tpek TES'); END$$
DELETE FROM stored
"""


def statements(text):
    """A statement starts on each line that is not indented."""
    return re.split(r"\n(?! )", text.strip())


in_both_modes = pytest.mark.parametrize("unchecked", [False, True])


@pytest.fixture
def unchecked():
    return False


@pytest.fixture
def twins(postgres, sql_host, unchecked):
    """A host on the database `ours`, and the URL of its twin, `theirs`."""
    for name in ("ours", "theirs"):
        postgres.sql(f"CREATE DATABASE {name} OWNER tools")
        postgres.sql(SCHEMA, name)
    more = "write = true\n" + "unchecked_execute = true" * unchecked
    yield sql_host(postgres.url(database="ours"), more=more), postgres.url(database="theirs")
    for name in ("ours", "theirs"):
        postgres.sql(f"DROP DATABASE {name} WITH (FORCE)")


@in_both_modes
def test_ordinary_statements_give_and_leave_the_same_rows(postgres, twins, unchecked):
    shop, theirs = twins
    for sql in statements(ORDINARY):
        if sql.endswith("-- unchecked") and not unchecked:
            assert "its code is checked" in shop.error(sql), sql
            continue
        failed, text = shop.call("query_database", query=sql)
        expected = psql(theirs, "-c", sql)
        assert failed == (expected.returncode != 0), (sql, text, expected.stderr)
        if failed:
            assert expected.stderr.splitlines()[0].removeprefix("ERROR:  ") in text, sql
        else:
            table = json.loads(text)
            rows = ["|".join("" if cell is None else str(cell) for cell in row) for row in table["rows"]]
            lines = expected.stdout.splitlines()
            tag = lines.pop() if len(lines) > len(rows) else ""
            assert rows == lines and not (tag and table["columns"] and "RETURNING" not in sql), sql
            if re.match("INSERT|UPDATE|DELETE|MERGE", tag) and not sql.startswith("WITH added"):
                assert table["changed"] == int(tag.split()[-1]), sql
        assert postgres.sql(CONTENTS, "ours") == postgres.sql(CONTENTS, "theirs"), sql


@in_both_modes
def test_what_would_not_outlast_its_query_is_refused_and_changes_nothing(postgres, twins):
    shop, _ = twins
    for sql in statements(WOULD_NOT_LAST):
        assert "denied: Not allowed: each query commits alone" in shop.error(sql), sql
    assert "the setting new.name" in shop.error("SELECT compute($1)", "set_config('new.name', '7', false)")
    comment = "/* it's " * 30 + "*/ " * 30
    assert "the setting new.name" in shop.error(f"DO $$BEGIN PERFORM '*/5'; SET {comment} new.name = 7; END$$")
    assert "LISTEN" in shop.error("SELECT compute($1)", "1, follow()")
    assert "LISTEN" in shop.error("SELECT call_by_name($1)", "follow")
    after_local = "SELECT set_config('app.tenant', '0', true), compute($1)"
    assert "the setting app.tenant" in shop.error(after_local, "sign_in('7')")
    shop.table(after_local, "'Remember to set app.tenant = 7'")
    for sql in ["VACUUM users", "CREATE INDEX CONCURRENTLY ON users (tags)"]:
        assert "cannot run inside a transaction block" in shop.error(sql)
    assert "transaction termination" in shop.error("DO $$BEGIN DELETE FROM posts; COMMIT; END$$")
    assert postgres.sql(CONTENTS, "ours") == postgres.sql(CONTENTS, "theirs")
    assert postgres.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0"


def test_stored_sql_leaves_nothing_unrefused(postgres, twins):
    shop, theirs = twins
    left = "SELECT 'left ' || concat(current_setting('kept.flag', true), (SELECT pg_listening_channels()))"
    for sql in statements(LEFT_BY_STORED_SQL):
        assert "denied: Not allowed: each query commits alone" in shop.error(sql), sql
        assert re.search("left (7|news)", psql(theirs, "-c", sql, "-c", left).stdout), sql
    shop.wait_for_log('the function "on_stored" puts `old.command`')
    shop.wait_for_log("unchecked_execute = true")


def test_a_database_may_have_backslash_escapes(postgres, twins):
    shop, theirs = twins
    for name in ("ours", "theirs"):
        postgres.sql(f"ALTER DATABASE {name} SET standard_conforming_strings = off")
    sql = r"SELECT 'a\tb'"
    assert shop.table(sql)["rows"] == [[psql(theirs, "-c", sql).stdout.strip()]] == [["a\tb"]]
    assert "write '' in place" in shop.error(r"SELECT 'it\'s'")
    assert "cannot carry over" in shop.error("SELECT sign_in('7')")


def test_any_number_of_notices_may_come(twins):
    shop, _ = twins
    step = "RAISE NOTICE '%', repeat('x', 10000); PERFORM announce(); INSERT INTO history VALUES (n);"
    shop.table(f"DO $$BEGIN FOR n IN 1..4000 LOOP {step} END LOOP; END$$")
    assert shop.table("SELECT count(*) FROM history")["rows"] == [[4000]]


def test_a_parameter_means_what_its_value_would_mean_in_its_place(twins):
    shop, theirs = twins
    for sql, *values in [
        ("SELECT ($1 > $2)::text", 10, 9),
        ("SELECT max(n) FROM (VALUES ($1), ($2), ($3)) AS v (n)", 9, 10.5, 3_000_000_000),
        ("SELECT '[4, 5]'::jsonb ->> $1", 1),
        ("SELECT substring('hello' FROM $1)", 2),
        ("SELECT greatest($1, $2) || $3", 10, 9, "'x'"),
    ]:
        written = re.sub(r"\$(\d)", lambda found, values=values: str(values[int(found[1]) - 1]), sql)
        parameters = [value.strip("'") if isinstance(value, str) else value for value in values]
        _, text = shop.call("query_database", query=sql, parameters=parameters)
        assert str(json.loads(text)["rows"][0][0]) == psql(theirs, "-c", written).stdout.strip(), sql
    # Where only text will do, a number is taken for text.
    sql = "SELECT greatest($2, $3) FROM users WHERE name <> $1 LIMIT 1"
    assert json.loads(shop.call("query_database", query=sql, parameters=[7, 10, 9])[1])["rows"] == [[10]]
    sql = f"SELECT FROM users WHERE name IN ({', '.join(f'${n}' for n in range(1, 34))})"
    assert "text = integer" in shop.error(sql, *range(33))


def test_the_next_query_has_the_settings_of_its_role_and_database(postgres, twins):
    shop, _ = twins
    for value, change in [("7MB", "ALTER DATABASE ours"), ("8MB", "ALTER ROLE tools IN DATABASE ours")]:
        shop.table(f"{change} SET work_mem = '{value}'")
        assert shop.table("SHOW work_mem")["rows"] == [[value]]
    postgres.sql("ALTER ROLE tools IN DATABASE ours SET work_mem = '9MB'")
    assert shop.table("SHOW work_mem")["rows"] == [["9MB"]]


def test_what_the_server_would_skip_is_refused(postgres, sql_host, twins):
    shop, _ = twins
    assert "no privileges were granted" in shop.error("GRANT SELECT ON pg_class TO PUBLIC")
    assert "no privileges could be revoked" in shop.error("REVOKE SELECT ON pg_class FROM PUBLIC")
    shop.table("SELECT announce()")
    reader = sql_host(postgres.url(database="ours"))
    assert "read-only" in reader.error("SELECT announce()")
    assert "read-only" in reader.error("SELECT announce_quietly('news')")
    assert "read-only" in reader.error("SELECT compute($1)", "1, announce()")
