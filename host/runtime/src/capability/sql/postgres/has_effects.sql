-- Whether the rest of a query that was cut short may still do something: it has written, or it calls a volatile
-- function, itself or through a view. $1 is the query. Users' objects start at OID 16384.
SELECT pg_catalog.txid_current_if_assigned() IS NOT NULL OR EXISTS (
    SELECT
    FROM pg_catalog.pg_proc
    WHERE provolatile = 'v' AND proname = ANY (ARRAY(
        SELECT DISTINCT coalesce(called[1], lower(called[2]))::name
        FROM (
            SELECT $1
            UNION ALL
            SELECT pg_get_viewdef(relation) FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384
        ) AS code (source), regexp_matches(source, '(?:"([^"]+)"|(\w+))\s*\(', 'g') AS called
    ))
)
