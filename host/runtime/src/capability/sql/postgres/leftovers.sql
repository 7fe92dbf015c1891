-- Runs after a statement, in its transaction. It gives whether the statement wrote, anything that it left in the
-- session, the code that ran if executed.sql must look further, and the stored code if any SQL is executed from a
-- string. $1 is the statement if it runs code, $2 is whether it is a DO block, $3 is from begin.sql, and $4 matches a
-- call's arguments.
--
-- The server does not say whether a setting or a table ends with the transaction, does not list custom settings, and
-- sends no notice of LISTEN or NOTIFY from code that turns notices off. For those, this reads the code that ran. Users'
-- objects start at OID 16384.
WITH RECURSIVE locks AS (
    SELECT * FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid()
), named AS (
    -- The events are bits, as in tgtype. These are the ones that a plain write names.
    SELECT lower(substring($1 FROM '(?i)^\s*(?:INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+([\w.]+)')) AS target,
        4 * ($1 ~* '\mINSERT\M')::int + 8 * ($1 ~* '\mDELETE\M')::int + 16 * ($1 ~* '\mUPDATE\M')::int AS events
), written AS (
    -- A plain write sets off no others, unless it runs code or a key's action that may write to its table again.
    SELECT relation, CASE
        WHEN mode = 'AccessExclusiveLock' THEN 32
        WHEN relation::regclass::text = target AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_trigger
            WHERE tgrelid = relation AND tgtype & events <> 0
                AND (NOT tgisinternal OR tgfoid::regproc::text ~ '_(cascade|set)')
        ) AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_proc
            WHERE provolatile = 'v' AND prolang > 13 AND proname = ANY (ARRAY(
                SELECT DISTINCT coalesce(called[1], lower(called[2]))::name
                FROM regexp_matches($1, '(?:"([^"]+)"|(\w+))\s*\(', 'g') AS called
            ))
        ) THEN events
        ELSE 4 + 8 + 16
    END AS events
    FROM locks, named WHERE mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND relation >= 16384
), attached (source) AS (
    -- What the server runs for a table or a view, though the statement does not name it.
    SELECT pg_get_triggerdef(oid) FROM written JOIN pg_catalog.pg_trigger ON tgrelid = relation
    WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & events <> 0
    UNION ALL
    SELECT pg_get_expr(adbin, adrelid) FROM written JOIN pg_catalog.pg_attrdef ON adrelid = relation
    WHERE events & (4 + 16) <> 0
    UNION ALL
    SELECT pg_get_expr(conbin, conrelid) FROM written JOIN pg_catalog.pg_constraint ON conrelid = relation
    WHERE events & (4 + 16) <> 0
    UNION ALL
    SELECT pg_get_ruledef(oid) FROM locks JOIN pg_catalog.pg_rewrite ON ev_class = relation
    WHERE relation >= 16384 AND relation NOT IN (SELECT relation FROM written WHERE events = 32)
    UNION ALL
    SELECT concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
    FROM locks JOIN pg_catalog.pg_policy ON polrelid = relation JOIN pg_catalog.pg_class ON pg_class.oid = relation
    WHERE relrowsecurity AND mode <> 'AccessExclusiveLock'
    UNION ALL
    SELECT evtfoid::regprocedure::text FROM pg_catalog.pg_event_trigger WHERE $1 = '' OR $2
    UNION ALL
    SELECT atttypid::regtype::text FROM written JOIN pg_catalog.pg_attribute ON attrelid = relation
    WHERE atttypid >= 16384 AND events & (4 + 16) <> 0
), unnamed (mark, call) AS MATERIALIZED (
    -- Functions that run where the code has only this mark: an operator, an aggregate or a type.
    SELECT lower(mark), format('"%s"(argument, argument)', proname)
    FROM (
        SELECT oprname, oprcode::oid FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL
        SELECT proname, unnest(ARRAY[aggtransfn, aggfinalfn])
        FROM pg_catalog.pg_aggregate JOIN pg_catalog.pg_proc ON oid = aggfnoid WHERE aggfnoid >= 16384::oid
        UNION ALL
        SELECT (SELECT typname FROM pg_catalog.pg_type WHERE oid = greatest(castsource, casttarget)), castfunc
        FROM pg_catalog.pg_cast WHERE oid >= 16384
        UNION ALL
        SELECT (SELECT typname FROM pg_catalog.pg_type WHERE oid = contypid), refobjid
        FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_depend ON (classid, objid) = (pg_constraint.tableoid, oid)
        WHERE contypid >= 16384
    ) AS marks (mark, function)
    -- Languages 12 and 13 are compiled, and leave no code to read.
    JOIN pg_catalog.pg_proc ON oid = function AND prolang > 13
), commented (source, is_body) AS (
    (SELECT $1 COLLATE "C", $2 UNION SELECT source COLLATE "C", true FROM attached)
    UNION
    SELECT next COLLATE "C", true FROM commented, LATERAL (
        -- A body in standard SQL is not kept as text.
        SELECT CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END COLLATE "C"
        FROM pg_catalog.pg_proc
        WHERE oid::int8 >= 16384 AND proname = ANY (ARRAY(
            SELECT DISTINCT coalesce(called[1], lower(called[2]))::name
            FROM regexp_matches(source, '(?:"([^"]+)"|(\w+))\s*(?:/\*[^*]*\*/\s*)?\(', 'g') AS called
            UNION
            -- EXECUTE may call a function whose name is quoted here, or was given by the statement.
            SELECT quoted[1]::name FROM regexp_matches(source || $1, '''(?:\w+\.)?(\w+)''', 'g') AS quoted
            WHERE is_body AND source ~* '\mEXECUTE\M(?!\s+FUNCTION\M)'
        ))
        UNION ALL
        SELECT call FROM unnamed, lower(source) AS text
        WHERE CASE
            WHEN strpos(text, mark) = 0 THEN false
            WHEN mark ~ '^\w+$' THEN text ~ ('\m' || mark || '\M')
            ELSE true
        END
        UNION ALL
        -- A function of one row may be called as if it were a field.
        SELECT format('"%s"(argument)', proname) FROM pg_catalog.pg_proc
        WHERE pronargs = 1 AND proargtypes[0] >= 16384 AND proname = ANY (ARRAY(
            SELECT DISTINCT lower(field[1])::name
            FROM regexp_matches(source, '\.([[:alpha:]_]\w*)\M(?!\s*\()', 'g') AS field
        ))
    ) AS found (next)
), code (source, is_body) AS (
    SELECT CASE WHEN is_body AND source ~ '--|/\*'
        THEN regexp_replace(
            -- A block's own quotes hold code, and any others hold text.
            CASE source WHEN $1 THEN regexp_replace(source, '\$\w*\$', ';') ELSE source END,
            '(''[^'']*''|\$\w*\$(?:[^$]|\$\d)*\$\w*\$)|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/', '\1', 'g'
        )
        ELSE source
    END, is_body
    FROM commented
), session_settings (name) AS (
    -- Each set_config that is not plainly local. A computed name is null.
    SELECT substring(call[1] FROM '^\s*''([\w.]+)''(?:::text)?\s*,')
    FROM (
        -- A command for EXECUTE may be quoted in pieces.
        SELECT regexp_replace(source, '(\w)''\s*\|\|\s*''([\w(])', '\1\2', 'g') AS source
        FROM code WHERE is_body AND source ~* 'set_|config'
    ) AS bodies, regexp_matches(source, '\mset_config"?\s*\((' || $4 || ')\)', 'gi') AS call
    WHERE call[1] !~* ',\s*(is_local\s*(=>|:=)\s*)?(true|''+(t|true|on)''+)(::bool\w*)?\s*$'
)
SELECT pg_catalog.txid_current_if_assigned() IS NOT NULL OR (
    -- READ ONLY lets a notification through, and the rollback would then drop it.
    current_setting('transaction_read_only')::bool
    AND EXISTS (
        SELECT FROM code
        WHERE is_body AND (
            source ~* '\mpg_notify\s*\(|(^|;|\mBEGIN|\mTHEN)\s*NOTIFY\s'
            OR source ~* '\mEXECUTE\M' AND source ~* '[''$]NOTIFY\s'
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
            SELECT jsonb_object_keys($3::jsonb)
        ) AS names (name)
        -- The host has just turned jit off, and kept its value aside.
        WHERE CASE WHEN current_setting(CASE name WHEN 'jit' THEN 'toolcell.jit' ELSE name END)
            IS DISTINCT FROM $3::jsonb ->> name
            -- RESET undoes the host's own change too.
            AND NOT (name = 'client_min_messages' AND (
                SELECT source <> 'session' FROM pg_catalog.pg_settings WHERE pg_settings.name = 'client_min_messages'
            ))
        THEN NOT EXISTS (
            SELECT FROM code WHERE source ~* format(
                '\mSET\s+LOCAL\s+%1$s\M|\mset_config\s*\(\s*''%1$s''[^;]*,\s*true\s*\)',
                replace(name, 'TimeZone', 'time\s*zone')
            )
        ) OR name IN (TABLE session_settings) OR EXISTS (
            SELECT FROM code WHERE is_body AND source ~* format(
                '(^|[;$]|(?<!\|\|\s*)''|\m(BEGIN|THEN|ELSE|LOOP))\s*SET\s+(SESSION\s+)?%s\M'
                    '|\mUPDATE\s+(pg_catalog\.)?pg_settings\M',
                replace(name, 'TimeZone', 'time\s*zone')
            )
        ) END
        LIMIT 1
    ), (
        SELECT 'the setting ' || name
        FROM (
            SELECT replace(found[1], '"', '')
            FROM code, regexp_matches(source, '\mSET\s+(?:SESSION\s+)?([\w"]+\.[\w."]+)', 'gi') AS found
            WHERE is_body
            UNION ALL
            TABLE session_settings
        ) AS names (name)
        WHERE name ~ '\.' AND current_setting(name, true) <> ''
        LIMIT 1
    ), (
        -- Its name is computed, so there is nothing to ask the server about.
        SELECT 'a setting'
        WHERE EXISTS (SELECT FROM session_settings WHERE name IS NULL) OR EXISTS (
            SELECT FROM code
            WHERE is_body AND source ~* '\mEXECUTE\s+(format\s*\(\s*)?''\s*SET\s+(SESSION\s+)?[\w."]*[%'']'
        )
    ), (
        SELECT 'the effect of setseed()'
        FROM code
        WHERE is_body AND source ~* '\msetseed\s*\('
            AND NOT EXISTS (SELECT FROM code WHERE source ~* '\mrandom\w*\s*\(')
        LIMIT 1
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
        '''([^''%]|''''|%(\d\$)?(L|I(?!\s*\()))*''\s*([,;]|USING|INTO))'
        -- These run a value as code.
        OR source ~* '\m(query_to_xml\w*|ts_stat|crosstab\d?)\s*\(|''\s*DO\s+%')
), (
    SELECT coalesce(array_agg(source) FILTER (WHERE source <> $1), '{}') FROM commented
    HAVING bool_or(
        is_body AND source ~* '\mEXECUTE\M(?!\s+FUNCTION\s+[\w."]+\()|\mspi_|\mpl(py|v8)\.'
        OR source ~* '\m(query_to_xml\w*|ts_stat|crosstab\d?)\s*\('
    )
)
