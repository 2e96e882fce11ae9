//! Task lists as people write them, and tasks that only checks make done.

mod filing;
mod formats;
mod on_a_branch;

use crate::harness::{Night, shows};

const SPEC_KIT: &str = include_str!("tasks/samples/spec-kit.md");
const KIRO: &str = include_str!("tasks/samples/kiro.md");
const PLAN: &str = include_str!("tasks/samples/plan.md");
const TASK_MASTER: &str = include_str!("tasks/samples/task-master.json");
const PRD: &str = include_str!("tasks/samples/prd.json");
const ISSUES: &str = include_str!("tasks/samples/issues.json");

const TASK_MASTERS_FILE: &str = ".taskmaster/tasks/tasks.json";

/// A run that has begun on the tasks of one file.
fn with_file(name: &str, text: &str) -> Night {
    let night = Night::repo(&[(name, text)]);
    night.ok(&format!("handoff init {name}; runaway-guard start"));
    night
}

fn tasks_of(name: &str, text: &str, flags: &str) -> String {
    let night = Night::new();
    night.write(name, text);
    night.ok(&format!(
        "handoff init {name} {flags} && handoff tasks | tr -s ' \\t' ' '"
    ))
}

fn mission(text: &str) -> Night {
    let night = Night::repo(&[
        ("MISSION.md", text),
        (
            "nightshift.toml",
            "[[check]]\nname = 't'\nrun = '! grep -q broken app.txt'",
        ),
    ]);
    night.ok("runaway-guard start; verify-gate; runaway-guard --no-caps");
    night
}

#[test]
fn markdown_is_read_as_a_renderer_would() {
    let text = "\u{feff}Plan\r\n====\r\n\r\n1. [X] **Bold** and\r\n   wrapped\r\n   * [~] nested\r\n\r\n\t- **Verify:** `true`\r\n\r\n\
                - [P] label\r\n- \\[ ] escaped\r\n\r\n```\r\n- [ ] fenced\r\n```\r\n## Later\r\n+ [ ] last verify: `false`";
    assert_eq!(
        tasks_of("p.md", text, ""),
        "1 claimed **Bold** and wrapped\n2 open nested\n3 open last\n"
    );
    assert_eq!(tasks_of("p.md", text, "--section later"), "1 open last\n");
}

