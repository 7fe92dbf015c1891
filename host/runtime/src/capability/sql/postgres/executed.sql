-- Names a custom setting that an EXECUTE, or code since changed, left in the session. $1 is the code that ran, $2 is
-- the text parameters, and $3 matches a call's arguments.
--
-- The command may have come from anywhere, and may call any function. So the server is asked about every setting that
-- these or any of the database's code names, whether to make it or to read it.
WITH code (source, has_run, is_parameter) AS MATERIALIZED (
    VALUES ($1, true, false), (array_to_string($2::text[], ';'), true, true)
    UNION ALL
    SELECT CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END,
        proname::text IN (
            SELECT called[1]
            FROM unnest($2) AS parameter, regexp_matches(parameter, '^(?:\w+\.)?(\w+)\s*(?:\(|$)') AS called
        ),
        false
    FROM pg_catalog.pg_proc
    WHERE oid::int8 >= 16384
        AND (prosrc = '' OR prosrc ~* 'set_config|current_setting|set\s+(local|(session\s+)?"?\w+"?\.)')
        -- An extension's own settings may be ones that only a superuser can read.
        AND oid NOT IN (SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e')
    -- These are the OIDs of current_setting and set_config.
    UNION ALL
    SELECT pg_catalog.concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)), false, false
    FROM pg_catalog.pg_policy WHERE pg_catalog.concat(polqual, polwithcheck) ~ ':funcid (2077|2078|3294) '
    UNION ALL
    SELECT pg_get_expr(adbin, adrelid), false, false FROM pg_catalog.pg_attrdef
    WHERE adbin::text ~ ':funcid (2077|2078|3294) '
    UNION ALL
    SELECT pg_get_ruledef(oid), false, false FROM pg_catalog.pg_rewrite
    WHERE oid::int8 >= 16384 AND ev_action::text ~ ':funcid (2077|2078|3294) '
), setters (name, value, is_for_session, has_run, is_parameter) AS MATERIALIZED (
    -- A computed name or value is null. What is not plainly for the session may be local.
    SELECT lower(substring(call[1] FROM '^\s*''+([\w.]+)''+(?:::text)?\s*,')),
        substring(call[1] FROM '^[^,]*,\s*''([\w-]+)''\s*,'),
        coalesce(call[1] ~* ',\s*(is_local\s*(=>|:=)\s*)?(false|''+(f|false|off)''+)(::bool\w*)?\s*$', false),
        has_run, is_parameter
    FROM code, regexp_matches(source, '\mset_config\s*\((?:(' || $3 || ')\))?', 'gi') AS call
    WHERE source ~* 'set_config'
    UNION ALL
    SELECT lower(command[2]), NULL, command[1] IS NULL, has_run, is_parameter
    FROM code, regexp_matches(source, '\mSET\s+(?:(LOCAL)\M\s*|SESSION\s+)?([\w.]+(?=\s*=|\s+TO\M))?', 'gi') AS command
    WHERE command[1] IS NOT NULL OR command[2] ~ '\.'
), names (name) AS MATERIALIZED (
    SELECT name FROM setters
    UNION
    SELECT lower(found[1]) FROM code, regexp_matches(source, '(?:^|[''";])(\w+\.[\w.]+)', 'g') AS found
    EXCEPT
    SELECT lower(name) FROM pg_catalog.pg_settings
)
SELECT 'the setting ' || name FROM names
WHERE CASE WHEN name ~ '\.' AND name !~ '^toolcell\.' AND current_setting(name, true) <> '' THEN
    -- The server does not say which values are local, so the likeliest setter decides. A parameter may be mere text.
    coalesce((
        SELECT is_for_session FROM setters
        WHERE coalesce(setters.name = names.name, true) AND NOT (is_parameter AND is_for_session)
            AND coalesce(value = current_setting(names.name), true)
        ORDER BY has_run DESC, setters.name IS NULL, is_for_session DESC LIMIT 1
    ), true)
    -- A null brings back the value that the session began with.
    AND current_setting(name) <> set_config(name, NULL, true)
END
LIMIT 1
