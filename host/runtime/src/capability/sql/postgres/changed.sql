-- Opened before a statement and fetched after it, so that it reads the catalogue as it was. It gives, as JSON, the code
-- that the statement may have run and then changed or dropped. What has a name counts only where other code names it.
DECLARE toolcell_changed NO SCROLL CURSOR FOR
WITH altered (relation, is_written) AS (
    SELECT relation, bool_or(mode = 'RowExclusiveLock') FROM pg_catalog.pg_locks
    WHERE pid = pg_backend_pid() AND relation >= 16384
    GROUP BY relation HAVING bool_or(mode ~ '^(AccessExclusive|ShareRow)') AND bool_or(mode ~ '^(AccessShare|Row)')
), unnamed (tree) AS (
    SELECT tree FROM altered, LATERAL (
        SELECT concat(polqual, polwithcheck), false FROM pg_catalog.pg_policy
        WHERE polrelid = relation AND (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = relation)
        UNION ALL
        SELECT concat(ev_action, ev_qual), ev_type <> '1' FROM pg_catalog.pg_rewrite WHERE ev_class = relation
        UNION ALL
        SELECT concat(':funcid ', tgfoid, tgqual), true FROM pg_catalog.pg_trigger
        WHERE tgrelid = relation AND tgenabled <> 'D'
        UNION ALL
        SELECT adbin::text, true FROM pg_catalog.pg_attrdef WHERE adrelid = relation
        UNION ALL
        SELECT conbin::text, true FROM pg_catalog.pg_constraint WHERE conrelid = relation
        UNION ALL
        SELECT concat(indexprs, indpred), true FROM pg_catalog.pg_index WHERE indrelid = relation
        UNION ALL
        SELECT ':resulttype ' || atttypid, true FROM pg_catalog.pg_attribute WHERE attrelid = relation
    ) AS attached (tree, needs_write)
    WHERE is_written OR NOT needs_write
    UNION ALL
    SELECT ':funcid ' || function FROM (
        SELECT xmax, oprcode::oid FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL
        SELECT xmax, unnest(ARRAY[aggtransfn, aggfinalfn]) FROM pg_catalog.pg_aggregate WHERE aggfnoid >= 16384::oid
        UNION ALL
        SELECT xmax, castfunc FROM pg_catalog.pg_cast WHERE oid >= 16384
        UNION ALL
        SELECT xmax, evtfoid FROM pg_catalog.pg_event_trigger
    ) AS callers (removed_by, function)
    -- This transaction's age is 0, and its subtransactions are younger.
    WHERE age(removed_by) <= 0
), changed (oid, name, language, body, tree) AS (
    SELECT oid, proname, (SELECT lanname FROM pg_catalog.pg_language WHERE oid = prolang), prosrc,
        concat(proargdefaults, to_jsonb(pg_proc) ->> 'prosqlbody')
    FROM pg_catalog.pg_proc WHERE oid::int8 >= 16384 AND age(xmax) <= 0
    UNION ALL
    SELECT NULL, typname, NULL, NULL, concat(conbin, typdefaultbin, ':resulttype ', typbasetype)
    FROM pg_catalog.pg_type LEFT JOIN pg_catalog.pg_constraint ON contypid = pg_type.oid
    WHERE typtype = 'd' AND pg_type.oid >= 16384 AND least(age(pg_type.xmax), age(pg_constraint.xmax)) <= 0
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, tree FROM unnamed
)
SELECT coalesce(jsonb_agg(jsonb_build_object(
    'oid', oid, 'name', name, 'language', language, 'source', concat_ws(';', body, (
        -- The server cannot write out an expression of a table that is gone, so this lists its calls and types.
        SELECT string_agg(DISTINCT CASE used[1]
            WHEN 'funcid' THEN (
                SELECT format('%I(argument)', proname) FROM pg_catalog.pg_proc
                WHERE oid = used[2]::oid AND (oid >= 16384 OR provolatile = 'v')
            )
            ELSE (SELECT '::' || quote_ident(typname) FROM pg_catalog.pg_type WHERE oid = used[2]::oid AND oid >= 16384)
        END, ';')
        FROM regexp_matches(tree, '(funcid|resulttype) ([0-9]+)', 'g') AS used
    ))
)), '[]')::text
FROM changed
WHERE pg_catalog.txid_current_if_assigned() IS NOT NULL
