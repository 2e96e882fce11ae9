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

use std::time::{Duration, Instant, SystemTime};

use nightkit_core::base::cli;
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::{EpisodeEnd, Outcome};
use nightkit_core::sys::process::{Child, Signal, Signals};
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Error, Result};

use crate::bounds::{self, Clocks, Cut};
use crate::listener::Listener;
use crate::live::{Display, LiveView};
use crate::recorder::{LogActivity, Recorder};
use crate::report::EpisodeReport;

/// How often to poll, just after something has happened and when all is quiet.
const BUSY_POLL: Duration = Duration::from_millis(50);
const QUIET_POLL: Duration = Duration::from_millis(400);
const BUSY_FOR: Duration = Duration::from_secs(1);
/// The agent may be in the middle of a `git clean`, so one failure to record is not yet the end.
const RECORDING_TRIES: u32 = 4;
const LONGEST_PAUSE_BETWEEN_PROCESS_LISTS: Duration = Duration::from_secs(20);
const MOST_FILES_TO_CHECK: usize = 1_000_000;

enum AgentState {
    Working,
    Finished { at: Instant },
    Cut(Cut),
}

impl AgentState {
    fn cut(&self) -> Option<&Cut> {
        match self {
            Self::Cut(cut) => Some(cut),
            Self::Working | Self::Finished { .. } => None,
        }
    }

    fn time_since_result(&self) -> Option<Duration> {
        match self {
            Self::Finished { at } => Some(at.elapsed()),
            Self::Working | Self::Cut(_) => None,
        }
    }
}

/// What decides how `episode` itself ends.
#[derive(Default)]
pub struct Aftermath {
    /// Whether Ctrl-C was pressed.
    pub interrupted: bool,
    /// Why the record could not be kept, if that ended the episode.
    pub recording_error: Option<Error>,
}

