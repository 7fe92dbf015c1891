//! What only a statement's text can tell. SQLite's authorizer says all the rest.

/// What kind of statement it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verb {
    /// Also `REPLACE`.
    Insert,
    Update,
    Delete,
    /// `CREATE` or `ALTER`.
    Define,
    Drop,
    /// `ANALYZE` or `REINDEX`.
    Maintain,
    Vacuum,
    Pragma,
    Other,
}

impl Verb {
    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Vacuum | Self::Pragma | Self::Other)
    }

    fn of(word: &str) -> Option<Self> {
        Some(match word.to_ascii_uppercase().as_str() {
            "INSERT" | "REPLACE" => Self::Insert,
            "UPDATE" => Self::Update,
            "DELETE" => Self::Delete,
            "CREATE" | "ALTER" => Self::Define,
            "DROP" => Self::Drop,
            "ANALYZE" | "REINDEX" => Self::Maintain,
            "VACUUM" => Self::Vacuum,
            "PRAGMA" => Self::Pragma,
            "SELECT" | "VALUES" | "EXPLAIN" => Self::Other,
            _ => return None,
        })
    }
}

pub(super) struct Text<'a> {
    pub(super) sql: &'a str,
    pub(super) verb: Verb,
}

impl<'a> Text<'a> {
    pub(super) fn new(sql: &'a str) -> Self {
        // The statements of a `WITH` clause are in parentheses.
        let mut depth = 0_i64;
        let mut outermost = tokens(sql).filter(|token| {
            depth += i64::from(*token == "(") - i64::from(*token == ")");
            depth == 0
        });
        // Their names may be words such as `replace`.
        let mut in_clause = false;
        let verb = outermost.find_map(|token| {
            in_clause = token.eq_ignore_ascii_case("WITH") || token == "," || (in_clause && token != ")");
            Verb::of(token).filter(|_| !in_clause)
        });
        Self { sql, verb: verb.unwrap_or(Verb::Other) }
    }

    /// Whether it has this word or sign, outside comments.
    pub(super) fn has(&self, word: &str) -> bool {
        tokens(self.sql).any(|token| token.eq_ignore_ascii_case(word))
    }

    /// Whether it has this name, in any kind of quotes or none.
    pub(super) fn names(&self, name: &str) -> bool {
        tokens(self.sql).any(|token| is_name(token, name))
    }

    /// The statement with each `"name"` in backticks, which SQLite never takes for a string. `None` if it has none.
    pub(super) fn with_strict_names(&self) -> Option<String> {
        let strict = |token: &str| match token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(name) => format!("`{}`", name.replace("\"\"", "\"").replace('`', "``")),
            None => token.to_owned(),
        };
        tokens(self.sql).any(|token| token.starts_with('"')).then(|| tokens(self.sql).map(strict).collect())
    }
}

/// Whether `sql` calls `changes()` before any write. Only an earlier statement of a trigger's body counts as one.
pub(super) fn counts_before_writing(sql: &str) -> bool {
    let is_blank = |token: &&str| token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*");
    let (mut previous, mut is_writing, mut has_written) = ("", false, false);
    let mut tokens = tokens(sql).filter(|token| !is_blank(token)).peekable();
    while let Some(token) = tokens.next() {
        // A table of that name is followed by its columns.
        let starts_arguments =
            |next: &&str| [")", "*", "ALL", "DISTINCT"].iter().any(|it| it.eq_ignore_ascii_case(next));
        if token == "(" && is_name(previous, "changes") && tokens.peek().is_some_and(starts_arguments) {
            return !has_written;
        }
        if previous == ";" || previous.eq_ignore_ascii_case("BEGIN") {
            has_written |= is_writing;
            is_writing = Verb::of(token).is_some_and(Verb::writes);
        }
        previous = token;
    }
    false
}

fn is_name(token: &str, name: &str) -> bool {
    token.trim_matches(['"', '`', '[', ']', '\'']).eq_ignore_ascii_case(name)
}

/// Splits `sql` into words, quoted text, comments and single characters.
fn tokens(mut sql: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !c.is_ascii();
    std::iter::from_fn(move || {
        let through = |from: usize, end: &str| sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len());
        let length = match sql.chars().next()? {
            quote @ ('\'' | '"' | '`') => {
                let mut length = through(1, &sql[..1]);
                while sql[length..].starts_with(quote) {
                    length = through(length + 1, &sql[..1]);
                }
                length
            }
            '[' => through(1, "]"),
            '-' if sql.starts_with("--") => through(2, "\n"),
            '/' if sql.starts_with("/*") => through(2, "*/"),
            first if is_word(first) && first != '\u{feff}' => sql.find(|c| !is_word(c)).unwrap_or(sql.len()),
            other => other.len_utf8(),
        };
        let token;
        (token, sql) = sql.split_at(length);
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verb_is_found_past_comments_and_with_clauses() {
        for (sql, verb) in [
            ("\u{feff}delete from t", Verb::Delete),
            ("/* DELETE */ -- UPDATE\n; REPLACE INTO t VALUES (1)", Verb::Insert),
            ("WITH \"delete\"(a) AS (SELECT ')') INSERT INTO t SELECT 1 ON CONFLICT DO UPDATE SET a = 1", Verb::Insert),
            ("EXPLAIN DELETE FROM t", Verb::Other),
            ("'é", Verb::Other),
        ] {
            assert_eq!(Text::new(sql).verb, verb, "{sql}");
        }
    }

    #[test]
    fn only_names_change_their_quotes() {
        let strict = Text::new(r#"SELECT "a""`b", '"c"', ["d"] -- "e""#).with_strict_names();
        assert_eq!(strict.as_deref(), Some(r#"SELECT `a"``b`, '"c"', ["d"] -- "e""#));
    }
}
