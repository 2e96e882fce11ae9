//! Finding what there is to read. A bad night is when the page matters most, so trouble is noted and passed over.

use std::path::Path;

use nightkit_core::model::config::ConfigText;
use nightkit_core::model::run::Run;
use nightkit_core::store::night::{Night, View};
use nightkit_core::store::vault::{RunFolder, Vault};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Result};

use crate::log::Log;

/// How many ids a refusal lists.
const IDS_SHOWN: usize = 30;

#[derive(Default)]
pub struct Source {
    pub log: Log,
    pub folder: Option<RunFolder>,
    /// The state, for when there is no record to fold.
    pub run: Run,
    /// The project as it stands, which speaks only of the newest run.
    pub present: Option<Present>,
    /// Whether the agent is reading, who may not learn the names of hidden checks.
    pub masked: bool,
    pub troubles: Troubles,
}

#[derive(Default)]
pub struct Present {
    pub tree: Option<String>,
    /// The digest of the configured checks, if the config can be read.
    pub suite: Option<String>,
}

/// What could not be read or recorded.
#[derive(Default)]
pub struct Troubles(pub Vec<String>);

impl Troubles {
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| error.to_string())
            .map_err(|trouble| self.add(trouble))
            .ok()
    }

    fn add(&mut self, trouble: String) {
        if !self.0.contains(&trouble) {
            self.0.push(trouble);
        }
    }
}

impl Source {
    pub fn of_log(path: &Path) -> Result<Option<Self>> {
        Ok(Log::named(path)?.map(|log| Self {
            log,
            ..Self::default()
        }))
    }

    pub fn of_run(project: &Project, id: &str) -> Result<Option<Self>> {
        let vault = Vault::of(project)?;
        let runs = vault.runs()?;
        let folder = runs
            .iter()
            .find(|run| run.id == id.trim())
            .ok_or_else(|| unknown_run(id, &runs))?;
        let is_newest = vault
            .current()
            .ok()
            .flatten()
            .is_some_and(|current| current.id == folder.id);
        let tonight = is_newest.then(|| Self::of_tonight(project)).flatten();
        if let Some(tonight) = tonight.filter(|it| {
            it.folder
                .as_ref()
                .is_some_and(|newest| newest.id == folder.id)
        }) {
            return Ok(Some(tonight));
        }
        let masked = View::as_recorded(project).unwrap_or_default().is_agents();
        let mut source = Self {
            folder: Some(folder.clone()),
            masked,
            ..Self::default()
        };
        source.log.add(&folder.log()).map(|()| Some(source))
    }

    pub fn of_tonight(project: &Project) -> Option<Self> {
        let (mut troubles, mut present, mut log) =
            (Troubles::default(), Present::default(), Log::default());
        let settled = troubles.note(settle(project));
        let view = settled
            .or_else(|| troubles.note(View::as_recorded(project)))
            .unwrap_or_else(|| {
                // A ruined record can still be read up to the damage.
                let mut view = View::default();
                view.folder = Vault::of(project)
                    .and_then(|vault| vault.current())
                    .ok()
                    .flatten();
                view
            });
        if view.folder.is_some() && !project::inside_episode() {
            let tree = Repo::of(project)
                .and_then(|repo| repo.map(|repo| repo.tree(&view.run.left_out())).transpose());
            present.tree = troubles.note(tree).flatten().map(|tree| tree.id);
            let texts = view
                .run
                .binding_terms()
                .map_or_else(|| ConfigText::read(project), |it| Ok(it.texts.clone()));
            present.suite = texts
                .and_then(|texts| Ok(texts.suite(&texts.parse(project)?)))
                .ok();
        }
        let copy = view.folder.as_ref().map(RunFolder::log);
        // Until it has been cleared, `night.log` is still the last run's.
        let live = Some(project.log()).filter(|_| copy.is_none() || view.run.stale_log.is_none());
        for path in copy.into_iter().chain(live) {
            troubles.note(log.add(&path));
        }
        let (masked, present) = (
            view.is_agents(),
            Some(present).filter(|_| !project::inside_episode()),
        );
        let has_anything = log.exists()
            || view.folder.is_some()
            || view.run.begun.is_some()
            || !troubles.0.is_empty();
        has_anything.then_some(Self {
            log,
            folder: view.folder,
            run: view.run,
            present,
            masked,
            troubles,
        })
    }
}

/// Brings the record up to date, so that a crashed episode, a deleted folder and a rewritten log are on the page.
pub fn settle(project: &Project) -> Result<View> {
    if project::inside_episode() {
        return View::as_recorded(project);
    }
    let Some(mut night) = Night::open_if_any(project)? else {
        return Ok(View::default());
    };
    night.hear_log(true)?;
    night.commit()?;
    Ok(View::of(&night))
}

fn unknown_run(id: &str, runs: &[RunFolder]) -> Error {
    let mut ids: Vec<String> = runs
        .iter()
        .rev()
        .take(IDS_SHOWN)
        .map(|run| run.id.clone())
        .collect();
    ids.extend((runs.len() > IDS_SHOWN).then(|| format!("and {} older", runs.len() - IDS_SHOWN)));
    Error::refused(match ids.as_slice() {
        [] => format!("there is no run `{id}`: this project has had no run yet"),
        _ => format!(
            "there is no run `{id}`. The runs, the newest first:\n{}",
            ids.join("\n")
        ),
    })
}
