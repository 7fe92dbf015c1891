-- Opened before a statement and fetched after it, so that it reads the catalogue as it was. It finds the code that the
-- statement may have run and then changed or dropped, and leads into unlisted.sql.
--
-- A row's xmax is the transaction that removed it. This one's age is 0, and that of its subtransactions is less, as is
-- that of later ones elsewhere, whose changes do no harm here.
DECLARE toolcell_changed NO SCROLL CURSOR FOR
WITH used (relation, events) AS (
    SELECT relation, CASE WHEN bool_or(mode = 'RowExclusiveLock') THEN 4 + 8 + 16 + 32 ELSE 0 END
    FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384
    GROUP BY relation HAVING bool_or(mode ~ '^(AccessExclusive|ShareRow)') AND bool_or(mode ~ '^(AccessShare|Row)')
), entries (entry, tree) AS (
    SELECT jsonb_build_object(
        'oid', oid, 'name', proname, 'source', prosrc,
        'language', (SELECT lanname FROM pg_catalog.pg_language WHERE oid = prolang),
        'library', CASE WHEN provolatile = 'v' OR prorettype = 'void'::regtype THEN probin END
    ), pg_catalog.concat(proargdefaults, to_jsonb(pg_proc) ->> 'prosqlbody')
    FROM pg_catalog.pg_proc WHERE oid::int8 >= 16384 AND age(xmax) <= 0
    UNION ALL
    SELECT jsonb_build_object('name', typname), pg_catalog.concat(conbin, typdefaultbin, ':resulttype ', typbasetype)
    FROM pg_catalog.pg_type LEFT JOIN pg_catalog.pg_constraint ON contypid = pg_type.oid
    WHERE typtype = 'd' AND pg_type.oid >= 16384 AND least(age(pg_type.xmax), age(pg_constraint.xmax)) <= 0
    UNION ALL
    SELECT '{}', ':funcid ' || function::text FROM (
        SELECT xmax, oprcode::oid FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL
        SELECT xmax, unnest(ARRAY[aggtransfn, aggfinalfn]) FROM pg_catalog.pg_aggregate WHERE aggfnoid >= 16384::oid
        UNION ALL
        SELECT xmax, castfunc FROM pg_catalog.pg_cast WHERE oid >= 16384
        UNION ALL
        SELECT xmax, evtfoid FROM pg_catalog.pg_event_trigger
    ) AS callers (removed_by, function)
    WHERE age(removed_by) <= 0
)
