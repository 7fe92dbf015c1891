//! `edit_file`.

use serde_json::json;

use super::{LINE_ENDINGS, SAVES, Tools, edit, in_encoding};

#[tokio::test]
async fn an_edit_keeps_the_encoding_and_the_line_endings() {
    let tools = Tools::new().await;
    let diff = "Edited /out/a.\n--- /out/a\n+++ /out/a\n@@ -1,3 +1,4 @@\n one\n-thé\n+茶\n+🍵\n end\n";
    for (save, ending) in SAVES.into_iter().flat_map(|save| LINE_ENDINGS.map(|ending| (save, ending))) {
        for typed in ["\n", ending] {
            tools.put("a", save(&"one\nthé\nend\n".replace('\n', ending)));
            let arguments = edit(&"one\nthé".replace('\n', typed), &"one\n茶\n🍵".replace('\n', typed));
            assert_eq!(tools.text("edit_file", "a", arguments).await, diff);
            assert_eq!(tools.bytes("a"), save(&"one\n茶\n🍵\nend\n".replace('\n', ending)));
        }
    }
}

#[tokio::test]
async fn mixed_line_endings_stay_where_they_are() {
    let tools = Tools::new().await;
    tools.put("a", "a\r\nb\nc\r\n5%\r9%\r\r\nd\ne");
    tools.text("edit_file", "a", edit("a\nb\nc", "A\nB\nC")).await;
    tools.text("edit_file", "a", edit("d\n", "")).await;
    assert_eq!(tools.bytes("a"), b"A\r\nB\nC\r\n5%\r9%\r\r\ne");
}

#[tokio::test]
async fn a_line_keeps_its_ending_when_lines_come_or_go_around_it() {
    let tools = Tools::new().await;
    // A spreadsheet ends a row with CRLF, and a line inside a cell with LF.
    tools.put("a", "a,\"x\ny\"\r\nb,c\r\n");
    tools.text("edit_file", "a", edit("a,\"x\ny\"\n", "n,m\na,\"x\ny\"\n")).await;
    assert_eq!(tools.bytes("a"), b"n,m\r\na,\"x\ny\"\r\nb,c\r\n");
    tools.text("edit_file", "a", edit("n,m\na,\"x\ny\"\nb,c", "a,\"x\ny\"\nb,d")).await;
    assert_eq!(tools.bytes("a"), b"a,\"x\ny\"\r\nb,d\r\n");
}

#[tokio::test]
async fn edits_are_made_in_order_and_all_or_none() {
    let tools = Tools::new().await;
    tools.put("a", "aaa\n\tb b\n");
    let after_a_good_one =
        |old| json!({"edits": [{"old_text": "aaa", "new_text": "c"}, {"old_text": old, "new_text": ""}]});
    tools.refuses("edit_file", "a", after_a_good_one("aaa"), "edit 2 is not in the file").await;
    tools.refuses("edit_file", "a", after_a_good_one("b"), "more than once").await;
    tools.refuses("edit_file", "a", after_a_good_one("    b b"), "in its spaces").await;
    tools.refuses("edit_file", "a", edit("aa", ""), "more than once").await;
    tools.refuses("edit_file", "absent/a", edit("a", ""), "No such file").await;

    let edits =
        json!([{"old_text": "aaa", "new_text": "b"}, {"old_text": "b", "new_text": "$&b", "replace_all": true}]);
    let preview = tools.text("edit_file", "a", json!({"edits": edits, "dry_run": true})).await;
    assert!(preview.contains("dry run") && preview.contains("\n+\t$&b $&b\n"), "{preview}");
    assert_eq!((tools.bytes("a"), tools.names()), (b"aaa\n\tb b\n".into(), vec!["a".into()]));
    tools.text("edit_file", "a", json!({"edits": edits})).await;
    assert_eq!(tools.bytes("a"), b"$&b\n\t$&b $&b\n");
}

#[tokio::test]
async fn an_edit_that_would_spoil_other_bytes_is_refused() {
    let tools = Tools::new().await;
    tools.put("a", b"caf\xe9;4\r\n");
    tools.refuses("edit_file", "a", edit("4", "5"), "give its `encoding`").await;
    tools.refuses("edit_file", "a", in_encoding(edit("4", "→"), "cp1252"), "has no '→'").await;
    tools.text("edit_file", "a", in_encoding(edit("é;4", "é;€5"), "cp1252")).await;
    assert_eq!(tools.bytes("a"), b"caf\xe9;\x805\r\n");

    // Shift JIS has two codes for this sign, and writes the other.
    tools.put("b", b"\x87\x90 4");
    tools.refuses("edit_file", "b", in_encoding(edit("4", "5"), "shift_jis"), "would not survive").await;
}

#[tokio::test]
async fn a_long_diff_is_cut_and_the_edit_is_not() {
    let tools = Tools::new().await;
    tools.put("a", "old\n".repeat(20_000));
    let edits = json!({"edits": [{"old_text": "old", "new_text": "new", "replace_all": true}]});
    let text = tools.text("edit_file", "a", edits).await;
    assert!(text.len() < 49_000 && text.ends_with("too long to show.]"));
    assert!(tools.bytes("a") == "new\n".repeat(20_000).as_bytes());
}
