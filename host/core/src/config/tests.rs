use std::path::Path;
use std::time::Duration;

use super::*;

fn fault(text: &str) -> String {
    Config::from_toml(text, "toolcell.toml").unwrap_err().to_string()
}

#[test]
fn a_file_from_windows_reads_like_any_other() {
    let text =
        "\u{feff}tools_dir = 'my tools'\r\n[limits]\r\nmemory = '64 MiB'\r\ntimeout = '1.5s'\r\nfuel = 1_000\r\n";
    let config = Config::from_toml(text, "etc/toolcell.toml").unwrap();
    assert_eq!(config.tools_dir.as_deref(), Some(Path::new("etc/my tools")));
    assert_eq!(config.limits, Limits::default().memory(64 << 20).timeout(Duration::from_millis(1_500)).fuel(1_000));
}

#[test]
fn bad_settings_give_the_line_and_a_hint() {
    for (text, expected) in [
        ("[limits]\ntimout = '1s'", "toolcell.toml:2: unknown key `timout`; did you mean `timeout`?"),
        ("\n\n[tools.a]", "toolcell.toml:3: unknown key `tools`; did you mean `tool`?"),
        ("[tool.a]\napproval = 'Ask'", "toolcell.toml:2: unknown value `Ask`; did you mean `ask`?"),
        ("[store]\nurl = { fromenv = 'A' }", "toolcell.toml:2: unknown key `fromenv`; did you mean `from_env`?"),
        ("[limits]\nmemory = 'lots'", r#"toolcell.toml:2: expected a size such as "256MiB", not "lots""#),
        ("[host]\nqueue = -1", "toolcell.toml:2: expected a whole number, not -1"),
        ("[tool]\nenabled = false", "toolcell.toml:2: expected a table, not false"),
        ("[[tool]]", "toolcell.toml:1: expected a table, not a list"),
        ("[caller.a]\nallow = 'b'", r#"toolcell.toml:2: expected a list, not "b""#),
        ("[tool.a]\napproval = true", "toolcell.toml:2: expected `auto` or `ask`, not true"),
        ("[tool.a]\nrate = 10", r#"toolcell.toml:2: expected a number of calls with its period, such as "10/min""#),
        ("[limits]\nfuel = -1", "toolcell.toml:2: expected a whole number, not -1"),
        ("[limits]\ntimeout = 5", r#"toolcell.toml:2: expected a duration with its unit, such as "30s" or "500ms""#),
    ] {
        assert_eq!(fault(text), expected);
    }
    assert!(fault("[tool.a]\nrate = '0/min'").starts_with("toolcell.toml:2: expected at least one call"));
}

#[test]
fn a_character_that_only_looks_right_is_named() {
    assert!(fault("repair\u{a0}= true").contains("this line has a no-break space"));
    assert!(fault("[tool.a]\napproval = “ask”").contains("this line has a curly quote"));
    assert!(!fault("[tool.a]\ndescripton = '“a”'").contains("curly"));
}

#[test]
fn a_step_gets_dates_as_text_and_lines_with_plain_ends() {
    let arguments = "{ days = [2024-01-31], note = \"\"\"a\r\nb\"\"\", empty = {} }";
    let text = format!("[[composite.a.steps]]\r\ntool = 'b'\r\narguments = {arguments}");
    let config = Config::from_toml(&text, "toolcell.toml").unwrap();
    let expected = serde_json::json!({"days": ["2024-01-31"], "note": "a\nb", "empty": {}});
    assert_eq!(config.composite["a"].steps[0].arguments, expected);
}

#[test]
fn limits_that_are_set_twice_add_up() {
    let (fuel, steps) = (Limits::default().fuel(1), Limits::default().steps(2));
    let both = fuel.steps(2);
    assert_eq!(ComponentConfig::default().limits(fuel).limits(steps).limits, both);
    assert_eq!(CompositeConfig::default().limits(fuel).limits(steps).limits, both);
    assert_eq!(crate::ToolCall::new("a", serde_json::json!({})).limits(fuel).limits(steps).limits, both);
}

#[test]
fn a_later_error_finds_its_line() {
    let config = Config::from_toml("[caller.a]\ndeny = [\n  'x',\n  'y',\n]", "toolcell.toml").unwrap();
    let error = error_at(&config, &["caller", "a", "deny", "1"], "matches no tool");
    assert_eq!(error.to_string(), "toolcell.toml:4: caller.a.deny: matches no tool");
    assert_eq!(error_at(&Config::default(), &["tool", "b"], "is wrong").to_string(), "tool.b: is wrong");
}

#[test]
fn debug_output_holds_no_token() {
    let config = Config::from_toml("[caller.a]\ntoken = 'hunter2'", "toolcell.toml").unwrap();
    assert!(!format!("{config:?}").contains("hunter2"));
}

#[test]
fn a_unit_with_two_readings_is_refused_by_name() {
    for (text, unit) in [
        ("[limits]\ntimeout = '5M'", "`M`"),
        ("[limits]\ntimeout = '1h 5 M 3s'", "`M`"),
        ("[limits]\ntimeout = '500MS'", "`MS`"),
        ("[limits]\nmemory = '256M'", "`M`"),
        ("[limits]\noutput = '512k'", "`k`"),
        ("[host]\nmemory = '8 Gb'", "`Gb`"),
        ("[tool.a]\nrate = '10/M'", "`M`"),
        ("[tool.a]\nquota = '1000/m'", "`m`"),
        ("[caller.a]\nquota = '1000 / M'", "`M`"),
    ] {
        assert!(fault(text).starts_with("toolcell.toml:2: ") && fault(text).contains(unit), "{}", fault(text));
    }
    let text = "[limits]\ntimeout = '5m'\nmemory = '64Mi'\ninput = '2mb'\noutput = '100 B'\n[tool.a]\nrate = '1/m'";
    let expected = Limits::default().timeout(Duration::from_secs(300)).memory(64 << 20).input(2_000_000).output(100);
    assert_eq!(Config::from_toml(text, "toolcell.toml").unwrap().limits, expected);
}

#[test]
fn only_a_first_step_of_tilde_is_the_home_directory() {
    let home = std::env::home_dir().unwrap();
    let at = |path| locate(Path::new("etc"), path);
    assert_eq!([at("~"), at("~/a")], [home.clone(), home.join("a")]);
    assert_eq!([at("~a"), at("./~/a"), at("a/~")], ["etc/~a", "etc/~/a", "etc/a/~"].map(Path::new));
}
