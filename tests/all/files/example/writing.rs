//! `write_file`, and the names that every tool takes.

use serde_json::json;

use super::{SAVES, Tools, UTF_16LE, append, edit, in_encoding};

#[tokio::test]
async fn a_file_keeps_the_encoding_of_its_byte_order_mark() {
    let tools = Tools::new().await;
    let long = "茶\n".repeat(3000);
    for save in SAVES {
        tools.put("a", save("old"));
        tools.text("write_file", "a", json!({"content": "thé\r\n"})).await;
        tools.text("write_file", "a", append("🍵\r\n")).await;
        tools.text("write_file", "a", append(&long)).await;
        assert!(tools.bytes("a") == save(&format!("thé\r\n🍵\r\n{long}")));
    }
    tools.text("write_file", "a", in_encoding(json!({"content": "é"}), "utf-8")).await;
    assert_eq!(tools.bytes("a"), "é".as_bytes());
    tools.text("write_file", "b/c/new", in_encoding(append("é"), "utf-16le")).await;
    assert_eq!(tools.bytes("b/c/new"), UTF_16LE("é"));
}

#[tokio::test]
async fn an_append_that_would_mix_encodings_is_refused() {
    let tools = Tools::new().await;
    tools.put("a.csv", b"caf\xe9\n");
    tools.refuses("write_file", "a.csv", append("thé\n"), "give its `encoding`").await;
    tools.refuses("write_file", "a.csv", in_encoding(append("茶\n"), "cp1252"), "windows-1252 has no '茶'").await;
    tools.text("write_file", "a.csv", in_encoding(append("thé\n"), "cp1252")).await;
    tools.text("write_file", "a.csv", append("tea\n")).await;
    assert_eq!(tools.bytes("a.csv"), b"caf\xe9\nth\xe9\ntea\n");

    tools.put("unmarked", &UTF_16LE("tea\n")[2..]);
    tools.refuses("write_file", "unmarked", append("more"), "UTF-16 with no byte order mark").await;
}

#[tokio::test]
async fn a_name_that_only_looks_the_same_is_found_and_gets_no_twin() {
    for (stored, typed) in [
        ("Note at 9.15\u{202f}AM.txt", "Note at 9.15 AM.txt"),
        ("Re\u{301}sume\u{301}s/cafe\u{301}", "Résumés/café"),
        ("Bob’s", "Bob's"),
    ] {
        let tools = Tools::new().await;
        tools.put(stored, "old");
        assert_eq!(tools.text("read_file", typed, json!({})).await, "old");
        tools.text("write_file", typed, json!({"content": "one"})).await;
        tools.text("write_file", typed, append(" two")).await;
        tools.text("edit_file", typed, edit("two", "2")).await;
        assert_eq!(tools.value("file_info", typed, json!({})).await["bytes"], 5);
        assert_eq!((tools.bytes(stored), tools.names().len()), (b"one 2".into(), 1));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_in_doubt_is_not_guessed() {
    let tools = Tools::new().await;
    ["a\u{a0}b", "a\u{202f}b", "README.md"].into_iter().for_each(|name| tools.put(name, ""));
    tools.refuses("write_file", "a b", json!({"content": ""}), "several names").await;
    tools.refuses("read_file", "readme.md", json!({}), "Did you mean /out/README.md?").await;
    tools.refuses("write_file", "new/", json!({"content": ""}), "it is a folder").await;
    assert_eq!(tools.names().len(), 3);
}
