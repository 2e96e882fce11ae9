//! Watching the agent until it and all that it started are gone.
//!
//! | state | on | goes to |
//! |---|---|---|
//! | working | a result, with no background work open | finished |
//! | working | a bound is reached, `STOP`, a signal, or the record cannot be written | cut |
//! | finished | it goes back to work | working |
//! | finished | `--linger` has passed, `STOP`, or a signal | cut |
//! | cut | a second Ctrl-C | cut, with no more grace |
//!
//! The ladder of signals that a cut climbs is the core's [`Child`].

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant, SystemTime};

use nightkit_core::config::EpisodeConfig;
use nightkit_core::files::{self, Durability};
use nightkit_core::night::Night;
use nightkit_core::process::{Child, Signal, Signals};
use nightkit_core::project::Project;
use nightkit_core::run::{Event, Outcome, Run, Spend};
use nightkit_core::vault::{RunFolder, Stamp, Vault};
use nightkit_core::{Doing, Error, Result, clock, snapshot};

use crate::bounds::{self, Clocks, Cut};
use crate::listener::Listener;
use crate::live::{Scene, Screen};

/// How often to look about, just after something has happened and when all is quiet.
const BUSY_LOOK: Duration = Duration::from_millis(50);
const QUIET_LOOK: Duration = Duration::from_millis(400);
const BUSY_FOR: Duration = Duration::from_secs(1);
/// The agent may be in the middle of a `git clean`, so one failure to record is not yet the end.
const RECORDING_TRIES: u32 = 4;
const LONGEST_CENSUS_PAUSE: Duration = Duration::from_secs(20);

enum State {
    Working,
    Finished(Instant),
    Cut(Cut),
}

pub struct Supervisor<'a> {
    project: &'a Project,
    config: &'a EpisodeConfig,
    signals: &'a Signals,
    pub listener: Listener,
    screen: Option<Screen>,
    state: State,
    /// Whether Ctrl-C was pressed.
    pub interrupted: bool,
    /// Why the record could not be kept, if that ended the episode.
    pub trouble: Option<Error>,

    began: Instant,
    active: Instant,
    looked: Instant,
    counted: Instant,

    vault: Vault,
    folder: RunFolder,
    marker: String,
    snapshot: Vec<u8>,
    run: Run,
    /// The spend, the log's length and the record's stamp when `run` was last brought up to date.
    recorded: (Spend, Option<u64>, Option<Stamp>),
    failures: u32,
}

impl<'a> Supervisor<'a> {
    /// `night` has just recorded the episode's beginning.
    pub fn new(
        night: &Night,
        project: &'a Project,
        config: &'a EpisodeConfig,
        signals: &'a Signals,
        listener: Listener,
        screen: Option<Screen>,
        snapshot: Vec<u8>,
    ) -> Self {
        let (now, run) = (Instant::now(), night.run().clone());
        Self {
            project,
            config,
            signals,
            listener,
            screen,
            state: State::Working,
            interrupted: false,
            trouble: None,
            began: now,
            active: now,
            looked: now,
            counted: now,
            vault: night.vault.clone(),
            folder: night.folder().clone(),
            marker: run.episode.as_ref().map(|episode| episode.beginning.marker.clone()).unwrap_or_default(),
            snapshot,
            recorded: (Spend::default(), log_length(project), night.folder().stamp()),
            run,
            failures: 0,
        }
    }

    /// Watches until the child is over, and says why it was cut, if it was.
    pub fn watch(&mut self, child: &mut Child) -> Result<Option<Cut>> {
        while !child.is_over() {
            let pause = if self.active.elapsed() < BUSY_FOR { BUSY_LOOK } else { QUIET_LOOK };
            child
                .advance(self.signals, pause.saturating_sub(self.looked.elapsed()), &mut self.listener)
                .doing("watch", "the agent")?;
            if std::mem::take(&mut self.listener.heard) {
                self.active = Instant::now();
            }
            if let Some(signal) = self.signals.take() {
                self.on_signal(signal, child);
            }
            if !child.is_over() && self.looked.elapsed() >= pause {
                self.looked = Instant::now();
                self.look(child);
            }
        }
        self.screen = None;
        self.listener.report.now = clock::now();
        self.listener.finish();
        Ok(if let State::Cut(cut) = &self.state { Some(cut.clone()) } else { None })
    }

    fn on_signal(&mut self, signal: Signal, child: &mut Child) {
        if signal == Signal::SIGINT && std::mem::replace(&mut self.interrupted, true) && !child.is_over() {
            return child.kill();
        }
        let why = if signal == Signal::SIGINT { "Ctrl-C".into() } else { format!("`episode` got {signal}") };
        self.cut(Cut::For(Outcome::Stopped, why), child);
    }

    /// The first cause stands. An agent that has ended by itself is not cut.
    fn cut(&mut self, cut: Cut, child: &mut Child) {
        if child.is_running() {
            self.state = State::Cut(cut);
            child.interrupt();
        }
    }

