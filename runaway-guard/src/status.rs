//! `status`.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Money;
use nightkit_core::base::waiting::Patience;
use nightkit_core::base::{cli, secrets, text};
use nightkit_core::model::config::on;
use nightkit_core::model::run::{ListedAgent, Roster, Run, Standing, Wait};
use nightkit_core::model::stop_rules::{self, StopCause};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};
use serde_json::{Value, json};

use crate::worker_status::WorkerStatus;

/// Where a run stands at one moment.
pub struct Status {
    run: Run,
    now: Time,
    stop: Option<StopCause>,
    wait: Option<Wait>,
}

impl Status {
    pub fn read(project: &Project) -> Result<Self> {
        let run = match Patience::SHORT.apply(|| View::fresh(project)) {
            Err(error @ Error::Stuck(_)) => {
                cli::say(format!(
                    "this is the run as last recorded, since it {error}"
                ));
                View::as_recorded(project)?.run
            }
            view => view?.run,
        };
        let now = clock::now();
        let stop = stop_rules::settled(&run, project.stop_file_notice());
        let is_another_at_work = run.other_workers().any(|(_, worker)| worker.is_at_work());
        let could_wait = stop.is_none() && run.episode().is_none() && !is_another_at_work;
        let mut wait = None;
        if could_wait {
            wait = run.wait_for_the_person(now).or(run.wait(now));
        }
        Ok(Self {
            run,
            now,
            stop,
            wait,
        })
    }

    fn state(&self) -> &'static str {
        if self.wait.is_some() {
            "waiting"
        } else if self.stop.is_none() && self.run.has_begun() {
            "running"
        } else {
            "stopped"
        }
    }

    /// The config's agents, unless the loop names its own.
    fn agents(&self) -> &[ListedAgent] {
        self.run.roster_in_use().map_or(&[], Roster::agents)
    }

    fn agent_json(&self, agent: &ListedAgent) -> Value {
        let mut json = json!({"name": agent.name(), "rests_until": null, "why": null});
        match agent.standing(self.now) {
            Standing::Ready => json["state"] = "ready".into(),
            Standing::Resting(rest) => {
                json["state"] = "resting".into();
                json["rests_until"] = clock::stamp(rest.until).into();
            }
            Standing::Out(dismissal) => {
                json["state"] = "out".into();
                json["why"] = secrets::mask(&dismissal.why).into();
            }
        }
        json
    }

    pub fn to_json(&self) -> Value {
        let run = &self.run;
        let last_episode = run.last_episode().map(|last| {
            let session = last
                .conversation
                .as_ref()
                .map(|conversation| &conversation.id);
            json!({
                "outcome": last.outcome,
                "cost_usd": last.spend.cost(),
                "session_id": session,
                "agent": last.agent_name(),
            })
        });
        let stop = self
            .stop
            .as_ref()
            .map(|stop| json!({"reason": stop.reason, "detail": secrets::mask(&stop.detail)}));
        let agents = self.agents().iter();
        let agents: Value = agents.map(|agent| self.agent_json(agent)).collect();
        let workers = WorkerStatus::all(run).into_iter();
        let workers: Value = workers.map(|worker| worker.to_json(self.now)).collect();
        json!({
            "run": run.has_begun().then_some(&run.id),
            "state": self.state(),
            "branch": run.own_branch().map(|branch| &branch.name),
            "iterations": run.ledger.iterations,
            "spent_usd": run.spend().usd,
            "tokens": run.spend().tokens,
            "wait_until": self.wait.and_then(Wait::end).map(clock::stamp),
            "waiting_for": self.wait.map(|wait| wait.cause),
            "stop": stop,
            "last_episode": last_episode,
            "agents": agents,
            "workers": workers,
        })
    }

    pub fn print(&self) -> Result<()> {
        let mut page = String::new();
        for line in self.lines() {
            page += &text::printable(&text::one_line(&secrets::mask(&line)));
            page.push('\n');
        }
        cli::print(page)
    }

    fn lines(&self) -> Vec<String> {
        let Self { run, now, .. } = self;
        let mut lines = Vec::new();
        if run.has_begun() {
            lines.push(format!(
                "run {} is {}: {}",
                run.id,
                self.state(),
                progress(run, *now)
            ));
        } else {
            lines.push("no run has begun".into());
        }
        if let Some(list) = &run.tasks.list {
            lines.push(format!("its tasks: {}", list.counts_in_words()));
        }
        if let (Some(first), Some(best)) = (&run.curve.first, run.curve.best()) {
            let (first, best) = (first.in_words(), best.in_words());
            lines.push(format!(
                "its number began at {first}, and the best is {best}"
            ));
        }
        if let Some(branch) = run.own_branch() {
            lines.push(format!("its branch is {}", branch.name));
        }
        if let Some(StopCause { reason, detail }) = &self.stop {
            lines.push(format!("stop ({reason}): {detail}"));
        }
        if let Some(wait) = self.wait {
            lines.push(format!("waiting for {}", wait.in_words(*now)));
        } else if run.steering.paused_at.is_some() {
            lines.push("it is paused, and will wait once the work under way has finished".into());
        }
        for agent in self.agents() {
            lines.push(agent.standing_in_words(*now));
        }
        if run.has_several_workers() {
            let workers = WorkerStatus::all(run).into_iter();
            lines.extend(workers.map(|worker| worker.line(*now)));
        } else if let Some(episode) = run.episode() {
            let length = clock::length(clock::between(episode.at, *now));
            let mut line = format!("episode {} has run for {length}", episode.start.number);
            if let Some(name) = &episode.start.listed_as {
                line += &format!(" with {name}");
            }
            lines.push(line);
        }
        if let Some(last) = run.last_episode() {
            lines.push(format!(
                "episode {} ended {}: {}",
                last.number, last.outcome, last.detail
            ));
        }
        if let Some(checkpoint) = &run.log.checkpoint {
            let at = clock::local(checkpoint.at, *now);
            lines.push(format!("last checkpoint, {at}: {}", checkpoint.text));
        }
        lines
    }
}

/// `iteration 3 of 40, $1.20 of $50.00, 7h 2m left`.
pub fn progress(run: &Run, now: Time) -> String {
    let spend = run.spend();
    let caps = run.caps();
    let iteration = run.ledger.counted_iterations();
    let mut parts = vec![match on(run.limits.max_iters) {
        Some(cap) => format!("iteration {iteration} of {cap}"),
        None => format!("iteration {iteration}"),
    }];
    if let Some(cap) = caps.dollars {
        parts.push(format!("{} of {cap}", spend.usd));
    } else if spend.usd > Money::ZERO {
        parts.push(spend.usd.to_string());
    }
    if let Some(cap) = caps.tokens {
        parts.push(format!("{} of {cap} tokens", spend.tokens));
    }
    if run.is_going()
        && let Some(deadline) = caps.deadline
    {
        parts.push(format!(
            "{} left",
            clock::length(clock::between(now, deadline))
        ));
    }
    parts.join(", ")
}
