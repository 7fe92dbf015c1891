use super::*;

fn read_with_functions(statement: &str, values: &[Value]) -> Result<(), (String, Unread)> {
    let stored = [
        ("Sorted", "word text, sort text default 'id'::text", "BEGIN EXECUTE 'TABLE t ORDER BY ' || sort; END"),
        ("outer_sorted", "text", "SELECT sorted('', $1)"),
        ("count_of", "tbl regclass, n integer", "BEGIN EXECUTE format('TABLE %s LIMIT %s', tbl, n); END"),
        ("run_jobs", "", "BEGIN EXECUTE (SELECT command FROM jobs); END"),
    ];
    let stored = stored.map(|(name, parameters, source)| Code::new(Some(name), parameters, source));
    read(statement, values, &stored, &["id".into(), "tablename".into()].into())
}

fn read_block(body: &str) -> Result<(), Unread> {
    let block = format!("DO $do$ DECLARE q text; t text; n int; r record; BEGIN {body}; END $do$");
    read_with_functions(&block, &[]).map_err(|(_, unread)| unread)
}

#[test]
fn a_command_of_fixed_text_and_quoted_parts_is_read() {
    for body in [
        "EXECUTE format('UPDATE %1$I SET %I = %L' || ' WHERE a LIKE ''x%%''', r.a, r.b, r.c) USING r.d",
        "EXECUTE 'INSERT INTO ' || quote_ident(r.a) || ' (id) VALUES (' || pg_catalog.quote_nullable(r.b) || ')'",
        "EXECUTE format('CREATE UNIQUE INDEX %I ON %I (id)', r.a, r.b)",
        "EXECUTE 'TRUNCATE ' || r.oid::regclass::text",
        "EXECUTE 'DELETE FROM t WHERE id = ' || NEW.id",
        "SELECT max(id) INTO n FROM t; EXECUTE 'ALTER SEQUENCE s RESTART ' || (n + 1) * 2",
        "<<each>> FOR i IN 1..3 LOOP EXECUTE 'CREATE TABLE t' || i || ' (id int)'; END LOOP",
        "q := 'TABLE t'; IF r.a THEN q := q || CASE WHEN r.b THEN ' LIMIT 1' ELSE '' END; END IF; EXECUTE q INTO t",
        "SELECT string_agg(format('%I int', k), ', ' ORDER BY k) INTO q FROM t; EXECUTE 'CREATE TABLE p (' || q || ')'",
        "FOREACH t IN ARRAY ARRAY['a', 'b'] LOOP EXECUTE 'ANALYZE ' || t; END LOOP",
        "EXECUTE format('SET LOCAL app.%I = 7', r.a)",
        "EXECUTE 'SELECT set_config(''app.tenant'', $1, true)' USING r.a",
        "FOR r IN SELECT format('TRUNCATE %I', a) AS command FROM t LOOP EXECUTE r.command; END LOOP",
        "FOR r IN SELECT * FROM pg_tables LOOP EXECUTE 'ANALYZE ' || r.tablename; END LOOP",
        "SELECT quote_ident(a), b INTO t, n FROM t; q := 'UPDATE %s SET %I = 1'; EXECUTE format(q, t, r.a)",
        "q := 'DELETE FROM t WHERE '; q := q || format('(a = %L OR b = 1)', r.a); EXECUTE q",
        "q := 'UPDATE t'; q := q || format(' SET %I = 1', r.a); EXECUTE q",
        "EXECUTE 'DROP FUNCTION ' || r.oid::regprocedure || ', ' || CAST(r.oid AS regclass)",
        "EXECUTE 'DROP TABLE t' || replace(to_char(now() + interval '1 month', 'YYYY-MM'), '-', '_')",
        "PERFORM pg_get_functiondef('run_jobs()'::regprocedure)",
        "FOR r IN (SELECT format('ANALYZE %I', a) AS command FROM t) LOOP EXECUTE r.command; END LOOP",
        "FOR r IN SELECT oid::regprocedure AS f FROM pg_proc LOOP EXECUTE 'DROP ROUTINE ' || r.f; END LOOP",
        "SELECT INTO q format('TABLE %I', a) FROM t; EXECUTE q",
        "q := format('SELECT 1 FROM %I', r.a); q := q || ' WHERE '; q := q || '(a = 1 OR b = 2)'; EXECUTE q",
        "q := format('SET %I = 1', r.a); EXECUTE 'UPDATE t ' || q",
        "EXECUTE format('CREATE TABLE \"part-%s\" (a int)', abs(n))",
        "DROP FUNCTION IF EXISTS f(); DROP FUNCTION public.g(); EXECUTE left('TABLE t,', -1)",
        "DROP FUNCTION IF EXISTS f(int), g(int); EXECUTE replace('CREATE TABLE {t} (locale text)', '{t}', 'a')",
        "EXECUTE trim(format('UPDATE %I SET active = true ', r.a))",
        "DROP FUNCTION f(); CREATE FUNCTION f() RETURNS int RETURN 1; PERFORM f()",
        "GRANT EXECUTE ON FUNCTION run_jobs() TO PUBLIC; RAISE NOTICE 'execute it'; -- EXECUTE r.a\n NULL",
    ] {
        assert_eq!(read_block(body), Ok(()), "{body}");
    }
}

