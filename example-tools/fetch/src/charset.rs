//! From a page's bytes to its text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// How far into a page browsers look for its `<meta charset>`.
const HEAD_BYTES: usize = 1024;

/// `body` in the encoding that its byte order mark names, else its `content_type`, else its HTML, else UTF-8.
pub(crate) fn decode<'a>(content_type: &str, body: &'a [u8], is_html: bool) -> Cow<'a, str> {
    let in_page = || {
        let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]).to_ascii_lowercase();
        let mut tags = head.split("<meta").skip(1).filter_map(|rest| rest.split('>').next());
        // A page whose tag can be read as ASCII is not the UTF-16 that it may claim to be.
        tags.find_map(named_in).map(Encoding::output_encoding)
    };
    let encoding = named_in(&content_type.to_ascii_lowercase()).or_else(|| in_page().filter(|_| is_html));
    encoding.unwrap_or(UTF_8).decode(body).0
}

fn named_in(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_comes_before_the_header_and_the_header_before_the_page() {
        let page = b"<META charset='latin1'>\xe9";
        assert!(decode("text/html", page, true).ends_with('é'));
        assert!(decode("text/html; Charset=\"windows-1251\"", page, true).ends_with('й'));
        assert!(decode("text/plain", page, false).ends_with('\u{fffd}'));
        assert_eq!(decode("text/plain; charset=latin1", "\u{feff}é".as_bytes(), false), "é");
        assert_eq!(decode("text/plain", b"\xff\xfe\xe9\0", false), "é");
    }

    #[test]
    fn an_unknown_name_means_utf_8() {
        assert_eq!(decode("text/plain; charset=none", "é".as_bytes(), false), "é");
    }
}
