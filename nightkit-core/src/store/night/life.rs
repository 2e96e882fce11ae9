//! A run's life: its record is opened, it begins, it is sealed, and it stops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use chrono::Local;

use super::Night;
use crate::base::files::{self, Durability};
use crate::base::{cli, clock, text};
use crate::model::config::{ConfigText, Limits};
use crate::model::decisions::Desk;
use crate::model::run::{Event, Opener, Opening, Request, Run, Stop, StopReason, Terms};
use crate::model::tasks::{self, Layout, TaskList};
use crate::store::vault::{Mirror, Record, SavedFile, Store, TestFiles, Vault};
use crate::sys::git::{self, Point, Repo};
use crate::sys::own_output;
use crate::sys::process::ProcessId;
use crate::sys::project::{CONFIG, MISSION, Project};
use crate::sys::seal::{Scope, Seal};
use crate::{Context, Error, Result};

/// The largest protected file of which a copy is saved.
const COPY_LIMIT: u64 = 16 << 20;

/// A task file as it was just read. A mission in prose has a text and no list.
#[derive(Default)]
pub struct Mission {
    /// Its tasks.
    pub list: Option<TaskList>,
    /// Its text.
    pub text: Option<String>,
}

/// The living shell that started `run` and may be driving it, unless this process is one of its own.
pub fn other_driver(run: &Run) -> Option<ProcessId> {
    let (shell, drove) = run.starter?;
    (drove != Some(false) && shell.is_alive() && !shell.is_ancestor()).then_some(shell)
}

/// Opens a record after one that cannot be read, with as much of that one's memory as can.
pub(super) fn salvage(project: &Project, vault: &Vault) -> Result<Record> {
    if vault.has_episode()? {
        return Err(super::refusal("a new run"));
    }
    let (mut desk, mut stale_log) = (Desk::default(), None);
    if let Some(ruin) = vault
        .current()
        .ok()
        .flatten()
        .filter(|ruin| ruin.dir.is_dir())
    {
        let _ = ruin.replay(|at, event, before| desk.event(at, event, before));
        let mut mirror = Mirror::open(project, &ruin.log())?;
        mirror.merge()?;
        stale_log = Some((ruin.id.clone(), mirror.catch_up()?));
        desk.read(&ruin.log())?;
    }
    Record::create(
        vault,
        Opening {
            memory: desk.memory(),
            stale_log,
            ..Opening::default()
        },
        Vec::new(),
    )
}

impl Night {
    /// Archives the run, and opens a record with `tasks` and the events of `then`. The first `stale` bytes of the
    /// log belong to the old run, and leave the log when it is next heard.
    pub(super) fn turn_over(
        &mut self,
        tasks: Option<TaskList>,
        stale: u64,
        then: Vec<Event>,
    ) -> Result<()> {
        self.commit()?;
        let (desk, old) = Desk::of(self.folder())?;
        let opening = Opening {
            memory: desk.memory(),
            tasks,
            proof: old.proof,
            conversations: old.conversations,
            stale_log: Some((old.id, stale)),
            ..Opening::default()
        };
        self.record = Record::create(&self.vault, opening, then)?;
        self.forget_tree();
        Ok(())
    }

    /// Archives the run and opens the record of the next, with an empty log. That run has not begun yet.
    pub fn archive(&mut self) -> Result<()> {
        let length = Mirror::open(&self.project, &self.folder().log())?.catch_up()?;
        self.turn_over(self.run().tasks.clone(), length, Vec::new())?;
        self.settle()
    }

    /// Begins the run on the tree as it stands.
    pub fn begin(&mut self, by: Opener) -> Result<()> {
        if by != Opener::Episode && self.project.git_top.is_some() {
            self.leave_out(
                [own_output::redirections(), own_output::files_behind_pipes()].concat(),
            )?;
        }
        let point = self.keep("start")?;
        let place = self
            .run()
            .place(point.as_ref().map(|point| point.tree.as_str()));
        self.add(Event::Begun { by, place, point })?;
        Repo::of(&self.project)?.map_or(Ok(()), |repo| repo.prune(&self.run().id, clock::now()))
    }