#[test]
fn a_command_with_other_text_in_it_is_refused() {
    for body in [
        "EXECUTE r.a",
        "EXECUTE 'TABLE ' || NEW.kind",
        "EXECUTE format('SELECT %2$s, %1$L', 1, r.a)",
        "EXECUTE format('SELECT %*s', 1, r.a)",
        "EXECUTE (SELECT * FROM t)",
        "EXECUTE (SELECT 'a' UNION SELECT a FROM t)",
        "CASE n WHEN 1 THEN EXECUTE r.a; END CASE",
        "IF CASE WHEN r.b THEN true END THEN NULL; ELSE EXECUTE r.a; END IF",
        "RETURN QUERY EXECUTE r.a",
        "OPEN c FOR EXECUTE r.a",
        "FOR r IN EXECUTE r.a LOOP END LOOP",
        "t := r.a; q := t; EXECUTE q",
        "block.q = r.a; EXECUTE q",
        "SELECT a INTO STRICT q FROM t; EXECUTE q",
        "SELECT INTO q a FROM t; EXECUTE q",
        "INSERT INTO t DEFAULT VALUES RETURNING a INTO q; EXECUTE q",
        "FETCH c INTO n, q; EXECUTE q",
        "FOR n, q IN TABLE t LOOP EXECUTE q; END LOOP",
        "CALL fill(result => q); EXECUTE q",
        "GET STACKED DIAGNOSTICS q = MESSAGE_TEXT; EXECUTE q",
        "DECLARE p ALIAS FOR q; BEGIN p := r.a; END; EXECUTE q",
        "DECLARE n text := r.a; BEGIN EXECUTE n; END",
        "SELECT 'a', a INTO t, q FROM t; EXECUTE q",
        "FOR r IN SELECT a AS id FROM t LOOP EXECUTE r.id; END LOOP",
        "SELECT 'a' AS a INTO r; SELECT * INTO r FROM t; EXECUTE r.a",
        "SELECT 'a' AS a INTO r; SELECT a::text INTO r FROM t; EXECUTE r.a",
        "SELECT 'a' AS a INTO r; r.a := r.b; EXECUTE r.a",
        "EXECUTE trim(quote_literal(r.a), '''')",
        "EXECUTE replace('SET LOCAL app.tenant = 7', 'LOCAL ', '')",
        "q := 'SELECT set_config(''app.tenant'', ''7'', true)'; EXECUTE replace(q, 'true', 'false')",
        "PERFORM run_jobs()",
        "EXECUTE 'SELECT run_jobs()'",
    ] {
        assert!(matches!(read_block(body), Err(Unread::Part(_))), "{body}");
    }
}

#[test]
fn code_that_is_not_at_hand_is_refused() {
    assert_eq!(read_block("DO 'BEGIN EXECUTE r.a; END'"), Err(Unread::InnerBlock));
}

