//! `read_file`.

use serde_json::json;
use toolcell::Content;

use super::{LINE_ENDINGS, SAVES, Tools, UTF_16LE, in_encoding};

#[tokio::test]
async fn lines_are_the_same_however_the_file_was_saved() {
    let tools = Tools::new().await;
    // In UTF-16, each of these letters holds the byte of a line ending.
    let lines = ["Ċਊ", "č上", "", "مرحبا 🍵"];
    for (save, ending) in SAVES.into_iter().flat_map(|save| LINE_ENDINGS.map(|ending| (save, ending))) {
        let text = |lines: &[&str]| lines.join(ending) + ending;
        tools.put("a", save(&text(&lines)));
        for (arguments, expected) in [
            (json!({}), &lines[..]),
            (json!({"head": 1}), &lines[..1]),
            (json!({"line": 2, "head": 2}), &lines[1..3]),
            (json!({"tail": 3}), &lines[1..]),
            (json!({"tail": 9}), &lines[..]),
        ] {
            assert_eq!(tools.text("read_file", "a", arguments).await, text(expected));
        }
        tools.refuses("read_file", "a", json!({"line": 5}), "it has only 4 lines").await;
    }
}

#[tokio::test]
async fn lines_are_found_far_into_a_file() {
    let tools = Tools::new().await;
    let text = Vec::from_iter((1..=30_000).map(|line| line.to_string())).join("\n");
    for save in [SAVES[0], UTF_16LE] {
        tools.put("a", save(&text));
        assert_eq!(tools.text("read_file", "a", json!({"line": 25_000, "head": 2})).await, "25000\n25001\n");
        assert_eq!(tools.text("read_file", "a", json!({"tail": 2})).await, "29999\n30000");
        assert!(tools.text("read_file", "a", json!({"tail": 20_000})).await.starts_with("10001\n"));
    }
}

#[tokio::test]
async fn pages_fit_a_tool_loop_and_add_up_to_the_file() {
    let tools = Tools::new().await;
    let (lines, one_line) = ("a line\n".repeat(17_000), format!("a{}", "é🍵".repeat(20_000)));
    let shift_jis = [&b"a"[..], &b"\x92\x83".repeat(40_000)].concat();
    let mut files = vec![(shift_jis, format!("a{}", "茶".repeat(40_000)), "shift_jis")];
    files.extend(SAVES.iter().flat_map(|save| [&lines, &one_line].map(|text| (save(text), text.clone(), "utf-8"))));
    for (bytes, text, encoding) in files {
        tools.put("a", bytes);
        let (mut whole, mut offset) = (String::new(), Some(0_u64));
        while let Some(start) = offset {
            let page = tools.text("read_file", "a", json!({"offset": start, "encoding": encoding})).await;
            assert!(page.chars().count() < 49_000);
            let (text, note) = page.split_once("\n[The file goes on.").unwrap_or((&page, ""));
            whole += text;
            offset = note.split_once("offset ").map(|(_, next)| next.trim_end_matches(".]").parse().unwrap());
        }
        assert!(whole == text, "{encoding}");
    }
}

#[tokio::test]
async fn replaced_bytes_are_noted_and_an_encoding_decodes_them() {
    let tools = Tools::new().await;
    tools.put("a.csv", b"caf\xe9;\x805\r\n");
    let text = tools.text("read_file", "a.csv", json!({})).await;
    assert!(text.starts_with("caf\u{fffd};\u{fffd}5\r\n\n[Bytes that are not UTF-8") && text.contains("`encoding`"));
    assert_eq!(tools.text("read_file", "a.csv", in_encoding(json!({}), "cp1252")).await, "café;€5\r\n");
    for unsupported in ["ebcdic", "iso-2022-jp"] {
        tools.refuses("read_file", "a.csv", in_encoding(json!({}), unsupported), "not supported").await;
    }
    tools.put("log", "up\n\0down\n");
    assert!(tools.text("read_file", "log", json!({})).await.contains("down\n\n[The text holds a NUL"));
}

#[tokio::test]
async fn an_encoding_that_passes_as_utf_8_is_noted() {
    let tools = Tools::new().await;
    // ISO-2022-JP, and Cyrillic in UTF-16.
    for bytes in ["\x1b$BF|K\\\x1b(B", "4\x040\x04"] {
        tools.put("a", bytes);
        assert!(tools.text("read_file", "a", json!({})).await.contains("\n[The text holds control characters"));
    }
    tools.put("a", "\x1b[31mred\x1b[0m\t\x0c");
    assert_eq!(tools.text("read_file", "a", json!({})).await, "\x1b[31mred\x1b[0m\t\x0c");
}

#[tokio::test]
async fn what_would_be_misread_is_refused() {
    let tools = Tools::new().await;
    tools.put("unmarked", &UTF_16LE("tea\n")[2..]);
    tools.refuses("read_file", "unmarked", json!({}), "UTF-16 with no byte order mark").await;
    assert_eq!(tools.text("read_file", "unmarked", in_encoding(json!({}), "utf-16le")).await, "tea\n");
    tools.refuses("read_file", "unmarked", json!({"encoding": "utf-16le", "offset": 1}), "in the middle").await;
    tools.put("wide", "\u{feff}tea".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect::<Vec<_>>());
    tools.refuses("read_file", "wide", json!({}), "UTF-32").await;
    tools.refuses("read_file", "", json!({}), "it is a folder").await;
}

#[tokio::test]
async fn an_image_is_an_image_whatever_its_name() {
    let tools = Tools::new().await;
    tools.put("chart.txt", b"\x89PNG\r\n\x1a\n");
    let result = tools.call("read_file", "chart.txt", json!({})).await;
    assert_eq!(result.content, [Content::Image { data: "iVBORw0KGgo=".into(), mime_type: "image/png".into() }]);
}
