//! Results test by test: old failures and new ones, reports that cannot be read, and flakes.

use pulldown_cmark::{Event, Parser, Tag};

use crate::harness::{Night, section, shows};
use crate::suite::{THREE_TASKS, begun, project};

const PASSING_REPORT: &str = r#"<testsuite tests="1"><testcase name="a"/></testsuite>"#;

/// A run in which `tests/sum` has failed from the start.
fn red_from_the_start() -> Night {
    let night = project(THREE_TASKS, "");
    night.exits(
        1,
        "echo 3 > sum; git commit -qam red; runaway-guard start; verify-gate",
    );
    night
}

/// A project with one check, which runs `check.sh` and has `keys` too.
fn checked_by(script: &str, keys: &str) -> Night {
    let config = format!("[[check]]\nname = 'suite'\nrun = 'sh check.sh'\n{keys}");
    Night::repo(&[
        ("nightshift.toml", &config),
        ("check.sh", script),
        ("passing.xml", PASSING_REPORT),
    ])
}

#[test]
fn a_test_that_failed_at_the_baseline_holds_up_no_task() {
    let night = red_from_the_start();
    for task in 1..=3 {
        let said = night.iteration(1, &format!("touch work{task}; handoff claim {task}"));
        shows(&said, &["excused"]);
    }
    assert_eq!(night.task_states(), "verified verified verified");
    night.exits(1, "runaway-guard");
    assert_eq!(night.reason(), "complete");
}

#[test]
fn an_old_failure_excuses_no_other_test() {
    let night = red_from_the_start();
    night.iteration(1, "echo bye > greeting; handoff claim 1");
    assert_eq!(night.task_states(), "open open open");
    shows(&night.next_prompt(), &["greeting"]);
}

#[test]
fn a_test_is_excused_only_until_it_first_passes() {
    let night = red_from_the_start();
    night.iteration(0, "echo 4 > sum; handoff claim 1");
    night.iteration(1, "echo 5 > sum; handoff claim 2");
    assert_eq!(night.task_states(), "verified open open");
}

#[test]
fn a_crash_after_the_old_failure_is_not_excused() {
    let night = red_from_the_start();
    night.iteration(2, "echo 'kill -9 $PPID' > tests/zero; handoff claim 1");
    assert_eq!(night.task_states(), "open open open");
}

#[test]
fn a_whole_and_fresh_report_passes() {
    checked_by(
        r#"cp passing.xml "$NIGHTSHIFT_RESULTS""#,
        "results = 'junit'",
    )
    .ok("verify-gate");
    checked_by("cp passing.xml report.xml", "results = 'junit:report*.xml'")
        .ok("verify-gate; verify-gate");
}

