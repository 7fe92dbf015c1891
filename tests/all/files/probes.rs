//! A tool that looks for files which it can do without, and then fails for a reason of its own.

use serde_json::json;
use toolcell::{ErrorKind, ToolError};

use super::site::{Site, unread};
use super::{MOUNTS, file};

async fn probe(config: &str, path: &str, then_write: &str) -> ToolError {
    let site = Site::new(config);
    let arguments = json!({"op": "probe_and_fail", "path": path, "to": then_write, "n": 20});
    site.host().await.call("file", arguments).await.error.unwrap()
}

#[tokio::test]
async fn a_refused_read_leaves_its_error_as_it_is() {
    for path in ["/settings/app", ".apprc", "/notes/../.apprc"] {
        let error = probe(MOUNTS, path, "").await;
        assert_eq!((error.kind, error.retryable), (ErrorKind::ToolError, true), "{error:?}");
        assert!(error.message.starts_with("The report is not ready.\n"), "{error:?}");
        assert_eq!(error.suggestion.unwrap(), "Ask again at noon.");
    }
}

#[tokio::test]
async fn any_other_refusal_makes_it_denied_however_many_probes_came_first() {
    for (config, then_write, words) in [(MOUNTS, "/notes/new", "which is read-only"), ("", "", "it has no folders")] {
        let error = probe(config, "/settings/app", then_write).await;
        assert_eq!((error.kind, error.retryable), (ErrorKind::Denied, false), "{error:?}");
        assert!(error.message.starts_with("The report is not ready.\n") && error.message.contains(words), "{error:?}");
        assert!(error.suggestion.unwrap().starts_with("Ask again at noon."));
    }
}

#[tokio::test]
async fn a_relative_path_is_answered_with_the_folders() {
    let site = Site::new(MOUNTS);
    let result = file(&site.host().await, "read", "todo.md", 0).await;
    assert!(!result.text().contains("operator"), "{result:?}");
    unread(result, "/todo.md was not found; the folders are /notes and /out.");
}
