//! Recording an episode's beginning and its end, whether or not its supervisor lived to see it.

use std::fs::{self, File};
use std::time::Duration;

use super::Night;
use crate::base::{clock, files};
use crate::model::run::{Beginning, Ending, Event, Outcome};
use crate::store::snapshot;
use crate::sys::git::{self, Repo};
use crate::sys::own_output;
use crate::sys::process::{self, ProcessId};
use crate::sys::project::EPISODE_VARIABLE;
use crate::{Context, Error, Result};

impl Night {
    /// Records that this process is about to run `program`. The episode lasts for as long as the file is kept open.
    pub fn begin_episode(&mut self, program: &str) -> Result<(Beginning, File)> {
        let path = self.vault.episode_lock();
        let lock =
            files::open(&path, File::options().write(true).create(true)).context("open", &path)?;
        files::lock(&lock, &path)?;
        let (tree, run) = (self.tree()?, self.run());
        let number = run.episodes + 1;
        let beginning = Beginning {
            number,
            marker: format!("{}.{number}.{}", run.id, clock::now().timestamp_millis()),
            supervisor: ProcessId::own(),
            shell: run
                .open
                .iter()
                .rev()
                .filter_map(|turn| turn.shell)
                .find(|shell| shell.is_ancestor()),
            program: program.into(),
            place: run.place(tree.as_ref().map(|tree| tree.id.as_str())),
            whole_tree: tree.map(|tree| tree.whole),
        };
        self.add(Event::EpisodeBegan(beginning.clone()))?;
        self.commit().map(|()| (beginning, lock))
    }

    /// Keeps the running episode's tree, and fills in what the vault knows of its end. If git fails, the rest is
    /// filled in all the same, so that the caller can still record the bill.
    pub fn complete_ending(&mut self, ending: &mut Ending) -> Result<()> {
        let Some(beginning) = self
            .run()
            .episode
            .as_ref()
            .map(|episode| episode.beginning.clone())
        else {
            return Err(Error::refused(
                "the record has lost its running episode; see `runaway-guard status`",
            ));
        };
        ending.number = beginning.number;
        ending.checkpoints = self.run().checkpoints_in_episode();
        ending.hook = snapshot::hook_use(&self.project, &beginning.marker);
        let output = self
            .project
            .episode_output(&self.run().id, beginning.number);
        let shown = output
            .strip_prefix(&self.project.root)
            .unwrap_or(&output)
            .display()
            .to_string();
        ending.output = fs::metadata(&output)
            .is_ok_and(|file| file.len() > 0)
            .then_some(shown);
        // It may have been deleted already, and it is stale either way.
        let _ = fs::remove_file(snapshot::path(&self.project));
        let outputs_before = self.run().outputs.len();
        self.note_the_agents_logs()?;
        let tree = self.tree()?;
        ending.moved = match &tree {
            Some(tree) if self.run().outputs.len() > outputs_before => {
                !self.changes(&beginning.place, &tree.id)?.is_empty()
            }
            _ => self.run().place(tree.as_ref().map(|tree| tree.id.as_str())) != beginning.place,
        };
        if let Some((repo, tree)) = Repo::of(&self.project)?.zip(tree) {
            let name = git::kept_ref(&self.run().id, &format!("episode-{}", beginning.number));
            repo.keep_after(&name, &tree, beginning.whole_tree.as_deref())?;
            ending.kept = Some(name);
            repo.prune(&self.run().id, clock::now())?;
        }
        Ok(())
    }

    /// What an agent prints can be the work itself, so only a file that is named like a log counts as output.
    fn note_the_agents_logs(&mut self) -> Result<()> {
        if self.project.git_top.is_none() {
            return Ok(());
        }
        let mut files = [own_output::redirections(), own_output::files_behind_pipes()].concat();
        files.retain(|file| {
            file.extension()
                .is_some_and(|it| ["log", "out", "err", "jsonl"].iter().any(|log| it == *log))
        });
        self.leave_out(files)
    }

    /// The lock decides, since a supervisor in another container cannot be seen. But a child that a killed one had
    /// just forked holds that lock until its program starts, so it is given half a second.
    fn is_supervised(&self, beginning: &Beginning) -> Result<bool> {
        for _ in 0..50 {
            let is_locked = self.vault.has_episode()?;
            if !is_locked || beginning.supervisor.is_none_or(ProcessId::is_alive) {
                return Ok(is_locked);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(true)
    }

    /// If the record has an episode running and nobody holds its lock, ends its leftovers and records the crash.
    pub(super) fn bury_crashed_episode(&mut self) -> Result<()> {
        let Some(episode) = self.run().episode.clone() else {
            return Ok(());
        };
        if self.is_supervised(&episode.beginning)? {
            return Ok(());
        }
        let list = self.vault.episode_family();
        let listed = files::read(&list, 64 << 20)?.unwrap_or_default();
        // It is written in place, so whatever follows the first value is left from a longer list.
        let family = serde_json::Deserializer::from_slice(&listed)
            .into_iter::<(String, Vec<ProcessId>)>()
            .next();
        let family = family
            .and_then(std::result::Result::ok)
            .filter(|(marker, _)| *marker == episode.beginning.marker);
        let marker = format!("{EPISODE_VARIABLE}={}", episode.beginning.marker);
        let is_leftover = process::end_orphans(
            family.map(|(_, family)| family).unwrap_or_default(),
            &marker,
        );

        let written = [
            list,
            self.project
                .episode_output(&self.run().id, episode.beginning.number),
        ];
        let written = written
            .iter()
            .filter_map(|file| fs::metadata(file).ok()?.modified().ok())
            .map(clock::Time::from);
        let mut ending = Ending {
            outcome: Outcome::Crashed,
            detail: "`episode` itself was killed, or the machine went down".into(),
            spend: episode.spend,
            last_seen: Some(written.fold(episode.at, Ord::max).min(clock::now())),
            ..Ending::default()
        };
        let kept = self.complete_ending(&mut ending);
        self.add(Event::EpisodeEnded(ending.into()))?;
        self.commit()?;
        if is_leftover {
            Err(super::refusal("this call"))
        } else {
            kept
        }
    }
}
