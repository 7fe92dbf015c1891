-- Gives the name and parameters of each function whose body is in $1, and the rest of $1 without them. Each row also
-- has the columns of the written tables that hold no text.
SELECT DISTINCT proname::text, coalesce(pg_get_function_arguments(pg_proc.oid), ''), source, ARRAY(
    SELECT lower(attname)
    FROM pg_catalog.pg_locks
    JOIN pg_catalog.pg_attribute ON attrelid = relation
    JOIN pg_catalog.pg_type ON pg_type.oid = atttypid
    WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock' AND attnum > 0
    GROUP BY 1 HAVING bool_and(typcategory IN ('B', 'D', 'N', 'T') OR typname = 'uuid')
)
FROM unnest($1) AS source LEFT JOIN pg_catalog.pg_proc ON pg_proc.oid::int8 >= 16384 AND prosrc = source
