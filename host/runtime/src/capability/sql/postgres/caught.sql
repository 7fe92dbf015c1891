-- Code that catches an error rolls back, which frees the locks that show what it used. This goes by names in their
-- place, and leads into unlisted.sql. $1 is the code in lower case, $2 is whether it may compute a name, and $3 is the
-- last result. The events are bits, as in unlisted.sql.
WITH RECURSIVE writes (targets, events) AS MATERIALIZED (
    SELECT string_agg(found[1], ' '), events
    FROM regexp_replace(
        -- A RAISE's message is no command. Other strings are matched whole, since they may hold that word.
        regexp_replace($1, '(\me''(?:[^''\\]|\\.)*''|''[^'']*'')|\mraise\s+\w*\s*(?:''[^'';\\]*'')+', '\1', 'g'),
        -- UPDATE writes nothing in a row lock, a key, a trigger's definition or a grant.
        '\m(?:on|for|or|before|after|of|grant|revoke)\s+update\M', '', 'g'
    ) AS text,
    (VALUES ('\M\s*(?:only\M\s*\(?\s*)?((?:"[^"]*"|\s*\.\s*|[^\s;("])*)', '(?:^|[;''$]|\m(?:begin|then|else|loop))\s*'))
        AS patterns (target, start),
    LATERAL (
        VALUES ('\m(?:insert\s+into|copy)' || target, CASE WHEN text ~ '\mdo\s+update\M' THEN 4 + 16 ELSE 4 END),
            ('\mdelete\s+from' || target, 8), ('\mupdate' || target, 16), ('\mmerge\s+into' || target, 4 + 8 + 16),
            (start || 'truncate\M([^;]*)', 32), (start || '(?:reindex|cluster|refresh|analy[sz]e)\M([^;]*)', 64),
            ('\malter\s+table\M([^;]*)', 64)
    ) AS commands (command, events), regexp_matches(text, command, 'g') AS found
    GROUP BY events
), copies (sources) AS MATERIALIZED (
    -- These give a table's code another name, so any write may reach it.
    SELECT string_agg(command, ';') FROM regexp_split_to_table($1, ';') AS command
    WHERE command ~ '\m(create|alter)\M.*([(,]\s*like|\m(inherits?|partition(?!\s+by\M)|rename\s+to|view))\M'
), used (relation, events) AS (
    SELECT oid, (
        SELECT coalesce(bit_or(events), 0) FROM writes, copies
        WHERE CASE WHEN $2 THEN true ELSE targets ~ word OR sources ~ word END
    )
    FROM pg_catalog.pg_class, lower(relname) AS name, format(
        -- The server cuts a longer name to 63 bytes.
        '(^|\W)%s%s', regexp_replace(name, '\W', '\\W+', 'g'), CASE WHEN octet_length(name) < 60 THEN '($|\W)' END
    ) AS word
    WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm')
        AND CASE WHEN $2 THEN true WHEN strpos($1, split_part(name, '"', 1)) > 0 THEN $1 ~ word END
    UNION
    SELECT next, next_events FROM used, LATERAL (
        -- An UPDATE may move a row to another partition.
        SELECT inhrelid, CASE WHEN events & 16 > 0 THEN events | (4 + 8) ELSE events END
        FROM pg_catalog.pg_inherits WHERE inhparent = relation
        UNION ALL
        -- An INSERT alone sets off no key's action.
        SELECT conrelid, events & 32
            | CASE WHEN events & 8 = 0 THEN 0 WHEN confdeltype = 'c' THEN 8 WHEN confdeltype ~ '[nd]' THEN 16 ELSE 0 END
            | CASE WHEN confupdtype ~ '[cnd]' THEN events & 16 ELSE 0 END
        FROM pg_catalog.pg_depend JOIN pg_catalog.pg_constraint ON oid = objid
        WHERE events > 4 AND (refclassid, refobjid) = ('pg_catalog.pg_class'::regclass, relation)
            AND confrelid = relation
        UNION ALL
        SELECT refobjid, next_events FROM (
            SELECT tableoid, oid, CASE WHEN ev_type = '1' OR events = 0 THEN events ELSE 4 + 8 + 16 END
            FROM pg_catalog.pg_rewrite WHERE ev_class = relation
            UNION ALL
            SELECT tableoid, oid, 0 FROM pg_catalog.pg_policy WHERE polrelid = relation
        ) AS queries (classid, objid, next_events) JOIN pg_catalog.pg_depend USING (classid, objid)
        WHERE refclassid = 'pg_catalog.pg_class'::regclass
    ) AS reached (next, next_events)
), entries (entry, tree) AS (
    SELECT value, NULL FROM jsonb_array_elements($3::jsonb)
)
