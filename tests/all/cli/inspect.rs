//! `toolcell inspect`.

use serde_json::json;
use sha2::{Digest, Sha256};
use toolcell_tests::{Site, cli, guest};

use crate::handmade::constant;
use crate::outcome::exits;

#[test]
fn it_shows_tools_imports_hash_and_grants() {
    let hash = hex::encode(Sha256::digest(std::fs::read(guest("net")).unwrap()));
    let printed = exits(0, cli().arg("inspect").arg(guest("net")));
    for words in [&*hash, "request: Sends a request", "wasi:http/outgoing-handler", "http: HTTP requests"] {
        assert!(printed.stdout.contains(words), "expected {words:?} in {printed:?}");
    }
    assert!(!printed.stdout.contains("databases"));
}

#[test]
fn it_shows_parameters_and_which_functions_lack_a_comment() {
    let site = Site::new(&["plain"], "");
    site.write("tools/plain.wit", include_str!("../../guests/plain/plain.wit"));
    let printed = exits(0, site.cli().args(["inspect", "tools/plain.wasm"]));
    for words in
        ["\n    dividend: The number to divide.\n", "\n    value (optional)\n", "only the signature of same_bool"]
    {
        assert!(printed.stdout.contains(words), "expected {words:?} in {printed:?}");
    }
}

#[test]
fn the_hash_that_it_gives_pins_the_file() {
    let site = Site::new(&[], "");
    site.write("tools/a.wasm", constant("run", 1));
    let report = exits(0, site.cli().args(["inspect", "tools/a.wasm", "--json"])).json();
    assert_eq!(
        [&report["tools"][0]["name"], &report["imports"], &report["grants"]],
        [&json!("run"), &json!([]), &json!([])]
    );

    site.write("toolcell.toml", format!("component.a.sha256 = {}", report["sha256"]));
    assert_eq!(exits(0, site.cli().args(["call", "run"])).stdout, "1\n");
    site.write("tools/a.wasm", constant("run", 2));
    exits(1, site.cli().args(["call", "run"])).warns("not the one that the config pins");
}

#[test]
fn a_file_that_cannot_load_exits_with_2() {
    let site = Site::new(&[], "");
    exits(2, site.cli().args(["inspect", "absent.wasm"])).warns("absent.wasm");
    exits(2, site.cli().args(["inspect", "toolcell.toml"])).warns("it is empty");
}
