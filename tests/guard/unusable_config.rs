//! `start` refuses at once a config that a later tool could not use.

use crate::harness::{Night, shows};

fn unusable_configs() -> Vec<(String, &'static str)> {
    let check = |keys: &str| format!("check = [{{ name = 'unit', {keys} }}]");
    let nested_glob = format!("{}a{}", "{".repeat(240), "}".repeat(240));
    vec![
        (check(r"run = 'true', expect = '\p{Digitt}'"), "`expect`"),
        (check(r"run = 'true', expect = '\w{900}'"), "`expect`"),
        (check(r#"run = "true\u0000""#), "`run`"),
        (check("run = 'true', results = 'xunit'"), "xunit"),
        (check("run = 'true', results = 'junit:a['"), "a["),
        (check("run = 'true', timeout = 'soon'"), "soon"),
        (
            "episode.limit_patterns = ['quota (']".into(),
            "`limit_patterns`",
        ),
        (
            r"episode.limit_patterns = ['\p{Digitt}']".into(),
            "`limit_patterns`",
        ),
        ("episode.limit_patterns = [' ']".into(), "`limit_patterns`"),
        (r#"limits.progress = "ls\u0000""#.into(), "`progress`"),
        (r#"branch.setup = "ls\u0000""#.into(), "`setup`"),
        ("gate.watch = ['a[']".into(), "a["),
        (format!("gate.watch = ['{nested_glob}']"), "braces"),
    ]
}

#[test]
fn it_names_the_line_and_leaves_the_last_run_alone() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; runaway-guard stop");
    let last_run = night.status()["run"].clone();
    for (config, cause) in unusable_configs() {
        night.write("nightshift.toml", format!("# A title\n{config}"));
        for call in ["runaway-guard start", "runaway-guard accept"] {
            shows(
                &night.exits(2, call).err,
                &["nightshift.toml, line 2", cause],
            );
        }
    }
    night.ok("rm nightshift.toml");
    assert_eq!(night.status()["run"], last_run);
}

#[test]
fn the_hidden_checks_are_tried_too() {
    let night = Night::repo(&[("nightshift.toml", "gate.hidden = '~/hidden.toml'")]);
    let hidden = r"check = [{ name = 'a', run = 'true', expect = '\p{Digitt}' }]";
    std::fs::write(night.home.join("hidden.toml"), hidden).unwrap();
    let said = night.exits(2, "runaway-guard start").err;
    shows(&said, &["hidden.toml, line 1", "`expect`"]);
}
