//! Tasks that name a file which the agent may not change.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::config::GateConfig;
use nightkit_core::model::paths::{self, CONFIG};
use nightkit_core::model::tasks::Task;
use nightkit_core::model::tree::ChangeKind;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::seal::{Scope, Seal};

use super::report::Report;

/// How many files get a note each.
const FILES_NAMED: usize = 10;

/// Such a task may only mean to read the file, so this is a note and no failure.
pub fn named_in_tasks(
    report: &mut Report,
    project: &Project,
    gate: &GateConfig,
    tasks: &[Task],
) -> Result<()> {
    let seal = Seal::take(&Scope {
        project,
        gate,
        mission: None,
    })?;
    let protected = ProtectedFiles::new(gate, &seal);
    let mut tasks_by_file = BTreeMap::<&str, Vec<&Task>>::new();
    for task in tasks {
        let files: BTreeSet<&str> = words_of(task)
            .filter_map(|word| protected.named_by(word))
            .collect();
        for file in files {
            tasks_by_file.entry(file).or_default().push(task);
        }
    }
    for (file, tasks) in tasks_by_file.into_iter().take(FILES_NAMED) {
        let way_out = if file == CONFIG {
            "change it yourself".to_owned()
        } else {
            format!("change it yourself, or take it out of `protect` or `keep_out` in {CONFIG}")
        };
        let file = text::clip(file, 200);
        report.note_on_tasks(
            &tasks,
            &format!("{file} is protected; if the work has to change it, {way_out}"),
        )?;
    }
    Ok(())
}

/// The words of a task and its steps, without the marks around them. Its `verify:` is left out,
/// since a protected test is the best thing for that to run.
fn words_of(task: &Task) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "`'\"“”‘’()[]<>,;:!?".contains(c);
    std::iter::once(&task.description)
        .chain(&task.steps)
        .flat_map(move |text| text.split(is_gap))
        .map(|word| word.trim_end_matches('.').trim_matches('*'))
        .map(|word| word.trim_start_matches("./"))
}

struct ProtectedFiles<'a> {
    gate: &'a GateConfig,
    seal: &'a Seal,
    /// A sealed path for each file name, since people often leave the folder out.
    by_name: HashMap<&'a str, &'a str>,
}

impl<'a> ProtectedFiles<'a> {
    fn new(gate: &'a GateConfig, seal: &'a Seal) -> Self {
        let mut by_name = HashMap::new();
        for path in seal.paths() {
            if let Some((_, name)) = path.rsplit_once('/') {
                by_name.entry(name).or_insert(path);
            }
        }
        Self {
            gate,
            seal,
            by_name,
        }
    }

    fn named_by(&self, word: &'a str) -> Option<&'a str> {
        if word == CONFIG || self.seal.has(word) {
            return Some(word);
        }
        // "Make the tests pass" does not name the folder `tests`.
        if !word.contains(['/', '.']) {
            return None;
        }
        if paths::is_tampering(self.gate, word.as_ref(), ChangeKind::Added) {
            return Some(word);
        }
        self.by_name.get(word).copied()
    }
}
