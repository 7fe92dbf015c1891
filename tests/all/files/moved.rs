//! A mount that is a symlink, and comes to lead elsewhere.

use std::fs;
use std::os::unix::fs::symlink;

use toolcell::ErrorKind::Unavailable;

use super::file;
use super::site::{Site, allowed, failed};

fn point(site: &Site, target: &str) {
    symlink(target, site.path("next")).unwrap();
    fs::rename(site.path("next"), site.path("current")).unwrap();
}

#[tokio::test]
async fn it_is_followed_wherever_the_link_is_on_its_way() {
    for (host, path) in [("current", "/a/docs/version"), ("current/docs", "/a/version")] {
        let site = Site::new(&format!("[component.disk]\nmounts = [{{ host = '{host}', guest = '/a' }}]"));
        site.write("v1/docs/version", "one");
        site.write("v2/docs/version", "two");
        point(&site, "v1");
        let host = site.host().await;
        assert!(allowed(file(&host, "read", path, 0).await).contains("one"));
        point(&site, "v2");
        assert!(allowed(file(&host, "read", path, 0).await).contains("two"));
    }
}

#[tokio::test]
async fn it_is_unavailable_while_it_leads_where_no_such_mount_may() {
    let site = Site::new(
        "[component.disk]
         mounts = [{ host = 'current', guest = '/a', write = true }, { host = 'notes', guest = '/notes' }]",
    );
    point(&site, "out");
    let host = site.host().await;
    for target in [".", "tools", "notes", "absent"] {
        point(&site, target);
        failed(file(&host, "write", "/a/new", 1).await, Unavailable, "is unavailable");
        assert!(!site.path(target).join("new").exists());
    }
    point(&site, "out");
    allowed(file(&host, "write", "/a/new", 1).await);

    fs::rename(site.path("out"), site.path("old")).unwrap();
    symlink("tools", site.path("out")).unwrap();
    failed(file(&host, "write", "/a/new", 1).await, Unavailable, "is unavailable");
}
