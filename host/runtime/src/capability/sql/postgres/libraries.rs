//! What is known of the compiled libraries that add functions and languages to a server. Their code cannot be read, and
//! no reset reaches their memory.

use std::sync::LazyLock;

/// These keep nothing from one query for the next.
#[rustfmt::skip]
const KEEP_NOTHING: &[&str] = &[
    "_int", "amcheck", "autoinc", "bloom", "btree_gin", "btree_gist", "citext", "cube", "dict_int", "dict_xsyn",
    "earthdistance", "file_fdw", "fuzzystrmatch", "hstore", "insert_username", "lo", "ltree", "moddatetime",
    "pageinspect", "pg_buffercache", "pg_freespacemap", "pg_prewarm", "pg_stat_statements", "pg_trgm", "pg_visibility",
    "pgaudit", "pgcrypto", "pgrowlocks", "pgstattuple", "pgxml", "postgis-3", "refint", "seg", "sslinfo", "tablefunc",
    "tcn", "tsm_system_rows", "tsm_system_time", "unaccent", "uuid-ossp", "vector",
];
/// `leftovers.sql` finds the calls to these that are meant for a later query, if there are any.
const CHECKED: &[&str] = &["dblink", "isn", "postgres_fdw"];

/// Matches the path of a library that keeps nothing.
pub(super) static STATELESS: LazyLock<String> = LazyLock::new(|| path_pattern(KEEP_NOTHING));
/// Matches the path of a library whose functions may be called.
pub(super) static KNOWN: LazyLock<String> = LazyLock::new(|| path_pattern(&[KEEP_NOTHING, CHECKED].concat()));

fn path_pattern(names: &[&str]) -> String {
    format!("(^|/)({})$", names.join("|"))
}
