-- Follows code.sql, and runs after a statement, in its transaction. It gives whether the statement wrote, anything that
-- it left in the session, the code that ran if executed.sql must look further, and the stored code if any SQL may be
-- executed from a string. $9 is from begin.sql, $10 matches a call's arguments, and $11 is the first seed.
--
-- The server does not say whether a setting or a table ends with the transaction, does not list custom settings, and
-- sends no notice of LISTEN or NOTIFY from code that turns notices off. For those, this reads the code that ran.
, session_settings (name) AS (
    -- Each set_config that is not plainly local. A computed name is null. The check of EXECUTE sees to a template.
    SELECT substring(call[1] FROM '^\s*''([\w.]+)''(?:::text)?\s*,')
    FROM (
        -- A command for EXECUTE may be quoted in pieces.
        SELECT regexp_replace(source, '(\w)''\s*\|\|\s*''([\w(])', '\1\2', 'g') AS source
        FROM code WHERE is_body AND source ~* 'set_|config'
    ) AS bodies, regexp_matches(source, '\mset_config"?\s*\((' || $10 || ')\)', 'gi') AS call
    WHERE call[1] !~* ',\s*(is_local\s*(=>|:=)\s*)?(true|''+(t|true|on)''+)(::bool\w*)?\s*$' AND call[1] !~ '^\s*%'
)
SELECT pg_catalog.txid_current_if_assigned() IS NOT NULL OR (
    -- READ ONLY lets a notification through, and the rollback would then drop it.
    current_setting('transaction_read_only')::bool
    AND EXISTS (
        SELECT FROM code
        WHERE is_body AND (
            source ~* '\mpg_notify\s*\(|(^|;|\mBEGIN|\mTHEN)\s*NOTIFY\s'
            OR source ~* '\mEXECUTE\M' AND source ~* '[''$]NOTIFY\s+[\w"%]*\s*[,;''$]'
        )
    )
), coalesce(
    (
        SELECT 'the setting ' || name
        FROM (
            VALUES ('session_authorization'), ('role')
            UNION ALL
            SELECT name FROM pg_catalog.pg_settings WHERE source = 'session' AND name !~ '^transaction_'
            UNION ALL
            SELECT jsonb_object_keys($9::jsonb)
            UNION ALL
            -- This hides that the session has a value.
            SELECT name FROM code, regexp_matches(source, '\mLOCAL\s+(\w+)\s*(?:=|TO)\s*DEFAULT', 'gi') AS found,
                lower(found[1]) AS name
            WHERE is_body AND current_setting(name, true) IS NOT NULL
        ) AS names (name)
        -- The host has just changed these two, and kept their values aside.
        WHERE CASE WHEN current_setting(regexp_replace(name, '^(jit|standard_conforming_strings)$', 'toolcell.\1'))
            IS DISTINCT FROM $9::jsonb ->> name
            -- RESET undoes the host's own change too.
            AND NOT (name = 'client_min_messages' AND (
                SELECT source <> 'session' FROM pg_catalog.pg_settings WHERE pg_settings.name = 'client_min_messages'
            ))
        THEN CASE WHEN NOT EXISTS (
            SELECT FROM code WHERE source ~* format(
                '\mSET\s+LOCAL\s+%1$s\M|\mset_config\s*\(\s*''%1$s''[^;]*,\s*true\s*\)',
                replace(name, 'TimeZone', 'time\s*zone')
            )
        ) THEN $9::jsonb ? name OR NOT EXISTS (
            -- Code may put back the value that it found, unless a local one with a computed name did that.
            SELECT FROM pg_catalog.pg_settings
            WHERE pg_settings.name = names.name AND setting = reset_val
                AND NOT EXISTS (SELECT FROM code WHERE code.source ~* '\mset_config\s*\(\s*\w[^;]*,\s*true\s*\)')
        ) ELSE name IN (TABLE session_settings) OR EXISTS (
            SELECT FROM code WHERE is_body AND source ~* format(
                '(^|[;$]|(?<!(\|\||RAISE|NOTICE|WARNING|EXCEPTION|RETURN)\s*)''|\m(BEGIN|THEN|ELSE|LOOP))'
                    '\s*SET\s+(SESSION\s+)?%s\M|\mUPDATE\s+(pg_catalog\.)?pg_settings\M',
                replace(name, 'TimeZone', 'time\s*zone')
            )
        ) END END
        LIMIT 1
    ), (
        SELECT 'the setting ' || name
        FROM (
            SELECT replace(found[1], '"', '')
            FROM code, regexp_matches(
                source, '\mSET\s+(?:SESSION\s+)?((?:[\w"]|[^[:ascii:]])+\.(?:[\w."]|[^[:ascii:]])+)', 'gi'
            ) AS found
            WHERE is_body
            UNION ALL
            TABLE session_settings
        ) AS names (name)
        -- An empty local value would hide the session's.
        WHERE name ~ '\.' AND (current_setting(name, true) <> '' OR name IN (
            SELECT coalesce(emptied[1], emptied[2]) FROM code, regexp_matches(
                source,
                '''([\w.]+)''\s*,\s*(?:''''|NULL)\s*,\s*true|\mLOCAL\s+([\w.]+)\s*(?:=|TO)\s*(?:''''|DEFAULT)', 'gi'
            ) AS emptied
            WHERE is_body OR source ~* 'set_config'
        ))
        LIMIT 1
    ), (
        -- Its body is in neither catalogue, and only the other checks here read it in the code that made it.
        SELECT 'the effect of a function that the query made and then removed'
        FROM code, regexp_matches(
            source, '\m(CREATE|REPLACE)\s+(?:FUNCTION|PROCEDURE)\s+(?:[\w"]+\.)?"?(\w*)', 'gi'
        ) AS made, lower(made[2]) AS name
        WHERE is_body AND source !~ '^CREATE OR REPLACE '
            AND source ~* ($5 || '|' || $6 || '|\mLANGUAGE\s+(?!\W*(sql|plpgsql)\M)')
        GROUP BY name
        HAVING EXISTS (
            SELECT FROM locks WHERE classid = 'pg_catalog.pg_proc'::regclass AND mode = 'AccessExclusiveLock'
                AND NOT EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid = objid)
                AND NOT EXISTS (SELECT FROM unlisted WHERE oid = objid)
        ) OR bool_or(made[1] ~* 'REPLACE') AND count(*) > (
            -- Overloads share a name too, but each is in the catalogue.
            SELECT nullif(count(*), 0) FROM pg_catalog.pg_proc WHERE lower(proname) = name AND age(xmin) <= 0
        )
        LIMIT 1
    ), (
        -- Its name is computed, so there is nothing to ask the server about.
        SELECT 'a setting'
        WHERE EXISTS (SELECT FROM session_settings WHERE name IS NULL) OR EXISTS (
            SELECT FROM code
            WHERE is_body AND source ~* '\mEXECUTE\s+(format\s*\(\s*)?''\s*SET\s+(SESSION\s+)?[\w."]*[%'']'
        )
    ), (
        -- Unless the seed was changed, the next number is among those that the first seed gives.
        SELECT 'the effect of setseed()'
        FROM (SELECT random(), setseed($11 / 2 ^ 63) OFFSET 0) AS drawn (next)
        WHERE CASE WHEN NOT EXISTS (
            SELECT FROM (SELECT generate_series(1, 10000000) OFFSET 0) AS draws WHERE random() = next
        ) THEN NOT EXISTS (
            -- Code may draw more numbers than were searched, and a materialized view may do so unseen.
            SELECT FROM code WHERE source || $3 ~* '\mrandom\w*"?\s*\(|\mMATERIALIZED\s+VIEW\M'
        ) OR EXISTS (
            -- Then the seed is taken as changed if any code can change it. 1599 is the OID of setseed.
            SELECT FROM (
                SELECT source || $3 FROM code
                UNION ALL
                SELECT coalesce(nullif(prosrc, ''), to_jsonb(pg_proc) ->> 'prosqlbody') FROM pg_catalog.pg_proc
                WHERE oid >= 16384
                UNION ALL SELECT pg_catalog.concat(ev_action, ev_qual) FROM pg_catalog.pg_rewrite WHERE oid >= 16384
                UNION ALL SELECT adbin::text FROM pg_catalog.pg_attrdef
                UNION ALL SELECT conbin::text FROM pg_catalog.pg_constraint
                UNION ALL SELECT tgqual::text FROM pg_catalog.pg_trigger
                UNION ALL SELECT pg_catalog.concat(polqual, polwithcheck) FROM pg_catalog.pg_policy
            ) AS stored (source)
            WHERE source ~* '\msetseed"?\s*[(''/]|:funcid 1599 '
        ) END
    ), (
        SELECT 'the effect of dblink_connect()'
        FROM code
        WHERE is_body AND source ~* '\mdblink_connect(_u)?\s*\('
            AND NOT EXISTS (SELECT FROM code WHERE source ~* '\mdblink(_(?!connect|get_connections)\w+)?\s*\(')
        LIMIT 1
    ), (
        SELECT 'the effect of isn_weak()' FROM code WHERE source ~* '\misn_weak\s*\(\s*true' LIMIT 1
    ), (
        SELECT 'a temporary table or other temporary object'
        FROM pg_catalog.pg_depend AS object
        WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = pg_my_temp_schema()
            -- A table's own sequences go with it.
            AND NOT EXISTS (
                SELECT FROM pg_catalog.pg_depend
                WHERE (classid, objid) = (object.classid, object.objid) AND deptype IN ('a', 'i')
            )
            AND NOT EXISTS (
                SELECT FROM code, regexp_matches(
                    source, '\mTEMP\w*\s+TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?"?(\w+)[^;]*\mON\s+COMMIT\s+DROP', 'gi'
                ) AS dropped
                WHERE lower(dropped[1]) = (SELECT lower(relname) FROM pg_catalog.pg_class WHERE oid = object.objid)
            )
        LIMIT 1
    ), (
        -- Only a session's lock can be unlocked, which tells it from a transaction's.
        SELECT 'a session''s advisory lock'
        FROM locks
        WHERE CASE
            WHEN locktype <> 'advisory' THEN false
            WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_advisory_unlock_shared(classid::int8 << 32 | objid::int8)
            WHEN objsubid = 1 THEN pg_advisory_unlock(classid::int8 << 32 | objid::int8)
            WHEN mode = 'ShareLock' THEN pg_advisory_unlock_shared(classid::int4, objid::int4)
            ELSE pg_advisory_unlock(classid::int4, objid::int4)
        END
        LIMIT 1
    ),
    (SELECT 'a prepared statement' FROM pg_catalog.pg_prepared_statements WHERE from_sql LIMIT 1),
    (SELECT 'a cursor' FROM pg_catalog.pg_cursors WHERE is_holdable LIMIT 1),
    (
        SELECT 'LISTEN'
        FROM code
        WHERE is_body AND source ~* '(^|;|\m(BEGIN|THEN|ELSE|LOOP))\s*LISTEN\s+("[^"]+"|\w+)\s*(;|$)'
            '|\mEXECUTE[^;'']*''\s*LISTEN\s'
        LIMIT 1
    )
), (
    -- A quoted command calls nothing unseen if only values, and names that are not called, are put into it.
    SELECT string_agg(source, ';') FROM code
    HAVING bool_or(is_body AND source ~* '\mEXECUTE\M(?!\s+FUNCTION\M|\s+(format\s*\(\s*)?'
        '''([^''%]|''''|(?<![^I]\.)%(\d\$)?(L|I(?!\s*\()))*''\s*([,;]|USING|INTO))'
        OR source ~* ($5 || '|''\s*DO\s+%')
        -- A table that was made and dropped again is in no catalogue, and may have copied another's defaults.
        OR is_body AND source ~* '(?<!COMMIT\s)\m(ALTER|DROP)\s')
), (
    SELECT coalesce(array_agg(source) FILTER (WHERE source <> $1), '{}') FROM commented
    HAVING bool_or(is_body AND source ~* $6 OR source ~* $5)
)
