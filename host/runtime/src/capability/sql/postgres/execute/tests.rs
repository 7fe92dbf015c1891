use super::*;

fn function(name: &str, parameters: &str, source: &str) -> Code {
    Code { function: Some(name.into()), parameters: parameters.into(), source: source.to_ascii_lowercase() }
}

fn read_with_functions(statement: &str, values: &[Value]) -> Result<(), Option<String>> {
    let stored = [
        function("sorted", "word text, sort text default 'id'::text", "BEGIN EXECUTE 'TABLE t ORDER BY ' || sort; END"),
        function("outer_sorted", "sort text", "SELECT sorted('', sort)"),
        function("count_of", "tbl regclass, n integer", "BEGIN EXECUTE format('TABLE %s LIMIT %s', tbl, n); END"),
    ];
    read(statement.to_ascii_lowercase(), values, &stored, &["id".into()])
}

fn read_block(body: &str) -> Result<(), Option<String>> {
    read_with_functions(&format!("DO $do$ DECLARE q text; t text; n int; r record; BEGIN {body}; END $do$"), &[])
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
        "GRANT EXECUTE ON FUNCTION f TO PUBLIC; RAISE NOTICE 'execute it'; -- EXECUTE r.a\n NULL",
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
        "DO 'BEGIN EXECUTE r.a; END'",
        "plpy.execute(q)",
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
    ] {
        assert_eq!(read_block(body), Err(None), "{body}");
    }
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
    ] {
        assert_eq!(read_block(body), Err(None), "{body}");
    }
}

#[test]
fn an_argument_is_followed_to_each_call() {
    let values = [Value::Text("id DESC".into()), Value::Text("f()".into())];
    for call in ["sorted(a, 'id')", "sorted(a)", "sorted($2, $1)", "outer_sorted('id')", "count_of(a, b)"] {
        assert_eq!(read_with_functions(&format!("SELECT {call} FROM t"), &values), Ok(()), "{call}");
    }
    for call in ["sorted('', a)", "sorted(sort => a)", "sorted($1, $2)", "sorted(a, 'id'), outer_sorted(a)"] {
        assert_eq!(
            read_with_functions(&format!("SELECT {call} FROM t"), &values),
            Err(Some("sorted".into())),
            "{call}"
        );
    }
}

#[test]
fn nesting_neither_overflows_nor_multiplies() {
    let nested = |depth| format!("EXECUTE {}'1'{}", "format('%1$s %1$s', ".repeat(depth), ")".repeat(depth));
    assert_eq!(read_block(&nested(150)), Ok(()));
    assert_eq!(read_block(&nested(100_000)), Err(None));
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
