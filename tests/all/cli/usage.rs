//! What all commands share: flags, the config file, help and completions.

use std::fs;

use toolcell_tests::{Site, cli};

use crate::outcome::exits;

#[test]
fn bad_usage_exits_with_2() {
    for (arguments, words) in
        [(&[][..], "Usage"), (&["lsit"], "list"), (&["call"], "<NAME>"), (&["list", "--x"], "--x")]
    {
        let printed = exits(2, cli().args(arguments));
        printed.warns(words);
        assert_eq!(printed.stdout, "");
    }
}

#[test]
fn a_bad_config_exits_with_2_and_names_its_line() {
    let site = Site::new(&["echo"], "[limits]\ntimout = '1s'");
    exits(2, site.cli().arg("list")).warns("toolcell.toml:2");
    site.write("toolcell.toml", "\n\n[tool.ecko]\nenabled = false");
    exits(2, site.cli().args(["call", "echo"])).warns("toolcell.toml:3");
    site.write("toolcell.toml", b"\xff\xfe#\0");
    exits(2, site.cli().arg("list")).warns("not UTF-8");
    exits(2, site.cli().args(["list", "--config", "absent.toml"])).warns("absent.toml");
}

#[test]
fn the_config_is_optional_and_may_have_a_bom_and_crlf() {
    let site = Site::new(&["echo"], "\u{feff}[tool.echo]\r\ndescription = 'Ours.'\r\n");
    assert_eq!(exits(0, site.cli().arg("list")).stdout, "echo  Ours.\n");
    fs::remove_file(site.path("toolcell.toml")).unwrap();
    assert_eq!(exits(0, site.cli().arg("list")).stdout, "echo  Gives the text back.\n");
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 1, "it left something beside `tools`");
}

#[test]
fn with_tools_only_config_names_a_file() {
    let site = Site::new(&["echo"], "tool.echo.description = 'Ours.'");
    let passed_over = exits(0, site.cli().args(["--tools", "tools", "list"]));
    assert_eq!(passed_over.stdout, "echo  Gives the text back.\n");
    passed_over.warns("toolcell.toml is not read");
    assert_eq!(
        exits(0, site.cli().args(["--config", "toolcell.toml", "list", "--tools", "tools"])).stdout,
        "echo  Ours.\n"
    );
}

#[test]
fn a_relative_tools_dir_starts_at_the_config_file() {
    let site = Site::new(&["echo"], "tools_dir = 'tools'");
    let elsewhere = Site::new(&[], "");
    assert!(
        exits(0, elsewhere.cli().args(["list", "--config"]).arg(site.path("toolcell.toml"))).stdout.starts_with("echo")
    );
}

#[test]
fn a_missing_tools_directory_exits_with_2() {
    let printed = exits(2, Site::new(&[], "").cli().args(["list", "--tools", "absent"]));
    printed.warns("cannot read absent");
    printed.warns("name another with --tools");
}

#[test]
fn every_command_and_flag_has_help_and_is_in_the_reference() {
    let (reference, mut definition) = (include_str!("../../../docs/cli.md"), toolcell_cli::definition());
    definition.build();
    for command in definition.get_subcommands().filter(|command| command.get_name() != "help") {
        let name = command.get_name();
        assert!(exits(0, cli().args([name, "--help"])).stdout.starts_with(&command.get_about().unwrap().to_string()));
        assert!(reference.contains(&format!("`{name}")), "docs/cli.md lacks {name}");
        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "{name} {} has no help", argument.get_id());
            let is_on_this_page = ["list", "call", "inspect"].contains(&name);
            let flag = argument.get_long().filter(|_| is_on_this_page).unwrap_or_default();
            assert!(reference.contains(&format!("--{flag}")), "docs/cli.md lacks {name} --{flag}");
        }
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = exits(0, cli().args(["completions", shell])).stdout;
        assert!(script.contains("inspect") && script.contains("strict"), "{shell}");
    }
}
