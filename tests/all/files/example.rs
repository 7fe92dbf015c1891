//! What the file tools' own cases cannot cover, since those must leave their sample as it is.

use serde_json::json;

use super::MOUNTS;
use super::site::{Site, allowed};

#[tokio::test]
async fn what_is_written_is_listed_found_and_read_in_pages() {
    let site = Site::new(&MOUNTS.replace("disk", "files"));
    let host = site.builder().file(toolcell_tests::guest("files")).build().await.unwrap();
    let path = "/out/a/b/log.txt";
    allowed(host.call("write_file", json!({"path": path, "content": "filler\n".repeat(10_000)})).await);
    allowed(host.call("write_file", json!({"path": path, "content": "The End", "append": true})).await);

    let listing = host.call("list_directory", json!({"path": "/out/a/b"})).await;
    assert_eq!(listing.structured.unwrap(), json!({"entries": [{"name": "log.txt", "bytes": 70_007}]}));
    let found = host.call("search_files", json!({"query": "the end"})).await.structured.unwrap();
    assert_eq!(found["matches"], json!([{"path": path, "line": 10_001, "offset": 70_000, "text": "The End"}]));
    assert!(allowed(host.call("read_file", json!({"path": path})).await).ends_with("offset 50000.]"));
    assert_eq!(allowed(host.call("read_file", json!({"path": path, "offset": 70_000})).await), "The End");
}
