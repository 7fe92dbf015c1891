//! The example tools, and the cases in the docs.

use std::fs;

use toolcell_tests::{Site, guest};

use super::{in_repository, read, run};

#[test]
fn every_example_passes_its_cases_with_no_warning() {
    let mut tested = Vec::new();
    let entries = fs::read_dir(in_repository("example-tools")).unwrap().map(Result::unwrap);
    for example in entries.filter(|entry| entry.path().is_dir()) {
        let name = example.file_name().into_string().unwrap();
        let count = read(example.path().join("cases.toml")).matches("[[case]]").count();
        assert!(count >= 2, "{name} needs more cases");
        let site = Site::new(&[&name], "");
        run(site.cli().args(["test", "--tools", "tools", "--deny-warnings"]).arg(example.path())).assert_passed(count);
        tested.push(name);
    }
    assert!(tested.iter().any(|name| name == "calculator"), "{tested:?}");
}

#[test]
fn the_examples_that_need_no_grants_are_under_400_kib() {
    for name in ["calculator", "json_query"] {
        let bytes = fs::metadata(guest(name)).unwrap().len();
        assert!(bytes < 400 << 10, "{name} has {bytes} bytes");
    }
}

#[tokio::test]
async fn a_tool_imports_only_the_abilities_that_it_uses() {
    let host = Site::new(&["calculator", "memory"], "").builder().build().await.unwrap();
    let abilities = host.components().into_iter().map(|mut component| {
        let is_ability = |name: &str| name.starts_with("wasi:http/") || name.starts_with("toolcell:");
        component.imports.retain(|name| is_ability(name) && !name.starts_with("toolcell:tool/types"));
        component.imports
    });
    assert_eq!(Vec::from_iter(abilities), [vec![], vec!["toolcell:tool/state@1.0.0"]]);
}

#[test]
fn the_cases_in_the_docs_pass() {
    let page = read(in_repository("docs/testing-tools.md"));
    let cases: String = page.split("```toml cases").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    let site = Site::new(&["calculator", "fetch"], "component.fetch.http = ['https://bank.test']");
    site.write("cases.toml", cases);
    run(site.cli().arg("test")).assert_passed(3);
}
