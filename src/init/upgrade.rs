//! What to change in a config and a script that are there already, since `init` overwrites nothing.

use nightkit_core::Result;
use nightkit_core::model::config::{Config, on};
use nightkit_core::sys::project::Project;

use super::folder::{Listing, Workplace};
use super::{config, night_script, stacks};
use crate::script::Script;

/// The loop of a night on a branch.
const LOOP: &str = r#"checkout=$PWD  # and begin morning() with: cd "$checkout" || exit
tree=$(nightbranch open) && cd "$tree" || exit
verify-gate
while runaway-guard; do
  handoff prompt | episode -i -- "${agent[@]}"
  verify-gate --move-on
  nightbranch land
done"#;

/// The changes that give a project one task at a time, tests that may change, and a branch. There
/// are none if it has all that.
pub fn changes(project: &Project, present: &Config, script: &Script) -> Result<Option<String>> {
    let mut steps = Vec::new();
    if present.branch.is_none() {
        steps = config_changes(project, present)?;
    }
    if !script.calls_nightbranch() {
        let mut lines = LOOP.to_owned();
        if script.leaves_the_choice_to_episode() {
            lines = lines.replace(night_script::AGENT_ARGUMENTS, "");
        }
        steps.push(format!(
            "In the script, after `runaway-guard start`, make the loop:\n{}",
            indented(&lines)
        ));
    }
    Ok((!steps.is_empty()).then(|| steps.join("\n")))
}

fn config_changes(project: &Project, present: &Config) -> Result<Vec<String>> {
    let stacks = stacks::find(&Listing::of(&project.root, true, Workplace::Branch)?)?;
    let mut steps = Vec::new();
    if on(present.limits.max_tries).is_none() {
        steps.push("Under [limits], add:\n    max_tries = 3".to_owned());
    }
    if present.gate.tests.is_empty() {
        let tests = config::tests_array(&stacks);
        let keys = indented(&format!(
            "tests = {tests}\nprove = true\nprotect = [\"night.sh\"]"
        ));
        steps.push(format!(
            "Under [gate], in place of `protect`, `may_add` and `keep_out`, put:\n{keys}"
        ));
    }
    let mut found = stacks.iter().flat_map(|stack| {
        stack
            .checks
            .iter()
            .map(|check| stack.command_from_top(&check.run))
    });
    if found.any(|command| present.checks.iter().all(|check| check.run != command)) {
        steps.push(format!(
            "Unless yours say more, make the checks:\n{}",
            indented(&config::checks(&stacks))
        ));
    }
    steps.push(format!(
        "At the end of the config, add:\n{}",
        indented(&config::branch_table(&stacks))
    ));
    Ok(steps)
}

pub fn indented(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| format!("    {line}")).collect();
    lines.join("\n")
}
