//! Text is read in its own encoding, or the result says that it may not have been.

use serde_json::json;
use toolcell::ErrorKind;

use super::Web;
use crate::network::mock::gzip;
use crate::outcome::assert_fails;

#[tokio::test]
async fn a_declared_encoding_is_used_wherever_it_is_declared() {
    let web = Web::start().await;
    let late =
        [&b"<!--"[..], &[b' '; 9000][..], b"<meta charset=koi8-r>--><META charset='Shift_JIS'>\x92\x83"].concat();
    for (content_type, body, text) in [
        ("text/html", &late[..], "茶"),
        ("text/html", b"<meta http-equiv=Content-Type content='text/html; charset=latin1'>\xe9", "é"),
        ("text/html", b"<meta name=description content='charset=latin1'>\xc3\xa9", "é"),
        ("text/html", b"<meta charset=utf-16>\xc3\xa9", "é"),
        ("text/html; Charset=\"windows-1251\"", b"<meta charset=latin1>\xe9", "й"),
        ("text/plain; charset=latin1", b"\xef\xbb\xbf\xc3\xa9", "é"),
        ("text/plain", b"\xff\xfe\xe9\0", "é"),
        ("application/xml", b"<?xml encoding='latin1'?>\xe9", "<?xml encoding='latin1'?>é"),
    ] {
        assert_eq!(web.read(content_type, body, json!({})).await, text, "{content_type}");
    }
    let compressed = [("content-type", "text/html; charset=latin1"), ("content-encoding", "gzip")];
    assert!(web.fetch(&compressed, gzip(b"<b>\xe9"), json!({})).await.text().ends_with("\n\n**é**"));
}

#[tokio::test]
async fn doubt_is_told_and_an_encoding_can_be_given() {
    let web = Web::start().await;
    for (content_type, body, doubt, encoding) in [
        ("text/html", &b"\xe9"[..], "not valid UTF-8 were replaced", "windows-1252"),
        ("text/plain; charset=latin1", b"\xc3\xa9", "may be UTF-8", "utf-8"),
        ("text/plain; charset=none", b"\xc3\xa9", "unknown encoding none", "utf-8"),
    ] {
        let text = web.read(content_type, body, json!({})).await;
        assert!(text.starts_with('[') && text.contains(doubt), "{text}");
        assert_eq!(web.read(content_type, body, json!({ "encoding": encoding })).await, "é");
    }
    assert_fails(web.fetch(&[], b"h\0i\0", json!({})).await, ErrorKind::ToolError, "does not declare");
    assert_eq!(web.read("text/plain", b"h\0i\0", json!({ "encoding": "utf-16le" })).await, "hi");
    assert_fails(web.fetch(&[], "", json!({ "encoding": "none" })).await, ErrorKind::ToolError, "no encoding called");
}

#[tokio::test]
async fn an_undeclared_encoding_that_passes_as_utf_8_is_noted() {
    let web = Web::start().await;
    for (body, encoding, text) in
        [(&b"\x1b$BF|K\\\x1b(B"[..], "iso-2022-jp", "日本"), (b"4\x040\x04", "utf-16le", "да")]
    {
        assert!(web.read("text/plain", body, json!({})).await.contains("may not be UTF-8"));
        assert_eq!(web.read("text/plain", body, json!({ "encoding": encoding })).await, text);
    }
}