pub struct Supervisor<'a> {
    project: &'a Project,
    config: &'a EpisodeConfig,
    signals: &'a Signals,
    recorder: Recorder<'a>,
    listener: Listener,
    display: Option<Display>,
    state: AgentState,
    aftermath: Aftermath,
    failed_syncs: u32,
    began: Instant,
    last_activity: Instant,
    last_poll: Instant,
    last_process_list: Instant,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        project: &'a Project,
        config: &'a EpisodeConfig,
        signals: &'a Signals,
        recorder: Recorder<'a>,
        listener: Listener,
        display: Option<Display>,
    ) -> Self {
        let now = Instant::now();
        Self {
            project,
            config,
            signals,
            recorder,
            listener,
            display,
            state: AgentState::Working,
            aftermath: Aftermath::default(),
            failed_syncs: 0,
            began: now,
            last_activity: now,
            last_poll: now,
            last_process_list: now,
        }
    }

    pub fn report(&self) -> &EpisodeReport {
        self.listener.report()
    }

    /// Watches until the child is over, and says why it was cut, if it was.
    pub fn watch(&mut self, child: &mut Child) -> Result<Option<Cut>> {
        self.draw();
        while !child.is_over() {
            let pause = if self.last_activity.elapsed() < BUSY_FOR {
                BUSY_POLL
            } else {
                QUIET_POLL
            };
            let until_poll = pause.saturating_sub(self.last_poll.elapsed());
            child
                .advance(self.signals, until_poll, &mut self.listener)
                .context("watch", "the agent")?;
            if self.listener.take_had_output() {
                self.last_activity = Instant::now();
            }
            if let Some(signal) = self.signals.take() {
                self.on_signal(signal, child);
            }
            if !child.is_over() && self.last_poll.elapsed() >= pause {
                self.last_poll = Instant::now();
                self.poll(child);
            }
        }
        self.display = None;
        self.listener.finish();
        Ok(self.state.cut().cloned())
    }

    /// Ends the processes that `--keep-children` has spared so far.
    pub fn end_spared_children(&mut self, child: &mut Child) -> Result<()> {
        if self.config.keep_children {
            child.terminate();
            self.watch(child)?;
        }
        Ok(())
    }

    pub fn record_end(&mut self, ending: &mut EpisodeEnd) -> Result<()> {
        let mut conclusion = self.recorder.open_to_conclude()?;
        if let Err(error) = self.listener.save_end_of_output() {
            cli::say(format!("warning: the output could not be kept: {error}"));
        }
        conclusion.record(ending, self.listener.report())?;
        // A Ctrl-C while the tree was being saved still ends the run.
        self.aftermath.interrupted |= self.signals.take() == Some(Signal::SIGINT);
        if self.aftermath.interrupted {
            conclusion.stop_run_for_ctrl_c()?;
        }
        conclusion.close()
    }

    /// Lets the agent's output drain, so that our own last word comes after it.
    pub fn close(self) -> Aftermath {
        self.aftermath
    }

    fn on_signal(&mut self, signal: Signal, child: &mut Child) {
        if signal != Signal::SIGINT {
            self.cut(
                Cut::because(Outcome::Stopped, format!("`episode` got {signal}")),
                child,
            );
        } else if self.aftermath.interrupted && !child.is_over() {
            child.kill();
        } else {
            self.aftermath.interrupted = true;
            self.cut(Cut::because(Outcome::Stopped, "Ctrl-C"), child);
        }
    }

    /// The first cause stands. An agent that has ended by itself is not cut.
    fn cut(&mut self, cut: Cut, child: &mut Child) {
        if child.is_running() {
            self.state = AgentState::Cut(cut);
            child.interrupt();
        }
    }

    fn poll(&mut self, child: &mut Child) {
        if self.listener.poll_transcripts() {
            self.last_activity = Instant::now();
        }
        let is_finished = self.report().is_finished();
        match self.state {
            AgentState::Working if is_finished => {
                self.state = AgentState::Finished { at: Instant::now() }
            }
            AgentState::Finished { .. } if !is_finished => self.state = AgentState::Working,
            _ => {}
        }
        // The bounds come before the record is written, since every moment may be another model
        // call. They come again after it, which may have brought a request to stop.
        self.enforce_bounds(child);
        self.sync_record(child);
        self.enforce_bounds(child);
        self.list_processes(child);
        self.draw();
    }

    fn enforce_bounds(&mut self, child: &mut Child) {
        if !child.is_running() {
            return;
        }
        if self.project.has_stop_file() {
            self.cut(
                Cut::because(Outcome::Stopped, "the STOP file appeared"),
                child,
            );
            return;
        }
        let stall_limit = bounds::stall_limit(self.config, self.report());
        if stall_limit.is_some_and(|limit| self.last_activity.elapsed() >= limit)
            && let Some(changed) = last_file_change(self.project)
        {
            self.last_activity = self.last_activity.max(changed);
        }
        let clocks = Clocks {
            now: self.report().now(),
            elapsed: self.began.elapsed(),
            quiet: self.last_activity.elapsed(),
            since_result: self.state.time_since_result(),
        };
        if let Some(cut) = bounds::cut(self.config, self.recorder.status(), self.report(), &clocks)
        {
            self.cut(cut, child);
        }
    }

    fn sync_record(&mut self, child: &mut Child) {
        match self.recorder.sync(self.listener.report().spend()) {
            Ok(activity) => {
                self.failed_syncs = 0;
                if activity == LogActivity::Changed {
                    self.last_activity = Instant::now();
                }
            }
            Err(_) if self.failed_syncs + 1 < RECORDING_TRIES => self.failed_syncs += 1,
            Err(error) => {
                self.cut(
                    Cut::because(
                        Outcome::Failed,
                        format!("its spend could not be recorded: {error}"),
                    ),
                    child,
                );
                self.aftermath.recording_error = Some(error);
            }
        }
    }

    /// The longer all has been quiet, the less often the list is made.
    fn list_processes(&mut self, child: &mut Child) {
        let shortest_pause = self.began.elapsed().min(Duration::from_secs(1)) / 4;
        let pause = (self.last_activity.elapsed() / 2)
            .clamp(shortest_pause, LONGEST_PAUSE_BETWEEN_PROCESS_LISTS);
        if self.last_process_list.elapsed() >= pause {
            self.last_process_list = Instant::now();
            self.recorder.list_processes(child.processes());
        }
    }

    fn draw(&mut self) {
        let Some(display) = &mut self.display else {
            return;
        };
        display.draw(&LiveView {
            config: self.config,
            run: self.recorder.status(),
            report: self.listener.report(),
            cut: self.state.cut(),
            elapsed: self.began.elapsed(),
        });
    }
}

/// When a file of the project last changed, ignored ones too: a long build is work. Asked only when
/// a stall is near.
fn last_file_change(project: &Project) -> Option<Instant> {
    let is_work =
        |entry: &walkdir::DirEntry| entry.path() != project.state && entry.file_name() != ".git";
    let entries = walkdir::WalkDir::new(&project.root)
        .into_iter()
        .filter_entry(is_work)
        .flatten();
    let times = entries
        .take(MOST_FILES_TO_CHECK)
        .filter_map(|entry| entry.metadata().ok()?.modified().ok());
    // A file from the future would look like work for ever.
    let soon = SystemTime::now() + Duration::from_secs(2);
    let newest = times.filter(|&time| time <= soon).max()?;
    Instant::now().checked_sub(newest.elapsed().unwrap_or_default())
}