    /// Keeps the tree as it stands under the run's ref `name`.
    pub fn keep(&mut self, name: &str) -> Result<Option<Point>> {
        let Some((repo, tree)) = Repo::of(&self.project)?.zip(self.tree()?) else {
            return Ok(None);
        };
        repo.keep(&git::kept_ref(&self.run().id, name), &tree)
            .map(Some)
    }

    /// Makes `limits` the run's, if they are not already.
    pub fn limit(&mut self, limits: Limits) -> Result<()> {
        let began = self.run().begun.as_ref().map(|begun| begun.at);
        if limits == self.run().limits {
            return Ok(());
        }
        let until = limits
            .until
            .zip(began)
            .and_then(|(time, began)| clock::next_time_of_day(began, time.0, &Local));
        self.add(Event::Limited {
            limits: limits.into(),
            until,
        })
    }

    /// Seals the config, the hidden checks and the protected files as they stand.
    pub fn seal(&mut self, texts: ConfigText) -> Result<()> {
        let config = texts.parse(&self.project)?;
        let changed = self
            .seal_findings()?
            .into_iter()
            .chain(self.run().tampering.clone());
        let accepted = Vec::from_iter(
            changed
                .map(|finding| finding.path)
                .collect::<BTreeSet<String>>(),
        );
        let tree = self.tree_id()?;
        let first = self
            .run()
            .begun
            .as_ref()
            .and_then(|begun| begun.point.clone());
        let unmoved =
            first.filter(|first| self.run().terms.is_none() && Some(&first.tree) == tree.as_ref());
        let mark = clock::now().timestamp_millis();
        let base = if unmoved.is_some() {
            unmoved
        } else {
            self.keep(&format!("sealed-{mark}"))?
        };
        let (mut seal, mut test_files) = (None, None);
        let mut protected = vec![CONFIG.to_owned()];
        let scope = Scope {
            project: &self.project,
            gate: &config.gate,
            mission: self.run().mission(),
        };
        let store = Store::of(&self.vault);
        if !config.gate.tests.is_empty() {
            test_files = Some(TestFiles::first(&scope, &store)?.save(&store)?);
        }
        if !config.gate.protect.is_empty() {
            let taken = Seal::take(&scope)?;
            protected.extend(taken.paths().map(String::from));
            for pattern in taken.idle_patterns(&config.gate) {
                cli::say(format!(
                    "warning: `protect` has \"{pattern}\", which matches no file that git does not ignore. Mend it, \
                     or move it to `keep_out` if it is there to refuse new files"
                ));
            }
            for link in taken.unsealed_links(&self.project) {
                cli::say(format!(
                    "warning: {link} is a link to a folder, so only the link is sealed. To seal what is in it, add \
                     \"{link}/**\" to `protect`"
                ));
            }
            let name = seal.insert(format!("seal-{mark}.json"));
            let path = self.folder().dir.join(name);
            files::replace(
                &path,
                serde_json::to_vec(&taken).context("write", &path)?,
                Durability::Synced,
            )?;
        }
        let protected_copies = self.copy_protected_files(&protected, &store)?;
        if base.is_none() && (config.charter.tier().is_some() || !config.gate.watch.is_empty()) {
            cli::say(
                "warning: there is no git here, so the gate cannot check the charter or the `watch` files",
            );
        }
        if let Some(config) = &texts.config {
            files::replace(&self.folder().dir.join(CONFIG), config, Durability::Lazy)?;
        }
        self.add(Event::Sealed(Box::new(Terms {
            texts,
            seal,
            base,
            accepted,
            test_files,
            protected_copies,
        })))
    }

    /// Saves the copies from which `--move-on` puts tampering right.
    fn copy_protected_files(&self, paths: &[String], store: &Store) -> Result<Option<String>> {
        let mut copies = BTreeMap::<&String, SavedFile>::new();
        for path in paths {
            let file = self.project.root.join(path);
            if file
                .symlink_metadata()
                .is_ok_and(|it| it.len() <= COPY_LIMIT)
                && let Some(saved) = store.save_path(&file, Durability::Lazy)?
            {
                copies.insert(path, saved);
            }
        }
        if copies.is_empty() {
            Ok(None)
        } else {
            store.save_json(&copies).map(Some)
        }
    }

