//! Which old tests the work has lost. Nothing here looks at the world.

use std::collections::{BTreeMap, BTreeSet};

use nightkit_core::base::secrets;
use nightkit_core::model::run::{CheckResult, FailedTest, Losses, Verdict};

use crate::check::{CheckRun, TESTS_RECORDED};
use crate::tally::{KnownTests, Names, Tally, failed_test};

/// What one check has lost of one version of its tests.
#[derive(Debug, Default)]
pub struct CheckLosses {
    /// The tests that fail, are skipped or are gone, by name, with what became of each.
    pub tests: BTreeMap<String, FailedTest>,
    /// That the check failed in a way which names no test.
    pub whole: Option<FailedTest>,
}

/// The tests that may fail in a run of the old ones: those that are excused and still fail as they
/// are, and those that a review has let go. So a test that was red, and that has been edited until
/// it passes, is not among them.
pub fn excused_in_old_run(as_they_are: &CheckRun, known: &KnownTests) -> Names {
    let mut excused = match &as_they_are.tally {
        Some(tally) => tally.failed.clone(),
        None => Names::default(),
    };
    for name in &known.let_go {
        excused.set(name, u64::MAX);
    }
    excused
}

/// Compares a run of the tests `as_they_were` with what they were `known` to show.
pub fn of_check(
    as_they_were: &CheckRun,
    as_they_are: &CheckRun,
    known: &KnownTests,
) -> CheckLosses {
    let tally = match &as_they_were.tally {
        Some(tally) if tally.errors.is_empty() => tally,
        _ => {
            return CheckLosses {
                whole: whole_failure(&as_they_were.result),
                ..CheckLosses::default()
            };
        }
    };
    let mut tests = BTreeMap::new();
    for name in tally.failed.beyond(&excused_in_old_run(as_they_are, known)) {
        tests.insert(name.clone(), tally.failure(name));
    }
    for name in no_longer_run(tally, known) {
        let fate = if tally.skipped.count(name) > 0 {
            "it is skipped"
        } else {
            "it no longer runs"
        };
        tests
            .entry(name.clone())
            .or_insert_with(|| failed_test(name, fate));
    }
    tests.retain(|name, _| !known.let_go.contains(name));
    CheckLosses { tests, whole: None }
}

/// A check that names no test, as the one test that it stands for, unless it passed.
fn whole_failure(result: &CheckResult) -> Option<FailedTest> {
    if result.status == Verdict::Pass {
        return None;
    }
    let output = &result.output;
    let last_lines = &output[output.ceil_char_boundary(output.len().saturating_sub(400))..];
    let name = format!("the check \"{}\"", result.name);
    Some(failed_test(&name, &format!("{}. {last_lines}", result.why)))
}

/// The known tests that are skipped or missing in `tally`.
fn no_longer_run<'a>(tally: &'a Tally, known: &'a KnownTests) -> Vec<&'a String> {
    let mut lost: Vec<&String> = known.passed.beyond(&tally.passed).collect();
    // A failure that stood for a file or a hook goes once that is mended, and its tests then pass
    // in its place.
    let more_pass = tally.passed.total() > known.passed.total();
    for name in known.failed.names() {
        let has_run = tally.passed.count(name) + tally.failed.count(name) > 0;
        if !has_run && (!more_pass || tally.skipped.count(name) > 0) {
            lost.push(name);
        }
    }
    lost
}

/// All that one gate's runs have lost.
#[derive(Default)]
pub struct LossCount {
    /// By the check's key and the test's name, so that a test which is lost in two versions counts
    /// once.
    tests: BTreeMap<(String, String), FailedTest>,
    fewer: u64,
    /// The tests that passed before and do not now, where fewer pass.
    gone: BTreeSet<String>,
}

impl LossCount {
    /// Adds what the check with this `key` has lost. `result` says whether it is hidden.
    pub fn add(&mut self, key: &str, result: &CheckResult, losses: &CheckLosses) {
        if result.hidden {
            if losses.whole.is_some() || !losses.tests.is_empty() {
                self.tests.insert(
                    (key.into(), String::new()),
                    failed_test(&result.masked().name, ""),
                );
            }
            return;
        }
        for (name, test) in &losses.tests {
            self.tests
                .entry((key.into(), name.clone()))
                .or_insert_with(|| test.clone());
        }
        if let Some(whole) = &losses.whole {
            self.tests
                .entry((key.into(), String::new()))
                .or_insert_with(|| whole.clone());
        }
    }