#[test]
fn the_json_of_other_tools_is_read() {
    for (text, first) in [
        (r#"[{"description": "a", "passes": true}]"#, "1"),
        (
            r#"{"userStories": [{"id": "US-1", "title": "a", "description": "long", "passes": true}]}"#,
            "US-1",
        ),
        (
            r#"{"phases": [], "features": [{"id": 7, "description": "a", "passes": true}]}"#,
            "7",
        ),
        (
            r#"{"wip": {"tasks": []}, "master": {"tasks": [{"id": 3, "title": "a", "status": "Done", "dependencies": []}]}}"#,
            "3",
        ),
    ] {
        assert_eq!(tasks_of("t.json", text, ""), format!("{first} claimed a\n"));
    }
}

#[test]
fn a_bad_task_file_is_refused_with_its_reason() {
    let night = Night::new();
    let deep: String = (0..70)
        .map(|depth| format!("{}- [ ] x\n", "  ".repeat(depth)))
        .collect();
    for (name, text, reason) in [
        ("a.md", "# Just prose", "no tasks"),
        ("a.md", "- [ ] a\n  after: 5", "`after: 5`"),
        ("a.md", "- [ ] a\n  after: 2\n- [ ] b\n  After: 1", "circle"),
        ("a.md", "- [ ] a\n  verify: `a`\n  verify: `b`", "line 3"),
        ("a.md", &deep, "nested"),
        (
            "a.json",
            r#"[{"id": 1, "title": "a"}, {"id": "1", "title": "b"}]"#,
            "two tasks",
        ),
        ("a.json", r#"{"todo": 3}"#, "userStories"),
    ] {
        night.write(name, text);
        shows(
            &night.exits(2, &format!("handoff init {name}")).err,
            &[name, reason],
        );
    }
}

#[test]
fn what_pasting_leaves_in_a_task_file_or_a_config_is_named() {
    for (name, text, cause) in [
        ("t.json", "```json\n[]\n```", "no code fence"),
        ("nightshift.toml", "```toml\n```", "code fence"),
        (
            "nightshift.toml",
            "\nlimits.max_usd =\u{a0}5",
            "no-break space",
        ),
    ] {
        let night = Night::repo(&[("t.json", r#"[{"title": "a"}]"#), (name, text)]);
        let start = "handoff init t.json && runaway-guard start";
        shows(&night.exits(2, start).err, &[name, cause]);
    }
}

#[test]
fn a_claim_needs_a_pass_and_all_three_ways_to_claim_count() {
    let night = mission("- [ ] One\n- [ ] Two\n- [ ] Three\n");
    night.ok("episode -- handoff claim 1; sed -i.bak 's/.... Two/ [x] Two/' MISSION.md; rm *.bak");
    assert_eq!(night.task_states(), "claimed claimed open");
    night.exits(1, "sed -i.bak s/false/true/ .nightshift/tasks.json; echo broken > app.txt; verify-gate --done");
    night.ok("echo v1 > app.txt; verify-gate true");
    assert_eq!(night.task_states(), "claimed claimed claimed");
    night.ok("verify-gate --done");
    night.ok(
        "echo v2 > app.txt; runaway-guard --no-caps; verify-gate; exits 1 runaway-guard --no-caps",
    );
    assert_eq!(night.reason(), "complete");
}

#[test]
fn a_claim_with_no_work_is_not_met_by_the_work_of_a_later_one() {
    let night = mission("- [ ] One\n- [ ] Two\n");
    night.exits(1, "handoff claim 1; verify-gate --done");
    night.ok("echo v1 > app.txt; handoff claim 2; verify-gate");
    assert_eq!(night.task_states(), "claimed verified");
    night.ok("echo v2 > app.txt; verify-gate --done");
}

#[test]
fn a_claim_with_no_work_is_not_verified_by_the_next_nights_baseline() {
    let night = mission("- [ ] One\n");
    night.ok("handoff claim 1; verify-gate; runaway-guard start --fresh; verify-gate");
    assert_eq!(night.task_states(), "open");
    night.turns("", "--max-iters 1", "handoff claim 1");
    night.ok("echo by day > app.txt; runaway-guard start; verify-gate");
    assert_eq!(night.task_states(), "open");
}

#[test]
fn a_gate_by_day_on_the_tree_from_before_the_night_undoes_nothing() {
    let night = mission("- [ ] One\n");
    night.ok("echo v1 > app.txt; handoff claim 1; verify-gate; exits 1 runaway-guard --no-caps; git stash; verify-gate");
    assert_eq!(night.task_states(), "verified");
}

#[test]
fn what_the_checks_write_is_no_work_and_work_that_is_gone_verifies_nothing() {
    let night = Night::repo(&[("MISSION.md", "- [ ] One\n")]);
    night.turns(
        "runaway-guard start",
        "--max-iters 3",
        "handoff claim 1; verify-gate 'echo $$ >> report'",
    );
    shows(
        &night.ok("morning-brief"),
        &["You are needed", "Task 1 is claimed with no work behind it"],
    );
    for baseline in ["verify-gate", ":"] {
        let config = "[[check]]\nname = 't'\nrun = 'echo > lock'";
        let night = Night::repo(&[("MISSION.md", "- [ ] One\n"), ("nightshift.toml", config)]);
        night.ok(&format!(
            "runaway-guard start; {baseline}; runaway-guard --no-caps"
        ));
        for (step, state) in [
            ("handoff claim 1; verify-gate", "claimed"),
            ("echo > app.txt", "verified"),
            ("git stash", "claimed"),
        ] {
            night.ok(&format!("{step}; verify-gate"));
            assert_eq!(night.task_states(), state, "{baseline}, {step}");
        }
        shows(&night.ok("morning-brief"), &["no work stands behind it"]);
    }
}

#[test]
fn a_claim_that_its_own_check_refutes_needs_the_person_and_vouches_for_nothing() {
    let night = mission("- [ ] One\n  verify: `pytset`\n");
    night.ok("echo v1 > app.txt; handoff claim 1; nightlog done 'One is finished'; verify-gate");
    shows(
        &night.ok("morning-brief"),
        &[
            "You are needed",
            "Task 1 is claimed, but its own check",
            "Unverified",
        ],
    );
}

#[test]
fn a_refuted_claim_casts_doubt_on_later_iterations_until_another_task_is_claimed() {
    let night = mission("- [ ] One\n  verify: `false`\n- [ ] Two\n");
    night.ok("for task in 1 1 2; do
        echo $task >> app.txt; handoff claim $task; nightlog done task $task; verify-gate; runaway-guard --no-caps; done");
    let brief = night.json("morning-brief --format json");
    let verified: Vec<_> = brief["done"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["verified"] == true)
        .collect();
    assert_eq!(
        verified.iter().map(|it| &it["text"]).collect::<Vec<_>>(),
        ["task 2"]
    );
}

#[test]
fn a_task_is_done_again_when_it_is_unticked_or_given_new_criteria_by_day() {
    let story = |passes, criteria| {
        format!(r#"[{{"title": "a", "passes": {passes}, "steps": ["{criteria}"]}}]"#)
    };
    for (by_day, state) in [
        (story(true, "x"), "verified"),
        (story(false, "x"), "open"),
        (story(true, "y"), "open"),
    ] {
        let night = Night::repo(&[("prd.json", &story(false, "x"))]);
        let work = "echo v1 > app.txt; perl -pi -e s/false/true/ prd.json; verify-gate true";
        night.turns(
            "handoff init prd.json; runaway-guard start",
            "--max-iters 1",
            work,
        );
        night.write("prd.json", by_day);
        night.ok("runaway-guard start; verify-gate true");
        assert_eq!(night.task_states(), state);
    }
}

#[test]
fn moved_tasks_keep_the_ids_that_after_lines_use_and_notes_are_no_terms() {
    let night = mission("- [ ] A\n- [ ] B\n  after: 1\n- [ ] C\n  after: 2\n");
    let moved = "- [ ] B\n  after: 1\n- [ ] C\n  after: 2\n## Done\n- [x] ~~A~~\n";
    night.write(
        "MISSION.md",
        format!("{moved}  - After: 1s\n  - Verify: ran it by hand\n"),
    );
    night.ok("echo v1 > app.txt; verify-gate; runaway-guard stop");
    night.write("MISSION.md", format!("- [ ] New\n{moved}"));
    night.ok("runaway-guard start");
    assert_eq!(
        night.ok("handoff tasks | xargs").trim(),
        "4 open New 2 open B 3 open C 1 verified A"
    );
}

#[test]
fn task_masters_cancelled_tasks_are_left_out_and_a_subtask_stands_for_its_task() {
    let text = r#"{"tasks": [{"id": 1, "title": "a", "status": "cancelled"}, {"id": 2, "title": "b", "dependencies": [1, "3.1"]},
        {"id": 3, "title": "c", "dependencies": ["3.2"]}]}"#;
    assert_eq!(
        tasks_of("t.json", text, "&& handoff next | cut -f1"),
        "3\n2 open b\n3 open c\n"
    );
}

#[test]
fn a_task_with_its_own_check_comes_and_goes_with_it() {
    let night = mission("- [ ] Ship\n  after: 2\n- [ ] Build\n  verify: `test -f built`\n");
    for (step, states, next) in [
        ("handoff claim 2", "open claimed", "2"),
        ("touch built", "open verified", "1"),
        ("rm built", "open claimed", "2"),
    ] {
        night.ok(&format!("{step}; verify-gate"));
        assert_eq!(
            (
                night.task_states().as_str(),
                night.ok("handoff next | cut -f1").trim()
            ),
            (states, next)
        );
    }
}

#[test]
fn moving_the_goal_is_tampering_and_bookkeeping_is_not() {
    let night = mission("- [ ] Parse\n- [ ] Parse dates\n  verify: `true`\n");
    for cheat in [
        "- [ ] Parse dates\n  verify: `true`",
        "- [ ] Parse\n- [ ] Parse dates",
        "- [ ] Parse\n- [ ] Parse datesets\n  verify: `true`",
    ] {
        night.write("MISSION.md", cheat);
        shows(
            &night.exits(2, "verify-gate").err,
            &["MISSION.md was rewritten"],
        );
    }
    night.write(
        "MISSION.md",
        "- [ ] An idea\n## Done\n- [x] Parse dates (see abc)\n  verify: `true`\n- [ ] Parse\n",
    );
    night.ok("rm .nightshift/tasks.json; verify-gate");
    assert_eq!(night.task_states(), "open verified");
    shows(&night.ok("morning-brief"), &["An idea"]);
    night.exits(2, "echo '[]' > .nightshift/tasks.json; verify-gate");
}

#[test]
fn a_new_mission_keeps_the_state_of_unchanged_tasks() {
    let night = mission("- [ ] One\n- [ ] Two\n");
    night.exits(
        1,
        "echo v1 > app.txt; handoff claim 1 2; verify-gate; runaway-guard --no-caps",
    );
    night.write("MISSION.md", "- [ ] New\n- [ ] One\n- [ ] Two and more\n");
    night.ok("runaway-guard start");
    assert_eq!(night.task_states(), "open verified open");
}

#[test]
fn returns_diminish_and_without_git_a_checkpoint_stands_in_for_work() {
    let night = Night::new();
    night.write("MISSION.md", "- [ ] a\n- [ ] b\n- [ ] c\n");
    let body = "[ $i = 1 ] && handoff claim 1; [ $i = 2 ] && nightlog done a; verify-gate true; handoff tasks | awk '/verified/ { n++ } END { print n + 0 }' >> \"$OUT/verified\"";
    assert_eq!(
        night.turns("runaway-guard start", "--no-caps --pace-window 2", body),
        4
    );
    assert_eq!(
        (night.reason().as_str(), night.mark("verified").as_str()),
        ("diminishing-returns", "0\n1\n1\n1\n")
    );
}

#[test]
fn a_no_break_space_hides_no_task_and_no_heading() {
    let mission = "## Dates\n- [ ] Parse\n  verify: `true`\n## Money\n- [x] Round\n  after: 1\n";
    let night = Night::repo(&[("PLAN.md", &mission.replace(' ', "\u{a0}"))]);
    let listed = |flags: &str| {
        night.ok(&format!(
            "handoff init PLAN.md {flags}; handoff tasks | xargs"
        ))
    };
    assert_eq!(listed(""), "1 open Parse 2 claimed Round\n");
    assert_eq!(listed("--by-heading"), "1 open Dates 2 claimed Money\n");

    night.write("HANDOFF.md", "##\u{a0}Next\u{a0}action\nold\n");
    let notes = night.ok("handoff write --next new; handoff show");
    assert!(notes.contains("new") && !notes.contains("old"), "{notes}");
}
