//! Which checks a call runs, and running them all.

use std::path::Path;
use std::time::{Duration, Instant};

use nightkit_core::config::{Check, Config, ConfigText};
use nightkit_core::log::{self, Entry, Extra};
use nightkit_core::project::Project;
use nightkit_core::run::{CheckResult, Verdict};
use nightkit_core::units::Span;
use nightkit_core::{Error, Result, clock, text};

use crate::check::{self, Job};
use crate::report;

/// The checks of one call.
pub struct Plan<'a> {
    visible: Vec<Check>,
    hidden: Vec<Check>,
    folder: &'a Path,
    timeout: Option<Span>,
}

/// What running a plan showed.
#[derive(Default)]
pub struct Results {
    pub checks: Vec<CheckResult>,
    pub hidden_output: Vec<u8>,
}

impl<'a> Plan<'a> {
    /// The checks that `texts` configure.
    pub fn configured(
        project: &'a Project,
        texts: &ConfigText,
        config: &Config,
        timeout: Option<Span>,
    ) -> Result<Self> {
        let hidden = texts.hidden_checks(&config.hidden_path(project).unwrap_or_default())?;
        Ok(Self { visible: config.checks.clone(), hidden, folder: &project.root, timeout })
    }

    /// The given commands, or else these checks. There must be some.
    pub fn or_given(self, commands: &[String]) -> Result<Self> {
        if commands.iter().any(|command| command.trim().is_empty()) {
            return Err(Error::refused("an empty command proves nothing; is a variable unset?"));
        }
        if !commands.is_empty() {
            let visible = commands.iter().map(|command| check::of_command(command)).collect();
            return Ok(Self { visible, hidden: Vec::new(), folder: Path::new("."), ..self });
        }
        if self.is_empty() {
            return Err(Error::refused(
                "there is nothing to check. Give a command, as in `verify-gate 'cargo test'`, or add a [[check]] to \
                 nightshift.toml.",
            ));
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.visible.is_empty() && self.hidden.is_empty()
    }

    fn each(&self) -> impl Iterator<Item = (&Check, bool)> {
        self.visible.iter().map(|check| (check, false)).chain(self.hidden.iter().map(|check| (check, true)))
    }

    /// Runs every check. With `log`, each is logged in that project, with that fourth column.
    pub fn run(&self, log: Option<(&Project, &Extra)>) -> Result<Results> {
        let (mut results, mut entries) = (Results::default(), Vec::new());
        let total = self.visible.len() + self.hidden.len();
        for (check, hidden) in self.each() {
            let began = Instant::now();
            let (mut result, output) =
                Job { check: check.clone(), folder: self.folder, quiet: hidden }.run(self.timeout)?;
            if hidden {
                if result.status != Verdict::Pass {
                    results
                        .hidden_output
                        .extend([format!("== {} ({})\n", result.name, result.why).into_bytes(), output].concat());
                }
                result = CheckResult { hidden, output: String::new(), ..result };
            }
            report::check(&result, began.elapsed());
            if let Some((project, extra)) = log {
                let name = text::without_secrets(&result.masked().name);
                entries.push(Entry::of_check(clock::now(), &name, result.status == Verdict::Pass, extra));
                // Quick checks share one sync. A slow one is logged at once, as a sign of life.
                if results.checks.len() + 1 == total || began.elapsed() > Duration::from_secs(1) {
                    log::append(project, &std::mem::take(&mut entries))?;
                }
            }
            results.checks.push(CheckResult { name: text::without_secrets(&result.name), ..result });
        }
        Ok(results)
    }

    /// The results of not running it, because the checks can no longer be trusted.
    pub fn unrun(&self) -> Results {
        let why = || "not run, because of tampering".to_owned();
        let result = |(check, hidden): (&Check, bool)| CheckResult {
            name: check.name.clone(),
            hidden,
            why: why(),
            ..CheckResult::default()
        };
        Results { checks: self.each().map(result).collect(), ..Results::default() }
    }
}
