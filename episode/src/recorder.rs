//! All that an episode reads from the run's record, and writes to it. No other file uses `Night` or
//! `Run`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::waiting::Patience;
use nightkit_core::model::config::{AgentConfig, Check, Config};
use nightkit_core::model::ids::ProcessId;
use nightkit_core::model::run::{
    BegunBy, Contact, Conversation, EpisodeEnd, Event, Gate, Outcome, Roster, Run, Spend,
    StopReason,
};
use nightkit_core::model::stop_rules;
use nightkit_core::store::episodes::{self, Supervision};
use nightkit_core::store::night::Night;
use nightkit_core::store::open;
use nightkit_core::store::snapshot::{self, Snapshot};
use nightkit_core::store::vault::{RunFolder, Stamp};
use nightkit_core::store::work_trees;
use nightkit_core::store::{inspection, lifecycle, log_summary};
use nightkit_core::sys::agents::Agent;
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::seal::{Scope, Seal};
use nightkit_core::{Context, Error, Result};

use crate::bounds::RunStatus;
use crate::options::AgentCommand;
use crate::outcome;
use crate::report::EpisodeReport;

/// No cap is enforced while the supervisor waits, so it rather tries again at its next look.
const WHILE_SUPERVISING: Patience = Patience {
    lock: Duration::from_millis(200),
    ..Patience::SHORT
};

/// The record before the episode begins. It is locked for as long as this lives.
pub struct Preparation<'a> {
    project: &'a Project,
    night: Night,
}

/// Whether the run has room for an episode.
pub enum Admission {
    Admitted,
    Refused(String),
}

impl<'a> Preparation<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        let night = open::for_the_loop(project, "another episode in this work tree")?;
        work_trees::require_the_place_of_work(project, night.run(), "an episode")?;
        Ok(Self { project, night })
    }

    pub fn config(&self) -> Result<Config> {
        self.night.config()
    }

    pub fn hidden_checks(&self) -> Result<Vec<Check>> {
        Ok(self.night.settings()?.hidden_checks)
    }

    /// The files that are sealed, or that would be if the run had a seal.
    pub fn protected_files(&self, config: &Config) -> Result<Vec<PathBuf>> {
        let seal = match inspection::sealed_files(&self.night)? {
            Some(seal) => seal,
            None => {
                let scope = Scope {
                    project: self.project,
                    gate: &config.gate,
                    mission: self.night.run().mission(),
                };
                Seal::take(&scope)?
            }
        };
        Ok(seal.paths().map(PathBuf::from).collect())
    }

    /// The totals that the conversations of earlier episodes ended with.
    pub fn earlier_conversations(&self) -> Vec<Conversation> {
        self.night.run().ledger.conversations.clone()
    }

    /// How the earlier episodes of `agent` have fared in reaching its model.
    pub fn contact(&self, agent: &AgentCommand) -> Contact {
        self.night.run().ledger.contact(agent.listed_as.as_deref())
    }

    /// Begins a run if there is none, and says whether it has room for an episode.
    pub fn join_run(&mut self, config: &Config) -> Result<Admission> {
        if !self.night.run().has_begun() {
            lifecycle::begin(&mut self.night, BegunBy::Episode)?;
        }
        if self.night.run().protection.sealed.is_none() {
            lifecycle::set_limits(&mut self.night, config.limits.clone())?;
        }
        let Some(why) = self.reason_to_refuse(clock::now()) else {
            return Ok(Admission::Admitted);
        };
        if self.night.run().has_several_workers() {
            // The others have used up the room since the guard's yes, which is no fault of this one.
            self.night.record(Event::NoEpisode)?;
        }
        self.night.save()?;
        Ok(Admission::Refused(why))
    }

    fn reason_to_refuse(&self, now: Time) -> Option<String> {
        let run = self.night.run();
        if let Some(stop) = stop_rules::settled(run, self.project.stop_file_notice()) {
            return Some(match stop.reason {
                StopReason::StopFile => stop.detail,
                _ if run.has_stopped() => format!("the run has stopped ({})", stop.reason),
                _ => format!("the run was asked to stop ({})", stop.detail),
            });
        }
        let exhausted = status_of(run).exhausted(run.spend(), now)?;
        Some(exhausted.detail)
    }

    /// Takes the config's agents as the run's.
    pub fn list_agents(&mut self, agents: &[AgentConfig]) -> Result<()> {
        lifecycle::set_agents(&mut self.night, agents)
    }

    pub fn roster(&self) -> &Roster {
        &self.night.run().roster
    }

    /// The one of `agents` whose turn it is, unless all rest or are out.
    pub fn next_agent<'c>(&self, agents: &'c [AgentConfig], now: Time) -> Option<&'c AgentConfig> {
        let name = self.night.run().next_agent(now)?.name();
        agents.iter().find(|agent| agent.name == name)
    }

    pub fn put_agent_out(&mut self, name: &str, why: &str) -> Result<()> {
        self.night.record(Event::AgentOut {
            name: name.into(),
            why: why.into(),
        })
    }

    pub fn record_that_no_agent_is_fit(&mut self) -> Result<()> {
        self.night.record(Event::NoAgentFit)
    }

    /// Records the beginning, leaves the snapshot for the agent's side, and unlocks the record.
    pub fn begin_episode(
        mut self,
        agent: &AgentCommand,
        config: &Config,
        began: Time,
    ) -> Result<Recorder<'a>> {
        let program = agent.program.to_string_lossy();
        let Supervision { start, lock } =
            episodes::begin(&mut self.night, &program, agent.listed_as.as_deref())?;
        let run = self.night.run();
        let path = snapshot::path(self.project);
        let snapshot = serde_json::to_vec(&snapshot_of(run, config, &start.marker, began))
            .context("write", &path)?;
        files::replace(&path, &snapshot, Durability::Lazy)?;
        let folder = self.night.folder().clone();
        Ok(Recorder {
            project: self.project,
            output_path: self.project.episode_output(&run.id, start.number),
            process_list_path: self.night.vault.episode_processes(run.worker_id()),
            marker: start.marker,
            running: Some(lock),
            snapshot,
            status: status_of(run),
            last_event_at: run.last_at,
            logged_upto: run.worker().notes.logged_upto,
            last_sync: SyncPoint {
                spend: Spend::default(),
                log_length: log::length(self.project),
                record: folder.stamp(),
            },
            folder,
        })
    }
}

