//! The tasks' `verify:` commands. One may rest on test files that no configured check runs. Those
//! count as they were too.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::units::Span;
use nightkit_core::model::config::Check;
use nightkit_core::model::run::{CheckResult, Run, Verdict};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::vault::swap::FileChanges;
use nightkit_core::sys::project::Project;

use crate::check::{Echo, Excuses, Job};

/// The result of each `verify:` command that was run.
pub type OwnResults = HashMap<String, CheckResult>;

/// Programs that run the file which is named after them.
const INTERPRETERS: [&str; 10] = [
    "sh", "bash", "zsh", "env", "python", "python3", "node", "ruby", "perl", ".",
];

/// The test files that the work changed or deleted, as they were. New ones stay, since a `verify:`
/// often names a test that its task is to write.
pub struct OldOwnFiles {
    /// As the run found them, unless a review has let that version go.
    pub at_start: FileChanges,
    /// As the last finished task left them.
    pub last_finished: FileChanges,
    /// Whether the work is known to have added no passing test.
    pub has_no_new_test: bool,
}

/// A `verify:` command that passes, and the old files with which it has to pass too.
pub struct Rerun {
    pub command: String,
    pub changes: FileChanges,
}

/// The check that a `verify:` command is. People write `pytest` or `mocha` there, as in their own
/// shell. In a work tree that must be what `setup` installed, since their own Python environment
/// would test their checkout.
pub fn own_check(project: &Project, command: &str) -> Check {
    let mut check = Check::of_command(command);
    if project.is_work_tree() {
        check.run = format!(r#"PATH="$PWD/.venv/bin:$PATH:$PWD/node_modules/.bin"; {command}"#);
    }
    check
}

/// Runs the `verify:` command of each task that is claimed, finished or just planned, and each
/// command once.
pub fn run_all(project: &Project, run: &Run, timeout: Option<Span>) -> Result<OwnResults> {
    let mut commands = BTreeSet::new();
    for task in run.tasks.all() {
        if task.state.is_said_done() {
            commands.extend(&task.verify);
        }
    }
    if let Some(draft) = run.own_draft() {
        commands.extend(draft.list.tasks.iter().flat_map(|task| &task.verify));
    }
    let mut results = OwnResults::new();
    for command in commands {
        let job = Job {
            check: &own_check(project, command),
            folder: &project.root,
            worker: project.worker(),
            echo: Echo::Nowhere,
            timeout,
            excuses: Excuses::default(),
        };
        results.insert(command.clone(), job.run_once()?.result);
    }
    Ok(results)
}

/// Which commands run again. `results` are theirs on the files as they stand.
pub fn reruns(run: &Run, results: &OwnResults, old: &OldOwnFiles) -> Vec<Rerun> {
    let mut claimed = BTreeSet::new();
    for task in run.tasks.in_state(TaskState::Claimed) {
        claimed.extend(&task.verify);
    }
    let mut reruns = Vec::new();
    for (command, result) in results {
        let changes = old.for_command(command, claimed.contains(command));
        if result.status == Verdict::Pass && !changes.is_empty() {
            let command = command.clone();
            reruns.push(Rerun { command, changes });
        }
    }
    reruns.sort_by(|one, other| one.command.cmp(&other.command));
    reruns
}

impl OldOwnFiles {
    fn for_command(&self, command: &str, is_claimed: bool) -> FileChanges {
        // A command that picks a new test out of an old file would fail on the old one, for honest
        // work.
        let mut changes = if is_claimed && self.has_no_new_test {
            self.last_finished.clone()
        } else {
            FileChanges::new()
        };
        for script in scripts_of(command) {
            let first = self.at_start.get(&script);
            if let Some(file) = first.or(self.last_finished.get(&script)) {
                changes.insert(script, file.clone());
            }
        }
        changes
    }
}

/// What `command` runs as a program, itself or through an interpreter.
pub fn scripts_of(command: &str) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    for simple_command in command.split([';', '&', '|', '(', ')', '\n']) {
        let mut words = simple_command.split_whitespace();
        let program = words.find(|word| {
            let name = word.rsplit('/').next().unwrap_or(word);
            !word.starts_with('-') && !word.contains('=') && !INTERPRETERS.contains(&name)
        });
        if let Some(program) = program {
            let path = program.trim_matches(['"', '\'']).trim_start_matches("./");
            scripts.push(PathBuf::from(path));
        }
    }
    scripts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_told_from_an_argument() {
        let runs_it = |command| scripts_of(command).contains(&PathBuf::from("tests/a"));
        assert!(runs_it("./tests/a"));
        assert!(runs_it("make && CI=1 bash -e 'tests/a' 3"));
        assert!(runs_it(".venv/bin/python tests/a"));
        assert!(!runs_it("python -m pytest tests/a"));
        assert!(!runs_it("grep -q new tests/a"));
    }
}
