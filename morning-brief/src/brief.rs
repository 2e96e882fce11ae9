//! All that is known of one night. Every format is a plain function of this.

use nightkit_core::base::clock::Time;
use nightkit_core::model::config::Authority;
use nightkit_core::model::decisions::{Decision, Desk};
use nightkit_core::model::run::{CheckResult, Run, Spend};
use nightkit_core::model::tasks::Task;
use nightkit_core::store::vault::{RunFolder, Vault};
use nightkit_core::sys::git::{self, Change, Repo};
use nightkit_core::sys::handoff;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Result};

use crate::log::Log;
use crate::source::{Present, Source};
use crate::story::Story;
use crate::tally::Tally;
use crate::verified::Verified;

pub struct Brief {
    pub now: Time,
    pub project: String,
    pub run: Run,
    pub story: Story,
    pub log: Log,
    pub tally: Tally,
    pub verified: Verified,
    pub decisions: Vec<Decision>,
    /// How many `blocked` entries came past the desk's limit.
    pub unlisted: u64,
    /// Whether the shell that drove the loop is gone, with the run unfinished.
    pub interrupted: bool,
    /// Whether this is the project's newest run, rather than an earlier one or a lone log.
    pub is_tonight: bool,
    pub evidence: Option<Evidence>,
    pub diff: Option<Diff>,
    pub tier: Option<Authority>,
    /// Where git and the handoff disagree.
    pub disagreements: Vec<String>,
    /// The id of the run before.
    pub previous: Option<String>,
    pub troubles: Vec<String>,
    masked: bool,
}

/// What the last pass of the checks says of the project as it stands.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    Current,
    TreeChanged,
    ChecksChanged,
    /// There is no tree to tie it to.
    Untied,
    Missing,
}

pub struct Diff {
    /// The largest first. None if git no longer has the trees.
    pub changes: Option<Vec<Change>>,
    pub command: String,
}

impl Brief {
    pub fn read(project: &Project, source: Source, now: Time) -> Result<Self> {
        let Source {
            log,
            folder,
            mut run,
            present,
            masked,
            mut troubles,
        } = source;
        let (mut desk, mut story, mut verified) =
            (Desk::default(), Story::default(), Verified::default());
        if let Some(folder) = &folder {
            let replayed = folder.replay(|at, event, before| {
                desk.event(at, event, before);
                story.event(at, event, before);
                verified.event(event, before);
            });
            run = troubles
                .note(replayed)
                .unwrap_or_else(|| up_to_the_damage(folder));
        }
        let tree = present.as_ref().and_then(|present| present.tree.as_deref());
        story.finish(&run, now);
        verified.finish(&run, tree);
        let tally = Tally::read(&log, &verified, &mut desk, run.id.is_empty())
            .context("read", &log.path)?;
        let disagreements = tree.and_then(|_| troubles.note(handoff::disagreements(project, &run)));
        let driver = run
            .starter
            .filter(|(_, drives)| *drives == Some(true) && run.stop.is_none());
        Ok(Self {
            now,
            project: project.name(),
            decisions: desk.decisions(&run, masked),
            unlisted: desk.overflow,
            // A sandbox hides the loop's shell from the agent.
            interrupted: !masked && driver.is_some_and(|(shell, _)| !shell.is_alive()),
            is_tonight: present.is_some(),
            evidence: present
                .as_ref()
                .filter(|_| folder.is_some())
                .map(|present| Evidence::of(&run, present)),
            diff: Diff::of(project, &run, tree),
            tier: story.tier(project, &run),
            disagreements: disagreements.unwrap_or_default(),
            previous: folder.and_then(|folder| previous(project, &folder)),
            troubles: troubles.0,
            run,
            story,
            log,
            tally,
            verified,
            masked,
        })
    }

    pub fn spend(&self) -> Spend {
        self.run.spend().and(self.tally.spend)
    }

    pub fn tasks(&self) -> &[Task] {
        self.run.tasks.as_ref().map_or(&[], |list| &list.tasks)
    }

    /// A check's result as this reader may see it.
    pub fn visible(&self, check: &CheckResult) -> CheckResult {
        if self.masked {
            check.masked()
        } else {
            check.clone()
        }
    }

    pub fn last_sign_of_life(&self) -> Option<Time> {
        self.story
            .alive_at
            .max(self.tally.window.map(|(_, last)| last))
    }

    /// From the first thing that happened to the stop, or to the last sign of life.
    pub fn window(&self) -> Option<(Time, Time)> {
        let began = self.run.begun.as_ref().map(|begun| begun.at);
        let to = self
            .run
            .stop
            .as_ref()
            .map(|(at, _)| *at)
            .or(self.last_sign_of_life())?;
        Some((
            began
                .into_iter()
                .chain(self.tally.window.map(|(first, _)| first))
                .fold(to, Ord::min),
            to,
        ))
    }
}

impl Evidence {
    fn of(run: &Run, present: &Present) -> Self {
        match (&run.proof, &present.tree) {
            (None, _) => Self::Missing,
            (Some(proof), _) if present.suite.as_ref().is_some_and(|it| *it != proof.suite) => {
                Self::ChecksChanged
            }
            (Some(proof), Some(tree)) if proof.trees.contains(tree) => Self::Current,
            (Some(_), Some(_)) => Self::TreeChanged,
            (Some(_), None) => Self::Untied,
        }
    }
}

impl Diff {
    fn of(project: &Project, run: &Run, present: Option<&str>) -> Option<Self> {
        let from = &run.begun.as_ref()?.point.as_ref()?.tree;
        let to = run
            .stop
            .as_ref()
            .and_then(|(_, stop)| stop.tree.as_deref())
            .or(present)?;
        let mut changes = Repo::of(project)
            .ok()
            .flatten()
            .and_then(|repo| repo.changes(from, to).ok());
        changes
            .iter_mut()
            .for_each(|all| all.sort_by_key(|it| std::cmp::Reverse(it.added + it.removed)));
        Some(Self {
            changes,
            command: format!("git diff {} {}", git::short(from), git::short(to)),
        })
    }
}

fn up_to_the_damage(folder: &RunFolder) -> Run {
    let mut run = Run::default();
    // Why it fails has been noted already.
    let _ = folder.replay(|at, event, _| run.apply(at, event));
    run
}

/// The newest earlier run in which anything happened.
fn previous(project: &Project, folder: &RunFolder) -> Option<String> {
    let runs = Vault::of(project).and_then(|vault| vault.runs()).ok()?;
    let mut earlier = runs
        .into_iter()
        .rev()
        .filter(|run| run.number() < folder.number());
    earlier
        .find(|run| {
            run.state()
                .map_or(true, |run| run.begun.is_some() || run.log_read > 0)
        })
        .map(|run| run.id)
}
