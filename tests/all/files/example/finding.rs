//! `search_files`, `list_directory` and `file_info`.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{LINE_ENDINGS, SAVES, Tools, in_encoding};

fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().replace("/out/", "")).collect()
}

async fn project() -> Tools {
    let tools = Tools::new().await;
    for name in [".git/a.py", "a.py", "lib/deep/b.PY", "lib/c.ts", "lib/d.tsx", "node_modules/e.py", "the\u{301}.md"] {
        tools.put(name, "tea");
    }
    tools
}

#[tokio::test]
async fn globs_find_paths_and_pick_files() {
    let tools = project().await;
    for (arguments, expected) in [
        (json!({"query": "*.py"}), &["a.py", "lib/deep/b.PY", "node_modules/e.py"][..]),
        (json!({"glob": "**/*.py", "exclude": ["node_modules"]}), &["a.py", "lib/deep/b.PY"]),
        (json!({"glob": "lib/*.{ts,tsx,py}"}), &["lib/c.ts", "lib/d.tsx"]),
        (json!({"glob": "/out/*.py"}), &["a.py"]),
        (json!({"glob": "de?p"}), &["lib/deep/"]),
        (json!({"glob": "THÉ.*"}), &["the\u{301}.md"]),
        (json!({"glob": "*.ts", "query": "tea"}), &["lib/c.ts"]),
    ] {
        assert_eq!(each(&tools.value("search_files", "", arguments).await["matches"], "path"), expected);
    }
    let first = tools.value("search_files", "", json!({"glob": "*.py", "max_results": 2})).await;
    let rest = tools.value("search_files", "", json!({"glob": "*.py", "after": first["stopped_after"]})).await;
    assert_eq!(each(&rest["matches"], "path"), ["node_modules/e.py"]);
    tools.refuses("search_files", "", json!({"glob": "[a"}), "is no glob").await;
    tools.refuses("search_files", "", json!({"glob": "{a,b}".repeat(30)}), "alternatives").await;
    tools.refuses("search_files", "", json!({}), "Give a `query`").await;
}

#[tokio::test]
async fn a_match_can_be_read_at_its_offset_however_the_file_was_saved() {
    let tools = Tools::new().await;
    let lines = ["CAFÉ", "tea", &format!("{0}cafe\u{301}{0}", "한İ".repeat(500))];
    for (save, ending) in SAVES.into_iter().flat_map(|save| LINE_ENDINGS.map(|ending| (save, ending))) {
        tools.put("a", save(&lines.join(ending)));
        let found = tools.value("search_files", "a", json!({"query": "café"})).await;
        let [first, long] = &found["matches"].as_array().unwrap()[..] else { panic!("{found}") };
        assert_eq!(*first, json!({"path": "/out/a", "line": 1, "offset": 0, "text": "CAFÉ"}));
        let excerpt = long["text"].as_str().unwrap();
        assert!(long["line"] == 3 && excerpt.len() <= 200 && excerpt.contains("cafe\u{301}"), "{long}");
        assert!(tools.text("read_file", "a", json!({"offset": long["offset"]})).await.starts_with(excerpt));
    }
}

#[tokio::test]
async fn a_search_says_what_it_could_not_read() {
    let tools = Tools::new().await;
    tools.put("a.csv", b"caf\xe9\nmenu\n");
    tools.put("b.bin", b"menu\0\0\0");
    let found = tools.value("search_files", "", json!({"query": "menu"})).await;
    assert_eq!(found["matches"], json!([{"path": "/out/a.csv", "line": 2, "offset": 5, "text": "menu"}]));
    assert!(found["skipped"] == 1 && found["note"].as_str().unwrap().contains("/out/a.csv"), "{found}");
    let found = tools.value("search_files", "a.csv", in_encoding(json!({"query": "café"}), "cp1252")).await;
    assert!(found["matches"][0]["text"] == "café" && found["note"].is_null(), "{found}");
}

#[tokio::test]
async fn a_long_search_gives_what_it_has_and_can_go_on() {
    let tools = Tools::new().await;
    tools.put("a", "needle");
    tools.put("m/0", "茶".repeat(1 << 20));
    (1..12).for_each(|n| fs::hard_link(tools.site.path("out/m/0"), tools.site.path(format!("out/m/{n}"))).unwrap());
    tools.put("m/last", "needle");
    tools.put("z", "needle");
    let mut found = tools.value("search_files", "", json!({"query": "needle"})).await;
    assert!(found["truncated"] == true && found["stopped_after"].is_string(), "{found}");
    let mut paths = each(&found["matches"], "path");
    while found["stopped_after"].is_string() {
        found = tools.value("search_files", "", json!({"query": "needle", "after": found["stopped_after"]})).await;
        paths.extend(each(&found["matches"], "path"));
    }
    assert_eq!(paths, ["a", "m/last", "z"]);
}

#[tokio::test]
async fn a_tree_is_listed_to_a_depth() {
    let tools = project().await;
    let listing = tools.value("list_directory", "", json!({"depth": 2, "exclude": ["node_modules/", "*.md"]})).await;
    assert_eq!(each(&listing["entries"], "name"), [".git/", "a.py", "lib/", "lib/c.ts", "lib/d.tsx", "lib/deep/"]);
    let listing = tools.value("list_directory", "lib/deep", json!({})).await;
    assert_eq!(listing, json!({"entries": [{"name": "b.PY", "bytes": 3}]}));
}

#[tokio::test]
async fn pages_of_long_names_fit_a_tool_loop() {
    let tools = Tools::new().await;
    let names = Vec::from_iter((0..300).map(|n| format!("{n:0200}")));
    names.iter().for_each(|name| tools.put(name, ""));
    let first = tools.value("list_directory", "", json!({})).await;
    let second = tools.value("list_directory", "", json!({"offset": first["next_offset"]})).await;
    assert!(first.to_string().len() < 49_000 && second["next_offset"].is_null());
    assert!([each(&first["entries"], "name"), each(&second["entries"], "name")].concat() == names);
}

#[tokio::test]
async fn file_info_gives_the_kind_size_and_time() {
    let tools = project().await;
    let file = File::options().write(true).open(tools.site.path("out/a.py")).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
    let expected = json!({"kind": "file", "bytes": 3, "modified": "2001-09-09T01:46:40Z"});
    assert_eq!(tools.value("file_info", "a.py", json!({})).await, expected);
    assert_eq!(tools.value("file_info", "lib", json!({})).await["kind"], "folder");
}

#[tokio::test]
async fn brackets_in_a_glob_also_match_themselves() {
    let tools = Tools::new().await;
    tools.put("[id]/page.tsx", "");
    tools.put("d/page.tsx", "");
    let found = tools.value("search_files", "", json!({"glob": "[id]/*.tsx"})).await;
    assert_eq!(found["matches"], json!([{"path": "/out/[id]/page.tsx"}, {"path": "/out/d/page.tsx"}]));
}
