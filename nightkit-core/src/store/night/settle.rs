//! Bringing the record up to date with what has happened since the last look.

use std::path::Path;

use super::Night;
use crate::Result;
use crate::base::files::{self, Durability};
use crate::base::{clock, text};
use crate::model::run::{Checkpoint, Event, Heard, LoggedClaim, Opener, Request, Run};
use crate::model::{decisions, tasks};
use crate::store::vault::{Mirror, RunFolder};
use crate::sys::handoff;
use crate::sys::log::{Level, Lines};
use crate::sys::project::{CONFIG, HANDOFF, MISSION};

/// How many questions, and how many claims, are taken from one new stretch of the log.
const WORDS_HEARD: usize = 100;

/// Whether deleting the state folder is a person's way to begin again, rather than an accident in the night.
pub fn may_begin_afresh(run: &Run) -> bool {
    let Some(begun) = &run.begun else { return true };
    let loop_is_over = run.stop.is_some() || !run.loop_shell.is_some_and(|shell| shell.is_alive());
    begun.by != Opener::Start && run.tampering.is_empty() && run.episode.is_none() && loop_is_over
}

impl Night {
    pub(super) fn settle(&mut self) -> Result<()> {
        if clock::now() < self.run().last_at {
            self.add(Event::ClockSetBack)?;
        }
        self.hear_log(false)?;
        let digest = files::digest(&self.project.root.join(HANDOFF))?;
        if digest != self.run().handoff {
            handoff::collect(&self.project, &self.vault)?;
            self.add(Event::HandoffSeen { digest })?;
        }
        self.bury_crashed_episode()
    }

    /// Copies the log into the vault and reads what is new. `thorough` compares all of the log with the copy.
    pub fn hear_log(&mut self, thorough: bool) -> Result<()> {
        let copy = self.folder().log();
        let mut mirror = Mirror::open(&self.project, &copy)?;
        if let Some((run, length)) = self.run().stale_log.clone() {
            mirror.clear(
                &RunFolder::at(self.vault.dir.join("runs").join(run)).log(),
                length,
            )?;
            self.add(Event::LogCleared)?;
            self.commit()?;
        }
        let is_intact = if thorough {
            mirror.is_intact()?
        } else {
            mirror.end_is_intact()?
        };
        if !is_intact {
            if self.run().begun.is_none() {
                // With no run the log is the user's own, to empty or to edit.
                drop(mirror);
                self.turn_over(self.run().tasks.clone(), 0, Vec::new())?;
                return self.hear_log(false);
            }
            self.add(Event::LogRewritten)?;
            self.commit()?;
            mirror.merge()?;
        }
        if mirror.catch_up()? != self.run().log_read {
            let heard = hear(&copy, self.run().log_read)?;
            if heard.upto != self.run().log_read {
                self.add(Event::Heard(heard))?;
            }
        }
        Ok(())
    }

    /// The state folder is gone: either a new record begins, or the folder comes back.
    pub(super) fn answer_deletion(&mut self) -> Result<()> {
        if self.run().is_going() && may_begin_afresh(self.run()) {
            // A loop that was broken off never had its seal looked at.
            self.inspect_seal_only()?;
        }
        if may_begin_afresh(self.run()) {
            // A log that still holds the old entries was not deleted, so it must not be heard a second time.
            let length = std::fs::metadata(self.folder().log()).map_or(0, |copy| copy.len());
            return self.turn_over(None, length, Vec::new());
        }
        let restored = self.restore_own_files()?;
        self.add(Event::FolderRestored { files: restored })?;
        self.commit()?;
        Mirror::open(&self.project, &self.folder().log())?.merge()?;
        match &self.run().tasks {
            Some(list) if !tasks::published(&self.project).exists() => list.publish(&self.project),
            _ => Ok(()),
        }
    }

    /// The `git clean` that took the state folder also took those of the kit's files that were never committed.
    fn restore_own_files(&self) -> Result<Vec<String>> {
        let Some(terms) = self.run().terms.as_ref().filter(|_| self.run().is_going()) else {
            return Ok(Vec::new());
        };
        let is_tonights = |version: &handoff::Version| {
            self.run()
                .begun
                .as_ref()
                .is_some_and(|begun| version.at >= begun.at)
        };
        let newest = handoff::versions(&self.project, Some(&self.vault))?.pop();
        let newest = newest.filter(|newest| self.run().handoff.is_some() || is_tonights(newest));
        let copies = [
            (
                Path::new(CONFIG),
                terms.texts.config.clone().map(String::into_bytes),
            ),
            (
                self.run().mission().unwrap_or(Path::new(MISSION)),
                files::read(&self.folder().mission(), tasks::SIZE_LIMIT)?,
            ),
            (
                Path::new(HANDOFF),
                newest
                    .map(|it| files::read(&it.path, handoff::SIZE_LIMIT))
                    .transpose()?
                    .flatten(),
            ),
        ];
        let mut restored = Vec::new();
        for (name, bytes) in copies {
            let path = self.project.root.join(name);
            if let Some(bytes) =
                bytes.filter(|_| !path.exists() && path.parent().is_some_and(Path::exists))
            {
                files::replace(&path, bytes, Durability::Synced)?;
                restored.push(name.display().to_string());
            }
        }
        Ok(restored)
    }
}

/// Sums up the entries of the copy from `offset` on.
fn hear(copy: &Path, offset: u64) -> Result<Heard> {
    let (mut heard, mut newest) = (Heard::default(), None);
    heard.upto = Lines::visit(copy, offset, |_, entry| match entry.level {
        Level::Cost => {
            let (_, extra) = entry.parts();
            heard.usd = heard
                .usd
                .into_iter()
                .chain(extra.usd)
                .reduce(|sum, more| sum + more);
            heard.tokens = heard.tokens.saturating_add(extra.tokens.unwrap_or(0));
        }
        Level::Stop => {
            let (message, extra) = entry.parts();
            let now = extra.now || heard.stop.as_ref().is_some_and(|request| request.now);
            heard.stop = Some(Request {
                text: text::clip(&message, 500).into(),
                now,
            });
        }
        Level::Blocked if heard.questions.len() < WORDS_HEARD && entry.check_passed().is_none() => {
            let (message, extra) = entry.parts();
            if !extra.can_wait {
                heard
                    .questions
                    .push(text::clip(&message, decisions::TEXT_LIMIT).into());
            }
        }
        Level::Note if entry.body.ends_with(b"}") && heard.claims.len() < WORDS_HEARD => {
            let (_, extra) = entry.parts();
            if extra.claim.is_some() || extra.why.is_some() {
                let why = extra
                    .why
                    .map(|why| text::clip(&text::without_secrets(&why), 2000).into());
                heard.claims.push(LoggedClaim {
                    task: extra.claim,
                    why,
                });
            }
        }
        _ if entry.is_checkpoint() => {
            heard.checkpoints += 1;
            newest = Some(entry.to_owned());
        }
        _ => {}
    })?;
    heard.checkpoint = newest.map(|entry| Checkpoint {
        at: entry.at,
        text: text::clip(&entry.message(), 1000).into(),
    });
    Ok(heard)
}
