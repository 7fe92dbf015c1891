//! Making outside text fit for a message, a log or a terminal.

use std::borrow::Cow;
use std::io;

use serde::Serialize;
use serde_json::Value;

const BOM: char = '\u{feff}';

/// `text` cut to at most `max_chars` characters, the last of them an ellipsis if anything was cut.
pub fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(start, _)| start).skip(max_chars.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// `text` with everything escaped that could steer a terminal. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| steers_terminal(c) && !matches!(c, '\n' | '\t'))
}

/// Like [`printable`], but it stays on one line, so it cannot forge the next. It also shows Unicode's tag characters,
/// which spell text that a model reads and a terminal does not draw.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |c| steers_terminal(c) || matches!(c, '\u{e0000}'..='\u{e007f}'))
}

fn steers_terminal(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders_text
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// All of a file or a stream, as UTF-8 without a byte order mark.
pub fn read_text(reader: impl io::Read) -> io::Result<String> {
    match io::read_to_string(reader) {
        Ok(text) if text.starts_with(BOM) => Ok(without_bom(&text).to_owned()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(io::Error::other("it is not UTF-8; save it as that"))
        }
        other => other,
    }
}

/// `text` without the byte order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// A few words that identify `value` in a message, however large it is.
pub fn brief(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) => Value::from(shorten(text, 60)).to_string(),
        scalar => scalar.to_string(),
    }
}

/// `a`, `a or b`, `a, b or c`. Past twenty items, it counts the rest.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, conjunction: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(20).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        None => String::new(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = shorten(word, 100).to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// A size as the config file writes it, such as `256MiB`.
pub fn size(bytes: u64) -> String {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|(_, unit)| bytes > 0 && bytes.is_multiple_of(*unit)) {
        Some((name, unit)) => format!("{}{name}", bytes / unit),
        None => format!("{bytes} bytes"),
    }
}

/// The length of `value` as compact JSON, found without building the text.
pub fn json_len(value: &impl Serialize) -> u64 {
    struct Counter(u64);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(u64::MAX, |()| counter.0)
}

/// About how much memory `json` takes once it is parsed, which can be 80 times its length. The text of strings counts
/// too, since repair may read one as JSON.
pub fn parsed_size(json: &[u8]) -> usize {
    let cost = |byte: &u8| match byte {
        b'{' => 400,
        b'[' => 300,
        b',' | b':' => 100,
        _ => 1,
    };
    json.iter().map(cost).fold(0, usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("éééé", 4), "éééé");
        assert_eq!(shorten("ééééé", 4), "ééé…");
    }

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\n\u{202e}b\r"), "a\\u{1b}[2J\n\\u{202e}b\\r");
        assert_eq!(one_line("a\nb"), "a\\nb");
    }

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(list(["a"], "or"), "a");
        assert_eq!(list(["a", "b", "c"], "or"), "a, b or c");
        assert!(list(["x"; 25], "and").ends_with("x and 5 more"));
    }

    #[test]
    fn only_close_words_are_suggested() {
        assert_eq!(nearest("timout", ["fuel", "timeout"]), Some("timeout"));
        assert_eq!(nearest("zebra", ["fuel", "timeout"]), None);
    }
}
