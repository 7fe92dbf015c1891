-- Names a custom setting that an EXECUTE left in the session. $1 is the code that ran, and the statement's parameters.
--
-- The command may have come from anywhere, and may call any function. So the server is asked about every setting that
-- $1 or any of the database's code names, whether to make it or to read it.
WITH code (source, has_run) AS MATERIALIZED (
    SELECT $1, true
    UNION ALL
    SELECT CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END, false FROM pg_catalog.pg_proc
    WHERE oid::int8 >= 16384 AND (prosrc = '' OR strpos(lower(prosrc), 'set') > 0)
        -- An extension's own settings may be ones that only a superuser can read.
        AND oid NOT IN (SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e')
    -- These are the OIDs of current_setting and set_config.
    UNION ALL
    SELECT concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)), false FROM pg_catalog.pg_policy
    WHERE concat(polqual, polwithcheck) ~ ':funcid (2077|2078|3294) '
    UNION ALL
    SELECT pg_get_expr(adbin, adrelid), false FROM pg_catalog.pg_attrdef WHERE adbin::text ~ ':funcid (2077|2078|3294) '
    UNION ALL
    SELECT pg_get_ruledef(oid), false FROM pg_catalog.pg_rewrite
    WHERE oid::int8 >= 16384 AND ev_action::text ~ ':funcid (2077|2078|3294) '
), made (prefix, is_whole, is_local, has_run) AS MATERIALIZED (
    -- Of a computed name, only the start is known.
    SELECT lower(coalesce(call[1], call[4], '')),
        coalesce(call[2] ~ '^''+(::text)?\s*,', call[4] !~ '\.$'),
        coalesce(call[2] ~* ',\s*(is_local\s*(=>|:=)\s*)?(true|''+(t|true|on)''+)(::bool\w*)?\s*$', call[3] IS NOT NULL),
        has_run
    FROM code, regexp_matches(
        source,
        '\mset_config\s*\(\s*(?:''+([\w.]+))?(' || repeat('(?:[^()]|\(', 4) || repeat('\))*', 4) || ')\)'
            '|\mSET\s+(?:(LOCAL)\s+|SESSION\s+)?"?(\w+\.[\w.]*)',
        'gi'
    ) AS call
), names (name) AS MATERIALIZED (
    SELECT prefix FROM made
    UNION
    SELECT lower(found[1]) FROM code, regexp_matches(source, '[''"](\w+\.[\w.]+)', 'g') AS found
    UNION
    SELECT lower(found[1]) FROM regexp_matches($1, '(\w+\.[\w.]+)', 'g') AS found
    EXCEPT
    SELECT lower(name) FROM pg_catalog.pg_settings
)
SELECT 'the setting ' || name FROM names
WHERE CASE WHEN name ~ '\.' AND name <> 'toolcell.jit' AND current_setting(name, true) <> '' THEN
    -- The server does not say which values are local, so that is judged by the code that ran, or else by all of it.
    NOT coalesce(
        (
            SELECT is_local FROM made WHERE CASE WHEN is_whole THEN name = prefix ELSE starts_with(name, prefix) END
            ORDER BY has_run DESC, is_whole DESC, is_local LIMIT 1
        ),
        false
    )
    -- A null brings back the value that the session began with.
    AND current_setting(name) <> set_config(name, NULL, true)
END
LIMIT 1