fn status_of(run: &Run) -> RunStatus {
    let urgent_request = run.life.stop_request.as_ref().filter(|request| request.now);
    RunStatus {
        caps: run.caps(),
        quota_cap: run.limits.quota_cap(),
        spent_elsewhere: run.spent_by_others(),
        stop_now: urgent_request.map(|request| request.text.clone()),
        episode_number: run.episode().map_or(0, |episode| episode.start.number),
        checkpoint: run.worker().notes.checkpoint.clone(),
        subject: run.subject_in_words(),
        last_verdict: run.evidence().last_gate.as_ref().map(Gate::in_words),
    }
}

fn snapshot_of(run: &Run, config: &Config, marker: &str, began: Time) -> Snapshot {
    let own_deadline = config
        .episode
        .timeout()
        .map(|timeout| clock::after(began, timeout));
    Snapshot {
        marker: marker.into(),
        began,
        cut_at: [own_deadline, run.deadline()].into_iter().flatten().min(),
        log_length: run.log.read,
        mission: run.mission().map(Into::into),
        config: config.clone(),
        run: run.for_the_agent(),
    }
}

/// The record while the episode runs. It is locked only within each call.
pub struct Recorder<'a> {
    project: &'a Project,
    folder: RunFolder,
    output_path: PathBuf,
    process_list_path: PathBuf,
    marker: String,
    /// The lock that tells other tools that the episode is alive, until its end is recorded.
    running: Option<File>,
    snapshot: Vec<u8>,
    status: RunStatus,
    last_event_at: Time,
    /// Where this worker's last entry ends in the log.
    logged_upto: u64,
    last_sync: SyncPoint,
}

/// While none of this changes, the record need not be opened.
#[derive(PartialEq)]
struct SyncPoint {
    spend: Spend,
    log_length: Option<u64>,
    record: Option<Stamp>,
}

/// Whether this worker has written to the night's log, which shows that the agent is at work.
#[derive(PartialEq)]
pub enum LogActivity {
    Changed,
    Unchanged,
}

impl<'a> Recorder<'a> {
    /// The episode's value of `NIGHTSHIFT_EPISODE`.
    pub fn marker(&self) -> &str {
        &self.marker
    }

    pub fn output_path(&self) -> PathBuf {
        self.output_path.clone()
    }

    /// The run as of the last [`Self::sync`].
    pub fn status(&self) -> &RunStatus {
        &self.status
    }

    /// Writes the spend, reads the log and any request to stop, and puts the snapshot back if it
    /// has been touched.
    pub fn sync(&mut self, spend: Spend) -> Result<LogActivity> {
        match WHILE_SUPERVISING.apply(|| self.sync_with_the_vault(spend)) {
            Err(Error::Stuck(_)) => self.hear_any_stop_in_the_log(),
            synced => synced,
        }
    }

