-- Follows code.sql, and names any code there that cannot be read. $9 matches the path of a known library.
, other_languages AS (
    SELECT oid, lanname FROM pg_catalog.pg_language WHERE lanispl AND lanname <> 'plpgsql'
), functions AS MATERIALIZED (
    SELECT * FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prosrc IN (SELECT source FROM commented)
)
SELECT coalesce(
    (
        SELECT format('the function %s is in %s', functions.oid::regproc, coalesce(lanname, 'C'))
        FROM functions
        JOIN pg_catalog.pg_namespace ON pg_namespace.oid = pronamespace
        LEFT JOIN other_languages ON other_languages.oid = prolang
        WHERE (
            lanname IS NOT NULL
            -- PostgreSQL asks that a function with an effect be VOLATILE. One with no result can have no other use.
            OR prolang = 13 AND probin !~ $9 AND (provolatile = 'v' OR prorettype = 'void'::regtype)
                -- TimescaleDB puts these on its tables itself, and they keep nothing past a transaction.
                AND NOT (probin ~ '/timescaledb-' AND prorettype IN ('trigger'::regtype, 'event_trigger'::regtype))
        ) AND (
            -- `random()` is the one on the search path, unless the code names the schema of `dbms_random.random()`.
            pg_function_is_visible(functions.oid) OR NOT EXISTS (
                SELECT FROM pg_catalog.pg_proc WHERE proname = functions.proname AND pg_function_is_visible(oid)
            ) OR EXISTS (
                SELECT FROM (SELECT source FROM commented UNION ALL SELECT proconfig::text FROM functions) AS texts
                WHERE source NOT IN (SELECT prosrc FROM functions WHERE prolang = 13)
                    AND strpos(lower(source), lower(nspname)) > 0
            )
        )
        LIMIT 1
    ), (
        SELECT 'a DO block is in ' || lanname
        FROM commented, regexp_matches(source, '\mLANGUAGE(?:[\s"''$]|/\*[^*]*\*/|--[^\n]*\n)+(\w+)', 'gi') AS named
        JOIN other_languages ON lanname = lower(named[1])
        -- The host has seen the language of the statement's own block.
        WHERE is_body AND source ~* CASE source WHEN $1 THEN '\mDO\M.*\mDO\M' ELSE '\mDO\M' END
        LIMIT 1
    ), (
        SELECT format('the function %I was in %s', name, language) FROM unlisted
        WHERE (language NOT IN ('internal', 'c', 'sql', 'plpgsql') OR library !~ $9)
            AND source IN (SELECT source FROM commented)
        LIMIT 1
    )
) AS unreadable,
-- The server checks a literal as it parses the statement.
EXISTS (SELECT FROM marked WHERE is_domain AND source IN (SELECT source FROM commented)) AS checks_domain,
catching_code, catching_code ~* hiding_names AS hides_names
FROM statement, (
    -- A plain statement's own locks are never lost.
    SELECT CASE WHEN bool_or(source ~* '\mEXCEPTION\s+WHEN\M') THEN lower(string_agg(source, ';')) END
    FROM code WHERE is_body
) AS bodies (catching_code)
