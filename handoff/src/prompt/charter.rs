//! The prompt's section on what the worker may do.

use nightkit_core::model::config::{Authority, Config};

use crate::markdown::bullets;

const TESTS_MAY_CHANGE: &str =
    "You may add, change and delete tests, but the old ones must still pass on your code";
const OLD_TEST_IS_WRONG: &str = "\
If the task itself makes an old test wrong, change or remove that test, and claim with \
`handoff claim ID --why \"the reason\"`. A person then reviews it. Your own `verify-gate` does not run the old tests.";
const PROVE_WITH_A_TEST: &str =
    "Add a test that fails without your change, where you can. That is what proves a task.";

pub fn section(config: &Config) -> String {
    let Config {
        charter,
        gate,
        checks,
        ..
    } = config;
    let mut rules = Vec::new();
    if let Some(tier) = charter.tier() {
        rules.push(authority_in_words(tier).to_owned());
    }
    if let Some(may_edit) = &charter.may_edit {
        rules.extend(rule_about("Change only", may_edit.sources()));
    }
    if let Some(most) = charter.line_limit() {
        rules.push(format!(
            "Change at most {most} lines between two gates that pass."
        ));
    }
    rules.extend(rule_about("Never run", &charter.deny_commands));
    rules.extend(rule_about(
        "Never change, remove or add to",
        gate.protect.sources(),
    ));
    rules.extend(rule_about(
        "But new files are welcome at",
        gate.may_add.sources(),
    ));
    rules.extend(rule_about(TESTS_MAY_CHANGE, gate.tests.sources()));
    if !gate.tests.is_empty() {
        rules.push(OLD_TEST_IS_WRONG.to_owned());
    }
    if gate.prove {
        rules.push(PROVE_WITH_A_TEST.to_owned());
    }
    rules.extend(rule_about(
        "The person is shown every change to",
        gate.watch.sources(),
    ));
    let commands: Vec<String> = checks.iter().map(|check| check.run.clone()).collect();
    rules.extend(rule_about("The gate runs", &commands));
    bullets(rules)
}

fn authority_in_words(tier: Authority) -> &'static str {
    match tier {
        Authority::Restart => {
            "Your authority is `restart`: watch and restart things, but change no project file."
        }
        Authority::Fix => "Your authority is `fix`: make small, contained changes.",
        Authority::Rewrite => "Your authority is `rewrite`: change as much as the mission needs.",
    }
}

/// A rule and the paths or commands that it is about, if there are any.
fn rule_about(rule: &str, subjects: &[String]) -> Option<String> {
    if subjects.is_empty() {
        return None;
    }
    Some(format!("{rule}: `{}`", subjects.join("`, `")))
}
