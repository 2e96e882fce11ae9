//! A wholly new mission inherits only the lessons.

use crate::harness::{Night, shows};
use crate::suite;

const OLD: &str = "- [ ] Parse dates\n- [ ] Print dates\n";
const REPLACE: &str = "printf -- '- [ ] Paint the shed\\n' > MISSION.md";
const OLD_WORDS: [&str; 3] = ["halfway", "Which zone", "ISO only"];

/// A night that leaves a handoff, an open question, an answer and a lesson.
fn after_a_night(mission: &str, config: &str) -> Night {
    let night = suite::project(mission, config);
    night.ok("runaway-guard start");
    at_work(
        &night,
        "runaway-guard; nightlog blocked 'Which format?'
         nightlog resolve $(morning-brief --format json | jq -r '.decisions[0].id') 'ISO only'
         handoff write --status 'task 1 is halfway'
         nightlog blocked 'Which zone for task 1?'; nightlog lesson 'the build is slow'",
    );
    night.ok("runaway-guard stop");
    night
}

fn at_work(night: &Night, script: &str) -> String {
    let enter = "if grep -q ^branch nightshift.toml; then cd \"$(nightbranch open)\"; fi";
    night.ok(&format!("{enter}\n{script}"))
}

fn next_prompt(night: &Night) -> String {
    night.ok("runaway-guard start");
    let prompt = at_work(night, "runaway-guard; handoff prompt");
    night.ok("runaway-guard stop");
    prompt
}

#[track_caller]
fn inherits_only_lessons(night: &Night) {
    // The second night must not find them again either.
    for _ in 0..2 {
        let prompt = next_prompt(night);
        shows(&prompt, &["the build is slow"]);
        for words in OLD_WORDS {
            assert!(!prompt.contains(words), "{words} in {prompt}");
        }
        assert_eq!(night.brief()["decisions"], serde_json::json!([]));
    }
}

#[test]
fn however_it_is_given_and_wherever_the_night_works() {
    let other_file = "echo '- [ ] Paint the shed' > PLAN.md; handoff init PLAN.md";
    let accepted = format!("{REPLACE}; runaway-guard accept");
    for config in ["", "branch = {}"] {
        for change in [REPLACE, other_file, &accepted] {
            let night = after_a_night(OLD, config);
            night.ok(change);
            inherits_only_lessons(&night);
            let versions = night.ok("cat ~/.local/state/nightkit/*/handoffs/*");
            shows(&versions, &["halfway"]);
            assert_eq!(night.has("HANDOFF.md"), config.is_empty());
        }
    }
}

#[test]
fn in_prose_too() {
    let night = after_a_night("# Mission\n\nMake dates work.\n", "");
    night.write("MISSION.md", "# Mission\n\nMake dates work.\nAnd times.\n");
    shows(&next_prompt(&night), &OLD_WORDS);
    night.write("MISSION.md", "# Mission\n\nPaint the shed.\n");
    inherits_only_lessons(&night);
}

#[test]
fn a_mission_that_keeps_one_task_inherits_all() {
    let night = after_a_night(OLD, "");
    night.write("MISSION.md", "- [ ] Print dates\n- [ ] Paint the shed\n");
    shows(&next_prompt(&night), &OLD_WORDS);
}

#[test]
fn a_handoff_that_the_person_wrote_for_it_stays() {
    for config in ["", "branch = {}"] {
        let night = after_a_night(OLD, config);
        night.ok(&format!(
            "{REPLACE}; sleep 0.1; echo 'Use the red tin' > HANDOFF.md"
        ));
        shows(&next_prompt(&night), &["Use the red tin"]);
    }
}

#[test]
fn the_last_nights_page_is_not_judged_by_it() {
    let night = suite::begun(OLD, "");
    night.iteration(0, "touch one; handoff claim 1");
    night.ok(&format!(
        "runaway-guard stop; {REPLACE}; handoff init MISSION.md"
    ));
    shows(
        &night.ok("morning-brief --summary"),
        &[
            "Nothing needs you",
            "It finished 1 task before its mission was replaced",
        ],
    );
}
