//! The task files of other tools, as their makers mean them.

use super::{ISSUES, KIRO, PLAN, PRD, SPEC_KIT, TASK_MASTER, TASK_MASTERS_FILE, with_file};
use crate::harness::{Night, section, shows};

fn task_master(current_tag: &str) -> Night {
    let night = Night::repo(&[(TASK_MASTERS_FILE, TASK_MASTER)]);
    let state = format!(r#"{{"currentTag": "{current_tag}"}}"#);
    night.write(".taskmaster/state.json", state);
    night
}

#[test]
fn a_verify_or_an_after_in_prose_is_a_note_that_doctor_mentions() {
    let plan = "- [ ] Tidy\n  - Verify: a newcomer can follow it\n  - Before: slow\n  - After: fast\n\
                - [ ] Mend it and verify: `f()` gives `null`\n  - Verify: `false` passes\n";
    let night = Night::repo(&[("MISSION.md", plan)]);
    let said = [
        "verify: on line 2 is not one command in backticks",
        "\"After:\" on line 4 is a note",
    ];
    shows(&night.sh("nightkit doctor").out, &said);
    shows(&night.exits(0, "runaway-guard start").err, &said);
    shows(
        &night.ok("handoff prompt"),
        &["2 [open] Mend it and verify: `f()` gives `null` (its check: `false`)"],
    );
}

#[test]
fn each_way_to_say_done_is_done_and_a_doubtful_one_is_named() {
    let night = Night::new();
    night.write(
        "t.json",
        r#"[{"title": "a", "complete": true}, {"title": "b", "status": "Closed"},
            {"title": "c", "state": "CLOSED"}, {"title": "d", "status": "In Progress"},
            {"title": "e", "status": "baking", "priority": "soon"},
            {"title": "f", "passes": false, "status": "done"}]"#,
    );
    let said = night.exits(0, "handoff init t.json").err;
    assert_eq!(
        night.task_states(),
        "claimed claimed claimed open open open"
    );
    shows(
        &said,
        &[
            "task 5: `\"status\": \"baking\"` is no known status",
            "task 5: `\"priority\": \"soon\"` is no known priority",
            "task 6: `\"passes\": false` and `\"status\": \"done\"` disagree",
        ],
    );
    assert_eq!(said.matches("warning").count(), 3, "{said}");
}

#[test]
fn a_step_is_told_with_its_heading() {
    let night = with_file("plan.md", PLAN);
    let step = "**Step 2: Round half up**";
    shows(
        &night.ok("handoff claim 1; handoff next; handoff prompt; morning-brief"),
        &[
            &format!("2\t{step}\tTask 1: Round the totals\n"),
            &format!("2 [open] {step} (under \"Task 1: Round the totals\")"),
            "3. Task 2: Export the ledger: ",
        ],
    );
    let tasks = night.json("handoff tasks --json");
    assert_eq!(tasks[2]["heading"], "Task 2: Export the ledger");
}

#[test]
fn spec_kits_ids_work_beside_the_places_and_its_dependencies_hold() {
    let night = with_file("tasks.md", SPEC_KIT);
    assert_eq!(night.ok("handoff tasks | cut -f1 | xargs"), "1 2 3 4\n");
    night.ok("handoff claim t002; handoff skip T010");
    assert_eq!(night.task_states(), "claimed claimed skipped skipped");
    night.ok("handoff reopen 3; handoff claim 3; verify-gate true");
    assert_eq!(night.task_states(), "verified claimed claimed open");
}

#[test]
fn kiros_numbers_work_and_one_that_could_mean_two_tasks_is_refused() {
    let night = with_file("tasks.md", KIRO);
    assert_eq!(
        night.ok("handoff tasks | cut -f1 | xargs"),
        "1 2 2.1 2.2 2.3 3. 4.\n"
    );
    for command in ["claim", "skip", "reopen", "approve"] {
        shows(
            &night.exits(2, &format!("handoff {command} 4")).err,
            &["`2.2` for \"2.2 Add renewals\" or `4.` for \"4. Checkpoint"],
        );
    }
    night.ok("handoff claim 2.2 4. 6");
    assert_eq!(
        night.task_states(),
        "open open open claimed skipped claimed claimed"
    );
}

