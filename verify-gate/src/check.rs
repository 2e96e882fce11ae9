//! Running one check, again if it fails and has `retries`, and reading its verdict.

use std::path::Path;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::units::Span;
use nightkit_core::base::{cli, secrets, text};
use nightkit_core::model::config::{Check, on};
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::{CheckResult, FailedTest, Verdict};
use nightkit_core::sys::process::{self, Death, Relay, Stream, Wiring};
use nightkit_core::sys::project::WORKER_VARIABLE;
use nightkit_core::sys::results::{self, Collector};

use crate::check_output::{CheckOutput, tail};
use crate::tally::{Names, Tally};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);
/// How many failing tests, and how many flaky ones, go into the record.
pub const TESTS_RECORDED: usize = 20;
const RETRY_LIMIT: u64 = 10;

/// Where a check's output goes, beside the gate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Echo {
    ToStderr,
    Nowhere,
}

/// Which failures are nothing new.
#[derive(Clone, Debug)]
pub enum Excuses {
    /// At the baseline, every failing test.
    AllTests,
    /// These tests.
    Tests(Names),
    /// These tests, and whatever fails that is no test. Without the new tests a coverage threshold
    /// may well.
    TestsAndTheRest(Names),
}

impl Default for Excuses {
    fn default() -> Self {
        Self::Tests(Names::default())
    }
}

impl Excuses {
    fn cover(&self, tally: &Tally, name: &str) -> bool {
        match self {
            Self::AllTests => true,
            Self::Tests(names) | Self::TestsAndTheRest(names) => {
                tally.failed.count(name) <= names.count(name)
            }
        }
    }
}

/// A check, and how it is to be run.
pub struct Job<'a> {
    pub check: &'a Check,
    pub folder: &'a Path,
    pub worker: WorkerId,
    pub echo: Echo,
    /// It wins over the check's own.
    pub timeout: Option<Span>,
    pub excuses: Excuses,
}

/// What came of a job.
#[derive(Clone, Debug, Default)]
pub struct CheckRun {
    pub result: CheckResult,
    /// Its tests, if it has `results` and they could be read.
    pub tally: Option<Tally>,
    /// Whether its command ran to the end, and said no.
    pub said_no: bool,
    /// More of the end of its output than the result keeps.
    pub output: Vec<u8>,
}

/// What was seen of one run of a command.
struct CommandRun {
    /// None if it timed out.
    death: Option<Death>,
    is_expect_met: bool,
    /// Its tests or why they cannot be read, if it has `results`.
    tests: Option<std::result::Result<Tally, String>>,
    output: Vec<u8>,
}

