//! Task files and a night's branch: what its commits say, and what `merge` ticks.

use super::{ISSUES, KIRO, PLAN, PRD, TASK_MASTER, TASK_MASTERS_FILE};
use crate::harness::{Night, shows};

const CONFIG: &str = "branch = {}\nlimits.max_tries = 1\n[[check]]\nname = 't'\nrun = 'true'";

/// Plays a night whose agent does `work`, and then claims what its prompt tells it to.
fn played(name: &str, text: &str, work: &str) -> Night {
    let night = Night::repo(&[
        (name, text),
        ("nightshift.toml", CONFIG),
        (".taskmaster/state.json", r#"{"currentTag": "loans"}"#),
    ]);
    let before = format!(
        r#"handoff init {name}; runaway-guard start; cd "$(nightbranch open)"; verify-gate"#
    );
    let body = format!(
        r#"claim=$(handoff prompt | grep -o 'handoff claim [^`]*' | tail -1)
           {work}; eval "$claim"; verify-gate --move-on; nightbranch land"#
    );
    night.turns(&before, "--no-caps", &body);
    assert_eq!(night.reason(), "complete");
    night
}

fn merged(name: &str, text: &str) -> Night {
    let night = played(name, text, "touch file$i");
    night.ok("nightbranch merge");
    night
}

fn subjects(night: &Night) -> Vec<String> {
    let log = night.ok("git log --reverse --format=%s");
    log.lines().skip(1).map(String::from).collect()
}

#[test]
fn kiros_tasks_land_with_their_subtasks_and_the_optional_one_stays_unticked() {
    let night = played("tasks.md", KIRO, "touch file$i");
    shows(&night.ok("nightbranch show 2.2"), &["2. Model the loans"]);
    shows(&night.exits(2, "nightbranch drop 4").err, &["could mean"]);
    night.ok("nightbranch drop 4.; nightbranch merge");
    let ticked = KIRO.replace("[ ] ", "[x] ").replace("[-]", "[x]");
    assert_eq!(night.read("tasks.md"), ticked.replace("[x] 4.", "[ ] 4."));
}

#[test]
fn a_steps_commit_has_its_heading() {
    assert_eq!(
        subjects(&merged("plan.md", PLAN))[1..],
        [
            "Task 1: Round the totals: Step 2: Round half up",
            "Task 2: Export the ledger: Step 1: Write the failing test"
        ]
    );
}

#[test]
fn an_issues_commit_names_it() {
    let night = merged("issues.json", ISSUES);
    assert_eq!(
        subjects(&night),
        ["Fines are counted twice (#17)", "Search is slow (#1)"]
    );
    shows(
        &night.ok("git log --format='%(trailers)'"),
        &["Refs: #17\n"],
    );
    assert_eq!(night.read("issues.json"), ISSUES.replace("OPEN", "CLOSED"));
}

#[test]
fn a_storys_commit_names_it() {
    let night = merged("prd.json", PRD);
    let refs = "git log --reverse --format='%(trailers:key=Refs,valueonly)' | xargs";
    assert!(night.ok(refs).ends_with("US-003 US-002\n"));
    assert_eq!(night.read("prd.json"), PRD.replace("false", "true"));
}

#[test]
fn task_master_is_ticked_in_its_tag_alone_and_in_the_subtasks() {
    let night = merged(TASK_MASTERS_FILE, TASK_MASTER);
    let statuses = |tag: &str| {
        night.ok(&format!(
            "jq -r '.{tag} | .. | .status? // empty' {TASK_MASTERS_FILE} | xargs"
        ))
    };
    assert_eq!(statuses("master"), "pending pending\n");
    assert_eq!(
        statuses("loans"),
        "done done done cancelled done deferred pending blocked\n"
    );
}

#[test]
fn a_plan_that_was_filed_away_is_merged_as_moved_and_ticked_there() {
    let plan = "- [ ] Greet\n- [ ] File this plan\n";
    let work = "if [ $i = 1 ]; then touch hello; else mkdir done; git mv plan.md done; fi";
    let night = played("plan.md", plan, work);
    night.ok("nightbranch merge");
    assert!(!night.has("plan.md"));
    assert_eq!(night.read("done/plan.md"), plan.replace("[ ]", "[x]"));
}