#[test]
fn an_after_takes_own_ids_and_stays_true_when_tasks_move() {
    let (first, second) = ("- [ ] 2. Ship\n  after: 1.1\n", "- [ ] 1.1 Build\n");
    let night = with_file("tasks.md", &format!("{first}{second}"));
    assert_eq!(night.ok("handoff next | cut -f1"), "1.1\n");
    night.write("tasks.md", format!("{second}  - After: 0.5\n{first}"));
    night.ok("verify-gate true");
    night.write("tasks.md", format!("- [ ] 2. Ship\n{second}"));
    shows(&night.exits(2, "verify-gate true").err, &["another after:"]);

    night.write("tasks.md", format!("{KIRO}  after: 3\n"));
    shows(
        &night.exits(2, "handoff init tasks.md").err,
        &["task 4. has an `after:`, and `3` could mean more than one task"],
    );
}

#[test]
fn an_optional_task_is_skipped_until_it_is_reopened_or_loses_its_star() {
    let state = |night: &Night| night.json("handoff tasks --json")[4]["state"].clone();
    let night = with_file("tasks.md", KIRO);
    shows(
        &night.exits(0, "runaway-guard start --fresh").err,
        &["task 2.3: skipped, as optional", "6 of 7 tasks"],
    );
    night.ok("handoff reopen 2.3; runaway-guard start --fresh");
    assert_eq!(state(&night), "open");

    let night = with_file("tasks.md", KIRO);
    night.ok("runaway-guard stop");
    night.write("tasks.md", KIRO.replace("]*", "]"));
    night.ok("runaway-guard start");
    assert_eq!(state(&night), "open");
}

#[test]
fn a_task_is_given_with_its_subtasks_and_they_are_claimed_with_it() {
    let night = with_file("tasks.md", KIRO);
    let body = r#"handoff prompt > "$OUT/prompt$i"; echo $i > app.txt
        eval "$(grep -o 'handoff claim [0-9][^`]*' "$OUT/prompt$i")"; verify-gate --move-on true"#;
    assert_eq!(night.turns("", "--no-caps --max-tries 1", body), 4);
    assert_eq!(night.reason(), "complete");
    shows(
        &night.mark("prompt2"),
        &["in UTC", "`handoff claim 2 2.1 2.2`", "skipped: 2.3."],
    );
}

#[test]
fn a_task_whose_subtasks_are_finished_needs_no_work_of_its_own() {
    let night = with_file("tasks.md", "- [ ] a\n  - [ ] b\n  - [ ] c\n");
    night.ok("runaway-guard --no-caps; echo b > app.txt; handoff claim 2; verify-gate true");
    shows(
        &night.exits(0, "handoff claim 1; verify-gate true").err,
        &["still open under it: task 3"],
    );
    assert_eq!(night.task_states(), "claimed verified open");
    night.ok(
        "echo c > app.txt; handoff claim 3; verify-gate true; handoff claim 1; verify-gate true",
    );
    assert_eq!(night.task_states(), "verified verified verified");
}

