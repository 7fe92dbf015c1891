-- Code that catches an error rolls back, which frees the locks that show what it used. This goes by names in their
-- place, and leads into unlisted.sql. $1 is the code in lower case, $2 is whether it may compute a name, and $3 is the
-- last result.
WITH RECURSIVE writes AS MATERIALIZED (
    -- The names that are written to, or null if that may be any.
    SELECT CASE
        WHEN $1 ~ '\m(truncate|reindex|cluster|refresh|analy[sz]e|validate\s+constraint)\M' THEN NULL
        WHEN $2 AND count(*) > 0 THEN NULL
        ELSE coalesce(string_agg(found[2], ' '), '')
    END AS targets, $1 ~ '\mtruncate\M' OR bool_or(found[1] !~ '^(insert|copy)') AS may_cascade
    FROM regexp_matches(
        regexp_replace($1, '\m(on|for|or|before|after|of|grant|revoke)\s+update\M', '', 'g'),
        '\m(insert\s+into|merge\s+into|update|delete\s+from|copy)\M\s*(?:only\s+)?((?:"[^"]*"|\s*\.\s*|[^\s;("])*)', 'g'
    ) AS found
), used (relation, is_written) AS (
    SELECT oid, CASE targets WHEN '' THEN false ELSE coalesce(targets ~ word, true) END
    FROM pg_catalog.pg_class, writes, lower(relname) AS name, format(
        -- The server cuts a longer name to 63 bytes.
        '(^|\W)%s%s', regexp_replace(name, '\W', '\\W+', 'g'), CASE WHEN octet_length(name) < 60 THEN '($|\W)' END
    ) AS word
    WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm')
        AND CASE WHEN $2 THEN true WHEN strpos($1, split_part(name, '"', 1)) > 0 THEN $1 ~ word END
    UNION
    SELECT next, is_next_written FROM used, writes, LATERAL (
        SELECT inhrelid, is_written FROM pg_catalog.pg_inherits WHERE inhparent = relation
        UNION ALL
        SELECT conrelid, true FROM pg_catalog.pg_depend JOIN pg_catalog.pg_constraint ON oid = objid
        WHERE is_written AND may_cascade AND (refclassid, refobjid) = ('pg_catalog.pg_class'::regclass, relation)
            AND confrelid = relation AND (targets IS NULL OR confupdtype::text || confdeltype::text ~ '[cnd]')
        UNION ALL
        SELECT refobjid, is_next_written FROM (
            SELECT tableoid, oid, is_written FROM pg_catalog.pg_rewrite WHERE ev_class = relation
            UNION ALL
            SELECT tableoid, oid, false FROM pg_catalog.pg_policy WHERE polrelid = relation
        ) AS queries (classid, objid, is_next_written) JOIN pg_catalog.pg_depend USING (classid, objid)
        WHERE refclassid = 'pg_catalog.pg_class'::regclass
    ) AS reached (next, is_next_written)
), entries (entry, tree) AS (
    SELECT value, NULL FROM jsonb_array_elements($3::jsonb)
)