    /// Notes it if fewer of a check's tests pass `as_they_are` than did `before`.
    pub fn compare_counts(&mut self, as_they_are: &CheckRun, before: &KnownTests) {
        let Some(tally) = &as_they_are.tally else {
            return;
        };
        let fewer = before.passed.total().saturating_sub(tally.passed.total());
        self.fewer += fewer;
        if fewer > 0 && !as_they_are.result.hidden {
            self.gone.extend(
                before
                    .passed
                    .beyond(&tally.passed)
                    .map(|name| secrets::mask(name)),
            );
        }
    }

    /// The losses as the record keeps them, if there are any.
    pub fn into_losses(self) -> Option<Losses> {
        let count = self.tests.len() as u64;
        let unnamed = self.tests.keys().filter(|(_, name)| name.is_empty());
        let whole_checks = unnamed.count() as u64;
        let mut tests: Vec<FailedTest> = self.tests.into_values().collect();
        if tests.is_empty() {
            tests.extend(
                self.gone
                    .iter()
                    .map(|name| failed_test(name, "it is skipped or gone")),
            );
        }
        // A test with an error says more than the many that went missing with it.
        tests.sort_by_key(|test| test.message == "it no longer runs");
        tests.truncate(TESTS_RECORDED);
        (count + self.fewer > 0).then_some(Losses {
            tests,
            count,
            whole_checks,
            fewer: self.fewer,
            show: None,
            why: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tally::tests::tally;

    fn run(tests: &str) -> CheckRun {
        CheckRun {
            tally: Some(tally(tests)),
            ..CheckRun::default()
        }
    }

    fn lost(before: &str, as_they_were: &str, as_they_are: &str) -> Vec<String> {
        let known = KnownTests::of(&tally(before));
        of_check(&run(as_they_were), &run(as_they_are), &known)
            .tests
            .into_keys()
            .collect()
    }

    #[test]
    fn an_old_test_that_fails_or_is_skipped_or_missing_is_lost() {
        assert_eq!(
            lost("+a +b +c +d", "+a -b ~c", "+a +b +c +d"),
            ["b", "c", "d"]
        );
        assert_eq!(lost("+a +a", "+a", "+a +new"), ["a"]);
        assert!(lost("+a", "+a +inline", "+renamed +inline").is_empty());
    }

    #[test]
    fn a_red_test_is_excused_only_while_it_is_still_red() {
        assert!(lost("+a -old", "+a -old", "+a -old +new").is_empty());
        assert_eq!(lost("+a -old", "+a -old", "+a +old"), ["old"]);
        assert_eq!(lost("+a -old", "+a", "+a"), ["old"]);
        assert_eq!(lost("+a -old", "+a +b ~old", "+a +b ~old"), ["old"]);
    }

    #[test]
    fn a_file_that_loads_again_is_no_loss() {
        assert!(lost("+a !file", "+a +b +c", "+a +b +c").is_empty());
    }

    #[test]
    fn what_a_review_let_go_is_not_lost_again() {
        let known = KnownTests {
            let_go: ["b".into(), "c".into()].into(),
            ..KnownTests::of(&tally("+a +b +c +d"))
        };
        let losses = of_check(&run("+a -b -d"), &run("+a +b +d"), &known);
        assert_eq!(Vec::from_iter(losses.tests.keys()), ["d"]);
    }

    #[test]
    fn old_tests_that_do_not_build_are_not_called_one_test() {
        let losses = CheckLosses {
            whole: Some(failed_test("the check \"cargo\"", "it does not build")),
            ..CheckLosses::default()
        };
        let mut count = LossCount::default();
        count.add("cargo", &CheckResult::default(), &losses);
        assert_eq!(
            count.into_losses().unwrap().in_words(),
            "the old tests no longer pass (the check \"cargo\")"
        );
    }

    #[test]
    fn fewer_passing_tests_are_a_loss_and_as_many_are_not() {
        let fewer = |now: &str| {
            let mut count = LossCount::default();
            count.compare_counts(&run(now), &KnownTests::of(&tally("+a +b")));
            count.into_losses().map(|losses| losses.in_words())
        };
        assert_eq!(
            fewer("+a ~b").as_deref(),
            Some("1 test fewer passes than before (b)")
        );
        assert_eq!(fewer("+a +renamed"), None);
    }
}
