//! What a look sees. Nothing here gives up at an error: a part that cannot be read is noted, and the rest is used.

use std::fs;
use std::time::{Duration, SystemTime};

use nightkit_core::clock::{self, Time};
use nightkit_core::config::{self, Channel, Config};
use nightkit_core::decisions::{Decision, Desk, Kind};
use nightkit_core::log::Lines;
use nightkit_core::night::View;
use nightkit_core::project::{CONFIG, Project};
use nightkit_core::run::Run;
use nightkit_core::{Doing, Result, files, handoff, process};

use crate::checkpoints::{self, Tail};
use crate::watch::Watch;

/// A probe that hangs must leave time for the page that says so.
const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// The run and the channels, as far as they can be had.
pub struct Setting {
    pub view: View,
    pub channels: Vec<Channel>,
    /// Why the look cannot tell.
    pub troubles: Vec<String>,
}

impl Setting {
    pub fn of(project: &Project) -> Self {
        let mut setting = Self { view: View::default(), channels: Vec::new(), troubles: Vec::new() };
        setting.view = setting.note(View::as_recorded(project)).unwrap_or_default();
        // An episode's snapshot has no channels.
        let config = if setting.view.folder.is_some() { setting.view.config(project) } else { Config::read(project) };
        setting.channels = setting.note(config).map_or_else(|| setting.salvage(project), |config| config.notify);
        setting
    }

    /// The value, or else nothing and one more trouble.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.troubles.push(error.to_string())).ok()
    }

    /// What is left of the channels in a broken config, else those that the last run began with.
    fn salvage(&self, project: &Project) -> Vec<Channel> {
        let file = files::read_text(&project.root.join(CONFIG), config::SIZE_LIMIT).ok().flatten();
        let kept = self.view.run.terms.as_ref().and_then(|terms| terms.texts.config.clone());
        let mut found = [file, kept].into_iter().flatten().map(|text| Channel::salvage(&text));
        found.find(|channels| !channels.is_empty()).unwrap_or_default()
    }
}

/// All that a verdict is made from.
#[derive(Default)]
pub struct Sight {
    pub now: Time,
    /// The watched file, as a person knows it.
    pub name: String,
    /// When it was last written, if it is there.
    pub written: Option<Time>,
    /// The run. With `--file` it is one that has not begun.
    pub run: Run,
    pub tail: Tail,
    /// When the handoff was rewritten, if that counts as a checkpoint for this watch.
    pub handoff: Option<Time>,
    /// The digest of what `--progress` printed, if it worked.
    pub probed: Option<String>,
    /// The open decisions, if they are watched and could be read.
    pub decisions: Option<Vec<Decision>>,
}

impl Sight {
    /// It may run the probe, so this process must have no other child yet.
    pub fn take(project: &Project, watch: &Watch) -> (Self, Setting) {
        // The probe is slow, so it goes first and all else is seen at one moment.
        let probed = watch.progress.as_ref().map(|line| process::probe(line, ".".as_ref(), PROBE_LIMIT));
        let mut setting = Setting::of(project);
        let path = watch.path(project);
        let written = files::if_present(fs::metadata(&path).and_then(|file| file.modified())).doing("look at", &path);
        let log = if watch.file.is_some() && checkpoints::is_log(&path) { path.clone() } else { project.log() };
        let tail = Tail::read(&log, watch.repeats.map_or(1, usize::from), watch.from.as_deref());
        let decisions = watch.on_blocked.then(|| decisions(project, &setting.view));
        let sight = Self {
            name: path.strip_prefix(&project.root).unwrap_or(&path).display().to_string(),
            written: setting.note(written).flatten().map(time_of),
            run: if watch.file.is_none() { setting.view.run.clone() } else { Run::default() },
            tail: setting.note(tail).unwrap_or_default(),
            handoff: handoff::rewritten_at(project).filter(|_| watch.from.is_none()),
            probed: setting.note(probed.transpose()).flatten().flatten(),
            decisions: setting.note(decisions.transpose()).flatten(),
            now: clock::now(),
        };
        (sight, setting)
    }
}

/// A file system can hold times that the calendar cannot, and the plain conversion panics on them.
fn time_of(time: SystemTime) -> Time {
    clock::after(Time::UNIX_EPOCH, time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

fn decisions(project: &Project, view: &View) -> Result<Vec<Decision>> {
    let (mut desk, run) = view.folder.as_ref().map(Desk::of).transpose()?.unwrap_or_default();
    // The log is ahead of the vault's copy when its writer cannot reach the vault.
    let copied = view.folder.as_ref().and_then(|folder| fs::metadata(folder.log()).ok()).map_or(0, |copy| copy.len());
    Lines::visit(&project.log(), copied, |offset, entry| desk.entry(offset, &entry))?;
    let mut open = desk.decisions(&run, true);
    // While the run goes on, a failing check is the agent's work and no reason to wake anyone.
    open.retain(|decision| decision.kind != Kind::Check || !run.is_going());
    Ok(open)
}
