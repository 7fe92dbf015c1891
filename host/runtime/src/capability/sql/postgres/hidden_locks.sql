-- Code that catches an error rolls back, which frees the locks that show what it used. This gives, as JSON, the locks
-- that it may have held, with those in $3. $1 is all the code in lower case, and $2 matches a call that runs a string.
WITH RECURSIVE used (relation) AS (
    SELECT oid FROM pg_catalog.pg_class, lower(relname) AS name
    WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm') AND CASE
        WHEN (SELECT $1 ~ ('\mexecute\M(?!\s+function\M)|_to_xml|connectby|ts_rewrite|\mu&"|' || $2)) THEN true
        WHEN strpos($1, name) = 0 THEN name ~ '"'
        -- The server cuts a longer name to 63 bytes.
        ELSE octet_length(name) > 59 OR $1 ~ ('(^|\W)' || regexp_replace(name, '\W', '.', 'g') || '($|\W)')
    END
    UNION
    SELECT child FROM used JOIN (
        SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
        UNION ALL
        SELECT confrelid, conrelid FROM pg_catalog.pg_constraint
        WHERE concat(confupdtype, confdeltype) ~ '[cnd]' OR (SELECT $1 ~ '\mcascade\M')
        UNION ALL
        SELECT indrelid, indexrelid FROM pg_catalog.pg_index WHERE indexprs IS NOT NULL OR indpred IS NOT NULL
    ) AS links (parent, child) ON parent = relation
), modes AS MATERIALIZED (
    SELECT mode FROM (
        VALUES ('AccessShareLock', '\w+'), ('RowExclusiveLock', 'insert|update|delete|merge|copy'),
            ('AccessExclusiveLock', 'truncate|alter|reindex|cluster|refresh|analy[sz]e')
    ) AS modes (mode, command)
    WHERE $1 ~ ('\m(' || command || ')\M')
), hidden AS (
    SELECT pg_backend_pid() AS pid, relation, mode FROM used JOIN pg_catalog.pg_class ON oid = relation, modes
    -- That lock would mean that a view is being defined, and not run.
    WHERE NOT (relkind = 'v' AND mode = 'AccessExclusiveLock')
    UNION
    SELECT * FROM jsonb_to_recordset($3::jsonb) AS earlier (pid int, relation oid, mode text)
)
SELECT coalesce(jsonb_agg(hidden ORDER BY relation, mode), '[]')::text FROM hidden
