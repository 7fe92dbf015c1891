//! `toolcell new`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use toolcell_tests::Site;

use super::{Ran, in_repository, read, run};

fn new(site: &Site, arguments: &[&str]) -> Ran {
    run(site.cli().arg("new").args(arguments))
}

/// The text of every file under `dir`, by its path from there.
fn files(dir: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
        assert!(!kind.is_symlink(), "{name} would not survive a move to another machine");
        if kind.is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)));
        } else {
            found.insert(name, read(entry.path()));
        }
    }
    found
}

#[test]
fn a_project_has_a_tool_cases_a_readme_and_the_contract() {
    for (language, code, wit) in [
        ("rust", "src/lib.rs", "vendor/toolcell-sdk/wit"),
        ("python", "app.py", ".toolcell/build/sdk/wit/deps/toolcell"),
        ("ts", "app.ts", ".toolcell/build/wit/deps/toolcell"),
        ("js", "app.js", ".toolcell/build/wit/deps/toolcell"),
    ] {
        let site = Site::new(&[], "");
        let ran = new(&site, &["my projects/word-count", "--lang", language]);
        assert!(ran.status == 0 && ran.stdout.is_empty() && ran.stderr.ends_with("  toolcell test\n"), "{ran:#?}");

        let project = site.path("my projects/word-count");
        let made = files(&project);
        for name in [code, "cases.toml", "tool.toml", "toolcell.toml", ".gitignore"] {
            assert!(made.contains_key(name), "{language} lacks {name}");
        }
        assert!(made["README.md"].starts_with("# word-count\n") && made["README.md"].contains("word-count.wasm"));
        for (name, text) in &made {
            let is_code = [".rs", ".py", ".ts"].iter().any(|ending| name.ends_with(ending));
            assert!(!name.ends_with(".in") && (is_code || !text.contains("{{")), "{name} is a template");
        }
        let contract = |dir: &Path| Vec::from_iter(files(dir).into_iter().filter(|(name, _)| name.ends_with(".wit")));
        assert_eq!(contract(&project.join(wit)), contract(&in_repository("wit")));
    }
}

#[test]
fn the_vendored_sdk_is_this_one_with_the_same_dependencies() {
    let site = Site::new(&[], "");
    assert_eq!(new(&site, &["words"]).status, 0);
    let dependencies = |manifest: &str| -> Vec<String> {
        let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
        let lines = lines.take_while(|line| !line.is_empty());
        lines.filter(|line| !line.starts_with("toolcell") && !line.starts_with('#')).map(Into::into).collect()
    };
    let workspace = read(in_repository("Cargo.toml"));
    // A dependency's name, with its version and features in any order.
    let terms = |line: &str| -> BTreeSet<String> {
        let name = line.split([' ', '.']).next().unwrap();
        let no_defaults = line.contains("default-features = false").then_some("no defaults");
        line.split('"').skip(1).step_by(2).chain([name]).chain(no_defaults).map(Into::into).collect()
    };
    let pinned = |inherited: &String| {
        let start = format!("{} = ", inherited.split([' ', '.']).next().unwrap());
        &terms(inherited) | &terms(workspace.lines().find(|line| line.starts_with(&start)).unwrap())
    };

    for package in ["", "macros"] {
        let vendored = site.path("words/vendor/toolcell-sdk").join(package);
        let original = in_repository("guest-sdk").join(package);
        assert!(files(&vendored.join("src")) == files(&original.join("src")), "the sources differ");
        let [vendored, original] = [vendored, original].map(|dir| dependencies(&read(dir.join("Cargo.toml"))));
        assert!(!vendored.is_empty());
        assert_eq!(
            Vec::from_iter(vendored.iter().map(|line| terms(line))),
            Vec::from_iter(original.iter().map(pinned))
        );
    }
}

#[test]
fn nothing_is_overwritten() {
    let site = Site::new(&[], "");
    site.write("taken/README.md", "mine");
    new(&site, &["taken"]).assert_refused("is not empty");
    new(&site, &["toolcell.toml/words"]).assert_refused("cannot make a project");
    assert_eq!(files(&site.path("taken")), [("README.md".to_owned(), "mine".to_owned())].into());
}

#[test]
fn an_empty_repository_takes_a_project_under_its_own_name() {
    let site = Site::new(&[], "");
    site.write("words/.git/HEAD", "");
    assert_eq!(run(site.cli().current_dir(site.path("words")).args(["new", "."])).status, 0);
    assert!(site.read("words/Cargo.toml").contains("name = \"words\""));
}

#[test]
fn a_name_that_would_not_build_is_refused() {
    let site = Site::new(&[], "");
    for name in ["my tool", "7zip", "a\"b", "toolcell_sdk"] {
        new(&site, &[name]).assert_refused(&format!("{name:?}"));
        assert!(!site.path(name).exists());
    }
}