#[test]
fn task_masters_current_tag_priorities_and_statuses_count() {
    let night = task_master("loans");
    night.ok(&format!("handoff init {TASK_MASTERS_FILE}"));
    shows(
        &night.exits(0, "runaway-guard start").err,
        &["the tag `loans`", "tasks 5, 6: skipped"],
    );
    shows(
        &night.exits(2, "handoff claim 2.1").err,
        &["which here is 2"],
    );
    // A switch in the night changes nothing before the next start.
    night.write(".taskmaster/state.json", r#"{"currentTag": "master"}"#);
    let body = r#"id=$(handoff next | cut -f1); echo $id | tee -a "$OUT/ids" > app.txt
        handoff claim $id; verify-gate true"#;
    night.turns("", "--no-caps --max-tries 1", body);
    assert_eq!(night.mark("ids"), "2\n3\n7\n");
    assert_eq!(night.reason(), "complete");
    shows(
        &night.exits(0, "runaway-guard start").err,
        &["tag `master`"],
    );
}

#[test]
fn a_tag_that_cannot_be_told_is_refused_and_a_named_one_wins() {
    let night = task_master("gone");
    let init = format!("handoff init {TASK_MASTERS_FILE}");
    shows(&night.exits(2, &init).err, &["`gone`", "loans, master"]);
    night.write(".taskmaster/state.json", "{");
    shows(&night.exits(2, &init).err, &["state.json", "--section TAG"]);
    night.ok(&format!("{init} --section master; runaway-guard start"));
    assert_eq!(night.ok("handoff next | cut -f1"), "1\n");
}

#[test]
fn the_story_with_the_lowest_priority_number_comes_first() {
    let night = with_file("prd.json", PRD);
    assert_eq!(night.ok("handoff next"), "US-003\tBorrow a book\n");
}

#[test]
fn nothing_waits_for_a_task_that_was_done_before_the_run() {
    let tasks = r#"[{"id": 1, "title": "a", "status": "done"},
                    {"id": 2, "title": "b", "dependencies": [1.0]}]"#;
    assert_eq!(with_file("t.json", tasks).ok("handoff next"), "2\tb\n");
}

#[test]
fn issues_go_by_their_numbers() {
    let night = with_file("issues", &ISSUES.replace(":9,", ":\"9\","));
    assert_eq!(night.ok("handoff tasks | cut -f1 | xargs"), "17 9 #1\n");
    shows(&night.exits(2, "handoff claim 1").err, &["`17`", "`'#1'`"]);
    night.ok("handoff claim '#17'; handoff skip '#1'");
    assert_eq!(night.task_states(), "claimed claimed skipped");
}

/// The prompts of a first iteration, without and with `--max-tries`.
fn first_prompts(night: &Night) -> [String; 2] {
    ["--no-caps", "--no-caps --max-tries 2"].map(|flags| {
        night.ok(&format!(
            "runaway-guard start --fresh; runaway-guard {flags}; handoff prompt"
        ))
    })
}

#[test]
fn the_next_task_is_whole_in_the_prompt_however_large_its_file() {
    let filler = "Words that are about something else.\n".repeat(3000);
    let markdown = format!(
        "# Plan\n{filler}## Tonight\n{filler}\n- [x] Old\n- [ ] Mine\n  - my detail\n\nMy code.\n"
    );
    let json = serde_json::json!([
        {"title": "Old", "details": filler, "passes": true},
        {"title": "Mine", "details": "my detail", "subtasks": [{"title": "My code."}]},
    ]);
    for (name, text) in [("p.md", markdown), ("p.json", json.to_string())] {
        for prompt in first_prompts(&with_file(name, &text)) {
            let task = section(&prompt, "Your task");
            shows(task, &["Mine", "my detail", "My code."]);
            assert!(prompt.len() <= 64_000);
        }
    }
}

#[test]
fn the_prompt_has_no_other_tag_and_tells_json_as_text() {
    let night = task_master("loans");
    night.ok(&format!("handoff init {TASK_MASTERS_FILE}"));
    for prompt in first_prompts(&night) {
        let whole = ["the \"due\" date", "Borrow twice", "Add the record"];
        shows(section(&prompt, "Your task"), &whole);
        assert!(prompt.contains("Lending to members") && !prompt.contains("Lay out"));
    }
}

#[test]
fn a_task_that_is_longer_than_a_prompt_says_where_the_rest_is() {
    let text = format!("# Plan\n\n- [ ] Mine\n{}", "  - a detail\n".repeat(9000));
    for prompt in first_prompts(&with_file("p.md", &text)) {
        shows(&prompt, &["in p.md", "starts at line 3", "[cut to fit"]);
    }
}
