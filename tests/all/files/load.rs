//! Mounts that cannot hold are errors at load.

use super::site::Site;

fn site(mounts: &str, rest: &str) -> Site {
    Site::new(&format!("[component.disk]\nmounts = [\n{mounts}]\n{rest}"))
}

async fn refused(site: &Site, words: &str) {
    let (line, message) = site.config_error().await;
    assert!(line == 3 && message.contains(words), "{line}: {message}");
}

#[tokio::test]
async fn a_mount_needs_a_folder_and_a_place_of_its_own() {
    for (mounts, words) in [
        ("{ host = 'nots', guest = '/notes' }", "nots does not exist"),
        ("{ host = 'secret.txt', guest = '/notes' }", "is not a folder"),
        ("{ host = 'notes', guest = 'notes' }", "must be a full path"),
        ("{ host = 'notes', guest = '/a/../b' }", "must be a full path"),
        ("{ host = 'notes', guest = '/a' }, { host = 'out', guest = '/a/' }", "two mounts are at /a"),
        ("{ host = 'notes', guest = '/notes', writ = true }", "did you mean `write`?"),
    ] {
        refused(&site(mounts, ""), words).await;
    }
}

#[tokio::test]
async fn a_folder_inside_a_writable_mount_cannot_be_read_only() {
    let mounts = |outer, inner| {
        format!(
            "{{ host = 'out', guest = '/a', write = {outer} }}, {{ host = 'out/in', guest = '/b', write = {inner} }}"
        )
    };
    let (bad, good) = (site(&mounts(true, false), ""), site(&mounts(false, true), ""));
    bad.write("out/in/a", "");
    good.write("out/in/a", "");
    refused(&bad, "cannot be read-only").await;
    good.host().await;
}

#[tokio::test]
async fn the_hosts_own_files_may_be_read_but_not_written() {
    for (folder, rest, what) in [
        (".", "", "the config"),
        ("tools", "", "the tools"),
        ("out", "[audit]\npath = 'out/audit.jsonl'", "the audit log"),
        ("notes", "[database.shop]\nurl = 'sqlite:notes/shop.sql'", "a database"),
    ] {
        let with = |write| {
            let site = site(&format!("{{ host = '{folder}', guest = '/a', write = {write} }}"), rest);
            site.write("notes/shop.sql", "");
            site
        };
        refused(&with(true), &format!("covers {what}")).await;
        with(false).host().await;
    }
}

#[tokio::test]
async fn no_mount_covers_a_config_that_spells_out_a_credential() {
    for rest in ["[caller.a]\ntoken = 'dummy'", "[http]\nproxy = 'http://a:dummy@127.0.0.1:1'"] {
        refused(&site("{ host = '.', guest = '/a' }", rest), "spells out a token or a password").await;
        site("{ host = 'notes', guest = '/a' }", rest).host().await;
    }
}

#[tokio::test]
async fn no_mount_covers_the_store() {
    let store = "[store]\nurl = 'sqlite:out/state.db'";
    refused(&site("{ host = 'out', guest = '/a' }", store), "covers the store").await;
    site("{ host = 'notes', guest = '/a' }", store).host().await;
}

#[tokio::test]
async fn the_default_store_is_guarded_once_a_config_makes_it() {
    for (rest, loads) in [("", true), ("state = '1KiB'", false)] {
        let site = site("{ host = '.', guest = '/a' }", rest);
        let error = site.builder().default_store_file(site.path(".toolcell/state.db")).build().await.err();
        assert_eq!(error.is_none(), loads, "{error:?}");
        assert!(error.is_none_or(|error| error.to_string().contains("covers the store")));
    }
}

#[tokio::test]
async fn no_mount_covers_the_code_cache() {
    let site = site("{ host = 'out', guest = '/a' }", "");
    let builder = toolcell::Host::builder().config_file(site.path("toolcell.toml")).tools_dir(site.path("tools"));
    let error = builder.cache_dir(site.path("out/cache")).build().await.err().unwrap();
    assert!(
        matches!(&error, toolcell::Error::Config(error) if error.message.contains("covers the code cache")),
        "{error}"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_symlink_hides_nothing_from_these_checks() {
    use std::fs::rename;
    use std::os::unix::fs::symlink;

    let alias = site("{ host = 'alias', guest = '/a', write = true }", "");
    symlink("tools", alias.path("alias")).unwrap();
    refused(&alias, "covers the tools").await;

    let out = "{ host = 'out', guest = '/a', write = true }";
    let tool = site(out, "");
    rename(tool.path("tools/disk.wasm"), tool.path("out/disk.wasm")).unwrap();
    symlink("../out/disk.wasm", tool.path("tools/disk.wasm")).unwrap();
    refused(&tool, "covers a tool").await;

    let way = site(out, "[audit]\npath = 'out/logs/audit.jsonl'");
    symlink("../notes", way.path("out/logs")).unwrap();
    refused(&way, "covers the audit log").await;
}