impl Job<'_> {
    /// Runs the check, and again for as long as it has retries and fails in a new way.
    pub fn run(&self) -> Result<CheckRun> {
        let mut run = self.run_once()?;
        let mut flaky = Vec::new();
        for _ in 0..on(self.check.retries).unwrap_or(0).min(RETRY_LIMIT) {
            let is_old_failure = run.result.excused && !matches!(self.excuses, Excuses::AllTests);
            if run.result.status != Verdict::Fail || is_old_failure {
                break;
            }
            if self.echo == Echo::ToStderr {
                cli::say(format!(
                    "running `{}` again, in case it is flaky",
                    text::one_line(&self.check.name)
                ));
            }
            let mut seen = self.observe()?;
            if let (Some(Ok(tally)), Some(earlier)) = (&mut seen.tests, &run.tally) {
                let had_failures = !tally.failed.is_empty();
                flaky.extend(tally.join(earlier));
                // The runner said no for tests that have now all passed once.
                if had_failures && tally.failed.is_empty() && !is_crash(seen.death, 0) {
                    seen.death = Some(Death::Exit(0));
                }
            }
            run = self.conclude(seen);
            if flaky.is_empty() && (run.result.status == Verdict::Pass) {
                flaky.push(self.check.name.clone());
            }
        }
        run.result.flaky = flaky
            .iter()
            .take(TESTS_RECORDED)
            .map(|name| secrets::mask(name))
            .collect();
        Ok(run)
    }

    /// Runs the check with no retry.
    pub fn run_once(&self) -> Result<CheckRun> {
        Ok(self.conclude(self.observe()?))
    }

    fn time_limit(&self) -> Duration {
        time_limit(self.timeout.or(self.check.timeout))
    }

    fn observe(&self) -> Result<CommandRun> {
        let mut command = process::shell(&self.check.run);
        command.current_dir(self.folder);
        command.env(WORKER_VARIABLE, self.worker.to_string());
        let mut output = CheckOutput::of(self.check)?;
        if self.echo == Echo::ToStderr {
            output.relay = Some(Relay::to(Stream::Err));
        }
        if let Some(format) = &self.check.results {
            let collector = Collector::begin(format, self.folder)?;
            command.env(results::PATH_VARIABLE, collector.report_path());
            output.collector = Some(collector);
        }
        let death = process::run(command, Wiring::Together, self.time_limit(), &mut output)?;
        let tests = output
            .collector
            .take()
            .map(|collector| collector.finish().map(Tally::of));
        output.end();
        Ok(CommandRun {
            death,
            is_expect_met: output.is_expect_met(),
            tests,
            output: output.window,
        })
    }

    fn conclude(&self, seen: CommandRun) -> CheckRun {
        let (status, why) = verdict(&seen, self.time_limit());
        let mut result = CheckResult {
            name: self.check.name.clone(),
            status,
            why: secrets::mask(&why),
            scope: self.check.scope.clone(),
            has_results: self.check.results.is_some(),
            ..CheckResult::default()
        };
        let mut tally = seen.tests.and_then(std::result::Result::ok);
        if let Some(tally) = &mut tally {
            if is_crash(seen.death, tally.failed.total()) && tally.errors.is_empty() {
                tally.errors.push(result.why.clone());
            }
            result.counts = Some(tally.counts());
            result.failures = failures(tally, &self.excuses);
            result.excused = status == Verdict::Fail && is_excused(tally, &self.excuses);
        }
        let names_all_that_failed = tally
            .as_ref()
            .is_some_and(|tally| tally.errors.is_empty() && !tally.failed.is_empty());
        if names_all_that_failed {
            result.output = FailedTest::lines(&result.failures);
        } else if status != Verdict::Pass {
            result.output = tail(&seen.output);
        }
        let said_no = matches!(
            seen.death,
            Some(Death::Exit(1..126 | 128..) | Death::Signal(_))
        );
        CheckRun {
            result,
            tally,
            said_no,
            output: seen.output,
        }
    }
}

/// How long a check or the metric's command may take. A `timeout` of zero is none.
pub fn time_limit(timeout: Option<Span>) -> Duration {
    match timeout {
        None => DEFAULT_TIMEOUT,
        Some(Span(Duration::ZERO)) => Duration::MAX,
        Some(Span(limit)) => limit,
    }
}

/// What one run shows, and why if that is no pass.
fn verdict(seen: &CommandRun, time_limit: Duration) -> (Verdict, String) {
    let fail = |why: String| (Verdict::Fail, why);
    let unknown = |why: &str| (Verdict::Unknown, why.to_owned());
    let death = match seen.death {
        None => return fail(format!("timed out after {}", Span(time_limit))),
        Some(Death::Exit(126)) => return unknown("a command could not be run: exit 126"),
        Some(Death::Exit(127)) => return unknown("a command was not found: exit 127"),
        Some(death) => death,
    };
    let is_exit_0 = death == Death::Exit(0);

    match &seen.tests {
        None if !is_exit_0 => return fail(death.to_string()),
        None => {}
        Some(Err(cause)) if is_exit_0 => return unknown(cause),
        Some(Err(cause)) => return unknown(&format!("{death}, and {cause}")),
        Some(Ok(tally)) => {
            if let Some(error) = tally.errors.first() {
                return fail(text::one_line(&text::clip(error, 300)));
            }
            let failures = tally.failed.total();
            if is_crash(seen.death, failures) {
                return fail(death.to_string());
            }
            if failures > 0 {
                return fail(format!("{} failed", text::count(failures, "test")));
            }
            if tally.passed.is_empty() {
                return unknown("no test passed or failed");
            }
            if !is_exit_0 {
                return fail(format!("{death}, although no test failed"));
            }
        }
    }
    if !seen.is_expect_met {
        return unknown("its output does not match `expect`");
    }
    (Verdict::Pass, String::new())
}

/// Whether a command was cut or died. A shell reports a signal as 128 and its number, and Mocha
/// exits with the number of its `failures`.
fn is_crash(death: Option<Death>, failures: u64) -> bool {
    match death {
        Some(Death::Exit(code)) => {
            (124..160).contains(&code) && u64::try_from(code) != Ok(failures)
        }
        Some(Death::Signal(_)) | None => true,
    }
}

