//! Which checks a call runs, and running them on the files as they are.

use std::path::Path;
use std::time::{Duration, Instant};

use nightkit_core::base::{cli, clock, secrets, text};
use nightkit_core::model::config::Check;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::log::{Entry, Extra};
use nightkit_core::model::run::{CheckResult, Verdict};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use crate::check::{CheckRun, Echo, Excuses, Job};
use crate::report;
use crate::request::CheckOptions;
use crate::tally::{KnownResults, KnownTests};

/// The checks of one call.
pub struct Plan<'a> {
    pub checks: Vec<PlannedCheck>,
    folder: &'a Path,
    worker: WorkerId,
    options: CheckOptions,
}

pub struct PlannedCheck {
    pub check: Check,
    pub hidden: bool,
}

impl PlannedCheck {
    /// What its tests are known by from gate to gate. Another command runs other tests.
    pub fn key(&self) -> String {
        let Check {
            name, run, results, ..
        } = &self.check;
        text::digest(serde_json::json!([self.hidden, name, run, results]).to_string())
    }

    /// What `results` say of its tests.
    pub fn known_in(&self, results: &KnownResults) -> KnownTests {
        results.get(&self.key()).cloned().unwrap_or_default()
    }
}

/// Which failing tests are excused in a run of the plan.
pub enum Excused<'a> {
    /// This is the baseline.
    All,
    AsIn(&'a KnownResults),
}

/// Where each check's result is logged.
pub struct Logbook<'a> {
    pub project: &'a Project,
    pub extra: Extra,
}

impl<'a> Plan<'a> {
    /// The checks that `settings` configure.
    pub fn configured(project: &'a Project, settings: &Settings, options: CheckOptions) -> Self {
        let mut checks = Vec::new();
        for check in &settings.config.checks {
            checks.push(PlannedCheck {
                check: check.clone(),
                hidden: false,
            });
        }
        for check in &settings.hidden_checks {
            checks.push(PlannedCheck {
                check: check.clone(),
                hidden: true,
            });
        }
        Self {
            checks,
            folder: &project.root,
            worker: project.worker(),
            options,
        }
    }

    /// The given commands, or else these checks. There must be some.
    pub fn or_given(self, commands: &[String]) -> Result<Self> {
        if commands.iter().any(|command| command.trim().is_empty()) {
            return Err(Error::refused(
                "an empty command proves nothing; is a variable unset?",
            ));
        }
        if !commands.is_empty() {
            let planned = |command: &String| PlannedCheck {
                check: Check::of_command(command),
                hidden: false,
            };
            return Ok(Self {
                checks: commands.iter().map(planned).collect(),
                folder: Path::new("."),
                ..self
            });
        }
        if self.checks.is_empty() {
            return Err(Error::refused(
                "there is nothing to check. Give a command, as in `verify-gate 'cargo test'`, or \
                 add a [[check]] to nightshift.toml.",
            ));
        }
        Ok(self)
    }

    /// Whether any check is read test by test.
    pub fn has_results(&self) -> bool {
        self.checks
            .iter()
            .any(|planned| planned.check.results.is_some())
    }

    /// A job that shows nothing of what the check prints.
    pub fn quiet_job<'b>(&'b self, check: &'b Check, excuses: Excuses) -> Job<'b> {
        Job {
            check,
            folder: self.folder,
            worker: self.worker,
            echo: Echo::Nowhere,
            timeout: self.options.timeout,
            excuses,
        }
    }

    /// Runs every check, and tells of each. The runs are in the order of the checks.
    pub fn run(&self, excused: &Excused, logbook: Option<&Logbook>) -> Result<Vec<CheckRun>> {
        let mut runs = Vec::new();
        let mut entries = Vec::new();
        for planned in &self.checks {
            let began = Instant::now();
            let run = self.run_one(planned, excused)?;
            report::check(&run.result, began.elapsed(), self.echo_of(planned));
            if let Some(logbook) = logbook {
                entries.push(Entry::of_check(
                    clock::now(),
                    &run.result.masked().name,
                    run.result.status,
                    &logbook.extra,
                ));
                // Quick checks share one sync. A slow one is logged at once, as a sign of life.
                if runs.len() + 1 == self.checks.len() || began.elapsed() > Duration::from_secs(1) {
                    log::append(logbook.project, &std::mem::take(&mut entries))?;
                }
            }
            runs.push(run);
        }
        Ok(runs)
    }

    fn echo_of(&self, planned: &PlannedCheck) -> Echo {
        // Among other workers' lines, nobody could tell whose output it was.
        if planned.hidden || cli::is_terminal_shared() {
            return Echo::Nowhere;
        }
        self.options.echo
    }

    fn run_one(&self, planned: &PlannedCheck, excused: &Excused) -> Result<CheckRun> {
        let excuses = match excused {
            Excused::All => Excuses::AllTests,
            Excused::AsIn(known) if known.is_empty() => Excuses::default(),
            Excused::AsIn(known) => Excuses::Tests(planned.known_in(known).failed),
        };
        let job = Job {
            echo: self.echo_of(planned),
            ..self.quiet_job(&planned.check, excuses)
        };
        let mut run = job.run()?;
        run.result.name = secrets::mask(&run.result.name);
        if planned.hidden {
            run.result = CheckResult {
                hidden: true,
                output: String::new(),
                failures: Vec::new(),
                ..run.result
            };
        }
        Ok(run)
    }

    /// What `runs` of this plan showed of their tests.
    pub fn known_results(&self, runs: &[CheckRun]) -> KnownResults {
        let mut known = KnownResults::new();
        for (planned, run) in self.checks.iter().zip(runs) {
            if let Some(tally) = &run.tally {
                let mut tests = KnownTests::of(tally);
                if !tally.is_whole() {
                    tests.failed = Default::default();
                }
                known.insert(planned.key(), tests);
            }
        }
        known
    }

    /// The results of not running it, because the checks can no longer be trusted.
    pub fn not_run(&self) -> Vec<CheckResult> {
        let result = |planned: &PlannedCheck| CheckResult {
            name: planned.check.name.clone(),
            hidden: planned.hidden,
            why: "not run, because of tampering".into(),
            ..CheckResult::default()
        };
        self.checks.iter().map(result).collect()
    }
}

/// What the hidden checks among `runs` printed, of those that did not pass.
pub fn hidden_output(runs: &[CheckRun]) -> Vec<u8> {
    let mut output = Vec::new();
    for run in runs
        .iter()
        .filter(|run| run.result.hidden && run.result.status != Verdict::Pass)
    {
        output.extend(format!("== {} ({})\n", run.result.name, run.result.why).bytes());
        output.extend(&run.output);
    }
    output
}