    /// With the vault locked by another, `runaway-guard stop` has only the log to say so in.
    fn hear_any_stop_in_the_log(&mut self) -> Result<LogActivity> {
        let unread_from = self.last_sync.log_length.unwrap_or(0);
        if let Some(request) = log_summary::stop_request(self.project, unread_from)?
            && request.now
        {
            self.status.stop_now = Some(request.text);
        }
        Ok(LogActivity::Unchanged)
    }

    fn sync_with_the_vault(&mut self, spend: Spend) -> Result<LogActivity> {
        let snapshot_path = snapshot::path(self.project);
        let has_snapshot =
            fs::metadata(&snapshot_path).is_ok_and(|file| file.len() == self.snapshot.len() as u64);
        let clock_went_back = clock::now() < self.last_event_at;
        let present = SyncPoint {
            spend,
            log_length: log::length(self.project),
            record: self.folder.stamp(),
        };
        if has_snapshot && !clock_went_back && present == self.last_sync {
            return Ok(LogActivity::Unchanged);
        }

        if has_snapshot && !clock_went_back && self.is_only_others_news(&present) {
            let mut run = self.folder.state()?;
            run.select_worker(self.project.worker());
            if run.has_several_workers() && present.log_length == Some(run.log.read) {
                self.last_sync = present;
                return Ok(self.take_in(&run));
            }
        }

        let mut night = open::night(self.project)?;
        if spend != self.last_sync.spend {
            night.record(Event::EpisodeSpent(spend))?;
        }
        night.save()?;
        if !has_snapshot {
            files::replace(&snapshot_path, &self.snapshot, Durability::Lazy)?;
        }
        self.last_sync = SyncPoint {
            record: self.folder.stamp(),
            ..present
        };
        Ok(self.take_in(night.run()))
    }

    /// Reading what other workers have recorded needs no lock.
    fn is_only_others_news(&self, present: &SyncPoint) -> bool {
        self.project.is_work_tree() && present.spend == self.last_sync.spend
    }

    fn take_in(&mut self, run: &Run) -> LogActivity {
        self.status = status_of(run);
        self.last_event_at = run.last_at;
        let logged_upto = run.worker().notes.logged_upto;
        if std::mem::replace(&mut self.logged_upto, logged_upto) == logged_upto {
            LogActivity::Unchanged
        } else {
            LogActivity::Changed
        }
    }

    /// Lists the agent's processes for whoever has to tidy up if this one is killed. If that fails,
    /// they are still known by their environment.
    pub fn list_processes(&self, processes: &[ProcessId]) {
        let list = serde_json::json!([self.marker, processes]).to_string();
        if let Ok(file) = files::open(
            &self.process_list_path,
            File::options().write(true).create(true),
        ) {
            let _ = file.write_all_at(list.as_bytes(), 0);
        }
    }

    /// Opens the record for the episode's end. That also restores the state folder, if the agent
    /// has removed it.
    pub fn open_to_conclude(&mut self) -> Result<Conclusion<'a>> {
        let running = self.running.take();
        Ok(Conclusion {
            project: self.project,
            night: open::night(self.project)?,
            _running: running,
            tree_saved: Ok(()),
        })
    }
}

/// The record when the agent has gone. It is locked for as long as this lives.
pub struct Conclusion<'a> {
    project: &'a Project,
    night: Night,
    _running: Option<File>,
    tree_saved: Result<()>,
}

impl Conclusion<'_> {
    /// Completes `ending` with what the tree and the hook show, and records it even if the tree
    /// cannot be saved.
    pub fn record(&mut self, ending: &mut EpisodeEnd, report: &EpisodeReport) -> Result<()> {
        self.tree_saved = episodes::complete(&mut self.night, ending);
        outcome::fail_if_only_hindered(ending, report);
        ending.hook_skipped = self.was_hook_skipped(ending, report);
        self.night
            .record(Event::EpisodeEnded(ending.clone().into()))
    }

    pub fn stop_run_for_ctrl_c(&mut self) -> Result<()> {
        lifecycle::interrupt(&mut self.night, "Ctrl-C during an episode")
    }

    /// Unlocks the record. It fails if the tree could not be saved.
    pub fn close(self) -> Result<()> {
        self.tree_saved
    }

    fn was_hook_skipped(&self, ending: &EpisodeEnd, report: &EpisodeReport) -> bool {
        let Some(agent) = ending.agent.as_deref().and_then(Agent::named) else {
            return false;
        };
        let should_have_fired = report.last_tool().is_some() || ending.outcome == Outcome::Ok;
        should_have_fired && !ending.hook.fired && agent.has_hook(self.project)
    }
}
