-- The names of the columns that hold no text, or only an identifier, in each table that the transaction has used.
-- An event trigger is told of each object by a quoted name.
SELECT '{object_identity}' || ARRAY(
    SELECT lower(attname)
    FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type ON pg_type.oid = atttypid
    WHERE attnum > 0 AND attrelid = ANY (ARRAY(SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid()))
    GROUP BY 1
    HAVING bool_and(
        typcategory IN ('B', 'D', 'N', 'T')
        OR coalesce(nullif(typbasetype, 0), atttypid) IN ('name'::regtype, 'uuid'::regtype)
    )
)
