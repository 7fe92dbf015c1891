//! Rewrites a path around the JSONPath library's wrong comparisons.
//!
//! It takes `>` as "neither less nor equal", so that `[1] > [2]`, and denies that two missing values are `<=`. So only
//! its `<` and `==` are used. And it finds nothing at a negative index in an operand, so that becomes a slice.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

/// A comparison inside one with `<=` or `>=` is written twice.
const MAX_BYTES: usize = 64 << 10;

/// What to run for a valid `path`. There is none if it would be too long.
pub(crate) fn corrected(path: &str) -> Option<String> {
    rewrite(&mut path.chars().peekable())
}

/// Reads to the end of the brackets that `chars` is in.
fn rewrite(chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    let (mut done, mut operand, mut pending) = (String::new(), String::new(), None);
    loop {
        match chars.next() {
            Some(quote @ ('"' | '\'')) => {
                operand.push(quote);
                while let Some(c) = chars.next_if(|&c| c != quote) {
                    operand.push(c);
                    operand.extend(chars.next_if(|_| c == '\\'));
                }
                operand.extend(chars.next());
            }
            Some(open @ ('(' | '[')) => operand += &brackets(&operand, open, &rewrite(chars)?),
            Some(sign @ ('<' | '>' | '=' | '!')) if sign != '!' || chars.peek() == Some(&'=') => {
                pending = Some((take(&mut operand), sign, chars.next_if_eq(&'=').is_some()));
            }
            end @ (None | Some('?' | '&' | '|' | ',' | ')' | ']')) => {
                let last = take(&mut operand);
                done += &match pending.take() {
                    Some((first, sign, has_equals)) => comparison(&first, sign, has_equals, &last),
                    None => last,
                };
                done.extend(end);
                if matches!(end, None | Some(')' | ']')) {
                    return (done.len() <= MAX_BYTES).then_some(done);
                }
            }
            Some(c) => operand.push(c),
        }
    }
}

/// `inner` ends with the closing bracket.
fn brackets(before: &str, open: char, inner: &str) -> String {
    let content = inner.strip_suffix([')', ']']).unwrap_or(inner);
    match (open, content.trim_ascii().parse::<i64>()) {
        ('[', Ok(-1)) => "[-1:]".into(),
        ('[', Ok(index @ ..0)) => format!("[{index}:{}]", index + 1),
        ('(', _) if before.ends_with("length") => format!("({})", as_value(content)),
        _ => format!("{open}{inner}"),
    }
}

fn comparison(left: &str, sign: char, has_equals: bool, right: &str) -> String {
    let (left, right) = if sign == '>' { (as_value(right), as_value(left)) } else { (as_value(left), as_value(right)) };
    match sign {
        '=' | '!' => format!("{left}{sign}={right}"),
        _ if has_equals => format!("({left}<{right}||{left}=={right})"),
        _ => format!("{left}<{right}"),
    }
}

/// A query with a slice gives a list of matches, and no value.
fn as_value(operand: &str) -> String {
    let operand = operand.trim_ascii();
    if operand.starts_with(['@', '$']) && operand.contains(':') { format!("value({operand})") } else { operand.into() }
}
