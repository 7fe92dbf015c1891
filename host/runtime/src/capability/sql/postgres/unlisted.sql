-- Follows changed.sql or caught.sql. It gives, as JSON, code that code.sql would not find by itself: their `entries`,
-- and what is attached to the tables and views in `used`. An entry with a name counts only where other code names it.
--
-- To write out an expression, the server must lock its table, which may be gone or busy. So this only lists the
-- functions and types in its tree.
, attached (tree) AS (
    SELECT DISTINCT tree FROM used, LATERAL (
        SELECT pg_catalog.concat(polqual, polwithcheck), false FROM pg_catalog.pg_policy
        WHERE polrelid = relation AND (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = relation)
        UNION ALL
        SELECT pg_catalog.concat(ev_action, ev_qual),
            ev_type <> '1' OR (SELECT relkind = 'm' FROM pg_catalog.pg_class WHERE oid = relation)
        FROM pg_catalog.pg_rewrite WHERE ev_class = relation
        UNION ALL
        SELECT pg_catalog.concat(':funcid ', tgfoid, tgqual), true FROM pg_catalog.pg_trigger
        WHERE tgrelid = relation AND tgenabled <> 'D' AND NOT tgisinternal
        UNION ALL
        SELECT adbin::text, true FROM pg_catalog.pg_attrdef WHERE adrelid = relation
        UNION ALL
        SELECT conbin::text, true FROM pg_catalog.pg_constraint WHERE conrelid = relation
        UNION ALL
        SELECT pg_catalog.concat(indexprs, indpred), true FROM pg_catalog.pg_index WHERE indrelid = relation
        UNION ALL
        SELECT partexprs::text, true FROM pg_catalog.pg_partitioned_table WHERE partrelid = relation
        UNION ALL
        SELECT ':resulttype ' || atttypid::text, true FROM pg_catalog.pg_attribute
        WHERE attrelid = relation AND atttypid >= 16384
    ) AS attached (tree, needs_write)
    WHERE is_written OR NOT needs_write
)
SELECT coalesce(jsonb_agg(DISTINCT entry || jsonb_build_object('source', source)), '[]')::text
FROM (TABLE entries UNION ALL SELECT '{}', tree FROM attached) AS found, LATERAL (
    SELECT pg_catalog.concat_ws(';', entry ->> 'source', string_agg(DISTINCT CASE part[1]
        WHEN 'funcid' THEN (
            SELECT format('%I(argument)', proname) FROM pg_catalog.pg_proc
            WHERE oid = part[2]::oid AND (oid >= 16384 OR provolatile = 'v')
        )
        ELSE (SELECT '::' || quote_ident(typname) FROM pg_catalog.pg_type WHERE oid = part[2]::oid AND oid >= 16384)
    END, ';'))
    FROM regexp_matches(tree, '(funcid|resulttype) ([0-9]+)', 'g') AS part
) AS listed (source)