    /// Reads the run's task file again, or `MISSION.md` if no other was named. Unchanged tasks keep their state.
    pub fn read_mission(&self) -> Result<Mission> {
        let old = self.run().tasks.as_ref();
        let named = old.filter(|old| old.source != Path::new(MISSION));
        let file = self
            .project
            .root
            .join(named.map_or(Path::new(MISSION), |named| &named.source));
        if named.is_none() && !file.exists() {
            return Ok(Mission::default());
        }
        let layout = old.map(|old| old.layout.clone()).unwrap_or_default();
        self.read_tasks(&file, layout, named.is_some())
    }

    /// Reads `file` as the task list. Unless tasks are `required`, it may be a mission in prose.
    pub fn read_tasks(&self, file: &Path, layout: Layout, required: bool) -> Result<Mission> {
        let (list, text) = TaskList::read(
            &self.project,
            file,
            layout,
            self.run().tasks_to_inherit().as_ref(),
        )?;
        if list.tasks.is_empty() && required {
            return Err(Error::input(
                file,
                "it has no tasks; write each as a list item with a box: `- [ ] Do this`",
            ));
        }
        if list.tasks.is_empty() {
            cli::say(format!(
                "warning: {MISSION} has no `- [ ]` tasks, so the run can never end as complete"
            ));
        }
        Ok(Mission {
            list: Some(list).filter(|list| !list.tasks.is_empty()),
            text: Some(text),
        })
    }

    /// Makes `mission` the run's task list.
    pub fn freeze(&mut self, mission: Mission) -> Result<()> {
        if let Some(text) = &mission.text {
            files::replace(&self.folder().mission(), text, Durability::Synced)?;
        }
        // Gone until the next look writes it, so that a crash here leaves no old copy that would read as a rewrite.
        let published = tasks::published(&self.project);
        files::if_present(std::fs::remove_file(&published)).context("remove", &published)?;
        self.add(Event::TasksFrozen { list: mission.list })?;
        self.forget_tree();
        Ok(())
    }

    /// Writes `tasks.json` for the agent, if there are tasks.
    pub fn publish_tasks(&self) -> Result<()> {
        self.run()
            .tasks
            .as_ref()
            .map_or(Ok(()), |list| list.publish(&self.project))
    }

    /// Records that a tool could not do its job, if a run is going, and commits.
    pub fn snag(&mut self, words: &str) -> Result<()> {
        if self.run().is_going() {
            self.add(Event::Snag {
                text: text::clip(&text::without_secrets(words), 1000).into(),
            })?;
        }
        self.commit()
    }

    /// Stops the run at a person's word, when no loop is left to ask the guard. The seal gets its last look first.
    pub fn interrupt(&mut self, why: &str) -> Result<()> {
        self.add(Event::StopRequested(Request {
            text: why.into(),
            now: true,
        }))?;
        self.commit()?;
        if self.run().stop.is_some() {
            return Ok(());
        }
        self.inspect()?;
        match self
            .run()
            .tampering
            .first()
            .map(|finding| format!("{} {}", finding.path, finding.what))
        {
            Some(detail) => self.stop(StopReason::Tampered, &detail),
            None => self.stop(StopReason::Requested, why),
        }
    }

    /// Records that the run has stopped, and commits. The caller has just had the night inspected.
    pub fn stop(&mut self, reason: StopReason, detail: &str) -> Result<()> {
        if self
            .run()
            .stop
            .as_ref()
            .is_none_or(|(_, stop)| stop.reason != reason)
        {
            let tree = match &self.run().stop {
                Some((_, first)) => first.tree.clone(),
                None => self.keep("end")?.map(|point| point.tree),
            };
            let stopped = Event::Stopped(Stop {
                reason,
                detail: text::clip(detail, 1000).into(),
                tree,
            });
            if self.run().has_unmet_claims() {
                return self.record_with_tasks(vec![stopped]);
            }
            self.add(stopped)?;
        }
        self.commit()
    }
}
