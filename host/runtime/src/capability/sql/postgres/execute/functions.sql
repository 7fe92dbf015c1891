-- Gives each source in $1, with the name and parameters of any function whose body it is.
SELECT DISTINCT proname::text, coalesce(pg_get_function_arguments(oid), ''), source
FROM unnest($1) AS source LEFT JOIN pg_catalog.pg_proc ON oid >= 16384 AND prosrc = source