    fn look(&mut self, child: &mut Child) {
        self.listener.report.now = clock::now();
        if self.listener.transcripts.look(&mut self.listener.report, false) {
            self.active = Instant::now();
        }
        self.state = match std::mem::replace(&mut self.state, State::Working) {
            State::Working if self.listener.report.is_finished() => State::Finished(Instant::now()),
            State::Finished(_) if !self.listener.report.is_finished() => State::Working,
            same => same,
        };
        // The cut comes before the record is written, since every moment may be another model call.
        let spend = self.listener.report.spend();
        self.run.episode.iter_mut().for_each(|episode| episode.spend = spend);
        self.enforce(child);
        match self.record(spend) {
            Ok(()) => self.failures = 0,
            Err(_) if self.failures + 1 < RECORDING_TRIES => self.failures += 1,
            Err(error) => {
                self.cut(Cut::For(Outcome::Failed, format!("its spend could not be recorded: {error}")), child);
                self.trouble = Some(error);
            }
        }
        self.enforce(child);
        self.take_census(child);
        if let Some(screen) = &mut self.screen {
            let cut = if let State::Cut(cut) = &self.state { Some(cut) } else { None };
            let (report, elapsed) = (&self.listener.report, self.began.elapsed());
            screen.draw(&Scene { config: self.config, run: &self.run, report, cut, elapsed, now: report.now });
        }
    }

    fn enforce(&mut self, child: &mut Child) {
        if !child.is_running() {
            return;
        }
        let report = &self.listener.report;
        if bounds::stall(self.config, report).is_some_and(|stall| self.active.elapsed() >= stall) {
            let age = newest_change(self.project).map(|at| at.elapsed().unwrap_or_default());
            self.active = self.active.max(age.and_then(|age| Instant::now().checked_sub(age)).unwrap_or(self.active));
        }
        let since_result = if let State::Finished(at) = self.state { Some(at.elapsed()) } else { None };
        let clocks =
            Clocks { now: report.now, elapsed: self.began.elapsed(), quiet: self.active.elapsed(), since_result };
        let stop_file =
            self.project.has_stop_file().then(|| Cut::For(Outcome::Stopped, "the STOP file appeared".into()));
        if let Some(cut) = stop_file.or_else(|| bounds::cut(self.config, &self.run, report, &clocks)) {
            self.cut(cut, child);
        }
    }

    /// Writes the spend, hears the log and a request to stop, and puts the snapshot back if it has been touched.
    fn record(&mut self, spend: Spend) -> Result<()> {
        let (length, path) = (log_length(self.project), snapshot::path(self.project));
        let has_snapshot = fs::metadata(&path).is_ok_and(|file| file.len() == self.snapshot.len() as u64);
        let set_back = clock::now() < self.run.last_at;
        if has_snapshot && !set_back && self.recorded == (spend, length, self.folder.stamp()) {
            return Ok(());
        }
        let mut night = Night::open(self.project)?;
        if spend != self.recorded.0 {
            night.add(Event::EpisodeSpent(spend))?;
        }
        night.commit()?;
        if !has_snapshot {
            files::replace(&path, &self.snapshot, Durability::Lazy)?;
        }
        if length != self.recorded.1 {
            self.active = Instant::now();
        }
        (self.run, self.recorded) = (night.run().clone(), (spend, length, self.folder.stamp()));
        Ok(())
    }

    /// Lists the agent's processes for whoever has to tidy up if this one is killed. It is done less often the
    /// longer all has been quiet. If it fails, they are still known by their environment.
    fn take_census(&mut self, child: &mut Child) {
        let pause = self.active.elapsed().max(self.began.elapsed().min(Duration::from_secs(1)) / 2);
        if self.counted.elapsed() >= (pause / 2).min(LONGEST_CENSUS_PAUSE) {
            self.counted = Instant::now();
            let list = serde_json::json!([self.marker, child.family()]).to_string();
            let file = files::open(&self.vault.episode_family(), File::options().write(true).create(true));
            let _ = file.and_then(|file| file.write_all_at(list.as_bytes(), 0));
        }
    }
}

fn log_length(project: &Project) -> Option<u64> {
    fs::metadata(project.log()).ok().map(|log| log.len())
}

/// When a file of the project last changed, ignored ones too: a long build is work. Asked only when a stall is near.
fn newest_change(project: &Project) -> Option<SystemTime> {
    let wanted = |entry: &walkdir::DirEntry| entry.path() != project.state && entry.file_name() != ".git";
    let entries = walkdir::WalkDir::new(&project.root).into_iter().filter_entry(wanted).flatten().take(1_000_000);
    let soon = SystemTime::now() + Duration::from_secs(2);
    entries.filter_map(|entry| entry.metadata().ok()?.modified().ok()).filter(|&at| at <= soon).max()
}