#[test]
fn a_quoted_part_may_not_be_what_runs() {
    for body in [
        "EXECUTE format('SELECT %I.%I ()', r.a, r.b)",
        "q := 'SELECT ' || quote_ident(r.a); q := q || '()'; EXECUTE q",
        "t := '()'; EXECUTE 'SELECT ' || quote_ident(r.a) || t",
        "EXECUTE format(E'SELECT 1;\\nSET %I = 1', r.a)",
        "q := 'SET app' || '.tenant = 7'; EXECUTE q",
        "EXECUTE format('DO %L', r.a)",
        "EXECUTE format('SELECT sorted(1, %L)', r.a)",
        "EXECUTE format('SELECT ts_stat(%L)', r.a)",
        "EXECUTE 'SELECT ' || r.oid::regprocedure",
        "EXECUTE format('/* tenant */ SET %I = 1', r.a)",
        "EXECUTE format('SET %s %I = 1', CASE WHEN r.b THEN 'LOCAL' ELSE 'SESSION' END, r.a)",
        "EXECUTE 'SET ' || CASE WHEN r.b THEN 'LOCAL ' ELSE '' END || quote_ident(r.a) || ' = 1'",
        "q := q || format('SET %I = %L;', r.a, r.b); EXECUTE q",
        "q := format('SET %I = 1', r.a); EXECUTE q; EXECUTE 'UPDATE t SET a = 1'",
        "q := format('LISTEN %I', r.a); EXECUTE q",
    ] {
        assert_eq!(read_block(body), Err(Unread::Effect), "{body}");
    }
}

#[test]
fn an_argument_is_followed_to_each_call() {
    let values = [Value::Text("id DESC".into()), Value::Text("f()".into())];
    for call in ["sorted(a, 'id')", "sorted(a)", "sorted($2, $1)", "outer_sorted('id')", "count_of(a, b)"] {
        assert_eq!(read_with_functions(&format!("SELECT {call} FROM t"), &values), Ok(()), "{call}");
    }
    for (call, part) in [("sorted('', a)", "a"), ("sorted(sort => t.a)", "t.a"), ("outer_sorted(f(1))", "f(…)")] {
        let refusal = (r#"the function "Sorted""#.into(), Unread::Part(part.into()));
        assert_eq!(read_with_functions(&format!("SELECT {call} FROM t"), &values), Err(refusal));
    }
    assert_eq!(read_with_functions("SELECT sorted($1, $2)", &values).unwrap_err().1, Unread::Bracket(2));
}

#[test]
fn a_column_may_hide_a_variable() {
    let block = "DECLARE q text; a text := 'TABLE t'; BEGIN SELECT a INTO q FROM t; EXECUTE q; END";
    assert!(read_with_functions(&format!("DO $${block}$$"), &[]).is_ok());
    assert!(read_with_functions(&format!("DO $$#variable_conflict use_column {block}$$"), &[]).is_err());
}

#[test]
fn nesting_and_repeats_are_bounded() {
    let nested = |call: &str, depth| format!("EXECUTE {}'1'{}", call.repeat(depth), ")".repeat(depth));
    assert_eq!(read_block(&nested("format('%s', ", 150)), Ok(()));
    assert_eq!(read_block(&nested("format('%s', ", 100_000)), Err(Unread::Size));
    assert_eq!(read_block(&nested(&format!("format('{}%1$s %1$s', ", " ".repeat(5_000)), 50)), Err(Unread::Size));
    let repeats = format!("SELECT sorted('', concat({}''))", "$1, ".repeat(200));
    let refusal = read_with_functions(&repeats, &[Value::Text("a".repeat(100_000))]).unwrap_err();
    assert_eq!(refusal.1, Unread::Size);
}

#[test]
fn any_code_is_read_without_a_panic() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "execute ", "format(", "sorted(", "q", " into ", "case ", " then ", "for ", " in ", "select ", ":=", "::", ".",
        "||", ",", ";", "(", ")", "[", "'", "e'", "\\", "$", "$0", "$é$", "%", "%9$s", "é", "<<",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let refused = (0..5_000).filter(|_| {
        let body: String = (0..10).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        read_block(&format!("EXECUTE {body}")).is_err()
    });
    assert!((1..5_000).contains(&refused.count()));
}