fn is_excused(tally: &Tally, excuses: &Excuses) -> bool {
    let is_explained = !tally.failed.is_empty() || matches!(excuses, Excuses::TestsAndTheRest(_));
    tally.is_whole() && is_explained && tally.failed.names().all(|name| excuses.cover(tally, name))
}

/// The first of the failing tests, the new ones before the excused.
fn failures(tally: &Tally, excuses: &Excuses) -> Vec<FailedTest> {
    let mut names: Vec<&String> = tally.failed.names().collect();
    names.sort_by_key(|name| excuses.cover(tally, name));
    names.truncate(TESTS_RECORDED);
    names
        .into_iter()
        .map(|name| FailedTest {
            excused: excuses.cover(tally, name),
            ..tally.failure(name)
        })
        .collect()
}

/// Runs a check in `folder` as the baseline would, without showing or recording anything, for
/// `nightkit doctor`.
pub fn try_out(check: &Check, folder: &Path) -> Result<CheckResult> {
    let job = Job {
        check,
        folder,
        worker: WorkerId::FIRST,
        echo: Echo::Nowhere,
        timeout: None,
        excuses: Excuses::AllTests,
    };
    Ok(job.run_once()?.result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tally::tests::tally;

    fn conclude(
        code: i32,
        tests: std::result::Result<Tally, String>,
        excuses: Excuses,
    ) -> (Verdict, bool) {
        let check = Check::of_command("suite");
        let job = Job {
            check: &check,
            folder: Path::new("."),
            worker: WorkerId::FIRST,
            echo: Echo::Nowhere,
            timeout: None,
            excuses,
        };
        let death = Some(Death::Exit(code));
        let run = job.conclude(CommandRun {
            death,
            is_expect_met: true,
            tests: Some(tests),
            output: Vec::new(),
        });
        (run.result.status, run.result.excused)
    }

    fn old(tests: &str) -> Excuses {
        Excuses::Tests(tally(tests).failed)
    }

    #[test]
    fn exit_0_passes_only_with_a_test_that_passed_and_none_that_failed() {
        assert_eq!(
            conclude(0, Ok(tally("+a ~b")), old("")),
            (Verdict::Pass, false)
        );
        assert_eq!(
            conclude(0, Ok(tally("~b")), old("")),
            (Verdict::Unknown, false)
        );
        assert_eq!(
            conclude(0, Ok(tally("+a -b")), old("")),
            (Verdict::Fail, false)
        );
        assert_eq!(
            conclude(0, Err("no report".into()), old("")),
            (Verdict::Unknown, false)
        );
        assert_eq!(
            conclude(1, Err("no report".into()), Excuses::AllTests),
            (Verdict::Unknown, false)
        );
    }

    #[test]
    fn only_as_many_tests_of_a_name_are_excused_as_failed_before() {
        assert_eq!(
            conclude(1, Ok(tally("+a -a")), old("-a")),
            (Verdict::Fail, true)
        );
        assert_eq!(
            conclude(1, Ok(tally("-a -a")), old("-a")),
            (Verdict::Fail, false)
        );
        assert_eq!(
            conclude(1, Ok(tally("-a -b")), old("-a")),
            (Verdict::Fail, false)
        );
    }

    #[test]
    fn a_crash_is_never_excused() {
        let mut bailed_out = tally("+a -b");
        bailed_out.errors.push("Bail out!".into());
        assert_eq!(
            conclude(1, Ok(bailed_out), Excuses::AllTests),
            (Verdict::Fail, false)
        );
        assert_eq!(
            conclude(139, Ok(tally("+a -b")), Excuses::AllTests),
            (Verdict::Fail, false)
        );
        assert_eq!(
            conclude(1, Ok(tally("!everything")), Excuses::AllTests),
            (Verdict::Fail, false)
        );
    }

    #[test]
    fn a_failure_that_is_no_test_counts_unless_only_tests_do() {
        assert_eq!(
            conclude(1, Ok(tally("+a")), Excuses::AllTests),
            (Verdict::Fail, false)
        );
        assert_eq!(
            conclude(
                1,
                Ok(tally("+a")),
                Excuses::TestsAndTheRest(Names::default())
            ),
            (Verdict::Fail, true)
        );
    }
}
