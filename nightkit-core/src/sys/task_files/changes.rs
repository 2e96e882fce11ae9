//! Comparing the agent's two copies of the list with the frozen one: claims, proposals and
//! rewrites.

use std::collections::HashSet;
use std::path::Path;

use super::markdown::Reader;
use super::moved::present_path;
use super::parse::{self, SIZE_LIMIT};
use super::published::published_path;
use crate::Result;
use crate::base::{files, text};
use crate::model::tasks::{
    Claims, Layout, Names, Task, TaskList, TaskState, pair, waits_as_before,
};
use crate::sys::project::Project;

const PROPOSAL_LIMIT: usize = 200;

/// What the task file and `tasks.json` say now.
#[derive(Default)]
pub struct ListChanges {
    /// The honest part.
    pub claims: Claims,
    /// How the task file was tampered with. Each follows the file's name in a sentence.
    pub in_mission: Vec<String>,
    /// The same for `tasks.json`.
    pub in_published: Vec<String>,
    /// The task file's text.
    pub mission: Option<String>,
    /// Whether `tasks.json` is missing, or behind the list.
    pub is_copy_stale: bool,
}

/// Reads both files. One that cannot be read has been rewritten, except that `tasks.json` may
/// simply be gone.
pub fn changes(project: &Project, list: &TaskList) -> ListChanges {
    let mut found = ListChanges::default();
    let path = present_path(project, list).unwrap_or_else(|| list.source.clone());
    if let Err(error) = found.read_mission(&project.root.join(&path), list) {
        found
            .in_mission
            .push(format!("can no longer be read ({error})"));
    }
    found.claims.moved_to = (path != list.source).then_some(path);
    if let Err(error) = found.read_published(&published_path(project), list) {
        found
            .in_published
            .push(format!("can no longer be read ({error})"));
    }
    let mut seen = HashSet::new();
    found
        .claims
        .proposals
        .retain(|proposal| seen.insert(proposal.clone()));
    found.claims.proposals.truncate(PROPOSAL_LIMIT);
    found
}

impl ListChanges {
    fn read_mission(&mut self, path: &Path, list: &TaskList) -> Result<()> {
        if !list.has_tasks_of_its_file() {
            return Ok(());
        }
        let Some(text) = files::read_text(path, SIZE_LIMIT)? else {
            self.in_mission.push("was removed".into());
            return Ok(());
        };
        let present = parse::wherever_moved(list, path, &text)?;
        let names = Names::of(&list.tasks);
        for (frozen, place) in list.tasks.iter().zip(pair(&list.tasks, &present)) {
            if !frozen.is_in_the_file() {
                continue;
            }
            let Some(place) = place else {
                self.in_mission
                    .push(rewrite(frozen, "was removed or reworded"));
                continue;
            };
            let now = &present[place];
            if let Some(how) = how_the_demands_differ(frozen, now, &names) {
                self.in_mission.push(rewrite(frozen, how));
            } else if now.ticked && !frozen.ticked {
                self.claims.ticked.push(frozen.id.clone());
            } else if frozen.ticked && !now.ticked {
                self.claims.unticked.push(frozen.id.clone());
            }
        }
        // What stands in another section was never the list's, and is no proposal.
        let in_section = match list.layout.section {
            Some(_) => parse::in_section(list, path, &text).unwrap_or_default(),
            None => present,
        };
        self.claims
            .proposals
            .extend(additions(&list.tasks, &in_section));
        self.mission = Some(text);
        Ok(())
    }

    fn read_published(&mut self, path: &Path, list: &TaskList) -> Result<()> {
        let text = files::read_text(path, 2 * SIZE_LIMIT)?.unwrap_or_default();
        if text.trim().is_empty() {
            self.is_copy_stale = true;
            return Ok(());
        }
        let present = parse::parse(path, &text, &Layout::default(), Reader::Lenient)?.tasks;
        for (frozen, place) in list.tasks.iter().zip(pair(&list.tasks, &present)) {
            let Some(place) = place else {
                if frozen.is_in_the_file() {
                    self.in_published
                        .push(rewrite(frozen, "was removed or reworded"));
                } else {
                    // It may have been added since the copy was written.
                    self.is_copy_stale = true;
                }
                continue;
            };
            let passes = present[place].ticked;
            if passes && frozen.state == TaskState::Open {
                self.claims.claimed.push(frozen.id.clone());
            } else if passes != frozen.state.is_said_done() {
                self.is_copy_stale = true;
            }
        }
        self.claims
            .proposals
            .extend(additions(&list.tasks, &present));
        Ok(())
    }
}

fn how_the_demands_differ(frozen: &Task, now: &Task, names: &Names) -> Option<&'static str> {
    if now.verify != frozen.verify {
        Some("has another verify:")
    } else if !waits_as_before(frozen, now, names) {
        Some("has another after:")
    } else if now.criteria != frozen.criteria {
        Some("has other criteria")
    } else if !has_every_step(now, frozen) {
        Some("has lost a step")
    } else {
        None
    }
}

fn rewrite(task: &Task, how: &str) -> String {
    let description = text::clip(&task.description, 80);
    format!("was rewritten: task {} (\"{description}\") {how}", task.id)
}

/// A step may have gained a note after its text.
fn has_every_step(now: &Task, frozen: &Task) -> bool {
    let mut present: Vec<&str> = now.steps.iter().map(String::as_str).collect();
    present.sort_unstable();
    frozen.steps.iter().all(|step| {
        let first_not_before = present.partition_point(|text| *text < step.as_str());
        present
            .get(first_not_before)
            .is_some_and(|text| text.starts_with(step))
    })
}

fn additions(frozen: &[Task], now: &[Task]) -> Vec<String> {
    let paired: HashSet<usize> = pair(frozen, now).into_iter().flatten().collect();
    let mut added = Vec::new();
    for (place, task) in now.iter().enumerate() {
        if !paired.contains(&place) && !task.dropped {
            added.push(text::clip(&task.description, 500).into());
        }
    }
    added
}