#[test]
fn a_report_that_cannot_be_read_is_unknown_with_its_cause() {
    for (results, script, cause) in [
        ("junit", "true", "missing"),
        ("junit:report.xml", "true", "missing"),
        ("tap", "echo all is well", "missing"),
        ("junit", r#": > "$NIGHTSHIFT_RESULTS""#, "empty"),
        (
            "junit",
            r#"head -c 41 passing.xml > "$NIGHTSHIFT_RESULTS""#,
            "cut",
        ),
        ("tap", "echo ok 1 - a", "cut"),
        ("junit:passing.xml", "true", "stale"),
        (
            "junit",
            r#"dd if=passing.xml of="$NIGHTSHIFT_RESULTS" bs=1 seek=70000000"#,
            "limit",
        ),
        ("tap", r"printf '1..1\nok 1 - a # SKIP\n'", "no test passed"),
    ] {
        let night = checked_by(script, &format!("results = '{results}'"));
        shows(&night.exits(2, "verify-gate").err, &["UNKNOWN", cause]);
        night.exits(1, "verify-gate --verified");
    }
}

#[test]
fn a_runner_that_ends_short_of_its_plan_has_failed() {
    let night = checked_by(r"printf '1..2\nok 1 - a\n'", "results = 'tap'");
    shows(&night.exits(1, "verify-gate").err, &["plan is 1..2"]);
}

#[test]
fn what_passes_on_a_second_run_passes_and_is_called_flaky() {
    let script = r#"echo 1..1; if [ -e "$OUT/ran" ]; then echo ok 1 - moody; exit; fi
        touch "$OUT/ran"; echo not ok 1 - moody; exit 1"#;
    for (keys, flake) in [
        ("retries = 1\nresults = 'tap'", "moody"),
        ("retries = 1", "suite"),
    ] {
        let night = checked_by(script, keys);
        night.turns("", "--max-iters 1", "verify-gate");
        let page = night.ok("morning-brief");
        let line = page
            .lines()
            .find(|line| line.to_lowercase().contains("flaky"));
        shows(line.expect(&page), &[flake]);
    }
    checked_by(script, "results = 'tap'").exits(1, "verify-gate");
}

#[test]
fn retries_are_used_up_by_a_real_failure_and_not_spent_on_a_pass() {
    let night = checked_by(r#"echo run >> "$OUT/runs"; test -e mended"#, "retries = 2");
    night.exits(1, "verify-gate");
    assert_eq!(night.take_runs(), 3);
    night.ok("touch mended; verify-gate");
    assert_eq!(night.take_runs(), 1);
}

#[test]
fn a_baseline_that_cannot_run_ends_the_night_before_it_begins() {
    let night = project(THREE_TASKS, "");
    night.write("run.sh", "no-such-runner");
    assert_eq!(
        night.turns("runaway-guard start; exits 2 verify-gate", "", ":"),
        0
    );
    assert_eq!(night.reason(), "no-baseline");
    shows(
        &night.ok("morning-brief"),
        &["You are needed: the checks cannot run", "not found"],
    );
}

#[test]
fn without_max_tries_such_a_night_begins_as_it_always_did() {
    let night = checked_by("no-such-runner", "");
    let before = "runaway-guard start; exits 2 verify-gate";
    assert_eq!(night.turns(before, "--max-iters 1", ":"), 1);
}

#[test]
fn the_prompt_and_the_brief_name_a_failing_test_with_its_error() {
    let night = begun(THREE_TASKS, "");
    night.iteration(1, "echo 5 > sum; handoff claim 1");
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["sum", "wanted 4"],
    );
    shows(
        section(&night.next_prompt(), "The last gate"),
        &["sum", "wanted 4"],
    );
}

#[track_caller]
fn assert_evil_is_text_in_the_brief(night: &Night) {
    let markdown = night.ok("morning-brief --all");
    shows(&markdown, &["EVIL"]);
    assert!(!markdown.contains('\u{1b}'), "{markdown}");
    let mut is_in_heading = false;
    for event in Parser::new(&markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => is_in_heading = true,
            Event::End(_) => is_in_heading = false,
            Event::Text(text) if is_in_heading => assert!(!text.contains("EVIL"), "{markdown}"),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                panic!("{event:?} in {markdown}")
            }
            _ => {}
        }
    }
    let html = night.ok("morning-brief --format html");
    shows(&html, &["&lt;script&gt;EVIL"]);
    assert!(!html.contains("<script"), "{html}");
}

#[test]
fn the_name_and_the_message_of_a_test_stay_text() {
    let hostile = "&#10;## EVIL&#10;```&#10;&lt;script&gt;EVIL&lt;/script&gt; ![p](x.png) \u{1b}[2J {{clock}}";
    let report = format!(
        r#"<testsuite><testcase name="a"/><testcase name="n{hostile}"><failure message="m{hostile}"/></testcase></testsuite>"#
    );
    let night = checked_by(
        r#"cp passing.xml "$NIGHTSHIFT_RESULTS""#,
        "results = 'junit'",
    );
    night.write("MISSION.md", THREE_TASKS);
    night.ok("runaway-guard start; verify-gate; runaway-guard --no-caps --max-tries 2");
    night.write("passing.xml", report);
    night.exits(1, "handoff claim 1; verify-gate --move-on");

    let prompt = night.ok("runaway-guard --no-caps --max-tries 2; handoff prompt");
    shows(&prompt, &["EVIL", "{{clock}}"]);
    for line in prompt.lines() {
        assert!(
            !line.starts_with("## EVIL") && !line.starts_with("```"),
            "{prompt}"
        );
    }
    assert_evil_is_text_in_the_brief(&night);
    night.exits(1, "verify-gate --move-on");
    assert_eq!(night.task_states(), "parked open open");
    assert_evil_is_text_in_the_brief(&night);
}
