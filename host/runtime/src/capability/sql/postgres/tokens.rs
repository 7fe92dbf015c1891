//! Splits SQL as PostgreSQL's scanner does, as far as is needed to tell code from comments and strings.

use std::iter::from_fn;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword, or a name without its quotes.
    Word(&'a str),
    /// `$1` and so on.
    Parameter(usize),
    /// A string of any kind.
    Text,
    Open,
    Close,
    Other,
}

impl Token<'_> {
    pub(super) fn is_one_of(self, words: &[&str]) -> bool {
        matches!(self, Self::Word(word) if words.iter().any(|known| known.eq_ignore_ascii_case(word)))
    }
}

/// Each token and where it is. Comments, spaces and semicolons are left out.
pub(super) fn tokens(sql: &str) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    tokens_and_semicolons(sql).filter(|(_, range)| &sql[range.clone()] != ";")
}

pub(super) fn tokens_and_semicolons(sql: &str) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let mut end = 0;
    from_fn(move || {
        while end < sql.len() {
            let start = end;
            let (token, length) = first_token(&sql[start..]);
            end += length;
            if let Some(token) = token {
                return Some((token, start..end));
            }
        }
        None
    })
}

fn first_token(sql: &str) -> (Option<Token<'_>>, usize) {
    let run = |from: usize, is_part: fn(u8) -> bool| from + sql.bytes().skip(from).take_while(|b| is_part(*b)).count();
    let through = |from: usize, end: &str| sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len());
    match sql.as_bytes() {
        [b'\t'..=b'\r' | b' ', ..] => (None, 1),
        [b'-', b'-', ..] => (None, run(2, |byte| byte != b'\n' && byte != b'\r')),
        [b'/', b'*', ..] => (None, comment_length(sql.as_bytes())),
        [b'(', ..] => (Some(Token::Open), 1),
        [b')', ..] => (Some(Token::Close), 1),
        [b'\'', ..] => (Some(Token::Text), string_length(sql.as_bytes(), 1)),
        [b'e' | b'E', b'\'', ..] => (Some(Token::Text), string_length(sql.as_bytes(), 2)),
        [b'"', ..] => {
            let length = through(1, "\"");
            (Some(Token::Word(sql[..length].trim_matches('"'))), length)
        }
        [b'$', b'0'..=b'9', ..] => {
            let length = run(1, |byte| byte.is_ascii_digit());
            (Some(sql[1..length].parse().map_or(Token::Other, Token::Parameter)), length)
        }
        [b'$', ..] => match sql.get(..=run(1, is_letter)) {
            Some(tag) if tag.len() > 1 && tag.ends_with('$') => (Some(Token::Text), through(tag.len(), tag)),
            _ => (Some(Token::Other), 1),
        },
        [first, ..] if is_letter(*first) => {
            let length = run(1, |byte| is_letter(byte) || byte == b'$');
            (Some(Token::Word(&sql[..length])), length)
        }
        _ => (Some(Token::Other), 1),
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Comments nest.
fn comment_length(sql: &[u8]) -> usize {
    let (mut depth, mut rest) = (1_usize, &sql[2..]);
    while depth > 0 {
        (depth, rest) = match rest {
            [b'/', b'*', rest @ ..] => (depth + 1, rest),
            [b'*', b'/', rest @ ..] => (depth - 1, rest),
            [_, rest @ ..] => (depth, rest),
            [] => break,
        };
    }
    sql.len() - rest.len()
}

/// A backslash escapes only in a string that opens with `E'`.
fn string_length(sql: &[u8], opening: usize) -> usize {
    let mut rest = &sql[opening..];
    loop {
        rest = match rest {
            [b'\\', _, rest @ ..] if opening == 2 => rest,
            [b'\'', b'\'', rest @ ..] => rest,
            [b'\'', rest @ ..] => return sql.len() - rest.len(),
            [_, rest @ ..] => rest,
            [] => return sql.len(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_split_without_a_panic() {
        const PIECES: [&str; 14] = ["$", "1", "é", "e", "'", "\"", "\\", "/", "*", "-", "\n", "(", "$$", " "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let sql: String = (0..8).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            assert!(tokens(&sql).all(|(_, range)| sql.get(range).is_some_and(|text| !text.is_empty())), "{sql}");
        }
    }
}
