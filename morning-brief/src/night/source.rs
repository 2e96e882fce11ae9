//! Finding what there is to read.

use std::path::{Path, PathBuf};

use nightkit_core::base::clock;
use nightkit_core::model::decisions::Audience;
use nightkit_core::model::run::Run;
use nightkit_core::model::run::WaitCause;
use nightkit_core::store::caller;
use nightkit_core::store::open;
use nightkit_core::store::recovery::{self, Comparison};
use nightkit_core::store::vault::{RunFolder, Vault};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Result};

use super::log_snapshot::LogSnapshot;
use super::problems::Problems;
use super::project_state::ProjectState;

/// How many ids a refusal lists.
const IDS_SHOWN: usize = 30;

/// What a brief is to be about.
pub enum Topic {
    Tonight,
    /// A run, by its id.
    Run(String),
    /// A log alone, with no record.
    Log(PathBuf),
}

#[derive(Default)]
pub struct Source {
    pub log: LogSnapshot,
    pub folder: Option<RunFolder>,
    /// The state, for when there is no record to fold.
    pub run: Run,
    /// Only the newest run has this, since the project as it stands says nothing of an earlier one.
    pub project_state: Option<ProjectState>,
    pub audience: Audience,
    pub problems: Problems,
}

impl Topic {
    /// What to say when there is nothing to read.
    pub fn why_missing(&self, project: &Project) -> String {
        let (path, last_run) = match self {
            Self::Log(path) => (path.clone(), None),
            Self::Tonight | Self::Run(_) => (project.log(), newest_folder(project)),
        };
        let advice = match last_run {
            Some(run) => format!("`morning-brief --run {}` shows the last night", run.id),
            None => "`nightlog` and `runaway-guard` begin one".to_owned(),
        };
        format!("there is no log at {}. {advice}", path.display())
    }
}

/// A page that is written while the run waits for an answer may lie there when the agent is back.
fn audience_of(project: &Project, view: &View) -> Audience {
    let wait = view.run.wait_for_the_person(clock::now());
    let awaits_an_answer = wait.is_some_and(|wait| wait.cause == WaitCause::Answer);
    if awaits_an_answer || caller::is_the_agent(project, &view.run).unwrap_or(true) {
        Audience::Others
    } else {
        Audience::Person
    }
}

impl Source {
    /// `None` if there is nothing to read.
    pub fn open(project: &Project, subject: &Topic) -> Result<Option<Self>> {
        match subject {
            Topic::Tonight => Ok(Self::of_tonight(project)),
            Topic::Run(id) => Self::of_run(project, id).map(Some),
            Topic::Log(path) => Self::of_log(path),
        }
    }

    fn of_log(path: &Path) -> Result<Option<Self>> {
        let Some(log) = LogSnapshot::of_argument(path)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            log,
            ..Self::default()
        }))
    }

    fn of_run(project: &Project, id: &str) -> Result<Self> {
        let runs = Vault::of(project)?.runs()?;
        let Some(folder) = runs.iter().find(|run| *run.id == *id.trim()) else {
            return Err(unknown_run(id, &runs));
        };
        // Reading tonight brings the record up to date, after which another run may be the newest.
        let is_this_run = |other: &RunFolder| other.id == folder.id;
        if newest_folder(project).as_ref().is_some_and(is_this_run)
            && let Some(tonight) = Self::of_tonight(project)
            && tonight.folder.as_ref().is_some_and(is_this_run)
        {
            return Ok(tonight);
        }

        let audience = audience_of(project, &View::as_recorded(project).unwrap_or_default());
        let mut log = LogSnapshot::default();
        log.add_copy(&folder.log())?;
        Ok(Self {
            log,
            folder: Some(folder.clone()),
            audience,
            ..Self::default()
        })
    }

    fn of_tonight(project: &Project) -> Option<Self> {
        let mut problems = Problems::default();
        let view = best_view(project, &mut problems);
        let project_state = if project::inside_episode() || problems.has_delay() {
            None
        } else if view.folder.is_some() {
            Some(ProjectState::read(project, &view, &mut problems))
        } else {
            Some(ProjectState::default())
        };
        let log = tonights_log(project, &view, &mut problems);

        let has_run = view.folder.is_some() || view.run.has_begun();
        if !has_run && !log.exists() && problems.is_empty() {
            return None;
        }
        Some(Self {
            log,
            audience: audience_of(project, &view),
            folder: view.folder,
            run: view.run,
            project_state,
            problems,
        })
    }
}

/// Brings the record up to date, so that a crashed episode, a deleted folder and a rewritten log
/// are on the page.
pub fn update_record(project: &Project) -> Result<View> {
    if project::inside_episode() {
        return View::as_recorded(project);
    }
    let Some(mut night) = open::night_if_any(project)? else {
        return Ok(View::default());
    };
    recovery::read_log(&mut night, Comparison::Thorough)?;
    night.save()?;
    Ok(View::of(&night))
}

/// The run up to date, or else as it was recorded, or else only its folder.
fn best_view(project: &Project, problems: &mut Problems) -> View {
    if let Some(view) = problems.note(update_record(project)) {
        return view;
    }
    if let Some(view) = problems.note(View::as_recorded(project)) {
        return view;
    }
    // A corrupt record can still be read up to the damage.
    let mut view = View::default();
    view.folder = newest_folder(project);
    view
}

fn tonights_log(project: &Project, view: &View, problems: &mut Problems) -> LogSnapshot {
    let mut log = LogSnapshot::default();
    if let Some(folder) = &view.folder {
        problems.note(log.add_copy(&folder.log()));
    }
    // Until it has been cleared, `night.log` is still the last run's.
    let is_last_runs = view.folder.is_some() && view.run.log.stale.is_some();
    if !is_last_runs {
        problems.note(log.add_copy(&project.log()));
    }
    log
}

fn newest_folder(project: &Project) -> Option<RunFolder> {
    Vault::of(project).ok()?.current().ok()?
}

fn unknown_run(id: &str, runs: &[RunFolder]) -> Error {
    if runs.is_empty() {
        return Error::refused(format!(
            "there is no run `{id}`: this project has had no run yet"
        ));
    }
    let mut message = format!("there is no run `{id}`. The runs, the newest first:");
    for run in runs.iter().rev().take(IDS_SHOWN) {
        message += &format!("\n{}", run.id);
    }
    if runs.len() > IDS_SHOWN {
        message += &format!("\nand {} older", runs.len() - IDS_SHOWN);
    }
    Error::refused(message)
}
