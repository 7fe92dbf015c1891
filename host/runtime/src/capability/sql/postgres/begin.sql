-- Starts a query's transaction. The server's own timer stops the query even if the host dies, and a shorter limit of
-- the role's stays. Being a query, this also takes the snapshot, after which a switch to read-write is refused.
--
-- It gives the session's settings as JSON, and SQL that sets them again. Behind a pooler, they include the pooler's.
-- Then comes a digest of the settings that a new session would start with. No reset removes a seed, so $2 replaces it.
SELECT
    (settings || jsonb_build_object(
        'statement_timeout', set_config('statement_timeout', timeout::text, true), 'jit', current_setting('jit'),
        'standard_conforming_strings', current_setting('standard_conforming_strings'),
        -- With these the server tells of each LISTEN and NOTIFY as it runs.
        'trace_notify', set_config('trace_notify', 'on', true),
        'client_min_messages', set_config('client_min_messages', 'debug1', true)
    ))::text,
    restore,
    (
        SELECT coalesce(sum(hashtext(defaults::text)), 0)::text FROM pg_catalog.pg_db_role_setting AS defaults
        WHERE setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))
    ),
    setseed($2 / 2 ^ 63)::text,
    -- Language 13 is C, and $3 matches the libraries that keep nothing. Each other language has a handler in C.
    EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prolang = 13 AND probin !~ $3) AS keeps_values,
    current_setting('toolcell.has_values', true) IS NOT NULL AS has_values,
    NOT current_setting('standard_conforming_strings')::bool AS has_backslash_escapes
FROM (
    SELECT
        jsonb_object_agg(name, current_setting(name)) AS settings,
        string_agg(format('SELECT pg_catalog.set_config(%L, %L, false);', name, current_setting(name)), '') AS restore,
        least($1, nullif(extract(epoch FROM current_setting('statement_timeout')::interval) * 1000, 0))::int AS timeout
    FROM (
        VALUES ('session_authorization'), ('role')
        UNION ALL
        SELECT name FROM pg_catalog.pg_settings WHERE source = 'session' AND name !~ '^transaction_'
    ) AS names (name)
) AS session
