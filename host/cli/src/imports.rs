//! What a component's imports let it reach, once that is granted.

/// Each key of `[component.*]` that grants something, what it grants, and the imports that reach it.
const GRANTS: &[(&str, &str, &[&str])] = &[
    ("env", "environment variables", &["wasi:cli/environment", "wasi:config/"]),
    ("mounts", "files", &["wasi:filesystem/"]),
    ("http", "HTTP requests", &["wasi:http/outgoing-handler"]),
    ("databases", "SQL queries", &["toolcell:tool/sql"]),
    ("state", "values kept between calls", &["toolcell:tool/state"]),
    ("calls", "other tools", &["toolcell:tool/calls", "toolcell:tool/parallel"]),
];

/// The key of each grant that `imports` could use, and what it grants.
pub(crate) fn usable_grants(imports: &[String]) -> Vec<(&'static str, &'static str)> {
    let is_imported = |prefix: &&str| imports.iter().any(|import| import.starts_with(prefix));
    GRANTS
        .iter()
        .filter(|(.., prefixes)| prefixes.iter().any(is_imported))
        .map(|(key, what, _)| (*key, *what))
        .collect()
}
