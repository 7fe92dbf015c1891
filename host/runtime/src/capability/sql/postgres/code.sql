-- The start of a query. It gathers the code that a statement may run, as `commented` and, without comments, as `code`.
-- Users' objects start at OID 16384. The parameters:
--   $1  the statement, if it runs code
--   $2  whether it is a DO block
--   $3  the statement, if it may define something
--   $4  $1 without the strings and comments that it does not run
--   $5  a pattern for a call that runs a string
--   $6  a pattern for PL/pgSQL's EXECUTE
--   $7  the result of unlisted.sql
--   $8  whether to count the code of indexes and materialized views, whose settings the server itself undoes
WITH RECURSIVE locks AS (
    SELECT * FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid()
), unlisted AS MATERIALIZED (
    SELECT * FROM jsonb_to_recordset($7::jsonb) AS entry (oid oid, name text, language text, library text, source text)
), plain_write AS MATERIALIZED (
    -- The events are bits, as in tgtype: 4 is INSERT, 8 DELETE, 16 UPDATE and 32 TRUNCATE.
    SELECT lower(substring($1 FROM '(?i)^\s*(?:INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+([\w.]+)')) AS target,
        4 * ($1 ~* '\mINSERT\M')::int + 8 * ($1 ~* '\mDELETE\M')::int + 16 * ($1 ~* '\mUPDATE\M')::int AS events
), written AS (
    -- A plain write sets off only the events that it names, unless a key's action writes to its table again.
    SELECT relation, CASE
        WHEN mode = 'AccessExclusiveLock' THEN 32
        WHEN relation::regclass::text = target AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_constraint JOIN locks AS parent ON parent.relation = confrelid
            WHERE conrelid = locks.relation AND parent.mode = 'RowExclusiveLock' AND events <> 4
                AND confupdtype::text || confdeltype::text ~ '[cnd]'
        ) THEN events
        ELSE 4 + 8 + 16
    END AS events
    FROM locks, plain_write WHERE mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND relation >= 16384
), on_write (source, is_set_off) AS MATERIALIZED (
    -- What the server runs for a table that is written. The rest of it counts if other code writes there too.
    SELECT source, kinds & events <> 0 FROM written, LATERAL (
        SELECT pg_get_triggerdef(oid), tgtype::int FROM pg_catalog.pg_trigger
        WHERE tgrelid = relation AND NOT tgisinternal AND tgenabled <> 'D'
        UNION ALL
        SELECT pg_get_expr(adbin, adrelid), 4 + 16 FROM pg_catalog.pg_attrdef WHERE adrelid = relation
        UNION ALL
        SELECT pg_get_expr(conbin, conrelid), 4 + 16 FROM pg_catalog.pg_constraint WHERE conrelid = relation
        UNION ALL
        SELECT pg_get_expr(part, indrelid), 4 + 16
        FROM pg_catalog.pg_index, LATERAL (VALUES (indexprs), (indpred)) AS parts (part)
        WHERE indrelid = relation AND part IS NOT NULL
        UNION ALL
        SELECT pg_get_expr(partexprs, partrelid), 4 + 16 FROM pg_catalog.pg_partitioned_table
        WHERE partrelid = relation AND partexprs IS NOT NULL
        UNION ALL
        SELECT '::' || atttypid::regtype::text, 4 + 16 FROM pg_catalog.pg_attribute
        WHERE attrelid = relation AND atttypid >= 16384
    ) AS attached (source, kinds)
), attached (source) AS (
    SELECT source FROM on_write WHERE is_set_off
    UNION ALL
    SELECT pg_get_ruledef(oid) FROM written JOIN pg_catalog.pg_rewrite ON ev_class = relation
    WHERE events <> 32 AND ev_type <> '1'
), statement AS MATERIALIZED (
    -- To describe or define a view locks what it reads, and runs none of that.
    SELECT $4 ~* '\m(pg_get_(view|rule)def|pg_(mat)?views|pg_rules|information_schema)\M'
        OR $3 ~* '^\s*CREATE\s+(OR\s+REPLACE\s+)?VIEW\M' AS describes_views,
        -- Code that matches this may use a table without naming it.
        '_to_xml|connectby|ts_rewrite|\mu&"|\mREINDEX\M[^;]*\mINDEX\M|\mANALY[SZ]E\s*(VERBOSE|\([^)]*\))?\s*(;|$)|'
            || $5 || '|' || $6 AS hiding_names
), on_use (name, source) AS MATERIALIZED (
    -- The views and policies that are locked.
    SELECT lower(relname), source FROM locks JOIN pg_catalog.pg_class ON oid = relation, LATERAL (
        SELECT pg_get_ruledef(oid) FROM pg_catalog.pg_rewrite
        WHERE ev_class = relation AND ev_type = '1' AND relkind = 'v'
            AND relation NOT IN (SELECT relation FROM written WHERE events = 32)
        UNION ALL
        SELECT pg_catalog.concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
        FROM pg_catalog.pg_policy WHERE polrelid = relation AND relrowsecurity AND mode <> 'AccessExclusiveLock'
    ) AS used (source)
    WHERE relation >= 16384
), on_maintenance (source, command) AS MATERIALIZED (
    -- What is worked out again for existing rows, with a pattern for the commands that do so.
    SELECT source, '\m(' || command || ')\M' FROM locks, LATERAL (
        SELECT pg_get_expr(conbin, conrelid), 'VALIDATE\s+CONSTRAINT|ALTER\s+(COLUMN\s+)?\S+\s+(SET\s+DATA\s+)?TYPE'
        FROM pg_catalog.pg_constraint WHERE conrelid = relation
        UNION ALL
        SELECT pg_get_indexdef(indexrelid), CASE relation WHEN indrelid THEN 'ANALY[SZ]E' ELSE '\w+' END
        FROM pg_catalog.pg_index
        WHERE $8 AND (indrelid = relation OR indexrelid = relation AND mode = 'AccessExclusiveLock')
        UNION ALL
        SELECT pg_get_ruledef(oid), '(CREATE|REFRESH)\s+MATERIALIZED' FROM pg_catalog.pg_rewrite
        WHERE $8 AND ev_class = relation AND relation IN (SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'm')
    ) AS maintained (source, command)
    WHERE relation >= 16384 AND mode !~ '^(AccessShare|Row)'
), on_definition (source, command) AS MATERIALIZED (
    -- Event triggers, with a pattern for the commands that set each off.
    SELECT evtfoid::regprocedure::text, '\m(' || coalesce(
        replace(array_to_string(evttags, '|'), ' ', '\M[^;]*\m'),
        'CREATE|ALTER|DROP|COMMENT|GRANT|REVOKE|REFRESH|REINDEX|IMPORT|SECURITY\s+LABEL|^SELECT'
    ) || ')\M'
    FROM pg_catalog.pg_event_trigger WHERE evtenabled <> 'D'
), marked (mark, is_domain, source) AS MATERIALIZED (
    -- What runs where code has only this mark: an operator, an aggregate or a type.
    SELECT lower(mark), false, format('%s."%s"(argument, argument)', pronamespace::regnamespace, proname)
    FROM (
        SELECT oprname, oprcode::oid FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL
        SELECT proname, unnest(ARRAY[aggtransfn, aggfinalfn])
        FROM pg_catalog.pg_aggregate JOIN pg_catalog.pg_proc ON oid = aggfnoid WHERE aggfnoid >= 16384::oid
        UNION ALL
        SELECT (SELECT typname FROM pg_catalog.pg_type WHERE oid = greatest(castsource, casttarget)), castfunc
        FROM pg_catalog.pg_cast WHERE oid >= 16384
    ) AS marks (mark, function)
    -- Languages 12 and 13 are compiled, and leave no code to read.
    JOIN pg_catalog.pg_proc ON oid = function AND (prolang > 13 OR provolatile = 'v')
    UNION ALL
    SELECT lower(typname), true, pg_catalog.concat_ws(';', '::' || typbasetype::regtype::text, typdefault, (
        SELECT string_agg(pg_get_constraintdef(oid), ';') FROM pg_catalog.pg_constraint WHERE contypid = pg_type.oid
    ))
    FROM pg_catalog.pg_type WHERE typtype = 'd' AND oid >= 16384
), commented (source, is_body) AS (
    -- The planner expects few rows of an array. It would otherwise clear megabytes for them in every query.
    SELECT $1 COLLATE "C", $2
    UNION ALL
    SELECT source COLLATE "C", true FROM unnest(ARRAY(
        SELECT source COLLATE "C" FROM attached
        UNION SELECT source COLLATE "C" FROM on_use, statement WHERE NOT describes_views
        UNION SELECT source COLLATE "C" FROM unlisted WHERE name IS NULL
        UNION SELECT source COLLATE "C" FROM on_definition WHERE $3 ~* command
    )) AS source
    UNION
    SELECT next COLLATE "C", true FROM commented, LATERAL (
        -- The statement's strings count once some code may execute them. `INTO name (…)` is no call.
        SELECT regexp_replace(CASE
            WHEN source = $1 THEN $4
            WHEN source ~* ($5 || '|' || $6) THEN source || ';' || $1
            ELSE source
        END, '\m(INTO|TABLE|REFERENCES|(ALTER|CREATE|DROP|REPLACE) +(FUNCTION|PROCEDURE|ROUTINE|DOMAIN)( +IF +EXISTS)?)'
            ' +[\w."]+', '', 'gi')
    ) AS searched (calls), unnest(ARRAY(
        -- A body in standard SQL is not kept as text.
        SELECT unnest(ARRAY[
            CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END, pg_get_expr(proargdefaults, 0),
            (
                -- A domain in an argument or a result is checked, though a table's rows have been checked before.
                SELECT string_agg('::' || type::regtype::text, ';')
                FROM unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype) AS type
                WHERE type >= 16384 AND type NOT IN (
                    SELECT reltype FROM pg_catalog.pg_type JOIN pg_catalog.pg_class ON pg_class.oid = typrelid
                    WHERE pg_type.oid = prorettype AND relkind <> 'c'
                )
            )
        ]) COLLATE "C"
        FROM pg_catalog.pg_proc
        WHERE oid::int8 >= 16384 AND proname = ANY (ARRAY(
            -- A dollar sign may be in the name, or may end a quote before it.
            SELECT unnest(ARRAY[name, regexp_replace(name, '.*\$', '')])::name
            FROM (
                SELECT DISTINCT coalesce(called[1], lower(called[2])) FROM regexp_matches(
                    calls, '(?:"([^"]+)"|((?:[\w$]|[^[:ascii:]])+))\s*(?:/\*[^*]*\*/\s*)?\(', 'g'
                ) AS called
            ) AS names (name)
            UNION
            -- EXECUTE may call a function whose name is quoted here, or was given by the statement.
            SELECT quoted[1]::name
            FROM regexp_matches(source || $1, '''(?:\w+\.)?((?:\w|[^[:ascii:]])+)''', 'g') AS quoted
            WHERE is_body AND source ~* $6
        ))
        UNION ALL
        SELECT unlisted.source FROM unlisted, lower(calls) AS text, regexp_replace(lower(name), '\W', '.', 'g') AS word
        WHERE CASE
            WHEN strpos(text, lower(name)) = 0 THEN false
            WHEN language IS NULL THEN text ~ ('(^|\W)' || word || '($|\W)')
            ELSE text ~ ('(^|\W)' || word || '"?\s*[(/'']|\."?' || word || '($|\W)')
        END
        UNION ALL
        SELECT marked.source FROM marked, lower(commented.source) AS text
        WHERE CASE
            WHEN strpos(text, mark) = 0 THEN false
            -- A statement may have a column of that name, so there a domain counts only as a type, below.
            WHEN is_domain AND NOT is_body THEN false
            WHEN mark !~ '^\w+$' THEN true
            ELSE text ~ ('\m' || mark || '\M')
        END
        UNION ALL
        -- A type checks itself if it is a domain, and those in it if it is a row or a range.
        SELECT '::' || part::regtype::text FROM pg_catalog.pg_type, LATERAL (
            SELECT pg_type.oid WHERE typtype = 'd'
            UNION ALL
            SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid
            UNION ALL
            SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid = pg_type.oid
        ) AS parts (part)
        WHERE part >= 16384 AND typname = ANY (ARRAY(
            SELECT DISTINCT coalesce(typed[1], lower(typed[2]))::name FROM regexp_matches(
                calls,
                -- In a cast, a literal, a column's definition or a variable's.
                '(?:::\s*|\mAS\s+(?=[\w".\[\]]+\s*\))|\m(?=[\w"]+\s*'')|\mTYPE\s+'
                    '|(?:\mDECLARE\s|;|\mADD\s|\mCOLUMN\s|\mEXISTS\s'
                    || CASE WHEN calls ~* '\)\s*AS\s*\w*\s*\(' THEN '|[(,]' ELSE '' END
                    || ')\s*(?:--[^\n]*\n\s*)*(?!COLUMN\s|IF\s)\w+\s+(?:CONSTANT\s+)?)'
                    '(?:[\w"]+\.(?![\w"]+%TYPE))?(?:"([^"]+)"|((?:\w|[^[:ascii:]])+))', 'gi'
            ) AS typed
        ))
        UNION ALL
        -- A function of one row may be called as if it were a field.
        SELECT format('"%s"(argument)', proname) FROM pg_catalog.pg_proc
        WHERE pronargs = 1 AND proargtypes[0] >= 16384 AND proname = ANY (ARRAY(
            SELECT DISTINCT coalesce(field[1], lower(field[2]))::name
            FROM regexp_matches(source, '\.(?:"([^"]+)"|((?:\w|[^[:ascii:]])+))(?!\w|\s*\()', 'g') AS field
        )) AND NOT EXISTS (
            SELECT FROM locks JOIN pg_catalog.pg_attribute ON attrelid = relation
            WHERE relation >= 16384 AND attname = proname
        )
        UNION ALL
        SELECT on_write.source FROM on_write, plain_write
        WHERE CASE WHEN is_body AND NOT is_set_off THEN commented.source ~* (
            '\m(INTO|UPDATE|DELETE\s+FROM)\s+(ONLY\s+)?[\w."]*([%'']|\m' || regexp_replace(target, '.*\.', '') || '\M)'
        ) END
        UNION ALL
        -- Beside such a description, only the views that are named count.
        SELECT on_use.source FROM on_use, (
            -- OFFSET has this done once, and not for each view.
            SELECT text, text ~* hiding_names AS hides_names
            FROM statement, lower(CASE commented.source WHEN $1 THEN $4 ELSE commented.source END) AS text
            WHERE describes_views OFFSET 0
        ) AS naming
        WHERE CASE
            WHEN hides_names THEN true
            WHEN strpos(text, name) = 0 THEN name ~ '"'
            -- The server cuts a longer name to 63 bytes.
            ELSE octet_length(name) > 59 OR text ~ ('(^|\W)' || regexp_replace(name, '\W', '.', 'g') || '($|\W)')
        END
        UNION ALL
        SELECT on_maintenance.source FROM on_maintenance WHERE commented.source || $3 ~* command
        UNION ALL
        -- What the server wrote out for the rows above starts like a command, but is not run.
        SELECT on_definition.source FROM on_definition
        WHERE CASE WHEN is_body AND commented.source !~ '^CREATE (CONSTRAINT TRIGGER|TRIGGER|RULE|OR REPLACE) '
            THEN commented.source ~* command
        END
    )) AS found (next)
    WHERE next IS NOT NULL
), code (source, is_body) AS (
    SELECT CASE WHEN is_body AND source ~ '--|/\*'
        THEN regexp_replace(
            -- A block's own quotes hold code, and any others hold text. A comment parts words, as a space does.
            replace(CASE source WHEN $1 THEN regexp_replace(source, '\$\w*\$', ';') ELSE source END, '*/', '*/ '),
            '(\m[Ee]''(?:[^''\\]|\\.|'''')*''|''[^'']*''|\$\w*\$(?:[^$]|\$\d)*\$\w*\$)'
                '|--[^\n]*' || (
                    -- Comments nest, so the pattern must too. Marks in strings can only make it deeper than needed.
                    SELECT repeat('|/\*(?:[^*]|\*+[^*/]', depth) || repeat(')*\*+/', depth) FROM (
                        SELECT least(max(opened - closed) - min(opened - closed) + 1, max(opened), max(closed))
                        FROM (
                            SELECT count(*) FILTER (WHERE mark[1] = '/*') OVER (ORDER BY place),
                                count(*) FILTER (WHERE mark[1] = '*/') OVER (ORDER BY place)
                            FROM regexp_matches(source, '/\*|\*/', 'g') WITH ORDINALITY AS marks (mark, place)
                        ) AS counts (opened, closed)
                    ) AS bounds (bound), CAST(greatest(bound, 1) AS int) AS depth
                ),
            '\1', 'g'
        )
        ELSE source
    END, is_body
    FROM commented
)
