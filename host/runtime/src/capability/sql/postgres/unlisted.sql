-- Follows changed.sql or caught.sql. It gives, as JSON, code that code.sql would not find by itself: their `entries`,
-- and what is attached to the tables and views in `used`. An entry with a name counts only where other code names it.
--
-- To write out an expression, the server must lock its table, which may be gone or busy. So this only lists the
-- functions and types in its tree.
--
-- The events are bits, as in code.sql, and 64 is a command that works existing rows out again. Null means any use.
, attached (tree) AS (
    SELECT DISTINCT tree FROM used, LATERAL (
        SELECT pg_catalog.concat(polqual, polwithcheck), NULL::int FROM pg_catalog.pg_policy
        WHERE polrelid = relation AND (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = relation)
        UNION ALL
        SELECT pg_catalog.concat(ev_action, ev_qual),
            CASE WHEN ev_type <> '1' THEN 4 + 8 + 16 WHEN relkind = 'm' THEN 64 END
        FROM pg_catalog.pg_rewrite JOIN pg_catalog.pg_class ON pg_class.oid = ev_class WHERE ev_class = relation
        UNION ALL
        SELECT pg_catalog.concat(':funcid ', tgfoid, tgqual), tgtype & (4 + 8 + 16 + 32) FROM pg_catalog.pg_trigger
        WHERE tgrelid = relation AND tgenabled <> 'D' AND NOT tgisinternal
        UNION ALL
        SELECT adbin::text, 4 + 16 FROM pg_catalog.pg_attrdef WHERE adrelid = relation
        UNION ALL
        SELECT conbin::text, 4 + 16 + 64 FROM pg_catalog.pg_constraint WHERE conrelid = relation
        UNION ALL
        SELECT pg_catalog.concat(indexprs, indpred), 4 + 16 + 32 + 64 FROM pg_catalog.pg_index WHERE indrelid = relation
        UNION ALL
        SELECT partexprs::text, 4 + 16 FROM pg_catalog.pg_partitioned_table WHERE partrelid = relation
        UNION ALL
        SELECT ':resulttype ' || atttypid::text, 4 + 16 FROM pg_catalog.pg_attribute
        WHERE attrelid = relation AND atttypid >= 16384
    ) AS attached (tree, kinds)
    WHERE kinds IS NULL OR kinds & events <> 0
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
