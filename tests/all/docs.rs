//! The README and the manual are true: their commands run, their configs parse and their links lead somewhere.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;
use toolcell::config::Config;
use toolcell_tests::{Site, cache_dir, cli, repository};

fn manual() -> Vec<PathBuf> {
    fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    manual()
        .into_iter()
        .chain([repository().join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// The code blocks whose fence says exactly `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// The repository as `scripts/demo` leaves it, with the command in `bin`.
fn after_the_demo() -> Site {
    let tools = ["calculator", "database", "fetch", "files", "json_query", "memory", "script", "weather"];
    let site = Site::new(&tools, &fs::read_to_string(repository().join("toolcell.toml")).unwrap());
    fs::create_dir(site.path("bin")).unwrap();
    std::os::unix::fs::symlink(cli().get_program(), site.path("bin/toolcell")).unwrap();
    std::os::unix::fs::symlink(repository().join("example-tools"), site.path("example-tools")).unwrap();
    site
}

fn stdout_of(command: &str, site: &Site) -> String {
    let path = format!("{}:{}", site.path("bin").display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(site.path("")).env("PATH", path).env("TOOLCELL_CACHE_DIR", cache_dir());
    let output = shell.output().unwrap();
    eprint!("$ {command}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_console_example_prints_what_it_shows() {
    let step = Regex::new(r"(?s)^((?:[^\n]*\\\n)*[^\n]*)\n?(.*)$").unwrap();
    let mut ran = 0;
    for (path, page) in pages() {
        let site = after_the_demo();
        for block in blocks(&page, "console") {
            for (_, [command, shown]) in
                format!("\n{block}").split("\n$ ").skip(1).map(|text| step.captures(text).unwrap().extract())
            {
                let pattern = regex::escape(shown.trim_end()).replace('…', ".*");
                let printed = stdout_of(command, &site);
                let is_shown = Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(printed.trim_end());
                assert!(is_shown, "{}: `{command}` printed\n{printed}", path.display());
                ran += 1;
            }
        }
    }
    assert!(ran > 0);
}

#[test]
fn the_demo_shows_two_results_a_bad_argument_and_a_runaway() {
    let printed = stdout_of("toolcell answer --format anthropic < example-tools/turn.json", &after_the_demo());
    let messages: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let results = messages[0]["content"].as_array().unwrap();
    let expected = [("42", false), ("Oolong", false), ("/units must be", true), ("fuel", true)];
    assert_eq!(results.len(), expected.len());
    for (result, (words, is_error)) in results.iter().zip(expected) {
        assert!(result["content"].to_string().contains(words), "{result}");
        assert_eq!(result["is_error"] == true, is_error, "{result}");
    }
}

#[test]
fn every_config_example_parses() {
    for (path, page) in pages() {
        for block in blocks(&page, "toml") {
            Config::from_toml(block, &path).unwrap();
        }
    }
}

/// The anchor that GitHub gives each heading of `page`.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("\n```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_dropped = |character: char| !character.is_alphanumeric() && !"-_ ".contains(character);
    headings.map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_to_its_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)#?([^):]*)\)").unwrap();
    for (path, page) in pages() {
        for (_, [file, anchor]) in link.captures_iter(&page).map(|link| link.extract()) {
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{} links to {file}", path.display());
            let has_heading = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|each| each == anchor);
            assert!(anchor.is_empty() || has_heading(), "{} links to {file}#{anchor}", path.display());
        }
    }
}

#[test]
fn every_page_is_in_the_index_and_has_its_rust_compiled() {
    let read = |file: &str| fs::read_to_string(repository().join(file)).unwrap();
    assert!(read("README.md").contains("(docs/README.md)"));
    for page in manual() {
        let file = page.file_name().unwrap().display().to_string();
        assert!(file == "README.md" || read("docs/README.md").contains(&format!("({file})")), "the index lacks {file}");
        let name = format!("docs/{file}");
        let has_rust = read(&name).contains("```rust");
        assert!(!has_rust || read("tests/src/manual.rs").contains(&name), "tests/src/manual.rs lacks {name}");
    }
}

#[test]
fn every_test_that_holds_a_promise_exists() {
    let mut search = Command::new("grep");
    search.args(["-rhoE", "--include=*.rs", "--include=*.py", r"(fn|def) \w+\(", "host", "tests"]);
    let functions = String::from_utf8(search.current_dir(repository()).output().unwrap().stdout).unwrap();
    let page = fs::read_to_string(repository().join("docs/promises.md")).unwrap();
    let test = Regex::new(r"`([a-z]+(?:_[a-z0-9]+){2,})`").unwrap();
    assert!(test.is_match(&page));
    for (_, [name]) in test.captures_iter(&page).map(|test| test.extract()) {
        assert!(functions.contains(&format!(" {name}(")), "there is no test {name}");
    }
}
