//! Where the command looks for what its flags and its config name.

use toolcell_tests::Site;

use crate::outcome::exits;
use crate::rig::constant;

#[test]
fn the_default_tools_are_beside_the_config() {
    let site = Site::new(&[], "");
    site.write("tools/a.wasm", constant("place", 1));
    site.write("app/tools/a.wasm", constant("place", 2));
    site.write("app/toolcell.toml", "");
    assert_eq!(exits(0, site.cli().args(["--config", "app/toolcell.toml", "call", "place"])).json(), 2);
    assert_eq!(exits(0, site.cli().args(["call", "place"])).json(), 1);
}

#[cfg(unix)]
#[test]
fn a_tilde_is_the_home_directory_in_every_path() {
    let (home, elsewhere) = (Site::new(&["disk"], ""), Site::new(&[], ""));
    home.write("notes/todo.md", "buy tea");
    home.write(
        "etc/toolcell.toml",
        "tools_dir = '~/tools'
         audit.path = '~/audit.jsonl'
         component.disk.mounts = [{ host = '~/notes', guest = '/notes' }]",
    );
    let run = |arguments: &[&str]| exits(0, elsewhere.cli().env("HOME", home.path("")).args(arguments)).stdout;
    assert!(run(&["--tools", "~/tools", "list"]).contains("query"));
    let read = r#"{"op": "read", "path": "/notes/todo.md"}"#;
    assert!(run(&["--config=~/etc/toolcell.toml", "call", "file", read]).contains("buy tea"));
    assert!(home.path("audit.jsonl").exists());
}
